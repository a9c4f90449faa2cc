//! The workflow language: how branches flow, and what a mistake is told.

use serde_json::{Value, json};

use crate::support::{Project, repository};

const DATA: &str = "stages:\n  data: {run: read, with: {path: wine.csv, target: class}}\n";
const FOLDS: &str = "  folds: {run: split, from: data, with: {folds: 3}}\n";

/// A project whose workflow reads the wine table as `data`, on lines 1 and 2, and goes on with `rest`.
fn wine(rest: &str) -> Project {
    let project = Project::new(&format!("{DATA}{rest}"));
    project.copy("wine.csv", repository("workflows/data/wine.csv"));
    project
}

#[track_caller]
fn refused(rest: &str, phrases: &[&str]) {
    let project = wine(rest);
    project.labbook(&["check", "study.yaml"]).exits(2, phrases);
    project.labbook(&["run", "study.yaml"]).exits(2, phrases);
    assert!(!project.path("cache").exists(), "something ran");
}

fn cells(rows: &[Value], columns: &[&str]) -> Value {
    rows.iter().map(|row| columns.iter().map(|column| row[column].clone()).collect::<Value>()).collect()
}

#[test]
fn a_wrong_name_is_shown_at_its_line_with_the_nearest_right_one() {
    let cases = [
        ("  a: {run: imput, from: data}", "`imput`", "`impute`"),
        ("  a: {run: impute, from: dta}", "`dta`", "`data`"),
        ("  a: {run: impute, form: data}", "`form`", "`from`"),
        ("  a: {run: impute, from: data.dat}", "`dat`", "`data`"),
        ("  a: {run: impute, from: {date: data}}", "`date`", "`data`"),
        ("  a: {run: split, from: data, with: {fold: 3}}", "`fold`", "`folds`"),
        ("  a: {run: classify, from: data, matrix: {clasifier: [c45]}}", "`clasifier`", "`classifier`"),
        ("  a: {run: classify, from: data, matrix: {classifier: [c45, forrest]}}", "`forrest`", "`forest`"),
        ("  a: {run: classify, from: data, with: {classifier: {forest: {tres: 3}}}}", "`tres`", "`trees`"),
        ("  a: {run: split, from: data, with: {folds: $fold}}\nparams: {folds: 3}", "`$fold`", "`$folds`"),
        ("  a: {run: read, with: {path: wines.csv}}", "wines.csv", "`wine.csv`"),
        ("results: [dataa]", "`dataa`", "`data`"),
        ("result: [data]", "`result`", "`results`"),
        (
            "  a: {run: pareto, from: b, over: [clasifier], with: {maximize: [auc]}}\n  b: {run: classify, from: data, matrix: {classifier: [c45]}}",
            "`clasifier`",
            "`classifier`",
        ),
        (
            "  a: {run: pareto, from: b, over: [classifier], with: {maximize: [acuracy]}}\n  b: {run: classify, from: data, matrix: {classifier: [c45]}}",
            "`acuracy`",
            "`accuracy`",
        ),
    ];
    for (rest, wrong, right) in cases {
        refused(rest, &["study.yaml:3:", wrong, &format!("did you mean {right}?")]);
    }
}

#[test]
fn usual_slips_are_told_what_to_write() {
    refused("  a: {run: classify, from: data, with: {classifier:svm}}", &["`classifier: svm`"]);
    refused("  a: {run: classify, from: data, with: {classifier: forest, trees: 5}}", &["{forest: {trees: 5}}"]);
    refused("  a: {run: svm, from: data}", &["`classifier` of the kind `classify`"]);
    let project = wine("");
    assert!(project.labbook(&["show", "study.yaml"]).succeeds().stdout.contains("data.data"));
    project.labbook(&["run", "wine.csv"]).exits(2, &["`labbook init wine.csv --target COLUMN`"]);
    project.copy("wine.txt", project.path("wine.csv"));
    assert!(project.labbook(&["run", "wine.txt"]).exits(2, &["..."]).stderr.lines().all(|line| line.len() < 300));
    for path in ["study", "study.lock"] {
        project.labbook(&["run", path]).exits(2, &["did you mean `study.yaml`?"]);
    }
}

#[test]
fn a_wrong_column_is_shown_at_its_line_once_the_table_is_known() {
    let project = wine("  a:\n    run: filter\n    from: data\n    with: {drop: [alcohl]}");
    project.labbook(&["run", "study.yaml"]).exits(2, &["study.yaml:6:", "`alcohl`", "did you mean `alcohol`?"]);
}

