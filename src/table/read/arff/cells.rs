//! The values of one ARFF attribute, as they are gathered.

use std::borrow::Cow;

use super::header::{Attribute, Kind};
use super::tokens::{Token, Tokens};
use crate::base::{Diagnostic, suggest};
use crate::methods::data::MISSING;
use crate::table::read::notes::quote;
use crate::table::{Column, Role, Values, date};

pub enum Cells {
    Numbers(Vec<f64>),
    Codes(Vec<u32>),
    Texts(Vec<Option<Box<str>>>),
}

impl Cells {
    pub fn for_each(attributes: &[Attribute], room: usize) -> Vec<Self> {
        let empty = |attribute: &Attribute| match attribute.kind {
            Kind::Numeric => Self::Numbers(Vec::with_capacity(room)),
            Kind::Nominal(_) => Self::Codes(Vec::with_capacity(room)),
            Kind::Text | Kind::Date(_) => Self::Texts(Vec::with_capacity(room)),
        };
        attributes.iter().map(empty).collect()
    }

    pub fn push(&mut self, token: Token, attribute: &Attribute, tokens: &Tokens) -> Result<(), Diagnostic> {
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
            (Self::Texts(texts), _, word) => texts.push(word.map(Box::from)),
        }
        Ok(())
    }

    /// What a sparse row means by leaving a value out.
    pub fn push_zero(&mut self, kind: &Kind) {
        match (self, kind) {
            (Self::Numbers(numbers), _) => numbers.push(0.0),
            (Self::Codes(codes), Kind::Nominal(levels)) if levels.names().is_empty() => codes.push(MISSING),
            (Self::Codes(codes), _) => codes.push(0),
            (Self::Texts(texts), Kind::Date(_)) => texts.push(Some("1970-01-01".into())),
            (Self::Texts(texts), _) => texts.push(Some("".into())),
        }
    }

    pub fn append(&mut self, more: &Self) {
        match (self, more) {
            (Self::Numbers(numbers), Self::Numbers(more)) => numbers.extend_from_slice(more),
            (Self::Codes(codes), Self::Codes(more)) => codes.extend_from_slice(more),
            (Self::Texts(texts), Self::Texts(more)) => texts.extend_from_slice(more),
            _ => {}
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Codes(codes) => codes.len(),
            Self::Texts(texts) => texts.len(),
        }
    }

    pub fn finish((cells, Attribute { name, kind }): (Self, Attribute)) -> Column {
        match cells {
            Self::Numbers(numbers) => Column::new(name, Values::Number(numbers.into())),
            Self::Codes(codes) => {
                let levels = if let Kind::Nominal(levels) = kind { levels.finish() } else { Default::default() };
                Column::new(name, Values::Category { codes: codes.into(), levels })
            }
            Self::Texts(texts) => Column::new(name, Values::Text(texts.into_iter().collect())).with_role(Role::Aside),
        }
    }
}
