//! What every layer needs: digests, diagnostics, YAML with positions, cancellation and progress.

mod aside;
mod diagnostic;
mod digest;
mod progress;
mod project;
pub mod settings;
pub mod yaml;

pub use aside::{PARTIAL_PREFIX, folder_of, partial_file, write_aside};
pub use diagnostic::{Blame, Diagnostic, Source, Span, abridged, suggest};
pub use digest::{Digest, Hasher};
pub use progress::{Cancel, Cancelled, Progress};
pub use project::{Answer, Project, Question, git_root};

/// Identifies the sources that this binary was built from. It enters every cache key and no lock.
pub const BUILD: &str = env!("LABBOOK_BUILD");

/// "1 row", "2 rows".
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with(['s', 'x']) || noun.ends_with("ch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}
