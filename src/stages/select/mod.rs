//! The `select` stage: its parameters, and which of them go together.

mod outputs;
mod selection;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::base::Diagnostic;
use crate::methods::learn::{Classifier, FoldCount, Metric};
use crate::methods::select::evaluate::{Filter, Repetition, Variant};
use crate::methods::select::search::{Search, within};
use selection::Selection;

const FOLDS: FoldCount = FoldCount::Count(5);

/// Chooses the predictors that best tell the classes apart, from the rows that are not held out.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Select {
    /// How subsets of columns are tried.
    search: Search,
    /// How they are scored. If absent: `wrapper` when a `learner` is named, else `info_gain` for `ranker`, else `cfs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    evaluator: Option<Evaluator>,
    /// The wrapper's learner; `c45` if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    learner: Option<Classifier>,
    /// What the wrapper measures; `accuracy` if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    metric: Option<Metric>,
    /// The wrapper's folds; 5 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    folds: Option<FoldCount>,
}

/// How a subset, or with `ranker` a single column, is scored. Higher is better.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Evaluator {
    /// Favours columns that correlate with the class and not with each other.
    Cfs {
        /// After the search, add each column that is closer to the class than to any column chosen.
        #[serde(default = "on")]
        locally_predictive: bool,
    },
    /// The share of rows that have the majority class of the rows with the same values.
    Consistency,
    /// The `metric` of the `learner` in cross-validation; RMSE is negated. With `ranker`, the gain over using no column.
    Wrapper(Repetition),
    /// For `ranker`: the bits of information that a column gives about the class.
    InfoGain,
    /// For `ranker`: the information gain over the column's own entropy.
    GainRatio,
    /// For `ranker`: the information gain over the mean of the column's and the class's entropies.
    SymmetricalUncertainty,
    /// For `ranker`: how well the column's values and the classes tell each other apart.
    Significance {
        /// Which formula to use.
        #[serde(default)]
        variant: Variant,
    },
}

fn on() -> bool {
    true
}

impl Evaluator {
    /// `Some` for those that score only single columns.
    fn filter(self) -> Option<Filter> {
        match self {
            Self::Cfs { .. } | Self::Consistency | Self::Wrapper(_) => None,
            Self::InfoGain => Some(Filter::InfoGain),
            Self::GainRatio => Some(Filter::GainRatio),
            Self::SymmetricalUncertainty => Some(Filter::SymmetricalUncertainty),
            Self::Significance { variant } => Some(Filter::Significance(variant)),
        }
    }
}

impl Select {
    fn evaluator(&self) -> Evaluator {
        self.evaluator.unwrap_or(match self.search {
            _ if self.learner.is_some() => Evaluator::Wrapper(Repetition::default()),
            Search::Ranker(_) => Evaluator::InfoGain,
            _ => Evaluator::Cfs { locally_predictive: on() },
        })
    }

    fn check_pair(&self) -> Result<(), Diagnostic> {
        let (ranks, evaluator) = (matches!(self.search, Search::Ranker(_)), self.evaluator());
        let (problem, help) = match evaluator {
            Evaluator::Cfs { .. } | Evaluator::Consistency if ranks => (
                "scores subsets of columns",
                "`ranker` takes `info_gain`, `gain_ratio`, `symmetrical_uncertainty`, `significance` or `wrapper`",
            ),
            _ if !ranks && evaluator.filter().is_some() => {
                ("scores single columns", "use `search: ranker`, or the evaluator `cfs`, `consistency` or `wrapper`")
            }
            _ => return Ok(()),
        };
        let (search, evaluator) = (choice_name(&self.search), choice_name(&evaluator));
        let message = format!("the search `{search}` cannot use the evaluator `{evaluator}`, which {problem}");
        Err(Diagnostic::usage(message).about(evaluator).help(help))
    }
}

fn choice_name(choice: &impl Serialize) -> String {
    match serde_json::to_value(choice) {
        Ok(serde_json::Value::String(name)) => name,
        Ok(serde_json::Value::Object(entry)) => entry.into_iter().map(|(name, _)| name).collect(),
        _ => String::new(),
    }
}

