//! The results files and the lock: when they are written, and what they never destroy.

use crate::support::Project;

const STUDY: &str = "
params: {column: y}
stages:
  data: {run: read, with: {path: a.csv}}
  kept: {run: filter, from: data, with: {keep: $column}}
  filled: {run: impute, from: data}
";

fn study() -> Project {
    let project = Project::new(STUDY);
    project.write("a.csv", "x,y\n1,4\n,5\n3,6\n");
    project
}

#[test]
fn a_run_ends_with_the_counts_the_main_result_and_the_files() {
    let outcome =
        study().labbook(&["run", "study.yaml"]).exits(0, &["3 tasks ran, 0 cached", "results/study", "study.lock"]);
    assert!(outcome.stdout.contains("filled:"), "{}", outcome.stdout);
    assert!(!outcome.stderr.contains('\u{1b}'));
}

#[test]
fn a_trial_leaves_the_results_and_the_lock_alone() {
    let project = study();
    project.run();
    let lock = project.read("study.lock");
    let summary = project.labbook(&["run", "study.yaml", "--set", "column=x", "--json"]).exits(0, &["trial"]).json();
    assert_eq!((&summary["ran"], &summary["cached"], &summary["failed"]), (&1.into(), &2.into(), &0.into()));
    assert!(project.read(&format!("{}/kept.csv", summary["results"].as_str().unwrap())).starts_with("x\n"));
    assert_eq!((project.read("study.lock"), project.read("results/study/kept.csv")), (lock, "y\n4\n5\n6\n".into()));
}

#[test]
fn running_one_stage_keeps_the_entries_of_the_others() {
    let project = study();
    project.run();
    let lock = project.read("study.lock");
    assert_eq!(project.edit("a.csv", "4", "7").run_with(&["kept"]).into_keys().collect::<Vec<_>>(), ["data", "kept"]);
    assert!(
        project.read("study.lock").contains("\n  filled:\n") && project.read("results/study/filled.csv").contains('4')
    );
    project.edit("a.csv", "7", "4").run();
    assert_eq!(project.read("study.lock"), lock);
}

#[test]
fn outputs_that_differ_under_the_same_recipe_need_accepting() {
    let project = Project::new(
        "stages:\n  clock: {run: command, with: {format: csv, argv: [sh, -c, '(echo n; cat undeclared) > $LABBOOK_OUT/data.csv']}}",
    );
    project.write("undeclared", "1\n").run();
    let lock = project.read("study.lock");
    std::fs::remove_dir_all(project.path("cache")).unwrap();
    project
        .write("undeclared", "2\n")
        .labbook(&["run", "study.yaml"])
        .exits(1, &["`clock` differ from the lock", "--accept"]);
    assert_eq!((project.read("study.lock"), project.read("results/study/clock.csv")), (lock, "n\n1\n".into()));
    project.run_with(&["--accept"]);
    assert_eq!(project.read("results/study/clock.csv"), "n\n2\n");
}

#[test]
fn a_failure_keeps_the_lock_and_with_keep_going_the_other_tasks() {
    let project = study();
    project.run();
    let lock = project.read("study.lock");
    project.edit("a.csv", "4", "7").edit(
        "study.yaml",
        "  filled:",
        "  broken: {run: command, from: data, with: {argv: ['false']}}\n  filled:",
    );
    let summary = project.labbook(&["run", "study.yaml", "--keep-going", "--json"]).exits(1, &["broken"]).json();
    assert_eq!((&summary["ran"], &summary["failed"]), (&3.into(), &1.into()));
    assert_eq!(project.read("study.lock"), lock);
}

#[test]
fn a_dropped_result_is_removed_and_other_peoples_files_are_not() {
    let project = study();
    project
        .write("results/study/notes.csv", "mine")
        .write("results/study/kept.csv", "mine too")
        .write("cache/mine.txt", "mine");
    project.labbook(&["run", "study.yaml"]).exits(0, &["kept.csv.orig"]);
    project.edit("study.yaml", "stages:", "results: [kept]\nstages:").run();
    assert!(!project.path("results/study/filled.csv").exists() && !project.path("cache/.gitignore").exists());
    let survivors =
        ["results/study/notes.csv", "results/study/kept.csv.orig", "cache/mine.txt"].map(|name| project.read(name));
    assert_eq!(survivors, ["mine", "mine too", "mine"]);
}

#[test]
fn an_edited_result_is_restored_and_the_edit_is_kept_aside() {
    let project = study();
    project.run();
    project.edit("results/study/kept.csv", "5", "9").run();
    assert_eq!(
        [project.read("results/study/kept.csv"), project.read("results/study/kept.csv.orig")],
        ["y\n4\n5\n6\n", "y\n4\n9\n6\n"]
    );
}

#[test]
fn another_programs_lock_is_not_replaced() {
    let project = study();
    project
        .write("study.lock", "version: 6\nenvironments: {}\n")
        .labbook(&["run", "study.yaml"])
        .exits(2, &["not a labbook lock"]);
    assert_eq!(project.read("study.lock"), "version: 6\nenvironments: {}\n");
}
