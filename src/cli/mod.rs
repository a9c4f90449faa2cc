//! The command line: a file for each command. Results go to standard output, and all else to standard error.

mod arguments;
mod listing;
mod progress;
mod remote;
mod summary;
mod terminal;

// One module for each command.
mod check;
mod completions;
mod diff;
mod gc;
mod graph;
mod init;
mod pack;
mod pull;
mod push;
mod report;
mod run;
mod schema;
mod show;
mod stages;
mod status;
mod verify;
mod worker;

use std::process::ExitCode;

use clap::Parser;

use crate::base::{Blame, Diagnostic};

/// Runs data experiments that are described in a YAML file, and recomputes only what changed.
#[derive(Parser)]
#[command(
    name = "labbook",
    version,
    max_term_width = 110,
    after_help = "Exit codes: 0 done; 1 a stage failed or a comparison differs; 2 the workflow or the command line is \
                  wrong; 3 `verify` found no difference but could not check everything; 130 interrupted."
)]
enum Command {
    Init(init::Init),
    Check(check::Check),
    Run(run::Run),
    Status(status::Status),
    Show(show::Show),
    Graph(graph::Graph),
    Report(report::Report),
    Diff(diff::Diff),
    Verify(verify::Verify),
    Pack(pack::Pack),
    Push(push::Push),
    Pull(pull::Pull),
    Gc(gc::Gc),
    Stages(stages::Stages),
    Schema(schema::Schema),
    Completions(completions::Completions),
    #[command(hide = true)]
    Worker(worker::Worker),
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// A stage failed, or a comparison differs.
    Failed = 1,
    Usage = 2,
    /// No difference was found, but not everything could be checked.
    Incomplete = 3,
    Interrupted = 130,
}

impl From<&Diagnostic> for Exit {
    fn from(error: &Diagnostic) -> Self {
        match error.blame() {
            Blame::Usage => Self::Usage,
            Blame::Failure => Self::Failed,
            Blame::Cancelled => Self::Interrupted,
        }
    }
}

pub fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Check(command) => command.execute(),
        Command::Run(command) => command.execute(),
        Command::Show(command) => command.execute(),
        Command::Report(command) => command.execute(),
        Command::Push(command) => command.execute(),
        Command::Pull(command) => command.execute(),
        Command::Stages(command) => command.execute(),
        Command::Schema(command) => command.execute(),
        Command::Init(command) => command.execute(),
        Command::Status(command) => command.execute(),
        Command::Graph(command) => command.execute(),
        Command::Diff(command) => command.execute(),
        Command::Verify(command) => command.execute(),
        Command::Pack(command) => command.execute(),
        Command::Gc(command) => command.execute(),
        Command::Completions(command) => command.execute(),
        Command::Worker(command) => command.execute(),
    };
    ExitCode::from(result.unwrap_or_else(|error| terminal::report(&error)) as u8)
}
