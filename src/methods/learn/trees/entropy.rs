//! x log2 x, the term that every entropy is a sum of.

use std::borrow::Cow;
use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};
use std::sync::LazyLock;

/// Weights and gains closer than this count as equal.
pub const EPSILON: f64 = 1e-6;

/// One bit in the fixed point of [`table`]. Sums of whole numbers are exact, so their order does not matter.
pub const BIT: f64 = (1u64 << 28) as f64;

/// The highest count in the table that all fits share.
pub const TABULATED: usize = 1 << 13;

/// n log2 n in units of [`BIT`], for each n up to `most` at least.
pub fn table(most: usize) -> Cow<'static, [i64]> {
    static SHARED: LazyLock<Vec<i64>> = LazyLock::new(|| tabulate(TABULATED));
    if most <= TABULATED { Cow::Borrowed(&SHARED) } else { Cow::Owned(tabulate(most)) }
}

fn tabulate(most: usize) -> Vec<i64> {
    (0..=most).map(|count| (x_log_x(count as f64) * BIT + 0.5) as i64).collect()
}

/// x log2 x to 13 digits, and 0 below [`EPSILON`]. It has no branch or table, so loops over it vectorise.
#[inline(always)]
pub fn x_log_x(x: f64) -> f64 {
    // x = 2^exponent * mantissa with the mantissa near 1, where ln m = 2 artanh((m - 1) / (m + 1)) converges fast.
    let exponent = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub((exponent as u64) << 52));
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let (s2, s4) = (s * s, (s * s) * (s * s));
    let low = (2.0 + s2 * (2.0 / 3.0)) + s4 * (2.0 / 5.0 + s2 * (2.0 / 7.0));
    let high = (2.0 / 9.0 + s2 * (2.0 / 11.0)) + s4 * (2.0 / 13.0 + s2 * (2.0 / 15.0));
    let log = f64::from(exponent as i32) + (s * LOG2_E) * (low + (s4 * s4) * high);
    if x < EPSILON { 0.0 } else { x * log }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::methods::vectors::Vectors;

    #[test]
    fn is_accurate_and_the_same_at_every_width() {
        let xs: Vec<f64> = (0..4000).map(|step| libm::pow(1.01, f64::from(step)) * 2e-6).collect();
        let expected: Vec<f64> = xs.iter().map(|&x| x_log_x(x)).collect();
        for (&x, &term) in xs.iter().zip(&expected) {
            assert!((term / x - libm::log2(x)).abs() < 1e-13, "{x}");
        }
        for vectors in Vectors::available() {
            let mut terms = xs.clone();
            vectors.run(
                #[inline(always)]
                || terms.iter_mut().for_each(|x| *x = x_log_x(*x)),
            );
            assert_eq!(terms, expected, "{}", vectors.name());
        }
        assert_eq!([0.0, -1e-17, 1.0, 4.0].map(x_log_x), [0.0, 0.0, 0.0, 8.0]);
    }
}
