//! A grid of numbers, each on a shade that shows its size.

use super::LABEL_LIMIT;
use crate::report::svg::{Drawing, Font, INK, MUTED, ROW, clip, text_width, widest};

pub struct HeatMap<'a> {
    pub row_title: &'a str,
    pub column_title: &'a str,
    pub rows: Vec<String>,
    pub columns: Vec<String>,
    /// Row by row: a shade from 0 to 1, and the text. `None` is left blank.
    pub cells: Vec<Option<(f64, String)>>,
}

impl HeatMap<'_> {
    pub fn draw(&self) -> Drawing {
        let clipped = |names: &[String], limit| names.iter().map(|name| clip(name, limit)).collect::<Vec<_>>();
        let (rows, columns) = (clipped(&self.rows, LABEL_LIMIT), clipped(&self.columns, LABEL_LIMIT / 2));
        let row_title = clip(self.row_title, LABEL_LIMIT);
        let narrowest = widest(self.cells.iter().flatten().map(|(_, text)| text)).max(24.0) + 16.0;
        let is_level =
            (widest(&columns) + 10.0) * columns.len() as f64 <= (narrowest * columns.len() as f64).max(560.0);
        let (width, header) =
            if is_level { (narrowest.max(widest(&columns) + 10.0), ROW) } else { (narrowest, widest(&columns) + 6.0) };
        let (left, top) = (widest(&rows).max(text_width(&row_title)) + 10.0, ROW + header);

        let mut drawing = Drawing::default();
        drawing.text(
            (left + width * columns.len() as f64 / 2.0, ROW / 2.0),
            Font::MIDDLE.coloured(MUTED),
            self.column_title,
        );
        drawing.text((left - 8.0, top - ROW / 2.0), Font::END.coloured(MUTED), &row_title);
        for (column, name) in columns.iter().enumerate() {
            let x = left + (column as f64 + 0.5) * width;
            match is_level {
                true => drawing.text((x, top - ROW / 2.0), Font::MIDDLE, name),
                false => drawing.upright_text((x, top - 4.0), Font::START, name),
            }
        }
        for (row, (name, cells)) in rows.iter().zip(self.cells.chunks(columns.len().max(1))).enumerate() {
            let y = top + row as f64 * ROW;
            drawing.text((left - 8.0, y + ROW / 2.0), Font::END, name);
            for (column, (shade, text)) in
                cells.iter().enumerate().filter_map(|(column, cell)| Some((column, cell.as_ref()?)))
            {
                let x = left + column as f64 * width;
                drawing.rectangle((x, y), (width, ROW), &colour(*shade), "#fff");
                drawing.text(
                    (x + width / 2.0, y + ROW / 2.0),
                    Font::MIDDLE.coloured(if *shade > 0.62 { "#fff" } else { INK }),
                    text,
                );
            }
        }
        drawing
    }
}

/// From nearly white to a dark blue.
fn colour(shade: f64) -> String {
    let mix = |(light, dark): (f64, f64)| (light + shade.clamp(0.0, 1.0) * (dark - light)) as u8;
    let [red, green, blue] = [(243.0, 0.0), (247.0, 82.0), (251.0, 140.0)].map(mix);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
