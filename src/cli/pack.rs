//! `labbook pack`

use std::path::PathBuf;

use super::arguments::CacheArguments;
use super::listing::{aligned, size};
use super::status::inspect;
use super::{Exit, terminal};
use crate::base::{Diagnostic, count, folder_of};
use crate::review::archive::{self, Contents, Member};
use crate::stages::Registry;
use crate::workflow::Workflow;

/// Write one archive for a reviewer, with the workflow, lock, data, scripts and results
///
/// It is a zip and a Workflow Run RO-Crate, and the same study always gives the same bytes. Private data stays out.
#[derive(clap::Args)]
pub struct Pack {
    /// The workflow file
    #[arg(value_name = "WORKFLOW")]
    path: PathBuf,
    /// The archive to write [default: the workflow's name with `.zip`]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Pack this file too, or permit what the workflow reads in this folder, even outside the project; may be repeated
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    #[command(flatten)]
    cache: CacheArguments,
}

impl Pack {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let workflow = Workflow::load(&self.path, &[], &Registry::for_project(folder_of(&self.path))?)?;
        let (evaluation, audit) = inspect(workflow, &self.cache)?;
        let contents = Contents::of(&evaluation, &audit, &self.include)?;
        let path = self.out.unwrap_or_else(|| self.path.with_extension("zip"));
        let bytes = archive::write(&evaluation, &contents, &path)?;

        let packed = |Member { name, purpose, bytes, .. }: &Member| {
            vec![format!("{purpose:?}").to_lowercase(), name.clone(), size(*bytes)]
        };
        let withheld = contents.withheld.iter().map(|path| vec!["private".into(), path.clone(), "left out".into()]);
        let rows: Vec<_> = contents.members.iter().map(packed).chain(withheld).collect();
        terminal::print(aligned(&rows).join("\n"))?;
        let (path, files) = (path.display(), count(contents.members.len(), "file"));
        let has_scripts =
            evaluation.context.workflow.steps.iter().any(|step| step.any(|behaviour| behaviour.runs_code));
        let option = if has_scripts { " --allow-scripts" } else { "" };
        terminal::say(format!(
            "archive: {path} ({files}, {})\nto check it: labbook verify {path}{option}",
            size(bytes)
        ));
        Ok(Exit::Done)
    }
}
