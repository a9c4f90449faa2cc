//! `init`, `graph` and `completions`.

use super::{prints, study};
use crate::support::Project;

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> Project {
    let project = Project::empty();
    project.write("my data.csv", (0..rows).fold(format!("{header}\n"), |text, index| text + &row(index) + "\n"));
    project
}

#[test]
fn init_writes_a_study_that_runs_and_overwrites_nothing() {
    let project = table("patient_id,a: #b,$kind", 12, |row| {
        format!("{},{},{}", row * 7, row % 2 * 9 + row % 3, ["no", "yes"][row % 2])
    });
    project.write(".gitignore", "mine");
    project.labbook(&["init", "my data.csv"]).exits(2, &["--target"]);
    project.labbook(&["init", "my data.csv", "--target", "$knd"]).exits(2, &["did you mean `$kind`?"]);
    project.labbook(&["init", "my data.csv", "--target", "$kind"]).succeeds();
    project.run();
    assert_eq!(project.show("common").len(), 1);
    assert!(project.show("scores").iter().all(|row| (row["accuracy"] == 1.0) == (row["classifier"] != "majority")));
    project.labbook(&["run", "study.yaml", "--set", "folds=3"]).succeeds();
    assert!(project.read(".gitignore").starts_with("mine\n") && project.read(".gitignore").contains("/cache/"));
    project.labbook(&["init", "my data.csv", "--target", "$kind"]).exits(2, &["exists already"]);
}

#[test]
fn init_bands_a_numeric_target_even_in_a_tiny_table() {
    let project = table("size,price", 6, |row| format!("{},{row}.5", row * row));
    project.labbook(&["init", "my data.csv", "--target", "price"]).succeeds();
    assert!(project.run().contains_key("banded"));
}

#[test]
fn init_keeps_a_subjects_rows_in_one_fold() {
    // Each subject has a weight of its own, which says nothing of its diet.
    let row = |subject: usize| format!("{},{}.5,{}", subject + 1, subject * 17 % 40, ["oats", "rye"][subject / 20]);
    for project in
        [table("chick,weight,diet", 200, |at| row(at / 5)), table("chick,weight,diet", 200, |at| row(at % 40))]
    {
        project.labbook(&["init", "my data.csv", "--target", "diet"]).exits(0, &["\"chick\" seems to name subjects"]);
        project.run();
        assert!(project.show("baseline").iter().all(|row| row["accuracy"].as_f64().unwrap() < 0.8));
    }
    let ages = table("age,adult", 200, |at| format!("{},{}", 5 + at % 40, at % 40 >= 13));
    ages.labbook(&["init", "my data.csv", "--target", "adult"]).succeeds();
    ages.run();
    assert_eq!(ages.show("baseline")[1]["accuracy"], 1.0);
}

#[test]
fn init_ignores_a_number_that_rises_with_gaps_and_gives_few_subjects_few_folds() {
    let project =
        table("record,plant,size,kind", 84, |row| format!("{},p{},{},{}", row * 9 / 8, row / 7, row % 7, row / 42));
    project.labbook(&["init", "my data.csv", "--target", "kind"]).exits(0, &["ignoring [\"record\"]"]);
    project.run();
    assert!(project.show("baseline").iter().all(|row| row["accuracy"] == 0.5));
}

#[test]
fn init_finds_the_promoters_on_a_scale_of_seven() {
    let project = table("speed,verdict", 70, |row| format!("{},{}", row % 7 / 2, 1 + row % 7));
    project.labbook(&["init", "my data.csv", "--nps"]).exits(2, &["--score", "\"verdict\""]);
    project.labbook(&["init", "my data.csv", "--nps", "--score", "verdict"]).exits(0, &["end at 7"]);
    project.run();
    assert_eq!(project.show("scored.scores")[0]["promoters"], 10);
}

#[test]
fn init_finds_a_surveys_score_client_and_ratings() {
    let project = table("Client,channel,speed,price,Overall score", 120, |row| {
        let speed = 1 + row / 3 % 5;
        format!("c{},{},{speed},{},{}", row % 3, ["web", "shop"][row % 2], 1 + row % 7 % 3, speed * 2)
    });
    project.labbook(&["init", "my data.csv", "--nps"]).succeeds();
    assert_eq!(project.run()["advice"], 3);
    assert!(project.show("advice")[0]["change"].as_str().unwrap().contains("speed="));
}

#[test]
fn graph_and_completions_print_what_their_readers_expect() {
    let project = study();
    prints(&project, &["graph", "study.yaml"], 0, &["kept filter <- filled result"]);
    prints(&project, &["graph", "study.yaml", "--format", "dot"], 0, &["digraph {", r#""filled" -> "kept";"#]);
    prints(&project, &["graph", "study.yaml", "--format", "mermaid"], 0, &["flowchart LR", "s1 --> s2"]);
    for shell in ["bash", "zsh", "fish"] {
        prints(&project, &["completions", shell], 0, &["allow-scripts"]);
    }
}
