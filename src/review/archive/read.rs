//! Reading an archive, which may be anyone's. All of it is checked before any of it is written.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::contents::normalised;
use super::{MANIFEST, MAX_FILES, Manifest, VERSION, allowance, is_plain_path};
use crate::base::{Diagnostic, folder_of};
use crate::review::audit::private_files;
use crate::workflow::Workflow;

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// An archive whose version, names and sizes are acceptable.
pub struct Archive<R> {
    zip: ZipArchive<R>,
    workflow: String,
}

/// Whether the file at `path` begins as a zip does.
pub fn is_zip(path: &Path) -> bool {
    let mut start = [0; 4];
    let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    is_read && matches!(&start, b"PK\x03\x04" | b"PK\x05\x06")
}

impl<R: Read + Seek> Archive<R> {
    /// For bytes in memory, pass an [`io::Cursor`].
    pub fn open(mut reader: R) -> Result<Self, Diagnostic> {
        let packed = reader.seek(SeekFrom::End(0)).map_err(damaged)?;
        let mut zip = ZipArchive::new(reader).map_err(damaged)?;
        let manifest = zip.by_name(MANIFEST).map_err(|_| Diagnostic::usage("it is a zip, but no labbook archive"))?;
        let manifest: serde_json::Value =
            serde_json::from_reader(manifest.take(MAX_MANIFEST_BYTES)).map_err(damaged)?;
        if let Some(newer) = manifest["version"].as_u64().filter(|&version| version > VERSION) {
            let message =
                format!("it is an archive of version {newer}, and this labbook reads up to version {VERSION}");
            return Err(Diagnostic::usage(message).help("install a newer labbook"));
        }
        let Manifest { workflow, .. } = serde_json::from_value(manifest).map_err(damaged)?;
        if zip.index_for_name(&workflow).is_none() {
            return Err(damaged(format!("it lacks its workflow {workflow:?}")));
        }
        if zip.len() > MAX_FILES {
            return Err(Diagnostic::usage(format!("it holds {} files; the limit is {MAX_FILES}", zip.len())));
        }
        let mut unpacked: u64 = 0;
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index).map_err(damaged)?;
            let name = entry.name().map_err(damaged)?;
            if entry.is_symlink() || !is_plain_path(name.strip_suffix('/').unwrap_or(&name)) {
                return Err(Diagnostic::usage(format!("its entry {name:?} could lead outside its folder")));
            }
            unpacked = unpacked.saturating_add(entry.size());
        }
        if unpacked > allowance(packed) {
            let limit = allowance(packed);
            return Err(Diagnostic::usage(format!(
                "it unpacks to {unpacked} bytes; the limit for its size is {limit}"
            )));
        }
        Ok(Self { zip, workflow })
    }

    /// Writes its files into an empty folder, and tells where the workflow is.
    pub fn unpack(mut self, folder: &Path) -> Result<PathBuf, Diagnostic> {
        for index in 0..self.zip.len() {
            let mut entry = self.zip.by_index(index).map_err(damaged)?;
            if entry.is_dir() {
                continue;
            }
            let (name, size) = (entry.name().map_err(damaged)?.into_owned(), entry.size());
            let is_program = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            // The reader stops an entry that is longer than it declares.
            let written = create(&folder.join(&name), is_program).and_then(|mut file| io::copy(&mut entry, &mut file));
            match written {
                Ok(written) if written == size => {}
                Ok(_) => return Err(damaged(format!("{name:?} is shorter than it declares"))),
                Err(error) if error.raw_os_error().is_none() => return Err(damaged(format!("{name:?}: {error}"))),
                Err(error) => return Err(Diagnostic::failure(format!("cannot unpack {name:?}: {error}"))),
            }
        }
        Ok(folder.join(self.workflow))
    }
}

/// Refuses a workflow, unpacked into `folder`, that would read the reviewer's own files in place of the archive's.
pub fn check_contained(workflow: &Workflow, folder: &Path) -> Result<(), Diagnostic> {
    let private = private_files(workflow);
    let files = workflow.steps.iter().flat_map(|step| &step.variants).flat_map(|variant| &variant.behaviour.files);
    let mut public = files.filter(|path| !private.contains(path.as_str()));
    match public.find(|path| !normalised(&workflow.folder.join(path)).starts_with(folder)) {
        Some(path) => Err(Diagnostic::usage(format!("its workflow reads {path:?}, which is outside the archive"))),
        None => Ok(()),
    }
}

fn create(path: &Path, is_program: bool) -> io::Result<File> {
    fs::create_dir_all(folder_of(path))?;
    File::options().mode(if is_program { 0o755 } else { 0o644 }).write(true).create_new(true).open(path)
}

fn damaged(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::usage(format!("the archive is damaged: {cause}"))
}
