//! What the commands that use a remote cache share.

use std::path::Path;

use super::arguments::{EngineArguments, WorkflowArguments};
use super::terminal;
use crate::base::{Diagnostic, count, settings};
use crate::engine::remote::{self, Transfer};
use crate::engine::{Compute, Options, Session};
use crate::store::remote::{Purpose, Remote};

#[derive(clap::Args)]
pub struct RemoteArguments {
    /// The remote cache: a directory, `s3://BUCKET/PREFIX`, `https://HOST/PATH`, or `none` [default: from the settings]
    #[arg(long, value_name = "URL", env = "LABBOOK_REMOTE", hide_env_values = true)]
    remote: Option<String>,
}

impl RemoteArguments {
    /// The session, fetching what it needs from the remote if there is one.
    pub fn attach(&self, session: Session) -> Result<Session, Diagnostic> {
        Ok(match self.find(&session, Purpose::Run)? {
            Some(found) => remote::attach(session, found),
            None => session,
        })
    }

    /// Fails if the settings for the workflows in the folder `project` are wrong.
    pub fn check(&self, project: &Path) -> Result<(), Diagnostic> {
        Remote::configured(self.remote.as_deref(), project, Purpose::Run, |_| ()).map(drop)
    }

    fn find(&self, session: &Session, purpose: Purpose) -> Result<Option<Remote>, Diagnostic> {
        let workflow = &session.workflow;
        let found = Remote::configured(self.remote.as_deref(), &workflow.folder, purpose, |text| terminal::say(text))?;
        Ok(found
            .map(|found| found.for_private_data(workflow.at_or_below(|behaviour| behaviour.private).contains(&true))))
    }
}

#[derive(clap::Args)]
pub struct TransferArguments {
    #[command(flatten)]
    workflow: WorkflowArguments,
    #[command(flatten)]
    remote: RemoteArguments,
    #[command(flatten)]
    engine: EngineArguments,
    /// Print one JSON object with the counts
    #[arg(long)]
    json: bool,
}

impl TransferArguments {
    /// A session that computes nothing but the sources, and a remote that is ready for use.
    pub fn open(&self, purpose: Purpose) -> Result<(Session, Remote), Diagnostic> {
        let options = Options { compute: Compute::Sources, ..Options::default() };
        let session = self.engine.session(self.workflow.load()?, options);
        let remote = self.remote.find(&session, purpose)?.ok_or_else(|| {
            let file = settings::user_file().unwrap_or_else(|| "your settings".into());
            Diagnostic::usage("no remote cache is named").help(format!(
                "give `--remote URL`, set LABBOOK_REMOTE, or put `remote: {{url: URL}}` in {}",
                file.display()
            ))
        })?;
        remote.check()?;
        Ok((session, remote))
    }

    /// Tells what was copied, and then each remark that has stages to list.
    pub fn report(&self, transfer: &Transfer, copied: &str, incomplete: &str, private: &str) -> Result<(), Diagnostic> {
        let (records, tables) = (count(transfer.records, "record"), count(transfer.tables, "table"));
        terminal::say(format!("{records} and {tables} {copied}; {} in place already", transfer.unchanged));
        for (remark, stages) in [(incomplete, &transfer.incomplete), (private, &transfer.private)] {
            if !stages.is_empty() {
                terminal::say(format!("{remark}: `{}`", stages.join("`, `")));
            }
        }
        if self.json { terminal::print(serde_json::json!(transfer).to_string()) } else { Ok(()) }
    }
}
