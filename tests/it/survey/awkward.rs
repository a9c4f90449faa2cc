//! Surveys at the edges: each gets a defined result or a clear error.

use serde_json::json;

use super::study::whole_study;
use crate::statistics::{assert_near, column, study};
use crate::support::Project;

const HEADER: &str = "client,service,speed,overall\n";

fn scored(rows: &str, settings: &str) -> Project {
    study(
        &format!("{HEADER}{rows}"),
        &format!("scored: {{run: nps, from: data, with: {{client: client, {settings}}}}}"),
    )
}

#[test]
fn scores_are_banded_and_rows_without_one_are_counted() {
    let project = scored("b,x,6,7\nb,x,8,9\nb,x,,6\nb,x,,\n,x,9,9\na,x,10,\n", "score: [speed, overall]");
    project
        .labbook(&["run", "study.yaml"])
        .exits(0, &["1 row without a score", "1 row without a client", "remain predictors"]);
    assert_eq!(column(&project.show("scored"), "status"), json!(["passive", "promoter", "detractor", "promoter"]));
    let scores = project.show("scored.scores");
    assert_eq!((column(&scores, "client"), column(&scores, "rows")), (json!(["a", "b"]), json!([1, 3])));
    assert_near(&column(&scores, "nps"), &json!([1, 0]), 0.0);
    // Six respondents after the adjustment, with variance 3.5 / 6.
    assert_near(&scores[1]["nps_high"], &json!(1.959963984540054 * (3.5f64 / 36.0).sqrt()), 1e-12);
}

#[test]
fn scores_off_the_scale_are_refused() {
    for (rows, cause) in [
        ("a,x,1,9\na,x,1,99\n", "`overall` is `99` in row 2, which is outside the range of 0 to 10"),
        ("a,x,1,-1\n", "outside the range"),
        ("a,x,1,good\n", "not a score"),
        ("a,x,1,1\na,x,1,5\n", "set `promoter_from: 5`"),
    ] {
        scored(rows, "score: overall").labbook(&["run", "study.yaml"]).exits(1, &[cause]);
    }
    for (settings, nps) in [("promoter_from: 5, passive_from: 4", 0), ("max_score: 10", -1)] {
        let scores = scored("a,x,1,1\na,x,1,5\n", &format!("score: overall, {settings}")).show("scored.scores");
        assert_near(&scores[0]["nps"], &json!(nps), 0.0);
    }
}

#[test]
fn a_single_client_is_its_own_pool() {
    let project = whole_study(&format!("{HEADER}{}", "a,x,1,2\na,x,5,10\n".repeat(10)));
    project.run();
    assert!(project.show("tree").is_empty() && project.show("pools.trace").is_empty());
    assert_eq!(column(&project.show("pools.summary"), "stop"), json!(["root"]));
    assert_eq!(column(&project.show("advice"), "change"), json!(["speed=1->5"]));
}

#[test]
fn tiny_and_one_class_clients_get_pools() {
    let rows =
        ["big,x,1,2\nbig,x,5,10\n".repeat(10), "glad,x,5,10\n".repeat(4), "lone,x,1,0\npair,y,,7\npair,x,1,3\n".into()];
    let project = whole_study(&format!("{HEADER}{}", rows.concat()));
    project.run();
    let summary = project.show("pools.summary");
    assert_eq!(column(&summary, "client"), json!(["big", "glad", "lone", "pair"]));
    assert_near(&json!(column(&summary, "f_alone").as_array().unwrap()[..3]), &json!([1, 1, 0]), 0.0);
    assert!(summary.iter().all(|row| row["pooled_nps"].as_f64() >= row["nps"].as_f64()));
    assert!(project.show("advice").iter().all(|action| action["client"] != "glad"));
}

#[test]
fn no_rules_give_empty_advice_and_a_reason() {
    let project = whole_study(&format!("{HEADER}{}", "a,x,1,2\na,x,1,10\nb,x,2,2\nb,x,2,10\n".repeat(5)));
    project.labbook(&["run", "study.yaml"]).exits(0, &["no rules reach both"]);
    assert_eq!(column(&project.show("compared"), "pooled"), json!([0, 0]));
    assert!(project.read("results/study/advice.csv").trim_end().starts_with("client,rank,action,rows"));
    assert!(project.show("advice").is_empty());
}

#[test]
fn a_margin_keeps_out_an_equal_neighbour() {
    let project = whole_study(&format!("{HEADER}{}", "2,x,1,2\n2,x,5,10\n10,x,1,2\n10,x,5,10\n".repeat(10)));
    assert_eq!(column(&project.show("pools.members"), "member"), json!([2, 10, 10, 2]));
    project.edit("study.yaml", "merges: tree}", "merges: tree}, with: {targets: [10], margin: 0.01, repeats: 3}");
    assert_eq!(column(&project.show("pools.trace"), "verdict"), json!(["low_f"]));
    project
        .edit("study.yaml", "targets: [10]", "targets: [11]")
        .labbook(&["run", "study.yaml"])
        .exits(2, &["unknown client `11`"]);
}

#[test]
fn faulty_distances_are_named() {
    for (rows, cause) in [
        ("x,y,1\nx,z,2\n", "between `y` and `z` is missing"),
        ("x,y,1\ny,x,2\n", "is both 1 and 2"),
        ("x,y,-1\n", "must be a number from 0"),
    ] {
        let project = study(&format!("a,b,distance\n{rows}"), "tree: {run: dendrogram, from: data}");
        project.labbook(&["run", "study.yaml"]).exits(1, &[cause]);
    }
}

#[test]
fn a_partition_does_not_feel_edits_to_another() {
    let project = study(
        &format!("{HEADER}b,x,1,2\n,x,2,2\na,y,3,2\n"),
        "parts: {run: partition, from: data, with: {by: client}}
         below: {run: collect, from: parts}",
    );
    assert_eq!(column(&project.show("below"), "client"), json!(["a", "b", null]));
    project.edit("data.csv", "b,x,1,2\n", "b,new,1,2\nb,x,1,2\n");
    assert_eq!(project.run()["below"], 1);
}
