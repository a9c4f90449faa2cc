//! `labbook run`

use std::time::Instant;

use super::arguments::{EngineArguments, WorkflowArguments};
use super::progress::Display;
use super::remote::RemoteArguments;
use super::summary::{StageSummary, Summary};
use super::{Exit, terminal};
use crate::base::{Diagnostic, folder_of};
use crate::engine::slurm::{self, Slurm};
use crate::engine::{Evaluation, Options, Session};
use crate::review::lock::Lock;
use crate::review::publish::{Published, publish};
use crate::review::receipt::Receipt;
use crate::stages::Registry;
use crate::workflow::Workflow;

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
        let WorkflowArguments { path, set } = &self.workflow;
        let (text, folder) = (Workflow::read_text(path)?, folder_of(path));
        let (registry, options) = (Registry::for_project(folder)?, self.options()?);
        self.remote.check(folder)?;

        let store = self.engine.cache.store(folder);
        let receipt = set.is_empty().then(|| Receipt::new(&store, path, &text, &registry));
        if let Some(summary) = receipt.as_ref().filter(|_| self.stages.is_empty()).and_then(Receipt::check) {
            let summary = Summary::repeated(summary);
            summary.stages.iter().filter_map(StageSummary::narration).for_each(terminal::say);
            return summary.tell(self.json, Exit::Done, started.elapsed()).map(|()| Exit::Done);
        }
        receipt.iter().for_each(Receipt::void);

        let workflow = Workflow::parse(path, &text, set, &registry)?;
        let targets =
            self.stages.iter().map(|name| Ok(workflow.output(name)?.step)).collect::<Result<_, Diagnostic>>()?;
        if set.is_empty() {
            Lock::check_replaceable(&Lock::path(&workflow))?;
        }
        let session = self.remote.attach(self.engine.session(workflow, Options { targets, ..options }))?;
        let (evaluation, published, exit) = self.bring_up_to_date(&session)?;

        let summary = Summary::of(&evaluation, published.as_ref());
        if let Some((receipt, published)) = receipt.zip(published) {
            receipt.issue(&evaluation, &published, &summary);
        }
        summary.tell(self.json, exit, started.elapsed())?;
        // Freeing every task one by one would only delay the exit.
        std::mem::forget((evaluation, session));
        Ok(exit)
    }

    fn options(&self) -> Result<Options, Diagnostic> {
        let mut options = Options { keep_going: self.keep_going, ..Options::default() };
        if self.executor == Place::Slurm {
            let settings = slurm::Settings::load(folder_of(&self.workflow.path))?;
            options.executor = Box::new(move |context, options| {
                Ok(Box::new(Slurm::new(context, settings.clone(), options.keep_going)?))
            });
        }
        Ok(options)
    }

    fn bring_up_to_date(&self, session: &Session) -> Result<(Evaluation, Option<Published>, Exit), Diagnostic> {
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
        Ok((evaluation, published.and_then(Result::ok), exit))
    }
}
