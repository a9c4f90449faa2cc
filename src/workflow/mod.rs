//! From YAML to a checked workflow: every name resolved, every branch's parameters typed, every axis traced.
//!
//! Loading opens no data file and runs none of the user's code.

mod axes;
mod document;
mod leaks;
mod matrix;
mod params;
mod resources;
mod schema;
mod wiring;

use std::path::{Path, PathBuf};

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed};

use crate::base::yaml::{self, Node};
use crate::base::{Answer, Blame, Diagnostic, Digest, Project, Question, folder_of};
use crate::stages::{Behaviour, Ports, Registry, Stage};
use crate::table::Label;
pub use document::{STAGE_KEYS, TOP_KEYS, VERSION, is_valid_name};
pub use matrix::MAX_BRANCHES;
pub use resources::Resources;
pub use schema::schema;

const DATA_EXTENSIONS: [&str; 7] = ["csv", "tsv", "arff", "parquet", "xlsx", "xls", "gz"];

pub struct Workflow {
    pub path: PathBuf,
    /// The folder that the workflow's paths are relative to.
    pub folder: PathBuf,
    /// The file's name without its extension, which also names the lock and the results folder.
    pub name: String,
    pub description: Option<String>,
    pub seed: u64,
    /// The `name=value` settings that override `params`. With any, a run is a trial.
    pub overrides: Vec<String>,
    /// The stages. Each comes after those it reads; otherwise they keep the file's order.
    pub steps: Vec<Step>,
    /// A node for each step, at the step's index, and an edge for each input.
    pub graph: DiGraph<(), ()>,
    pub results: Vec<Entry>,
    /// What reading it asked of the file system.
    pub answers: Vec<(Question, Answer)>,
}

/// One stage of a workflow.
pub struct Step {
    pub name: String,
    pub kind: String,
    /// Where the name was written.
    pub heading: Node,
    /// What was written under it, with `params` filled in.
    pub definition: Node,
    pub ports: Ports,
    /// In the order of the ports.
    pub inputs: Vec<Wire>,
    pub over: Vec<String>,
    pub resources: Option<Resources>,
    pub matrix_axes: Vec<String>,
    /// One for each branch of the matrix; a single one without a matrix.
    pub variants: Vec<Variant>,
    /// The axes whose branches one task sees together.
    pub gathered: Vec<String>,
    /// The axes that tell its tasks apart: those inherited, then the matrix's.
    pub axes: Vec<String>,
    /// The axes that its outputs gain at run time.
    pub fans_out: Vec<String>,
}

/// One branch of a stage's own matrix.
pub struct Variant {
    /// One for each of [`Step::matrix_axes`].
    pub labels: Vec<Label>,
    pub stage: Box<dyn Stage>,
    pub behaviour: Behaviour,
    /// The parameters as written, for pointing at.
    pub parameters: Node,
    /// Of the kind and its parameters, with defaults filled in.
    pub digest: Digest,
}

/// One connected input.
#[derive(Clone)]
pub struct Wire {
    pub name: String,
    pub from: OutputId,
    pub written: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OutputId {
    pub step: usize,
    pub port: usize,
}

/// One of the workflow's `results`.
#[derive(Clone)]
pub struct Entry {
    /// `stage` or `stage.output`, as written.
    pub name: String,
    pub output: OutputId,
}

impl Workflow {
    pub fn load(path: &Path, overrides: &[String], registry: &Registry) -> Result<Self, Diagnostic> {
        Self::parse(path, &Self::read_text(path)?, overrides, registry)
    }

    pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if DATA_EXTENSIONS.iter().any(|data| extension == *data) {
            return Err(Diagnostic::usage(format!("{} is a table, not a workflow", path.display()))
                .help(format!("`labbook init {} --target COLUMN` writes a workflow for it", path.display())));
        }
        let advise = |error: Diagnostic| {
            let beside =
                ["yaml", "yml"].map(|yaml| path.with_extension(yaml)).into_iter().find(|other| other.is_file());
            match beside.filter(|workflow| workflow != path) {
                Some(workflow) => error.help(format!("did you mean `{}`?", workflow.display())),
                None => error,
            }
        };
        if extension == "lock" {
            return Err(advise(Diagnostic::usage(format!("{} is a lock, not a workflow", path.display()))));
        }
        yaml::read_text(path).map_err(|error| advise(error.blaming(Blame::Usage)))
    }

