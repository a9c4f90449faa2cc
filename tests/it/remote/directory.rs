//! What is pushed, pulled and fetched, and what damage does.

use std::fs;

use labbook::base::Digest;
use labbook::store::Record;

use super::*;

#[test]
fn a_second_clone_runs_no_task_and_fetches_only_the_results() {
    let (first, remote) = pushed();
    let second = study();
    let summary = labbook(&second, "run", &["--remote", &remote]).succeeds().json();
    assert_eq!((summary["ran"].as_u64(), summary["cached"].as_u64()), (Some(0), Some(12)));
    assert_same_results(&first, &second);
    assert!((1..=4).contains(&objects(second.path("cache"), "tables").len()));

    let third = study();
    third.copy("study.lock", first.path("study.lock"));
    third.copy("results/study/scores.csv", first.path("results/study/scores.csv"));
    assert_eq!(ran(Outcome::of(command(&third, "run", &[]).env("LABBOOK_REMOTE", &remote))), 0);
    assert_eq!(objects(third.path("cache"), "tables").len(), 0);
}

#[test]
fn a_change_computes_only_what_is_new_and_pushes_only_that() {
    let (first, remote) = pushed();
    let again = labbook(&first, "push", &["--remote", &remote]).succeeds().json();
    assert_eq!((again["records"].as_u64(), again["tables"].as_u64()), (Some(0), Some(0)));

    let second = study();
    user_settings(&second, &format!("{{url: 'file://{remote}'}}"));
    second.edit("study.yaml", "[c45, majority]", "[c45, majority, svm]");
    let summary = labbook(&second, "run", &[]).succeeds().json();
    assert_eq!(summary["ran"], summary["stages"]["scores"]["ran"]);
    let transfer = labbook(&second, "push", &[]).succeeds().json();
    assert!(summary["ran"] != 0 && transfer["records"] == summary["ran"]);
    assert_eq!(transfer["incomplete"], serde_json::json!([]));
}

#[test]
fn after_a_pull_the_remote_is_not_needed() {
    let (first, remote) = pushed();
    let second = study();
    labbook(&second, "pull", &["--remote", &remote]).succeeds();
    assert_eq!(objects(second.path("cache"), "tables").len(), objects(&remote, "tables").len());
    assert_eq!(ran(labbook(&second, "run", &[])), 0);
    assert_same_results(&first, &second);
}

#[test]
fn tables_that_were_never_fetched_are_computed_once_the_remote_is_gone() {
    let (first, remote) = pushed();
    let second = study();
    assert_eq!(ran(labbook(&second, "run", &["--remote", &remote])), 0);
    fs::remove_dir_all(&remote).unwrap();
    for project in [&first, &second] {
        project.edit("study.yaml", "[c45, majority]", "[svm]");
    }
    labbook(&first, "run", &[]).succeeds();
    assert_unharmed(&first, &second, labbook(&second, "run", &["--remote", &remote]), "cannot use the remote cache");
}

#[test]
fn damage_does_no_harm_and_the_next_push_mends_it() {
    let cut: fn(&[PathBuf]) =
        |files| files.iter().for_each(|file| fs::write(file, &fs::read(file).unwrap()[..70]).unwrap());
    let swap: fn(&[PathBuf]) = |files| files.windows(2).for_each(|pair| _ = fs::copy(&pair[1], &pair[0]).unwrap());
    let (first, remote) = pushed();
    for (area, damage) in [("tables", cut), ("tables", swap), ("records", cut), ("records", swap)] {
        damage(&objects(&remote, area));
        labbook(&study(), "pull", &["--remote", &remote]).exits(1, &["damaged"]);
        let second = study();
        assert_unharmed(&first, &second, labbook(&second, "run", &["--remote", &remote]), "holds a damaged object");
        labbook(&first, "push", &["--remote", &remote]).succeeds();
        labbook(&study(), "pull", &["--remote", &remote]).succeeds();
    }
}

