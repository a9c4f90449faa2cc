//! Delimited text, as people and programs save it.

pub(super) mod fields;
mod foot;
mod layout;
mod scan;

use rayon::prelude::*;

use super::gaps::{self, Markers};
use super::infer::{self, Habits, Spelled};
use super::source::{self, Stop, Window};
use super::words::Words;
use super::{Decimal, Notes, Options, Type, number};
use crate::base::{Diagnostic, count};
use crate::table::{Column, Role, Table, columns_per_job, limits, spelling};
use fields::BadQuote;
use layout::Layout;
use scan::{Gathered, Mode, Plan, Scan};

/// The start of a file that its layout is found from.
pub const HEAD_BYTES: usize = 1 << 16;

/// Where the text comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    File,
    /// A sheet spelled out as text, whose places are rows.
    Sheet,
    /// A program's output, whose text is taken as it is.
    Program,
}

/// Reads the text in `window`. If a column stops being numbers half way, `reopen` gives the text again.
pub fn read<'a>(
    mut window: Window<'a>,
    reopen: &dyn Fn() -> Result<Window<'a>, Stop>,
    origin: Origin,
    options: &Options,
    notes: &mut Notes,
) -> Result<Table, Stop> {
    let spelled = if origin == Origin::Program { Spelled::InQuotes } else { Spelled::ByPeople };
    let layout = find_layout(&mut window, spelled, options)?;
    let names = options.match_names(column_names(&layout))?;
    let mut plan = plan(&layout, &names, origin, options);
    let (data_start, lines_before) = layout.data_start;
    let mut scan = loop {
        window.advance(data_start);
        let scan = scan::scan(&mut window, &plan, lines_before + 1)?;
        if !scan.columns.iter().any(|column| matches!(column, Gathered::NotNumbers)) {
            break scan;
        }
        for (mode, column) in plan.modes.iter_mut().zip(scan.columns) {
            if matches!(column, Gathered::NotNumbers) {
                *mode = Mode::Words;
            }
        }
        window = reopen()?;
        if window.lines(data_start + 1)?.0.len() < data_start {
            return Err(Diagnostic::failure("the file changed while it was read").into());
        }
    };
    drop(window);

    let unit = if origin == Origin::Sheet { "row" } else { "line" };
    if layout.titles > 0 {
        notes.on_file(format!(
            "left out {} above the column names; `header` says where those are",
            count(layout.titles, unit)
        ));
    }
    if origin != Origin::Program
        && let dropped @ 1.. = foot::drop_notes(&mut scan)
    {
        let first = scan.lines.of(scan.rows);
        notes.on_file(format!("left out {} under the table, from {unit} {first}", count(dropped, "note")));
    }
    if origin != Origin::Program && foot::drop_totals(&mut scan) {
        notes.on_file(format!("left out {unit} {}, which holds totals", scan.lines.of(scan.rows)));
    }
    let Scan { rows, columns, lines } = scan;
    let decimal = plan.decimal.or_else(|| decimal_of_words(&columns));
    if decimal == Some(Decimal::Comma) && options.decimal.is_none() {
        notes.on_file("numbers have decimal commas");
    }
    let mut habits = Habits {
        options,
        decimal: decimal.or((layout.separator == b',').then_some(Decimal::Point)),
        groups_with_points: layout.separator == b';',
        quotes_all_text: layout.quotes_all_text,
        spelled,
        gap_markers: Markers::default(),
        place: &|row| format!("{unit} {}", lines.of(row)),
    };
    habits.gap_markers = gap_markers(&columns, &habits);
    let columns = typed_columns(columns, &names, rows, &habits, notes)?;
    let columns = columns.into_iter().filter_map(|(at, column)| match layout.names[at].is_empty() {
        true => unnamed(at, column, options, notes),
        false => Some(column),
    });
    Ok(Table { rows, ..Table::default() }.with_columns(columns.collect())?)
}

fn find_layout(window: &mut Window, spelled: Spelled, options: &Options) -> Result<Layout, Stop> {
    let mut length = HEAD_BYTES;
    loop {
        let (text, is_all) = window.lines(length)?;
        let is_longest = length >= limits::MAX_ROW_BYTES;
        let least_rows = if is_all {
            0
        } else if is_longest {
            1
        } else {
            10
        };
        match layout::find(text, least_rows, spelled, options)? {
            Some(layout) => return Ok(layout),
            None if is_longest => return Err(source::too_long(1).into()),
            None => length *= 4,
        }
    }
}