impl Stage for Select {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        self.check_pair()?;
        let evaluator = *self.evaluator.insert(self.evaluator());
        if let Evaluator::Wrapper(Repetition { repeats, threshold }) = evaluator {
            within("repeats", repeats, 1..=1000)?;
            within("threshold", threshold, 0.0..=1.0)?;
            self.learner.get_or_insert_default();
            self.metric.get_or_insert_default();
            self.folds.get_or_insert(FOLDS);
        } else {
            (self.learner, self.metric, self.folds) = (None, None, None);
        }
        self.search.settle(self.folds.is_some())
    }

    fn ports(&self) -> Ports {
        Ports::new([Port::new("data", "A table with a target.")], outputs::ports())
    }

    fn behaviour(&self) -> Behaviour {
        let (wraps, runs) = (matches!(self.evaluator(), Evaluator::Wrapper(_)), self.search.runs());
        Behaviour {
            learns_from_target: true,
            uses_seed: wraps || self.search.budget().is_some(),
            heavy: wraps || runs > 1,
            pieces: if runs > 1 { runs } else { 0 },
            ..Behaviour::default()
        }
    }

    fn run_piece(&self, task: &Task, index: usize) -> Result<String, Diagnostic> {
        Selection::new(self, task, &task.table("data")?)?.piece(index)
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let table = task.table("data")?;
        let outcome = Selection::new(self, task, &table)?.run()?;
        outputs::tables(&table.predictors().map(|column| column.name.as_str()).collect::<Vec<_>>(), &outcome)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Read};

    use super::*;
    use crate::base::{Digest, Progress};
    use crate::methods::random::JavaRandom;
    use crate::stages::{Host, Input, Part};
    use crate::table::{Column, Role, Table};

    /// Serves one table, and the pieces that it is given.
    struct Node(Table, Vec<Option<String>>);

    impl Host for Node {
        fn load(&self, _: &Digest) -> Result<Table, Diagnostic> {
            Ok(self.0.clone())
        }

        fn open(&self, _: &str) -> io::Result<Box<dyn Read + Send + '_>> {
            Err(io::ErrorKind::NotFound.into())
        }

        fn piece(&self, index: usize) -> Option<String> {
            self.1.get(index).cloned().flatten()
        }

        fn note(&self, _: String) {}
    }

    #[test]
    fn runs_computed_ahead_are_used_and_change_nothing() {
        let mut random = JavaRandom::new(1);
        let mut column = |name: String| Column::counts(name, (0..40).map(|_| random.below(3)));
        let mut columns: Vec<Column> = (0..8).map(|number| column(format!("x{number}"))).collect();
        columns.push(column("class".into()).with_role(Role::Target));
        let table = Table::new(columns).unwrap();
        let search = serde_json::json!({"enora": {"population": 6, "generations": 2, "runs": 3}});
        let parameters = serde_json::json!({"search": search, "learner": {"c45": {}}, "metric": "rmse"});
        let stage: Select = serde_json::from_value(parameters).unwrap();

        let parts = vec![Part { labels: Vec::new(), digest: table.digest() }];
        let (inputs, progress) = (&[Input { name: "data".into(), axes: Vec::new(), parts }], &Progress::default());
        let alone = Node(table.clone(), Vec::new());
        let task = Task { inputs, over: &[], seed: 1, folder: "".as_ref(), progress, host: &alone };
        let digests = |host| -> Vec<Digest> {
            stage.run(&Task { host, ..task }).unwrap().0.iter().map(|output| output.table.digest()).collect()
        };
        let helped = Node(table, vec![stage.run_piece(&task, 0).ok(), None, stage.run_piece(&task, 2).ok()]);
        let before = progress.position().0;
        let found = digests(&helped);
        assert_eq!(progress.position().0 - before, 6 * 3);
        assert_eq!(found, digests(&alone));
    }
}
