//! The files that a workflow reads, hashed once at the start of a pass.
//!
//! Keys come from content alone. Timestamps serve only to notice that a file was written to during the run.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;

use super::checkpoints::Checkpoints;
use crate::base::{Blame, Diagnostic, Digest, Hasher, suggest};
use crate::workflow::Workflow;

/// A file system's clock may be this coarse, so a file written so recently can change without its times changing.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);
/// Up to this size, a file is read once for both of its digests.
const SMALL_FILE: u64 = 1 << 20;
/// What tools leave in a folder by themselves.
const LITTER: [&str; 6] = ["__pycache__", ".git", ".DS_Store", ".ipynb_checkpoints", ".mypy_cache", ".ruff_cache"];
const MAX_FOLDER_DEPTH: usize = 32;

/// Each path as the workflow wrote it, with its state or why it cannot be read.
pub struct Files {
    folder: PathBuf,
    snapshots: FxHashMap<String, Result<Snapshot, Diagnostic>>,
}

/// A file, or a folder with all that is in it, at one moment.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub digest: Digest,
    /// The same in a CRLF checkout, for the lock. Sources have none: the lock holds their parsed tables.
    pub text_digest: Option<Digest>,
    /// The file itself, or the folder's files, sorted.
    pub members: Vec<PathBuf>,
    /// For a single file, what a reader is checked against.
    checkpoints: Checkpoints,
    stamps: Vec<Stamp>,
    recent: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Stamp {
    length: u64,
    written: Option<SystemTime>,
}

impl Files {
    /// Hashes the files of the `needed` steps.
    pub fn survey(workflow: &Workflow, needed: &[bool]) -> Self {
        let mut snapshots: FxHashMap<String, Result<Snapshot, Diagnostic>> = FxHashMap::default();
        for (step, _) in workflow.steps.iter().zip(needed).filter(|(_, needed)| **needed) {
            snapshots.reserve(step.variants.len() * step.variants[0].behaviour.files.len());
            for variant in &step.variants {
                let as_text = !variant.behaviour.is_source;
                for path in &variant.behaviour.files {
                    let suffices = |known: &Result<Snapshot, _>| {
                        known.as_ref().map_or(true, |s| s.text_digest.is_some() || !as_text)
                    };
                    if !snapshots.get(path).is_some_and(suffices) {
                        let locate =
                            |error| step.locate(Some(&variant.parameters), unreadable(&workflow.folder, path, error));
                        snapshots
                            .insert(path.clone(), Snapshot::take(&workflow.folder.join(path), as_text).map_err(locate));
                    }
                }
            }
        }
        Self { folder: workflow.folder.clone(), snapshots }
    }

    /// Each path with its digest, in the order of the paths, if all could be read.
    pub fn digests(&self) -> Option<Vec<(&str, Digest)>> {
        let digests =
            self.snapshots.iter().map(|(path, snapshot)| Some((path.as_str(), snapshot.as_ref().ok()?.digest)));
        let mut digests: Vec<_> = digests.collect::<Option<_>>()?;
        digests.sort_unstable();
        Some(digests)
    }

    /// Fails on the first file that is not there, without reading any.
    pub fn check_present(workflow: &Workflow) -> Result<(), Diagnostic> {
        for (step, variant) in
            workflow.steps.iter().flat_map(|step| step.variants.iter().map(move |variant| (step, variant)))
        {
            for path in &variant.behaviour.files {
                let locate = |error| step.locate(Some(&variant.parameters), unreadable(&workflow.folder, path, error));
                fs::metadata(workflow.folder.join(path)).map_err(locate)?;
            }
        }
        Ok(())
    }

    pub fn get(&self, path: &str) -> Result<&Snapshot, Diagnostic> {
        let snapshot =
            self.snapshots.get(path).ok_or_else(|| Diagnostic::failure(format!("`{path}` was not declared")))?;
        snapshot.as_ref().map_err(Clone::clone)
    }

    /// The error of the first path, in sorted order, that cannot be read.
    pub fn first_error(&self) -> Option<&Diagnostic> {
        let errors = self.snapshots.iter().filter_map(|(path, snapshot)| Some((path, snapshot.as_ref().err()?)));
        errors.min_by_key(|(path, _)| *path).map(|(_, error)| error)
    }

    /// Whether `path` was written to since the survey, even if it was then put back.
    pub fn has_changed(&self, path: &str) -> bool {
        self.get(path).is_ok_and(|snapshot| !snapshot.is_current(&self.folder.join(path)).unwrap_or(false))
    }

    pub fn first_changed(&self) -> Option<&str> {
        self.snapshots.keys().filter(|path| self.has_changed(path)).min().map(String::as_str)
    }

    /// Opens a surveyed file. Once the reader is dropped, `differs` tells whether its bytes were other than surveyed.
    pub fn open<'a>(&'a self, path: &str, differs: &'a AtomicBool) -> io::Result<impl Read + Send + use<'a>> {
        let snapshot = self.get(path).map_err(|error| io::Error::other(error.message().to_owned()))?;
        let file = fs::File::open(self.folder.join(path)).inspect_err(|_| differs.store(true, Relaxed))?;
        Ok(snapshot.checkpoints.check(file, differs))
    }
}

