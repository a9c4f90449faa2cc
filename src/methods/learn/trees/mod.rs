//! What C4.5 and the random forest share.

pub mod entropy;
pub mod frame;
pub mod lanes;
pub mod levels;
pub mod memo;
pub mod order;
pub mod route;
pub mod scan;

#[cfg(test)]
pub mod samples;

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer, Serialize};

/// A setting that is a whole number from 1 to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Count<const MAX: u32 = { u32::MAX }>(u32);

impl<const MAX: u32> Count<MAX> {
    /// The nearest count to `count`.
    pub fn new(count: u32) -> Self {
        Self(count.clamp(1, MAX))
    }

    pub fn get(self) -> usize {
        self.0 as usize
    }
}

impl<'de, const MAX: u32> Deserialize<'de> for Count<MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let count = i64::deserialize(deserializer)?;
        if (1..=i64::from(MAX)).contains(&count) {
            return Ok(Self(count as u32));
        }
        let limit = if count < 1 && MAX == u32::MAX { "up".into() } else { format!("to {MAX}") };
        Err(Error::invalid_value(Unexpected::Signed(count), &format!("a whole number from 1 {limit}").as_str()))
    }
}

impl<const MAX: u32> JsonSchema for Count<MAX> {
    fn schema_name() -> Cow<'static, str> {
        format!("Count{MAX}").into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "minimum": 1, "maximum": MAX})
    }
}

/// Runs one level of a recursion, moving to a new stack if this one is nearly full: a tree can be as deep as its
/// table is long. Only every sixteenth `depth` pays for the check.
#[inline(always)]
pub fn descend<R>(depth: usize, level: impl FnOnce() -> R) -> R {
    if depth % 16 == 15 { with_stack(level) } else { level() }
}

#[inline(never)]
pub fn with_stack<R>(level: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(1 << 20, 8 << 20, level)
}

/// `buffer[start..start + len]`, lengthening the buffer if need be. What it holds is left over from earlier use.
#[inline(always)]
pub fn room<T: Clone + Default>(buffer: &mut Vec<T>, start: usize, len: usize) -> &mut [T] {
    if buffer.len() < start + len {
        lengthen(buffer, start + len);
    }
    &mut buffer[start..start + len]
}

#[cold]
#[inline(never)]
fn lengthen<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) {
    buffer.resize(len, T::default());
}

/// Halfway from `below` to `above`, or `below` if that rounds to `above`.
#[inline]
pub fn midpoint(below: f64, above: f64) -> f64 {
    let middle = below.midpoint(above);
    if middle < above { middle } else { below }
}
