//! What a script gets, what comes back, and when it reruns.

use serde_json::json;

use super::{COPY, counted, fails, own, rerun, starts, study};
use crate::support::{Project, files_below};

const SPLIT: &str = "folds: {run: split, from: data, with: {folds: 2}}";

/// The digest of a stage's output `data`, from the lock.
fn digest(project: &Project, stage: &str) -> String {
    let lock = project.read("study.lock");
    let outputs = lock.split_once(&format!("\n  {stage}:\n")).unwrap().1.split_once("outputs:\n").unwrap().1;
    outputs.lines().next().unwrap().to_owned()
}

#[test]
fn a_table_comes_back_with_its_roles_types_levels_and_marks() {
    for format in ["csv", "parquet"] {
        let argv = format!("[cp, $LABBOOK_IN/data.{format}, $LABBOOK_OUT/data.{format}]");
        let copy = format!("own: {{run: command, from: folds, with: {{argv: {argv}, format: {format}}}}}");
        let project = study(&[SPLIT, &copy], "");
        project.run();
        assert_eq!(digest(&project, "own"), digest(&project, "folds"), "{format}");
    }
}

#[test]
fn r_spellings_of_marks_and_gaps_are_understood() {
    let script = r#"sed 's/,_/,X_/g; s/,,/,NA,/; s/true/TRUE/; s/false/FALSE/' "$LABBOOK_IN/data.csv" > "$LABBOOK_OUT/data.csv""#;
    let project = study(&[SPLIT, &own("folds", "")], script);
    project.run();
    assert_eq!(digest(&project, "own"), digest(&project, "folds"));
}

#[test]
fn a_script_gets_its_parameters_seed_and_roles_and_no_shell_reads_its_arguments() {
    let script = r#"cp "$LABBOOK_IN"/*.json ..; echo "$LABBOOK_SEED $*" > ../seen; echo chatter; echo "n
1" > "$LABBOOK_OUT/data.csv""#;
    let project = Project::empty();
    project.write("sub/data.csv", super::DATA).write("sub/script.sh", script).write(
        "sub/study.yaml",
        "seed: 7\nstages:\n  data: {run: read, with: {path: data.csv, target: class}}\n  own:\n    run: command\n    \
         from: data\n    matrix: {k: [3]}\n    with: {argv: [sh, script.sh, '$HOME; *', 5], params: {name: a}}\n",
    );
    let outcome = project.labbook(&["run", "sub/study.yaml", "--json"]).succeeds();
    assert_eq!(outcome.json()["ran"], 2);
    assert_eq!(project.read("seen"), "7 $HOME; * 5\n");
    assert_eq!(project.read("params.json"), "{\"k\":3,\"name\":\"a\"}\n");
    let columns: serde_json::Value = serde_json::from_str(&project.read("columns.json")).unwrap();
    let expected = json!({"target": "class", "classes": ["yes", "no"], "client": null, "predictors": ["x", "colour"], "numeric": ["x"]});
    assert_eq!(columns["data"], expected);
    assert_eq!(project.read("sub/results/study/own.csv"), "k,n\n3,1\n");
    assert!(files_below(&project.path("sub/cache/labbook-1/scratch")).is_empty());
}

#[test]
fn a_script_gathers_branches_and_names_its_inputs_and_outputs() {
    let script = r#"cut -d, -f1 "$LABBOOK_IN/all.csv" | uniq > "$LABBOOK_OUT/folds.csv"
        head -n 3 "$LABBOOK_IN/raw.csv" | cut -d, -f1 > "$LABBOOK_OUT/top.csv""#;
    let stage = "own: {run: command, from: {all: folds, raw: data}, over: [fold], \
                 with: {argv: [sh, script.sh], format: csv, outputs: [folds, top]}}";
    let project = study(&[SPLIT, stage], script);
    assert_eq!(project.run()["own"], 1);
    assert_eq!(project.show("own"), [json!({"fold": 1}), json!({"fold": 2})]);
    assert_eq!(project.show("own.top").len(), 2);
}

#[test]
fn a_script_without_inputs_can_name_a_target() {
    let stages = [
        "own: {run: command, with: {argv: [cp, data.csv, $LABBOOK_OUT/data.csv], target: class}}",
        "scores: {run: classify, from: own, with: {folds: 4}}",
    ];
    let project = study(&stages, "");
    project.run();
    assert_eq!(project.show("scores.predictions").len(), 8);
    project.edit("study.yaml", "data.csv], target: class", "data.csv], target: clas");
    fails(&project, 1, &["unknown column `clas`", "did you mean `class`?"]);
}

