//! A threshold that is one number for a whole rule, or one for each of its sides.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Threshold {
    Whole(f64),
    Each(Sides),
}

/// A side that is left out has no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sides {
    before: f64,
    after: f64,
}

impl Threshold {
    /// What each side must reach for the rule to pass.
    pub fn sides(self) -> [f64; 2] {
        match self {
            Self::Whole(bound) => [bound; 2],
            Self::Each(Sides { before, after }) => [before, after],
        }
    }
}

/// The fewest of `rows` that reach a count, or a share below 1.
pub fn least_rows(bound: f64, rows: usize) -> u32 {
    if bound >= 1.0 {
        return bound as u32;
    }
    // The product may land just above a whole number, as 0.07 * 100 does.
    let below = (bound * rows as f64).floor();
    (below as u32 + u32::from(below / (rows as f64) < bound)).max(1)
}

impl<'de> Deserialize<'de> for Threshold {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ThresholdVisitor)
    }
}

struct ThresholdVisitor;

impl<'de> Visitor<'de> for ThresholdVisitor {
    type Value = Threshold;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, or `{before: number, after: number}`")
    }

    fn visit_f64<E: de::Error>(self, bound: f64) -> Result<Threshold, E> {
        Ok(Threshold::Whole(bound))
    }

    fn visit_i64<E: de::Error>(self, bound: i64) -> Result<Threshold, E> {
        self.visit_f64(bound as f64)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Threshold, A::Error> {
        Sides::deserialize(de::value::MapAccessDeserializer::new(map)).map(Threshold::Each)
    }
}

impl JsonSchema for Threshold {
    fn schema_name() -> Cow<'static, str> {
        "Threshold".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let bound = json_schema!({"type": "number", "minimum": 0});
        let sides = json_schema!({"type": "object", "properties": {"before": bound, "after": bound}, "additionalProperties": false});
        json_schema!({"anyOf": [bound, sides]})
    }
}

#[cfg(test)]
mod tests {
    use super::least_rows;

    #[test]
    fn a_share_is_rounded_up_exactly() {
        for (percent, rows) in (1..100).flat_map(|percent| (1..800).map(move |rows| (percent, rows))) {
            assert_eq!(least_rows(f64::from(percent) / 100.0, rows as usize), u32::div_ceil(percent * rows, 100));
        }
    }
}
