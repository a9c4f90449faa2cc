//! The words of an ARFF file. Commas count as spaces, and `%` starts a comment.

use std::borrow::Cow;

use crate::base::Diagnostic;
use crate::table::read::notes::quote;
use crate::table::read::source::count_lines;

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Bare(&'a str),
    Quoted(Cow<'a, str>),
    Open,
    Close,
    LineEnd,
    FileEnd,
}

impl<'a> Token<'a> {
    pub fn word(&self) -> Option<&str> {
        match self {
            Self::Bare(word) => Some(word),
            Self::Quoted(word) => Some(word),
            _ => None,
        }
    }

    pub fn is_keyword(&self, keyword: &str) -> bool {
        self.word().is_some_and(|word| word.eq_ignore_ascii_case(keyword))
    }

    pub fn ends_line(&self) -> bool {
        matches!(self, Self::LineEnd | Self::FileEnd)
    }
}

pub struct Tokens<'a> {
    text: &'a str,
    /// The line that `text` starts on.
    first_line: usize,
    pub at: usize,
    /// Where the last token starts.
    start: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, at: usize, first_line: usize) -> Self {
        Self { text, first_line, at, start: at }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The line of the last token.
    pub fn line(&self) -> usize {
        self.first_line + count_lines(&self.text[..self.start])
    }

    /// The next token if it is a number between commas, which saves looking for its end first.
    #[inline]
    pub fn number_after_comma(&mut self) -> Option<f64> {
        let rest = self.rest().strip_prefix(b",")?;
        let (number, length) = fast_float2::parse_partial(rest).ok()?;
        (rest.get(length) == Some(&b',')).then(|| {
            self.at += 1 + length;
            number
        })
    }

    pub fn next(&mut self) -> Result<Token<'a>, Diagnostic> {
        let is_line_end = |byte: u8| byte == b'\n' || byte == b'\r';
        self.skip(|byte| byte == b',' || (byte <= b' ' && !is_line_end(byte)));
        if self.rest().first() == Some(&b'%') {
            self.skip(|byte| !is_line_end(byte));
        }
        self.start = self.at;
        let Some(&first) = self.rest().first() else { return Ok(Token::FileEnd) };
        self.at += 1;
        Ok(match first {
            b'\n' | b'\r' => Token::LineEnd,
            b'{' => Token::Open,
            b'}' => Token::Close,
            b'\'' | b'"' => Token::Quoted(self.quoted(first.into())?),
            _ => {
                self.skip(|byte| byte > b' ' && !matches!(byte, b',' | b'%' | b'{' | b'}'));
                Token::Bare(&self.text[self.start..self.at])
            }
        })
    }

    /// The next token, on this line or a later one.
    pub fn next_anywhere(&mut self) -> Result<Token<'a>, Diagnostic> {
        loop {
            match self.next()? {
                Token::LineEnd => {}
                token => return Ok(token),
            }
        }
    }

    pub fn skip_line(&mut self) {
        self.skip(|byte| byte != b'\n' && byte != b'\r');
    }

    fn skip(&mut self, skipped: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| skipped(byte)).count();
    }

    /// Up to the closing `quote`, with Java's backslash escapes undone.
    fn quoted(&mut self, quote: char) -> Result<Cow<'a, str>, Diagnostic> {
        let mut unescaped = String::new();
        loop {
            let rest = &self.text[self.at..];
            let length = rest.find([quote, '\\', '\n', '\r']).unwrap_or(rest.len());
            let (piece, mut after) = (&rest[..length], rest[length..].chars());
            let character = match (after.next(), after.next()) {
                (Some(closing), _) if closing == quote => {
                    self.at += length + 1;
                    return Ok(if unescaped.is_empty() { piece.into() } else { (unescaped + piece).into() });
                }
                (Some('\\'), Some(character)) if character != '\n' && character != '\r' => character,
                _ => return Err(self.error("a quote is not closed on its line")),
            };
            self.at += length + 1;
            let most_digits = if character <= '3' { 3 } else { 2 };
            let octal = self.text[self.at..].bytes().take(most_digits).take_while(|byte| (b'0'..=b'7').contains(byte));
            let (digits, code) = octal.fold((0, 0), |(digits, code), byte| (digits + 1, code * 8 + (byte - b'0')));
            self.at += digits.max(character.len_utf8());
            unescaped.push_str(piece);
            unescaped.push(match character {
                '0'..='7' => char::from(code),
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'a' => '\u{7}',
                'b' => '\u{8}',
                'v' => '\u{B}',
                'f' => '\u{C}',
                other => other,
            });
        }
    }

    /// An error at the last token.
    pub fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::failure(format!("line {}: {message}", self.line()))
    }

    pub fn expected(&self, what: impl std::fmt::Display, found: &Token) -> Diagnostic {
        let found = match found {
            Token::Open => "`{`".to_owned(),
            Token::Close => "`}`".to_owned(),
            Token::LineEnd => "the end of the line".to_owned(),
            Token::FileEnd => "the end of the file".to_owned(),
            word => quote(word.word().unwrap_or_default()),
        };
        self.error(format_args!("expected {what}, found {found}"))
    }
}
