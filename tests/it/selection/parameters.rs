//! What the parameters of `select` mean, and which go together.

use serde_json::json;

use super::{cells, planted, selected, study};

const WEATHER: &str = "windy,class\nyes,play\nyes,stay\nyes,stay\nyes,stay\nno,play\nno,play\nno,play\nno,stay\n";

#[test]
fn wrong_parameters_fail_the_check() {
    for (parameters, phrase) in [
        ("search: ranker, evaluator: cfs", "the search `ranker` cannot use the evaluator `cfs`"),
        ("search: best_first, evaluator: info_gain", "search: ranker"),
        ("search: {greedy: {direction: both}}", "`both`"),
        ("search: {enora: {runs: 0}}", "`runs` must be from 1"),
        ("search: {nsga2: {population: 1}}", "`population` must be from 2"),
        ("search: {genetic: {mutation: 1.5}}", "`mutation` must be from 0 to 1"),
        ("search: {pso: {inertia: 0.9}}", "more than 1"),
        ("evaluator: {wrapper: {repeats: 0}}", "`repeats` must be from 1"),
        ("evaluator: {cfs: {locally_predictiv: false}}", "did you mean `locally_predictive`"),
    ] {
        let stage = format!("picks: {{run: select, from: data, with: {{{parameters}}}}}");
        study(WEATHER, &[&stage]).labbook(&["check", "study.yaml"]).exits(2, &[phrase, "study.yaml:4"]);
    }
}

#[test]
fn a_filter_is_keyed_without_the_learner_the_folds_and_the_seed() {
    let stage = "picks: {run: select, from: data, with: {evaluator: cfs, folds: 3}, matrix: {learner: [c45, svm]}}";
    let project = study(WEATHER, &[stage]);
    assert_eq!(project.run()["picks"], 1);
    project.edit("study.yaml", "folds: 3", "metric: auc").edit("study.yaml", "version: 1", "version: 1\nseed: 2");
    assert!(!project.run().contains_key("picks"));
}

#[test]
fn a_ranker_keeps_what_scores_above_zero_unless_told_otherwise() {
    let stage = "picks: {run: select, from: data, matrix: {keep: {plain: {search: ranker},
        five: {search: {ranker: {top: 5}}}, one: {search: {ranker: {top: 1, threshold: 0}}},
        all: {search: {ranker: {threshold: -1}}}, none: {search: {ranker: {threshold: 1}}}}}}";
    let project = study(&planted(400, 10, 1), &[stage]);
    assert_eq!(selected(&project.show("picks"), json!({"keep": "plain"})), ["x1", "x4", "x7"]);
    let summary = project.show("picks.summary");
    for (keep, count) in [("five", 5), ("one", 1), ("all", 10), ("none", 0)] {
        assert_eq!(cells(&summary, &json!({"keep": keep}), "selected"), [count]);
    }
}

#[test]
fn significance_follows_the_published_formula() {
    let project =
        study(WEATHER, &["picks: {run: select, from: data, with: {search: ranker, evaluator: significance}}"]);
    // Each value and each class discriminates with 3/4 + 3/4.
    assert_eq!(project.show("picks.ranking"), [json!({"column": "windy", "score": 0.5})]);
}

#[test]
fn final_folds_judge_the_winners_of_the_runs() {
    let stages = [
        "picks: {run: select, from: data, with: {learner: c45,
            search: {enora: {population: 10, runs: 3, final_folds: leave_one_out}}}}",
        "scores: {run: classify, from: {data: data, columns: picks},
            with: {classifier: c45, folds: leave_one_out, in_sample: true}}",
    ];
    let project = study(&planted(60, 9, 1), &stages);
    let number = |output, column: &str| project.show(output)[0][column].as_f64().unwrap();
    assert!((number("picks.summary", "merit") - number("scores", "accuracy")).abs() < 1e-12);
}
