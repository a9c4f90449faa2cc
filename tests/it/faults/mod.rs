//! A bad day: after each fault, the next run needs no repair and gives the lock of an undisturbed run.

mod edits;
mod kills;
mod storage;

use crate::support::{Project, files_below, repository};

const STUDY: &str = "
stages:
  data: {run: read, with: {path: iris.csv, target: class}}
  folds: {run: split, from: data, with: {folds: 3}}
  picks: {run: select, from: folds, matrix: {evaluator: [cfs, consistency]}}
  scores: {run: classify, from: {data: folds, columns: picks}, matrix: {classifier: [c45, majority]}}
  best: {run: pareto, from: scores, over: [evaluator, classifier], with: {maximize: accuracy}}
results: [scores, scores.predictions, best]
";

fn study() -> Project {
    let project = Project::new(STUDY);
    project.copy("iris.csv", repository("workflows/data/iris.csv"));
    project
}

/// The lock, and the name and content of everything in the results folder.
fn published(project: &Project) -> Vec<String> {
    let results = files_below(&project.path("results")).into_iter();
    let results = results.map(|file| format!("{:?}\n{}", file.file_name(), std::fs::read_to_string(&file).unwrap()));
    results.chain([project.read("study.lock")]).collect()
}

fn undisturbed(workflow: &str) -> Vec<String> {
    let project = study();
    project.write("study.yaml", workflow).run();
    published(&project)
}

/// Removes a file or a folder, if it is there.
fn remove(project: &Project, name: &str) {
    _ = std::fs::remove_dir_all(project.path(name));
    _ = std::fs::remove_file(project.path(name));
}
