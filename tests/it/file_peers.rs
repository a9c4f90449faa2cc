//! Files from other programs, and our files in them. `.ci/setup/files.sh` installs those.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use labbook::table::read::Options;
use labbook::table::{Format, Table, Values};

use crate::reading::{read, read_with, refuses, spell};
use crate::support::{Outcome, Project, files_below, reference, repository};
use crate::tables::{mixed, written};

fn installed(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

/// What `CountCells.java` prints.
fn count_cells(table: &Table) -> String {
    let numbers = table.columns().iter().flat_map(|column| match &column.values {
        Values::Category { codes, .. } => codes.iter().filter(|&&code| code != u32::MAX).map(|&c| c.into()).collect(),
        values => values.as_numbers().unwrap_or_default().to_vec(),
    });
    let sum = numbers.filter(|number| !number.is_nan()).fold(0.0, |sum, number| sum + number);
    let missing: usize = table.columns().iter().map(|column| column.values.gaps()).sum();
    format!("{} {} {missing} {}", table.rows(), table.columns().len(), sum.to_bits() as i64)
}

#[test]
#[ignore = "needs WEKA, its examples and the reference tables"]
fn weka_finds_in_each_arff_file_what_we_do() {
    let folders = [reference("reference/weka/data"), installed("LABBOOK_WEKA_EXAMPLES")];
    let mut files: Vec<PathBuf> = folders.iter().flat_map(|folder| files_below(folder)).collect();
    files.retain(|file| file.to_string_lossy().contains(".arff"));
    assert!(files.len() > 30, "{files:?}");

    let project = Project::empty();
    let mut ours: Vec<Table> = files.iter().map(|file| read(fs::read(file).unwrap())).collect();
    ours.extend([read(crate::arff::EVERYTHING), mixed(50), read("=1+1,50%_a&b\n<script>,\"{'}\\\"\n")]);
    for (table, n) in ours.iter().zip(0..) {
        let name = format!("{n}.arff");
        files.push(project.write(&name, written(table, Format::Arff)).path(&name));
    }
    let mut java = Command::new("java");
    java.arg("-cp").arg(installed("LABBOOK_WEKA_JAR")).arg(repository("tests/peers/CountCells.java"));
    let found = Outcome::of(java.args(&files).env("WEKA_HOME", project.path("weka"))).succeeds().stdout;
    assert_eq!(found.lines().count(), files.len());
    for (file, found) in files.iter().zip(found.lines()) {
        assert_eq!(count_cells(&read(fs::read(file).unwrap())), found, "{}", file.display());
    }
}

fn python(action: &str, path: &Path) -> String {
    let script = repository("tests/peers/parquet_peers.py");
    Outcome::of(Command::new("python3").arg(script).arg(action).arg(path)).succeeds().stdout
}

#[test]
#[ignore = "needs pandas, polars and DuckDB"]
fn parquet_from_other_programs_is_read() {
    let project = Project::empty();
    python("write", &project.path(""));
    let file = |name: &str| fs::read(project.path(&format!("{name}.parquet"))).unwrap();
    let options = Options { ignore: vec!["nested".into()], ..Options::default() };
    for program in ["pandas", "polars", "duckdb"] {
        let table = read_with(file(program), &options).unwrap().0;
        let expected = [
            "integer: 1|~|-3",
            "number: 0.1|~|2.5",
            "number: 19.99|~|-0.1",
            "boolean: true|~|false",
            "category: NA|~|",
            "category: high|~|low",
            "text: 2024-01-31|~|1969-12-31",
            "text: 2024-01-31T09:30:00|~|~",
            "text: 09:30:00|~|23:59:59.5",
        ];
        let mut found: Vec<String> = table.names().map(|name| spell(&table, name)).collect();
        let wait = found.pop().unwrap();
        assert_eq!(found, expected, "{program}");
        // DuckDB has passed the durations on as plain integers, and the levels without their order.
        if program != "duckdb" {
            assert_eq!(wait, "number: 1.5|~|86400");
            assert_eq!(table.column("level").unwrap().values.as_categories().1.join("|"), "low|high", "{program}");
        }
        refuses(file(program), &["column `nested`", "ignore: [nested]"]);
    }
    refuses(file("gzip"), &["compressed with GZIP", "snappy"]);
}

#[test]
#[ignore = "needs pandas, polars and DuckDB"]
fn other_programs_open_our_parquet() {
    for table in [mixed(0), mixed(9).take(&[4, 2]), mixed(3000), mixed(5).with_columns(Vec::new()).unwrap()] {
        let project = Project::empty();
        let path = project.write("table.parquet", written(&table, Format::Parquet)).path("table.parquet");
        let missing: usize = table.columns().iter().map(|column| column.values.gaps()).sum();
        assert_eq!(python("describe", &path), format!("{} {missing}\n", table.rows()).repeat(3));
    }
}
