//! What a finished task left: its outputs' digests and labels. On disk, a checksum line and a line of JSON.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::{Digest, Hasher};
use crate::table::Label;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub outputs: Vec<Stored>,
    /// What the task told the user.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// One branch of one output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub port: String,
    /// Its labels on the axes that the task fanned out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Label>,
    pub digest: Digest,
}

impl Record {
    pub fn encode(&self, key: &Digest) -> Vec<u8> {
        seal(key, self).expect("a record is plain data")
    }

    pub fn decode(key: &Digest, bytes: &[u8]) -> Option<Self> {
        unseal(key, bytes)
    }
}

/// `None` if the value has no JSON.
pub fn seal(key: &Digest, value: &impl Serialize) -> Option<Vec<u8>> {
    let body = serde_json::to_string(value).ok()? + "\n";
    Some(format!("{}\n{body}", checksum(key, body.as_bytes())).into_bytes())
}

/// `None` unless these are all the bytes that [`seal`] gave for this key.
pub fn unseal<T: DeserializeOwned>(key: &Digest, bytes: &[u8]) -> Option<T> {
    let (line, body) = bytes.split_at_checked(65)?;
    let written: Digest = str::from_utf8(line).ok()?.strip_suffix('\n')?.parse().ok()?;
    (written == checksum(key, body)).then(|| serde_json::from_str(str::from_utf8(body).ok()?).ok())?
}

/// Covers the key too, so a record that lands under another name is refused.
fn checksum(key: &Digest, body: &[u8]) -> Digest {
    Hasher::new("record").digest(key).bytes(body).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_bytes_under_their_own_key_decode() {
        let key = Digest::of("key");
        let stored =
            Stored { port: "data".into(), labels: vec![Label::new(1), Label::NULL], digest: Digest::of("table") };
        let record = Record { outputs: vec![stored], notes: vec!["3 rows".into()] };
        let bytes = record.encode(&key);
        assert_eq!(Record::decode(&key, &bytes), Some(record));
        assert_eq!(Record::decode(&Digest::of("another"), &bytes), None);
        for length in 0..bytes.len() {
            assert_eq!(Record::decode(&key, &bytes[..length]), None);
            let mut garbled = bytes.clone();
            garbled[length] ^= 1;
            assert_eq!(Record::decode(&key, &garbled), None);
        }
    }
}
