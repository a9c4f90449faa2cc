//! How the reviewing commands lay out stages, changed cells and sizes.

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::base::count;
use crate::review::cells::{ChangedCell, Comparison, Row};
use crate::review::diff::{FileDiff, Presence};
use crate::table::{escape_markdown, escape_terminal, rounded};

/// What there is to say of one stage.
pub struct Line<'a> {
    pub stage: &'a str,
    pub verdict: String,
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    Text,
    Markdown,
}

/// A line for each stage, and one more for each further reason.
pub fn by_stage<'a>(lines: impl Iterator<Item = Line<'a>>) -> Vec<String> {
    let mut rows = Vec::new();
    for Line { stage, verdict, reasons } in lines {
        let mut reasons = reasons.into_iter();
        rows.push(vec![stage.to_owned(), verdict, reasons.next().unwrap_or_default()]);
        rows.extend(reasons.map(|reason| vec![String::new(), String::new(), reason]));
    }
    aligned(&rows)
}

/// Rows of text in columns, safe for a terminal.
pub fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| escape_terminal(cell)).collect()).collect();
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<usize> = (0..columns).map(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or(0)).collect();
    let padded =
        |(cell, width): (&std::borrow::Cow<str>, &usize)| format!("{cell}{}", " ".repeat(width + 2 - cell.width()));
    rows.iter().map(|row| row.iter().zip(&widths).map(padded).collect::<String>().trim_end().to_owned()).collect()
}

impl Markup {
    pub fn escape(self, text: &str) -> String {
        if self == Self::Text { escape_terminal(text) } else { escape_markdown(text) }.into_owned()
    }

    /// How a results file differs. `sides` heads the old values and the new.
    pub fn file(self, diff: &FileDiff, sides: [&str; 2]) -> Vec<String> {
        let summary = diff.comparison.as_ref().map_or_else(|| presence(diff.state).to_owned(), summary);
        let heading = self.escape(&format!("{}: {summary}", diff.file));
        let mut lines = vec![String::new(), if self == Self::Text { heading } else { format!("### {heading}") }];
        let Some(comparison) = &diff.comparison else { return lines };
        let cell = |ChangedCell { row, column, old, new, difference }: &ChangedCell| {
            let difference = difference.map(|d| format!("{}{}", if d > 0.0 { "+" } else { "" }, rounded(d)));
            row.values()
                .map(text)
                .chain([column.clone(), text(old), text(new), difference.unwrap_or_default()])
                .collect()
        };
        if let Some(first) = comparison.cells.first() {
            let names = first.row.keys().map(String::as_str).chain(["column", sides[0], sides[1], "difference"]);
            lines.extend(self.table(names, comparison.cells.iter().map(cell), comparison.changed_cells));
        }
        let rows =
            [("+", &comparison.added, comparison.added_rows), ("-", &comparison.removed, comparison.removed_rows)];
        for (sign, rows, total) in rows {
            let Some(first) = rows.first() else { continue };
            let cells = |row: &Row| [sign.to_owned()].into_iter().chain(row.values().map(text)).collect();
            let names = [""].into_iter().chain(first.keys().map(String::as_str));
            lines.extend(self.table(names, rows.iter().map(cells), total));
        }
        lines
    }

    fn table<'a>(
        self,
        names: impl Iterator<Item = &'a str>,
        rows: impl ExactSizeIterator<Item = Vec<String>>,
        total: usize,
    ) -> Vec<String> {
        let rest = total - rows.len();
        let rows: Vec<Vec<String>> = [names.map(str::to_owned).collect()].into_iter().chain(rows).collect();
        let mut lines = vec![String::new()];
        if self == Self::Text {
            lines.extend(aligned(&rows).iter().map(|line| format!("  {line}")));
            lines.extend((rest > 0).then(|| format!("  ... and {rest} more")));
        } else {
            let line =
                |row: &Vec<String>| row.iter().map(|cell| format!("| {} ", self.escape(cell))).collect::<String>();
            lines.extend(rows.iter().map(|row| line(row) + "|"));
            lines.insert(2, "|---".repeat(rows[0].len()) + "|");
            lines.extend((rest > 0).then(|| format!("\n... and {rest} more")));
        }
        lines
    }
}

pub fn presence(state: Presence) -> &'static str {
    match state {
        Presence::Added => "added",
        Presence::Removed => "removed",
        Presence::Changed => "changed",
    }
}

fn summary(comparison: &Comparison) -> String {
    let Comparison { changed_cells, added_rows, removed_rows, added_columns, removed_columns, .. } = comparison;
    let counts = [(changed_cells, "cell", "changed"), (added_rows, "row", "added"), (removed_rows, "row", "removed")];
    let counts = counts.into_iter().filter(|(number, ..)| **number > 0);
    let columns = [(added_columns, "added"), (removed_columns, "removed")].into_iter().filter(|(c, _)| !c.is_empty());
    let parts: Vec<String> = (counts.map(|(number, noun, verb)| format!("{} {verb}", count(*number, noun))))
        .chain(columns.map(|(names, verb)| format!("{} {verb} ({})", count(names.len(), "column"), names.join(", "))))
        .collect();
    if parts.is_empty() { "the same cells, in another order or spelling".into() } else { parts.join(", ") }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// "1.50 MB".
pub fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}
