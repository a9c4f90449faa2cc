//! Which cells are missing.
//!
//! Among numbers, dates and booleans, every usual marker is a gap. Among labels, `NA` may be Namibia and `None` a
//! real answer, so such a marker is a gap only where the rest of the file shows it to be one, and a note says which.

use super::infer::Habits;
use super::words::Words;
use super::{Decimal, number};
use crate::table::spelling::{self, FIRST_DOUBTFUL, MARKERS};

/// A set of [`MARKERS`], each bare or in quotes.
#[derive(Clone, Copy, Default)]
pub struct Markers(u64);

impl Markers {
    pub fn insert(&mut self, marker: usize, quoted: bool) {
        self.0 |= 1 << (2 * marker + usize::from(quoted));
    }

    pub fn contains(self, marker: usize, quoted: bool) -> bool {
        self.0 >> (2 * marker + usize::from(quoted)) & 1 == 1
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// A remark for each marker that a reader might not expect to be a gap.
    pub fn remarks(self) -> impl Iterator<Item = String> {
        let used = (FIRST_DOUBTFUL..MARKERS.len()).filter(move |&m| self.contains(m, false) || self.contains(m, true));
        used.map(|marker| format!("`{}` is read as missing", MARKERS[marker]))
    }
}

/// The markers in a column whose other cells are all numbers.
pub fn among_numbers(words: &Words, habits: &Habits) -> Markers {
    let (mut markers, mut has_numbers) = (Markers::default(), false);
    for spelling in words.spellings() {
        let (text, quoted) = habits.spelled.read(spelling);
        match spelling::marker(&text) {
            Some(marker) => markers.insert(marker, quoted),
            None if habits.number(&text).is_some() => has_numbers = true,
            None => return Markers::default(),
        }
    }
    if has_numbers { markers } else { Markers::default() }
}

/// The user's spellings of a missing cell in one column. A number also matches its other spellings.
pub struct Given<'a> {
    texts: &'a [String],
    numbers: Vec<f64>,
}

impl<'a> Given<'a> {
    pub fn new(texts: Option<&'a [String]>) -> Self {
        let texts = texts.unwrap_or_default();
        Self { texts, numbers: texts.iter().filter_map(|text| number::plain(text, Decimal::Point)).collect() }
    }

    pub fn has_text(&self, text: &str) -> bool {
        self.texts.iter().any(|given| given == text)
    }

    pub fn has_number(&self, number: f64) -> bool {
        self.numbers.contains(&number)
    }
}

/// Whether a marker among labels is a gap, and what to tell the user.
/// `has_empty_cells` and `is_decided` are about its column: gaps are written otherwise, and `missing` covers it.
pub fn among_labels(
    (marker, quoted): (usize, bool),
    has_empty_cells: bool,
    is_decided: bool,
    habits: &Habits,
) -> (bool, Option<String>) {
    let text = MARKERS[marker];
    if marker == 0 {
        (true, None)
    } else if quoted && !habits.quotes_all_text {
        // Nothing else made the writer quote it.
        (false, None)
    } else if marker < FIRST_DOUBTFUL {
        (true, None)
    } else if is_decided {
        (false, None)
    } else if (habits.quotes_all_text && !quoted) || (habits.gap_markers.contains(marker, quoted) && !has_empty_cells) {
        (true, Some(format!("`{text}` is read as missing; if it is a real category, say `missing: []`")))
    } else {
        (false, Some(format!("`{text}` is kept as a category; if it means missing, say `missing: [\"{text}\"]`")))
    }
}
