//! One-against-one classification: a two-class solution for each pair of classes, and their votes.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};
use rayon::prelude::*;

use super::cache::{self, Cache};
use super::gram::Gram;
use super::kernel::Kernel;
use super::lanes::{LANES, Lanes};
use super::points::{Block, Points};
use super::smo::{self, LOCKSTEP, Limits, Solver};
use crate::methods::data::MISSING;
use crate::methods::vectors;

/// Training rows by class. Classes are in order of first appearance, which decides ties as it does in libsvm.
#[derive(Clone, Debug)]
pub struct Groups {
    pub classes: Vec<u32>,
    /// Each class's stretch of `rows`.
    pub spans: Vec<Range<u32>>,
    pub rows: Vec<u32>,
}

impl Groups {
    pub fn new(labels: &[u32], declared: usize, train: &[u32]) -> Self {
        let (mut classes, mut members) = (Vec::new(), vec![Vec::new(); declared]);
        for &row in train.iter().filter(|&&row| labels[row as usize] != MISSING) {
            let class = labels[row as usize];
            if members[class as usize].is_empty() {
                classes.push(class);
            }
            members[class as usize].push(row);
        }
        let mut rows = Vec::with_capacity(train.len());
        let append = |&class: &u32| {
            let start = rows.len() as u32;
            rows.extend(&members[class as usize]);
            start..rows.len() as u32
        };
        Self { spans: classes.iter().map(append).collect(), classes, rows }
    }

    /// The largest class, the first declared on ties.
    pub fn majority(&self) -> u32 {
        let sized = self.classes.iter().zip(&self.spans);
        sized.min_by_key(|&(class, span)| (std::cmp::Reverse(span.len()), class)).map_or(0, |(&class, _)| class)
    }
}

/// The pairs among `count` classes, in the order that machines keep them.
pub fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| (first, second)))
}

/// The decision functions of the pairs of classes. A positive decision is for the earlier class.
#[derive(Debug, Default)]
pub struct Machine {
    kernel: Kernel,
    support: Points,
    /// A support vector and its weight, pair after pair.
    terms: Vec<(u32, f64)>,
    /// Where each pair's terms end, and its bias.
    pairs: Vec<(usize, f64)>,
    /// Scratch space for [`Self::keep_support`].
    places: Vec<u32>,
    kept: Vec<u32>,
}

/// Solves `problems`, several at a time, and gives `solved` each one's tag and solution in order.
pub fn solve_all<'a, T: Copy + Default>(
    problems: impl IntoIterator<Item = (T, &'a Gram, [Range<u32>; 2])>,
    limits: Limits,
    solvers: &mut [Solver; LOCKSTEP],
    mut solved: impl FnMut(T, &Solver),
) {
    let mut problems = problems.into_iter().peekable();
    while problems.peek().is_some() {
        let (mut batch, mut tags, mut count) = ([const { None }; LOCKSTEP], [T::default(); LOCKSTEP], 0);
        for (solver, (tag, gram, classes)) in solvers.iter_mut().zip(&mut problems) {
            solver.reset(classes, limits);
            (batch[count], tags[count]) = (Some((solver, gram)), tag);
            count += 1;
        }
        smo::solve(&mut batch[..count]);
        solvers[..count].iter().zip(tags).for_each(|(solver, tag)| solved(tag, solver));
    }
}

impl Machine {
    /// `spans` are the classes' stretches of `points`.
    pub fn train(kernel: &Kernel, points: &Points, spans: &[Range<u32>], limits: Limits) -> Self {
        let mut machine = Self::default();
        machine.clear(kernel);
        let classes = pairs(spans.len()).map(|(first, second)| [spans[first].clone(), spans[second].clone()]);
        if is_small(points) {
            let mut gram = Gram::default();
            gram.compute(kernel, points);
            let problems = classes.map(|classes| ((), &gram, classes));
            solve_all(problems, limits, &mut Default::default(), |(), solver| machine.add_pair(solver));
        } else {
            let solve = |classes| Self::train_pair(kernel, points, classes, limits);
            for (terms, bias) in classes.collect::<Vec<_>>().into_par_iter().map(solve).collect::<Vec<_>>() {
                machine.terms.extend(terms);
                machine.pairs.push((machine.terms.len(), bias));
            }
        }
        machine.keep_support(points);
        machine
    }

