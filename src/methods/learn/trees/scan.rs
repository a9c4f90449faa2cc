//! Measures sixteen cuts at a time, in single precision.
//!
//! An amount of "information" is an entropy times the weight that it was measured on: a sum of x log x terms.

use std::sync::LazyLock;

use super::lanes::{Floats, LANES, Lanes, Portable, before, load};
use super::room;
use crate::methods::vectors::Vectors;

/// How far the logarithm of [`x_log_x`] can be off.
pub const LOG_ERROR: f32 = 1.2e-4;

/// Roughly x log2 x, and 0 at 0.
#[inline(always)]
pub fn x_log_x<L: Lanes>(lanes: L, x: Floats) -> Floats {
    // The minimax quartic for log2(1 + f) that is exact at both ends, which keeps the logarithm continuous.
    const COEFFICIENTS: [f32; 4] = [-0.082_130_7, 0.321_188_9, -0.677_784, 1.438_725_8];
    let (exponent, fraction) = lanes.decompose(x);
    let mut log = lanes.mul(lanes.splat(COEFFICIENTS[0]), fraction);
    for coefficient in &COEFFICIENTS[1..] {
        log = lanes.mul(lanes.add(log, lanes.splat(*coefficient)), fraction);
    }
    lanes.mul(x, lanes.add(exponent, log))
}

/// [`x_log_x`] of the whole numbers below 64.
pub fn small_terms() -> &'static [f32; 64] {
    static TERMS: LazyLock<[f32; 64]> =
        LazyLock::new(|| std::array::from_fn(|x| x_log_x(Portable::new(Vectors::chosen()), [x as f32; LANES])[0]));
    &TERMS
}

/// A class and its weight.
pub type Total = (u32, f32);

/// Rows in rising order, or bins of them. Cut i lies just above place i.
pub trait Run<L: Lanes> {
    /// Comes before the other calls for the places from `start`.
    #[inline(always)]
    fn advance(&mut self, _start: usize) {}

    /// The weight of `class`, which is number `slot` among the totals, at each place from `start`.
    fn weights(&mut self, start: usize, slot: usize, class: u32) -> Floats;

    /// Takes the information left after each cut from `start`, and the weight below it.
    fn visit(&mut self, start: usize, after: Floats, below: Floats);
}

/// Visits the first `cuts` cuts of `run`, and some more to fill the last vector. `terms` is [`small_terms`] if every
/// weight is whole. `sums` is scratch space.
#[inline(always)]
pub fn scan<L: Lanes>(
    lanes: L,
    run: &mut impl Run<L>,
    cuts: usize,
    totals: &[Total],
    total: f32,
    terms: Option<&[f32; 64]>,
    sums: &mut Vec<Floats>,
) {
    let sums = room(sums, 0, totals.len());
    match terms {
        Some(terms) if total < 64.0 => scan_with(lanes, run, cuts, totals, total, Some(terms), sums),
        _ => scan_with(lanes, run, cuts, totals, total, None, sums),
    }
}

#[inline(always)]
fn scan_with<L: Lanes>(
    lanes: L,
    run: &mut impl Run<L>,
    cuts: usize,
    totals: &[Total],
    total: f32,
    terms: Option<&[f32; 64]>,
    sums: &mut [Floats],
) {
    let mut start = 0;
    while start < cuts {
        run.advance(start);
        let (mut below, mut classes) = (lanes.splat(0.0), lanes.splat(0.0));
        for (slot, (&(class, total), sum)) in totals.iter().zip(&mut *sums).enumerate() {
            let carried = f32::from_bits(sum[LANES - 1].to_bits() * u32::from(start > 0));
            let running = lanes.add(lanes.running_sum(run.weights(start, slot, class)), lanes.splat(carried));
            (*sum, below) = (running, lanes.add(below, running));
            classes = lanes.add(classes, both_sides(lanes, running, total, terms));
        }
        run.visit(start, lanes.sub(both_sides(lanes, below, total, terms), classes), below);
        start += LANES;
    }
}

#[inline(always)]
fn both_sides<L: Lanes>(lanes: L, below: Floats, total: f32, terms: Option<&[f32; 64]>) -> Floats {
    let above = lanes.sub(lanes.splat(total), below);
    match terms {
        Some(terms) => lanes.add(lanes.look_up(terms, below), lanes.look_up(terms, above)),
        None => lanes.add(x_log_x(lanes, below), x_log_x(lanes, above)),
    }
}

/// The weights of consecutive groups of entries, such as the levels of a nominal column.
#[derive(Default)]
pub struct Groups {
    /// 0, then the total weight up to the end of each group.
    pub ends: Vec<f32>,
    pub count: usize,
}

impl Groups {
    #[inline(always)]
    pub fn clear(&mut self, most: usize) {
        (room(&mut self.ends, 0, most + 2 * LANES)[0], self.count) = (0.0, 0);
    }

    /// Ends a group at each lane of `mask`, given the total weight up to each lane.
    #[inline(always)]
    pub fn extend(&mut self, lanes: impl Lanes, mask: u16, running: Floats) {
        self.ends[self.count + 1..][..LANES].copy_from_slice(&lanes.compress(mask, running));
        self.count += mask.count_ones() as usize;
    }

    #[inline(always)]
    pub fn weights(&self) -> impl Iterator<Item = f32> {
        self.ends[..=self.count].array_windows().map(|[start, end]| end - start)
    }

    /// The sum of [`x_log_x`] over the groups, spread over the lanes.
    #[inline(always)]
    pub fn terms(&self, lanes: impl Lanes) -> Floats {
        let (mut start, mut sums) = (0, lanes.splat(0.0));
        while start < self.count {
            let terms = x_log_x(lanes, lanes.sub(load(&self.ends, start + 1), load(&self.ends, start)));
            sums = lanes.select(before(start, self.count), lanes.add(sums, terms), sums);
            start += LANES;
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_keeps_its_error_bound() {
        for x in (0..20_000).map(|step| libm::powf(1.001, step as f32) * 1e-4) {
            let term = x_log_x(Portable::new(Vectors::chosen()), [x; LANES])[0];
            assert!((term / x - libm::log2f(x)).abs() < LOG_ERROR, "{x}");
        }
        assert_eq!(small_terms()[..3], [0.0, 0.0, 2.0]);
    }
}
