//! Scores a column at a node, and chooses among the columns.
//!
//! An amount of "information" here is an entropy times the weight that it was measured on, which makes it a sum of
//! x log x terms. Whole weights look those up; fractional ones compute them in vector lanes.

use std::hint::select_unpredictable;

use super::C45;
use super::tree::Split;
use crate::methods::data::Feature;
use crate::methods::learn::trees::entropy::{BIT, EPSILON, x_log_x};
use crate::methods::learn::trees::{midpoint, room};
use crate::methods::vectors::dispatch;

/// A column's best split.
#[derive(Clone, Copy, Debug, Default)]
pub struct Candidate {
    pub gain: f64,
    /// Negative if the column cannot be used.
    pub ratio: f64,
    pub threshold: f64,
}

const UNUSABLE: Candidate = Candidate { gain: 0.0, ratio: -1.0, threshold: 0.0 };

/// How a column is treated. It depends on all training rows, not only on a node's.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub index: u32,
    /// Whether its range is so small that any two different values can be separated.
    pub tiny: bool,
    /// Whether its gain enters the average.
    pub averaged: bool,
}

impl Column {
    /// Describes the `indices` of `features` for a training set of `rows` rows.
    pub fn describe(
        features: &[Feature],
        indices: &[u32],
        rows: usize,
        tiny: impl Fn(u32) -> bool,
    ) -> impl Iterator<Item = Self> {
        let many_valued = move |index: u32| match features[index as usize] {
            Feature::Numeric(_) => false,
            Feature::Nominal { levels, .. } => 0.3 * rows as f64 - (levels as f64) < EPSILON,
        };
        let all = indices.iter().all(|&index| many_valued(index));
        indices.iter().map(move |&index| Self { index, tiny: tiny(index), averaged: all || !many_valued(index) })
    }

    pub fn is_tiny(least: f64, most: f64) -> bool {
        most - least < 0.01
    }

    /// How far apart two values must be for a cut to go between them.
    pub fn gap(tiny: bool) -> f64 {
        if tiny { 0.0 } else { 1e-5 }
    }
}

/// The best gain ratio among the columns whose gain is at least average.
pub fn choose(columns: &[Column], candidates: &[Candidate]) -> Option<Split> {
    let (mut sum, mut count) = (0.0, 0u32);
    for (column, candidate) in columns.iter().zip(candidates) {
        let averaged = column.averaged & (candidate.ratio >= 0.0);
        sum += select_unpredictable(averaged, candidate.gain, 0.0);
        count += u32::from(averaged);
    }
    if count == 0 {
        return None;
    }
    let (least, mut best, mut ratio) = (sum / f64::from(count) - 1e-3, usize::MAX, 0.0);
    for (index, candidate) in candidates.iter().enumerate() {
        if (candidate.gain >= least) & (candidate.ratio - ratio > EPSILON) {
            (best, ratio) = (index, candidate.ratio);
        }
    }
    candidates.get(best).map(|candidate| Split { column: columns[best].index, threshold: candidate.threshold })
}

/// A node's rows whose value in a numeric column is known, in rising order.
pub trait Run {
    fn len(&self) -> usize;
    fn class(&self, place: usize) -> usize;
    /// Only for a node with fractional weights.
    fn weight(&self, place: usize) -> f64;
    fn value(&self, place: usize) -> f64;
    /// Whether a cut can go between this place and the next.
    fn gap_after(&self, place: usize) -> bool;
}

/// What every column of one node is scored against.
pub struct Scorer<'a> {
    pub settings: &'a C45,
    /// n log n, up to the node's number of rows.
    pub table: &'a [i64],
    pub rows: &'a [u32],
    pub weights: Option<&'a [f64]>,
    pub class_weights: &'a [f64],
    pub total: f64,
}

#[derive(Default)]
pub struct Scratch {
    /// For each class, its rows below a cut and above it.
    sides: Vec<[u32; 2]>,
    classes: Vec<[f64; 3]>,
    terms: Vec<f64>,
    /// Zero between uses.
    counts: Vec<u32>,
    /// Zero between uses.
    masses: Vec<f64>,
    levels: Vec<u32>,
}

/// The best cut of a run.
struct Cut {
    /// How many rows are below it; 0 if no cut gains anything.
    place: usize,
    /// How many cuts it was chosen from.
    among: usize,
    gained: f64,
    /// The sum of x log x over the two branches and the missing weight.
    branches: f64,
}

