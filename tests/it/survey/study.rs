//! The whole study, on the shipped survey and on real reviews.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{Outcome, Project, reference, repository};

/// The planted drivers. Clients take turns among the groups.
const DRIVERS: [[&str; 3]; 4] = [
    ["speed", "on_time", "availability"],
    ["price", "billing", "warranty"],
    ["courtesy", "updates", "advice"],
    ["quality", "cleanliness", "expertise"],
];

/// The shipped workflow on this survey.
pub fn whole_study(survey: &str) -> Project {
    let project = Project::empty();
    project.copy("study.yaml", repository("workflows/nps-study.yaml")).write("data/survey.csv", survey);
    project
}

fn group(client: &Value) -> usize {
    (client.as_str().unwrap().trim_start_matches("client_").parse::<usize>().unwrap() - 1) % DRIVERS.len()
}

#[test]
fn the_planted_groups_and_drivers_are_found() {
    let project = whole_study(&fs::read_to_string(repository("workflows/data/survey.csv")).unwrap());
    let merges = project.show("tree");
    let mut groups: Vec<usize> = (0..34).map(|client| client % DRIVERS.len()).collect();
    for merge in &merges[..34 - DRIVERS.len()] {
        let [left, right] = ["left", "right"].map(|side| groups[merge[side].as_u64().unwrap() as usize]);
        assert_eq!(left, right, "{merge}");
        groups.push(left);
    }
    assert!(project.show("pools.members").iter().all(|row| group(&row["client"]) == group(&row["member"])));

    let advice = project.show("advice");
    assert_eq!(advice.iter().filter(|action| action["rank"] == 1).count(), 34);
    for action in &advice {
        let terms = action["change"].as_str().unwrap().split(';');
        let planted: Vec<bool> =
            terms.map(|term| DRIVERS[group(&action["client"])].contains(&term.split('=').next().unwrap())).collect();
        assert!(planted.contains(&true) && (action["rank"] != 1 || !planted.contains(&false)), "{action}");
    }
}

#[test]
#[ignore = "needs Python"]
fn the_generator_writes_the_shipped_survey() {
    let written = Outcome::of(Command::new("python3").arg(repository("workflows/generators/survey.py"))).succeeds();
    assert!(written.stdout.lines().eq(fs::read_to_string(repository("workflows/data/survey.csv")).unwrap().lines()));
}

#[test]
#[ignore = "needs the reference data"]
fn editing_one_airline_mines_only_the_tables_that_changed() {
    let project = Project::empty();
    project.copy("study.yaml", reference("workflows/airline-nps.yaml"));
    project.edit("study.yaml", "../reference/survey/data/airline_reviews.csv", "reviews.csv");
    project.copy("reviews.csv", reference("reference/survey/data/airline_reviews.csv")).run();
    let pools = || -> BTreeSet<[String; 2]> {
        project
            .show("pools.members")
            .iter()
            .map(|row| ["client", "member"].map(|name| row[name].as_str().unwrap().into()))
            .collect()
    };
    let before = pools();
    // One answer changes and one review is added, which moves every later row.
    let reviews = project.read("reviews.csv");
    let edited = "air-canada,Economy,2,1,1,1,1,3,detractor\nair-canada,Economy,1,1,1,1,2,3,";
    let ran = project.write("reviews.csv", reviews.replacen("air-canada,Economy,1,1,1,1,1,3,", edited, 1)).run();
    let after = pools();
    let borrowers = after.iter().filter(|[_, member]| member == "air-canada");
    let changed: BTreeSet<&String> =
        before.symmetric_difference(&after).chain(borrowers).map(|[client, _]| client).collect();
    let mined = ran.get("own_rules").unwrap_or(&0) + ran.get("pooled_rules").unwrap_or(&0);
    assert!((1..=1 + changed.len() as u64).contains(&mined) && changed.len() < 17, "{ran:?} {changed:?}");
}
