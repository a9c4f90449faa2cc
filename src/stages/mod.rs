//! The kinds of stage. Each is one type in one file: its fields are its parameters, and their doc comments are
//! its reference text. To add a kind, implement [`Stage`] and give it a line in `registry.rs`.

mod measures;
mod reference;
mod registry;
mod stage;
mod task;

// One module for each kind.

mod classify;

mod collect;

mod discretize;

mod filter;

mod frequency;

mod friedman;

mod impute;

mod pareto;

mod partition;

mod read;

mod script;

mod select;

mod split;

mod survey;

pub use crate::base::Project;
pub use reference::Reference;
pub use registry::{Kind, Registry};
pub use script::FileOutput;
pub use stage::{Behaviour, Output, Outputs, Port, Ports, Stage};
pub use task::{Host, Input, Part, Task};
