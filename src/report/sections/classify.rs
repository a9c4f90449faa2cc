//! `classify`: a heat map of accuracy, and confusion matrices.

use super::{Figure, Section};
use crate::base::Diagnostic;
use crate::report::charts::HeatMap;
use crate::report::svg::Drawing;
use crate::report::view::{Panel, View, falling, flags, listed, numbers, short_names};
use crate::table::{Label, Table};

const MAX_ROWS: usize = 200;
const MAX_COLUMNS: usize = 40;

pub fn section(view: View) -> Result<Section, Diagnostic> {
    let axes = &view.step().axes;
    let metrics = view.table("metrics")?.filter(|metrics| metrics.rows() > 0);
    let mut section = Section::default();
    let mut confusions = view.panels("confusion")?;
    if let Some(metrics) = &metrics {
        section.findings.push(finding(view, metrics)?);
        if let Some((across, down)) = axes.split_last() {
            let in_sample = if flags(metrics, "in_sample").contains(&true) {
                " These are in-sample scores, and so too good."
            } else {
                ""
            };
            let caption =
                format!("Accuracy, with the best rows first. Darker is higher, within this figure's range.{in_sample}");
            let drawing = heat_map(metrics, down, across)?;
            section.figures.push(Figure::of(view, "Accuracy", caption, &[()], |()| (String::new(), drawing.clone())));
        }
        if confusions.len() == metrics.rows() {
            let mut named: Vec<_> = confusions
                .into_iter()
                .zip(short_names(metrics, axes))
                .map(|(panel, name)| Some(Panel { name, ..panel }))
                .collect();
            confusions =
                falling(&numbers(metrics, "accuracy")).into_iter().filter_map(|row| named[row].take()).collect();
        }
    }
    confusions.retain(|panel| panel.table.rows() <= MAX_COLUMNS * MAX_COLUMNS);
    let caption = "Counts of rows, with the most accurate model first. The shade is the share of the actual class.";
    let heading = |panel: &Panel| if axes.is_empty() { String::new() } else { panel.name.clone() };
    let figure =
        Figure::of(view, "Confusion matrices", caption, &confusions, |panel| (heading(panel), confusion(&panel.table)));
    section.figures.push(Figure { port: Some("confusion"), ..figure });
    Ok(section)
}

fn finding(view: View, metrics: &Table) -> Result<String, Diagnostic> {
    let (axes, accuracy) = (&view.step().axes, numbers(metrics, "accuracy"));
    let steps = &view.shelf.evaluation.context.workflow.steps;
    // Scores on different data do not compete.
    let tells_data_apart = |axis: &String| {
        steps.iter().any(|step| {
            (step.inputs.is_empty() && step.matrix_axes.contains(axis))
                || (step.fans_out.contains(axis) && !step.any(|b| b.holds_out))
        })
    };
    let mut text = match axes.last() {
        None => format!("Accuracy is {:.3}, and the AUC {:.3}.", accuracy[0], numbers(metrics, "auc")[0]),
        Some(axis) => {
            let (groups, names) = (metrics.groups([axis])?, short_names(metrics, std::slice::from_ref(axis)));
            let means: Vec<f64> =
                groups.rows.iter().map(|rows| mean(rows.iter().map(|&row| accuracy[row as usize]))).collect();
            let each: Vec<String> = falling(&means)
                .iter()
                .map(|&group| format!("{} {:.3}", names[groups.rows[group][0] as usize], means[group]))
                .collect();
            format!("{} by {axis}: {}.", if axes.len() > 1 { "Mean accuracy" } else { "Accuracy" }, listed(&each, 6))
        }
    };
    if axes.len() > 1 && !axes.iter().any(tells_data_apart) {
        let best = falling(&accuracy)[0];
        text += &format!(
            " The best of {} scores is {:.3}, by {}; the best of many is itself optimistic.",
            metrics.rows(),
            accuracy[best],
            short_names(metrics, axes)[best]
        );
    }
    if flags(metrics, "in_sample").contains(&true) {
        text += " The scored rows helped to choose the columns or cuts, so these scores are too good.";
    }
    Ok(text)
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.filter(|value| !value.is_nan()).fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn heat_map(metrics: &Table, down: &[String], across: &String) -> Result<Drawing, Diagnostic> {
    let (rows, columns, accuracy) = (metrics.groups(down)?, metrics.groups([across])?, numbers(metrics, "accuracy"));
    let (low, high) = accuracy
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)));
    let means: Vec<f64> = rows.rows.iter().map(|rows| mean(rows.iter().map(|&row| accuracy[row as usize]))).collect();
    let shown: Vec<&Vec<u32>> = falling(&means).into_iter().take(MAX_ROWS).map(|group| &rows.rows[group]).collect();
    let width = columns.len().min(MAX_COLUMNS);
    let mut cells = vec![None; shown.len() * width];
    for (line, row) in
        shown.iter().enumerate().flat_map(|(line, rows)| rows.iter().map(move |&row| (line, row as usize)))
    {
        let (column, value) = (columns.of_row[row] as usize, accuracy[row]);
        if column < width && !value.is_nan() {
            cells[line * width + column] =
                Some((if high > low { (value - low) / (high - low) } else { 0.5 }, format!("{value:.3}")));
        }
    }
    let (row_names, column_names) = (short_names(metrics, down), short_names(metrics, std::slice::from_ref(across)));
    let part = |shown: usize, all: usize| if shown < all { format!(" ({shown} of {all})") } else { String::new() };
    let map = HeatMap {
        row_title: &(down.join(" / ") + &part(shown.len(), rows.len())),
        column_title: &(across.clone() + &part(width, columns.len())),
        rows: shown
            .iter()
            .map(|rows| if down.is_empty() { "accuracy".into() } else { row_names[rows[0] as usize].clone() })
            .collect(),
        columns: columns.rows[..width].iter().map(|rows| column_names[rows[0] as usize].clone()).collect(),
        cells,
    };
    Ok(map.draw())
}

/// The table has a row for each pair of classes, by actual class.
fn confusion(table: &Table) -> Drawing {
    let (size, counts) = (table.rows().isqrt(), numbers(table, "count"));
    let classes: Vec<String> = table
        .find("predicted")
        .iter()
        .flat_map(|column| column.values.cells())
        .take(size)
        .map(|cell| Label::from(cell).to_string())
        .collect();
    let cells = counts.chunks(size).flat_map(|row| {
        let total = row.iter().sum::<f64>().max(1.0);
        row.iter().map(move |count| Some((count / total, count.to_string())))
    });
    HeatMap {
        row_title: "actual",
        column_title: "predicted",
        rows: classes.clone(),
        columns: classes,
        cells: cells.collect(),
    }
    .draw()
}