#[test]
fn only_what_a_script_depends_on_reruns_it() {
    let project = study(&[&own("data", "files: [lib], probe: [cat, version], timeout: 60")], COPY);
    project.write("lib/helper.py", "one").write("version", "1.0");
    assert_eq!(rerun(&project), ["data", "own"]);
    for (name, content) in [
        ("script.sh", &*counted(&format!("{COPY} # edited"))),
        ("lib/helper.py", "two"),
        ("lib/new.py", ""),
        ("version", "1.1"),
    ] {
        assert_eq!(rerun(project.write(name, content)), ["own"], "{name}");
    }
    assert_eq!(rerun(project.edit("study.yaml", "stages:", "seed: 2\nstages:")), ["own"]);
    project.write("lib/__pycache__/helper.pyc", "bytes").write("notes.txt", "").edit("study.yaml", "60", "10m");
    assert!(rerun(&project).is_empty());
    assert_eq!(starts(&project), 6);

    let (moved, root) = (Project::empty(), project.path(""));
    files_below(&root)
        .iter()
        .for_each(|file| _ = moved.copy(file.strip_prefix(&root).unwrap().to_str().unwrap(), file));
    assert!(rerun(&moved).is_empty());
    assert_eq!(moved.read("study.lock"), project.read("study.lock"));
}

#[test]
fn a_script_counts_as_a_file_however_argv_names_it() {
    let project = study(&[], COPY);
    project.write("pack/__init__.py", "").write("settings.ini", "");
    let script = project.path("script.sh");
    let stage = format!(
        "  own: {{run: command, from: data, with: {{argv: [sh, {script:?}, --config=./settings.ini, -m, pack.main], format: csv}}}}\n"
    );
    project.write("study.yaml", project.read("study.yaml") + &stage).run();
    for name in ["script.sh", "settings.ini", "pack/__init__.py"] {
        assert_eq!(rerun(project.write(name, project.read(name) + "# edited\n")), ["own"], "{name}");
    }
}

#[test]
fn what_a_script_imports_or_sources_counts_as_a_file() {
    let project = study(
        &["own: {run: command, from: data, with: {argv: [sh, script.sh, code/main.py, main.R], format: csv}}"],
        COPY,
    );
    let main = "import os, one as first  # import unused\ntry: from pack import (\n  name,\n  two)\nexcept ImportError: pass\n";
    project.write("code/main.py", main).write("code/one.py", "import late, main\n").write("code/unused.py", "");
    project
        .write("code/pack/__init__.py", "")
        .write("code/pack/two.py", "from .three import *\n")
        .write("code/pack/three.py", "");
    project.write("main.R", "source(file = './code/more.R')").write("code/more.R", "").run();
    for name in
        ["one.py", "pack/__init__.py", "pack/two.py", "pack/three.py", "more.R"].map(|name| format!("code/{name}"))
    {
        assert_eq!(rerun(project.write(&name, project.read(&name) + "# edited\n")), ["own"], "{name}");
    }
    assert!(rerun(project.write("code/unused.py", "# edited\n")).is_empty());
    assert_eq!(rerun(project.write("code/late.py", "")), ["own"]);
}

/// Forty rows, sorted by a class that `x` says nothing of.
fn sorted_by_class(stages: &[&str], script: &str) -> Project {
    let project = study(stages, script);
    let rows: String = (0..40).map(|row| format!("{},{}\n", row * 17 % 40, ["a", "b"][row / 20])).collect();
    project.write("data.csv", format!("x,class\n{rows}"));
    project
}

#[test]
fn an_index_that_a_script_adds_is_not_learned_from() {
    let script =
        r#"awk '{ print (NR == 1 ? "index" : 2 * NR) "," $0 }' "$LABBOOK_IN/data.csv" > "$LABBOOK_OUT/data.csv""#;
    let project = sorted_by_class(&[&own("data", ""), "scores: {run: classify, from: own}"], script);
    project.labbook(&["run", "study.yaml"]).exits(0, &["`index` in `data.csv` only numbers the rows"]);
    assert!(project.show("scores")[0]["accuracy"].as_f64().unwrap() < 0.7);
}

#[test]
fn copies_of_a_row_are_never_on_both_sides_of_a_fold() {
    let script = r#"sed '1!p' "$LABBOOK_IN/data.csv" > "$LABBOOK_OUT/data.csv""#;
    let scores = "scores: {run: classify, from: own, with: {classifier: forest}}";
    let project = sorted_by_class(&[&own("data", ""), "folds: {run: split, from: own}", scores], script);
    project.labbook(&["run", "study.yaml"]).exits(1, &["leak", "copies"]);
    project.edit("study.yaml", "classify, from: own", "classify, from: folds").run();
    assert!(project.show("scores")[0]["accuracy"].as_f64().unwrap() < 0.7);
}

