//! The weighted rows of the nodes on the way down a tree, kept as a stack.

use std::ops::Range;

use super::tree::Split;
use crate::methods::data::{Feature, MISSING};
use crate::methods::learn::trees::entropy::EPSILON;
use crate::methods::learn::trees::room;

/// The rows of one node. They keep their order from parent to child, which fixes the order of every sum.
#[derive(Clone, Copy, Debug, Default)]
pub struct Part {
    start: usize,
    pub len: usize,
    /// If not, every weight is 1 and none is stored.
    pub fractional: bool,
}

/// The parts of a node's branches.
pub struct Division {
    pub parts: Range<usize>,
    base: usize,
}

#[derive(Debug, Default)]
pub struct Rows {
    rows: Vec<u32>,
    weights: Vec<f64>,
    top: usize,
    pub parts: Vec<Part>,
    branches: Vec<u32>,
    /// The branches that get a share of the rows that lack a value.
    shares: Vec<(usize, f64)>,
    known: Vec<f64>,
}

impl Rows {
    /// Empties the stack, and puts these rows on it.
    pub fn start(&mut self, rows: &[u32], weights: Option<&[f64]>) -> Part {
        self.parts.clear();
        self.top = rows.len();
        room(&mut self.rows, 0, rows.len()).copy_from_slice(rows);
        if let Some(weights) = weights {
            room(&mut self.weights, 0, rows.len()).copy_from_slice(weights);
        }
        Part { start: 0, len: rows.len(), fractional: weights.is_some() }
    }

    #[inline]
    pub fn of(&self, part: Part) -> &[u32] {
        &self.rows[part.start..][..part.len]
    }

    #[inline]
    pub fn weights(&self, part: Part) -> Option<&[f64]> {
        part.fractional.then(|| &self.weights[part.start..][..part.len])
    }

    /// Pushes a part for each branch. A row that lacks the value enters every branch, by its share of the known weight.
    #[inline]
    pub fn divide(&mut self, part: Part, split: Split, feature: &Feature) -> Division {
        let (base, first) = (self.top, self.parts.len());
        match feature {
            Feature::Numeric(values) if !part.fractional && self.halve(part, values, split.threshold) => {}
            _ => self.distribute(part, split, feature),
        }
        Division { parts: first..self.parts.len(), base }
    }

    /// Pops `division`, and all above it.
    #[inline]
    pub fn release(&mut self, division: Division) {
        self.top = division.base;
        self.parts.truncate(division.parts.start);
    }

    /// The rows of all branches but `own`, which must have whole weights. Releasing the division releases them.
    pub fn join_except(&mut self, division: &Division, own: usize) -> Part {
        if division.parts.len() == 2 {
            return self.parts[division.parts.start + 1 - own];
        }
        let start = self.top;
        for other in division.parts.clone().filter(|&part| part != division.parts.start + own) {
            let Part { start, len, .. } = self.parts[other];
            room(&mut self.rows, self.top, len);
            self.rows.copy_within(start..start + len, self.top);
            self.top += len;
        }
        Part { start, len: self.top - start, fractional: false }
    }

    /// The common case in one pass. It gives up if a value is missing.
    fn halve(&mut self, part: Part, values: &[f64], threshold: f64) -> bool {
        room(&mut self.rows, self.top, 2 * part.len);
        let (below, free) = self.rows.split_at_mut(self.top);
        let (lows, highs) = free.split_at_mut(part.len);
        let (mut low, mut high) = (0, 0);
        for &row in &below[part.start..][..part.len] {
            let value = values[row as usize];
            (lows[low], highs[high]) = (row, row);
            low += usize::from(value <= threshold);
            high += usize::from(value > threshold);
        }
        if low + high < part.len {
            return false;
        }
        self.parts.push(Part { start: self.top, len: low, fractional: false });
        self.parts.push(Part { start: self.top + part.len, len: high, fractional: false });
        self.top += part.len + high;
        true
    }

    fn distribute(&mut self, part: Part, split: Split, feature: &Feature) {
        let count = match feature {
            Feature::Numeric(_) => 2,
            Feature::Nominal { levels, .. } => *levels,
        };
        let first = self.parts.len();
        self.parts.resize(first + count + 1, Part::default());
        let branches = room(&mut self.branches, 0, part.len);
        for (branch, &row) in branches.iter_mut().zip(&self.rows[part.start..]) {
            *branch = split.branch(feature, row as usize);
            self.parts[first + count.min(*branch as usize)].len += 1;
        }
        let missing = self.parts.pop().map_or(0, |missing| missing.len);
        if missing > 0 {
            self.share(part, first, missing);
        }
        let (base, parts) = (self.top, &mut self.parts[first..]);
        for child in parts.iter_mut() {
            let len = std::mem::take(&mut child.len);
            (child.start, child.fractional) = (self.top, part.fractional || missing > 0);
            self.top += len;
        }
        room(&mut self.rows, base, self.top - base);
        let mut place = |branch: usize| {
            parts[branch].len += 1;
            parts[branch].start + parts[branch].len - 1
        };
        let sources = (part.start..).zip(&self.branches[..part.len]);
        if !part.fractional && missing == 0 {
            return sources.for_each(|(from, &branch)| self.rows[place(branch as usize)] = self.rows[from]);
        }
        room(&mut self.weights, base, self.top - base);
        for (from, &branch) in sources {
            let (row, weight) = (self.rows[from], if part.fractional { self.weights[from] } else { 1.0 });
            let mut put = |to: usize, weight| (self.rows[to], self.weights[to]) = (row, weight);
            match branch {
                MISSING => self.shares.iter().for_each(|&(branch, share)| put(place(branch), share * weight)),
                _ => put(place(branch as usize), weight),
            }
        }
    }

    /// Finds the branches' shares, equal ones if no value is known, and counts the `missing` rows into their parts.
    fn share(&mut self, part: Part, first: usize, missing: usize) {
        let parts = &mut self.parts[first..];
        self.known.clear();
        if part.fractional {
            self.known.resize(parts.len() + 1, 0.0);
            for (&branch, weight) in self.branches[..part.len].iter().zip(&self.weights[part.start..]) {
                self.known[parts.len().min(branch as usize)] += weight;
            }
            self.known.pop();
        } else {
            self.known.extend(parts.iter().map(|child| child.len as f64));
        }
        let total: f64 = self.known.iter().sum();
        self.shares.clear();
        for (branch, known) in self.known.iter().enumerate() {
            let share = if total < EPSILON { 1.0 / parts.len() as f64 } else { known / total };
            if share > EPSILON {
                self.shares.push((branch, share));
                parts[branch].len += missing;
            }
        }
    }
}
