//! Which rows are learned from and predicted, and what the tables say of them.

use labbook::methods::random::JavaRandom;
use serde_json::json;

use super::{EVERY_CLASSIFIER, bundled, column, mistakes, number, study, study_of_text};
use crate::support::{Outcome, Project};

#[test]
fn a_split_scores_like_the_stages_own_folds() {
    let project = bundled(
        "iris.csv",
        &[
            "folds: {run: split, from: data, with: {folds: 5}}",
            "pooled: {run: classify, from: folds}",
            "own: {run: classify, from: data, with: {folds: 5}}",
        ],
    );
    for output in ["metrics", "predictions", "folds", "confusion"] {
        assert_eq!(project.show(&format!("pooled.{output}")), project.show(&format!("own.{output}")), "{output}");
    }
    assert_eq!(column(&project.show("pooled.folds"), "rows"), [30; 5]);
    let mut folds: Vec<f64> = project.show("pooled.model").iter().map(|rule| number(rule, "fold")).collect();
    folds.dedup();
    assert_eq!(folds, [1.0, 2.0, 3.0, 4.0, 5.0]);
    let first = json!({"rule": "petal_width <= 0.6", "class": "setosa", "rows": 50, "errors": 0});
    assert_eq!(project.show("own.model")[0], first);
}

#[test]
fn repeats_are_averaged_and_draw_the_folds_of_a_repeated_split() {
    let project = bundled(
        "wine.csv",
        &[
            "folds: {run: split, from: data, with: {folds: 3, repeats: 2}}",
            "each: {run: classify, from: folds}",
            "mean: {run: classify, from: data, with: {folds: 3, repeats: 2}}",
        ],
    );
    let (each, mean) = (project.show("each"), project.show("mean"));
    assert_eq!((each.len(), mean.len()), (2, 1));
    for measure in ["accuracy", "auc", "rmse", "f1", "kappa"] {
        assert_ne!(each[0][measure], each[1][measure]);
        assert!(
            (number(&each[0], measure) + number(&each[1], measure) - 2.0 * number(&mean[0], measure)).abs() < 1e-12
        );
    }
    assert_eq!(project.show("mean.predictions"), project.show("each.predictions"));
}

#[test]
fn a_test_file_is_predicted_and_only_its_rows_with_a_target_are_scored() {
    let scores = format!("scores: {{run: classify, from: data, {EVERY_CLASSIFIER}}}");
    let project = study("path: train.csv, held_out: test.csv, target: class", &[&scores]);
    let train: String = (0..30).map(|x| format!("{x},{}\n", if x < 20 { "low" } else { "high" })).collect();
    project.write("train.csv", format!("x,class\n{train}")).write("test.csv", "x,class\n1,low\n28,\n29,high\n2,high\n");

    let predictions = project.show("scores.predictions");
    for learned in predictions.chunks(4).take(3) {
        assert_eq!(column(learned, "row"), [30, 31, 32, 33]);
        assert_eq!(column(learned, "predicted"), ["low", "high", "high", "low"]);
        assert!(learned[1]["actual"].is_null());
    }
    assert_eq!((number(&predictions[12], "p_low"), number(&predictions[12], "p_high")), (21.0 / 32.0, 11.0 / 32.0));
    let metrics = project.show("scores");
    assert_eq!(column(&metrics, "accuracy"), [2.0 / 3.0, 2.0 / 3.0, 2.0 / 3.0, 1.0 / 3.0]);
    assert!((number(&metrics[0], "kappa") - 0.4).abs() < 1e-12);

    project.write("test.csv", "x\n1\n28\n").labbook(&["run", "study.yaml"]).exits(0, &["no held-out row has a target"]);
    assert!(project.show("scores").iter().all(|row| row["accuracy"].is_null() && row["kappa"].is_null()));
    assert_eq!(column(&project.show("scores.predictions")[..2], "predicted"), ["low", "high"]);
}

#[test]
fn rows_keep_their_numbers_through_a_filter() {
    let project = bundled(
        "iris.csv",
        &[
            "two: {run: filter, from: data, with: {where: {class: [versicolor, virginica]}}}",
            "scores: {run: classify, from: two}",
        ],
    );
    assert_eq!(column(&project.show("scores.predictions"), "row"), (50..150).collect::<Vec<_>>());
}

