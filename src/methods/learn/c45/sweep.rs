//! Scores a column at a large node, measuring every cut in full precision.

use std::hint::select_unpredictable;

use super::split::{Candidate, Cut, Scorer, UNUSABLE};
use crate::methods::learn::trees::entropy::{BIT, EPSILON, x_log_x};
use crate::methods::learn::trees::{midpoint, room};
use crate::methods::vectors::dispatch;

pub struct Sweep<'a> {
    pub scorer: Scorer<'a>,
    pub rows: &'a [u32],
    pub weights: Option<&'a [f64]>,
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

/// A node's order in one column, and its rows' values, classes and weights by place.
pub struct Places<'a> {
    pub order: &'a [u32],
    pub values: &'a [f64],
    pub labels: &'a [u32],
    pub weights: &'a [f64],
    pub gap: f64,
}

impl Places<'_> {
    #[inline(always)]
    fn class(&self, place: usize) -> usize {
        self.labels[self.order[place] as usize] as usize
    }

    #[inline(always)]
    fn weight(&self, place: usize) -> f64 {
        self.weights[self.order[place] as usize]
    }

    #[inline(always)]
    fn value(&self, place: usize) -> f64 {
        self.values[self.order[place] as usize]
    }

    #[inline(always)]
    fn gap_after(&self, place: usize) -> bool {
        self.value(place) + self.gap < self.value(place + 1)
    }
}

impl Sweep<'_> {
    pub fn numeric(&self, run: &Places, scratch: &mut Scratch) -> Candidate {
        let cut = if self.weights.is_some() { self.fractional_cut(run, scratch) } else { self.whole_cut(run, scratch) };
        let Some(cut @ Cut { place: 1.., .. }) = cut else { return UNUSABLE };
        self.scorer.of_cut(&cut, midpoint(run.value(cut.place - 1), run.value(cut.place)))
    }

    fn least_side(&self, known: f64, len: usize) -> Option<f64> {
        Some(self.scorer.least_side(known)).filter(|least| 2.0 * least - len as f64 <= EPSILON)
    }

    fn whole_cut(&self, run: &Places, scratch: &mut Scratch) -> Option<Cut> {
        let (len, table) = (run.order.len(), self.scorer.table);
        let least = (self.least_side(len as f64, len)? - EPSILON) as usize + 1;
        let sides = room(&mut scratch.sides, 0, self.scorer.class_weights.len());
        if len == self.rows.len() {
            sides.iter_mut().zip(self.scorer.class_weights).for_each(|(sides, &weight)| *sides = [0, weight as u32]);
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
        let margin = (EPSILON * BIT * self.scorer.total) as i64;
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

    fn fractional_cut(&self, run: &Places, scratch: &mut Scratch) -> Option<Cut> {
        let len = run.order.len();
        // For each class: its weight, its weight so far, and its latest x log x terms.
        let classes = room(&mut scratch.classes, 0, self.scorer.class_weights.len());
        if len == self.rows.len() {
            classes.iter_mut().zip(self.scorer.class_weights).for_each(|(class, &weight)| *class = [weight, 0.0, 0.0]);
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
        let others = classes.iter().map(|class| class[0]).chain([known, self.scorer.total - known]);
        totals.iter_mut().zip(others).for_each(|(term, weight)| *term = weight);
        take_logs(&mut scratch.terms[..4 * len + classes.len() + 2]);
        let (steps, totals) = scratch.terms.split_at(4 * len);
        classes.iter_mut().zip(totals).for_each(|(class, &term)| class[2] = term);
        let mut sum: f64 = totals[..classes.len()].iter().sum();
        let (before, margin) = (totals[classes.len()] - sum, EPSILON * self.scorer.total);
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
        let classes = self.scorer.class_weights.len();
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
        let (min_leaf, mut large) = (self.scorer.settings.min_leaf.get(), 0);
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
            terms[1] = self.scorer.total - terms[0];
            if large < 2 {
                return UNUSABLE;
            }
            take_logs(&mut terms[..end]);
            let [branches, classes, cells] =
                [2..by_class, by_class..fixed, fixed..end].map(|of| terms[of].iter().sum::<f64>());
            ((terms[0] - classes) - (branches - cells), branches + terms[1])
        } else {
            let (table, counts) = (self.scorer.table, room(&mut scratch.counts, 0, (levels + 1) * classes));
            cells.for_each(|cell| counts[cell] += 1);
            let (mut known, mut branches, mut information) = (0, 0, 0);
            for start in occurring {
                let counts = counts[start..][..classes].iter_mut().map(|count| std::mem::take(count) as usize);
                let sum: usize = counts.inspect(|&count| information += table[count]).sum();
                (known, branches, large) = (known + sum, branches + table[sum], large + usize::from(sum >= min_leaf));
            }
            for (&weight, missing) in self.scorer.class_weights.iter().zip(&mut counts[levels * classes..]) {
                information -= table[(weight as u32 - std::mem::take(missing)) as usize];
            }
            if large < 2 {
                return UNUSABLE;
            }
            let gained = table[known] + information - branches;
            (gained as f64 / BIT, (branches + table[self.rows.len() - known]) as f64 / BIT)
        };
        self.scorer.of_levels(gained, branches)
    }
}

/// Replaces each x with x log x.
fn take_logs(terms: &mut [f64]) {
    dispatch(
        #[inline(always)]
        || terms.iter_mut().for_each(|term| *term = x_log_x(*term)),
    );
}