#[test]
fn a_script_edited_while_it_runs_is_not_cached() {
    let original = r#"echo "v
old" > "$LABBOOK_OUT/data.csv"; if [ -e next ]; then mv next script.sh; fi"#;
    let project = study(&[&own("data", "")], original);
    project.write("next", counted(&original.replace("old", "new"))).run();
    assert_eq!((project.show("own"), starts(&project)), (vec![json!({"v": "new"})], 2));
    assert_eq!(rerun(project.write("script.sh", counted(original))), ["own"]);
}

#[test]
fn held_out_marks_are_never_lost_in_silence() {
    // The columns are x, colour, class, _held_out, _row.
    let cut = |filter: &str| format!(r#"cat "$LABBOOK_IN/data.csv" | {filter} > "$LABBOOK_OUT/data.csv""#);
    let pick = "pick: {run: select, from: own}";
    let project = study(&[SPLIT, &own("folds", ""), pick], &cut("cut -d, -f1-3,5"));
    project.run();
    assert_eq!(digest(&project, "own"), digest(&project, "folds"));

    for (filter, code, phrase) in [
        ("cut -d, -f1-3", 1, "it has the target, but lost the column `_held_out`"),
        ("sed s/true/false/", 1, "`_held_out` changed where `_row` is"),
        ("cut -d, -f1-3 | head -n 7", 2, "the table has no target"),
        ("cut -d, -f1,2,4,5", 2, "the table has no target"),
    ] {
        fails(project.write("script.sh", cut(filter)), code, &[phrase]);
    }
}

#[test]
fn a_script_that_learns_from_the_target_falls_under_the_leak_check() {
    let project = study(&[&own("data", "learns_from_target: true"), "scores: {run: classify, from: own}"], COPY);
    project.labbook(&["check", "study.yaml"]).exits(2, &["leak", "`own`"]);
}

#[test]
fn files_are_cached_published_shown_and_handed_on() {
    let script =
        r#"printf '\377\000\r\n' > "$LABBOOK_OUT/model.bin"; cp "$LABBOOK_IN/params.json" "$LABBOOK_OUT/figure.svg""#;
    let stages = [
        "own: {run: command, matrix: {k: [1, a/b, A/b]}, with: {argv: [sh, script.sh], outputs: [figure.svg, model.bin]}}",
        r#"all: {run: command, from: own.model, over: [k], with: {argv: [sh, -c, 'cat "$LABBOOK_IN"/data.*.bin > "$LABBOOK_OUT/all.bin"'], outputs: all.bin}}"#,
    ];
    let project = study(&stages, script);
    project.write("study.yaml", project.read("study.yaml") + "results: [own, all]\n").run();
    let (results, all) = (project.path("results/study"), b"\xff\0\r\n".repeat(3));
    assert_eq!(project.read("results/study/own.1.svg"), "{\"k\":1}\n");
    assert_eq!(project.command(&["show", "study.yaml", "all"]).output().unwrap().stdout, all);
    for row in project.show("own") {
        assert_eq!(
            project.read(&format!("results/study/{}", row["_file"].as_str().unwrap())),
            format!("{}\n", json!({"k": row["k"].as_str().map(|k| k.parse::<i64>().map_or(json!(k), Into::into))}))
        );
    }

    std::fs::remove_dir_all(&results).unwrap();
    assert!(rerun(&project).is_empty());
    assert_eq!((files_below(&results).len(), std::fs::read(results.join("all.bin")).unwrap()), (4, all));
    project.edit("study.yaml", "[1, a/b, A/b]", "[1]").run();
    assert_eq!(files_below(&results), [results.join("all.bin"), results.join("own.1.svg")]);
}

#[test]
fn only_run_executes_scripts_and_probes() {
    let project = study(&[&own("data", "probe: [sh, script.sh]")], "exit 1");
    let commands = ["check", "status", "graph", "diff", "report", "pack"].map(|command| vec![command, "study.yaml"]);
    for command in commands.iter().chain(&[vec!["stages"], vec!["schema"]]) {
        let message = project.labbook(command).stderr;
        assert!(!message.contains("Usage:"), "{message}");
    }
    project.labbook(&["show", "study.yaml", "own"]).exits(1, &["only `run` executes"]);
    assert_eq!(starts(&project), 0);
    fails(&project, 1, &["the version probe: `sh` failed with exit code 1"]);
    assert_eq!(starts(&project), 1);
}
