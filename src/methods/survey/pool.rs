//! The cross-validated F-score of a pool of clients.
//!
//! Each client's rows are dealt into stratified folds once, and a pool's fold is the union of its members' folds. So a
//! score depends on the set alone, and a client's rows are held out in the same groups in every pool.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::hamis::Fit;
use crate::base::{Cancelled, Progress};
use crate::methods::data::{Dataset, take};
use crate::methods::groups;
use crate::methods::learn::folds::deal;
use crate::methods::learn::{FoldCount, Learner, Scorer};
use crate::methods::random::{JavaRandom, mix};

/// Fewer rows than this are not worth a thread for each fold.
const ROWS_TO_SHARE: usize = 200;

pub struct Validation {
    pub learner: Arc<dyn Learner>,
    pub folds: FoldCount,
    pub repeats: usize,
    pub seed: u64,
}

pub struct Pools<'a> {
    data: &'a Dataset,
    /// The labelled rows of each client.
    clients: &'a [Vec<u32>],
    validation: Validation,
    /// For each repeat, the fold of each row.
    folds: Vec<Vec<u32>>,
    /// For each set that was scored, its fit as each member sees it. Neighbours often try the same set.
    known: Mutex<FxHashMap<Vec<usize>, Vec<Fit>>>,
}

impl<'a> Pools<'a> {
    pub fn new(data: &'a Dataset, clients: &'a [Vec<u32>], names: &[&str], validation: Validation) -> Self {
        let mut folds = vec![(0..data.rows() as u32).collect::<Vec<u32>>(); validation.repeats];
        if let FoldCount::Count(count) = validation.folds {
            let count = count.min(u32::MAX as usize);
            for (rows, name) in clients.iter().zip(names).filter(|(rows, _)| !rows.is_empty()) {
                // Clients with fewer rows than folds must not all crowd into the first ones.
                let turn = name.bytes().fold(0, |hash, byte| mix(hash, byte.into())) % count as u64;
                let mut random = JavaRandom::new(validation.seed);
                for fold_of in &mut folds {
                    let tests = deal(&data.labels, rows, count.min(rows.len()), &mut random);
                    for (test, number) in tests.iter().zip(turn..) {
                        test.iter().for_each(|&row| fold_of[row as usize] = (number % count as u64) as u32);
                    }
                }
            }
        }
        Self { data, clients, validation, folds, known: Mutex::default() }
    }

    /// The F1 score, weighted by class size and averaged over the repeats. `members` ascend and include `target`.
    pub fn fit(&self, members: &[usize], target: usize, progress: &Progress) -> Result<Fit, Cancelled> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let place = members.partition_point(|&member| member < target);
        if let Some(fits) = known().get(members) {
            return Ok(fits[place]);
        }
        let fits = self.validate(members, progress)?;
        let fit = fits[place];
        known().insert(members.to_vec(), fits);
        Ok(fit)
    }

    fn validate(&self, members: &[usize], progress: &Progress) -> Result<Vec<Fit>, Cancelled> {
        let mut rows: Vec<u32> = members.iter().flat_map(|&member| &self.clients[member]).copied().collect();
        rows.sort_unstable();
        let pool = self.data.take(&rows);
        let scorer = |own: &[u32]| {
            Scorer::new(&pool.labels, pool.classes, own.iter().map(|row| rows.partition_point(|r| r < row) as u32))
        };
        let whole = Scorer::new(&pool.labels, pool.classes, 0..rows.len() as u32);
        let parts: Vec<Scorer> = members.iter().map(|&member| scorer(&self.clients[member])).collect();
        let mut sums = vec![Fit { pool: 0.0, own: 0.0 }; members.len()];
        for fold_of in &self.folds {
            // With one fold there is nothing to learn from, which scores 0.
            let Some(probabilities) = self.predict(&pool, &take(fold_of, &rows), progress)? else { continue };
            let f = whole.f1(&probabilities);
            for (sum, part) in sums.iter_mut().zip(&parts) {
                *sum = Fit { pool: sum.pool + f, own: sum.own + part.f1(&probabilities) };
            }
        }
        let repeats = self.folds.len() as f64;
        Ok(sums.iter().map(|sum| Fit { pool: sum.pool / repeats, own: sum.own / repeats }).collect())
    }

    /// Each row's class probabilities from the model of the other folds.
    fn predict(&self, pool: &Dataset, fold_of: &[u32], progress: &Progress) -> Result<Option<Vec<f64>>, Cancelled> {
        let all = || 0..pool.rows() as u32;
        let tests = groups::members(fold_of, all());
        if tests.len() < 2 {
            return Ok(None);
        }
        let predict = |test: &Vec<u32>| {
            progress.advance(0)?;
            let train: Vec<u32> = all().filter(|&row| fold_of[row as usize] != fold_of[test[0] as usize]).collect();
            Ok(self.validation.learner.fit(pool, &train, self.validation.seed).predict(pool, test))
        };
        let together = if pool.rows() < ROWS_TO_SHARE { tests.len() } else { 1 };
        let predicted: Vec<Vec<f64>> =
            tests.par_iter().with_min_len(together).map(predict).collect::<Result<_, _>>()?;
        let mut probabilities = vec![0.0; pool.rows() * pool.classes];
        for (&row, shares) in tests.iter().flatten().zip(predicted.iter().flat_map(|fold| fold.chunks(pool.classes))) {
            probabilities[row as usize * pool.classes..][..pool.classes].copy_from_slice(shares);
        }
        Ok(Some(probabilities))
    }
}
