//! Turns a column's information into its gain and ratio, and chooses among the columns.
//!
//! An amount of "information" here is an entropy times the weight that it was measured on, which makes it a sum of
//! x log x terms. Whole weights look those up, and fractional ones compute them.

use std::hint::select_unpredictable;

use super::C45;
use super::tree::Split;
use crate::methods::data::Feature;
use crate::methods::learn::trees::entropy::{BIT, EPSILON, x_log_x};

/// A column's best split.
#[derive(Clone, Copy, Debug, Default)]
pub struct Candidate {
    pub gain: f64,
    /// Negative if the column cannot be used.
    pub ratio: f64,
    pub threshold: f64,
}

pub const UNUSABLE: Candidate = Candidate { gain: 0.0, ratio: -1.0, threshold: 0.0 };

/// How a column is treated. It depends on all training rows, not only on a node's.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub index: u32,
    /// Whether its range is so small that any two different values can be separated.
    pub tiny: bool,
    /// Whether its gain enters the average.
    pub averaged: bool,
}

impl Column {
    /// Describes the `indices` of `features` for a training set of `rows` rows.
    pub fn describe(
        features: &[Feature],
        indices: &[u32],
        rows: usize,
        tiny: impl Fn(u32) -> bool,
    ) -> impl Iterator<Item = Self> {
        let many_valued = move |index: u32| match features[index as usize] {
            Feature::Numeric(_) => false,
            Feature::Nominal { levels, .. } => 0.3 * rows as f64 - (levels as f64) < EPSILON,
        };
        let all = indices.iter().all(|&index| many_valued(index));
        indices.iter().map(move |&index| Self { index, tiny: tiny(index), averaged: all || !many_valued(index) })
    }

    /// Its name in the memo.
    #[inline(always)]
    pub fn subject(&self) -> u64 {
        u64::from(self.tiny) << 32 | u64::from(self.index)
    }

    pub fn is_tiny(least: f64, most: f64) -> bool {
        most - least < 0.01
    }

    /// How far apart two values must be for a cut to go between them.
    pub fn gap(tiny: bool) -> f64 {
        if tiny { 0.0 } else { 1e-5 }
    }
}

/// The best gain ratio among the columns whose gain is at least average.
pub fn choose(columns: &[Column], candidates: &[Candidate]) -> Option<Split> {
    let (mut sum, mut count) = (0.0, 0u32);
    for (column, candidate) in columns.iter().zip(candidates) {
        let averaged = column.averaged & (candidate.ratio >= 0.0);
        sum += select_unpredictable(averaged, candidate.gain, 0.0);
        count += u32::from(averaged);
    }
    if count == 0 {
        return None;
    }
    let (least, mut best, mut ratio) = (sum / f64::from(count) - 1e-3, usize::MAX, 0.0);
    for (index, candidate) in candidates.iter().enumerate() {
        if (candidate.gain >= least) & (candidate.ratio - ratio > EPSILON) {
            (best, ratio) = (index, candidate.ratio);
        }
    }
    candidates.get(best).map(|candidate| Split { column: columns[best].index, threshold: candidate.threshold, rank: 0 })
}

/// What every column of one node is scored against.
pub struct Scorer<'a> {
    pub settings: &'a C45,
    /// n log n, up to the node's number of rows.
    pub table: &'a [i64],
    pub fractional: bool,
    pub class_weights: &'a [f64],
    pub total: f64,
}

/// The best cut of a numeric column.
pub struct Cut {
    /// How many rows are below it.
    pub place: usize,
    /// How many cuts it was chosen from.
    pub among: usize,
    /// The information that it gains.
    pub gained: f64,
    /// The sum of x log x over the branches and the missing weight.
    pub branches: f64,
}

impl Scorer<'_> {
    #[inline(always)]
    pub fn of_cut(&self, cut: &Cut, threshold: f64) -> Candidate {
        let charge = self.table[cut.among] as f64 / (BIT * cut.among as f64);
        let gained = cut.gained - if self.settings.mdl_correction { charge } else { 0.0 };
        if gained < EPSILON * self.total {
            UNUSABLE
        } else {
            Candidate { threshold, ..self.of_levels(gained, cut.branches) }
        }
    }

    /// `gained` and `branches` are as in a [`Cut`].
    #[inline(always)]
    pub fn of_levels(&self, gained: f64, branches: f64) -> Candidate {
        let gained = if gained.abs() < EPSILON { 0.0 } else { gained };
        let whole =
            if self.fractional { x_log_x(self.total) } else { self.table[self.total as u32 as usize] as f64 / BIT };
        let ratio = if (whole - branches).abs() < EPSILON { 0.0 } else { gained / (whole - branches) };
        Candidate { gain: gained / self.total, ratio: ratio.max(0.0), threshold: 0.0 }
    }

    /// The least weight on each side of a cut. A column needs twice as many rows.
    #[inline(always)]
    pub fn least_side(&self, known: f64) -> f64 {
        let (share, min_leaf) = (0.1 * known / self.class_weights.len() as f64, self.settings.min_leaf.get() as f64);
        match share {
            _ if share - min_leaf < EPSILON => min_leaf,
            _ if share - 25.0 > EPSILON => 25.0,
            _ => share,
        }
    }
}
