//! Every study in `workflows/` gives its committed lock and results, byte for byte, from an empty cache.

use std::fs;
use std::path::Path;

use crate::support::{Project, files_below, repository};

const PUBLISHED_PROTOCOL: &str = "published-protocol";

#[test]
fn studies_reproduce() {
    reproduce_all(|name| name != PUBLISHED_PROTOCOL && !runs_scripts(name));
}

#[test]
#[ignore = "needs the Python and R packages of the shipped plugins"]
fn studies_with_scripts_reproduce() {
    reproduce_all(runs_scripts);
}

#[test]
#[ignore = "needs several minutes"]
fn long_published_protocol_reproduces() {
    reproduce(PUBLISHED_PROTOCOL);
}

fn reproduce_all(wanted: impl Fn(&str) -> bool) {
    let files = names_below(&repository("workflows"));
    let studies = files.iter().filter_map(|file| file.strip_suffix(".yaml"));
    let names: Vec<_> = studies.filter(|name| !name.contains('/') && wanted(name)).collect();
    assert!(!names.is_empty());
    names.into_iter().for_each(reproduce);
}

fn runs_scripts(name: &str) -> bool {
    let workflow = fs::read_to_string(repository(&format!("workflows/{name}.yaml"))).unwrap();
    let mut plugins = fs::read_dir(repository("plugins")).unwrap().map(|entry| entry.unwrap().file_name());
    workflow.contains("run: command") || plugins.any(|plugin| workflow.contains(plugin.to_str().unwrap()))
}

fn reproduce(name: &str) {
    let project = Project::empty();
    for folder in ["workflows", "plugins"] {
        let sources = names_below(&repository(folder)).into_iter();
        for file in sources.filter(|file| !file.starts_with("results/") && !file.ends_with(".lock")) {
            project.copy(&format!("{folder}/{file}"), repository(folder).join(file));
        }
    }
    project.labbook(&["run", &format!("workflows/{name}.yaml")]).succeeds();

    let results = format!("workflows/results/{name}");
    let entries = names_below(&project.path(&results));
    assert_eq!(entries, names_below(&repository(&results)));
    for file in entries.iter().map(|entry| format!("{results}/{entry}")).chain([format!("workflows/{name}.lock")]) {
        let (made, committed) = (fs::read(project.path(&file)).unwrap(), fs::read(repository(&file)).unwrap());
        assert!(made == committed, "{file} is not as committed");
    }
}

fn names_below(folder: &Path) -> Vec<String> {
    files_below(folder).iter().map(|file| file.strip_prefix(folder).unwrap().display().to_string()).collect()
}
