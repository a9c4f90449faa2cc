//! The `classify` stage.

mod rules;
mod tables;
mod trial;

use std::num::NonZeroUsize;
use std::path::Path;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::registry::Configured;
use super::script::OutsideClassifier;
use super::{Behaviour, Input, Outputs, Part, Port, Ports, Project, Stage, Task};
use crate::base::yaml::Node;
use crate::base::{Cancel, Diagnostic, count};
use crate::methods::data::MISSING;
use crate::methods::learn::folds::Plan;
use crate::methods::learn::{Classifier, Fold, FoldCount};
use crate::methods::random::JavaRandom;
use crate::table::{Cell, Label, Table};
use trial::{BATCH_BYTES, Case, Problem, Trial, Trials};

const FOLDS: FoldCount = FoldCount::Count(10);
const MAX_REPEATS: usize = 10_000;

/// Scores a classifier on rows that it did not learn from. It predicts the held-out rows of every fold and scores them
/// together, which ends the `fold` axis. If no rows are held out, it cross-validates by itself.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Classify {
    /// The learning algorithm and its settings.
    classifier: Classifier,
    /// If no rows are held out: how many stratified folds, or `leave_one_out`. There are never more than rows.
    folds: FoldCount,
    /// If no rows are held out: how often to draw the folds anew. The metrics are the means over the repeats.
    repeats: NonZeroUsize,
    /// Permits scoring on rows that helped choose the columns or the cuts, which flatters the result.
    in_sample: bool,
    /// Takes the place of `classifier`.
    #[serde(skip)]
    plugin: Option<OutsideClassifier>,
}

impl Default for Classify {
    fn default() -> Self {
        Self {
            classifier: Classifier::default(),
            folds: FOLDS,
            repeats: NonZeroUsize::MIN,
            in_sample: false,
            plugin: None,
        }
    }
}

impl Stage for Classify {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        if self.repeats.get() > MAX_REPEATS {
            return Err(Diagnostic::usage(format!("`repeats` is above the limit of {MAX_REPEATS}")).about("repeats"));
        }
        if self.folds == FoldCount::LeaveOneOut {
            self.repeats = NonZeroUsize::MIN;
        }
        Ok(())
    }

    fn ports(&self) -> Ports {
        let inputs = [
            Port::new("data", "A table with a target."),
            Port::new("columns", "The predictors to use, as `select` lists them. If absent, all of them.").optional(),
        ];
        let outputs = [
            Port::new("metrics", "One row of scores. `size` is the mean bytes of the models that were scored.")
                .columns(&["accuracy", "auc", "rmse", "f1", "kappa", "size", "in_sample"]),
            Port::new(
                "predictions",
                "For each predicted `row`, from 0: its `fold`, the `actual` and `predicted` class, and `p_<class>`.",
            ),
            Port::new("folds", "Each fold's own scores, and in `tuned` the settings that `tune` chose there."),
            Port::new("confusion", "The `count` of rows for each `actual` and `predicted` class.").columns(&[
                "actual",
                "predicted",
                "count",
            ]),
            Port::new(
                "model",
                "A tree as one `rule` for each leaf, with its `class` and its training `rows` and `errors`: each \
                 fold's tree, or one fitted on all rows if none are held out. Other classifiers have no rules.",
            ),
        ];
        Ports::new(inputs, outputs)
    }

    fn behaviour(&self) -> Behaviour {
        let of_plugin = self.plugin.as_ref().map(|plugin| plugin.program.behaviour()).unwrap_or_default();
        Behaviour {
            scores: true,
            heavy: self.plugin.is_some() || !matches!(self.classifier, Classifier::Majority(_)),
            permits_leak: self.in_sample,
            uses_seed: true,
            over: None,
            learns_from_target: false,
            ..of_plugin
        }
    }

    fn probe(&self, folder: &Path, cancel: &Cancel) -> Result<String, Diagnostic> {
        self.plugin.as_ref().map_or(Ok(String::new()), |plugin| plugin.program.probe(folder, cancel))
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let data = task.input("data").ok_or_else(|| Diagnostic::usage("the input `data` is not connected"))?;
        let selections = Selections::new(task, data)?;
        let mut problems = data.parts.iter().map(|part| selections.apply(part)).peekable();
        let trials = match problems.next_if(|first| first.as_ref().is_ok_and(Problem::is_whole)) {
            Some(problem) => self.cross_validate(task, &problem?)?,
            None => self.predict_held_out(task, problems)?,
        };
        let first = || {
            trials.scored.iter().filter(|trial| trial.repeat == 0).chain(&trials.whole).flat_map(|trial| &trial.labels)
        };
        match first().filter(|&&label| label == MISSING).count() {
            0 => {}
            all if all == first().count() => {
                task.note("no held-out row has a target, so there are predictions but no scores")
            }
            some => task.note(format!("the scores leave out {} without a target", count(some, "row"))),
        }
        tables::outputs(trials, self.in_sample)
    }
}

