//! The `filter` stage.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::base::Diagnostic;
use crate::methods::fill;
use crate::table::{Cell, Column, Table, Values};

/// Drops columns or rows. With no parameters it drops the useless predictors. Columns are judged on the training rows
/// that `where` keeps.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// The only predictors to keep. The target and other columns with a role stay.
    keep: Option<Vec<String>>,
    /// Columns to drop.
    drop: Option<Vec<String>>,
    /// Drops a predictor with a greater share of missing cells, from 0 to 1.
    max_missing: Option<f64>,
    /// Drops a numeric predictor that is constant or has a smaller sample variance.
    min_variance: Option<f64>,
    /// Keeps the rows that have one of the listed values in each named column, as `{channel: [phone, chat]}`.
    /// `null` in a list matches a missing cell.
    #[serde(rename = "where")]
    rows_with: Option<BTreeMap<String, Vec<Option<String>>>>,
    /// Drops predictors with fewer than two distinct values, and categories whose distinct values exceed 99% of
    /// their known cells. The default is `true` if no other parameter is given.
    useless: Option<bool>,
}

impl Stage for Filter {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        if self.max_missing.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Err(Diagnostic::usage("`max_missing` is a share from 0 to 1").about("max_missing"));
        }
        if self.min_variance.is_some_and(|variance| !(0.0..f64::INFINITY).contains(&variance)) {
            return Err(Diagnostic::usage("`min_variance` is a number from 0 up").about("min_variance"));
        }
        for names in [&mut self.keep, &mut self.drop].into_iter().flatten() {
            names.sort();
            names.dedup();
        }
        if let Some(name) = self.keep.iter().flatten().find(|name| is_listed(&self.drop, name)) {
            return Err(Diagnostic::usage(format!("`{name}` is in both `keep` and `drop`")).about(name));
        }
        let is_bare =
            matches!(self, Self { keep: None, drop: None, max_missing: None, min_variance: None, rows_with: None, .. });
        self.useless.get_or_insert(is_bare);
        Ok(())
    }

    fn ports(&self) -> Ports {
        Ports::new(
            [Port::new("data", "Any table.")],
            [
                Port::new("data", "What is left of the table."),
                Port::new("dropped", "Each dropped column, and why.").columns(&["column", "reason"]),
            ],
        )
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour { reads_columns: self.named_columns().cloned().collect(), ..Behaviour::default() }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let mut table = task.table("data")?;
        let names: FxHashSet<&str> = table.names().collect();
        if let Some(unknown) = self.named_columns().find(|name| !names.contains(name.as_str())) {
            return Err(Diagnostic::unknown("column", unknown, table.names()));
        }
        if let Some(conditions) = &self.rows_with {
            let rows = matching_rows(&table, conditions)?;
            if rows.is_empty() {
                task.note("no row meets `where`");
            }
            if rows.len() < table.rows() {
                table = table.take(&rows);
            }
        }
        let training = table.training_rows();
        let reasons: Vec<Option<&str>> = (table.columns().par_iter().with_min_len(table.columns_per_job()))
            .map(|column| self.reason_to_drop(column, &training))
            .collect();
        let judged = || table.columns().iter().zip(&reasons);
        let kept = judged().filter(|(_, reason)| reason.is_none()).map(|(column, _)| column.clone()).collect();
        let dropped = Table::new(vec![
            Column::texts("column", judged().filter(|(_, reason)| reason.is_some()).map(|(column, _)| &column.name)),
            Column::texts("reason", reasons.iter().flatten()),
        ])?;
        Ok(Outputs::new().with("data", table.with_columns(kept)?).with("dropped", dropped))
    }
}

impl Filter {
    fn named_columns(&self) -> impl Iterator<Item = &String> {
        self.keep.iter().chain(&self.drop).flatten().chain(self.rows_with.iter().flat_map(BTreeMap::keys))
    }

