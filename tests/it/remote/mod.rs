//! The remote cache. Every server is started here, on loopback, and every command gets an environment of its own.

mod directory;
mod http;
mod s3;
mod server;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::{Outcome, Project, files_below, repository};

const STUDY: &str = "
version: 1
stages:
  data: {run: read, with: {path: wine.csv, target: class}}
  folds: {run: split, from: data, with: {folds: 3}}
  picks: {run: select, from: folds, matrix: {search: [best_first, greedy], evaluator: [cfs]}}
  scores: {run: classify, from: {data: folds, columns: picks}, matrix: {classifier: [c45, majority]}}
results: [scores]
";

fn study() -> Project {
    let project = Project::new(STUDY);
    project.copy("wine.csv", repository("workflows/data/wine.csv"));
    project
}

/// A study that has run, and has been pushed to the directory that is returned with it.
fn pushed() -> (Project, String) {
    let first = study();
    let remote = first.path("shared").to_str().unwrap().to_owned();
    labbook(&first, "run", &[]).succeeds();
    labbook(&first, "push", &["--remote", &remote]).succeeds();
    (first, remote)
}

/// A command that sees none of the machine's credentials, settings or proxies.
fn command(project: &Project, verb: &str, options: &[&str]) -> Command {
    let mut command = project.command(&[&[verb, "study.yaml", "--json"], options].concat());
    command.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("HOME", project.path("home"));
    command
}

fn labbook(project: &Project, verb: &str, options: &[&str]) -> Outcome {
    Outcome::of(&mut command(project, verb, options))
}

fn user_settings(project: &Project, remote: &str) {
    project.write("home/.config/labbook/config.yaml", format!("remote: {remote}"));
}

fn ran(outcome: Outcome) -> u64 {
    outcome.succeeds().json()["ran"].as_u64().unwrap()
}

/// The files of a cache's `tables` or `records`.
fn objects(cache: impl AsRef<Path>, area: &str) -> Vec<PathBuf> {
    files_below(&cache.as_ref().join("labbook-1").join(area))
}

#[track_caller]
fn assert_same_results(first: &Project, second: &Project) {
    for name in ["study.lock", "results/study/scores.csv"] {
        assert_eq!(first.read(name), second.read(name));
    }
}

/// Asserts that a run warned once, of this cause, and then reached the right results by itself.
#[track_caller]
fn assert_unharmed(first: &Project, second: &Project, outcome: Outcome, cause: &str) {
    let outcome = outcome.exits(0, &[cause]);
    assert_eq!(outcome.stderr.matches("warning:").count(), 1, "{}", outcome.stderr);
    assert!(ran(outcome) > 0);
    assert_same_results(first, second);
}

fn holds(folder: impl AsRef<Path>, text: &str) -> bool {
    let has_it = |file| fs::read(file).unwrap().windows(text.len()).any(|window| window == text.as_bytes());
    files_below(folder.as_ref()).iter().any(has_it)
}
