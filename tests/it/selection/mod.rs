//! The `select` and `discretize` stages.

mod awkward;
mod discretize;
mod evaluators;
mod evolution;
mod parameters;
mod weka;

use labbook::methods::random::JavaRandom;
use serde_json::Value;

use crate::support::Project;

/// A project whose stage `data` reads `csv`, with the target `class`, and is followed by `stages`.
fn study(csv: &str, stages: &[&str]) -> Project {
    let read = "data: {run: read, with: {path: data.csv, target: class}}";
    let project = Project::new(&format!("version: 1\nstages:\n  {read}\n  {}\n", stages.join("\n  ")));
    project.write("data.csv", csv);
    project
}

/// Columns `x0`, `x1`, ... of digits, and a class that tells whether `x1 + x4 + x7` is high.
fn planted(rows: usize, columns: usize, seed: u64) -> String {
    let mut random = JavaRandom::new(seed);
    let mut csv: String = (0..columns).map(|column| format!("x{column},")).chain(["class\n".to_owned()]).collect();
    for _ in 0..rows {
        let digits: Vec<usize> = (0..columns).map(|_| random.below(10)).collect();
        csv.extend(digits.iter().map(|digit| format!("{digit},")));
        csv += if digits[1] + digits[4] + digits[7] > 13 { "high\n" } else { "low\n" };
    }
    csv
}

/// The cells of `column` in the rows that have the same cells as `wanted`.
fn cells(rows: &[Value], wanted: &Value, column: &str) -> Vec<Value> {
    let matches = |row: &&Value| wanted.as_object().unwrap().iter().all(|(name, cell)| row[name] == *cell);
    rows.iter().filter(matches).map(|row| row[column].clone()).collect()
}

/// The names that one branch of a `columns` table selects.
fn selected(rows: &[Value], mut branch: Value) -> Vec<Value> {
    branch["selected"] = true.into();
    cells(rows, &branch, "column")
}
