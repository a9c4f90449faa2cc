//! The rows of large nodes, as lists.

use super::prune::{Division, Rows};
use super::tree::Split;
use crate::methods::data::{Dataset, Feature, MISSING};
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

pub struct Listed<'a> {
    data: &'a Dataset,
    rows: Vec<u32>,
    weights: Vec<f64>,
    top: usize,
    pub parts: Vec<Part>,
    branches: Vec<u32>,
    /// The branches that get a share of the rows that lack a value.
    shares: Vec<(usize, f64)>,
    known: Vec<f64>,
}

impl<'a> Listed<'a> {
    pub fn new(data: &'a Dataset, rows: &[u32], weights: Option<&[f64]>) -> (Self, Part) {
        let part = Part { start: 0, len: rows.len(), fractional: weights.is_some() };
        let (rows, weights) = (rows.to_vec(), weights.unwrap_or_default().to_vec());
        let (parts, branches, shares, known) = Default::default();
        (Self { data, top: rows.len(), rows, weights, parts, branches, shares, known }, part)
    }

    #[inline]
    pub fn of(&self, part: Part) -> &[u32] {
        &self.rows[part.start..][..part.len]
    }

    #[inline]
    pub fn weights(&self, part: Part) -> Option<&[f64]> {
        part.fractional.then(|| &self.weights[part.start..][..part.len])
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

impl Rows for Listed<'_> {
    type Part = Part;

    fn is_empty(part: Part) -> bool {
        part.len == 0
    }

    fn is_fractional(part: Part) -> bool {
        part.fractional
    }

    fn part(&self, number: usize) -> Part {
        self.parts[number]
    }

    fn divide(&mut self, part: Part, split: Split) -> Division {
        let (top, first) = (self.top, self.parts.len());
        match &self.data.features[split.column as usize] {
            Feature::Numeric(values) if !part.fractional && self.halve(part, values, split.threshold) => {}
            feature => self.distribute(part, split, feature),
        }
        Division { parts: first..self.parts.len(), tops: [top; 2] }
    }

    fn release(&mut self, division: Division) {
        self.top = division.tops[0];
        self.parts.truncate(division.parts.start);
    }

    fn others(&mut self, _: Part, division: &Division, own: usize) -> Part {
        let start = self.top;
        for other in division.parts.clone().filter(|&part| part != division.parts.start + own) {
            let Part { start, len, .. } = self.parts[other];
            room(&mut self.rows, self.top, len);
            self.rows.copy_within(start..start + len, self.top);
            self.top += len;
        }
        Part { start, len: self.top - start, fractional: false }
    }

    fn add_up(&mut self, part: Part, sums: &mut [f64]) -> f64 {
        let weight = |place| if part.fractional { self.weights[part.start + place] } else { 1.0 };
        let labels = self.of(part).iter().map(|&row| self.data.labels[row as usize] as usize);
        let rows = labels.enumerate().map(|(place, label)| (label, weight(place)));
        rows.clone().filter(|row| row.1 == 1.0).for_each(|(label, _)| sums[label] += 1.0);
        let whole = sums.iter().sum();
        rows.filter(|row| row.1 != 1.0).fold(whole, |total, (label, weight)| {
            sums[label] += weight;
            total + weight
        })
    }
}
