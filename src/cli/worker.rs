//! `labbook worker`, which a Slurm job runs.

use std::path::PathBuf;
use std::time::Duration;

use super::arguments::cancel_on_interrupt;
use super::{Exit, terminal};
use crate::base::{BUILD, Diagnostic};
use crate::engine::{STACK_BYTES, slurm};

/// Do one element of a job array that `run --executor slurm` submitted
#[derive(clap::Args)]
pub struct Worker {
    /// The build that submitted it
    #[arg(long)]
    build: String,
    /// The array's folder in the cache
    #[arg(long)]
    batch: PathBuf,
    #[arg(long)]
    element: usize,
    /// Seconds to wait for a file to show
    #[arg(long)]
    file_delay: u16,
}

impl Worker {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        if self.build != BUILD {
            return Err(Diagnostic::usage(format!(
                "this job is for labbook build {}, and this node has build {BUILD}",
                self.build
            ))
            .help("install one labbook on the shared file system, and do not replace it while its jobs are queued"));
        }
        let (delay, cancel) = (Duration::from_secs(self.file_delay.into()), cancel_on_interrupt());
        let work = move || slurm::work(&self.batch, self.element, delay, cancel, |line| terminal::say(line));
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
        let thread = thread.map_err(|error| Diagnostic::failure(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|_| Err(Diagnostic::failure("internal error"))).map(|()| Exit::Done)
    }
}
