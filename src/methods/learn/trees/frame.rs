//! A table small enough that a row, its class and its rank in a column pack into one word, and that a set of rows is
//! a few words of bits. A node's sorted rows are then a vector filter of an ancestor's, and nothing is sorted twice.

use super::lanes::{LANES, Lanes, Words, before, load};
use super::room;
use crate::methods::data::{Dataset, Feature, MISSING};

/// From its highest bits: a rank, a class, `WEIGHT` bits of weight and `ROW` bits of row.
pub struct Entry<const ROW: u32, const WEIGHT: u32>;

impl<const ROW: u32, const WEIGHT: u32> Entry<ROW, WEIGHT> {
    pub const ROWS: u32 = (1 << ROW) - 1;
    pub const RANKS: u32 = Self::ROWS << (32 - ROW);
    pub const CLASSES: u32 = !Self::RANKS & !((1 << (ROW + WEIGHT)) - 1);
    pub const CLASS_SHIFT: u32 = ROW + WEIGHT;

    pub fn holds(rows: usize, classes: usize) -> bool {
        rows <= Self::ROWS as usize && classes <= 1 << Self::CLASSES.count_ones()
    }

    #[inline(always)]
    pub fn row(entry: u32) -> usize {
        (entry & Self::ROWS) as usize
    }

    #[inline(always)]
    pub fn weight(entry: u32) -> u32 {
        entry >> ROW & ((1 << WEIGHT) - 1)
    }

    #[inline(always)]
    pub fn class(entry: u32) -> usize {
        ((entry & Self::CLASSES) >> Self::CLASS_SHIFT) as usize
    }

    #[inline(always)]
    pub fn rank(entry: u32) -> usize {
        (entry >> (32 - ROW)) as usize
    }

    #[inline(always)]
    pub fn with_rank(entry: u32, rank: u32) -> u32 {
        entry & !Self::RANKS | rank << (32 - ROW)
    }

    /// A missing value has the highest rank.
    #[inline(always)]
    pub fn is_missing(entry: u32) -> bool {
        entry >= Self::RANKS
    }

    /// The weights of the entries from `start`, each in the byte of its class and in the top one.
    #[inline(always)]
    pub fn packed(lanes: impl Lanes, entries: &[u32], start: usize) -> Words {
        lanes.spread(load(entries, start), ROW, (1 << WEIGHT) - 1, Self::CLASS_SHIFT)
    }

    /// How many of a list's `entries` have a value.
    #[inline(always)]
    pub fn count_known(entries: &[u32], sorted: &Sorted) -> usize {
        let missing = entries.iter().rev().take_while(|&&entry| sorted.gaps && Self::is_missing(entry));
        entries.len() - missing.count()
    }

    /// Which of the places from `start` end a rank, and which a class within a rank, in a list that is `len` long.
    #[inline(always)]
    pub fn group_ends(lanes: impl Lanes, entries: &[u32], start: usize, len: usize) -> [u16; 2] {
        let (here, next, inside) = (load(entries, start), load(entries, start + 1), before(start, len));
        let last = inside & !before(start, len - 1);
        let ranks = lanes.differ(here, next, Self::RANKS) & inside | last;
        [ranks, lanes.differ(here, next, Self::CLASSES) & inside | ranks]
    }

    /// Sorts a column of `frame`, unless its `order` is known: the places that have a value, among the rows that the
    /// frame was made from, by value and then by row.
    pub fn sort(frame: &Frame, feature: &Feature, order: Option<&[u32]>) -> Sorted {
        let values = frame.rows.iter().map(|&row| match feature {
            Feature::Numeric(values) => values[row as usize],
            Feature::Nominal { codes, .. } if codes[row as usize] == MISSING => f64::NAN,
            Feature::Nominal { codes, .. } => f64::from(codes[row as usize]),
        });
        let values: Vec<f64> = values.collect();
        let order: Vec<u32> = match order {
            Some(order) => {
                order.iter().map(|&place| frame.numbers[place as usize]).filter(|&row| row != MISSING).collect()
            }
            None => super::order::sorted(&values, &(0..values.len() as u32).collect::<Vec<_>>()),
        };
        let entry = |row: usize, rank| Self::with_rank(frame.labels[row] << Self::CLASS_SHIFT | row as u32, rank);
        let mut sorted = Sorted {
            entries: Vec::with_capacity(values.len()),
            ranks: vec![[u16::MAX; 64]; frame.words()],
            values: Vec::with_capacity(order.len()),
            gaps: order.len() < values.len(),
        };
        for row in order.iter().map(|&row| row as usize) {
            if sorted.values.last() != Some(&values[row]) {
                sorted.values.push(values[row] + 0.0);
            }
            sorted.ranks[row / 64][row % 64] = sorted.values.len() as u16 - 1;
            sorted.entries.push(entry(row, sorted.values.len() as u32 - 1));
        }
        let missing = (0..values.len()).filter(|&row| values[row].is_nan());
        sorted.entries.extend(missing.map(|row| entry(row, Self::ROWS)));
        sorted
    }
}

/// Some labelled rows of a table, numbered class by class.
pub struct Frame {
    /// Their numbers in the table.
    pub rows: Vec<u32>,
    pub labels: Vec<u32>,
    /// Where each class ends.
    pub class_ends: Vec<usize>,
    /// For each of the rows that the frame was made from, its number here, or [`MISSING`] if it has no class.
    pub numbers: Vec<u32>,
}

