//! Refuses a workflow that would score on rows which helped to choose its columns or cuts.
//!
//! Every table has a *holder*: the stage whose held-out marks it carries. What a stage learns from the target is safe
//! to score only under the holder that the stage itself saw, and only while the folds are kept apart.

use std::collections::BTreeMap;

use super::Step;
use super::axes::Flow;
use crate::base::Diagnostic;

pub fn refuse(steps: &[Step], flows: &[Flow]) -> Result<(), Diagnostic> {
    let mut holders: Vec<Option<usize>> = Vec::with_capacity(steps.len());
    // For each step: under each holder, one stage whose learning is in the step's outputs.
    let mut lessons: Vec<BTreeMap<Option<usize>, usize>> = Vec::with_capacity(steps.len());
    for (index, (step, flow)) in steps.iter().zip(flows).enumerate() {
        let carriers = if step.ports.any_inputs { step.inputs.len() } else { 1 };
        let holder = step.inputs.iter().take(carriers).find_map(|wire| holders[wire.from.step]);
        let upstream = || step.inputs.iter().flat_map(|wire| &lessons[wire.from.step]);

        if step.any(|behaviour| behaviour.scores && !behaviour.permits_leak)
            && let Some((_, &learner)) = upstream().find(|(seen, _)| holder.is_none() || **seen != holder)
        {
            return Err(leak(step, &steps[learner], holder.map(|holder| &steps[holder])));
        }

        let apart = |holder: Option<usize>| holder.filter(|holder| !flow.pooled_splits.contains(holder));
        // Scores come from the held-out rows' target, so whatever is chosen by them has seen those rows.
        let scores = step.any(|behaviour| behaviour.scores);
        let kept = |holder: Option<usize>| apart(holder).filter(|_| !scores);
        let mut learned: BTreeMap<_, _> = upstream().map(|(&seen, &learner)| (kept(seen), learner)).collect();
        if step.any(|behaviour| behaviour.learns_from_target) {
            learned.entry(kept(holder)).or_insert(index);
        }
        holders.push(if step.all(|behaviour| behaviour.holds_out) { Some(index) } else { kept(holder) });
        lessons.push(learned);
    }
    Ok(())
}

fn leak(scorer: &Step, learner: &Step, holder: Option<&Step>) -> Diagnostic {
    let (scorer_name, learner_name) = (&scorer.name, &learner.name);
    let hold_out = match holder {
        Some(holder) => {
            format!("move `{learner_name}` below the {} `{}`, keeping its folds apart", holder.kind, holder.name)
        }
        None => format!("put one `split` stage above both `{learner_name}` and `{scorer_name}`"),
    };
    (scorer.heading)
        .error(format!("leak: `{scorer_name}` would score on rows whose target `{learner_name}` has learned from"))
        .note("such scores are too good, even on random labels")
        .help(format!("either {hold_out},\nor accept the bias with `in_sample: true` in the `with` of `{scorer_name}`"))
}
