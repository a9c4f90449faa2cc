//! Which tasks run again after each kind of change, and that nothing stale is ever served.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::support::{Project, files_below, repository, wait_for};

const STUDY: &str = "
version: 1
params:
  alpha: 0.05
stages:
  data: {run: read, with: {path: wine.csv, target: class}}
  folds: {run: split, from: data, with: {folds: 3}}
  useful: {run: filter, from: folds}
  picks:
    run: select
    from: useful
    matrix: {search: [best_first, greedy], evaluator: [cfs, consistency]}
  scores:
    run: classify
    from: {data: useful, columns: picks}
    matrix: {classifier: [c45, majority]}
  test: {run: friedman, from: scores, over: [search, evaluator], with: {blocks: [classifier], maximize: [accuracy], alpha: $alpha}}
results: [scores, test]
";

fn study() -> Project {
    let project = Project::new(STUDY);
    project.copy("wine.csv", repository("workflows/data/wine.csv"));
    project
}

/// A study that has run once.
fn warm() -> Project {
    let project = study();
    assert_eq!(project.run()["picks"], 12);
    project
}

fn ran<const N: usize>(counts: [(&str, u64); N]) -> BTreeMap<String, u64> {
    counts.into_iter().map(|(stage, count)| (stage.to_owned(), count)).collect()
}

fn lock_from_scratch(project: &Project) -> String {
    let fresh = Project::new(&project.read("study.yaml"));
    fresh.write("wine.csv", project.read("wine.csv")).run();
    fresh.read("study.lock")
}

#[test]
fn a_second_run_computes_nothing_and_opens_no_table() {
    let project = warm();
    let lock = project.read("study.lock");
    fs::remove_dir_all(project.path("cache/labbook-1/tables")).unwrap();
    assert_eq!(project.run(), ran([]));
    assert_eq!(project.read("study.lock"), lock);
}

#[test]
fn comments_the_order_of_keys_and_line_ends_change_nothing() {
    let project = warm();
    let lock = project.read("study.lock");
    let edits = [
        ("stages:", "# A comment.\nstages:"),
        ("{path: wine.csv, target: class}", "{target: class, path: wine.csv}"),
        (
            "{search: [best_first, greedy], evaluator: [cfs, consistency]}",
            "{evaluator: [cfs, consistency], search: [best_first, greedy]}",
        ),
        ("{data: useful, columns: picks}", "{columns: picks, data: useful}"),
        ("  useful: {run: filter, from: folds}\n", ""),
        ("results:", "  useful: {from: folds, run: filter}\nresults:"),
    ];
    edits.iter().for_each(|(old, new)| _ = project.edit("study.yaml", old, new));
    assert_eq!(project.run(), ran([]));
    assert_eq!(project.read("study.lock"), lock);

    for name in ["study.yaml", "wine.csv", "study.lock", "results/study/scores.csv"] {
        project.edit(name, "\n", "\r\n");
    }
    assert_eq!(project.run(), ran([("data", 1)]));
    assert_eq!(project.read("study.lock").replace('\r', ""), lock);
    assert_eq!(files_below(&project.path("results")).len(), 2);
}

#[test]
fn a_rename_a_move_a_touch_and_a_spelled_out_default_cost_nothing() {
    let project = warm();
    assert_eq!(project.edit("study.yaml", "picks", "chosen").run(), ran([]));
    assert_eq!(project.edit("study.yaml", "{run: split,", "{description: Folds, run: split,").run(), ran([]));
    assert_eq!(
        project.edit("study.yaml", "    from: useful\n", "    from: useful\n    with: {metric: accuracy}\n").run(),
        ran([])
    );

    fs::File::options()
        .append(true)
        .open(project.path("wine.csv"))
        .unwrap()
        .set_modified(SystemTime::now() + Duration::from_secs(99))
        .unwrap();
    assert_eq!(project.run(), ran([]));

    fs::rename(project.path("wine.csv"), project.path("moved.csv")).unwrap();
    assert_eq!(project.edit("study.yaml", "wine.csv", "moved.csv").run(), ran([]));

    let elsewhere = Project::empty();
    for name in ["study.yaml", "moved.csv", "cache"] {
        fs::rename(project.path(name), elsewhere.path(name)).unwrap();
    }
    assert_eq!(elsewhere.run(), ran([]));
}

#[test]
fn a_changed_parameter_reruns_only_its_stage_and_a_revert_nothing() {
    let project = warm();
    let lock = project.read("study.lock");
    assert_eq!(project.edit("study.yaml", "0.05", "0.01").run(), ran([("test", 1)]));
    assert_ne!(project.read("study.lock"), lock);
    assert_eq!(project.edit("study.yaml", "0.01", "0.05").run(), ran([]));
    assert_eq!(project.read("study.lock"), lock);
}

#[test]
fn a_new_matrix_value_runs_only_its_branches() {
    let project = warm();
    // Equal selections share a task, so four mechanisms need as many fits of the new classifier as of an old one.
    let distinct = study().run()["scores"] / 2;
    assert_eq!(
        project.edit("study.yaml", "[c45, majority]", "[c45, svm, majority]").run(),
        ran([("scores", distinct), ("test", 1)])
    );
    assert_eq!(project.read("study.lock"), lock_from_scratch(&project));
}

