//! Filters that score each column by itself against the class.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::crosstab::{Crosstab, Information};
use super::discrete::{Discrete, Discretizer, Training};
use crate::base::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    InfoGain,
    GainRatio,
    SymmetricalUncertainty,
    Significance(Variant),
}

/// Which formula gives the significance of a column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// That of Ahmad and Dey (2005), over the values and classes that occur.
    #[default]
    Published,
    /// WEKA's, with its three faults.
    Weka,
}

impl Filter {
    /// A score for each column.
    pub fn scores(self, training: &Training) -> Result<Vec<f64>, Diagnostic> {
        let discretizer = Discretizer::new(training);
        let class = &discretizer.class;
        discretizer.map(|column| match self {
            Self::InfoGain => Information::of(&column, class).gain(),
            Self::GainRatio => Information::of(&column, class).gain_ratio(),
            Self::SymmetricalUncertainty => Information::of(&column, class).symmetrical_uncertainty(),
            Self::Significance(Variant::Published) => significance(&Crosstab::of(&column, class)),
            Self::Significance(Variant::Weka) => weka_significance(&column, class),
        })
    }
}

/// The mean of how well the values tell the classes apart and how well the classes tell the values apart.
fn significance(table: &Crosstab) -> f64 {
    let total = table.cells.iter().sum();
    let [by_value, by_class] = discrimination(table, total, |line| line > 0.0);
    (by_value + by_class) / 2.0
}

/// WEKA pads the table with an empty row and column, truncates the running total, and halves only the second term.
fn weka_significance(column: &Discrete, class: &Discrete) -> f64 {
    let table = Crosstab::of(column, class);
    let width = table.width + 1;
    let mut cells: Vec<f64> =
        table.cells.chunks(table.width).flat_map(|row| row.iter().copied().chain([0.0])).collect();
    let padding = cells.len();
    cells.resize(padding + width, 0.0);
    if table.cells.iter().all(|&cell| cell == 0.0) {
        class.codes.iter().for_each(|&code| cells[padding + code as usize] += 1.0);
    }
    let total = cells.iter().fold(0.0, |total: f64, cell| (total + cell).trunc());
    let [by_value, by_class] = discrimination(&Crosstab { cells, width }, total, |_| true);
    by_value + by_class / 2.0
}

/// The discriminating power of the table's rows and of its columns, each averaged over the lines whose total `counts`.
fn discrimination(table: &Crosstab, total: f64, counts: impl Fn(f64) -> bool) -> [f64; 2] {
    let share = |part: f64, whole: f64| if whole == 0.0 { 0.0 } else { part / whole };
    let power = |cell, own: f64, other: f64| share(cell, own).max(share(other - cell, total - own));
    let lines = [table.row_totals(), table.column_totals()];
    let mut sums = [0.0; 2];
    for (cells, &row) in table.cells.chunks(table.width).zip(&lines[0]) {
        for (&cell, &column) in cells.iter().zip(&lines[1]).filter(|&(_, &column)| counts(row) && counts(column)) {
            sums[0] += power(cell, row, column);
            sums[1] += power(cell, column, row);
        }
    }
    let sizes = lines.map(|totals| totals.into_iter().filter(|&line| counts(line)).count());
    // One value or one class tells nothing, and its complement is only rounding.
    [0, 1].map(|side| if sizes.iter().all(|&size| size > 1) { sums[side] / sizes[side] as f64 - 1.0 } else { 0.0 })
}
