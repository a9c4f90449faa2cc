//! The `classify` stage, with every classifier.

mod awkward;
mod outputs;
mod settings;
mod weka;

use std::path::Path;

use serde_json::Value;

use crate::support::{Project, repository};

const EVERY_CLASSIFIER: &str = "matrix: {classifier: [c45, {forest: {trees: 5}}, svm, majority]}";

/// A project whose stage `data` reads with these `parameters`, and is followed by `stages`.
fn study(parameters: &str, stages: &[&str]) -> Project {
    let read = format!("data: {{run: read, with: {{{parameters}}}}}");
    Project::new(&format!("version: 1\nstages:\n  {read}\n  {}\n", stages.join("\n  ")))
}

/// A [`study`] of `csv`, whose target is `class`.
fn study_of_text(csv: &str, stages: &[&str]) -> Project {
    let project = study("path: data.csv, target: class", stages);
    project.write("data.csv", csv);
    project
}

/// A [`study`] of a file whose target is `class`, or the last column of an ARFF file.
fn study_of_file(path: &Path, stages: &[&str]) -> Project {
    if path.extension().unwrap() == "csv" {
        return study_of_text(&std::fs::read_to_string(path).unwrap(), stages);
    }
    let project = study("path: data.arff", stages);
    project.copy("data.arff", path);
    project
}

fn bundled(name: &str, stages: &[&str]) -> Project {
    study_of_file(&repository(&format!("workflows/data/{name}")), stages)
}

fn number(row: &Value, column: &str) -> f64 {
    row[column].as_f64().unwrap_or_else(|| panic!("no number `{column}` in {row}"))
}

fn column<'a>(rows: &'a [Value], name: &str) -> Vec<&'a Value> {
    rows.iter().map(|row| &row[name]).collect()
}

/// The numbers of the rows that were predicted wrongly.
fn mistakes(predictions: &[Value]) -> Vec<u64> {
    let wrong = predictions.iter().filter(|row| row["actual"] != row["predicted"]);
    wrong.map(|row| row["row"].as_u64().unwrap()).collect()
}