    /// Checks `text` as if it were the content of `path`.
    pub fn parse(path: &Path, text: &str, overrides: &[String], registry: &Registry) -> Result<Self, Diagnostic> {
        let folder = folder_of(path).to_owned();
        let root = Node::from_yaml(&path.display().to_string(), text)?;
        let project = Project::new(&folder);
        let document = document::read(&root, overrides, registry, &project)?;
        let answers = project.into_answers();
        let (mut steps, graph) = wiring::connect(document.steps)?;
        let flows = axes::trace(&mut steps)?;
        leaks::refuse(&steps, &flows)?;
        let results = wiring::results(document.results.as_ref(), &steps, &graph)?;
        Ok(Self {
            path: path.to_owned(),
            name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            folder,
            description: document.description,
            seed: document.seed,
            overrides: overrides.to_vec(),
            steps,
            graph,
            results,
            answers,
        })
    }

    pub fn step(&self, name: &str) -> Result<usize, Diagnostic> {
        let found = self.steps.iter().position(|step| step.name == name);
        found.ok_or_else(|| Diagnostic::unknown("stage", name, self.steps.iter().map(|step| &step.name)))
    }

    /// Resolves `stage` or `stage.output`.
    pub fn output(&self, name: &str) -> Result<OutputId, Diagnostic> {
        wiring::resolve(name, &self.steps, |stage| self.step(stage))
    }

    /// `stage.output`.
    pub fn output_name(&self, output: OutputId) -> String {
        let step = &self.steps[output.step];
        format!("{}.{}", step.name, step.ports.outputs[output.port].name)
    }

    /// For each step, whether one of `targets` needs it.
    pub fn needed_by(&self, targets: &[usize]) -> Vec<bool> {
        let mut needed = vec![false; self.steps.len()];
        let upstream = Reversed(&self.graph);
        let mut search = Dfs::empty(upstream);
        search.stack.extend(targets.iter().map(|&step| NodeIndex::new(step)));
        while let Some(step) = search.next(upstream) {
            needed[step.index()] = true;
        }
        needed
    }

    /// For each step, whether it or a step above it has a behaviour, such as being private.
    pub fn at_or_below(&self, behaves: impl Fn(&Behaviour) -> bool) -> Vec<bool> {
        let mut below = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            below.push(step.any(&behaves) || step.inputs.iter().any(|wire| below[wire.from.step]));
        }
        below
    }

    /// The entry that a reader wants first: the one furthest down the graph.
    pub fn main_result(&self) -> Option<&Entry> {
        let mut depths: Vec<usize> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            depths.push(step.inputs.iter().map(|wire| depths[wire.from.step] + 1).max().unwrap_or(0));
        }
        self.results.iter().max_by_key(|entry| (depths[entry.output.step], entry.output.port == 0))
    }
}

impl Step {
    /// Whether any branch behaves so.
    pub fn any(&self, behaves: impl Fn(&Behaviour) -> bool) -> bool {
        self.variants.iter().any(|variant| behaves(&variant.behaviour))
    }

    pub fn all(&self, behaves: impl Fn(&Behaviour) -> bool) -> bool {
        self.variants.iter().all(|variant| behaves(&variant.behaviour))
    }

    /// The axes that an output's branches are labelled on.
    pub fn output_axes(&self, port: usize) -> Vec<String> {
        let gained = if self.ports.outputs[port].whole { &[][..] } else { &self.fans_out };
        [&self.axes[..], gained].concat()
    }

    /// Points `error` at what it is about in these parameters or this stage, else at the stage's name.
    pub fn locate(&self, parameters: Option<&Node>, error: Diagnostic) -> Diagnostic {
        locate(parameters.into_iter().chain([&self.definition]), &self.heading, error)
    }

    /// `scores [search=greedy, classifier=svm]`.
    pub fn branch_name(&self, labels: &[Label]) -> String {
        match describe(&self.axes, labels) {
            branch if branch.is_empty() => self.name.clone(),
            branch => format!("{} [{branch}]", self.name),
        }
    }
}

/// `search=greedy, classifier=svm`, without the null labels.
pub fn describe(axes: &[impl AsRef<str>], labels: &[Label]) -> String {
    let named =
        axes.iter().zip(labels).filter_map(|(axis, label)| Some(format!("{}={}", axis.as_ref(), label.text()?)));
    named.collect::<Vec<_>>().join(", ")
}

fn locate<'a>(among: impl IntoIterator<Item = &'a Node>, fallback: &'a Node, error: Diagnostic) -> Diagnostic {
    let subject = error.subject().and_then(|text| among.into_iter().find_map(|node| node.search(text)));
    subject.unwrap_or(fallback).locate(error)
}
