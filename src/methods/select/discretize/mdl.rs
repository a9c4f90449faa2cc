//! Supervised cuts by the minimum description length rule of Fayyad and Irani (1993).
//!
//! As in WEKA's evaluators, naming a cut costs the logarithm of the number of candidates, not of the rows.

use std::f64::consts::LN_2;

use super::between;
use super::sort::{Point, sorted};
use crate::methods::data::take;
use crate::methods::select::evaluate::entropy::{conditional_entropy, entropy, x_ln_x};

/// Cuts any number of columns against one class.
pub struct Mdl<'a> {
    rows: &'a [u32],
    /// The class of each of `rows`, and how many have each class.
    labels: Vec<u32>,
    counts: Vec<f64>,
    /// How much n ln n grows from each n to the next.
    growth: Vec<f64>,
    /// For each number of classes k, the bits that tell which classes lie on each side of a cut: log(3^k - 2).
    sides: Vec<f64>,
}

impl<'a> Mdl<'a> {
    /// Learns from `rows`, which ascend and all have a label below `classes`.
    pub fn new(labels: &[u32], classes: usize, rows: &'a [u32]) -> Self {
        let (labels, mut counts) = (take(labels, rows).to_vec(), vec![0.0; classes]);
        labels.iter().for_each(|&label| counts[label as usize] += 1.0);
        let mut previous = 0.0;
        let growth =
            (1..=rows.len()).map(|n| x_ln_x(n as f64)).map(|next| next - std::mem::replace(&mut previous, next));
        let sides = (0..=classes).map(|present| match libm::pow(3.0, present as f64) {
            f64::INFINITY => present as f64 * libm::log2(3.0),
            power => libm::log(power - 2.0) / LN_2,
        });
        Self { rows, labels, counts, growth: growth.collect(), sides: sides.collect() }
    }

    pub fn cuts(&self, values: &[f64]) -> Vec<f64> {
        let taken = (self.rows.len() < values.len()).then(|| take(values, self.rows));
        let values = taken.as_deref().unwrap_or(values);
        let all = values.iter().zip(&self.labels).map(|(&value, &class)| Point { value, class });
        let mut counts = self.counts.clone();
        let points = if values.iter().fold(false, |has_gap, value| has_gap | value.is_nan()) {
            all.clone().filter(|point| point.value.is_nan()).for_each(|point| counts[point.class as usize] -= 1.0);
            sorted(all.filter(|point| !point.value.is_nan()))
        } else {
            sorted(all)
        };

        let (mut cuts, mut ranges) = (Vec::new(), vec![(&points[..], counts)]);
        while let Some((range, counts)) = ranges.pop() {
            if let Some((at, mut below)) = self.split(range, &counts) {
                cuts.push(between(range[at - 1].value, range[at].value));
                let above = below.split_off(counts.len());
                ranges.extend([(&range[..at], below), (&range[at..], above)]);
            }
        }
        cuts.sort_unstable_by(f64::total_cmp);
        cuts
    }

    /// If the best cut of the sorted `points` pays for itself: how many lie below it, and both sides' class counts.
    fn split(&self, points: &[Point], counts: &[f64]) -> Option<(usize, Vec<f64>)> {
        let (size, classes) = (points.len() as f64, counts.len());
        let present = |counts: &[f64]| counts.iter().filter(|&&count| count > 0.0).count();
        if present(counts) < 2 {
            return None;
        }
        let (finalists, candidates) = self.finalists(points, counts);
        let (naming, sides) = (libm::log(candidates as f64) / LN_2, self.sides[present(counts)]);
        let (prior, coding) = (entropy(counts), |counts: &[f64]| present(counts) as f64 * entropy(counts));
        // Most columns of a wide table end here, a whole bit short even if both sides were pure.
        if finalists.first()?.saving / LN_2 + 1.0 < naming + sides - present(counts) as f64 * prior {
            return None;
        }

        let mut halves = [&vec![0.0; classes][..], counts].concat();
        let (mut lowest, mut best, mut moved) = (prior, None, 0);
        for Finalist { at, .. } in finalists {
            for point in &points[moved..at] {
                halves[point.class as usize] += 1.0;
                halves[classes + point.class as usize] -= 1.0;
            }
            moved = at;
            let remaining = conditional_entropy(&halves, classes);
            if remaining < lowest {
                (lowest, best) = (remaining, Some((at, halves.clone())));
            }
        }
        best.filter(|(_, halves)| {
            let delta = sides - (coding(counts) - coding(&halves[..classes]) - coding(&halves[classes..]));
            prior - lowest > (naming + delta) / size
        })
    }

    /// The places whose entropy is within rounding of the lowest, and the number of all places between unequal values.
    /// A running sum finds them in constant time for each row, whatever the number of classes.
    fn finalists(&self, points: &[Point], counts: &[f64]) -> (Vec<Finalist>, usize) {
        let size = points.len();
        let slack = 8.0 * f64::EPSILON * (size + counts.len()) as f64 * x_ln_x(size as f64);
        let mut sides: Vec<[u32; 2]> = counts.iter().map(|&count| [0, count as u32]).collect();
        let (mut finalists, mut candidates) = (Vec::with_capacity(8), 0);
        let (mut saving, mut highest) = (0.0, f64::NEG_INFINITY);
        let growth = &self.growth[..size];
        for (moved, pair) in points.windows(2).enumerate() {
            let [below, above] = &mut sides[pair[0].class as usize];
            *above -= 1;
            saving += (growth[*below as usize] - growth[*above as usize]) - (growth[moved] - growth[size - 1 - moved]);
            *below += 1;
            let is_candidate = pair[0].value < pair[1].value;
            candidates += usize::from(is_candidate);
            if std::hint::select_unpredictable(is_candidate, saving, f64::NAN) >= highest - slack {
                if saving > highest + slack {
                    finalists.clear();
                }
                highest = highest.max(saving);
                finalists.push(Finalist { at: moved + 1, saving });
            }
        }
        finalists.retain(|finalist| finalist.saving >= highest - slack);
        (finalists, candidates)
    }
}

struct Finalist {
    at: usize,
    /// Roughly the information that a cut there gains, in nats over all the rows.
    saving: f64,
}
