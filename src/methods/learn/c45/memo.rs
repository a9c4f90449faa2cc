//! Remembers the best split of a column at a node.
//!
//! A node is known by a 128-bit hash of its weighted rows, so it is recognised in any subset, and in any fold that
//! has the same rows. Each thread has its own table, where a new entry replaces the one in its slot.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::split::{Candidate, Column};
use super::tree::Split;
use crate::methods::random::mix;

/// The most bytes of all threads' tables together, but for one small table each.
const BUDGET: usize = 256 << 20;
const SLOTS: std::ops::RangeInclusive<usize> = 1 << 8..=1 << 17;

static SPENT: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, Debug, Default)]
pub struct Key([u64; 2]);

/// A random key for each row, which no other validator has.
pub struct RowKeys(Vec<Key>);

impl RowKeys {
    pub fn new(rows: usize) -> Self {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        let seed = ISSUED.fetch_add(1, Relaxed);
        Self((0..rows as u64).map(|row| Key([mix(seed, 2 * row), mix(seed, 2 * row + 1)])).collect())
    }

    /// The key of a node whose rows all weigh 1.
    #[inline]
    pub fn of(&self, rows: &[u32]) -> Key {
        let add = |Key([a, b]): Key, Key([c, d]): Key| Key([a.wrapping_add(c), b.wrapping_add(d)]);
        rows.iter().map(|&row| self.0[row as usize]).fold(Key::default(), add)
    }
}

impl Key {
    /// The key of a branch. It serves for fractional weights, which follow from the path.
    #[inline]
    pub fn child(self, split: Split, branch: usize) -> Self {
        let step = u64::from(split.column) << 32 | branch as u64;
        Self(self.0.map(|half| mix(half ^ split.threshold.to_bits(), step)))
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Slot {
    tag: u64,
    candidate: Candidate,
}

#[derive(Default)]
pub struct Memo {
    slots: Vec<Slot>,
}

impl Memo {
    /// Takes this thread's share of the budget, if it has not yet.
    pub fn open(&mut self) {
        if self.slots.is_empty() {
            let share = BUDGET.saturating_sub(SPENT.load(Relaxed)) / 32 / size_of::<Slot>();
            let slots = 1 << share.clamp(*SLOTS.start(), *SLOTS.end()).ilog2();
            SPENT.fetch_add(slots * size_of::<Slot>(), Relaxed);
            self.slots = vec![Slot::default(); slots];
        }
    }

    #[inline]
    pub fn get(&self, node: Key, column: &Column) -> Option<Candidate> {
        let (slot, tag) = self.find(node, column);
        (self.slots[slot].tag == tag).then(|| self.slots[slot].candidate)
    }

    #[inline]
    pub fn put(&mut self, node: Key, column: &Column, candidate: Candidate) {
        let (slot, tag) = self.find(node, column);
        self.slots[slot] = Slot { tag, candidate };
    }

    /// A node's columns are neighbours in the table.
    #[inline]
    fn find(&self, Key([place, tag]): Key, column: &Column) -> (usize, u64) {
        let slot = place.wrapping_add(column.index.into()) as usize & (self.slots.len() - 1);
        (slot, tag ^ (u64::from(column.index) << 1 | u64::from(column.tiny)))
    }
}

impl Drop for Memo {
    fn drop(&mut self) {
        SPENT.fetch_sub(self.slots.len() * size_of::<Slot>(), Relaxed);
    }
}
