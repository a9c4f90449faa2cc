//! One pass over the rows of a file, in parallel, holding only a few blocks of its text at a time.
//!
//! Blocks are cut at line breaks that seem to lie outside quotes. If one did not, the block before it stops short,
//! and the blocks after it are read again from there.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Origin;
use super::fields::{BadQuote, Fields, is_quoted};
use crate::base::{Diagnostic, count};
use crate::table::read::gaps::Markers;
use crate::table::read::notes::quote;
use crate::table::read::source::{self, Stop, Window, line_end};
use crate::table::read::words::Words;
use crate::table::read::{Decimal, number};
use crate::table::{limits, spelling};

/// How a column is gathered. Words suit any column; numbers are quicker and give the same table where they fit.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Skip,
    Numbers,
    Words,
}

pub enum Gathered<W> {
    Skipped,
    Numbers(Vec<f64>, Markers),
    /// It was gathered as numbers until something else came.
    NotNumbers,
    Words(W),
}

pub struct Plan {
    pub separator: u8,
    /// `None` while no cell has told, so that only whole numbers are safe to gather as numbers.
    pub decimal: Option<Decimal>,
    pub modes: Vec<Mode>,
    /// The cells that a row must have; columns after them have no name.
    pub width: usize,
    pub origin: Origin,
}

pub struct Scan {
    pub rows: usize,
    pub columns: Vec<Gathered<Words>>,
    pub lines: Lines,
}

/// The line that each row starts on, kept only where it is not the one after the last row's.
#[derive(Default)]
pub struct Lines(Vec<(usize, usize)>);

impl Lines {
    fn push(&mut self, row: usize, line: usize) {
        if self.0.last().is_none_or(|&(last_row, last_line)| last_line + (row - last_row) != line) {
            self.0.push((row, line));
        }
    }

    pub fn of(&self, row: usize) -> usize {
        let known = self.0[..self.0.partition_point(|&(start, _)| start <= row)].last();
        known.map_or(row, |(start, line)| line + (row - start))
    }
}

/// Reads the rest of the window, whose first line has the number `line`.
pub fn scan(window: &mut Window, plan: &Plan, mut line: usize) -> Result<Scan, Stop> {
    let columns = plan.modes.iter().map(|mode| Gathered::new(*mode, 0)).collect();
    let mut scan = Scan { rows: 0, columns, lines: Lines::default() };
    let mut block_bytes = source::block_bytes(plan.width);
    loop {
        let (text, is_last) = window.lines(source::wave_bytes(block_bytes))?;
        let texts = cut(text, block_bytes);
        let parsed: Vec<Block> = texts.par_iter().map(|text| Block::parse(text, plan)).collect();
        let (mut blocks, mut length) = (Vec::new(), 0);
        for (block, block_text) in parsed.into_iter().zip(&texts) {
            let ends_file = is_last && length + block_text.len() == text.len();
            for &(row, offset) in &block.lines.0 {
                scan.lines.push(scan.rows + row, line + offset);
            }
            (scan.rows, line, length) = (scan.rows + block.rows, line + block.line_count, length + block.length);
            blocks.push(block.columns);
            match block.fault {
                None => {}
                Some(Fault::Quote(BadQuote::Open)) if !ends_file => break,
                Some(Fault::Quote(quote)) => return Err(super::bad_quote(quote, line).into()),
                Some(Fault::Ragged) => return Err(ragged(&text[length..], plan, line).into()),
            }
        }
        limits::check_shape(scan.rows, 0)?;
        let per_job = 1 + plan.modes.len() * 100_000 / (length + 1);
        scan.columns.par_iter_mut().enumerate().with_min_len(per_job).for_each(|(at, column)| {
            blocks.iter().for_each(|block| column.append(&block[at]));
        });
        if is_last && length == text.len() {
            return Ok(scan);
        }
        window.advance(length);
        block_bytes = match length {
            0 if block_bytes >= limits::MAX_ROW_BYTES => return Err(source::too_long(line).into()),
            0 => 2 * block_bytes,
            _ => source::block_bytes(plan.width),
        };
    }
}

/// Pieces of about `size` bytes that end with a line and, if one is near, after an even number of quotes.
fn cut(mut text: &str, size: usize) -> Vec<&str> {
    let mut blocks = Vec::new();
    while !text.is_empty() {
        let bytes = text.as_bytes();
        let quotes = |from, to| memchr::memchr_iter(b'"', &bytes[from..to]).count();
        let mut end = line_end(bytes, size);
        let mut is_open = end < bytes.len() && quotes(0, end) % 2 == 1;
        while is_open && end < bytes.len().min(size + size / 16) {
            let next = line_end(bytes, end);
            (is_open, end) = (quotes(end, next) % 2 == 0, next);
        }
        blocks.push(&text[..end]);
        text = &text[end..];
    }
    blocks
}

fn ragged(text: &str, plan: &Plan, line: usize) -> Diagnostic {
    let cells = Fields::new(text, plan.separator).row().map_or(0, |row| row.len());
    let advice = match cells > plan.width {
        true => "put a cell that holds the separator in double quotes",
        false if cells == 1 => "delete the line if it is a note; else give it a cell for each column",
        false => "give the row a cell for each column; it may be empty",
    };
    let (cells, columns) = (count(cells, "cell"), count(plan.width, "column"));
    Diagnostic::failure(format!("line {line} is ragged: it has {cells}, and the header names {columns}"))
        .note(format!("the line reads {}", quote(text.split(['\n', '\r']).next().unwrap_or_default())))
        .help(advice)
}

enum Fault {
    Quote(BadQuote),
    Ragged,
}

