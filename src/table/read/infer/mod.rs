//! Gives a column of text its type, from all of its cells or from the user's word.

use std::borrow::Cow;

use arrow_array::Int64Array;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::csv::fields;
use super::gaps::{Given, Markers};
use super::notes::quote;
use super::number::{self, Number};
use super::words::Words;
use super::{Decimal, Notes, Options, Type};
use crate::base::Diagnostic;
use crate::table::limits::MAX_CATEGORIES;
use crate::table::{Column, Values, date, spelling};

mod convert;

pub use convert::too_many_remark;

/// What is known of the whole file.
pub struct Habits<'a> {
    pub options: &'a Options,
    /// `None` if no cell tells.
    pub decimal: Option<Decimal>,
    /// It comes from where `1.234` may well be a thousand.
    pub groups_with_points: bool,
    pub quotes_all_text: bool,
    pub spelled: Spelled,
    /// The markers that stand among numbers.
    pub gap_markers: Markers,
    /// Where a row is, for a message.
    pub place: &'a (dyn Fn(usize) -> String + Sync),
}

/// How the spellings of a column stand for its texts.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelled {
    /// As fields of a CSV file, with stray spaces and markers for gaps.
    ByPeople,
    /// As fields of a CSV file, and exactly.
    InQuotes,
    Literally,
}

impl Spelled {
    /// The text, and whether it was in quotes.
    pub fn read(self, spelling: &str) -> (Cow<'_, str>, bool) {
        match self {
            Self::ByPeople => (fields::content(spelling), fields::is_quoted(spelling)),
            Self::InQuotes => (fields::unquote(spelling), fields::is_quoted(spelling)),
            Self::Literally => (spelling.into(), !spelling.is_empty()),
        }
    }
}

impl Habits<'_> {
    pub fn number(&self, text: &str) -> Option<Number> {
        match self.decimal {
            _ if self.spelled == Spelled::InQuotes => {
                number::plain(text, Decimal::Point).map(|value| Number { value, unit: None, grouped: false })
            }
            Some(decimal) => number::spelled(text, decimal),
            None => number::spelled(text, Decimal::Point).or_else(|| number::spelled(text, Decimal::Comma)),
        }
    }
}

/// A column, and what to tell the user about it.
pub struct Typed {
    pub column: Column,
    pub remarks: Vec<String>,
}

impl Typed {
    pub fn noted(self, notes: &mut Notes) -> Column {
        for remark in self.remarks {
            notes.on_column(&self.column.name, remark);
        }
        self.column
    }
}

/// Integers if all are whole, so that `12` and `12.0` give the same table.
pub fn from_numbers(name: &str, mut numbers: Vec<f64>, markers: Markers, habits: &Habits) -> Typed {
    if let Some(texts) = habits.options.missing_in(name) {
        let given = Given::new(Some(texts));
        numbers.iter_mut().filter(|number| given.has_number(**number)).for_each(|number| *number = f64::NAN);
    }
    numbers.shrink_to_fit();
    let is_whole = |n: &f64| n.abs() < number::EXACT_LIMIT && (*n as i64 as f64).to_bits() == n.to_bits();
    let mut known = numbers.iter().filter(|number| !number.is_nan()).peekable();
    let values = if known.peek().is_some() && known.all(is_whole) {
        let known = NullBuffer::new(BooleanBuffer::collect_bool(numbers.len(), |row| !numbers[row].is_nan()));
        let integers: Vec<i64> = numbers.into_iter().map(|number| number as i64).collect();
        Values::Integer(Int64Array::new(integers.into(), Some(known).filter(|known| known.null_count() > 0)))
    } else {
        Values::Number(numbers.into())
    };
    Typed { column: Column::new(name, values), remarks: markers.remarks().collect() }
}

pub fn from_words(name: &str, words: &Words, habits: &Habits) -> Result<Typed, Diagnostic> {
    let column = Sorted::new(name, words, habits);
    match habits.options.types.get(name) {
        None => column.infer(),
        Some(Type::Number) if column.starts_with_date() => column.days(),
        Some(Type::Number) if column.cells(Sort::Boolean) == column.known() => column.booleans().map(convert::as_bits),
        Some(Type::Number) => column.numbers(),
        Some(Type::Integer) => column.integers(),
        Some(Type::Boolean) => column.booleans(),
        Some(Type::Date) => column.dates(),
        Some(Type::Text) => Ok(column.texts()),
        Some(Type::Category) => column.declared_category(),
        Some(Type::Levels(levels)) => column.levels(levels),
    }
}

