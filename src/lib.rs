//! labbook runs data experiments that are described in a YAML file.
//!
//! ```no_run
//! let run = labbook::Study::new("study.yaml").run()?;
//! println!("{} tasks ran", run.counts().ran);
//! let accuracy = run.table("scores")?.column("accuracy")?.values.as_numbers();
//! # Ok::<(), labbook::Diagnostic>(())
//! ```
//!
//! To add a kind of stage, implement [`Stage`] and pass [`Kind::of`] to [`Study::kind`], as `examples/own_kind.rs` does.
//!
//! The items at this level are the library's interface. The modules are labbook's layers, each of which uses only those
//! before it; they are public for tests and tools, and may change in any release.

pub mod base;

pub mod methods;

pub mod table;

pub mod store;

pub mod stages;

pub mod workflow;

pub mod engine;

pub mod review;

pub mod report;

pub mod cli;

mod study;

pub use base::Diagnostic;
pub use engine::Counts;
pub use stages::{Behaviour, Kind, Outputs, Port, Ports, Stage, Task};
pub use study::{Run, Study};
pub use table::{Cell, Column, Role, Table, Values};
