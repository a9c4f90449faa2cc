//! `command` stages and plugins. But for those in `shipped`, the scripts need only `sh` and `awk`.

mod classifiers;
mod command;
mod failures;
mod plugins;
mod shipped;

use crate::support::Project;

/// The classes come in an order that is not alphabetical, and `x` tells them apart.
const DATA: &str =
    "x,colour,class\n1.5,red,yes\n2,blue,yes\n3,red,yes\n4,,yes\n11,blue,no\n12,red,no\n13,blue,no\n14,red,no\n";
const COPY: &str = r#"cp "$LABBOOK_IN/data.csv" "$LABBOOK_OUT/data.csv""#;

/// A workflow with the stage `data` and then `stages`, and `script.sh`, which counts its starts.
fn study(stages: &[&str], script: &str) -> Project {
    let stages: String = stages.iter().map(|stage| format!("  {stage}\n")).collect();
    let project =
        Project::new(&format!("stages:\n  data: {{run: read, with: {{path: data.csv, target: class}}}}\n{stages}"));
    project.write("data.csv", DATA).write("script.sh", counted(script));
    project
}

fn counted(script: &str) -> String {
    format!("set -e\necho >> starts\n{script}\n")
}

fn starts(project: &Project) -> usize {
    std::fs::read_to_string(project.path("starts")).map_or(0, |text| text.lines().count())
}

/// The stage `own`, which runs `script.sh` on CSV.
fn own(from: &str, more: &str) -> String {
    format!("own: {{run: command, from: {from}, with: {{argv: [sh, script.sh], format: csv, {more}}}}}")
}

/// The stages in which tasks ran.
fn rerun(project: &Project) -> Vec<String> {
    project.run().into_keys().collect()
}

#[track_caller]
fn fails(project: &Project, code: i32, phrases: &[&str]) -> String {
    project.labbook(&["run", "study.yaml"]).exits(code, phrases).stderr
}
