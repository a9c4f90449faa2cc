//! Runs the heavy tasks as Slurm job arrays, over a cache on the shared file system, and the light ones here.
//!
//! The cache is the only truth about success: a task is done when its record and tables can be seen. `squeue` tells
//! only whether there is still reason to wait. So accounting is not needed, and a run that finds its tasks in the queue
//! already, left by a run that died, can simply wait for them.

mod batch;
mod client;
mod settings;
mod watch;
mod worker;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::{Context, Executor, Finished, Job, Running, Setback, Threads};
use crate::base::{Diagnostic, Digest, count};
use crate::workflow::Resources;
use batch::{Batch, Order};
use client::Client;
pub use settings::Settings;
use watch::{Element, News, Unit};
pub use worker::work;

/// Time for more tasks to become ready, so that they share an array.
const GATHER: Duration = Duration::from_millis(200);

pub struct Slurm {
    context: Arc<Context>,
    settings: Settings,
    client: Client,
    local: Threads,
    /// The jobs that have work on the cluster, by key, and how many of their units are unfinished.
    jobs: FxHashMap<Digest, (Job, usize)>,
    /// Units to submit, by what they ask for.
    waiting: BTreeMap<Resources, VecDeque<Unit>>,
    elements: Vec<Element>,
    /// Units that an earlier run left in the queue, and their elements.
    adopted: FxHashMap<Digest, usize>,
    batches: Vec<Batch>,
    finished: VecDeque<Finished>,
    news: Vec<String>,
    next_poll: Instant,
    quiet_polls: u32,
    stopping: bool,
    /// Jobs given up since the coordinator last asked.
    withdrawn: usize,
}

impl Slurm {
    pub fn new(context: Arc<Context>, settings: Settings, keep_going: bool) -> Result<Self, Diagnostic> {
        let mut client = Client::connect(&settings)?;
        let (mut elements, mut adopted) = (Vec::new(), FxHashMap::default());
        let queue = client.queue()?.unwrap_or_default();
        for ((name, index), status) in queue.iter().filter(|(_, status)| status.is_alive()) {
            let batch = Batch::open(&context.store, name);
            if let Ok(order) = batch.order(*index) {
                adopted.extend(order.tasks.iter().map(|task| (task.result_key(), elements.len())));
                elements.push(Element::adopt(batch, *index, status, order.tasks.iter().map(Job::result_key).collect()));
            }
        }
        Ok(Self {
            local: Threads::new(context.clone(), keep_going),
            context,
            settings,
            client,
            elements,
            adopted,
            jobs: FxHashMap::default(),
            waiting: BTreeMap::new(),
            batches: Vec::new(),
            finished: VecDeque::new(),
            news: Vec::new(),
            next_poll: Instant::now() + GATHER,
            quiet_polls: 0,
            stopping: false,
            withdrawn: 0,
        })
    }

    fn enqueue(&mut self, unit: Unit) {
        match self.adopted.remove(&unit.job.result_key()) {
            Some(element) if self.elements[element].is_alive() => {
                if self.elements[element].watch(unit) {
                    self.news.push(format!(
                        "waiting for Slurm job {}, which an earlier run submitted",
                        self.elements[element].id
                    ));
                }
            }
            _ => {
                let asked = self.context.workflow.steps[unit.job.step].resources.as_ref();
                self.waiting.entry(self.settings.resources(asked)).or_default().push_back(unit);
            }
        }
        self.next_poll = self.next_poll.min(Instant::now() + GATHER);
    }

    /// Looks at the queue and the cache, then submits what there is room for.
    fn poll(&mut self) {
        let before = (self.finished.len(), self.elements.len());
        if self.elements.iter().any(Element::has_work) {
            match self.client.queue() {
                Ok(Some(queue)) => self.elements.iter_mut().for_each(|element| element.update(&queue)),
                Ok(None) => {}
                Err(error) => self
                    .jobs
                    .keys()
                    .copied()
                    .collect::<Vec<_>>()
                    .iter()
                    .for_each(|key| self.fail(key, Setback::Failed(error.clone()))),
            }
        }
        let (context, settings) = (&self.context, &self.settings);
        let news: Vec<News> = self.elements.iter_mut().flat_map(|element| element.collect(context, settings)).collect();
        news.into_iter().for_each(|news| self.take(news));
        if !self.stopping {
            self.submit_waiting();
        }
        // A long, quiet wait need not trouble the controller every second.
        self.quiet_polls = if before == (self.finished.len(), self.elements.len()) { self.quiet_polls + 1 } else { 0 };
        self.next_poll =
            Instant::now() + self.settings.poll().mul_f64(1.0 + f64::from(self.quiet_polls.min(90)) / 10.0);
    }

    fn take(&mut self, news: News) {
        match news {
            News::Done(unit, record) => {
                let Some((job, unfinished)) = self.jobs.get_mut(&unit.job.key) else { return };
                *unfinished -= 1;
                if unit.job.piece.is_none() {
                    self.jobs.remove(&unit.job.key);
                    self.finished.push_back(Finished { job: unit.job, result: Ok(record) });
                } else if *unfinished == 1 {
                    let whole = Unit::new(job.clone());
                    self.take(News::Again(whole, None));
                }
            }
            News::Failed(unit, setback) => self.fail(&unit.job.key, setback),
            News::Again(unit, _) if self.stopping => {
                self.withdrawn += usize::from(self.jobs.remove(&unit.job.key).is_some())
            }
            News::Again(unit, reason) => {
                self.news.extend(reason);
                self.enqueue(unit);
            }
        }
    }

    fn fail(&mut self, key: &Digest, setback: Setback) {
        if let Some((job, _)) = self.jobs.remove(key) {
            self.finished.push_back(Finished { job, result: Err(setback) });
        }
    }