impl Frame {
    pub fn new(data: &Dataset, rows: &[u32]) -> Self {
        let label = |place: usize| data.labels[rows[place] as usize];
        let mut places: Vec<usize> = (0..rows.len()).filter(|&place| label(place) != MISSING).collect();
        places.sort_unstable_by_key(|&place| (label(place), rows[place], place));
        let labels: Vec<u32> = places.iter().map(|&place| label(place)).collect();
        let class_ends =
            (0..data.classes as u32).map(|class| labels.partition_point(|&label| label <= class)).collect();
        let mut numbers = vec![MISSING; rows.len()];
        (0..).zip(&places).for_each(|(number, &place)| numbers[place] = number);
        Self { rows: places.iter().map(|&place| rows[place]).collect(), labels, class_ends, numbers }
    }

    pub fn of_all(data: &Dataset) -> Self {
        Self::new(data, &(0..data.rows() as u32).collect::<Vec<_>>())
    }

    /// The labelled ones among `rows` of a frame of all rows, or none if one is repeated.
    pub fn set_of(&self, rows: &[u32]) -> Option<Vec<u64>> {
        let mut set = vec![0; self.words()];
        let numbers = rows.iter().map(|&row| self.numbers[row as usize]).filter(|&number| number != MISSING);
        let count = numbers.map(|number| insert(&mut set, number as usize)).count();
        (set.iter().map(|word| word.count_ones() as usize).sum::<usize>() == count).then_some(set)
    }

    /// The length of a set of rows.
    #[inline(always)]
    pub fn words(&self) -> usize {
        self.rows.len() / 64 + 1
    }
}

#[inline(always)]
pub fn insert(set: &mut [u64], row: usize) {
    set[row / 64] |= 1 << (row % 64);
}

/// A column of a frame.
pub struct Sorted {
    /// By rank. In a nominal column, and among the missing values, by class within a rank.
    pub entries: Vec<u32>,
    /// By row; `u16::MAX` for a missing value.
    pub ranks: Vec<[u16; 64]>,
    /// By rank. For a nominal column, these are the levels that occur.
    pub values: Vec<f64>,
    /// Whether some value is missing.
    pub gaps: bool,
}

impl Sorted {
    pub const BYTES_PER_ROW: usize = 4 + 2 + 8;

    /// Writes those of `rows` whose rank is in `start..start + len` to `into`, and tells whether there is one.
    #[inline(always)]
    pub fn select(&self, lanes: impl Lanes, rows: &[u64], start: u16, len: u16, into: &mut [u64]) -> bool {
        let mut any = 0;
        for ((into, rows), ranks) in into.iter_mut().zip(rows).zip(&self.ranks) {
            *into = rows & lanes.within(ranks, start, len);
            any |= *into;
        }
        any != 0
    }
}

/// A node's entries in one column. A vector can be loaded from any place up to its end.
#[derive(Clone, Copy, Debug, Default)]
pub struct List {
    pub start: u32,
    pub len: u32,
}

/// The lists of the nodes on the way down a tree, kept as a stack.
#[derive(Default)]
pub struct Lists {
    pub entries: Vec<u32>,
    top: usize,
    /// For each column, a list that holds the current node's rows; empty if only the frame's does.
    sources: Vec<List>,
    /// The sources that were replaced.
    replaced: Vec<(u32, List)>,
}

impl Lists {
    /// A source this short is kept, since a loop of the same length every time is quicker than a shorter one.
    const SHORT: usize = 96;

    pub fn reset(&mut self, columns: usize) {
        self.top = 0;
        self.replaced.clear();
        self.sources.clear();
        self.sources.resize(columns, List::default());
    }

    #[inline(always)]
    pub fn mark(&self) -> (usize, usize) {
        (self.top, self.replaced.len())
    }

    /// Drops the lists made since `mark`.
    #[inline(always)]
    pub fn release(&mut self, (top, replaced): (usize, usize)) {
        self.top = top;
        for (column, source) in self.replaced.drain(replaced..).rev() {
            self.sources[column as usize] = source;
        }
    }

    /// Lists the `members` in a column, which also serves the nodes below. `all` is used if no ancestor has a list,
    /// and then gets the `weights`.
    #[inline(always)]
    pub fn make(
        &mut self,
        lanes: impl Lanes,
        column: usize,
        all: &[u32],
        rows: u32,
        members: &[u64],
        weights: Option<&[u64]>,
    ) -> List {
        let source = self.sources[column];
        room(&mut self.entries, self.top, all.len() + 2 * LANES);
        let (stack, free) = self.entries.split_at_mut(self.top);
        let from = if source.len == 0 { all } else { &stack[source.start as usize..][..source.len as usize] };
        // Two calls, so that each is compiled with no test for weights in its loop.
        let len = match weights.filter(|_| source.len == 0) {
            Some(weights) => lanes.filter(from, rows, members, Some(weights), free),
            None => lanes.filter(from, rows, members, None, free),
        };
        let list = List { start: self.top as u32, len: len as u32 };
        self.top += list.len as usize;
        if from.len() > Self::SHORT {
            self.replaced.push((column as u32, source));
            self.sources[column] = list;
        }
        list
    }

    /// The entries of `list`, and the slack after them.
    #[inline(always)]
    pub fn padded(&self, list: List) -> &[u32] {
        &self.entries[list.start as usize..][..list.len as usize + LANES + 1]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, list: List) -> &mut [u32] {
        &mut self.entries[list.start as usize..][..list.len as usize]
    }
}
