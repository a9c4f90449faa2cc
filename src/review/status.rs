//! What `run` would do, read from a pass that parsed the sources and computed nothing else.

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::audit::{Audit, Fault};
use super::lock::Lock;
use crate::engine::{Evaluation, Outcome, estimate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Cached,
    WillRun,
    /// It runs unless the stages above it give tables that it has seen before.
    MayRun,
}

#[derive(Debug, Serialize)]
pub struct Forecast {
    pub state: State,
    #[serde(flatten)]
    pub tasks: Tasks,
    pub reasons: Vec<String>,
}

/// Below a fan-out that depends on the data, these count one branch of it.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tasks {
    pub will_run: usize,
    pub may_run: usize,
    pub cached: usize,
}

/// One for each step.
pub fn forecast(evaluation: &Evaluation, audit: &Audit) -> Vec<Forecast> {
    let (workflow, store) = (&*evaluation.context.workflow, &evaluation.context.store);
    let is_cold = !store.area("records").exists();
    let are_expanded = evaluation.steps.iter().all(|step| step.expanded);
    let expected = if are_expanded { Vec::new() } else { estimate(workflow).unwrap_or_default() };
    let diverging = audit.lock.diverging(&Lock::of(evaluation), workflow);
    let mut keys = FxHashSet::default();
    let mut forecasts: Vec<Forecast> = Vec::new();
    for (index, (step, progress)) in workflow.steps.iter().zip(&evaluation.steps).enumerate() {
        let mut tasks = Tasks::default();
        let mut undecided = if progress.expanded { 0 } else { expected.get(index).map_or(1, |step| step.tasks.max(1)) };
        for task in &progress.tasks {
            match task.outcome {
                Outcome::Cached(_) => tasks.cached += 1,
                Outcome::Waiting => undecided += 1,
                // Equal tasks run once.
                _ if task.key.is_some_and(|key| !keys.insert(key)) => tasks.cached += 1,
                _ => tasks.will_run += 1,
            }
        }
        *(if is_cold { &mut tasks.will_run } else { &mut tasks.may_run }) += undecided;
        let state = match tasks {
            Tasks { will_run: 1.., .. } => State::WillRun,
            Tasks { may_run: 1.., .. } => State::MayRun,
            _ => State::Cached,
        };

        let audited = &audit.stages[index];
        let mut reasons: Vec<String> = audited.faults.iter().map(Fault::to_string).collect();
        reasons.extend(audited.absent.iter().map(|path| format!("the private file {path} is not here")));
        if diverging.contains(&step.name.as_str()) {
            reasons.push("its outputs differ from the lock, so `run` will ask for `--accept`".into());
        }
        let awaited = step.inputs.iter().find(|wire| !evaluation.steps[wire.from.step].is_complete());
        match (state, awaited) {
            (State::Cached, _) if step.any(|behaviour| behaviour.probe.is_some()) => {
                reasons.push("it runs again if its probe gives a new answer".into());
            }
            (State::WillRun, _) if reasons.is_empty() => reasons.push("it is not in the cache".into()),
            (State::MayRun, Some(wire)) if reasons.is_empty() => {
                reasons.push(format!("it depends on what `{}` gives", workflow.steps[wire.from.step].name));
            }
            _ => {}
        }
        forecasts.push(Forecast { state, tasks, reasons });
    }
    forecasts
}

impl Tasks {
    pub fn total(forecasts: &[Forecast]) -> Self {
        forecasts.iter().fold(Self::default(), |sum, Forecast { tasks, .. }| Self {
            will_run: sum.will_run + tasks.will_run,
            may_run: sum.may_run + tasks.may_run,
            cached: sum.cached + tasks.cached,
        })
    }
}
