//! What a kind of stage declares about itself. The engine knows kinds only through this.

use std::borrow::Cow;
use std::path::Path;

use super::Task;
use crate::base::{Cancel, Diagnostic, Project};
use crate::table::{Label, Table};

/// A kind of stage; a value of the type is one branch's parameters.
///
/// The type also derives `Deserialize` (with `deny_unknown_fields`), `Serialize` and `JsonSchema`. What it serialises
/// is the task's key, so skip fields that cannot change the outputs, such as the paths in [`Behaviour::files`].
///
/// When parameters are read, an enum's variant may be written `name` or `{name: {settings}}`, a single value stands for
/// a list of one, and a number stands for its text.
pub trait Stage: Send + Sync + 'static {
    /// Checks the parameters beyond their types, and resets those that this branch does not use, so that they stay
    /// out of its key. Use [`Diagnostic::about`] to point at a parameter. It must run none of the user's code,
    /// and look at files only through the project.
    fn settle(&mut self, _project: &Project) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Must also work on default parameters, for the reference.
    fn ports(&self) -> Ports;

    fn behaviour(&self) -> Behaviour {
        Behaviour::default()
    }

    /// Asks for what the outputs depend on outside the project, such as a library's version. The answer enters the key.
    fn probe(&self, _folder: &Path, _cancel: &Cancel) -> Result<String, Diagnostic> {
        Ok(String::new())
    }

    /// Computes every output from the parameters and the task alone, with the same bits every time.
    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic>;

    /// Computes one of [`Behaviour::pieces`] ahead of [`Self::run`], which finds it through [`super::Host::piece`].
    fn run_piece(&self, _task: &Task, _index: usize) -> Result<String, Diagnostic> {
        Ok(String::new())
    }
}

/// A stage's named inputs and outputs. The first of each is the default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ports {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// `from` may name any inputs; the declared one only lends its name to a lone input.
    pub any_inputs: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub name: Cow<'static, str>,
    /// One sentence for the reference.
    pub help: Cow<'static, str>,
    /// For an input: the stage runs without it.
    pub optional: bool,
    /// For an output whose columns are always the same: all of them, so that `check` can catch a wrong name.
    pub columns: Option<&'static [&'static str]>,
    /// For an output of a stage that fans out: one table for the whole task, without the new axes.
    pub whole: bool,
    /// For an output that is a file, which travels as a [`super::FileOutput`].
    pub extension: Option<String>,
}

impl Ports {
    pub fn new(inputs: impl Into<Vec<Port>>, outputs: impl Into<Vec<Port>>) -> Self {
        Self { inputs: inputs.into(), outputs: outputs.into(), any_inputs: false }
    }
}

impl Port {
    pub fn new(name: impl Into<Cow<'static, str>>, help: impl Into<Cow<'static, str>>) -> Self {
        Self { name: name.into(), help: help.into(), optional: false, columns: None, whole: false, extension: None }
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn columns(self, columns: &'static [&'static str]) -> Self {
        Self { columns: Some(columns), ..self }
    }

    pub fn whole(self) -> Self {
        Self { whole: true, ..self }
    }
}

/// How one branch of a stage takes part in the graph.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    /// Names that parameters gather, beside `over`. Each is an axis, or already a column.
    pub gathers: Vec<String>,
    /// Whether the stage takes `over`: `None` refuses it, `Some(true)` needs it.
    pub over: Option<bool>,
    /// Several inputs count as branches of one, under this axis.
    pub stacks_inputs_as: Option<&'static str>,
    /// Columns of the first input that parameters name, so that `check` can catch a wrong name.
    pub reads_columns: Vec<String>,
    /// Axes whose labels are known only once the task has run.
    pub fans_out: Vec<String>,
    /// How many labels each of those axes will have, if the parameters tell.
    pub expected_branches: Vec<usize>,
    /// Marks rows as held out. If it fans out, its first axis is the fold.
    pub holds_out: bool,
    /// Its outputs depend on the target of the training rows.
    pub learns_from_target: bool,
    /// Predicts held-out rows and pools them, which ends the fold axis.
    pub scores: bool,
    /// It may score on rows that an earlier stage learned from.
    pub permits_leak: bool,
    /// The workflow's seed enters the key.
    pub uses_seed: bool,
    /// Files or folders that it reads, as written in the workflow. Their bytes enter the key.
    pub files: Vec<String>,
    /// It only parses its files, so the lock records the tables instead of the bytes.
    pub is_source: bool,
    /// Below it, only the `results` tables may leave the machine.
    pub private: bool,
    /// It takes long enough to be worth a cluster job.
    pub heavy: bool,
    /// How many pieces [`Stage::run_piece`] can compute apart, on different nodes.
    pub pieces: usize,
    /// It executes the user's code.
    pub runs_code: bool,
    /// Names what [`Stage::probe`] asks, so that it is asked once in a run.
    pub probe: Option<String>,
    /// The user declared that its outputs differ from run to run.
    pub varies: bool,
}

/// Everything that a task made.
#[derive(Debug, Default)]
pub struct Outputs(pub Vec<Output>);

#[derive(Debug)]
pub struct Output {
    pub port: String,
    /// One for each axis in [`Behaviour::fans_out`].
    pub labels: Vec<Label>,
    pub table: Table,
}

impl Outputs {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, port: &str, table: Table) -> Self {
        self.add_branch(port, Vec::new(), table);
        self
    }

    /// Adds one branch of an output that fans out. Branches keep the order in which they are added.
    pub fn add_branch(&mut self, port: &str, labels: Vec<Label>, table: Table) {
        self.0.push(Output { port: port.to_owned(), labels, table });
    }
}
