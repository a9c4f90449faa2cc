//! What the first rows of a file tell: its separator, where the column names are, and what they are.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::fields::{BadQuote, Fields, content, is_quoted};
use crate::base::Diagnostic;
use crate::table::read::infer::Spelled;
use crate::table::read::notes::quote;
use crate::table::read::{Decimal, Options, number};
use crate::table::{limits, spelling};

/// In order of preference, where two split the rows equally well: a comma is the likeliest to be part of a cell.
const SEPARATORS: [u8; 4] = [b'\t', b';', b',', b'|'];
const SAMPLE_ROWS: usize = 100;

pub struct Layout {
    pub separator: u8,
    /// Empty for a column without a name.
    pub names: Vec<String>,
    /// Every name is in quotes, needed or not, so the program that wrote the file quotes all text.
    pub quotes_all_text: bool,
    /// Rows above the names that were left out.
    pub titles: usize,
    /// The bytes and the lines before the data.
    pub data_start: (usize, usize),
    /// The first rows of data.
    pub sample: Vec<Vec<String>>,
}

/// A row that shows something.
struct Row<'a> {
    fields: Vec<&'a str>,
    cells: Vec<Cow<'a, str>>,
    /// The bytes and the lines before it.
    start: (usize, usize),
    end: (usize, usize),
    follows_blank: bool,
}

impl Row<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The cells up to the last that is filled.
    fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn number(&self, column: usize) -> Option<f64> {
        let cell = self.cells.get(column)?;
        let value = number::plain(cell, Decimal::Point).or_else(|| number::plain(cell, Decimal::Comma));
        value.filter(|value| value.is_finite())
    }

    fn has_numbers(&self) -> bool {
        (0..self.cells.len()).any(|column| self.number(column).is_some())
    }

    fn is_comment(&self) -> bool {
        ["#", "```", "sep="].iter().any(|start| self.fields[0].starts_with(start))
    }
}

/// `None` if `text` has fewer than the `least_rows` that are needed to tell.
pub fn find(text: &str, least_rows: usize, spelled: Spelled, options: &Options) -> Result<Option<Layout>, Diagnostic> {
    let first_line = options.header.unwrap_or(0).saturating_sub(1);
    let separator = options.separator.unwrap_or_else(|| likeliest_separator(text, first_line));
    let (rows, bad_quote) = sample(text, separator, first_line);
    if rows.len() < least_rows {
        return Ok(None);
    }
    if rows.is_empty() {
        return Err(match bad_quote {
            Some((quote, line)) => super::bad_quote(quote, line + 1),
            None if first_line > 0 => Diagnostic::failure(format!("there is nothing from line {} on", first_line + 1)),
            None => Diagnostic::failure("the file is empty"),
        });
    }
    let at = if options.header.is_some() { 0 } else { header_position(&rows) };
    let (header, has_names) = (&rows[at], options.header != Some(0));
    limits::check_shape(0, header.cells.len())?;
    if options.header.is_none() && is_data(header, &rows[at + 1..]) {
        let line = header.start.1 + 1;
        return Err(Diagnostic::failure(format!("line {line} looks like data, not like the names of columns")).help(
            format!("add a line of names, or say `header: 0` if there is none, or `header: {line}` if these are names"),
        ));
    }
    let name = |(at, field): (usize, &&str)| if has_names { spelled.read(field).0.into() } else { default_name(at) };
    let names: Vec<String> = header.fields.iter().enumerate().map(name).collect();
    check_distinct(&names, header.start.1 + 1)?;
    let data = &rows[at + usize::from(has_names)..];
    Ok(Some(Layout {
        separator,
        names,
        quotes_all_text: has_names
            && header.fields.iter().all(|field| field.is_empty() || is_quoted(field))
            && (0..header.cells.len())
                .any(|at| !spelling::needs_quotes(&header.cells[at]) && header.number(at).is_none()),
        titles: at,
        data_start: if has_names { header.end } else { header.start },
        sample: data.iter().map(|row| row.cells.iter().map(Cow::to_string).collect()).collect(),
    }))
}

pub fn default_name(column: usize) -> String {
    format!("column_{}", column + 1)
}

/// The first rows from `first_line` on, and the quote that ended them early, with its line.
fn sample(text: &str, separator: u8, first_line: usize) -> (Vec<Row<'_>>, Option<(BadQuote, usize)>) {
    let mut fields = Fields::new(text, separator);
    while fields.line < first_line && !fields.is_done() {
        fields.at += memchr::memchr2(b'\n', b'\r', fields.rest()).unwrap_or_default();
        fields.close();
    }
    let (mut rows, mut follows_blank) = (Vec::new(), false);
    while !fields.is_done() && rows.len() < SAMPLE_ROWS {
        if fields.skip_blank_row() {
            follows_blank = true;
            continue;
        }
        let start = (fields.at, fields.line);
        match fields.row() {
            Ok(row) => {
                let cells = row.iter().map(|field| content(field)).collect();
                rows.push(Row { fields: row, cells, start, end: (fields.at, fields.line), follows_blank });
            }
            Err(quote) => return (rows, Some((quote, start.1))),
        }
        follows_blank = false;
    }
    (rows, None)
}

