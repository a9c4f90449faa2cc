//! The `impute` stage.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outputs, Port, Ports, Stage, Task};
use crate::base::Diagnostic;
use crate::methods::data::MISSING;
use crate::methods::fill;
use crate::table::{Cell, Column, Table, Values};

/// Fills the predictors' gaps with values learned from the training rows. A category gets its most frequent label,
/// the first on ties. The target is never filled.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Impute {
    /// What fills a gap among numbers. A column with no known value gets 0.
    numeric: Average,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Average {
    /// The mean of the known values.
    #[default]
    Mean,
    /// The middle one of the known values.
    Median,
}

impl Stage for Impute {
    fn ports(&self) -> Ports {
        Ports::new(
            [Port::new("data", "A table with gaps.")],
            [
                Port::new("data", "The table with its predictors' gaps filled."),
                Port::new("fills", "The fill of each predictor, whether or not it has gaps.")
                    .columns(&["column", "value"]),
            ],
        )
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let table = task.table("data")?;
        let training = table.training_rows();
        let filled: Vec<_> = (table.columns().par_iter().with_min_len(table.columns_per_job()))
            .map(|column| if column.role.is_none() { self.fill(column, &training) } else { Ok((column.clone(), None)) })
            .collect();
        let (columns, fills): (Vec<Column>, Vec<Option<Values>>) = filled.into_iter().collect::<Result<_, _>>()?;
        let fills: Vec<Cell> = fills.iter().flatten().map(|fill| fill.cell(0)).collect();
        let fills = Table::new(vec![
            Column::texts("column", table.predictors().map(|column| &column.name)),
            Column::new("value", Values::from_cells(&fills)),
        ])?;
        Ok(Outputs::new().with("data", table.with_columns(columns)?).with("fills", fills))
    }
}

impl Impute {
    /// The filled column, and its fill as a column of one cell.
    fn fill(&self, column: &Column, training: &[u32]) -> Result<(Column, Option<Values>), Diagnostic> {
        let has_gaps = column.values.gaps() > 0;
        let (filled, fill) = if let Some(numbers) = column.values.as_numbers() {
            let fill = match self.numeric {
                Average::Mean => fill::mean(&numbers, training),
                Average::Median => fill::median(&numbers, training),
            };
            if has_gaps && !fill.is_finite() {
                // This names the infinite cell.
                column.feature()?;
            }
            let filled =
                || numbers.iter().map(|&number| if number.is_nan() { fill } else { number }).collect::<Vec<_>>();
            (has_gaps.then(|| Values::Number(filled().into())), Values::Number(vec![fill].into()))
        } else {
            let (codes, levels) = column.values.as_categories();
            let fill = if levels.is_empty() { MISSING } else { fill::mode(&codes, levels.len(), training) };
            let filled = || match &column.values {
                Values::Boolean(flags) if fill != MISSING => {
                    let fill = levels[fill as usize] == "true";
                    Values::Boolean(flags.iter().map(|flag| flag.or(Some(fill))).collect())
                }
                _ => {
                    let codes: Vec<u32> = codes.iter().map(|&code| if code == MISSING { fill } else { code }).collect();
                    Values::Category { codes: codes.into(), levels: levels.clone() }
                }
            };
            (has_gaps.then(filled), Values::Category { codes: vec![fill].into(), levels: levels.clone() })
        };
        Ok((filled.map_or_else(|| column.clone(), |values| column.with_values(values)), Some(fill)))
    }
}
