//! Users' files as tables: CSV and its kin, ARFF, Parquet and workbooks, each of them also gzipped.
//!
//! The content decides the format, never the name. Where a file can be read in two ways, the reader either stops
//! and names the option that decides it, or takes the harmless way and says so in its [`Notes`].

mod arff;
mod csv;
mod gaps;
mod held_out;
mod infer;
mod notes;
mod number;
mod options;
mod retype;
mod source;
mod words;
mod workbook;

use std::io::Read;

use encoding_rs::Encoding;
use rustc_hash::FxHashMap;

use super::{Column, Role, Table, Values, parquet};
use crate::base::Diagnostic;
use csv::Origin;
pub use held_out::with_test_file;
pub use notes::{Notes, summary};
pub use options::{DateOrder, Decimal, Missing, Options, Type};
pub use source::{Open, Reader};
use source::{Stop, Window};

/// Reads a file of any format. Without a `target`, an ARFF file's is its last column.
pub fn read<'a>(open: Open<'a>, options: &Options, notes: &mut Notes) -> Result<Table, Diagnostic> {
    let (mut table, implied_target) = read_file(open, options, notes)?;
    if table.columns.is_empty() {
        return Err(Diagnostic::failure("no column is left to read"));
    }
    if table.rows == 0 {
        notes.on_file("the file names its columns but has no rows");
    }
    if let Some(target) = options.target.as_ref().or(implied_target.as_ref()) {
        for column in &mut table.columns {
            let other_role = column.role.filter(|&role| role != Role::Target);
            column.role = if column.name == *target { Some(Role::Target) } else { other_role };
        }
    }
    Ok(table)
}

/// [`read`] for a file in memory, with every option at its default.
pub fn read_bytes(bytes: &[u8]) -> Result<Table, Diagnostic> {
    read(&|| Ok(Box::new(bytes)), &Options::default(), &mut Notes::default())
}

/// An ARFF file in UTF-8, with no target.
pub fn read_arff(bytes: &[u8]) -> Result<Table, Diagnostic> {
    finished(arff::read(Window::new(Box::new(bytes))))
}

/// CSV as a program writes it: UTF-8, commas, the names on the first line, and text that is meant as it stands.
/// Text in a column named like one of `like` stays text, and keeps that column's order of levels.
pub fn read_plain_csv(bytes: &[u8], like: &[&Column]) -> Result<Table, Diagnostic> {
    let labels = like.iter().filter(|column| matches!(column.values, Values::Category { .. } | Values::Text(_)));
    let models: FxHashMap<&String, &Values> = labels.map(|column| (&column.name, &column.values)).collect();
    let options = Options {
        types: models.keys().map(|&name| (name.clone(), Type::Text)).collect(),
        separator: Some(b','),
        decimal: Some(Decimal::Point),
        header: Some(1),
        names_may_be_absent: true,
        ..Options::default()
    };
    let open = || Ok(Window::new(source::decoded(Box::new(bytes), None)));
    let mut table =
        finished(open().and_then(|w| csv::read(w, &open, Origin::Program, &options, &mut Notes::default())))?;
    for column in &mut table.columns {
        let model = models.get(&column.name);
        if let (Some(Values::Category { levels, .. }), Values::Text(texts)) = (model, &column.values) {
            column.values = super::levels::Levels::new(levels).encode(texts);
        }
        column.role = column.role.filter(|_| model.is_none());
    }
    Ok(table)
}

