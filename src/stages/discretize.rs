//! The `discretize` stage.

use std::sync::Arc;

use arrow_buffer::ScalarBuffer;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::base::{Diagnostic, count};
use crate::methods::data::Feature;
use crate::methods::learn::folds;
use crate::methods::select::discretize::{Mdl, band, equal_frequency, equal_width, map_columns};
use crate::methods::select::search::within;
use crate::table::{Cell, Column, Role, Table, Values};

const BINS: usize = 10;

/// Turns numeric columns into bands. Cuts are learned from the rows that are not held out, and a value on a cut goes to
/// the band below.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Discretize {
    /// The columns to band, which may include the target. If absent, every numeric predictor.
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<Vec<String>>,
    /// How to find the cuts; `mdl` if neither this nor `cuts` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<Method>,
    /// How many bands `width` and `frequency` make. If absent, one for each of `labels`, or else 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    bins: Option<usize>,
    /// Your own cuts, ascending, in place of a `method`.
    #[serde(skip_serializing_if = "Option::is_none")]
    cuts: Option<Vec<f64>>,
    /// Names for the bands, from the lowest up. If absent, each is named by its interval, such as `(2.5, 3.5]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// The cuts that tell the classes apart well enough to pay for their description. There may be none.
    Mdl,
    /// Bands of equal width between the lowest value and the highest.
    Width,
    /// Bands with about the same number of rows.
    Frequency,
}

impl Stage for Discretize {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        let wrong = |parameter, message: &str| Err(Diagnostic::usage(message).about(parameter));
        let labels = self.labels.as_ref().map(Vec::len);
        let bands = match (&self.cuts, self.method) {
            (Some(_), Some(_)) => return wrong("cuts", "give either `method` or `cuts`, not both"),
            (None, None) if self.bins.is_some() => {
                return wrong("bins", "`bins` needs `method: width` or `method: frequency`");
            }
            (None, None | Some(Method::Mdl)) if labels.is_some() => {
                return wrong("labels", "`labels` needs `cuts`, `method: width` or `method: frequency`");
            }
            (None, None | Some(Method::Mdl)) => {
                (self.method, self.bins) = (Some(Method::Mdl), None);
                return Ok(());
            }
            (None, Some(_)) => {
                let bins = *self.bins.get_or_insert(labels.unwrap_or(BINS));
                within("bins", bins, 1..=100_000)?;
                bins
            }
            (Some(cuts), None) if cuts.iter().all(|cut| cut.is_finite()) && cuts.is_sorted_by(|a, b| a < b) => {
                self.bins = None;
                cuts.len() + 1
            }
            (Some(_), None) => return wrong("cuts", "`cuts` must be finite numbers in ascending order, each once"),
        };
        if let Some(labels) = labels.filter(|&labels| labels != bands) {
            return wrong("labels", &format!("`labels` has {}, for {}", count(labels, "name"), count(bands, "band")));
        }
        let mut seen = FxHashSet::default();
        match self.labels.iter().flatten().find(|&label| label.is_empty() || !seen.insert(label)) {
            Some(label) if label.is_empty() => wrong("labels", "a label is empty"),
            Some(label) => wrong("labels", &format!("two bands have the label `{label}`")),
            None => Ok(()),
        }
    }

    fn ports(&self) -> Ports {
        let outputs = [
            Port::new("data", "The table, with those columns as categories."),
            Port::new("cuts", "A row for each cut of each column.").columns(&["column", "cut"]),
        ];
        Ports::new([Port::new("data", "Any table; `mdl` needs a target.")], outputs)
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour {
            reads_columns: self.columns.clone().unwrap_or_default(),
            learns_from_target: self.method == Some(Method::Mdl),
            ..Behaviour::default()
        }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let table = task.table("data")?;
        let chosen = self.chosen(&table)?;
        let mut rows = table.training_rows();
        let target = (self.method == Some(Method::Mdl)).then(|| table.classes()).transpose()?;
        if let Some((labels, _)) = &target {
            rows = folds::labelled(labels, rows);
        }
        let mdl = target.as_ref().map(|(labels, classes)| Mdl::new(labels, classes.len(), &rows));
        task.progress.expect(chosen.len() as u64);
        let banded = map_columns(chosen.len(), table.rows(), |index| -> Result<_, Diagnostic> {
            task.progress.advance(1)?;
            let column = &table.columns()[chosen[index]];
            let values = numbers(column)?;
            let cuts = mdl.as_ref().map_or_else(|| self.unsupervised_cuts(&values, &rows), |mdl| mdl.cuts(&values));
            let codes = values.iter().map(|&value| band(&cuts, value)).collect();
            Ok((column.with_values(Values::Category { codes, levels: self.levels(column, &cuts)? }), cuts))
        });

        let (mut columns, mut all_cuts) = (table.columns().to_vec(), Vec::new());
        for (&position, banded) in chosen.iter().zip(banded) {
            let (column, cuts) = banded?;
            all_cuts.extend(cuts.into_iter().map(|cut| (&table.columns()[position].name, cut)));
            columns[position] = column;
        }
        let cuts = Table::new(vec![
            Column::texts("column", all_cuts.iter().map(|&(name, _)| name)),
            Column::numbers("cut", all_cuts.iter().map(|&(_, cut)| cut)),
        ])?;
        Ok(Outputs::new().with("data", table.with_columns(columns)?).with("cuts", cuts))
    }
}

