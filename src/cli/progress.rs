//! How a run shows its progress: bars on a terminal, plain lines elsewhere.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::summary::StageSummary;
use super::terminal;
use crate::base::{Diagnostic, count};
use crate::engine::{Estimate, Evaluation, Observer, Running};
use crate::table::escape_terminal;

/// The most tasks that get a bar of their own.
const MAX_BARS: usize = 8;
const MAX_ERRORS: usize = 10;
/// How often a log hears from a long run.
const LINE_INTERVAL: Duration = Duration::from_secs(20);

pub struct Display {
    /// Whether it tells of finished stages and failed tasks.
    narrates: bool,
    bars: Option<Bars>,
    last_line: Instant,
    errors: usize,
}

struct Bars {
    all: MultiProgress,
    total: ProgressBar,
    tasks: Vec<ProgressBar>,
}

impl Display {
    pub fn narrating() -> Self {
        Self { narrates: true, bars: None, last_line: Instant::now(), errors: 0 }
    }

    /// Shows only that work is going on.
    pub fn quiet() -> Self {
        Self { narrates: false, ..Self::narrating() }
    }

    fn say(&self, text: &str) {
        match &self.bars {
            Some(bars) => bars.all.suspend(|| terminal::say(text)),
            None => terminal::say(text),
        }
    }
}

impl Observer for Display {
    fn tick(&mut self, evaluation: &Evaluation, expected: &[Estimate], running: &[Running], queued: usize) {
        let counts = evaluation.counts();
        let done = counts.ran + counts.cached + counts.failed;
        let tasks = |(index, step): (usize, &crate::engine::StepState)| match expected.get(index) {
            Some(estimate) if !step.expanded => estimate.tasks,
            _ => step.tasks.len(),
        };
        let total: usize = evaluation.steps.iter().enumerate().map(tasks).sum();
        let name = |task: &Running| {
            let labels = &evaluation.steps[task.step].tasks[task.task].labels;
            escape_terminal(&evaluation.context.workflow.steps[task.step].branch_name(labels)).to_string()
        };
        let status = format!("{done} of {} done, {} running, {queued} queued", count(total, "task"), running.len());
        if std::io::stderr().is_terminal() {
            let bars = self.bars.get_or_insert_with(Bars::new);
            bars.total.set_length(total as u64);
            bars.total.set_position(done as u64);
            bars.total.set_message(status);
            bars.show(running.iter().take(MAX_BARS).map(|task| (name(task), task.position)).collect());
        } else if self.last_line.elapsed() >= LINE_INTERVAL {
            self.last_line = Instant::now();
            self.say(&running.first().map_or(status.clone(), |task| format!("{status}: {}", name(task))));
        }
    }

    fn step_complete(&mut self, evaluation: &Evaluation, index: usize) {
        if let Some(text) = self.narrates.then(|| StageSummary::of(evaluation, index).narration()).flatten() {
            self.say(&text);
        }
    }

    fn task_failed(&mut self, error: &Diagnostic) {
        self.errors += 1;
        if self.narrates && self.errors <= MAX_ERRORS {
            self.say(&terminal::render(error));
        }
    }

    fn message(&mut self, text: &str) {
        self.say(text);
    }
}

impl Bars {
    fn new() -> Self {
        let all = MultiProgress::new();
        let total = all.add(ProgressBar::new(0).with_style(style("{bar:24.cyan/blue} {elapsed:>3} {wide_msg}")));
        Self { all, total, tasks: Vec::new() }
    }

    fn show(&mut self, tasks: Vec<(String, (u64, u64))>) {
        for bar in self.tasks.drain(tasks.len().min(self.tasks.len())..) {
            bar.finish_and_clear();
            self.all.remove(&bar);
        }
        self.tasks.resize_with(tasks.len(), || self.all.add(ProgressBar::new(0)));
        for (bar, (name, (done, total))) in self.tasks.iter().zip(tasks) {
            bar.set_style(style(match (done, total) {
                (0, 0) => "{spinner:>24}     {wide_msg:.dim}",
                (_, 0) => "{human_pos:>22} {spinner}     {wide_msg:.dim}",
                _ => "{bar:24.dim} {percent:>2}% {wide_msg:.dim}",
            }));
            bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
            bar.set_message(name);
        }
    }
}

impl Drop for Bars {
    fn drop(&mut self) {
        self.tasks.iter().chain([&self.total]).for_each(ProgressBar::finish_and_clear);
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ")
}
