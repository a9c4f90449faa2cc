//! Chooses a learner's settings by cross-validation inside its training rows.

mod settings;

use std::sync::Arc;

use rayon::prelude::*;

use super::folds::{self, Plan};
use super::metrics::predicted_class;
use super::refit::Refit;
use super::{Fold, Learner, Model, Rule, Validator};
use crate::methods::data::Dataset;
use crate::methods::random::JavaRandom;
pub use settings::{MAX_CANDIDATES, Settings, Tunable};

const FOLDS: usize = 10;

/// Fits the candidate with the fewest errors in a 10-fold cross-validation, the first on ties.
#[derive(Clone)]
pub struct Tuner {
    candidates: Arc<[Candidate]>,
}

struct Candidate {
    label: String,
    learner: Box<dyn Learner>,
}

struct Tuned {
    label: String,
    model: Box<dyn Model>,
}

/// The folds on which candidates are compared, unless there are too few rows.
pub fn inner_plan(labels: &[u32], train: &[u32], seed: u64) -> Option<Plan> {
    let rows = folds::labelled(labels, train.iter().copied());
    (rows.len() >= 2).then(|| Plan::stratified(labels, &rows, FOLDS.min(rows.len()), &mut JavaRandom::new(seed)))
}

impl Tuner {
    fn choose(&self, data: &Dataset, train: &[u32], seed: u64) -> &Candidate {
        let plan = (self.candidates.len() > 1).then(|| inner_plan(&data.labels, train, seed)).flatten();
        let Some(plan) = plan else { return &self.candidates[0] };
        let errors_in = |candidate: &Candidate, fold: usize| {
            let Fold { train, test } = plan.fold(fold);
            let probabilities = candidate.learner.fit(data, &train, seed).predict(data, &test);
            let predicted = probabilities.chunks(data.classes).map(predicted_class);
            test.iter().zip(predicted).filter(|&(&row, class)| data.labels[row as usize] as usize != class).count()
        };
        let errors =
            |candidate| (0..plan.count()).into_par_iter().map(|fold| errors_in(candidate, fold)).sum::<usize>();
        let best = self.candidates.par_iter().map(errors).enumerate().min_by_key(|&(index, errors)| (errors, index));
        &self.candidates[best.map_or(0, |(index, _)| index)]
    }
}

impl Learner for Tuner {
    fn fit(&self, data: &Dataset, train: &[u32], seed: u64) -> Box<dyn Model> {
        let Candidate { label, learner } = self.choose(data, train, seed);
        Box::new(Tuned { label: label.clone(), model: learner.fit(data, train, seed) })
    }

    fn prepare(&self, data: Arc<Dataset>, folds: Arc<[Fold]>, seed: u64) -> Box<dyn Validator> {
        Box::new(Refit { learner: self.clone(), data, folds, seed })
    }
}

impl Model for Tuned {
    fn predict(&self, data: &Dataset, rows: &[u32]) -> Vec<f64> {
        self.model.predict(data, rows)
    }

    fn size(&self) -> u64 {
        self.model.size()
    }

    fn rules(&self) -> Option<Vec<Rule>> {
        self.model.rules()
    }

    fn tuned(&self) -> Option<&str> {
        Some(&self.label)
    }
}
