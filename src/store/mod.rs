//! The cache: tables named by their digest, and records from a task's key to its outputs.
//!
//! ```text
//! cache/labbook-1/tables/ab/ab12….parquet
//! cache/labbook-1/records/cd/cd34…
//! ```
//!
//! It is crash-only. Files are written aside and renamed into place, a record after its tables, and nothing is synced
//! or locked. In return nothing is trusted: a record carries a checksum, and a table is hashed when it is loaded.

pub mod gc;
mod memory;
mod receipts;
mod record;
pub mod remote;
mod transfer;
pub mod trial;

use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::{fs, io};

use rustc_hash::FxHashSet;

use crate::base::{Diagnostic, Digest, folder_of, git_root, partial_file, write_aside};
use crate::table::{Table, parquet};
use memory::Memory;
pub use record::{Record, Stored};
use remote::Remote;
pub use transfer::Pushed;

/// Everything of ours is under this folder, so the cache's own folder may hold other people's files.
const LAYOUT: &str = "labbook-1";

pub struct Store {
    folder: PathBuf,
    read_only: bool,
    prepared: Once,
    memory: Memory,
    /// Tables that were wanted and found missing or damaged, and have not been written since.
    lost: Mutex<FxHashSet<Digest>>,
    losses: AtomicUsize,
    remote: OnceLock<Arc<Remote>>,
    /// Tables that the remote was asked for in vain.
    unobtainable: Mutex<FxHashSet<Digest>>,
}

impl Store {
    /// Touches nothing until the first write.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            read_only: false,
            prepared: Once::new(),
            memory: Memory::default(),
            lost: Mutex::default(),
            losses: 0.into(),
            remote: OnceLock::new(),
            unobtainable: Mutex::default(),
        }
    }

    /// A store that forgets what it is given instead of writing it.
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// `cache/` at the root of the git work tree that holds `project`, else in `project`.
    pub fn default_folder(project: &Path) -> PathBuf {
        let Some((root, _)) = git_root(project) else { return project.join("cache") };
        let relative = std::env::current_dir().ok().and_then(|current| root.strip_prefix(current).ok());
        relative.unwrap_or(&root).join("cache")
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A folder of ours in the cache, such as `tables`.
    pub fn area(&self, name: &str) -> PathBuf {
        self.folder.join(LAYOUT).join(name)
    }

    pub fn table_path(&self, digest: &Digest) -> PathBuf {
        self.folder.join(table_name(digest))
    }

    pub fn record_path(&self, key: &Digest) -> PathBuf {
        self.folder.join(record_name(key))
    }

    /// `None` if there is no sound record.
    pub fn record(&self, key: &Digest) -> Option<Record> {
        // A warm run is little but this. Most records fit one read, and the checksum tells when that was all.
        let mut file = fs::File::open(self.record_path(key)).ok()?;
        let mut start = [0; 2048];
        let length = file.read(&mut start).unwrap_or(0);
        Record::decode(key, &start[..length]).or_else(|| {
            let mut bytes = start[..length].to_vec();
            file.read_to_end(&mut bytes).ok().and_then(|_| Record::decode(key, &bytes))
        })
    }

    pub fn put_record(&self, key: &Digest, record: &Record) -> Result<(), Diagnostic> {
        if !self.prepare() {
            return Ok(());
        }
        write_aside(&self.record_path(key), &record.encode(key)).map_err(|error| self.unwritable(error))
    }

    /// Removes a record whose tables are lost, so that a run that opens no table still makes them again.
    pub fn drop_record(&self, key: &Digest) {
        self.remove(&self.record_path(key));
    }

    fn remove(&self, path: &Path) {
        if !self.read_only {
            _ = fs::remove_file(path);
        }
    }

    /// The table with this digest. If it is missing or damaged, that counts among the [`Self::losses`].
    pub fn table(&self, digest: &Digest) -> Result<Table, Diagnostic> {
        let load = || self.read(digest).or_else(|| self.download(digest));
        self.memory.get_or_load(digest, load).ok_or_else(|| {
            self.lost().insert(*digest);
            self.losses.fetch_add(1, Relaxed);
            Diagnostic::failure(format!("{} is missing or damaged", self.table_path(digest).display()))
        })
    }

    /// A damaged file is removed, so that whichever process next makes the table writes it.
    fn read(&self, digest: &Digest) -> Option<Table> {
        let path = self.table_path(digest);
        let table = decode(digest, fs::read(&path).ok()?.into());
        if table.is_none() {
            self.remove(&path);
        }
        table
    }

    /// As [`Self::table`], but from the disk, where another process will look for it.
    pub fn reload(&self, digest: &Digest) -> Result<Table, Diagnostic> {
        self.memory.forget(digest);
        self.table(digest).inspect(|_| _ = self.lost().remove(digest))
    }

    /// Whether this table failed to load, and has not been seen sound since.
    pub fn is_lost(&self, digest: &Digest) -> bool {
        self.lost().contains(digest)
    }

    pub fn put_table(&self, table: &Table) -> Result<Digest, Diagnostic> {
        let digest = table.digest();
        let path = self.table_path(&digest);
        if self.prepare() && (self.is_lost(&digest) || !path.exists()) {
            let mut file = partial_file(folder_of(&path)).map_err(|error| self.unwritable(error))?;
            let mut writer = BufWriter::with_capacity(1 << 16, file.as_file_mut());
            parquet::write(table, &mut writer).map_err(|error| self.unwritable(error.message()))?;
            writer.flush().map_err(|error| self.unwritable(error))?;
            drop(writer);
            file.persist(&path).map_err(|failure| self.unwritable(failure.error))?;
        }
        self.lost().remove(&digest);
        self.memory.get_or_load(&digest, || Some(table.clone()));
        Ok(digest)
    }

    /// How often a table has failed to load.
    pub fn losses(&self) -> usize {
        self.losses.load(Relaxed)
    }

    fn lost(&self) -> std::sync::MutexGuard<'_, FxHashSet<Digest>> {
        self.lost.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Makes the cache's folder and keeps it out of git. False if the store is not to be written.
    pub fn prepare(&self) -> bool {
        let ignore_everything = |folder: &Path| {
            let path = folder.join(".gitignore");
            // A cache that cannot be written says so at its first table.
            if !fs::metadata(&path).is_ok_and(|file| file.len() > 0) {
                _ = write_aside(&path, b"*\n");
            }
        };
        if !self.read_only {
            self.prepared.call_once(|| {
                if !self.folder.exists() {
                    ignore_everything(&self.folder);
                }
                ignore_everything(&self.folder.join(LAYOUT));
            });
        }
        !self.read_only
    }

    fn unwritable(&self, cause: impl ToString) -> Diagnostic {
        Diagnostic::io("write to the cache", &self.folder, io::Error::other(cause.to_string()))
            .help("free some space or mend its permissions, or choose another folder with `--cache`")
    }
}

/// A table's place in a cache, local or remote.
fn table_name(digest: &Digest) -> String {
    sharded("tables", digest, ".parquet")
}

fn record_name(key: &Digest) -> String {
    sharded("records", key, "")
}

fn sharded(area: &str, digest: &Digest, extension: &str) -> String {
    let name = digest.hex();
    [LAYOUT, "/", area, "/", &name.as_str()[..2], "/", name.as_str(), extension].concat()
}

fn decode(digest: &Digest, bytes: bytes::Bytes) -> Option<Table> {
    parquet::read(bytes).ok().filter(|table| table.digest() == *digest)
}
