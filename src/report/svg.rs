//! A drawing, built from a few shapes. Styles are attributes, so that a figure prints and converts as it looks.

use std::fmt::Write;

use minijinja::HtmlEscape;
use unicode_width::UnicodeWidthChar;

/// Blue and vermilion are from Okabe and Ito's palette, and stay apart in grey and for colour-blind readers.
pub const ACCENT: &str = "#0072b2";
pub const CONTRAST: &str = "#d55e00";
pub const INK: &str = "#1c2430";
pub const MUTED: &str = "#667080";
pub const RULE: &str = "#d5d9e0";

pub const FONT_SIZE: f64 = 12.0;
/// The height of a row with one line of text.
pub const ROW: f64 = 18.0;
const MARGIN: f64 = 8.0;

/// Shapes, and the extent of what was drawn from (0, 0) on.
#[derive(Clone, Debug, Default)]
pub struct Drawing {
    pub width: f64,
    pub height: f64,
    body: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy)]
pub struct Font {
    pub anchor: Anchor,
    pub colour: &'static str,
    pub bold: bool,
}

impl Font {
    pub const START: Self = Self { anchor: Anchor::Start, colour: INK, bold: false };
    pub const MIDDLE: Self = Self { anchor: Anchor::Middle, ..Self::START };
    pub const END: Self = Self { anchor: Anchor::End, ..Self::START };

    pub fn coloured(self, colour: &'static str) -> Self {
        Self { colour, ..self }
    }

    pub fn bold_if(self, bold: bool) -> Self {
        Self { bold, ..self }
    }
}

impl Drawing {
    fn reach(&mut self, x: f64, y: f64) {
        (self.width, self.height) = (self.width.max(x), self.height.max(y));
    }

    pub fn line(&mut self, points: &[(f64, f64)], colour: &str, width: f64) {
        points.iter().for_each(|&(x, y)| self.reach(x, y));
        let points: Vec<String> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        _ = write!(
            self.body,
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="{width}"/>"#,
            points.join(" ")
        );
    }

    /// A line that leaves and arrives level, and rises by `lift` on the way.
    pub fn curve(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), lift: f64) {
        let reach = ((x2 - x1) / 2.0).min(40.0);
        let (first, second) =
            (format!("{:.1},{:.1}", x1 + reach, y1 - lift), format!("{:.1},{:.1}", x2 - reach, y2 - lift));
        _ = write!(
            self.body,
            r#"<path d="M{x1:.1},{y1:.1} C{first} {second} {x2:.1},{y2:.1}" fill="none" stroke="{MUTED}"/>"#
        );
    }

    pub fn rectangle(&mut self, (x, y): (f64, f64), (width, height): (f64, f64), fill: &str, stroke: &str) {
        self.reach(x + width, y + height);
        _ = write!(
            self.body,
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}" stroke="{stroke}"/>"#
        );
    }

    /// A filled or a hollow dot, which shows `tip` under the pointer.
    pub fn dot(&mut self, (x, y): (f64, f64), colour: &str, filled: bool, tip: &str) {
        self.reach(x + 4.0, y + 4.0);
        let fill = if filled { colour } else { "#fff" };
        _ = write!(
            self.body,
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" fill="{fill}" stroke="{colour}"><title>{}</title></circle>"#,
            escape(tip)
        );
    }

    /// One line of text, with its middle at `y`.
    pub fn text(&mut self, (x, y): (f64, f64), font: Font, text: &str) {
        let (anchor, share) = match font.anchor {
            Anchor::Start => ("", 1.0),
            Anchor::Middle => (r#" text-anchor="middle""#, 0.5),
            Anchor::End => (r#" text-anchor="end""#, 0.0),
        };
        self.reach(x + share * text_width(text), y + ROW / 2.0);
        let (weight, baseline) = (if font.bold { r#" font-weight="bold""# } else { "" }, y + 0.35 * FONT_SIZE);
        _ = write!(
            self.body,
            r#"<text x="{x:.1}" y="{baseline:.1}" fill="{}"{anchor}{weight}>{}</text>"#,
            font.colour,
            escape(text)
        );
    }

    /// Text that runs upwards from `(x, y)`.
    pub fn upright_text(&mut self, (x, y): (f64, f64), font: Font, text: &str) {
        let mut level = Self::default();
        level.text((0.0, 0.0), font, text);
        _ = write!(self.body, r#"<g transform="translate({x:.1},{y:.1}) rotate(-90)">{}</g>"#, level.body);
    }

    pub fn place(&mut self, (x, y): (f64, f64), other: &Self) {
        self.reach(x + other.width, y + other.height);
        _ = write!(self.body, r#"<g transform="translate({x:.1},{y:.1})">{}</g>"#, other.body);
    }

    /// A whole SVG document, which may also stand inside HTML.
    pub fn to_svg(&self, title: &str) -> String {
        let (width, height) = ((self.width + 2.0 * MARGIN).ceil(), (self.height + 2.0 * MARGIN).ceil());
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" viewBox="-{MARGIN} -{MARGIN} {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}"><title>{}</title>{}</svg>"#,
            escape(title),
            self.body
        )
    }
}

/// XML has no way to write control characters, so they are spelled out.
fn escape(text: &str) -> String {
    HtmlEscape(&crate::table::escape_terminal(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).to_string()
}

/// A generous guess, since the reader's font is not known.
pub fn text_width(text: &str) -> f64 {
    let ems = |letter: char| match letter {
        ' ' | '.' | ',' | ':' | ';' | '/' | '(' | ')' | 'i' | 'j' | 'l' | 't' | 'f' | 'r' | '-' => 0.37,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 0.93,
        'A'..='Z' => 0.73,
        _ => 0.6 * letter.width().unwrap_or(2) as f64,
    };
    text.chars().map(ems).sum::<f64>() * FONT_SIZE
}

pub fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> f64 {
    texts.into_iter().map(|text| text_width(text)).fold(0.0, f64::max)
}

/// `text`, with its middle left out if it has more than `limit` characters.
pub fn clip(text: &str, limit: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= limit {
        return text.to_owned();
    }
    letters[..limit / 2].iter().chain(&['…']).chain(&letters[letters.len() + 1 - limit / 2..]).collect()
}
