//! `friedman`, `pareto`, `frequency` and `collect`.

use serde_json::{Value, json};

use crate::support::{Project, reference_json};

/// A study that reads `data.csv` as `data`, with these further stages.
pub fn study(data: &str, stages: &str) -> Project {
    let stages: String = stages.lines().map(|line| format!("  {}\n", line.trim())).collect();
    let project =
        Project::new(&format!("version: 1\nstages:\n  data: {{run: read, with: {{path: data.csv}}}}\n{stages}"));
    project.write("data.csv", data);
    project
}

pub fn column(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row.get(name).unwrap_or_else(|| panic!("no {name} in {row}")).clone()).collect()
}

#[track_caller]
pub fn assert_near(found: &Value, expected: &Value, tolerance: f64) {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) => {
            assert_eq!(found.len(), expected.len());
            found.iter().zip(expected).for_each(|(found, expected)| assert_near(found, expected, tolerance));
        }
        _ => {
            let gap = found.as_f64().zip(expected.as_f64()).map(|(found, expected)| (found - expected).abs());
            assert!(gap.is_some_and(|gap| gap <= tolerance), "{found} is not {expected}");
        }
    }
}

/// `scores[block][treatment]`, with a branch for each post-hoc test as `nemenyi` and `wilcoxon`.
fn friedman(scores: &Value) -> Project {
    let mut data = String::from("block,treatment,score\n");
    for (block, scores) in scores.as_array().unwrap().iter().enumerate() {
        data.extend(scores.as_array().unwrap().iter().enumerate().map(|(at, score)| format!("{block},{at},{score}\n")));
    }
    let stage = |name, with| {
        format!(
            "{name}: {{run: friedman, from: data, over: [treatment], with: {{blocks: [block], maximize: [score]{with}}}}}\n"
        )
    };
    study(
        &data,
        &[stage("nemenyi", ""), stage("lenient", ", alpha: 0.1"), stage("wilcoxon", ", post_hoc: wilcoxon_holm")]
            .concat(),
    )
}

#[test]
#[ignore = "needs the reference answers"]
fn friedman_equals_scipy() {
    for case in reference_json("reference/survey/answers/friedman.json")["cases"].as_array().unwrap() {
        let project = friedman(&case["scores"]);
        let test = &project.show("nemenyi")[0];
        let or = |value: &Value, default: f64| if value.is_null() { json!(default) } else { value.clone() };
        assert_near(&test["chi2"], &or(&case["chi2"], 0.0), 1e-9);
        assert_near(&test["p"], &or(&case["p"], 1.0), 1e-9);
        assert_near(&test["chi2_uncorrected"], &case["chi2_uncorrected"], 1e-9);
        assert_near(&test["iman_davenport_p"], &or(&case["iman_davenport"]["p"], 1.0), 1e-9);
        if case["iman_davenport"]["f"].is_number() {
            assert_near(&test["iman_davenport_f"], &case["iman_davenport"]["f"], 1e-9);
        }
        assert_near(&test["cd"], &case["cd"]["0.05"], 1e-6);
        assert_near(&project.show("lenient")[0]["cd"], &case["cd"]["0.1"], 1e-6);
        assert_eq!(test["can_separate"], case["name"] != "wide_79x3");

        let mut ranks = project.show("nemenyi.ranks");
        ranks.sort_by_key(|row| row["treatment"].as_u64());
        assert_near(&column(&ranks, "mean_rank"), &case["mean_ranks"], 1e-9);
        assert_near(&column(&project.show("nemenyi.pairs"), "p"), &case["nemenyi_p"], 1e-6);
        let pairs = project.show("wilcoxon.pairs");
        for (ours, theirs) in [("statistic", "w"), ("p_unadjusted", "p_exact"), ("p", "holm_exact")] {
            assert_near(&column(&pairs, ours), &case["wilcoxon"][theirs], 1e-9);
        }
    }
}

#[test]
fn blocks_that_agree_drop_what_is_significantly_worse() {
    let project = friedman(&(1..=8).map(|block| json!([block, 2 * block, 3 * block])).collect());
    let test = &project.show("nemenyi")[0];
    assert_near(&json!([test["chi2"], test["p"], test["cd"]]), &json!([16, 0.000335462627903, 1.17185029319]), 1e-9);
    assert_eq!(column(&project.show("nemenyi.ranks"), "kept"), json!([true, true, false]));
    assert_eq!(project.show("nemenyi.kept").len(), 16);
    let pairs = project.show("wilcoxon.pairs");
    assert_eq!((column(&pairs, "p"), column(&pairs, "better")), (json!(vec![0.0234375; 3]), json!(["1", "2", "2"])));
}

#[test]
fn three_blocks_cannot_separate_79_treatments() {
    let project = friedman(&json!(vec![(0..79).collect::<Vec<_>>(); 3]));
    project.labbook(&["run", "study.yaml"]).exits(0, &["3 blocks cannot separate any two of 79 treatments"]);
    for stage in ["nemenyi", "wilcoxon"] {
        let test = &project.show(stage)[0];
        assert!(test["p"].as_f64().unwrap() < 1e-6 && test["can_separate"] == false, "{test}");
        assert_eq!(project.show(&format!("{stage}.kept")).len(), 237);
    }
}

