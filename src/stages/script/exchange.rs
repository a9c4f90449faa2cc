//! The folders through which a script gets its inputs and hands back its outputs.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::FileOutput;
use crate::base::Diagnostic;
use crate::stages::Task;
use crate::table::{self, Column, HELD_OUT, ROW, Role, Table, Values, parquet};

/// How tables are handed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Parquet,
    Csv,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::Parquet, Self::Csv];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Csv => "csv",
        }
    }
}

/// `$LABBOOK_IN` and `$LABBOOK_OUT`, new for each process and removed with this value.
pub struct Folders {
    pub given: Folder,
    pub made: Folder,
    pub log: Option<PathBuf>,
    _owners: [tempfile::TempDir; 2],
}

impl Folders {
    pub fn new(task: &Task) -> Result<Self, Diagnostic> {
        let (scratch, log) = task.host.workspace().unzip();
        let scratch = scratch.unwrap_or_else(std::env::temp_dir);
        let create = |prefix| {
            let scratch = std::path::absolute(&scratch)?;
            let create = || tempfile::Builder::new().prefix(prefix).tempdir_in(&scratch);
            create().or_else(|_| fs::create_dir_all(&scratch).and_then(|()| create()))
        };
        let owners = create("in-").and_then(|given| Ok([given, create("out-")?]));
        let owners = owners.map_err(|cause| Diagnostic::io("make a folder in", &scratch, cause))?;
        let [given, made] = owners.each_ref().map(|owner| Folder(owner.path().to_owned()));
        Ok(Self { given, made, log, _owners: owners })
    }
}

pub struct Folder(PathBuf);

/// A table as a script wrote it.
pub struct Returned {
    pub table: Table,
    /// Whether it had `_row`. If not, its rows are numbered afresh.
    pub has_row_numbers: bool,
    pub format: Format,
    pub file_name: String,
}

impl Folder {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn subfolder(&self, name: &str) -> Result<Self, Diagnostic> {
        let path = self.0.join(name);
        fs::create_dir(&path).map_err(|cause| Diagnostic::io("make", &path, cause)).map(|()| Self(path))
    }

    pub fn write_bytes(&self, name: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
        let path = self.0.join(name);
        let written = File::create_new(&path).and_then(|mut file| file.write_all(bytes));
        written.map_err(|cause| Diagnostic::io("write", &path, cause))
    }

    pub fn write_parameters(&self, parameters: &Map<String, Value>) -> Result<(), Diagnostic> {
        self.write_bytes("params.json", format!("{}\n", json!(parameters)).as_bytes())
    }

    /// Writes the tables with their marks as columns, and their roles as `columns.json`.
    pub fn write_tables(&self, tables: &[(&str, Table)], format: Format) -> Result<(), Diagnostic> {
        if tables.is_empty() {
            return Ok(());
        }
        for (name, table) in tables {
            let path = self.0.join(format!("{name}.{}", format.extension()));
            if let Some(mark) = [ROW, HELD_OUT].into_iter().find(|mark| table.find(mark).is_some()) {
                return Err(Diagnostic::failure(format!("the input `{name}` has a column named `{mark}`"))
                    .help("scripts get the marks of rows under that name, so rename or drop the column"));
            }
            let file = File::create_new(&path).map_err(|cause| Diagnostic::io("write", &path, cause))?;
            let (mut out, plain) = (BufWriter::new(file), Table::new(table.columns_with_marks(true))?);
            match format {
                Format::Parquet => parquet::write(&plain, &mut out)?,
                Format::Csv => table::write_plain_csv(&plain, &mut out)?,
            }
            out.flush().map_err(|cause| Diagnostic::io("write", &path, cause))?;
        }
        let roles: Map<String, Value> = tables.iter().map(|(name, table)| (name.to_string(), roles(table))).collect();
        self.write_bytes("columns.json", format!("{}\n", Value::from(roles)).as_bytes())
    }

