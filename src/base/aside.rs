//! Writing a file aside and renaming it into place, so that no reader ever sees half of it.

use std::path::Path;
use std::{fs, io};

use tempfile::NamedTempFile;

/// Starts the name of every file that is still being written. One that outlives its process is litter.
pub const PARTIAL_PREFIX: &str = ".labbook-partial-";

/// A new file in `folder`, which is made if need be. It is removed unless it is persisted.
pub fn partial_file(folder: &Path) -> io::Result<NamedTempFile> {
    // Opened by hand, because tempfile's own files are private and a cache may be shared.
    let create = || tempfile::Builder::new().prefix(PARTIAL_PREFIX).make_in(folder, |path| fs::File::create_new(path));
    match create() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => fs::create_dir_all(folder).and_then(|()| create()),
        other => other,
    }
}

/// Replaces the file at `path` in one step.
pub fn write_aside(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = partial_file(folder_of(path))?;
    io::Write::write_all(file.as_file_mut(), bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The folder that holds the file at `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
