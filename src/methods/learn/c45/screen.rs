//! Scores a column at a node of a frame. A rough vector scan rules out nearly every cut, and most columns; only the
//! cuts that may be the best are measured in full precision.

use super::ranked::{Entry, Ranked, value};
use super::sets::Fraction;
use super::split::{Candidate, Cut, Scorer, UNUSABLE};
use crate::methods::learn::trees::entropy::{BIT, EPSILON, x_log_x};
use crate::methods::learn::trees::lanes::{Floats, LANES, Lanes, PLACES, Words, before, load, ones};
use crate::methods::learn::trees::levels::{Levels, Measured, Packing, Place};
use crate::methods::learn::trees::scan::{Groups, LOG_ERROR, Method, Run, Total, scan};
use crate::methods::learn::trees::{midpoint, room};

const ROWS: usize = Entry::ROWS as usize + 1;

/// How far the rough information of two cuts can be off between them, for each unit of weight. Each sums logarithms
/// over twice the weight, and rounding adds less than that again.
const ROUGHNESS: f64 = 8.0 * LOG_ERROR as f64;

/// The class weights of a node's rows, or of those that have a value.
#[derive(Default)]
struct Known {
    weights: Vec<f64>,
    totals: Vec<Total>,
    total: f64,
    /// As rough as the scan's.
    information: f32,
    /// The least weight on each side of a cut.
    least: f64,
    method: Method,
}

impl Known {
    /// Works out the rest from the weights.
    #[inline(always)]
    fn measure(&mut self, lanes: impl Lanes, scorer: &Scorer) {
        let (slots, mut len) = (room(&mut self.totals, 0, self.weights.len()), 0);
        for (class, &weight) in (0..).zip(&self.weights) {
            slots[len] = (class, weight as f32);
            len += usize::from(weight > 1e-12);
        }
        self.totals.truncate(len);
        self.least = scorer.least_side(self.total);
        self.method = Method::new(&self.totals, self.total as f32, !scorer.fractional);
        self.information = self.method.information(lanes, &self.totals, self.total as f32);
    }

    #[inline(always)]
    fn classes(&self) -> impl Iterator<Item = usize> {
        self.totals.iter().map(|total| total.0 as usize)
    }
}

/// Replaces the first `len` weights with x log x.
#[inline(always)]
fn take_logs<'a>(scorer: &Scorer, weights: &'a mut Vec<f64>, len: usize) -> &'a [f64] {
    if scorer.fractional {
        for chunk in room(weights, 0, len.next_multiple_of(8)).as_chunks_mut::<8>().0 {
            let mut terms = *chunk;
            terms.iter_mut().for_each(|term| *term = x_log_x(*term));
            *chunk = terms;
        }
    } else {
        weights[..len].iter_mut().for_each(|weight| *weight = scorer.table[*weight as i32 as usize] as f64 / BIT);
    }
    &weights[..len]
}

pub struct Screen {
    /// By row; 1 between nodes.
    weights: Box<[f64; ROWS]>,
    rough_weights: Box<[f32; ROWS]>,
    all: Known,
    known: Known,
    sums: Vec<Floats>,
    after: Vec<Floats>,
    below: Vec<f64>,
    terms: Vec<f64>,
    groups: [Groups; 2],
    packed: Levels<f64>,
}

impl Default for Screen {
    fn default() -> Self {
        let (all, known, sums, after, below, terms, groups, packed) = Default::default();
        let (weights, rough_weights) = (Box::new([1.0; ROWS]), Box::new([1.0; ROWS]));
        Self { weights, rough_weights, all, known, sums, after, below, terms, groups, packed }
    }
}

impl Screen {
    #[inline(always)]
    pub fn enter(&mut self, lanes: impl Lanes, scorer: &Scorer, fractions: &[Fraction]) {
        for &(row, weight) in fractions {
            (self.weights[Entry::row(row)], self.rough_weights[Entry::row(row)]) = (weight, weight as f32);
        }
        self.packed.enter_node(scorer.class_weights.len());
        self.all.weights.clear();
        self.all.weights.extend_from_slice(scorer.class_weights);
        self.all.total = scorer.total;
        self.all.measure(lanes, scorer);
    }

    #[inline(always)]
    pub fn leave(&mut self, fractions: &[Fraction]) {
        for &(row, _) in fractions {
            (self.weights[Entry::row(row)], self.rough_weights[Entry::row(row)]) = (1.0, 1.0);
        }
    }

    /// `entries` are the node's rows by class.
    #[inline(always)]
    pub fn score_packed<L: Lanes>(
        &mut self,
        lanes: L,
        scorer: &Scorer,
        column: (&Packing, Place),
        entries: &[u32],
    ) -> Candidate {
        let rows =
            entries.iter().map(|&entry| (Entry::row(entry), Entry::class(entry), self.weights[Entry::row(entry)]));
        let Measured { weights, terms, information } = self.packed.measure(lanes, column, rows, self.all.classes());
        let (known, min_leaf) = (column.1.known(), scorer.settings.min_leaf.get() as f64);
        let (mut gained, mut branches, mut full) = (information[known], 0.0, 0);
        for lane in column.1.levels().map(|lane| lane % LANES) {
            (gained, branches) = (gained - information[lane], branches + terms[lane]);
            full += usize::from(min_leaf - weights[lane] < EPSILON);
        }
        if full < 2 { UNUSABLE } else { scorer.of_levels(gained, branches + x_log_x(scorer.total - weights[known])) }
    }