    /// The table `name`, in the `declared` format or else the other. Columns named like one of `like` keep its type.
    pub fn read_table(&self, name: &str, declared: Format, like: &[&Column]) -> Result<Returned, Diagnostic> {
        let file_name = |format: Format| format!("{name}.{}", format.extension());
        let mut formats = Format::ALL;
        formats.sort_by_key(|&format| format != declared);
        let format = formats.into_iter().find(|&format| self.0.join(file_name(format)).exists()).unwrap_or(declared);
        let (file_name, bytes) = (file_name(format), self.read(&file_name(format), u64::MAX)?);
        let parsed = match format {
            _ if bytes.is_empty() => Err(Diagnostic::failure("the file is empty")),
            Format::Parquet => parquet::read_foreign(bytes.into(), &|_| true)
                .map(|(table, names)| (table, names.iter().any(|name| name == ROW))),
            Format::Csv => table::read::read_plain_csv(&bytes, like).map(|table| (table, false)),
        };
        // The marks are still columns in CSV, and in Parquet that kept the footer of its input.
        let marked = parsed.and_then(|(table, had_row_numbers)| {
            // R's `read.csv` puts an X before a name that starts with an underscore.
            let spelled = |mark: &str| if table.find(mark).is_some() { mark.into() } else { format!("X{mark}") };
            let (held_out, row): (String, String) = (spelled(HELD_OUT), spelled(ROW));
            let has_row_numbers = had_row_numbers || table.find(&row).is_some();
            let advise = |error: Diagnostic| error.help(format!("write `{ROW}` and `{HELD_OUT}` back as they came"));
            Ok((table.with_marks_from(&held_out, &row).map_err(advise)?, has_row_numbers))
        });
        let (table, has_row_numbers) =
            marked.map_err(|error| error.within(format!("the script's output `{file_name}` is malformed")))?;
        Ok(Returned { table, has_row_numbers, format, file_name })
    }

    pub fn read_file(&self, name: &str, extension: &str) -> Result<FileOutput, Diagnostic> {
        let bytes = self.read(&format!("{name}.{extension}"), FileOutput::MAX_BYTES)?;
        Ok(FileOutput { extension: extension.to_owned(), bytes })
    }

    fn read(&self, name: &str, limit: u64) -> Result<Vec<u8>, Diagnostic> {
        let path = self.0.join(name);
        let unreadable = |why: String| Diagnostic::failure(format!("the script's output `{name}` {why}"));
        match fs::metadata(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(self.missing(name)),
            Ok(file) if !file.is_file() => Err(unreadable("is not a regular file".into())),
            Ok(file) if file.len() > limit => Err(unreadable(format!("passes the limit of {} MiB", limit >> 20))),
            _ => fs::read(&path).map_err(|cause| unreadable(format!("cannot be read: {cause}"))),
        }
    }

    fn missing(&self, name: &str) -> Diagnostic {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut others: Vec<String> = entries.map(|entry| format!("`{}`", entry.file_name().display())).collect();
        others.sort();
        others.truncate(10);
        let wrote = if others.is_empty() { "nothing".into() } else { others.join(", ") };
        Diagnostic::failure(format!("the script's output `{name}` is missing"))
            .note(format!("in $LABBOOK_OUT it wrote {wrote}"))
            .help("write each of `outputs` into the folder that the environment variable LABBOOK_OUT names")
    }
}

fn roles(table: &Table) -> Value {
    let named = |role| table.with_role(role).map(|column| &column.name);
    let classes = table.with_role(Role::Target).and_then(|target| match &target.values {
        Values::Category { levels, .. } => Some(levels),
        _ => None,
    });
    let predictors = |numeric: Option<bool>| {
        let fits = |column: &&Column| numeric.is_none_or(|numeric| column.values.is_numeric() == numeric);
        table.predictors().filter(fits).map(|column| &column.name).collect::<Vec<_>>()
    };
    json!({
        "target": named(Role::Target),
        "classes": classes,
        "client": named(Role::Client),
        "predictors": predictors(None),
        "numeric": predictors(Some(true)),
    })
}
