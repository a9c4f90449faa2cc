//! The `collect` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measures::{IN_SAMPLE, any_true, averaged_groups, refuse_repeats};
use super::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::base::Diagnostic;
use crate::methods::stats::{mean, standard_deviation};
use crate::table::{Cell, Column, Groups, Table, Values};

/// The most columns that `spread` may make.
const MAX_SPREAD_COLUMNS: usize = 10_000;

/// Puts branches or stages into one table, and can average it or lay it out side by side.
///
/// `over` names axes to stack as leading columns. A map in `from` is stacked under the axis `input`.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Collect {
    /// The columns to keep, beside the gathered axes. All, if absent.
    columns: Vec<String>,
    /// Axes or columns to average over. Each number gives its mean, and its sample standard deviation as `NAME_sd`.
    /// Missing values are skipped, and rows that differ in a text column stay apart.
    average: Vec<String>,
    /// An axis or column whose values become columns: `VALUE` if one column is spread, else `COLUMN_VALUE`.
    spread: Vec<String>,
}

/// A column on its way out, with its standard deviations once it is averaged.
struct Value {
    column: Column,
    deviation: Option<Values>,
}

impl Stage for Collect {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        refuse_repeats(&[("columns", &self.columns)])?;
        refuse_repeats(&[("average", &self.average), ("spread", &self.spread)])
    }

    fn ports(&self) -> Ports {
        let inputs = [Port::new("data", "Any table, or a map of several.")];
        Ports { any_inputs: true, ..Ports::new(inputs, [Port::new("table", "The collected rows.")]) }
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour {
            over: Some(false),
            gathers: [&self.average[..], &self.spread].concat(),
            stacks_inputs_as: Some("input"),
            ..Behaviour::default()
        }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let input = task.inputs.first().ok_or_else(|| Diagnostic::usage("`from` names nothing to collect"))?;
        let table = task.stack(input)?;
        let mut keys: Vec<String> = Vec::new();
        for name in input.axes.iter().chain(task.over).chain(&self.spread) {
            if !keys.contains(name) && !self.average.contains(name) {
                keys.push(name.clone());
            }
        }
        let mut values = if self.columns.is_empty() { table.columns().to_vec() } else { named(&table, &self.columns)? };
        values.retain(|column| !keys.contains(&column.name) && !self.average.contains(&column.name));
        if self.average.is_empty() && self.spread.is_empty() {
            return Ok(Outputs::new().with("table", table.with_columns([named(&table, &keys)?, values].concat())?));
        }

        if !self.average.is_empty() {
            keys.extend(values.iter().filter(|column| is_text(column)).map(|column| column.name.clone()));
        }
        // Text columns join the keys for as long as they are needed to tell the rows apart.
        for column in table.columns().iter().filter(|column| is_text(column) && !self.average.contains(&column.name)) {
            if !keys.contains(&column.name) && table.groups(keys.iter().chain(&self.average))?.len() < table.rows() {
                keys.push(column.name.clone());
            }
        }
        values.retain(|column| !keys.contains(&column.name));
        let groups = averaged_groups(task, &table, &keys, &self.average)?;
        let values = values.into_iter().map(|column| match self.average[..] {
            [] => Value { column, deviation: None },
            _ => average(&column, &groups),
        });
        let values: Vec<Value> = values.collect();
        let columns = match self.spread[..] {
            [] => groups.keys.into_iter().chain(values.into_iter().flat_map(Value::into_columns)).collect(),
            _ => spread(&Table::new(groups.keys)?, &self.spread, &values)?,
        };
        Ok(Outputs::new().with("table", Table::new(columns)?))
    }
}

fn named(table: &Table, names: &[String]) -> Result<Vec<Column>, Diagnostic> {
    names.iter().map(|name| table.column(name).cloned()).collect()
}

fn is_text(column: &Column) -> bool {
    matches!(column.values, Values::Text(_) | Values::Category { .. })
}

impl Value {
    fn into_columns(self) -> impl Iterator<Item = Column> {
        let deviation = self.deviation.map(|values| Column::new(format!("{}_sd", self.column.name), values));
        [self.column].into_iter().chain(deviation)
    }
}

/// A column of true and false gives the share that is true.
fn average(column: &Column, groups: &Groups) -> Value {
    if column.name == IN_SAMPLE {
        return Value { column: any_true(column, groups), deviation: None };
    }
    let number = |&row: &u32| match column.cell(row as usize) {
        Cell::Boolean(value) => Some(f64::from(value)),
        cell => cell.number(),
    };
    let summary = |rows: &Vec<u32>| {
        let values: Vec<f64> = rows.iter().filter_map(number).collect();
        (mean(&values), standard_deviation(&values))
    };
    let (means, deviations): (Vec<f64>, Vec<f64>) = groups.rows.iter().map(summary).unzip();
    Value { column: Column::numbers(&column.name, means), deviation: Some(Values::Number(deviations.into())) }
}

/// `keys` has a distinct row for each row of `values`.
fn spread(keys: &Table, by: &[String], values: &[Value]) -> Result<Vec<Column>, Diagnostic> {
    let (down, across) = (keys.groups(keys.names().filter(|&name| by.iter().all(|by| by != name)))?, keys.groups(by)?);
    if values.is_empty() {
        return Err(Diagnostic::usage("no column is left to spread").about("spread"));
    }
    if across.len() * values.len() > MAX_SPREAD_COLUMNS {
        let count = across.len() * values.len();
        let message = format!("`spread` would make {count} columns; the limit is {MAX_SPREAD_COLUMNS}");
        return Err(Diagnostic::usage(message).about("spread"));
    }
    let place = |values: &Values, rows: &[u32]| {
        let mut cells = vec![Cell::Missing; down.len()];
        rows.iter().for_each(|&row| cells[down.of_row[row as usize] as usize] = values.cell(row as usize));
        Values::from_cells(&cells)
    };
    let (mut columns, labels) = (down.keys.clone(), across.names("_"));
    for value in values {
        for (label, rows) in labels.iter().zip(&across.rows) {
            let name = if values.len() == 1 { label.clone() } else { format!("{}_{label}", value.column.name) };
            let column = Column::new(name, place(&value.column.values, rows));
            let deviation = value.deviation.as_ref().map(|deviation| place(deviation, rows));
            columns.extend(Value { column, deviation }.into_columns());
        }
    }
    Ok(columns)
}
