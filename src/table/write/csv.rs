//! CSV (RFC 4180) with LF line ends.

use std::io::{self, Write};

use super::{join, write_rows};
use crate::table::spelling::{needs_guard, needs_quotes};
use crate::table::{Cell, Column, Values};

pub fn write(columns: &[Column], rows: usize, guarded: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut header = String::new();
    join(&mut header, ",", columns, |column, line| push_text(&column.name, guarded, true, line));
    header.push('\n');
    out.write_all(header.as_bytes())?;
    let have_words: Vec<bool> = columns.iter().map(|column| has_words(&column.values)).collect();
    write_rows(rows, columns.len(), out, |row, line| {
        let start = line.len();
        join(line, ",", columns.iter().zip(&have_words), |(column, &has_words), line| match column.cell(row) {
            Cell::Text(text) => push_text(text, guarded, has_words, line),
            cell => cell.push_to(line),
        });
        // Readers skip a row that shows nothing.
        if line.len() - start < columns.len() {
            line.insert_str(start, "\"\"");
        }
        line.push('\n');
    })
}

fn is_number(text: &str) -> bool {
    fast_float2::parse::<f64, _>(text).is_ok()
}

/// In such a column, labels that look like numbers get quotes, so that a reader does not take the words for strays.
fn has_words(values: &Values) -> bool {
    match values {
        Values::Category { levels, .. } => !levels.iter().all(|level| is_number(level)),
        Values::Text(texts) => !texts.iter().flatten().all(is_number),
        _ => false,
    }
}

fn push_text(text: &str, guarded: bool, is_among_words: bool, line: &mut String) {
    let guard = guarded && needs_guard(text);
    let quoted = needs_quotes(text) || (is_among_words && is_number(text));
    let quote = if quoted { "\"" } else { "" };
    line.extend([quote, if guard { "'" } else { "" }]);
    join(line, "\"\"", text.split('"'), |piece, line| line.push_str(piece));
    line.push_str(quote);
}
