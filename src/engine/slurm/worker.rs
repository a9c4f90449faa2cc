//! What runs on a node: the tasks of one array element, each into the shared cache.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::batch::{Batch, Report};
use crate::base::{Blame, Cancel, Cancelled, Diagnostic, Progress, folder_of};
use crate::engine::{Context, Files, Job, Setback, key};
use crate::stages::Registry;
use crate::store::Store;
use crate::workflow::Workflow;

/// Does an element's tasks in turn, and tells `log` of each. A task that fails leaves a report, and the next goes on.
pub fn work(
    folder: &Path,
    element: usize,
    file_delay: Duration,
    cancel: Cancel,
    log: impl Fn(&str),
) -> Result<(), Diagnostic> {
    let batch = Batch { folder: folder.to_owned() };
    let deadline = Instant::now() + file_delay;
    wait_until(deadline, || batch.manifest().is_ok() && batch.order(element).is_ok());
    let unreadable = |error| Diagnostic::io("read the orders in", folder, error);
    let (manifest, order) = (batch.manifest().map_err(unreadable)?, batch.order(element).map_err(unreadable)?);

    let registry = Registry::for_project(folder_of(&manifest.path))?;
    let workflow = Arc::new(Workflow::parse(&manifest.path, &manifest.text, &manifest.overrides, &registry)?);
    let needed: Vec<bool> =
        (0..workflow.steps.len()).map(|step| order.tasks.iter().any(|job| job.step == step)).collect();
    let jobs = std::env::var("SLURM_CPUS_PER_TASK").ok().and_then(|cpus| cpus.parse().ok()).or(NonZero::new(1));
    let context = Context {
        files: Files::survey(&workflow, &needed),
        store: Store::new(manifest.cache).into(),
        workflow,
        cancel,
        jobs,
    };
    context.threads();

    for job in &order.tasks {
        let name = &context.workflow.steps[job.step].name;
        log(&format!(
            "{name}: task {}{}",
            job.task + 1,
            job.piece.map(|piece| format!(", piece {}", piece + 1)).unwrap_or_default()
        ));
        let (error, is_disturbance) = match attempt(&context, job, deadline) {
            _ if context.cancel.is_cancelled() => return Err(Cancelled.into()),
            Ok(()) => continue,
            Err(Setback::Failed(error)) => (error, false),
            Err(Setback::Disturbed(error)) => (error, true),
        };
        log(&error.to_string());
        let (message, subject) = (error.message().to_owned(), error.subject().map(str::to_owned));
        let report = Report { message, subject, is_usage: error.blame() == Blame::Usage, is_disturbance };
        batch.put_report(&job.result_key(), &report).map_err(|error| Diagnostic::io("write to", folder, error))?;
    }
    Ok(())
}

fn attempt(context: &Context, job: &Job, deadline: Instant) -> Result<(), Setback> {
    let Context { workflow, store, files, cancel, .. } = context;
    // Loading its tables also tells the store which of them it must write again.
    let is_sound = |record: crate::store::Record| {
        record.outputs.iter().filter(|output| store.table(&output.digest).is_err()).count() == 0
    };
    if store.record(&job.result_key()).is_some_and(is_sound) {
        return Ok(());
    }
    wait_until(deadline, || job.input_digests().all(|digest| store.table_path(digest).exists()));

    // The key is made again from what this node sees, so that nothing is filed under a key that it does not match.
    let step = &workflow.steps[job.step];
    let variant = &step.variants[job.variant];
    let digests = variant.behaviour.files.iter().map(|path| files.get(path).map(|file| file.digest));
    let digests = digests.collect::<Result<Vec<_>, _>>().map_err(Setback::Failed)?;
    let probe = variant.behaviour.probe.as_ref().map(|_| variant.stage.probe(&workflow.folder, cancel));
    let probe = probe.transpose().map_err(Setback::Failed)?.unwrap_or_default();
    if key::of_task(variant, context.seed(variant), &key::of_inputs(&step.over, &job.inputs), &digests, &probe)
        != job.key
    {
        let cause = format!("a node sees other files or library versions for `{}` than were submitted", step.name);
        return Err(Setback::Disturbed(Diagnostic::failure(cause)));
    }
    context.execute(job, &Progress::new(cancel.clone())).map(drop)
}

fn wait_until(deadline: Instant, is_ready: impl Fn() -> bool) {
    while !is_ready() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(250));
    }
}
