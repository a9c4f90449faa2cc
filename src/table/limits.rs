//! How much a file may hold. The limits lie well above real use; they turn a runaway file into a quick refusal.

use crate::base::Diagnostic;

pub const MAX_COLUMNS: usize = 1_000_000;
pub const MAX_ROWS: usize = 2_000_000_000;
/// A column of text with more distinct values than this is not a category.
pub const MAX_CATEGORIES: usize = 100_000;
/// The bytes in one row of a text file.
pub const MAX_ROW_BYTES: usize = 64 << 20;
/// A compressed or sparse file may always stand for a table of this many bytes.
pub const FREE_EXPANSION: u64 = 1 << 30;
/// It may always unpack to this much text, which is measured only as it is read.
pub const FREE_UNPACKING: u64 = 1 << 27;
/// Beyond those, it may expand to this many times its own size.
pub const MAX_EXPANSION: u64 = 200;

/// Refuses a shape past the limits.
pub fn check_shape(rows: usize, columns: usize) -> Result<(), Diagnostic> {
    for (count, limit, what) in [(rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")] {
        if count > limit {
            return Err(Diagnostic::failure(format!("the table has more than {limit} {what}, which is the limit")));
        }
    }
    Ok(())
}

/// Refuses `stored` bytes that stand for a table of too many bytes.
pub fn check_expansion(stored: u64, expanded: u64) -> Result<(), Diagnostic> {
    check_growth(stored, expanded, FREE_EXPANSION)
}

/// Refuses `stored` bytes that unpack to too much text.
pub fn check_unpacking(stored: u64, unpacked: u64) -> Result<(), Diagnostic> {
    check_growth(stored, unpacked, FREE_UNPACKING)
}

fn check_growth(stored: u64, grown: u64, free: u64) -> Result<(), Diagnostic> {
    if grown <= free.max(stored.saturating_mul(MAX_EXPANSION)) {
        return Ok(());
    }
    let free = free >> 20;
    Err(Diagnostic::failure(format!(
        "the file expands to over {free} MB and over {MAX_EXPANSION} times its size, which is the limit"
    ))
    .help("if the data is really that large, save it as plain CSV"))
}
