//! The manual is true: its generated pages are current, its workflows are valid and its sessions run as shown.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Outcome, Project, files_below, repository};

fn pages() -> Vec<(PathBuf, String)> {
    let mut files = files_below(&repository("docs"));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "md"));
    files.push(repository("README.md"));
    files.into_iter().map(|file| (file.clone(), fs::read_to_string(file).unwrap().replace('\r', ""))).collect()
}

/// Each fenced block's info string and text.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect()
}

/// A folder with the bundled tables as `data/`, and as `workflows/data/`.
fn project_with_data() -> Project {
    let project = Project::empty();
    for name in ["wine.csv", "penguins.csv"] {
        ["data", "workflows/data"]
            .iter()
            .for_each(|folder| _ = project.copy(&format!("{folder}/{name}"), repository("workflows/data").join(name)));
    }
    project
}

fn is_current(page: &str, generated: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(repository(page), generated).unwrap();
    }
    assert!(
        fs::read_to_string(repository(page)).unwrap().lines().eq(generated.lines()),
        "{page} is out of date; test with UPDATE_DOCS=1"
    );
}

#[test]
fn the_page_of_stage_kinds_is_current() {
    is_current("docs/stages.md", &Project::empty().labbook(&["stages", "--markdown"]).succeeds().stdout);
}

#[test]
fn the_page_of_commands_is_current() {
    let help =
        |arguments: &[&str]| Outcome::of(Project::empty().command(arguments).env("COLUMNS", "110")).succeeds().stdout;
    let overview = help(&["--help"]);
    let mut page = format!(
        "# Commands\n\nThis page is `labbook --help`, and `labbook COMMAND -h` for each command. Results go to standard \
         output;\nprogress and messages go to standard error, with bars only on a terminal.\n\n```text\n{overview}```\n"
    );
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for name in listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
    {
        let purpose = help(&[name, "--help"]);
        let (purpose, usage) = (purpose.split("\nUsage:").next().unwrap(), help(&[name, "-h"]));
        page += &format!("\n## {name}\n\n{purpose}\n```text\n{}```\n", &usage[usage.find("Usage:").unwrap()..]);
    }
    is_current("docs/commands.md", &page);
}

#[test]
fn every_link_leads_somewhere() {
    for (file, page) in pages() {
        let prose: String = page.split("\n```").step_by(2).collect();
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(link.starts_with("http") || file.parent().unwrap().join(link).exists(), "{file:?} links to {link}");
        }
    }
}

#[test]
fn the_example_of_the_language_runs() {
    let page = fs::read_to_string(repository("docs/language.md")).unwrap();
    let project = project_with_data();
    assert_eq!(project.write("study.yaml", blocks(&page)[0].1).run()["picks"], 70);
    assert_eq!(project.show("scores").len(), 21);
    assert!(project.show("front").iter().all(|row| row["accuracy"].as_f64().unwrap() > 0.85));
}

/// The stages that fragments read from, and which a fragment may replace.
const SURROUNDINGS: &str = "\
data: {run: read, matrix: {dataset: {all: {path: survey.csv}}}, with: {target: churned}}
folds: {run: split, from: data}
useful: {run: filter, from: folds}
picks: {run: select, from: useful, matrix: {search: [greedy, best_first], evaluator: [cfs, consistency]}}
scores: {run: classify, from: {data: useful, columns: picks}}
leaked: {run: classify, from: data, matrix: {classifier: [c45]}}
held_out: {run: classify, from: folds, matrix: {classifier: [c45]}}";

#[test]
fn every_fragment_of_a_workflow_is_valid() {
    let mut fragments = 0;
    // The examples of these two pages are run whole.
    for (_, page) in pages().iter().filter(|(file, _)| !file.ends_with("language.md") && !file.ends_with("plugins.md"))
    {
        for (_, text) in blocks(page).into_iter().filter(|(info, text)| *info == "yaml" && text.contains("run:")) {
            let text = text.strip_prefix("  ").unwrap_or(text);
            let defines = |stage: &str| text.lines().any(|line| line.split(':').next() == stage.split(':').next());
            let kept = SURROUNDINGS.lines().take_while(|stage| !defines(stage));
            let stages: String = kept.chain(text.lines()).map(|line| format!("  {line}\n")).collect();
            let project = Project::new(&format!("stages:\n{stages}"));
            project.write("survey.csv", "email,zip,size,age,rating,churned\na@example.org,01234,small,-1,3,no\n");
            project.labbook(&["check", "study.yaml"]).succeeds();
            fragments += 1;
        }
    }
    assert!(fragments >= 8, "{fragments}");
}

/// In the order of the page, writes each block marked `yaml FILE` to that file, and runs each `console` block.
/// A line of output matches if it is the same, or the same up to a final `...`; further lines may come between.
#[test]
fn the_sessions_run_as_shown() {
    let binary = PathBuf::from(env!("CARGO_BIN_EXE_labbook"));
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut commands = 0;
    for (file, page) in
        pages().into_iter().filter(|(file, _)| file.ends_with("README.md") || file.ends_with("tutorial.md"))
    {
        let project = project_with_data();
        project.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.org\n");
        for (info, text) in blocks(&page) {
            if let Some(name) = info.strip_prefix("yaml ") {
                project.write(name, format!("{text}\n"));
            }
            for exchange in format!("\n{text}").split("\n$ ").skip(1).filter(|_| info == "console") {
                let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
                let mut shell = Command::new("sh");
                shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(project.path(""));
                let said =
                    Outcome::of(shell.env("PATH", &path).env("HOME", project.path("home")).env_remove("LABBOOK_CACHE"))
                        .succeeds()
                        .stdout;
                let mut lines = said.lines().map(str::trim_end);
                for line in expected.lines() {
                    let matches = |said: &str| {
                        line.strip_suffix("...").map_or(said == line, |start| said.starts_with(start.trim_end()))
                    };
                    assert!(
                        line == "..." || lines.any(matches),
                        "{file:?}: `{command}` did not print {line:?}:\n{said}"
                    );
                }
                commands += 1;
            }
        }
    }
    assert!(commands > 10);
}
