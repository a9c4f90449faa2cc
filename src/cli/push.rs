//! `labbook push`

use super::Exit;
use super::arguments::with_tables;
use super::remote::TransferArguments;
use crate::base::Diagnostic;
use crate::engine::remote::push;
use crate::store::remote::Purpose;

/// Copy a workflow's cached tasks to the remote cache
///
/// It computes nothing, so `run` first. Below a `private` read, only the `results` tables are sent.
#[derive(clap::Args)]
pub struct Push {
    #[command(flatten)]
    transfer: TransferArguments,
    /// Send every table again, which mends damage to large ones
    #[arg(long)]
    force: bool,
}

impl Push {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let (session, remote) = self.transfer.open(Purpose::Push)?;
        let transfer = with_tables(&session, |evaluation| push(evaluation, &remote, self.force))?;
        self.transfer.report(
            &transfer,
            &format!("pushed to {remote}"),
            "not pushed in full, as this cache lacks some of their work (`labbook run` computes it)",
            "below a private read only the results are pushed, so another clone needs the data and computes the rest of",
        )?;
        Ok(Exit::Done)
    }
}
