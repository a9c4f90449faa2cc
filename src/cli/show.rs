//! `labbook show`

use std::io::{IsTerminal, Write};

use super::Exit;
use super::arguments::{EngineArguments, WorkflowArguments, with_tables};
use super::listing::aligned;
use super::remote::RemoteArguments;
use super::terminal::{self, Output};
use crate::base::Diagnostic;
use crate::engine::{Compute, Evaluation, Options};
use crate::report;
use crate::review::results;
use crate::table;
use crate::workflow::{Entry, Step, Workflow};

/// Print a stage's table, with all its branches stacked
///
/// What is not in the cache is computed first, unless that would execute a script. The lock and the results files
/// are left alone. A file that a script made is printed as it is; if it has several branches, they are listed.
#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    workflow: WorkflowArguments,
    /// A stage, for its first output, or one of its outputs. Without it, the choices are listed
    #[arg(value_name = "STAGE[.OUTPUT]")]
    output: Option<String>,
    /// How to write it
    #[arg(long, short, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten)]
    engine: EngineArguments,
    #[command(flatten)]
    remote: RemoteArguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
    Parquet,
    Arff,
    Markdown,
    Latex,
    /// The stage's figure
    Svg,
}

impl Format {
    /// `None` for a figure.
    fn of_table(self) -> Option<table::Format> {
        Some(match self {
            Self::Table => table::Format::Table,
            Self::Csv => table::Format::Csv,
            Self::Json => table::Format::Json,
            Self::Parquet => table::Format::Parquet,
            Self::Arff => table::Format::Arff,
            Self::Markdown => table::Format::Markdown,
            Self::Latex => table::Format::Latex,
            Self::Svg => return None,
        })
    }
}

impl Show {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let workflow = self.workflow.load()?;
        let Some(name) = self.output else { return terminal::print(choices(&workflow)).map(|()| Exit::Done) };
        let entry = Entry { output: workflow.output(&name)?, name };
        let wants_file = results::extension(&workflow, entry.output).is_some_and(|extension| {
            self.format == Format::Table || (self.format == Format::Svg && extension == "svg")
        });
        if self.format == Format::Svg && !wants_file {
            report::check_has_figure(&workflow, entry.output)?;
        }
        if self.format == Format::Parquet && std::io::stdout().is_terminal() {
            return Err(Diagnostic::usage("Parquet is not text").help("send it to a file: `> table.parquet`"));
        }
        let options = Options { compute: Compute::BuiltIn, targets: vec![entry.output.step], ..Options::default() };
        let session = self.remote.attach(self.engine.session(workflow, options))?;
        if wants_file && let Some(bytes) = with_tables(&session, |evaluation| only_file(evaluation, &entry))? {
            print_file(&entry.name, &bytes)?;
        } else if let Some(format) = self.format.of_table().or(wants_file.then_some(table::Format::Table)) {
            table::write(&with_tables(&session, |evaluation| results::listing(evaluation, &entry))?, format, Output)?;
        } else {
            terminal::print(with_tables(&session, |evaluation| report::svg(evaluation, entry.output))?)?;
        }
        Ok(Exit::Done)
    }
}

/// A line for each stage, with its outputs.
fn choices(workflow: &Workflow) -> String {
    let row = |step: &Step| {
        let outputs: Vec<String> =
            step.ports.outputs.iter().map(|port| format!("{}.{}", step.name, port.name)).collect();
        vec![step.name.clone(), outputs.join("  ")]
    };
    aligned(&workflow.steps.iter().map(row).collect::<Vec<_>>()).join("\n")
}

/// The content of a script's file, unless several branches have one.
fn only_file(evaluation: &Evaluation, entry: &Entry) -> Result<Option<Vec<u8>>, Diagnostic> {
    match &results::files(evaluation, entry)[..] {
        [results::File { made: Some(made), .. }] => results::content(evaluation, made).map(Some),
        _ => Ok(None),
    }
}

fn print_file(name: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
    if std::io::stdout().is_terminal() && str::from_utf8(bytes).is_err() {
        return Err(Diagnostic::usage(format!("`{name}` is not text")).help("send it to a file with `>`"));
    }
    let written = Output.write_all(bytes).and_then(|()| Output.flush());
    written.map_err(|cause| Diagnostic::failure(format!("cannot print: {cause}")))
}
