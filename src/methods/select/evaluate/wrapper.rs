//! The wrapper (Kohavi and John 1997): a subset's merit is how well a learner does with it in cross-validation.
//!
//! Every subset sees the same folds. The cross-validation is repeated on fresh ones until its score is steady.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::{self, Scores};
use crate::base::{Cancelled, Digest, Hasher, Progress};
use crate::methods::data::Dataset;
use crate::methods::learn::folds::Plan;
use crate::methods::learn::{Fold, Learner, Metric, Scorer, Validator};
use crate::methods::random::JavaRandom;
use crate::methods::select::{Evaluator, Subset, parallel};

pub struct Wrapper {
    validation: shared::Lease,
    metric: Metric,
    threshold: f64,
}

/// What is cross-validated, and how.
#[derive(Clone)]
pub struct Protocol {
    /// Names the data and the learner. Wrappers with the same name share their work.
    pub identity: Digest,
    /// Every row has a class, and two classes occur.
    pub data: Arc<Dataset>,
    pub learner: Arc<dyn Learner>,
    /// From 2 to the number of rows.
    pub folds: usize,
    pub seed: u64,
    pub repetition: Repetition,
}

/// When a wrapper repeats its cross-validation. Leave-one-out is never repeated.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Repetition {
    /// The most repetitions for one subset.
    pub repeats: usize,
    /// From the second repetition on, stop once the scores' standard deviation is at most this share of their mean.
    /// Accuracy is judged by the error rate.
    pub threshold: f64,
}

impl Default for Repetition {
    fn default() -> Self {
        Self { repeats: 5, threshold: 0.01 }
    }
}

/// The folds of one [`Protocol`], each repetition prepared when first needed.
pub struct Validation {
    pub identity: Digest,
    protocol: Protocol,
    repetitions: Vec<OnceLock<(Box<dyn Validator>, Scorer)>>,
}

thread_local! {
    /// A subset's columns, and its class probabilities.
    static BUFFERS: Cell<(Vec<u32>, Vec<f64>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

impl Wrapper {
    pub fn new(protocol: Protocol, metric: Metric) -> Self {
        let Repetition { repeats, threshold } = protocol.repetition;
        let repeats = if protocol.folds == protocol.data.rows() { 1 } else { repeats };
        let mut identity = Hasher::new("cross-validation");
        identity.digest(&protocol.identity).number(protocol.folds as u64).number(protocol.seed).number(repeats as u64);
        let repetitions = (0..repeats).map(|_| OnceLock::new()).collect();
        let validation = shared::lease(Validation { identity: identity.finish(), protocol, repetitions });
        Self { validation, metric, threshold }
    }

    /// For each column, its merit alone less that of no column.
    pub fn gains(&self, progress: &Progress) -> Result<Vec<f64>, Cancelled> {
        let (columns, empty) = (self.columns(), Subset::empty(self.columns()));
        progress.expect(columns as u64);
        let baseline = self.merit(&empty);
        let gain = |column| progress.advance(1).map(|()| self.merit(&empty.flipped(column as u32)) - baseline);
        parallel::map(columns, self.cost(), gain).into_iter().collect()
    }

    fn is_steady(&self, scores: &[f64]) -> bool {
        let mean = mean(scores);
        let variance = scores.iter().map(|score| (score - mean) * (score - mean)).sum::<f64>() / scores.len() as f64;
        scores.len() > 1 && (variance == 0.0 || variance.sqrt() / mean <= self.threshold)
    }
}

impl Evaluator for Wrapper {
    fn columns(&self) -> usize {
        self.validation.protocol.data.features.len()
    }

    fn merit(&self, subset: &Subset) -> f64 {
        let (key, repeats) = (subset.key(), self.validation.repetitions.len());
        let mut scores = Vec::with_capacity(repeats);
        while scores.len() < repeats && !self.is_steady(&scores) {
            let key = shared::key(&self.validation.identity, scores.len(), key);
            let mut known = shared::recall(&key);
            if known[self.metric as usize].is_nan() {
                self.validation.score(scores.len(), subset, self.metric, &mut known);
                shared::remember(key, known);
            }
            scores.push(known[self.metric as usize]);
        }
        match self.metric {
            Metric::Accuracy => 1.0 - mean(&scores),
            Metric::Rmse => 0.0 - mean(&scores),
            Metric::Auc | Metric::F1 => mean(&scores),
        }
    }

    fn cost(&self) -> usize {
        let Protocol { data, folds, .. } = &self.validation.protocol;
        100 * data.rows() * folds
    }
}

impl Validation {
    pub fn memory(&self) -> usize {
        let Protocol { data, folds, .. } = &self.protocol;
        let prepared = self.repetitions.iter().filter_map(OnceLock::get);
        let repetitions: usize =
            prepared.map(|(validator, _)| validator.memory() + 4 * data.rows() * (folds + 3)).sum();
        repetitions + 8 * data.rows() * data.features.len()
    }

    /// Fills in the score for `metric`; accuracy's is the error rate.
    fn score(&self, repetition: usize, subset: &Subset, metric: Metric, scores: &mut Scores) {
        let (validator, scorer) = self.prepared(repetition);
        let data = &self.protocol.data;
        let (mut columns, mut probabilities) = BUFFERS.take();
        columns.clear();
        columns.extend(subset.iter());
        probabilities.resize(data.rows() * data.classes, 0.0);
        let start = Instant::now();
        validator.predict(&columns, &mut probabilities);
        // Beside a slow learner the other metrics cost nothing, and they may save another search the fits.
        let was_slow = start.elapsed().as_nanos() > 150 * probabilities.len() as u128;
        for each in [Metric::Accuracy, Metric::Auc, Metric::Rmse, Metric::F1] {
            if each == metric || was_slow {
                scores[each as usize] = match each {
                    Metric::Accuracy => scorer.error_rate(&probabilities),
                    Metric::Auc => scorer.auc(&probabilities).unwrap_or(0.5),
                    Metric::Rmse => scorer.rmse(&probabilities),
                    Metric::F1 => scorer.f1(&probabilities),
                };
            }
        }
        BUFFERS.set((columns, probabilities));
    }

    /// Threads that race here each prepare the folds, because a pool's thread must not wait.
    fn prepared(&self, repetition: usize) -> &(Box<dyn Validator>, Scorer) {
        if let Some(prepared) = self.repetitions[repetition].get() {
            return prepared;
        }
        let Protocol { data, learner, folds, seed, .. } = &self.protocol;
        let (rows, mut random) = ((0..data.rows() as u32).collect::<Vec<_>>(), JavaRandom::new(*seed));
        let mut draw = || Plan::stratified(&data.labels, &rows, *folds, &mut random);
        (0..repetition).for_each(|_| drop(draw()));
        let folds: Arc<[Fold]> = draw().folds().collect();
        let scorer = Scorer::of_folds(&data.labels, data.classes, &folds);
        let validator = learner.prepare(data.clone(), folds, *seed);
        self.repetitions[repetition].get_or_init(|| (validator, scorer))
    }
}

fn mean(scores: &[f64]) -> f64 {
    scores.iter().sum::<f64>() / scores.len() as f64
}
