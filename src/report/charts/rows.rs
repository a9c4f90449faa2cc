//! Charts with a named row for each item and one scale across.

use super::{LABEL_LIMIT, Scale};
use crate::report::svg::{ACCENT, Drawing, Font, MUTED, ROW, RULE, clip, widest};

/// The frame: names on the left, and the scale's title, ticks and grid lines.
pub struct Rows {
    pub drawing: Drawing,
    scale: Scale,
    left: f64,
    top: f64,
    pitch: f64,
}

impl Rows {
    /// Each label is some lines of text.
    pub fn new(labels: &[Vec<String>], scale: Scale, title: &str) -> Self {
        let lines = labels.iter().map(Vec::len).max().unwrap_or(1).max(1) as f64;
        let (left, top, pitch) = (widest(labels.iter().flatten()) + 12.0, 2.0 * ROW, ROW + (lines - 1.0) * (ROW + 2.0));
        let mut rows = Self { drawing: Drawing::default(), scale, left, top, pitch };
        let bottom = top + labels.len() as f64 * pitch;
        rows.drawing.text((left + scale.length / 2.0, ROW / 2.0), Font::MIDDLE.coloured(MUTED), title);
        for (x, text) in scale.ticks() {
            rows.drawing.line(&[(left + x, top), (left + x, bottom)], RULE, 1.0);
            rows.drawing.text((left + x, top - ROW / 2.0), Font::MIDDLE.coloured(MUTED), &text);
        }
        for (row, label) in labels.iter().enumerate() {
            for (number, line) in label.iter().enumerate() {
                let y = rows.y(row) + (number as f64 - (label.len() - 1) as f64 / 2.0) * (ROW - 3.0);
                rows.drawing.text((left - 10.0, y), Font::END, line);
            }
        }
        rows
    }

    /// With one line for each name.
    pub fn named(names: &[String], scale: Scale, title: &str) -> Self {
        Self::new(&names.iter().map(|name| vec![clip(name, LABEL_LIMIT)]).collect::<Vec<_>>(), scale, title)
    }

    pub fn x(&self, value: f64) -> f64 {
        self.left + self.scale.at(value)
    }

    /// The middle of a row.
    pub fn y(&self, row: usize) -> f64 {
        self.top + (row as f64 + 0.5) * self.pitch
    }

    /// Where the scale ends.
    pub fn right(&self) -> f64 {
        self.left + self.scale.length
    }

    /// Writes to the right of a row.
    pub fn remark(&mut self, row: usize, text: &str) {
        self.drawing.text((self.right() + 10.0, self.y(row)), Font::START.coloured(MUTED), text);
    }
}

pub struct Bar {
    pub label: Vec<String>,
    pub value: f64,
    pub remark: String,
}

/// Bars from zero, on a scale that reaches at least `full`.
pub fn bars(bars: &[Bar], full: f64, title: &str) -> Drawing {
    let scale = Scale::covering(bars.iter().map(|bar| bar.value).chain([0.0, full]), 300.0);
    let mut rows = Rows::new(&bars.iter().map(|bar| bar.label.clone()).collect::<Vec<_>>(), scale, title);
    for (row, bar) in bars.iter().enumerate() {
        if bar.value.is_finite() {
            let (zero, end) = (rows.x(0.0), rows.x(bar.value));
            rows.drawing.rectangle((zero.min(end), rows.y(row) - 6.0), ((end - zero).abs(), 12.0), ACCENT, "none");
        }
        rows.remark(row, &bar.remark);
    }
    rows.drawing
}
