//! What goes on the page. The template escapes every text; only our own SVG goes in as it is.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::Environment;
use minijinja::value::Serde;
use serde::Serialize;

use super::sections::{Figure, section};
use super::view::{Shelf, View};
use crate::base::{Diagnostic, count};
use crate::engine::Evaluation;
use crate::review::lock::{Found, Lock};
use crate::review::results;
use crate::table::{Cell, Column, Rounding};
use crate::workflow::Entry;

const MAX_PANELS: usize = 40;
/// Further panels of a figure are folded away.
const OPEN_PANELS: usize = 2;
const MAX_FINDINGS: usize = 4;
const MAX_ROWS: usize = 500;
const MAX_COLUMNS: usize = 60;

#[derive(Serialize)]
struct Page<'a> {
    title: &'a str,
    file: String,
    version: &'static str,
    seed: u64,
    overrides: &'a [String],
    matches_lock: bool,
    is_private: bool,
    findings: Vec<(&'a str, String)>,
    figures: Vec<Shown<'a>>,
    graph: Option<String>,
    tables: Vec<Listing<'a>>,
    /// What `read` said of each file.
    sources: Vec<(&'a str, String)>,
    lock: Vec<(&'a str, &'a crate::review::lock::Entry)>,
}

#[derive(Serialize)]
struct Shown<'a> {
    stage: &'a str,
    output: String,
    title: &'static str,
    caption: String,
    open: Vec<(String, String)>,
    folded: Vec<(String, String)>,
    omitted: usize,
}

#[derive(Serialize)]
struct Listing<'a> {
    name: &'a str,
    file: String,
    size: String,
    is_cut: bool,
    /// Each name, and its content as an address.
    pictures: Vec<(String, String)>,
    /// Each name, and whether the column holds numbers.
    columns: Vec<(String, bool)>,
    /// Each cell as shown, and exactly where that differs.
    rows: Vec<Vec<(String, Option<String>)>>,
}

/// The whole report. It has no time and no path in it, so equal results give equal bytes.
pub fn html(evaluation: &Evaluation) -> Result<String, Diagnostic> {
    let workflow = &*evaluation.context.workflow;
    let tables = workflow.results.iter().map(|entry| listing(evaluation, entry));
    let tables = tables.collect::<Result<Vec<_>, Diagnostic>>()?;
    let shelf =
        Shelf { evaluation, withheld: workflow.at_or_below(|behaviour| behaviour.private), max_panels: MAX_PANELS };

    // The stages that the author named as results speak, in that order, and then any others that have something to draw.
    let mut order: Vec<usize> = Vec::new();
    let main = workflow.main_result().into_iter().chain(&workflow.results).map(|entry| entry.output.step);
    for index in main.chain(0..workflow.steps.len()) {
        order.extend(
            Some(index).filter(|index| {
                super::sections::KINDS.contains(&&*workflow.steps[*index].kind) && !order.contains(index)
            }),
        );
    }
    // `hamis` draws its dendrogram again, with the pools.
    let redrawn = |index: usize| {
        workflow.steps.iter().filter(|step| step.kind == "hamis").any(|step| {
            let has_pools = !shelf.withheld[index]
                || workflow
                    .results
                    .iter()
                    .any(|entry| workflow.output_name(entry.output) == format!("{}.members", step.name));
            has_pools && step.inputs.iter().any(|wire| wire.name == "merges" && wire.from.step == index)
        })
    };
    order.retain(|&index| !redrawn(index));
    let (mut findings, mut figures) = (Vec::new(), Vec::new());
    for index in order {
        let (name, section) = (workflow.steps[index].name.as_str(), section(View { shelf: &shelf, index })?);
        let more = section.findings.len().saturating_sub(MAX_FINDINGS);
        findings.extend(section.findings.into_iter().take(MAX_FINDINGS).map(|text| (name, text)));
        findings.extend((more > 0).then(|| (name, format!("The tables have {}.", count(more, "more branch")))));
        figures.extend(section.figures.into_iter().map(|figure| shown(name, figure)));
    }

    let lock = Lock::of(evaluation);
    let matches_lock = matches!(Lock::load(&Lock::path(workflow)), Ok(Found::Lock(written)) if lock.stages.iter().all(|(name, entry)| {
        written.stages.get(name).is_some_and(|other| other.recipe.digest == entry.recipe.digest && other.outputs == entry.outputs)
    }));
    let public_sources = workflow
        .steps
        .iter()
        .zip(&evaluation.steps)
        .zip(&shelf.withheld)
        .filter(|((step, _), withheld)| step.any(|b| b.is_source) && !**withheld);
    let sources = public_sources.flat_map(|((step, state), _)| {
        state.notes().into_iter().map(move |(task, note)| {
            (&*step.name, format!("{}: {note}", step.variants[task.variant].behaviour.files.join(", ")))
        })
    });
    let page = Page {
        title: workflow.description.as_deref().unwrap_or(&workflow.name),
        file: workflow.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        version: env!("CARGO_PKG_VERSION"),
        seed: workflow.seed,
        overrides: &workflow.overrides,
        matches_lock,
        is_private: shelf.withheld.contains(&true),
        findings,
        figures,
        graph: super::graph::draw(evaluation).map(|graph| graph.to_svg("The workflow's stages")),
        tables,
        sources: sources.take(MAX_ROWS).collect(),
        lock: workflow
            .steps
            .iter()
            .filter_map(|step| Some((&*step.name, lock.stages.get(&step.name)?)))
            .take(MAX_ROWS)
            .collect(),
    };
    // The name's ending turns HTML escaping on.
    let rendered = Environment::new().render_named_str("page.html", include_str!("page.html"), Serde(&page));
    rendered.map_err(|error| Diagnostic::failure(format!("cannot lay out the report: {error}")))
}