#[test]
fn read_finds_a_column_in_another_letter_case_unless_that_is_ambiguous() {
    let project = Project::new("stages: {data: {run: read, with: {path: a.txt, target: class, ignore: Id}}}");
    for text in [
        "ID,x,CLASS\n7,1,a\n",
        "@relation r\n@attribute ID real\n@attribute x integer\n@attribute CLASS {a}\n@data\n7,1,a\n",
    ] {
        let shown = project.write("a.txt", text).labbook(&["show", "study.yaml", "data", "--format", "csv"]);
        assert_eq!(shown.succeeds().stdout, "x,class\n1,a\n");
    }
    project
        .write("a.txt", "Id,Class,CLASS\n1,a,b\n")
        .labbook(&["run", "study.yaml"])
        .exits(2, &["unknown column `class`"]);
}

#[test]
fn a_wrong_shape_is_shown_at_its_line() {
    let cases = [
        ("  data: {run: impute}", "duplicate"),
        ("  a: {run: impute, from: data, from: data}", "duplicate"),
        ("\ta: {run: impute, from: data}", "tab"),
        ("  a: run: impute", "not allowed"),
        ("  a: {run: impute}", "needs the input `data`"),
        ("  a: {run: split, from: data, folds: 3}", "put it under `with`"),
        ("  a: {run: split, from: data, with: {repeats: many}}", "found the text `many`"),
        ("  a: {run: classify, from: data, with: {in_sample: yes}}", "`true` or `false`"),
        ("  a: {run: classify, from: data, with: {classifier: [c45, svm]}}", "under `matrix`"),
        ("  a: {run: classify, from: data, matrix: {classifier: []}}", "has no values"),
        ("  a: {run: classify, from: data, matrix: {classifier: [c45, c45]}}", "twice"),
        ("  a: {run: split, from: data, with: {folds: 2}, matrix: {folds: [3]}}", "both in `with` and in the matrix"),
        ("  a: {run: pareto, from: data, with: {maximize: [ash]}}", "needs `over`"),
        ("  a: {run: impute, from: data, over: [x]}", "takes no `over`"),
        (
            "  a: {run: impute, from: c}\n  b: {run: impute, from: a}\n  c: {run: impute, from: b}",
            "cycle: a reads c reads b reads a",
        ),
        ("version: 2\nfuture: true", "version 2"),
    ];
    for (rest, cause) in cases {
        refused(rest, &["study.yaml:3:", cause]);
    }
}

#[test]
fn grids_give_labelled_branches_with_null_on_the_axes_that_they_leave_out() {
    let project = wine(
        "  picks:
    run: select
    from: data
    matrix:
      - {evaluator: [cfs, consistency], search: greedy}
      - {search: greedy, evaluator: wrapper, learner: [c45, {forest: {trees: 2}}]}",
    );
    let expected = json!([
        ["greedy", "cfs", null],
        ["greedy", "consistency", null],
        ["greedy", "wrapper", "c45"],
        ["greedy", "wrapper", "forest(trees=2)"]
    ]);
    assert_eq!(cells(&project.show("picks.summary"), &["search", "evaluator", "learner"]), expected);
}

#[test]
fn a_parameter_that_a_branch_does_not_use_stays_out_of_its_key() {
    let project = wine("  picks: {run: select, from: data, matrix: {evaluator: cfs, learner: [c45, svm]}}");
    assert_eq!(project.run()["picks"], 1);
    assert_eq!(project.show("picks.summary").len(), 2);
}

#[test]
fn labelled_parameter_sets_flow_down_and_are_not_gathered_by_accident() {
    let project = Project::new(
        "stages:
  data: {run: read, with: {target: class}, matrix: {dataset: {wine: {path: wine.csv}, iris: {path: iris.csv}}}}
  scores: {run: classify, from: data, matrix: {classifier: [majority, c45]}}
  best: {run: pareto, from: scores, over: classifier, with: {maximize: accuracy}}",
    );
    ["wine.csv", "iris.csv"].iter().for_each(|name| _ = project.copy(name, repository("workflows/data").join(name)));
    assert_eq!(cells(&project.show("best"), &["dataset", "classifier"]), json!([["iris", "c45"], ["wine", "c45"]]));
}

#[test]
fn inputs_are_joined_on_shared_axes_or_crossed_on_request() {
    let stages = |other: &str, option: &str| {
        format!(
            "  both: {{run: collect, from: {{a: a, b: b}}, with: {{columns: [accuracy]}}{option}}}
  a: {{run: classify, from: data, matrix: {{classifier: [majority, c45]}}}}
  b: {{run: classify, from: data, matrix: {other}}}"
        )
    };
    let joined = wine(&stages("{classifier: [c45, majority]}", "")).show("both");
    assert_eq!(
        cells(&joined, &["classifier", "input"]),
        json!([["majority", "a"], ["majority", "b"], ["c45", "a"], ["c45", "b"]])
    );
    assert_eq!(joined[0]["accuracy"], joined[1]["accuracy"]);

    refused(&stages("{classifier: [c45]}", ""), &["study.yaml:3:", "`b` has no branch with classifier=majority"]);
    refused(
        &stages("{classifier: [c45, majority, svm]}", ""),
        &["study.yaml:3:", "`a` has no branch with classifier=svm"],
    );
    refused(&stages("{folds: [2, 3, 4]}", ""), &["study.yaml:3:", "cross: true"]);
    assert_eq!(wine(&stages("{folds: [2, 3, 4]}", ", cross: true")).show("both").len(), 2 * 3 * 2);
}

