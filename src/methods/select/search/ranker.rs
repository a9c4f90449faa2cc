//! Orders columns by a score of their own, and keeps the best.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effort, Front, Outcome};
use crate::methods::select::{Scored, Subset};

/// Scores this close to 0 are what rounding leaves of 0.
const ROUNDING: f64 = 1e-12;

/// With neither setting, the columns that score above 0 are kept.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ranker {
    /// Keep at most this many columns.
    pub top: Option<usize>,
    /// Keep only columns that score above this.
    pub threshold: Option<f64>,
}

impl Ranker {
    /// The merit of the kept columns is their mean score.
    pub fn rank(&self, scores: &[f64]) -> Outcome {
        let score = |column: u32| Some(scores[column as usize]).filter(|score| score.abs() > ROUNDING).unwrap_or(0.0);
        let ranking: Vec<_> = ascending(scores).into_iter().rev().map(|column| (column, score(column))).collect();
        let threshold = self.threshold.unwrap_or(if self.top.is_some() { f64::NEG_INFINITY } else { 0.0 });
        let kept =
            &ranking[..ranking.partition_point(|&(_, score)| score > threshold).min(self.top.unwrap_or(usize::MAX))];
        let merit = kept.iter().fold(0.0, |sum, (_, score)| sum + score) / kept.len().max(1) as f64;
        let best = Scored { subset: Subset::of(scores.len(), kept.iter().map(|&(column, _)| column)), merit };
        Outcome {
            best,
            front: Front::default(),
            effort: Effort { subsets: scores.len(), columns: scores.len() },
            ranking,
        }
    }
}

/// The positions of `keys` in ascending order. Ties fall as they do in WEKA, whose sort is a median-of-three quicksort
/// (Sedgewick 1978); they decide which of several equal columns a `top` or a window takes.
pub(super) fn ascending(keys: &[f64]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..keys.len() as u32).collect();
    let key = |position: u32| keys[position as usize];
    let mut unsorted = vec![&mut order[..]];
    while let Some(part) = unsorted.pop() {
        let Some(last @ 1..) = part.len().checked_sub(1) else { continue };
        let middle = last / 2;
        for (low, high) in [(0, middle), (0, last), (middle, last)] {
            if key(part[low]) > key(part[high]) {
                part.swap(low, high);
            }
        }
        if part.len() <= 3 {
            continue;
        }
        part.swap(middle, last - 1);
        let (pivot, mut rising, mut falling) = (key(part[last - 1]), 0, last - 1);
        loop {
            (rising, falling) = (rising + 1, falling - 1);
            while key(part[rising]) < pivot {
                rising += 1;
            }
            while key(part[falling]) > pivot {
                falling -= 1;
            }
            if rising >= falling {
                break;
            }
            part.swap(rising, falling);
        }
        part.swap(rising, last - 1);
        let (below, rest) = part.split_at_mut(rising);
        unsorted.extend([below, &mut rest[1..]]);
    }
    order
}
