//! A starting study that asks which columns predict a class, sized to the table.

use super::{Draft, Profile, listed_columns, quoted, quoted_list};
use crate::base::Diagnostic;
use crate::table::Role;

/// A target of whole numbers with more values than this is banded.
const MAX_NUMERIC_CLASSES: usize = 20;
/// Past these sizes a method would make the first run slow.
const SVM_ROWS: usize = 3_000;
const WRAPPER_CELLS: usize = 50_000;
const CFS_COLUMNS: usize = 1_000;
const LARGE_ROWS: usize = 20_000;

pub fn study(path: &str, columns: &[Profile]) -> Result<Draft, Diagnostic> {
    let target = columns.iter().find(|column| column.role == Some(Role::Target)).ok_or_else(|| {
        (Diagnostic::usage("which column is to be predicted?").note(listed_columns(columns)))
            .help("name it with `--target COL`, or pass `--nps` for a customer survey")
    })?;
    let (name, rows) = (quoted(target.name), target.known);
    let is_sparse = target.distinct > 2 && target.distinct * 2 > rows;
    if target.distinct < 2 || (target.range.is_none() && is_sparse && target.distinct > MAX_NUMERIC_CLASSES) {
        let message = format!("{name} has {} different values in {rows} rows, so it is no class", target.distinct);
        return Err(Diagnostic::usage(message).help("name another column with `--target`"));
    }

    let mut read = format!("      path: $data\n      target: {name}\n");
    let labels = target.codes();
    let subject = columns.iter().filter(|column| column.is_subject(&labels)).max_by_key(|column| column.distinct);
    let is_ignored = |column: &&Profile| column.is_identifier() && subject.is_none_or(|s| s.name != column.name);
    let (identifiers, mut notes) = (Vec::from_iter(columns.iter().filter(is_ignored)), Vec::new());
    if !identifiers.is_empty() {
        notes.push(format!("ignoring {}, as identifiers", quoted_list(&identifiers)));
        read += &format!("      ignore: {}  # these look like identifiers\n", quoted_list(&identifiers));
    }
    if columns.iter().filter_map(|column| column.range).any(|(least, most)| (most - least).is_infinite()) {
        read += "      missing: [\"inf\", \"-inf\"]\n";
    }
    let (mut source, mut classes) = ("data", target.distinct);
    if target.range.is_some() && (!target.is_whole || target.distinct > MAX_NUMERIC_CLASSES || is_sparse) {
        (source, classes) = ("banded", 3);
        notes.push(format!("{name} is a number, so it is cut into three bands of equal size"));
        read += &format!(
            "\n  # The target is a number, so it is cut into three bands of equal size. For your own bands, give `cuts`.
  banded: {{run: discretize, from: data, with: {{columns: [{name}], method: frequency, bins: 3}}}}\n"
        );
    }

    // A fold that lacks a class leaves it the majority of the other folds, which pushes every score down.
    let most_folds = subject.map_or(rows, |subject| (subject.distinct / classes).max(2));
    let folds = most_folds.min(if rows > LARGE_ROWS { 3 } else { 10 });
    let (group, on_groups) = match subject.map(|subject| quoted(subject.name)) {
        Some(name) => {
            notes.push(format!("{name} seems to name subjects, so each one's rows stay in one fold"));
            (
                format!(", group: {name}"),
                "Each subject's rows stay in one fold. Remove `group` if it names no subjects.",
            )
        }
        None => {
            (String::new(), "If several rows share a subject, add `group: COLUMN`, or the scores will be too good.")
        }
    };
    let mut searches = "      - {search: {ranker: {top: 10}}, evaluator: info_gain}\n".to_owned();
    if columns.len() <= CFS_COLUMNS {
        searches += "      - {search: best_first, evaluator: cfs}\n";
    }
    if rows >= 30 && rows * columns.len() <= WRAPPER_CELLS {
        searches += "      - {search: greedy, evaluator: wrapper, learner: c45}\n";
    }
    let classifiers = if rows <= SVM_ROWS {
        "c45, svm, forest"
    } else if rows <= LARGE_ROWS {
        "c45, forest"
    } else {
        "c45, {forest: {trees: 20}}"
    };
    let over = if searches.contains("learner") { "search, evaluator, learner" } else { "search, evaluator" };
    let description = quoted(&format!("Which columns predict {}?", target.name));
    let text = format!(
        "\
# Run this file with `labbook run`. After an edit, only what changed is computed again.
# `labbook stages KIND` lists a kind's parameters, and `labbook report` writes a page of findings.
version: 1
description: {description}
seed: 1
params:                         # try another value with `--set folds=5`
  data: {path}
  folds: {folds}

stages:
  data:
    run: read
    with:
{read}
  # Everything below the split learns from the training rows alone, once for each fold.
  # {on_groups}
  folds:  {{run: split, from: {source}, with: {{folds: $folds{group}}}}}
  filled: {{run: impute, from: folds}}
  useful: {{run: filter, from: filled}}

  # Each line is one way of choosing columns.
  picks:
    run: select
    from: useful
    matrix:
{searches}
  # How often each column was chosen.
  common: {{run: frequency, from: picks, over: [{over}, fold]}}

  # Scores on the held-out rows: with all columns, and with the chosen ones. `majority` is the score to beat.
  baseline: {{run: classify, from: useful, matrix: {{classifier: [majority, {classifiers}]}}}}
  scores:
    run: classify
    from: {{data: useful, columns: picks}}
    matrix: {{classifier: [majority, {classifiers}]}}

results: [common, baseline, scores]
"
    );
    Ok(Draft { text, notes })
}
