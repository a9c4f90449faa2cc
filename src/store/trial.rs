//! The folder in the cache where a trial's results go.
//!
//! People open those files, and save their own beside them. So the folder lists what labbook wrote, and a file counts
//! as labbook's only while it is as listed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::{Digest, write_aside};

pub const LISTING: &str = ".labbook-trial";

/// Says that these files, by name and text digest, are about to be put in `folder`.
pub fn list(folder: &Path, files: &BTreeMap<&str, Digest>) -> io::Result<()> {
    write_aside(&folder.join(LISTING), &serde_json::to_vec(files)?)
}

/// The files in `folder` that are still as labbook wrote them.
pub fn own_files(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read(folder.join(LISTING)).unwrap_or_default();
    let listed: BTreeMap<String, Digest> = serde_json::from_slice(&listing).unwrap_or_default();
    let is_own = |entry: &fs::DirEntry| {
        let digest = entry.file_name().to_str().and_then(|name| listed.get(name));
        entry.file_type().is_ok_and(|sort| sort.is_file())
            && digest.is_some_and(|digest| Digest::of_text_file(&entry.path()).is_ok_and(|found| found == *digest))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter(is_own).map(|entry| entry.path()).collect()
}
