//! The coordinator: one pass over the graph.
//!
//! A step is *expanded* into tasks once the branches of its inputs are known: at once, or when a fan-out above it has
//! finished. The tasks that see the same input branches form a *group*, which is *ready* when those are all made. Only
//! then is each task judged: it has a record, or an equal task is running, or it goes to the executor.

use std::sync::Arc;
use std::time::{Duration, Instant};

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::probes::Probes;
use super::sources::{self, Source};
use super::{
    Compute, Context, Estimate, Evaluation, Executor, Finished, Job, Observer, Options, Outcome, Setback, StepState,
    TaskState, branches, key,
};
use crate::base::{Blame, Diagnostic, Digest};
use crate::stages::Input;
use crate::store::Record;
use crate::workflow::{MAX_BRANCHES, OutputId, Step, Variant};

const TICK: Duration = Duration::from_millis(100);
/// How long running tasks get to end their scripts after Ctrl-C.
const GRACE: Duration = Duration::from_millis(400);

/// What one pass tells the next.
pub struct History {
    /// Keys computed so far, which still count as having run.
    pub computed: FxHashSet<Digest>,
    /// A table was lost, so a record counts only if its tables load.
    pub distrust: bool,
}

pub struct Pass<'a> {
    context: Arc<Context>,
    options: &'a Options,
    needed: &'a [bool],
    history: &'a mut History,
    evaluation: Evaluation,
    plans: Vec<Plan>,
    /// The branches of the outputs that some step reads.
    sources: FxHashMap<OutputId, Arc<Source>>,
    /// Steps that may have become expandable.
    expandable: Vec<usize>,
    /// Ready groups, as (step, group).
    ready: Vec<(usize, usize)>,
    completed: Vec<usize>,
    total_tasks: usize,
    executor: Option<Box<dyn Executor>>,
    outstanding: usize,
    /// For each key in the executor, the equal tasks that wait for it.
    in_flight: FxHashMap<Digest, Vec<(usize, usize)>>,
    /// Keys of `history.computed` whose run has been counted in this pass.
    counted: FxHashSet<Digest>,
    probes: Probes,
    disturbance: Option<Diagnostic>,
}

#[derive(Default)]
struct Plan {
    sources: Vec<Arc<Source>>,
    /// For each group: the branches that it sees of each input, and how many are not yet made.
    groups: Vec<(Vec<Vec<u32>>, usize)>,
    /// For each task, the groups that wait for it, as (step, group).
    readers: Vec<Vec<(usize, usize)>>,
}

impl<'a> Pass<'a> {
    pub fn new(context: Arc<Context>, options: &'a Options, needed: &'a [bool], history: &'a mut History) -> Self {
        let steps = needed.iter().map(|_| StepState::default()).collect();
        Self {
            evaluation: Evaluation { context: context.clone(), steps, errors: Vec::new() },
            plans: needed.iter().map(|_| Plan::default()).collect(),
            expandable: (0..needed.len()).rev().collect(),
            context,
            options,
            needed,
            history,
            sources: FxHashMap::default(),
            ready: Vec::new(),
            completed: Vec::new(),
            total_tasks: 0,
            executor: None,
            outstanding: 0,
            in_flight: FxHashMap::default(),
            counted: FxHashSet::default(),
            probes: Probes::default(),
            disturbance: None,
        }
    }

    /// What was found, and why another pass is needed, if one is.
    pub fn run(
        mut self,
        expected: &[Estimate],
        observer: &mut dyn Observer,
    ) -> Result<(Evaluation, Option<Diagnostic>), Diagnostic> {
        let mut last_tick = Instant::now();
        let mut deadline = None;
        let mut reported_errors = 0;
        loop {
            while !self.is_stopping() {
                if let Some(step) = self.expandable.pop() {
                    self.expand(step)?;
                } else if let Some((step, group)) = self.ready.pop() {
                    self.start_group(step, group)?;
                } else {
                    break;
                }
            }
            self.completed.drain(..).for_each(|step| observer.step_complete(&self.evaluation, step));
            self.evaluation.errors[reported_errors..].iter().for_each(|error| observer.task_failed(error));
            reported_errors = self.evaluation.errors.len();

            let stopping = self.is_stopping();
            let Some(executor) = &mut self.executor else { break };
            if stopping {
                self.outstanding -= executor.withdraw();
            }
            let out_of_time =
                self.options.cancel.is_cancelled() && Instant::now() > *deadline.get_or_insert(Instant::now() + GRACE);
            if self.outstanding == 0 || out_of_time {
                break;
            }
            if last_tick.elapsed() >= TICK {
                last_tick = Instant::now();
                let running = executor.running();
                observer.tick(&self.evaluation, expected, &running, self.outstanding.saturating_sub(running.len()));
            }
            let finished = executor.wait(TICK);
            executor.news().iter().for_each(|news| observer.message(news));
            if let Some(finished) = finished {
                self.outstanding -= 1;
                self.finish(finished);
            }
        }
        Ok((self.evaluation, self.disturbance))
    }