#[test]
fn one_block_one_treatment_and_equal_scores_show_no_difference() {
    for scores in [json!([[1, 2]]), json!([[1], [2]]), json!([[5, 5], [5, 5]])] {
        let project = friedman(&scores);
        assert!(project.show("nemenyi")[0]["p"].as_f64().unwrap() > 0.3, "{scores}");
        assert!(project.show("wilcoxon.ranks").iter().all(|row| row["kept"] == true));
    }
}

#[test]
fn a_treatment_that_wins_on_another_measure_is_kept() {
    let rows = (0..12).map(|block| format!("{block},big,0.9,90\n{block},small,0.7,10\n{block},poor,0.5,95\n"));
    let project = study(
        &format!("set,model,accuracy,size\n{}", rows.collect::<String>()),
        "test: {run: friedman, from: data, over: [model], with: {blocks: [set], maximize: [accuracy], minimize: [size], post_hoc: wilcoxon_holm}}
         front: {run: pareto, from: test.kept, over: [model], with: {average: [set], maximize: [accuracy], minimize: [size]}}",
    );
    assert_eq!(column(&project.show("front.all"), "model"), json!(["big", "small"]));
    assert_eq!(column(&project.show("front.all"), "front"), json!([true, true]));
}

#[test]
fn an_unfair_table_of_scores_is_refused() {
    let stage = "test: {run: friedman, from: data, over: [model], with: {blocks: [set], maximize: [score]}}";
    for (rows, cause) in [
        ("x,a,1,1\nx,b,1,2\ny,a,1,3\n", "model=b has no score in the block set=y"),
        ("x,a,1,1\nx,b,1,\n", "`score` is missing for model=b, set=x"),
        ("x,a,1,1\nx,a,2,1\n", "they differ in `fold`"),
    ] {
        study(&format!("set,model,fold,score\n{rows}"), stage).labbook(&["run", "study.yaml"]).exits(1, &[cause]);
    }
}

#[test]
fn frequency_counts_the_selections_on_the_front() {
    let project = study(
        "search,learner,fold,column,selected\n\
         g,,1,x,true\ng,,1,y,false\ng,,1,z,false\ng,,2,x,true\ng,,2,y,true\ng,,2,z,false\n\
         g,c45,1,x,false\ng,c45,1,y,false\ng,c45,1,z,true\n",
        "scores: {run: read, with: {path: scores.csv}}
         front: {run: pareto, from: scores, over: [search, learner], with: {maximize: [accuracy]}}
         common: {run: frequency, from: {columns: data, among: front}, over: [search, learner, fold]}
         all: {run: frequency, from: data, over: [search, learner, fold]}",
    );
    project.write("scores.csv", "search,learner,accuracy\ng,,0.9\ng,c45,0.8\n");
    let counts = project.show("common");
    assert_eq!((column(&counts, "column"), column(&counts, "count")), (json!(["x", "y", "z"]), json!([2, 1, 0])));
    assert_near(&column(&counts, "share"), &json!([1, 0.5, 0]), 0.0);
    // Only y varies, with variance 1/2; half of all cells are selected: 1 - (1/2 / 3) / (1/4).
    assert_near(&project.show("common.stability")[0]["stability"], &json!(1.0 / 3.0), 1e-12);
    assert_eq!(column(&project.show("all"), "count"), json!([2, 1, 1]));
}

#[test]
fn collect_stacks_averages_and_spreads() {
    let project = study(
        "set,fold,accuracy,size\nx,1,1,9\nx,2,3,9\ny,1,5,9\ny,2,5,9\n",
        "other: {run: read, with: {path: other.csv}}
         stacked: {run: collect, from: {old: data, new: other}, with: {columns: [accuracy]}}
         gap: {run: collect, from: {old: data, new: other}, with: {columns: [accuracy], average: [fold], spread: input}}
         parts: {run: partition, from: data, with: {by: fold}}
         wide: {run: collect, from: parts, with: {spread: fold}}",
    );
    project.write("other.csv", "set,fold,accuracy,size\nx,1,7,9\nx,2,7,9\n");
    let stacked = project.show("stacked");
    assert_eq!((stacked.len(), stacked.contains(&json!({"input": "new", "accuracy": 7}))), (6, true));
    let gap = project.show("gap");
    assert_eq!(column(&gap, "set"), json!(["x", "y"]));
    assert_near(&json!([column(&gap, "old"), column(&gap, "old_sd")]), &json!([[2, 5], [2f64.sqrt(), 0]]), 1e-12);
    assert_eq!((gap[0]["new"].as_f64(), &gap[1]["new"]), (Some(7.0), &Value::Null));
    assert_eq!(
        project.show("wide")[0],
        json!({"set": "x", "accuracy_1": 1, "accuracy_2": 3, "size_1": 9, "size_2": 9})
    );
}