    fn train_pair(
        kernel: &Kernel,
        points: &Points,
        classes: [Range<u32>; 2],
        limits: Limits,
    ) -> (Vec<(u32, f64)>, f64) {
        let (positive, rows) = (classes[0].len() as u32, classes.into_iter().flatten().collect::<Vec<_>>());
        let (points, mut solver, mut terms) = (points.take(&rows), Solver::default(), Vec::new());
        solver.reset([0..positive, positive..rows.len() as u32], limits);
        if is_small(&points) {
            let mut gram = Gram::default();
            gram.compute(kernel, &points);
            smo::solve(&mut [Some((&mut solver, &gram))]);
        } else {
            smo::solve(&mut [Some((&mut solver, Cache::new(kernel, &points, cache::BUDGET)))]);
        }
        solver.support(|row, weight| terms.push((rows[row as usize], weight)));
        (terms, solver.bias())
    }

    pub fn clear(&mut self, kernel: &Kernel) {
        self.kernel = *kernel;
        self.terms.clear();
        self.pairs.clear();
    }

    pub fn add_pair(&mut self, solver: &Solver) {
        solver.support(|row, weight| self.terms.push((row, weight)));
        self.pairs.push((self.terms.len(), solver.bias()));
    }

    /// After the last pair, copies the training `points` that any of them uses.
    pub fn keep_support(&mut self, points: &Points) {
        self.places.clear();
        self.places.resize(points.rows(), 0);
        self.terms.iter().for_each(|&(row, _)| self.places[row as usize] = 1);
        self.kept.resize(points.rows(), 0);
        let mut count = 0;
        for (place, row) in self.places.iter_mut().zip(0..) {
            self.kept[count as usize] = row;
            count += std::mem::replace(place, count);
        }
        self.terms.iter_mut().for_each(|(row, _)| *row = self.places[*row as usize]);
        self.support.copy(points, &self.kept[..count as usize]);
    }

    /// Each pair's decisions on eight rows.
    pub fn decide<'a>(&self, rows: Block, scratch: &'a mut Vec<Lanes>) -> &'a [Lanes] {
        let values = self.support.blocks() * LANES;
        if scratch.len() < values + self.pairs.len() {
            scratch.resize(values + self.pairs.len(), Lanes::default());
        }
        let (values, decisions) = scratch[..values + self.pairs.len()].split_at_mut(values);
        dispatch!(vectors::level(), simd => self.decide_with(simd, rows, values, decisions));
        decisions
    }

    #[inline(always)]
    fn decide_with<S: Simd>(&self, simd: S, rows: Block, values: &mut [Lanes], decisions: &mut [Lanes]) {
        for (block, values) in values.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let tile = self.kernel.prediction_tile(simd, self.support.block(block), rows);
            for row in 0..LANES {
                values[row].store(tile[row]);
            }
        }
        let mut start = 0;
        for (decisions, &(end, bias)) in decisions.iter_mut().zip(&self.pairs) {
            let mut sums = f64x8::splat(simd, 0.0);
            for &(vector, weight) in &self.terms[start..end] {
                sums += values[vector as usize].load(simd) * weight;
            }
            decisions.store(sums + bias);
            start = end;
        }
    }

    /// The bytes of the support vectors, their weights and the biases.
    pub fn size(&self, columns: usize) -> usize {
        8 * self.support.rows() * columns + 12 * self.terms.len() + 12 * self.pairs.len()
    }
}

/// Whether the whole kernel matrix takes only milliseconds on one thread.
fn is_small(points: &Points) -> bool {
    points.rows() <= Gram::MAX_ROWS && points.rows().pow(2) * points.cost() <= 400_000_000
}

/// For each of eight rows, which of `count` classes wins the most pairs; the earliest on ties.
pub fn vote(decisions: &[Lanes], count: usize) -> [usize; LANES] {
    let winners = dispatch!(vectors::level(), simd => {
        let zero = f64x8::splat(simd, 0.0);
        let (mut winners, mut most) = (zero, zero);
        let pair = |first: usize, second: usize| first * (2 * count - first - 1) / 2 + second - first - 1;
        for class in 0..count {
            let mut votes = zero;
            for other in 0..class {
                votes = decisions[pair(other, class)].load(simd).simd_gt(zero).select(votes, votes + 1.0);
            }
            for other in class + 1..count {
                votes = decisions[pair(class, other)].load(simd).simd_gt(zero).select(votes + 1.0, votes);
            }
            winners = votes.simd_gt(most).select(zero + class as f64, winners);
            most = most.max(votes);
        }
        winners.to_array()
    });
    winners.map(|winner| winner as u32 as usize)
}
