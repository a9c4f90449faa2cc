//! `labbook check`

use super::arguments::WorkflowArguments;
use super::{Exit, terminal};
use crate::base::{Diagnostic, count};
use crate::engine::{Estimate, Files, estimate};

/// Validate a workflow, and say how many tasks it expects
#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    workflow: WorkflowArguments,
}

impl Check {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let workflow = self.workflow.load()?;
        let estimates = estimate(&workflow)?;
        Files::check_present(&workflow)?;

        let name_width = workflow.steps.iter().map(|step| step.name.chars().count()).max().unwrap_or(0);
        let kind_width = workflow.steps.iter().map(|step| step.kind.len()).max().unwrap_or(0);
        let mut text = String::new();
        for (step, estimate) in workflow.steps.iter().zip(&estimates) {
            let axes = if step.axes.is_empty() { String::new() } else { format!(", by {}", step.axes.join(", ")) };
            text += &format!("{:name_width$}  {:kind_width$}  {estimate}{axes}\n", step.name, step.kind);
        }
        let (stages, tasks) = (count(workflow.steps.len(), "stage"), Estimate::total(&estimates));
        terminal::print(format!("{text}{} is valid: {stages}, {tasks}", workflow.path.display()))?;
        Ok(Exit::Done)
    }
}
