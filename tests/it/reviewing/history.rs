//! `status`, `diff` and `verify` in a repository.

use labbook::base::Digest;
use serde_json::json;

use super::{git, prints, study, try_git};
use crate::support::Project;

const CHECK: &[&str] = &["status", "study.yaml", "--check"];
const VERIFY: &[&str] = &["verify", "study.yaml"];
const KEPT: &str = "results/study/kept.csv";

fn run_and_commit(project: &Project) {
    project.run();
    git(project, &["add", "-A"]);
    git(project, &["commit", "-qm", "Run the study"]);
}

fn committed() -> Project {
    let project = study();
    git(&project, &["init", "-qb", "main"]);
    run_and_commit(&project);
    project
}

fn use_the_median(project: &Project) {
    project.edit("study.yaml", "impute, from: data", "impute, from: data, with: {numeric: median}");
}

#[test]
#[ignore = "needs git"]
fn a_study_is_changed_merged_cloned_verified_and_tampered_with() {
    let project = committed();
    prints(&project, &["diff", "study.yaml"], 0, &["No difference"]);
    git(&project, &["checkout", "-qb", "median"]);
    use_the_median(&project);
    prints(
        &project,
        &["status", "study.yaml"],
        0,
        &["filled will run (1 task) numeric: mean -> median", "kept may run"],
    );
    prints(&project, CHECK, 1, &["numeric: mean -> median"]);
    prints(&project, &["diff", "study.yaml"], 1, &["numeric: mean -> median", "out of date"]);
    run_and_commit(&project);

    let diff = project.labbook(&["diff", "study.yaml", "main", "median", "--format", "json"]).exits(1, &[]).json();
    let cell = json!({"row": {"name": "elm"}, "column": "score", "old": 3.9375, "new": 3.125, "difference": -0.8125});
    assert_eq!(diff["results"][0]["cells"], json!([cell]));
    prints(&project, &["diff", "study.yaml", "main..", "-f", "markdown"], 1, &["| elm | score | 3.9375 | 3.125 |"]);
    project.labbook(&["diff", "study.yaml", "--", "--output=x"]).exits(2, &["no revision `--output=x`"]);

    git(&project, &["checkout", "-q", "main"]);
    project.edit("study.yaml", "0.5", "0.1");
    run_and_commit(&project);
    git(&project, &["merge", "-q", "--no-edit", "median"]);
    prints(&project, CHECK, 0, &["up to date"]);

    let clone = Project::empty();
    git(&clone, &["clone", "-q", "-c", "core.autocrlf=true", project.path("").to_str().unwrap(), "."]);
    assert!(["study.lock", "data.csv", KEPT].iter().all(|name| clone.read(name).contains("\r\n")));
    prints(&clone, CHECK, 0, &[]);
    prints(&clone, &["diff", "study.yaml"], 0, &[]);
    prints(&clone, VERIFY, 0, &["kept verified"]);
    assert_eq!(git(&clone, &["status", "--porcelain", "--ignored"]), "");
    clone.edit(KEPT, "3.125", "9.5");
    prints(&clone, VERIFY, 1, &["filled verified", "elm score 9.5 3.125", "diverges is `kept`"]);
}

#[test]
#[ignore = "needs git"]
fn after_a_conflict_run_writes_the_lock_afresh() {
    let project = committed();
    git(&project, &["checkout", "-qb", "median"]);
    use_the_median(&project);
    run_and_commit(&project);
    git(&project, &["checkout", "-q", "main"]);
    project.edit("data.csv", "1.5", "2.5");
    run_and_commit(&project);
    try_git(&project, &["merge", "median"]).exits(1, &[]);
    prints(&project, CHECK, 1, &["merge conflict"]);
    project.run();
    prints(&project, VERIFY, 0, &[]);
}

#[test]
fn status_foretells_the_run_and_writes_nothing() {
    let project = study();
    let status = || project.labbook(&["status", "study.yaml", "--json"]).succeeds().json();
    assert_eq!(status()["will_run"], 4);
    assert!(!project.path("cache").exists());
    assert_eq!(project.run().len(), 4);
    assert_eq!((&status()["cached"], &status()["up_to_date"]), (&json!(4), &json!(true)));

    // Other bytes of the same table are parsed again, and that is all.
    project.edit("data.csv", "1.5", "1.50");
    assert_eq!((&status()["will_run"], &status()["cached"]), (&json!(1), &json!(3)));
    prints(&project, CHECK, 0, &[]);
    assert_eq!(project.run().len(), 1);

    project.edit("data.csv", "1.50", "7");
    assert_eq!(status()["stages"]["data"]["reasons"], json!(["data.csv changed"]));
    assert_eq!(status()["stages"]["kept"]["state"], "may_run");
    project.run();
    project.write("study.yaml", project.read("study.yaml") + "results: [filled, other]\n");
    prints(&project, CHECK, 1, &["`filled` has not been written", "kept.csv is no longer among the results"]);
}

#[test]
fn an_edited_result_fails_even_if_the_lock_agrees_with_it() {
    let project = study();
    project.run();
    let digest = || Digest::of(project.read(KEPT)).to_string();
    let honest = digest();
    project.edit(KEPT, "2.25", "3");
    prints(&project, CHECK, 1, &["kept.csv is not as the lock records it"]);
    project.edit("study.lock", &honest, &digest());
    prints(&project, VERIFY, 1, &["kept.csv is not what was computed", "birch score 3 2.25 -0.75"]);
}

#[test]
fn a_stage_that_is_declared_to_vary_cannot_be_checked() {
    let project = Project::new(
        "stages:\n  own: {run: command, with: {argv: [sh, own.sh], format: csv, deterministic: false}}\n  \
         all: {run: collect, from: own}\n",
    );
    project.write("own.sh", r#"printf 'n\n%s\n' $$ > "$LABBOOK_OUT/data.csv""#).run();
    prints(&project, VERIFY, 3, &["own not checked", "all not checked"]);
    project.write("results/study/all.csv", "n\n0\n");
    prints(&project, VERIFY, 1, &["all DIFFERS"]);
}
