//! Parquet, the format of the cache.
//!
//! The files are plain: doubles, 64-bit integers, booleans and strings, with null for a missing cell. What Parquet
//! has no place for (roles, and the order of levels) is JSON in the footer. Other programs copy a footer while they
//! change the columns, so the reader takes it as a hint.

mod convert;
mod read;
mod write;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Role;
pub use read::{read, read_foreign};
pub use write::write;

/// The footer's key for the list of [`Hint`]s.
const HINTS: &str = "labbook";

#[derive(Serialize, Deserialize)]
struct Hint<'a> {
    name: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    levels: Option<Cow<'a, [String]>>,
}
