//! The stages `read`, `impute`, `filter` and `split`, through the binary.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Project, reference, reference_json, repository};

/// A project whose stage `data` reads `data.csv`, with more `stages` below it.
fn project(with: &str, stages: &[&str], data: &str) -> Project {
    let stages: String = stages.iter().map(|stage| format!("  {stage}\n")).collect();
    let project = Project::new(&format!(
        "version: 1\nstages:\n  data: {{run: read, with: {{path: data.csv, {with}}}}}\n{stages}"
    ));
    project.write("data.csv", data);
    project
}

fn cells(rows: &[Value], column: &str) -> Value {
    rows.iter().map(|row| row[column].clone()).collect()
}

fn fails(project: &Project, code: i32, phrases: &[&str]) {
    project.labbook(&["run", "study.yaml"]).exits(code, phrases);
}

#[test]
fn a_run_says_what_it_read_and_where_a_file_is_wrong() {
    let study = project("target: class, ignore: junk, missing: -1", &[], "x,junk,class\n1,?,a\n-1,,b\n");
    let summary = "2 rows, 2 columns (1 numeric, 1 categorical), 1 missing cell in 1 column; target `class`";
    study.labbook(&["run", "study.yaml"]).exits(0, &[summary]);
    fails(study.write("data.csv", "x,junk,class\n1,,a\n2,,a\nsix,,b\n"), 1, &["data.csv: line 4, column `x`: `six`"]);
    fails(study.write("data.csv", "x,junk,klass\n1,,a\n"), 2, &["study.yaml", "did you mean `klass`"]);
}

#[test]
fn a_file_name_or_privacy_is_no_reason_to_read_again() {
    let study = project("held_out: test.csv", &[], "x\n1\n");
    study.write("test.csv", "x\n2\n").run();
    study.write("b.txt", "x\n1\n").write("a.txt", "x\n2\n");
    study.edit("study.yaml", "data.csv", "b.txt").edit("study.yaml", "test.csv", "a.txt, private: true");
    assert_eq!(study.run(), BTreeMap::new());
    study.edit("study.yaml", "path: b.txt, held_out: a.txt", "path: a.txt, held_out: b.txt");
    assert_eq!(cells(&study.show("data"), "x"), json!([2, 1]));
}

#[test]
fn a_test_file_is_matched_by_name_and_teaches_nothing() {
    let stages = ["filled: {run: impute, from: data}", "useful: {run: filter, from: data}"];
    let training = "x,colour,same,class\n1,red,0,a\n3,blue,0,b\n,blue,0,b\n";
    let study = project("target: class, held_out: test.csv", &stages, training);
    study.write("test.csv", "extra;same;colour;x\nq;1;green;100,5\nq;2;red;\nq;2;red;\n");
    study.labbook(&["run", "study.yaml"]).exits(0, &["`colour`: categories unseen in training are read as missing"]);
    let rows = study.show("filled");
    assert_eq!(cells(&rows, "x"), json!([1, 3, 2, 100.5, 2, 2]));
    assert_eq!(cells(&rows, "colour"), json!(["red", "blue", "blue", "blue", "red", "red"]));
    assert_eq!(cells(&rows, "class"), json!(["a", "b", "b", null, null, null]));
    assert_eq!(cells(&rows, "_held_out"), json!([false, false, false, true, true, true]));
    assert_eq!(study.show("useful.dropped"), [json!({"column": "same", "reason": "constant"})]);

    study.write("test.csv", "x,colour,same,class\n1,red,0,\n");
    assert_eq!(cells(&study.show("data"), "class"), json!(["a", "b", "b", null]));
    fails(study.write("test.csv", "x,same\n1,2\n"), 1, &["test.csv", "lacks `colour`"]);
    fails(study.write("test.csv", "x,colour,same\nbig,red,0\n"), 1, &["test.csv: line 2, column `x`"]);
    fails(study.write("test.csv", "x,colour,same,class\n1,red,0,c\n"), 1, &["test.csv", "the class `c`"]);
    study.edit("study.yaml", "target: class", "target: class, types: {class: {levels: [a, b, c]}}").run();
}

