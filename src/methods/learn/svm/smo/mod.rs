//! Solves one two-class C-SVC by sequential minimal optimisation, with the second-order choice of pairs in
//! Fan, Chen and Lin (2005), "Working set selection using second order information for training SVM".
//!
//! With y = +1 or -1 and the weights w = y * alpha, the dual problem is
//!
//! ```text
//! maximise  y'w - w'Kw / 2   where  sum(w) = 0,  0 <= w <= C if y = +1,  -C <= w <= 0 if y = -1.
//! ```
//!
//! Its slope is y - Kw. Each step moves weight to the steepest row that can rise, from the row that can fall with the
//! greatest gain; the later row wins a tie. It ends when their slopes cannot differ by the tolerance.

mod shrink;

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::gram::Rows;
use super::lanes::{Highest, LANES, Lanes, mask, ones, widen};
use crate::methods::vectors;

/// How many problems can be solved together.
pub const LOCKSTEP: usize = 16;
/// Stands in for a curvature that is not positive.
const FLAT: f64 = 1e-12;

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub c: f64,
    pub tolerance: f64,
}

/// One problem's state. A position is a block's number times eight, plus a lane.
#[derive(Debug, Default)]
pub struct Solver {
    limits: Limits,
    blocks: Vec<Block>,
    slopes: Vec<Lanes>,
    weights: Vec<Lanes>,
    /// The position that rises in the next step, and its slope.
    rising: usize,
    steepest: f64,
    /// Its partner, and what they gain.
    falling: usize,
    gain: f64,
    /// At the end, the lowest slope of a row that can fall.
    lowest: f64,
    /// The last step's changes to the rising and the falling weight.
    moved: (f64, f64),
    steps_left: usize,
    shrinking: shrink::Schedule,
}

/// Up to eight neighbouring rows of one class. The masks have a bit for each lane.
#[derive(Clone, Copy, Debug, Default)]
struct Block {
    first_row: u32,
    positive: bool,
    present: u8,
    /// Rows that shrinking has set aside are in neither of these.
    can_rise: u8,
    can_fall: u8,
}

/// Solves up to [`LOCKSTEP`] problems. One step is a chain of operations that each wait for the last, so the problems
/// take each link in turn, and the processor overlaps them.
pub fn solve<R: Rows>(problems: &mut [Option<(&mut Solver, R)>]) {
    dispatch!(vectors::level(), simd => solve_with(simd, problems));
}

#[inline(always)]
fn solve_with<S: Simd, R: Rows>(simd: S, mut problems: &mut [Option<(&mut Solver, R)>]) {
    let mut candidates = [Highest::new(simd); LOCKSTEP];
    while !problems.is_empty() {
        for ((solver, rows), gains) in problems.iter_mut().flatten().zip(&mut candidates) {
            if solver.shrinking.is_due() {
                solver.shrink(rows);
            }
            *gains = solver.gains(simd, rows);
        }
        for ((solver, _), gains) in problems.iter_mut().flatten().zip(&candidates) {
            (solver.gain, solver.falling) = gains.overall(simd);
        }
        let mut index = 0;
        while let Some(problem) = problems.get_mut(index) {
            if let Some((solver, rows)) = problem
                && (solver.is_far() || solver.goes_on(rows))
            {
                solver.step(simd, rows);
                index += 1;
            } else {
                problems.swap(index, problems.len() - 1);
                problems.split_off_last_mut();
            }
        }
        for ((solver, rows), slopes) in problems.iter_mut().flatten().zip(&mut candidates) {
            *slopes = solver.update_slopes(simd, rows);
        }
        for ((solver, _), slopes) in problems.iter_mut().flatten().zip(&candidates) {
            (solver.steepest, solver.rising) = slopes.overall(simd);
        }
    }
}

impl Solver {
    /// Starts on these two ranges of kernel rows, of which the first is the positive class.
    pub fn reset(&mut self, classes: [Range<u32>; 2], limits: Limits) {
        self.blocks.clear();
        self.slopes.clear();
        for (rows, positive) in classes.iter().zip([true, false]) {
            for first_row in rows.clone().step_by(LANES) {
                let present = u8::MAX >> (first_row + LANES as u32).saturating_sub(rows.end);
                let (can_rise, can_fall) = if positive { (present, 0) } else { (0, present) };
                self.blocks.push(Block { first_row, positive, present, can_rise, can_fall });
                self.slopes.push(Lanes([if positive { 1.0 } else { -1.0 }; LANES]));
            }
        }
        self.weights.clear();
        self.weights.resize(self.blocks.len(), Lanes::default());
        let rows = classes[0].len() + classes[1].len();
        (self.limits, self.rising, self.steepest) = (limits, classes[0].len().saturating_sub(1), 1.0);
        (self.steps_left, self.shrinking) = ((100 * rows).max(10_000_000), shrink::Schedule::new(rows));
    }