#[test]
fn a_change_that_yields_the_same_table_stops_there() {
    let project = warm();
    project.edit("study.yaml", "{run: filter, from: folds}", "{run: filter, from: folds, with: {max_missing: 0.5}}");
    assert_eq!(project.run(), ran([("useful", 3)]));
}

#[test]
fn the_seed_reruns_only_what_draws_on_it() {
    let project = warm();
    let again = project.edit("study.yaml", "version: 1", "version: 1\nseed: 2").run();
    assert_eq!((again.get("data"), again.get("folds")), (None, Some(&1)));
}

#[test]
fn new_content_under_the_old_size_and_time_is_noticed() {
    let project = warm();
    let (path, lock) = (project.path("wine.csv"), project.read("study.lock"));
    let before = fs::metadata(&path).unwrap();
    project.edit("wine.csv", "14.23", "11.23");
    fs::File::options().append(true).open(&path).unwrap().set_modified(before.modified().unwrap()).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().len(), before.len());

    assert_eq!(project.run()["picks"], 12);
    assert_ne!(project.read("study.lock"), lock);
    assert_eq!(project.read("study.lock"), lock_from_scratch(&project));
}

/// A stage that copies its input, but only once the test has made the file `go`.
const GATE: &str = "{run: command, from: data, with: {argv: [sh, -c, 'touch started; until [ -e go ]; do sleep 0.02; done; cp $LABBOOK_IN/data.parquet $LABBOOK_OUT']}}";

#[test]
fn a_file_edited_during_a_run_gives_the_new_result_and_poisons_nothing() {
    // With one job, `data` is parsed before the edit, and `late` after it, under a key made before it.
    let project = Project::new(&format!(
        "stages:
  late: {{run: read, with: {{path: b.csv}}}}
  data: {{run: read, with: {{path: a.csv}}}}
  gate: {GATE}"
    ));
    project.write("a.csv", "x\n1\n").write("b.csv", "y\n1\n");
    let mut run = project
        .command(&["run", "study.yaml", "--jobs", "1"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_for(|| project.path("started").exists());
    project.write("a.csv", "x\n2\n").write("b.csv", "y\n2\n").write("go", "");
    assert!(run.wait().unwrap().success());
    assert_eq!([project.read("results/study/gate.csv"), project.read("results/study/late.csv")], ["x\n2\n", "y\n2\n"]);

    project.write("a.csv", "x\n1\n").write("b.csv", "y\n1\n").run();
    assert_eq!([project.read("results/study/gate.csv"), project.read("results/study/late.csv")], ["x\n1\n", "y\n1\n"]);
}

#[test]
fn ctrl_c_keeps_the_finished_tasks_and_writes_no_lock() {
    let project = Project::new(&format!("stages:\n  data: {{run: read, with: {{path: a.csv}}}}\n  gate: {GATE}"));
    project.write("a.csv", "x\n1\n");
    let mut run = project.command(&["run", "study.yaml"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for(|| project.path("started").exists());
    assert!(std::process::Command::new("kill").args(["-INT", &run.id().to_string()]).status().unwrap().success());
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert!(!project.path("study.lock").exists());
    assert_eq!(project.write("go", "").run(), ran([("gate", 1)]));
}

#[test]
fn damaged_tables_are_recomputed_when_they_are_wanted() {
    let project = warm();
    let scores = project.read("results/study/scores.csv");
    let tables = files_below(&project.path("cache/labbook-1/tables"));
    // Sound Parquet under the wrong name is the damage that only a digest can show.
    let other = fs::read(&tables[0]).unwrap();
    tables.iter().for_each(|table| fs::write(table, &other).unwrap());
    fs::write(&tables[0], &other[..other.len() / 2]).unwrap();
    fs::remove_dir_all(project.path("results")).unwrap();

    let again = project.run();
    // Folds may select alike, and then one task can mend another's tables before their turn.
    assert_eq!((again["data"], again.contains_key("picks"), again["test"]), (1, true, 1));
    assert_eq!(project.read("results/study/scores.csv"), scores);
    fs::remove_dir_all(project.path("results")).unwrap();
    assert_eq!(project.run(), ran([]));
}

#[test]
fn a_damaged_record_reruns_its_task_alone() {
    let project = study();
    project.run_with(&["data"]);
    let records = files_below(&project.path("cache/labbook-1/records"));
    project.run();
    assert_eq!(records.len(), 1);
    fs::write(&records[0], "").unwrap();
    // With nothing changed, no record is needed.
    project.write("study.yaml", format!("{STUDY}# edited"));
    assert_eq!(project.run(), ran([("data", 1)]));
}

#[test]
fn any_number_of_jobs_writes_the_same_lock() {
    let [one, four] = ["1", "4"].map(|jobs| {
        let project = study();
        project.edit("study.yaml", "[c45, majority]", "[c45, svm, {forest: {trees: 10}}]");
        project.edit("study.yaml", "[cfs, consistency]", "[cfs, wrapper]").run_with(&["--jobs", jobs]);
        project.read("study.lock")
    });
    assert_eq!(one, four);
}

#[test]
fn equal_tasks_run_once() {
    let project = warm();
    project.edit(
        "study.yaml",
        "results:",
        "  twin: {run: filter, from: folds}\n  a: {run: impute, from: data}\n  b: {run: impute, from: data}\nresults:",
    );
    assert_eq!(project.run().values().sum::<u64>(), 1);
}
