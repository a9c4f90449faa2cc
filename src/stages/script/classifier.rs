//! A plugin as a classifier: one process fits all the models of a cross-validation.
//!
//! Each fit gets a folder of its own, so a plugin cannot mix folds by mistake. In it, the held-out rows have no target
//! and are shuffled, `_row` is just the position in that file, and columns with a role, such as identifiers, are left
//! out. Nothing but the predictors' values links a held-out row to the same row among another fit's training rows.

use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use super::exchange::{Folder, Folders, Format, Returned};
use super::manifest::Manifest;
use super::parameter::spell;
use super::program::Program;
use crate::base::yaml::Node;
use crate::base::{Diagnostic, count};
use crate::methods::data::MISSING;
use crate::methods::learn::Fold;
use crate::methods::learn::folds::labelled;
use crate::methods::learn::metrics::predicted_class;
use crate::methods::learn::tune::{MAX_CANDIDATES, inner_plan};
use crate::methods::random::{JavaRandom, mix};
use crate::stages::{Project, Task};
use crate::table::{Column, ROW, Role, Table, Values};

/// One process gets tables of about this size in all. Leave-one-out would otherwise fill the disk.
const BATCH_BYTES: usize = 1 << 30;
const BATCH_FITS: usize = 99_999;
/// How far from 1 rounding may take the sum of a row's probabilities.
const SUM_TOLERANCE: f64 = 0.02;

pub struct OutsideClassifier {
    pub program: Program,
    pub key: Vec<u8>,
    /// Every combination in `tune` with its label; without `tune`, just the settings.
    candidates: Vec<(String, Map<String, Value>)>,
}

/// A model to fit on some rows of a table, and to try on others.
pub struct Fit {
    pub table: Table,
    pub fold: Fold,
}

pub struct Answer {
    /// For each test row in turn, those of each class.
    pub probabilities: Vec<f64>,
    pub size: Option<u64>,
    pub tuned: Option<String>,
    errors: usize,
}

impl OutsideClassifier {
    pub fn new(manifest: &Manifest, settings: &Node, project: &Project) -> Result<Self, Diagnostic> {
        let fixed = manifest.values(settings.entries()?.iter().filter(|(name, _)| name.key() != "tune"))?;
        let mut combinations = vec![(Vec::new(), fixed)];
        for (name, values) in settings.get("tune").map_or(Ok(&[][..]), Node::entries)? {
            let (parameter, key) = (manifest.parameter(name)?, name.key());
            let values: Vec<Value> = values.items().iter().map(|v| parameter.value(v)).collect::<Result<_, _>>()?;
            if settings.get(key).is_some() {
                return Err(name.error(format!("`{key}` has a value and is also under `tune`; remove one of them")));
            }
            if !(1..=MAX_CANDIDATES).contains(&(combinations.len() * values.len())) {
                return Err(name.error(format!("`tune` must have from 1 to {MAX_CANDIDATES} combinations")));
            }
            let extend = |(mut label, mut settings): (Vec<String>, Map<String, Value>), value: &Value| {
                label.push(format!("{key}={}", spell(value)));
                settings.insert(key.to_owned(), value.clone());
                (label, settings)
            };
            let each = combinations.iter().flat_map(|start| values.iter().map(|value| extend(start.clone(), value)));
            combinations = each.collect();
        }
        let (mut program, mut candidates) = (manifest.program.clone(), Vec::new());
        for (label, values) in combinations {
            let Program { files, params, .. } = manifest.program(values)?;
            program.files.extend(files);
            candidates.push((label.join(","), params));
        }
        let key = [program.settle(project)?, json!(candidates).to_string().into_bytes()].concat();
        Ok(Self { program, key, candidates })
    }

    /// Makes `fits` fits. With `tune`, an earlier process chooses the settings of each.
    pub fn predict(
        &self,
        task: &Task,
        fits: usize,
        fit: &dyn Fn(usize) -> Result<Fit, Diagnostic>,
    ) -> Result<Vec<Answer>, Diagnostic> {
        let chosen = if self.candidates.len() > 1 { self.choose(task, fits, fit)? } else { vec![0; fits] };
        let (mut batch, mut answers) = (Batch::new(self, task), Vec::new());
        for (index, &candidate) in chosen.iter().enumerate() {
            answers.extend(batch.add(&fit(index)?, candidate)?);
        }
        answers.extend(batch.finish()?);
        for (answer, &candidate) in answers.iter_mut().zip(&chosen) {
            answer.tuned = Some(self.candidates[candidate].0.clone()).filter(|label| !label.is_empty());
        }
        Ok(answers)
    }

