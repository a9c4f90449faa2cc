//! Input past a stated limit is refused within a cap on memory and time, and extreme input below the limits works.

use std::io::{self, Cursor, Write};
use std::os::unix::process::CommandExt;

use zip::write::SimpleFileOptions;

use crate::reading::gzip;
use crate::support::{Outcome, Project, files_below};

/// Thread stacks count towards this.
const MEMORY_BYTES: libc::rlim_t = 1 << 30;
/// Ample for an unoptimised build on a slow machine.
const CPU_SECONDS: libc::rlim_t = 120;

const READ: &str = "stages:\n  data: {run: read, with: {path: data.csv, target: y}}\n";
const TABLE: &str = "x,y\n1,a\n2,b\n3,a\n4,b\n";
const RUN: &[&str] = &["run", "study.yaml"];
const VERIFY: &[&str] = &["verify", "study.zip"];

/// A project whose workflow reads `table` as the stage `data`, and goes on with `rest`.
fn study(table: impl AsRef<[u8]>, rest: &str) -> Project {
    let project = Project::new(&format!("{READ}{rest}"));
    project.write("data.csv", table);
    project
}

/// Runs the binary on one thread. Past a cap it dies of a signal, and so has no exit code.
fn capped(project: &Project, arguments: &[&str]) -> Outcome {
    let mut command = project.command(arguments);
    // The allocator otherwise reserves a gigabyte at a time, which counts as used.
    command.args(["--jobs", "1"]).env("MIMALLOC_ARENA_RESERVE", "32MiB");
    let set_caps = || {
        for (resource, cap) in
            [(libc::RLIMIT_DATA, MEMORY_BYTES), (libc::RLIMIT_CPU, CPU_SECONDS), (libc::RLIMIT_CORE, 0)]
        {
            // SAFETY: the pointer is to a live `rlimit`.
            if unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: cap, rlim_max: cap }) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    };
    // SAFETY: `set_caps` neither allocates nor locks, so it may run between `fork` and `exec`.
    Outcome::of(unsafe { command.pre_exec(set_caps) })
}

/// Expects a message of readable length that holds `phrase`.
#[track_caller]
fn stops(project: &Project, arguments: &[&str], code: i32, phrase: &str) {
    let said = capped(project, arguments).exits(code, &[phrase]).stderr;
    assert!(said.len() < 2000, "a message of {} bytes", said.len());
    assert!(!project.path("study.lock").exists());
}

#[track_caller]
fn refused_before_running(rest: &str, phrase: &str) {
    let project = study(TABLE, rest);
    stops(&project, RUN, 2, phrase);
    assert!(!project.path("cache").exists(), "something ran");
}

fn numbers(count: usize) -> String {
    format!("{:?}", (2..count + 2).collect::<Vec<_>>())
}