fn column_names(layout: &Layout) -> Vec<String> {
    let name = |(at, name): (usize, &String)| if name.is_empty() { layout::default_name(at) } else { name.clone() };
    layout.names.iter().enumerate().map(name).collect()
}

fn plan(layout: &Layout, names: &[String], origin: Origin, options: &Options) -> Plan {
    let decimal = options.decimal.or_else(|| number::likeliest_decimal(layout.sample.iter().flatten()));
    // Between commas, a bare `1.234` has a decimal point even if a decimal comma turns up in quotes.
    let decimal = decimal.or((layout.separator == b',').then_some(Decimal::Point));
    let mode = |(at, name): (usize, &String)| {
        let cells = layout.sample.iter().filter_map(|row| row.get(at));
        let is_gap = |cell: &&String| spelling::marker(cell).is_some_and(|m| origin != Origin::Program || m == 0);
        let mut known = cells.filter(|cell| !is_gap(cell)).peekable();
        let looks_numeric = known.peek().is_some() && known.all(|cell| scan::plain_number(cell, decimal).is_some());
        match options.types.get(name) {
            _ if !options.wants(name) => Mode::Skip,
            None | Some(Type::Number) if looks_numeric => Mode::Numbers,
            _ => Mode::Words,
        }
    };
    Plan {
        separator: layout.separator,
        decimal,
        modes: names.iter().enumerate().map(mode).collect(),
        width: layout.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1),
        origin,
    }
}

fn decimal_of_words(columns: &[Gathered<Words>]) -> Option<Decimal> {
    let words =
        columns.iter().filter_map(|column| if let Gathered::Words(words) = column { Some(words) } else { None });
    number::likeliest_decimal(words.flat_map(|words| words.spellings().take(1000).map(fields::content)))
}

/// The markers that stand among numbers anywhere in the file.
fn gap_markers(columns: &[Gathered<Words>], habits: &Habits) -> Markers {
    let markers = columns.iter().map(|column| match column {
        Gathered::Numbers(_, markers) => *markers,
        Gathered::Words(words) => gaps::among_numbers(words, habits),
        _ => Markers::default(),
    });
    markers.fold(Markers::default(), Markers::union)
}

/// The columns that were gathered, each with its position.
fn typed_columns(
    gathered: Vec<Gathered<Words>>,
    names: &[String],
    rows: usize,
    habits: &Habits,
    notes: &mut Notes,
) -> Result<Vec<(usize, Column)>, Diagnostic> {
    let typed: Vec<_> = (gathered.into_par_iter().zip(names).enumerate())
        .with_min_len(columns_per_job(rows))
        .filter_map(|(at, (column, name))| match column {
            Gathered::Numbers(numbers, markers) => Some((at, Ok(infer::from_numbers(name, numbers, markers, habits)))),
            Gathered::Words(words) => Some((at, infer::from_words(name, &words, habits))),
            Gathered::Skipped | Gathered::NotNumbers => None,
        })
        .collect();
    typed.into_iter().map(|(at, typed)| Ok((at, typed?.noted(notes)))).collect()
}

/// A column without a name is left out if it is empty. The first is the row names of R or pandas.
fn unnamed(at: usize, column: Column, options: &Options, notes: &mut Notes) -> Option<Column> {
    if column.values.gaps() == column.values.len() {
        return None;
    }
    if at > 0 || options.types.contains_key(&column.name) {
        notes.on_column(&column.name, "the file gives it no name");
        return Some(column);
    }
    notes.on_column(&column.name, "it has no name and is taken for row labels, which are not learned from");
    Some(column.with_role(Role::Aside))
}

fn bad_quote(quote: BadQuote, line: usize) -> Diagnostic {
    Diagnostic::failure(match quote {
        BadQuote::Open => format!("line {line} opens a quote that is never closed"),
        BadQuote::Stray => format!("line {line} opens a quote that only a quote in a later row closes"),
    })
    .help("close it; to have a `\"` in a cell, put the cell in quotes and double it")
}