/// The separator that splits the most rows into the same number of cells.
fn likeliest_separator(text: &str, first_line: usize) -> u8 {
    let score = |separator: u8| {
        memchr::memchr(separator, text.as_bytes())?;
        let (rows, _) = sample(text, separator, first_line);
        let mut widths: Vec<usize> = rows.iter().map(|row| row.cells.len()).collect();
        widths.sort_unstable();
        let alike = widths.chunk_by(|a, b| a == b).map(|alike| (alike.len(), alike[0])).max()?;
        // Where few rows agree, the file is ragged or has one column; its first row tells which.
        (alike.1 > 1 || rows[0].cells.len() > 1).then_some(if alike.1 > 1 { alike } else { (1, 1) })
    };
    let scored = SEPARATORS.into_iter().rev().filter_map(|separator| Some((score(separator)?, separator)));
    let has_numbers_between_spaces = || {
        let (rows, _) = sample(text, b' ', first_line);
        let is_table = |row: &Row| row.extent() > 1 && row.extent() == rows[0].extent();
        rows.len() > 1 && rows.iter().all(is_table) && rows[1..].iter().all(Row::has_numbers)
    };
    match scored.max_by_key(|(score, _)| *score) {
        Some((_, separator)) => separator,
        None if has_numbers_between_spaces() => b' ',
        // One column. A comma in it is part of a cell.
        None => b'\t',
    }
}

/// The row of names: the first, unless titles, comments or a row of group names stand above a fuller one.
fn header_position(rows: &[Row]) -> usize {
    let mut extents: Vec<usize> = rows.iter().map(Row::extent).collect();
    let width = *extents.select_nth_unstable(rows.len() / 2).1;
    let is_filled = |row: &Row, column: usize| row.cells.get(column).is_some_and(|cell| !cell.is_empty());
    // The first column may be row names, which have no heading.
    let used: Vec<usize> = (1..width).filter(|&column| rows.iter().any(|row| is_filled(row, column))).collect();
    let is_full = |row: &Row| used.iter().all(|&column| is_filled(row, column));
    let is_remark = |row: &Row| row.is_comment() && !(is_full(row) && row.extent() == width && width > 1);
    let first = rows.iter().position(|row| !is_remark(row)).unwrap_or(0);
    let Some(full) = (first..rows.len()).find(|&at| is_full(&rows[at]) && !is_remark(&rows[at])) else { return first };

    let candidate = &rows[full];
    let is_set_apart = candidate.follows_blank;
    let is_title = |row: &Row| is_remark(row) || 2 * row.filled() <= candidate.filled();
    let heads_numbers = rows.get(full + 1).is_some_and(Row::has_numbers);
    let are_titles = rows[first..full].iter().all(is_title);
    let is_header = match candidate.has_numbers() {
        true => is_set_apart && are_titles,
        false => is_set_apart || are_titles || (heads_numbers && !rows[first + 1..=full].iter().any(Row::has_numbers)),
    };
    if is_header { full } else { first }
}

/// Whether the supposed names are like the rows below. Rising years or positions are names, as are numbers
/// that alone have quotes.
fn is_data(header: &Row, below: &[Row]) -> bool {
    let columns = 0..header.cells.len();
    let is_numeric =
        |column: &usize| 2 * below.iter().filter(|row| row.number(*column).is_some()).count() > below.len();
    let is_named = |column: usize| header.number(column).is_none() && spelling::marker(&header.cells[column]).is_none();
    let numbers: Vec<f64> = columns.clone().filter_map(|column| header.number(column)).collect();
    if numbers.is_empty()
        || columns.clone().filter(is_numeric).any(is_named)
        || !columns.clone().any(|c| is_numeric(&c))
    {
        return false;
    }
    let has_bare_field = |row: &Row| row.fields.iter().any(|field| !field.is_empty() && !is_quoted(field));
    if columns.clone().all(|at| header.number(at).is_none() || is_quoted(header.fields[at]))
        && below.iter().any(has_bare_field)
    {
        return false;
    }
    let recurs = |column: usize| below.iter().any(|row| row.cells.get(column) == Some(&header.cells[column]));
    let are_years = numbers.iter().all(|number| number.fract() == 0.0 && (1800.0..2200.0).contains(number));
    let are_positions = numbers.iter().zip(0..).all(|(&number, position)| number == f64::from(position));
    let are_names = numbers.is_sorted_by(|a, b| a < b) && (are_years || are_positions || numbers.len() > 7);
    !are_names || columns.filter(|&column| is_named(column)).any(recurs)
}

fn check_distinct(names: &[String], line: usize) -> Result<(), Diagnostic> {
    let mut positions = FxHashMap::default();
    for (name, column) in names.iter().zip(1..).filter(|(name, _)| !name.is_empty()) {
        if let Some(earlier) = positions.insert(name, column) {
            let name = quote(name);
            return Err(Diagnostic::failure(format!(
                "line {line} has a duplicate name: columns {earlier} and {column} are both {name}"
            ))
            .help("rename one of them; or say with `header` which line has the names, 0 for none"));
        }
    }
    Ok(())
}
