//! `frequency`: how often each column was selected.

use super::{Figure, Section};
use crate::base::Diagnostic;
use crate::report::charts::{Bar, LABEL_LIMIT, bars};
use crate::report::svg::clip;
use crate::report::view::{Panel, View, find, listed, numbers, texts};

const MAX_COLUMNS: usize = 25;

pub fn section(view: View) -> Result<Section, Diagnostic> {
    let (panels, stabilities) = (view.panels("counts")?, view.panels("stability")?);
    let chosen = |panel: &Panel| {
        let rows = texts(&panel.table, "column")
            .into_iter()
            .zip(numbers(&panel.table, "share"))
            .zip(numbers(&panel.table, "count"));
        rows.filter(|(_, count)| *count > 0.0)
            .map(|((name, share), count)| (name, 100.0 * share, count))
            .collect::<Vec<_>>()
    };
    let finding = |panel: &Panel| {
        let top: Vec<String> =
            chosen(panel).iter().take(5).map(|(name, share, _)| format!("{name} ({share:.0}%)")).collect();
        let stability = find(&stabilities, &panel.name)
            .map(|table| (numbers(table, "stability")[0], numbers(table, "selections")[0]));
        let stability = stability.filter(|(index, _)| index.is_finite()).map(|(index, selections)| {
            format!(
                " The {selections} selections have a stability of {index:.2}, where 1 is identical and 0 is chance."
            )
        });
        panel.titled(&format!("Selected most often: {}.{}", listed(&top, 5), stability.unwrap_or_default()))
    };
    let caption = format!("The share of the selections that include each column, for up to {MAX_COLUMNS} columns.");
    let figure = Figure::of(view, "Column frequencies", caption, &panels, |panel| {
        let bar = |(name, value, count): (String, f64, f64)| Bar {
            label: vec![clip(&name, LABEL_LIMIT)],
            value,
            remark: count.to_string(),
        };
        (
            panel.name.clone(),
            bars(&chosen(panel).into_iter().take(MAX_COLUMNS).map(bar).collect::<Vec<_>>(), 100.0, "% of selections"),
        )
    });
    Ok(Section { findings: panels.iter().map(finding).collect(), figures: vec![figure] })
}
