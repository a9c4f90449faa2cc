//! `gc`.

use std::fs::{File, FileTimes};
use std::time::{Duration, SystemTime};

use super::{prints, study};
use crate::support::{Project, files_below};

fn age_the_cache(project: &Project) {
    let then = SystemTime::now() - Duration::from_hours(40 * 24);
    for path in files_below(&project.path("cache")) {
        File::open(path).unwrap().set_times(FileTimes::new().set_accessed(then).set_modified(then)).unwrap();
    }
}

#[test]
fn gc_removes_what_is_old_and_keeps_what_is_in_use() {
    let project = study();
    project.run();
    project.labbook(&["run", "study.yaml", "--set", "seed=2"]).succeeds();
    prints(&project, &["gc"], 0, &["freed 0 B"]);
    project.write("cache/labbook-1/tables/ab/.labbook-partial-x", "half");
    age_the_cache(&project);
    project.edit("data.csv", "1.5", "7").run();
    let before = files_below(&project.path("cache"));
    let planned = prints(&project, &["gc", "--dry-run"], 0, &["would free", "4 other files"]);
    assert_eq!(files_below(&project.path("cache")), before);
    assert_eq!(prints(&project, &["gc"], 0, &[]), planned.replace("would free", "freed").replace("would keep", "kept"));
    assert!(project.run().is_empty());

    age_the_cache(&project);
    prints(&project, &["gc", "study.yaml", "--max-age", "1d"], 0, &[]);
    assert!(project.run().is_empty());
    assert_eq!(project.edit("data.csv", "7", "1.5").run().len(), 4);
}

#[test]
fn gc_leaves_other_peoples_files_wherever_they_are() {
    let project = study();
    project.run();
    let lock = project.read("study.lock");
    let misplaced = format!("labbook-1/tables/ab/{}.parquet", "c".repeat(64));
    let own = [
        "mine.parquet",
        "labbook-1/notes.txt",
        "labbook-1/tables/ab/mine.parquet",
        "labbook-1/logs/my.log",
        &misplaced,
    ];
    own.iter().for_each(|name| _ = project.write(&format!("cache/{name}"), "mine"));
    age_the_cache(&project);
    prints(&project, &["gc", "--max-size", "0"], 0, &["kept 0 B"]);
    let left = files_below(&project.path("cache"));
    assert_eq!(left.iter().filter(|path| !path.ends_with(".gitignore")).count(), own.len());
    assert_eq!(project.run().len(), 4);
    assert_eq!(project.read("study.lock"), lock);
    project.labbook(&["gc", "--max-size", "much"]).exits(2, &["500MB"]);
    project.labbook(&["gc", "--max-size", "2"]).exits(2, &["2GB"]);
    project.labbook(&["gc", "--max-age", "3"]).exits(2, &["7d"]);
}

#[test]
fn what_people_save_in_a_trials_folder_stays() {
    let project = study();
    let trial = || project.labbook(&["run", "study.yaml", "--set", "seed=2", "--json"]).succeeds().json();
    let folder = project.path(trial()["results"].as_str().unwrap());
    let result = files_below(&folder).pop().unwrap();
    std::fs::write(&result, "edited").unwrap();
    std::fs::write(folder.join("mine.csv"), "mine").unwrap();
    trial();
    prints(&project, &["gc", "--max-size", "0"], 0, &["kept 0 B"]);
    let mut expected = [folder.join("mine.csv"), result.with_added_extension("orig")];
    expected.sort();
    assert_eq!(files_below(&folder), expected);
}
