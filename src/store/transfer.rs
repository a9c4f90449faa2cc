//! Moving tables and records between the cache and its remote. A table is checked against its digest in both directions.

use std::fs;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;

use super::remote::{MAX_TABLE_BYTES, Remote, concurrently};
use super::{Record, Store, decode, record_name, table_name};
use crate::base::{Digest, folder_of, partial_file};
use crate::table::{Table, parquet};

/// Tables above this size are held in memory one at a time, however many are in transit.
const LARGE_BYTES: u64 = 8 << 20;

/// What became of an object that was to go up.
#[derive(Clone, Copy, PartialEq)]
pub enum Pushed {
    Sent,
    AlreadyThere,
    /// It is on neither side, is too large, or the remote failed.
    Lacking,
}

impl Store {
    /// From now on, a table that is not here is looked for on `remote`.
    pub fn attach(&self, remote: Arc<Remote>) {
        _ = self.remote.set(remote);
    }

    /// Downloads, all at once, those of the tables that are about to be loaded and are not here.
    pub fn prefetch<'a>(&self, digests: impl IntoIterator<Item = &'a Digest>) {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        if self.remote.get().is_none_or(|remote| remote.has_failed()) {
            return;
        }
        let is_absent = |digest: &&Digest| !self.table_path(digest).exists();
        let absent = Vec::from_iter(digests.into_iter().filter(is_absent).collect::<FxHashSet<_>>());
        if absent.len() > 1 {
            let _turn = ONE_AT_A_TIME.lock();
            concurrently(&absent, |digest| is_absent(digest) && self.download(digest).is_some());
        }
    }

    /// Makes sure of a sound copy here. Tells whether it had to be fetched, or `None` if it could not be.
    pub fn pull_table(&self, digest: &Digest) -> Option<bool> {
        let path = self.table_path(digest);
        let is_sound = fs::metadata(&path).is_ok_and(|file| {
            let _room = make_room(file.len());
            self.read(digest).is_some()
        });
        if is_sound { Some(false) } else { self.download(digest).map(|_| true) }
    }

    /// Fetches a table, checks it and keeps it. One that could not be had is not asked for again.
    pub(super) fn download(&self, digest: &Digest) -> Option<Table> {
        let remote = self.remote.get().filter(|remote| !remote.has_failed())?;
        let unobtainable = || self.unobtainable.lock().unwrap_or_else(PoisonError::into_inner);
        if unobtainable().contains(digest) || !self.prepare() {
            return None;
        }
        let fetch = || {
            let (name, path) = (table_name(digest), self.table_path(digest));
            let mut file = partial_file(folder_of(&path)).ok()?;
            remote.download(&name, MAX_TABLE_BYTES, file.as_file_mut())?;
            let _room = make_room(file.as_file().metadata().ok()?.len());
            let foreign = parquet::read_foreign(fs::read(file.path()).ok()?.into(), &|_| true);
            let table = foreign.ok().map(|(table, _)| table).filter(|table| table.digest() == *digest);
            table.is_none().then(|| remote.found_damaged(&name));
            table.filter(|_| file.persist(&path).is_ok())
        };
        let table = fetch();
        table.is_none().then(|| unobtainable().insert(*digest));
        table
    }

    /// Sends a table unless it is there already or, with `force`, even then.
    pub fn push_table(&self, remote: &Remote, digest: &Digest, force: bool) -> Pushed {
        let path = self.table_path(digest);
        let size = fs::metadata(&path).map(|file| file.len()).ok().filter(|size| *size <= MAX_TABLE_BYTES);
        let _room = size.and_then(make_room);
        let bytes = size.filter(|_| !remote.has_failed()).and_then(|_| fs::read(&path).ok()).map(bytes::Bytes::from);
        match bytes.filter(|bytes| decode(digest, bytes.clone()).is_some()) {
            Some(bytes) => send(remote, &table_name(digest), bytes.into(), force),
            None if remote.has_table(digest) => Pushed::AlreadyThere,
            None => Pushed::Lacking,
        }
    }
}

impl Record {
    pub fn push(&self, remote: &Remote, key: &Digest) -> Pushed {
        send(remote, &record_name(key), self.encode(key), false)
    }
}

fn send(remote: &Remote, name: &str, bytes: Vec<u8>, force: bool) -> Pushed {
    if !force && remote.holds(name, &bytes) {
        return Pushed::AlreadyThere;
    }
    remote.upload(name, bytes).map_or(Pushed::Lacking, |()| Pushed::Sent)
}

/// Waits for the turn of a large table. Rayon's workers never wait, as whoever has the turn may need them.
fn make_room(size: u64) -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    (size > LARGE_BYTES && rayon::current_thread_index().is_none())
        .then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner))
}
