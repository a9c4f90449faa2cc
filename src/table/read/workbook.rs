//! One sheet of a workbook, spelled out as CSV, so that titles, gaps and stray words are treated alike in both.

use std::io::{self, Cursor};

use calamine::{Data, DataRef, Dimensions, ExcelDateTime, Reader, SheetType, SheetVisible, Sheets, Xlsx};
use jiff::civil::DateTime;

use super::notes::{list, quote};
use super::{Decimal, Notes, Options, number};
use crate::base::Diagnostic;
use crate::table::{Cell, date, guard, limits};

const FORMAT: &str = "Excel";

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

/// A row and a column, from 0.
type Place = (u32, u32);

/// The sheet as comma-separated text with a line for each of its rows, and the decimal mark of that text.
pub fn sheet_as_text(bytes: &[u8], options: &Options, notes: &mut Notes) -> Result<(String, Decimal), Diagnostic> {
    check_unpacked_size(bytes)?;
    let mut workbook = guard::decode(FORMAT, || calamine::open_workbook_auto_from_rs(Cursor::new(bytes)))?;
    let sheets = workbook.sheets_metadata().to_vec();
    let mut read = |name: &str| {
        Grid::read(&mut workbook, name, bytes.len()).map_err(|error| error.within(format!("sheet {}", quote(name))))
    };
    if let Some(wanted) = &options.sheet {
        let names: Vec<&String> = sheets.iter().map(|sheet| &sheet.name).collect();
        let by_number = wanted.parse().ok().and_then(|number: usize| names.get(number.checked_sub(1)?));
        let name = names.iter().find(|name| **name == wanted).or(by_number);
        return read(name.ok_or_else(|| Diagnostic::unknown("sheet", wanted, &names))?)?.as_text(options);
    }

    let shown = sheets.into_iter().filter(|s| s.typ == SheetType::WorkSheet && s.visible == SheetVisible::Visible);
    let mut shown: Vec<String> = shown.map(|sheet| sheet.name).collect();
    let mut chosen: Option<(usize, Grid)> = None;
    for (at, name) in shown.iter().enumerate() {
        let grid = read(name)?;
        // A cover or a page of notes has no two rows of several cells.
        let is_table = grid.rows().filter(|row| row.len() > 1).nth(1).is_some();
        if is_table || chosen.as_ref().is_none_or(|(_, chosen)| grid.cells.len() > chosen.cells.len()) {
            chosen = Some((at, grid));
        }
        if is_table {
            break;
        }
    }
    let (at, grid) = chosen.ok_or_else(|| Diagnostic::failure("the workbook shows no sheet"))?;
    let name = shown.remove(at);
    if !shown.is_empty() {
        notes.on_file(format!("read the sheet {}; `sheet` can name another: {}", quote(&name), list(&shown)));
    }
    grid.as_text(options)
}

/// The sizes that a zip file states may be false, so its parts are measured.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), Diagnostic> {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return Ok(()) };
    let (stored, mut unpacked) = (bytes.len() as u64, 0);
    // Deflate expands at most about a thousandfold.
    if limits::check_unpacking(stored, 1100 * stored).is_ok() {
        return Ok(());
    }
    for at in 0..archive.len() {
        let Ok(mut part) = archive.by_index(at) else { continue };
        while let Ok(length @ 1..) = io::copy(&mut io::Read::take(&mut part, 1 << 24), &mut io::sink()) {
            unpacked += length;
            limits::check_unpacking(stored, unpacked)?;
        }
    }
    Ok(())
}

/// The filled cells of a sheet, by row and column.
struct Grid {
    cells: Vec<(Place, Entry)>,
    /// The bytes of the file, and of the cells so far: a sheet may repeat one long text everywhere.
    stored: u64,
    expanded: u64,
}

#[derive(Clone)]
enum Entry {
    Number(f64),
    Text(Box<str>),
}

