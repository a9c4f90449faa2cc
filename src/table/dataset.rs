//! A table as the methods see it: predictors and a class, as plain columns.

use std::sync::Arc;

use arrow_buffer::ScalarBuffer;
use rayon::prelude::*;

use super::{Column, Role, Table};
use crate::base::Diagnostic;
use crate::methods::data::{Dataset, Feature};

/// The most classes that a target may have.
pub const MAX_CLASSES: usize = 1000;
/// A numeric target counts as classes if it has at most this many values, all whole.
pub const MAX_NUMERIC_CLASSES: usize = 20;

/// A [`Dataset`] with the names that its codes stand for.
#[derive(Clone, Debug)]
pub struct NamedDataset {
    pub data: Dataset,
    /// One for each feature.
    pub columns: Vec<String>,
    /// One for each feature; empty for a numeric one.
    pub levels: Vec<Arc<[String]>>,
    pub classes: Arc<[String]>,
}

impl Table {
    /// Every row, held out or not, with the predictors in table order.
    pub fn dataset(&self) -> Result<NamedDataset, Diagnostic> {
        let (labels, classes) = self.classes()?;
        let predictors: Vec<&Column> = self.predictors().collect();
        let features: Vec<_> =
            predictors.par_iter().with_min_len(self.columns_per_job()).map(|c| c.feature()).collect();
        let (features, levels) = features.into_iter().collect::<Result<_, _>>()?;
        let columns = predictors.iter().map(|column| column.name.clone()).collect();
        Ok(NamedDataset { data: Dataset { features, labels, classes: classes.len() }, columns, levels, classes })
    }

    /// The target's codes and the names of its classes.
    pub fn classes(&self) -> Result<(ScalarBuffer<u32>, Arc<[String]>), Diagnostic> {
        let target = self.with_role(Role::Target).ok_or_else(|| {
            Diagnostic::usage("the table has no target").help("name the class column in `read`, as `target: NAME`")
        })?;
        let (labels, classes) = target.values.as_categories();
        let (name, count) = (&target.name, classes.len());
        if let Some(numbers) = target.values.as_numbers()
            && (count > MAX_NUMERIC_CLASSES || numbers.iter().any(|number| !number.is_nan() && number.fract() != 0.0))
        {
            return Err(Diagnostic::usage(format!("the target `{name}` is a number with {count} values, not a class"))
                .help("band it with a `discretize` stage, or read it as a category with `types`"));
        }
        if count > MAX_CLASSES {
            return Err(Diagnostic::usage(format!(
                "the target `{name}` has {count} classes; the limit is {MAX_CLASSES}"
            )));
        }
        Ok((labels, classes))
    }
}

impl Column {
    /// This column as a predictor, and its levels if it is nominal.
    pub fn feature(&self) -> Result<(Feature, Arc<[String]>), Diagnostic> {
        if !self.values.is_numeric() {
            let (codes, levels) = self.values.as_categories();
            return Ok((Feature::Nominal { codes, levels: levels.len() }, levels));
        }
        let numbers = self.values.as_numbers().unwrap_or_default();
        match numbers.iter().position(|number| number.is_infinite()) {
            None => Ok((Feature::Numeric(numbers), Arc::default())),
            Some(row) => Err(Diagnostic::failure(format!("column `{}` is infinite in row {}", self.name, row + 1))
                .help(
                    "read it as missing with `missing: [inf, -inf]` in `read`, or leave the column out with `ignore`",
                )),
        }
    }
}
