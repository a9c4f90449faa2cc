//! One job array's folder in the cache: what its workers are to do, their logs and their reports of failure.

use std::path::PathBuf;
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::base::{Diagnostic, Digest, write_aside};
use crate::engine::{Context, Job};
use crate::store::Store;

const LOG_LINES: usize = 15;

#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    pub folder: PathBuf,
}

/// The workflow as it was at submission, since the file may be edited while jobs wait.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub path: PathBuf,
    pub text: String,
    pub overrides: Vec<String>,
    pub cache: PathBuf,
}

/// What one element of the array does, in turn.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub tasks: Vec<Job>,
}

/// Why a task left no record.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub message: String,
    pub subject: Option<String>,
    pub is_usage: bool,
    pub is_disturbance: bool,
}

impl Batch {
    pub fn create(
        context: &Context,
        settings: &Settings,
        orders: impl Iterator<Item = Order>,
    ) -> Result<Self, Diagnostic> {
        let Context { workflow, store, .. } = context;
        let area = store.area("slurm");
        let create = || -> io::Result<Self> {
            store.prepare();
            fs::create_dir_all(&area)?;
            let folder = tempfile::Builder::new().prefix("batch-").rand_bytes(12).tempdir_in(&area)?.keep();
            let batch = Self { folder: folder.canonicalize()? };
            let (path, cache) = (std::path::absolute(&workflow.path)?, store.folder().canonicalize()?);
            let text = workflow.steps[0].heading.source.text.clone();
            batch.write("workflow.json", &Manifest { path, text, overrides: workflow.overrides.clone(), cache })?;
            for (index, order) in orders.enumerate() {
                batch.write(&format!("{index}.json"), &order)?;
            }
            // The program and its arguments are the script's own arguments, so no path is ever parsed by the shell.
            let delay = settings.file_delay().as_secs();
            fs::write(
                batch.script(),
                format!("#!/bin/sh\nexec \"$@\" --element \"$SLURM_ARRAY_TASK_ID\" --file-delay {delay}\n"),
            )?;
            Ok(batch)
        };
        create().map_err(|error| Diagnostic::io("write", &area, error))
    }

    pub fn open(store: &Store, name: &str) -> Self {
        Self { folder: store.area("slurm").join(name) }
    }

    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn script(&self) -> PathBuf {
        self.folder.join("job.sh")
    }

    pub fn manifest(&self) -> io::Result<Manifest> {
        self.read("workflow.json")
    }

    pub fn order(&self, element: usize) -> io::Result<Order> {
        self.read(&format!("{element}.json"))
    }

    pub fn report(&self, key: &Digest) -> Option<Report> {
        self.read(&format!("{key}.failed")).ok()
    }

    pub fn put_report(&self, key: &Digest, report: &Report) -> io::Result<()> {
        self.write(&format!("{key}.failed"), report)
    }

    /// The end of an element's log, and where the whole of it is.
    pub fn log_tail(&self, element: usize) -> String {
        let path = self.folder.join(format!("{element}.log"));
        let log = fs::read(&path).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<&str> = log.lines().collect();
        match lines.len().saturating_sub(LOG_LINES) {
            _ if lines.is_empty() => format!("{} is empty or absent; can the nodes see this folder?", path.display()),
            skipped => format!("the end of {}:\n{}", path.display(), lines[skipped..].join("\n")),
        }
    }

    pub fn remove(&self) {
        _ = fs::remove_dir_all(&self.folder);
    }

    fn write(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        write_aside(&self.folder.join(name), &serde_json::to_vec(value)?)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> io::Result<T> {
        Ok(serde_json::from_slice(&fs::read(self.folder.join(name))?)?)
    }
}
