//! Two versions of a results file, compared cell by cell.
//!
//! Rows are matched by their axes, and by as few of the leading columns of labels and whole numbers as it takes to tell
//! them apart. Rows that nothing tells apart are matched in order.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Map, Value};

use super::lock::Entry;

/// The most columns beside the axes that may identify a row.
const MAX_IDENTIFIERS: usize = 4;
const NONE: u32 = u32::MAX;

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    /// The columns by which rows were matched.
    pub keys: Vec<String>,
    pub added_columns: Vec<String>,
    pub removed_columns: Vec<String>,
    pub changed_cells: usize,
    pub added_rows: usize,
    pub removed_rows: usize,
    /// The first of the changed cells, and of the rows that only one version has.
    pub cells: Vec<ChangedCell>,
    pub added: Vec<Row>,
    pub removed: Vec<Row>,
}

/// Cells by their column's name.
pub type Row = Map<String, Value>;

#[derive(Debug, Serialize)]
pub struct ChangedCell {
    /// The row's keys.
    pub row: Row,
    pub column: String,
    pub old: Value,
    pub new: Value,
    pub difference: Option<f64>,
}

/// The names under which a stage's branches appear as columns.
pub fn axes(entry: &Entry) -> impl Iterator<Item = &str> {
    entry.axes.iter().chain(&entry.recipe.over).map(String::as_str)
}

/// Lists up to `limit` differences of each sort, and counts them all. `None` unless both are CSV tables.
pub fn compare(old: &[u8], new: &[u8], axes: &BTreeSet<&str>, limit: usize) -> Option<Comparison> {
    let (old, new) = rayon::join(|| Sheet::parse(old), || Sheet::parse(new));
    let (old, new) = (old?, new?);
    let shared: Vec<Pair> = {
        let positions: FxHashMap<&String, usize> = old.names.iter().zip(0..).collect();
        new.names.iter().enumerate().filter_map(|(at, name)| Some([*positions.get(name)?, at])).collect()
    };
    let sheets = [&old, &new];
    let (groups, keys) = identify(sheets, &shared, axes);
    let mut comparison = Comparison {
        keys: keys.iter().map(|key| new.names[key[1]].clone()).collect(),
        added_columns: new.names_not_in(&old),
        removed_columns: old.names_not_in(&new),
        ..Comparison::default()
    };

    // Each group's old rows form a queue, linked through `next`.
    let (mut first, mut next) = (vec![NONE; groups.count], vec![NONE; old.rows]);
    for (row, &group) in groups.of[0].iter().enumerate().rev() {
        next[row] = std::mem::replace(&mut first[group as usize], row as u32);
    }
    let mut is_matched = vec![false; old.rows];
    for (row, &group) in groups.of[1].iter().enumerate() {
        let partner = first[group as usize] as usize;
        if partner == NONE as usize {
            comparison.added_rows += 1;
            comparison.added.extend((comparison.added_rows <= limit).then(|| new.row(row, 0..new.names.len())));
            continue;
        }
        (first[group as usize], is_matched[partner]) = (next[partner], true);
        for &[left, right] in shared.iter().filter(|[left, right]| old.cell(partner, *left) != new.cell(row, *right)) {
            comparison.changed_cells += 1;
            if comparison.changed_cells <= limit {
                let mut name = new.row(row, keys.iter().map(|key| key[1]));
                if !groups.are_single {
                    name.insert("_line".into(), (row + 2).into());
                }
                let (old, column, new) = (old.value(partner, left), new.names[right].clone(), new.value(row, right));
                let difference = new.as_f64().zip(old.as_f64()).map(|(new, old)| new - old);
                comparison.cells.push(ChangedCell { row: name, column, old, new, difference });
            }
        }
    }
    let removed = || (0..old.rows).filter(|&row| !is_matched[row]);
    comparison.removed_rows = removed().count();
    comparison.removed = removed().take(limit).map(|row| old.row(row, 0..old.names.len())).collect();
    Some(comparison)
}

/// A column's position in the old sheet and in the new.
type Pair = [usize; 2];

/// The rows of both sheets in groups of equal keys, and the columns of those keys.
fn identify(sheets: [&Sheet; 2], shared: &[Pair], axes: &BTreeSet<&str>) -> (Groups, Vec<Pair>) {
    let name = |column: &Pair| sheets[1].names[column[1]].as_str();
    let (mut keys, others): (Vec<Pair>, Vec<Pair>) = shared.iter().partition(|column| axes.contains(name(column)));
    let by_axes = keys.iter().fold(Groups::whole(sheets), |groups, &column| groups.split(sheets, column));
    // A rank moves whenever a score does, so it identifies nothing.
    let may_identify =
        |column: &&Pair| name(column) != "rank" && sheets.iter().zip(**column).all(|(sheet, at)| sheet.has_labels(at));
    let (mut groups, mut identifiers) = (by_axes.clone(), Vec::new());
    for &column in others.iter().filter(may_identify).take(2 * MAX_IDENTIFIERS) {
        if groups.are_single || identifiers.len() == MAX_IDENTIFIERS {
            break;
        }
        let finer = groups.split(sheets, column);
        if finer.distinct != groups.distinct {
            groups = finer;
            identifiers.push(column);
        }
    }
    if !groups.are_single {
        return (by_axes, keys);
    }
    keys.extend(identifiers);
    (groups, keys)
}

