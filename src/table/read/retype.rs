//! Applies `types` and `missing` to a file whose columns have types of their own.

use rayon::prelude::*;

use super::gaps::{Given, Markers};
use super::infer::{self, Habits, Spelled, Typed};
use super::words::Words;
use super::{Decimal, Notes, Options, Type};
use crate::base::Diagnostic;
use crate::methods::data::MISSING;
use crate::table::levels::Levels;
use crate::table::limits::MAX_CATEGORIES;
use crate::table::{Cell, Column, Role, Table, Values, date};

pub fn apply(table: Table, options: &Options, notes: &mut Notes) -> Result<Table, Diagnostic> {
    let habits = Habits {
        options,
        decimal: Some(Decimal::Point),
        groups_with_points: false,
        quotes_all_text: false,
        spelled: Spelled::Literally,
        gap_markers: Markers::default(),
        place: &|row| format!("row {}", row + 1),
    };
    let (rows, per_job) = (table.rows, table.columns_per_job());
    let wanted: Vec<Column> = table.columns.into_iter().filter(|column| options.wants(&column.name)).collect();
    let typed: Vec<_> = wanted.into_par_iter().with_min_len(per_job).map(|column| retype(column, &habits)).collect();
    let columns = typed.into_iter().map(|typed| Ok(typed?.noted(notes))).collect::<Result<_, Diagnostic>>()?;
    Table { rows, ..Table::default() }.with_columns(columns)
}

fn retype(mut column: Column, habits: &Habits) -> Result<Typed, Diagnostic> {
    if let Some(texts) = habits.options.missing_in(&column.name) {
        column.values = without(&column.values, &Given::new(Some(texts)));
    }
    let unchanged = |column, remark: Option<String>| Ok(Typed { column, remarks: remark.into_iter().collect() });
    match (habits.options.types.get(&column.name), &column.values) {
        (Some(Type::Number), Values::Number(_) | Values::Integer(_))
        | (Some(Type::Category), Values::Category { .. }) => unchanged(column, None),
        (Some(_), values) => {
            let mut typed = infer::from_words(&column.name, &Words::of(values), habits)?;
            typed.column.role = column.role.filter(|&role| role != Role::Aside).or(typed.column.role);
            Ok(typed)
        }
        (None, Values::Text(texts)) if column.role == Some(Role::Aside) => {
            let is_date = texts.iter().flatten().next().is_some_and(|text| date::parse(text, true).is_some());
            let remark =
                if is_date { date::REMARK } else { "text is not learned from, unless `types` says `category`" };
            unchanged(column, Some(remark.to_owned()))
        }
        (None, Values::Text(texts)) => {
            let mut levels = Levels::default();
            let mut code = |text| Some(levels.code(text)).filter(|&code| (code as usize) < MAX_CATEGORIES);
            match texts.iter().map(|text| text.map_or(Some(MISSING), &mut code)).collect::<Option<Vec<u32>>>() {
                Some(codes) => unchanged(
                    column.with_values(Values::Category { codes: codes.into(), levels: levels.finish() }),
                    None,
                ),
                None => unchanged(column.with_role(Role::Aside), Some(infer::too_many_remark())),
            }
        }
        (None, _) => unchanged(column, None),
    }
}

/// The values with the `given` ones missing, and no longer among the levels.
fn without(values: &Values, given: &Given) -> Values {
    match values {
        Values::Number(numbers) => {
            Values::Number(numbers.iter().map(|&n| if given.has_number(n) { f64::NAN } else { n }).collect())
        }
        Values::Integer(integers) => {
            Values::Integer(integers.iter().map(|n| n.filter(|&n| !given.has_number(n as f64))).collect())
        }
        Values::Text(texts) => Values::Text(texts.iter().map(|text| text.filter(|t| !given.has_text(t))).collect()),
        Values::Boolean(flags) => Values::Boolean(
            flags.iter().map(|f| f.filter(|&f| !given.has_text(&Cell::Boolean(f).to_string()))).collect(),
        ),
        Values::Category { codes, levels } => {
            let kept: Vec<String> = levels.iter().filter(|level| !given.has_text(level)).cloned().collect();
            let kept = Levels::new(&kept);
            Values::Category { codes: kept.recode(codes, levels).into(), levels: kept.finish() }
        }
    }
}
