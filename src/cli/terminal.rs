//! Standard output and standard error. A reader that has gone away, such as `head`, is no error.

use std::io::{self, IsTerminal, Write};

use super::Exit;
use crate::base::Diagnostic;

/// Standard output, which discards what a closed pipe cannot take.
pub struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(io::stdout().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(io::stdout().flush())
    }
}

fn unless_closed(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Writes `text` and a line end to standard output.
pub fn print(text: impl AsRef<str>) -> Result<(), Diagnostic> {
    let line = format!("{}\n", text.as_ref());
    Output.write_all(line.as_bytes()).map_err(|error| Diagnostic::failure(format!("cannot write the output: {error}")))
}

/// Writes `text` and a line end to standard error.
pub fn say(text: impl AsRef<str>) {
    _ = io::stderr().write_all(format!("{}\n", text.as_ref()).as_bytes());
}

/// An error as standard error should show it.
pub fn render(error: &Diagnostic) -> String {
    error.render(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()))
}

/// Shows an error, and gives the exit code that it calls for.
pub fn report(error: &Diagnostic) -> Exit {
    say(render(error));
    error.into()
}
