//! Measures sixteen cuts at a time, in single precision.
//!
//! An amount of "information" is an entropy times the weight that it was measured on: a sum of x log x terms.

use std::sync::LazyLock;

use super::lanes::{Floats, LANES, Lanes, Portable, Words, before, load};
use super::room;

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
fn small_terms() -> &'static [f32; 64] {
    static TERMS: LazyLock<[f32; 64]> =
        LazyLock::new(|| std::array::from_fn(|x| x_log_x(Portable, [x as f32; LANES])[0]));
    &TERMS
}

/// A class and its weight.
pub type Total = (u32, f32);

/// Rows in rising order, or bins of them. Cut i lies just above place i.
pub trait Run<L: Lanes> {
    /// Whether it has [`Self::packed`].
    const PACKS: bool = false;

    /// Comes before the other calls for the places from `start`.
    #[inline(always)]
    fn advance(&mut self, _start: usize) {}

    /// The weight of `class`, which is number `slot` among the totals, at each place from `start`.
    fn weights(&mut self, start: usize, slot: usize, class: u32) -> Floats;

    /// The whole weight at each place from `start`, in the byte of its class and in the top byte.
    #[inline(always)]
    fn packed(&self, _start: usize) -> Words {
        [0; LANES]
    }

    /// Takes the information left after each cut from `start`, and the weight below it.
    fn visit(&mut self, start: usize, after: Floats, below: Floats);
}

/// The quickest way to scan the rows of a node.
#[derive(Clone, Copy, Default)]
pub struct Method {
    /// [`small_terms`], if they cover every weight.
    terms: Option<&'static [f32; 64]>,
    /// If so, and no class is past the third, a byte for each class's weight and the total in the top one; else 0.
    packed: u32,
}

impl Method {
    #[inline(always)]
    pub fn new(totals: &[Total], total: f32, whole: bool) -> Self {
        let terms = (whole && total < 64.0).then(small_terms);
        let pack = |packed: u32, &(class, weight): &Total| packed | (weight as i32 as u32) << (8 * class);
        let packs = terms.is_some() && totals.last().is_some_and(|last| last.0 < 3);
        Self { terms, packed: if packs { totals.iter().fold((total as i32 as u32) << 24, pack) } else { 0 } }
    }

    #[inline(always)]
    pub fn information(self, lanes: impl Lanes, totals: &[Total], total: f32) -> f32 {
        let mut information = self.term(lanes, total);
        for &(_, weight) in totals {
            information -= self.term(lanes, weight);
        }
        information
    }

    /// [`x_log_x`] of one weight.
    #[inline(always)]
    fn term(self, lanes: impl Lanes, weight: f32) -> f32 {
        match self.terms {
            Some(terms) => terms[weight as i32 as usize % 64],
            None => x_log_x(lanes, lanes.splat(weight))[0],
        }
    }
}

/// Visits the first `cuts` cuts of `run`, and some more to fill the last vector. `sums` is scratch space.
/// Every method gives the same bits.
#[inline(always)]
pub fn scan<L: Lanes, R: Run<L>>(
    lanes: L,
    run: &mut R,
    cuts: usize,
    totals: &[Total],
    total: f32,
    method: Method,
    sums: &mut Vec<Floats>,
) {
    match (method.terms, if R::PACKS { method.packed } else { 0 }) {
        (None, _) => scan_with(lanes, run, cuts, totals, total, None, room(sums, 0, totals.len())),
        (terms, 0) => scan_with(lanes, run, cuts, totals, total, terms, room(sums, 0, totals.len())),
        (Some(terms), packed @ ..0x2000_0000) => scan_packed::<L, 32>(lanes, run, cuts, packed, terms),
        (Some(terms), packed) => scan_packed::<L, 64>(lanes, run, cuts, packed, terms),
    }
}

/// One running sum serves three classes and their total, which is below `N`.
#[inline(always)]
fn scan_packed<L: Lanes, const N: usize>(lanes: L, run: &mut impl Run<L>, cuts: usize, totals: u32, terms: &[f32; 64]) {
    let (mut start, mut sides) = (0, [[0; LANES]; 2]);
    while start < cuts {
        sides = lanes.count_on(run.packed(start), sides[0], totals);
        let mut bytes = [lanes.splat(0.0); 4];
        for (shift, both) in [0, 8, 16, 24].into_iter().zip(&mut bytes) {
            *both = lanes.add(lanes.look_up::<N>(terms, sides[0], shift), lanes.look_up::<N>(terms, sides[1], shift));
        }
        let classes = lanes.add(lanes.add(bytes[0], bytes[1]), bytes[2]);
        run.visit(start, lanes.sub(bytes[3], classes), lanes.field(sides[0], 24, 255));
        start += LANES;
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
        Some(terms) => lanes
            .add(lanes.look_up::<64>(terms, lanes.whole(below), 0), lanes.look_up::<64>(terms, lanes.whole(above), 0)),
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
            let term = x_log_x(Portable, [x; LANES])[0];
            assert!((term / x - libm::log2f(x)).abs() < LOG_ERROR, "{x}");
        }
        assert_eq!(small_terms()[..3], [0.0, 0.0, 2.0]);
    }
}
