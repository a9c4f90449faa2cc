//! Fetching all that the remote holds of one workflow.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Transfer, fetch_record, private_steps, step_names};
use crate::base::Diagnostic;
use crate::engine::{Evaluation, Observer, Outcome, Session};
use crate::store::remote::{Remote, concurrently};

/// `session` should compute only sources. A task's key is known once its inputs' records are, so the records come down
/// in waves, one for each level of the graph.
pub fn pull(session: &Session, remote: &Arc<Remote>, observer: &mut dyn Observer) -> Result<Transfer, Diagnostic> {
    let (workflow, store) = (&session.workflow, &session.store);
    store.attach(remote.clone());
    let mut transfer = Transfer::default();
    let mut asked = FxHashSet::default();
    let evaluation = loop {
        let (evaluation, ()) = session.evaluate(observer, Evaluation::check)?;
        let mut wanted = Vec::new();
        for (step, state) in evaluation.steps.iter().enumerate() {
            let missing = state.tasks.iter().filter(|task| matches!(task.outcome, Outcome::Withheld));
            wanted.extend(
                missing.filter_map(|task| Some((task.key.filter(|key| asked.insert(*key))?, step, task.variant))),
            );
        }
        let saved = concurrently(&wanted, |(key, step, variant)| {
            fetch_record(remote, key, &workflow.steps[*step], *variant).map(|record| store.put_record(key, &record))
        });
        let saved = saved.into_iter().flatten().collect::<Result<Vec<()>, _>>()?.len();
        transfer.records += saved;
        if saved == 0 {
            break evaluation;
        }
    };

    let digests_of = |step: usize| {
        let records = evaluation.steps[step].tasks.iter().filter_map(|task| task.record());
        records.flat_map(|record| &record.outputs).map(|stored| stored.digest)
    };
    let tables = Vec::from_iter((0..workflow.steps.len()).flat_map(digests_of).collect::<FxHashSet<_>>());
    evaluation.context.threads();
    let outcomes = concurrently(&tables, |digest| store.pull_table(digest));
    remote.check()?;

    transfer.tables = outcomes.iter().filter(|fetched| **fetched == Some(true)).count();
    transfer.unchanged = outcomes.iter().filter(|fetched| **fetched == Some(false)).count();
    let outcomes: FxHashMap<_, _> = tables.into_iter().zip(outcomes).collect();
    let is_short = |step: usize| {
        !evaluation.steps[step].is_complete() || digests_of(step).any(|digest| outcomes.get(&digest) == Some(&None))
    };
    let private = private_steps(workflow);
    transfer.incomplete = step_names(&evaluation, |step| is_short(step) && !private[step]);
    transfer.private = step_names(&evaluation, |step| is_short(step) && private[step]);
    Ok(transfer)
}
