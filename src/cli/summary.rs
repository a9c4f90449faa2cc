//! What `run` tells of a run. It is plain data, so that a run with nothing to do can tell it from a receipt.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Exit, terminal};
use crate::base::{Diagnostic, count};
use crate::engine::{Counts, Evaluation};
use crate::review::publish::Published;
use crate::review::results;
use crate::table::{self, Format, escape_terminal};
use crate::workflow::describe;

const MAX_NOTES: usize = 5;
const PREVIEW_ROWS: usize = 12;
const PREVIEW_WIDTH: usize = 140;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub stages: Vec<StageSummary>,
    /// The name and the file of the result that a reader wants first.
    main_result: Option<(String, PathBuf)>,
    /// `None` if the run failed.
    results: Option<PathBuf>,
    lock: Option<PathBuf>,
    #[serde(skip)]
    notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct StageSummary {
    name: String,
    counts: Counts,
    notes: Vec<String>,
}

impl Summary {
    pub fn of(evaluation: &Evaluation, published: Option<&Published>) -> Self {
        let main = evaluation.context.workflow.main_result();
        let main = main.filter(|entry| evaluation.steps[entry.output.step].is_complete()).zip(published);
        Self {
            stages: (0..evaluation.steps.len()).map(|step| StageSummary::of(evaluation, step)).collect(),
            main_result: main.map(|(entry, place)| (entry.name.clone(), place.results.join(results::file_name(entry)))),
            results: published.map(|published| published.results.clone()),
            lock: published.and_then(|published| published.lock.clone()),
            notes: published.map(|published| published.notes.clone()).unwrap_or_default(),
        }
    }

    /// As the same run would be told if it were made again.
    pub fn repeated(mut self) -> Self {
        for StageSummary { counts, .. } in &mut self.stages {
            counts.cached += std::mem::take(&mut counts.ran);
        }
        self
    }

    pub fn tell(&self, as_json: bool, exit: Exit, elapsed: Duration) -> Result<(), Diagnostic> {
        if as_json { terminal::print(self.json().to_string()) } else { self.print_main_result() }?;
        terminal::say(self.ending(exit, elapsed));
        Ok(())
    }

    fn counts(&self) -> Counts {
        self.stages.iter().map(|stage| stage.counts).sum()
    }

    fn print_main_result(&self) -> Result<(), Diagnostic> {
        let Some((name, path)) = &self.main_result else { return Ok(()) };
        let Some((table, has_more)) = results::preview(path, PREVIEW_ROWS, PREVIEW_WIDTH) else { return Ok(()) };
        terminal::print(format!("\n{name}:"))?;
        table::write(&table, Format::Table, terminal::Output)?;
        terminal::print(if has_more { format!("... the rest is in {}\n", path.display()) } else { String::new() })
    }

    fn ending(&self, exit: Exit, elapsed: Duration) -> String {
        let (Counts { ran, cached, failed }, seconds) = (self.counts(), elapsed.as_secs_f64());
        let failed = if failed > 0 { format!(", {failed} failed") } else { String::new() };
        let totals = format!("{} ran, {cached} cached{failed}, in {seconds:.2} s", count(ran, "task"));
        let places = match (&self.results, &self.lock) {
            (Some(results), Some(lock)) => format!("results: {}\nlock:    {}", results.display(), lock.display()),
            (Some(results), None) => {
                format!("a trial: the results and the lock are untouched\nits results: {}", results.display())
            }
            _ if exit == Exit::Interrupted => "interrupted; the finished tasks are kept for the next run".into(),
            _ => "the finished tasks are kept for the next run; the lock is as it was".into(),
        };
        [&[totals][..], &self.notes, &[places]].concat().join("\n")
    }

    fn json(&self) -> serde_json::Value {
        let mut summary = json!(self.counts());
        summary["stages"] = self.stages.iter().map(|stage| (stage.name.clone(), json!(stage.counts))).collect();
        summary["results"] = json!(self.results.as_ref().map(|path| path.to_string_lossy()));
        summary["lock"] = json!(self.lock.as_ref().map(|path| path.to_string_lossy()));
        summary
    }
}

impl StageSummary {
    pub fn of(evaluation: &Evaluation, index: usize) -> Self {
        let (step, state) = (&evaluation.context.workflow.steps[index], &evaluation.steps[index]);
        let all = state.notes();
        let mut notes = Vec::from_iter(all.iter().take(MAX_NOTES).map(|(task, note)| {
            let branch = describe(&step.axes, &task.labels);
            if branch.is_empty() || all.len() == 1 { note.to_string() } else { format!("{branch}: {note}") }
        }));
        notes.extend((all.len() > MAX_NOTES).then(|| format!("and {}", count(all.len() - MAX_NOTES, "more note"))));
        Self { name: step.name.clone(), counts: state.counts, notes }
    }

    /// What is said when the stage is complete: nothing, if it was cached and has no notes.
    pub fn narration(&self) -> Option<String> {
        let Self { name, counts: Counts { ran, cached, .. }, notes } = self;
        let lines: String = notes.iter().map(|note| format!("\n  {}", escape_terminal(note))).collect();
        (*ran > 0 || !notes.is_empty()).then(|| format!("{name}: {ran} ran, {cached} cached{lines}"))
    }
}
