//! The rows of a frame's nodes. Those of weight 1 are a set of bits, so dividing and counting them takes a few vector
//! operations. The few that a missing value has spread over several branches are a list.

use std::sync::OnceLock;

use super::prune::{Division, Rows};
use super::ranked::Ranked;
use super::tree::Split;
use crate::methods::learn::trees::entropy::EPSILON;
use crate::methods::learn::trees::frame::{Frame, Sorted};
use crate::methods::learn::trees::lanes::{Lanes, ones, vectorised};
use crate::methods::learn::trees::room;

/// Where a node's set and its list are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Part {
    set: u32,
    start: u32,
    end: u32,
    occupied: bool,
}

/// A row of the frame, and its weight.
pub type Fraction = (u32, f64);

/// The parts of the nodes on the way down a tree. It starts with an empty set.
#[derive(Default)]
pub struct Stack {
    words: Vec<u64>,
    fractions: Vec<Fraction>,
    /// The words and the fractions in use.
    tops: [usize; 2],
    parts: Vec<Part>,
    /// For each branch of a split, its first rank, its number of ranks and its known weight.
    branches: Vec<(u16, u16, f64)>,
    missing: Vec<Fraction>,
}

pub struct Sets<'a, L> {
    pub lanes: L,
    pub frame: &'a Frame,
    pub columns: &'a [OnceLock<Ranked>],
    pub stack: &'a mut Stack,
}

impl<L: Lanes> Sets<'_, L> {
    /// Empties the stack, and puts these rows on it.
    pub fn start(&mut self, set: &[u64], fractions: &[Fraction]) -> Part {
        let (stack, words) = (&mut *self.stack, set.len());
        room(&mut stack.words, 0, words).fill(0);
        room(&mut stack.words, words, words).copy_from_slice(set);
        room(&mut stack.fractions, 0, fractions.len()).copy_from_slice(fractions);
        stack.tops = [2 * words, fractions.len()];
        stack.parts.clear();
        Part { set: words as u32, start: 0, end: fractions.len() as u32, occupied: true }
    }

    #[inline(always)]
    pub fn set(&self, part: Part) -> &[u64] {
        &self.stack.words[part.set as usize..][..self.frame.words()]
    }

    #[inline(always)]
    pub fn fractions(&self, part: Part) -> &[Fraction] {
        &self.stack.fractions[part.start as usize..part.end as usize]
    }

    /// A part with those whole rows of `part` whose rank is in `start..start + len`.
    #[inline(always)]
    fn select(&mut self, part: Part, column: &Ranked, start: u16, len: u16) -> Part {
        let (Stack { words, tops: [top, _], .. }, count) = (&mut *self.stack, self.frame.words());
        room(words, *top, count);
        let (used, free) = words.split_at_mut(*top);
        let (rows, number) = (&used[part.set as usize..][..count], usize::from(start.wrapping_add(1)));
        let occupied = if let Some(set) = column.sets.get(number * count..(number + 1) * count) {
            let mut any = 0;
            for ((into, rows), set) in free.iter_mut().zip(rows).zip(set) {
                (*into, any) = (rows & set, any | rows & set);
            }
            any != 0
        } else {
            column.sorted.select(self.lanes, rows, start, len, free)
        };
        let set = *top as u32 * u32::from(occupied);
        *top += count * usize::from(occupied);
        Part { set, start: 0, end: 0, occupied }
    }

    #[inline(always)]
    fn divide_by(&mut self, part: Part, split: Split) {
        let column @ Ranked { sorted, levels, .. } = Ranked::of(self.columns, split.column);
        let (first, branches) = (self.stack.parts.len(), &mut self.stack.branches);
        branches.clear();
        if let Some(levels) = *levels {
            branches.resize(levels, (0, 0, 0.0));
            (0..).zip(&sorted.values).for_each(|(rank, &level)| branches[level as usize] = (rank, 1, 0.0));
        } else {
            branches.extend([(0, split.rank, 0.0), (split.rank, u16::MAX - split.rank, 0.0)]);
        }
        for branch in 0..branches.len() {
            let (start, len, _) = self.stack.branches[branch];
            let child = if len == 0 { Part::default() } else { self.select(part, column, start, len) };
            self.stack.parts.push(child);
        }
        let lacking = if sorted.gaps { self.select(part, column, u16::MAX, 1) } else { Part::default() };
        if lacking.occupied || Self::is_fractional(part) {
            self.divide_fractions(part, sorted, lacking, first);
        }
    }

    /// Gives the parts from `first` their fractions: those of `part`, and their shares of the `lacking` rows.
    #[inline(always)]
    fn divide_fractions(&mut self, part: Part, sorted: &Sorted, lacking: Part, first: usize) {
        let Stack { words, fractions, tops: [_, top], parts, branches, missing } = &mut *self.stack;
        let set = |part: Part| &words[part.set as usize..][..self.frame.words()];
        let (own, ranks) = (part.start as usize..part.end as usize, sorted.ranks.as_flattened());
        missing.clear();
        if sorted.gaps {
            missing.extend(fractions[own.clone()].iter().filter(|fraction| ranks[fraction.0 as usize] == u16::MAX));
            for (start, &word) in (0..).step_by(64).zip(set(lacking)) {
                ones(word).for_each(|bit| missing.push((start + bit as u32, 1.0)));
            }
        }
        let (mut total, count) = (0.0, branches.len());
        // First the known fractions, with a gap after each branch that has rows.
        for (child, (start, len, known)) in parts[first..].iter_mut().zip(&mut *branches) {
            let mut end = *top;
            room(fractions, end, own.len() + missing.len() + 1);
            for from in own.start..if *len == 0 { own.start } else { own.end } {
                let (row, weight) = fractions[from];
                let taken = ranks[row as usize].wrapping_sub(*start) < *len;
                fractions[end] = (row, weight);
                (end, *known) = (end + usize::from(taken), *known + weight * f64::from(u8::from(taken)));
            }
            *known += f64::from(set(*child).iter().map(|word| word.count_ones()).sum::<u32>());
            (child.start, child.end, child.occupied) = (*top as u32, end as u32, child.occupied || end > *top);
            (*top, total) = (end + missing.len() * usize::from(child.occupied), total + *known);
        }
        if missing.is_empty() {
            return;
        }
        for (child, &(_, _, known)) in parts[first..].iter_mut().zip(&*branches) {
            let share = if total < EPSILON { 1.0 / count as f64 } else { known / total };
            if share > EPSILON {
                if !child.occupied {
                    (child.start, child.end, child.occupied) = (*top as u32, *top as u32, true);
                    *top += missing.len();
                }
                let slots = room(fractions, child.end as usize, missing.len());
                slots.iter_mut().zip(&*missing).for_each(|(slot, &(row, weight))| *slot = (row, share * weight));
                child.end += missing.len() as u32;
            }
        }
    }

    #[inline(always)]
    fn count(&self, part: Part, sums: &mut [f64]) -> f64 {
        // The frame numbers its rows class by class, so a class is a range of bits.
        let (set, mut word, mut before_word, mut before_class) = (self.set(part), 0, 0, 0);
        let mut total = 0.0;
        for (sum, &end) in sums.iter_mut().zip(&self.frame.class_ends) {
            while word < end / 64 {
                (before_word, word) = (before_word + set[word].count_ones(), word + 1);
            }
            let before_end = before_word + (set[word] & ((1 << (end % 64)) - 1)).count_ones();
            *sum += f64::from(before_end - before_class);
            (total, before_class) = (total + *sum, before_end);
        }
        for &(row, weight) in self.fractions(part) {
            sums[self.frame.labels[row as usize] as usize] += weight;
            total += weight;
        }
        total
    }
}

