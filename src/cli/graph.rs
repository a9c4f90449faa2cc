//! `labbook graph`

use super::arguments::WorkflowArguments;
use super::listing::aligned;
use super::{Exit, terminal};
use crate::base::Diagnostic;
use crate::workflow::{Step, Wire, Workflow};

/// Print the stages and what each one reads
#[derive(clap::Args)]
pub struct Graph {
    #[command(flatten)]
    workflow: WorkflowArguments,
    /// How to write it
    #[arg(long, short, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    /// For Graphviz
    Dot,
    Mermaid,
}

impl Graph {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let workflow = self.workflow.load()?;
        let lines = match self.format {
            Format::Text => text(&workflow),
            Format::Dot => dot(&workflow),
            Format::Mermaid => mermaid(&workflow),
        };
        terminal::print(lines.join("\n")).map(|()| Exit::Done)
    }
}

fn text(workflow: &Workflow) -> Vec<String> {
    let row = |(index, step): (usize, &Step)| {
        let source = |wire: &Wire| match wire.from.port {
            0 => workflow.steps[wire.from.step].name.clone(),
            _ => workflow.output_name(wire.from),
        };
        let list = |lead: &str, items: Vec<String>| {
            if items.is_empty() { String::new() } else { format!("{lead} {}", items.join(", ")) }
        };
        let (inputs, axes) = (list("<-", step.inputs.iter().map(source).collect()), list("by", step.output_axes(0)));
        let result = if is_result(workflow, index) { "result" } else { "" };
        vec![step.name.clone(), step.kind.clone(), inputs, axes, result.into()]
    };
    aligned(&workflow.steps.iter().enumerate().map(row).collect::<Vec<_>>())
}

fn dot(workflow: &Workflow) -> Vec<String> {
    let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut lines = vec!["digraph {".to_owned(), "  rankdir=LR;".into(), "  node [shape=box, style=rounded];".into()];
    for (index, step) in workflow.steps.iter().enumerate() {
        let (name, pen) = (escaped(&step.name), if is_result(workflow, index) { ", penwidth=2" } else { "" });
        lines.push(format!("  \"{name}\" [label=\"{name}\\n{}\"{pen}];", escaped(&kind(step))));
        for wire in &step.inputs {
            let label = output(workflow, wire).map(|name| format!(" [label=\"{}\"]", escaped(name)));
            let from = escaped(&workflow.steps[wire.from.step].name);
            lines.push(format!("  \"{from}\" -> \"{name}\"{};", label.unwrap_or_default()));
        }
    }
    lines.push("}".into());
    lines
}

/// Nodes are numbered, because a stage may be named like one of Mermaid's keywords.
fn mermaid(workflow: &Workflow) -> Vec<String> {
    let escaped = |text: &str| -> String {
        let is_plain = |letter: char| letter.is_alphanumeric() || " _-.,".contains(letter);
        text.chars()
            .map(|letter| if is_plain(letter) { letter.into() } else { format!("#{};", letter as u32) })
            .collect()
    };
    let mut lines = vec!["flowchart LR".to_owned()];
    for (index, step) in workflow.steps.iter().enumerate() {
        let (open, close) = if is_result(workflow, index) { ("[[", "]]") } else { ("(", ")") };
        lines.push(format!("  s{index}{open}\"{}<br>{}\"{close}", escaped(&step.name), escaped(&kind(step))));
        for wire in &step.inputs {
            let label = output(workflow, wire).map(|name| format!("|\"{}\"|", escaped(name)));
            lines.push(format!("  s{} -->{} s{index}", wire.from.step, label.unwrap_or_default()));
        }
    }
    lines
}

/// The kind, and the axes that the stage adds.
fn kind(step: &Step) -> String {
    match [&step.matrix_axes[..], &step.fans_out].concat().join(", ") {
        axes if axes.is_empty() => step.kind.clone(),
        axes => format!("{} by {axes}", step.kind),
    }
}

/// The output that a wire reads, unless it is the first.
fn output<'a>(workflow: &'a Workflow, wire: &Wire) -> Option<&'a str> {
    (wire.from.port > 0).then(|| &*workflow.steps[wire.from.step].ports.outputs[wire.from.port].name)
}

fn is_result(workflow: &Workflow, step: usize) -> bool {
    workflow.results.iter().any(|entry| entry.output.step == step)
}