    fn is_stopping(&self) -> bool {
        self.options.cancel.is_cancelled() || !(self.options.keep_going || self.evaluation.errors.is_empty())
    }

    fn source(&mut self, output: OutputId) -> Option<Arc<Source>> {
        if let Some(source) = self.sources.get(&output) {
            return Some(source.clone());
        }
        let source = Source::of(&self.evaluation, output)?;
        Some(self.sources.entry(output).or_insert(Arc::new(source)).clone())
    }

    /// Makes the step's tasks, if its inputs' branches are known.
    fn expand(&mut self, index: usize) -> Result<(), Diagnostic> {
        let workflow = self.context.workflow.clone();
        let step = &workflow.steps[index];
        if !self.needed[index] || self.evaluation.steps[index].expanded {
            return Ok(());
        }
        let Some(sources) = step.inputs.iter().map(|wire| self.source(wire.from)).collect::<Option<Vec<_>>>() else {
            return Ok(());
        };
        let groups =
            branches::join(&workflow, step, &sources.iter().map(|source| &source.labels[..]).collect::<Vec<_>>())?;
        self.total_tasks += groups.len() * step.variants.len();
        if self.total_tasks > MAX_BRANCHES {
            return Err(branches::too_many(step));
        }

        let (mut tasks, mut planned) = (Vec::new(), Vec::new());
        let first_ready = self.ready.len();
        for (number, group) in groups.into_iter().enumerate() {
            let mut unmade = 0;
            for ((wire, source), members) in step.inputs.iter().zip(&sources).zip(&group.members) {
                for &task in members {
                    if source.digest(&self.evaluation, task as usize).is_none() {
                        self.plans[wire.from.step].readers[task as usize].push((index, number));
                        unmade += 1;
                    }
                }
            }
            if unmade == 0 {
                self.ready.push((index, number));
            }
            tasks.extend(step.variants.iter().enumerate().map(|(variant, Variant { labels, .. })| TaskState {
                labels: [&group.labels[..], labels].concat(),
                variant,
                key: None,
                outcome: Outcome::Waiting,
            }));
            planned.push((group.members, unmade));
        }
        self.ready[first_ready..].reverse();
        self.plans[index] = Plan { sources, groups: planned, readers: vec![Vec::new(); tasks.len()] };
        self.evaluation.steps[index] = StepState { expanded: true, tasks, ..StepState::default() };
        self.progressed(index);
        Ok(())
    }

    /// A step was expanded or completed, so those that read it may now be expanded.
    fn progressed(&mut self, step: usize) {
        self.expandable.extend(self.context.workflow.graph.neighbors(NodeIndex::new(step)).map(NodeIndex::index));
        if self.evaluation.steps[step].is_complete() {
            self.completed.push(step);
        }
    }

    fn start_group(&mut self, index: usize, group: usize) -> Result<(), Diagnostic> {
        let context = self.context.clone();
        let step = &context.workflow.steps[index];
        let members = std::mem::take(&mut self.plans[index].groups[group].0);
        let inputs: Arc<[Input]> = sources::inputs(&self.evaluation, step, &self.plans[index].sources, &members).into();
        let inputs_digest = key::of_inputs(&step.over, &inputs);
        for (number, variant) in step.variants.iter().enumerate() {
            let task = group * step.variants.len() + number;
            let files = variant.behaviour.files.iter().map(|path| context.files.get(path).ok().map(|file| file.digest));
            let Some((files, probe)) =
                files.collect::<Option<Vec<_>>>().and_then(|files| Some((files, self.probe(step, variant)?)))
            else {
                self.evaluation.steps[index].tasks[task].outcome = Outcome::Withheld;
                continue;
            };
            let key = key::of_task(variant, context.seed(variant), &inputs_digest, &files, &probe);
            self.evaluation.steps[index].tasks[task].key = Some(key);
            self.start(Job { key, step: index, task, variant: number, inputs: inputs.clone(), piece: None }, variant)?;
        }
        Ok(())
    }

