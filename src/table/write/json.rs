//! JSON: an array with an object for each row, one to a line.

use std::io::{self, Write};

use serde_json::Value;

use super::{join, write_rows};
use crate::table::{Cell, Column};

pub fn write(columns: &[Column], rows: usize, out: &mut dyn Write) -> io::Result<()> {
    let keys: Vec<String> = columns.iter().map(|column| format!("{}:", Value::from(column.name.as_str()))).collect();
    out.write_all(b"[")?;
    write_rows(rows, columns.len(), out, |row, line| {
        line.push_str(if row == 0 { "\n{" } else { ",\n{" });
        join(line, ",", columns.iter().zip(&keys), |(column, key), line| {
            line.push_str(key);
            match column.cell(row) {
                Cell::Missing => line.push_str("null"),
                // JSON has no number for infinity.
                Cell::Number(value) if value.is_infinite() => line.push_str(&format!("\"{value}\"")),
                Cell::Text(text) => line.push_str(&serde_json::to_string(text).unwrap_or_default()),
                cell => cell.push_to(line),
            }
        });
        line.push('}');
    })?;
    out.write_all(if rows == 0 { b"]\n" } else { b"\n]\n" })
}
