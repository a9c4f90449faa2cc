//! Random forests (Breiman 2001) of trees that split on information gain, as WEKA's RandomForest grows them.
//!
//! [`grow`] is the recursion. Its rows come from [`exact`], which tries every cut, or for a large training set from
//! [`binned`]. Its nodes go to a stored tree ([`model`]), or in cross-validation straight to the test rows
//! ([`validate`]), where a branch that none of them takes is never grown. That changes no answer, because every random
//! choice is a hash of the seed, the tree and the path to the node.

mod bag;
mod binned;
mod exact;
mod grow;
mod model;
mod validate;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::refit::Refit;
use super::trees::Count;
use super::{Fold, Learner, Model, Validator};
use crate::methods::data::Dataset;
use crate::methods::vectors::Vectors;

/// A random forest: unpruned trees on bootstrap samples, whose leaves' class shares are averaged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Forest {
    /// The number of trees.
    pub trees: Count<100_000>,
    /// How many random columns each split chooses from. If absent, 1 more than log2 of their number, rounded down;
    /// from 2,048 training rows or 65 classes on, their square root if that is more.
    pub columns_per_split: Option<Count>,
    /// The most splits on the way to a leaf. If absent, there is no limit.
    pub max_depth: Option<Count>,
    /// The fewest rows of the sample that at least two branches of a split must get.
    pub min_leaf: Count,
}

impl Default for Forest {
    fn default() -> Self {
        Self { trees: Count::new(100), columns_per_split: None, max_depth: None, min_leaf: Count::new(1) }
    }
}

impl Learner for Forest {
    fn fit(&self, data: &Dataset, train: &[u32], seed: u64) -> Box<dyn Model> {
        Box::new(model::fit(self, data, train, seed, Vectors::chosen()))
    }

    fn prepare(&self, data: Arc<Dataset>, folds: Arc<[Fold]>, seed: u64) -> Box<dyn Validator> {
        match validate::Prepared::new(self, &data, &folds, seed) {
            Some(prepared) => Box::new(prepared),
            None => Box::new(Refit { learner: self.clone(), data, folds, seed }),
        }
    }
}
