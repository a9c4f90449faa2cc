//! What a run leaves for git and for reviewers: the lock and the results files, and what can be asked of them.

pub mod archive;
pub mod audit;
pub mod cells;
pub mod changes;
pub mod diff;
mod git;
pub mod lock;
pub mod publish;
pub mod receipt;
pub mod recipe;
pub mod results;
pub mod status;
pub mod verify;
