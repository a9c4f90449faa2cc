//! One column of a table, and one cell of a column.

use std::fmt;
use std::sync::Arc;

use arrow_array::{Array, BooleanArray, Int64Array, LargeStringArray};
use arrow_buffer::ScalarBuffer;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::methods::data::{MISSING, take};

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub role: Option<Role>,
    pub values: Values,
}

/// What a column is for. A column with a role is never a predictor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Target,
    Client,
    /// Carried along and never learned from, such as an identifier or the score that a status comes from.
    Aside,
}

/// Numbers and categories are laid out as the methods want them, so that learning copies nothing.
#[derive(Clone, Debug)]
pub enum Values {
    /// NaN is missing.
    Number(ScalarBuffer<f64>),
    Integer(Int64Array),
    Boolean(BooleanArray),
    /// Positions in `levels`, or [`MISSING`]. The order of the levels is part of the table: it breaks ties.
    Category {
        codes: ScalarBuffer<u32>,
        levels: Arc<[String]>,
    },
    Text(LargeStringArray),
}

/// A cell's value. `Display` gives the shortest text that reads back exactly, and nothing for a missing cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Missing,
    Number(f64),
    Integer(i64),
    Boolean(bool),
    Text(&'a str),
}

impl Column {
    pub fn new(name: impl Into<String>, values: Values) -> Self {
        Self { name: name.into(), role: None, values }
    }

    pub fn numbers(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(name, Values::Number(values.into_iter().collect()))
    }

    pub fn integers(name: impl Into<String>, values: impl IntoIterator<Item = impl Into<Option<i64>>>) -> Self {
        Self::new(name, Values::Integer(values.into_iter().map(Into::into).collect::<Vec<_>>().into()))
    }

    /// Integers that count or number something.
    pub fn counts(name: impl Into<String>, values: impl IntoIterator<Item = usize>) -> Self {
        Self::integers(name, values.into_iter().map(|count| count as i64))
    }

    pub fn booleans(name: impl Into<String>, values: impl IntoIterator<Item = bool>) -> Self {
        Self::new(name, Values::Boolean(values.into_iter().collect::<Vec<_>>().into()))
    }

    pub fn texts(name: impl Into<String>, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::new(name, Values::Text(values.into_iter().map(Some).collect()))
    }

    pub fn with_role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }

    /// The same name and role over other values.
    pub fn with_values(&self, values: Values) -> Self {
        Self { name: self.name.clone(), role: self.role, values }
    }

    pub fn cell(&self, row: usize) -> Cell<'_> {
        self.values.cell(row)
    }
}