    /// Guided self-scheduling (Polychronopoulos and Kuck 1987): while many units wait, each job takes several.
    fn submit_waiting(&mut self) {
        let busy = self.elements.iter().filter(|element| element.has_work() && element.is_alive()).count();
        let mut room = self.settings.max_jobs().saturating_sub(busy);
        for (resources, mut units) in std::mem::take(&mut self.waiting) {
            while room > 0 && !units.is_empty() {
                let share = units.len().div_ceil(self.settings.max_jobs());
                let width = units.len().div_ceil(share).min(room).min(self.client.max_array_size);
                let taken: Vec<Unit> = units.drain(..units.len().min(width * share)).collect();
                let taken: Vec<Unit> = taken.into_iter().filter_map(|unit| self.still_to_do(unit)).collect();
                let mut shares = vec![Vec::new(); width.min(taken.len())];
                taken.into_iter().enumerate().for_each(|(number, unit)| shares[number % width].push(unit));
                room -= shares.len();
                if !shares.is_empty()
                    && let Err(error) = self.submit_array(&resources, &shares)
                {
                    let units = shares.into_iter().flatten().chain(units.drain(..)).collect::<Vec<_>>();
                    units.iter().for_each(|unit| self.fail(&unit.job.key, Setback::Failed(error.clone())));
                }
            }
            if !units.is_empty() {
                self.waiting.entry(resources).or_default().extend(units);
            }
        }
    }

    /// The unit, unless it was finished or given up meanwhile, or lacks an input that a node could read.
    fn still_to_do(&mut self, unit: Unit) -> Option<Unit> {
        let store = self.context.store.clone();
        self.jobs.get(&unit.job.key)?;
        if let Some(record) = watch::visible_record(&store, &unit.job) {
            self.take(News::Done(unit, record));
            return None;
        }
        let absent = unit.job.input_digests().filter(|digest| !store.table_path(digest).exists());
        if let Some(error) = absent.filter_map(|digest| store.reload(digest).err()).last() {
            self.fail(&unit.job.key, Setback::Disturbed(error));
            return None;
        }
        Some(unit)
    }

    fn submit_array(&mut self, resources: &Resources, shares: &[Vec<Unit>]) -> Result<(), Diagnostic> {
        let orders = shares.iter().map(|units| Order { tasks: units.iter().map(|unit| unit.job.clone()).collect() });
        let batch = Batch::create(&self.context, &self.settings, orders)?;
        self.batches.push(batch.clone());
        let id = self.client.submit(&batch, shares.len(), resources, &self.settings)?;
        let tasks = count(shares.iter().map(Vec::len).sum(), "task");
        self.news.push(format!("submitted {tasks} as Slurm job {id}, an array of {}", shares.len()));
        let element = |(index, units): (usize, &Vec<Unit>)| {
            Element::new(batch.clone(), index, format!("{id}_{index}"), units.clone())
        };
        self.elements.extend(shares.iter().enumerate().map(element));
        Ok(())
    }

    /// Cancels the jobs that this run waits for, or only those that have not started.
    fn cancel(&self, only_pending: bool) {
        let adopted = self
            .elements
            .iter()
            .filter(|element| element.is_adopted && element.has_work())
            .map(|element| element.id.as_str());
        self.client.cancel(adopted.collect(), only_pending);
    }
}

impl Executor for Slurm {
    fn submit(&mut self, job: Job) {
        let step = &self.context.workflow.steps[job.step];
        let behaviour = &step.variants[job.variant].behaviour;
        if !behaviour.heavy && step.resources.is_none() {
            return self.local.submit(job);
        }
        let pieces = if behaviour.pieces > 1 { behaviour.pieces } else { 0 };
        self.jobs.insert(job.key, (job.clone(), pieces + 1));
        match pieces {
            0 => self.enqueue(Unit::new(job)),
            _ => (0..pieces).for_each(|piece| self.enqueue(Unit::new(Job { piece: Some(piece), ..job.clone() }))),
        }
    }

    fn wait(&mut self, timeout: Duration) -> Option<Finished> {
        if self.finished.is_empty() && !self.jobs.is_empty() && Instant::now() >= self.next_poll {
            self.poll();
        }
        self.finished.pop_front().or_else(|| self.local.wait(timeout))
    }

    fn withdraw(&mut self) -> usize {
        if self.context.cancel.is_cancelled() && !self.jobs.is_empty() {
            self.cancel(false);
            self.withdrawn += std::mem::take(&mut self.jobs).len();
        } else if !self.stopping {
            self.cancel(true);
        }
        self.stopping = true;
        std::mem::take(&mut self.waiting).into_values().flatten().for_each(|unit| self.take(News::Again(unit, None)));
        std::mem::take(&mut self.withdrawn) + self.local.withdraw()
    }

    fn running(&self) -> Vec<Running> {
        let mut running = self.local.running();
        let on_nodes: BTreeMap<_, _> =
            self.elements.iter().filter_map(Element::current).map(|job| ((job.step, job.task), job)).collect();
        running.extend(on_nodes.into_iter().filter_map(|((step, task), job)| {
            let pieces = self.context.workflow.steps[step].variants[job.variant].behaviour.pieces as u64;
            let unfinished = self.jobs.get(&job.key)?.1 as u64;
            Some(Running {
                step,
                task,
                position: if pieces > 1 { (pieces + 1 - unfinished, pieces + 1) } else { (0, 0) },
            })
        }));
        running
    }

    fn news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.news)
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        if !self.jobs.is_empty() {
            self.cancel(false);
        }
        let is_needed =
            |batch: &Batch| self.elements.iter().any(|element| element.batch == *batch && element.needs_its_files());
        self.batches.iter().filter(|batch| !is_needed(batch)).for_each(Batch::remove);
    }
}
