//! Plugins as classifiers.

use std::collections::BTreeSet;

use super::{counted, fails, rerun, starts, study};
use crate::support::Project;

const MANIFEST: &str = "as: classifier\nargv: [sh, main.sh]\nformat: csv\nparams: {cut: 8}\n";

/// Says `yes` where `x` is below `cut`, and copies what it was given into `seen`, if that exists.
const SCRIPT: &str = r#"[ ! -d seen ] || cp -r "$LABBOOK_IN"/* seen; cd "$LABBOOK_IN"
for fit in *; do
    awk -F, -v cut="$(tr -dc 0-9 < $fit/params.json)" 'NR == 1 { print "p_no,p_yes" }
        $(NF - 1) == "true" { print ($1 >= cut) "," ($1 < cut) }' $fit/data.csv > "$LABBOOK_OUT/$fit/data.csv"
done"#;

fn with_classifier(stages: &[&str]) -> Project {
    let project = study(stages, "");
    project.write("plugins/stump/plugin.yaml", MANIFEST).write("plugins/stump/main.sh", counted(SCRIPT));
    project
}

#[test]
fn a_plugin_competes_with_built_in_classifiers_in_one_process() {
    let project = with_classifier(&[
        "scores: {run: classify, from: data, with: {folds: 4, repeats: 2}, matrix: {classifier: [c45, stump, {stump: {cut: 3}}]}}",
        "test: {run: friedman, from: scores.folds, over: [classifier], with: {blocks: [repeat, fold], maximize: [accuracy]}}",
    ]);
    project.run();
    assert_eq!(starts(&project), 2);
    let scores = project.show("scores");
    assert_eq!((scores[1]["accuracy"].as_f64(), scores[2]["accuracy"].as_f64()), (Some(1.0), Some(0.75)));
    assert!(scores[1]["size"].is_null());
    assert_eq!(project.show("test.ranks").len(), 3);

    project.edit("plugins/stump/main.sh", "set -e", "set -eu");
    assert_eq!(project.run()["scores"], 2);
    assert!(rerun(&project).is_empty());
}

#[test]
fn nothing_but_the_predictors_tells_of_a_held_out_row() {
    let project = with_classifier(&[
        "folds: {run: split, from: data, with: {folds: 2}}",
        "scores: {run: classify, from: folds, with: {classifier: stump}}",
    ]);
    let rows: String = (0..40)
        .map(|row| format!("{},2020-01-{:02},{}\n", row / 20 * 10, row % 20 + 1, ["yes", "no"][row / 20]))
        .collect();
    project.write("seen/.keep", "").write("data.csv", format!("x,day,class\n{rows}")).run();
    assert_eq!((starts(&project), project.show("scores")[0]["accuracy"].as_f64()), (1, Some(1.0)));
    for fit in ["00001", "00002"] {
        let text = project.read(&format!("seen/{fit}/data.csv"));
        let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
        assert_eq!(rows[0], ["x", "class", "_held_out", "_row"]);
        for (position, row) in rows[1..].iter().enumerate() {
            assert_eq!((row[1].is_empty(), row[3]), (row[2] == "true", &*position.to_string()));
        }
        let held_out: Vec<&str> = rows.iter().filter(|row| row[2] == "true").map(|row| row[0]).collect();
        assert!(held_out.len() == 20 && held_out.chunk_by(|a, b| a == b).count() > 4, "{held_out:?}");
    }
}

#[test]
fn tune_chooses_inside_the_training_rows() {
    let project = with_classifier(&[
        "scores: {run: classify, from: data, with: {folds: 2, classifier: {stump: {tune: {cut: [99, 8, 9]}}}}}",
    ]);
    project.run();
    let tuned: BTreeSet<String> = project.show("scores.folds").iter().map(|fold| fold["tuned"].to_string()).collect();
    assert_eq!((tuned, starts(&project)), (BTreeSet::from(["\"cut=8\"".to_owned()]), 2));
}

#[test]
fn answers_are_matched_by_row_and_may_tell_a_size() {
    let project = with_classifier(&["scores: {run: stump, from: data}"]);
    let main = "plugins/stump/main.sh";
    project.edit(main, "p_no,p_yes", "p_no,p_yes,_row,size").edit(
        main,
        "($1 < cut) }'",
        "($1 < cut) \",\" $NF \",5\" | \"sort\" }'",
    );
    project
        .edit(main, "size\" }", "size\"; fflush() }")
        .write("data.csv", super::DATA.to_owned() + &super::DATA[15..].repeat(4))
        .run();
    let scores = &project.show("scores")[0];
    assert_eq!((scores["accuracy"].as_f64(), scores["size"].as_f64()), (Some(1.0), Some(5.0)));
}

#[test]
fn wrong_answers_are_refused() {
    for (old, new, phrase) in [
        ("p_no,p_yes", "p_no,p_ja", "the column `p_yes` is missing"),
        ("($1 >= cut)", "($1 < cut)", "add up to"),
        ("($1 >= cut)", "-1", "which is no probability"),
        ("== \"true\"", "== \"true\" && $1 != 2", "it wrote 3 rows for 4 held-out rows"),
        ("in *", "in 00001", "`00002/`: the script's output `data.csv` is missing"),
    ] {
        let project = with_classifier(&["scores: {run: classify, from: data, with: {folds: 2, classifier: stump}}"]);
        fails(project.edit("plugins/stump/main.sh", old, new), 1, &[phrase]);
    }
}

#[test]
fn the_choice_of_a_plugin_is_checked() {
    for (stage, phrase) in [
        ("classify, with: {classifier: stmp}", "did you mean `stump`?"),
        ("classify, with: {classifier: {stump: {cutt: 1}}}", "did you mean `cut`?"),
        ("classify, with: {classifier: {stump: {tune: {cut: [1, a]}}}}", "expected a whole number"),
        ("select, with: {evaluator: wrapper, learner: stump}", "`select` cannot use the plugin `stump`"),
    ] {
        let project = with_classifier(&[&format!("own: {{from: data, run: {stage}}}")]);
        project.labbook(&["check", "study.yaml"]).exits(2, &["study.yaml:3", phrase]);
    }
    let schema = with_classifier(&[]).labbook(&["schema"]).succeeds().json();
    assert!(schema["$defs"]["classify.Classifier"].to_string().contains("\"stump\""));
}