fn repeated(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

/// A table in which every row has an `x` and a class of its own.
fn distinct_rows(count: usize) -> String {
    format!("x,y\n{}", repeated(count, |row| format!("{row},c{row}\n")))
}

#[test]
fn yaml_that_is_too_large_or_too_deep() {
    refused_before_running(&format!("# {}", "x".repeat(16 << 20)), "limit of 16 MiB");
    refused_before_running(&format!("params: {{p: [{}]}}", "1,".repeat(1_000_000)), "1000000");
    let nested = |depth| format!("params: {{p: {}{}}}", "[".repeat(depth), "]".repeat(depth));
    // The file's own map and `params` are two levels.
    capped(&study(TABLE, &nested(62)), RUN).succeeds();
    refused_before_running(&nested(63), "study.yaml:3");
    refused_before_running(&nested(100_000), "study.yaml:3");
}

#[test]
fn aliases_and_params_that_multiply() {
    let aliases = |value: &str, count| format!("params: {{a: &a {value}, p: [{}]}}", "*a,".repeat(count));
    capped(&study(TABLE, &aliases("1", 50_000)), RUN).succeeds();
    refused_before_running(&aliases("1", 50_001), "study.yaml:3");
    let long = "x".repeat(1 << 20);
    refused_before_running(&aliases(&long, 40_000), "study.yaml:3");
    let laughs = repeated(11, |n| format!("  p{0}: &p{0} [{1}]\n", n + 1, format!("*p{n}, ").repeat(9)));
    refused_before_running(&format!("params:\n  p0: &p0 [a]\n{laughs}"), "1000000");
    for value in [numbers(1000), long] {
        let stage = format!("  a: {{run: filter, from: data, with: {{drop: [{}]}}}}", "$p,".repeat(40_000));
        refused_before_running(&format!("{stage}\nparams: {{p: {value}}}"), "limit of 2000000 values");
    }
}

#[test]
fn too_many_branches() {
    let script =
        |argv: &str, matrix: &str| format!("  a: {{run: command, with: {{argv: {argv}}}, matrix: {{{matrix}}}}}");
    let square = |side| format!("m: {0}, n: {0}", numbers(side));
    refused_before_running(&script("[x]", &square(1001)), "limit of 1000000 branches");
    refused_before_running(&script(&format!("[{}]", "x,".repeat(1000)), &square(200)), "20000000 parameter values");
    refused_before_running(&script("[x]", &repeated(65, |n| format!("a{n}: [1], "))), "65 axes; the limit is 64");

    let split = |repeats| format!("  a: {{run: split, from: data, with: {{folds: 2, repeats: {repeats}}}}}\n");
    let below = format!("  b: {{run: select, from: a, matrix: {{folds: {}}}}}", numbers(100));
    refused_before_running(&(split(9000) + &below), "limit of 1000000 tasks");
    stops(&study(TABLE, &split(10_001)), RUN, 2, "more than 20000 branches");
    let partition = "  a: {run: partition, from: data, with: {by: x}}";
    stops(&study(distinct_rows(100_001), partition), RUN, 2, "100001 branches; the limit is 100000");
}

#[test]
fn settings_that_ask_for_too_much() {
    let tune = format!("classifier: {{svm: {{tune: {{c: {0}, gamma: {0}}}}}}}", numbers(101));
    for (kind, settings, phrase) in [
        ("classify", "repeats: 10001", "limit of 10000"),
        ("classify", "classifier: {forest: {trees: 100001}}", "to 100000,"),
        ("classify", &tune, "limit of 10000 combinations"),
        ("select", "search: {genetic: {population: 100001}}", "to 100000,"),
        ("select", "search: {genetic: {generations: 1000001}}", "to 1000000,"),
        ("select", "search: {genetic: {runs: 10001}}", "to 10000,"),
        ("discretize", "method: width, bins: 100001", "to 100000,"),
    ] {
        refused_before_running(&format!("  a: {{run: {kind}, from: data, with: {{{settings}}}}}"), phrase);
    }
}

#[test]
fn too_many_classes_or_categories() {
    stops(&study(distinct_rows(1001), "  a: {run: classify, from: data}"), RUN, 2, "1001 classes; the limit is 1000");
    let declared = study(distinct_rows(100_001), "");
    stops(declared.edit("study.yaml", "target: y", "types: {y: category}"), RUN, 1, "more than 100000 categories");
    let arff = format!("@relation r\n@attribute y {{{}last}}\n@data\n", repeated(100_000, |n| format!("c{n},")));
    stops(&study(arff, ""), RUN, 1, "over 100000 labels");
}

#[test]
fn tables_that_are_too_wide_or_expand_too_far() {
    stops(&study("x,".repeat(1_000_001), ""), RUN, 1, "more than 1000000 columns");
    stops(&study("x".repeat(65 << 20), ""), RUN, 1, "longer than 64 MB");
    let megabyte = gzip(format!("1,{}\n", "a".repeat(1 << 20)).as_bytes());
    stops(&study([gzip(b"x,y\n"), megabyte.repeat(4000)].concat(), ""), RUN, 1, "expands to over 128 MB");
    let attributes = repeated(20_000, |n| format!("@attribute a{n} real\n"));
    let sparse = format!("@relation r\n{attributes}@data\n{}", "{}\n".repeat(20_000));
    stops(&study(sparse, ""), RUN, 1, "expands to over 1024 MB");
}

#[test]
fn too_many_rules_values_or_clients() {
    let rules = "  a: {run: action_rules, from: data, with: {undesired: a, desired: b}}";
    // Each of the 2^30 sets of columns gives a rule.
    let [header, low, high] = [repeated(30, |n| format!("x{n},")), "1,".repeat(30), "2,".repeat(30)];
    stops(&study(format!("{header}y\n{low}a\n{high}b\n"), rules), RUN, 1, "more than 2000000 rules");

    let rows = |count| format!("x,y\n{}", repeated(count, |row| format!("{row},{}\n", ["a", "b"][row % 2])));
    stops(&study(rows(1001), rules), RUN, 1, "1001 values; the limit is 1000");
    let survey = format!("client,x,y\n{}", repeated(5001, |row| format!("c{row},1,{}\n", row % 11)));
    let stages = "  a: {run: nps, from: data, with: {client: client, score: y}}\n  b: {run: distance, from: a}";
    stops(&study(survey, stages), RUN, 1, "5001 clients; the limit is 5000");
}

/// An archive of a workflow and a file of four bytes for each of `names`.
fn archive(names: impl IntoIterator<Item = String>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let own = [("labbook-archive.json", r#"{"version": 1, "workflow": "study.yaml"}"#), ("study.yaml", READ)];
    let own = own.map(|(name, text)| (name.to_owned(), text));
    for (name, text) in own.into_iter().chain(names.into_iter().map(|name| (name, "text"))) {
        zip.start_file(name, SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored)).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn archives_that_hold_too_much() {
    let reviewer = Project::empty();
    reviewer.write("study.zip", archive((0..200_000).map(|n| n.to_string())));
    stops(&reviewer, VERIFY, 2, "200002 files; the limit is 200000");

    let mut bytes = archive(["large".to_owned()]);
    // The unpacked size is at offset 24 of an entry in the central directory.
    let size = bytes.windows(4).rposition(|magic| magic == b"PK\x01\x02").unwrap() + 24;
    for (declared, phrase) in [(1u32 << 30, "the limit for its size"), (1, "damaged"), (5, "shorter than it declares")]
    {
        bytes[size..size + 4].copy_from_slice(&declared.to_le_bytes());
        stops(reviewer.write("study.zip", &bytes), VERIFY, 2, phrase);
    }
}

#[test]
fn an_archives_entries_stay_in_its_folder() {
    let reviewer = Project::empty();
    let absolute = reviewer.path("escaped").display().to_string();
    for name in ["../escaped", "a/../../escaped", "..\\escaped", &absolute, "c:escaped", ".git/config"] {
        stops(reviewer.write("study.zip", archive([name.to_owned()])), VERIFY, 2, "could lead outside its folder");
    }
    let mut zip = zip::ZipWriter::new_append(Cursor::new(archive([]))).unwrap();
    zip.add_symlink("link", reviewer.path("").display(), SimpleFileOptions::default()).unwrap();
    reviewer.write("study.zip", zip.finish().unwrap().into_inner());
    stops(&reviewer, VERIFY, 2, "could lead outside its folder");
    assert_eq!(files_below(&reviewer.path("")), [reviewer.path("study.zip")]);
}

#[test]
fn names_and_labels_write_nothing_outside_their_folders() {
    for name in ["../a", "a/b", "..", &"a".repeat(101)] {
        refused_before_running(&format!("  {name}: {{run: impute, from: data}}"), "cannot name a stage");
    }

    // Deep enough that whatever these labels could reach is inside the project.
    let (project, folder) = (Project::empty(), "a/b/c/d");
    let absolute = project.path("escaped").display().to_string();
    let labels = ["..", "../../escaped", "/../../../escaped", "..\\escaped", &absolute, &"x".repeat(300)];
    let stages = format!(
        r#"  parts: {{run: partition, from: data, with: {{by: x}}}}
  own: {{run: command, from: parts, with: {{argv: [sh, -c, 'echo > "$LABBOOK_OUT/a.txt"'], outputs: a.txt}}}}
  set: {{run: command, matrix: {{k: {labels:?}}}, with: {{argv: [sh, -c, 'echo > "$LABBOOK_OUT/a.txt"'], outputs: a.txt}}}}
  all: {{run: command, from: own, over: [x], with: {{argv: [sh, -c, 'cat "$LABBOOK_IN"/data.*.txt > "$LABBOOK_OUT/a.txt"'], outputs: a.txt}}}}
results: [own, set, all]"#
    );
    let (workflow, table) = (format!("{folder}/study.yaml"), format!("{folder}/data.csv"));
    project.write(&workflow, format!("{READ}{stages}")).write(&table, format!("x,y\n{},a\n", labels.join(",a\n")));
    capped(&project, &["run", &workflow]).succeeds();

    let folder = project.path(folder);
    let (results, mut others): (Vec<_>, Vec<_>) = files_below(&project.path(""))
        .into_iter()
        .partition(|file| file.parent() == Some(&folder.join("results/study")));
    others.retain(|file| !file.starts_with(folder.join("cache")));
    assert_eq!(others, ["data.csv", "study.lock", "study.yaml"].map(|name| folder.join(name)));
    assert_eq!(results.len(), 2 * labels.len() + 1);
    assert_eq!(std::fs::read(folder.join("results/study/all.txt")).unwrap().len(), labels.len());
}

#[test]
fn a_long_chain_of_stages_fits_the_stack() {
    let chain = repeated(5000, |n| format!("  s{}: {{run: impute, from: s{n}}}\n", n + 1));
    let project = study(TABLE, &format!("  s0: {{run: impute, from: data}}\n{chain}"));
    capped(&project, RUN).succeeds();
    assert_eq!(project.read("results/study/s5000.csv"), TABLE);
    for command in ["status", "graph", "report", "pack"] {
        project.labbook(&[command, "study.yaml"]).succeeds();
    }
    capped(&project, VERIFY).succeeds();
    project.edit("study.yaml", "from: data", "from: s5000");
    let said = capped(&project, RUN).exits(2, &["cycle"]).stderr;
    assert!(said.len() < 2000, "a message of {} bytes", said.len());
}

#[test]
fn a_very_deep_tree_is_grown_and_shown() {
    // Each pair of rows has a column that tells it from the rest, so each split takes off only that pair.
    const DEPTH: usize = 300;
    let row = |own: usize, class| repeated(DEPTH, |column| if column == own { "on," } else { "off," }.into()) + class;
    let rows = repeated(DEPTH, |own| row(own, "a\n").repeat(2) + &row(DEPTH, "b\n").repeat(2));
    let table = format!("{}y\n{rows}", repeated(DEPTH, |column| format!("x{column},")));
    let stage = "  tree: {run: classify, from: data, with: {classifier: {c45: {unpruned: true}}}}";
    let project = study(table, stage);
    project.edit("study.yaml", "target: y", "target: y, held_out: data.csv");
    capped(&project, RUN).succeeds();
    assert_eq!(project.show("tree")[0]["accuracy"], 1.0);
    assert_eq!(project.show("tree.model").len(), DEPTH + 1);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = study(TABLE, "");
    let formats = ["table", "csv", "json", "parquet", "arff", "markdown", "latex"];
    let shows = formats.map(|format| format!("show study.yaml data --format {format}"));
    let on_workflow = ["check", "run", "status", "graph", "report", "pack", "verify", "gc"];
    let on_workflow = on_workflow.map(|command| format!("{command} study.yaml"));
    let others = ["--help", "stages", "schema", "completions bash", "init data.csv --target y --out new.yaml"];
    for line in on_workflow.iter().chain(&shows).map(String::as_str).chain(others) {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{line}");
    }
}
