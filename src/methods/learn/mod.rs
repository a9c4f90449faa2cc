//! Classifiers, and how they are validated.
//!
//! A learner serves two callers. `classify` fits a [`Model`] a few times on many rows. A wrapper search fits
//! millions of small models on the same folds, so it prepares them once, as a [`Validator`].

pub mod c45;
pub mod classifier;
pub mod folds;
pub mod forest;
pub mod majority;
pub mod metrics;
pub mod refit;
pub mod svm;
pub mod trees;
pub mod tune;

use std::sync::Arc;

use super::data::Dataset;
pub use classifier::Classifier;
pub use folds::{Fold, FoldCount};
pub use metrics::{Metric, Scorer};

/// A learning algorithm with its settings.
pub trait Learner: Send + Sync {
    /// Learns from the `train` rows, in that order, and every column. Unlabelled rows teach nothing.
    fn fit(&self, data: &Dataset, train: &[u32], seed: u64) -> Box<dyn Model>;

    /// Does once the work that all column subsets share on these folds, whose test rows are disjoint.
    fn prepare(&self, data: Arc<Dataset>, folds: Arc<[Fold]>, seed: u64) -> Box<dyn Validator>;
}

/// Cross-validates column subsets on fixed folds. Many threads call it at once.
pub trait Validator: Send + Sync {
    /// For each fold, learns from `columns` (ascending) and writes each test row's class probabilities to
    /// `probabilities[row * classes..][..classes]`. The answer does not depend on earlier calls.
    fn predict(&self, columns: &[u32], probabilities: &mut [f64]);

    /// Roughly the bytes held now, memos included, apart from the data and the folds.
    fn memory(&self) -> usize {
        0
    }
}

/// A fitted classifier.
pub trait Model: Send + Sync {
    /// Class probabilities for each of `rows` in turn. `data` has the columns that the model was fitted on.
    fn predict(&self, data: &Dataset, rows: &[u32]) -> Vec<f64>;

    /// The bytes in the model's documented encoding.
    fn size(&self) -> u64;

    /// One rule for each leaf, if the model is a single tree.
    fn rules(&self) -> Option<Vec<Rule>> {
        None
    }

    /// The settings that `tune` chose, as `name=value,name=value`.
    fn tuned(&self) -> Option<&str> {
        None
    }
}

/// A leaf of a tree: rows that pass every test get `class`.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// From the root down.
    pub tests: Vec<Test>,
    pub class: u32,
    /// The training weight of each class in the leaf.
    pub weights: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    AtMost { column: u32, threshold: f64 },
    Above { column: u32, threshold: f64 },
    Is { column: u32, level: u32 },
}
