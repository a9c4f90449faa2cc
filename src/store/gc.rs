//! Cleaning the cache: what was used longest ago goes first, and a table goes with the last record that names it.
//!
//! It takes no lock. Records are removed before their tables, and a run recomputes a table that it finds lost, so it is
//! safe beside runs and may be killed. Only files whose place and name labbook gives are touched; links are not followed.

use std::fs::{self, DirEntry};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Record, Store, trial};
use crate::base::{Diagnostic, Digest, PARTIAL_PREFIX};

/// A partial file, or a table without a record, may belong to a running task for this long.
const WRITING: Duration = Duration::from_hours(1);
/// A script's or a cluster job's working folder may be in use for this long after its last change.
const WORKING: Duration = Duration::from_hours(7 * 24);
/// Areas of working folders, and how those folders' names begin.
const WORKING_AREAS: [(&str, &str); 3] = [("scratch", "in-"), ("scratch", "out-"), ("slurm", "batch-")];

#[derive(Default)]
pub struct Budget {
    pub max_bytes: Option<u64>,
    pub max_age: Option<Duration>,
    /// Keys that count as used just now.
    pub wanted: FxHashSet<Digest>,
}

/// What is to be removed, and what stays.
#[derive(Default)]
pub struct Plan {
    pub records: Vec<Item>,
    pub tables: Vec<Item>,
    /// Logs, receipts, trials' results, partial files and working folders.
    pub others: Vec<Item>,
    pub kept_bytes: u64,
}

#[derive(Clone)]
pub struct Item {
    pub path: PathBuf,
    pub bytes: u64,
    used: SystemTime,
}

enum Sort {
    /// With the tables that it names.
    Record(Vec<Digest>),
    Table(Digest),
    Other,
    /// Of no use to anyone, whatever the budget.
    Litter,
}

impl Plan {
    pub fn new(store: &Store, budget: &Budget) -> Self {
        let now = SystemTime::now();
        let age = |item: &Item| now.duration_since(item.used).unwrap_or_default();
        let (tables, mut queue): (Vec<_>, Vec<_>) =
            scan(store, budget, now).into_iter().partition(|(_, sort)| matches!(sort, Sort::Table(_)));
        let mut kept_bytes: u64 = tables.iter().chain(&queue).map(|(item, _)| item.bytes).sum();
        let mut readers: FxHashMap<Digest, usize> = FxHashMap::default();
        for (_, sort) in &queue {
            if let Sort::Record(named) = sort {
                named.iter().for_each(|table| *readers.entry(*table).or_default() += 1);
            }
        }
        let mut named = FxHashMap::default();
        for (item, sort) in tables {
            match sort {
                Sort::Table(digest) if readers.contains_key(&digest) => _ = named.insert(digest, item),
                _ => queue.push((item, sort)),
            }
        }
        let is_litter = |(item, sort): &(Item, Sort)| match sort {
            Sort::Table(_) => age(item) > WRITING,
            sort => matches!(sort, Sort::Litter),
        };
        queue.sort_unstable_by_key(|entry| (!is_litter(entry), entry.0.used));

        let mut plan = Self::default();
        for entry in queue {
            let is_over = budget.max_bytes.is_some_and(|most| kept_bytes > most);
            if !(is_over || is_litter(&entry) || budget.max_age.is_some_and(|most| age(&entry.0) > most)) {
                break;
            }
            let (item, sort) = entry;
            kept_bytes -= item.bytes;
            match sort {
                Sort::Record(tables) => {
                    plan.records.push(item);
                    for digest in tables {
                        let left = readers.entry(digest).and_modify(|left| *left -= 1).or_default();
                        if let Some(table) = (*left == 0).then(|| named.remove(&digest)).flatten() {
                            kept_bytes -= table.bytes;
                            plan.tables.push(table);
                        }
                    }
                }
                Sort::Table(_) => plan.tables.push(item),
                Sort::Other | Sort::Litter => plan.others.push(item),
            }
        }
        Self { kept_bytes, ..plan }
    }

    pub fn freed_bytes(&self) -> u64 {
        [&self.records, &self.tables, &self.others].into_iter().flatten().map(|item| item.bytes).sum()
    }

    /// Removes all that it can, and then fails if something could not be removed.
    pub fn apply(&self) -> Result<(), Diagnostic> {
        let remove = |Item { path, .. }: &Item| {
            let removed = fs::remove_file(path)
                .or_else(|error| if path.is_dir() { fs::remove_dir_all(path) } else { Err(error) });
            let error = removed.err().filter(|error| error.kind() != io::ErrorKind::NotFound)?;
            Some(Diagnostic::io("remove", path, error))
        };
        let errors = [&self.records, &self.tables, &self.others]
            .map(|items| items.par_iter().filter_map(remove).reduce_with(|first, _| first));
        errors.into_iter().flatten().next().map_or(Ok(()), Err)
    }
}