/// The table, and the column that its format makes the target.
fn read_file<'a>(open: Open<'a>, options: &Options, notes: &mut Notes) -> Result<(Table, Option<String>), Diagnostic> {
    let (start, mut reader) =
        source::unpacked(open).and_then(|reader| source::peek(reader, 8)).map_err(source::unreadable)?;
    let is_workbook = start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xD0\xCF\x11\xE0");
    let is_parquet = start.starts_with(b"PAR1") && start.get(4).is_none_or(|byte| *byte < b' ' && *byte != b'\t');
    if !is_workbook && !is_parquet {
        return read_encoded_text(reader, open, options, notes);
    }
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(source::unreadable)?;
    if is_workbook {
        let (text, decimal) = workbook::sheet_as_text(&bytes, options, notes)?;
        let options = Options { separator: Some(b','), decimal: Some(decimal), ..options.clone() };
        let open = || Ok(Window::new(Box::new(text.as_bytes())));
        return Ok((
            finished(open().and_then(|window| csv::read(window, &open, Origin::Sheet, &options, notes)))?,
            None,
        ));
    }
    let (table, names) = parquet::read_foreign(bytes.into(), &|name| options.wants(name))?;
    let table = respelled(table, names, options)?;
    if table.held_out.is_some() {
        notes.on_file("its `_held_out` marks are dropped; only `held_out` and `split` hold rows out");
    }
    Ok((retype::apply(table, options, notes)?, None))
}

fn read_encoded_text<'a>(
    reader: Reader<'a>,
    open: Open<'a>,
    options: &Options,
    notes: &mut Notes,
) -> Result<(Table, Option<String>), Diagnostic> {
    let outcome = read_text(reader, open, options.encoding, options, notes);
    if options.encoding.is_some() || !matches!(outcome, Err(Stop::NotUtf8)) {
        return finished(outcome);
    }
    let encoding = source::unpacked(open).and_then(source::guess_encoding).map_err(source::unreadable)?;
    notes.on_file(format!("the text is not UTF-8 and was read as {}; `encoding` can name another", encoding.name()));
    finished(read_text(source::unpacked(open).map_err(source::unreadable)?, open, Some(encoding), options, notes))
}

fn read_text<'a>(
    reader: Reader<'a>,
    open: Open<'a>,
    encoding: Option<&'static Encoding>,
    options: &Options,
    notes: &mut Notes,
) -> Result<(Table, Option<String>), Stop> {
    let (start, reader) = source::peek(source::decoded(reader, encoding), 64)?;
    if start.iter().filter(|&&byte| byte == 0).count() > 1 {
        return Err(Diagnostic::failure("not a CSV, ARFF, Parquet or Excel file: it starts with NUL bytes")
            .help("if it is UTF-16 without a byte-order mark, say `encoding: utf-16le` or `encoding: utf-16be`")
            .into());
    }
    let mut window = Window::new(reader);
    let mut length = csv::HEAD_BYTES;
    let is_arff = loop {
        let (text, is_all) = window.lines(length)?;
        match arff::starts(text) {
            None if !is_all && length < super::limits::MAX_ROW_BYTES => length *= 4,
            verdict => break verdict == Some(true),
        }
    };
    if !is_arff {
        let reopen = || Ok(Window::new(source::decoded(source::unpacked(open)?, encoding)));
        return Ok((csv::read(window, &reopen, Origin::File, options, notes)?, None));
    }
    let table = arff::read(window)?;
    let names = table.names().map(str::to_owned).collect();
    let table = respelled(table, names, options)?;
    let last = table.names().last().map(str::to_owned);
    Ok((retype::apply(table, options, notes)?, last))
}

/// The table with its columns spelled as the options spell them. `names` are those of all the file's columns.
fn respelled(mut table: Table, names: Vec<String>, options: &Options) -> Result<Table, Diagnostic> {
    for (old, new) in names.iter().zip(options.match_names(names.clone())?).filter(|(old, new)| *old != new) {
        table.columns.iter_mut().filter(|column| column.name == *old).for_each(|column| column.name.clone_from(&new));
    }
    Ok(table)
}

fn finished<T>(outcome: Result<T, Stop>) -> Result<T, Diagnostic> {
    outcome.map_err(|stop| match stop {
        Stop::NotUtf8 => Diagnostic::failure("the text is not valid UTF-8").help("save it as UTF-8"),
        Stop::Error(error) => error,
    })
}