#[test]
fn an_axis_has_one_origin() {
    refused(&format!("{FOLDS}  again: {{run: split, from: folds}}"), &["study.yaml:4:", "`fold` is declared twice"]);
    let twice = "  a: {run: impute, from: data, matrix: {numeric: [mean]}}\n  b: {run: impute, from: a, matrix: {numeric: [median]}}";
    refused(twice, &["study.yaml:4:", "`numeric` is declared twice"]);
    let other = "  other: {run: split, from: data, with: {folds: 3}}
  picks: {run: select, from: other}
  scores: {run: classify, from: {data: folds, columns: picks}, with: {in_sample: true}}";
    refused(&format!("{FOLDS}{other}"), &["study.yaml:6:", "two different splits"]);
    wine("  a: {run: impute, from: data, matrix: {alcohol: {x: {numeric: mean}}}}")
        .labbook(&["run", "study.yaml"])
        .exits(2, &["study.yaml:3:", "the axis `alcohol`"]);
}

#[test]
fn check_counts_the_tasks_that_run_then_has() {
    let project = wine(
        "  folds: {run: split, from: data, with: {folds: 3, repeats: 2}}
  picks: {run: select, from: folds, matrix: {evaluator: [cfs, consistency]}}
  scores: {run: classify, from: {data: folds, columns: picks}}",
    );
    assert!(project.labbook(&["check", "study.yaml"]).succeeds().stdout.contains("4 stages, 18 tasks"));
    let summary = project.labbook(&["run", "study.yaml", "--json"]).succeeds().json();
    assert_eq!(summary["ran"].as_u64().unwrap() + summary["cached"].as_u64().unwrap(), 18);
}

#[test]
fn learning_from_the_rows_that_are_scored_is_refused() {
    let scores = |data: &str| format!("  scores: {{run: classify, from: {{data: {data}, columns: picks}}}}\n");
    let leaks = [
        format!("  picks: {{run: select, from: data}}\n{}", scores("data")),
        format!("{FOLDS}  picks: {{run: select, from: data}}\n{}", scores("folds")),
        format!("{FOLDS}  picks: {{run: select, from: folds}}\n{}", scores("data")),
        // Each fold's columns are chosen on the other folds' held-out rows.
        format!("{FOLDS}  each: {{run: select, from: folds}}\n  picks: {{run: collect, from: each, over: fold}}\n{}", scores("folds")),
        "  cut: {run: discretize, from: data, with: {method: mdl}}\n  folds: {run: split, from: cut}\n  scores: {run: classify, from: folds}".into(),
        "  tree: {run: dendrogram, from: data}\n  pools: {run: hamis, from: {data: data, merges: tree}}\n  scores: {run: classify, from: pools}".into(),
    ];
    for rest in leaks {
        refused(&rest, &["leak", "split", "in_sample: true"]);
    }
    let permitted = wine(
        "  picks: {run: select, from: data}\n  scores: {run: classify, from: {data: data, columns: picks}, with: {in_sample: true}}",
    );
    assert_eq!(permitted.show("scores")[0]["in_sample"], true);
}

#[test]
fn on_random_labels_a_study_with_a_split_scores_at_chance() {
    let mut random = labbook::methods::random::JavaRandom::new(7);
    let mut csv = (0..150).map(|column| format!("c{column},")).collect::<String>() + "class\n";
    for row in 0..200 {
        csv.extend((0..150).map(|_| ["a,", "b,"][random.below(2)]));
        csv += ["yes\n", "no\n"][row % 2];
    }
    let study = |rows: &str, permit: bool| {
        let project = Project::new(&format!(
            "stages:
  data: {{run: read, with: {{path: noise.csv, target: class}}}}
  folds: {{run: split, from: data}}
  picks: {{run: select, from: {rows}}}
  scores: {{run: classify, from: {{data: {rows}, columns: picks}}, with: {{classifier: svm, in_sample: {permit}}}}}"
        ));
        project.write("noise.csv", &csv);
        project
    };
    let accuracy = |project: Project| project.show("scores")[0]["accuracy"].as_f64().unwrap();
    // Chance is 0.5, with a standard deviation of 0.035 on 200 rows.
    let (honest, leaked) = (accuracy(study("folds", false)), accuracy(study("data", true)));
    assert!((honest - 0.5).abs() < 0.09 && leaked > 0.6, "{honest} {leaked}");
    study("data", false).labbook(&["run", "study.yaml"]).exits(2, &["leak"]);
}
