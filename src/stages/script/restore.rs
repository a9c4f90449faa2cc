//! Puts back on a script's table what its file could not carry: roles, types, the order of levels, held-out marks.
//!
//! Losing a mark must never turn a held-out row into one to learn from. So a table that comes back unmarked gets its
//! marks back through `_row`; failing that it is refused, or, if it is a summary, it gets no target.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::exchange::{Format, Returned};
use crate::base::Diagnostic;
use crate::methods::data::MISSING;
use crate::table::{Column, HELD_OUT, Levels, ROW, Role, Table, Values};

/// The tables that a script was given.
pub struct Originals<'a> {
    tables: &'a [(&'a str, Table)],
    /// Under each name, the first input's column.
    columns: FxHashMap<&'a str, &'a Column>,
}

impl<'a> Originals<'a> {
    pub fn new(tables: &'a [(&'a str, Table)]) -> Self {
        let mut ordered: Vec<_> = tables.iter().collect();
        ordered.sort_by_key(|(name, _)| *name != "data");
        let columns = ordered.iter().rev().flat_map(|(_, table)| table.columns());
        Self { tables, columns: columns.map(|column| (column.name.as_str(), column)).collect() }
    }

    pub fn columns(&self) -> Vec<&'a Column> {
        self.columns.values().copied().collect()
    }

    /// `target` names a column that is to have that role, and `note` takes what the user should know.
    pub fn restore(
        &self,
        returned: Returned,
        target: Option<&str>,
        note: &dyn Fn(String),
    ) -> Result<Table, Diagnostic> {
        let Returned { table, has_row_numbers, format, file_name } = returned;
        let mut columns: Vec<Column> = table.columns().iter().map(|column| self.column(column, format)).collect();
        let target = target.filter(|name| table.find(name).is_some());
        for column in &mut columns {
            match target {
                Some(name) if column.name == name => column.role = Some(Role::Target),
                Some(_) if column.role == Some(Role::Target) => column.role = Some(Role::Aside),
                _ => {}
            }
        }
        for role in [Role::Target, Role::Client] {
            let surplus = columns.iter_mut().filter(|column| column.role == Some(role)).skip(1);
            surplus.for_each(|column| column.role = Some(Role::Aside));
        }
        if !self.tables.is_empty() && columns.iter().any(|column| column.role == Some(Role::Target)) {
            let is_new = |column: &Column| column.role.is_none() && !self.columns.contains_key(column.name.as_str());
            for column in columns.iter_mut().filter(|column| is_new(column) && numbers_rows(column, &table)) {
                column.role = Some(Role::Aside);
                note(format!("`{}` in `{file_name}` only numbers the rows, so nothing learns from it", column.name));
            }
        }
        let within = |error: Diagnostic| error.within(format!("the script's output `{file_name}`"));
        let mut table = table.with_columns(columns.clone())?;
        if has_row_numbers {
            table = self.mark_by_row(table).map_err(within)?;
        }

        let marked = || self.tables.iter().filter(|(_, table)| table.held_out().is_some());
        let target = columns.iter_mut().find(|column| column.role == Some(Role::Target));
        let Some(target) = target.filter(|_| table.held_out().is_none() && marked().next().is_some()) else {
            return Ok(table);
        };
        if marked().any(|(_, input)| input.rows() == table.rows()) {
            return Err(within(Diagnostic::failure(format!("it has the target, but lost the column `{HELD_OUT}`")))
                .note("later stages would learn from the held-out rows")
                .help(format!("write `{HELD_OUT}` back as it came")));
        }
        target.role = Some(Role::Aside);
        note(format!("`{file_name}` has no `{HELD_OUT}`, so `{}` is not its target any more", target.name));
        table.with_columns(columns)
    }

    fn column(&self, column: &Column, format: Format) -> Column {
        let Some(original) = self.columns.get(column.name.as_str()) else { return column.clone() };
        let is_whole = |number: &f64| number.is_nan() || (number.fract() == 0.0 && number.abs() < 9e15);
        let values = match (&original.values, &column.values) {
            (Values::Number(_), values @ Values::Integer(_)) => Values::Number(values.as_numbers().unwrap_or_default()),
            // pandas holds whole numbers with gaps as floats.
            (Values::Integer(_), Values::Number(numbers)) if numbers.iter().all(is_whole) => {
                Values::Integer(numbers.iter().map(|&number| (!number.is_nan()).then_some(number as i64)).collect())
            }
            (Values::Category { levels, .. }, values @ (Values::Text(_) | Values::Category { .. })) => {
                category(values, levels, format == Format::Csv)
            }
            (_, values) => values.clone(),
        };
        Column { name: column.name.clone(), role: original.role.or(column.role), values }
    }

    /// Gives each row the mark that its number had, or checks the marks that are there.
    fn mark_by_row(&self, table: Table) -> Result<Table, Diagnostic> {
        // `None` where the inputs disagree about a number.
        let mut marks: FxHashMap<u32, Option<bool>> = FxHashMap::default();
        for (input, held_out) in self.tables.iter().filter_map(|(_, input)| Some((input, input.held_out()?))) {
            for (row, mark) in held_out.iter().enumerate() {
                let known = marks.entry(input.row_number(row)).or_insert(Some(mark));
                *known = known.filter(|&known| known == mark);
            }
        }
        let original = |row: usize| marks.get(&table.row_number(row)).copied().flatten();
        let Some(written) = table.held_out() else {
            let restored = (!marks.is_empty()).then(|| (0..table.rows()).map(original).collect()).flatten();
            return Ok(table.with_held_out(restored));
        };
        match (0..table.rows()).find(|&row| original(row).is_some_and(|mark| mark != written.value(row))) {
            None => Ok(table),
            Some(row) => {
                Err(Diagnostic::failure(format!("`{HELD_OUT}` changed where `{ROW}` is {}", table.row_number(row)))
                    .help(format!(
                        "keep both columns as they came; give a new row the `{ROW}` of the row that it stems from"
                    )))
            }
        }
    }
}

/// Whether it rises and falls with the rows' numbers, as an index does. Where rows are sorted by class, a model would
/// read the class off it.
fn numbers_rows(column: &Column, table: &Table) -> bool {
    const LEAST_ROWS: usize = 20;
    let whole = |row| column.cell(row).number().filter(|number| number.fract() == 0.0);
    let follows = |row: usize| {
        let step = whole(row - 1).zip(whole(row)).and_then(|(before, own)| before.partial_cmp(&own));
        step == Some(table.row_number(row - 1).cmp(&table.row_number(row)))
    };
    table.rows() >= LEAST_ROWS && (1..table.rows()).all(follows)
}

/// The labels with the `original` levels first, whose order breaks ties. If none is left, they are a new category.
fn category(values: &Values, original: &Arc<[String]>, is_csv: bool) -> Values {
    let (codes, own) = values.as_categories();
    let mut is_used = vec![false; own.len()];
    codes.iter().filter(|&&code| code != MISSING).for_each(|&code| is_used[code as usize] = true);
    let used = || own.iter().zip(&is_used).filter(|(_, is_used)| **is_used).map(|(level, _)| level);
    let known = Levels::new(original);
    // R writes a gap so.
    let is_gap = |level: &String| is_csv && level == "NA" && known.find(level).is_none();
    let is_related = used().all(is_gap) || used().any(|level| known.find(level).is_some());
    let mut levels = Levels::new(if is_related { original } else { &[] });
    used().filter(|level| !is_gap(level)).for_each(|level| _ = levels.code(level));
    Values::Category { codes: levels.recode(&codes, &own).into(), levels: levels.finish() }
}
