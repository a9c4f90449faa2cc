//! The output tables, from what each fold's model predicted.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::rules;
use super::trial::{Trial, Trials};
use crate::base::Diagnostic;
use crate::methods::data::MISSING;
use crate::methods::learn::Scorer;
use crate::methods::learn::metrics::predicted_class;
use crate::stages::Outputs;
use crate::table::{Cell, Column, Label, Table, Values};

const MEASURES: [&str; 5] = ["accuracy", "auc", "rmse", "f1", "kappa"];

type Classes = Arc<[String]>;

pub fn outputs(Trials { mut scored, whole }: Trials, in_sample: bool) -> Result<Outputs, Diagnostic> {
    let classes = share_classes(&mut scored);
    let (mut repeats, mut counts) = (Vec::new(), vec![0; classes.len() * classes.len()]);
    for trials in scored.chunk_by(|a, b| a.repeat == b.repeat) {
        let labels: Vec<u32> = trials.iter().flat_map(|trial| &trial.labels).copied().collect();
        let probabilities: Vec<f64> = trials.iter().flat_map(|trial| &trial.probabilities).copied().collect();
        let rows: Vec<u32> = trials.iter().flat_map(|trial| &trial.rows).copied().collect();
        let scorer = scorer(&rows, &labels, classes.len());
        repeats.push(measure(&scorer, &probabilities));
        counts.iter_mut().zip(scorer.confusion(&probabilities)).for_each(|(total, count)| *total += count);
    }
    let mean = |measure: usize| repeats.iter().map(|scores| scores[measure]).sum::<f64>() / repeats.len() as f64;
    let size = scored.iter().map(|trial| trial.size).sum::<Option<u64>>();
    let size = size.map_or(f64::NAN, |size| size as f64 / scored.len() as f64);
    let means = MEASURES.iter().enumerate().map(|(measure, name)| Column::numbers(*name, [mean(measure)]));
    let metrics = means.chain([Column::numbers("size", [size]), Column::booleans("in_sample", [in_sample])]);

    let all: Vec<&Trial> = scored.iter().chain(&whole).collect();
    Ok(Outputs::new()
        .with("metrics", Table::new(metrics.collect())?)
        .with("predictions", predictions(&all, &classes)?)
        .with("folds", folds(&all[..scored.len()], classes.len())?)
        .with("confusion", confusion(counts, &classes)?)
        .with("model", model(&all)?))
}

/// Puts every trial on the same classes. They differ if a stage rebuilt the target in each fold.
fn share_classes(trials: &mut [Trial]) -> Classes {
    let (mut code_of, mut classes) = (FxHashMap::<String, usize>::default(), Vec::new());
    for class in trials.chunk_by(|a, b| a.classes == b.classes).flat_map(|alike| alike[0].classes.iter()) {
        code_of.entry(class.clone()).or_insert_with(|| {
            classes.push(class.clone());
            classes.len() - 1
        });
    }
    for trial in trials.iter_mut().filter(|trial| *trial.classes != classes) {
        let codes: Vec<usize> = trial.classes.iter().map(|class| code_of[class]).collect();
        let mut probabilities = vec![0.0; trial.rows.len() * classes.len()];
        for (shared, own) in probabilities.chunks_mut(classes.len()).zip(trial.probabilities.chunks(codes.len())) {
            codes.iter().zip(own).for_each(|(&code, &probability)| shared[code] = probability);
        }
        trial.probabilities = probabilities;
        for label in trial.labels.iter_mut().filter(|label| **label != MISSING) {
            *label = codes[*label as usize] as u32;
        }
    }
    classes.into()
}

/// Sums in the order of the row numbers, so that equal predictions get the same bits however they were dealt.
fn scorer(rows: &[u32], labels: &[u32], classes: usize) -> Scorer {
    let mut order: Vec<u32> = (0..rows.len() as u32).collect();
    order.sort_by_key(|&at| rows[at as usize]);
    Scorer::new(labels, classes, order)
}

/// The [`MEASURES`], with NaN for those that are undefined.
fn measure(scorer: &Scorer, probabilities: &[f64]) -> [f64; MEASURES.len()] {
    [
        scorer.accuracy(probabilities),
        scorer.auc(probabilities).unwrap_or(f64::NAN),
        scorer.rmse(probabilities),
        scorer.f1(probabilities),
        scorer.kappa(probabilities),
    ]
}

