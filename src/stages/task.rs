//! What a running stage can see: its inputs, its files, the seed and a progress counter.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::base::{Diagnostic, Digest, Progress};
use crate::table::{Label, Table};

const PARTS_PER_JOB: usize = 64;

/// One run of one branch of a stage.
pub struct Task<'a> {
    /// In the order of the stage's ports; by name, where it takes any inputs.
    pub inputs: &'a [Input],
    /// The names in the stage's `over`. Each is a gathered axis, or should be a column.
    pub over: &'a [String],
    /// The workflow's seed if the stage declares that it uses it, else 0.
    pub seed: u64,
    /// The folder that the workflow's paths are relative to.
    pub folder: &'a Path,
    pub progress: &'a Progress,
    pub host: &'a dyn Host,
}

/// The branches of one input that a task sees: one, unless it gathers.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Input {
    pub name: String,
    /// The gathered axes that this input has.
    pub axes: Vec<String>,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Part {
    /// One for each of [`Input::axes`].
    pub labels: Vec<Label>,
    pub digest: Digest,
}

/// The engine's side of a task.
pub trait Host: Sync {
    fn load(&self, digest: &Digest) -> Result<Table, Diagnostic>;

    /// Opens one of [`super::Behaviour::files`]. If the bytes read are not those in the key, the task is discarded.
    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>>;

    /// A piece of this task, if it was computed ahead.
    fn piece(&self, index: usize) -> Option<String>;

    /// A folder in which a script may get folders of its own, and the path for this task's log. Neither need exist.
    /// `None` if there is no cache to write to.
    fn workspace(&self) -> Option<(PathBuf, PathBuf)> {
        None
    }

    /// Tells the user something worth knowing about the outputs. It is kept with them, so it names no path.
    fn note(&self, message: String);
}

impl Task<'_> {
    pub fn input(&self, name: &str) -> Option<&Input> {
        self.inputs.iter().find(|input| input.name == name)
    }

    /// An input as one table, with the gathered axes as its leading columns.
    pub fn table(&self, name: &str) -> Result<Table, Diagnostic> {
        let input =
            self.input(name).ok_or_else(|| Diagnostic::usage(format!("the input `{name}` is not connected")))?;
        self.stack(input)
    }

    pub fn stack(&self, input: &Input) -> Result<Table, Diagnostic> {
        let branches = input.parts.par_iter().with_min_len(PARTS_PER_JOB);
        let branches = branches.map(|part| Ok((part.labels.as_slice(), self.load(part)?)));
        Table::stack(&input.axes, &branches.collect::<Result<Vec<_>, Diagnostic>>()?)
    }

    /// One gathered branch by itself.
    pub fn load(&self, part: &Part) -> Result<Table, Diagnostic> {
        self.host.load(&part.digest)
    }

    pub fn note(&self, message: impl Into<String>) {
        self.host.note(message.into());
    }
}
