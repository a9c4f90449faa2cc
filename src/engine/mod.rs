//! Runs a checked workflow against a cache. It knows no kind of stage by name.
//!
//! One coordinator ([`scheduler`]) owns the state. It expands each stage into tasks once its inputs' branches are known
//! ([`branches`]), makes a task's key once its inputs are ready ([`key`]), and hands those without a record to an
//! [`Executor`].
//!
//! A run is one *pass* over the graph. If a table turns out to be lost, or a file changed meanwhile, the [`Session`]
//! simply makes another pass, in which all that is still good is cached.

mod branches;
mod checkpoints;
mod evaluation;
mod executor;
mod files;
mod job;
mod key;
mod probes;
pub mod remote;
mod scheduler;
mod session;
pub mod slurm;
mod sources;

pub use branches::{Estimate, estimate};
pub use evaluation::{Branch, Counts, Evaluation, Outcome, StepState, TaskState};
pub use executor::{Executor, Finished, Threads};
pub use files::{Files, Snapshot};
pub use job::{Context, Job, STACK_BYTES, Setback};
pub use session::{Compute, Observer, Options, Running, Session, Silent};
