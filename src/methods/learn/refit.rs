//! The plainest [`Validator`]: it fits a model on every fold. A quicker one must give the same answers.

use std::sync::Arc;

use super::{Fold, Learner, Validator};
use crate::methods::data::Dataset;

pub struct Refit<L> {
    pub learner: L,
    pub data: Arc<Dataset>,
    pub folds: Arc<[Fold]>,
    pub seed: u64,
}

impl<L: Learner> Validator for Refit<L> {
    fn predict(&self, columns: &[u32], probabilities: &mut [f64]) {
        let data = self.data.project(columns);
        for Fold { train, test } in self.folds.iter() {
            let predicted = self.learner.fit(&data, train, self.seed).predict(&data, test);
            for (&row, predicted) in test.iter().zip(predicted.chunks(data.classes)) {
                probabilities[row as usize * data.classes..][..data.classes].copy_from_slice(predicted);
            }
        }
    }
}