    /// For each fit, the candidate with the fewest errors inside its training rows, the first on ties.
    fn choose(
        &self,
        task: &Task,
        fits: usize,
        fit: &dyn Fn(usize) -> Result<Fit, Diagnostic>,
    ) -> Result<Vec<usize>, Diagnostic> {
        let (mut batch, mut askers, mut found) = (Batch::new(self, task), Vec::new(), Vec::new());
        let errors_of = |answers: Vec<Answer>| answers.into_iter().map(|answer| answer.errors);
        for index in 0..fits {
            let Fit { table, fold } = fit(index)?;
            let Some(plan) = inner_plan(&table.classes()?.0, &fold.train, task.seed) else { continue };
            for inner in plan.folds().map(|fold| Fit { table: table.clone(), fold }) {
                for candidate in 0..self.candidates.len() {
                    askers.push((index, candidate));
                    found.extend(errors_of(batch.add(&inner, candidate)?));
                }
            }
        }
        found.extend(errors_of(batch.finish()?));
        let mut errors = vec![vec![0; self.candidates.len()]; fits];
        askers.into_iter().zip(found).for_each(|((index, candidate), found)| errors[index][candidate] += found);
        Ok(errors.iter().map(|errors| (0..errors.len()).min_by_key(|&at| errors[at]).unwrap_or(0)).collect())
    }
}

/// The fits that are written for the next process.
struct Batch<'a> {
    classifier: &'a OutsideClassifier,
    task: &'a Task<'a>,
    folders: Option<Folders>,
    questions: Vec<Question>,
    bytes: usize,
}

/// What is needed to read one fit's answer.
struct Question {
    /// `None` if there is no row to predict, so that the plugin is not asked.
    folder: Option<Folder>,
    name: String,
    classes: std::sync::Arc<[String]>,
    /// The classes among the training rows.
    taught: FxHashSet<u32>,
    training_rows: usize,
    /// For each held-out row of the file: its place among the fold's test rows, and its class.
    asked: Vec<(usize, u32)>,
}

impl<'a> Batch<'a> {
    fn new(classifier: &'a OutsideClassifier, task: &'a Task) -> Self {
        Self { classifier, task, folders: None, questions: Vec::new(), bytes: 0 }
    }

    /// Gives the answers so far if that fills the batch.
    fn add(&mut self, Fit { table, fold }: &Fit, candidate: usize) -> Result<Vec<Answer>, Diagnostic> {
        self.task.progress.advance(0)?;
        let (labels, classes) = table.classes()?;
        let train = labelled(&labels, fold.train.iter().copied());
        let mut asked: Vec<(usize, u32)> = fold.test.iter().map(|&row| labels[row as usize]).enumerate().collect();
        // Folds list their rows class by class, and so do many files.
        JavaRandom::new(mix(self.task.seed, fold.test.iter().map(|&row| u64::from(row)).sum())).shuffle(&mut asked);
        let rows: Vec<u32> = train.iter().copied().chain(asked.iter().map(|&(place, _)| fold.test[place])).collect();

        let taught = || train.iter().map(|&row| labels[row as usize]);
        let codes = taught().chain(asked.iter().map(|_| MISSING)).collect();
        let target = table.with_role(Role::Target);
        let target = target.map(|target| target.with_values(Values::Category { codes, levels: classes.clone() }));
        let predictors = table.predictors().map(|column| column.with_values(column.values.take(&rows)));
        let marks = (0..rows.len()).map(|row| row >= train.len()).collect();
        let given = Table::new(predictors.chain(target).collect())?.with_held_out(Some(marks));
        self.bytes += given.memory();

        let (name, mut folder) = (format!("{:05}", self.questions.len() + 1), None);
        if !asked.is_empty() {
            let folders = match &mut self.folders {
                Some(folders) => folders,
                none => none.insert(Folders::new(self.task)?),
            };
            let inputs = folders.given.subfolder(&name)?;
            inputs.write_parameters(&self.classifier.candidates[candidate].1)?;
            inputs.write_tables(&[("data", given)], self.classifier.program.format)?;
            folder = Some(folders.made.subfolder(&name)?);
        }
        let (taught, training_rows) = (taught().collect(), train.len());
        self.questions.push(Question { folder, name, classes, taught, training_rows, asked });
        if self.bytes >= BATCH_BYTES || self.questions.len() == BATCH_FITS { self.finish() } else { Ok(Vec::new()) }
    }

