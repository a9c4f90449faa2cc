//! Against the reference answers.

use std::convert::Infallible;

use labbook::base::Progress;
use labbook::methods::data::{Dataset, Feature};
use labbook::methods::learn::{Rule, Test};
use labbook::methods::survey::distance::{Client, Method, distances};
use labbook::methods::survey::hamis::{Dendrogram, Fit, expand};
use labbook::methods::survey::nps::Tally;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::statistics::{assert_near, column, study};
use crate::support::{Project, reference, reference_json};

fn answers(name: &str) -> Value {
    reference_json(&format!("reference/survey/answers/{name}.json"))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// The stages that read, filter and mine one case. The last is called `name`.
fn mining(name: &str, case: &Value, rows: &Value, mode: &str, dominant: bool) -> Value {
    let path = reference("reference/survey/data").join(case["data"].as_str().unwrap());
    let is_filtered = !rows.as_object().unwrap().is_empty();
    let mut stages = json!({
        "data": {"run": "read", "with": {"path": path, "target": case["target"]}},
        name: {"run": "action_rules", "from": if is_filtered { format!("{name}_rows") } else { "data".into() }, "with": {
            "stable": case["stable"], "flexible": case["flexible"], "undesired": case["from"], "desired": case["to"],
            "min_stable": case["min_stable"], "min_flexible": case["min_flexible"], "mode": mode, "dominant": dominant,
            "min_support": {"before": case["min_support_from"], "after": case["min_support_to"]},
            "min_confidence": {"before": case["min_confidence_from"], "after": case["min_confidence_to"]},
        }},
    });
    if is_filtered {
        stages[format!("{name}_rows")] = json!({"run": "filter", "from": "data", "with": {"where": rows}});
    }
    stages
}

fn project(stages: Value) -> Project {
    Project::new(&json!({"version": 1, "stages": stages}).to_string())
}

#[test]
#[ignore = "needs the reference answers"]
fn action_rules_match_by_count_and_hash() {
    for case in items(&answers("action_rules")["cases"]) {
        for mode in ["classic", "pairwise"] {
            let project = project(mining("rules", &case["settings"], &case["settings"]["where"], mode, false));
            project.run();
            let table = csv::Reader::from_path(project.path("results/study/rules.csv")).unwrap();
            let line = |rule: csv::StringRecord| [0, 1, 5, 6, 7, 8].map(|field| &rule[field]).join("\t") + "\n";
            let mut lines: Vec<String> = table.into_records().map(|rule| line(rule.unwrap())).collect();
            lines.sort_unstable();
            let hash: String = Sha256::digest(lines.concat()).iter().map(|byte| format!("{byte:02x}")).collect();
            assert_eq!(
                json!([lines.len(), hash]),
                json!([case[mode]["count"], case[mode]["sha256"]]),
                "{} {mode}",
                case["name"]
            );
        }
    }
}

#[test]
#[ignore = "needs the reference answers"]
fn measures_and_dominance_match() {
    for case in &items(&answers("action_rules")["cases"])[..3] {
        let mined = |dominant| {
            project(mining("rules", &case["settings"], &case["settings"]["where"], "pairwise", dominant)).show("rules")
        };
        let rules = mined(false);
        for (line, measures) in items(&case["pairwise"]["lines"]).iter().zip(items(&case["pairwise"]["measures"])) {
            let terms: Vec<&str> = line.as_str().unwrap().split('\t').collect();
            let rule = rules.iter().find(|rule| rule["stable"] == terms[0] && rule["change"] == terms[1]).unwrap();
            assert_near(&json!([rule["support"], rule["confidence"], rule["uplift"]]), measures, 1e-9);
        }
        if case["name"] == "telco" {
            assert_eq!(mined(true).len(), 85);
        }
    }
}

#[test]
#[ignore = "needs the reference answers"]
fn rule_comparisons_match() {
    for case in items(&answers("rule_comparison")["cases"]) {
        let (settings, mode) = (&case["settings"], case["mode"].as_str().unwrap());
        let mut stages = mining("own", settings, &settings["where"], mode, false);
        for (name, stage) in mining("pooled", settings, &case["merged_where"], mode, false).as_object().unwrap() {
            stages[name] = stage.clone();
        }
        stages["compared"] = json!({"run": "compare_rules", "from": {"own": "own", "pooled": "pooled"}});
        let expected: Value = case["counts"].to_string().replace("merged", "pooled").parse().unwrap();
        assert_eq!(project(stages).show("compared"), [expected]);
    }
}

#[test]
#[ignore = "needs the reference answers"]
fn linkages_equal_scipy() {
    for case in items(&answers("linkage")["cases"]) {
        let names = items(&case["labels"]);
        let pairs = (0..names.len()).flat_map(|a| names[a + 1..].iter().map(move |b| format!("{},{b}", names[a])));
        let rows: String =
            pairs.zip(items(&case["condensed"])).map(|(pair, distance)| format!("{pair},{distance}\n")).collect();
        for (linkage, expected) in case["linkage"].as_object().unwrap() {
            let stage = format!("tree: {{run: dendrogram, from: data, with: {{linkage: {linkage}}}}}");
            let merges = study(&format!("a,b,distance\n{rows}"), &stage).show("tree");
            if case["name"] != "ties" {
                let found = merges.iter().map(|row| json!([row["left"], row["right"], row["height"], row["size"]]));
                assert_near(&found.collect(), expected, 1e-9);
            } else if case["same_under_relabelling"][linkage] == true {
                assert_near(
                    &column(&merges, "height"),
                    &items(expected).iter().map(|row| row[2].clone()).collect(),
                    1e-9,
                );
            }
        }
    }
}

#[test]
fn distances_equal_the_worked_example() {
    // Rows 0 to 9 are one client's and the rest another's; the classes are detractor, passive and promoter.
    let x = [1, 2, 2, 1, 4, 5, 4, 4, 5, 5, 1, 4, 5, 2, 2, 1, 4, 5];
    let y = [1, 5, 4, 3, 2, 1, 3, 5, 4, 5, 1, 2, 1, 2, 3, 4, 4, 5];
    let labels = vec![0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 0, 0, 0, 0, 1, 2, 2, 2].into();
    let features = [x, y].map(|values| Feature::Numeric(values.into_iter().map(f64::from).collect())).into();
    let (most, above) =
        (|column, threshold| Test::AtMost { column, threshold }, |column, threshold| Test::Above { column, threshold });
    let rule = |tests: &[Test], class| Rule { tests: tests.into(), class, weights: Vec::new() };
    let rows: Vec<u32> = (0..18).collect();
    let clients = [
        Client {
            rows: &rows[..10],
            rules: vec![
                rule(&[most(0, 2.0)], 0),
                rule(&[above(0, 2.0), most(1, 3.0)], 1),
                rule(&[above(0, 2.0), above(1, 3.0)], 2),
            ],
        },
        Client {
            rows: &rows[10..],
            rules: vec![
                rule(&[most(1, 2.0)], 0),
                rule(&[above(1, 2.0), most(0, 4.0)], 2),
                rule(&[above(1, 2.0), above(0, 4.0)], 2),
            ],
        },
    ];
    let data = Dataset { features, labels, classes: 3 };
    let distance = |method, weighted| distances(&data, &clients, method, weighted, &Progress::default()).unwrap()[0];
    let found = [(Method::CrossConfidence, true), (Method::CrossConfidence, false), (Method::AttributeProfile, true)];
    assert_near(
        &json!(found.map(|(method, weighted)| distance(method, weighted))),
        &json!([107.0 / 60.0, 103.0 / 60.0, 11.0 / 18.0]),
        1e-12,
    );
}

#[test]
#[ignore = "needs the reference answers"]
fn hamis_takes_the_expected_path() {
    fn node(tree: &Value, names: &[Value], merges: &mut Vec<[usize; 2]>) -> usize {
        names.iter().position(|name| name == tree).unwrap_or_else(|| {
            let parts = [0, 1].map(|side| node(&tree[side], names, merges));
            merges.push(parts);
            names.len() + merges.len() - 1
        })
    }
    for case in items(&answers("hamis")["cases"]) {
        let (names, mut merges) = (items(&case["clients"]), Vec::new());
        let name = |client: &usize| names[*client].as_str().unwrap();
        node(&case["tree"], names, &mut merges);
        let tally = |client| {
            let promoters = (1000.0 + 1000.0 * case["nps"][name(&client)].as_f64().unwrap()).round() as usize;
            Tally { promoters, detractors: 2000 - promoters, rows: 2000 }
        };
        let fit = |members: &[usize]| {
            let pool = case["f"][members.iter().map(name).collect::<Vec<_>>().join("+")].as_f64().unwrap();
            Ok::<_, Infallible>(Fit { pool, own: pool })
        };
        let (target, tallies) =
            (node(&case["target"], names, &mut merges), (0..names.len()).map(tally).collect::<Vec<_>>());
        let Ok(found) = expand(&Dendrogram::new(names.len(), merges).unwrap(), target, &tallies, 0.0, fit);
        let trace: Value = found
            .trace
            .iter()
            .map(|trial| json!([trial.level, name(&trial.candidate), trial.verdict.name()]))
            .collect();
        let (members, stop) =
            (found.members.iter().map(name).collect::<Vec<_>>(), if found.reached_root { "root" } else { "no_change" });
        assert_eq!(json!({"members": members, "stop": stop, "trace": trace}), case["expect"], "{}", case["name"]);
    }
}