    fn reason_to_drop(&self, column: &Column, training: &[u32]) -> Option<&'static str> {
        if is_listed(&self.drop, &column.name) {
            return Some("named in drop");
        }
        if column.role.is_some() {
            return None;
        }
        if self.keep.is_some() && !is_listed(&self.keep, &column.name) {
            return Some("not named in keep");
        }
        let gaps = || training.iter().filter(|&&row| column.cell(row as usize) == Cell::Missing).count();
        if self.max_missing.is_some_and(|most| gaps() as f64 / training.len() as f64 > most) {
            return Some("too many missing");
        }
        if let Some(least) = self.min_variance
            && let Some(numbers) = column.values.as_numbers()
            && (uselessness(&column.values, training).is_some() || variance(&numbers, training) < least)
        {
            return Some("low variance");
        }
        if self.useless == Some(true) { uselessness(&column.values, training) } else { None }
    }
}

/// The names are sorted.
fn is_listed(names: &Option<Vec<String>>, name: &String) -> bool {
    names.as_ref().is_some_and(|names| names.binary_search(name).is_ok())
}

/// The rule of WEKA's `RemoveUseless`.
fn uselessness(values: &Values, rows: &[u32]) -> Option<&'static str> {
    let distinct = if values.is_numeric() {
        let mut known = rows.iter().map(|&row| values.cell(row as usize)).filter(|&cell| cell != Cell::Missing);
        known.next().map_or(0, |first| 1 + usize::from(known.any(|cell| cell != first)))
    } else {
        let (codes, levels) = values.as_categories();
        let counts = fill::level_counts(&codes, levels.len(), rows);
        let distinct = counts.iter().filter(|&&count| count > 0).count();
        if distinct > 1 && 100 * distinct as u64 > 99 * counts.iter().map(|&count| u64::from(count)).sum::<u64>() {
            return Some("identifier");
        }
        distinct
    };
    ["all missing", "constant"].get(distinct).copied()
}

fn variance(numbers: &[f64], rows: &[u32]) -> f64 {
    let mean = fill::mean(numbers, rows);
    let add = |(squares, count), number| (squares + (number - mean) * (number - mean), count + 1.0);
    let (squares, count): (f64, f64) = fill::known(numbers, rows).fold((0.0, 0.0), add);
    squares / (count - 1.0)
}

fn matching_rows(table: &Table, conditions: &BTreeMap<String, Vec<Option<String>>>) -> Result<Vec<u32>, Diagnostic> {
    let mut rows: Vec<u32> = (0..table.rows() as u32).collect();
    for (name, wanted) in conditions {
        let column = table.column(name)?;
        let (codes, levels) = column.values.as_categories();
        let wanted_levels: FxHashSet<String> =
            wanted.iter().flatten().map(|value| as_level(value, column)).collect::<Result<_, _>>()?;
        let is_wanted: Vec<bool> = levels.iter().map(|level| wanted_levels.contains(level)).collect();
        let wants_missing = wanted.contains(&None);
        rows.retain(|&row| is_wanted.get(codes[row as usize] as usize).copied().unwrap_or(wants_missing));
    }
    Ok(rows)
}

/// How the column would spell this value. One that it cannot hold is a mistake.
fn as_level(value: &String, column: &Column) -> Result<String, Diagnostic> {
    let unknown = |known: &[String]| Diagnostic::unknown(&format!("value of `{}`:", column.name), value, known);
    match &column.values {
        Values::Category { levels, .. } if levels.contains(value) => Ok(value.clone()),
        // YAML reads TRUE as a boolean, whose text is `true`.
        Values::Category { levels, .. } => {
            let is_flag = |level: &&String| value.parse::<bool>().is_ok() && level.eq_ignore_ascii_case(value);
            levels.iter().find(is_flag).cloned().ok_or_else(|| unknown(levels))
        }
        Values::Text(_) => Ok(value.clone()),
        Values::Boolean(_) => {
            let flags = ["false", "true"].map(String::from);
            Some(value.to_lowercase()).filter(|flag| flags.contains(flag)).ok_or_else(|| unknown(&flags))
        }
        Values::Integer(_) if value.parse::<i64>().is_ok() => Ok(value.clone()),
        Values::Integer(_) | Values::Number(_) => match value.parse::<f64>() {
            Ok(number) => Ok(Cell::Number(number + 0.0).to_string()),
            Err(_) => {
                Err(Diagnostic::usage(format!("`{value}` is not a number, as `{}` holds", column.name)).about(value))
            }
        },
    }
}
