//! What a starting study needs to know of each column.

use arrow_buffer::ScalarBuffer;
use rustc_hash::FxHashMap;

use crate::methods::data::MISSING;
use crate::table::{Column, Role, Table};

/// With fewer values, a column that settles the class is more likely a predictor than a list of subjects.
const MIN_SUBJECTS: usize = 12;
/// Fewer groups make too few folds.
const MIN_GROUPS: usize = 5;
const SUBJECTS: [&str; 8] = ["subject", "patient", "participant", "person", "respondent", "animal", "speaker", "user"];

pub struct Profile<'a> {
    pub name: &'a str,
    pub role: Option<Role>,
    /// Cells that are not missing.
    pub known: usize,
    pub distinct: usize,
    /// For a numeric column: its least and greatest value.
    pub range: Option<(f64, f64)>,
    pub is_whole: bool,
    /// Each row holds a greater whole number than the row before.
    counts_rows: bool,
    column: &'a Column,
}

impl<'a> Profile<'a> {
    pub fn all(table: &'a Table) -> Vec<Self> {
        let profile = |column: &'a Column| {
            let numbers = column.values.as_numbers().filter(|_| column.values.is_numeric());
            let mut numbers: Vec<f64> =
                numbers.iter().flat_map(|n| n.iter().copied()).filter(|n| !n.is_nan()).collect();
            let is_whole = !numbers.is_empty() && numbers.iter().all(|number| number.fract() == 0.0);
            let counts_rows = is_whole && numbers.windows(2).all(|pair| pair[1] > pair[0]);
            numbers.sort_unstable_by(f64::total_cmp);
            numbers.dedup();
            Self {
                name: &column.name,
                role: column.role,
                known: table.rows() - column.values.gaps(),
                distinct: if numbers.is_empty() { column.values.as_categories().1.len() } else { numbers.len() },
                range: numbers.first().copied().zip(numbers.last().copied()),
                is_whole,
                counts_rows,
                column,
            }
        };
        table.columns().iter().map(profile).collect()
    }

    /// Whether its name has a word that begins with one of these.
    pub fn is_called(&self, beginnings: &[&str]) -> bool {
        let name = self.name.to_lowercase();
        name.split(|letter: char| !letter.is_alphanumeric()).any(|word| beginnings.iter().any(|b| word.starts_with(b)))
    }

    /// Equal cells have equal codes.
    pub fn codes(&self) -> ScalarBuffer<u32> {
        self.column.values.as_categories().0
    }

    /// Whether its name ends as that of a key does.
    fn is_called_key(&self) -> bool {
        let last_word = self.name.rsplit(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
        ["id", "key", "index", "no", "nr"].contains(&&*last_word.to_lowercase())
            || ["Id", "ID", "No", "Nr"].iter().any(|ending| self.name.ends_with(ending))
    }

    fn is_called_subject(&self) -> bool {
        let name = self.name.to_lowercase();
        let stem = name.strip_suffix("id").map(|stem| stem.trim_end_matches([' ', '_', '-', '.']));
        SUBJECTS.contains(&stem.unwrap_or(&name)) || stem == Some("")
    }

    /// A column that names who or what was measured in several rows. A model would know the subject again in the
    /// held-out rows, and score far better than it could on a new one.
    pub fn is_subject(&self, classes: &[u32]) -> bool {
        let repeats = (MIN_GROUPS..self.known).contains(&self.distinct);
        if self.role == Some(Role::Target) || !repeats || (self.range.is_some() && !self.is_whole) {
            return false;
        }
        if self.is_called_subject() {
            return true;
        }
        let codes = self.codes();
        let mut class_of = FxHashMap::default();
        let mut known = codes.iter().zip(classes).filter(|(code, class)| ![**code, **class].contains(&MISSING));
        let settles_class = known.all(|(code, class)| *class_of.entry(code).or_insert(class) == class);
        // Measurements seldom stand in blocks, or use each number from the first on.
        let is_in_blocks = codes.chunk_by(|a, b| a == b).count() == self.distinct;
        let is_listing = self.range.is_none_or(|(least, most)| least <= 1.0 && most - least < self.distinct as f64);
        let is_many = self.distinct >= MIN_SUBJECTS && self.distinct * 2 <= self.known;
        settles_class && (self.is_called_key() || (is_many && (is_in_blocks || is_listing)))
    }

    /// A column that names rows, from which a model could only learn them by heart.
    pub fn is_identifier(&self) -> bool {
        let (is_named, is_varied) = (self.is_called_key() || self.is_called_subject(), self.distinct * 2 > self.known);
        match self.range {
            _ if self.role.is_some() => false,
            Some(_) => (self.is_whole && is_named && is_varied) || (self.counts_rows && self.known >= 10),
            None => is_varied && (self.distinct > 20 || (is_named && self.distinct == self.known)),
        }
    }
}
