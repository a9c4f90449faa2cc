//! The `split` stage.

use std::num::NonZeroUsize;

use arrow_buffer::BooleanBufferBuilder;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Behaviour, Outputs, Port, Ports, Stage, Task};
use crate::base::{Diagnostic, count};
use crate::methods::data::MISSING;
use crate::methods::groups;
use crate::methods::learn::folds::{FoldCount, Plan};
use crate::methods::random::JavaRandom;
use crate::table::{Column, Label, Role, Table};

/// Each branch is a table of its own in the cache.
const MAX_BRANCHES: usize = 20_000;

/// Cross-validation: a branch for each fold, numbered from 1, in which that fold's rows are held out. Folds are
/// stratified if the target is a class, and are WEKA's for the same seed. Rows that are held out already are left out.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Split {
    /// How many folds, or `leave_one_out`. There are never more than rows, or groups.
    folds: FoldCount,
    /// How often to draw the folds anew. Above 1 it adds the axis `repeat`.
    repeats: NonZeroUsize,
    /// A column whose equal values stay in one fold, such as a patient. It stops being a predictor.
    group: Option<String>,
}

impl Default for Split {
    fn default() -> Self {
        Self { folds: FoldCount::Count(10), repeats: NonZeroUsize::MIN, group: None }
    }
}

impl Stage for Split {
    fn ports(&self) -> Ports {
        Ports::new(
            [Port::new("data", "The table to split.")],
            [Port::new("data", "The table, for each `fold` and `repeat`, with that fold's rows held out.")],
        )
    }

    fn behaviour(&self) -> Behaviour {
        let expected_branches = match self.folds {
            FoldCount::Count(folds) => self.on_axes(folds, self.repeats.get()),
            FoldCount::LeaveOneOut => Vec::new(),
        };
        Behaviour {
            fans_out: self.on_axes("fold".to_owned(), "repeat".to_owned()),
            expected_branches,
            holds_out: true,
            uses_seed: self.folds != FoldCount::LeaveOneOut,
            reads_columns: self.group.iter().cloned().collect(),
            ..Behaviour::default()
        }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let mut table = task.table("data")?;
        if table.held_out().is_some() {
            table = table.take(&table.training_rows());
        }
        let rows = 0..table.rows() as u32;
        let (members, unit) = match &self.group {
            Some(name) => {
                let codes = table.column(name)?.values.as_categories().0;
                table = set_aside(&table, name)?;
                (Some(groups::members(&codes, rows.clone())), "group")
            }
            None => (table.copies().inspect(|_| task.note("the copies of a row stay in one fold")), "row"),
        };
        let units = members.as_ref().map_or(table.rows(), Vec::len);
        let folds = self.count_folds(units, unit, task)?;
        let labels = table.classes().map_or_else(|_| vec![0; table.rows()].into(), |(labels, _)| labels);

        let (mut outputs, mut random) = (Outputs::new(), JavaRandom::new(task.seed));
        for repeat in 1..=self.repeats.get() {
            let tests = match (&members, self.folds) {
                (Some(members), FoldCount::LeaveOneOut) => members.clone(),
                (Some(members), _) => groups::deal(members, &labels, folds, &mut random),
                (None, FoldCount::LeaveOneOut) => rows.clone().map(|row| vec![row]).collect(),
                (None, _) => stratified(&labels, folds, &mut random),
            };
            for (test, fold) in tests.iter().zip(1..) {
                let mut marks = BooleanBufferBuilder::new(table.rows());
                marks.append_n(table.rows(), false);
                test.iter().for_each(|&row| marks.set_bit(row as usize, true));
                let labels = self.on_axes(Label::new(fold), Label::new(repeat));
                outputs.add_branch("data", labels, table.clone().with_held_out(Some(marks.finish())));
            }
            task.progress.advance(0)?;
        }
        Ok(outputs)
    }
}

impl Split {
    fn on_axes<T>(&self, fold: T, repeat: T) -> Vec<T> {
        if self.repeats.get() > 1 { vec![fold, repeat] } else { vec![fold] }
    }

    fn count_folds(&self, units: usize, unit: &str, task: &Task) -> Result<usize, Diagnostic> {
        let folds = self.folds.of(units);
        if folds < 2 {
            return Err(Diagnostic::failure(format!("cannot split {} into folds", count(units, unit))));
        }
        if folds.saturating_mul(self.repeats.get()) > MAX_BRANCHES {
            return Err(Diagnostic::usage(format!("the split makes more than {MAX_BRANCHES} branches, the limit"))
                .help("use fewer folds or repeats; `classify` cross-validates by itself, with no such limit"));
        }
        if matches!(self.folds, FoldCount::Count(asked) if asked > folds) {
            task.note(format!("there are only {}, so there are {folds} folds", count(units, unit)));
        }
        Ok(folds)
    }
}

/// The folds that `classify` draws by itself. Rows without a class are dealt after the others.
fn stratified(labels: &[u32], folds: usize, random: &mut JavaRandom) -> Vec<Vec<u32>> {
    let (labelled, unlabelled): (Vec<u32>, Vec<u32>) =
        (0..labels.len() as u32).partition(|&row| labels[row as usize] != MISSING);
    let mut tests: Vec<Vec<u32>> =
        Plan::stratified(labels, &labelled, folds, random).folds().map(|fold| fold.test).collect();
    for (row, at) in unlabelled.into_iter().zip(labelled.len()..) {
        tests[at % folds].push(row);
    }
    tests
}

fn set_aside(table: &Table, name: &str) -> Result<Table, Diagnostic> {
    if table.column(name)?.role == Some(Role::Target) {
        return Err(Diagnostic::usage(format!("`{name}` is the target, so it cannot be the `group`")).about(name));
    }
    let role = |column: &Column| column.role.or((column.name == name).then_some(Role::Aside));
    table.with_columns(table.columns().iter().map(|column| Column { role: role(column), ..column.clone() }).collect())
}
