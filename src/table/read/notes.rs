//! What the user should know about how a file was read. Notes quote no cell, as the data may be private.

use crate::base::count;
use crate::table::{Role, Table, Values};

/// Remarks, each with the columns that it holds for.
#[derive(Debug, Default)]
pub struct Notes(Vec<(String, Vec<String>)>);

impl Notes {
    pub(super) fn on_file(&mut self, remark: impl Into<String>) {
        self.0.push((remark.into(), Vec::new()));
    }

    pub(super) fn on_column(&mut self, column: &str, remark: impl Into<String>) {
        let remark = remark.into();
        match self.0.iter_mut().find(|(known, _)| *known == remark) {
            Some((_, columns)) => columns.push(column.to_owned()),
            None => self.0.push((remark, vec![column.to_owned()])),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(remark, columns)| match columns.is_empty() {
            true => remark.clone(),
            false => format!("{}: {remark}", list(columns)),
        })
    }
}

/// The first few names.
pub(super) fn list(names: &[String]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<String> = names.iter().take(SHOWN).map(|name| quote(name)).collect();
    let rest = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    shown.join(", ") + &rest
}

/// Text from a file, fit for a message.
pub(super) fn quote(text: &str) -> String {
    let end = text.floor_char_boundary(60);
    format!("`{}{}`", crate::table::escape_terminal(&text[..end]), if end < text.len() { "..." } else { "" })
}

/// "150 rows, 5 columns (4 numeric, 1 categorical), no missing cells; target `class`".
pub fn summary(table: &Table) -> String {
    let sort = |values: &Values| match values {
        Values::Number(_) | Values::Integer(_) => "numeric",
        Values::Category { .. } => "categorical",
        Values::Boolean(_) => "boolean",
        Values::Text(_) => "text",
    };
    let types: Vec<String> = ["numeric", "categorical", "boolean", "text"]
        .into_iter()
        .map(|name| (table.columns().iter().filter(|column| sort(&column.values) == name).count(), name))
        .filter(|(columns, _)| *columns > 0)
        .map(|(columns, name)| format!("{columns} {name}"))
        .collect();
    let gaps: Vec<usize> = table.columns().iter().map(|column| column.values.gaps()).filter(|&gaps| gaps > 0).collect();
    let gaps = match gaps.len() {
        0 => "no missing cells".to_owned(),
        columns => format!("{} in {}", count(gaps.iter().sum(), "missing cell"), count(columns, "column")),
    };
    let held_out = table.held_out().map(|marks| format!(" ({} held out)", marks.count_set_bits()));
    let target = table.with_role(Role::Target).map(|target| format!("; target {}", quote(&target.name)));
    format!(
        "{}{}, {} ({}), {gaps}{}",
        count(table.rows(), "row"),
        held_out.unwrap_or_default(),
        count(table.columns().len(), "column"),
        types.join(", "),
        target.unwrap_or_default()
    )
}
