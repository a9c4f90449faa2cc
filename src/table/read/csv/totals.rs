//! The row of totals that a spreadsheet has under its data.

use super::fields::content;
use super::scan::{Gathered, Scan};
use crate::table::read::words::Words;
use crate::table::read::{Decimal, number};

const LABELS: [&str; 9] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "suma"];

/// Drops the last row if it alone is labelled as a total, and one of its numbers is the sum of those above.
pub fn drop_last_row(scan: &mut Scan) -> bool {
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
    scan.rows -= 1;
    for column in &mut scan.columns {
        match column {
            Gathered::Numbers(numbers, _) => numbers.truncate(scan.rows),
            Gathered::Words(words) => words.codes.truncate(scan.rows),
            _ => {}
        }
    }
    true
}

/// Up to the rounding of what a spreadsheet shows.
fn ends_in_sum(numbers: &[f64]) -> bool {
    numbers.split_last().is_some_and(|(last, above)| {
        let sum: f64 = above.iter().filter(|number| !number.is_nan()).sum();
        sum != 0.0 && (sum - last).abs() <= 1e-3 * sum.abs()
    })
}
