//! Eight rows side by side. The count is the same for every instruction set, so the bits are too.

use std::hint::black_box;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16, f64x8, i64x8, mask64x8, u64x8};

pub const LANES: usize = 8;

/// One number for each of eight rows, on one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, values: f64x8<S>) {
        values.store_array(&mut self.0);
    }
}

#[inline(always)]
pub fn mask<S: Simd>(simd: S, bits: u8) -> mask64x8<S> {
    mask64x8::from_bitmask(simd, bits.into())
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Eight numbers of `row` from `start`, in double precision.
#[inline(always)]
pub fn widen<S: Simd>(simd: S, row: &[f32], start: usize) -> f64x8<S> {
    let values = f32x8::from_slice(simd, &row[start..start + LANES]);
    values.combine(values).widen().0
}

/// An 8 x 8 tile in single precision, two rows to a vector.
#[derive(Clone, Copy)]
pub struct Narrow<S: Simd>([f32x16<S>; LANES / 2]);

impl<S: Simd> Narrow<S> {
    #[inline(always)]
    pub fn new(simd: S, rows: &[f64x8<S>; LANES]) -> Self {
        let mut pairs = [f32x16::splat(simd, 0.0); LANES / 2];
        for (pair, rows) in pairs.iter_mut().zip(rows.as_chunks::<2>().0) {
            *pair = simd.narrow_f64x8(rows[0], rows[1]);
        }
        Self(pairs)
    }

    /// A perfect shuffle rotates the six bits of each position by one, so three of them swap row and column.
    #[inline(always)]
    pub fn transposed(mut self) -> Self {
        for _ in 0..3 {
            let [a, b, c, d] = self.0;
            let (low, high) = (a.interleave(c), b.interleave(d));
            self.0 = [low.0, low.1, high.0, high.1];
        }
        self
    }

    #[inline(always)]
    pub fn store(&self, row: usize, into: &mut [f32]) {
        let (even, odd) = self.0[row / 2].split();
        if row.is_multiple_of(2) { even } else { odd }.store_slice(&mut into[..LANES]);
    }
}

/// Replaces each x, which must not exceed 0, by 2^x, to a relative 4e-14; below `floor` (at least -1100), by 2^floor.
///
/// x = whole + rest, and 2^rest = 1 + rest * p(rest), where p interpolates at the 9 Chebyshev nodes of [-1/2, 1/2].
#[inline(always)]
pub fn exp2<S: Simd, const N: usize>(simd: S, values: &mut [f64x8<S>; N], floor: f64) {
    const TERMS: [f64; 10] = [
        1.0203115707778471e-7,
        1.3255224878668817e-6,
        1.5252686876393043e-5,
        0.00015403455852453838,
        0.0013333558178986627,
        0.009618129159402558,
        0.05550410866476082,
        0.2402265069581299,
        std::f64::consts::LN_2,
        1.0,
    ];
    // The power of two is made 2^100 too large and the polynomial as much too small, so both stay normal numbers.
    const SHRUNK: [f64; 10] = {
        let (mut terms, mut index) = (TERMS, 0);
        while index < terms.len() {
            terms[index] /= (1u128 << 100) as f64;
            index += 1;
        }
        terms
    };
    // Adding this rounds to a whole number, and leaves it in the low bits as a biased exponent.
    const ROUND: f64 = ((3u64 << 51) + 1023 + 100) as f64;

    let mut rounded = *values;
    for (value, rounded) in values.iter_mut().zip(&mut rounded) {
        let x = value.max(floor);
        *rounded = x + ROUND;
        *value = x - (*rounded - ROUND);
    }
    let mut sums = [f64x8::splat(simd, SHRUNK[0]); N];
    horner(&mut sums, values, &SHRUNK[1..]);
    for index in 0..N {
        let power: u64x8<S> = rounded[index].bitcast();
        values[index] = sums[index] * (power << 52).bitcast::<f64x8<S>>();
    }
}

/// The largest x that [`decay`] takes.
pub const DECAY_REACH: f64 = 1.125;

/// Replaces each value v by exp(-x), where x = `rate` * v is from 0 to [`DECAY_REACH`], to a relative 5e-14, in half
/// the operations of [`exp2`].
///
/// It is the 32nd power of a polynomial that interpolates exp(-x / 32) at 6 Chebyshev nodes, in a variable that is
/// stretched so that the leading coefficient is 1.
#[inline(always)]
pub fn decay<S: Simd, const N: usize>(values: &mut [f64x8<S>; N], rate: f64) {
    const STRETCH: f64 = -0.01195330261558263;
    const TERMS: [f64; 5] =
        [1.946155524274633, 2.9780693019045064, 3.41738743307806, 2.614340237582622, 0.9999999999999988];

    let mut sums = *values;
    for (value, sum) in values.iter_mut().zip(&mut sums) {
        *value *= rate * STRETCH;
        *sum = *value + TERMS[0];
    }
    horner(&mut sums, values, &TERMS[1..]);
    for _ in 0..black_box(5) {
        for sum in &mut sums {
            *sum *= *sum;
        }
    }
    *values = sums;
}

/// Each step covers all the vectors before the next begins, so that their long chains overlap. The compiler undoes that
/// if it can see how many steps there are.
#[inline(always)]
fn horner<S: Simd, const N: usize>(sums: &mut [f64x8<S>; N], values: &[f64x8<S>; N], terms: &[f64]) {
    for &term in &terms[..black_box(terms.len())] {
        for (sum, value) in sums.iter_mut().zip(values) {
            *sum = *sum * *value + term;
        }
    }
}

/// Finds the last position of the largest number in a run of vectors.
#[derive(Clone, Copy)]
pub struct Highest<S: Simd> {
    values: f64x8<S>,
    positions: i64x8<S>,
    next: i64x8<S>,
}

impl<S: Simd> Highest<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let next = i64x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        Self { values: f64x8::splat(simd, f64::NEG_INFINITY), positions: next, next }
    }

    #[inline(always)]
    pub fn see(&mut self, values: f64x8<S>) {
        self.positions = values.simd_ge(self.values).select(self.next, self.positions);
        self.values = self.values.max(values);
        self.next += LANES as i64;
    }

    #[inline(always)]
    pub fn overall(&self, simd: S) -> (f64, usize) {
        let highest = self.values.reduce_max();
        let positions = self.values.simd_eq(highest).select(self.positions, i64x8::splat(simd, 0));
        (highest, positions.reduce_max() as usize)
    }

    /// The highest number in each lane, and its position.
    #[inline(always)]
    pub fn by_lane(&self) -> impl Iterator<Item = (f64, usize)> + use<S> {
        self.values.to_array().into_iter().zip(self.positions.to_array().map(|position| position as usize))
    }
}