impl Scorer<'_> {
    #[inline(always)]
    pub fn numeric(&self, run: &impl Run, scratch: &mut Scratch) -> Candidate {
        let cut = if self.weights.is_some() { self.fractional_cut(run, scratch) } else { self.whole_cut(run, scratch) };
        let Some(Cut { place: place @ 1.., among, mut gained, branches }) = cut else { return UNUSABLE };
        if self.settings.mdl_correction {
            gained -= self.table[among] as f64 / (BIT * among as f64);
        }
        if gained < EPSILON * self.total {
            return UNUSABLE;
        }
        Candidate { threshold: midpoint(run.value(place - 1), run.value(place)), ..self.candidate(gained, branches) }
    }

    #[inline(always)]
    fn candidate(&self, gained: f64, branches: f64) -> Candidate {
        let whole = if self.weights.is_some() { x_log_x(self.total) } else { self.table[self.rows.len()] as f64 / BIT };
        let ratio = if (whole - branches).abs() < EPSILON { 0.0 } else { gained / (whole - branches) };
        Candidate { gain: gained / self.total, ratio: ratio.max(0.0), threshold: 0.0 }
    }

    /// The least weight on each side of a cut, or none if the run is too short for that.
    #[inline(always)]
    fn least_side(&self, known: f64, len: usize) -> Option<f64> {
        let (share, min_leaf) = (0.1 * known / self.class_weights.len() as f64, self.settings.min_leaf.get() as f64);
        let least = match share {
            _ if share - min_leaf < EPSILON => min_leaf,
            _ if share - 25.0 > EPSILON => 25.0,
            _ => share,
        };
        (2.0 * least - len as f64 <= EPSILON).then_some(least)
    }

    #[inline(always)]
    fn whole_cut(&self, run: &impl Run, scratch: &mut Scratch) -> Option<Cut> {
        let (len, table) = (run.len(), self.table);
        let least = (self.least_side(len as f64, len)? - EPSILON) as usize + 1;
        let sides = room(&mut scratch.sides, 0, self.class_weights.len());
        if len == self.rows.len() {
            sides.iter_mut().zip(self.class_weights).for_each(|(sides, &weight)| *sides = [0, weight as u32]);
        } else {
            sides.fill([0, 0]);
            (0..len).for_each(|place| sides[run.class(place)][1] += 1);
        }
        let mut classes: i64 = sides.iter().map(|&[_, above]| table[above as usize]).sum();
        let before = table[len] - classes;
        let mut pass = |place: usize| {
            let sides = &mut sides[run.class(place)];
            let [below, above] = sides.map(|count| count as usize);
            *sides = [below as u32 + 1, above as u32 - 1];
            classes += (table[below + 1] - table[below]) - (table[above] - table[above - 1]);
            classes
        };
        (0..least - 1).for_each(|place| _ = pass(place));
        let margin = (EPSILON * BIT * self.total) as i64;
        let (mut bar, mut best, mut among) = (before - margin, 0, 0);
        for place in least..len + 1 - least {
            let (after, open) = (table[place] + table[len - place] - pass(place - 1), run.gap_after(place - 1));
            let after = select_unpredictable(open, after, i64::MAX);
            (bar, best) = select_unpredictable(after < bar, (after - margin, place), (bar, best));
            among += usize::from(open);
        }
        let branches = (table[best] + table[len - best] + table[self.rows.len() - len]) as f64 / BIT;
        Some(Cut { place: best, among, gained: (before - bar - margin) as f64 / BIT, branches })
    }

    #[inline(always)]
    fn fractional_cut(&self, run: &impl Run, scratch: &mut Scratch) -> Option<Cut> {
        let len = run.len();
        // For each class: its weight, its weight so far, and its latest x log x terms.
        let classes = room(&mut scratch.classes, 0, self.class_weights.len());
        if len == self.rows.len() {
            classes.iter_mut().zip(self.class_weights).for_each(|(class, &weight)| *class = [weight, 0.0, 0.0]);
        } else {
            classes.fill([0.0; 3]);
            (0..len).for_each(|place| classes[run.class(place)][0] += run.weight(place));
        }
        let known: f64 = classes.iter().map(|class| class[0]).sum();
        let least = self.least_side(known, len)?;
        let (steps, totals) = room(&mut scratch.terms, 0, 4 * len + classes.len() + 2).split_at_mut(4 * len);
        let (mut below, mut first, mut end) = (0.0, 0, 0);
        for (place, step) in steps.as_chunks_mut().0.iter_mut().enumerate() {
            let ([total, so_far, _], weight) = (&mut classes[run.class(place)], run.weight(place));
            (*so_far, below) = (*so_far + weight, below + weight);
            *step = [*so_far, *total - *so_far, below, known - below];
            first += usize::from(least - below >= EPSILON);
            end += usize::from(least - (known - below) < EPSILON);
        }
        let others = classes.iter().map(|class| class[0]).chain([known, self.total - known]);
        totals.iter_mut().zip(others).for_each(|(term, weight)| *term = weight);
        take_logs(&mut scratch.terms[..4 * len + classes.len() + 2]);
        let (steps, totals) = scratch.terms.split_at(4 * len);
        classes.iter_mut().zip(totals).for_each(|(class, &term)| class[2] = term);
        let mut sum: f64 = totals[..classes.len()].iter().sum();
        let (before, margin) = (totals[classes.len()] - sum, EPSILON * self.total);
        let (mut lowest, mut best, mut among) = (before, 0, 0);
        for (place, [own_below, own_above, below, above]) in steps.as_chunks().0[..end].iter().enumerate() {
            let terms = own_below + own_above;
            sum += terms - std::mem::replace(&mut classes[run.class(place)][2], terms);
            let (after, open) = (below + above - sum, (place >= first) & run.gap_after(place));
            among += usize::from(open);
            if open & (lowest - after > margin) {
                (lowest, best) = (after, place + 1);
            }
        }
        let branches = steps[4 * best.checked_sub(1)? + 2..][..2].iter().sum::<f64>() + totals[classes.len() + 1];
        Some(Cut { place: best, among, gained: before - lowest, branches })
    }

    pub fn nominal(&self, codes: &[u32], levels: usize, labels: &[u32], scratch: &mut Scratch) -> Candidate {
        let classes = self.class_weights.len();
        // Missing values are counted as one more level.
        let level = |row: u32| levels.min(codes[row as usize] as usize);
        let cells = self.rows.iter().map(|&row| level(row) * classes + labels[row as usize] as usize);
        scratch.levels.clear();
        if levels <= 4 * self.rows.len() {
            scratch.levels.extend(0..levels as u32);
        } else {
            scratch.levels.extend(self.rows.iter().map(|&row| level(row) as u32).filter(|&code| code < levels as u32));
            scratch.levels.sort_unstable();
            scratch.levels.dedup();
        }
        let occurring = scratch.levels.iter().map(|&level| level as usize * classes);
        let (min_leaf, mut large) = (self.settings.min_leaf.get(), 0);
        let (gained, branches) = if let Some(weights) = self.weights {
            let masses = room(&mut scratch.masses, 0, (levels + 1) * classes);
            cells.zip(weights).for_each(|(cell, weight)| masses[cell] += weight);
            // The terms: the known and the missing weight, the branches, the classes, and the cells with weight.
            let fixed = 2 + occurring.len() + classes;
            let terms = room(&mut scratch.terms, 0, fixed + self.rows.len() + 1);
            let (by_class, mut end) = (fixed - classes, fixed);
            terms[..fixed].fill(0.0);
            for (branch, start) in occurring.enumerate() {
                let mut sum = 0.0;
                for (class, mass) in masses[start..][..classes].iter_mut().map(std::mem::take).enumerate() {
                    (terms[end], sum) = (mass, sum + mass);
                    terms[by_class + class] += mass;
                    end += usize::from(mass > 0.0);
                }
                (terms[2 + branch], terms[0]) = (sum, terms[0] + sum);
                large += usize::from(min_leaf as f64 - sum < EPSILON);
            }
            masses[levels * classes..].fill(0.0);
            terms[1] = self.total - terms[0];
            if large < 2 {
                return UNUSABLE;
            }
            take_logs(&mut terms[..end]);
            let [branches, classes, cells] =
                [2..by_class, by_class..fixed, fixed..end].map(|of| terms[of].iter().sum::<f64>());
            ((terms[0] - classes) - (branches - cells), branches + terms[1])
        } else {
            let (table, counts) = (self.table, room(&mut scratch.counts, 0, (levels + 1) * classes));
            cells.for_each(|cell| counts[cell] += 1);
            let (mut known, mut branches, mut information) = (0, 0, 0);
            for start in occurring {
                let counts = counts[start..][..classes].iter_mut().map(|count| std::mem::take(count) as usize);
                let sum: usize = counts.inspect(|&count| information += table[count]).sum();
                (known, branches, large) = (known + sum, branches + table[sum], large + usize::from(sum >= min_leaf));
            }
            for (&weight, missing) in self.class_weights.iter().zip(&mut counts[levels * classes..]) {
                information -= table[(weight as u32 - std::mem::take(missing)) as usize];
            }
            if large < 2 {
                return UNUSABLE;
            }
            let gained = table[known] + information - branches;
            (gained as f64 / BIT, (branches + table[self.rows.len() - known]) as f64 / BIT)
        };
        self.candidate(if gained.abs() < EPSILON { 0.0 } else { gained }, branches)
    }
}

/// Replaces each x with x log x.
fn take_logs(terms: &mut [f64]) {
    dispatch(
        #[inline(always)]
        || terms.iter_mut().for_each(|term| *term = x_log_x(*term)),
    );
}
