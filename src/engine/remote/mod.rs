//! The engine's use of a remote cache: looking tasks up during a run, and pushing or pulling a whole workflow.

mod lookup;
mod pull;
mod push;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Evaluation, Options, Session};
use crate::base::Digest;
use crate::store::Record;
use crate::store::remote::Remote;
use crate::workflow::{Step, Workflow};
use lookup::Lookup;
pub use pull::pull;
pub use push::push;

/// What a push or a pull did.
#[derive(Default, serde::Serialize)]
pub struct Transfer {
    /// How many were copied.
    pub records: usize,
    pub tables: usize,
    /// Records and tables that were in place already.
    pub unchanged: usize,
    /// The stages of which the source lacks a task or a table.
    pub incomplete: Vec<String>,
    /// The stages that `private` keeps off the remote, wholly or in part.
    pub private: Vec<String>,
}

/// Makes the session take from `remote` what it would otherwise compute.
pub fn attach(mut session: Session, remote: Remote) -> Session {
    let remote = Arc::new(remote);
    session.store.attach(remote.clone());
    let launch = std::mem::replace(&mut session.options.executor, Options::default().executor);
    session.options.executor = Box::new(move |context, options| {
        Ok(Box::new(Lookup::new(launch(context.clone(), options)?, context, remote.clone())))
    });
    session
}

fn private_steps(workflow: &Workflow) -> Vec<bool> {
    workflow.at_or_below(|behaviour| behaviour.private)
}

/// A task's record from the remote, if it has the shape that the rest of the engine relies on.
fn fetch_record(remote: &Remote, key: &Digest, step: &Step, variant: usize) -> Option<Record> {
    remote.record(key, |record| {
        let mut seen = FxHashSet::default();
        let axes = |whole| if whole { 0 } else { step.variants[variant].behaviour.fans_out.len() };
        let are_declared = record.outputs.iter().all(|stored| {
            let port = step.ports.outputs.iter().find(|port| port.name == stored.port);
            port.is_some_and(|port| stored.labels.len() == axes(port.whole))
                && seen.insert((&*stored.port, &stored.labels[..]))
        });
        are_declared
            && step.ports.outputs.iter().all(|port| axes(port.whole) > 0 || seen.contains(&(&*port.name, &[][..])))
    })
}

fn step_names(evaluation: &Evaluation, is_listed: impl Fn(usize) -> bool) -> Vec<String> {
    let steps = evaluation.context.workflow.steps.iter().enumerate();
    steps.filter(|(index, _)| is_listed(*index)).map(|(_, step)| step.name.clone()).collect()
}
