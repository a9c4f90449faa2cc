//! The `read` stage.

use std::collections::BTreeMap;
use std::io;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::base::{Diagnostic, Progress};
use crate::table::Table;
use crate::table::read::{self, DateOrder, Decimal, Missing, Notes, Open, Options, Reader, Type};

/// Reads a table from a CSV, TSV, ARFF, Parquet or Excel file, gzipped or not. The content decides the format.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// The file, relative to the workflow.
    #[serde(skip_serializing)]
    path: String,
    /// The class column. For an ARFF file the default is its last column.
    target: Option<String>,
    /// Types for the columns whose cells would be read as something else, as `{zip: category}`.
    #[serde(default)]
    types: BTreeMap<String, Type>,
    /// Columns to leave out.
    #[serde(default)]
    ignore: Vec<String>,
    /// More spellings of a missing cell, as `[NA, -999]` or by column as `{age: [-1]}`. Where it is given, `NA`,
    /// `None` and the like are labels in a column of labels unless it lists them.
    missing: Option<Missing>,
    /// The sheet of a workbook, by name or by number from 1. The default is the first that holds a table.
    sheet: Option<String>,
    /// A test file. Its rows are appended and held out, and its columns are matched by name. It may lack the target.
    #[serde(default, serialize_with = "only_whether")]
    #[schemars(with = "Option<String>")]
    held_out: Option<String>,
    /// Keeps the data on this machine: `pack`, `push` and `report` carry only the `results` tables made from it.
    #[serde(default, skip_serializing)]
    private: bool,
    /// The line with the column names, from 1, or 0 if there is none. By default, titles above them are skipped.
    header: Option<usize>,
    /// The character between cells, or `tab` or `space`. By default it is found from the first rows.
    separator: Option<String>,
    /// The decimal mark. By default it is found from the numbers.
    decimal: Option<Decimal>,
    /// The order of day and month, where the dates do not tell.
    dates: Option<DateOrder>,
    /// The character encoding, such as `windows-1252`. By default it is found from the bytes.
    encoding: Option<String>,
}

/// The test file's bytes are in the key already, and its name must not be.
fn only_whether<S: serde::Serializer>(path: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|_| true).serialize(serializer)
}

impl Stage for Read {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        self.ignore.sort();
        self.ignore.dedup();
        if let Some(target) = self.target.as_ref().filter(|target| self.ignore.contains(target)) {
            return Err(Diagnostic::usage(format!("`{target}` is both the target and ignored")).about("ignore"));
        }
        self.options().map(drop)
    }

    fn ports(&self) -> Ports {
        Ports::new([], [Port::new("data", "The file's rows, then those of the test file.")])
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour {
            files: [Some(&self.path), self.held_out.as_ref()].into_iter().flatten().cloned().collect(),
            is_source: true,
            holds_out: self.held_out.is_some(),
            private: self.private,
            ..Behaviour::default()
        }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let options = self.options()?;
        let (mut table, mut notes) = load(task, &self.path, |open, notes| read::read(open, &options, notes))?;
        if let Some(path) = &self.held_out {
            let (both, more) = load(task, path, |open, notes| read::with_test_file(&table, open, &options, notes))?;
            table = both;
            notes.extend(more.into_iter().map(|note| format!("test file: {note}")));
        }
        task.note(format!("read {}", read::summary(&table)));
        notes.into_iter().for_each(|note| task.note(note));
        Ok(Outputs::new().with("data", table))
    }
}

impl Read {
    fn options(&self) -> Result<Options, Diagnostic> {
        let separator = |text: &String| match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            b"space" => Ok(b' '),
            &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\n\r.+-".contains(&byte) => Ok(byte),
            _ => Err(Diagnostic::usage(format!("`{text}` cannot separate cells"))
                .about("separator")
                .help("give one character such as \";\", or `tab` or `space`")),
        };
        let encoding = |label: &String| {
            encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Diagnostic::unknown("encoding", label, ["utf-8", "utf-16le", "latin1", "windows-1252", "shift_jis"])
            })
        };
        Ok(Options {
            target: self.target.clone(),
            types: self.types.clone(),
            ignore: self.ignore.clone(),
            missing: self.missing.clone(),
            sheet: self.sheet.clone(),
            header: self.header,
            separator: self.separator.as_ref().map(separator).transpose()?,
            decimal: self.decimal,
            dates: self.dates,
            encoding: self.encoding.as_ref().map(encoding).transpose()?,
            ..Options::default()
        })
    }
}

/// Gives `parse` a way to open the file, and returns its table and notes.
fn load(
    task: &Task,
    path: &str,
    parse: impl for<'a> FnOnce(Open<'a>, &mut Notes) -> Result<Table, Diagnostic>,
) -> Result<(Table, Vec<String>), Diagnostic> {
    let open = || Ok(Box::new(Watched { file: task.host.open(path)?, progress: task.progress }) as Reader);
    let mut notes = Notes::default();
    let table = parse(&open, &mut notes);
    task.progress.advance(0)?;
    Ok((table.map_err(|error| error.within(path))?, notes.lines().collect()))
}

/// A file that stops being read when the run is interrupted.
struct Watched<'a, R> {
    file: R,
    progress: &'a Progress,
}

impl<R: io::Read> io::Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.progress.advance(0).map_err(|_| io::Error::other("interrupted"))?;
        self.file.read(buffer)
    }
}