/// The whole rows at the start of a piece of text.
struct Block<'a> {
    columns: Vec<Gathered<BlockWords<'a>>>,
    rows: usize,
    length: usize,
    line_count: usize,
    lines: Lines,
    /// What is wrong with the row after them.
    fault: Option<Fault>,
}

#[derive(Default)]
struct BlockWords<'a> {
    codes: Vec<u32>,
    spellings: Vec<&'a str>,
    index: FxHashMap<&'a str, u32>,
}

impl<'a> Block<'a> {
    fn parse(text: &'a str, plan: &Plan) -> Self {
        let room = memchr::memchr_iter(b'\n', text.as_bytes()).count().min(text.len() / plan.width.max(1));
        let columns = plan.modes.iter().map(|mode| Gathered::new(*mode, room)).collect();
        let mut block = Self { columns, rows: 0, length: 0, line_count: 0, lines: Lines::default(), fault: None };
        let mut fields = Fields::new(text, plan.separator);
        while !fields.is_done() {
            // A program writes no row by accident, so bare separators are missing cells.
            let is_meant = plan.origin == Origin::Program && (plan.width == 1 || fields.rest()[0] == plan.separator);
            if is_meant || !fields.skip_blank_row() {
                if let Err(fault) = block.push_row(&mut fields, plan) {
                    block.columns.iter_mut().for_each(|column| column.truncate(block.rows));
                    block.fault = Some(fault);
                    break;
                }
                block.lines.push(block.rows, block.line_count);
                block.rows += 1;
            }
            block.line_count = if plan.origin == Origin::Sheet { block.line_count + 1 } else { fields.line };
            block.length = fields.at;
        }
        block
    }

    #[inline]
    fn push_row(&mut self, fields: &mut Fields<'a>, plan: &Plan) -> Result<(), Fault> {
        let (mut goes_on, has_points) = (true, plan.decimal == Some(Decimal::Point));
        for (at, column) in self.columns.iter_mut().enumerate() {
            if !goes_on {
                if at < plan.width {
                    return Err(Fault::Ragged);
                }
                column.push("", plan);
                continue;
            }
            if let Gathered::Numbers(numbers, _) = column
                && has_points
                && let Some(value) = bare_number(fields)
            {
                numbers.push(value);
            } else {
                column.push(fields.field().map_err(Fault::Quote)?, plan);
            }
            goes_on = fields.close();
        }
        while goes_on {
            if !matches!(fields.field().map_err(Fault::Quote)?, "" | "\"\"") {
                return Err(Fault::Ragged);
            }
            goes_on = fields.close();
        }
        Ok(())
    }
}

/// Moves past the next field if it is an ordinary number and nothing else, which saves looking for its end first.
#[inline]
fn bare_number(fields: &mut Fields) -> Option<f64> {
    let rest = fields.rest();
    let (value, length): (f64, _) = fast_float2::parse_partial(rest).ok()?;
    let may_be_code = rest[0] == b'0' && rest[1].is_ascii_digit();
    let is_ordinary = value.abs() < number::EXACT_LIMIT && !may_be_code && fields.ends_field(rest[length]);
    is_ordinary.then(|| {
        fields.at += length;
        value
    })
}

/// The value of a cell that may be gathered as a number.
pub fn plain_number(text: &str, decimal: Option<Decimal>) -> Option<f64> {
    let is_safe = !number::is_code(text) && (decimal.is_some() || !text.contains('.'));
    number::plain(text, decimal.unwrap_or(Decimal::Point)).filter(|_| is_safe)
}

impl<W: Default> Gathered<W> {
    fn new(mode: Mode, room: usize) -> Self {
        match mode {
            Mode::Skip => Self::Skipped,
            Mode::Numbers => Self::Numbers(Vec::with_capacity(room), Markers::default()),
            Mode::Words => Self::Words(W::default()),
        }
    }
}

impl<'a> Gathered<BlockWords<'a>> {
    fn push(&mut self, field: &'a str, plan: &Plan) {
        match self {
            Self::Skipped | Self::NotNumbers => {}
            Self::Numbers(numbers, markers) => {
                let quoted = is_quoted(field);
                let text = if quoted { field[1..field.len() - 1].trim_ascii() } else { field };
                if let Some(value) = plain_number(text, plan.decimal) {
                    numbers.push(value);
                } else if let Some(marker) = spelling::marker(text) {
                    markers.insert(marker, quoted);
                    numbers.push(f64::NAN);
                } else {
                    *self = Self::NotNumbers;
                }
            }
            Self::Words(BlockWords { codes, spellings, index }) => {
                codes.push(*index.entry(field).or_insert_with(|| {
                    spellings.push(field);
                    spellings.len() as u32 - 1
                }))
            }
        }
    }

    fn truncate(&mut self, rows: usize) {
        match self {
            Self::Skipped | Self::NotNumbers => {}
            Self::Numbers(numbers, _) => numbers.truncate(rows),
            Self::Words(words) => words.codes.truncate(rows),
        }
    }
}

impl Gathered<Words> {
    fn append(&mut self, block: &Gathered<BlockWords>) {
        match (&mut *self, block) {
            (Self::Numbers(numbers, markers), Gathered::Numbers(more, more_markers)) => {
                numbers.extend_from_slice(more);
                *markers = markers.union(*more_markers);
            }
            (Self::Words(words), Gathered::Words(more)) => {
                let codes: Vec<u32> = more.spellings.iter().map(|spelling| words.code(spelling)).collect();
                words.codes.extend(more.codes.iter().map(|&code| codes[code as usize]));
            }
            (_, Gathered::NotNumbers) => *self = Self::NotNumbers,
            _ => {}
        }
    }
}
