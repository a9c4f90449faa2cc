//! C4.5 release 8 (Quinlan 1993, 1996), with the tolerances and tie-breaks of WEKA's J48.
//!
//! One recursion grows a node's branches, collapses it and prunes it ([`prune`]). [`large`] runs it in parallel for
//! nodes of many rows, which it keeps as lists ([`rows`], [`sweep`]). It hands each smaller node to [`small`] as a
//! frame, where rows are bits ([`sets`], [`screen`]). Cross-validation makes one frame of the whole table, and
//! remembers splits across subsets and folds.

mod large;
mod pessimism;
mod prune;
mod ranked;
mod rows;
mod screen;
mod sets;
mod small;
mod split;
mod sweep;
mod tree;
mod validate;

#[cfg(test)]
mod oracle;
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

/// A C4.5 decision tree, as WEKA's J48 grows and prunes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct C45 {
    /// The confidence level of the error estimates behind pruning, at most 0.5. A lower one prunes more.
    pub confidence: Confidence,
    /// The fewest rows that at least two branches of a split must get.
    pub min_leaf: Count,
    /// Keeps the tree as it was grown.
    pub unpruned: bool,
    /// Lets pruning put a node's heaviest branch in the node's place.
    pub subtree_raising: bool,
    /// Removes the splits that correct no training error, even from an unpruned tree.
    pub collapse: bool,
    /// Charges a numeric split for the number of cuts that it was chosen from.
    pub mdl_correction: bool,
    /// Adds one row of each class to a leaf when it gives probabilities.
    pub laplace: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, extend("minimum" = 0.000001, "maximum" = 0.5))]
pub struct Confidence(f64);

impl TryFrom<f64> for Confidence {
    type Error = String;

    fn try_from(level: f64) -> Result<Self, String> {
        if (1e-6..=0.5).contains(&level) {
            return Ok(Self(level));
        }
        Err(format!("`confidence` is {level}, but must be from 0.000001 to 0.5; `unpruned: true` turns pruning off"))
    }
}

impl Default for C45 {
    fn default() -> Self {
        Self {
            confidence: Confidence(0.25),
            min_leaf: Count::new(2),
            unpruned: false,
            subtree_raising: true,
            collapse: true,
            mdl_correction: true,
            laplace: false,
        }
    }
}

impl Learner for C45 {
    fn fit(&self, data: &Dataset, train: &[u32], _seed: u64) -> Box<dyn Model> {
        Box::new(large::fit(self, data, train, None, Vectors::chosen()))
    }

    fn prepare(&self, data: Arc<Dataset>, folds: Arc<[Fold]>, seed: u64) -> Box<dyn Validator> {
        match validate::Prepared::new(self, &data, &folds) {
            Some(prepared) => Box::new(prepared),
            None => Box::new(Refit { learner: self.clone(), data, folds, seed }),
        }
    }
}
