//! ARFF, as WEKA loads it.

use std::io::{self, Write};

use super::{join, write_rows};
use crate::table::{Cell, Column, Role, Values};

pub fn write(columns: &[Column], rows: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut columns: Vec<&Column> = columns.iter().collect();
    columns.sort_by_key(|column| column.role == Some(Role::Target));
    let mut header = "@relation labbook\n\n".to_owned();
    for column in &columns {
        header.push_str("@attribute ");
        push_text(&column.name, &mut header);
        match &column.values {
            Values::Text(_) if column.role == Some(Role::Aside) => header.push_str(" string\n"),
            values if values.is_numeric() => header.push_str(" numeric\n"),
            values => {
                header.push_str(" {");
                join(&mut header, ",", values.as_categories().1.iter(), |level, line| push_text(level, line));
                header.push_str("}\n");
            }
        }
    }
    header.push_str("\n@data\n");
    out.write_all(header.as_bytes())?;
    write_rows(rows, columns.len(), out, |row, line| {
        join(line, ",", &columns, |column, line| match column.cell(row) {
            Cell::Missing => line.push('?'),
            Cell::Number(f64::INFINITY) => line.push_str("Infinity"),
            Cell::Number(f64::NEG_INFINITY) => line.push_str("-Infinity"),
            Cell::Text(text) => push_text(text, line),
            cell => cell.push_to(line),
        });
        line.push('\n');
    })
}

fn push_text(text: &str, line: &mut String) {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.+".contains(&byte)) {
        return line.push_str(text);
    }
    line.push('\'');
    for character in text.chars() {
        match character {
            '\n' => line.push_str("\\n"),
            '\r' => line.push_str("\\r"),
            '\t' => line.push_str("\\t"),
            '\\' | '\'' | '"' | '%' => line.extend(['\\', character]),
            _ => line.push(character),
        }
    }
    line.push('\'');
}
