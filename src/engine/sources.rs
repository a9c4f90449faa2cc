//! The branches of the outputs that a step reads, and what one group of its tasks sees of them.

use std::sync::Arc;

use super::Evaluation;
use super::branches::axes_of;
use crate::base::Digest;
use crate::stages::{Input, Part};
use crate::table::Label;
use crate::workflow::{OutputId, Step};

/// The branches of one output.
pub struct Source {
    output: OutputId,
    pub labels: Vec<Vec<Label>>,
    /// For a fan-out, whose branches are listed only when all are made. Otherwise branch i is task i's.
    digests: Option<Vec<Digest>>,
}

impl Source {
    /// `None` while the output's branches are unknown.
    pub fn of(evaluation: &Evaluation, output: OutputId) -> Option<Self> {
        let (step, state) = (&evaluation.context.workflow.steps[output.step], &evaluation.steps[output.step]);
        if step.fans_out.is_empty() || step.ports.outputs[output.port].whole {
            let labels = state.expanded.then(|| state.tasks.iter().map(|task| task.labels.clone()).collect())?;
            return Some(Self { output, labels, digests: None });
        }
        let branches = evaluation.branches(output)?.into_iter();
        let (labels, digests) = branches.map(|branch| (branch.labels, branch.digest)).unzip();
        Some(Self { output, labels, digests: Some(digests) })
    }

    /// `None` while the branch's task has yet to finish.
    pub fn digest(&self, evaluation: &Evaluation, branch: usize) -> Option<Digest> {
        if let Some(digests) = &self.digests {
            return Some(digests[branch]);
        }
        let OutputId { step, port } = self.output;
        let port = &evaluation.context.workflow.steps[step].ports.outputs[port].name;
        let outputs = &evaluation.steps[step].tasks[branch].record()?.outputs;
        outputs.iter().find(|stored| stored.port == *port).map(|stored| stored.digest)
    }
}

/// What a ready group sees of each of the step's inputs, given its `members` among the branches of each source.
pub fn inputs(evaluation: &Evaluation, step: &Step, sources: &[Arc<Source>], members: &[Vec<u32>]) -> Vec<Input> {
    let stacks = step.stacks_inputs();
    let mut inputs: Vec<Input> = Vec::new();
    for ((wire, source), members) in step.inputs.iter().zip(sources).zip(members) {
        let own = if step.gathered.is_empty() { Vec::new() } else { axes_of(&evaluation.context.workflow, wire) };
        let positions = step.gathered.iter().map(|axis| (axis.clone(), own.iter().position(|own| own == axis)));
        let (axes, positions): (Vec<String>, Vec<Option<usize>>) =
            positions.filter(|(_, at)| stacks || at.is_some()).unzip();
        let part = |&branch: &u32| {
            let own_labels = &source.labels[branch as usize];
            let mut labels: Vec<Label> =
                positions.iter().map(|at| at.map_or(Label::NULL, |at| own_labels[at].clone())).collect();
            if stacks {
                labels[0] = Label::new(&wire.name);
            }
            Some(Part { labels, digest: source.digest(evaluation, branch as usize)? })
        };
        let parts = members.iter().filter_map(part);
        match inputs.first_mut() {
            Some(stacked) if stacks => stacked.parts.extend(parts),
            _ => inputs.push(Input { name: wire.name.clone(), axes, parts: parts.collect() }),
        }
    }
    inputs
}
