//! The `frequency` stage.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Behaviour, Outputs, Port, Ports, Stage, Task};
use crate::base::Diagnostic;
use crate::methods::stats::stability::nogueira;
use crate::table::{Cell, Column, Label, Table};

/// Counts how often each column was selected, and measures how much the selections agree.
///
/// `over` names the selections: mechanisms, folds or both.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Frequency {}

impl Stage for Frequency {
    fn ports(&self) -> Ports {
        Ports::new(
            [
                Port::new("columns", "The selections, with `column` and `selected`."),
                Port::new("among", "Only the selections that match one of these rows count. They are matched on the names in `over` that both have.").optional(),
            ],
            [
                Port::new("counts", "Every candidate, most often selected first.").columns(&["column", "count", "share"]),
                Port::new("stability", "Nogueira's index: 1 if the selections are equal, about 0 if they are no more alike than chance.")
                    .columns(&["stability", "selections", "candidates", "mean_selected"]),
            ],
        )
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour { over: Some(true), ..Behaviour::default() }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let mut table = task.table("columns")?;
        if let Some(among) = task.input("among") {
            table = matching(&table, &task.stack(among)?, task.over)?;
        }
        if let Some((cells, cell)) = table.repeated_group(task.over.iter().map(String::as_str).chain(["column"]))? {
            return Err(Diagnostic::failure(format!("{} rows have {}", cells.rows[cell].len(), cells.describe(cell)))
                .help("name in `over` everything that tells the selections apart"));
        }
        let (selections, candidates) = (table.groups(task.over)?.len(), table.groups(["column"])?);
        let mut counts = vec![0; candidates.len()];
        for (cell, &candidate) in table.column("selected")?.values.cells().zip(&candidates.of_row) {
            counts[candidate as usize] += usize::from(is_selected(cell)?);
        }

        let mut order: Vec<usize> = (0..counts.len()).collect();
        order.sort_by_key(|&candidate| Reverse(counts[candidate]));
        let sorted = || order.iter().map(|&candidate| counts[candidate]);
        let frequencies = Table::new(vec![
            Column::texts("column", order.iter().map(|&candidate| candidates.keys[0].cell(candidate).to_string())),
            Column::counts("count", sorted()),
            Column::numbers("share", sorted().map(|count| count as f64 / selections as f64)),
        ])?;
        let stability = Table::new(vec![
            Column::numbers("stability", [nogueira(&counts, selections)]),
            Column::counts("selections", [selections]),
            Column::counts("candidates", [counts.len()]),
            Column::numbers("mean_selected", [sorted().sum::<usize>() as f64 / selections as f64]),
        ])?;
        Ok(Outputs::new().with("counts", frequencies).with("stability", stability))
    }
}

fn is_selected(cell: Cell) -> Result<bool, Diagnostic> {
    match cell {
        Cell::Boolean(selected) => Ok(selected),
        Cell::Integer(0) | Cell::Number(0.0) => Ok(false),
        Cell::Integer(1) | Cell::Number(1.0) => Ok(true),
        _ => (cell.to_string().to_lowercase().parse())
            .map_err(|_| Diagnostic::failure(format!("`selected` must be true or false, not `{cell}`"))),
    }
}

/// The rows of `table` that equal a row of `among` on the names in `over` that `among` has.
fn matching(table: &Table, among: &Table, over: &[String]) -> Result<Table, Diagnostic> {
    let shared: Vec<&String> = over.iter().filter(|name| among.find(name).is_some()).collect();
    if shared.is_empty() {
        let message = format!("`among` has none of the names in `over`: {}", over.join(", "));
        return Err(Diagnostic::usage(message).about("among"));
    }
    let (wanted, present) = (among.groups(&shared)?, table.groups(&shared)?);
    let wanted: FxHashSet<Vec<Label>> = (0..wanted.len()).map(|group| wanted.labels(group)).collect();
    let matches: Vec<bool> = (0..present.len()).map(|group| wanted.contains(&present.labels(group))).collect();
    if !matches.contains(&true) {
        return Err(Diagnostic::failure("no selection matches a row of `among`").about("among"));
    }
    let rows = (0..).zip(&present.of_row).filter(|(_, group)| matches[**group as usize]).map(|(row, _)| row);
    Ok(table.take(&rows.collect::<Vec<u32>>()))
}
