//! Kernel values, for eight rows against eight others at a time.
//!
//! Sums run over the columns in table order. As in libsvm, training takes distances from norms and products, and
//! prediction takes them from differences.

use std::f64::consts::LOG2_E;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Shape;
use super::lanes::{LANES, exp2};
use super::points::Block;

/// Unbounded kernels are clipped here, so that they stay finite in single precision.
const LARGEST: f64 = 1e30;

#[derive(Clone, Copy, Debug, Default)]
pub struct Kernel {
    pub shape: Shape,
    pub gamma: f64,
    pub degree: u32,
    pub coef0: f64,
}

/// Vector `r` holds row `r` of one block against all the rows of the other.
pub type Tile<S> = [f64x8<S>; LANES];

impl Kernel {
    /// Values that will be rounded to single precision.
    #[inline(always)]
    pub fn training_tile<S: Simd>(&self, simd: S, rows: Block, others: Block) -> Tile<S> {
        let mut tile = sums::<S, false>(simd, rows, others);
        if self.shape != Shape::Rbf {
            return self.of_products(simd, tile);
        }
        let (half_norms, factor) = (others.half_norms.load(simd), -2.0 * self.gamma * LOG2_E);
        for (values, &half_norm) in tile.iter_mut().zip(&rows.half_norms.0) {
            // Rounding can leave a distance just below zero.
            *values = ((half_norms + half_norm - *values) * factor).min(0.0);
        }
        exp2(simd, &mut tile, -200.0);
        tile
    }

    #[inline(always)]
    pub fn prediction_tile<S: Simd>(&self, simd: S, rows: Block, others: Block) -> Tile<S> {
        if self.shape != Shape::Rbf {
            return self.of_products(simd, sums::<S, false>(simd, rows, others));
        }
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
                    let mut decay = [base.abs() * (-2.0 * LOG2_E)];
                    exp2(simd, &mut decay, -200.0);
                    *values = ((-decay[0] + 1.0) / (decay[0] + 1.0)).copysign(base);
                }
            }
            *values = values.max(-LARGEST).min(LARGEST);
        }
        tile
    }
}

/// Dot products, or squared distances if `APART`.
#[inline(always)]
fn sums<S: Simd, const APART: bool>(simd: S, rows: Block, others: Block) -> Tile<S> {
    let mut tile = [f64x8::splat(simd, 0.0); LANES];
    for ((values, others), &coded) in rows.columns.iter().zip(others.columns).zip(rows.coded) {
        let others = others.load(simd);
        if coded {
            for (sums, &code) in tile.iter_mut().zip(&values.0) {
                *sums = match APART {
                    true => others.simd_eq(code).select(*sums, *sums + 2.0),
                    false => others.simd_eq(code).select(*sums + 1.0, *sums),
                };
            }
        } else {
            for (sums, &value) in tile.iter_mut().zip(&values.0) {
                *sums += if APART { (others - value) * (others - value) } else { others * value };
            }
        }
    }
    tile
}
