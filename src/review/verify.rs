//! A study that was computed afresh, compared with its lock and its results files.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::Serialize;

use super::audit::{Audit, Fault, results_path};
use super::diff::FileDiff;
use super::{cells, results};
use crate::base::{Diagnostic, Digest};
use crate::engine::{Evaluation, Outcome};
use crate::workflow::OutputId;

/// The most cells that are listed for one results file.
const MAX_CELLS: usize = 20;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Verified,
    NotChecked,
    Differs,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub stage: String,
    pub verdict: Verdict,
    pub reasons: Vec<String>,
    /// From the results file as it is, to what was computed.
    pub results: Vec<FileDiff>,
}

/// One for each step. The results are written to the folder `scratch`.
pub fn findings(evaluation: &Evaluation, audit: &Audit, scratch: &Path) -> Result<Vec<Finding>, Diagnostic> {
    let workflow = &*evaluation.context.workflow;
    let varies = workflow.at_or_below(|behaviour| behaviour.varies);
    let mut findings = Vec::new();
    for (index, (step, state)) in workflow.steps.iter().zip(&evaluation.steps).enumerate() {
        let mut finding =
            Finding { stage: step.name.clone(), verdict: Verdict::Verified, reasons: Vec::new(), results: Vec::new() };
        audit.stages[index].faults.iter().for_each(|fault| finding.add(Verdict::Differs, fault.to_string()));
        let locked = audit.lock.stages.get(&step.name);
        if state.counts.failed > 0 {
            finding.add(Verdict::Failed, format!("{} of its {} tasks failed", state.counts.failed, state.tasks.len()));
        } else if !state.is_complete() {
            finding.add(Verdict::NotChecked, why_not_computed(evaluation, audit, index));
        } else if let Some(locked) = locked {
            let differs = |(port, name): &(usize, &str)| {
                locked.outputs.get(*name).is_some_and(|digest| {
                    evaluation.digest(OutputId { step: index, port: *port }).as_ref() != Some(digest)
                })
            };
            let ports = || step.ports.outputs.iter().map(|port| &*port.name).enumerate();
            let differing: Vec<&str> = ports().filter(differs).map(|(_, name)| name).collect();
            // A later release may add an output, but one that the lock has must be there.
            let lacking = locked.outputs.keys().find(|name| !ports().any(|(_, port)| port == *name));
            if locked.outputs.is_empty() || lacking.is_some() {
                finding.add(Verdict::Differs, "its outputs are not those that the lock lists".into());
            }
            if !differing.is_empty() && varies[index] {
                finding.add(Verdict::NotChecked, "it differs, as `deterministic: false` here or above permits".into());
            } else {
                if !differing.is_empty() {
                    let ports = differing.join("`, `");
                    finding.add(Verdict::Differs, format!("what was computed differs from the lock in `{ports}`"));
                }
                let context = Results { evaluation, axes: cells::axes(locked).collect(), scratch };
                let is_explained = finding.verdict == Verdict::Differs;
                finding.results = context.differences(index)?;
                let is_missing = |file: &str| audit.stages[index].faults.contains(&Fault::Missing(file.to_owned()));
                finding.results.retain(|diff| !is_missing(&diff.file));
                if let Some(diff) = finding.results.first().filter(|_| !is_explained) {
                    finding.add(Verdict::Differs, format!("the results file {} is not what was computed", diff.file));
                }
            }
        }
        findings.push(finding);
    }
    Ok(findings)
}

impl Finding {
    fn add(&mut self, verdict: Verdict, reason: String) {
        self.verdict = self.verdict.max(verdict);
        self.reasons.push(reason);
    }
}

fn why_not_computed(evaluation: &Evaluation, audit: &Audit, index: usize) -> String {
    let workflow = &evaluation.context.workflow;
    let (step, audited) = (&workflow.steps[index], &audit.stages[index]);
    let is_withheld = evaluation.steps[index].tasks.iter().any(|task| matches!(task.outcome, Outcome::Withheld));
    let is_readable = !audited.faults.iter().any(|fault| matches!(fault, Fault::Unreadable(_)));
    match step.inputs.iter().find(|wire| !evaluation.steps[wire.from.step].is_complete()) {
        _ if !audited.absent.is_empty() => format!("the private file {} is not here", audited.absent.join(", ")),
        Some(wire) => format!("it needs `{}`", workflow.steps[wire.from.step].name),
        None if is_withheld && is_readable && evaluation.errors.is_empty() => {
            "it executes a script, which needs `--allow-scripts`".into()
        }
        None => "it could not be computed".into(),
    }
}

/// Compares a step's results files with what was computed, whatever the lock says of them.
struct Results<'a> {
    evaluation: &'a Evaluation,
    axes: BTreeSet<&'a str>,
    scratch: &'a Path,
}

impl Results<'_> {
    fn differences(&self, step: usize) -> Result<Vec<FileDiff>, Diagnostic> {
        let workflow = &self.evaluation.context.workflow;
        let mut differences = Vec::new();
        for entry in workflow.results.iter().filter(|entry| entry.output.step == step) {
            for file in results::files(self.evaluation, entry) {
                let computed = results::stage(self.evaluation, &file, self.scratch)?;
                let path = results_path(workflow, &computed.name);
                if path.as_ref().and_then(|path| Digest::of_text_file(path).ok()) != Some(computed.digest) {
                    let old = path.and_then(|path| fs::read(path).ok());
                    let new = fs::read(computed.file.path()).map_err(|e| Diagnostic::io("read", self.scratch, e))?;
                    differences.extend(FileDiff::between(
                        &computed.name,
                        old.as_deref(),
                        Some(&new),
                        &self.axes,
                        MAX_CELLS,
                    ));
                }
            }
        }
        Ok(differences)
    }
}