    fn start(&mut self, job: Job, variant: &Variant) -> Result<(), Diagnostic> {
        if let Some(twins) = self.in_flight.get_mut(&job.key) {
            twins.push((job.step, job.task));
        } else if let Some(record) = self.sound_record(&job.key) {
            let ran = self.history.computed.contains(&job.key) && self.counted.insert(job.key);
            self.succeed(job.step, job.task, Arc::new(record), ran);
        } else if self.may_compute(variant) {
            let executor = match &mut self.executor {
                Some(executor) => executor,
                none => none.insert((self.options.executor)(self.context.clone(), self.options)?),
            };
            self.in_flight.insert(job.key, Vec::new());
            self.outstanding += 1;
            executor.submit(job);
        } else {
            self.evaluation.steps[job.step].tasks[job.task].outcome = Outcome::Withheld;
        }
        Ok(())
    }

    fn sound_record(&self, key: &Digest) -> Option<Record> {
        let store = &self.context.store;
        let record = store.record(key)?;
        if self.history.distrust {
            self.context.threads();
            // Every table is tried, so that the store knows all those that it must write again.
            let lost = record.outputs.iter().filter(|output| store.table(&output.digest).is_err()).count();
            if lost > 0 {
                store.drop_record(key);
                return None;
            }
        }
        Some(record)
    }

    fn may_compute(&self, variant: &Variant) -> bool {
        match self.options.compute {
            Compute::Everything => true,
            Compute::BuiltIn => !variant.behaviour.runs_code,
            Compute::Sources => variant.behaviour.is_source,
        }
    }

    fn probe(&mut self, step: &Step, variant: &Variant) -> Option<String> {
        let answer = self.probes.answer(&self.context, variant, self.options.compute == Compute::Everything);
        answer.unwrap_or_else(|error| {
            self.evaluation.errors.push(step.locate(Some(&variant.parameters), error.within(&step.name)));
            None
        })
    }

    fn finish(&mut self, Finished { job, result }: Finished) {
        let twins = self.in_flight.remove(&job.key).unwrap_or_default();
        match result {
            Ok(record) => {
                let record = Arc::new(record);
                let ran = !self.executor.as_ref().is_some_and(|executor| executor.was_fetched(&job.key));
                if ran {
                    self.history.computed.insert(job.key);
                    self.counted.insert(job.key);
                }
                self.succeed(job.step, job.task, record.clone(), ran);
                twins.into_iter().for_each(|(step, task)| self.succeed(step, task, record.clone(), false));
            }
            Err(Setback::Disturbed(cause)) => _ = self.disturbance.get_or_insert(cause),
            Err(Setback::Failed(error)) if error.blame() == Blame::Cancelled || self.options.cancel.is_cancelled() => {}
            Err(Setback::Failed(error)) => {
                let step = &self.context.workflow.steps[job.step];
                let name = step.branch_name(&self.evaluation.steps[job.step].tasks[job.task].labels);
                self.evaluation
                    .errors
                    .push(step.locate(Some(&step.variants[job.variant].parameters), error.within(name)));
                for (step, task) in twins.into_iter().chain([(job.step, job.task)]) {
                    self.evaluation.steps[step].tasks[task].outcome = Outcome::Failed;
                    self.evaluation.steps[step].counts.failed += 1;
                }
            }
        }
    }

    fn succeed(&mut self, step: usize, task: usize, record: Arc<Record>, ran: bool) {
        let state = &mut self.evaluation.steps[step];
        state.tasks[task].outcome = if ran { Outcome::Ran(record) } else { Outcome::Cached(record) };
        *(if ran { &mut state.counts.ran } else { &mut state.counts.cached }) += 1;
        if state.is_complete() {
            self.progressed(step);
        }
        for (reader, group) in std::mem::take(&mut self.plans[step].readers[task]) {
            let unmade = &mut self.plans[reader].groups[group].1;
            *unmade -= 1;
            if *unmade == 0 {
                self.ready.push((reader, group));
            }
        }
    }
}
