//! A table as a file or as text. In every format, users' text stays text.

mod arff;
mod csv;
mod display;
mod json;
mod rounding;

use std::io::{self, Write};

use rayon::prelude::*;

use super::{Table, parquet};
use crate::base::Diagnostic;
pub use display::{escape_latex, escape_markdown, escape_terminal};
pub use rounding::{Rounding, rounded};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Aligned columns for a terminal, with rounded numbers.
    Table,
    /// Exact numbers. Text that a spreadsheet would run gets a leading `'`, which our reader takes off again.
    Csv,
    /// An array of row objects.
    Json,
    Parquet,
    /// With the target last, where WEKA expects it.
    Arff,
    /// With rounded numbers.
    Markdown,
    /// A `tabular` that needs no package, with rounded numbers.
    Latex,
}

/// Writes the table, with a column `_held_out` if it has those marks. The output is buffered here.
pub fn write(table: &Table, format: Format, mut out: impl Write + Send) -> Result<(), Diagnostic> {
    let (columns, rows) = (&table.columns_with_marks(false), table.rows);
    match format {
        Format::Parquet => return parquet::write(table, out),
        Format::Csv => csv::write(columns, rows, true, &mut out),
        Format::Json => json::write(columns, rows, &mut out),
        Format::Arff => arff::write(columns, rows, &mut out),
        Format::Table => display::terminal(columns, rows, &mut out),
        Format::Markdown => display::markdown(columns, rows, &mut out),
        Format::Latex => display::latex(columns, rows, &mut out),
    }
    .and_then(|()| out.flush())
    .map_err(failed)
}

/// CSV for a program: as [`Format::Csv`], but with every text as it is.
pub fn write_plain_csv(table: &Table, mut out: impl Write + Send) -> Result<(), Diagnostic> {
    csv::write(&table.columns_with_marks(false), table.rows, false, &mut out).and_then(|()| out.flush()).map_err(failed)
}

pub(super) fn failed(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::failure(format!("cannot write the table: {cause}"))
}

/// Writes what `spell` makes of each row. Blocks of rows are spelled in parallel.
fn write_rows(
    rows: usize,
    columns: usize,
    out: &mut dyn Write,
    spell: impl Fn(usize, &mut String) + Sync,
) -> io::Result<()> {
    let block = 1 + 50_000 / columns.max(1);
    let starts: Vec<usize> = (0..rows).step_by(block).collect();
    let spell_block = |&start: &usize| {
        let mut text = String::new();
        (start..rows.min(start + block)).for_each(|row| spell(row, &mut text));
        text
    };
    if let [only] = &starts[..] {
        return out.write_all(spell_block(only).as_bytes());
    }
    for wave in starts.chunks(4 * rayon::current_num_threads()) {
        let texts: Vec<String> = wave.par_iter().map(spell_block).collect();
        texts.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    Ok(())
}

/// Appends each item, with `separator` between them.
fn join<T>(
    line: &mut String,
    separator: &str,
    items: impl IntoIterator<Item = T>,
    mut push: impl FnMut(T, &mut String),
) {
    for (at, item) in items.into_iter().enumerate() {
        if at > 0 {
            line.push_str(separator);
        }
        push(item, line);
    }
}
