//! An output that is a file, such as a figure.
//!
//! It travels as a table of one row, so the cache, the lock and a remote treat it as they treat everything else.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::base::{Diagnostic, Digest};
use crate::table::{Cell, Column, Label, Table};

/// Locks record the table's digest, so these never change.
const COLUMNS: [&str; 2] = ["_extension", "_base64"];

pub struct FileOutput {
    pub extension: String,
    pub bytes: Vec<u8>,
}

impl FileOutput {
    pub const MAX_BYTES: u64 = 512 << 20;

    pub fn to_table(&self) -> Result<Table, Diagnostic> {
        let [extension, content] = COLUMNS;
        let encoded = BASE64_STANDARD.encode(&self.bytes);
        Table::new(vec![Column::texts(extension, [&self.extension]), Column::texts(content, [encoded])])
    }

    /// `None` for an ordinary table.
    pub fn from_table(table: &Table) -> Option<Self> {
        if table.rows() != 1 || !table.names().eq(COLUMNS) {
            return None;
        }
        let [Cell::Text(extension), Cell::Text(content)] = [0, 1].map(|at| table.columns()[at].cell(0)) else {
            return None;
        };
        let bytes = BASE64_STANDARD.decode(content).ok()?;
        Self::is_extension(extension).then(|| Self { extension: extension.to_owned(), bytes })
    }

    /// `png`, `tar.gz`.
    pub fn is_extension(text: &str) -> bool {
        text.len() <= 20 && text.split('.').all(|part| !part.is_empty() && part.chars().all(char::is_alphanumeric))
    }

    /// The name of one branch's file: `stem.label.label.extension`. Labels that some file system might refuse or
    /// confuse are simplified, and their digest keeps them apart.
    pub fn branch_name(stem: &str, labels: &[Label], extension: &str) -> String {
        const MAX_LABEL_LETTERS: usize = 40;
        if labels.is_empty() {
            return format!("{stem}.{extension}");
        }
        let is_plain = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '_' | '-');
        let texts = || labels.iter().map(|label| label.text().unwrap_or_default());
        let simplify = |text: &str| text.replace(|letter: char| !is_plain(letter.to_ascii_lowercase()), "-");
        let mut middle = texts().map(simplify).collect::<Vec<_>>().join(".");
        if middle.len() > MAX_LABEL_LETTERS || texts().any(|text| text.is_empty() || !text.chars().all(is_plain)) {
            let digest = Digest::of(serde_json::json!(labels).to_string());
            middle.truncate(MAX_LABEL_LETTERS);
            middle = format!("{}.{}", middle.trim_end_matches(['-', '.']), digest.short());
        }
        format!("{stem}.{middle}.{extension}")
    }
}
