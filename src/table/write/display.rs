//! Tables for people to read: aligned columns and rounded numbers, in a terminal, Markdown or LaTeX.

use std::borrow::Cow;
use std::io::{self, Write};

use rayon::prelude::*;
use unicode_width::UnicodeWidthStr;

use super::{Rounding, join, write_rows};
use crate::table::{Cell, Column, columns_per_job};

/// One long cell does not widen its whole column beyond this.
const PADDING: &str = "                                                                                ";

pub fn terminal(columns: &[Column], rows: usize, out: &mut dyn Write) -> io::Result<()> {
    let grid = Grid::new(columns, rows, escape_terminal, ["", "  ", ""]);
    let rules: Vec<String> = grid.columns.iter().map(|column| "-".repeat(column.width)).collect();
    out.write_all(format!("{}{}\n", grid.header(), rules.join("  ")).as_bytes())?;
    grid.write_body(out)
}

pub fn markdown(columns: &[Column], rows: usize, out: &mut dyn Write) -> io::Result<()> {
    let grid = Grid::new(columns, rows, escape_markdown, ["| ", " | ", " |"]);
    let rule = |column: &Shown| "-".repeat(column.width.max(3) - 1) + if column.is_numeric { ":" } else { "-" };
    let rules: Vec<String> = grid.columns.iter().map(rule).collect();
    out.write_all(format!("{}| {} |\n", grid.header(), rules.join(" | ")).as_bytes())?;
    grid.write_body(out)
}

pub fn latex(columns: &[Column], rows: usize, out: &mut dyn Write) -> io::Result<()> {
    let grid = Grid::new(columns, rows, escape_latex, ["", " & ", " \\\\"]);
    let sides: String = grid.columns.iter().map(|column| if column.is_numeric { 'r' } else { 'l' }).collect();
    out.write_all(format!("\\begin{{tabular}}{{{sides}}}\n\\hline\n{}\\hline\n", grid.header()).as_bytes())?;
    grid.write_body(out)?;
    out.write_all(b"\\hline\n\\end{tabular}\n")
}

type Escape = fn(&str) -> Cow<str>;

struct Grid<'a> {
    columns: Vec<Shown<'a>>,
    rows: usize,
    /// What stands before, between and after the cells of a line.
    frame: [&'static str; 3],
}

struct Shown<'a> {
    column: &'a Column,
    escape: Escape,
    is_numeric: bool,
    rounding: Rounding,
    width: usize,
}

impl<'a> Grid<'a> {
    fn new(columns: &'a [Column], rows: usize, escape: Escape, frame: [&'static str; 3]) -> Self {
        let show = |column: &'a Column| {
            let (is_numeric, rounding) = (column.values.is_numeric(), Rounding::of(&column.values));
            let shown = Shown { column, escape, is_numeric, rounding, width: 0 };
            let mut text = String::new();
            let widest = (0..rows)
                .map(|row| {
                    text.clear();
                    shown.push(row, &mut text);
                    width(&text)
                })
                .fold(escape(&column.name).width(), usize::max);
            Shown { width: widest.min(PADDING.len()), ..shown }
        };
        Self { columns: columns.par_iter().with_min_len(columns_per_job(rows)).map(show).collect(), rows, frame }
    }

    fn header(&self) -> String {
        let mut line = String::new();
        self.push_line(&mut line, |shown, line| line.push_str(&(shown.escape)(&shown.column.name)));
        line
    }

    fn write_body(&self, out: &mut dyn Write) -> io::Result<()> {
        write_rows(self.rows, self.columns.len(), out, |row, line| {
            self.push_line(line, |shown, line| shown.push(row, line))
        })
    }

    fn push_line(&self, line: &mut String, push: impl Fn(&Shown, &mut String)) {
        let [before, between, after] = self.frame;
        line.push_str(before);
        join(line, between, &self.columns, |shown, line| {
            let start = line.len();
            push(shown, line);
            let padding = &PADDING[..shown.width.saturating_sub(width(&line[start..]))];
            line.insert_str(if shown.is_numeric { start } else { line.len() }, padding);
        });
        line.push_str(after);
        line.truncate(line.trim_end_matches(' ').len());
        line.push('\n');
    }
}

impl Shown<'_> {
    fn push(&self, row: usize, line: &mut String) {
        match self.column.cell(row) {
            Cell::Text(text) => line.push_str(&(self.escape)(text)),
            Cell::Number(value) => self.rounding.push(value, line),
            cell => cell.push_to(line),
        }
    }
}

/// Of escaped text, which holds no control characters.
fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// Applies `replace` to each character, given its position. Unchanged text is not copied.
fn escape(text: &str, replace: impl Fn(usize, char) -> Option<Cow<'static, str>>) -> Cow<'_, str> {
    let mut escaped = String::new();
    let mut copied = 0;
    for (at, character) in text.char_indices() {
        if let Some(replacement) = replace(at, character) {
            escaped.extend([&text[copied..at], &replacement]);
            copied = at + character.len_utf8();
        }
    }
    if copied == 0 { text.into() } else { (escaped + &text[copied..]).into() }
}

/// Control characters, and those that reverse the direction of the text after them.
fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Spells out control characters, so that text cannot steer the terminal.
pub fn escape_terminal(text: &str) -> Cow<'_, str> {
    escape(text, |_, character| is_control(character).then(|| character.escape_default().to_string().into()))
}

/// Text for a paragraph or a table cell of GitHub-flavoured Markdown.
pub fn escape_markdown(text: &str) -> Cow<'_, str> {
    let inside_word =
        |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
    escape(text, |at, character| match character {
        '<' => Some("&lt;".into()),
        '>' => Some("&gt;".into()),
        '&' => Some("&amp;".into()),
        '_' if inside_word(at) => None,
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => Some(format!("\\{character}").into()),
        _ => is_control(character).then(|| " ".into()),
    })
}

/// Text for LaTeX, in any font encoding.
pub fn escape_latex(text: &str) -> Cow<'_, str> {
    escape(text, |at, character| match character {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => Some(format!("\\{character}").into()),
        '\\' => Some("\\textbackslash{}".into()),
        '~' => Some("\\textasciitilde{}".into()),
        '^' => Some("\\textasciicircum{}".into()),
        '<' => Some("\\textless{}".into()),
        '>' => Some("\\textgreater{}".into()),
        '|' => Some("\\textbar{}".into()),
        // At the start of a row these would be read as part of the `\\` before it; elsewhere as ligatures.
        '[' | '*' if text[..at].trim().is_empty() => Some(format!("{{{character}}}").into()),
        '-' | '`' | '\'' if at > 0 && text[..at].ends_with([character, '!', '?']) => {
            Some(format!("{{}}{character}").into())
        }
        _ => is_control(character).then(|| " ".into()),
    })
}
