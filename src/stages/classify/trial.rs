//! Fits one model, and keeps only what the outputs need of it.

use std::sync::Arc;

use rayon::prelude::*;

use super::rules;
use crate::base::Diagnostic;
use crate::methods::data::MISSING;
use crate::methods::learn::{Classifier, Fold};
use crate::stages::Task;
use crate::stages::script::{Fit, OutsideClassifier};
use crate::table::{Label, NamedDataset, Table};

/// Folds run side by side until their tables add up to this. A fit on a larger table fills the cores by itself.
pub const BATCH_BYTES: usize = 256 << 20;
/// Less than this is not worth handing to another thread.
const JOB_BYTES: usize = 4 << 10;

/// A table to learn from, with only the predictors that are to be used.
pub struct Problem {
    table: Table,
    pub named: NamedDataset,
    /// Its label, if it is one fold of a split.
    pub fold: Option<Label>,
}

/// One model to fit and to try.
pub struct Case<'a> {
    pub problem: &'a Problem,
    pub fold: Fold,
    pub repeat: usize,
    pub label: Option<Label>,
    pub with_rules: bool,
}

/// What one model predicted.
pub struct Trial {
    pub repeat: usize,
    pub fold: Option<Label>,
    pub classes: Arc<[String]>,
    /// Each predicted row's number and actual class.
    pub rows: Vec<u32>,
    pub labels: Vec<u32>,
    pub probabilities: Vec<f64>,
    /// `None` if a plugin does not tell.
    pub size: Option<u64>,
    pub tuned: Option<String>,
    pub rules: Option<Table>,
}

pub struct Trials {
    /// In order of repeat.
    pub scored: Vec<Trial>,
    /// After a cross-validation: the model of all rows, which predicted those without a target.
    pub whole: Option<Trial>,
}

impl Problem {
    pub fn new(table: Table, fold: Option<Label>) -> Result<Self, Diagnostic> {
        Ok(Self { named: table.dataset()?, table, fold })
    }

    /// Whether nothing has split it.
    pub fn is_whole(&self) -> bool {
        self.fold.is_none() && self.table.held_out().is_none()
    }

    pub fn has_copies(&self) -> bool {
        self.table.copies().is_some()
    }

    pub fn bytes(&self) -> usize {
        8 * self.table.rows() * (self.named.columns.len() + 1)
    }

    /// The rows to learn from and to predict, as the table marks them.
    pub fn held_out(&self) -> Result<Fold, Diagnostic> {
        let place = self.fold.as_ref().map_or_else(String::new, |fold| format!(" in fold {fold}"));
        if self.table.held_out().is_none() {
            return Err(Diagnostic::failure(format!("the data has folds, but no rows are marked as held out{place}"))
                .help("a stage below the `split` dropped the marks; a script must write `_held_out` back"));
        }
        let train = self.table.training_rows();
        if train.iter().all(|&row| self.named.data.labels[row as usize] == MISSING) {
            return Err(Diagnostic::failure(format!("there is no row with a target to learn from{place}")));
        }
        Ok(Fold { train, test: self.table.held_out_rows() })
    }
}

impl Case<'_> {
    /// Learns from the fold's training rows and predicts its test rows.
    pub fn attempt(&self, classifier: &Classifier, task: &Task) -> Result<Trial, Diagnostic> {
        task.progress.advance(0)?;
        let named = &self.problem.named;
        let model = classifier.learner().fit(&named.data, &self.fold.train, task.seed);
        let rules = self.with_rules.then(|| model.rules()).flatten();
        let rules = rules.map(|rules| rules::table(&rules, named)).transpose()?;
        let probabilities = model.predict(&named.data, &self.fold.test);
        task.progress.advance(1)?;
        Ok(Trial { rules, ..self.trial(probabilities, Some(model.size()), model.tuned().map(str::to_owned)) })
    }

    fn trial(&self, probabilities: Vec<f64>, size: Option<u64>, tuned: Option<String>) -> Trial {
        let Problem { table, named, .. } = self.problem;
        Trial {
            repeat: self.repeat,
            fold: self.label.clone(),
            classes: named.classes.clone(),
            rows: self.fold.test.iter().map(|&row| table.row_number(row as usize)).collect(),
            labels: self.fold.test.iter().map(|&row| named.data.labels[row as usize]).collect(),
            probabilities,
            size,
            tuned,
            rules: None,
        }
    }
}

/// Has a plugin make `count` trials together.
pub fn by_plugin<'a>(
    plugin: &OutsideClassifier,
    task: &Task,
    count: usize,
    case: impl Fn(usize) -> Result<Case<'a>, Diagnostic>,
) -> Result<Vec<Trial>, Diagnostic> {
    let fit = |index| case(index).map(|case| Fit { table: case.problem.table.clone(), fold: case.fold });
    let answers = plugin.predict(task, count, &fit)?.into_iter().enumerate();
    task.progress.advance(count as u64)?;
    answers.map(|(index, answer)| Ok(case(index)?.trial(answer.probabilities, answer.size, answer.tuned))).collect()
}

/// Makes `count` trials on tables of `bytes` each, in parallel as far as memory allows. The first error is reported.
pub fn each(
    count: usize,
    bytes: usize,
    attempt: impl Fn(usize) -> Result<Trial, Diagnostic> + Sync,
) -> Result<Vec<Trial>, Diagnostic> {
    let (together, mut trials) = (BATCH_BYTES.div_ceil(bytes.max(1)), Vec::with_capacity(count));
    for first in (0..count).step_by(together) {
        let batch = (first..count.min(first + together)).into_par_iter().with_min_len(JOB_BYTES.div_ceil(bytes.max(1)));
        for trial in batch.map(&attempt).collect::<Vec<_>>() {
            trials.push(trial?);
        }
    }
    Ok(trials)
}
