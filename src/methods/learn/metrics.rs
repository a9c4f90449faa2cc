//! Scores of pooled predictions. Sums run in WEKA's order, because searches compare merits to the last bit.

use std::cell::RefCell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fold;
use crate::methods::data::MISSING;
use crate::methods::vectors;

/// How predictions are scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The share of rows whose class is predicted correctly.
    #[default]
    Accuracy,
    /// The area under each class's ROC curve, weighted by class size.
    Auc,
    /// The root mean squared error of the class probabilities. Lower is better.
    Rmse,
    /// Each class's F1 score, weighted by class size.
    F1,
}

/// Scores predictions for a fixed set of rows, without allocating.
///
/// Every method takes `probabilities[row * classes + class]`, and reads only the scorer's rows. With no rows, every
/// score is NaN.
#[derive(Clone, Debug)]
pub struct Scorer {
    classes: usize,
    /// Each row and its class, in the order of prediction.
    rows: Vec<(u32, u32)>,
    /// The rows of class `c` are `grouped[starts[c]..starts[c + 1]]`.
    grouped: Vec<u32>,
    starts: Vec<usize>,
}

thread_local! {
    static SCRATCH: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// The first class with the highest probability.
#[inline(always)]
pub fn predicted_class(probabilities: &[f64]) -> usize {
    let (mut best, mut highest) = (0, f64::NEG_INFINITY);
    for (class, &probability) in probabilities.iter().enumerate() {
        (best, highest) = std::hint::select_unpredictable(probability > highest, (class, probability), (best, highest));
    }
    best
}

impl Scorer {
    /// Scores `rows`, given in the order in which they were predicted. Unlabelled ones are left out.
    pub fn new(labels: &[u32], classes: usize, rows: impl IntoIterator<Item = u32>) -> Self {
        let labelled = rows.into_iter().map(|row| (row, labels[row as usize])).filter(|&(_, label)| label != MISSING);
        let rows: Vec<(u32, u32)> = labelled.collect();
        let mut by_class = rows.clone();
        by_class.sort_by_key(|&(_, label)| label);
        let starts = (0..=classes as u32).map(|class| by_class.partition_point(|&(_, label)| label < class)).collect();
        Self { classes, rows, grouped: by_class.into_iter().map(|(row, _)| row).collect(), starts }
    }

    /// Scores the test rows of `folds`, as [`super::Validator::predict`] writes them.
    pub fn of_folds(labels: &[u32], classes: usize, folds: &[Fold]) -> Self {
        Self::new(labels, classes, folds.iter().flat_map(|fold| fold.test.iter().copied()))
    }

    /// How many rows are scored.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The share of wrong predictions.
    pub fn error_rate(&self, probabilities: &[f64]) -> f64 {
        self.errors(probabilities) as f64 / self.rows() as f64
    }

    pub fn accuracy(&self, probabilities: &[f64]) -> f64 {
        (self.rows() - self.errors(probabilities)) as f64 / self.rows() as f64
    }

    pub fn errors(&self, probabilities: &[f64]) -> usize {
        self.outcomes(probabilities).filter(|(actual, predicted)| actual != predicted).count()
    }

    pub fn rmse(&self, probabilities: &[f64]) -> f64 {
        let mut total = 0.0;
        for &(row, label) in &self.rows {
            let mut squares = 0.0;
            for (probability, class) in self.of_row(probabilities, row).iter().zip(0..) {
                let miss = probability - f64::from(u8::from(class == label));
                squares += miss * miss;
            }
            total += squares / self.classes as f64;
        }
        (total / self.rows() as f64).sqrt()
    }

    /// The weighted AUC, which needs rows of two classes.
    pub fn auc(&self, probabilities: &[f64]) -> Option<f64> {
        let present = || (0..self.classes).filter(|&class| self.size(class) > 0);
        present().nth(1)?;
        SCRATCH.with_borrow_mut(|keys| {
            let mut total = 0.0;
            for class in present() {
                let (start, end) = (self.starts[class], self.starts[class + 1]);
                keys.clear();
                // The bits of floats from +0 up are in the floats' order.
                let key = |&row: &u32| (probabilities[row as usize * self.classes + class] + 0.0).to_bits();
                keys.extend(self.grouped[start..].iter().map(key));
                keys.extend(self.grouped[..start].iter().map(key));
                let (inside, outside) = keys.split_at_mut(end - start);
                let pairs = inside.len() as f64 * outside.len() as f64;
                total += half_wins(inside, outside) as f64 / 2.0 / pairs * self.size(class) as f64;
            }
            Some(total / self.rows() as f64)
        })
    }

    /// The weighted F1 score. A class that is never predicted counts 0.
    pub fn f1(&self, probabilities: &[f64]) -> f64 {
        self.with_counts(probabilities, |hits, claims| {
            let mut total = 0.0;
            for class in (0..self.classes).filter(|&class| hits[class] > 0) {
                let (hits, size) = (hits[class] as f64, self.size(class) as f64);
                let (precision, recall) = (hits / claims[class] as f64, hits / size);
                total += 2.0 * precision * recall / (precision + recall) * size;
            }
            total / self.rows() as f64
        })
    }

    /// Cohen's kappa; 1 where chance alone would get every row right.
    pub fn kappa(&self, probabilities: &[f64]) -> f64 {
        self.with_counts(probabilities, |hits, claims| {
            let rows = self.rows() as f64;
            let matches: u64 = claims.iter().enumerate().map(|(class, claims)| claims * self.size(class) as u64).sum();
            let (chance, observed) = (matches as f64 / (rows * rows), hits.iter().sum::<u64>() as f64 / rows);
            if chance == 1.0 { 1.0 } else { (observed - chance) / (1.0 - chance) }
        })
    }

    /// Row counts, at `actual * classes + predicted`.
    pub fn confusion(&self, probabilities: &[f64]) -> Vec<usize> {
        let mut counts = vec![0; self.classes * self.classes];
        self.outcomes(probabilities).for_each(|(actual, predicted)| counts[actual * self.classes + predicted] += 1);
        counts
    }

    fn size(&self, class: usize) -> usize {
        self.starts[class + 1] - self.starts[class]
    }

    fn of_row<'a>(&self, probabilities: &'a [f64], row: u32) -> &'a [f64] {
        &probabilities[row as usize * self.classes..][..self.classes]
    }

    /// Each row's actual and predicted class.
    fn outcomes(&self, probabilities: &[f64]) -> impl Iterator<Item = (usize, usize)> {
        self.rows.iter().map(|&(row, label)| (label as usize, predicted_class(self.of_row(probabilities, row))))
    }

    /// Gives `score` how often each class was predicted rightly, and how often at all.
    fn with_counts(&self, probabilities: &[f64], score: impl FnOnce(&[u64], &[u64]) -> f64) -> f64 {
        SCRATCH.with_borrow_mut(|counts| {
            counts.clear();
            counts.resize(2 * self.classes, 0);
            let (hits, claims) = counts.split_at_mut(self.classes);
            for (actual, predicted) in self.outcomes(probabilities) {
                hits[predicted] += u64::from(actual == predicted);
                claims[predicted] += 1;
            }
            score(hits, claims)
        })
    }
}