impl Classify {
    /// The stage on these other `parameters`, with a plugin as its classifier.
    pub fn with_plugin(
        parameters: &Node,
        plugin: OutsideClassifier,
        project: &Project,
    ) -> Result<Configured, Diagnostic> {
        let mut stage: Self = parameters.parse()?;
        stage.settle(project)?;
        let key = [serde_json::json!(stage).to_string().as_bytes(), &plugin.key].concat();
        Ok((Box::new(Self { plugin: Some(plugin), ..stage }), key))
    }

    /// Makes `count` trials on tables of `bytes` each.
    fn trials<'a>(
        &self,
        task: &Task,
        count: usize,
        bytes: usize,
        case: impl Fn(usize) -> Result<Case<'a>, Diagnostic> + Sync,
    ) -> Result<Vec<Trial>, Diagnostic> {
        match &self.plugin {
            Some(plugin) => trial::by_plugin(plugin, task, count, case),
            None => trial::each(count, bytes, |index| case(index)?.attempt(&self.classifier, task)),
        }
    }

    fn predict_held_out(
        &self,
        task: &Task,
        problems: impl ExactSizeIterator<Item = Result<Problem, Diagnostic>>,
    ) -> Result<Trials, Diagnostic> {
        if self.folds != FOLDS || self.repeats.get() > 1 {
            task.note("rows are held out already, so `folds` and `repeats` have no effect");
        }
        task.progress.expect(problems.len() as u64);
        let (mut scored, mut problems) = (Vec::new(), problems.peekable());
        while problems.peek().is_some() {
            // Loading may wait, so it stays on this thread.
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(problem) = (bytes < BATCH_BYTES).then(|| problems.next()).flatten().transpose()? {
                bytes += problem.bytes();
                batch.push(problem);
            }
            scored.extend(self.trials(task, batch.len(), bytes / batch.len(), |index| {
                let problem = &batch[index];
                Ok(Case {
                    problem,
                    fold: problem.held_out()?,
                    repeat: 0,
                    label: problem.fold.clone(),
                    with_rules: true,
                })
            })?);
        }
        if scored.iter().all(|trial| trial.rows.is_empty()) {
            return Err(Diagnostic::failure("none of the held-out rows is left to predict")
                .help("if a `filter` removed them, put it above the stage that holds rows out"));
        }
        Ok(Trials { scored, whole: None })
    }

    fn cross_validate(&self, task: &Task, problem: &Problem) -> Result<Trials, Diagnostic> {
        if problem.has_copies() && !self.in_sample {
            return Err(Diagnostic::failure(
                "leak: some rows are copies of others, so a model would be scored on rows that it has seen",
            )
            .help("put a `split` above the stage that copies them, and copy only rows that are not held out"));
        }
        let labels = &problem.named.data.labels;
        let (rows, unlabelled): (Vec<u32>, Vec<u32>) =
            (0..labels.len() as u32).partition(|&row| labels[row as usize] != MISSING);
        let (folds, with_target) = (self.folds.of(rows.len()), count(rows.len(), "row") + " with a target");
        if folds < 2 {
            return Err(Diagnostic::failure(format!("cannot cross-validate on {with_target}")));
        }
        if matches!(self.folds, FoldCount::Count(asked) if asked > folds) {
            task.note(format!("there are only {with_target}, so there are {folds} folds"));
        }
        let mut random = JavaRandom::new(task.seed);
        let plan = |_| match self.folds {
            FoldCount::LeaveOneOut => Plan::leave_one_out(&rows),
            FoldCount::Count(_) => Plan::stratified(labels, &rows, folds, &mut random),
        };
        let plans: Vec<Plan> = (0..self.repeats.get()).map(plan).collect();
        // A model of all the rows is fitted only if there is something to show for it.
        let has_rules = self.plugin.is_none() && matches!(self.classifier, Classifier::C45(_));
        let is_wanted = has_rules || !unlabelled.is_empty();
        let (all, cases) = (Fold { train: rows, test: unlabelled }, folds * plans.len() + usize::from(is_wanted));
        task.progress.expect(cases as u64);
        let mut scored = self.trials(task, cases, problem.bytes(), |index| {
            let (repeat, index) = (index / folds, index % folds);
            let label = Some(Label::new(index + 1));
            Ok(match plans.get(repeat) {
                Some(plan) => Case { problem, fold: plan.fold(index), repeat, label, with_rules: false },
                None => Case { problem, fold: all.clone(), repeat: 0, label: None, with_rules: true },
            })
        })?;
        let whole = scored.pop_if(|_| is_wanted);
        Ok(Trials { scored, whole })
    }
}

