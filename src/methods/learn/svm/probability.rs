//! Class probabilities from decisions: Platt's sigmoid for each pair, then pairwise coupling.

use std::ops::Range;

use rayon::prelude::*;

use super::kernel::Kernel;
use super::lanes::LANES;
use super::machine::{Machine, pairs};
use super::points::Points;
use super::smo::Limits;
use crate::methods::random::{JavaRandom, mix};

/// Sigmoids are fitted to decisions on rows that were held out of this many folds.
const FOLDS: usize = 5;
/// No pair is surer than this far from 0 or 1.
const LEAST: f64 = 1e-7;

/// The earlier class's probability is 1 / (1 + exp(slope * decision + offset)).
#[derive(Clone, Copy, Debug)]
pub struct Sigmoid {
    slope: f64,
    offset: f64,
}

/// One sigmoid for each pair of the classes that `spans` mark in `points`.
pub fn calibrate(kernel: &Kernel, points: &Points, spans: &[Range<u32>], limits: Limits, seed: u64) -> Vec<Sigmoid> {
    let calibrate_pair = |(index, (first, second)): (usize, (usize, usize))| {
        let mut random = JavaRandom::new(mix(seed, index as u64));
        let [positive, negative] = [first, second].map(|class| {
            let mut rows: Vec<u32> = spans[class].clone().collect();
            random.shuffle(&mut rows);
            rows
        });
        let (rows, is_positive) = ([positive, negative].concat(), |row: &u32| spans[first].contains(row));
        let decide_fold = |fold: usize| {
            let part = |held_out| rows.iter().zip(0..).filter(move |(_, at)| (at % FOLDS == fold) == held_out);
            let [train, test] = [false, true].map(|held_out| part(held_out).map(|(&row, _)| row).collect::<Vec<_>>());
            let decisions = decide(kernel, points, &train, train.partition_point(is_positive), &test, limits);
            decisions.into_iter().zip(test.iter().map(is_positive)).collect::<Vec<_>>()
        };
        Sigmoid::fit(&(0..FOLDS).into_par_iter().map(decide_fold).collect::<Vec<_>>().concat())
    };
    pairs(spans.len()).collect::<Vec<_>>().into_par_iter().enumerate().map(calibrate_pair).collect()
}

/// Learns from `train`, whose first `positive` rows are the positive class, and decides on `test`.
fn decide(kernel: &Kernel, points: &Points, train: &[u32], positive: usize, test: &[u32], limits: Limits) -> Vec<f64> {
    if positive == 0 || positive == train.len() {
        return vec![if positive == 0 { -1.0 } else { 1.0 }; test.len()];
    }
    let spans = [0..positive as u32, positive as u32..train.len() as u32];
    let machine = Machine::train(kernel, &points.take(train), &spans, limits);
    let (test, mut scratch) = (points.take(test), Vec::new());
    let blocks =
        (0..test.rows().div_ceil(LANES)).flat_map(|block| machine.decide(test.block(block), &mut scratch)[0].0);
    blocks.take(test.rows()).collect()
}

