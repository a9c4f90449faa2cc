//! What a run leaves for git and for reviewers: the lock and the results files, and what can be asked of them.

pub mod lock;
pub mod publish;
pub mod recipe;
pub mod results;
