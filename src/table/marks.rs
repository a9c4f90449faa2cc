//! Held-out marks and row numbers as columns, for files.

use arrow_array::BooleanArray;
use arrow_buffer::BooleanBuffer;

use super::{Cell, Column, Table, Values};
use crate::base::Diagnostic;
use crate::methods::groups;

/// The column of a file that holds the held-out marks.
pub const HELD_OUT: &str = "_held_out";
/// The column of a file that holds the row numbers, from 0.
pub const ROW: &str = "_row";

/// The name for a mark, with more underscores in front while an ordinary column has it.
pub(super) fn free_name(mark: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = mark.to_owned();
    while is_taken(&name) {
        name.insert(0, '_');
    }
    name
}

impl Table {
    /// The columns, then `_held_out` if rows are marked, then `_row` if asked for.
    pub fn columns_with_marks(&self, row_numbers: bool) -> Vec<Column> {
        let name = |mark| free_name(mark, |name| self.find(name).is_some());
        let mut columns = self.columns.clone();
        if let Some(marks) = &self.held_out {
            columns.push(Column::new(name(HELD_OUT), Values::Boolean(BooleanArray::new(marks.clone(), None))));
        }
        if row_numbers {
            columns.push(Column::integers(name(ROW), (0..self.rows).map(|row| i64::from(self.row_number(row)))));
        }
        columns
    }

    /// The rows with each number, if some are copies of one row, as a script that oversamples makes.
    pub fn copies(&self) -> Option<Vec<Vec<u32>>> {
        let numbers = self.row_numbers.as_ref().filter(|numbers| !numbers.is_sorted_by(|a, b| a < b))?;
        Some(groups::members(numbers, 0..self.rows as u32)).filter(|copies| copies.len() < self.rows)
    }

    /// Turns the columns of these names, where present, back into held-out marks and row numbers.
    pub fn with_marks_from(mut self, held_out: &str, row: &str) -> Result<Self, Diagnostic> {
        if let Some(marks) = self.remove(held_out) {
            let mark = |cell: Cell| match cell {
                Cell::Boolean(mark) => Some(mark),
                _ => cell.number().filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0),
            };
            self.held_out = Some(convert::<_, BooleanBuffer>(&marks, "true or false", mark)?);
        }
        let Some(numbers) = self.remove(row) else { return Ok(self) };
        let number = |cell: Cell| cell.number().filter(|&n| f64::from(n as u32) == n).map(|n| n as u32);
        Ok(self.with_row_numbers(Some(convert(&numbers, "a row number", number)?)))
    }

    fn remove(&mut self, name: &str) -> Option<Column> {
        self.columns.iter().position(|column| column.name == name).map(|at| self.columns.remove(at))
    }
}

fn convert<T, C: FromIterator<T>>(
    column: &Column,
    expected: &str,
    convert: impl Fn(Cell) -> Option<T>,
) -> Result<C, Diagnostic> {
    let wrong = |row: usize| Diagnostic::failure(format!("`{}` is not {expected} in row {}", column.name, row + 1));
    column.values.cells().enumerate().map(|(row, cell)| convert(cell).ok_or_else(|| wrong(row))).collect()
}
