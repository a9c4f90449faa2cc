//! The workflow's stages as boxes, from left to right.

use super::svg::{ACCENT, Drawing, Font, MUTED, ROW, RULE, clip, text_width};
use crate::engine::Evaluation;

/// A larger graph is no picture.
const MAX_STAGES: usize = 100;
const HEIGHT: f64 = 2.0 * ROW + 4.0;
const GAP: (f64, f64) = (30.0, 26.0);

pub fn draw(evaluation: &Evaluation) -> Option<Drawing> {
    let workflow = &evaluation.context.workflow;
    if workflow.steps.len() > MAX_STAGES {
        return None;
    }
    let label = |index: usize| {
        let (step, tasks) = (&workflow.steps[index], evaluation.steps[index].tasks.len());
        (clip(&step.name, 24), clip(&step.kind, 24) + &if tasks > 1 { format!(" × {tasks}") } else { String::new() })
    };
    // A stage stands one column after its last input, in the first free row from that input's on.
    let mut places: Vec<(usize, usize)> = Vec::new();
    let mut widths: Vec<f64> = Vec::new();
    for (index, step) in workflow.steps.iter().enumerate() {
        let (column, from_row) = step
            .inputs
            .iter()
            .map(|wire| places[wire.from.step])
            .max()
            .map_or((0, 0), |(column, row)| (column + 1, row));
        places.push((column, (from_row..).find(|&row| !places.contains(&(column, row))).unwrap_or(0)));
        widths.resize(widths.len().max(column + 1), 0.0);
        let (name, kind) = label(index);
        widths[column] = widths[column].max(text_width(&name).max(text_width(&kind)) + 18.0);
    }
    let corner = |(column, row): (usize, usize)| {
        (widths[..column].iter().map(|width| width + GAP.0).sum::<f64>(), GAP.1 + row as f64 * (HEIGHT + GAP.1))
    };

    let mut drawing = Drawing::default();
    for (step, &place) in workflow.steps.iter().zip(&places) {
        for from in step.inputs.iter().map(|wire| places[wire.from.step]) {
            let ((from_x, from_y), (x, y)) = (corner(from), corner(place));
            // An edge along a row arches over the boxes between its ends.
            let lift = if place.0 > from.0 + 1 && place.1 == from.1 { HEIGHT + 8.0 } else { 0.0 };
            drawing.curve((from_x + widths[from.0], from_y + HEIGHT / 2.0), (x, y + HEIGHT / 2.0), lift);
        }
    }
    for (index, &place) in places.iter().enumerate() {
        let ((x, y), width, (name, kind)) = (corner(place), widths[place.0], label(index));
        let is_result = workflow.results.iter().any(|entry| entry.output.step == index);
        drawing.rectangle(
            (x, y),
            (width, HEIGHT),
            if is_result { "#e8f2f9" } else { "#fff" },
            if is_result { ACCENT } else { RULE },
        );
        drawing.text((x + width / 2.0, y + 12.0), Font::MIDDLE.bold_if(true), &name);
        drawing.text((x + width / 2.0, y + 28.0), Font::MIDDLE.coloured(MUTED), &kind);
    }
    Some(drawing)
}
