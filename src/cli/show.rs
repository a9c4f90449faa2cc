//! `labbook show`

use std::io::IsTerminal;

use super::Exit;
use super::arguments::{EngineArguments, WorkflowArguments, with_tables};
use super::terminal::Output;
use crate::base::Diagnostic;
use crate::engine::{Compute, Options};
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
}

impl Show {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let format = match self.format {
            Format::Table => table::Format::Table,
            Format::Csv => table::Format::Csv,
            Format::Json => table::Format::Json,
            Format::Parquet if std::io::stdout().is_terminal() => {
                return Err(Diagnostic::usage("Parquet is not text").help("send it to a file: `> table.parquet`"));
            }
            Format::Parquet => table::Format::Parquet,
            Format::Arff => table::Format::Arff,
            Format::Markdown => table::Format::Markdown,
            Format::Latex => table::Format::Latex,
        };
        let workflow = self.workflow.load()?;
        let output = workflow.output(&self.output)?;
        let options = Options { compute: Compute::BuiltIn, targets: vec![output.step], ..Options::default() };
        let table = with_tables(&self.engine.session(workflow, options), |evaluation| evaluation.table(output))?;
        table::write(&table, format, Output)?;
        Ok(Exit::Done)
    }
}
