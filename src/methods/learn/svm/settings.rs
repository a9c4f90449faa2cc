//! The SVM's settings, as a workflow writes them.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// No setting may be further from 1 than this factor, which keeps every sum in the solver finite.
const EXTREME: f64 = 1e20;

/// A support vector machine (libsvm's C-SVC). It fills gaps with each training set's means and modes.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Svm {
    /// How alike two rows x and y are.
    pub kernel: Shape,
    /// The cost of a training row on the wrong side of the margin. Higher values fit the training rows more closely.
    pub c: Positive,
    /// The kernel's scale. By default, 1 over the number of columns, where a nominal column with more than two values
    /// counts once for each.
    pub gamma: Option<Positive>,
    /// The power of the polynomial kernel.
    pub degree: NonZeroU32,
    /// The constant in the polynomial and sigmoid kernels.
    pub coef0: Bounded,
    /// Maps each numeric column to [0, 1] by its range in the training rows. `false` gives WEKA's default.
    pub scale: bool,
    /// Estimates class probabilities, at about five times the cost. Without it, the predicted class gets 1.
    pub probability: bool,
    /// Training ends when no pair of rows breaks the conditions of an optimum by this much.
    pub tolerance: Positive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Kernel")]
pub enum Shape {
    /// exp(-gamma |x - y|²)
    #[default]
    Rbf,
    /// x·y
    Linear,
    /// (gamma x·y + coef0) to the power `degree`
    #[serde(alias = "poly")]
    Polynomial,
    /// tanh(gamma x·y + coef0)
    Sigmoid,
}

impl Default for Svm {
    fn default() -> Self {
        Self {
            kernel: Shape::Rbf,
            c: Positive(1.0),
            gamma: None,
            degree: const { NonZeroU32::new(3).unwrap() },
            coef0: Bounded(0.0),
            scale: true,
            probability: false,
            tolerance: Positive(0.001),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
#[schemars(inline)]
pub struct Positive(f64);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
#[schemars(inline)]
pub struct Bounded(f64);

fn within(number: f64, lowest: f64) -> Result<f64, String> {
    match (lowest..=EXTREME).contains(&number) {
        true => Ok(number),
        false => Err(format!("expected a number from {lowest:e} to {EXTREME:e}, found `{number:?}`")),
    }
}

impl TryFrom<f64> for Positive {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        within(number, 1.0 / EXTREME).map(Self)
    }
}

impl TryFrom<f64> for Bounded {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        within(number, -EXTREME).map(Self)
    }
}

impl From<Positive> for f64 {
    fn from(number: Positive) -> Self {
        number.0
    }
}

impl From<Bounded> for f64 {
    fn from(number: Bounded) -> Self {
        number.0
    }
}
