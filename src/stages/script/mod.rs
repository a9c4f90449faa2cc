//! The user's own code as stages.
//!
//! A `command` and a plugin both come down to a [`program::Program`]. One task of it gets a pair of folders
//! ([`exchange`]), runs as a process group ([`process`]), and has the roles and marks that a file cannot carry put back
//! on its tables ([`restore`]). Only [`process`] executes anything, and only when a task runs or is probed.

mod classifier;
mod command;
mod exchange;
mod file;
mod imports;
mod manifest;
mod parameter;
mod plugin;
mod process;
mod program;
mod restore;

pub use classifier::{Fit, OutsideClassifier};
pub use command::Command;
pub use file::FileOutput;
pub use plugin::add_plugins;