/// The `columns` input, matched to the folds of the data.
struct Selections<'a> {
    task: &'a Task<'a>,
    by_fold: FxHashMap<&'a [Label], &'a Part>,
}

impl<'a> Selections<'a> {
    fn new(task: &'a Task, data: &Input) -> Result<Self, Diagnostic> {
        let columns = task.input("columns");
        if columns.is_some_and(|columns| !columns.axes.is_empty() && columns.axes != data.axes) {
            return Err(Diagnostic::usage("`columns` has a selection for each fold, but `data` has no folds")
                .help("take `data` from below the same `split`"));
        }
        let parts = columns.into_iter().flat_map(|columns| &columns.parts);
        Ok(Self { task, by_fold: parts.map(|part| (part.labels.as_slice(), part)).collect() })
    }

    /// One part of the data, with only its selected predictors.
    fn apply(&self, part: &Part) -> Result<Problem, Diagnostic> {
        let mut table = self.task.load(part)?;
        if !self.by_fold.is_empty() {
            let selection = self.by_fold.get(part.labels.as_slice()).or(self.by_fold.get(&[][..]));
            let selection = selection.ok_or_else(|| Diagnostic::usage("`columns` lacks one of the folds of `data`"))?;
            table = keep_selected(&table, &self.task.load(selection)?)?;
        }
        Problem::new(table, part.labels.first().cloned())
    }
}

/// A selection names columns in `column`. Without a `selected` column, it selects them all.
fn keep_selected(table: &Table, selection: &Table) -> Result<Table, Diagnostic> {
    let names = selection.column("column").map_err(|error| error.within("the input `columns`"))?;
    let mut is_kept: FxHashMap<&str, bool> = table.predictors().map(|column| (column.name.as_str(), false)).collect();
    for row in 0..selection.rows() {
        let is_selected = match selection.find("selected").map(|column| column.cell(row)) {
            None | Some(Cell::Boolean(true)) => true,
            Some(Cell::Boolean(false) | Cell::Missing) => false,
            Some(cell) if matches!(cell.number(), Some(0.0 | 1.0)) => cell.number() == Some(1.0),
            Some(cell) => {
                return Err(Diagnostic::failure(format!(
                    "`selected` must be true or false, and is `{cell}` in `columns`"
                )));
            }
        };
        if is_selected {
            let name = names.cell(row).to_string();
            let unknown = || Diagnostic::unknown("predictor", &name, table.predictors().map(|column| &column.name));
            *is_kept.get_mut(name.as_str()).ok_or_else(|| unknown().note("`columns` selects it"))? = true;
        }
    }
    let kept = table.columns().iter().filter(|column| is_kept.get(column.name.as_str()) != Some(&false));
    table.with_columns(kept.cloned().collect())
}
