//! The kinds of chart. They know numbers and labels, and nothing of stages.
//!
//! Most give each item a row, because rows stay legible however many there are and however long their names.

mod heat_map;
mod rows;
mod scale;
mod scatter;

pub use heat_map::HeatMap;
pub use rows::{Bar, Rows, bars};
pub use scale::Scale;
pub use scatter::{Point, scatter};

/// The most characters of a name in a chart.
pub const LABEL_LIMIT: usize = 64;
