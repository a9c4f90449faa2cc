//! Points on two scales. The marked ones are numbered, and named in a list beside the plot.

use super::{LABEL_LIMIT, Scale};
use crate::report::svg::{CONTRAST, Drawing, Font, MUTED, ROW, RULE, clip, text_width, widest};

const SIZE: (f64, f64) = (380.0, 270.0);
const MAX_NAMED: usize = 40;

pub struct Point {
    pub name: String,
    pub x: f64,
    pub y: f64,
    pub is_marked: bool,
}

pub fn scatter(points: &[Point], x_title: &str, y_title: &str) -> Drawing {
    let points: Vec<&Point> = points.iter().filter(|point| point.x.is_finite() && point.y.is_finite()).collect();
    let across = Scale::covering(points.iter().map(|point| point.x), SIZE.0);
    let up = Scale::covering(points.iter().map(|point| point.y), SIZE.1);
    let (left, bottom) = (ROW + widest(&up.ticks().map(|(_, text)| text).collect::<Vec<_>>()) + 12.0, ROW + SIZE.1);
    let place = |point: &Point| (left + across.at(point.x), bottom - up.at(point.y));

    let mut drawing = Drawing::default();
    for (x, text) in across.ticks() {
        drawing.line(&[(left + x, ROW), (left + x, bottom)], RULE, 1.0);
        drawing.text((left + x, bottom + 0.7 * ROW), Font::MIDDLE.coloured(MUTED), &text);
    }
    for (y, text) in up.ticks() {
        drawing.line(&[(left, bottom - y), (left + SIZE.0, bottom - y)], RULE, 1.0);
        drawing.text((left - 8.0, bottom - y), Font::END.coloured(MUTED), &text);
    }
    drawing.text((left + SIZE.0 / 2.0, bottom + 1.8 * ROW), Font::MIDDLE, x_title);
    drawing.upright_text((ROW / 2.0 - 3.0, ROW + SIZE.1 / 2.0), Font::MIDDLE, y_title);
    points
        .iter()
        .filter(|point| !point.is_marked)
        .for_each(|point| drawing.dot(place(point), MUTED, false, &point.name));

    let marked: Vec<&Point> = points.into_iter().filter(|point| point.is_marked).collect();
    marked.iter().for_each(|point| drawing.dot(place(point), CONTRAST, true, &point.name));
    // Points that nearly coincide share one tag, so that their numbers do not overprint.
    let mut tags: Vec<((f64, f64), String)> = Vec::new();
    for (row, point) in marked.iter().take(MAX_NAMED).enumerate() {
        let ((x, y), number) = (place(point), (row + 1).to_string());
        let is_near = |((tag_x, tag_y), text): &&mut ((f64, f64), String)| {
            (y - tag_y).abs() < 10.0 && (-12.0..text_width(text) + 4.0).contains(&(x - tag_x))
        };
        match tags.iter_mut().find(is_near) {
            Some((_, text)) => *text += &format!(",{number}"),
            None => tags.push(((x, y), number.clone())),
        }
        let (x, y) = (left + SIZE.0 + 48.0, (row as f64 + 1.0) * ROW);
        drawing.text((x, y), Font::END.coloured(CONTRAST).bold_if(true), &number);
        drawing.text((x + 8.0, y), Font::START, &clip(&point.name, LABEL_LIMIT));
    }
    tags.iter().for_each(|((x, y), text)| {
        drawing.text((x + 5.0, y - 8.0), Font::START.coloured(CONTRAST).bold_if(true), text)
    });
    drawing
}
