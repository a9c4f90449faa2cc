//! The tables that `select` makes of a search's outcome.

use crate::base::Diagnostic;
use crate::methods::select::Scored;
use crate::methods::select::search::Outcome;
use crate::stages::{Outputs, Port};
use crate::table::{Column, Table};

pub fn ports() -> [Port; 4] {
    [
        Port::new("columns", "Every predictor, and whether it is selected.").columns(&["column", "selected"]),
        Port::new(
            "summary",
            "The selection's merit and size, and the number and mean size of the distinct subsets scored.",
        )
        .columns(&["merit", "selected", "evaluations", "mean_size"]),
        Port::new("ranking", "Each column's score alone, best first. Only `ranker` and `linear_forward` fill it.")
            .columns(&["column", "score"]),
        Port::new("front", "The subsets scored that no other beats on both size and merit. `ranker` leaves it empty.")
            .columns(&["size", "merit", "columns"]),
    ]
}

/// `names` are the predictors'.
pub fn tables(names: &[&str], outcome: &Outcome) -> Result<Outputs, Diagnostic> {
    let Outcome { best, front, effort, ranking } = outcome;
    let listed = |member: &Scored| member.subset.iter().map(|at| names[at as usize]).collect::<Vec<_>>().join(";");
    let columns = vec![
        Column::texts("column", names),
        Column::booleans("selected", (0..names.len() as u32).map(|column| best.subset.contains(column))),
    ];
    let summary = vec![
        Column::numbers("merit", [best.merit]),
        Column::counts("selected", [best.subset.len()]),
        Column::counts("evaluations", [effort.subsets]),
        Column::numbers("mean_size", [effort.columns as f64 / effort.subsets.max(1) as f64]),
    ];
    let ranking = vec![
        Column::texts("column", ranking.iter().map(|&(column, _)| names[column as usize])),
        Column::numbers("score", ranking.iter().map(|&(_, score)| score)),
    ];
    let front = vec![
        Column::counts("size", front.members().iter().map(|member| member.subset.len())),
        Column::numbers("merit", front.members().iter().map(|member| member.merit)),
        Column::texts("columns", front.members().iter().map(listed)),
    ];
    let mut tables = ports().into_iter().zip([columns, summary, ranking, front]);
    tables.try_fold(Outputs::new(), |outputs, (port, columns)| Ok(outputs.with(&port.name, Table::new(columns)?)))
}
