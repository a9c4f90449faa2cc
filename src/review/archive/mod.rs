//! The archive for a reviewer: a zip of a study's files in their own layout, which is also an RO-Crate.

mod contents;
mod metadata;
mod read;
mod write;

use serde::{Deserialize, Serialize};

pub use contents::{Contents, Member, Purpose};
pub use read::{Archive, check_contained, is_zip};
pub use write::write;

/// The newest version of the archive's format.
pub const VERSION: u64 = 1;
const MANIFEST: &str = "labbook-archive.json";
const METADATA: &str = "ro-crate-metadata.json";

/// The most that an archive may hold, unpacked.
const MAX_FILES: usize = 200_000;
const MAX_BYTES: u64 = 16 << 30;
/// Past `FREE_BYTES`, an archive may unpack to this many times its own size.
const MAX_EXPANSION: u64 = 200;
const FREE_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u64,
    /// The workflow file's name in the archive.
    workflow: String,
}

/// Whether `name` is a relative path, with `/` between its parts, that stays below its folder on every system.
pub fn is_plain_path(name: &str) -> bool {
    let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git");
    let has_drive = name.as_bytes().get(1) == Some(&b':');
    !has_drive && !name.contains(['\\', '\0']) && name.split('/').all(is_plain)
}

/// How many bytes an archive of this size may unpack to.
fn allowance(packed: u64) -> u64 {
    packed.saturating_mul(MAX_EXPANSION).clamp(FREE_BYTES, MAX_BYTES)
}