impl<L: Lanes> Rows for Sets<'_, L> {
    type Part = Part;

    #[inline(always)]
    fn is_empty(part: Part) -> bool {
        !part.occupied
    }

    #[inline(always)]
    fn is_fractional(part: Part) -> bool {
        part.end > part.start
    }

    #[inline(always)]
    fn part(&self, number: usize) -> Part {
        self.stack.parts[number]
    }

    #[inline(always)]
    fn divide(&mut self, part: Part, split: Split) -> Division {
        let (tops, first) = (self.stack.tops, self.stack.parts.len());
        vectorised!(self.lanes, self.divide_by(part, split));
        Division { parts: first..self.stack.parts.len(), tops }
    }

    #[inline(always)]
    fn release(&mut self, division: Division) {
        self.stack.tops = division.tops;
        self.stack.parts.truncate(division.parts.start);
    }

    #[inline(always)]
    fn others(&mut self, part: Part, division: &Division, own: usize) -> Part {
        let (Stack { words, tops: [top, _], parts, .. }, count) = (&mut *self.stack, self.frame.words());
        let (set, own) = (*top, parts[division.parts.start + own].set as usize);
        room(words, set, count);
        (0..count).for_each(|word| words[set + word] = words[part.set as usize + word] & !words[own + word]);
        *top += count;
        Part { set: set as u32, start: 0, end: 0, occupied: true }
    }

    #[inline(always)]
    fn add_up(&mut self, part: Part, sums: &mut [f64]) -> f64 {
        vectorised!(self.lanes, self.count(part, sums))
    }
}
