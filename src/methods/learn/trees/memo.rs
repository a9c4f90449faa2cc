//! Remembers what was worked out at a node, across the subsets and folds of a wrapper search.
//!
//! A node is known by a 128-bit hash. Each thread has its own tables, where a new entry replaces the one in its slot.

use std::hint::select_unpredictable;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::methods::random::mix;

/// The most bytes of all threads' tables together, but for the smallest ones.
const BUDGET: usize = 256 << 20;
const SLOTS: RangeInclusive<usize> = 1 << 8..=1 << 17;

/// A node with less weight is not worth a trip to main memory.
pub const HEAVY: f64 = 40.0;

static SPENT: AtomicUsize = AtomicUsize::new(0);

/// Mixes `word` into `hash` through two wide multiplications, which spread every bit of both.
#[inline(always)]
pub fn absorb(hash: u64, word: u64) -> u64 {
    let fold = |product: u128| product as u64 ^ (product >> 64) as u64;
    let first = fold(u128::from(hash ^ word) * 0xBF58_476D_1CE4_E5B9);
    fold(u128::from(first ^ 0x9E37_79B9_7F4A_7C15) * 0x94D0_49BB_1331_11EB)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Key([u64; 2]);

impl Key {
    /// A key for a validator, which no other has.
    pub fn fresh() -> Self {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        let seed = ISSUED.fetch_add(1, Relaxed);
        Self([mix(seed, 0), mix(seed, 1)])
    }

    /// The key of what lies one `step` further on a path.
    #[inline(always)]
    pub fn then(self, step: u64) -> Self {
        Self(self.0.map(|half| absorb(half, step)))
    }

    /// The key of a set of this validator's rows, whichever path led to it.
    #[inline]
    pub fn of_set(self, set: &[u64]) -> Self {
        let (mut salts, mut sums) = (self.0, [0u64; 2]);
        for &word in set {
            salts = salts.map(|salt| salt.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1));
            sums = [0, 1].map(|half| sums[half].wrapping_add(absorb(salts[half], word)));
        }
        Self(sums)
    }
}

/// Where a value is kept, and what tells it from the others that go there.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    place: usize,
    tag: u64,
}

#[derive(Default)]
pub struct Memo<T> {
    /// The table of heavy nodes, then that of light ones, which is short enough to stay in the processor's cache.
    entries: Vec<(u64, T)>,
    heavy: usize,
}

impl<T: Copy + Default> Memo<T> {
    /// Takes this thread's share of the budget, if it has not yet.
    pub fn open(&mut self) {
        if self.entries.is_empty() {
            let share = BUDGET.saturating_sub(SPENT.load(Relaxed)) / 64 / size_of::<(u64, T)>();
            self.heavy = 1 << share.clamp(*SLOTS.start(), *SLOTS.end()).ilog2();
            self.entries = vec![Default::default(); self.heavy + self.heavy / 8];
            SPENT.fetch_add(size_of_val(&*self.entries), Relaxed);
        }
    }

    /// The slot of a `subject`, such as a column, at a node of this `weight`. Neighbouring subjects get neighbours.
    #[inline(always)]
    pub fn slot(&self, Key([place, tag]): Key, weight: f64, subject: u64) -> Slot {
        let (start, len) = select_unpredictable(weight < HEAVY, (self.heavy, self.heavy / 8), (0, self.heavy));
        Slot { place: start + (place.wrapping_add(subject) as usize & (len - 1)), tag: tag ^ subject }
    }

    /// What is in the slot, and whether it is the value sought.
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> (T, bool) {
        let (tag, value) = self.entries[slot.place];
        (value, tag == slot.tag)
    }

    #[inline(always)]
    pub fn put(&mut self, slot: Slot, value: T) {
        self.entries[slot.place] = (slot.tag, value);
    }
}

impl<T> Drop for Memo<T> {
    fn drop(&mut self) {
        SPENT.fetch_sub(size_of_val(&*self.entries), Relaxed);
    }
}