    #[inline(always)]
    fn row_at(&self, position: usize) -> u32 {
        self.blocks[position / LANES].first_row + (position % LANES) as u32
    }

    /// Whether the chosen pair shows by itself that the optimum is still far, as it nearly always does.
    #[inline(always)]
    fn is_far(&self) -> bool {
        let gap = self.steepest - at(&self.slopes, self.falling);
        self.gain > 0.0 && gap >= self.limits.tolerance && self.steps_left > 0
    }

    /// The full test of whether to take another step. It may choose another pair for it.
    #[inline(never)]
    fn goes_on(&mut self, rows: &mut impl Rows) -> bool {
        loop {
            self.lowest = self.lowest_slope();
            if self.steepest - self.lowest >= self.limits.tolerance && self.steps_left > 0 {
                return true;
            }
            if !self.reconsider() {
                return false;
            }
            (self.gain, self.falling) = dispatch!(vectors::level(), simd => self.gains(simd, rows).overall(simd));
        }
    }

    /// What each row that can fall would gain as the rising row's partner.
    #[inline(always)]
    fn gains<S: Simd>(&self, simd: S, rows: &mut impl Rows) -> Highest<S> {
        let rising = self.row_at(self.rising);
        if !rows.has(rising) {
            self.load(simd, rows, &[rising]);
        }
        let (kernel, halves) = (rows.row(rising), rows.half_diagonal());
        let (zero, mut gains) = (f64x8::splat(simd, 0.0), Highest::new(simd));
        let half = halves[rising as usize];
        for (block, slopes) in self.blocks.iter().zip(&self.slopes) {
            let start = block.first_row as usize;
            let gaps = (f64x8::splat(simd, self.steepest) - slopes.load(simd)).max(zero);
            let gaps = mask(simd, block.can_fall).select(gaps, zero);
            let selves = f64x8::from_slice(simd, &halves[start..start + LANES]) + half;
            gains.see(gaps * gaps / (selves - widen(simd, kernel, start)).max(FLAT / 2.0));
        }
        gains
    }

