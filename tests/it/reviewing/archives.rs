//! `pack`, and `verify` on what it wrote or on what a stranger made.

use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::process::Command;

use super::{DATA, STUDY, prints, study};
use crate::support::{Outcome, Project, files_below, repository};

const PACK: &[&str] = &["pack", "study.yaml"];
const VERIFY: &[&str] = &["verify", "study.zip"];

/// An otherwise empty folder with the archive.
fn received(archive: &Path) -> Project {
    let reviewer = Project::empty();
    reviewer.copy("study.zip", archive);
    reviewer
}

fn members(archive: &Path) -> Vec<(String, Vec<u8>)> {
    let mut zip = zip::ZipArchive::new(fs::File::open(archive).unwrap()).unwrap();
    let indices = 0..zip.len();
    let member = |index| {
        let (mut entry, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (entry.name().unwrap().into_owned(), bytes)
    };
    indices.map(member).collect()
}

/// The archive of version 1, with one member added or replaced.
fn altered(name: &str, content: &str) -> Project {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let others = members(&repository("tests/fixtures/v1/study.zip")).into_iter().filter(|(other, _)| other != name);
    for (name, bytes) in others.chain([(name.to_owned(), content.into())]) {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    let reviewer = Project::empty();
    reviewer.write("study.zip", zip.finish().unwrap().into_inner());
    reviewer
}

#[test]
fn an_archive_has_the_same_bytes_anywhere_and_verifies_alone() {
    let projects = [study(), study()];
    for project in &projects {
        project.labbook(PACK).exits(1, &["out of date"]);
        project.run();
        prints(project, PACK, 0, &["data data.csv", "result results/study/kept.csv", "lock study.lock"]);
    }
    let [first, second] = projects.each_ref().map(|project| fs::read(project.path("study.zip")).unwrap());
    assert_eq!(first, second);
    let reviewer = received(&projects[0].path("study.zip"));
    prints(&reviewer, VERIFY, 0, &["kept verified"]);
    assert_eq!(files_below(&reviewer.path("")).len(), 1);
    projects[0].labbook(&["pack", "study.yaml", "--out", "data.csv"]).exits(2, &["will not replace"]);
}

#[test]
fn private_data_stays_at_home() {
    let project = study();
    project.edit("study.yaml", "data.csv}", "data.csv, private: true}").run();
    prints(&project, PACK, 0, &["private data.csv left out"]);
    assert!(members(&project.path("study.zip")).iter().all(|(name, _)| name != "data.csv"));
    prints(
        &received(&project.path("study.zip")),
        VERIFY,
        3,
        &["private file data.csv is not here", "kept not checked"],
    );
    project.labbook(&["pack", "study.yaml", "--include", "data.csv"]).exits(2, &["is private"]);
    prints(&project, &["verify", "study.yaml"], 0, &[]);
    fs::remove_file(project.path("data.csv")).unwrap();
    project.edit("results/study/kept.csv", "2.25", "3");
    prints(&project, &["verify", "study.yaml"], 1, &["kept DIFFERS"]);
}

#[test]
fn a_file_outside_the_project_goes_in_only_when_named() {
    for path in ["../data.csv", "link.csv"] {
        let project = Project::empty();
        project.write("data.csv", DATA).write("inner/study.yaml", STUDY.replace("data.csv", path));
        std::os::unix::fs::symlink("../data.csv", project.path("inner/link.csv")).unwrap();
        project.labbook(&["run", "inner/study.yaml"]).succeeds();
        project.labbook(&["pack", "inner/study.yaml"]).exits(2, &["outside the project", "--include"]);
        project.labbook(&["pack", "inner/study.yaml", "--include", "data.csv"]).succeeds();
        prints(&received(&project.path("inner/study.zip")), VERIFY, 0, &[]);
    }
}

#[test]
fn an_archives_scripts_run_only_when_allowed() {
    let project = study();
    let script = r#"echo >> "$MARK"; cp "$LABBOOK_IN/data.csv" "$LABBOOK_OUT/data.csv""#;
    let own = "  own: {run: command, from: data, with: {argv: [sh, tools/own.sh], format: csv}}\n";
    let mark = project.path("started");
    project.write("tools/own.sh", script.replace("$MARK", mark.to_str().unwrap()));
    project.write("study.yaml", STUDY.to_owned() + own).run();
    prints(&project, PACK, 0, &["script tools/own.sh"]);
    let reviewer = received(&project.path("study.zip"));
    prints(&reviewer, VERIFY, 3, &["kept verified", "own not checked", "--allow-scripts"]);
    assert_eq!(project.read("started"), "\n");
    prints(&reviewer, &["verify", "study.zip", "--allow-scripts"], 0, &["own verified"]);
}

#[test]
fn the_files_of_version_1_still_open() {
    let project = Project::empty();
    let fixture = |name| repository("tests/fixtures/v1").join(name).to_str().unwrap().to_owned();
    prints(&project, &["status", &fixture("study.yaml"), "--check"], 0, &["up to date"]);
    prints(&project, &["verify", &fixture("study.yaml")], 0, &["both verified"]);
    prints(&project, &["verify", &fixture("study.zip")], 0, &["both verified"]);
}

#[test]
fn a_newer_damaged_or_escaping_archive_is_refused() {
    altered("labbook-archive.json", r#"{"version": 7}"#).labbook(VERIFY).exits(2, &["archive of version 7"]);
    altered("study.yaml", &STUDY.replace("data.csv", "../data.csv")).labbook(VERIFY).exits(2, &["outside the archive"]);
    prints(&altered("trees.csv", DATA), VERIFY, 1, &["trees.csv changed", "diverges is `data`"]);

    let reviewer = altered("notes", "text");
    let bytes = fs::read(reviewer.path("study.zip")).unwrap();
    reviewer.write("study.zip", &bytes[..bytes.len() / 2]).labbook(VERIFY).exits(2, &["damaged"]);
}

#[test]
#[ignore = "needs Python with rocrate"]
fn the_rocrate_package_reads_an_archive() {
    const READ: &str = "import sys; from rocrate.rocrate import ROCrate; crate = ROCrate(sys.argv[1]); \
        run, = crate.get_by_type('CreateAction'); \
        print(crate.mainEntity.id, run['instrument'].id, run['object'][0].source.read_text()[:4])";
    let project = Project::new(&STUDY.replace("data.csv", "my data.csv"));
    project.write("my data.csv", DATA).run();
    project.labbook(PACK).succeeds();
    let read = Outcome::of(Command::new("python3").args(["-c", READ]).arg(project.path("study.zip"))).succeeds();
    assert_eq!(read.stdout, "study.yaml study.yaml name\n");
}

fn verify_shipped(is_wanted: impl Fn(&Path) -> bool) {
    let paths = fs::read_dir(repository("workflows")).unwrap().map(|entry| entry.unwrap().path());
    let workflows: Vec<_> = paths.filter(|path| path.extension() == Some("yaml".as_ref()) && is_wanted(path)).collect();
    assert!(!workflows.is_empty());
    for workflow in workflows {
        let reviewer = Project::empty();
        reviewer.labbook(&["pack", workflow.to_str().unwrap(), "--out", "study.zip"]).succeeds();
        prints(&reviewer, &["verify", "study.zip", "--allow-scripts"], 0, &[]);
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn every_shipped_workflows_archive_verifies() {
    verify_shipped(|path| !path.ends_with("published-protocol.yaml"));
}

#[test]
#[ignore = "needs minutes"]
fn long_the_published_protocols_archive_verifies() {
    verify_shipped(|path| path.ends_with("published-protocol.yaml"));
}
