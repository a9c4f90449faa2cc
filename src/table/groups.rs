//! A table's rows grouped by the values of some columns. A missing cell equals another missing cell.

use rustc_hash::FxHashMap;

use super::{Cell, Column, Label, Role, Table, Values};
use crate::base::Diagnostic;
use crate::methods::data::MISSING;

/// Groups are numbered in order of their first rows.
#[derive(Clone, Debug)]
pub struct Groups {
    /// The group of each row.
    pub of_row: Vec<u32>,
    /// The ascending rows of each group.
    pub rows: Vec<Vec<u32>>,
    /// The grouping columns, with one row for each group.
    pub keys: Vec<Column>,
}

impl Table {
    /// With no names, all rows form one group.
    pub fn groups<S: AsRef<str>>(&self, names: impl IntoIterator<Item = S>) -> Result<Groups, Diagnostic> {
        let mut columns: Vec<&Column> = Vec::new();
        let mut of_row = vec![0; self.rows()];
        for name in names {
            let column = self.column(name.as_ref())?;
            if columns.iter().any(|earlier| earlier.name == column.name) {
                continue;
            }
            columns.push(column);
            let mut refined = FxHashMap::default();
            for (group, &code) in of_row.iter_mut().zip(&column.values.as_categories().0) {
                let next = refined.len() as u32;
                *group = *refined.entry((*group, code)).or_insert(next);
            }
        }
        let mut rows = vec![Vec::new(); of_row.iter().max().map_or(0, |&last| last as usize + 1)];
        for (row, &group) in (0..).zip(&of_row) {
            rows[group as usize].push(row);
        }
        let firsts: Vec<u32> = rows.iter().map(|rows| rows[0]).collect();
        let keys = columns.iter().map(|column| Column::new(&column.name, column.values.take(&firsts))).collect();
        Ok(Groups { of_row, rows, keys })
    }

    /// These rows as a table that owes nothing to the others, so that editing those leaves its digest alone: the rows
    /// are numbered afresh, and categories other than the target lose the levels that do not occur.
    pub fn part(&self, rows: &[u32]) -> Self {
        let mut part = self.take(rows).with_row_numbers(None);
        for column in part.columns.iter_mut().filter(|column| column.role != Some(Role::Target)) {
            let Values::Category { codes, levels } = &column.values else { continue };
            let mut used: Vec<u32> = codes.iter().copied().filter(|&code| code != MISSING).collect();
            used.sort_unstable();
            used.dedup();
            column.values = Values::Category {
                codes: codes.iter().map(|code| used.binary_search(code).map_or(MISSING, |at| at as u32)).collect(),
                levels: used.iter().map(|&code| levels[code as usize].clone()).collect(),
            };
        }
        part
    }
}

/// An order for names that does not depend on where they stood: numbers by value, then texts by their bytes.
pub fn by_name(a: &str, b: &str) -> std::cmp::Ordering {
    let number = |name: &str| name.parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or(f64::INFINITY);
    number(a).total_cmp(&number(b)).then_with(|| a.cmp(b))
}

impl Groups {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The first group that has more than one row.
    pub fn first_repeated(&self) -> Option<usize> {
        self.rows.iter().position(|rows| rows.len() > 1)
    }

    /// A group's values, comparable with those of another table whatever the columns' types.
    pub fn labels(&self, group: usize) -> Vec<Label> {
        self.keys.iter().map(|key| key.cell(group).into()).collect()
    }

    /// "search=greedy, evaluator=cfs", for a message.
    pub fn describe(&self, group: usize) -> String {
        let terms = self.keys.iter().filter(|key| key.cell(group) != Cell::Missing);
        let terms: Vec<String> = terms.map(|key| format!("{}={}", key.name, key.cell(group))).collect();
        if terms.is_empty() { "null".into() } else { terms.join(", ") }
    }

    /// A distinct name for each group: its values joined by `separator`, or its description if those would clash.
    pub fn names(&self, separator: &str) -> Vec<String> {
        let join = |group| match self.labels(group).iter().filter_map(Label::text).collect::<Vec<_>>() {
            values if values.is_empty() => "null".into(),
            values => values.join(separator),
        };
        let short: Vec<String> = (0..self.len()).map(join).collect();
        let distinct = short.iter().collect::<rustc_hash::FxHashSet<_>>().len() == short.len();
        if distinct { short } else { (0..self.len()).map(|group| self.describe(group)).collect() }
    }
}