/// What a spelling looks like.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    /// Missing by the user's word, or in no row.
    Gap,
    Marker,
    Number,
    /// See [`number::is_code`].
    Code,
    Boolean,
    Word,
}

/// A column whose spellings are sorted by their looks.
struct Sorted<'a> {
    name: &'a str,
    words: &'a Words,
    habits: &'a Habits<'a>,
    sorts: Vec<Sort>,
    /// For each sort, its cells and its spellings.
    tally: [(usize, usize); 6],
}

/// Up to this many distinct values may be the points of a scale.
const FEW: usize = 10;

impl<'a> Sorted<'a> {
    fn new(name: &'a str, words: &'a Words, habits: &'a Habits) -> Self {
        let given = Given::new(habits.options.missing_in(name));
        let sort = |text: &str| match habits.number(text) {
            _ if given.has_text(text) => Sort::Gap,
            Some(number) if given.has_number(number.value) => Sort::Gap,
            Some(_) if number::is_code(text) => Sort::Code,
            Some(_) => Sort::Number,
            None if spelling::marker(text).is_some() => Sort::Marker,
            None if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => Sort::Boolean,
            None => Sort::Word,
        };
        let mut tally = [(0, 0); 6];
        let sorts = words.spellings().zip(words.counts()).map(|(spelling, cells)| {
            let sort = if cells == 0 { Sort::Gap } else { sort(&habits.spelled.read(spelling).0) };
            tally[sort as usize].0 += cells as usize;
            tally[sort as usize].1 += 1;
            sort
        });
        Self { name, words, habits, sorts: sorts.collect(), tally }
    }

    fn cells(&self, sort: Sort) -> usize {
        self.tally[sort as usize].0
    }

    fn known(&self) -> usize {
        self.words.codes.len() - self.cells(Sort::Gap) - self.cells(Sort::Marker)
    }

