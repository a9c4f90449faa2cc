//! An executor that asks the remote for each job's record, many at once, and hands the misses to another executor.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::fetch_record;
use crate::base::Digest;
use crate::engine::{Context, Executor, Finished, Job, Running};
use crate::store::Record;
use crate::store::remote::{CONCURRENCY, Remote};

/// How long to wait for the remote before turning to the other executor, while both have work.
const TURN: Duration = Duration::from_millis(1);

type Answer = (Job, Option<Record>);

pub struct Lookup {
    inner: Box<dyn Executor>,
    shared: Arc<Shared>,
    questions: Sender<Job>,
    answers: Receiver<Answer>,
    threads: usize,
    /// Jobs that are being looked up, and jobs that the other executor has.
    asking: usize,
    computing: usize,
    fetched: FxHashSet<Digest>,
}

struct Shared {
    context: Arc<Context>,
    remote: Arc<Remote>,
    questions: Mutex<Receiver<Job>>,
    answers: Sender<Answer>,
}

impl Lookup {
    pub fn new(inner: Box<dyn Executor>, context: Arc<Context>, remote: Arc<Remote>) -> Self {
        context.threads();
        let ((questions, asked), (answered, answers)) = (channel(), channel());
        let shared = Arc::new(Shared { context, remote, questions: Mutex::new(asked), answers: answered });
        Self { inner, shared, questions, answers, threads: 0, asking: 0, computing: 0, fetched: FxHashSet::default() }
    }

    fn compute(&mut self, job: Job) {
        self.computing += 1;
        self.inner.submit(job);
    }
}

impl Executor for Lookup {
    fn submit(&mut self, job: Job) {
        if self.shared.remote.has_failed() {
            return self.compute(job);
        }
        if self.threads <= self.asking && self.threads < CONCURRENCY {
            let shared = self.shared.clone();
            self.threads += usize::from(thread::Builder::new().spawn(move || shared.work()).is_ok());
        }
        if self.threads == 0 {
            return self.compute(job);
        }
        self.asking += 1;
        _ = self.questions.send(job);
    }

    fn wait(&mut self, timeout: Duration) -> Option<Finished> {
        let mut patience = if self.computing > 0 { Duration::ZERO } else { timeout };
        let mut has_listened = false;
        loop {
            while self.asking > 0
                && let Ok((job, record)) = self.answers.recv_timeout(std::mem::take(&mut patience))
            {
                self.asking -= 1;
                match record {
                    Some(record) => {
                        self.fetched.insert(job.key);
                        return Some(Finished { job, result: Ok(record) });
                    }
                    None => self.compute(job),
                }
            }
            if has_listened || self.computing == 0 {
                return None;
            }
            if let Some(finished) = self.inner.wait(if self.asking > 0 { Duration::ZERO } else { timeout }) {
                self.computing -= 1;
                return Some(finished);
            }
            (has_listened, patience) = (true, TURN);
        }
    }

    fn withdraw(&mut self) -> usize {
        let withdrawn = self.inner.withdraw();
        self.computing -= withdrawn;
        // The answers are no longer read, and the threads end at their next one.
        self.answers = channel().1;
        withdrawn + std::mem::take(&mut self.asking)
    }

    fn running(&self) -> Vec<Running> {
        self.inner.running()
    }

    fn news(&mut self) -> Vec<String> {
        self.inner.news()
    }

    fn was_fetched(&self, key: &Digest) -> bool {
        self.fetched.contains(key)
    }
}

impl Shared {
    fn work(&self) {
        while let Some(job) = self.questions.lock().ok().and_then(|questions| questions.recv().ok()) {
            let record = self.look_up(&job);
            if record.is_none() {
                self.context.store.prefetch(job.input_digests());
            }
            if self.answers.send((job, record)).is_err() {
                return;
            }
        }
    }

    fn look_up(&self, job: &Job) -> Option<Record> {
        let Context { workflow, store, .. } = &*self.context;
        let record = fetch_record(&self.remote, &job.key, &workflow.steps[job.step], job.variant)?;
        // Once a table has been lost, a record counts only with its tables, so one more pass mends everything.
        if store.losses() > 0 && record.outputs.iter().filter(|output| store.table(&output.digest).is_err()).count() > 0
        {
            return None;
        }
        store.put_record(&job.key, &record).ok().map(|()| record)
    }
}
