//! What a spreadsheet has under its data: a row of totals, and footnotes.

use super::fields::content;
use super::scan::{Gathered, Scan};
use crate::table::read::words::Words;
use crate::table::read::{Decimal, number};

const MAX_NOTES: usize = 20;
const LABELS: [&str; 9] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "suma"];

/// Drops the last row if it alone is labelled as a total, and one of its numbers is the sum of those above.
pub fn drop_totals(scan: &mut Scan) -> bool {
    let is_label = |words: &Words| {
        let Some((last, above)) = words.codes.split_last() else { return false };
        let label = content(words.spelling(*last as usize)).to_lowercase();
        LABELS.contains(&label.trim_end_matches(':')) && !above.contains(last)
    };
    let is_sum = |column: &Gathered<Words>| match column {
        Gathered::Numbers(numbers, _) => ends_in_sum(numbers),
        Gathered::Words(words) => [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| {
            let value = |field| number::spelled(&content(field), decimal).map_or(f64::NAN, |number| number.value);
            ends_in_sum(&words.expand(&words.spellings().map(value).collect::<Vec<_>>()).collect::<Vec<_>>())
        }),
        _ => false,
    };
    let is_labelled = scan.columns.iter().any(|column| matches!(column, Gathered::Words(words) if is_label(words)));
    if scan.rows < 3 || !is_labelled || !scan.columns.iter().any(is_sum) {
        return false;
    }
    keep_rows(scan, scan.rows - 1);
    true
}

/// Drops the last rows if an empty one sets them off and each has only a phrase in its first cell. Tells how many.
pub fn drop_notes(scan: &mut Scan) -> usize {
    let Some((Gathered::Words(first), others)) = scan.columns.split_first() else { return 0 };
    let others = || others.iter().filter(|column| !matches!(column, Gathered::Skipped));
    let is_note = |&row: &usize| {
        let text = |words: &Words| content(words.spelling(words.codes[row] as usize)).into_owned();
        let is_empty = |column: &Gathered<Words>| match column {
            Gathered::Numbers(numbers, _) => numbers[row].is_nan(),
            Gathered::Words(words) => text(words).is_empty(),
            _ => true,
        };
        text(first).contains(char::is_alphabetic) && text(first).contains(' ') && others().all(is_empty)
    };
    let is_set_off = |&row: &usize| scan.lines.of(row) > scan.lines.of(row - 1) + 1;
    let start = (1..scan.rows).rev().take(MAX_NOTES).take_while(is_note).filter(is_set_off).last();
    let dropped = start.filter(|_| others().count() >= 2).map_or(0, |start| scan.rows - start);
    keep_rows(scan, scan.rows - dropped);
    dropped
}

fn keep_rows(scan: &mut Scan, rows: usize) {
    scan.rows = rows;
    for column in &mut scan.columns {
        match column {
            Gathered::Numbers(numbers, _) => numbers.truncate(rows),
            Gathered::Words(words) => words.codes.truncate(rows),
            _ => {}
        }
    }
}

/// Up to the rounding of what a spreadsheet shows.
fn ends_in_sum(numbers: &[f64]) -> bool {
    numbers.split_last().is_some_and(|(last, above)| {
        let sum: f64 = above.iter().filter(|number| !number.is_nan()).sum();
        sum != 0.0 && (sum - last).abs() <= 1e-3 * sum.abs()
    })
}
