//! Whether the lock and the results files describe the workflow as it is now. That takes no cache and no computing.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use super::archive::is_plain_path;
use super::changes::{self, Change};
use super::lock::{Entry, Found, Lock};
use super::recipe::{Recipe, recipes};
use super::results;
use crate::base::{Diagnostic, Digest};
use crate::engine::{Compute, Evaluation, Options};
use crate::stages::Registry;
use crate::workflow::{Step, Workflow};

pub struct Audit {
    /// Empty if there is none that can be used.
    pub lock: Lock,
    /// Why there is no lock to use.
    pub no_lock: Option<String>,
    /// One for each step.
    pub stages: Vec<StageAudit>,
    /// Stages that only the lock has.
    pub removed: Vec<String>,
}

pub struct StageAudit {
    /// As it is now. The lock stands in for a file that is absent.
    pub recipe: Option<Recipe>,
    /// Its private files that are not here.
    pub absent: Vec<String>,
    pub faults: Vec<Fault>,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    NotLocked,
    Changed(Change),
    /// The recipe differs in a way that has no effect to name, such as the order of keys.
    Rewritten,
    Unreadable(String),
    /// These four name a results file.
    NotWritten(String),
    NotWanted(String),
    Missing(String),
    Edited(String),
}

impl Audit {
    /// For a pass that finds out all that an audit needs. It parses the sources and executes nothing.
    pub fn options() -> Options {
        Options { compute: Compute::Sources, allow_missing_files: true, ..Options::default() }
    }

    pub fn of(evaluation: &Evaluation, registry: &Registry) -> Result<Self, Diagnostic> {
        let workflow = &*evaluation.context.workflow;
        let path = Lock::path(workflow);
        let (lock, no_lock) = match Lock::load(&path)? {
            Found::Lock(lock) => (lock, None),
            Found::Nothing => (Lock::default(), Some(format!("{} does not exist", path.display()))),
            Found::Broken(error) => (Lock::default(), Some(error.message().to_owned())),
        };
        let private = private_files(workflow);
        let locked_file = |step: &Step, path: &str| lock.stages.get(&step.name)?.recipe.files.get(path).copied();
        let audit = |(index, recipe): (usize, Option<Recipe>)| {
            let step = &workflow.steps[index];
            let files: BTreeSet<&String> = step.variants.iter().flat_map(|variant| &variant.behaviour.files).collect();
            let unread = files.into_iter().filter(|path| evaluation.context.files.get(path).is_err()).cloned();
            let (absent, unreadable): (Vec<_>, Vec<_>) = unread.partition(|path| private.contains(path.as_str()));
            let mut faults: Vec<Fault> = unreadable.into_iter().map(Fault::Unreadable).collect();
            match lock.stages.get(&step.name) {
                Some(entry) => {
                    faults.extend(recipe_faults(&entry.recipe, recipe.as_ref(), registry));
                    faults.extend(results_faults(workflow, index, entry));
                }
                None => faults.push(Fault::NotLocked),
            }
            StageAudit { recipe, absent, faults }
        };
        let stages = recipes(evaluation, locked_file).into_iter().enumerate().map(audit).collect();
        let names: BTreeSet<&String> = workflow.steps.iter().map(|step| &step.name).collect();
        let removed = lock.stages.keys().filter(|name| !names.contains(name)).cloned().collect();
        Ok(Self { lock, no_lock, stages, removed })
    }

    pub fn is_current(&self) -> bool {
        self.general_faults().is_empty() && self.stages.iter().all(|stage| stage.faults.is_empty())
    }

    /// What is wrong that belongs to none of the workflow's stages.
    pub fn general_faults(&self) -> Vec<String> {
        let removed = self.removed.iter().map(|name| format!("the lock has a stage `{name}` that the workflow lacks"));
        self.no_lock.iter().cloned().chain(removed).collect()
    }
}

/// The files that a `private` stage reads, as the workflow names them.
pub fn private_files(workflow: &Workflow) -> BTreeSet<&str> {
    let behaviours = workflow.steps.iter().flat_map(|step| &step.variants).map(|variant| &variant.behaviour);
    behaviours
        .filter(|behaviour| behaviour.private)
        .flat_map(|behaviour| &behaviour.files)
        .map(String::as_str)
        .collect()
}

/// Where a results file that a lock names would be. A lock may be a stranger's, so it cannot point elsewhere.
pub fn results_path(workflow: &Workflow, name: &str) -> Option<PathBuf> {
    is_plain_path(name).then(|| results::folder(workflow).join(name))
}

fn recipe_faults(locked: &Recipe, current: Option<&Recipe>, registry: &Registry) -> Vec<Fault> {
    let changes = current.map(|current| changes::between(locked, current, registry)).unwrap_or_default();
    if changes.is_empty() && current.is_none_or(|current| current.digest != locked.digest) {
        return vec![Fault::Rewritten];
    }
    changes.into_iter().map(Fault::Changed).collect()
}

fn results_faults(workflow: &Workflow, step: usize, locked: &Entry) -> Vec<Fault> {
    let wanted: Vec<_> = workflow.results.iter().filter(|entry| entry.output.step == step).collect();
    let holds = |entry: &crate::workflow::Entry, name: &str| match results::extension(workflow, entry.output) {
        // A script's files are named by their branches, which only a run knows.
        Some(extension) => name.starts_with(&entry.name) && name.ends_with(extension),
        None => name == results::file_name(entry),
    };
    let unwritten = wanted.iter().filter(|entry| !locked.results.keys().any(|name| holds(entry, name)));
    let mut faults: Vec<Fault> = unwritten.map(|entry| Fault::NotWritten(entry.name.clone())).collect();
    for (name, digest) in &locked.results {
        let found = results_path(workflow, name).and_then(|path| Digest::of_text_file(&path).ok());
        faults.push(match found {
            _ if !wanted.iter().any(|entry| holds(entry, name)) => Fault::NotWanted(name.clone()),
            None => Fault::Missing(name.clone()),
            Some(found) if found != *digest => Fault::Edited(name.clone()),
            Some(_) => continue,
        });
    }
    faults
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotLocked => f.write_str("it is not in the lock"),
            Self::Changed(change) => change.fmt(f),
            Self::Rewritten => f.write_str("its recipe is not the lock's"),
            Self::Unreadable(path) => write!(f, "{path} is missing or cannot be read"),
            Self::NotWritten(name) => write!(f, "the result `{name}` has not been written"),
            Self::NotWanted(name) => write!(f, "{name} is no longer among the results"),
            Self::Missing(name) => write!(f, "the results file {name} is missing"),
            Self::Edited(name) => write!(f, "the results file {name} is not as the lock records it"),
        }
    }
}