impl Values {
    /// The narrowest type that holds all the cells; text, if they are of several sorts.
    pub fn from_cells(cells: &[Cell]) -> Self {
        let all = |fits: fn(&Cell) -> bool| cells.iter().all(|cell| *cell == Cell::Missing || fits(cell));
        let cells_iter = cells.iter();
        if all(|cell| matches!(cell, Cell::Text(_))) {
            Self::Text(cells_iter.map(|cell| if let Cell::Text(text) = cell { Some(text) } else { None }).collect())
        } else if all(|cell| matches!(cell, Cell::Boolean(_))) {
            Self::Boolean(cells_iter.map(|cell| if let Cell::Boolean(b) = cell { Some(*b) } else { None }).collect())
        } else if all(|cell| matches!(cell, Cell::Integer(_))) {
            Self::Integer(cells_iter.map(|cell| if let Cell::Integer(i) = cell { Some(*i) } else { None }).collect())
        } else if all(|cell| cell.number().is_some()) {
            Self::Number(cells_iter.map(|cell| cell.number().unwrap_or(f64::NAN)).collect())
        } else {
            Self::Text(cells_iter.map(|cell| (*cell != Cell::Missing).then(|| cell.to_string())).collect())
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Number(values) => values.len(),
            Self::Integer(values) => values.len(),
            Self::Boolean(values) => values.len(),
            Self::Category { codes, .. } => codes.len(),
            Self::Text(values) => values.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Number(values) if !values[row].is_nan() => Cell::Number(values[row]),
            Self::Integer(values) if values.is_valid(row) => Cell::Integer(values.value(row)),
            Self::Boolean(values) if values.is_valid(row) => Cell::Boolean(values.value(row)),
            Self::Category { codes, levels } if codes[row] != MISSING => Cell::Text(&levels[codes[row] as usize]),
            Self::Text(values) if values.is_valid(row) => Cell::Text(values.value(row)),
            _ => Cell::Missing,
        }
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Number(_) | Self::Integer(_))
    }

    /// How many cells are missing.
    pub fn gaps(&self) -> usize {
        match self {
            Self::Number(values) => values.iter().filter(|value| value.is_nan()).count(),
            Self::Integer(values) => values.null_count(),
            Self::Boolean(values) => values.null_count(),
            Self::Category { codes, .. } => codes.iter().filter(|&&code| code == MISSING).count(),
            Self::Text(values) => values.null_count(),
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|row| self.cell(row))
    }

    /// The values as numbers with NaN for missing, if the column is numeric.
    pub fn as_numbers(&self) -> Option<ScalarBuffer<f64>> {
        match self {
            Self::Number(values) => Some(values.clone()),
            Self::Integer(values) => Some(values.iter().map(|value| value.map_or(f64::NAN, |v| v as f64)).collect()),
            _ => None,
        }
    }

    /// Any column as codes and levels. Numbers and booleans are in ascending order, texts in order of appearance.
    pub fn as_categories(&self) -> (ScalarBuffer<u32>, Arc<[String]>) {
        fn encode<T: Copy + Eq + std::hash::Hash>(
            values: impl Iterator<Item = Option<T>>,
            order: impl Fn(&T, &T) -> std::cmp::Ordering,
            name: impl Fn(T) -> String,
        ) -> (ScalarBuffer<u32>, Arc<[String]>) {
            let (mut seen, mut levels) = (FxHashMap::default(), Vec::new());
            let mut by_appearance = |value| {
                *seen.entry(value).or_insert_with(|| {
                    levels.push((value, levels.len()));
                    levels.len() as u32 - 1
                })
            };
            let mut codes: Vec<u32> = values.map(|value| value.map_or(MISSING, &mut by_appearance)).collect();
            levels.sort_by(|(a, _), (b, _)| order(a, b));
            let mut recoded = vec![0; levels.len()];
            (0..).zip(&levels).for_each(|(code, &(_, appearance))| recoded[appearance] = code);
            codes.iter_mut().for_each(|code| *code = recoded.get(*code as usize).copied().unwrap_or(MISSING));
            (codes.into(), levels.into_iter().map(|(value, _)| name(value)).collect())
        }
        match self {
            Self::Category { codes, levels } => (codes.clone(), levels.clone()),
            // Adding zero makes -0 and 0 one level.
            Self::Number(values) => encode(
                values.iter().map(|value| (!value.is_nan()).then(|| (value + 0.0).to_bits())),
                |a, b| f64::from_bits(*a).total_cmp(&f64::from_bits(*b)),
                |bits| Cell::Number(f64::from_bits(bits)).to_string(),
            ),
            Self::Integer(values) => encode(values.iter(), Ord::cmp, |value| value.to_string()),
            Self::Boolean(values) => encode(values.iter(), Ord::cmp, |value| value.to_string()),
            Self::Text(values) => encode(values.iter(), |_, _| std::cmp::Ordering::Equal, str::to_owned),
        }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let at = rows.iter().map(|&row| row as usize);
        match self {
            Self::Number(values) => Self::Number(take(values, rows)),
            Self::Integer(values) => Self::Integer(at.map(|r| values.is_valid(r).then(|| values.value(r))).collect()),
            Self::Boolean(values) => Self::Boolean(at.map(|r| values.is_valid(r).then(|| values.value(r))).collect()),
            Self::Category { codes, levels } => Self::Category { codes: take(codes, rows), levels: levels.clone() },
            Self::Text(values) => Self::Text(at.map(|r| values.is_valid(r).then(|| values.value(r))).collect()),
        }
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Number(values) => values.inner().len(),
            Self::Integer(values) => values.get_buffer_memory_size(),
            Self::Boolean(values) => values.get_buffer_memory_size(),
            Self::Category { codes, levels } => {
                codes.inner().len() + levels.iter().map(|level| size_of::<String>() + level.len()).sum::<usize>()
            }
            Self::Text(values) => values.get_buffer_memory_size(),
        }
    }
}

impl Cell<'_> {
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Number(value) => Some(value),
            Self::Integer(value) => Some(value as f64),
            _ => None,
        }
    }

    /// Appends what `Display` gives, without the cost of a formatter.
    pub fn push_to(&self, text: &mut String) {
        // Writing to a string cannot fail.
        let _ = self.write_to(text);
    }

    fn write_to(&self, out: &mut impl fmt::Write) -> fmt::Result {
        match *self {
            Self::Missing => Ok(()),
            Self::Number(value) if value != 0.0 && !(1e-5..1e16).contains(&value.abs()) => write!(out, "{value:e}"),
            Self::Number(value) => {
                let mut buffer = zmij::Buffer::new();
                let text = buffer.format_finite(value);
                out.write_str(text.strip_suffix(".0").unwrap_or(text))
            }
            Self::Integer(value) => out.write_str(itoa::Buffer::new().format(value)),
            Self::Boolean(value) => write!(out, "{value}"),
            Self::Text(text) => out.write_str(text),
        }
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write_to(f)
    }
}
