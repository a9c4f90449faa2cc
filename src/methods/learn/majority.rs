//! The baseline that looks at no predictor.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::refit::Refit;
use super::{Fold, Learner, Model, Validator};
use crate::methods::data::{Dataset, MISSING};

/// Predicts the most frequent class. Its probabilities are the class shares, with one row added to each class.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Majority {}

struct Shares(Vec<f64>);

impl Learner for Majority {
    fn fit(&self, data: &Dataset, train: &[u32], _seed: u64) -> Box<dyn Model> {
        let mut counts = vec![1.0; data.classes];
        for label in train.iter().map(|&row| data.labels[row as usize]).filter(|&label| label != MISSING) {
            counts[label as usize] += 1.0;
        }
        let total: f64 = counts.iter().sum();
        Box::new(Shares(counts.iter().map(|count| count / total).collect()))
    }

    fn prepare(&self, data: Arc<Dataset>, folds: Arc<[Fold]>, seed: u64) -> Box<dyn Validator> {
        Box::new(Refit { learner: self.clone(), data, folds, seed })
    }
}

impl Model for Shares {
    fn predict(&self, _: &Dataset, rows: &[u32]) -> Vec<f64> {
        self.0.repeat(rows.len())
    }

    fn size(&self) -> u64 {
        8 * self.0.len() as u64
    }
}
