//! What a pass found out: each stage's tasks, and the digests of their outputs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Context, key};
use crate::base::{Cancelled, Diagnostic, Digest, Hasher};
use crate::store::Record;
use crate::table::{Label, Table};
use crate::workflow::OutputId;

pub struct Evaluation {
    pub context: Arc<Context>,
    /// One for each of the workflow's steps.
    pub steps: Vec<StepState>,
    /// Why tasks failed, in the order in which they did.
    pub errors: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct StepState {
    /// False while its inputs' branches are unknown, and for a stage that was not asked for.
    pub expanded: bool,
    pub tasks: Vec<TaskState>,
    pub counts: Counts,
}

pub struct TaskState {
    /// One for each of the step's axes.
    pub labels: Vec<Label>,
    pub variant: usize,
    /// Known once its inputs are.
    pub key: Option<Digest>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// An input is not there, or the run stopped first.
    Waiting,
    /// It is not cached, and this pass may not compute it.
    Withheld,
    Failed,
    Ran(Arc<Record>),
    Cached(Arc<Record>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub ran: usize,
    pub cached: usize,
    pub failed: usize,
}

/// One branch of one output.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub labels: Vec<Label>,
    pub digest: Digest,
    /// The task that made it.
    pub task: usize,
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, Self { ran, cached, failed }| Self {
            ran: sum.ran + ran,
            cached: sum.cached + cached,
            failed: sum.failed + failed,
        })
    }
}

impl TaskState {
    pub fn record(&self) -> Option<&Record> {
        match &self.outcome {
            Outcome::Ran(record) | Outcome::Cached(record) => Some(record),
            _ => None,
        }
    }
}

impl StepState {
    /// Whether every task has its outputs.
    pub fn is_complete(&self) -> bool {
        self.expanded && self.counts.ran + self.counts.cached == self.tasks.len()
    }

    /// What its tasks told the user, each thing once, with the first task that did.
    pub fn notes(&self) -> Vec<(&TaskState, &str)> {
        let mut seen = rustc_hash::FxHashSet::default();
        let notes = self
            .tasks
            .iter()
            .flat_map(|task| task.record().into_iter().flat_map(|r| &r.notes).map(move |note| (task, note.as_str())));
        notes.filter(|(_, note)| seen.insert(*note)).collect()
    }
}

impl Evaluation {
    /// Fails if a task failed or the pass was cancelled.
    pub fn check(&self) -> Result<(), Diagnostic> {
        match self.errors.first() {
            _ if self.context.cancel.is_cancelled() => Err(Cancelled.into()),
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    pub fn counts(&self) -> Counts {
        self.steps.iter().map(|step| step.counts).sum()
    }

    /// An output's branches in their fixed order, if its stage is complete.
    pub fn branches(&self, output: OutputId) -> Option<Vec<Branch>> {
        let (step, state) = (&self.context.workflow.steps[output.step], &self.steps[output.step]);
        if !state.is_complete() {
            return None;
        }
        let port = &step.ports.outputs[output.port];
        let gained = if port.whole { &[][..] } else { &step.fans_out };
        let mut branches = Vec::with_capacity(state.tasks.len());
        for (index, task) in state.tasks.iter().enumerate() {
            let own = &step.variants[task.variant].behaviour.fans_out;
            for stored in task.record()?.outputs.iter().filter(|stored| stored.port == port.name) {
                let label =
                    |axis| own.iter().zip(&stored.labels).find(|(own, _)| *own == axis).map(|(_, label)| label.clone());
                let labels =
                    task.labels.iter().cloned().chain(gained.iter().map(|axis| label(axis).unwrap_or_default()));
                branches.push(Branch { labels: labels.collect(), digest: stored.digest, task: index });
            }
        }
        Some(branches)
    }

    /// One digest for all of an output's branches and their labels.
    pub fn digest(&self, output: OutputId) -> Option<Digest> {
        let mut hasher = Hasher::new("output");
        key::hash_names(&mut hasher, &self.context.workflow.steps[output.step].output_axes(output.port));
        for branch in self.branches(output)? {
            key::hash_labels(&mut hasher, &branch.labels);
            hasher.digest(&branch.digest);
        }
        Some(hasher.finish())
    }

    /// All of an output's branches stacked, with their axes as leading columns.
    pub fn table(&self, output: OutputId) -> Result<Table, Diagnostic> {
        let Context { workflow, store, .. } = &*self.context;
        let step = &workflow.steps[output.step];
        let branches = self.branches(output).ok_or_else(|| {
            // A record may be damaged, which the run must not overlook.
            store.drop_receipts();
            Diagnostic::failure(format!("`{}` has not been computed", step.name))
                .help(format!("only `run` executes a workflow's scripts: `labbook run {}`", workflow.path.display()))
        })?;
        self.context.threads();
        store.prefetch(branches.iter().map(|branch| &branch.digest));
        let tables = branches.iter().map(|branch| Ok((&branch.labels[..], store.table(&branch.digest)?)));
        let tables = tables.collect::<Result<Vec<_>, Diagnostic>>()?;
        Table::stack(&step.output_axes(output.port), &tables).map_err(|error| step.locate(None, error))
    }
}