fn shown<'a>(stage: &'a str, Figure { port, title, caption, panels, omitted }: Figure) -> Shown<'a> {
    let mut open: Vec<(String, String)> =
        panels.into_iter().map(|(heading, drawing)| (heading, drawing.to_svg(title))).collect();
    let folded = open.split_off(open.len().min(OPEN_PANELS));
    Shown {
        stage,
        output: port.map_or(stage.to_owned(), |port| format!("{stage}.{port}")),
        title,
        caption,
        open,
        folded,
        omitted,
    }
}

fn listing<'a>(evaluation: &Evaluation, entry: &'a Entry) -> Result<Listing<'a>, Diagnostic> {
    let table = results::listing(evaluation, entry)?;
    let columns = &table.columns()[..table.columns().len().min(MAX_COLUMNS)];
    let rounded: Vec<_> = columns.iter().map(|column| (column, Rounding::of(&column.values))).collect();
    let cell = |(column, rounding): (&Column, Rounding), row| match column.cell(row) {
        cell @ Cell::Number(value) => (rounding.text(value), Some(cell.to_string())),
        cell => (cell.to_string(), None),
    };
    Ok(Listing {
        name: &entry.name,
        pictures: pictures(evaluation, entry)?,
        file: results::file_name(entry),
        size: format!("{}, {}", count(table.rows(), "row"), count(table.columns().len(), "column")),
        is_cut: table.rows() > MAX_ROWS || columns.len() < table.columns().len(),
        columns: columns.iter().map(|column| (column.name.clone(), column.values.is_numeric())).collect(),
        rows: (0..table.rows().min(MAX_ROWS))
            .map(|row| rounded.iter().map(|&column| cell(column, row)).collect())
            .collect(),
    })
}

/// The images among a script's files. In an `img` element, an SVG can run no script and load nothing.
fn pictures(evaluation: &Evaluation, entry: &Entry) -> Result<Vec<(String, String)>, Diagnostic> {
    let media = match results::extension(&evaluation.context.workflow, entry.output) {
        Some("svg") => "svg+xml",
        Some("png") => "png",
        Some("jpg" | "jpeg") => "jpeg",
        _ => return Ok(Vec::new()),
    };
    let files = results::files(evaluation, entry).into_iter().filter_map(|file| Some((file.name, file.made?)));
    let embed = |(name, made)| {
        Ok((
            name,
            format!("data:image/{media};base64,{}", BASE64_STANDARD.encode(results::content(evaluation, &made)?)),
        ))
    };
    files.take(MAX_PANELS).map(embed).collect()
}
