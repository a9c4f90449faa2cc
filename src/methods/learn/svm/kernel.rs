//! Kernel values, for eight rows against eight others at a time.
//!
//! As in libsvm, training takes distances from norms and products.

use std::f64::consts::LOG2_E;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Shape;
use super::lanes::{DECAY_REACH, LANES, decay, exp2};
use super::points::Block;

/// Unbounded kernels are clipped here, so that they stay finite in single precision.
const LARGEST: f64 = 1e30;

#[derive(Clone, Copy, Debug, Default)]
pub struct Kernel {
    pub shape: Shape,
    pub gamma: f64,
    pub degree: u32,
    pub coef0: f64,
    /// Gamma times the squared distance is at most 1 between training rows, as it is under the default settings.
    pub near: bool,
}

/// Vector `r` holds row `r` of one block against all the rows of the other.
pub type Tile<S> = [f64x8<S>; LANES];

impl Kernel {
    /// The values between training rows, which will be rounded to single precision.
    #[inline(always)]
    pub fn training_tile<S: Simd>(&self, simd: S, rows: Block, others: Block) -> Tile<S> {
        let mut tile = sums::<S, false>(simd, rows, others);
        if self.shape != Shape::Rbf {
            return self.of_products(simd, tile);
        }
        to_half_distances(simd, &mut tile, rows, others);
        if self.near {
            decay(&mut tile, 2.0 * self.gamma);
            return tile;
        }
        for values in &mut tile {
            // Rounding can leave a distance below zero.
            *values = (*values * (-2.0 * self.gamma * LOG2_E)).min(0.0);
        }
        exp2(simd, &mut tile, -200.0);
        tile
    }

    /// The values between training `rows` and `others` of any range.
    #[inline(always)]
    pub fn prediction_tile<S: Simd>(&self, simd: S, rows: Block, others: Block) -> Tile<S> {
        if self.shape == Shape::Rbf && !self.near {
            return self.of_differences(simd, rows, others);
        }
        let mut tile = sums::<S, false>(simd, rows, others);
        if self.shape != Shape::Rbf {
            return self.of_products(simd, tile);
        }
        to_half_distances(simd, &mut tile, rows, others);
        let (distances, reach) = (tile, DECAY_REACH / (2.0 * self.gamma));
        let mut furthest = tile[0];
        for values in &tile[1..] {
            furthest = furthest.max(*values);
        }
        if furthest.simd_le(reach).all_true() {
            decay(&mut tile, 2.0 * self.gamma);
            return tile;
        }
        // Each value's own distance picks its formula, so that a row's neighbours in the block cannot change it.
        let mut far = self.of_differences(simd, rows, others);
        decay(&mut tile, 2.0 * self.gamma);
        for row in 0..LANES {
            far[row] = distances[row].simd_le(reach).select(tile[row], far[row]);
        }
        far
    }

    /// Differences stay accurate at any scale, and the smallest values can still decide a vote.
    #[inline(always)]
    fn of_differences<S: Simd>(&self, simd: S, rows: Block, others: Block) -> Tile<S> {
        let mut tile = sums::<S, true>(simd, rows, others);
        for values in &mut tile {
            *values *= -self.gamma * LOG2_E;
        }
        exp2(simd, &mut tile, -1100.0);
        tile
    }

    /// Each row against itself.
    #[inline(always)]
    pub fn diagonal<S: Simd>(&self, simd: S, rows: Block) -> f64x8<S> {
        match self.shape {
            Shape::Rbf => f64x8::splat(simd, 1.0),
            _ => self.of_products(simd, [rows.half_norms.load(simd) * 2.0; LANES])[0],
        }
    }

    #[inline(always)]
    fn of_products<S: Simd>(&self, simd: S, mut tile: Tile<S>) -> Tile<S> {
        for values in &mut tile {
            let mut base = *values * self.gamma + self.coef0;
            match self.shape {
                Shape::Linear | Shape::Rbf => {}
                Shape::Polynomial => {
                    *values = f64x8::splat(simd, 1.0);
                    for bit in 0..u32::BITS - self.degree.leading_zeros() {
                        if self.degree >> bit & 1 == 1 {
                            *values *= base;
                        }
                        base *= base;
                    }
                }
                Shape::Sigmoid => {
                    let mut tail = [base.abs() * (-2.0 * LOG2_E)];
                    exp2(simd, &mut tail, -200.0);
                    *values = ((-tail[0] + 1.0) / (tail[0] + 1.0)).copysign(base);
                }
            }
            *values = values.max(-LARGEST).min(LARGEST);
        }
        tile
    }
}

/// Turns dot products into half the squared distances.
#[inline(always)]
fn to_half_distances<S: Simd>(simd: S, tile: &mut Tile<S>, rows: Block, others: Block) {
    for (values, &half_norm) in tile.iter_mut().zip(&rows.half_norms.0) {
        *values = others.half_norms.load(simd) + half_norm - *values;
    }
}

/// Dot products, or squared distances if `APART`.
#[inline(always)]
fn sums<S: Simd, const APART: bool>(simd: S, rows: Block, others: Block) -> Tile<S> {
    let mut tile = [f64x8::splat(simd, 0.0); LANES];
    for (values, others) in rows.numbers.iter().zip(others.numbers) {
        let others = others.load(simd);
        for (sums, &value) in tile.iter_mut().zip(&values.0) {
            *sums += if APART { (others - value) * (others - value) } else { others * value };
        }
    }
    for (words, others) in rows.words.iter().zip(others.words) {
        let others = others.load(simd).to_bits();
        for (sums, word) in tile.iter_mut().zip(&words.0) {
            let bits = if APART { others ^ word.to_bits() } else { others & word.to_bits() };
            *sums += bits.count_ones().to_float::<f64x8<S>>();
        }
    }
    for (codes, others) in rows.codes.iter().zip(others.codes) {
        let others = others.load(simd);
        for (sums, &code) in tile.iter_mut().zip(&codes.0) {
            *sums = match APART {
                true => others.simd_eq(code).select(*sums, *sums + 2.0),
                false => others.simd_eq(code).select(*sums + 1.0, *sums),
            };
        }
    }
    tile
}
