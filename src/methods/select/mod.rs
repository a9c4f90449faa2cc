//! Feature selection: searches, and the evaluators that guide them.
//!
//! A search sees only an [`Evaluator`], so every search works with every one. It hands over a round's candidates
//! together; the evaluator scores them in parallel, and the search takes the merits in its own order.

pub mod discretize;
pub mod evaluate;
mod parallel;
pub mod search;
mod subset;

use serde::{Deserialize, Serialize};

pub use subset::Subset;

/// Scores subsets of columns. A higher merit is better, and a subset's merit never depends on earlier calls.
pub trait Evaluator: Sync {
    /// How many columns there are to choose from.
    fn columns(&self) -> usize;

    fn merit(&self, subset: &Subset) -> f64;

    /// Roughly how many nanoseconds a merit takes, so that tiny rounds stay on one thread.
    fn cost(&self) -> usize;

    fn merits(&self, subsets: &[&Subset]) -> Vec<f64> {
        parallel::map(subsets.len(), self.cost(), |index| self.merit(subsets[index]))
    }

    /// The merit of `parent` with each of `flips` in turn added or, if it is a member, removed.
    fn neighbours(&self, parent: &Subset, flips: &[u32]) -> Vec<f64> {
        parallel::map(flips.len(), self.cost(), |index| self.merit(&parent.flipped(flips[index])))
    }

    /// Has the last word on the subset that a search chose.
    fn complete(&self, _subset: &mut Subset) {}
}

/// A subset and its merit.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Scored {
    pub subset: Subset,
    pub merit: f64,
}

/// Scores closer than this count as equal, wherever WEKA allows for rounding.
const TOLERANCE: f64 = 1e-6;
