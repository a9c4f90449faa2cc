//! `labbook pull`

use std::sync::Arc;

use super::Exit;
use super::progress::Display;
use super::remote::TransferArguments;
use crate::base::Diagnostic;
use crate::engine::remote::pull;
use crate::store::remote::Purpose;

/// Copy all that the remote cache holds of a workflow, for work without it
///
/// `run` needs no pull: it fetches what it needs by itself.
#[derive(clap::Args)]
pub struct Pull {
    #[command(flatten)]
    transfer: TransferArguments,
}

impl Pull {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let (session, remote) = self.transfer.open(Purpose::Pull)?;
        let remote = Arc::new(remote);
        let transfer = pull(&session, &remote, &mut Display::quiet())?;
        self.transfer.report(
            &transfer,
            &format!("pulled from {remote}"),
            "not there in full for this data and this build of labbook, and left to `labbook run`",
            "below a private read only the results are shared, which leaves to `labbook run`",
        )?;
        Ok(if remote.damaged() > 0 { Exit::Failed } else { Exit::Done })
    }
}