    fn text(&self, code: usize) -> Cow<'a, str> {
        self.habits.spelled.read(self.words.spelling(code)).0
    }

    fn is_quoted(&self, code: usize) -> bool {
        self.habits.spelled.read(self.words.spelling(code)).1
    }

    /// The codes of the spellings of these sorts, in order of appearance.
    fn codes(&self, sorts: &'a [Sort]) -> impl Iterator<Item = usize> + Clone {
        (0..self.sorts.len()).filter(|&code| sorts.contains(&self.sorts[code]))
    }

    fn known_codes(&self) -> impl Iterator<Item = usize> + Clone {
        self.codes(&[Sort::Number, Sort::Code, Sort::Boolean, Sort::Word])
    }

    fn starts_with_date(&self) -> bool {
        self.known_codes().next().is_some_and(|code| self.is_date(code))
    }

    fn is_date(&self, code: usize) -> bool {
        let text = self.text(code);
        self.sorts[code] == Sort::Word && date::parse(&text, true).or_else(|| date::parse(&text, false)).is_some()
    }

    /// "line 7, column `age`: `old` `fault`".
    fn bad_cell(&self, code: usize, fault: &str) -> Diagnostic {
        let row = self.words.codes.iter().position(|&other| other as usize == code).unwrap_or_default();
        let (place, name, text) = ((self.habits.place)(row), quote(self.name), quote(&self.text(code)));
        Diagnostic::failure(format!("{place}, column {name}: {text} {fault}"))
    }

    fn infer(&self) -> Result<Typed, Diagnostic> {
        let (numbers, codes) = (self.cells(Sort::Number), self.cells(Sort::Code));
        let is_by_people = self.habits.spelled == Spelled::ByPeople;
        if self.known() == 0 {
            let labels = self.category();
            if labels.column.values.gaps() < self.words.codes.len() { Ok(labels) } else { self.numbers() }
        } else if self.cells(Sort::Boolean) == self.known() {
            self.booleans()
        } else if numbers == self.known() {
            self.numbers()
        } else if numbers + codes == self.known() {
            self.numbers_or_identifiers()
        } else if !is_by_people {
            Ok(self.category())
        } else if self.starts_with_date() {
            Ok(self.dates().unwrap_or_else(|_| self.unclear_dates()))
        } else if codes > 0 {
            Ok(self.category())
        } else {
            self.labels_unless_stray()
        }
    }

    fn numbers_or_identifiers(&self) -> Result<Typed, Diagnostic> {
        let value = |code| self.habits.number(&self.text(code)).map_or(0.0, |number| number.value);
        if self.codes(&[Sort::Number]).any(|code| value(code).fract() != 0.0) {
            return self.numbers();
        }
        let is_padded = self.codes(&[Sort::Code]).any(|code| self.text(code).starts_with('0'));
        match (!is_padded).then(|| self.integers()) {
            Some(Ok(integers)) => Ok(integers),
            _ => Ok(self.category().remark("digits such as 007 are kept as labels; `types` can make them numbers")),
        }
    }

    /// A column with words is a category, unless the words are strays among its numbers.
    fn labels_unless_stray(&self) -> Result<Typed, Diagnostic> {
        let (numbers, distinct_numbers) = self.tally[Sort::Number as usize];
        let (words, known) = (self.known() - numbers, self.known());
        let word_codes = self.codes(&[Sort::Word, Sort::Boolean]);
        let distinct_words = word_codes.clone().count();
        let first_word = word_codes.clone().next().unwrap_or_default();

        // Our own writer quotes the labels that look like numbers, and only those.
        let are_labels = self.codes(&[Sort::Number]).all(|code| self.is_quoted(code))
            && word_codes.clone().any(|code| !self.is_quoted(code));
        if let Some(other) = self.habits.decimal.map(Decimal::other)
            && word_codes.clone().all(|code| number::spelled(&self.text(code), other).is_some())
        {
            let (used, name) = (other.other().mark(), self.name);
            return Err(self
                .bad_cell(first_word, &format!("is not a number where the decimal mark is `{used}`"))
                .help(format!(
                    "use one decimal mark in the file and name it with `decimal`, or say `types: {{{name}: category}}`"
                )));
        }
        // `inf` is also a word.
        if are_labels || self.codes(&[Sort::Number]).all(|code| self.text(code).ends_with(char::is_alphabetic)) {
            return self.labels_unless_measurements();
        }
        let is_scale = distinct_numbers <= FEW && words > (known / 20).max(2);
        let are_identifiers = distinct_words > FEW && words > known / 10;
        let is_stray = match numbers >= words {
            true => !is_scale && !are_identifiers,
            false => distinct_numbers > FEW && distinct_words <= 2,
        };
        if is_stray {
            return Err(self.not_a_number(first_word));
        }
        Ok(self.category().remark("numbers and words are mixed, so all are read as categories"))
    }

    /// `39.1 mm` is a measurement if the whole column has that unit; a few whole `36 months` are labels.
    fn labels_unless_measurements(&self) -> Result<Typed, Diagnostic> {
        let first = self.known_codes().next().map(|code| self.text(code)).unwrap_or_default();
        let unit = first.rfind(' ').map_or("", |space| &first[space..]);
        let number = |code| self.habits.number(self.text(code).strip_suffix(unit)?).map(|number| number.value);
        let is_unit = unit.trim().starts_with(|first: char| first.is_alphabetic() || first == '°');
        if is_unit
            && let Some(numbers) = self.known_codes().map(number).collect::<Option<Vec<f64>>>()
            && (numbers.len() > FEW || numbers.iter().any(|number| number.fract() != 0.0))
        {
            return Ok(self.numbers_before(unit)?.remark("the unit after each number is dropped"));
        }
        if self.habits.options.target.as_deref() == Some(self.name)
            && let Some((first, second)) = self.lookalikes()
        {
            let fault = format!("is nearly the class {}, and would be a class of its own", quote(&self.text(first)));
            let help = format!("spell them alike, or say `types: {{{}: category}}` if they differ", self.name);
            return Err(self.bad_cell(second, &fault).help(help));
        }
        Ok(self.category())
    }

    /// Two labels that differ only as one label does when people type it. Single letters are codes, whose case counts.
    fn lookalikes(&self) -> Option<(usize, usize)> {
        let mut seen = rustc_hash::FxHashMap::default();
        self.codes(&[Sort::Word, Sort::Boolean]).take(MAX_CATEGORIES).find_map(|code| {
            let text = self.text(code);
            let folded = text.trim_end_matches('.').replace('’', "'").chars().map(number::narrow).collect::<String>();
            let first = *seen.entry(folded.to_lowercase()).or_insert(code);
            (folded.len() > 1 && first != code && self.text(first) != text).then_some((first, code))
        })
    }

    fn not_a_number(&self, code: usize) -> Diagnostic {
        let text = self.text(code);
        self.bad_cell(code, "is not a number").help(format!(
            "mend the cell; or say `missing: [{:?}]` if it marks a gap, or `types: {{{}: category}}` if these are labels",
            &text[..text.floor_char_boundary(60)],
            self.name
        ))
    }
}
