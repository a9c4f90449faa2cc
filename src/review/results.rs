//! The results files: where they are, what they are called and how they are written.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::base::{Diagnostic, Digest, partial_file};
use crate::engine::Evaluation;
use crate::stages::FileOutput;
use crate::table::{self, Cell, Column, Format, Label, Table, Values};
use crate::workflow::{Entry, OutputId, Workflow};

/// `results/study`, beside `study.yaml`.
pub fn folder(workflow: &Workflow) -> PathBuf {
    workflow.path.with_file_name("results").join(&workflow.name)
}

/// The name of the file of an entry that is a table.
pub fn file_name(entry: &Entry) -> String {
    format!("{}.csv", entry.name)
}

/// One file of the results.
pub struct File {
    pub name: String,
    pub output: OutputId,
    /// If a script made the file, where the cache has it. Otherwise the file is the output's table, as CSV.
    pub made: Option<Digest>,
}

/// An entry's files: one for a table, and for a script's file one for each branch that is known.
pub fn files(evaluation: &Evaluation, entry: &Entry) -> Vec<File> {
    let output = entry.output;
    let Some(extension) = extension(&evaluation.context.workflow, output) else {
        return vec![File { name: file_name(entry), output, made: None }];
    };
    let name = |labels: &[Label]| FileOutput::branch_name(&entry.name, labels, extension);
    let branches = evaluation.branches(output).unwrap_or_default();
    branches.iter().map(|branch| File { name: name(&branch.labels), output, made: Some(branch.digest) }).collect()
}

/// `Some` if the output is a file that a script makes.
pub fn extension(workflow: &Workflow, output: OutputId) -> Option<&str> {
    workflow.steps[output.step].ports.outputs[output.port].extension.as_deref()
}

/// The bytes of a file that a script made.
pub fn content(evaluation: &Evaluation, made: &Digest) -> Result<Vec<u8>, Diagnostic> {
    let file = FileOutput::from_table(&evaluation.context.store.table(made)?);
    file.map(|file| file.bytes).ok_or_else(|| Diagnostic::failure("the cache holds a table in place of a file"))
}

/// An entry as a person would read it: its table, or a list of its files.
pub fn listing(evaluation: &Evaluation, entry: &Entry) -> Result<Table, Diagnostic> {
    let (workflow, table) = (&evaluation.context.workflow, evaluation.table(entry.output)?);
    if extension(workflow, entry.output).is_none() {
        return Ok(table);
    }
    let axes = table.columns().iter().take(workflow.steps[entry.output.step].axes.len()).cloned();
    let names = Column::texts("_file", files(evaluation, entry).into_iter().map(|file| file.name));
    Table::new(axes.chain([names]).collect())
}

/// A results file that is written, but not yet in its place.
pub struct Staged {
    pub name: String,
    pub file: NamedTempFile,
    pub digest: Digest,
}

/// Writes one of the workflow's results aside, in `folder`.
pub fn stage(evaluation: &Evaluation, wanted: &File, folder: &Path) -> Result<Staged, Diagnostic> {
    let (name, path) = (wanted.name.clone(), folder.join(&wanted.name));
    let mut file = partial_file(folder).map_err(|error| Diagnostic::io("write", &path, error))?;
    match &wanted.made {
        Some(made) => {
            file.write_all(&content(evaluation, made)?).map_err(|error| Diagnostic::io("write", &path, error))?
        }
        None => table::write(&evaluation.table(wanted.output)?, Format::Csv, file.as_file_mut())
            .map_err(|error| error.within(path.display()))?,
    }
    let digest = Digest::of_text_file(file.path()).map_err(|error| Diagnostic::io("write", &path, error))?;
    Ok(Staged { name, file, digest })
}

/// The top left corner of a results file that fits in about `width` characters, and whether there is more.
pub fn preview(path: &Path, rows: usize, width: usize) -> Option<(Table, bool)> {
    let mut reader = csv::Reader::from_path(path).ok()?;
    let names = reader.headers().ok()?.clone();
    let records: Vec<csv::StringRecord> = reader.records().take(rows + 1).collect::<Result<_, _>>().ok()?;
    let mut used = 0;
    let fits = |&index: &usize| {
        let cells = records.iter().take(rows).filter_map(|record| record.get(index));
        let shown = cells.map(|text| text.parse().map_or(text.chars().count(), |number| table::rounded(number).len()));
        used += 2 + shown.fold(names[index].chars().count(), usize::max);
        index < 3 || used <= width
    };
    let columns = (0..names.len()).take_while(fits).count();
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
