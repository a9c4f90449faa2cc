//! `labbook completions`

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Command, Exit, terminal};
use crate::base::Diagnostic;

/// Print a script that completes labbook's commands in a shell
///
/// For bash, add `source <(labbook completions bash)` to `~/.bashrc`.
#[derive(clap::Args)]
pub struct Completions {
    /// The shell [default: that of `$SHELL`, else bash]
    shell: Option<Shell>,
}

impl Completions {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let (shell, mut script) = (self.shell.or_else(Shell::from_env).unwrap_or(Shell::Bash), Vec::new());
        clap_complete::generate(shell, &mut Command::command(), "labbook", &mut script);
        terminal::print(String::from_utf8_lossy(&script).trim_end()).map(|()| Exit::Done)
    }
}
