//! The commands for a team and for its reviewers.

mod archives;
mod cleaning;
mod history;
mod starting;

use std::process::Command;

use crate::support::{Outcome, Project};

const DATA: &str = "name,group,score\nash,a,1.5\nbirch,a,2.25\ncedar,b,4\nelm,b,\nfir,b,8\n";
const STUDY: &str = "\
stages:
  data: {run: read, with: {path: data.csv}}

  filled: {run: impute, from: data}

  kept: {run: filter, from: filled, with: {drop: [group]}}

  other: {run: filter, from: data, with: {max_missing: 0.5}}
";

fn study() -> Project {
    let project = Project::new(STUDY);
    project.write("data.csv", DATA);
    project
}

fn try_git(project: &Project, arguments: &[&str]) -> Outcome {
    let mut git = Command::new("git");
    git.current_dir(project.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    Outcome::of(git.args(["-c", "user.name=Test", "-c", "user.email=test@example.org"]).args(arguments))
}

#[track_caller]
fn git(project: &Project, arguments: &[&str]) -> String {
    try_git(project, arguments).succeeds().stdout
}

/// Asserts a command's exit code, and that standard output holds each of the `phrases`.
#[track_caller]
fn prints(project: &Project, arguments: &[&str], code: i32, phrases: &[&str]) -> String {
    let printed = project.labbook(arguments).exits(code, &[]).stdout;
    let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    phrases.iter().for_each(|phrase| assert!(words.contains(phrase), "no {phrase:?} in:\n{printed}"));
    printed
}
