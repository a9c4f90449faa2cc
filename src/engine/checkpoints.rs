//! Proof that the bytes which a stage parsed are those that went into its key.
//!
//! A file is hashed with a checkpoint at each doubling of its length. A reader that stops early, as one that only
//! looks at the header does, then reads on to the next checkpoint, not to the end.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::base::Digest;

const FIRST: u64 = 1 << 18;

/// Digests of ever longer beginnings of a file, by their length. The last is that of the whole.
#[derive(Clone, Debug, Default)]
pub struct Checkpoints(Vec<(u64, Digest)>);

impl Checkpoints {
    /// `length` is what the file is expected to hold; a small one is read without a large buffer.
    pub fn of(mut file: impl Read, length: u64) -> io::Result<Self> {
        let mut buffer = vec![0; length.saturating_add(1).min(FIRST) as usize];
        let mut hasher = blake3::Hasher::new();
        let mut checkpoints = Vec::new();
        loop {
            let next = FIRST << checkpoints.len();
            let wanted = buffer.len().min((next - hasher.count()).try_into().unwrap_or(usize::MAX));
            let read = match file.read(&mut buffer[..wanted]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                other => other?,
            };
            hasher.update(&buffer[..read]);
            // A read that stops short at the expected length has met the end, which saves a call for each file.
            if read == 0 || (read < wanted && hasher.count() == length) {
                checkpoints.push((u64::MAX, hasher.finalize().into()));
                return Ok(Self(checkpoints));
            } else if hasher.count() == next {
                checkpoints.push((next, hasher.finalize().into()));
            }
        }
    }

    pub fn whole(&self) -> Digest {
        self.0.last().map_or_else(|| Digest::of(""), |(_, digest)| *digest)
    }

    /// Reads `file`. When the reader is dropped, it sets `differs` if it gave other bytes than these.
    pub fn check<'a>(&'a self, file: impl Read + Send + 'a, differs: &'a AtomicBool) -> impl Read + Send + 'a {
        Checked { file, hasher: blake3::Hasher::new(), ended: false, checkpoints: self, differs }
    }
}

struct Checked<'a, R: Read> {
    file: R,
    hasher: blake3::Hasher,
    /// The stage was told that the file ends here.
    ended: bool,
    checkpoints: &'a Checkpoints,
    differs: &'a AtomicBool,
}

impl<R: Read> Read for Checked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if self.ended { 0 } else { self.file.read(buffer)? };
        self.hasher.update(&buffer[..length]);
        self.ended |= length == 0 && !buffer.is_empty();
        Ok(length)
    }
}

impl<R: Read> Drop for Checked<'_, R> {
    fn drop(&mut self) {
        let read = self.hasher.count();
        let Some(&(length, expected)) = self.checkpoints.0.iter().find(|(length, _)| *length >= read) else { return };
        let is_same = match self.ended {
            true => self.checkpoints.whole() == self.hasher.finalize().into(),
            false => self
                .hasher
                .update_reader((&mut self.file).take(length - read))
                .is_ok_and(|all| expected == all.finalize().into()),
        };
        self.differs.fetch_or(!is_same, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_change_to_what_was_read_is_noticed() {
        let bytes: Vec<u8> = (0..5 * FIRST).map(|at| (at % 251) as u8).collect();
        let checkpoints = Checkpoints::of(&bytes[..], 1000).unwrap();
        assert_eq!(checkpoints.whole(), Digest::of(&bytes));
        let differs = |file: &[u8], read: u64| {
            let differs = AtomicBool::new(false);
            io::copy(&mut checkpoints.check(file, &differs).take(read), &mut io::sink()).unwrap();
            differs.into_inner()
        };
        for read in [1, FIRST, FIRST + 1, 5 * FIRST, u64::MAX] {
            assert!(!differs(&bytes, read));
            let mut edited = bytes.clone();
            edited[read.min(5 * FIRST) as usize - 1] ^= 1;
            assert!(differs(&edited, read));
        }
        assert!(differs(&bytes[..FIRST as usize], u64::MAX), "a file cut at a checkpoint");
        assert!(differs(&[&bytes[..], b"more"].concat(), u64::MAX));
    }
}
