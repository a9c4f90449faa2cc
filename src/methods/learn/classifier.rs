//! The choice of a learner, as `classifier` and `learner` parameters write it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Learner;
use super::c45::C45;
use super::forest::Forest;
use super::majority::Majority;
use super::svm::Svm;
use super::tune::Tunable;

/// A learning algorithm and its settings.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Classifier {
    /// A pruned decision tree: Quinlan's C4.5, which WEKA calls J48.
    C45(Tunable<C45>),
    /// A random forest.
    Forest(Tunable<Forest>),
    /// A support vector machine.
    Svm(Tunable<Svm>),
    /// The most frequent class, as a baseline.
    Majority(Tunable<Majority>),
}

impl Default for Classifier {
    fn default() -> Self {
        Self::C45(Tunable::default())
    }
}

impl Classifier {
    pub fn learner(&self) -> Arc<dyn Learner> {
        match self {
            Self::C45(settings) => settings.learner(),
            Self::Forest(settings) => settings.learner(),
            Self::Svm(settings) => settings.learner(),
            Self::Majority(settings) => settings.learner(),
        }
    }
}
