//! A rule as text: `stable` reads `a=v;b=w`, and `change` reads `c=x->y;d=x->y`.
//!
//! Where a name or a value holds one of those separators, a backslash breaks it up.

use std::borrow::Cow;

use crate::base::Diagnostic;
use crate::table::{Cell, Column, Table};

pub fn escape_value(value: &str) -> String {
    value.replace('\\', r"\\").replace(';', r"\;").replace("->", r"-\>")
}

pub fn escape_name(name: &str) -> String {
    escape_value(name).replace('=', r"\=")
}

/// In a stable term, `old` and `new` are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term<'a> {
    pub column: Cow<'a, str>,
    pub old: Cow<'a, str>,
    pub new: Cow<'a, str>,
}

/// The `stable` and `change` columns of a table of rules.
pub struct RuleTexts<'a>([&'a Column; 2]);

impl<'a> RuleTexts<'a> {
    pub fn of(rules: &'a Table) -> Result<Self, Diagnostic> {
        let column = |name| rules.column(name).map_err(|error| error.note("rules come from an `action_rules` stage"));
        Ok(Self([column("stable")?, column("change")?]))
    }

    /// The stable terms, then the flexible ones.
    pub fn terms(&self, row: usize) -> Result<Vec<Term<'a>>, Diagnostic> {
        let mut terms = Vec::new();
        for (column, is_change) in self.0.into_iter().zip([false, true]) {
            let parsed = match column.cell(row) {
                Cell::Missing | Cell::Text("") => (!is_change).then_some(()),
                Cell::Text(text) => parse(text, is_change, &mut terms),
                _ => None,
            };
            parsed.ok_or_else(|| {
                Diagnostic::failure(format!(
                    "cannot read `{}` in rule {}: `{}`",
                    column.name,
                    row + 1,
                    column.cell(row)
                ))
                .help("`stable` reads `a=v;b=w`, and `change` reads `c=x->y;d=x->y`")
            })?;
        }
        Ok(terms)
    }
}

fn parse<'a>(text: &'a str, is_change: bool, terms: &mut Vec<Term<'a>>) -> Option<()> {
    let mut rest = Some(text);
    while let Some(text) = rest {
        let term;
        (term, rest) = split(text, ";").map_or((text, None), |(term, rest)| (term, Some(rest)));
        let (column, values) = split(term, "=")?;
        let (old, new) = if is_change { split(values, "->")? } else { (values, values) };
        terms.push(Term { column: unescape(column), old: unescape(old), new: unescape(new) });
    }
    Some(())
}

/// What stands before and after the first separator that is not escaped.
fn split<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let (bytes, separator) = (text.as_bytes(), separator.as_bytes());
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        if byte == separator[0] && bytes[at..].starts_with(separator) {
            return Some((&text[..at], &text[at + separator.len()..]));
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    None
}

fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut characters = text.chars();
    std::iter::from_fn(|| characters.next().and_then(|next| if next == '\\' { characters.next() } else { Some(next) }))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::methods::random::JavaRandom;

    #[test]
    fn any_name_and_value_read_back() {
        let mut random = JavaRandom::new(1);
        for _ in 0..2000 {
            let mut word =
                || (0..random.below(5)).map(|_| ['é', '-', '>', '=', ';', '\\'][random.below(6)]).collect::<String>();
            let terms = [(); 2].map(|()| Term { column: word().into(), old: word().into(), new: word().into() });
            let text =
                |t: &Term| format!("{}={}->{}", escape_name(&t.column), escape_value(&t.old), escape_value(&t.new));
            let (text, mut read) = (terms.each_ref().map(text).join(";"), Vec::new());
            assert_eq!(parse(&text, true, &mut read), Some(()));
            assert_eq!(read, terms);
        }
    }
}
