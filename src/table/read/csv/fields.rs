//! Splits text into fields, as RFC 4180 does. Every text given here ends in a line break.
//!
//! The `csv` crate cannot do this job: it takes a quote that is never closed for a field that holds the rest of the
//! file, misreads a space before a quote, and does not tell a quoted `"NA"` from a bare one.

use std::borrow::Cow;

use crate::table::read::source::count_lines;
use crate::table::spelling;

/// A place in a text, and its line.
#[derive(Clone)]
pub struct Fields<'a> {
    pub text: &'a str,
    pub at: usize,
    /// Line breaks passed.
    pub line: usize,
    separator: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BadQuote {
    /// The text ends inside the quotes.
    Open,
    /// The quotes span lines and text follows them, so the first was not meant to open a field.
    Stray,
}

impl<'a> Fields<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        Self { text, at: 0, line: 0, separator }
    }

    pub fn is_done(&self) -> bool {
        self.at == self.text.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    pub fn ends_field(&self, byte: u8) -> bool {
        byte == self.separator || byte == b'\n' || byte == b'\r'
    }

    /// The next field with its quotes and without the spaces around it. [`Self::close`] comes next.
    #[inline]
    pub fn field(&mut self) -> Result<&'a str, BadQuote> {
        let is_padding = |byte: &&u8| **byte == b' ' || (**byte == b'\t' && self.separator != b'\t');
        self.at += self.rest().iter().take_while(is_padding).count();
        let start = self.at;
        let quoted = if self.rest()[0] == b'"' { self.pass_quotes()? } else { 0 };
        self.at += self.rest().iter().take_while(|&&byte| !self.ends_field(byte)).count();
        let field = self.text[start..self.at].trim_ascii_end();
        if quoted > 0 && field.len() > quoted && count_lines(field) > 0 { Err(BadQuote::Stray) } else { Ok(field) }
    }

    /// Moves past the closing quote, and returns the length of what it passed.
    fn pass_quotes(&mut self) -> Result<usize, BadQuote> {
        let (rest, mut length) = (self.rest(), 1);
        loop {
            length += 1 + memchr::memchr3(b'"', b'\n', b'\r', &rest[length..]).ok_or(BadQuote::Open)?;
            match (rest[length - 1], rest.get(length)) {
                (b'"', Some(b'"')) => length += 1,
                (b'"', _) => break,
                (b'\r', Some(b'\n')) => {}
                _ => self.line += 1,
            }
        }
        self.at += length;
        Ok(length)
    }

    /// Moves past what ends a field, and tells whether the row goes on.
    #[inline]
    pub fn close(&mut self) -> bool {
        let rest = self.rest();
        if rest[0] == self.separator {
            self.at += 1;
            return true;
        }
        self.at += if rest.starts_with(b"\r\n") { 2 } else { 1 };
        self.line += 1;
        false
    }

    pub fn row(&mut self) -> Result<Vec<&'a str>, BadQuote> {
        let mut fields = vec![self.field()?];
        while self.close() {
            fields.push(self.field()?);
        }
        Ok(fields)
    }

    /// Moves past the next row if it shows nothing. A lone `""` before bare separators is a row of missing cells.
    #[inline]
    pub fn skip_blank_row(&mut self) -> bool {
        let first = self.rest()[0];
        if first > b'"' && first != self.separator {
            return false;
        }
        let (mut ahead, mut quoted) = (self.clone(), 0);
        loop {
            match ahead.field() {
                Ok("") => {}
                Ok("\"\"") => quoted += 1,
                _ => return false,
            }
            if !ahead.close() {
                break;
            }
        }
        if quoted != 1 {
            *self = ahead;
        }
        quoted != 1
    }
}

pub fn is_quoted(field: &str) -> bool {
    field.len() > 1 && field.starts_with('"') && field.ends_with('"')
}

/// What is inside a field's quotes.
pub fn unquote(field: &str) -> Cow<'_, str> {
    if !is_quoted(field) {
        return field.into();
    }
    let inner = &field[1..field.len() - 1];
    if inner.contains("\"\"") { inner.replace("\"\"", "\"").into() } else { inner.into() }
}

/// The text that a field stands for, the same whichever system saved the file.
pub fn content(field: &str) -> Cow<'_, str> {
    fn tidied(text: &str) -> Cow<'_, str> {
        match text.strip_prefix('\'') {
            Some(guarded) if spelling::needs_guard(guarded) => guarded.into(),
            _ => spelling::tidy(text),
        }
    }
    match unquote(field) {
        Cow::Borrowed(text) if !text.contains('\r') => tidied(text),
        text => tidied(&text.replace("\r\n", "\n").replace('\r', "\n")).into_owned().into(),
    }
}