    /// Moves the pair's weights to their best values within the bounds.
    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, rows: &mut impl Rows) {
        let (rising, falling) = (self.row_at(self.rising), self.row_at(self.falling));
        if !rows.has(falling) {
            self.load(simd, rows, &[rising, falling]);
        }
        let halves = rows.half_diagonal();
        let between = f64::from(rows.row(rising)[falling as usize]);
        let curvature = 2.0 * (halves[rising as usize] + halves[falling as usize] - between);
        let change = (self.steepest - at(&self.slopes, self.falling)) / pick(curvature > FLAT, curvature, FLAT);

        let (old_up, old_down) = (at(&self.weights, self.rising), at(&self.weights, self.falling));
        let (up, down, sum) = (old_up + change, old_down - change, old_up + old_down);
        let (ceiling, floor) = (self.bounds(self.rising).1, self.bounds(self.falling).0);
        let ceiling_is_nearer = sum > ceiling + floor;
        let clipped = select_unpredictable(ceiling_is_nearer, up > ceiling, down < floor);
        let up = pick(clipped, pick(ceiling_is_nearer, ceiling, sum - floor), up);
        let down = pick(clipped, pick(ceiling_is_nearer, sum - ceiling, floor), down);

        self.set_weight(self.rising, up);
        self.set_weight(self.falling, down);
        self.moved = (up - old_up, down - old_down);
        self.steps_left -= 1;
        if up >= ceiling {
            rows.release(rising);
        }
        if down <= floor {
            rows.release(falling);
        }
    }

    #[inline(always)]
    fn bounds(&self, position: usize) -> (f64, f64) {
        let ceiling = pick(self.blocks[position / LANES].positive, self.limits.c, 0.0);
        (ceiling - self.limits.c, ceiling)
    }

    #[inline(always)]
    fn set_weight(&mut self, position: usize, weight: f64) {
        let ((floor, ceiling), lane) = (self.bounds(position), position % LANES);
        self.weights[position / LANES].0[lane] = weight;
        let block = &mut self.blocks[position / LANES];
        block.can_rise = block.can_rise & !(1 << lane) | u8::from(weight < ceiling) << lane;
        block.can_fall = block.can_fall & !(1 << lane) | u8::from(weight > floor) << lane;
    }

    /// Follows the last step in every slope, and finds the next rising row on the way.
    #[inline(always)]
    fn update_slopes<S: Simd>(&mut self, simd: S, rows: &impl Rows) -> Highest<S> {
        let (up, down) = (rows.row(self.row_at(self.rising)), rows.row(self.row_at(self.falling)));
        let (none, mut steepest) = (f64x8::splat(simd, f64::NEG_INFINITY), Highest::new(simd));
        let moved = self.moved;
        for (block, slopes) in self.blocks.iter().zip(&mut self.slopes) {
            let start = block.first_row as usize;
            let updated = slopes.load(simd) - (widen(simd, up, start) * moved.0 + widen(simd, down, start) * moved.1);
            slopes.store(updated);
            steepest.see(mask(simd, block.can_rise).select(updated, none));
        }
        steepest
    }

    /// Loads the `needed` rows, and with them the absent ones that are likeliest to be chosen soon: a tile of rows
    /// costs little more than one.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, rows: &mut impl Rows, needed: &[u32]) {
        let none = f64x8::splat(simd, f64::NEG_INFINITY);
        let (mut steepest, is_falling) = (Highest::new(simd), needed.len() > 1);
        for (block, slopes) in self.blocks.iter().zip(&self.slopes) {
            let (able, sign) = if is_falling { (block.can_fall, -1.0) } else { (block.can_rise, 1.0) };
            let able = able & rows.absent(block.first_row);
            steepest.see(mask(simd, able).select(slopes.load(simd) * sign, none));
        }
        let likely = steepest.by_lane().filter(|(slope, _)| slope.is_finite());
        let mut wanted = needed.to_vec();
        wanted.extend(likely.map(|(_, position)| self.row_at(position)).filter(|row| !needed.contains(row)));
        wanted.truncate(LANES + needed.len() - 1);
        rows.load(&wanted);
    }

    /// Calls `visit` with each position whose bit `select` sets, in order.
    #[inline(always)]
    fn each(&self, select: impl Fn(&Block) -> u8, mut visit: impl FnMut(usize)) {
        for (word, blocks) in self.blocks.chunks(8).enumerate() {
            let bits = blocks.iter().rev().fold(0, |bits, block| bits << LANES | u64::from(select(block)));
            ones(bits).for_each(|bit| visit(word * 64 + bit));
        }
    }

    /// Gives `visit` each support vector's kernel row and weight, in order.
    pub fn support(&self, mut visit: impl FnMut(u32, f64)) {
        let off_zero = |block: &Block| if block.positive { block.can_fall } else { block.can_rise };
        self.each(off_zero, |position| visit(self.row_at(position), at(&self.weights, position)));
    }

    /// What is added to every decision: the mean slope of the rows between their bounds, or else the middle of its range.
    pub fn bias(&self) -> f64 {
        let (mut sum, mut count) = (0.0, 0.0);
        self.each(
            |block| block.can_rise & block.can_fall,
            |free| (sum, count) = (sum + at(&self.slopes, free), count + 1.0),
        );
        if count > 0.0 { sum / count } else { (self.steepest + self.lowest) / 2.0 }
    }

    /// Among the rows that can fall.
    fn lowest_slope(&self) -> f64 {
        dispatch!(vectors::level(), simd => {
            let mut lowest = f64x8::splat(simd, f64::INFINITY);
            for (block, slopes) in self.blocks.iter().zip(&self.slopes) {
                lowest = mask(simd, block.can_fall).select(lowest.min(slopes.load(simd)), lowest);
            }
            lowest.reduce_min()
        })
    }
}

#[inline(always)]
fn at(lanes: &[Lanes], position: usize) -> f64 {
    lanes[position / LANES].0[position % LANES]
}

/// A choice without a branch, which here would be mispredicted half the time.
#[inline(always)]
fn pick(condition: bool, yes: f64, no: f64) -> f64 {
    select_unpredictable(condition, yes, no)
}
