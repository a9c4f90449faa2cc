//! Support vector classification: the C-SVC of Chang and Lin (2011), "LIBSVM: a library for support vector machines",
//! on columns prepared as WEKA prepares them for it.

mod cache;
mod gram;
mod kernel;
mod lanes;
mod machine;
mod points;
mod probability;
mod settings;
mod smo;
#[cfg(test)]
mod tests;
mod validator;

use std::sync::Arc;

use rayon::prelude::*;

use super::majority::Majority;
use super::refit::Refit;
use super::{Fold, Learner, Model, Validator, folds};
use crate::methods::data::Dataset;
use gram::Gram;
use kernel::Kernel;
use lanes::LANES;
use machine::{Groups, Machine};
use points::{Coding, Points};
use probability::Sigmoid;
pub use settings::{Shape, Svm};
use smo::Limits;

/// About how many operations are worth handing to another thread.
const JOB: usize = 200_000;

struct Fitted {
    codings: Vec<Coding>,
    /// Those in the training rows, in the machine's order.
    classes: Vec<u32>,
    machine: Machine,
    /// Empty without `probability`.
    sigmoids: Vec<Sigmoid>,
}

/// Predicts one class, where there is nothing to learn.
struct Always(u32);

impl Svm {
    /// `None` if there is nothing to learn: one class, or no column that is ever other than zero.
    fn kernel_for(&self, codings: &[Coding], groups: &Groups) -> Option<Kernel> {
        let dimensions = Coding::dimensions(codings);
        let gamma = self.gamma.map_or(1.0 / dimensions as f64, f64::from);
        // A scaled column adds at most 1 to a squared distance for each dimension that it takes.
        let near = self.scale && gamma * dimensions as f64 <= 1.0;
        let kernel = Kernel { shape: self.kernel, gamma, degree: self.degree.get(), coef0: self.coef0.into(), near };
        (dimensions > 0 && groups.classes.len() > 1).then_some(kernel)
    }

    fn limits(&self) -> Limits {
        Limits { c: self.c.into(), tolerance: self.tolerance.into() }
    }
}

impl Learner for Svm {
    fn fit(&self, data: &Dataset, train: &[u32], seed: u64) -> Box<dyn Model> {
        let train = folds::labelled(&data.labels, train.iter().copied());
        let groups = Groups::new(&data.labels, data.classes, &train);
        let features = data.features.par_iter().with_min_len(1 + JOB / (train.len() + 1));
        let codings: Vec<Coding> = features.map(|feature| Coding::fit(feature, &train, self.scale)).collect();
        let kernel = match self.kernel_for(&codings, &groups) {
            Some(kernel) => kernel,
            None if self.probability => return Majority {}.fit(data, &train, seed),
            None => return Box::new(Always(groups.majority())),
        };
        let points = encode(data, &codings, &groups.rows);
        let machine = Machine::train(&kernel, &points, &groups.spans, self.limits());
        let calibrate = || probability::calibrate(&kernel, &points, &groups.spans, self.limits(), seed);
        let sigmoids = if self.probability { calibrate() } else { Vec::new() };
        Box::new(Fitted { codings, classes: groups.classes, machine, sigmoids })
    }

    fn prepare(&self, data: Arc<Dataset>, folds: Arc<[Fold]>, seed: u64) -> Box<dyn Validator> {
        if self.probability || folds.iter().any(|fold| fold.train.len() > Gram::MAX_ROWS) {
            return Box::new(Refit { learner: self.clone(), data, folds, seed });
        }
        Box::new(validator::Prepared::new(self.clone(), data, folds))
    }
}

fn encode(data: &Dataset, codings: &[Coding], rows: &[u32]) -> Points {
    let mut points = Points::default();
    points.encode(&data.features, &(0..codings.len() as u32).collect::<Vec<_>>(), codings, rows);
    points
}

impl Fitted {
    fn predict_into(&self, data: &Dataset, rows: &[u32], probabilities: &mut [f64]) {
        let (points, mut scratch) = (encode(data, &self.codings, rows), Vec::new());
        for (block, probabilities) in probabilities.chunks_mut(LANES * data.classes).enumerate() {
            let decisions = self.machine.decide(points.block(block), &mut scratch);
            let winners = machine::vote(decisions, self.classes.len());
            for (lane, probabilities) in probabilities.chunks_mut(data.classes).enumerate() {
                if self.sigmoids.is_empty() {
                    probabilities[self.classes[winners[lane]] as usize] = 1.0;
                    continue;
                }
                let pairwise = self.sigmoids.iter().zip(decisions).map(|(sigmoid, pair)| sigmoid.at(pair.0[lane]));
                for (&class, share) in self.classes.iter().zip(probability::couple(pairwise, self.classes.len())) {
                    probabilities[class as usize] = share;
                }
            }
        }
    }
}

impl Model for Fitted {
    fn predict(&self, data: &Dataset, rows: &[u32]) -> Vec<f64> {
        let rows_per_job = LANES * (1 + JOB / self.size() as usize).clamp(4, 256);
        let mut probabilities = vec![0.0; rows.len() * data.classes];
        let jobs = rows.par_chunks(rows_per_job).zip(probabilities.par_chunks_mut(rows_per_job * data.classes));
        jobs.for_each(|(rows, probabilities)| self.predict_into(data, rows, probabilities));
        probabilities
    }

    fn size(&self) -> u64 {
        let (kernel, classes, codings) = (24, 4 * self.classes.len(), 24 * self.codings.len());
        (kernel + classes + codings + self.machine.size(self.codings.len()) + 16 * self.sigmoids.len()) as u64
    }
}

impl Model for Always {
    fn predict(&self, data: &Dataset, rows: &[u32]) -> Vec<f64> {
        let certain: Vec<f64> = (0..data.classes as u32).map(|class| f64::from(u8::from(class == self.0))).collect();
        certain.repeat(rows.len())
    }

    fn size(&self) -> u64 {
        4
    }
}
