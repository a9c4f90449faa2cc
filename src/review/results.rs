//! The results files: where they are, what they are called and how they are written.

use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::base::{Diagnostic, Digest, partial_file};
use crate::engine::Evaluation;
use crate::table::{self, Cell, Column, Format, Label, Table, Values};
use crate::workflow::{Entry, Workflow};

/// `results/study`, beside `study.yaml`.
pub fn folder(workflow: &Workflow) -> PathBuf {
    workflow.path.with_file_name("results").join(&workflow.name)
}

pub fn file_name(entry: &Entry) -> String {
    format!("{}.csv", entry.name)
}

/// A results file that is written, but not yet in its place.
pub struct Staged {
    pub name: String,
    pub file: NamedTempFile,
    pub digest: Digest,
}

/// Writes one of the workflow's results aside, in `folder`.
pub fn stage(evaluation: &Evaluation, entry: &Entry, folder: &Path) -> Result<Staged, Diagnostic> {
    let name = file_name(entry);
    let path = folder.join(&name);
    let table = evaluation.table(entry.output)?;
    let mut file = partial_file(folder).map_err(|error| Diagnostic::io("write", &path, error))?;
    table::write(&table, Format::Csv, file.as_file_mut()).map_err(|error| error.within(path.display()))?;
    let digest = Digest::of_text_file(file.path()).map_err(|error| Diagnostic::io("write", &path, error))?;
    Ok(Staged { name, file, digest })
}

/// The top left corner of a results file, and whether there is more.
pub fn preview(path: &Path, rows: usize, columns: usize) -> Option<(Table, bool)> {
    let mut reader = csv::Reader::from_path(path).ok()?;
    let names = reader.headers().ok()?.clone();
    let records: Vec<csv::StringRecord> = reader.records().take(rows + 1).collect::<Result<_, _>>().ok()?;
    let column = |(index, name)| {
        let label = |record: &csv::StringRecord| {
            record.get(index).filter(|text| !text.is_empty()).map_or(Label::NULL, Label::new)
        };
        let labels: Vec<Label> = records.iter().take(rows).map(label).collect();
        Column::new(name, Values::from_cells(&labels.iter().map(Label::cell).collect::<Vec<Cell>>()))
    };
    let table = Table::new(names.iter().enumerate().take(columns).map(column).collect()).ok()?;
    Some((table, records.len() > rows || names.len() > columns))
}