fn scan(store: &Store, budget: &Budget, now: SystemTime) -> Vec<(Item, Sort)> {
    let is_older = |item: &Item, age| now.duration_since(item.used).is_ok_and(|found| found > age);
    let mut places = Vec::from(["logs", "receipts", ""].map(|area| (area, store.area(area))));
    for area in ["records", "tables", "trials"] {
        places.extend(folders(&store.area(area)).map(|folder| (area, folder)));
    }
    let classify = |area: &str, entry: DirEntry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        let mut item = Item { path: entry.path(), bytes: metadata.len(), used: metadata.modified().ok()? };
        let name = entry.file_name().into_string().ok()?;
        let sort = match area {
            _ if name.starts_with(PARTIAL_PREFIX) => is_older(&item, WRITING).then_some(Sort::Litter)?,
            "tables" => {
                let digest = name.strip_suffix(".parquet")?.parse().ok()?;
                (store.table_path(&digest) == item.path).then_some(Sort::Table(digest))?
            }
            "records" => {
                let key = name.parse().ok().filter(|key| store.record_path(key) == item.path)?;
                let read = metadata.accessed().unwrap_or(item.used);
                item.used = if budget.wanted.contains(&key) { now } else { item.used.max(read).min(now) };
                let record = Record::decode(&key, &read_unnoticed(&item.path).ok()?);
                record.map_or(Sort::Litter, |record| Sort::Record(record.outputs.iter().map(|o| o.digest).collect()))
            }
            "logs" => ends_in_digest(name.strip_suffix(".log")?).then_some(Sort::Other)?,
            "receipts" => name.parse::<Digest>().ok().map(|_| Sort::Other)?,
            _ => return None,
        };
        Some((item, sort))
    };
    let mut found: Vec<_> = (places.par_iter())
        .flat_map_iter(|(area, folder)| entries(folder).filter_map(|entry| classify(area, entry)))
        .collect();
    found
        .extend(folders(&store.area("trials")).flat_map(|folder| trial_files(&folder)).map(|item| (item, Sort::Other)));
    for (area, prefix) in WORKING_AREAS {
        let is_ours =
            |folder: &PathBuf| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix));
        let working = folders(&store.area(area)).filter(is_ours).map(measure);
        found.extend(working.filter(|item| is_older(item, WORKING)).map(|item| (item, Sort::Litter)));
    }
    found
}

/// A trial's files, then its listing, which counts as the newest so that it goes last.
fn trial_files(folder: &Path) -> Vec<Item> {
    let mut items: Vec<Item> = trial::own_files(folder).into_iter().map(measure).collect();
    let listing = folder.join(trial::LISTING);
    if listing.is_file() {
        let listing = measure(listing);
        let newest = items.iter().fold(listing.used, |newest, item| newest.max(item.used));
        items.push(Item { used: newest + Duration::from_nanos(1), ..listing });
    }
    items
}

/// Whether a name ends as [`Digest::short`] makes it.
fn ends_in_digest(name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(_, end)| end.len() == 12 && end.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// What is in a folder, unless it is a link.
fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).ok().filter(|_| !folder.is_symlink()).into_iter().flatten().flatten()
}

fn folders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(|entry| entry.file_type().is_ok_and(|sort| sort.is_dir())).map(|entry| entry.path())
}

/// A file, or a folder as one item: all its bytes, and its last change.
fn measure(folder: PathBuf) -> Item {
    let mut pending = vec![folder.clone()];
    let mut item = Item { path: folder, bytes: 0, used: SystemTime::UNIX_EPOCH };
    while let Some(path) = pending.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        item.used = item.used.max(metadata.modified().unwrap_or_else(|_| SystemTime::now()));
        if metadata.is_dir() {
            pending.extend(entries(&path).map(|entry| entry.path()));
        } else {
            item.bytes += metadata.len();
        }
    }
    item
}

/// Reads a file without making it look used, where the system allows that.
fn read_unnoticed(path: &Path) -> io::Result<Vec<u8>> {
    let mut options = fs::File::options();
    #[cfg(target_os = "linux")]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOATIME);
    let mut bytes = Vec::new();
    options.read(true).open(path).or_else(|_| fs::File::open(path))?.read_to_end(&mut bytes).map(|_| bytes)
}
