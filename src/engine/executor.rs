//! Where jobs run. [`Threads`] runs them in this process.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::job::STACK_BYTES;
use super::{Context, Job, Running, Setback};
use crate::base::{Diagnostic, Digest, Progress};
use crate::store::Record;

/// Runs the jobs of one pass. The coordinator submits each job as soon as it is ready.
pub trait Executor {
    fn submit(&mut self, job: Job);

    /// The next job to end, or `None` after `timeout`.
    fn wait(&mut self, timeout: Duration) -> Option<Finished>;

    /// Drops the jobs that have not started, and tells how many there were.
    fn withdraw(&mut self) -> usize;

    fn running(&self) -> Vec<Running>;

    /// What the user should be told since the last call.
    fn news(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// Whether the record of a finished job was found elsewhere, not computed.
    fn was_fetched(&self, _key: &Digest) -> bool {
        false
    }
}

pub struct Finished {
    pub job: Job,
    pub result: Result<Record, Setback>,
}

/// Up to `--jobs` plain threads, started as needed. Their inner loops share rayon's global pool.
pub struct Threads {
    shared: Arc<Shared>,
    limit: usize,
    started: usize,
    sender: Sender<Finished>,
    receiver: Receiver<Finished>,
}

struct Shared {
    context: Arc<Context>,
    keep_going: bool,
    queue: Mutex<Queue>,
    wake: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Later stages first, so that a table is used while it is still in memory.
    waiting: BTreeMap<(Reverse<usize>, usize), Job>,
    running: BTreeMap<(usize, usize), Arc<Progress>>,
    idle: usize,
    closed: bool,
}

impl Threads {
    pub fn new(context: Arc<Context>, keep_going: bool) -> Self {
        let limit = context.threads();
        let (sender, receiver) = channel();
        let shared = Arc::new(Shared { context, keep_going, queue: Mutex::default(), wake: Condvar::new() });
        Self { shared, limit, started: 0, sender, receiver }
    }

    fn spawn(&mut self) {
        let (shared, sender) = (self.shared.clone(), self.sender.clone());
        match thread::Builder::new().stack_size(STACK_BYTES).spawn(move || shared.work(&sender)) {
            Ok(_) => self.started += 1,
            Err(_) if self.started > 0 => self.limit = self.started,
            Err(error) => {
                for job in std::mem::take(&mut self.shared.queue().waiting).into_values() {
                    let result = Err(Setback::Failed(Diagnostic::failure(format!("cannot start a thread: {error}"))));
                    _ = self.sender.send(Finished { job, result });
                }
            }
        }
    }
}

impl Executor for Threads {
    fn submit(&mut self, job: Job) {
        let mut queue = self.shared.queue();
        queue.waiting.insert((Reverse(job.step), job.task), job);
        let (idle, waiting) = (queue.idle, queue.waiting.len());
        drop(queue);
        if idle > 0 {
            self.shared.wake.notify_one();
        }
        if waiting > idle && self.started < self.limit {
            self.spawn();
        }
    }

    fn wait(&mut self, timeout: Duration) -> Option<Finished> {
        self.receiver.recv_timeout(timeout).ok()
    }

    fn withdraw(&mut self) -> usize {
        std::mem::take(&mut self.shared.queue().waiting).len()
    }

    fn running(&self) -> Vec<Running> {
        let describe =
            |(&(step, task), progress): (_, &Arc<Progress>)| Running { step, task, position: progress.position() };
        self.shared.queue().running.iter().map(describe).collect()
    }
}

/// The threads are not joined: after Ctrl-C, a long fit must not keep the process alive.
impl Drop for Threads {
    fn drop(&mut self) {
        self.shared.queue().closed = true;
        self.shared.wake.notify_all();
    }
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, finished: &Sender<Finished>) {
        let mut queue = self.queue();
        while !queue.closed && !self.context.cancel.is_cancelled() {
            let Some((_, job)) = queue.waiting.pop_first() else {
                queue.idle += 1;
                queue = self.wake.wait(queue).unwrap_or_else(PoisonError::into_inner);
                queue.idle -= 1;
                continue;
            };
            let progress = Arc::new(Progress::new(self.context.cancel.clone()));
            queue.running.insert((job.step, job.task), progress.clone());
            drop(queue);
            let result = self.context.execute(&job, &progress);
            queue = self.queue();
            queue.running.remove(&(job.step, job.task));
            // Here, not in the coordinator, so that no further job starts meanwhile.
            queue.closed |= !self.keep_going && matches!(result, Err(Setback::Failed(_)));
            _ = finished.send(Finished { job, result });
        }
    }
}
