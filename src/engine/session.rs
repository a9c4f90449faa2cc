//! One command's use of the engine: passes over the graph until one is undisturbed.

use std::num::NonZero;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::scheduler::{History, Pass};
use super::{Context, Estimate, Evaluation, Executor, Files, Threads, estimate};
use crate::base::{Cancel, Diagnostic};
use crate::store::Store;
use crate::workflow::Workflow;

/// Passes after which files that keep changing, or a cache that keeps losing tables, are an error.
const MAX_PASSES: usize = 5;

pub struct Session {
    pub workflow: Arc<Workflow>,
    pub store: Arc<Store>,
    pub options: Options,
}

/// Makes the executor for one pass.
pub type Launch = dyn Fn(Arc<Context>, &Options) -> Result<Box<dyn Executor>, Diagnostic>;

pub struct Options {
    /// Tasks at once, and threads for their inner loops. By default, one for each core.
    pub jobs: Option<NonZero<usize>>,
    /// After a failure, go on with the tasks that do not depend on it.
    pub keep_going: bool,
    pub compute: Compute,
    /// The steps that are wanted; all, if empty.
    pub targets: Vec<usize>,
    /// Withhold the tasks whose files cannot be read, instead of refusing to start.
    pub allow_missing_files: bool,
    pub cancel: Cancel,
    pub executor: Box<Launch>,
}

/// Which tasks without a record may be computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compute {
    Everything,
    /// All but the user's code.
    BuiltIn,
    /// Only those that parse a file.
    Sources,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            jobs: None,
            keep_going: false,
            compute: Compute::Everything,
            targets: Vec::new(),
            allow_missing_files: false,
            cancel: Cancel::default(),
            executor: Box::new(|context, options| Ok(Box::new(Threads::new(context, options.keep_going)))),
        }
    }
}

/// Hears how a session goes. Every call comes from the coordinator's thread.
pub trait Observer {
    /// Called about ten times a second while tasks run. `expected` counts each step's tasks.
    fn tick(&mut self, _evaluation: &Evaluation, _expected: &[Estimate], _running: &[Running], _queued: usize) {}

    fn step_complete(&mut self, _evaluation: &Evaluation, _step: usize) {}

    fn task_failed(&mut self, _error: &Diagnostic) {}

    fn message(&mut self, _text: &str) {}
}

/// An observer that ignores everything.
pub struct Silent;

impl Observer for Silent {}

/// A task in progress.
pub struct Running {
    pub step: usize,
    pub task: usize,
    /// Steps done, and steps announced.
    pub position: (u64, u64),
}

impl Session {
    pub fn new(workflow: impl Into<Arc<Workflow>>, store: impl Into<Arc<Store>>, options: Options) -> Self {
        Self { workflow: workflow.into(), store: store.into(), options }
    }

    /// Brings the wanted steps up to date, then calls `finish`, which may load tables. If one of them proves lost, it
    /// is recomputed and `finish` is called again.
    ///
    /// Failed tasks and cancellation are no error here: `finish` finds them in the evaluation.
    pub fn evaluate<T>(
        &self,
        observer: &mut dyn Observer,
        mut finish: impl FnMut(&Evaluation) -> Result<T, Diagnostic>,
    ) -> Result<(Evaluation, T), Diagnostic> {
        let (workflow, options) = (&self.workflow, &self.options);
        let needed = match &options.targets[..] {
            [] => vec![true; workflow.steps.len()],
            targets => workflow.needed_by(targets),
        };
        // A join below a fan-out would otherwise fail late. The others are made before any task starts.
        let fans_out = workflow.steps.iter().any(|step| !step.fans_out.is_empty());
        let mut expected = if fans_out { estimate(workflow)? } else { Vec::new() };
        expected.iter_mut().zip(&needed).filter(|(_, needed)| !**needed).for_each(|(step, _)| step.tasks = 0);

        let mut history = History { computed: FxHashSet::default(), distrust: false };
        let mut passes = 0;
        loop {
            passes += 1;
            let files = Files::survey(workflow, &needed);
            if let Some(error) = files.first_error().filter(|_| !options.allow_missing_files) {
                return Err(error.clone());
            }
            let (workflow, store, cancel) = (workflow.clone(), self.store.clone(), options.cancel.clone());
            let context = Arc::new(Context { workflow, store, files, cancel, jobs: options.jobs });
            let (evaluation, disturbance) =
                Pass::new(context, options, &needed, &mut history).run(&expected, observer)?;

            let stopped = evaluation.check().is_err();
            let changed = || {
                let path = (evaluation.counts().ran > 0).then(|| evaluation.context.files.first_changed())??;
                Some(Diagnostic::failure(format!("`{path}` changed during the run")))
            };
            let losses = self.store.losses();
            let disturbance = match (!stopped).then(|| disturbance.or_else(changed)).flatten() {
                Some(disturbance) => disturbance,
                None => match finish(&evaluation) {
                    Ok(finished) => return Ok((evaluation, finished)),
                    Err(error) if self.store.losses() > losses && !stopped => error,
                    Err(error) => return Err(error),
                },
            };
            if passes == MAX_PASSES {
                return Err(disturbance
                    .note(format!("gave up after {MAX_PASSES} tries"))
                    .help("run again once it is left alone"));
            }
            observer.message(&format!("{}; computing what is affected again", disturbance.message()));
            history.distrust |= self.store.losses() > 0;
        }
    }
}
