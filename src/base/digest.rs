//! BLAKE3 digests, and a hasher whose fields cannot run into each other.

use std::str::FromStr;
use std::{fmt, fs, io, path::Path};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Written as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        blake3::hash(bytes.as_ref()).into()
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        Ok(blake3::Hasher::new().update_reader(fs::File::open(path)?)?.finalize().into())
    }

    /// The digest of a text with CRLF read as LF, so that it is the same in any git checkout.
    pub fn of_text(mut text: impl io::BufRead) -> io::Result<Self> {
        let mut hasher = blake3::Hasher::new();
        let mut held_return = false;
        loop {
            let chunk = text.fill_buf()?;
            if held_return && !chunk.starts_with(b"\n") {
                hasher.update(b"\r");
            }
            if chunk.is_empty() {
                return Ok(hasher.finalize().into());
            }
            let mut start = 0;
            for end in memchr::memmem::find_iter(chunk, b"\r\n") {
                hasher.update(&chunk[start..end]);
                start = end + 1;
            }
            held_return = chunk.ends_with(b"\r");
            let length = chunk.len();
            hasher.update(&chunk[start..length - usize::from(held_return)]);
            text.consume(length);
        }
    }

    pub fn of_text_file(path: &Path) -> io::Result<Self> {
        Self::of_text(io::BufReader::with_capacity(1 << 16, fs::File::open(path)?))
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    pub fn hex(&self) -> const_hex::Buffer<32> {
        let mut digits = const_hex::Buffer::new();
        digits.format(&self.0);
        digits
    }

    /// Enough digits to tell digests apart in a message.
    pub fn short(&self) -> String {
        self.to_string()[..12].to_owned()
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.hex().as_str())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.short())
    }
}

impl FromStr for Digest {
    type Err = const_hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.len() {
            64 => const_hex::decode_to_array(text).map(Self),
            _ => Err(const_hex::FromHexError::InvalidStringLength),
        }
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.hex().as_str())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(|_| serde::de::Error::custom("a digest is 64 hexadecimal digits"))
    }
}

/// Hashes a sequence of fields. Each is framed, so ("ab", "c") and ("a", "bc") differ.
#[derive(Clone)]
pub struct Hasher(blake3::Hasher);

impl Hasher {
    /// `purpose` keeps digests of different things apart.
    pub fn new(purpose: &str) -> Self {
        let mut hasher = Self(blake3::Hasher::new());
        hasher.bytes(purpose);
        hasher
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.number(bytes.len() as u64).0.update(bytes);
        self
    }

    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.update(&number.to_le_bytes());
        self
    }

    pub fn digest(&mut self, digest: &Digest) -> &mut Self {
        self.0.update(&digest.0);
        self
    }

    pub fn finish(&self) -> Digest {
        self.0.finalize().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_do_not_change_a_text_wherever_the_chunks_fall() {
        for chunk in 1..8 {
            let text = io::BufReader::with_capacity(chunk, &b"a\r\nb\r\r\n\r\nc\rd\r"[..]);
            assert_eq!(Digest::of_text(text).unwrap(), Digest::of("a\nb\r\n\nc\rd\r"));
        }
    }
}
