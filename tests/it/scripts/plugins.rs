//! Plugins as kinds of stage.

use super::{COPY, counted, fails, rerun, starts, study};
use crate::support::Project;

const MANIFEST: &str = "description: Copies a table. It is a test.
argv: [sh, main.sh]
probe: [cat, version]
format: csv
params:
  factor: {type: number, default: 2, min: 0, help: How much.}
  mode: {choices: [fast, slow], default: fast}
  notes: {type: file, default: null}
";

fn with_plugin(stage: &str) -> Project {
    let project = study(&[stage], "");
    let script = counted(&format!("cp \"$LABBOOK_IN/params.json\" .; test -f \"$LABBOOK_PLUGIN/main.sh\"; {COPY}"));
    project.write("plugins/copy/plugin.yaml", MANIFEST).write("plugins/copy/main.sh", script).write("version", "1");
    project
}

#[test]
fn a_plugin_gets_typed_parameters_and_reruns_when_it_changes() {
    let project = with_plugin("own: {run: copy, from: data, with: {notes: notes.txt}, matrix: {mode: [slow]}}");
    project.write("notes.txt", "").run();
    assert_eq!(project.read("params.json"), "{\"factor\":2.0,\"mode\":\"slow\",\"notes\":\"notes.txt\"}\n");
    for name in ["plugins/copy/main.sh", "plugins/copy/plugin.yaml", "notes.txt", "version"] {
        assert_eq!(rerun(project.write(name, project.read(name) + "# edited\n")), ["own"], "{name}");
    }
    assert_eq!(rerun(project.write("plugins/copy/helper.py", "")), ["own"]);
    project.write("plugins/copy/__pycache__/helper.pyc", "").edit("study.yaml", "{notes:", "{factor: 2.0, notes:");
    assert!(rerun(&project).is_empty());
}

#[test]
fn a_plugin_is_found_up_to_the_git_root() {
    let project = with_plugin("own: {run: copy, from: data}");
    for name in ["study.yaml", "data.csv", "version"] {
        project.copy(&format!("a/b/{name}"), project.path(name));
    }
    project.write(".git/HEAD", "").labbook(&["run", "a/b/study.yaml"]).succeeds();
    assert!(project.read("a/b/study.lock").contains("\"../../plugins/copy\""));
    project.write("a/.git/HEAD", "").labbook(&["check", "a/b/study.yaml"]).exits(2, &["unknown kind of stage `copy`"]);
}

#[test]
fn a_plugin_is_checked_like_a_built_in_kind() {
    for (stage, phrase) in [
        ("{run: cpy, from: data}", "did you mean `copy`?"),
        ("{run: copy}", "needs the input `data`"),
        ("{run: copy, from: {table: data}}", "unknown input `table`"),
        ("{run: copy, from: data, with: {factr: 1}}", "did you mean `factor`?"),
        ("{run: copy, from: data, matrix: {factr: [1]}}", "did you mean `factor`?"),
        ("{run: copy, from: data, with: {factor: big}}", "expected a number"),
        ("{run: copy, from: data, with: {factor: -1}}", "expected at least 0"),
        ("{run: copy, from: data, with: {mode: fst}}", "did you mean `fast`?"),
        ("{run: copy, from: data, with: {notes: gone.txt}}", "cannot read gone.txt"),
        ("{run: classify, from: data, with: {classifier: copy}}", "is not a classifier"),
    ] {
        let project = with_plugin(&format!("own: {stage}"));
        project.labbook(&["check", "study.yaml"]).exits(2, &["study.yaml:3", phrase]);
        assert_eq!(starts(&project), 0);
    }
}

#[test]
fn a_wrong_manifest_troubles_only_the_workflows_that_use_it() {
    for (old, new, phrase) in [
        ("probe:", "prob:", "did you mean `probe`?"),
        ("argv: [sh, main.sh]", "", "`argv` is needed"),
        ("default: 2", "default: two", "expected a number"),
        ("type: number", "type: numbr", "did you mean `number`?"),
        ("format: csv", "inputs: [../up]", "cannot name an input"),
        ("format: csv", "version: 2", "manifests of version 1"),
        ("format: csv", "format: [", "error"),
    ] {
        let project = with_plugin("own: {run: copy, from: data, matrix: {mode: [slow]}}");
        fails(project.edit("plugins/copy/plugin.yaml", old, new), 2, &["plugins/copy/plugin.yaml:", phrase]);
        project.edit("study.yaml", "  own:", "#").run();
    }
    let project = with_plugin("own: {run: impute, from: data}");
    fails(project.write("plugins/impute/plugin.yaml", MANIFEST), 2, &["both built in and the plugin"]);
}

#[test]
fn a_manifest_declares_ports_needed_parameters_and_learning() {
    let project = with_plugin("own: {run: copy, from: data}\n  scores: {run: classify, from: own.data}");
    let more = "format: csv\ninputs: {data: Rows., also: {optional: true}}\noutputs: {data: Rows., a.svg: A plot.}";
    project.edit("plugins/copy/plugin.yaml", "format: csv", more).labbook(&["check", "study.yaml"]).succeeds();
    fails(project.edit("plugins/copy/plugin.yaml", "format:", "learns_from_target: true\nformat:"), 2, &["leak"]);
    fails(project.edit("plugins/copy/plugin.yaml", "default: 2, ", ""), 2, &["the parameter `factor` is needed"]);
}

#[test]
fn stages_and_schema_cover_a_plugin() {
    let project = with_plugin("own: {run: copy, from: data}");
    let list = project.labbook(&["stages"]).succeeds().stdout;
    assert!(list.lines().any(|line| line.starts_with("copy ") && line.ends_with("Copies a table.")), "{list}");
    let text = project.labbook(&["stages", "copy"]).succeeds().stdout;
    assert!(text.contains("`factor` (number, default `2`): How much.") && text.contains("`fast` or `slow`"), "{text}");
    let schema = project.labbook(&["schema"]).succeeds().json();
    assert_eq!(schema["$defs"]["copy.with.factor"]["anyOf"][0]["minimum"], 0.0);
}

#[test]
fn an_archive_carries_its_plugins_and_runs_them_only_when_allowed() {
    let project = with_plugin("own: {run: copy, from: data}");
    project.write(".git/HEAD", "").edit("plugins/copy/plugin.yaml", "probe: [cat, version]\n", "");
    for name in ["study.yaml", "data.csv"] {
        project.copy(&format!("a/b/{name}"), project.path(name));
    }
    project.labbook(&["run", "a/b/study.yaml"]).succeeds();
    project.labbook(&["pack", "a/b/study.yaml", "--out", "study.zip"]).succeeds();
    let reviewer = Project::empty();
    reviewer.copy("study.zip", project.path("study.zip")).labbook(&["verify", "study.zip"]).exits(3, &[]);
    reviewer.labbook(&["verify", "study.zip", "--allow-scripts"]).succeeds();
}
