//! `run --executor slurm`, against a real cluster.

mod cluster;

use std::process::{Child, Command, Stdio};

use crate::support::{Outcome, Project, files_below, repository, wait_for};
use cluster::Cluster;

/// Four tasks that each note their start in `started/`, and end once the file `go` exists.
const GATED: &str = "
stages:
  work:
    run: command
    matrix: {n: [1, 2, 3, 4]}
    with:
      format: csv
      argv: [sh, -c, 'mkdir -p started; touch started/$$; until [ -e go ]; do sleep 0.05; done; (echo size; wc -c < $LABBOOK_IN/params.json) > $LABBOOK_OUT/data.csv']
";

fn local_lock(workflow: &str) -> String {
    let project = Project::new(workflow);
    project.write("go", "").copy("wine.csv", repository("workflows/data/wine.csv")).run();
    project.read("study.lock")
}

/// A run of [`GATED`] whose four tasks have all started.
fn under_way(cluster: &Cluster) -> (Project, Child) {
    let project = Project::new(GATED);
    let run = cluster.run(&project, "study.yaml").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    wait_for(|| starts(&project) == 4);
    (project, run)
}

fn starts(project: &Project) -> usize {
    files_below(&project.path("started")).len()
}

/// Opens the gate, and expects the lock of a local run. Gives what the run said.
fn finishes(project: &Project, run: Child) -> String {
    project.write("go", "");
    let output = run.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{said}");
    assert_eq!(project.read("study.lock"), local_lock(GATED));
    said
}

#[test]
#[ignore = "needs Slurm"]
fn both_studies_give_their_local_locks_and_use_both_nodes() {
    for study in ["feature-study", "nps-study"] {
        let (cluster, project) = (Cluster::start(), Project::empty());
        for file in files_below(&repository("workflows/data")) {
            project.copy(&format!("data/{}", file.file_name().unwrap().display()), file);
        }
        let (workflow, lock) = (format!("{study}.yaml"), format!("{study}.lock"));
        project.copy(&workflow, repository("workflows").join(&workflow));
        Outcome::of(&mut cluster.run(&project, &workflow)).exits(0, &["an array of 3"]);
        assert_eq!(project.read(&lock), std::fs::read_to_string(repository("workflows").join(&lock)).unwrap());
        let nodes = cluster.nodes_of_jobs();
        assert!(nodes.contains(&"n1".into()) && nodes.contains(&"n2".into()), "{nodes:?}");
        assert!(files_below(&project.path("cache/labbook-1/slurm")).is_empty());
    }
}

#[test]
#[ignore = "needs Slurm"]
fn the_runs_of_one_search_spread_over_the_nodes() {
    let workflow = "stages:
  data: {run: read, with: {path: wine.csv, target: class}}
  picks: {run: select, from: data, with: {learner: c45, search: {enora: {runs: 4, population: 10, final_folds: 3}}}}";
    let (cluster, project) = (Cluster::start(), Project::new(workflow));
    project.copy("wine.csv", repository("workflows/data/wine.csv"));
    Outcome::of(&mut cluster.run(&project, "study.yaml")).succeeds();
    assert_eq!(project.read("study.lock"), local_lock(workflow));
    let nodes = cluster.nodes_of_jobs();
    assert!(nodes.len() == 4 + 1 && nodes.contains(&"n1".into()) && nodes.contains(&"n2".into()), "{nodes:?}");
}

#[test]
#[ignore = "needs Slurm"]
fn a_cancelled_job_and_the_jobs_of_a_stopped_node_are_tried_again() {
    let cluster = Cluster::start();
    let (project, run) = under_way(&cluster);
    cluster.ask("scancel", &[&cluster.ask("squeue", &["-h", "-r", "-w", "n1", "-o", "%i"])[0]]);
    cluster.stop_node("n2");
    wait_for(|| starts(&project) > 4);
    let said = finishes(&project, run);
    assert!(said.contains("CANCELLED") && said.contains("NODE_FAIL") && said.contains("trying again"), "{said}");
}

#[test]
#[ignore = "needs Slurm"]
fn after_the_submitter_is_killed_the_next_run_submits_nothing_twice() {
    let cluster = Cluster::start();
    let (project, mut run) = under_way(&cluster);
    run.kill().and_then(|()| run.wait()).unwrap();

    let log = std::fs::File::create(project.path("log")).unwrap();
    let again = cluster.run(&project, "study.yaml").stdout(Stdio::null()).stderr(log).spawn().unwrap();
    wait_for(|| project.read("log").matches("an earlier run submitted").count() == 4);
    finishes(&project, again);
    assert_eq!((starts(&project), cluster.nodes_of_jobs().len()), (4, 4));
}

#[test]
#[ignore = "needs Slurm"]
fn ctrl_c_cancels_the_jobs() {
    let cluster = Cluster::start();
    let (_project, mut run) = under_way(&cluster);
    Outcome::of(Command::new("kill").args(["-INT", &run.id().to_string()])).succeeds();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    wait_for(|| cluster.ask("squeue", &["-h", "-r", "-t", "all", "-o", "%T"]) == ["CANCELLED"; 4]);
}

#[test]
#[ignore = "needs Slurm"]
fn failures_say_why_and_retries_are_bounded() {
    let cluster = Cluster::start();
    let fails = |stage: &str, phrases: &[&str]| {
        let project = Project::new(&format!("stages:\n  work: {{run: command, {stage}}}"));
        Outcome::of(&mut cluster.run(&project, "study.yaml")).exits(1, phrases);
    };
    fails(
        "with: {argv: [sh, -c, 'echo the $0 broke >&2; exit 3', model]}",
        &["the model broke", "0.log", "study.yaml:2:"],
    );
    fails("with: {argv: ['true']}, resources: {cpus: 3}", &["`sbatch` failed", "resources"]);
    assert_eq!(cluster.nodes_of_jobs().len(), 1);
    // In the second, the script dies before the worker hears of the cancellation.
    for ending in ["sleep 60", "exit 143"] {
        let stage = format!("with: {{argv: [sh, -c, 'scancel $SLURM_JOB_ID; {ending}']}}");
        fails(&stage, &["without its result, after 2 attempts"]);
    }
    assert_eq!(cluster.nodes_of_jobs().len(), 1 + 2 + 2);
}

#[test]
fn a_worker_refuses_another_build() {
    Project::empty()
        .labbook(&["worker", "--build", "0123", "--batch", ".", "--element", "0", "--file-delay", "0"])
        .exits(2, &["build 0123"]);
}

#[test]
fn resources_change_neither_keys_nor_the_lock() {
    let project = Project::new(GATED);
    project.write("go", "").run();
    let lock = project.read("study.lock");
    assert!(
        project.edit("study.yaml", "    with:", "    resources: {cpus: 2, time: 1:30:00}\n    with:").run().is_empty()
    );
    assert_eq!(project.read("study.lock"), lock);
    project.edit("study.yaml", "cpus", "cpu").labbook(&["check", "study.yaml"]).exits(2, &["did you mean `cpus`?"]);
}
