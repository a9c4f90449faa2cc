//! A column of text before it has a type. Each distinct spelling is kept once, so it is also examined once.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::table::limits::MAX_CATEGORIES;
use crate::table::{Cell, Values};

#[derive(Default)]
pub struct Words {
    /// A position in the list of spellings for each row.
    pub codes: Vec<u32>,
    spellings: String,
    ends: Vec<usize>,
    /// Stops growing where the column cannot be a category any more; spellings may then repeat.
    index: FxHashMap<Box<str>, u32>,
}

impl Words {
    /// The cells of a column that has a type already, with an empty spelling for a missing one.
    pub fn of(values: &Values) -> Self {
        let mut words = Self::default();
        for cell in values.cells() {
            let text = if let Cell::Text(text) = cell { Cow::from(text) } else { cell.to_string().into() };
            let code = words.code(&text);
            words.codes.push(code);
        }
        words
    }

    pub fn code(&mut self, spelling: &str) -> u32 {
        let is_indexed = self.ends.len() < MAX_CATEGORIES;
        if let Some(&code) = is_indexed.then(|| self.index.get(spelling)).flatten() {
            return code;
        }
        let code = self.ends.len() as u32;
        self.spellings.push_str(spelling);
        self.ends.push(self.spellings.len());
        if is_indexed {
            self.index.insert(spelling.into(), code);
        }
        code
    }

    /// How many spellings there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn spelling(&self, code: usize) -> &str {
        &self.spellings[code.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[code]]
    }

    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|code| self.spelling(code))
    }

    /// How many rows have each spelling.
    pub fn counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.len()];
        for &code in &self.codes {
            counts[code as usize] += 1;
        }
        counts
    }

    /// For each row, what its spelling stands for.
    pub fn expand<T: Copy>(&self, meanings: &[T]) -> impl Iterator<Item = T> {
        self.codes.iter().map(move |&code| meanings[code as usize])
    }
}
