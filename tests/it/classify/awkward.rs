//! Tables that give a classifier little to go on. Each gets a defined result or a clear error.

use serde_json::Value;

use super::{column, mistakes, number, study, study_of_text};
use crate::support::Project;

const SCORES: &str = "scores: {run: classify, from: data, matrix: {classifier: [c45, {forest: {trees: 25}}, svm, \
                      {svm: {probability: true}}, {svm: {tune: {c: [1, 2]}}}, majority]}}";
const CLASSIFIERS: usize = 6;

/// Twenty rows of `a` at low x and ten of `b` at high x, after the cells that `extra` gives each row.
fn separable(names: &str, extra: impl Fn(usize) -> String) -> String {
    let row =
        |row: usize| format!("{}{}\n", extra(row), if row < 20 { format!("{row},a") } else { format!("{row}0,b") });
    format!("{names}x,class\n{}", (0..30).map(row).collect::<String>())
}

/// Each classifier's predictions, whose probabilities must add up.
fn predictions(project: &Project) -> Vec<Vec<Value>> {
    let rows = project.show("scores.predictions");
    for row in &rows {
        let shares = row.as_object().unwrap().keys().filter(|name| name.starts_with("p_"));
        assert!((shares.map(|name| number(row, name)).sum::<f64>() - 1.0).abs() < 1e-9, "{row}");
    }
    rows.chunks(rows.len() / CLASSIFIERS).map(<[Value]>::to_vec).collect()
}

#[test]
fn one_class_is_always_right_and_has_no_auc() {
    let project = study_of_text("x,class\n1,a\n2,a\n3,a\n", &[SCORES]);
    for row in project.show("scores") {
        assert!(row["accuracy"] == 1.0 && row["rmse"] == 0.0 && row["auc"].is_null(), "{row}");
    }
}

#[test]
fn a_class_with_one_row_is_missed() {
    let project = study_of_text(&(separable("", |_| String::new()) + "900,c\n"), &[SCORES]);
    assert!(predictions(&project).iter().all(|rows| mistakes(rows).contains(&30)));
}

#[test]
fn fewer_rows_than_folds_make_a_fold_of_each() {
    let project = study_of_text("x,class\n1,a\n2,b\n3,a\n", &[SCORES]);
    project.labbook(&["run", "study.yaml"]).exits(0, &["only 3 rows with a target, so there are 3 folds"]);
    assert_eq!(column(&project.show("scores.folds"), "rows"), [1; 3 * CLASSIFIERS]);
    assert_eq!(predictions(project.write("data.csv", "x,class\n1,a\n2,b\n"))[0].len(), 2);
    project
        .write("data.csv", "x,class\n1,a\n2,\n")
        .labbook(&["run", "study.yaml"])
        .exits(1, &["on 1 row with a target"]);
}

#[test]
fn empty_constant_and_identifier_columns_do_no_harm() {
    let project = study_of_text(&separable("empty,same,word,id,", |row| format!(",7,w,r{row},")), &[SCORES]);
    let predictions = predictions(&project);
    // An identifier can lead some of a forest's trees astray, and weighs on every distance.
    assert_eq!(mistakes(&predictions[0]), [19]);
    assert!(predictions.iter().all(|rows| mistakes(rows).len() <= 10));
    let without_id = study_of_text(&separable("empty,same,", |_| ",7,".into()), &[SCORES]);
    assert!(self::predictions(&without_id)[..5].iter().all(|rows| mistakes(rows).len() <= 1));
}

#[test]
fn with_nothing_to_go_on_the_majority_is_predicted() {
    let csv = separable("same,", |_| "7,".into());
    let stages = ["list: {run: read, with: {path: list.csv}}", &SCORES.replace("data", "{data: data, columns: list}")];
    let project = study_of_text(&csv, &stages);
    for list in ["column,selected\nsame,false\nx,false\n", "column,selected\nsame,true\nx,false\n"] {
        let predictions = predictions(project.write("list.csv", list));
        assert!(predictions.concat().iter().all(|row| row["predicted"] == "a"), "{list}");
    }
}

#[test]
fn an_infinite_value_is_refused_by_column_and_row() {
    let project = study_of_text("x,class\n1,a\ninf,b\n3,a\n", &[SCORES]);
    project.labbook(&["run", "study.yaml"]).exits(1, &["`x`", "infinite", "row 2"]);
}

#[test]
fn rows_without_a_target_are_predicted_and_change_no_score() {
    let csv = separable("", |_| String::new());
    let (plain, project) = (study_of_text(&csv, &[SCORES]), study_of_text(&(csv + "250,\n"), &[SCORES]));
    assert_eq!(project.show("scores"), plain.show("scores"));
    for rows in &predictions(&project)[..5] {
        let last = &rows[30];
        assert!(last["row"] == 30 && last["predicted"] == "b" && last["actual"].is_null() && last["fold"].is_null());
    }
}

#[test]
fn a_test_file_may_have_unseen_categories_and_declared_classes() {
    let project =
        study("path: train.csv, held_out: test.csv, target: class, types: {class: {levels: [a, b, c]}}", &[SCORES]);
    project.write("train.csv", separable("colour,", |row| ["red,", "green,", "blue,"][row % 3].into()));
    project.write("test.csv", "colour,x,class\npink,3,a\npink,280,b\nred,4,c\n");
    assert!(predictions(&project)[..5].iter().all(|rows| mistakes(rows) == [32]));
    project.write("train.csv", "colour,x,class\nred,1,\n").labbook(&["run", "study.yaml"]).exits(1, &["target"]);
}
