//! Wilcoxon's signed-rank test (1945), two-sided, with zero differences dropped; and Holm's correction (1979).

use super::distributions::normal_tail;
use super::ranks::{Computed, Ranks};

/// Up to this many non-zero differences the p-value is exact; above, it is the tie-corrected normal approximation.
const EXACT_UP_TO: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SignedRanks {
    /// The rank sum of the pairs in which the first sample is higher.
    pub above: f64,
    pub below: f64,
    pub p: f64,
}

pub fn signed_ranks(first: &[f64], second: &[f64]) -> SignedRanks {
    let differences = first.iter().zip(second).map(|(a, b)| Computed { value: a - b, scale: a.abs().max(b.abs()) });
    let (positive, sizes): (Vec<bool>, Vec<Computed>) = differences
        .filter(|difference| !difference.is_zero())
        .map(|difference| (difference.value > 0.0, Computed { value: difference.value.abs(), ..difference }))
        .unzip();
    let ranks = Ranks::of(&sizes);
    let sum = |sign| ranks.doubled.iter().zip(&positive).filter(|(_, is)| **is == sign).map(|(rank, _)| rank).sum();
    let (above, below): (u64, u64) = (sum(true), sum(false));
    SignedRanks { above: above as f64 / 2.0, below: below as f64 / 2.0, p: p_value(&ranks, above.min(below)) }
}

/// The least p-value that this many pairs can give.
pub fn smallest_p(pairs: usize) -> f64 {
    signed_ranks(&vec![1.0; pairs], &vec![0.0; pairs]).p
}

fn p_value(ranks: &Ranks, smaller_doubled_sum: u64) -> f64 {
    let count = ranks.doubled.len();
    let tail = if count <= EXACT_UP_TO {
        // patterns[s] counts the assignments of signs whose positive ranks add up to s.
        let mut patterns = vec![0u64; smaller_doubled_sum as usize + 1];
        patterns[0] = 1;
        for &rank in &ranks.doubled {
            for sum in (rank as usize..patterns.len()).rev() {
                patterns[sum] += patterns[sum - rank as usize];
            }
        }
        patterns.iter().sum::<u64>() as f64 / (1u64 << count) as f64
    } else {
        let n = count as f64;
        let variance = n * (n + 1.0) * (2.0 * n + 1.0) / 24.0 - ranks.ties / 48.0;
        normal_tail((n * (n + 1.0) / 4.0 - smaller_doubled_sum as f64 / 2.0) / variance.sqrt())
    };
    (2.0 * tail).min(1.0)
}

/// The p-values adjusted for having made all of these tests.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut floor: f64 = 0.0;
    for (smaller, &at) in order.iter().enumerate() {
        floor = floor.max(p_values[at] * (p_values.len() - smaller) as f64).min(1.0);
        adjusted[at] = floor;
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_error_breaks_no_tie() {
        let (first, second) = ([768.0, 594.0, 310.0, 120.0, 905.0], [763.0, 599.0, 305.0, 110.0, 905.0]);
        let shares = |scores: [f64; 5]| scores.map(|score| score / 1000.0);
        assert_eq!(signed_ranks(&first, &second), SignedRanks { above: 8.0, below: 2.0, p: 0.5 });
        assert_eq!(signed_ranks(&shares(first), &shares(second)), signed_ranks(&first, &second));
    }

    #[test]
    fn many_equal_differences_give_the_normal_sign_test() {
        // 40 rises and 20 falls of one size: z = (40 - 30) / sqrt(15).
        let first: Vec<f64> = (0..60).map(|pair| if pair < 40 { 1.0 } else { -1.0 }).collect();
        let expected = 2.0 * normal_tail(10.0 / 15f64.sqrt());
        assert!((signed_ranks(&first, &[0.0; 60]).p - expected).abs() < 1e-12);
    }
}