    /// Scores the first `count` of the padded `entries`.
    #[inline(always)]
    pub fn score<L: Lanes>(
        &mut self,
        lanes: L,
        scorer: &Scorer,
        column: &Ranked,
        entries: &[u32],
        count: usize,
    ) -> Candidate {
        let len = Entry::count_known(&entries[..count], &column.sorted);
        if len < 2 || Entry::rank(entries[0]) == Entry::rank(entries[len - 1]) {
            return UNUSABLE;
        }
        if len < count {
            self.known.weights.clone_from(&self.all.weights);
            self.known.total = self.all.total;
            for &entry in &entries[len..count] {
                self.known.weights[Entry::class(entry)] -= self.weights[Entry::row(entry)];
                self.known.total -= self.weights[Entry::row(entry)];
            }
            self.known.measure(lanes, scorer);
        }
        if column.levels.is_some() {
            return self.nominal(lanes, scorer, entries, len, len < count);
        }
        let Some(cut) = self.best_cut(lanes, scorer, entries, len, len < count) else { return UNUSABLE };
        let threshold =
            midpoint(value(&column.sorted, entries[cut.place - 1]), value(&column.sorted, entries[cut.place]));
        scorer.of_cut(&cut, threshold)
    }

    #[inline(always)]
    fn best_cut<L: Lanes>(
        &mut self,
        lanes: L,
        scorer: &Scorer,
        entries: &[u32],
        len: usize,
        gaps: bool,
    ) -> Option<Cut> {
        let known = if gaps { &self.known } else { &self.all };
        let (least, weight) = (known.least, |entry: &u32| self.weights[Entry::row(*entry)]);
        if 2.0 * least - f64::from(len as i32) > EPSILON {
            return None;
        }
        let (first, end) = if scorer.fractional {
            let short = |sum: &mut f64, weight| (*sum += weight, least - *sum >= EPSILON).1.then_some(());
            let weights = entries[..len].iter().map(weight);
            (weights.clone().scan(0.0, short).count(), (len - 1).saturating_sub(weights.rev().scan(0.0, short).count()))
        } else {
            let short = (least - EPSILON) as i32 as usize;
            (short, len - 1 - short)
        };
        let (rough, after) = (&*self.rough_weights, room(&mut self.after, 0, end.div_ceil(LANES)));
        let (fractional, lowest) = (scorer.fractional, lanes.splat(f32::INFINITY));
        let mut cuts = Cuts { lanes, entries, rough, fractional, weights: lowest, first, end, among: 0, after, lowest };
        scan(lanes, &mut cuts, end, &known.totals, known.total as f32, known.method, &mut self.sums);
        // A cut replaces the best so far only by a margin, so cuts within a margin for each row can affect the result.
        let (among, margin) = (cuts.among, EPSILON * scorer.total);
        let (lowest, slack) =
            (f64::from(lanes.least(cuts.lowest)), ROUGHNESS * scorer.total + margin * len as i32 as f64);
        let charge = if scorer.settings.mdl_correction { scorer.table[among] as f64 / BIT } else { 0.0 };
        if among == 0 || (f64::from(known.information) - lowest + slack) * (among as i32 as f64) < charge {
            return None;
        }
        let below = room(&mut self.below, 0, known.weights.len());
        below.fill(0.0);
        let (mut best, mut passed) = (Cut { place: 0, among, gained: 0.0, branches: 0.0 }, 0);
        for (start, after) in (1..).step_by(LANES).zip(&*cuts.after) {
            for lane in ones(lanes.less(*after, lanes.splat((lowest + slack) as f32)).into()) {
                let place = start + lane;
                if fractional {
                    entries[passed..place].iter().for_each(|entry| below[Entry::class(*entry)] += weight(entry));
                } else {
                    for &(class, _) in &known.totals {
                        below[class as usize] +=
                            f64::from(count_class(lanes, &entries[passed..], place - passed, class));
                    }
                }
                passed = place;
                let count = 4 + 3 * known.totals.len();
                let (sides, classes) = room(&mut self.terms, 0, count).split_at_mut(4);
                let mut lower = 0.0;
                for (weights, class) in classes.as_chunks_mut().0.iter_mut().zip(known.classes()) {
                    *weights = [below[class], known.weights[class] - below[class], known.weights[class]];
                    lower += below[class];
                }
                sides.copy_from_slice(&[lower, known.total - lower, scorer.total - known.total, known.total]);
                let terms = take_logs(scorer, &mut self.terms, count);
                let classes = terms[4..].as_chunks().0.iter().map(|[below, above, both]| both - below - above);
                let gained = terms[3] - terms[0] - terms[1] - classes.sum::<f64>();
                if gained - best.gained > margin {
                    best = Cut { place, among, gained, branches: terms[0] + terms[1] + terms[2] };
                }
            }
        }
        (best.place > 0).then_some(best)
    }

