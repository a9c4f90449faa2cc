//! Rows of a kernel matrix that is too large to keep, computed on demand within a budget of memory.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::gram::{Gram, Rows, half_diagonal};
use super::kernel::Kernel;
use super::lanes::{LANES, Narrow};
use super::points::Points;
use crate::methods::vectors;

/// The memory for one two-class problem's rows.
pub const BUDGET: usize = 128 << 20;
/// The solver asks for fewer than this at once.
const FEWEST_SLOTS: usize = 64;
/// Blocks times columns that are worth handing to another thread: about 10 microseconds for each block of new rows.
const JOB: usize = 8_000;
const ABSENT: u32 = u32::MAX;

pub struct Cache<'a> {
    kernel: &'a Kernel,
    points: &'a Points,
    half_diagonal: Vec<f64>,
    slot_of: Vec<u32>,
    slots: Vec<Slot>,
    capacity: usize,
    /// The oldest slot, which is the next to be reused.
    oldest: usize,
}

struct Slot {
    row: u32,
    values: Box<[f32]>,
}

impl<'a> Cache<'a> {
    pub fn new(kernel: &'a Kernel, points: &'a Points, budget: usize) -> Self {
        let mut halves = Vec::new();
        half_diagonal(kernel, points, &mut halves);
        let capacity = (budget / (size_of::<f32>() * halves.len())).max(FEWEST_SLOTS);
        let slot_of = vec![ABSENT; halves.len()];
        Self { kernel, points, half_diagonal: halves, slot_of, slots: Vec::new(), capacity, oldest: 0 }
    }

    /// Gives `row` a slot that none of `kept` has.
    fn assign(&mut self, row: u32, kept: &[u32]) {
        if self.slots.len() < self.capacity {
            self.slot_of[row as usize] = self.slots.len() as u32;
            self.slots.push(Slot { row, values: Box::default() });
            return;
        }
        while kept.contains(&self.slots[self.oldest].row) {
            self.oldest = (self.oldest + 1) % self.capacity;
        }
        let evicted = std::mem::replace(&mut self.slots[self.oldest].row, row);
        self.slot_of[evicted as usize] = ABSENT;
        self.slot_of[row as usize] = self.oldest as u32;
        self.oldest = (self.oldest + 1) % self.capacity;
    }

    /// Fills `targets` with the values of `rows` against the points from block `first` on.
    #[inline(always)]
    fn fill<S: Simd>(&self, simd: S, rows: &Points, first: usize, targets: &mut [&mut [f32]]) {
        for block in 0..targets[0].len() / LANES {
            for (index, targets) in targets.chunks_mut(LANES).enumerate() {
                let tile = self.kernel.training_tile(simd, rows.block(index), self.points.block(first + block));
                let tile = Narrow::new(simd, &tile);
                for row in 0..LANES {
                    if let Some(target) = targets.get_mut(row) {
                        tile.store(row, &mut target[block * LANES..]);
                    }
                }
            }
        }
    }
}

impl Rows for Cache<'_> {
    #[inline(always)]
    fn has(&self, row: u32) -> bool {
        self.slot_of[row as usize] != ABSENT
    }

    fn load(&mut self, rows: &[u32]) {
        let (mut missing, mut buffers) = (Vec::new(), Vec::new());
        for &row in rows {
            if !self.has(row) {
                self.assign(row, rows);
                let used = std::mem::take(&mut self.slots[self.slot_of[row as usize] as usize].values);
                buffers.push(if used.is_empty() { vec![0.0; self.slot_of.len()].into() } else { used });
                missing.push(row);
            }
        }
        if missing.is_empty() {
            return;
        }
        let (blocks, blocks_per_job) = (self.points.blocks(), JOB.div_ceil(self.points.columns() + 16));
        let mut jobs: Vec<Vec<&mut [f32]>> = (0..blocks.div_ceil(blocks_per_job)).map(|_| Vec::new()).collect();
        for buffer in &mut buffers {
            let pieces = buffer[..blocks * LANES].chunks_mut(blocks_per_job * LANES);
            jobs.iter_mut().zip(pieces).for_each(|(job, piece)| job.push(piece));
        }
        let points = self.points.take(&missing);
        jobs.par_iter_mut().enumerate().for_each(|(job, targets)| {
            dispatch!(vectors::level(), simd => self.fill(simd, &points, job * blocks_per_job, targets));
        });
        for (row, values) in missing.into_iter().zip(buffers) {
            self.slots[self.slot_of[row as usize] as usize].values = values;
        }
    }

    #[inline(always)]
    fn row(&self, row: u32) -> &[f32] {
        &self.slots[self.slot_of[row as usize] as usize].values
    }

    #[inline(always)]
    fn half_diagonal(&self) -> &[f64] {
        &self.half_diagonal
    }

    fn among(&self, rows: &[u32]) -> Gram {
        let mut gram = Gram::default();
        gram.compute(self.kernel, &self.points.take(rows));
        gram
    }
}