#[test]
fn each_fold_uses_its_own_selection_or_the_shared_one() {
    let project = bundled(
        "wine.csv",
        &[
            "folds: {run: split, from: data, with: {folds: 4}}",
            "picks: {run: select, from: folds, with: {search: {ranker: {top: 1}}, evaluator: info_gain}}",
            "scores: {run: classify, from: {data: folds, columns: picks}}",
            "list: {run: read, with: {path: list.csv}}",
            "listed: {run: classify, from: {data: folds, columns: list}}",
        ],
    );
    project.write("list.csv", "column\nhue\n");
    let (picks, rules) = (project.show("picks"), project.show("scores.model"));
    let only_uses = |rule: &serde_json::Value, name: &str| {
        rule["rule"].as_str().unwrap().split(" and ").all(|test| test.starts_with(&format!("{name} ")))
    };
    for rule in &rules {
        let pick = picks.iter().find(|pick| pick["fold"] == rule["fold"] && pick["selected"] == true).unwrap();
        assert!(only_uses(rule, pick["column"].as_str().unwrap()), "{rule} after {pick}");
    }
    assert!(project.show("listed.model").iter().all(|rule| only_uses(rule, "hue")));
    project.write("list.csv", "column\nhues\n").labbook(&["run", "study.yaml"]).exits(2, &["`hues`", "`hue`?"]);
}

#[test]
fn in_sample_permits_a_leak_and_marks_the_metrics() {
    let stages = ["picks: {run: select, from: data}", "scores: {run: classify, from: {data: data, columns: picks}}"];
    let project = bundled("iris.csv", &stages);
    project.labbook(&["check", "study.yaml"]).exits(2, &["in_sample", "split"]);
    project.edit("study.yaml", "columns: picks}", "columns: picks}, with: {in_sample: true}");
    assert_eq!(project.show("scores")[0]["in_sample"], true);
}

#[test]
fn folds_that_have_lost_their_marks_are_refused() {
    let csv: String = (0..22).map(|x| format!("r{x},1,acme,{},a\n", x / 2)).collect();
    let stages = [
        "folds: {run: split, from: data, with: {folds: 2}}",
        "means: {run: collect, from: folds, with: {average: [take]}}",
        "scored: {run: nps, from: means, with: {client: firm, score: score}}",
        "scores: {run: classify, from: scored}",
    ];
    let project = study_of_text(&format!("id,take,firm,score,class\n{csv}"), &stages);
    project.labbook(&["run", "study.yaml"]).exits(1, &["no rows are marked as held out in fold 1"]);
}

/// Three classes, of which two together are too many rows for a whole kernel matrix.
fn large_study() -> Project {
    let mut random = JavaRandom::new(1);
    let mut rows = |count: usize| {
        let row = |_| {
            let (class, noise) = (random.below(3), [random.unit(), random.unit()]);
            format!("{},{},k{},c{class}\n", class as f64 + 1.4 * noise[0], noise[1], random.below(4))
        };
        "x,y,kind,class\n".to_owned() + &(0..count).map(row).collect::<String>()
    };
    let classifiers =
        "[svm, {svm: {kernel: polynomial, c: 20, probability: true}}, {svm: {gamma: 9, probability: true}}]";
    let scores = format!("scores: {{run: classify, from: data, matrix: {{classifier: {classifiers}}}}}");
    let project = study("path: train.csv, held_out: test.csv, target: class", &[&scores]);
    project.write("train.csv", rows(3300)).write("test.csv", rows(100));
    project
}

#[test]
fn the_svm_gives_the_same_bits_at_every_vector_width_and_thread_count() {
    let project = large_study();
    let shown = [("avx512", "1"), ("avx2", "2"), ("scalar", "3")].map(|(vectors, jobs)| {
        let options = ["--format", "json", "--jobs", jobs, "--cache", vectors];
        let mut command = project.command(&[&["show", "study.yaml", "scores.predictions"], &options[..]].concat());
        Outcome::of(command.env("LABBOOK_VECTORS", vectors)).succeeds().json()
    });
    assert!(shown[0] == shown[1] && shown[0] == shown[2]);
    // Neighbouring classes overlap, so that even the best guess is wrong for a fifth of the rows.
    assert!(shown[0].as_array().unwrap().chunks(100).all(|rows| mistakes(rows).len() < 30));
}
