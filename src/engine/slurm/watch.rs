//! Following one element of a job array: which of its tasks are done, which failed, and which must go again.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::Settings;
use super::batch::Batch;
use super::client::{Queue, Status};
use crate::base::{Blame, Diagnostic, Digest, count};
use crate::engine::{Context, Job, Setback};
use crate::store::{Record, Store};

/// The wait for a killed job's last files. It is short, because trying again too early only repeats work.
const WAIT_AFTER_KILL: Duration = Duration::from_secs(3);

/// A job, or one piece of it, and how often it was lost.
#[derive(Clone)]
pub struct Unit {
    pub job: Job,
    losses: u32,
}

impl Unit {
    pub fn new(job: Job) -> Self {
        Self { job, losses: 0 }
    }
}

pub enum News {
    Done(Unit, Record),
    Failed(Unit, Setback),
    /// It is to be submitted, with a reason if the user should hear one.
    Again(Unit, Option<String>),
}

pub struct Element {
    pub batch: Batch,
    index: usize,
    pub id: String,
    pub is_adopted: bool,
    /// The keys of all its tasks, in the order in which it does them.
    order: Vec<Digest>,
    /// Those that this run still waits for, in that order.
    units: Vec<Unit>,
    /// `None` once Slurm has forgotten it.
    state: Option<String>,
    ended: Option<Instant>,
    /// When the queue was last asked about it.
    updated: Instant,
    /// When each report of a failure was first seen.
    reports: FxHashMap<Digest, Instant>,
    has_failure: bool,
}

impl Element {
    pub fn new(batch: Batch, index: usize, id: String, units: Vec<Unit>) -> Self {
        let order = units.iter().map(|unit| unit.job.result_key()).collect();
        Self {
            batch,
            index,
            id,
            is_adopted: false,
            order,
            units,
            state: Some("PENDING".into()),
            ended: None,
            updated: Instant::now(),
            reports: FxHashMap::default(),
            has_failure: false,
        }
    }

    /// An element that an earlier run submitted.
    pub fn adopt(batch: Batch, index: usize, status: &Status, order: Vec<Digest>) -> Self {
        Self {
            is_adopted: true,
            order,
            state: Some(status.state.clone()),
            ..Self::new(batch, index, status.id.clone(), Vec::new())
        }
    }

    /// Waits for one more of its tasks. True if it is the first.
    pub fn watch(&mut self, unit: Unit) -> bool {
        self.units.push(unit);
        self.units.sort_by_cached_key(|unit| self.order.iter().position(|key| *key == unit.job.result_key()));
        self.units.len() == 1
    }

    pub fn has_work(&self) -> bool {
        !self.units.is_empty()
    }

    pub fn is_alive(&self) -> bool {
        self.ended.is_none()
    }

    /// Whether its folder is still to be read, by its worker or by the user.
    pub fn needs_its_files(&self) -> bool {
        self.has_work() || self.has_failure
    }

    /// The job that it is working on.
    pub fn current(&self) -> Option<&Job> {
        self.units.first().filter(|_| self.state.as_deref() == Some("RUNNING")).map(|unit| &unit.job)
    }

    pub fn update(&mut self, queue: &Queue) {
        if self.has_work() {
            let status = queue.get(&(self.batch.name(), self.index));
            self.state = status.map(|status| status.state.clone());
            self.updated = Instant::now();
            self.ended = if status.is_some_and(Status::is_alive) { None } else { self.ended.or(Some(Instant::now())) };
        }
    }

