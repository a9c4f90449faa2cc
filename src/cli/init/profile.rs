//! What a starting study needs to know of each column.

use crate::table::{Role, Table};

pub struct Profile<'a> {
    pub name: &'a str,
    pub role: Option<Role>,
    /// Cells that are not missing.
    pub known: usize,
    pub distinct: usize,
    /// For a numeric column: its least and greatest value.
    pub range: Option<(f64, f64)>,
    pub is_whole: bool,
    /// Each row holds one more than the row before.
    counts_rows: bool,
}

impl<'a> Profile<'a> {
    pub fn all(table: &'a Table) -> Vec<Self> {
        let profile = |column: &'a crate::table::Column| {
            let numbers = column.values.as_numbers().filter(|_| column.values.is_numeric());
            let mut numbers: Vec<f64> =
                numbers.iter().flat_map(|n| n.iter().copied()).filter(|n| !n.is_nan()).collect();
            let is_whole = !numbers.is_empty() && numbers.iter().all(|number| number.fract() == 0.0);
            let counts_rows = is_whole && numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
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
            }
        };
        table.columns().iter().map(profile).collect()
    }

    /// Whether its name has a word that begins with one of these.
    pub fn is_called(&self, beginnings: &[&str]) -> bool {
        let name = self.name.to_lowercase();
        name.split(|letter: char| !letter.is_alphanumeric()).any(|word| beginnings.iter().any(|b| word.starts_with(b)))
    }

    /// A column that names rows, from which a model could only learn them by heart.
    pub fn is_identifier(&self) -> bool {
        let last_word = self.name.rsplit(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
        let is_named = ["id", "key", "index", "no", "nr"].contains(&&*last_word.to_lowercase())
            || self.name.ends_with("Id")
            || self.name.ends_with("ID");
        let is_varied = self.distinct * 2 > self.known;
        match self.range {
            _ if self.role.is_some() => false,
            Some(_) => (self.is_whole && is_named && is_varied) || (self.counts_rows && self.known >= 10),
            None => is_varied && (self.distinct > 20 || (is_named && self.distinct == self.known)),
        }
    }
}
