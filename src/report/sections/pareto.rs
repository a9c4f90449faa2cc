//! `pareto`: the treatments' first measure against each of the others, with the front marked.

use super::{Figure, Section};
use crate::base::{Diagnostic, count};
use crate::report::charts::{Point, scatter};
use crate::report::view::{Panel, View, flags, listed, numbers, short_names};

/// Dominated points past this many add nothing to the picture.
const MAX_POINTS: usize = 5000;
const CAPTION: &str = "Numbered points are on the front: no other treatment is at least as good on every measure and better on one. \
                       With more than two measures, a point may owe its place to one that a panel does not show.";

pub fn section(view: View) -> Result<Section, Diagnostic> {
    let directed = |parameter, better| {
        view.parameter(parameter).into_iter().map(move |name| (format!("{name} ({better} is better)"), name))
    };
    let measures: Vec<(String, String)> = directed("maximize", "higher").chain(directed("minimize", "lower")).collect();
    let (all, over) = (view.panels("all")?, &view.step().over);
    let has_all = !all.is_empty();
    let panels = if has_all { all } else { view.panels("front")? };
    let on_front = |panel: &Panel| if has_all { flags(&panel.table, "front") } else { vec![true; panel.table.rows()] };

    let finding = |panel: &Panel| {
        let names = short_names(&panel.table, over).into_iter().zip(on_front(panel));
        let front: Vec<String> = names.filter_map(|(name, is_on)| is_on.then_some(name)).collect();
        let among = if has_all {
            format!("{} of {}", front.len(), count(panel.table.rows(), "treatment"))
        } else {
            count(front.len(), "treatment")
        };
        let measures: Vec<String> = measures.iter().map(|(_, name)| name.clone()).collect();
        panel.titled(&format!("The Pareto front on {} has {among}: {}.", listed(&measures, 6), listed(&front, 4)))
    };
    // The last measure comes first: it is usually the cost, against which the trade-off is plainest.
    let others = || measures.iter().skip(usize::from(measures.len() > 1)).rev();
    let plots: Vec<_> = panels.iter().flat_map(|panel| others().map(move |other| (panel, other))).collect();
    let figure = Figure::of(view, "Pareto plot", CAPTION, &plots, |(panel, (x_title, x))| {
        let (table, (y_title, y)) = (&panel.table, &measures[0]);
        let values = numbers(table, x).into_iter().zip(numbers(table, y)).zip(on_front(panel));
        let points = short_names(table, over).into_iter().zip(values).map(|(name, ((x, y), is_marked))| Point {
            name,
            x,
            y,
            is_marked,
        });
        let mut points: Vec<Point> = points.collect();
        points.sort_by(|a, b| b.is_marked.cmp(&a.is_marked).then(b.y.total_cmp(&a.y)));
        points.truncate(MAX_POINTS);
        (panel.titled(&format!("{y} against {x}")), scatter(&points, x_title, y_title))
    });
    Ok(Section { findings: panels.iter().map(finding).collect(), figures: vec![figure] })
}
