//! What is fuzzed: each parser that is ours. None may panic, and what one accepts must survive a round trip.

use std::path::Path;

use labbook::base::{Digest, Hasher};
use labbook::review::archive::Archive;
use labbook::review::lock::{Found, Lock};
use labbook::stages::Registry;
use labbook::store::Record;
use labbook::table::{self, Format, Table};
use labbook::workflow::Workflow;

/// Tells whether the bytes were accepted.
pub type Target = fn(&[u8]) -> bool;

pub const ALL: [(&str, Target); 6] =
    [("arff", arff), ("csv", csv), ("workflow", workflow), ("lock", lock), ("record", record), ("archive", archive)];

fn arff(bytes: &[u8]) -> bool {
    table::read::read_arff(bytes).map(survives_the_cache).map_err(|error| error.to_string()).is_ok()
}

fn csv(bytes: &[u8]) -> bool {
    // Other formats are decoded by other people's libraries, whose panics labbook catches but the fuzzer does not.
    let is_foreign = [&b"PAR1"[..], b"PK", b"\xd0\xcf", b"\x1f\x8b"].iter().any(|magic| bytes.starts_with(magic));
    !is_foreign && table::read::read_bytes(bytes).map(survives_the_cache).map_err(|error| error.to_string()).is_ok()
}

fn survives_the_cache(table: Table) {
    let mut parquet = Vec::new();
    if table::write(&table, Format::Parquet, &mut parquet).is_ok() {
        assert_eq!(table::parquet::read(parquet.into()).unwrap().digest(), table.digest());
    }
}

fn workflow(bytes: &[u8]) -> bool {
    let checked =
        Workflow::parse(Path::new("absent/study.yaml"), &String::from_utf8_lossy(bytes), &[], &Registry::default());
    checked.and_then(|workflow| labbook::engine::estimate(&workflow)).map_err(|error| error.to_string()).is_ok()
}

fn lock(bytes: &[u8]) -> bool {
    let parse = |text: &str| match Lock::parse("study.lock", text) {
        Ok(Found::Lock(lock)) => Ok(lock),
        Ok(Found::Nothing) => Err(String::new()),
        Ok(Found::Broken(error)) | Err(error) => Err(error.to_string()),
    };
    let Ok(lock) = parse(&String::from_utf8_lossy(bytes)) else { return false };
    assert!(lock.stages.is_empty() || parse(&lock.render()).as_ref() == Ok(&lock), "{}", lock.render());
    true
}

fn record(body: &[u8]) -> bool {
    let key = Digest::of("key");
    assert_eq!(Record::decode(&key, body), None);
    // With the right checksum, so that the body is parsed too.
    let checksum = Hasher::new("record").digest(&key).bytes(body).finish();
    let Some(record) = Record::decode(&key, &[format!("{checksum}\n").as_bytes(), body].concat()) else { return false };
    assert_eq!(Record::decode(&key, &record.encode(&key)), Some(record));
    true
}

fn archive(bytes: &[u8]) -> bool {
    let folder = std::env::temp_dir().join(format!("labbook-fuzz-{}", std::process::id()));
    let unpacked =
        Archive::open(std::io::Cursor::new(bytes)).and_then(|archive| archive.unpack(&folder.join("inside")));
    let mut written = std::fs::read_dir(&folder).into_iter().flatten().flatten();
    assert!(written.all(|entry| entry.file_name() == "inside"));
    _ = std::fs::remove_dir_all(&folder);
    unpacked.map_err(|error| error.to_string()).is_ok()
}
