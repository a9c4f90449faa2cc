//! The classifiers' settings, `tune`, and mistakes in them.

use super::{bundled, column, number, study_of_text};

fn scores(classifier: &str) -> String {
    format!("scores: {{run: classify, from: data, with: {{folds: 3, classifier: {classifier}}}}}")
}

#[test]
fn a_mistake_is_shown_where_it_was_written() {
    let cases = [
        ("svn", "svn", "did you mean `svm`?"),
        ("{svm: {kernal: rbf}}", "kernal", "did you mean `kernel`?"),
        ("{svm: {kernel: linaer}}", "linaer", "did you mean `linear`?"),
        ("{svm: {c: -1}}", "-1", "expected a number from 1e-20"),
        ("{svm: {tuen: {c: [1]}}}", "tuen", "did you mean `tune`?"),
        ("{svm: {tune: {gama: [1]}}}", "gama", "did you mean `gamma`?"),
        ("{svm: {tune: {c: [1, ten]}}}", "ten", "expected a number"),
        ("{svm: {tune: {c: []}}}", "[]", "at least one value"),
        ("{svm: {c: 2, tune: {c: [1]}}}", "{c: 2", "`c` has a value and is also under `tune`"),
        ("{c45: {tune: {confidence: [0.1, 7]}}}", "7]", "0.5"),
        ("{forest: {tress: 5}}", "tress", "did you mean `trees`?"),
    ];
    for (classifier, culprit, advice) in cases {
        let stage = scores(classifier);
        let place = format!("study.yaml:4:{}", 3 + stage.find(culprit).unwrap());
        study_of_text("", &[&stage]).labbook(&["check", "study.yaml"]).exits(2, &[&place, advice]);
    }
    let project = study_of_text("", &["scores: {run: classify, from: data, with: {folds: 1}}"]);
    project.labbook(&["check", "study.yaml"]).exits(2, &["from 2 up, or `leave_one_out`"]);
}

#[test]
fn spelling_out_a_default_reruns_nothing() {
    let project = bundled("iris.csv", &[&scores("svm")]);
    assert_eq!(project.run()["scores"], 1);
    project.edit("study.yaml", "classifier: svm", "classifier: {svm: {c: 1, kernel: rbf}}");
    assert!(project.run().is_empty());
    project.edit("study.yaml", "c: 1,", "tune: {c: [1, 2]},");
    assert_eq!(project.run()["scores"], 1);
}

#[test]
fn tune_finds_the_only_settings_that_fit() {
    // The class is the middle of the range, which no line can mark off.
    let csv: String = (0..60).map(|x| format!("{x},{}\n", (20..40).contains(&x))).collect();
    let tuned = scores("{svm: {gamma: 20, tune: {kernel: [linear, rbf], c: [0.001, 10]}}}");
    let project = study_of_text(&format!("x,class\n{csv}"), &[&tuned]);
    assert_eq!(column(&project.show("scores.folds"), "tuned"), ["c=10,kernel=rbf"; 3]);
    let metrics = project.show("scores");
    project.edit("study.yaml", "tune: {kernel: [linear, rbf], c: [0.001, 10]}", "c: 10");
    assert_eq!(project.show("scores"), metrics);
    assert!(number(&metrics[0], "accuracy") > 0.9);
}

#[test]
fn probabilities_add_up_and_beat_plain_votes() {
    let project = bundled("wine.csv", &[&scores("{svm: {c: 0.3, probability: true}}")]);
    for row in project.show("scores.predictions") {
        let shares = ["p_class_0", "p_class_1", "p_class_2"].map(|name| number(&row, name));
        assert!(shares.iter().all(|&share| share > 0.0) && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{row}");
    }
    let with = project.show("scores").remove(0);
    let without = project.edit("study.yaml", "true", "false").show("scores").remove(0);
    assert!(number(&with, "auc") > 0.99 && number(&with, "rmse") < number(&without, "rmse"), "{with} {without}");
}
