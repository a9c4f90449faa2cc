//! What the wrappers of one process share: prepared folds, and the scores of subsets.
//!
//! Both are bounded, and both hold only what could be computed again to the same bits, so forgetting costs only time.

use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::wrapper::Validation;
use crate::base::Digest;
use crate::methods::random::mix;

/// The most bytes in prepared folds that no search is using, and the most sets of them.
const IDLE_BYTES: usize = 128 << 20;
const IDLE_COUNT: usize = 16;
/// Enough that 64 threads seldom meet.
const SHARDS: usize = 1024;
/// What fills a hash map of 1,024 slots, so that all scores take at most 140 MB.
const SCORES_PER_GENERATION: usize = 896;

/// The most recently leased come last.
static VALIDATIONS: Mutex<Vec<Arc<Validation>>> = Mutex::new(Vec::new());
static SCORES: [Shard; SHARDS] = [const { Shard::new() }; SHARDS];

/// A score for each metric; NaN where it is not known.
pub type Scores = [f64; 4];
/// One repetition of one cross-validation of one subset.
pub type Key = [u64; 4];

/// A young and an old generation. When the young one is full the old one is forgotten.
#[repr(align(128))]
struct Shard(Mutex<[FxHashMap<Key, Scores>; 2]>);

/// Keeps a [`Validation`] from being forgotten.
pub struct Lease(Arc<Validation>);

/// The prepared folds that equal `fresh`, or else `fresh` itself.
pub fn lease(fresh: Validation) -> Lease {
    let mut all = lock(&VALIDATIONS);
    let known = all.iter().position(|known| known.identity == fresh.identity);
    let validation = known.map_or_else(|| Arc::new(fresh), |index| all.remove(index));
    all.push(validation.clone());
    Lease(validation)
}

impl Deref for Lease {
    type Target = Validation;

    fn deref(&self) -> &Validation {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut all = lock(&VALIDATIONS);
        let (mut bytes, mut count, mut forgotten) = (0, 0, Vec::new());
        for index in (0..all.len()).rev() {
            if Arc::strong_count(&all[index]) == 1 + usize::from(Arc::ptr_eq(&all[index], &self.0)) {
                (bytes, count) = (bytes + all[index].memory(), count + 1);
                if bytes > IDLE_BYTES || count > IDLE_COUNT {
                    forgotten.push(all.remove(index));
                }
            }
        }
        // Freeing takes long, so let the others go on first.
        drop(all);
    }
}

pub fn key(validation: &Digest, repetition: usize, [low, high]: [u64; 2]) -> Key {
    let (words, _) = validation.as_bytes().as_chunks();
    [u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]) ^ repetition as u64, low, high]
}

pub fn recall(key: &Key) -> Scores {
    Shard::of(key).iter().find_map(|generation| generation.get(key).copied()).unwrap_or([f64::NAN; 4])
}

pub fn remember(key: Key, scores: Scores) {
    let [young, old] = &mut *Shard::of(&key);
    if young.len() == SCORES_PER_GENERATION {
        std::mem::swap(young, old);
        young.clear();
    }
    young.insert(key, scores);
}

impl Shard {
    const fn new() -> Self {
        Self(Mutex::new([FxHashMap::with_hasher(FxBuildHasher), FxHashMap::with_hasher(FxBuildHasher)]))
    }

    fn of(key: &Key) -> MutexGuard<'static, [FxHashMap<Key, Scores>; 2]> {
        lock(&SCORES[mix(0, FxBuildHasher.hash_one(key)) as usize % SHARDS].0)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
