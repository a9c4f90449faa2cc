//! A tree as readable rules.

use std::fmt::Write;

use arrow_array::builder::LargeStringBuilder;

use crate::base::Diagnostic;
use crate::methods::learn::{Rule, Test};
use crate::table::{Cell, Column, NamedDataset, Table, Values};

/// A row for each leaf, whose `rule` reads `width > 0.6 and colour = red`.
pub fn table(rules: &[Rule], named: &NamedDataset) -> Result<Table, Diagnostic> {
    let mut texts = LargeStringBuilder::new();
    // Neighbouring leaves share most of their path, so its text is kept, with where each test ends.
    let (mut text, mut ends, mut previous) = (String::new(), vec![0], &[][..]);
    for Rule { tests, .. } in rules {
        let shared = tests.iter().zip(previous).take_while(|(test, earlier)| test == earlier).count();
        ends.truncate(shared + 1);
        text.truncate(ends[shared]);
        for test in &tests[shared..] {
            let (column, relation, value) = match *test {
                Test::AtMost { column, threshold } => (column, "<=", Cell::Number(threshold)),
                Test::Above { column, threshold } => (column, ">", Cell::Number(threshold)),
                Test::Is { column, level } => (column, "=", Cell::Text(&named.levels[column as usize][level as usize])),
            };
            let and = if text.is_empty() { "" } else { " and " };
            // Writing to a string cannot fail.
            let _ = write!(text, "{and}{} {relation} {value}", named.columns[column as usize]);
            ends.push(text.len());
        }
        texts.append_value(if tests.is_empty() { "always" } else { &text });
        previous = tests;
    }
    let errors = |rule: &Rule| {
        let wrong = rule.weights.iter().zip(0..).filter(|&(_, class)| class != rule.class);
        wrong.fold(0.0, |sum, (weight, _)| sum + weight)
    };
    let codes = rules.iter().map(|rule| rule.class).collect();
    Table::new(vec![
        Column::new("rule", Values::Text(texts.finish())),
        Column::new("class", Values::Category { codes, levels: named.classes.clone() }),
        Column::numbers("rows", rules.iter().map(|rule| rule.weights.iter().sum())),
        Column::numbers("errors", rules.iter().map(errors)),
    ])
}

/// The table of a classifier that has no rules.
pub fn none() -> Result<Table, Diagnostic> {
    let texts = ["rule", "class"].map(|name| Column::texts(name, [""; 0]));
    Table::new(texts.into_iter().chain(["rows", "errors"].map(|name| Column::numbers(name, []))).collect())
}
