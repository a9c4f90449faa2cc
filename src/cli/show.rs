//! `labbook show`

use std::io::IsTerminal;

use super::Exit;
use super::arguments::{EngineArguments, WorkflowArguments, with_tables};
use super::remote::RemoteArguments;
use super::terminal::{self, Output};
use crate::base::Diagnostic;
use crate::engine::{Compute, Options};
use crate::report;
use crate::table;

/// Print a stage's table, with all its branches stacked
///
/// What is not in the cache is computed first, unless that would execute a script. The lock and the results files
/// are left alone.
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
        let format = match self.format {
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
        match format {
            Some(format) => {
                table::write(&with_tables(&session, |evaluation| evaluation.table(output))?, format, Output)?
            }
            None => terminal::print(with_tables(&session, |evaluation| report::svg(evaluation, output))?)?,
        }
        Ok(Exit::Done)
    }
}