impl Grid {
    fn read(workbook: &mut Workbook, sheet: &str, stored: usize) -> Result<Self, Diagnostic> {
        let mut grid = Self { cells: Vec::new(), stored: stored as u64, expanded: 0 };
        if let Sheets::Xlsx(workbook) = workbook {
            grid.read_xlsx(workbook, sheet)?;
            let merged = guard::decode(FORMAT, || workbook.merge_cells_by_sheet_name(sheet))?;
            grid.sort();
            grid.fill_down(&merged)?;
        } else {
            let range = guard::decode(FORMAT, || workbook.worksheet_range(sheet))?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, data) in range.used_cells() {
                grid.add((top + row as u32, left + column as u32), entry(data))?;
            }
        }
        grid.sort();
        Ok(grid)
    }

    /// Cell by cell, because a range takes as much memory as its farthest cell makes it.
    fn read_xlsx(&mut self, workbook: &mut Xlsx<Cursor<&[u8]>>, sheet: &str) -> Result<(), Diagnostic> {
        let mut cells = guard::decode(FORMAT, || workbook.worksheet_cells_reader(sheet))?;
        while let Some(cell) = guard::decode(FORMAT, || cells.next_cell_with_formula())? {
            if cell.value == DataRef::Empty && cell.formula.is_some() {
                let (row, column) = (u64::from(cell.pos.0) + 1, u64::from(cell.pos.1) + 1);
                return Err(Diagnostic::failure(format!("row {row}, column {column} has a formula but no value"))
                    .help("open the workbook in a spreadsheet program and save it, which computes the formulas"));
            }
            self.add(cell.pos, entry(&cell.value.into()))?;
        }
        Ok(())
    }

    fn add(&mut self, place: Place, entry: Entry) -> Result<(), Diagnostic> {
        match &entry {
            Entry::Text(text) if text.is_empty() => return Ok(()),
            Entry::Text(text) => self.expanded += text.len() as u64,
            Entry::Number(_) => {}
        }
        self.expanded += size_of::<(Place, Entry)>() as u64;
        self.cells.push((place, entry));
        limits::check_expansion(self.stored, self.expanded)
    }

    fn sort(&mut self) {
        self.cells.sort_by_key(|(place, _)| *place);
        self.cells.dedup_by_key(|(place, _)| *place);
    }

    /// A cell that is merged over several rows stands for each of them.
    fn fill_down(&mut self, merged: &[Dimensions]) -> Result<(), Diagnostic> {
        let (count, last_row) = (self.cells.len(), self.cells.last().map_or(0, |((row, _), _)| *row));
        for Dimensions { start, end } in merged {
            let Ok(at) = self.cells[..count].binary_search_by_key(start, |(place, _)| *place) else { continue };
            for row in (start.0..=end.0.min(last_row)).skip(1) {
                self.add((row, start.1), self.cells[at].1.clone())?;
            }
        }
        Ok(())
    }

    fn rows(&self) -> impl Iterator<Item = &[(Place, Entry)]> {
        self.cells.chunk_by(|((row, _), _), ((next, _), _)| row == next)
    }

    fn as_text(&self, options: &Options) -> Result<(String, Decimal), Diagnostic> {
        let columns = self.cells.iter().map(|((_, column), _)| *column);
        let (Some(left), Some(right)) = (columns.clone().min(), columns.max()) else {
            return Err(Diagnostic::failure("the sheet is empty"));
        };
        let lines = self.cells.last().map_or(0, |((row, _), _)| u64::from(*row));
        let area = (self.rows().count() as u64).saturating_mul(8 * (u64::from(right - left) + 1));
        limits::check_expansion(self.stored, area.saturating_add(lines))?;
        // Numbers that are stored as text decide how the others are spelled.
        let texts = self.cells.iter().filter_map(|(_, e)| if let Entry::Text(text) = e { Some(text) } else { None });
        let decimal = options.decimal.or_else(|| number::likeliest_decimal(texts)).unwrap_or(Decimal::Point);

        let (mut text, mut at_row) = (String::new(), 0);
        let pad = |text: &mut String, with, count: u32| text.extend(std::iter::repeat_n(with, count as usize));
        for cells in self.rows() {
            let (row, mut at_column) = (cells[0].0.0, left);
            pad(&mut text, '\n', row - at_row);
            for ((_, column), entry) in cells {
                pad(&mut text, ',', column - at_column);
                entry.push_field(decimal, &mut text);
                at_column = *column;
            }
            pad(&mut text, ',', right - at_column);
            at_row = row;
        }
        Ok((text, decimal))
    }
}

impl Entry {
    fn push_field(&self, decimal: Decimal, line: &mut String) {
        let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
        match self {
            Self::Number(number) if decimal == Decimal::Point => Cell::Number(*number).push_to(line),
            Self::Number(number) => *line += &quoted(&Cell::Number(*number).to_string().replace('.', ",")),
            Self::Text(text) if text.contains([',', '"', '\n', '\r']) => *line += &quoted(text),
            Self::Text(text) => *line += text,
        }
    }
}

fn entry(data: &Data) -> Entry {
    match data {
        Data::Float(number) => Entry::Number(*number),
        Data::DateTime(moment) => moment_entry(moment),
        other => Entry::Text(other.to_string().into()),
    }
}

/// A duration becomes seconds, and a time without a day stays a time.
fn moment_entry(moment: &ExcelDateTime) -> Entry {
    let days = moment.as_f64();
    if moment.is_duration() {
        return Entry::Number((days * 86_400_000.0).round() / 1000.0);
    }
    // The last day that Excel has is 31 December 9999.
    if !(0.0..2_958_466.0).contains(&days) {
        return Entry::Number(days);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(|part| part as i8);
    match DateTime::new(year as i16, month, day, hour, minute, second, i32::from(milli) * 1_000_000) {
        Ok(moment) if days < 1.0 => Entry::Text(moment.time().to_string().into()),
        Ok(moment) => Entry::Text(date::iso(moment).into()),
        Err(_) => Entry::Number(days),
    }
}
