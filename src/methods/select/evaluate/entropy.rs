//! Entropies of counts, in bits. The order of the sums is WEKA's, because exact ties decide cuts and ranks.

use std::f64::consts::LN_2;
use std::sync::LazyLock;

/// x ln x, and 0 at 0.
#[inline]
pub fn x_ln_x(x: f64) -> f64 {
    fn compute(x: f64) -> f64 {
        if x > 0.0 { x * libm::log(x) } else { 0.0 }
    }
    static WHOLE: LazyLock<Vec<f64>> = LazyLock::new(|| (0..4096).map(|n| compute(f64::from(n))).collect());
    match WHOLE.get(x as u32 as usize) {
        Some(&known) if f64::from(x as u32) == x => known,
        _ => compute(x),
    }
}

pub fn entropy(counts: &[f64]) -> f64 {
    conditional_entropy(counts, counts.len())
}

/// The entropy of a table's columns once its row is known. Each row has `width` cells.
pub fn conditional_entropy(cells: &[f64], width: usize) -> f64 {
    let (mut sum, mut total) = (0.0, 0.0);
    for row in cells.chunks(width.max(1)) {
        let mut in_row = 0.0;
        for &count in row {
            sum += x_ln_x(count);
            in_row += count;
        }
        sum -= x_ln_x(in_row);
        total += in_row;
    }
    bits(sum, total)
}

/// Turns a sum of n ln n terms over `total` rows into an entropy.
pub fn bits(sum: f64, total: f64) -> f64 {
    if total > 0.0 { -sum / (total * LN_2) } else { 0.0 }
}