#[test]
fn impute_fills_every_type_but_not_the_target() {
    let stage = "filled: {run: impute, from: data, with: {numeric: median}}";
    let data = "n,flag,none,class\n1,true,,a\n2,,,\n,true,,a\n9,false,,b\n";
    let study = project("target: class", &[stage], data);
    assert_eq!(study.show("filled")[1], json!({"n": 2, "flag": true, "none": 0, "class": null}));
    assert_eq!(cells(&study.show("filled.fills"), "value"), json!(["2", "true", "0"]));
    study.edit("study.yaml", "median", "mean");
    fails(study.edit("data.csv", "9,", "inf,"), 1, &["column `n` is infinite in row 4"]);
}

#[test]
fn filter_drops_columns_and_rows() {
    let data = "id,one,none,half,tiny,site,class\na,1,,1,0.1,x,y\nb,1,,,0.2,x,y\nc,1,,5,0.1,z,y\nd,1,,,0.3,,y\n";
    let filtered =
        |with: &str| project("target: class", &[&format!("f: {{run: filter, from: data, with: {{{with}}}}}")], data);
    for (with, dropped) in [
        ("", json!(["id", "one", "none"])),
        ("max_missing: 0.25", json!(["none", "half"])),
        ("min_variance: 0.1", json!(["one", "none", "tiny"])),
        ("keep: [tiny, id]", json!(["one", "none", "half", "site"])),
        ("drop: class", json!(["class"])),
        ("where: {site: x}, useless: true", json!(["id", "one", "none", "half", "site"])),
    ] {
        assert_eq!(cells(&filtered(with).show("f.dropped"), "column"), dropped, "{with}");
    }
    assert_eq!(
        cells(&filtered("where: {site: [x, null], tiny: [0.10, 0.3], one: 1.0}").show("f"), "id"),
        json!(["a", "d"])
    );
    fails(&filtered("where: {site: [xx]}"), 2, &["`xx`", "did you mean `x`"]);
    fails(&filtered("drop: [halve]"), 2, &["did you mean `half`"]);
    fails(&filtered("max_missing: 30"), 2, &["a share from 0 to 1"]);
}

/// For each branch, the `column` of its held-out rows.
fn held_out(rows: &[Value], column: &str) -> BTreeMap<(u64, u64), Vec<Value>> {
    let mut folds: BTreeMap<_, Vec<Value>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row["_held_out"] == true) {
        let branch = (row["repeat"].as_u64().unwrap_or(0), row["fold"].as_u64().unwrap());
        folds.entry(branch).or_default().push(row[column].clone());
    }
    folds
}

fn split(read: &str, with: &str) -> Project {
    let rows = (0..24).map(|n| format!("{n},g{},{}\n", n / 2, if n < 6 { "rare" } else { "common" }));
    let stage = format!("folds: {{run: split, from: data, with: {{{with}}}}}");
    project(read, &[&stage, "filled: {run: impute, from: folds}"], &format!("n,g,class\n{}", String::from_iter(rows)))
}

#[test]
fn split_holds_each_row_out_once_in_each_repeat() {
    let rows = split("target: class", "folds: 3, repeats: 2").show("folds");
    let folds = held_out(&rows, "n");
    assert_eq!(Vec::from_iter(folds.keys().copied()), [(1, 1), (1, 2), (1, 3), (2, 1), (2, 2), (2, 3)]);
    assert_ne!(folds[&(1, 1)], folds[&(2, 1)]);
    for repeat in [1, 2] {
        let numbers = (1..=3).flat_map(|fold| &folds[&(repeat, fold)]).map(|n| n.as_u64().unwrap());
        assert_eq!(numbers.collect::<BTreeSet<_>>(), (0..24).collect());
    }
    for classes in held_out(&rows, "class").values() {
        assert_eq!((classes.len(), classes.iter().filter(|class| *class == "rare").count()), (8, 2));
    }

    let single = split("", "folds: leave_one_out").show("folds");
    assert_eq!(single[0], json!({"fold": 1, "n": 0, "g": "g0", "class": "rare", "_held_out": true}));
    assert_eq!(held_out(&single, "n").len(), 24);
    assert_eq!(held_out(&split("", "folds: 50").show("folds"), "n").len(), 24);
}

