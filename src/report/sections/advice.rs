//! `recommend`: each client's actions, and what each is expected to gain.

use super::{Figure, Section};
use crate::base::{Diagnostic, count};
use crate::report::charts::{Bar, bars};
use crate::report::svg::clip;
use crate::report::view::{Panel, View, falling, numbers, short_names, texts};

const MAX_ACTIONS: usize = 20;
const LINE: usize = 76;
const CAPTION: &str = "The NPS points that each action would gain if the customers whom it covers came to answer like those who already \
                       rate so. These are associations, not proven causes. Actions overlap, so do not add them up.";

pub fn section(view: View) -> Result<Section, Diagnostic> {
    let (panels, axes) = (view.panels("actions")?, &view.step().axes);
    let gains = |panel: &Panel| numbers(&panel.table, "nps_gain").iter().map(|gain| 100.0 * gain).collect::<Vec<f64>>();
    let best: Vec<f64> = panels.iter().map(|panel| gains(panel)[0]).collect();
    let panels: Vec<&Panel> = falling(&best).into_iter().map(|panel| &panels[panel]).collect();
    let name =
        |panel: &Panel| if axes.is_empty() { String::new() } else { short_names(&panel.table, axes).swap_remove(0) };

    let mut findings = Vec::new();
    if let Some(first) = panels.first() {
        let (action, gain) = (texts(&first.table, "action").swap_remove(0), gains(first)[0]);
        let all = view.shelf.evaluation.steps[view.index].tasks.len();
        let lead = if axes.is_empty() {
            "The largest expected gain is".into()
        } else {
            format!(
                "There is advice for {} of {}. The largest expected gain is for {},",
                panels.len(),
                count(all, "client"),
                name(first)
            )
        };
        findings.push(format!("{lead} {gain:+.1} NPS points: {action}"));
    } else if view.table("actions")?.is_some() {
        findings.push("No action passes the thresholds.".into());
    }
    let largest = best.iter().copied().fold(0.0, f64::max);
    let figure = Figure::of(view, "Advice", CAPTION, &panels, |panel| {
        let actions = texts(&panel.table, "action").into_iter().zip(gains(panel)).zip(numbers(&panel.table, "rows"));
        let bar = |((action, value), rows): ((String, f64), f64)| Bar {
            label: textwrap::wrap(&clip(&action, 4 * LINE), LINE).into_iter().map(String::from).collect(),
            value,
            remark: format!("{value:+.1}, for {}", count(rows as usize, "customer")),
        };
        (
            name(panel),
            bars(&actions.take(MAX_ACTIONS).map(bar).collect::<Vec<_>>(), largest, "expected gain in NPS points"),
        )
    });
    Ok(Section { findings, figures: vec![figure] })
}
