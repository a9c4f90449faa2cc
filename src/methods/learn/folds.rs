//! Stratified folds, drawn as WEKA draws them.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};
use serde::{Serialize, Serializer};

use crate::methods::data::MISSING;
use crate::methods::random::JavaRandom;

/// The `folds` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FoldCount {
    /// At least 2.
    Count(usize),
    LeaveOneOut,
}

/// Row numbers to learn from, in the order that the learner sees them, and row numbers to predict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    pub train: Vec<u32>,
    pub test: Vec<u32>,
}

/// One cross-validation of `rows` in `count` folds, from 2 to the number of rows.
/// Calling it again with the same generator gives the next repetition.
pub fn stratified(labels: &[u32], rows: &[u32], count: usize, random: &mut JavaRandom) -> Vec<Fold> {
    Plan::stratified(labels, rows, count, random).folds().collect()
}

/// The `rows` that have a class.
pub fn labelled(labels: &[u32], rows: impl IntoIterator<Item = u32>) -> Vec<u32> {
    rows.into_iter().filter(|&row| labels[row as usize] != MISSING).collect()
}

/// A cross-validation that makes each fold when asked, as all of them together take rows times folds of memory.
#[derive(Clone, Debug)]
pub struct Plan {
    tests: Vec<Vec<u32>>,
    /// What shuffles each fold's training rows; empty if they stay in order.
    shuffles: Vec<JavaRandom>,
}

impl Plan {
    /// The folds of [`stratified`].
    pub fn stratified(labels: &[u32], rows: &[u32], count: usize, random: &mut JavaRandom) -> Self {
        let tests = deal(labels, rows, count, random);
        let skip_shuffle = |test: &Vec<u32>| {
            let start = random.clone();
            random.shuffle(&mut vec![(); rows.len() - test.len()]);
            start
        };
        Self { shuffles: tests.iter().map(skip_shuffle).collect(), tests }
    }

    /// Holds out each of `rows` in turn, and keeps the others in their order.
    pub fn leave_one_out(rows: &[u32]) -> Self {
        Self { tests: rows.iter().map(|&row| vec![row]).collect(), shuffles: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.tests.len()
    }

    pub fn fold(&self, index: usize) -> Fold {
        let others = self.tests[..index].iter().chain(&self.tests[index + 1..]);
        let mut train: Vec<u32> = others.flatten().copied().collect();
        if let Some(random) = self.shuffles.get(index) {
            random.clone().shuffle(&mut train);
        }
        Fold { train, test: self.tests[index].clone() }
    }

    pub fn folds(&self) -> impl Iterator<Item = Fold> {
        (0..self.count()).map(|index| self.fold(index))
    }
}

/// Only the test rows of [`stratified`]: shuffle, group by class, and deal like cards.
pub fn deal(labels: &[u32], rows: &[u32], count: usize, random: &mut JavaRandom) -> Vec<Vec<u32>> {
    let mut rows = rows.to_vec();
    random.shuffle(&mut rows);
    let mut end = 0;
    while end < rows.len() {
        let class = labels[rows[end] as usize];
        end += 1;
        let ungrouped = end..rows.len();
        for next in ungrouped {
            if labels[rows[next] as usize] == class {
                rows.swap(end, next);
                end += 1;
            }
        }
    }
    (0..count).map(|fold| rows.iter().skip(fold).step_by(count).copied().collect()).collect()
}

impl FoldCount {
    const LEAVE_ONE_OUT: &str = "leave_one_out";

    /// How many folds `rows` rows make: never more than one for each.
    pub fn of(self, rows: usize) -> usize {
        match self {
            Self::Count(count) => count.min(rows),
            Self::LeaveOneOut => rows,
        }
    }
}

impl Serialize for FoldCount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Count(count) => count.serialize(serializer),
            Self::LeaveOneOut => Self::LEAVE_ONE_OUT.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for FoldCount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FoldCountVisitor)
    }
}

struct FoldCountVisitor;

impl Visitor<'_> for FoldCountVisitor {
    type Value = FoldCount;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a whole number from 2 up, or `leave_one_out`")
    }

    fn visit_i64<E: de::Error>(self, count: i64) -> Result<FoldCount, E> {
        match usize::try_from(count) {
            Ok(count @ 2..) => Ok(FoldCount::Count(count)),
            _ => Err(E::invalid_value(Unexpected::Signed(count), &self)),
        }
    }

    fn visit_u64<E: de::Error>(self, count: u64) -> Result<FoldCount, E> {
        self.visit_i64(count.try_into().unwrap_or(i64::MAX))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<FoldCount, E> {
        match text {
            FoldCount::LEAVE_ONE_OUT => Ok(FoldCount::LeaveOneOut),
            _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
        }
    }
}

impl JsonSchema for FoldCount {
    fn schema_name() -> Cow<'static, str> {
        "FoldCount".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "integer", "minimum": 2}, {"type": "string", "const": Self::LEAVE_ONE_OUT}]})
    }
}
