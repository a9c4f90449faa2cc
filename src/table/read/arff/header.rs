//! The declarations of an ARFF file.

use rustc_hash::FxHashSet;

use super::dates::DateFormat;
use super::tokens::{Token, Tokens};
use crate::base::Diagnostic;
use crate::table::levels::Levels;
use crate::table::limits::{self, MAX_CATEGORIES};
use crate::table::read::notes::quote;

pub struct Attribute {
    pub name: String,
    pub kind: Kind,
}

pub enum Kind {
    Numeric,
    Nominal(Levels),
    Text,
    Date(DateFormat),
}

/// Reads up to and including `@data`.
pub fn read(tokens: &mut Tokens) -> Result<Vec<Attribute>, Diagnostic> {
    let (mut attributes, mut names) = (Vec::new(), FxHashSet::default());
    loop {
        let token = tokens.next_anywhere()?;
        if token.is_keyword("@relation") && attributes.is_empty() {
            tokens.skip_line();
        } else if token.is_keyword("@attribute") {
            let token = tokens.next()?;
            let name = token.word().ok_or_else(|| tokens.expected("the name of an attribute", &token))?.to_owned();
            if !names.insert(name.clone()) {
                return Err(tokens.error(format_args!("duplicate attribute: two are named {}", quote(&name))));
            }
            attributes.push(Attribute { kind: kind(&name, tokens)?, name });
            limits::check_shape(0, attributes.len())?;
        } else if token.is_keyword("@data") && !attributes.is_empty() {
            return Ok(attributes);
        } else {
            let expected = if attributes.is_empty() { "`@attribute`" } else { "`@attribute` or `@data`" };
            return Err(tokens.expected(expected, &token));
        }
    }
}

fn kind(name: &str, tokens: &mut Tokens) -> Result<Kind, Diagnostic> {
    let token = tokens.next_anywhere()?;
    let keyword = token.word().unwrap_or_default().to_lowercase();
    // A range may follow the type, as in `INTEGER [0,9]`. It binds nothing.
    let kind = match keyword.split('[').next().unwrap_or_default() {
        _ if token == Token::Open => return labels(name, tokens).map(Kind::Nominal),
        "numeric" | "real" | "integer" => Kind::Numeric,
        "string" => Kind::Text,
        "date" => {
            let token = tokens.next()?;
            let format = DateFormat::new(token.word().unwrap_or(DateFormat::DEFAULT)).map_err(|e| tokens.error(e))?;
            if token.ends_line() {
                return Ok(Kind::Date(format));
            }
            Kind::Date(format)
        }
        "relational" => {
            return Err(tokens
                .error(format_args!("{} is a relational attribute, which a table cannot hold", quote(name)))
                .help("flatten the file to one row for each inner row"));
        }
        _ => {
            let name = quote(name);
            return Err(tokens
                .expected(format_args!("`numeric`, `string`, `date` or `{{labels}}` for {name}"), &token)
                .help("put a name that has spaces in quotes"));
        }
    };
    tokens.skip_line();
    Ok(kind)
}

fn labels(name: &str, tokens: &mut Tokens) -> Result<Levels, Diagnostic> {
    let mut levels = Levels::default();
    loop {
        let token = tokens.next_anywhere()?;
        let is_keyword =
            matches!(token, Token::Bare(_)) && (token.is_keyword("@attribute") || token.is_keyword("@data"));
        let label = match token.word() {
            _ if token == Token::Close => return Ok(levels),
            Some(label) if !is_keyword => label,
            _ => return Err(tokens.expected(format_args!("`}}` after the labels of {}", quote(name)), &token)),
        };
        if levels.find(label).is_some() {
            return Err(tokens
                .error(format_args!("{} declares the label {} twice", quote(name), quote(label)))
                .help("put a label that has spaces in quotes"));
        }
        if levels.code(label) as usize >= MAX_CATEGORIES {
            return Err(tokens.error(format_args!("{} has over {MAX_CATEGORIES} labels, the limit", quote(name))));
        }
    }
}
