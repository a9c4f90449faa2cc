//! One task of `select`: builds the evaluator from the training rows, and hands it to the search.

use std::sync::Arc;

use arrow_buffer::ScalarBuffer;

use super::{Evaluator as Choice, FOLDS, Select};
use crate::base::{Diagnostic, Hasher};
use crate::methods::data::Feature;
use crate::methods::learn::{FoldCount, folds};
use crate::methods::select::Evaluator;
use crate::methods::select::evaluate::{Cfs, Consistency, Protocol, Repetition, Training, Wrapper};
use crate::methods::select::search::{Outcome, Ranker, Search};
use crate::stages::{Stage, Task};
use crate::table::{Column, Table};

/// The most pairs of a value and a class for `significance`, and of a row and a fold for a wrapper.
const MAX_CELLS: usize = 1 << 27;

pub struct Selection<'a> {
    stage: &'a Select,
    task: &'a Task<'a>,
    table: &'a Table,
    predictors: Vec<&'a Column>,
    labels: ScalarBuffer<u32>,
    classes: usize,
    /// The training rows that have a class.
    rows: Vec<u32>,
}

impl<'a> Selection<'a> {
    pub fn new(stage: &'a Select, task: &'a Task<'a>, table: &'a Table) -> Result<Self, Diagnostic> {
        let (labels, classes) = table.classes()?;
        let rows = folds::labelled(&labels, table.training_rows());
        let Some(first) = rows.first().map(|&row| labels[row as usize]) else {
            return Err(Diagnostic::failure("no training row has a target, so there is nothing to select columns for"));
        };
        if rows.iter().all(|&row| labels[row as usize] == first) {
            let class = &classes[first as usize];
            return Err(Diagnostic::failure(format!("the target has only one class, `{class}`, in the training rows"))
                .help("selecting columns needs rows of at least two classes"));
        }
        Ok(Self { stage, task, table, predictors: table.predictors().collect(), labels, classes: classes.len(), rows })
    }

    pub fn run(&self) -> Result<Outcome, Diagnostic> {
        let outcome = match &self.stage.search {
            Search::Ranker(ranker) => self.rank(ranker)?,
            _ => self.search()?,
        };
        if outcome.best.subset.is_empty() {
            self.task.note("no column was selected");
        }
        Ok(outcome)
    }

    /// One run of the search by itself, as the text that [`Self::run`] takes in its place.
    pub fn piece(&self, run: usize) -> Result<String, Diagnostic> {
        let outcome = self.stage.search.run_one(run, &*self.evaluator()?, self.task.seed, self.task.progress)?;
        serde_json::to_string(&outcome).map_err(|error| Diagnostic::failure(error.to_string()))
    }

    fn rank(&self, ranker: &Ranker) -> Result<Outcome, Diagnostic> {
        if let Some(filter) = self.stage.evaluator().filter() {
            return Ok(ranker.rank(&self.learn(|training| filter.scores(training))?));
        }
        let mut outcome = ranker.rank(&self.wrapper(None)?.gains(self.task.progress)?);
        // The empty subset was scored too.
        outcome.effort.add(1, 0);
        Ok(outcome)
    }

    fn search(&self) -> Result<Outcome, Diagnostic> {
        // Made first, so that impossible folds fail before the search and not after it.
        let final_folds = self.stage.search.budget().and_then(|budget| budget.final_folds);
        let judge = final_folds.map(|folds| self.wrapper(Some(folds))).transpose()?;
        let evaluator = self.evaluator()?;
        let pieces = 0..self.stage.behaviour().pieces;
        let ahead: Vec<_> = pieces.map(|run| serde_json::from_str(&self.task.host.piece(run)?).ok()).collect();
        let runs = self.stage.search.run_all(&ahead, &*evaluator, self.task.seed, self.task.progress)?;
        let outcome = Outcome::combine(runs, judge.as_ref().map(|judge| judge as &dyn Evaluator));
        let mut outcome = outcome.ok_or_else(|| Diagnostic::usage("`runs` is 0"))?;
        evaluator.complete(&mut outcome.best.subset);
        Ok(outcome)
    }

    fn evaluator(&self) -> Result<Box<dyn Evaluator>, Diagnostic> {
        Ok(match self.stage.evaluator() {
            Choice::Cfs { locally_predictive } => {
                Box::new(self.learn(Cfs::new)?.locally_predictive(locally_predictive))
            }
            Choice::Consistency => Box::new(self.learn(Consistency::new)?),
            _ => Box::new(self.wrapper(None)?),
        })
    }

    /// Gives a filter the training rows.
    fn learn<T>(&self, filter: impl FnOnce(&Training) -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
        let Self { labels, classes, rows, predictors, task, .. } = self;
        let feature = &|column: usize| self.feature(predictors[column]);
        filter(&Training {
            columns: predictors.len(),
            feature,
            labels,
            classes: *classes,
            rows,
            progress: task.progress,
        })
    }

    fn feature(&self, column: &Column) -> Result<Feature, Diagnostic> {
        let ((feature, levels), classes) = (column.feature()?, self.classes);
        if matches!(self.stage.evaluator(), Choice::Significance { .. }) && levels.len() * classes > MAX_CELLS {
            let (name, levels) = (&column.name, levels.len());
            return Err(Diagnostic::failure(format!(
                "column `{name}` has {levels} values, too many for `significance` against {classes} classes"
            ))
            .help("leave the column out with `ignore` in `read`, or with a `filter` stage"));
        }
        Ok(feature)
    }

    /// A wrapper on these `folds`, or else on the stage's.
    fn wrapper(&self, folds: Option<FoldCount>) -> Result<Wrapper, Diagnostic> {
        let rows = self.rows.len();
        let wanted = folds.or(self.stage.folds).unwrap_or(FOLDS);
        let folds = wanted.of(rows);
        if rows.saturating_mul(folds) > MAX_CELLS {
            return Err(Diagnostic::failure(format!("{folds} folds of {rows} rows are too many for a wrapper"))
                .help(format!("use at most {} folds", (MAX_CELLS / rows).max(2))));
        }
        if matches!(wanted, FoldCount::Count(count) if count > rows) {
            self.task.note(format!("there are only {rows} training rows, so the wrapper leaves one out at a time"));
        }
        let all = self.table.dataset()?.data;
        let data = Arc::new(if rows == all.rows() { all } else { all.take(&self.rows) });
        let classifier = self.stage.learner.clone().unwrap_or_default();
        let mut identity = Hasher::new("wrapper");
        for part in self.task.inputs.iter().flat_map(|input| &input.parts) {
            identity.digest(&part.digest);
        }
        identity.bytes(serde_json::to_vec(&classifier).map_err(|error| Diagnostic::usage(error.to_string()))?);
        let repetition = match self.stage.evaluator() {
            Choice::Wrapper(repetition) => repetition,
            _ => Repetition::default(),
        };
        let (identity, learner, seed) = (identity.finish(), classifier.learner(), self.task.seed);
        let protocol = Protocol { identity, data, learner, folds, seed, repetition };
        Ok(Wrapper::new(protocol, self.stage.metric.unwrap_or_default()))
    }
}
