//! Sending what the cache holds of one workflow: all the tables, then the records that name them.

use std::collections::BTreeMap;

use super::{Transfer, private_steps, step_names};
use crate::base::{Diagnostic, Digest};
use crate::engine::Evaluation;
use crate::store::remote::{Remote, concurrently};
use crate::store::{Pushed, Record, Stored};
use crate::workflow::OutputId;

/// A record as it may be shown, and those of its tables that go with it.
struct Parcel {
    step: usize,
    record: Record,
    tables: Vec<Digest>,
}

/// With `force`, tables that seem to be there are sent again.
pub fn push(evaluation: &Evaluation, remote: &Remote, force: bool) -> Result<Transfer, Diagnostic> {
    let (workflow, store) = (&evaluation.context.workflow, &evaluation.context.store);
    evaluation.context.threads();
    let private = private_steps(workflow);
    let mut parcels = BTreeMap::new();
    for (step, state) in evaluation.steps.iter().enumerate() {
        let ports = workflow.steps[step].ports.outputs.iter().enumerate();
        let is_result = |port| workflow.results.iter().any(|entry| entry.output == OutputId { step, port });
        let results: Vec<&str> = ports.filter(|(port, _)| is_result(*port)).map(|(_, port)| &*port.name).collect();
        for (key, record) in state.tasks.iter().filter_map(|task| task.key.zip(task.record())) {
            let parcel = match private[step] {
                true => Parcel::of_results(step, record, &results),
                false => Some(Parcel { step, record: record.clone(), tables: digests(record.outputs.iter()) }),
            };
            // Equal tasks of two stages share a record, but may differ in which of its tables are results.
            if let Some(parcel) = parcel {
                let tables = parcel.tables.clone();
                parcels.entry(key).and_modify(|twin: &mut Parcel| twin.tables.extend(tables)).or_insert(parcel);
            }
        }
    }

    let mut tables: Vec<Digest> = parcels.values().flat_map(|parcel| parcel.tables.iter().copied()).collect();
    tables.sort();
    tables.dedup();
    let sent_tables = concurrently(&tables, |digest| store.push_table(remote, digest, force));
    let is_up = |digest| tables.binary_search(digest).is_ok_and(|at| sent_tables[at] != Pushed::Lacking);
    let (whole, lacking): (Vec<_>, Vec<_>) = parcels.iter().partition(|(_, parcel)| parcel.tables.iter().all(is_up));
    let sent_records = concurrently(&whole, |(key, parcel)| parcel.record.push(remote, key));
    remote.check()?;

    let count = |outcomes: &[Pushed], wanted| outcomes.iter().filter(|outcome| **outcome == wanted).count();
    Ok(Transfer {
        records: count(&sent_records, Pushed::Sent),
        tables: count(&sent_tables, Pushed::Sent),
        unchanged: count(&sent_records, Pushed::AlreadyThere) + count(&sent_tables, Pushed::AlreadyThere),
        incomplete: step_names(evaluation, |step| {
            !evaluation.steps[step].is_complete() || lacking.iter().any(|(_, parcel)| parcel.step == step)
        }),
        private: step_names(evaluation, |step| private[step]),
    })
}

impl Parcel {
    /// What may leave the machine of a task below a private read. Notes may quote the data, and so may the labels
    /// of a fan-out, so a record goes without notes, and only if the results show all of its labels.
    fn of_results(step: usize, record: &Record, results: &[&str]) -> Option<Self> {
        let shown = || record.outputs.iter().filter(|stored| results.contains(&&*stored.port));
        let labels: rustc_hash::FxHashSet<_> = shown().map(|stored| &stored.labels).collect();
        let hides_nothing =
            record.outputs.iter().all(|stored| stored.labels.is_empty() || labels.contains(&stored.labels));
        (!results.is_empty() && hides_nothing).then(|| Self {
            step,
            record: Record { outputs: record.outputs.clone(), notes: Vec::new() },
            tables: digests(shown()),
        })
    }
}

fn digests<'a>(outputs: impl Iterator<Item = &'a Stored>) -> Vec<Digest> {
    outputs.map(|stored| stored.digest).collect()
}
