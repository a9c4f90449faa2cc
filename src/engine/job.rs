//! Running one task: call the stage, check that its files held still, store its tables, and write its record last.

use std::io::{self, Read};
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, PoisonError};

use rayon::prelude::*;

use super::Files;
use crate::base::{Cancel, Diagnostic, Digest, Hasher, Progress};
use crate::stages::{Host, Input, Outputs, Task};
use crate::store::{Record, Store, Stored};
use crate::table::Table;
use crate::workflow::{Step, Variant, Workflow};

/// Room for the recursion of tree learners and searches. Untouched pages cost nothing.
pub const STACK_BYTES: usize = 64 << 20;
const TABLES_PER_JOB: usize = 16;

/// What all the tasks of a pass share.
pub struct Context {
    pub workflow: Arc<Workflow>,
    pub store: Arc<Store>,
    pub files: Files,
    pub cancel: Cancel,
    pub jobs: Option<NonZero<usize>>,
}

/// A task that has to be computed.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Job {
    pub key: Digest,
    pub step: usize,
    /// The task's position in its step.
    pub task: usize,
    pub variant: usize,
    pub inputs: Arc<[Input]>,
    /// Only this piece of the task is wanted.
    pub piece: Option<usize>,
}

impl Job {
    /// Where its record goes.
    pub fn result_key(&self) -> Digest {
        self.piece.map_or(self.key, |index| piece_key(&self.key, index))
    }

    pub fn input_digests(&self) -> impl Iterator<Item = &Digest> {
        self.inputs.iter().flat_map(|input| &input.parts).map(|part| &part.digest)
    }
}

fn piece_key(task: &Digest, index: usize) -> Digest {
    Hasher::new("piece").digest(task).number(index as u64).finish()
}

/// Why a job left no record.
#[derive(Debug)]
pub enum Setback {
    Failed(Diagnostic),
    /// An input was lost from the cache, or a file changed under it. Another pass will mend that.
    Disturbed(Diagnostic),
}

impl Context {
    /// Starts rayon's global pool, unless the program has done so, and tells its size. A warm run never needs it.
    pub fn threads(&self) -> usize {
        static POOL: Once = Once::new();
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, NonZero::get)).stack_size(STACK_BYTES);
        POOL.call_once(|| _ = pool.build_global());
        self.jobs.map_or_else(rayon::current_num_threads, NonZero::get)
    }

    pub fn seed(&self, variant: &Variant) -> u64 {
        if variant.behaviour.uses_seed { self.workflow.seed } else { 0 }
    }

    pub fn execute(&self, job: &Job, progress: &Progress) -> Result<Record, Setback> {
        let step = &self.workflow.steps[job.step];
        let variant = &step.variants[job.variant];
        let host = JobHost {
            context: self,
            step,
            key: job.key,
            notes: Mutex::default(),
            lost_input: false.into(),
            misread: false.into(),
        };
        let (seed, folder) = (self.seed(variant), &self.workflow.folder);
        let task = Task { inputs: &job.inputs, over: &step.over, seed, folder, progress, host: &host };
        let outputs = guard(|| match job.piece {
            None => variant.stage.run(&task).map(Some),
            // A piece is kept as the last note of a record without outputs.
            Some(index) => variant.stage.run_piece(&task, index).map(|piece| host.note(piece)).map(|()| None),
        });

        // A source's bytes were checked as it read them. A script's can only be checked afterwards.
        let behaviour = &variant.behaviour;
        if host.misread.load(Relaxed)
            || (!behaviour.is_source && behaviour.files.iter().any(|path| self.files.has_changed(path)))
        {
            let files = behaviour.files.join("` or `");
            return Err(Setback::Disturbed(Diagnostic::failure(format!(
                "`{files}` changed while `{}` ran",
                step.name
            ))));
        }
        let outputs =
            outputs.map_err(if host.lost_input.load(Relaxed) { Setback::Disturbed } else { Setback::Failed })?;
        let notes = host.notes.into_inner().unwrap_or_else(PoisonError::into_inner);
        guard(|| {
            let record = Record {
                outputs: outputs.map_or(Ok(Vec::new()), |made| self.store_outputs(step, variant, made))?,
                notes,
            };
            self.store.put_record(&job.result_key(), &record).map(|()| record)
        })
        .map_err(Setback::Failed)
    }

    fn store_outputs(
        &self,
        step: &Step,
        variant: &Variant,
        Outputs(outputs): Outputs,
    ) -> Result<Vec<Stored>, Diagnostic> {
        for port in &step.ports.outputs {
            let axes = if port.whole { 0 } else { variant.behaviour.fans_out.len() };
            let made: Vec<_> = outputs.iter().filter(|output| output.port == port.name).collect();
            if (axes == 0 && made.len() != 1) || made.iter().any(|output| output.labels.len() != axes) {
                return Err(Diagnostic::failure(format!(
                    "`{}` did not make its output `{}` as declared",
                    step.kind, port.name
                )));
            }
        }
        // A fan-out may have thousands of small tables.
        (outputs.into_par_iter().with_min_len(TABLES_PER_JOB))
            .map(|output| {
                Ok(Stored { digest: self.store.put_table(&output.table)?, port: output.port, labels: output.labels })
            })
            .collect()
    }
}

/// Turns a panic into one failed task, so that the others finish and are kept.
fn guard<T>(work: impl FnOnce() -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    let fault = || {
        Diagnostic::failure("internal error").help("this is a fault in labbook; please report it with the lines above")
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(fault()))
}

struct JobHost<'a> {
    context: &'a Context,
    step: &'a Step,
    key: Digest,
    notes: Mutex<Vec<String>>,
    lost_input: AtomicBool,
    misread: AtomicBool,
}

impl Host for JobHost<'_> {
    fn load(&self, digest: &Digest) -> Result<Table, Diagnostic> {
        self.context.store.table(digest).inspect_err(|_| self.lost_input.store(true, Relaxed))
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(self.context.files.open(path, &self.misread)?))
    }

    fn piece(&self, index: usize) -> Option<String> {
        self.context.store.record(&piece_key(&self.key, index))?.notes.pop()
    }

    fn workspace(&self) -> Option<(PathBuf, PathBuf)> {
        let (store, log) = (&self.context.store, format!("{}-{}.log", self.step.name, self.key.short()));
        store.prepare().then(|| (store.area("scratch"), store.area("logs").join(log)))
    }

    fn note(&self, message: String) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(message);
    }
}