/// Over all pairs, 2 where the `inside` key is higher and 1 where they tie.
fn half_wins(inside: &mut [u64], outside: &mut [u64]) -> u64 {
    // Comparing every pair in vector lanes beats sorting while one side is short.
    if inside.len().min(outside.len()) <= 64 {
        return vectors::dispatch(
            #[inline(always)]
            || {
                let mut total = 0;
                for &other in &*outside {
                    for &key in &*inside {
                        total += u64::from(key as i64 > other as i64) + u64::from(key as i64 >= other as i64);
                    }
                }
                total
            },
        );
    }
    inside.sort_unstable();
    outside.sort_unstable();
    let (mut below, mut up_to, mut total) = (0, 0, 0);
    for &key in &*inside {
        below += outside[below..].iter().take_while(|&&other| other < key).count();
        up_to += outside[up_to..].iter().take_while(|&&other| other <= key).count();
        total += (below + up_to) as u64;
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::methods::random::JavaRandom;

    #[test]
    fn a_case_worked_by_hand() {
        let probabilities = [0.9, 0.1, 0.0, 0.4, 0.6, 0.0, 0.5, 0.5, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0];
        let scorer = Scorer::new(&[0, 0, 1, 1, MISSING], 3, 0..5);
        assert_eq!(scorer.confusion(&probabilities), [1, 1, 0, 1, 1, 0, 0, 0, 0]);
        assert_eq!((scorer.accuracy(&probabilities), scorer.f1(&probabilities)), (0.5, 0.5));
        assert_eq!((scorer.auc(&probabilities), scorer.kappa(&probabilities)), (Some(0.75), 0.0));
        assert!((scorer.rmse(&probabilities) - (1.24f64 / 12.0).sqrt()).abs() < 1e-15);
    }

    #[test]
    fn one_class_has_no_auc() {
        let scorer = Scorer::new(&[1, 1], 2, 0..2);
        assert_eq!((scorer.auc(&[0.0, 1.0, 0.0, 1.0]), scorer.kappa(&[0.0, 1.0, 0.0, 1.0])), (None, 1.0));
    }

    #[test]
    fn sorting_counts_the_same_pairs_as_comparing() {
        let mut random = JavaRandom::new(1);
        for (inside, outside) in [(3, 200), (65, 65), (300, 100)] {
            let mut keys = |count| (0..count).map(|_| random.below(20) as u64).collect::<Vec<_>>();
            let (mut inside, mut outside) = (keys(inside), keys(outside));
            let pairs =
                inside.iter().flat_map(|key| outside.iter().map(move |other| (key.cmp(other) as i64 + 1) as u64));
            assert_eq!(pairs.sum::<u64>(), half_wins(&mut inside, &mut outside));
        }
    }
}
