//! The arguments that several commands share, and the session that they describe.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Exit;
use super::progress::Display;
use crate::base::{Cancel, Diagnostic, folder_of};
use crate::engine::{Evaluation, Options, Session};
use crate::stages::Registry;
use crate::store::Store;
use crate::workflow::Workflow;

/// After Ctrl-C, how long the program has to end by itself.
const PATIENCE: Duration = Duration::from_millis(800);

#[derive(clap::Args)]
pub struct WorkflowArguments {
    /// The workflow file
    #[arg(value_name = "WORKFLOW")]
    pub path: PathBuf,
    /// Override one of the workflow's `params`, or its seed; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
}

impl WorkflowArguments {
    pub fn load(&self) -> Result<Workflow, Diagnostic> {
        Workflow::load(&self.path, &self.set, &Registry::for_project(folder_of(&self.path))?)
    }
}

#[derive(clap::Args)]
pub struct CacheArguments {
    /// The cache's folder [default: `cache` at the git root, else beside the workflow]
    #[arg(long, value_name = "DIR", env = "LABBOOK_CACHE", hide_env_values = true)]
    pub cache: Option<PathBuf>,
}

impl CacheArguments {
    /// The cache for the workflows in the folder `project`.
    pub fn store(&self, project: &Path) -> Store {
        Store::new(self.cache.clone().unwrap_or_else(|| Store::default_folder(project)))
    }
}

#[derive(clap::Args)]
pub struct EngineArguments {
    /// How many cores to use [default: all]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub jobs: Option<u16>,
    #[command(flatten)]
    pub cache: CacheArguments,
}

impl EngineArguments {
    /// A session on the cache that stops at Ctrl-C.
    pub fn session(&self, workflow: Workflow, options: Options) -> Session {
        let store = self.cache.store(&workflow.folder);
        let jobs = self.jobs.and_then(|jobs| NonZero::new(jobs.into()));
        Session::new(workflow, store, Options { jobs, cancel: cancel_on_interrupt(), ..options })
    }
}

/// A flag that Ctrl-C or a termination signal sets. The cache is crash-only, so a program that lingers is just ended.
pub fn cancel_on_interrupt() -> Cancel {
    static FLAG: std::sync::LazyLock<Cancel> = std::sync::LazyLock::new(|| {
        // Without a handler, the signal ends the process at once, which is safe too.
        _ = ctrlc::set_handler(|| {
            FLAG.cancel();
            std::thread::sleep(PATIENCE);
            std::process::exit(Exit::Interrupted as i32);
        });
        Cancel::default()
    });
    FLAG.clone()
}

/// For a command that only wants tables: brings them up to date, quietly, and hands them to `finish`.
pub fn with_tables<T>(
    session: &Session,
    mut finish: impl FnMut(&Evaluation) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let checked = |evaluation: &Evaluation| evaluation.check().and_then(|()| finish(evaluation));
    session.evaluate(&mut Display::quiet(), checked).map(|(_, finished)| finished)
}
