//! WEKA's ARFF, dense and sparse.

mod dates;
mod header;
mod tokens;

use std::borrow::Cow;

use arrow_array::builder::LargeStringBuilder;
use rayon::prelude::*;

use super::notes::quote;
use super::source::count_lines;
use crate::base::{Diagnostic, count, suggest};
use crate::methods::data::MISSING;
use crate::table::{Column, Role, Table, Values, date, limits};
use header::{Attribute, Kind};
use tokens::{Token, Tokens};

const BLOCK_BYTES: usize = 1 << 20;

/// Whether a text opens as ARFF does; `None` if it holds only comments so far.
pub fn starts(text: &str) -> Option<bool> {
    match Tokens::new(text, 0).next_anywhere() {
        Ok(Token::FileEnd) => None,
        first => Some(first.is_ok_and(|token| token.is_keyword("@relation") || token.is_keyword("@attribute"))),
    }
}

/// Strings and dates get the role `Aside`.
pub fn read(text: &str) -> Result<Table, Diagnostic> {
    let mut tokens = Tokens::new(text, 0);
    let attributes = header::read(&mut tokens)?;
    let mut starts = vec![tokens.at];
    while let Some(ahead) = text.as_bytes().get(starts[starts.len() - 1] + BLOCK_BYTES..)
        && let Some(line_end) = memchr::memchr2(b'\n', b'\r', ahead)
    {
        starts.push(text.len() - ahead.len() + line_end);
    }
    starts.push(text.len());
    let most_rows = count_lines(&text[tokens.at..]).min(text.len() / 2);
    limits::check_shape(most_rows, 0)?;
    // A short sparse row stands for a cell in every column.
    let sparse_rows = memchr::memchr_iter(b'{', &text.as_bytes()[tokens.at..]).count().min(most_rows);
    limits::check_expansion(text.len() as u64, 8 * sparse_rows as u64 * attributes.len() as u64)?;

    let mut columns = Cells::for_each(&attributes);
    let blocks: Vec<&[usize]> = starts.windows(2).collect();
    for wave in blocks.chunks(2 * rayon::current_num_threads()) {
        let parsed: Vec<_> = wave.par_iter().map(|at| rows(Tokens::new(&text[..at[1]], at[0]), &attributes)).collect();
        for block in parsed {
            columns.iter_mut().zip(block?).for_each(|(column, more)| column.append(more));
        }
    }
    Table::new(columns.into_iter().zip(attributes).map(|(cells, attribute)| cells.finish(attribute)).collect())
}

fn rows<'a>(mut tokens: Tokens<'a>, attributes: &[Attribute]) -> Result<Vec<Cells<'a>>, Diagnostic> {
    let mut columns = Cells::for_each(attributes);
    loop {
        match tokens.next_anywhere()? {
            Token::FileEnd => return Ok(columns),
            Token::Open => sparse_row(&mut tokens, attributes, &mut columns)?,
            first => dense_row(first, &mut tokens, attributes, &mut columns)?,
        }
        end_row(&mut tokens, attributes.len())?;
    }
}

fn dense_row<'a>(
    first: Token<'a>,
    tokens: &mut Tokens<'a>,
    attributes: &[Attribute],
    columns: &mut [Cells<'a>],
) -> Result<(), Diagnostic> {
    let mut first = Some(first);
    for (at, (attribute, column)) in attributes.iter().zip(columns).enumerate() {
        let token = first.take().map_or_else(|| tokens.next(), Ok)?;
        if token.ends_line() {
            let (values, declared) = (count(at, "value"), count(attributes.len(), "attribute"));
            return Err(tokens.error(format_args!("the row has {values}, and the header declares {declared}")));
        }
        column.push(token, attribute, tokens)?;
    }
    Ok(())
}

fn sparse_row<'a>(
    tokens: &mut Tokens<'a>,
    attributes: &[Attribute],
    columns: &mut [Cells<'a>],
) -> Result<(), Diagnostic> {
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

/// The values of one attribute.
enum Cells<'a> {
    Numbers(Vec<f64>),
    Codes(Vec<u32>),
    Texts(Vec<Option<Cow<'a, str>>>),
}

impl<'a> Cells<'a> {
    fn for_each(attributes: &[Attribute]) -> Vec<Self> {
        let empty = |attribute: &Attribute| match attribute.kind {
            Kind::Numeric => Self::Numbers(Vec::new()),
            Kind::Nominal(_) => Self::Codes(Vec::new()),
            Kind::Text | Kind::Date(_) => Self::Texts(Vec::new()),
        };
        attributes.iter().map(empty).collect()
    }

    fn push(&mut self, token: Token<'a>, attribute: &Attribute, tokens: &Tokens) -> Result<(), Diagnostic> {
        let wrong = |word: &str, fault: &str| {
            tokens.error(format_args!("{} in column {} {fault}", quote(word), quote(&attribute.name)))
        };
        let word = match token {
            Token::Bare("?") => None,
            Token::Bare(word) => Some(Cow::from(word)),
            Token::Quoted(word) => Some(word),
            other => return Err(tokens.expected(format_args!("a value for {}", quote(&attribute.name)), &other)),
        };
        match (self, &attribute.kind, word) {
            (Self::Numbers(numbers), _, None) => numbers.push(f64::NAN),
            (Self::Numbers(numbers), _, Some(word)) => {
                numbers.push(fast_float2::parse(word.trim_ascii()).map_err(|_| wrong(&word, "is not a number"))?);
            }
            (Self::Codes(codes), Kind::Nominal(levels), Some(word)) => {
                let undeclared = || wrong(&word, "is not a declared label").help(suggest(&word, levels.names()));
                codes.push(levels.find(&word).ok_or_else(undeclared)?);
            }
            (Self::Codes(codes), ..) => codes.push(MISSING),
            (Self::Texts(texts), Kind::Date(format), Some(word)) => {
                let misfit = || wrong(&word, &format!("is not a date of the form {}", quote(&format.pattern)));
                texts.push(Some(date::iso(format.parse(&word).ok_or_else(misfit)?).into()));
            }
            (Self::Texts(texts), _, word) => texts.push(word),
        }
        Ok(())
    }

    /// What a sparse row means by leaving a value out.
    fn push_zero(&mut self, kind: &Kind) {
        match (self, kind) {
            (Self::Numbers(numbers), _) => numbers.push(0.0),
            (Self::Codes(codes), Kind::Nominal(levels)) if levels.names().is_empty() => codes.push(MISSING),
            (Self::Codes(codes), _) => codes.push(0),
            (Self::Texts(texts), Kind::Date(_)) => texts.push(Some("1970-01-01".into())),
            (Self::Texts(texts), _) => texts.push(Some("".into())),
        }
    }

    fn append(&mut self, more: Self) {
        match (self, more) {
            (Self::Numbers(numbers), Self::Numbers(more)) => numbers.extend(more),
            (Self::Codes(codes), Self::Codes(more)) => codes.extend(more),
            (Self::Texts(texts), Self::Texts(more)) => texts.extend(more),
            _ => {}
        }
    }

    fn finish(self, Attribute { name, kind }: Attribute) -> Column {
        match self {
            Self::Numbers(numbers) => Column::new(name, Values::Number(numbers.into())),
            Self::Codes(codes) => {
                let levels = if let Kind::Nominal(levels) = kind { levels.finish() } else { Default::default() };
                Column::new(name, Values::Category { codes: codes.into(), levels })
            }
            Self::Texts(texts) => {
                let mut builder = LargeStringBuilder::new();
                builder.extend(texts);
                Column::new(name, Values::Text(builder.finish())).with_role(Role::Aside)
            }
        }
    }
}
