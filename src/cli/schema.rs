//! `labbook schema`

use std::path::PathBuf;

use super::{Exit, terminal};
use crate::base::Diagnostic;
use crate::stages::Registry;

/// Print the JSON Schema of workflow files, for an editor
#[derive(clap::Args)]
pub struct Schema {
    /// The folder whose plugins are covered too
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
}

impl Schema {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        terminal::print(format!("{:#}", crate::workflow::schema(&Registry::for_project(&self.project)?)))?;
        Ok(Exit::Done)
    }
}
