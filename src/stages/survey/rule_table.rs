//! Mined rules as the columns of a table.

use arrow_array::builder::LargeStringBuilder;
use rayon::prelude::*;

use super::terms::{escape_name, escape_value};
use crate::methods::survey::rules::{Counts, Matcher, Mode, Rules, Side, confidence, uplift};
use crate::table::{Column, Values};

/// Equal ones are in the order in which the search found their sides.
pub fn sort_by_uplift(rules: &mut Rules, rows: usize) {
    let mut keyed: Vec<(f64, [u32; 2])> =
        rules.pairs.iter().map(|&pair| (uplift(rules.counts_of(pair), rows), pair)).collect();
    keyed.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    rules.pairs = keyed.into_iter().map(|(_, pair)| pair).collect();
}

/// One column's pieces of text.
pub struct Words {
    /// `name=value`, for each level.
    terms: Vec<String>,
    values: Vec<String>,
}

impl Words {
    pub fn new(name: &str, levels: &[String]) -> Self {
        let (name, values): (_, Vec<String>) =
            (escape_name(name), levels.iter().map(|level| escape_value(level)).collect());
        Self { terms: values.iter().map(|value| format!("{name}={value}")).collect(), values }
    }
}

pub fn texts(rules: &Rules, words: &[Words], stable: usize) -> Vec<Column> {
    let column = |(name, is_change): (&str, bool)| {
        let (mut texts, mut text) = (LargeStringBuilder::with_capacity(rules.pairs.len(), 0), String::new());
        for [before, after] in rules.pairs.iter().map(|&pair| rules.sides_of(pair)) {
            text.clear();
            let terms = before.items.iter().zip(&after.items);
            for (old, new) in terms.filter(|(old, _)| (old.attribute as usize >= stable) == is_change) {
                let words = &words[old.attribute as usize];
                text.extend([";", &words.terms[old.value as usize]]);
                if is_change {
                    text.extend(["->", &words.values[new.value as usize]]);
                }
            }
            texts.append_value(text.get(1..).unwrap_or_default());
        }
        Column::new(name, Values::Text(texts.finish()))
    };
    [("stable", false), ("change", true)].map(column).into()
}

fn count_column(name: &str, counts: impl Iterator<Item = u32>) -> Column {
    Column::new(name, Values::Integer(counts.map(i64::from).collect::<Vec<i64>>().into()))
}

pub fn measures(rules: &Rules, rows: usize) -> [Column; 7] {
    let counts: Vec<Counts> = rules.sides.iter().map(|side| side.counts).collect();
    let all = || rules.pairs.iter().map(|pair| pair.map(|side| counts[side as usize]));
    [
        count_column("support", all().map(|[before, after]| before.support.min(after.support))),
        Column::numbers("confidence", all().map(confidence)),
        Column::numbers("uplift", all().map(|counts| uplift(counts, rows))),
        count_column("support_before", all().map(|[before, _]| before.support)),
        count_column("rows_before", all().map(|[before, _]| before.rows)),
        count_column("support_after", all().map(|[_, after]| after.support)),
        count_column("rows_after", all().map(|[_, after]| after.rows)),
    ]
}

/// The confidence is missing where a side has no held-out rows.
pub fn held_out_measures(rules: &Rules, held_out: &Matcher, mode: Mode) -> [Column; 3] {
    let count = |side: &Side| held_out.count(&side.items);
    let by_class: Vec<[u32; 3]> = rules.sides.par_iter().with_min_len(1024).map(count).collect();
    let counts = |pair: &[u32; 2]| {
        [0, 1].map(|side| {
            let rows = by_class[pair[side] as usize];
            Counts { support: rows[side], rows: rows[0] + rows[1] + if mode == Mode::Classic { rows[2] } else { 0 } }
        })
    };
    let all = || rules.pairs.iter().map(counts);
    [
        Column::numbers("held_out_confidence", all().map(confidence)),
        count_column("held_out_rows_before", all().map(|[before, _]| before.rows)),
        count_column("held_out_rows_after", all().map(|[_, after]| after.rows)),
    ]
}
