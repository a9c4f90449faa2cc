//! The kernel's values between training rows, in single precision as libsvm keeps them.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::kernel::Kernel;
use super::lanes::{LANES, Narrow};
use super::points::Points;
use crate::methods::vectors;

/// Where the solver gets rows of the kernel matrix. Both sources give the same bits.
pub trait Rows {
    /// A bit for each of the eight rows from `first` on that cannot be read without [`Self::load`].
    fn absent(&self, first: u32) -> u8;

    #[inline(always)]
    fn has(&self, row: u32) -> bool {
        self.absent(row) & 1 == 0
    }

    /// Makes all these rows readable, until the next call.
    fn load(&mut self, rows: &[u32]);

    /// Tells that `row` will probably not be needed again.
    #[inline(always)]
    fn release(&mut self, _row: u32) {}

    /// A row, followed by at least eight spare finite numbers.
    fn row(&self, row: u32) -> &[f32];

    /// Half of each row's value against itself, unrounded and padded likewise.
    fn half_diagonal(&self) -> &[f64];

    /// The whole matrix among these rows.
    fn among(&self, rows: &[u32]) -> Gram;
}

/// A whole kernel matrix.
#[derive(Debug, Default)]
pub struct Gram {
    values: Vec<f32>,
    /// Where the first row starts, on a cache line.
    start: usize,
    stride: usize,
    half_diagonal: Vec<f64>,
}

impl Gram {
    /// The most rows whose whole matrix is kept: 16 MiB.
    pub const MAX_ROWS: usize = 2048;

    pub fn compute(&mut self, kernel: &Kernel, points: &Points) {
        self.resize(points.blocks());
        half_diagonal(kernel, points, &mut self.half_diagonal);
        dispatch!(vectors::level(), simd => self.fill(simd, kernel, points));
    }

    fn resize(&mut self, blocks: usize) {
        // An odd stride spreads a column over all the cache's sets.
        self.stride = (blocks | 1) * LANES;
        let length = blocks * LANES * self.stride + 3 * LANES;
        if self.values.len() < length {
            self.values = vec![0.0; length];
        }
        self.start = self.values.as_ptr().addr().wrapping_neg() % 64 / size_of::<f32>();
    }

    /// Computes one triangle and mirrors it.
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, kernel: &Kernel, points: &Points) {
        let (values, stride) = (&mut self.values[self.start..], self.stride);
        for down in 0..points.blocks() {
            for across in 0..=down {
                let tile = Narrow::new(simd, &kernel.training_tile(simd, points.block(down), points.block(across)));
                let mirror = tile.transposed();
                for row in 0..LANES {
                    tile.store(row, &mut values[(down * LANES + row) * stride + across * LANES..]);
                    mirror.store(row, &mut values[(across * LANES + row) * stride + down * LANES..]);
                }
            }
        }
    }
}

pub fn half_diagonal(kernel: &Kernel, points: &Points, halves: &mut Vec<f64>) {
    halves.resize((points.blocks() + 1) * LANES, 0.0);
    dispatch!(vectors::level(), simd => {
        for block in 0..points.blocks() {
            (kernel.diagonal(simd, points.block(block)) * 0.5).store_slice(&mut halves[block * LANES..][..LANES]);
        }
    });
}

impl Rows for &Gram {
    #[inline(always)]
    fn absent(&self, _: u32) -> u8 {
        0
    }

    fn load(&mut self, _: &[u32]) {}

    #[inline(always)]
    fn row(&self, row: u32) -> &[f32] {
        &self.values[self.start + row as usize * self.stride..]
    }

    #[inline(always)]
    fn half_diagonal(&self) -> &[f64] {
        &self.half_diagonal
    }

    fn among(&self, rows: &[u32]) -> Gram {
        let halves = rows.iter().map(|&row| self.half_diagonal[row as usize]).chain([0.0; LANES]);
        let mut gram = Gram { half_diagonal: halves.collect(), ..Gram::default() };
        gram.resize(rows.len().div_ceil(LANES));
        for (target, &row) in gram.values[gram.start..].chunks_mut(gram.stride).zip(rows) {
            let source = self.row(row);
            target.iter_mut().zip(rows).for_each(|(target, &other)| *target = source[other as usize]);
        }
        gram
    }
}
