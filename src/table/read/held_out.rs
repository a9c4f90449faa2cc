//! A test file, appended to the training rows in such a way that nothing of it can be learned.

use arrow_array::{BooleanArray, Int64Array, LargeStringArray};

use super::notes::{list, quote};
use super::number::EXACT_LIMIT;
use super::{Notes, Open, Options, Type};
use crate::base::{Diagnostic, suggest};
use crate::methods::data::MISSING;
use crate::table::levels::Levels;
use crate::table::{Cell, Column, Role, Table, Values, date, limits};

/// The `training` rows, then the rows of the test file, held out. Columns are matched by name and keep their types.
pub fn with_test_file<'a>(
    training: &Table,
    open: Open<'a>,
    options: &Options,
    notes: &mut Notes,
) -> Result<Table, Diagnostic> {
    let only = Some(training.names().map(str::to_owned).collect());
    let mut options = Options { only, names_may_be_absent: true, ..options.clone() };
    for column in training.columns() {
        if let Some(like) = type_of(&column.values) {
            options.types.entry(column.name.clone()).or_insert(like);
        }
    }
    let test = super::read_file(open, &options, notes)?.0;
    limits::check_shape(training.rows + test.rows, 0)?;
    let found: rustc_hash::FxHashMap<&str, &Values> = test.columns.iter().map(|c| (&*c.name, &c.values)).collect();
    let lacking: Vec<String> =
        training.predictors().map(|column| column.name.clone()).filter(|name| !found.contains_key(&**name)).collect();
    if !lacking.is_empty() {
        return Err(Diagnostic::failure(format!("the test file lacks {} of the training file", list(&lacking)))
            .help("give both files the same column names, or leave the column out with `ignore`"));
    }

    let absent = Values::Number(vec![f64::NAN; test.rows].into());
    let mut columns = Vec::new();
    for column in training.columns() {
        let more = found.get(&*column.name).copied().unwrap_or(&absent);
        if column.role == Some(Role::Target) {
            check_classes(training, more)?;
            if more.gaps() == test.rows {
                notes.on_column(&column.name, "the target has no values, so the rows are predicted but not scored");
            }
        }
        columns.push(append(column, more, notes));
    }
    let marks = (0..training.rows + test.rows).map(|row| row >= training.rows).collect();
    Ok(Table::new(columns)?.with_held_out(Some(marks)))
}

/// The type that reads a column of another file like this one; `None` where finding it out does.
fn type_of(values: &Values) -> Option<Type> {
    match values {
        _ if values.gaps() == values.len() => None,
        // As numbers, long identifiers would lose digits.
        Values::Integer(all) if all.iter().flatten().any(|n| (n as f64).abs() >= EXACT_LIMIT) => Some(Type::Integer),
        Values::Number(_) | Values::Integer(_) => Some(Type::Number),
        Values::Boolean(_) => Some(Type::Boolean),
        Values::Category { .. } => Some(Type::Category),
        Values::Text(texts) => date::parse(texts.iter().flatten().next()?, true).is_none().then_some(Type::Text),
    }
}

/// A new class would change the learners, and dropping its rows would flatter the score.
fn check_classes(training: &Table, more: &Values) -> Result<(), Diagnostic> {
    let Ok((_, classes)) = training.classes() else { return Ok(()) };
    let (codes, levels) = more.as_categories();
    let recoded = Levels::new(&classes).recode(&codes, &levels);
    let Some(row) = (0..codes.len()).find(|&row| codes[row] != MISSING && recoded[row] == MISSING) else {
        return Ok(());
    };
    let class = &levels[codes[row] as usize];
    Err(Diagnostic::failure(format!("row {} has the class {}, which the training file lacks", row + 1, quote(class)))
        .note(suggest(class, classes.iter()))
        .help("to score it all the same, list every class in `types`, as `{levels: [a, b, c]}`"))
}

fn append(column: &Column, more: &Values, notes: &mut Notes) -> Column {
    let unknown = || arrow_buffer::ScalarBuffer::from(vec![f64::NAN; more.len()]);
    let values = match (&column.values, more) {
        (Values::Integer(first), Values::Integer(second)) => Values::Integer(first.iter().chain(second).collect()),
        (Values::Integer(first), _) if more.gaps() == more.len() => {
            Values::Integer(first.iter().chain(&Int64Array::new_null(more.len())).collect())
        }
        (first, _) if first.is_numeric() => {
            let parts = [column.values.as_numbers(), more.as_numbers()].map(|part| part.unwrap_or_else(unknown));
            Values::Number([&parts[0][..], &parts[1][..]].concat().into())
        }
        (Values::Text(first), _) => {
            let text = |cell: Cell| Some(cell).filter(|cell| *cell != Cell::Missing).map(|c| c.to_string());
            let second: LargeStringArray = more.cells().map(text).collect();
            Values::Text(first.iter().chain(&second).collect())
        }
        (first, _) => {
            let ((codes, levels), (more_codes, more_levels)) = (first.as_categories(), more.as_categories());
            let recoded = Levels::new(&levels).recode(&more_codes, &more_levels);
            if recoded.iter().filter(|&&code| code == MISSING).count() > more.gaps() {
                notes.on_column(&column.name, "categories unseen in training are read as missing");
            }
            let all = Values::Category { codes: [&codes[..], &recoded].concat().into(), levels };
            match first {
                Values::Boolean(_) => {
                    Values::Boolean(all.cells().map(|cell| cell.to_string().parse().ok()).collect::<BooleanArray>())
                }
                _ => all,
            }
        }
    };
    column.with_values(values)
}
