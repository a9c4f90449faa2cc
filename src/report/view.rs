//! A stage's tables as the figures and findings read them.

use crate::base::Diagnostic;
use crate::engine::Evaluation;
use crate::table::{Cell, Label, Table};
use crate::workflow::{OutputId, Step};

/// The tables that may be shown.
pub struct Shelf<'a> {
    pub evaluation: &'a Evaluation,
    /// For each step, whether only its `results` may be shown.
    pub withheld: Vec<bool>,
    /// The most panels that one figure has.
    pub max_panels: usize,
}

/// One stage on a shelf.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub shelf: &'a Shelf<'a>,
    pub index: usize,
}

/// The rows of one branch of an output.
pub struct Panel {
    /// `dataset=wine`; empty where there are no axes.
    pub name: String,
    pub table: Table,
}

impl<'a> View<'a> {
    pub fn step(&self) -> &'a Step {
        &self.shelf.evaluation.context.workflow.steps[self.index]
    }

    /// The stage that feeds an input.
    pub fn input(&self, name: &str) -> Option<Self> {
        self.step().inputs.iter().find(|wire| wire.name == name).map(|wire| Self { index: wire.from.step, ..*self })
    }

    /// An output with all its branches stacked, unless it is private or has not been computed.
    pub fn table(&self, port: &str) -> Result<Option<Table>, Diagnostic> {
        let Shelf { evaluation, withheld, .. } = self.shelf;
        let Some(port) = self.step().ports.outputs.iter().position(|output| output.name == port) else {
            return Ok(None);
        };
        let output = OutputId { step: self.index, port };
        let is_result = evaluation.context.workflow.results.iter().any(|entry| entry.output == output);
        let may_show = evaluation.steps[self.index].is_complete() && (is_result || !withheld[self.index]);
        may_show.then(|| evaluation.table(output)).transpose()
    }

    /// An output's rows for each of the stage's tasks.
    pub fn panels(&self, port: &str) -> Result<Vec<Panel>, Diagnostic> {
        self.table(port)?.map_or(Ok(Vec::new()), |table| split(&table, &self.step().axes))
    }

    /// The names that a parameter lists, in the stage's first branch.
    pub fn parameter(&self, name: &str) -> Vec<String> {
        self.step().variants[0].parameters.get(name).and_then(|names| names.parse().ok()).unwrap_or_default()
    }
}

/// The table's rows for each value of these columns.
pub fn split(table: &Table, by: &[String]) -> Result<Vec<Panel>, Diagnostic> {
    if table.rows() == 0 {
        return Ok(Vec::new());
    }
    let groups = table.groups(by)?;
    let name = |group| if by.is_empty() { String::new() } else { groups.describe(group) };
    Ok(groups
        .rows
        .iter()
        .enumerate()
        .map(|(group, rows)| Panel { name: name(group), table: table.take(rows) })
        .collect())
}

/// The table of the panel with this name.
pub fn find<'a>(panels: &'a [Panel], name: &str) -> Option<&'a Table> {
    panels.iter().find(|panel| panel.name == name).map(|panel| &panel.table)
}

impl Panel {
    /// `text`, led by the panel's name if it has one.
    pub fn titled(&self, text: &str) -> String {
        if self.name.is_empty() { text.to_owned() } else { format!("{}: {text}", self.name) }
    }
}

/// A column as numbers, with NaN for anything else and for an absent column.
pub fn numbers(table: &Table, name: &str) -> Vec<f64> {
    cells(table, name, |cell| cell.number().unwrap_or(f64::NAN))
}

pub fn texts(table: &Table, name: &str) -> Vec<String> {
    cells(table, name, |cell| cell.to_string())
}

pub fn flags(table: &Table, name: &str) -> Vec<bool> {
    cells(table, name, |cell| cell == Cell::Boolean(true))
}

fn cells<T>(table: &Table, name: &str, convert: impl Fn(Cell) -> T) -> Vec<T> {
    let column = table.find(name);
    (0..table.rows()).map(|row| convert(column.map_or(Cell::Missing, |column| column.cell(row)))).collect()
}

/// A name for each row from these columns: `genetic / wrapper / forest`. A choice's settings are left out where its
/// name alone tells it from the others.
pub fn short_names(table: &Table, columns: &[String]) -> Vec<String> {
    let mut names = vec![Vec::new(); table.rows()];
    for column in columns.iter().filter_map(|name| table.find(name)) {
        let levels = column.values.as_categories().1;
        let bare = |text: &str| {
            text.split_once('(').filter(|(_, rest)| rest.contains('=')).map_or(text, |(name, _)| name).to_owned()
        };
        let mut uses = rustc_hash::FxHashMap::<String, usize>::default();
        levels.iter().for_each(|level| *uses.entry(bare(level)).or_default() += 1);
        for (name, cell) in names.iter_mut().zip(column.values.cells()) {
            name.extend(Label::from(cell).text().map(|text| match cell {
                Cell::Text(_) if uses.get(&bare(text)) == Some(&1) => bare(text),
                Cell::Text(_) => text.to_owned(),
                _ => format!("{} {text}", column.name),
            }));
        }
    }
    names.into_iter().map(|parts| if parts.is_empty() { "all".into() } else { parts.join(" / ") }).collect()
}

/// "a, b and c", or "a, b, c and 4 more" past the limit.
pub fn listed(items: &[String], limit: usize) -> String {
    match items {
        [] => "none".into(),
        [only] => only.clone(),
        _ if items.len() > limit + 1 => format!("{} and {} more", items[..limit].join(", "), items.len() - limit),
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}

/// Row numbers by falling value, with NaN last and ties in their order.
pub fn falling(values: &[f64]) -> Vec<usize> {
    let key = |row: usize| if values[row].is_nan() { f64::NEG_INFINITY } else { values[row] };
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| key(b).total_cmp(&key(a)));
    order
}
