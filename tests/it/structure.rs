//! What the project promises about itself: its layers, its reference and its schema.

use std::fs;
use std::process::Command;

use crate::support::{Outcome, Project, files_below, repository};

#[test]
fn a_layer_uses_only_those_below_it() {
    const LAYERS: [&str; 10] =
        ["base", "methods", "table", "store", "stages", "workflow", "engine", "review", "report", "cli"];
    for (height, layer) in LAYERS.iter().enumerate() {
        let files = files_below(&repository("src").join(layer));
        assert!(!files.is_empty(), "{layer}");
        for file in files {
            let source = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
            assert!(!source.contains("use crate::{"), "{file:?} hides what it uses");
            for above in &LAYERS[height + 1..] {
                assert!(!source.contains(&format!("crate::{above}")), "{file:?} uses {above}");
            }
        }
    }
}

#[test]
fn stages_describes_a_kind_and_suggests_one() {
    let project = Project::empty();
    assert!(project.labbook(&["stages"]).succeeds().stdout.contains("\nclassify "));
    assert!(
        project
            .labbook(&["stages", "split"])
            .succeeds()
            .stdout
            .contains("`folds` (whole number or `leave_one_out`, default `10`)")
    );
    project.labbook(&["stages", "clasify"]).exits(2, &["did you mean `classify`?"]);
}

#[test]
#[ignore = "needs Python with jsonschema and PyYAML"]
fn the_schema_takes_every_shipped_workflow_and_refuses_mistakes() {
    const VALIDATE: &str = "import json, sys, jsonschema, yaml; jsonschema.validate(yaml.safe_load(open(sys.argv[2])), json.load(open(sys.argv[1])))";
    let project = Project::empty();
    project.write(
        "schema.json",
        project.labbook(&["schema", "--project", repository("").to_str().unwrap()]).succeeds().stdout,
    );
    let validate = |workflow: &std::path::Path| {
        Outcome::of(Command::new("python3").args(["-c", VALIDATE]).arg(project.path("schema.json")).arg(workflow))
    };

    let mut shipped = files_below(&repository("workflows"));
    shipped.retain(|file| file.extension().is_some_and(|extension| extension == "yaml"));
    assert!(shipped.len() >= 5);
    shipped.iter().for_each(|workflow| drop(validate(workflow).succeeds()));
    for mistake in [
        "{run: imput}",
        "{run: split, form: data}",
        "{run: split, with: {fold: 3}}",
        "{run: split, with: {repeats: many}}",
        "{run: classify, matrix: {classifier: [c45, forrest]}}",
        "{run: classify, with: {classifier: {forest: {tres: 3}}}}",
        "{run: select, matrix: [{serch: [greedy]}]}",
    ] {
        validate(&project.write("study.yaml", format!("stages: {{a: {mistake}}}")).path("study.yaml"))
            .exits(1, &["ValidationError"]);
    }
}
