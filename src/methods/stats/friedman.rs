//! Friedman's test of k treatments in N blocks, and post-hoc tests of every pair.
//!
//! The procedure is that of Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets" (JMLR 7, 2006),
//! with the usual correction for ties added.

use std::cmp::Ordering;
use std::f64::consts::SQRT_2;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::distributions::{chi_squared_tail, f_tail, range_quantile, range_tail};
use super::ranks::Ranks;
use super::wilcoxon::{self, holm, signed_ranks};

/// How pairs of treatments are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PostHoc {
    /// Nemenyi's test: two treatments differ if their mean ranks are more than the critical difference apart.
    #[default]
    Nemenyi,
    /// Wilcoxon's signed-rank test on each pair, with Holm's correction for the number of pairs.
    WilcoxonHolm,
}

/// The outcome on one measure.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// For each treatment; the best has the lowest.
    pub mean_ranks: Vec<f64>,
    pub chi2: f64,
    pub chi2_uncorrected: f64,
    pub p: f64,
    /// Iman and Davenport's statistic: infinite if all blocks agree, NaN for one block.
    pub f: f64,
    pub f_p: f64,
    /// Nemenyi's critical difference.
    pub critical_difference: f64,
    /// Whether any scores at all, in this many blocks, could make a pair differ.
    pub can_separate: bool,
    /// (0, 1), (0, 2), ..., (1, 2), ...
    pub pairs: Vec<Pair>,
}

#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub treatments: [u32; 2],
    /// The gap between the mean ranks, or Wilcoxon's smaller rank sum.
    pub statistic: f64,
    /// Adjusted for the number of pairs.
    pub p: f64,
    /// Wilcoxon's p-value before that; NaN for Nemenyi's.
    pub p_unadjusted: f64,
    /// The treatment that is significantly better, if the overall test rejects too.
    pub better: Option<u32>,
}

/// `scores[treatment][block]` is finite, and higher is better. There is at least one of each.
pub fn compare(scores: &[Vec<f64>], alpha: f64, post_hoc: PostHoc) -> Comparison {
    let (treatments, blocks) = (scores.len(), scores[0].len());
    let (k, n) = (treatments as f64, blocks as f64);
    let mut doubled_sums = vec![0; treatments];
    let mut ties = 0.0;
    for block in 0..blocks {
        let ranks = Ranks::descending(scores.iter().map(|scores| scores[block]));
        doubled_sums.iter_mut().zip(&ranks.doubled).for_each(|(sum, rank)| *sum += rank);
        ties += ranks.ties;
    }
    // All whole numbers, so that perfect agreement leaves a residual of exactly 0.
    let deviations = doubled_sums.iter().map(|&sum| sum as f64 - n * (k + 1.0));
    let between = 3.0 * deviations.map(|deviation| deviation * deviation).sum::<f64>();
    let total = n * k * (k * k - 1.0) - ties;
    let (chi2, f) = match between {
        0.0 => (0.0, 0.0),
        _ => ((k - 1.0) * between / total, (n - 1.0) * between / (n * total - between).max(0.0)),
    };
    let p = chi_squared_tail(chi2, k - 1.0);

    let standard_error = (k * (k + 1.0) / (6.0 * n)).sqrt();
    let critical_difference =
        if treatments < 2 { f64::NAN } else { range_quantile(alpha, treatments) / SQRT_2 * standard_error };
    let mut pairs = match post_hoc {
        PostHoc::Nemenyi => nemenyi(&doubled_sums, n, standard_error),
        PostHoc::WilcoxonHolm => wilcoxon_holm(scores),
    };
    for pair in &mut pairs {
        pair.better = pair.better.filter(|_| p < alpha && pair.p < alpha);
    }
    let some_pair_could_differ = match post_hoc {
        PostHoc::Nemenyi => k - 1.0 > critical_difference,
        PostHoc::WilcoxonHolm => wilcoxon::smallest_p(blocks) * (pairs.len() as f64) < alpha,
    };
    Comparison {
        mean_ranks: doubled_sums.iter().map(|&sum| sum as f64 / (2.0 * n)).collect(),
        chi2,
        chi2_uncorrected: between / (n * k * (k + 1.0)),
        p,
        f,
        f_p: f_tail(f, k - 1.0, (k - 1.0) * (n - 1.0)),
        critical_difference,
        can_separate: some_pair_could_differ && chi_squared_tail(n * (k - 1.0), k - 1.0) < alpha,
        pairs,
    }
}

fn every_pair(treatments: usize) -> impl Iterator<Item = [u32; 2]> {
    (0..treatments as u32).flat_map(move |a| (a + 1..treatments as u32).map(move |b| [a, b]))
}

fn winner([first, second]: [u32; 2], lead_of_first: Ordering) -> Option<u32> {
    lead_of_first.is_ne().then_some(if lead_of_first.is_gt() { first } else { second })
}

fn nemenyi(doubled_sums: &[u64], blocks: f64, standard_error: f64) -> Vec<Pair> {
    // Far fewer gaps than pairs.
    let mut p_of_gap = FxHashMap::default();
    let test = |treatments: [u32; 2]| {
        let [a, b] = treatments.map(|treatment| doubled_sums[treatment as usize]);
        let statistic = a.abs_diff(b) as f64 / (2.0 * blocks);
        let tail = || range_tail(statistic / standard_error * SQRT_2, doubled_sums.len());
        let p = *p_of_gap.entry(a.abs_diff(b)).or_insert_with(tail);
        Pair { treatments, statistic, p, p_unadjusted: f64::NAN, better: winner(treatments, b.cmp(&a)) }
    };
    every_pair(doubled_sums.len()).map(test).collect()
}

fn wilcoxon_holm(scores: &[Vec<f64>]) -> Vec<Pair> {
    let test = |treatments: [u32; 2]| {
        let sums = signed_ranks(&scores[treatments[0] as usize], &scores[treatments[1] as usize]);
        let better = winner(treatments, sums.above.total_cmp(&sums.below));
        Pair { treatments, statistic: sums.above.min(sums.below), p: sums.p, p_unadjusted: sums.p, better }
    };
    let pairs: Vec<[u32; 2]> = every_pair(scores.len()).collect();
    let mut pairs: Vec<Pair> = pairs.into_par_iter().with_min_len(1 + 10_000 / scores[0].len()).map(test).collect();
    let adjusted = holm(&pairs.iter().map(|pair| pair.p_unadjusted).collect::<Vec<_>>());
    pairs.iter_mut().zip(adjusted).for_each(|(pair, p)| pair.p = p);
    pairs
}

/// Drops a treatment when one other is significantly better on some measure and ranks no worse on the rest.
/// The winner must also rank ahead on that measure, so there is no cycle and something is always kept.
pub fn kept(measures: &[Comparison]) -> Vec<bool> {
    let mut kept = vec![true; measures.first().map_or(0, |measure| measure.mean_ranks.len())];
    for measure in measures {
        for &Pair { treatments: [a, b], better, .. } in &measure.pairs {
            let Some(better) = better else { continue };
            let (better, worse) = (better as usize, (a + b - better) as usize);
            let lead = |measure: &Comparison| measure.mean_ranks[worse] - measure.mean_ranks[better];
            if lead(measure) > 0.0 && measures.iter().all(|other| lead(other) >= 0.0) {
                kept[worse] = false;
            }
        }
    }
    kept
}
