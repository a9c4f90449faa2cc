//! The report, one HTML page that needs no network, and its figures by themselves as SVG.

mod charts;
mod graph;
mod page;
mod sections;
mod svg;
mod view;

use crate::base::Diagnostic;
use crate::engine::Evaluation;
use crate::workflow::{OutputId, Workflow};
pub use page::html;
use svg::{Drawing, Font, MUTED, ROW};
use view::{Shelf, View};

const MAX_PANELS: usize = 400;

/// Fails unless the output's stage is of a kind that has a figure.
pub fn check_has_figure(workflow: &Workflow, output: OutputId) -> Result<(), Diagnostic> {
    let step = &workflow.steps[output.step];
    if sections::KINDS.contains(&step.kind.as_str()) {
        return Ok(());
    }
    Err(Diagnostic::usage(format!("`{}` has no figure", step.name))
        .help(format!("these kinds have one: `{}`", sections::KINDS.join("`, `"))))
}

/// An output's figure as an SVG document, with its panels one below the other.
pub fn svg(evaluation: &Evaluation, output: OutputId) -> Result<String, Diagnostic> {
    let steps = &evaluation.context.workflow.steps;
    let shelf = Shelf { evaluation, withheld: vec![false; steps.len()], max_panels: MAX_PANELS };
    let figures = sections::section(View { shelf: &shelf, index: output.step })?.figures;
    let port = &*steps[output.step].ports.outputs[output.port].name;
    let Some(figure) = figures.iter().find(|figure| figure.port == Some(port)).or(figures.first()) else {
        evaluation.table(output)?;
        return Err(Diagnostic::failure(format!("`{}` has nothing to draw", steps[output.step].name)));
    };
    let mut sheet = Drawing::default();
    for (heading, drawing) in &figure.panels {
        let mut top = if sheet.height > 0.0 { sheet.height + ROW } else { 0.0 };
        if !heading.is_empty() {
            sheet.text((0.0, top + ROW / 2.0), Font::START.bold_if(true), heading);
            top += ROW + 4.0;
        }
        sheet.place((0.0, top), drawing);
    }
    if figure.omitted > 0 {
        sheet.text((0.0, sheet.height + ROW), Font::START.coloured(MUTED), &format!("and {} more", figure.omitted));
    }
    Ok(sheet.to_svg(figure.title))
}
