//! A numeric column of a table that is small enough to number its rows in 16 bits.

use super::split::{Column, Run};
use crate::methods::data::MISSING;
use crate::methods::learn::trees::entropy::TABULATED;

/// The most rows of a frame.
pub const MAX_ROWS: usize = TABULATED;

/// The most classes of a frame.
pub const MAX_CLASSES: usize = 1 << 16;

/// All that a scan needs to know of a row. Entries order as their column does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, align(8))]
pub struct Entry {
    /// Its place in the frame's order.
    rank: u16,
    /// The first rank whose value is far enough above for a cut.
    reach: u16,
    class: u16,
    pub row: u16,
}

/// The labelled rows with a known value, in rising order.
pub struct Sorted {
    pub entries: Vec<Entry>,
    /// Each row's place among the entries; past their end if it has none.
    pub ranks: Vec<u16>,
}

impl Sorted {
    /// `order` lists the rows whose value is known.
    pub fn new(values: &[f64], labels: &[u32], order: &[u32], tiny: bool) -> Self {
        let order: Vec<usize> = order.iter().map(|&row| row as usize).filter(|&row| labels[row] != MISSING).collect();
        let (mut ranks, mut reach, gap) = (vec![u16::MAX; values.len()], 0, Column::gap(tiny));
        let entry = |(rank, &row): (usize, &usize)| {
            reach = reach.max(rank + 1);
            while order.get(reach).is_some_and(|&above| values[row] + gap >= values[above]) {
                reach += 1;
            }
            ranks[row] = rank as u16;
            Entry { rank: rank as u16, reach: reach as u16, class: labels[row] as u16, row: row as u16 }
        };
        Self { entries: order.iter().enumerate().map(entry).collect(), ranks }
    }
}

/// Some of a column's entries.
pub struct Entries<'a> {
    pub entries: &'a [Entry],
    /// By row.
    pub values: &'a [f64],
    /// By row.
    pub weights: &'a [f64],
}

impl Run for Entries<'_> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    fn class(&self, place: usize) -> usize {
        self.entries[place].class.into()
    }

    #[inline(always)]
    fn weight(&self, place: usize) -> f64 {
        self.weights[usize::from(self.entries[place].row)]
    }

    #[inline(always)]
    fn value(&self, place: usize) -> f64 {
        self.values[usize::from(self.entries[place].row)]
    }

    #[inline(always)]
    fn gap_after(&self, place: usize) -> bool {
        self.entries[place].reach <= self.entries[place + 1].rank
    }
}
