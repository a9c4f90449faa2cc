//! Awkward tables get a defined result or a clear error, from every sort of search and evaluator.

use serde_json::{Value, json};

use super::{cells, planted, selected, study};

/// 8 searches with 4 subset evaluators, and the ranker with 7.
const EVERY_MECHANISM: &str = "picks:
    run: select
    from: data
    matrix:
      - search: &searches [best_first, {best_first: {direction: backward}}, {greedy: {direction: backward}},
          {linear_forward: {floating: true}}, {genetic: {generations: 3}}, {pso: {generations: 3}},
          {enora: {population: 9, runs: 2, final_folds: leave_one_out}}, {nsga2: {population: 8}}]
        evaluator: [cfs, consistency]
      - {search: *searches, evaluator: wrapper, learner: [c45, svm], metric: auc}
      - {search: ranker, evaluator: [info_gain, gain_ratio, symmetrical_uncertainty, significance,
          {significance: {variant: weka}}]}
      - {search: ranker, evaluator: wrapper, metric: [rmse, f1]}";

/// The `columns` of every mechanism, each of which must have a merit.
#[track_caller]
fn selections(csv: &str) -> Vec<Value> {
    let project = study(csv, &[EVERY_MECHANISM]);
    let summary = project.show("picks.summary");
    assert_eq!(summary.len(), 39);
    assert!(summary.iter().all(|row| row["merit"].is_number()), "{summary:?}");
    assert!(project.show("picks.ranking").iter().all(|row| row["score"].is_number()));
    project.show("picks")
}

#[track_caller]
fn assert_refused(csv: &str, phrases: &[&str]) {
    for evaluator in ["cfs", "wrapper"] {
        let stage = format!("picks: {{run: select, from: data, with: {{evaluator: {evaluator}}}}}");
        study(csv, &[&stage]).labbook(&["run", "study.yaml"]).exits(1, phrases);
    }
}

/// A table with a `header`, in which `row` is told each row's number and class.
fn table(header: &str, row: impl Fn(usize, &str) -> String) -> String {
    let rows = (0..24).map(|number| row(number, ["a", "b"][number % 2]) + "\n");
    format!("{header}\n{}", rows.collect::<String>())
}

#[test]
fn one_class_is_an_error() {
    assert_refused("x,class\n1,a\n2,a\n3,\n", &["only one class", "`a`"]);
}

#[test]
fn an_infinity_is_an_error() {
    assert_refused("x,class\n1,a\ninf,b\n", &["`x`", "infinite", "row 2"]);
}

#[test]
fn fewer_rows_than_folds_and_a_class_with_one_row() {
    let columns = selections("x,y,class\n1,u,a\n2,u,a\n3,v,b\n");
    assert_eq!(selected(&columns, json!({"search": "best_first", "evaluator": "consistency"})), ["x"]);
}

#[test]
fn empty_and_constant_columns_are_passed_over() {
    let columns = selections(&table("gone,same,x,class", |row, class| format!(",7,{},{class}", row % 2)));
    for search in ["best_first", "ranker"] {
        let chosen = selected(&columns, json!({"search": search}));
        assert!(!chosen.is_empty() && chosen.iter().all(|column| column == "x"), "{search}: {chosen:?}");
    }
}

#[test]
fn a_selection_may_be_empty() {
    let columns = selections(&table("same,class", |_, class| format!("7,{class}")));
    // As in WEKA, the locally predictive step of `cfs` never leaves a selection empty.
    assert_eq!(cells(&columns, &json!({"search": "best_first"}), "selected"), [true, false, false, false]);
    assert_eq!(cells(&columns, &json!({"search": "ranker"}), "selected"), [false; 7]);
}

#[test]
fn no_predictors_leave_nothing_to_select() {
    assert!(selections(&table("class", |_, class| class.to_owned())).is_empty());
}

#[test]
fn an_identifier_fools_a_filter_but_not_a_wrapper() {
    let columns = selections(&table("name,x,class", |row, class| format!("n{row},{},{class}", row % 2 + row / 20 * 2)));
    assert_eq!(selected(&columns, json!({"search": "best_first", "evaluator": "consistency"})), ["name"]);
    assert_eq!(selected(&columns, json!({"search": "best_first", "learner": "c45"})), ["x"]);
}

#[test]
fn rows_without_a_target_teach_nothing() {
    let labelled = planted(30, 8, 1);
    let unlabelled: String = planted(10, 8, 2).lines().skip(1).map(|row| format!("{}\n", &row[..16])).collect();
    assert_eq!(selections(&format!("{labelled}{unlabelled}")), selections(&labelled));
}

#[test]
fn held_out_rows_teach_nothing() {
    let project = study(&planted(30, 8, 1), &[EVERY_MECHANISM]);
    let alone = project.show("picks.summary");
    project.write("test.csv", planted(200, 8, 2)).edit(
        "study.yaml",
        "target: class",
        "target: class, held_out: test.csv",
    );
    assert_eq!(project.show("picks.summary"), alone);
}

#[test]
fn threads_change_nothing() {
    let locks = ["1", "4"].map(|jobs| {
        let results = "results: [picks, picks.summary, picks.ranking, picks.front]";
        let project = study(&planted(60, 9, 1), &[&format!("{EVERY_MECHANISM}\n{results}")]);
        project.run_with(&["--jobs", jobs]);
        project.read("study.lock")
    });
    assert_eq!(locks[0], locks[1]);
}
