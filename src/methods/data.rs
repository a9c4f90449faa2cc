//! The plain columns that methods compute on. They share memory with the tables they come from.

use arrow_buffer::ScalarBuffer;

/// The code of a missing category or class.
pub const MISSING: u32 = u32::MAX;

/// One predictor. Cloning shares the values.
#[derive(Clone, Debug)]
pub enum Feature {
    /// Finite values, and NaN for a missing one.
    Numeric(ScalarBuffer<f64>),
    /// Codes below `levels`, or [`MISSING`]. A declared level need not occur.
    Nominal { codes: ScalarBuffer<u32>, levels: usize },
}

/// Predictors and a class for each row.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub features: Vec<Feature>,
    /// Codes below `classes`, or [`MISSING`] for a row that can be predicted but not learned from.
    pub labels: ScalarBuffer<u32>,
    /// Declared classes, whether or not they occur.
    pub classes: usize,
}

impl Feature {
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numeric(values) => values[row].is_nan(),
            Self::Nominal { codes, .. } => codes[row] == MISSING,
        }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        match self {
            Self::Numeric(values) => Self::Numeric(take(values, rows)),
            Self::Nominal { codes, levels } => Self::Nominal { codes: take(codes, rows), levels: *levels },
        }
    }
}

impl Dataset {
    pub fn rows(&self) -> usize {
        self.labels.len()
    }

    /// A copy of these rows, in this order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let features = self.features.iter().map(|feature| feature.take(rows)).collect();
        Self { features, labels: take(&self.labels, rows), classes: self.classes }
    }

    /// These columns, in this order, without a copy.
    pub fn project(&self, columns: &[u32]) -> Self {
        let features = columns.iter().map(|&column| self.features[column as usize].clone()).collect();
        Self { features, labels: self.labels.clone(), classes: self.classes }
    }
}

/// The values at `rows`, in that order.
pub fn take<T: arrow_buffer::ArrowNativeType>(values: &[T], rows: &[u32]) -> ScalarBuffer<T> {
    rows.iter().map(|&row| values[row as usize]).collect::<Vec<T>>().into()
}
