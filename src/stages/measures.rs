//! What `friedman`, `pareto` and `collect` share: measures with a direction, and rows averaged within groups.

use super::Task;
use crate::base::Diagnostic;
use crate::methods::stats::mean;
use crate::table::{Cell, Column, Groups, Table};

/// Marks scores from rows that helped to choose the model. An average of such scores stays marked.
pub(super) const IN_SAMPLE: &str = "in_sample";

pub(super) struct Measure<'a> {
    pub name: &'a str,
    /// Multiplying by it makes higher better.
    pub sign: f64,
}

impl<'a> Measure<'a> {
    /// At least one, and none twice.
    pub fn list(maximize: &'a [String], minimize: &'a [String]) -> Result<Vec<Self>, Diagnostic> {
        if maximize.is_empty() && minimize.is_empty() {
            return Err(Diagnostic::usage("there is no measure to compare")
                .help("name columns in `maximize` or `minimize`, as `maximize: [accuracy]`"));
        }
        refuse_repeats(&[("maximize", maximize), ("minimize", minimize)])?;
        let signed = |names: &'a [String], sign| names.iter().map(move |name| Self { name, sign });
        Ok(signed(maximize, 1.0).chain(signed(minimize, -1.0)).collect())
    }

    /// Its mean in each group. Every value must be finite: a comparison on some of the rows would be unfair.
    pub fn means(&self, table: &Table, groups: &Groups) -> Result<Vec<f64>, Diagnostic> {
        let (name, column) = (self.name, table.column(self.name)?);
        let mut values = Vec::new();
        let mean_of = |(group, rows): (usize, &Vec<u32>)| {
            let value = |&row: &u32| match column.cell(row as usize) {
                Cell::Number(number) if number.is_finite() => Ok(number),
                Cell::Integer(number) => Ok(number as f64),
                Cell::Missing => Err("missing".to_owned()),
                cell => Err(format!("`{cell}`, not a finite number,")),
            };
            values.clear();
            rows.iter().try_for_each(|row| value(row).map(|value| values.push(value))).map(|()| mean(&values)).map_err(
                |fault| {
                    Diagnostic::failure(format!("`{name}` is {fault} for {}", groups.describe(group)))
                        .about(name)
                        .help("compare on other measures, or leave those rows out with `filter`")
                },
            )
        };
        groups.rows.iter().enumerate().map(mean_of).collect()
    }
}

/// An error if a name stands twice in these parameters.
pub(super) fn refuse_repeats(parameters: &[(&str, &[String])]) -> Result<(), Diagnostic> {
    let mut seen = rustc_hash::FxHashMap::default();
    for (parameter, name) in parameters.iter().flat_map(|(key, names)| names.iter().map(move |name| (key, name))) {
        let message = match seen.insert(name, parameter) {
            None => continue,
            Some(earlier) if earlier == parameter => format!("`{name}` stands twice in `{parameter}`"),
            Some(earlier) => format!("`{name}` is in both `{earlier}` and `{parameter}`"),
        };
        return Err(Diagnostic::usage(message).about(name));
    }
    Ok(())
}

/// Groups the rows by `keys`, where only the names in `average` may tell the rows of a group apart.
pub(super) fn averaged_groups(
    task: &Task,
    table: &Table,
    keys: &[String],
    average: &[String],
) -> Result<Groups, Diagnostic> {
    if let Some((cells, cell)) = table.repeated_group(keys.iter().chain(average))? {
        let rows = &cells.rows[cell];
        let differs = |column: &&Column| column.cell(rows[0] as usize) != column.cell(rows[1] as usize);
        let candidates: Vec<String> = table.columns().iter().filter(differs).map(|c| format!("`{}`", c.name)).collect();
        let help = match candidates.len() {
            0 => "remove the repeated rows".to_owned(),
            count => format!(
                "they differ in {}; name the column that tells them apart in `over` or `average`",
                candidates[..count.min(5)].join(", ")
            ),
        };
        return Err(Diagnostic::failure(format!("{} rows have {}", rows.len(), cells.describe(cell))).help(help));
    }
    let groups = table.groups(keys)?;
    let sizes = || groups.rows.iter().map(Vec::len);
    if let (Some(fewest), Some(most)) = (sizes().min(), sizes().max())
        && fewest < most
    {
        task.note(format!("the averages are not all over the same rows: some are of {fewest}, some of {most}"));
    }
    Ok(groups)
}

/// Whether any row of each group is true in this column.
pub(super) fn any_true(column: &Column, groups: &Groups) -> Column {
    let any = |rows: &Vec<u32>| rows.iter().any(|&row| column.cell(row as usize) == Cell::Boolean(true));
    Column::booleans(&column.name, groups.rows.iter().map(any))
}
