//! The evaluators. Filters work on a discretised copy of the columns; the wrapper asks a learner.

mod cfs;
mod consistency;
mod crosstab;
mod discrete;
pub(super) mod entropy;
mod shared;
mod univariate;
mod wrapper;

pub use cfs::Cfs;
pub use consistency::Consistency;
pub use discrete::Training;
pub use univariate::{Filter, Variant};
pub use wrapper::{Protocol, Repetition, Wrapper};
