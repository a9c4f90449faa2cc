//! `labbook status`

use serde_json::json;

use super::arguments::{CacheArguments, WorkflowArguments};
use super::listing::{Line, by_stage};
use super::{Exit, terminal};
use crate::base::{Diagnostic, count};
use crate::engine::{Evaluation, Session};
use crate::review::audit::Audit;
use crate::review::status::{Forecast, State, Tasks, forecast};
use crate::stages::Registry;
use crate::workflow::Workflow;

/// Say what `run` would compute, and why
///
/// It parses the data files, computes nothing else, executes no script and writes nothing. A stage "may run" when that
/// depends on whether the stages above it give new tables.
#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    workflow: WorkflowArguments,
    /// Exit 1 if the lock or the results are out of date; this needs no cache
    #[arg(long, conflicts_with = "set")]
    check: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    cache: CacheArguments,
}

impl Status {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let (evaluation, audit) = inspect(self.workflow.load()?, &self.cache)?;
        let workflow = &evaluation.context.workflow;
        let forecasts = forecast(&evaluation, &audit);
        let (total, is_current) = (Tasks::total(&forecasts), audit.is_current());
        if self.json {
            let stages = workflow.steps.iter().zip(&forecasts).map(|(step, stage)| (step.name.clone(), json!(stage)));
            let mut summary = json!(total);
            summary["up_to_date"] = is_current.into();
            summary["reasons"] = audit.general_faults().into();
            summary["stages"] = stages.collect();
            terminal::print(summary.to_string())?;
        } else {
            let mut lines = if self.check { outdated(workflow, &audit) } else { forecasted(workflow, &forecasts) };
            lines.extend(audit.general_faults().iter().map(|fault| crate::table::escape_terminal(fault).into_owned()));
            lines.extend((!self.check).then(|| totals(total)));
            lines.push(format!(
                "the lock and the results are {}",
                if is_current { "up to date" } else { "out of date" }
            ));
            terminal::print(lines.join("\n"))?;
        }
        Ok(if self.check && !is_current { Exit::Failed } else { Exit::Done })
    }
}

/// A pass that parses the sources and writes nothing, and what it shows of the lock.
pub fn inspect(workflow: Workflow, cache: &CacheArguments) -> Result<(Evaluation, Audit), Diagnostic> {
    let (registry, store) = (Registry::for_project(&workflow.folder)?, cache.store(&workflow.folder).read_only());
    let audit = |evaluation: &Evaluation| evaluation.check().and_then(|()| Audit::of(evaluation, &registry));
    Session::new(workflow, store, Audit::options()).evaluate(&mut crate::engine::Silent, audit)
}

fn forecasted(workflow: &Workflow, forecasts: &[Forecast]) -> Vec<String> {
    by_stage(workflow.steps.iter().zip(forecasts).map(|(step, Forecast { state, tasks, reasons })| {
        let all = tasks.will_run + tasks.may_run + tasks.cached;
        let share = |some| if some == all { count(all, "task") } else { format!("{some} of {all} tasks") };
        let verdict = match state {
            State::Cached => "cached".into(),
            State::WillRun => format!("will run ({})", share(tasks.will_run)),
            State::MayRun => format!("may run ({})", share(tasks.may_run)),
        };
        Line { stage: &step.name, verdict, reasons: reasons.clone() }
    }))
}

fn outdated(workflow: &Workflow, audit: &Audit) -> Vec<String> {
    let stages = workflow.steps.iter().zip(&audit.stages);
    by_stage(stages.filter(|(_, stage)| !stage.faults.is_empty() && audit.no_lock.is_none()).map(|(step, stage)| {
        let reasons = stage.faults.iter().map(ToString::to_string).collect();
        Line { stage: &step.name, verdict: "out of date".into(), reasons }
    }))
}

fn totals(Tasks { will_run, may_run, cached }: Tasks) -> String {
    match (will_run, may_run) {
        (0, 0) => format!("\nnothing to compute: {} cached", count(cached, "task")),
        (_, 0) => format!("\n{} will run, {cached} cached", count(will_run, "task")),
        _ => format!("\n{} will run, {may_run} may run, {cached} cached", count(will_run, "task")),
    }
}