#[test]
fn a_whole_record_of_the_wrong_shape_is_refused() {
    let faults: [fn(&mut Record); 4] = [
        |record| record.outputs.retain(|stored| !stored.labels.is_empty()),
        |record| record.outputs.push(record.outputs[0].clone()),
        |record| record.outputs[0].port = "another".into(),
        |record| record.outputs[0].labels.push(Default::default()),
    ];
    let (first, remote) = pushed();
    for fault in faults {
        for file in objects(&remote, "records") {
            let key: Digest = file.file_name().unwrap().to_str().unwrap().parse().unwrap();
            let mut record = Record::decode(&key, &fs::read(&file).unwrap()).unwrap();
            fault(&mut record);
            fs::write(file, record.encode(&key)).unwrap();
        }
        let second = study();
        assert_unharmed(&first, &second, labbook(&second, "run", &["--remote", &remote]), "holds a damaged object");
        labbook(&first, "push", &["--remote", &remote]).succeeds();
    }
}

#[test]
fn no_record_goes_up_without_its_tables() {
    let first = study();
    labbook(&first, "run", &[]).succeeds();
    objects(first.path("cache"), "tables").iter().for_each(|file| fs::write(file, "damaged").unwrap());
    labbook(&first, "push", &["--remote", "shared"]).exits(0, &["not pushed in full", "`scores`"]);
    assert_eq!(files_below(&first.path("shared")), [] as [PathBuf; 0]);
}

#[test]
fn below_a_private_read_only_the_results_are_pushed() {
    let private = || {
        let project = Project::new(
            "
stages:
  data: {run: read, with: {path: people.csv, target: class, private: true}}
  parts: {run: partition, from: data, with: {by: site}}
  scores: {run: classify, from: data, with: {classifier: c45, folds: 20}}
results: [scores]",
        );
        let rows = (0..12).map(|row| format!("Confidential{},{row},{}\n", row % 2, ["yes", "no"][row / 6]));
        project.write("people.csv", "site,age,class\n".to_owned() + &rows.collect::<String>());
        project
    };
    let first = private();
    let remote = first.path("shared").to_str().unwrap().to_owned();
    labbook(&first, "run", &[]).succeeds();
    labbook(&first, "push", &["--remote", &remote]).exits(0, &["private", "`data`, `parts`"]);
    assert_eq!((objects(&remote, "tables").len(), objects(&remote, "records").len()), (1, 1));
    for text in ["Confidential", "notes"] {
        assert!(holds(first.path("cache"), text) && !holds(&remote, text), "{text}");
    }

    let second = private();
    assert_eq!(labbook(&second, "run", &["--remote", &remote]).succeeds().json()["stages"]["scores"]["ran"], 0);
    assert_same_results(&first, &second);

    let third = private();
    third.write(".labbook.yaml", format!("remote: {{url: '{remote}'}}"));
    assert_unharmed(&first, &third, labbook(&third, "run", &[]), "only the project's settings name it");
}

#[test]
fn a_projects_settings_may_have_a_directory_read_but_not_written() {
    let (_first, remote) = pushed();
    let second = study();
    second.write(".labbook.yaml", format!("remote: {{url: '{remote}'}}"));
    assert_eq!(ran(labbook(&second, "run", &[])), 0);
    second.write(".labbook.yaml", "remote: {url: elsewhere}");
    labbook(&second, "push", &[]).exits(2, &["only the project's settings name it", "--remote"]);
    assert!(!second.path("elsewhere").exists());
}

#[test]
fn wrong_settings_are_named_without_their_secrets() {
    let project = study();
    labbook(&project, "push", &[]).exits(2, &["no remote cache is named"]);
    labbook(&project, "pull", &["--remote", "none"]).exits(2, &["no remote cache is named"]);
    labbook(&project, "pull", &["--remote", "ftp://127.0.0.1/x"]).exits(2, &["s3://BUCKET"]);
    for (settings, cause) in [
        ("{uri: x}", "did you mean `url`?"),
        ("{uri: x, secret_access_key: hunter2}", "take no `secret_access_key`"),
        ("{uri: x, url: 'https://me:hunter2@127.0.0.1/'}", "no user name, password"),
    ] {
        user_settings(&project, settings);
        assert!(!labbook(&project, "run", &[]).exits(2, &[cause]).stderr.contains("hunter2"));
    }
}
