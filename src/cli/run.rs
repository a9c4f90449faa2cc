//! `labbook run`

use std::time::Instant;

use serde_json::json;

use super::arguments::{EngineArguments, WorkflowArguments};
use super::progress::Display;
use super::remote::RemoteArguments;
use super::{Exit, terminal};
use crate::base::{Diagnostic, count};
use crate::engine::slurm::{self, Slurm};
use crate::engine::{Evaluation, Options};
use crate::review::lock::Lock;
use crate::review::publish::{Published, publish};
use crate::review::results;
use crate::table::{self, Format};

const PREVIEW_ROWS: usize = 12;
const PREVIEW_WIDTH: usize = 140;

/// Compute what is not cached, then write the results files and the lock
///
/// A run with `--set` is a trial: it leaves the results and the lock alone, and says where its own results went.
#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    workflow: WorkflowArguments,
    /// Run only these stages and what they need
    #[arg(value_name = "STAGE")]
    stages: Vec<String>,
    #[command(flatten)]
    engine: EngineArguments,
    #[command(flatten)]
    remote: RemoteArguments,
    /// After a failure, go on with the tasks that do not depend on it
    #[arg(long, short)]
    keep_going: bool,
    /// Where the heavy tasks run
    #[arg(long, value_enum, default_value_t = Place::Local)]
    executor: Place,
    /// Take outputs that differ from the lock although their recipe is unchanged
    #[arg(long)]
    accept: bool,
    /// Print one JSON object with the task counts, in place of the main result
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Place {
    /// On this machine
    Local,
    /// As Slurm jobs, over a cache on the shared file system
    Slurm,
}

impl Run {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let started = Instant::now();
        let workflow = self.workflow.load()?;
        let targets =
            self.stages.iter().map(|name| Ok(workflow.output(name)?.step)).collect::<Result<_, Diagnostic>>()?;
        if workflow.overrides.is_empty() {
            Lock::check_replaceable(&Lock::path(&workflow))?;
        }
        let mut options = Options { keep_going: self.keep_going, targets, ..Options::default() };
        if self.executor == Place::Slurm {
            let settings = slurm::Settings::load(&workflow.folder)?;
            options.executor = Box::new(move |context, options| {
                Ok(Box::new(Slurm::new(context, settings.clone(), options.keep_going)?))
            });
        }
        let session = self.remote.attach(self.engine.session(workflow, options))?;

        // A refusal to publish still ends with the counts. Only a lost table is the session's to mend.
        let finish = |evaluation: &Evaluation| {
            let losses = session.store.losses();
            match evaluation.check().is_ok().then(|| publish(evaluation, self.accept)) {
                Some(Err(error)) if session.store.losses() > losses => Err(error),
                published => Ok(published),
            }
        };
        let (evaluation, published) = session.evaluate(&mut Display::narrating(), finish)?;

        let exit = match &published {
            Some(Ok(_)) => Exit::Done,
            Some(Err(error)) => terminal::report(error),
            None => evaluation.check().map_or_else(|error| Exit::from(&error), |()| Exit::Done),
        };
        let published = published.and_then(Result::ok);
        if self.json {
            terminal::print(summary_json(&evaluation, published.as_ref()).to_string())?;
        } else if let Some(published) = &published {
            print_main_result(&evaluation, published)?;
        }
        terminal::say(summary(&evaluation, published.as_ref(), exit, started));
        // Freeing every task one by one would only delay the exit.
        std::mem::forget((evaluation, session));
        Ok(exit)
    }
}

fn print_main_result(evaluation: &Evaluation, published: &Published) -> Result<(), Diagnostic> {
    let main =
        evaluation.context.workflow.main_result().filter(|entry| evaluation.steps[entry.output.step].is_complete());
    let Some(entry) = main else { return Ok(()) };
    let path = published.results.join(results::file_name(entry));
    let Some((table, has_more)) = results::preview(&path, PREVIEW_ROWS, PREVIEW_WIDTH) else { return Ok(()) };
    terminal::print(format!("\n{}:", entry.name))?;
    table::write(&table, Format::Table, terminal::Output)?;
    terminal::print(if has_more { format!("... the rest is in {}\n", path.display()) } else { String::new() })
}

fn summary(evaluation: &Evaluation, published: Option<&Published>, exit: Exit, started: Instant) -> String {
    let counts = evaluation.counts();
    let failed = if counts.failed > 0 { format!(", {} failed", counts.failed) } else { String::new() };
    let seconds = started.elapsed().as_secs_f64();
    let mut lines =
        vec![format!("{} ran, {} cached{failed}, in {seconds:.2} s", count(counts.ran, "task"), counts.cached)];
    match published {
        Some(Published { results, lock, notes }) => {
            lines.extend(notes.iter().cloned());
            lines.push(match lock {
                Some(lock) => format!("results: {}\nlock:    {}", results.display(), lock.display()),
                None => format!("a trial: the results and the lock are untouched\nits results: {}", results.display()),
            });
        }
        None if exit == Exit::Interrupted => {
            lines.push("interrupted; the finished tasks are kept for the next run".into())
        }
        None => lines.push("the finished tasks are kept for the next run; the lock is as it was".into()),
    }
    lines.join("\n")
}

fn summary_json(evaluation: &Evaluation, published: Option<&Published>) -> serde_json::Value {
    let steps = evaluation.context.workflow.steps.iter().zip(&evaluation.steps);
    let stages: serde_json::Map<_, _> = steps.map(|(step, state)| (step.name.clone(), json!(state.counts))).collect();
    let mut summary = json!(evaluation.counts());
    summary["stages"] = stages.into();
    summary["results"] = json!(published.map(|published| published.results.to_string_lossy()));
    summary["lock"] = json!(published.and_then(|published| Some(published.lock.as_ref()?.to_string_lossy())));
    summary
}
