//! Sets aside rows that seem settled at a bound, on the schedule in section 5 of Chang and Lin (2011),
//! "LIBSVM: a library for support vector machines".
//!
//! A row that is set aside only loses its turn; its slope stays up to date. Once few rows remain, they are copied into
//! a smaller solver, and the others' slopes catch up when that returns.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::super::gram::{Gram, Rows};
use super::super::lanes::{Highest, LANES, mask, widen};
use super::{Solver, at, solve};
use crate::methods::vectors;

#[derive(Clone, Copy, Debug, Default)]
pub struct Schedule {
    period: usize,
    countdown: usize,
    /// Some rows are set aside.
    shrunk: bool,
    /// All rows have had their one second chance, near the end.
    reviewed: bool,
    /// This solver works on a copy of another's remaining rows.
    nested: bool,
    unused_steps: usize,
}

impl Schedule {
    pub fn new(rows: usize) -> Self {
        let period = rows.min(1000);
        Self { period, countdown: period + 1, ..Self::default() }
    }

    #[inline(always)]
    pub fn is_due(&mut self) -> bool {
        self.countdown -= 1;
        self.countdown == 0
    }
}

impl Solver {
    #[cold]
    pub(super) fn shrink(&mut self, rows: &mut impl Rows) {
        self.shrinking.countdown = self.shrinking.period;
        loop {
            let (highest, lowest) = (self.steepest, self.lowest_slope());
            if self.is_due_for_review(lowest) {
                if self.shrinking.nested {
                    // Only the outermost solver can review, so this one stops and hands back its steps.
                    self.shrinking.unused_steps = std::mem::take(&mut self.steps_left);
                    return;
                }
                self.shrinking.reviewed = true;
                self.restore();
            }
            // At an optimum every row would go, and there must always be one that can rise.
            if highest < lowest {
                return;
            }
            let remaining = self.set_aside(highest, lowest);
            // Copying costs the square of the rows that remain, and a small problem gains more from its lockstep.
            let few = (3 * self.blocks.len()).min(Gram::MAX_ROWS);
            if self.blocks.len() < 32 || !(2..=few).contains(&remaining) {
                return;
            }
            self.delegate(rows);
            if self.steps_left == 0 || !self.is_due_for_review(self.lowest_slope()) {
                return;
            }
        }
    }

    fn is_due_for_review(&self, lowest: f64) -> bool {
        !self.shrinking.reviewed && self.steepest - lowest <= 10.0 * self.limits.tolerance
    }

    /// When the remaining rows are optimal, brings back the others. Returns whether there were any.
    #[inline(always)]
    pub(super) fn reconsider(&mut self) -> bool {
        let again = self.shrinking.shrunk && !self.shrinking.nested;
        if again {
            self.restore();
            self.shrinking.countdown = 1;
        }
        again
    }

    /// Brings back every row.
    #[cold]
    fn restore(&mut self) {
        dispatch!(vectors::level(), simd => {
            for (block, weights) in self.blocks.iter_mut().zip(&self.weights) {
                let (weights, ceiling) = (weights.load(simd), if block.positive { self.limits.c } else { 0.0 });
                block.can_rise = weights.simd_lt(ceiling).to_bitmask() as u8 & block.present;
                block.can_fall = weights.simd_gt(ceiling - self.limits.c).to_bitmask() as u8 & block.present;
            }
        });
        self.shrinking.shrunk = false;
        self.choose_rising();
    }

    /// Sets aside the rows at a bound that could form no pair now, and counts the rest.
    fn set_aside(&mut self, highest: f64, lowest: f64) -> usize {
        let mut remaining = 0;
        dispatch!(vectors::level(), simd => {
            for (block, slopes) in self.blocks.iter_mut().zip(&self.slopes) {
                let slopes = slopes.load(simd);
                let too_low = slopes.simd_lt(lowest).to_bitmask() as u8 & !block.can_fall;
                let too_high = slopes.simd_gt(highest).to_bitmask() as u8 & !block.can_rise;
                (block.can_rise, block.can_fall) = (block.can_rise & !too_low, block.can_fall & !too_high);
                self.shrinking.shrunk |= block.can_rise | block.can_fall != block.present;
                remaining += (block.can_rise | block.can_fall).count_ones() as usize;
            }
        });
        self.choose_rising();
        remaining
    }

    fn choose_rising(&mut self) {
        (self.steepest, self.rising) = dispatch!(vectors::level(), simd => {
            let (none, mut steepest) = (fearless_simd::f64x8::splat(simd, f64::NEG_INFINITY), Highest::new(simd));
            for (block, slopes) in self.blocks.iter().zip(&self.slopes) {
                steepest.see(mask(simd, block.can_rise).select(slopes.load(simd), none));
            }
            steepest.overall(simd)
        });
    }

    /// Lets a smaller solver work on the remaining rows until they are optimal, or all rows are due for review.
    fn delegate(&mut self, rows: &mut impl Rows) {
        let mut remaining = Vec::new();
        self.each(|block| block.can_rise | block.can_fall, |position| remaining.push(position));
        let positive = remaining.partition_point(|position| self.blocks[position / LANES].positive) as u32;
        let gram = rows.among(&remaining.iter().map(|&position| self.row_at(position)).collect::<Vec<_>>());

        let mut inner = Self::default();
        inner.reset([0..positive, positive..remaining.len() as u32], self.limits);
        let mut places = Vec::new();
        inner.each(|block| block.present, |place| places.push(place));
        for (&position, &place) in remaining.iter().zip(&places) {
            inner.copy_row(place, self, position);
        }
        inner.choose_rising();
        inner.steps_left = self.steps_left;
        inner.shrinking = Schedule { countdown: self.shrinking.period + 1, nested: true, ..self.shrinking };
        solve(&mut [Some((&mut inner, &gram))]);

        let changes = remaining.iter().zip(&places).map(|(&position, &place)| {
            (self.row_at(position), at(&inner.weights, place) - at(&self.weights, position))
        });
        let (changed, changes): (Vec<u32>, Vec<f64>) = changes.filter(|&(_, change)| change != 0.0).unzip();
        for (changed, changes) in changed.chunks(2 * LANES).zip(changes.chunks(2 * LANES)) {
            rows.load(changed);
            changed.iter().zip(changes).for_each(|(&row, &change)| self.follow(rows.row(row), change));
        }
        for (&position, &place) in remaining.iter().zip(&places) {
            self.copy_row(position, &inner, place);
        }
        self.steps_left = inner.steps_left + inner.shrinking.unused_steps;
        self.choose_rising();
    }

    /// Takes a row's weight, its slope, and whether it is set aside.
    fn copy_row(&mut self, position: usize, source: &Self, place: usize) {
        self.set_weight(position, at(&source.weights, place));
        self.slopes[position / LANES].0[position % LANES] = at(&source.slopes, place);
        let (from, to) = (&source.blocks[place / LANES], &mut self.blocks[position / LANES]);
        if (from.can_rise | from.can_fall) >> (place % LANES) & 1 == 0 {
            to.can_rise &= !(1 << (position % LANES));
            to.can_fall &= !(1 << (position % LANES));
        }
    }

    /// Follows a `change` in the weight of the row whose values are `kernel`.
    fn follow(&mut self, kernel: &[f32], change: f64) {
        dispatch!(vectors::level(), simd => {
            for (block, slopes) in self.blocks.iter().zip(&mut self.slopes) {
                slopes.store(slopes.load(simd) - widen(simd, kernel, block.first_row as usize) * change);
            }
        });
    }
}
