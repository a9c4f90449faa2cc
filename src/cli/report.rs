//! `labbook report`

use std::io::Read;
use std::path::{Path, PathBuf};

use super::arguments::{EngineArguments, WorkflowArguments, with_tables};
use super::remote::RemoteArguments;
use super::{Exit, terminal};
use crate::base::{Diagnostic, write_aside};
use crate::engine::{Compute, Options};
use crate::report;

/// Write one HTML page with the findings, figures, tables and provenance
///
/// What is not in the cache is computed first, unless that would execute a script.
#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    workflow: WorkflowArguments,
    /// The page to write [default: the workflow's name with `.html`]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArguments,
    #[command(flatten)]
    remote: RemoteArguments,
}

impl Report {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let workflow = self.workflow.load()?;
        let path = self.out.unwrap_or_else(|| workflow.path.with_extension("html"));
        if is_someone_elses(&path) {
            let error = Diagnostic::usage(format!(
                "{} is not a labbook report, so labbook will not replace it",
                path.display()
            ));
            return Err(error.help("name another file with `--out`"));
        }
        let session = self
            .remote
            .attach(self.engine.session(workflow, Options { compute: Compute::BuiltIn, ..Options::default() }))?;
        let page = with_tables(&session, report::html)?;
        // A device or a pipe is written to, not replaced.
        let write = if path.exists() && !path.is_file() {
            |path: &Path, bytes: &[u8]| std::fs::write(path, bytes)
        } else {
            write_aside
        };
        write(&path, page.as_bytes()).map_err(|error| Diagnostic::io("write", &path, error))?;
        terminal::say(format!("report: {}", path.display()));
        Ok(Exit::Done)
    }
}

fn is_someone_elses(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_read =
        path.is_file() && std::fs::File::open(path).and_then(|file| file.take(200).read_to_end(&mut start)).is_ok();
    is_read
        && !start.is_empty()
        && !String::from_utf8_lossy(&start).contains(r#"<meta name="generator" content="labbook">"#)
}
