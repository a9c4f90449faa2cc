//! Where the cache keeps the receipts of whole runs. A receipt only saves time, so nothing here can fail.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use super::record::{seal, unseal};
use crate::base::{Digest, Hasher, write_aside};

impl Store {
    pub fn receipt<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        unseal(key, &fs::read(self.receipt_path(key)).ok()?)
    }

    pub fn put_receipt(&self, key: &Digest, receipt: &impl Serialize) {
        if let Some(bytes) = seal(key, receipt).filter(|_| self.prepare()) {
            _ = write_aside(&self.receipt_path(key), &bytes);
        }
    }

    pub fn drop_receipt(&self, key: &Digest) {
        self.remove(&self.receipt_path(key));
    }

    /// Makes the next run of each workflow go through its tasks.
    pub fn drop_receipts(&self) {
        let entries = fs::read_dir(self.area("receipts")).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).for_each(|key| self.drop_receipt(&key));
    }

    /// Changes when a record is added, replaced or removed.
    pub fn records_stamp(&self) -> Digest {
        let mut stamps: Vec<u8> = Vec::new();
        for shard in fs::read_dir(self.area("records")).into_iter().flatten().flatten().flat_map(|e| e.metadata()) {
            stamps.extend([shard.ctime(), shard.ctime_nsec()].map(i64::to_le_bytes).as_flattened());
        }
        Hasher::new("records").bytes(stamps).finish()
    }

    fn receipt_path(&self, key: &Digest) -> PathBuf {
        self.area("receipts").join(key.to_string())
    }
}