#[test]
fn split_keeps_groups_whole_and_leaves_a_test_file_out() {
    let study = split("target: class, held_out: test.csv", "folds: 3, group: g");
    let rows = study.write("test.csv", "n,g,class\n99,g1,rare\n").show("folds");
    assert_eq!(rows.len(), 3 * 24);
    for groups in held_out(&rows, "g").values() {
        assert!(groups.len() == 8 && groups.chunks(2).all(|pair| pair[0] == pair[1]), "{groups:?}");
    }
    assert!(held_out(&rows, "class").values().all(|classes| classes.contains(&json!("rare"))));
    assert_eq!(cells(&study.show("filled.fills"), "column"), json!(["n", "n", "n"]));
    fails(&split("target: class", "group: class"), 2, &["is the target"]);
}

/// Compares a table's fills, useful columns and folds with WEKA's.
fn check_against(answers: &Value, file: &std::path::Path) {
    let stages = [
        "filled: {run: impute, from: data}",
        "raw: {run: filter, from: data}",
        "after_impute: {run: filter, from: filled}",
        "narrow: {run: filter, from: data, with: {keep: []}}",
        "folds: {run: split, from: narrow}",
    ];
    let study = project("", &stages, "");
    study.copy("data.csv", file);
    let fills = study.show("filled.fills");
    assert_eq!(cells(&fills, "column"), answers["columns"]);
    for fill in fills {
        let (expected, value) = (&answers["impute"][fill["column"].as_str().unwrap()], &fill["value"]);
        match expected.as_f64() {
            Some(mean) => assert_eq!(value.as_f64().or_else(|| value.as_str()?.parse().ok()), Some(mean), "{fill}"),
            None => assert_eq!(value, expected),
        }
    }
    for stage in ["raw", "after_impute"] {
        let dropped = cells(&study.show(&format!("{stage}.dropped")), "column");
        let columns = answers["columns"].as_array().unwrap().iter();
        let kept: Value = columns.filter(|name| !dropped.as_array().unwrap().contains(name)).cloned().collect();
        assert_eq!(kept, answers["remove_useless"][stage], "{}", file.display());
    }
    let (marked, expected) = (study.show("folds"), answers["cv10_seed1"]["fold_of_row"].as_array().unwrap());
    assert_eq!(marked.len(), 10 * expected.len());
    for (row, fold) in marked.iter().zip(expected.iter().cycle()) {
        assert_eq!(row["_held_out"], row["fold"] == fold.as_u64().unwrap() + 1, "{}", file.display());
    }
}

#[test]
fn fills_and_folds_are_wekas_on_the_bundled_table() {
    let study = project("", &["filled: {run: impute, from: data}", "folds: {run: split, from: data}"], "");
    study.copy("data.csv", repository("workflows/data/agents.arff"));
    let filled = study.show("filled");
    let first_fold: Vec<usize> =
        (0..77).zip(study.show("folds")).filter(|(_, row)| row["_held_out"] == true).map(|(n, _)| n).collect();
    assert_eq!(first_fold, [1, 6, 11, 28, 32, 34, 52, 61]);
    assert_eq!(filled, study.copy("data.csv", repository("workflows/data/agents-imputed.arff")).show("data"));
}

#[test]
#[ignore = "needs the reference answers"]
fn fills_filters_and_folds_are_wekas_on_every_reference_table() {
    let files = std::fs::read_dir(reference("reference/weka/data")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "arff")).collect();
    assert_eq!(files.len(), 18);
    for file in files {
        let name = file.file_stem().unwrap().display();
        check_against(&reference_json(&format!("reference/weka/answers/{name}.json")), &file);
    }
}
