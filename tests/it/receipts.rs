//! A run with nothing to do answers from the last run's receipt, and only while everything on it stands.

use std::fs;

use crate::support::{Project, files_below};

const STUDY: &str = "
stages:
  data: {run: read, with: {path: data.csv}}
  own: {run: command, from: data, with: {format: csv, argv: [sh, own.sh, extra.txt]}}
  all: {run: collect, from: own}
";

fn warm() -> Project {
    let project = Project::new(STUDY);
    project.write("data.csv", "a\n1\n").write("own.sh", "sed s/a/b/ $LABBOOK_IN/data.csv > $LABBOOK_OUT/data.csv");
    assert_eq!(project.run().len(), 3);
    project
}

fn cached(project: &Project, area: &str) -> Vec<std::path::PathBuf> {
    files_below(&project.path("cache/labbook-1").join(area))
}

/// Without changing their folders, so that only a run that reads them notices.
fn empty_all(project: &Project, area: &str) {
    cached(project, area).iter().for_each(|file| fs::write(file, "").unwrap());
}

#[test]
fn it_says_what_the_long_way_says_and_reads_no_record() {
    let project = warm();
    let said = |options: &[&str]| {
        let outcome = project.labbook(&[&["run", "study.yaml"], options].concat()).succeeds();
        let timeless = outcome.stderr.lines().map(|line| line.split(", in ").next().unwrap().to_owned());
        (timeless.collect::<Vec<_>>(), outcome.stdout)
    };
    for options in [&[][..], &["--json"]] {
        let from_receipt = said(options);
        empty_all(&project, "receipts");
        assert_eq!(from_receipt, said(options));
    }
    empty_all(&project, "records");
    assert!(project.run().is_empty());
}

#[test]
fn every_change_voids_it() {
    let project = warm();
    let (lock, result) = (project.read("study.lock"), project.read("results/study/all.csv"));
    project.write("results/study/all.csv", "mine").run();
    assert_eq!(project.read("results/study/all.csv"), result);
    fs::remove_file(project.path("study.lock")).unwrap();
    project.run();
    assert_eq!(project.read("study.lock"), lock);

    // A word of `argv` that named no file before.
    assert_eq!(project.write("extra.txt", "").run()["own"], 1);
    assert_eq!(project.write("data.csv", "a\n2\n").run().len(), 3);
    cached(&project, "records").iter().for_each(|record| fs::remove_file(record).unwrap());
    assert_eq!(project.run().len(), 3);

    project.write("plugins/collect/plugin.yaml", "argv: [sh]");
    project.labbook(&["run", "study.yaml"]).exits(2, &["both built in and the plugin"]);
}

#[test]
fn a_word_of_a_manifest_that_comes_to_name_a_file_voids_it() {
    let project = Project::new("stages: {own: {run: make}}");
    let manifest =
        "{argv: [sh, -c, 'printf \"a\\n1\\n\" > $LABBOOK_OUT/data.csv', notes], files: [], inputs: {}, format: csv}";
    project.write("plugins/make/plugin.yaml", manifest).run();
    assert!(project.run().is_empty());
    assert_eq!(project.write("plugins/make/notes", "").run()["own"], 1);
}

#[test]
fn the_run_that_show_asks_for_mends_a_scripts_damaged_output() {
    for area in ["records", "tables"] {
        let project = warm();
        empty_all(&project, area);
        project.labbook(&["show", "study.yaml", "own"]).exits(1, &["labbook run"]);
        assert_eq!(project.run()["own"], 1, "{area}");
        assert_eq!(project.show("own").len(), 1);
    }
}