fn class_column(name: &str, codes: impl IntoIterator<Item = u32>, classes: &Classes) -> Column {
    Column::new(name, Values::Category { codes: codes.into_iter().collect(), levels: classes.clone() })
}

/// `repeat` and `fold`, where the trials have them, for rows that come from the trials at `owners`.
fn origins(trials: &[&Trial], owners: &[u32]) -> Vec<Column> {
    let mut columns = Vec::new();
    if trials.iter().any(|trial| trial.repeat > 0) {
        let repeats = owners.iter().map(|&owner| trials[owner as usize]);
        columns.push(Column::integers("repeat", repeats.map(|t| t.fold.as_ref().map(|_| t.repeat as i64 + 1))));
    }
    if trials.iter().any(|trial| trial.fold.is_some()) {
        let folds: Vec<Cell> =
            trials.iter().map(|trial| trial.fold.as_ref().map_or(Cell::Missing, Label::cell)).collect();
        columns.push(Column::new("fold", Values::from_cells(&folds).take(owners)));
    }
    columns
}

fn predictions(trials: &[&Trial], classes: &Classes) -> Result<Table, Diagnostic> {
    let places = trials.iter().enumerate().flat_map(|(owner, trial)| (0..trial.rows.len()).map(move |at| (owner, at)));
    let mut places: Vec<(usize, usize)> = places.collect();
    places.sort_by_cached_key(|&(owner, at)| (trials[owner].repeat, trials[owner].rows[at]));
    let rows = || places.iter().map(|&(owner, at)| (trials[owner], at));
    let shares = || rows().map(|(trial, at)| &trial.probabilities[at * classes.len()..][..classes.len()]);

    let mut columns = vec![
        Column::counts("row", rows().map(|(trial, at)| trial.rows[at] as usize)),
        class_column("actual", rows().map(|(trial, at)| trial.labels[at]), classes),
        class_column("predicted", shares().map(|shares| predicted_class(shares) as u32), classes),
    ];
    for (class, name) in classes.iter().enumerate() {
        columns.push(Column::numbers(format!("p_{name}"), shares().map(|shares| shares[class])));
    }
    columns.extend(origins(trials, &places.iter().map(|&(owner, _)| owner as u32).collect::<Vec<_>>()));
    Table::new(columns)
}

fn folds(trials: &[&Trial], classes: usize) -> Result<Table, Diagnostic> {
    let score = |trial: &&Trial| {
        let scorer = scorer(&trial.rows, &trial.labels, classes);
        (scorer.rows(), measure(&scorer, &trial.probabilities))
    };
    let (rows, scores): (Vec<usize>, Vec<_>) = trials.iter().map(score).unzip();
    let mut columns = origins(trials, &(0..trials.len() as u32).collect::<Vec<_>>());
    columns.push(Column::counts("rows", rows));
    for (measure, name) in MEASURES.into_iter().enumerate() {
        columns.push(Column::numbers(name, scores.iter().map(|scores| scores[measure])));
    }
    columns.push(Column::integers("size", trials.iter().map(|trial| trial.size.map(|size| size as i64))));
    if trials.iter().any(|trial| trial.tuned.is_some()) {
        columns.push(Column::new("tuned", Values::Text(trials.iter().map(|trial| trial.tuned.as_ref()).collect())));
    }
    Table::new(columns)
}

fn confusion(counts: Vec<usize>, classes: &Classes) -> Result<Table, Diagnostic> {
    let (cells, count) = (0..counts.len() as u32, classes.len() as u32);
    Table::new(vec![
        class_column("actual", cells.clone().map(|cell| cell / count), classes),
        class_column("predicted", cells.map(|cell| cell % count), classes),
        Column::counts("count", counts),
    ])
}

fn model(trials: &[&Trial]) -> Result<Table, Diagnostic> {
    let trees: Vec<(&[Label], Table)> =
        trials.iter().filter_map(|trial| Some((trial.fold.as_slice(), trial.rules.clone()?))).collect();
    match trees.first() {
        None => rules::none(),
        Some(([], tree)) => Ok(tree.clone()),
        Some(_) => Table::stack(&["fold".into()], &trees),
    }
}
