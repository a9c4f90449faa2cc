//! Writing an archive. Its bytes depend on its files' names and contents, and on which of them are executable.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::{Archive, Contents, MANIFEST, METADATA, Manifest, Purpose, VERSION, allowance, metadata};
use crate::base::{Diagnostic, folder_of, partial_file};
use crate::engine::Evaluation;

/// Larger files are compressed for speed.
const SMALL_BYTES: u64 = 8 << 20;
/// Compressing these again only takes time.
const COMPRESSED: [&str; 7] = ["parquet", "gz", "xlsx", "zip", "png", "jpg", "jpeg"];

/// Writes the archive to `path` in one step, and tells its size. It replaces no file but an archive.
pub fn write(evaluation: &Evaluation, contents: &Contents, path: &Path) -> Result<u64, Diagnostic> {
    let is_archive = || File::open(path).is_ok_and(|file| Archive::open(io::BufReader::new(file)).is_ok());
    if path.metadata().is_ok_and(|file| !file.is_file() || (file.len() > 0 && !is_archive())) {
        let message = format!("{} is not a labbook archive, so labbook will not replace it", path.display());
        return Err(Diagnostic::usage(message).help("name another file with `--out`"));
    }
    let cannot_write = |error| Diagnostic::io("write", path, error);
    let workflow = contents.with_purpose(Purpose::Workflow).map(|member| member.name.clone()).collect();
    let texts = [
        (MANIFEST, format!("{:#}\n", serde_json::json!(Manifest { version: VERSION, workflow }))),
        (METADATA, format!("{:#}\n", metadata::describe(&evaluation.context.workflow, contents))),
    ];
    let unpacked = contents.members.iter().map(|member| member.bytes).sum::<u64>()
        + texts.iter().map(|(_, text)| text.len() as u64).sum::<u64>();
    let attempt = |method| {
        let mut file = partial_file(folder_of(path))?;
        fill(BufWriter::new(file.as_file_mut()), &texts, contents, method)?;
        let size = file.as_file().metadata()?.len();
        io::Result::Ok((file, size))
    };
    let (mut file, mut size) = attempt(CompressionMethod::Deflated).map_err(cannot_write)?;
    // A reader would take data that compresses so well for a bomb.
    if unpacked > allowance(size) {
        (file, size) = attempt(CompressionMethod::Stored).map_err(cannot_write)?;
    }
    if let Some(changed) = evaluation.context.files.first_changed() {
        return Err(Diagnostic::failure(format!("`{changed}` changed while it was packed")));
    }
    file.as_file().sync_all().map_err(cannot_write)?;
    file.persist(path).map_err(|failure| cannot_write(failure.error))?;
    Ok(size)
}

fn fill(
    out: impl Write + Seek,
    texts: &[(&str, String)],
    contents: &Contents,
    method: CompressionMethod,
) -> io::Result<()> {
    let options = SimpleFileOptions::default()
        .compression_method(method)
        .last_modified_time(DateTime::DEFAULT)
        .system(System::Unix)
        .unix_permissions(0o644);
    let mut zip = ZipWriter::new(out);
    for (name, text) in texts {
        zip.start_file(name, options)?;
        zip.write_all(text.as_bytes())?;
    }
    for member in &contents.members {
        let file = File::open(&member.source)?;
        let is_program =
            matches!(member.purpose, Purpose::Script | Purpose::Extra) && file.metadata()?.mode() & 0o100 != 0;
        let method = if is_compressed(&member.name) { CompressionMethod::Stored } else { method };
        let is_hurried = method == CompressionMethod::Deflated && member.bytes > SMALL_BYTES;
        let options = options
            .compression_method(method)
            .unix_permissions(if is_program { 0o755 } else { 0o644 })
            .compression_level(is_hurried.then_some(1))
            .large_file(member.bytes >= 1 << 31);
        zip.start_file(&member.name, options)?;
        io::copy(&mut io::BufReader::with_capacity(1 << 16, file), &mut zip)?;
    }
    zip.finish()?.flush()
}

fn is_compressed(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| COMPRESSED.iter().any(|known| known.eq_ignore_ascii_case(extension)))
}
