//! Running a workflow from a Rust program.

use std::num::NonZero;
use std::path::PathBuf;

use crate::base::{Diagnostic, Digest, folder_of};
use crate::engine::{Counts, Evaluation, Options, Session, Silent};
use crate::review::publish::publish;
use crate::stages::{Kind, Registry};
use crate::store::Store;
use crate::table::Table;
use crate::workflow::Workflow;

/// A workflow file, and how to run it. This is `labbook run` as a library call.
pub struct Study {
    path: PathBuf,
    overrides: Vec<String>,
    kinds: Vec<Kind>,
    cache: Option<PathBuf>,
    jobs: Option<NonZero<usize>>,
    accept: bool,
}

/// A study that has run.
pub struct Run {
    session: Session,
    counts: Counts,
}

impl Study {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), overrides: Vec::new(), kinds: Vec::new(), cache: None, jobs: None, accept: false }
    }

    /// Overrides a param with a YAML value, as `--set` does. That makes the run a trial.
    pub fn set(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.overrides.push(format!("{name}={value}"));
        self
    }

    /// Adds a kind of stage. Its tasks are keyed on this program's executable too, so a rebuilt kind is never stale.
    pub fn kind(mut self, kind: Kind) -> Self {
        self.kinds.push(kind);
        self
    }

    /// As `--cache`.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// As `--jobs`. Inner loops use rayon's global pool, whose size is fixed by whoever starts it first.
    pub fn jobs(self, jobs: NonZero<usize>) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// As `--accept`.
    pub fn accept(self) -> Self {
        Self { accept: true, ..self }
    }

    /// Computes what is not cached, and writes the results files and the lock. It prints nothing.
    pub fn run(self) -> Result<Run, Diagnostic> {
        let folder = folder_of(&self.path);
        let mut registry = Registry::for_project(folder)?;
        if !self.kinds.is_empty() {
            let program = std::env::current_exe().and_then(|program| Digest::of_file(&program));
            let program = program.map_err(|error| Diagnostic::failure(format!("cannot read this program: {error}")))?;
            self.kinds.into_iter().for_each(|kind| registry.add(keyed_on(program, kind)));
        }
        let workflow = Workflow::load(&self.path, &self.overrides, &registry)?;
        let store = Store::new(self.cache.unwrap_or_else(|| Store::default_folder(folder)));
        let session = Session::new(workflow, store, Options { jobs: self.jobs, ..Options::default() });
        let finish = |evaluation: &Evaluation| evaluation.check().and_then(|()| publish(evaluation, self.accept));
        let counts = session.evaluate(&mut Silent, finish)?.0.counts();
        Ok(Run { session, counts })
    }
}

fn keyed_on(program: Digest, kind: Kind) -> Kind {
    let configure = kind.configure;
    Kind {
        configure: Box::new(move |parameters, project| {
            configure(parameters, project).map(|(stage, key)| (stage, [&key[..], program.as_bytes()].concat()))
        }),
        ..kind
    }
}

impl Run {
    /// How many tasks ran, and how many were cached.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// `stage` or `stage.output`, with all its branches stacked, as `labbook show` gives it.
    pub fn table(&self, output: &str) -> Result<Table, Diagnostic> {
        let output = self.session.workflow.output(output)?;
        let finish = |evaluation: &Evaluation| evaluation.check().and_then(|()| evaluation.table(output));
        self.session.evaluate(&mut Silent, finish).map(|(_, table)| table)
    }
}