impl Sigmoid {
    /// Newton's method with backtracking on decisions and whether their rows are positive, from Lin, Lin and Weng
    /// (2007), "A note on Platt's probabilistic outputs for support vector machines".
    fn fit(decisions: &[(f64, bool)]) -> Self {
        let positives = decisions.iter().filter(|(_, positive)| *positive).count() as f64;
        let negatives = decisions.len() as f64 - positives;
        let target = |positive| if positive { (positives + 1.0) / (positives + 2.0) } else { 1.0 / (negatives + 2.0) };
        let loss = |sigmoid: Self| {
            let of_row = |&(decision, positive): &(f64, bool)| {
                let z = sigmoid.slope * decision + sigmoid.offset;
                target(positive) * z - z.min(0.0) + libm::log1p(libm::exp(-z.abs()))
            };
            decisions.iter().map(of_row).sum::<f64>()
        };
        let mut best = Self { slope: 0.0, offset: libm::log((negatives + 1.0) / (positives + 1.0)) };
        let mut lowest = loss(best);
        for _ in 0..100 {
            let (mut h11, mut h12, mut h22, mut g1, mut g2) = (1e-12, 0.0, 1e-12, 0.0, 0.0);
            for &(decision, positive) in decisions {
                let p = best.at(decision);
                let (spread, miss) = (p * (1.0 - p), target(positive) - p);
                (h11, h12, h22) = (h11 + decision * decision * spread, h12 + decision * spread, h22 + spread);
                (g1, g2) = (g1 + decision * miss, g2 + miss);
            }
            if f64::max(g1.abs(), g2.abs()) < 1e-5 {
                break;
            }
            let determinant = h11 * h22 - h12 * h12;
            let (d1, d2) = ((h12 * g2 - h22 * g1) / determinant, (h12 * g1 - h11 * g2) / determinant);
            let improves = |size: f64| {
                let trial = Self { slope: best.slope + size * d1, offset: best.offset + size * d2 };
                Some((trial, loss(trial))).filter(|&(_, loss)| loss < lowest + 1e-4 * size * (g1 * d1 + g2 * d2))
            };
            let mut sizes = std::iter::successors(Some(1.0), |size| Some(size / 2.0)).take_while(|&size| size >= 1e-10);
            let Some(better) = sizes.find_map(improves) else { break };
            (best, lowest) = better;
        }
        best
    }

    pub fn at(&self, decision: f64) -> f64 {
        1.0 / (1.0 + libm::exp(self.slope * decision + self.offset))
    }
}

/// The probabilities of `count` classes that best agree with each pair's probability of its earlier class, by the
/// second method of Wu, Lin and Weng (2004), "Probability estimates for multi-class classification by pairwise
/// coupling": minimise p'Qp where sum(p) = 1, one class at a time.
pub fn couple(pairwise: impl IntoIterator<Item = f64>, count: usize) -> Vec<f64> {
    let mut q = vec![0.0; count * count];
    for ((first, second), share) in pairs(count).zip(pairwise) {
        let share = share.clamp(LEAST, 1.0 - LEAST);
        if count == 2 {
            return vec![share, 1.0 - share];
        }
        q[first * count + first] += (1.0 - share) * (1.0 - share);
        q[second * count + second] += share * share;
        q[first * count + second] = -share * (1.0 - share);
        q[second * count + first] = -share * (1.0 - share);
    }
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut p = vec![1.0 / count as f64; count];
    for _ in 0..count.max(100) {
        let mut qp: Vec<f64> = q.chunks(count).map(|row| dot(row, &p)).collect();
        let mut pqp = dot(&qp, &p);
        if qp.iter().all(|qp| (qp - pqp).abs() < 0.005 / count as f64) {
            break;
        }
        for (class, row) in q.chunks(count).enumerate() {
            let change = (pqp - qp[class]) / row[class];
            pqp = (pqp + change * (change * row[class] + 2.0 * qp[class])) / (1.0 + change) / (1.0 + change);
            p[class] += change;
            for other in 0..count {
                qp[other] = (qp[other] + change * row[other]) / (1.0 + change);
                p[other] /= 1.0 + change;
            }
        }
    }
    p
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coupling_recovers_probabilities_that_all_pairs_agree_on() {
        let truth = [0.5, 0.3, 0.15, 0.05];
        let coupled = couple(pairs(4).map(|(first, second)| truth[first] / (truth[first] + truth[second])), 4);
        assert!(coupled.iter().zip(truth).all(|(found, truth)| (found - truth).abs() < 0.005), "{coupled:?}");
    }

    #[test]
    fn a_sigmoid_recovers_the_curve_that_drew_the_classes() {
        let (truth, mut random) = (Sigmoid { slope: -2.0, offset: 0.5 }, JavaRandom::new(1));
        let draw = |_| {
            let decision = 4.0 * random.unit() - 2.0;
            (decision, random.unit() < truth.at(decision))
        };
        let found = Sigmoid::fit(&(0..20_000).map(draw).collect::<Vec<_>>());
        assert!((found.slope + 2.0).abs() < 0.1 && (found.offset - 0.5).abs() < 0.1, "{found:?}");
    }
}
