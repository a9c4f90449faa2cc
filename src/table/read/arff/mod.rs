//! WEKA's ARFF, dense and sparse.

mod cells;
mod dates;
mod header;
mod tokens;

use rayon::prelude::*;

use super::source::{self, Stop, Window, count_lines};
use crate::base::{Diagnostic, count};
use crate::table::{Table, limits};
use cells::Cells;
use header::Attribute;
use tokens::{Token, Tokens};

/// Whether a text opens as ARFF does; `None` if it holds only comments so far.
pub fn starts(text: &str) -> Option<bool> {
    match Tokens::new(text, 0, 1).next_anywhere() {
        Ok(Token::FileEnd) => None,
        first => Some(first.is_ok_and(|token| token.is_keyword("@relation") || token.is_keyword("@attribute"))),
    }
}

/// Strings and dates get the role `Aside`.
pub fn read(mut window: Window) -> Result<Table, Stop> {
    let (attributes, mut line) = read_header(&mut window)?;
    let mut columns = Cells::for_each(&attributes, 0);
    let block_bytes = source::block_bytes(attributes.len());
    let (mut length, mut stored, mut sparse_rows) = (source::wave_bytes(block_bytes), 0, 0);
    loop {
        let (text, is_last) = window.lines(length)?;
        // A short sparse row stands for a cell in every column.
        stored += text.len() as u64;
        sparse_rows += memchr::memchr_iter(b'{', text.as_bytes()).count() as u64;
        limits::check_expansion(stored, 8 * sparse_rows * attributes.len() as u64)?;

        let ends = std::iter::successors(Some(0), |&end| {
            (end < text.len()).then(|| source::line_end(text.as_bytes(), end + block_bytes))
        });
        let parse = |ends: &[usize]| rows(Tokens::new(&text[..ends[1]], ends[0], line), &attributes);
        let blocks: Vec<_> = Vec::from_iter(ends).par_windows(2).map(parse).collect();
        let blocks = blocks.into_iter().collect::<Result<Vec<_>, _>>()?;
        let per_job = 1 + attributes.len() * 100_000 / (text.len() + 1);
        columns.par_iter_mut().enumerate().with_min_len(per_job).for_each(|(at, column)| {
            blocks.iter().for_each(|block| column.append(&block[at]));
        });
        limits::check_shape(columns[0].len(), 0)?;
        if is_last {
            return Ok(Table::new(columns.into_iter().zip(attributes).map(Cells::finish).collect())?);
        }
        if text.is_empty() && length == limits::MAX_ROW_BYTES {
            return Err(source::too_long(line).into());
        }
        let read = text.len();
        (line, length) = (line + count_lines(text), if read == 0 { limits::MAX_ROW_BYTES } else { length });
        window.advance(read);
    }
}

/// Moves the window past the header, and returns the attributes and the line that it is on then.
fn read_header(window: &mut Window) -> Result<(Vec<Attribute>, usize), Stop> {
    let mut length = source::block_bytes(0);
    loop {
        let (text, is_all) = window.lines(length)?;
        let mut tokens = Tokens::new(text, 0, 1);
        match header::read(&mut tokens) {
            Err(_) if tokens.at == text.len() && !is_all && length < limits::MAX_ROW_BYTES => length *= 4,
            attributes => {
                let (end, line) = (tokens.at, tokens.line());
                window.advance(end);
                return Ok((attributes?, line));
            }
        }
    }
}

fn rows(mut tokens: Tokens, attributes: &[Attribute]) -> Result<Vec<Cells>, Diagnostic> {
    let lines = memchr::memchr_iter(b'\n', tokens.rest()).count();
    let mut columns = Cells::for_each(attributes, lines.min(tokens.rest().len() / attributes.len()));
    loop {
        match tokens.next_anywhere()? {
            Token::FileEnd => return Ok(columns),
            Token::Open => sparse_row(&mut tokens, attributes, &mut columns)?,
            first => dense_row(first, &mut tokens, attributes, &mut columns)?,
        }
        end_row(&mut tokens, attributes.len())?;
    }
}

fn dense_row(
    first: Token,
    tokens: &mut Tokens,
    attributes: &[Attribute],
    columns: &mut [Cells],
) -> Result<(), Diagnostic> {
    let mut first = Some(first);
    for (at, (attribute, column)) in attributes.iter().zip(columns).enumerate() {
        if let Cells::Numbers(numbers) = column
            && first.is_none()
            && let Some(number) = tokens.number_after_comma()
        {
            numbers.push(number);
            continue;
        }
        let token = first.take().map_or_else(|| tokens.next(), Ok)?;
        if token.ends_line() {
            let (values, declared) = (count(at, "value"), count(attributes.len(), "attribute"));
            return Err(tokens.error(format_args!("the row has {values}, and the header declares {declared}")));
        }
        column.push(token, attribute, tokens)?;
    }
    Ok(())
}

fn sparse_row(tokens: &mut Tokens, attributes: &[Attribute], columns: &mut [Cells]) -> Result<(), Diagnostic> {
    let mut next = 0;
    loop {
        let token = tokens.next()?;
        let position = match token.word().and_then(|word| word.parse().ok()) {
            _ if token == Token::Close => attributes.len(),
            Some(position) if (next..attributes.len()).contains(&position) => position,
            _ => {
                let expected = format_args!("`}}` or a position from {next} and below {}", attributes.len());
                return Err(tokens.expected(expected, &token).note("the positions in a sparse row rise from 0"));
            }
        };
        (next..position).for_each(|at| columns[at].push_zero(&attributes[at].kind));
        if token == Token::Close {
            return Ok(());
        }
        let value = tokens.next()?;
        columns[position].push(value, &attributes[position], tokens)?;
        next = position + 1;
    }
}

fn end_row(tokens: &mut Tokens, attributes: usize) -> Result<(), Diagnostic> {
    let mut token = tokens.next()?;
    if token == Token::Open {
        let weight = tokens.next()?;
        if weight.word().and_then(|word| word.parse().ok()) != Some(1.0) || tokens.next()? != Token::Close {
            return Err(tokens
                .error("the row has a weight, and row weights are not supported")
                .help("remove the weights, and repeat the rows that should count more"));
        }
        token = tokens.next()?;
    }
    if token.ends_line() {
        return Ok(());
    }
    Err(tokens
        .expected(format_args!("the row to end after {}", count(attributes, "value")), &token)
        .help("put a value that has spaces or commas in quotes"))
}
