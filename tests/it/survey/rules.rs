//! `action_rules` and `recommend` on tables small enough to work by hand.

use serde_json::json;

use crate::statistics::{assert_near, column, study};
use crate::support::Project;

/// Slow service makes detractors and fast service promoters; the price changes nothing.
fn shop(stages: &str) -> Project {
    let rows = [
        "n,1,1,2\n".repeat(4),
        "n,1,2,2\n".repeat(4),
        "n,1,2,7\nn,1,1,10\n".into(),
        "n,3,1,9\nn,3,2,9\n".repeat(4),
        "s,3,2,8\ns,3,1,8\n".into(),
    ];
    study(
        &format!("region,speed,price,overall\n{}", rows.concat()),
        &format!("scored: {{run: nps, from: data, with: {{score: overall}}}}\n{stages}"),
    )
}

fn mine(settings: &str) -> Project {
    shop(&format!("rules: {{run: action_rules, from: scored, with: {{stable: [region], {settings}}}}}"))
}

#[test]
fn a_rule_has_its_counts_and_measures() {
    let rules = mine("flexible: [speed], min_confidence: 0.64").show("rules");
    assert_eq!((column(&rules, "stable"), &rules[1]["change"]), (json!(["region=n", ""]), &json!("speed=1->3")));
    let measures = ["support", "confidence", "uplift", "support_before", "rows_before", "support_after", "rows_after"];
    assert_near(
        &measures.iter().map(|&name| rules[1][name].clone()).collect(),
        &json!([8, 0.64, 0.3, 8, 10, 8, 10]),
        1e-15,
    );
}

#[test]
fn each_setting_narrows_the_rules() {
    for (settings, expected) in [
        ("flexible: [speed], min_confidence: 0.7", 1),
        ("flexible: [speed], min_confidence: {before: 0.8, after: 0.8}", 2),
        ("flexible: [speed], min_confidence: 0.8, mode: pairwise", 2),
        ("flexible: [speed], min_confidence: 0.6, min_support: 0.4", 2),
        ("flexible: [speed], min_confidence: 0.6, min_support: 0.41", 0),
        ("flexible: [speed], min_confidence: 0.6, min_support: {after: 9}", 0),
        ("min_confidence: 0.6", 6),
        ("min_confidence: 0.6, direction: up", 4),
        ("min_confidence: 0.6, direction: down", 0),
        ("min_confidence: 0.6, max_length: 1", 1),
        ("min_confidence: 0.6, min_stable: 1, min_flexible: 2", 2),
        ("min_confidence: 0.6, dominant: true", 2),
    ] {
        assert_eq!(mine(settings).show("rules").len(), expected, "{settings}");
    }
}

#[test]
fn too_many_rules_stop_with_advice() {
    let project = mine("min_confidence: 0.6, max_rules: 5");
    project.labbook(&["run", "study.yaml"]).exits(1, &["more than 5 rules", "raise `min_support`", "`max_rules`"]);
    assert_eq!(project.edit("study.yaml", "max_rules: 5", "max_rules: 6").show("rules").len(), 6);
}

#[test]
fn wrong_settings_are_named() {
    for (settings, cause) in [
        ("desired: promotor", "did you mean `promoter`?"),
        ("flexible: [sped]", "did you mean `speed`?"),
        ("flexible: [region]", "`region` is in both `stable` and `flexible`"),
        ("flexible: [overall]", "`overall` is not a predictor"),
        ("min_confidence: 80", "must be a share from 0 to 1"),
        ("min_support: {befor: 2}", "did you mean `before`?"),
    ] {
        mine(settings).labbook(&["run", "study.yaml"]).exits(2, &[cause]);
    }
}

#[test]
fn held_out_rows_are_not_mined_but_test_the_rules() {
    let project = study("speed,status\n1,detractor\n2,promoter\n", "rules: {run: action_rules, from: data}");
    project.edit("study.yaml", "path: data.csv", "path: data.csv, target: status, held_out: test.csv");
    project.write("test.csv", "speed,status\n1,detractor\n1,promoter\n2,promoter\n");
    let rule = &project.show("rules")[0];
    assert_near(
        &json!([rule["confidence"], rule["held_out_confidence"], rule["held_out_rows_before"]]),
        &json!([1, 0.5, 2]),
        0.0,
    );
}

#[test]
fn advice_gives_one_action_for_six_spellings() {
    let project = shop(
        "rules: {run: action_rules, from: scored, with: {stable: [region], min_confidence: 0.6}}
         advice: {run: recommend, from: {rules: rules, data: scored}}",
    );
    let advice = project.show("advice");
    assert_eq!(column(&advice, "action"), json!(["Where region is n, raise speed from 1 to 3."]));
    // Half of the customers go from an NPS of -0.7 to 1.
    assert_near(&json!([advice[0]["rows"], advice[0]["nps_gain"]]), &json!([10, 0.85]), 1e-12);
}

#[test]
fn values_that_look_like_separators_survive() {
    let project = study(
        "\"a=b\",overall\n\"x;y\",1\n\"p->q\",10\n",
        "scored: {run: nps, from: data, with: {score: overall}}
         rules: {run: action_rules, from: scored}
         advice: {run: recommend, from: {rules: rules, data: scored}}",
    );
    assert_eq!(column(&project.show("advice"), "action"), json!(["Change a=b from x;y to p->q."]));
}
