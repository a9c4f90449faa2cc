//! Against the answers of WEKA 3.9.7, and of scikit-learn for the kernels that those do not cover.

use std::path::Path;

use serde_json::Value;

use super::{bundled, column, mistakes, number, study_of_file};
use crate::support::{Project, reference, reference_json, repository};

const STAGES: [&str; 5] = [
    "j48: {run: classify, from: data, with: {classifier: c45, folds: leave_one_out}}",
    "svm_raw: {run: classify, from: data, with: {classifier: {svm: {scale: false}}, folds: leave_one_out}}",
    "svm_normalized: {run: classify, from: data, with: {classifier: svm, folds: leave_one_out}}",
    "ten_folds: {run: classify, from: data}",
    "forest: {run: classify, from: data, with: {classifier: {forest: {trees: 10}}, repeats: 10}}",
];

#[test]
fn the_made_up_table_gets_wekas_answers() {
    let answers = serde_json::from_str(include_str!("agents-imputed.json")).unwrap();
    compare(&repository("workflows/data/agents-imputed.arff"), &answers);
}

#[test]
#[ignore = "needs the reference material"]
fn every_reference_table_gets_wekas_answers() {
    let tables = crate::support::files_below(&reference("reference/weka/data"));
    let tables: Vec<_> = tables.iter().filter(|path| path.extension().unwrap() == "arff").collect();
    assert_eq!(tables.len(), 18);
    for table in tables {
        let name = table.file_stem().unwrap().to_str().unwrap();
        eprintln!("{name}");
        compare(table, &reference_json(&format!("reference/weka/answers/{name}.json")));
    }
}

fn compare(table: &Path, answers: &Value) {
    let (project, classes) = (study_of_file(table, &STAGES), answers["classes"].as_array().unwrap());
    // With gaps, rows get fractional weights in a tree, and the last bit decides ties between probabilities.
    let has_gaps = project.read("data.arff").lines().any(|line| !line.starts_with('%') && line.contains('?'));
    let tree_auc = if has_gaps { 0.005 } else { 1e-9 };

    for (stage, auc) in [("j48", tree_auc), ("svm_raw", 1e-9), ("svm_normalized", 1e-9)] {
        let expected = &answers["leave_one_out"][stage];
        if expected.is_null() {
            continue;
        }
        compare_metrics(&project, stage, expected, auc);
        let Some(expected) = expected["probabilities"].as_array() else { continue };
        let predictions = project.show(&format!("{stage}.predictions"));
        assert_eq!(predictions.len(), expected.len());
        for (row, expected) in predictions.iter().zip(expected) {
            for (class, share) in classes.iter().zip(expected.as_array().unwrap()) {
                let found = number(row, &format!("p_{}", class.as_str().unwrap()));
                assert!((found - share.as_f64().unwrap()).abs() < 1e-9, "{stage}: {row} against {expected}");
            }
        }
    }

    compare_metrics(&project, "ten_folds", &answers["cv10_seed1"]["j48"], tree_auc);
    let folds: Vec<f64> = project.show("ten_folds.predictions").iter().map(|row| number(row, "fold") - 1.0).collect();
    assert_eq!(folds, serde_json::from_value::<Vec<f64>>(answers["cv10_seed1"]["fold_of_row"].clone()).unwrap());

    let (mut leaves, rules) = (Vec::new(), project.show("ten_folds.model"));
    collect_leaves(&answers["j48"]["tree"], &[], &mut leaves);
    let found = rules.iter().map(|rule| (rule["rule"].as_str().unwrap().to_owned(), &rule["class"]));
    assert_eq!(found.collect::<Vec<_>>(), leaves);

    // Both are means of 10 runs. WEKA's runs share most of their bootstrap samples, so its deviation is on the low side.
    let (forest, found) = (&answers["forest_10fold"]["trees_10"], number(&project.show("forest")[0], "accuracy"));
    assert!((found - number(forest, "mean")).abs() <= 2.0 * number(forest, "sd") + 0.002, "{found} against {forest}");
}

fn compare_metrics(project: &Project, stage: &str, expected: &Value, auc_tolerance: f64) {
    let counts = expected["confusion"].as_array().unwrap().iter().flat_map(|row| row.as_array().unwrap());
    assert_eq!(column(&project.show(&format!("{stage}.confusion")), "count"), counts.collect::<Vec<_>>(), "{stage}");
    let found = &project.show(stage)[0];
    let names = [("accuracy", "accuracy"), ("rmse", "rmse"), ("f1", "weighted_f"), ("auc", "weighted_auc")];
    for (ours, theirs) in names.into_iter().filter(|(_, theirs)| !expected[theirs].is_null()) {
        let (tolerance, expected) = (if ours == "auc" { auc_tolerance } else { 1e-9 }, number(expected, theirs));
        assert!((number(found, ours) - expected).abs() < tolerance, "{stage}: {found} against {ours} {expected}");
    }
}

/// Each leaf's rule and class.
fn collect_leaves<'a>(node: &'a Value, path: &[String], leaves: &mut Vec<(String, &'a Value)>) {
    let Some(children) = node["children"].as_array() else {
        return leaves.push((if path.is_empty() { "always".into() } else { path.join(" and ") }, &node["class"]));
    };
    for (branch, child) in children.iter().enumerate() {
        let test = match node["threshold"].as_f64() {
            Some(threshold) => format!("{} {threshold}", ["<=", ">"][branch]),
            None => format!("= {}", node["values"][branch].as_str().unwrap()),
        };
        collect_leaves(child, &[path, &[format!("{} {test}", node["column"].as_str().unwrap())]].concat(), leaves);
    }
}

#[test]
fn every_kernel_makes_the_mistakes_that_scikit_learn_makes() {
    let cases: [(&str, &[u64]); 4] = [
        ("kernel: linear, c: 10", &[68, 73, 83, 96, 121, 130, 134]),
        ("kernel: polynomial, degree: 2, coef0: 1, gamma: 0.5", &[83, 118]),
        ("kernel: sigmoid, gamma: 0.2, coef0: -0.5", &[73, 83, 95, 118]),
        ("kernel: rbf, c: 50, gamma: 4", &[83, 130]),
    ];
    for (settings, expected) in cases {
        let with = format!("{{classifier: {{svm: {{{settings}}}}}, folds: leave_one_out}}");
        let project = bundled("wine.csv", &[&format!("scores: {{run: classify, from: data, with: {with}}}")]);
        assert_eq!(mistakes(&project.show("scores.predictions")), expected, "{settings}");
    }
}
