//! Recently used tables, kept in memory up to a number of bytes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use crate::base::Digest;
use crate::table::Table;

/// Bytes kept beside the largest table, which is not counted: the next task probably wants it, however large it is.
const BUDGET: usize = 128 << 20;
/// What a table costs beyond its values.
const OVERHEAD: usize = 1024;

#[derive(Default)]
pub struct Memory(Mutex<State>);

#[derive(Default)]
struct State {
    entries: FxHashMap<Digest, Entry>,
    by_age: BTreeMap<u64, Digest>,
    /// How many loaded tables have each size.
    sizes: BTreeMap<usize, usize>,
    bytes: usize,
    clock: u64,
}

#[derive(Default)]
struct Entry {
    /// Tasks that want the same table wait for one load.
    slot: Arc<OnceLock<Option<Table>>>,
    /// Its size and last use, once loaded.
    kept: Option<(usize, u64)>,
}

impl Memory {
    pub fn get_or_load(&self, digest: &Digest, load: impl FnOnce() -> Option<Table>) -> Option<Table> {
        let slot = self.state().entries.entry(*digest).or_default().slot.clone();
        // A rayon worker that waited here could be waiting for a load that it started itself, further up its stack.
        let table = match slot.get() {
            None if rayon::current_thread_index().is_some() => {
                let loaded = load();
                _ = slot.set(loaded.clone());
                loaded
            }
            _ => slot.get_or_init(load).clone(),
        };
        let size = table.as_ref().map(|table| table.memory() + OVERHEAD);
        let mut state = self.state();
        state.remove(digest);
        if let Some(size) = size.filter(|_| matches!(slot.get(), Some(Some(_)))) {
            state.keep(*digest, slot, size);
        }
        table
    }

    pub fn forget(&self, digest: &Digest) {
        self.state().remove(digest);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn keep(&mut self, digest: Digest, slot: Arc<OnceLock<Option<Table>>>, size: usize) {
        self.clock += 1;
        self.entries.insert(digest, Entry { slot, kept: Some((size, self.clock)) });
        self.by_age.insert(self.clock, digest);
        *self.sizes.entry(size).or_default() += 1;
        self.bytes += size;
        while let (Some((largest, _)), Some((_, &oldest))) =
            (self.sizes.last_key_value(), self.by_age.first_key_value())
            && self.bytes - largest > BUDGET
        {
            self.remove(&oldest);
        }
    }

    fn remove(&mut self, digest: &Digest) {
        let Some(Entry { kept: Some((size, used)), .. }) = self.entries.remove(digest) else { return };
        self.by_age.remove(&used);
        self.bytes -= size;
        if let Some(count) = self.sizes.remove(&size).filter(|&count| count > 1) {
            self.sizes.insert(size, count - 1);
        }
    }
}
