//! `kill -9` at random moments, and many commands at once.

use std::process::Stdio;
use std::time::Instant;

use labbook::methods::random::JavaRandom;

use super::{STUDY, published, remove, study, undisturbed};
use crate::support::{Outcome, Project};

const GC: &[&str] = &["gc", "--max-size", "0"];

/// Kills each command `times` times, at a moment drawn from the time that it takes undisturbed.
fn kill_at_random_moments(times: usize) {
    let edited = STUDY.replace("folds: 3", "folds: 2");
    let (expected, expected_edited) = (undisturbed(STUDY), undisturbed(&edited));
    let project = study();
    let remote = project.path("remote").display().to_string();
    project.run();
    project.labbook(&["push", "study.yaml", "--remote", &remote]).succeeds();
    project.labbook(&["pack", "study.yaml", "--out", "whole.zip"]).succeeds();

    let mut random = JavaRandom::new(9);
    let mut kill = |arguments: &[&str], prepare: &dyn Fn(), check: &dyn Fn()| {
        prepare();
        let start = Instant::now();
        project.labbook(arguments).succeeds();
        let duration = start.elapsed();
        let mut killed = 0;
        while killed < times {
            prepare();
            let mut child = project.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(duration.mul_f64(random.unit()));
            child.kill().unwrap();
            killed += usize::from(child.wait().unwrap().code().is_none());
            check();
        }
    };
    let recovers = |workflow: &str, expected: &[String]| {
        project.write("study.yaml", workflow).run();
        assert_eq!(published(&project), expected);
    };
    // Without the results, the run must load tables, and so finds any that are torn.
    let recovers_from_the_cache = || {
        remove(&project, "results");
        recovers(STUDY, &expected);
    };
    let clear = || ["cache", "results", "study.lock"].iter().for_each(|name| remove(&project, name));
    kill(&["run", "study.yaml"], &clear, &|| recovers(STUDY, &expected));
    // Killed while it replaces an earlier run's files; then the edit is taken back, or not.
    let edit = || {
        recovers(STUDY, &expected);
        project.write("study.yaml", &edited);
    };
    kill(&["run", "study.yaml"], &edit, &|| recovers(STUDY, &expected));
    kill(&["run", "study.yaml"], &edit, &|| recovers(&edited, &expected_edited));
    kill(GC, &recovers_from_the_cache, &recovers_from_the_cache);
    kill(&["pull", "study.yaml", "--remote", &remote], &|| remove(&project, "cache"), &recovers_from_the_cache);
    kill(&["pack", "study.yaml", "--out", "study.zip"], &|| (), &|| {
        assert_eq!(
            std::fs::read(project.path("study.zip")).unwrap(),
            std::fs::read(project.path("whole.zip")).unwrap()
        );
        recovers(STUDY, &expected);
    });
}

#[test]
fn a_kill_needs_no_repair() {
    kill_at_random_moments(4);
}

#[test]
#[ignore = "takes minutes"]
fn long_a_kill_at_any_of_600_moments_needs_no_repair() {
    kill_at_random_moments(100);
}

#[test]
fn eight_runs_share_a_cache_with_gc_among_them() {
    let expected = undisturbed(STUDY);
    let shared = Project::empty();
    let cache = shared.path("cache");
    // Two runs in each project, so that they also race to publish.
    let projects = [(); 4].map(|()| study());
    std::thread::scope(|scope| {
        let run = |project: &Project| {
            Outcome::of(project.command(&["run", "study.yaml"]).env("LABBOOK_CACHE", &cache)).succeeds()
        };
        let runs: Vec<_> = projects.iter().chain(&projects).map(|project| scope.spawn(move || run(project))).collect();
        for _ in 0..3 {
            std::thread::sleep(std::time::Duration::from_millis(15));
            Outcome::of(shared.command(GC).env("LABBOOK_CACHE", &cache)).succeeds();
        }
        runs.into_iter().for_each(|run| drop(run.join().unwrap()));
    });
    projects.iter().for_each(|project| assert_eq!(published(project), expected));
}
