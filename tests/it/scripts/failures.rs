//! Scripts that fail, hang or write nonsense.

use std::process::{Command, Stdio};

use super::{COPY, fails, own, starts, study};
use crate::support::{Project, wait_for};

/// Ignores SIGTERM, as does its child, whose number it leaves in `child`.
const STUBBORN: &str = "trap '' TERM; sleep 100 & echo $! > child.new; mv child.new child; echo waiting >&2";

fn wait_for_child_to_end(project: &Project) {
    let child = project.read("child");
    let start = std::time::Instant::now();
    wait_for(|| {
        let state = std::fs::read_to_string(format!("/proc/{}/stat", child.trim()));
        state.map_or(true, |state| state.contains(") Z"))
    });
    assert!(start.elapsed().as_secs() < 50, "it ended by itself");
}

#[test]
fn a_failure_shows_the_end_of_standard_error_and_where_the_log_is() {
    let script = format!("{COPY}; seq -f 'line %g.' 30000 >&2; printf 'the \\033[31mcause\\n' >&2; seq 100; exit 3");
    let project = study(&[&own("data", "")], &script);
    let message = fails(&project, 1, &["own: `sh` failed with exit code 3", "line 30000.", "cause"]);
    assert!(!message.contains("line 1.") && !message.contains('\x1b'), "{message}");
    let log = project.read(message.split_once("the whole log is ").unwrap().1.lines().next().unwrap());
    assert_eq!(log.lines().count(), 30_101);
    fails(&project, 1, &[]);
    assert_eq!(starts(&project), 2);
}

#[test]
fn bad_output_is_named_and_never_cached() {
    for (script, phrases) in [
        ("true", &["`data.csv` is missing", "it wrote nothing"][..]),
        ("echo a > dat.csv", &["`data.csv` is missing", "it wrote `dat.csv`"]),
        (": > data.csv", &["`data.csv` is malformed", "empty"]),
        ("printf 'a,b,c\\n1,2,3\\n4,5' > data.csv", &["`data.csv` is malformed", "line 3"]),
        ("printf 'a,a\\n1,2\\n' > data.csv", &["`data.csv` is malformed", "`a`"]),
        ("printf 'PAR1 and no more' > data.parquet", &["`data.parquet` is malformed"]),
        ("printf 'a,_held_out\\n1,maybe\\n' > data.csv", &["`_held_out` is not true or false"]),
        ("mkfifo data.csv", &["not a regular file"]),
        ("printf 'a\\n1\\n' > data.csv", &["`plot.png` is missing"]),
        ("printf 'a\\n1\\n' > data.csv; echo > plot.png; kill -9 $$", &["ended by signal 9"]),
    ] {
        let project = study(&[&own("data", "outputs: [data, plot.png]")], &format!("cd \"$LABBOOK_OUT\"; {script}"));
        fails(&project, 1, phrases);
        fails(&project, 1, phrases);
        assert_eq!(starts(&project), 2, "{script}");
    }
}

#[test]
fn a_wrong_command_is_explained() {
    for (with, code, phrase) in [
        ("{}", 2, "`argv` is needed"),
        ("{argv: sh script.sh}", 1, "no shell splits `argv`"),
        ("{argv: [script.sh]}", 1, "name its interpreter"),
        ("{argv: [no-such-program]}", 1, "cannot start `no-such-program`"),
        ("{argv: [sh], files: [scrip.sh]}", 2, "did you mean `script.sh`?"),
        ("{argv: [sh], timeout: 0}", 2, "seconds above 0"),
        ("{argv: [sh], outputs: [a, a.png]}", 2, "two outputs are named `a`"),
        ("{argv: [sh], outputs: [../a]}", 2, "cannot name an output"),
        ("{argv: [sh], outputs: []}", 2, "needs an output"),
    ] {
        fails(&study(&[&format!("own: {{run: command, with: {with}}}")], ""), code, &[phrase]);
    }
}

#[test]
fn a_timeout_ends_the_process_group() {
    let project = study(&[&own("data", "timeout: 1")], &format!("{STUBBORN}; wait"));
    fails(&project, 1, &["timed out after 1 s", "waiting"]);
    wait_for_child_to_end(&project);
}

#[test]
fn an_interrupt_ends_the_process_group() {
    let project = study(&[&own("data", "")], &format!("{STUBBORN}; wait"));
    let mut run = project.command(&["run", "study.yaml"]).stderr(Stdio::null()).spawn().unwrap();
    wait_for(|| project.path("child").exists());
    Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())]).status().unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    wait_for_child_to_end(&project);
}

#[test]
fn a_child_that_is_left_behind_neither_holds_the_run_up_nor_outlives_it() {
    let project = study(&[&own("data", "timeout: 50")], &format!("{STUBBORN}; {COPY}"));
    project.run();
    wait_for_child_to_end(&project);
}