#[derive(Clone)]
struct Groups {
    /// Each row's group, in each sheet.
    of: [Vec<u32>; 2],
    count: usize,
    /// How many groups each sheet has rows in.
    distinct: [usize; 2],
    /// Whether no sheet has two rows in one group.
    are_single: bool,
}

impl Groups {
    fn new(of: [Vec<u32>; 2], count: usize) -> Self {
        let distinct = of.each_ref().map(|groups| {
            let mut is_seen = vec![false; count];
            groups.iter().filter(|&&group| !std::mem::replace(&mut is_seen[group as usize], true)).count()
        });
        Self { are_single: distinct == of.each_ref().map(Vec::len), of, count, distinct }
    }

    fn whole(sheets: [&Sheet; 2]) -> Self {
        Self::new(sheets.map(|sheet| vec![0; sheet.rows]), 1)
    }

    fn split(&self, sheets: [&Sheet; 2], column: Pair) -> Self {
        let mut numbers: FxHashMap<(u32, &str), u32> = FxHashMap::default();
        let of = [0, 1].map(|side| {
            let number = |(row, &group)| {
                let next = numbers.len() as u32;
                *numbers.entry((group, sheets[side].cell(row, column[side]))).or_insert(next)
            };
            self.of[side].iter().enumerate().map(number).collect()
        });
        Self::new(of, numbers.len())
    }
}

/// A CSV file as text.
struct Sheet {
    names: Vec<String>,
    /// Row after row.
    cells: csv::StringRecord,
    rows: usize,
}

impl Sheet {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut reader = csv::Reader::from_reader(bytes);
        let names = reader.headers().ok()?.iter().map(str::to_owned).collect();
        let mut sheet = Self { names, cells: csv::StringRecord::new(), rows: 0 };
        let mut record = csv::StringRecord::new();
        while reader.read_record(&mut record).ok()? {
            sheet.cells.extend(&record);
            sheet.rows += 1;
        }
        Some(sheet)
    }

    fn cell(&self, row: usize, column: usize) -> &str {
        &self.cells[row * self.names.len() + column]
    }

    /// A number where that shows the same digits, else text.
    fn value(&self, row: usize, column: usize) -> Value {
        let text = self.cell(row, column);
        match text.parse::<serde_json::Number>() {
            _ if text.is_empty() => Value::Null,
            Ok(number) if !number.is_f64() || text.contains(['.', 'e']) => number.into(),
            _ => text.into(),
        }
    }

    fn row(&self, row: usize, columns: impl Iterator<Item = usize>) -> Row {
        columns.map(|column| (self.names[column].clone(), self.value(row, column))).collect()
    }

    /// False for a column of measurements or of flags.
    fn has_labels(&self, column: usize) -> bool {
        let cells = || (0..self.rows).map(|row| self.cell(row, column)).filter(|cell| !cell.is_empty());
        let are_numbers = cells().all(|cell| fast_float2::parse::<f64, _>(cell).is_ok());
        let are_measurements = are_numbers && cells().any(|cell| cell.contains(['.', 'e']));
        let are_flags = cells().next().is_some() && cells().all(|cell| cell == "true" || cell == "false");
        !are_measurements && !are_flags
    }

    fn names_not_in(&self, other: &Self) -> Vec<String> {
        let others: BTreeSet<&String> = other.names.iter().collect();
        self.names.iter().filter(|name| !others.contains(name)).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn compared(old: &str, new: &str, axes: &[&str]) -> Value {
        json!(compare(old.as_bytes(), new.as_bytes(), &axes.iter().copied().collect(), 10).unwrap())
    }

    #[test]
    fn rows_are_matched_by_axes_and_labels_wherever_they_stand() {
        let old = "c,rank,column,share\n0.5,1,a,0.75\n0.5,2,b,0.5\n1.5,1,a,0.25\n";
        let new = "c,rank,column,share\r\n2.5,1,a,0.25\r\n0.5,2,a,0.25\r\n0.5,2,b,0.5\r\n";
        let found = compared(old, new, &["c"]);
        assert_eq!(found["keys"], json!(["c", "column"]));
        let row = json!({"c": 0.5, "column": "a"});
        assert_eq!(
            found["cells"][1],
            json!({"row": row, "column": "share", "old": 0.75, "new": 0.25, "difference": -0.5})
        );
        assert_eq!([&found["changed_cells"], &found["added_rows"], &found["removed_rows"]], [2, 1, 1]);
    }

    #[test]
    fn rows_that_nothing_tells_apart_are_matched_in_order() {
        let found = compared("x,class\n0.5,a\n1.5,a\n", "x,class,y\n0.5,a,1\n2.5,a,1\n", &[]);
        assert_eq!(found["cells"][0]["row"], json!({"_line": 3}));
        assert_eq!(found["added_columns"], json!(["y"]));
    }
}
