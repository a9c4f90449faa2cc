//! Action rules (Raś and Wieczorkowska 2000): where some columns have given values, changing others from one value to
//! another goes with a change of class.
//!
//! A rule has two sides. The rows *before* match its stable terms and the old values; the rows *after* match its
//! stable terms and the new values. A missing value matches nothing.

pub mod advice;
mod bits;
pub mod compare;
mod matcher;
mod mine;
mod search;

#[cfg(test)]
mod tests;

use arrow_buffer::ScalarBuffer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use matcher::Matcher;
pub use mine::{Stopped, mine};

/// A column as categories.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// Below `levels`, or missing.
    pub codes: ScalarBuffer<u32>,
    pub levels: usize,
}

/// One value of one attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Item {
    pub attribute: u32,
    pub value: u32,
}

/// The rows of the undesired class, of the desired class, and of any other.
pub type Classes = [Vec<u32>; 3];

/// Which rows count, and which terms are allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Confidence is among the rows of every class, and every flexible term changes its value.
    #[default]
    Classic,
    /// As the Python package action-rules 2: confidence is among the rows of the two classes alone, which overstates
    /// it where there is a third, and a flexible term may keep its value if another changes.
    Pairwise,
}

/// Which way a value may change. Categories are in the order of their levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Either way.
    #[default]
    Any,
    /// Only to a higher value.
    Up,
    /// Only to a lower value.
    Down,
}

/// Pairs are for the side before and the side after.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How many of the attributes, from the first, are stable.
    pub stable: usize,
    /// At least 1.
    pub min_support: [u32; 2],
    pub min_side_confidence: [f64; 2],
    /// On the product of the two.
    pub min_confidence: f64,
    pub min_stable: usize,
    pub min_flexible: usize,
    pub max_length: usize,
    pub direction: Direction,
    pub mode: Mode,
    pub max_rules: u64,
    /// The most combinations of values to examine, since a search can be endless and yet find few rules.
    pub max_steps: u64,
}

/// The rows that match some items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Those of the side's own class.
    pub support: u32,
    pub rows: u32,
}

#[derive(Clone, Debug)]
pub struct Side {
    /// In the order of the attributes.
    pub items: Box<[Item]>,
    pub counts: Counts,
}

/// Rules share their sides.
#[derive(Debug, Default)]
pub struct Rules {
    pub sides: Vec<Side>,
    /// Each rule's sides, before and after. They have the same attributes.
    pub pairs: Vec<[u32; 2]>,
}

impl Rules {
    pub fn sides_of(&self, pair: [u32; 2]) -> [&Side; 2] {
        pair.map(|side| &self.sides[side as usize])
    }

    pub fn counts_of(&self, pair: [u32; 2]) -> [Counts; 2] {
        self.sides_of(pair).map(|side| side.counts)
    }

    fn append(&mut self, other: Self) {
        let offset = self.sides.len() as u32;
        self.sides.extend(other.sides);
        self.pairs.extend(other.pairs.iter().map(|pair| pair.map(|side| side + offset)));
    }
}

/// The product of the sides' confidences. It is one division, so equal fractions give equal numbers.
pub fn confidence([before, after]: [Counts; 2]) -> f64 {
    f64::from(before.support) * f64::from(after.support) / (f64::from(before.rows) * f64::from(after.rows))
}

/// The share of all `rows` that would gain the desired class if the rows before became like those after.
pub fn uplift([before, after]: [Counts; 2], rows: usize) -> f64 {
    let gained = i64::from(before.rows) * i64::from(after.support)
        - i64::from(before.rows - before.support) * i64::from(after.rows);
    gained as f64 / (f64::from(after.rows) * rows as f64)
}
