//! Rows of a kernel matrix that is too large to keep, computed on demand within a budget of memory.

use std::collections::VecDeque;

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
/// Blocks times their cost that are worth handing to another thread: about 10 microseconds.
const JOB: usize = 8_000;
const ABSENT: u32 = u32::MAX;

pub struct Cache<'a> {
    kernel: &'a Kernel,
    points: &'a Points,
    half_diagonal: Vec<f64>,
    /// The slots, end to end. Memory is taken only as they are first written.
    values: Vec<f32>,
    /// The length of a slot.
    stride: usize,
    slot_of: Vec<u32>,
    row_in: Vec<u32>,
    /// The next slot to be reused once all are taken.
    hand: usize,
    /// Most rows are used once, on their way to a bound. Reusing their slots first keeps the memory small and warm.
    released: VecDeque<u32>,
    /// A row that is needed again after its release is not released twice.
    was_released: Vec<bool>,
}

impl<'a> Cache<'a> {
    pub fn new(kernel: &'a Kernel, points: &'a Points, budget: usize) -> Self {
        let mut halves = Vec::new();
        half_diagonal(kernel, points, &mut halves);
        let stride = halves.len();
        let slots = (budget / (size_of::<f32>() * stride)).min(stride).max(FEWEST_SLOTS);
        Self {
            kernel,
            points,
            half_diagonal: halves,
            values: vec![0.0; slots * stride],
            stride,
            slot_of: vec![ABSENT; stride],
            row_in: Vec::new(),
            hand: 0,
            released: VecDeque::new(),
            was_released: vec![false; stride],
        }
    }

    /// A slot that none of the `kept` rows has, emptied.
    fn vacate(&mut self, kept: &[u32]) -> usize {
        loop {
            let slot = if let Some(row) = self.released.pop_front() {
                self.slot_of[row as usize] as usize
            } else if self.row_in.len() * self.stride < self.values.len() {
                self.row_in.push(ABSENT);
                return self.row_in.len() - 1;
            } else {
                self.hand = (self.hand + 1) % self.row_in.len();
                self.hand
            };
            if let Some(&row) = self.row_in.get(slot).filter(|row| !kept.contains(row)) {
                self.slot_of[row as usize] = ABSENT;
                return slot;
            }
        }
    }
}

/// Fills `targets` with the values of `rows` against the `points` from block `first` on.
#[inline(always)]
fn fill<S: Simd>(simd: S, kernel: &Kernel, rows: &Points, points: &Points, first: usize, targets: &mut [&mut [f32]]) {
    for block in 0..targets[0].len() / LANES {
        for (index, targets) in targets.chunks_mut(LANES).enumerate() {
            let tile = Narrow::new(simd, &kernel.training_tile(simd, rows.block(index), points.block(first + block)));
            for row in 0..LANES {
                if let Some(target) = targets.get_mut(row) {
                    tile.store(row, &mut target[block * LANES..]);
                }
            }
        }
    }
}

impl Rows for Cache<'_> {
    #[inline(always)]
    fn absent(&self, first: u32) -> u8 {
        let slots = self.slot_of[first as usize..][..LANES].iter().zip(0..);
        slots.fold(0, |bits, (&slot, lane)| bits | u8::from(slot == ABSENT) << lane)
    }

    fn load(&mut self, rows: &[u32]) {
        let mut missing = Vec::new();
        for &row in rows {
            if !self.has(row) {
                let slot = self.vacate(rows);
                (self.slot_of[row as usize], self.row_in[slot]) = (slot as u32, row);
                missing.push(row);
            }
        }
        if missing.is_empty() {
            return;
        }
        missing.sort_by_key(|&row| self.slot_of[row as usize]);
        let (blocks, blocks_per_job) = (self.points.blocks(), JOB.div_ceil(self.points.cost()));
        let mut jobs: Vec<Vec<&mut [f32]>> = (0..blocks.div_ceil(blocks_per_job)).map(|_| Vec::new()).collect();
        let (mut slots, mut next) = (self.values.chunks_mut(self.stride), 0);
        for slot in missing.iter().map(|&row| self.slot_of[row as usize] as usize) {
            let values = slots.nth(slot - std::mem::replace(&mut next, slot + 1)).unwrap_or_default();
            let pieces = values[..blocks * LANES].chunks_mut(blocks_per_job * LANES);
            jobs.iter_mut().zip(pieces).for_each(|(job, piece)| job.push(piece));
        }
        let missing = self.points.take(&missing);
        jobs.par_iter_mut().enumerate().for_each(|(job, targets)| {
            let first = job * blocks_per_job;
            dispatch!(vectors::level(), simd => fill(simd, self.kernel, &missing, self.points, first, targets));
        });
    }

    fn release(&mut self, row: u32) {
        if !std::mem::replace(&mut self.was_released[row as usize], true) {
            self.released.push_back(row);
        }
    }

    #[inline(always)]
    fn row(&self, row: u32) -> &[f32] {
        &self.values[self.slot_of[row as usize] as usize * self.stride..]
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
