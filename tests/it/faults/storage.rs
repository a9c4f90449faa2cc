//! Damaged cache files, a full disk, folders that cannot be written, and other users.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{STUDY, published, remove, study, undisturbed};
use crate::support::{Outcome, Project, files_below};

/// Damages every `stride`th file of the cache in turn, in each of the ways that a power loss does.
fn damage_each_file(stride: usize) {
    let project = study();
    project.run();
    let expected = published(&project);
    let files = files_below(&project.path("cache"));
    let sound: Vec<Vec<u8>> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    for (number, (file, bytes)) in files.iter().zip(&sound).enumerate() {
        let mut garbled = bytes.clone();
        garbled.iter_mut().skip(number % 7).step_by(7).for_each(|byte| *byte ^= 0x55);
        let damages = [
            Some(bytes[..bytes.len() / 2].to_vec()),
            Some(garbled),
            Some(vec![0; bytes.len()]),
            Some(Vec::new()),
            None,
        ];
        for damage in damages.into_iter().skip(number % stride).step_by(stride) {
            damage.map_or_else(|| fs::remove_file(file), |bytes| fs::write(file, bytes)).unwrap();
            // Showing every output makes the run read every table.
            remove(&project, "results");
            let everything =
                "results: [data, folds, picks, picks.summary, picks.front, scores, scores.confusion, scores.model, ";
            let said = project
                .write("all.yaml", STUDY.replace("results: [scores, ", everything))
                .labbook(&["run", "all.yaml"])
                .succeeds();
            assert!(!said.stderr.contains("panicked"), "{}", said.stderr);
            remove(&project, "results");
            project.run();
            assert_eq!(published(&project), expected, "{file:?}");
            fs::write(file, bytes).unwrap();
        }
    }
}

#[test]
fn a_damaged_cache_file_needs_no_repair() {
    damage_each_file(11);
}

#[test]
#[ignore = "takes minutes"]
fn long_every_cache_file_may_be_damaged_in_every_way() {
    damage_each_file(1);
}

/// After `fault` has made an edited study fail, its earlier files stand, and once it is lifted all is well.
fn survives(project: &Project, fault: impl FnOnce() -> Outcome, phrases: &[&str]) {
    let edited = STUDY.replace("folds: 3", "folds: 2");
    project.run();
    let before = published(project);
    project.write("study.yaml", &edited);
    fault().exits(1, phrases);
    assert_eq!(published(project), before);
    project.run();
    assert_eq!(published(project), undisturbed(&edited));
}

#[test]
fn a_write_that_is_cut_short_leaves_the_results_and_the_lock() {
    let limited = |project: &Project| {
        let script = "trap '' XFSZ; ulimit -f 2; exec \"$0\" run study.yaml";
        let mut shell = Command::new("sh");
        Outcome::of(
            shell
                .args(["-c", script, env!("CARGO_BIN_EXE_labbook")])
                .current_dir(project.path(""))
                .env_remove("LABBOOK_CACHE"),
        )
    };
    let project = study();
    survives(&project, || limited(&project), &["cannot write to the cache", "File too large"]);

    // With every task cached, it is the results that do not fit.
    project.write("study.yaml", STUDY);
    survives(&project, || limited(&project), &["scores.predictions.csv", "File too large"]);
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_leaves_the_results_and_the_lock() {
    struct Mounted(std::path::PathBuf);
    impl Drop for Mounted {
        fn drop(&mut self) {
            _ = Command::new("umount").arg(&self.0).status();
        }
    }
    for (folder, phrase) in [("cache", "cannot write to the cache"), ("results", "results/study/")] {
        let project = study();
        fs::create_dir(project.path(folder)).unwrap();
        Outcome::of(Command::new("mount").args(["-t", "tmpfs", "-o", "size=2m", "tmpfs"]).arg(project.path(folder)))
            .succeeds();
        let _disk = Mounted(project.path(folder));
        let fault = || {
            let filler = project.path(folder).join("filler");
            assert!(fs::write(&filler, vec![1; 3 << 20]).is_err());
            let outcome = project.labbook(&["run", "study.yaml"]);
            fs::remove_file(filler).unwrap();
            outcome
        };
        survives(&project, fault, &[phrase, "No space left"]);
    }
}

/// Runs the study as an ordinary user, since permissions mean nothing to root. `user` counts only under root.
fn run_as(user: u32, project: &Project, umask: &str, cache: &std::path::Path) -> Outcome {
    // The build's folder may be closed to that user.
    let binary = project.path("labbook");
    if !binary.exists() {
        Outcome::of(Command::new("cp").arg(env!("CARGO_BIN_EXE_labbook")).arg(&binary)).succeeds();
    }
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("umask {umask}; exec ./labbook run study.yaml")]).current_dir(project.path(""));
    if fs::metadata(project.path("")).unwrap().uid() == 0 {
        shell.uid(user).gid(GROUP);
    }
    Outcome::of(shell.env("LABBOOK_CACHE", cache))
}

const GROUP: u32 = 54_320;

fn chmod(mode: &str, path: std::path::PathBuf) {
    Outcome::of(Command::new("chmod").args(["-R", mode]).arg(path)).succeeds();
}

#[test]
fn a_read_only_cache_or_results_folder_is_a_clear_error() {
    for (folder, phrase) in [("cache", "cannot write to the cache"), ("results", "cannot write results/study/")] {
        let project = study();
        let fault = || {
            chmod("a+rwX", project.path(""));
            chmod("a-w", project.path(folder));
            let outcome = run_as(54_321, &project, "000", &project.path("cache"));
            chmod("u+w", project.path(folder));
            outcome
        };
        survives(&project, fault, &[phrase, "Permission denied"]);
    }
}

#[test]
#[ignore = "needs root, to act as two users"]
fn two_users_share_a_cache() {
    let shared = Project::empty();
    assert_eq!(fs::metadata(shared.path("")).unwrap().uid(), 0);
    chmod("a+rwX", shared.path(""));
    let run = |user: u32, workflow: &str| {
        let project = study();
        chmod("a+rwX", project.write("study.yaml", workflow).path(""));
        let said = run_as(user, &project, "007", &shared.path("cache")).succeeds().stderr;
        assert_eq!(published(&project), undisturbed(workflow));
        said
    };
    run(54_321, STUDY);
    assert!(run(54_322, STUDY).contains("0 tasks ran"));
    // The second user mends the first one's files, and adds to the first one's folders.
    files_below(&shared.path("cache/labbook-1/tables")).iter().for_each(|table| fs::write(table, "").unwrap());
    let edited = STUDY.replace("folds: 3", "folds: 5");
    run(54_322, &edited);
    assert!(run(54_321, &edited).contains("0 tasks ran"));
}