impl Discretize {
    /// The positions of the columns to band.
    fn chosen(&self, table: &Table) -> Result<Vec<usize>, Diagnostic> {
        let named: FxHashSet<&str> = self.columns.iter().flatten().map(String::as_str).collect();
        for name in self.columns.iter().flatten() {
            if table.column(name)?.role == Some(Role::Target) && self.method == Some(Method::Mdl) {
                return Err(Diagnostic::usage(format!(
                    "`mdl` cuts against the target, so it cannot band `{name}` itself"
                ))
                .about(name)
                .help("give `cuts`, or use `method: width` or `method: frequency`"));
            }
        }
        let is_chosen = |column: &Column| match self.columns {
            Some(_) => named.contains(column.name.as_str()),
            None => column.role.is_none() && column.values.is_numeric(),
        };
        Ok((0..table.columns().len()).filter(|&position| is_chosen(&table.columns()[position])).collect())
    }

    fn unsupervised_cuts(&self, values: &[f64], rows: &[u32]) -> Vec<f64> {
        let (values, bins) = (rows.iter().map(|&row| values[row as usize]), self.bins.unwrap_or(BINS));
        match &self.cuts {
            Some(cuts) => cuts.clone(),
            None if self.method == Some(Method::Width) => equal_width(values, bins),
            None => equal_frequency(values, bins),
        }
    }

    fn levels(&self, column: &Column, cuts: &[f64]) -> Result<Arc<[String]>, Diagnostic> {
        match &self.labels {
            None => Ok(intervals(cuts)),
            Some(labels) if labels.len() == cuts.len() + 1 => Ok(labels.as_slice().into()),
            Some(labels) => {
                let (name, bands) = (&column.name, count(cuts.len() + 1, "band"));
                Err(Diagnostic::failure(format!(
                    "the values of `{name}` make only {bands}, for {} labels",
                    labels.len()
                ))
                .about("labels")
                .help("give `cuts`, or fewer labels"))
            }
        }
    }
}

fn numbers(column: &Column) -> Result<ScalarBuffer<f64>, Diagnostic> {
    match column.feature()?.0 {
        Feature::Numeric(values) => Ok(values),
        Feature::Nominal { .. } => {
            Err(Diagnostic::usage(format!("column `{}` is not numeric, so it cannot be banded", column.name))
                .about(&column.name))
        }
    }
}

/// Each band's interval. The ends have 12 digits, which hides a midpoint's rounding, unless two would then look alike.
fn intervals(cuts: &[f64]) -> Arc<[String]> {
    let short: Vec<f64> = cuts.iter().map(|&cut| format!("{cut:.11e}").parse().unwrap_or(cut)).collect();
    let shown = if short.is_sorted_by(|a, b| a < b) { &short } else { cuts };
    let ends: Vec<String> = shown.iter().map(|&cut| Cell::Number(cut).to_string()).collect();
    let starts = std::iter::once("-inf").chain(ends.iter().map(String::as_str));
    let closes = ends.iter().map(|end| format!("{end}]")).chain(["inf)".to_owned()]);
    starts.zip(closes).map(|(start, close)| format!("({start}, {close}")).collect()
}
