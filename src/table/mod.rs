//! Tables: named columns in Arrow memory, with roles and held-out marks; their readers and writers.
//!
//! A table is immutable and cheap to clone. Tables derived from it share its columns' memory.

mod column;
mod dataset;
mod date;
mod digest;
mod groups;
mod guard;
mod label;
mod levels;
pub mod limits;
mod marks;
pub mod parquet;
pub mod read;
mod spelling;
mod write;

use arrow_buffer::{BooleanBuffer, ScalarBuffer};

use crate::base::Diagnostic;
pub use column::{Cell, Column, Role, Values};
pub use dataset::NamedDataset;
pub use groups::{Groups, by_name};
pub use label::Label;
pub use levels::Levels;
pub use marks::{HELD_OUT, ROW};
pub use write::{Format, Rounding, escape_latex, escape_markdown, escape_terminal, rounded, write, write_plain_csv};

/// Columns of equal length with distinct names.
#[derive(Clone, Debug, Default)]
pub struct Table {
    columns: Vec<Column>,
    rows: usize,
    held_out: Option<BooleanBuffer>,
    /// `None` while the rows are still numbered 0, 1, 2, ...
    row_numbers: Option<ScalarBuffer<u32>>,
}

impl Table {
    pub fn new(columns: Vec<Column>) -> Result<Self, Diagnostic> {
        let rows = columns.first().map_or(0, |column| column.values.len());
        Self { rows, ..Self::default() }.with_columns(columns)
    }

    /// The same rows and marks under other columns.
    pub fn with_columns(&self, columns: Vec<Column>) -> Result<Self, Diagnostic> {
        let mut names = rustc_hash::FxHashSet::default();
        for Column { name, values, .. } in &columns {
            if !names.insert(name) {
                return Err(Diagnostic::failure(format!("two columns are named `{name}`")).about(name));
            }
            if values.len() != self.rows {
                let (found, rows) = (values.len(), self.rows);
                return Err(Diagnostic::failure(format!("column `{name}` has {found} rows; the table has {rows}")));
            }
        }
        Ok(Self { columns, rows: self.rows, held_out: self.held_out.clone(), row_numbers: self.row_numbers.clone() })
    }

    /// Marks the rows that nothing may learn from, one flag for each row.
    pub fn with_held_out(mut self, held_out: Option<BooleanBuffer>) -> Self {
        assert!(held_out.as_ref().is_none_or(|marks| marks.len() == self.rows));
        self.held_out = held_out;
        self
    }

    /// Gives each row its number; `None` numbers them afresh.
    pub fn with_row_numbers(mut self, numbers: Option<ScalarBuffer<u32>>) -> Self {
        assert!(numbers.as_ref().is_none_or(|numbers| numbers.len() == self.rows));
        self.row_numbers = numbers.filter(|numbers| !numbers.iter().copied().eq(0..self.rows as u32));
        self
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    pub fn find(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// The column that a user named, or an error with the nearest name.
    pub fn column(&self, name: &str) -> Result<&Column, Diagnostic> {
        self.find(name).ok_or_else(|| Diagnostic::unknown("column", name, self.names()))
    }

    pub fn with_role(&self, role: Role) -> Option<&Column> {
        self.columns.iter().find(|column| column.role == Some(role))
    }

    /// The columns without a role.
    pub fn predictors(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.role.is_none())
    }

    pub fn held_out(&self) -> Option<&BooleanBuffer> {
        self.held_out.as_ref()
    }

    /// The rows that may be learned from.
    pub fn training_rows(&self) -> Vec<u32> {
        self.rows_marked(false)
    }

    pub fn held_out_rows(&self) -> Vec<u32> {
        self.rows_marked(true)
    }

    fn rows_marked(&self, held_out: bool) -> Vec<u32> {
        let is_held_out = |row: u32| self.held_out.as_ref().is_some_and(|marks| marks.value(row as usize));
        (0..self.rows as u32).filter(|&row| is_held_out(row) == held_out).collect()
    }

    /// Where this row stood in the table that was read, from 0.
    pub fn row_number(&self, row: usize) -> u32 {
        self.row_numbers.as_ref().map_or(row as u32, |numbers| numbers[row])
    }

    /// These rows in this order, with their marks and numbers.
    pub fn take(&self, rows: &[u32]) -> Self {
        let columns = self.columns.iter().map(|column| column.with_values(column.values.take(rows))).collect();
        let held_out = self.held_out.as_ref().map(|marks| rows.iter().map(|&row| marks.value(row as usize)).collect());
        let numbers = rows.iter().map(|&row| self.row_number(row as usize)).collect();
        Self { columns, rows: rows.len(), held_out, row_numbers: None }.with_row_numbers(Some(numbers))
    }

    /// The least number of columns that is worth handing to another thread.
    pub fn columns_per_job(&self) -> usize {
        columns_per_job(self.rows)
    }

    /// Bytes of memory held, counting shared columns in full.
    pub fn memory(&self) -> usize {
        self.columns.iter().map(|column| size_of::<Column>() + column.name.len() + column.values.memory()).sum()
    }
}

fn columns_per_job(rows: usize) -> usize {
    1 + 100_000 / (rows + 50)
}
