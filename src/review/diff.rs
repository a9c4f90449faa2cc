//! A study at two revisions, compared from their locks and results files alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use petgraph::Incoming;
use petgraph::algo::toposort;
use petgraph::graphmap::DiGraphMap;
use serde::Serialize;

use super::archive::is_plain_path;
use super::audit::Audit;
use super::cells::{self, Comparison};
use super::changes::{self, Change, paired};
use super::git::Revision;
use super::lock::{Found, Lock};
use super::recipe::Recipe;
use crate::base::{Diagnostic, Digest, folder_of};
use crate::stages::Registry;
use crate::workflow::Workflow;

/// A study at one revision, or in the work tree.
pub struct Version {
    name: String,
    workflow: PathBuf,
    revision: Option<Revision>,
    lock: Lock,
    recipes: BTreeMap<String, Recipe>,
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Diff {
    pub old: String,
    pub new: String,
    pub notes: Vec<String>,
    pub stages: Vec<StageDiff>,
    pub results: Vec<FileDiff>,
}

#[derive(Debug, Serialize)]
pub struct StageDiff {
    pub stage: String,
    pub state: Presence,
    pub changes: Vec<Change>,
    /// The outputs whose tables differ.
    pub outputs: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FileDiff {
    pub file: String,
    pub state: Presence,
    /// For a table that both versions have.
    #[serde(flatten)]
    pub comparison: Option<Comparison>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Added,
    Removed,
    Changed,
}

impl Version {
    /// The study of this workflow file at a revision, or in the work tree.
    pub fn load(workflow: &Path, revision: Option<&str>) -> Result<Self, Diagnostic> {
        let mut version = Self {
            name: revision.unwrap_or("the work tree").to_owned(),
            workflow: workflow.to_owned(),
            revision: revision.map(|name| Revision::resolve(folder_of(workflow), name)).transpose()?,
            lock: Lock::default(),
            recipes: BTreeMap::new(),
            notes: Vec::new(),
        };
        let file = Path::new(workflow.file_name().unwrap_or_default()).with_extension("lock");
        let name = format!("{} in {}", file.display(), version.name);
        match Lock::parse(&name, &String::from_utf8_lossy(&version.read(&file)?.unwrap_or_default()))? {
            Found::Lock(lock) => version.lock = lock,
            Found::Nothing => version.notes.push(format!("there is no {name}")),
            Found::Broken(error) => return Err(error),
        }
        version.recipes =
            version.lock.stages.iter().map(|(name, entry)| (name.clone(), entry.recipe.clone())).collect();
        Ok(version)
    }

    pub fn has_lock(&self) -> bool {
        !self.lock.stages.is_empty()
    }

    /// Takes the recipes of the work tree as it is now, which may have been edited since its last run.
    pub fn update(&mut self, workflow: &Workflow, audit: Audit) {
        if !audit.is_current() {
            self.note("the work tree's lock or results are out of date; `labbook run` renews them".into());
        }
        let current = workflow.steps.iter().zip(audit.stages).filter_map(|(step, stage)| {
            Some((step.name.clone(), stage.recipe.or_else(|| self.recipes.remove(&step.name))?))
        });
        self.recipes = current.collect();
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// `path` is relative to the workflow's folder.
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
        match &self.revision {
            Some(revision) => revision.read(path),
            None => Ok(std::fs::read(folder_of(&self.workflow).join(path)).ok()),
        }
    }

    fn result(&self, name: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
        let path = Path::new("results").join(self.workflow.file_stem().unwrap_or_default()).join(name);
        if is_plain_path(name) { self.read(&path) } else { Ok(None) }
    }
}

impl Diff {
    /// Lists up to `limit` cells and rows of each results file.
    pub fn between(old: &Version, new: &Version, registry: &Registry, limit: usize) -> Result<Self, Diagnostic> {
        let notes = [&old.notes[..], &new.notes].concat();
        let stages = paired(&old.recipes, &new.recipes).filter_map(|(name, before, after)| {
            let changes = before.zip(after).map(|(a, b)| changes::between(a, b, registry)).unwrap_or_default();
            let entries = old.lock.stages.get(name).zip(new.lock.stages.get(name));
            let outputs = entries.into_iter().flat_map(|(a, b)| paired(&a.outputs, &b.outputs));
            let outputs: Vec<_> = outputs.filter(|(_, a, b)| a != b).map(|(port, ..)| port.clone()).collect();
            let state = Presence::of(before, after);
            let differs = state != Presence::Changed || !changes.is_empty() || !outputs.is_empty();
            differs.then(|| StageDiff { stage: name.clone(), state, changes, outputs })
        });
        let (mut stages, depths): (Vec<StageDiff>, _) = (stages.collect(), depths([&new.recipes, &old.recipes]));
        stages.sort_by_key(|stage| depths.get(stage.stage.as_str()).copied());
        let mut diff = Self { old: old.name.clone(), new: new.name.clone(), notes, stages, results: Vec::new() };

        let mut files: BTreeMap<&String, BTreeSet<&str>> = BTreeMap::new();
        for entry in old.lock.stages.values().chain(new.lock.stages.values()) {
            entry.results.keys().for_each(|file| files.entry(file).or_default().extend(cells::axes(entry)));
        }
        let listed = [old.lock.results(), new.lock.results()];
        for (file, axes) in files {
            let (before, after) = rayon::join(|| old.result(file), || new.result(file));
            let (before, after) = (before?, after?);
            for ((version, content), listed) in [(old, &before), (new, &after)].into_iter().zip(&listed) {
                if content.is_none() && listed.contains_key(file.as_str()) {
                    diff.notes.push(format!("{} lacks the results file {file}, which its lock lists", version.name));
                }
            }
            diff.results.extend(FileDiff::between(file, before.as_deref(), after.as_deref(), &axes, limit));
        }
        Ok(diff)
    }

    pub fn is_empty(&self) -> bool {
        self.stages.is_empty() && self.results.is_empty()
    }
}

/// How many stages lie above each, so that a cause is listed before its effects. Empty if the versions' edges make a cycle.
fn depths(versions: [&BTreeMap<String, Recipe>; 2]) -> BTreeMap<&str, usize> {
    let edges = versions.into_iter().flatten().flat_map(|(name, recipe)| {
        recipe
            .from
            .values()
            .map(|input| (input.split_once('.').map_or(input.as_str(), |(stage, _)| stage), name.as_str()))
    });
    let (graph, mut depths) = (DiGraphMap::<&str, ()>::from_edges(edges), BTreeMap::new());
    for stage in toposort(&graph, None).unwrap_or_default() {
        let above = graph.neighbors_directed(stage, Incoming).map(|input| depths[input] + 1).max();
        depths.insert(stage, above.unwrap_or(0));
    }
    depths
}

impl FileDiff {
    /// `None` if the two are the same but for their line ends.
    pub fn between(
        file: &str,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
        axes: &BTreeSet<&str>,
        limit: usize,
    ) -> Option<Self> {
        let digest = |content: Option<&[u8]>| content.and_then(|bytes| Digest::of_text(bytes).ok());
        if old == new || digest(old) == digest(new) {
            return None;
        }
        let tables = old.zip(new).filter(|_| file.ends_with(".csv"));
        let comparison = tables.and_then(|(old, new)| cells::compare(old, new, axes, limit));
        Some(Self { file: file.to_owned(), state: Presence::of(old, new), comparison })
    }
}

impl Presence {
    fn of<T>(old: Option<T>, new: Option<T>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Changed,
        }
    }
}
