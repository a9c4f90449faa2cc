//! A branch's value on one axis, and tables of several branches stacked into one.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cell, Column, Table, Values};
use crate::base::Diagnostic;

/// A branch's value on one axis. Labels are equal when they print alike, so `1` joins `1.0` and `"1"`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label(Option<Arc<str>>);

impl Label {
    /// The label on an axis that a branch does not have.
    pub const NULL: Self = Self(None);

    pub fn new(text: impl fmt::Display) -> Self {
        Self(Some(text.to_string().into()))
    }

    pub fn text(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// A number or boolean if that prints back the same, so that `007` stays text.
    pub fn cell(&self) -> Cell<'_> {
        let Some(text) = self.text() else { return Cell::Missing };
        let number = text.parse().ok().filter(|number: &f64| number.is_finite()).map(Cell::Number);
        let typed = [text.parse().ok().map(Cell::Integer), number, text.parse().ok().map(Cell::Boolean)];
        typed.into_iter().flatten().find(|cell| cell.to_string() == text).unwrap_or(Cell::Text(text))
    }
}

impl From<Cell<'_>> for Label {
    fn from(cell: Cell) -> Self {
        if cell == Cell::Missing { Self::NULL } else { Self::new(cell) }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.text().unwrap_or("null"))
    }
}

impl Table {
    /// One table with a leading column for each axis, from the branches' labels and tables.
    /// Columns are matched by name; where a branch lacks one, its cells are missing.
    pub fn stack(axes: &[String], branches: &[(&[Label], Table)]) -> Result<Table, Diagnostic> {
        if let ([], [(_, only)]) = (axes, branches) {
            return Ok(only.clone());
        }
        let owners: Vec<u32> =
            branches.iter().zip(0..).flat_map(|((_, table), branch)| vec![branch; table.rows()]).collect();
        let mut columns: Vec<Column> = (axes.iter().enumerate())
            .map(|(axis, name)| {
                let labels: Vec<Cell> = branches.iter().map(|(labels, _)| labels[axis].cell()).collect();
                Column::new(name, Values::from_cells(&labels).take(&owners))
            })
            .collect();

        let mut position = rustc_hash::FxHashMap::default();
        let mut pieces: Vec<Vec<Option<&Column>>> = Vec::new();
        for (branch, (_, table)) in branches.iter().enumerate() {
            for column in table.columns() {
                let at = *position.entry(&column.name).or_insert_with(|| {
                    pieces.push(vec![None; branches.len()]);
                    pieces.len() - 1
                });
                pieces[at][branch] = Some(column);
            }
        }
        if let Some(axis) = axes.iter().find(|axis| position.contains_key(axis)) {
            return Err(Diagnostic::usage(format!("the axis `{axis}` has the name of one of the table's columns"))
                .about(axis)
                .help("rename the axis, or drop the column"));
        }
        let rows: Vec<usize> = branches.iter().map(|(_, table)| table.rows()).collect();
        columns.extend(pieces.iter().filter_map(|pieces| concatenate(pieces, &rows)));

        let tables = || branches.iter().map(|(_, table)| table);
        let held_out = tables().any(|table| table.held_out().is_some()).then(|| {
            tables().flat_map(|t| (0..t.rows()).map(|row| t.held_out().is_some_and(|marks| marks.value(row)))).collect()
        });
        Table { rows: owners.len(), held_out, ..Table::default() }.with_columns(columns)
    }
}

/// Joins the pieces of one column, where `None` stands for `rows[branch]` missing cells.
fn concatenate(pieces: &[Option<&Column>], rows: &[usize]) -> Option<Column> {
    let present = || pieces.iter().flatten().map(|column| &column.values);
    let first = pieces.iter().flatten().next()?;
    let cells = || {
        let piece_cells = |(piece, &rows): (&Option<_>, &usize)| {
            let piece: Option<&Column> = *piece;
            (0..rows).map(move |row| piece.map_or(Cell::Missing, |column| column.cell(row)))
        };
        pieces.iter().zip(rows).flat_map(piece_cells)
    };
    let values = if present().all(|values| matches!(values, Values::Number(_))) {
        Values::Number(cells().map(|cell| cell.number().unwrap_or(f64::NAN)).collect())
    } else if present().all(|values| matches!(values, Values::Category { .. })) {
        let declared: Vec<Arc<[String]>> = present().map(|values| values.as_categories().1).collect();
        let mut code_of = rustc_hash::FxHashMap::default();
        let mut levels = Vec::new();
        for level in declared.iter().flat_map(|levels| levels.iter()) {
            code_of.entry(level.as_str()).or_insert_with(|| {
                levels.push(level.clone());
                levels.len() as u32 - 1
            });
        }
        let code = |cell| if let Cell::Text(text) = cell { code_of[text] } else { crate::methods::data::MISSING };
        Values::Category { codes: cells().map(code).collect(), levels: levels.into() }
    } else if rows.iter().all(|&rows| rows == 0) {
        first.values.clone()
    } else {
        Values::from_cells(&cells().collect::<Vec<_>>())
    };
    Some(first.with_values(values))
}
