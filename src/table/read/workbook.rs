//! One sheet of a workbook, spelled out as CSV, so that titles, gaps and stray words are treated alike in both.

use std::io::{self, Cursor};

use calamine::{Data, DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Sheets};
use jiff::civil::DateTime;

use super::notes::{list, quote};
use super::{Decimal, Notes, Options};
use crate::base::Diagnostic;
use crate::table::{Cell, date, guard, limits};

const FORMAT: &str = "Excel";

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

/// The filled cells of a sheet, spelled as fields, by row and column.
type Fields = Vec<((u32, u32), Box<str>)>;

/// The sheet as comma-separated text, with a line for each of its rows.
pub fn sheet_as_text(bytes: &[u8], options: &Options, notes: &mut Notes) -> Result<String, Diagnostic> {
    check_unpacked_size(bytes)?;
    let mut workbook = guard::decode(FORMAT, || calamine::open_workbook_auto_from_rs(Cursor::new(bytes)))?;
    let decimal = options.decimal.unwrap_or(Decimal::Point);
    let sheets = workbook.sheets_metadata().to_vec();
    let names: Vec<&String> = sheets.iter().map(|sheet| &sheet.name).collect();
    if let Some(wanted) = &options.sheet {
        let by_number = wanted.parse().ok().and_then(|number: usize| names.get(number.checked_sub(1)?));
        let name = names.iter().find(|name| **name == wanted).or(by_number);
        let name = name.ok_or_else(|| Diagnostic::unknown("sheet", wanted, &names))?;
        return as_text(&fields(&mut workbook, name, decimal)?, bytes.len());
    }

    let shown =
        sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let shown: Vec<&String> = shown.map(|sheet| &sheet.name).collect();
    // A cover or a page of notes has a row or a column, and no more.
    let mut chosen: Option<(&String, Fields)> = None;
    for name in &shown {
        let fields = fields(&mut workbook, name, decimal)?;
        let wide_rows = fields.chunk_by(|a, b| a.0.0 == b.0.0).filter(|row| row.len() > 1).count();
        if wide_rows > 1 || chosen.as_ref().is_none_or(|(_, chosen)| fields.len() > chosen.len()) {
            chosen = Some((name, fields));
        }
        if wide_rows > 1 {
            break;
        }
    }
    let (name, fields) = chosen.ok_or_else(|| Diagnostic::failure("the workbook shows no sheet"))?;
    let others: Vec<String> = shown.into_iter().filter(|other| *other != name).cloned().collect();
    if !others.is_empty() {
        notes.on_file(format!("read the sheet {}; `sheet` can name another: {}", quote(name), list(&others)));
    }
    as_text(&fields, bytes.len()).map_err(|error| error.within(format_args!("sheet {}", quote(name))))
}

/// The sizes that a zip file states may be false, so its parts are measured.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), Diagnostic> {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return Ok(()) };
    let (stored, mut unpacked) = (bytes.len() as u64, 0);
    // Deflate expands at most about a thousandfold.
    if limits::check_expansion(stored, 1100 * stored).is_ok() {
        return Ok(());
    }
    for at in 0..archive.len() {
        let Ok(mut part) = archive.by_index(at) else { continue };
        while let Ok(length @ 1..) = io::copy(&mut io::Read::take(&mut part, 1 << 24), &mut io::sink()) {
            unpacked += length;
            limits::check_expansion(stored, unpacked)?;
        }
    }
    Ok(())
}

fn fields(workbook: &mut Workbook, sheet: &str, decimal: Decimal) -> Result<Fields, Diagnostic> {
    let mut fields = Fields::new();
    let mut length = 0;
    let mut add = |place: (u32, u32), data: &Data| {
        let field = field(data, decimal);
        // A sheet may repeat one long shared text in every cell.
        length += field.len() as u64;
        fields.extend((!field.is_empty()).then(|| (place, field.into())));
        limits::check_expansion(64 * fields.len() as u64 / limits::MAX_EXPANSION, length)
    };
    guard::decode(FORMAT, || match workbook {
        // Cell by cell, because a range is as large as its farthest cell makes it.
        Sheets::Xlsx(workbook) => {
            let mut cells = workbook.worksheet_cells_reader(sheet)?;
            while let Some(cell) = cells.next_cell()? {
                if *cell.get_value() != DataRef::Empty
                    && let Err(too_large) = add(cell.get_position(), &cell.get_value().clone().into())
                {
                    return Ok(Err(too_large));
                }
            }
            Ok(Ok(()))
        }
        other => other.worksheet_range(sheet).map(|range| {
            let (top, left) = range.start().unwrap_or_default();
            range.used_cells().try_for_each(|(row, column, data)| add((top + row as u32, left + column as u32), data))
        }),
    })??;
    fields.sort_by_key(|(place, _)| *place);
    fields.dedup_by_key(|(place, _)| *place);
    Ok(fields)
}

fn field(data: &Data, decimal: Decimal) -> String {
    let text = match data {
        Data::Float(number) => Cell::Number(*number).to_string().replace('.', &decimal.mark().to_string()),
        Data::DateTime(moment) => moment_text(moment, decimal),
        other => other.to_string(),
    };
    if text.contains([',', '"', '\n', '\r']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

fn moment_text(moment: &ExcelDateTime, decimal: Decimal) -> String {
    let serial = moment.as_f64();
    if moment.is_duration() {
        return field(&Data::Float((serial * 86_400_000.0).round() / 1000.0), decimal).replace('"', "");
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(|part| part as i8);
    match DateTime::new(year as i16, month, day, hour, minute, second, i32::from(milli) * 1_000_000) {
        Ok(moment) if (0.0..1.0).contains(&serial) => moment.time().to_string(),
        Ok(moment) => date::iso(moment),
        Err(_) => serial.to_string(),
    }
}

fn as_text(fields: &Fields, stored: usize) -> Result<String, Diagnostic> {
    let columns = fields.iter().map(|((_, column), _)| *column);
    let (Some(left), Some(right)) = (columns.clone().min(), columns.max()) else {
        return Err(Diagnostic::failure("the sheet is empty"));
    };
    let rows: Vec<_> = fields.chunk_by(|a, b| a.0.0 == b.0.0).collect();
    let last_row = u64::from(fields[fields.len() - 1].0.0);
    limits::check_expansion(stored as u64, last_row + 8 * rows.len() as u64 * (u64::from(right - left) + 1))?;
    let (mut text, mut next_row) = (String::new(), 0);
    for cells in rows {
        let (row, mut next_column) = (cells[0].0.0, left);
        text.extend(std::iter::repeat_n('\n', (row - next_row) as usize));
        for ((_, column), field) in cells {
            text.extend(std::iter::repeat_n(',', (column - next_column) as usize));
            text.push_str(field);
            next_column = *column;
        }
        text.extend(std::iter::repeat_n(',', (right - next_column) as usize));
        next_row = row;
    }
    Ok(text)
}
