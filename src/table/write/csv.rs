//! CSV (RFC 4180) with LF line ends.

use std::io::{self, Write};

use super::{join, write_rows};
use crate::table::{Cell, Column};

pub fn write(columns: &[Column], rows: usize, guarded: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut header = String::new();
    join(&mut header, ",", columns, |column, line| push_text(&column.name, guarded, line));
    header.push('\n');
    out.write_all(header.as_bytes())?;
    write_rows(rows, columns.len(), out, |row, line| {
        let start = line.len();
        join(line, ",", columns, |column, line| match column.cell(row) {
            Cell::Text(text) => push_text(text, guarded, line),
            cell => cell.push_to(line),
        });
        // Readers skip a row that shows nothing.
        if line.len() - start < columns.len() {
            line.insert_str(start, "\"\"");
        }
        line.push('\n');
    })
}

fn push_text(text: &str, guarded: bool, line: &mut String) {
    let guard = guarded && needs_guard(text);
    // A spreadsheet may split at semicolons and tabs too, and a bare marker of a missing cell would be lost.
    let quoted = text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t' | b'|'))
        || text.trim() != text
        || text.starts_with('#')
        || matches!(text, "" | "?" | "NA" | "NaN" | "nan" | "NULL" | "<NA>" | "\\N");
    let quote = if quoted { "\"" } else { "" };
    line.extend([quote, if guard { "'" } else { "" }]);
    join(line, "\"\"", text.split('"'), |piece, line| line.push_str(piece));
    line.push_str(quote);
}

/// Whether the text needs a `'` in front: a spreadsheet would take it for a formula, or our reader would trim it.
/// Apostrophes that it starts with do not count, so that adding one can be undone.
pub fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    text.trim() != text || (text.len() > 1 && text.starts_with(['=', '+', '-', '@']) && !is_number())
}
