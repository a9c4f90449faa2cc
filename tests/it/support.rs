//! A scratch project to run the binary in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

/// A temporary folder whose workflow is `study.yaml`.
pub struct Project {
    folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    pub fn new(workflow: &str) -> Self {
        let project = Self::empty();
        project.write("study.yaml", workflow);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn copy(&self, name: &str, from: impl AsRef<Path>) -> &Self {
        self.write(name, fs::read(from).unwrap())
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks {old:?}");
        self.write(name, text.replace(old, new))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_labbook"));
        command.args(arguments).current_dir(self.folder.path()).env_remove("LABBOOK_CACHE").stdin(Stdio::null());
        command.env("LABBOOK_REMOTE", "none");
        command
    }

    pub fn labbook(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// Runs the workflow, which must succeed, and tells how many tasks ran in each stage where any did.
    pub fn run(&self) -> BTreeMap<String, u64> {
        self.run_with(&[])
    }

    pub fn run_with(&self, options: &[&str]) -> BTreeMap<String, u64> {
        let summary = self.labbook(&[&["run", "study.yaml", "--json"], options].concat()).succeeds().json();
        let stages = summary["stages"].as_object().unwrap().iter();
        stages.map(|(name, counts)| (name.clone(), counts["ran"].as_u64().unwrap())).filter(|(_, n)| *n > 0).collect()
    }

    /// The rows of `STAGE[.OUTPUT]`, computing what is not cached.
    pub fn show(&self, output: &str) -> Vec<Value> {
        let rows = self.labbook(&["show", "study.yaml", output, "--format", "json"]).succeeds().json();
        serde_json::from_value(rows).unwrap()
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0, &[])
    }

    /// Asserts the exit code, and that standard error holds each of the `phrases`.
    #[track_caller]
    pub fn exits(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in:\n{}", self.stderr);
        }
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}", self.stdout))
    }
}

/// Every file below `folder`, sorted.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// Waits for another process to get somewhere.
#[track_caller]
pub fn wait_for(mut has_happened: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !has_happened() {
        assert!(start.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// A file of this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of the reference material, whose folder `LABBOOK_REFERENCE` names. Tests that call this are `#[ignore]`d.
pub fn reference(path: &str) -> PathBuf {
    let folder = std::env::var_os("LABBOOK_REFERENCE").expect("LABBOOK_REFERENCE names the reference material");
    Path::new(&folder).join(path)
}

pub fn reference_json(path: &str) -> Value {
    serde_json::from_slice(&fs::read(reference(path)).unwrap()).unwrap()
}