    #[inline(always)]
    fn nominal<L: Lanes>(&mut self, lanes: L, scorer: &Scorer, entries: &[u32], len: usize, gaps: bool) -> Candidate {
        let known = if gaps { &self.known } else { &self.all };
        // The entries go by level and then by class, so a level and a cell are each a range of places.
        let [levels, cells] = &mut self.groups;
        levels.clear(len);
        cells.clear(len);
        let mut start = 0;
        while start < len {
            let ends = lanes.add(PLACES, lanes.splat((start + 1) as i32 as f32));
            let [level_ends, cell_ends] = Entry::group_ends(lanes, entries, start, len);
            levels.extend(lanes, level_ends, ends);
            cells.extend(lanes, cell_ends, ends);
            start += LANES;
        }
        let count = 2 + known.totals.len() + levels.count + cells.count;
        let (sides, weights) = room(&mut self.terms, 0, count).split_at_mut(2);
        let (by_class, weights) = weights.split_at_mut(known.totals.len());
        let (by_level, by_cell) = weights.split_at_mut(levels.count);
        sides.copy_from_slice(&[scorer.total - known.total, known.total]);
        by_class.iter_mut().zip(known.classes()).for_each(|(weight, class)| *weight = known.weights[class]);
        if scorer.fractional {
            let (running, mut sum) = (room(&mut self.below, 0, len + 1), 0.0);
            for (running, &entry) in running.iter_mut().zip(entries) {
                (*running, sum) = (sum, sum + self.weights[Entry::row(entry)]);
            }
            for (weights, groups) in [(&mut *by_level, &*levels), (by_cell, cells)] {
                for (weight, &[start, end]) in weights.iter_mut().zip(groups.ends.array_windows()) {
                    *weight = running[end as i32 as usize] - running[start as i32 as usize];
                }
            }
        } else {
            by_level.iter_mut().zip(levels.weights()).for_each(|(weight, count)| *weight = count.into());
            by_cell.iter_mut().zip(cells.weights()).for_each(|(weight, count)| *weight = count.into());
        }
        if by_level.iter().filter(|&&weight| scorer.settings.min_leaf.get() as f64 - weight < EPSILON).count() < 2 {
            return UNUSABLE;
        }
        let terms = take_logs(scorer, &mut self.terms, count);
        let (classes, rest) = terms[2..].split_at(known.totals.len());
        let [classes, branches, cells] =
            [classes, &rest[..levels.count], &rest[levels.count..]].map(|terms| terms.iter().sum::<f64>());
        scorer.of_levels((terms[1] - classes) - (branches - cells), branches + terms[0])
    }
}

#[inline(always)]
fn count_class(lanes: impl Lanes, entries: &[u32], len: usize, class: u32) -> u32 {
    let (mut start, mut count) = (0, 0);
    while start < len {
        let others = lanes.differ(load(entries, start), [class << Entry::CLASS_SHIFT; LANES], Entry::CLASSES);
        (start, count) = (start + LANES, count + (before(start, len) & !others).count_ones());
    }
    count
}

/// Notes the rough information after the allowed cuts, which are among `first..end`.
struct Cuts<'a, L> {
    lanes: L,
    entries: &'a [u32],
    rough: &'a [f32; ROWS],
    fractional: bool,
    weights: Floats,
    first: usize,
    end: usize,
    among: usize,
    after: &'a mut [Floats],
    lowest: Floats,
}

impl<L: Lanes> Run<L> for Cuts<'_, L> {
    const PACKS: bool = true;

    #[inline(always)]
    fn packed(&self, start: usize) -> Words {
        Entry::packed(self.lanes, self.entries, start)
    }

    #[inline(always)]
    fn advance(&mut self, start: usize) {
        let lanes = self.lanes;
        self.weights =
            if self.fractional { lanes.gather(self.rough, load(self.entries, start)) } else { lanes.splat(1.0) };
    }

    #[inline(always)]
    fn weights(&mut self, start: usize, _: usize, class: u32) -> Floats {
        self.lanes.keep(load(self.entries, start), Entry::CLASSES, class << Entry::CLASS_SHIFT, self.weights)
    }

    #[inline(always)]
    fn visit(&mut self, start: usize, after: Floats, _: Floats) {
        let gaps = self.lanes.differ(load(self.entries, start), load(self.entries, start + 1), Entry::RANKS);
        let open = gaps & before(start, self.end) & !before(start, self.first);
        let after = self.lanes.select(open, after, self.lanes.splat(f32::INFINITY));
        (self.after[start / LANES], self.lowest) = (after, self.lanes.min(after, self.lowest));
        self.among += open.count_ones() as usize;
    }
}
