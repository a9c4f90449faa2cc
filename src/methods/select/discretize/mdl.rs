//! Supervised cuts by the minimum description length rule of Fayyad and Irani (1993).
//!
//! As in WEKA's evaluators, naming a cut costs the logarithm of the number of candidates, not of the rows.

use std::cmp::Ordering;
use std::f64::consts::LN_2;

use super::between;
use crate::methods::select::evaluate::entropy::{conditional_entropy, entropy, x_ln_x};

/// Cuts any number of columns against one class.
pub struct Mdl<'a> {
    rows: &'a [u32],
    labels: &'a [u32],
    classes: usize,
    /// How much n ln n grows from each n to the next.
    growth: Vec<f64>,
}

/// A known value and its row's class.
#[derive(Clone, Copy)]
struct Point {
    value: f64,
    class: u32,
}

impl<'a> Mdl<'a> {
    /// Learns from `rows`, which all have a label below `classes`.
    pub fn new(labels: &'a [u32], classes: usize, rows: &'a [u32]) -> Self {
        let growth = (0..rows.len()).map(|n| x_ln_x(n as f64 + 1.0) - x_ln_x(n as f64)).collect();
        Self { rows, labels, classes, growth }
    }

    pub fn cuts(&self, values: &[f64]) -> Vec<f64> {
        let mut points = Vec::with_capacity(self.rows.len());
        let all = self.rows.iter().map(|&row| Point { value: values[row as usize], class: self.labels[row as usize] });
        points.extend(all.filter(|point| !point.value.is_nan()));
        points.sort_unstable_by(|a, b| a.value.partial_cmp(&b.value).unwrap_or(Ordering::Equal));

        let (mut cuts, mut ranges) = (Vec::new(), vec![&points[..]]);
        while let Some(range) = ranges.pop() {
            if let Some(at) = self.split(range) {
                cuts.push(between(range[at - 1].value, range[at].value));
                ranges.extend([&range[..at], &range[at..]]);
            }
        }
        cuts.sort_unstable_by(f64::total_cmp);
        cuts
    }

    /// How many of the sorted `points` lie below their best cut, if that cut pays for itself.
    fn split(&self, points: &[Point]) -> Option<usize> {
        let mut counts = vec![0; self.classes];
        points.iter().for_each(|point| counts[point.class as usize] += 1);
        if counts.contains(&points.len()) {
            return None;
        }
        let (finalists, candidates) = self.finalists(points, &counts);

        let whole: Vec<f64> = counts.iter().map(|&count| count as f64).collect();
        let prior = entropy(&whole);
        let mut halves = [&vec![0.0; self.classes][..], &whole].concat();
        let (mut lowest, mut best, mut moved) = (prior, None, 0);
        for at in finalists {
            for point in &points[moved..at] {
                halves[point.class as usize] += 1.0;
                halves[self.classes + point.class as usize] -= 1.0;
            }
            moved = at;
            let remaining = conditional_entropy(&halves, self.classes);
            if remaining < lowest {
                (lowest, best) = (remaining, Some((at, halves.clone())));
            }
        }
        let (at, halves) = best?;

        let present = |counts: &[f64]| counts.iter().filter(|&&count| count > 0.0).count() as f64;
        let coding = |counts: &[f64]| present(counts) * entropy(counts);
        let (below, above) = halves.split_at(self.classes);
        let partitions = match libm::pow(3.0, present(&whole)) {
            f64::INFINITY => present(&whole) * libm::log2(3.0),
            power => libm::log(power - 2.0) / LN_2,
        };
        let delta = partitions - (coding(&whole) - coding(below) - coding(above));
        (prior - lowest > (libm::log(candidates as f64) / LN_2 + delta) / points.len() as f64).then_some(at)
    }

    /// The places whose entropy is within rounding of the lowest, and the number of all places between unequal values.
    /// A running sum finds them in constant time for each row, whatever the number of classes.
    fn finalists(&self, points: &[Point], counts: &[usize]) -> (Vec<usize>, usize) {
        let size = points.len();
        let slack = 8.0 * f64::EPSILON * (size + self.classes) as f64 * x_ln_x(size as f64);
        let mut sides: Vec<[usize; 2]> = counts.iter().map(|&count| [0, count]).collect();
        let (mut finalists, mut candidates) = (Vec::new(), 0);
        let (mut sum, mut lowest) = (0.0, f64::INFINITY);
        for (moved, pair) in points.windows(2).enumerate() {
            let [below, above] = &mut sides[pair[0].class as usize];
            *above -= 1;
            sum += self.growth[moved] - self.growth[size - 1 - moved] - (self.growth[*below] - self.growth[*above]);
            *below += 1;
            let is_candidate = pair[0].value < pair[1].value;
            candidates += usize::from(is_candidate);
            if is_candidate & (sum <= lowest + slack) {
                if sum < lowest - slack {
                    finalists.clear();
                }
                lowest = lowest.min(sum);
                finalists.push((moved + 1, sum));
            }
        }
        let close = finalists.into_iter().filter(|&(_, sum)| sum <= lowest + slack);
        (close.map(|(at, _)| at).collect(), candidates)
    }
}
