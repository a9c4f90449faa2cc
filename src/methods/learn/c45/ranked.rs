//! A column of a frame, with the ranks between which C4.5 may cut.

use std::sync::OnceLock;

use super::split::Column;
use crate::methods::data::Feature;
use crate::methods::learn::trees::frame::{self, Frame, Sorted};
use crate::methods::learn::trees::levels::Packing;

pub type Entry = frame::Entry<12, 0>;

pub struct Ranked {
    pub sorted: Sorted,
    /// None for a numeric column.
    pub levels: Option<usize>,
    /// The rows that lack a value, then those of each rank if the column is nominal and has few.
    pub sets: Vec<u64>,
    /// The entries with one rank for values that are too close for a cut; empty if no two are.
    merged: Vec<u32>,
    /// Whether close values form a chain with distant ends, so that only a node's own rows tell where cuts can go.
    chained: bool,
}

impl Ranked {
    pub fn new(frame: &Frame, feature: &Feature, order: Option<&[u32]>) -> Self {
        let sorted = Entry::sort(frame, feature, order);
        let runs = || sorted.values.chunk_by(|below, above| below + Column::gap(false) >= *above);
        let chained = runs().any(|run| run[0] + Column::gap(false) < run[run.len() - 1]);
        let mut merged = if runs().count() < sorted.values.len() { sorted.entries.clone() } else { Vec::new() };
        merge_ranks(&sorted, &mut merged);
        let levels = if let Feature::Nominal { levels, .. } = feature { Some(*levels) } else { None };
        let (words, ranks) =
            (frame.words(), if levels.is_some() && sorted.values.len() <= 32 { sorted.values.len() } else { 0 });
        let mut sets = vec![0; (1 + ranks) * words];
        for &entry in sorted.entries.iter().filter(|&&entry| ranks > 0 || Entry::is_missing(entry)) {
            let set = if Entry::is_missing(entry) { 0 } else { 1 + Entry::rank(entry) };
            frame::insert(&mut sets[set * words..], Entry::row(entry));
        }
        Self { sorted, levels, sets, merged, chained }
    }

    #[inline(always)]
    pub fn of(columns: &[OnceLock<Self>], column: u32) -> &Self {
        columns[column as usize].get().expect("a job's columns are ranked")
    }

    pub fn pack(frame: &Frame, ranked: &[OnceLock<Self>], columns: impl Iterator<Item = u32>) -> Packing {
        let columns = columns.map(|column| Self::of(ranked, column));
        Packing::new(frame, Entry::CLASS_SHIFT, columns.map(|column| column.levels.map(|_| &column.sorted)))
    }

    #[inline(always)]
    pub fn entries(&self, column: &Column) -> &[u32] {
        if column.tiny || self.merged.is_empty() { &self.sorted.entries } else { &self.merged }
    }

    /// Makes a node's `entries` differ in rank just where a cut can go.
    #[inline(always)]
    pub fn adjust(&self, column: &Column, entries: &mut [u32]) {
        if self.chained && !column.tiny {
            merge_ranks(&self.sorted, entries);
        }
    }
}

#[inline(always)]
pub fn value(sorted: &Sorted, entry: u32) -> f64 {
    sorted.values[usize::from(sorted.ranks.as_flattened()[Entry::row(entry)])]
}

fn merge_ranks(sorted: &Sorted, entries: &mut [u32]) {
    let (mut rank, mut latest) = (0, f64::INFINITY);
    for entry in entries.iter_mut().take_while(|entry| !Entry::is_missing(**entry)) {
        rank += u32::from(latest + Column::gap(false) < value(sorted, *entry));
        (latest, *entry) = (value(sorted, *entry), Entry::with_rank(*entry, rank));
    }
}