fn unreadable(folder: &Path, path: &str, cause: io::Error) -> Diagnostic {
    let full = folder.join(path);
    let missing = cause.kind() == io::ErrorKind::NotFound;
    let error =
        Diagnostic::io("read", full.strip_prefix(".").unwrap_or(&full), cause).about(path).blaming(Blame::Usage);
    let neighbours = full.parent().filter(|_| missing).and_then(|parent| fs::read_dir(parent).ok());
    let mut names: Vec<String> =
        neighbours.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    let nearest = suggest(&full.file_name().unwrap_or_default().to_string_lossy(), names);
    error.help(if nearest.ends_with('?') { nearest } else { "paths are relative to the workflow file".into() })
}

impl Snapshot {
    /// Only the `digest` that a snapshot would have. A file that fits in `buffer` costs little but its reading.
    pub fn digest_of(path: &Path, buffer: &mut [u8]) -> Option<Digest> {
        let mut read_small = || {
            let (mut file, mut length) = (open_at_once(path).ok()?, 0);
            while let more @ 1.. = file.read(&mut buffer[length..]).ok()? {
                length += more;
            }
            (length < buffer.len()).then(|| Digest::of(&buffer[..length]))
        };
        read_small().or_else(|| Some(Self::take(path, false).ok()?.digest))
    }

    fn take(path: &Path, as_text: bool) -> io::Result<Self> {
        let now = SystemTime::now();
        let is_recent = |stamp: &Stamp| stamp.written.is_none_or(|written| written + CLOCK_GRAIN > now);
        if let Some((file, stamp)) = open_regular(path) {
            let (checkpoints, text_digest) = if as_text && stamp.length < SMALL_FILE {
                let mut bytes = Vec::with_capacity(stamp.length as usize + 1);
                file.take(u64::MAX).read_to_end(&mut bytes)?;
                (Checkpoints::of(&bytes[..], stamp.length)?, Some(Digest::of_text(&bytes[..])?))
            } else {
                (Checkpoints::of(file, stamp.length)?, as_text.then(|| Digest::of_text_file(path)).transpose()?)
            };
            let (digest, recent) = (checkpoints.whole(), is_recent(&stamp));
            return Ok(Self {
                digest,
                text_digest,
                members: vec![path.to_owned()],
                checkpoints,
                stamps: vec![stamp],
                recent,
            });
        }
        let (members, stamps) = list(path)?;
        let (mut exact, mut text) = (Hasher::new("folder"), Hasher::new("folder"));
        for member in &members {
            let name = member.strip_prefix(path).unwrap_or(member).to_string_lossy().replace('\\', "/");
            exact.bytes(&name).digest(&Digest::of_file(member)?);
            text.bytes(&name).digest(&Digest::of_text_file(member)?);
        }
        let (checkpoints, recent) = (Checkpoints::default(), stamps.iter().any(is_recent));
        Ok(Self { digest: exact.finish(), text_digest: Some(text.finish()), members, checkpoints, stamps, recent })
    }

    fn is_current(&self, path: &Path) -> io::Result<bool> {
        let (members, stamps) = list(path)?;
        let untouched = members == self.members && stamps == self.stamps;
        Ok(untouched && (!self.recent || Self::take(path, false)?.digest == self.digest))
    }
}

/// `None` for a folder, and for anything that [`list`] will explain.
fn open_regular(path: &Path) -> Option<(fs::File, Stamp)> {
    let file = open_at_once(path).ok()?;
    let metadata = file.metadata().ok().filter(fs::Metadata::is_file)?;
    Some((file, Stamp::of(&metadata)))
}

/// A named pipe would otherwise wait for its writer.
fn open_at_once(path: &Path) -> io::Result<fs::File> {
    fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

impl Stamp {
    fn of(metadata: &fs::Metadata) -> Self {
        Self { length: metadata.len(), written: last_write(metadata) }
    }
}

/// The file at `path`, or every file below it.
fn list(path: &Path) -> io::Result<(Vec<PathBuf>, Vec<Stamp>)> {
    let mut files = Vec::new();
    let mut pending = vec![(path.to_owned(), 0)];
    while let Some((path, depth)) = pending.pop() {
        let metadata = fs::metadata(&path)?;
        if metadata.is_file() {
            files.push((path, Stamp::of(&metadata)));
        } else if !metadata.is_dir() {
            return Err(io::Error::other("it is not a regular file, so it cannot be read twice"));
        } else if depth == MAX_FOLDER_DEPTH {
            return Err(io::Error::other(format!("its folders nest deeper than the limit of {MAX_FOLDER_DEPTH}")));
        } else {
            for entry in fs::read_dir(&path)? {
                let entry = entry?;
                if !LITTER.iter().any(|name| entry.file_name() == *name) {
                    pending.push((entry.path(), depth + 1));
                }
            }
        }
    }
    files.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(files.into_iter().unzip())
}

/// The change time, which unlike the modification time cannot be set back.
fn last_write(metadata: &fs::Metadata) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH
        .checked_add(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?))
}
