//! What a user can say about a file. The doc comments are reference text for the `read` stage.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::de::{self, value::MapAccessDeserializer, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::Diagnostic;

/// How to read a file. The default finds everything out from the file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub target: Option<String>,
    pub types: BTreeMap<String, Type>,
    pub ignore: Vec<String>,
    pub missing: Option<Missing>,
    pub sheet: Option<String>,
    /// The line of the column names, from 1; 0 if there are none.
    pub header: Option<usize>,
    pub separator: Option<u8>,
    pub decimal: Option<Decimal>,
    pub dates: Option<DateOrder>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// Read no other columns than these.
    pub only: Option<FxHashSet<String>>,
    /// The file may lack a column that the options name.
    pub names_may_be_absent: bool,
}

impl Options {
    pub(super) fn wants(&self, column: &str) -> bool {
        !self.ignore.iter().any(|name| name == column) && self.only.as_ref().is_none_or(|only| only.contains(column))
    }

    /// The user's spellings of a missing cell in this column, if any were given.
    pub(super) fn missing_in(&self, column: &str) -> Option<&[String]> {
        match self.missing.as_ref()? {
            Missing::Everywhere(spellings) => Some(spellings),
            Missing::ByColumn(columns) => columns.get(column).map(Vec::as_slice),
        }
    }

    /// Refuses a name that the file has no column for. Where only one column differs from it just in letter case, that
    /// column takes the user's spelling.
    pub(super) fn match_names(&self, mut columns: Vec<String>) -> Result<Vec<String>, Diagnostic> {
        let by_column = if let Some(Missing::ByColumn(columns)) = &self.missing { Some(columns.keys()) } else { None };
        let named = self.target.iter().chain(self.types.keys()).chain(&self.ignore);
        let named: BTreeSet<&String> = named.chain(by_column.into_iter().flatten()).collect();
        let known: FxHashSet<&String> = columns.iter().collect();
        let absent: Vec<&String> = named.iter().copied().filter(|name| !known.contains(name)).collect();
        for name in absent {
            let folded = name.to_lowercase();
            let alike: Vec<usize> = (0..columns.len()).filter(|&at| columns[at].to_lowercase() == folded).collect();
            match alike[..] {
                [only] if !named.contains(&columns[only]) => columns[only].clone_from(name),
                _ if self.names_may_be_absent => {}
                _ => return Err(Diagnostic::unknown("column", name, columns)),
            }
        }
        Ok(columns)
    }
}

/// What a column holds.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// Numbers. Dates become days since 1970, and `true` and `false` become 1 and 0.
    #[serde(alias = "numeric", alias = "float", alias = "real", alias = "double")]
    Number,
    /// Whole numbers.
    #[serde(alias = "int")]
    Integer,
    /// Labels, in order of first appearance, or ascending if all are numbers.
    #[serde(alias = "nominal", alias = "categorical", alias = "factor")]
    Category,
    /// A category with these labels in this order, as `{levels: [low, medium, high]}`.
    Levels(Vec<String>),
    /// `true` and `false`, `yes` and `no`, or 1 and 0.
    #[serde(alias = "bool")]
    Boolean,
    /// Text that is carried along and never learned from, such as an identifier.
    #[serde(alias = "string", alias = "id", alias = "identifier")]
    Text,
    /// Dates, with or without a time. They are carried along and never learned from.
    #[serde(alias = "datetime")]
    Date,
}

/// The character before the fraction of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// 1,234.5
    #[serde(alias = ".")]
    Point,
    /// 1.234,5
    #[serde(alias = ",")]
    Comma,
}

/// What a date such as 01/02/2024 starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// 1 February.
    DayFirst,
    /// 2 January.
    MonthFirst,
}

/// Spellings of a missing cell: a list for every column, or a map from columns to lists.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Missing {
    Everywhere(Vec<String>),
    ByColumn(BTreeMap<String, Vec<String>>),
}

impl<'de> Deserialize<'de> for Missing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MissingVisitor)
    }
}

struct MissingVisitor;

impl<'de> de::Visitor<'de> for MissingVisitor {
    type Value = Missing;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list such as `[NA, -999]`, or a map from columns to such lists")
    }

    fn visit_str<E: de::Error>(self, spelling: &str) -> Result<Missing, E> {
        Ok(Missing::Everywhere(vec![spelling.to_owned()]))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Missing, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Missing, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Missing, A::Error> {
        Deserialize::deserialize(SeqAccessDeserializer::new(items)).map(Missing::Everywhere)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Missing, A::Error> {
        Deserialize::deserialize(MapAccessDeserializer::new(entries)).map(Missing::ByColumn)
    }
}