    fn finish(&mut self) -> Result<Vec<Answer>, Diagnostic> {
        let (program, questions) = (&self.classifier.program, std::mem::take(&mut self.questions));
        let read = |question: &Question| {
            question.answer(program.format).map_err(|error| error.within(format!("the fit in `{}/`", question.name)))
        };
        let collect = || questions.iter().map(read).collect();
        self.bytes = 0;
        self.folders.take().map_or_else(collect, |folders| program.execute(self.task, &folders, collect))
    }
}

impl Question {
    fn answer(&self, format: Format) -> Result<Answer, Diagnostic> {
        let classes = self.classes.len();
        let mut answer =
            Answer { probabilities: vec![0.0; self.asked.len() * classes], size: None, tuned: None, errors: 0 };
        let Some(folder) = &self.folder else { return Ok(answer) };
        let returned = folder.read_table("data", format, &[])?;
        let (table, columns) = (&returned.table, self.columns(&returned.table)?);
        for (row, &(place, label)) in self.rows(&returned)?.into_iter().zip(&self.asked) {
            let shares = &mut answer.probabilities[place * classes..][..classes];
            for (share, column) in shares.iter_mut().zip(&columns).filter_map(|(s, column)| Some((s, (*column)?))) {
                let cell = column.cell(row);
                let wrong = || format!("`{}` is `{cell}` in row {}, which is no probability", column.name, row + 1);
                let is_share = |share: &f64| (0.0..=1.0 + SUM_TOLERANCE).contains(share);
                *share = cell.number().filter(is_share).ok_or_else(|| Diagnostic::failure(wrong()))?;
            }
            let sum: f64 = shares.iter().sum();
            if (sum - 1.0).abs() > SUM_TOLERANCE {
                return Err(Diagnostic::failure(format!(
                    "the probabilities in row {} add up to {sum}, not 1",
                    row + 1
                )));
            }
            answer.errors += usize::from(predicted_class(shares) != label as usize);
        }
        answer.size = table.find("size").and_then(|size| size.cell(0).number()).map(|size| size as u64);
        Ok(answer)
    }

    /// Each class's column. One that no training row has may be left out.
    fn columns<'t>(&self, table: &'t Table) -> Result<Vec<Option<&'t Column>>, Diagnostic> {
        let names: Vec<String> = self.classes.iter().map(|class| format!("p_{class}")).collect();
        let column = |(name, class): (&String, u32)| match table.find(name) {
            None if self.taught.contains(&class) => Err(Diagnostic::failure(format!("the column `{name}` is missing"))
                .note(format!("it wrote `{}`", table.names().take(20).collect::<Vec<_>>().join("`, `")))
                .help("a classifier writes `p_<class>` for each class")),
            found => Ok(found),
        };
        names.iter().zip(0..).map(column).collect()
    }

    /// For each held-out row of the input, the output's row.
    fn rows(&self, Returned { table, has_row_numbers, .. }: &Returned) -> Result<Vec<usize>, Diagnostic> {
        let (asked, all) = (self.asked.len(), self.training_rows + self.asked.len());
        if ![asked, all].contains(&table.rows()) {
            let (found, asked) = (count(table.rows(), "row"), count(asked, "held-out row"));
            return Err(Diagnostic::failure(format!("it wrote {found} for {asked}")));
        }
        if !has_row_numbers {
            return Ok((table.rows() - asked..table.rows()).collect());
        }
        let mut rows = vec![None; asked];
        for row in 0..table.rows() {
            let place = (table.row_number(row) as usize).checked_sub(self.training_rows);
            place.and_then(|place| rows.get_mut(place)).into_iter().for_each(|slot| *slot = Some(row));
        }
        let absent = |at| Diagnostic::failure(format!("no row has `{ROW}` {}", self.training_rows + at));
        rows.into_iter().enumerate().map(|(at, row)| row.ok_or_else(|| absent(at))).collect()
    }
}
