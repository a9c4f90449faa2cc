//! The `discretize` stage. Its `mdl` cuts are compared with WEKA's in `weka.rs`.

use serde_json::{Value, json};

use super::{cells, selected, study};

const RATINGS: &str = "x,team,class\n1,u,1.5\n2,u,2.5\n3,u,2.75\n,v,3.5\n9,v,4.25\n5,v,\n";

fn stage(parameters: &str) -> String {
    format!("bands: {{run: discretize, from: data, with: {{{parameters}}}}}")
}

fn banded(parameters: &str, output: &str, column: &str) -> Value {
    cells(&study(RATINGS, &[&stage(parameters)]).show(output), &json!({}), column).into()
}

#[test]
fn a_banded_target_is_a_class() {
    let parameters = "columns: class, cuts: [2.75, 3.5], labels: [low, mid, high]";
    assert_eq!(banded(parameters, "bands", "class"), json!(["low", "low", "low", "mid", "high", null]));
    let project = study(RATINGS, &[&stage(parameters), "picks: {run: select, from: bands, with: {search: ranker}}"]);
    assert!(selected(&project.show("picks"), json!({})).contains(&json!("team")));
}

#[test]
fn bands_are_named_by_their_intervals() {
    let expected = json!(["(-inf, 5]", "(-inf, 5]", "(-inf, 5]", null, "(5, inf)", "(-inf, 5]"]);
    assert_eq!(banded("method: width, bins: 2", "bands", "x"), expected);
    assert_eq!(banded("method: frequency, labels: [a, b]", "bands", "x"), json!(["a", "a", "b", null, "b", "b"]));
    assert_eq!(banded("method: frequency, bins: 2", "bands.cuts", "cut"), json!([2.5]));
}

#[test]
fn held_out_rows_move_no_cut() {
    let csv = "x,class\n1,a\n2,a\n3,a\n4,a\n5,b\n6,b\n7,b\n8,b\n";
    let project = study(
        csv,
        &["bands: {run: discretize, from: data, matrix: {method: [mdl, width, frequency]}, with: {bins: 2}}"],
    );
    project.write("test.csv", "x,class\n5,a\n6,a\n100,a\n");
    project.edit("study.yaml", "target: class", "target: class, held_out: test.csv");
    assert_eq!(cells(&project.show("bands.cuts"), &json!({}), "cut"), [4.5; 3]);
}

#[test]
fn only_mdl_leaks_the_target() {
    let project = study(RATINGS, &[&stage("method: mdl"), "scores: {run: classify, from: bands}"]);
    project.labbook(&["check", "study.yaml"]).exits(2, &["in_sample"]);
    project.edit("study.yaml", "mdl", "width").labbook(&["check", "study.yaml"]).succeeds();
}

#[test]
fn mistakes_are_named() {
    for (parameters, code, phrase) in [
        ("method: width, cuts: [1]", 2, "not both"),
        ("cuts: [2, 1]", 2, "ascending"),
        ("cuts: [1, 2], labels: [a, b]", 2, "`labels` has 2 names, for 3 bands"),
        ("cuts: 1, labels: [a, a]", 2, "two bands have the label `a`"),
        ("labels: [a, b]", 2, "`labels` needs"),
        ("bins: 3", 2, "`bins` needs"),
        ("method: width, bins: 0", 2, "`bins` must be from 1"),
        ("columns: clas, method: width", 2, "did you mean `class`"),
        ("columns: team, method: width", 2, "`team` is not numeric"),
        ("columns: class", 2, "cannot band `class` itself"),
        ("method: frequency, labels: [a, b, c, d, e, f]", 1, "only 5 bands"),
    ] {
        study(RATINGS, &[&stage(parameters)]).labbook(&["run", "study.yaml"]).exits(code, &[phrase]);
    }
}
