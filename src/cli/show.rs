//! `labbook show`

use std::io::{IsTerminal, Write};

use super::Exit;
use super::arguments::{EngineArguments, WorkflowArguments, with_tables};
use super::remote::RemoteArguments;
use super::terminal::{self, Output};
use crate::base::Diagnostic;
use crate::engine::{Compute, Evaluation, Options};
use crate::report;
use crate::review::results;
use crate::table;
use crate::workflow::Entry;

/// Print a stage's table, with all its branches stacked
///
/// What is not in the cache is computed first, unless that would execute a script. The lock and the results files
/// are left alone. A file that a script made is printed as it is; if it has several branches, they are listed.
#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    workflow: WorkflowArguments,
    /// A stage, for its first output, or one of its outputs
    #[arg(value_name = "STAGE[.OUTPUT]")]
    output: String,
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

impl Show {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let workflow = self.workflow.load()?;
        let output = workflow.output(&self.output)?;
        let extension = results::extension(&workflow, output);
        let wants_file = extension.is_some_and(|extension| match self.format {
            Format::Svg => extension == "svg",
            format => format == Format::Table,
        });
        let format = match self.format {
            _ if wants_file => Some(table::Format::Table),
            Format::Table => Some(table::Format::Table),
            Format::Csv => Some(table::Format::Csv),
            Format::Json => Some(table::Format::Json),
            Format::Parquet if std::io::stdout().is_terminal() => {
                return Err(Diagnostic::usage("Parquet is not text").help("send it to a file: `> table.parquet`"));
            }
            Format::Parquet => Some(table::Format::Parquet),
            Format::Arff => Some(table::Format::Arff),
            Format::Markdown => Some(table::Format::Markdown),
            Format::Latex => Some(table::Format::Latex),
            Format::Svg => report::check_has_figure(&workflow, output).map(|()| None)?,
        };
        let options = Options { compute: Compute::BuiltIn, targets: vec![output.step], ..Options::default() };
        let session = self.remote.attach(self.engine.session(workflow, options))?;
        let entry = Entry { name: self.output, output };
        let only_file = |evaluation: &Evaluation| match &results::files(evaluation, &entry)[..] {
            [results::File { made: Some(made), .. }] => results::content(evaluation, made).map(Some),
            _ => Ok(None),
        };
        if wants_file && let Some(bytes) = with_tables(&session, only_file)? {
            if std::io::stdout().is_terminal() && str::from_utf8(&bytes).is_err() {
                return Err(
                    Diagnostic::usage(format!("`{}` is not text", entry.name)).help("send it to a file with `>`")
                );
            }
            let written = Output.write_all(&bytes).and_then(|()| Output.flush());
            return written.map(|()| Exit::Done).map_err(|cause| Diagnostic::failure(format!("cannot print: {cause}")));
        }
        match format {
            Some(format) => table::write(
                &with_tables(&session, |evaluation| results::listing(evaluation, &entry))?,
                format,
                Output,
            )?,
            None => terminal::print(with_tables(&session, |evaluation| report::svg(evaluation, output))?)?,
        }
        Ok(Exit::Done)
    }
}