    pub fn collect(&mut self, context: &Context, settings: &Settings) -> Vec<News> {
        let mut news = Vec::new();
        let mut unfinished = Vec::new();
        for unit in std::mem::take(&mut self.units) {
            // It works in order, so while it lives there is no need to look past the first unfinished task.
            if self.is_alive() && !unfinished.is_empty() {
                unfinished.push(unit);
            } else if let Some(setback) = self.reported(&unit, &context.store) {
                news.push(News::Failed(unit, setback));
            } else if let Some(record) = visible_record(&context.store, &unit.job) {
                news.push(News::Done(unit, record));
            } else {
                unfinished.push(unit);
            }
        }
        let may_have_finished = matches!(self.state.as_deref(), None | Some("COMPLETED" | "COMPLETING"));
        let patience =
            if may_have_finished { settings.file_delay() } else { settings.file_delay().min(WAIT_AFTER_KILL) };
        let has_new_report = self.reports.values().any(|seen| *seen >= self.updated);
        if self.ended.is_some_and(|ended| ended.elapsed() >= patience) && !has_new_report {
            let mut lost = unfinished.into_iter();
            news.extend(lost.next().map(|unit| self.judge(unit, settings)));
            news.extend(lost.map(|unit| News::Again(unit, None)));
        } else {
            self.units = unfinished;
        }
        self.has_failure |= news.iter().any(|news| matches!(news, News::Failed(_, Setback::Failed(_))));
        news
    }

    /// Why the task failed, if it did so by itself.
    ///
    /// When Slurm ends a job, its signal may reach a script before the worker, which then reports that the script
    /// failed. Slurm notes the job's end before it signals, so a report counts only if the queue, asked after it was
    /// seen, does not show the job as being ended.
    fn reported(&mut self, unit: &Unit, store: &Store) -> Option<Setback> {
        let key = unit.job.result_key();
        let report = self.batch.report(&key)?;
        let seen = *self.reports.entry(key).or_insert_with(Instant::now);
        let was_left_alone = self.is_alive() || matches!(self.state.as_deref(), None | Some("COMPLETED"));
        if seen >= self.updated || !was_left_alone {
            return None;
        }
        let error = Diagnostic::failure(report.message);
        if report.is_disturbance {
            // If the worker found a table damaged, the next pass must know.
            unit.job.input_digests().for_each(|digest| _ = store.reload(digest));
            return Some(Setback::Disturbed(error));
        }
        let error = error.blaming(if report.is_usage { Blame::Usage } else { Blame::Failure });
        let error = report.subject.into_iter().fold(error, Diagnostic::about);
        Some(Setback::Failed(error.note(format!("in Slurm job {}; {}", self.id, self.batch.log_tail(self.index)))))
    }

    /// What becomes of the task that it was working on when it ended.
    fn judge(&self, unit: Unit, settings: &Settings) -> News {
        let state = self.state.as_deref().unwrap_or("gone from the queue");
        let ending = format!("Slurm job {} ended as {state} without its result", self.id);
        let had_all_the_time = self.order.first() == Some(&unit.job.result_key());
        let error = match state {
            "TIMEOUT" if !had_all_the_time => return News::Again(unit, None),
            "TIMEOUT" => Diagnostic::failure(ending).help("give the stage more, as in `resources: {time: 8:00:00}`"),
            "OUT_OF_MEMORY" => {
                Diagnostic::failure(ending).help("give the stage more, as in `resources: {memory: 16G}`")
            }
            _ if unit.losses < settings.retries() => {
                return News::Again(Unit { losses: unit.losses + 1, ..unit }, Some(format!("{ending}; trying again")));
            }
            _ => Diagnostic::failure(format!("{ending}, after {}", count(unit.losses as usize + 1, "attempt"))),
        };
        News::Failed(unit, Setback::Failed(error.note(self.batch.log_tail(self.index))))
    }
}

/// The job's record, once it and all its tables can be seen from this machine and none is known to be damaged.
pub fn visible_record(store: &Store, job: &Job) -> Option<Record> {
    let record = store.record(&job.result_key())?;
    let is_there =
        |digest| if store.is_lost(digest) { store.reload(digest).is_ok() } else { store.table_path(digest).exists() };
    record.outputs.iter().all(|output| is_there(&output.digest)).then_some(record)
}
