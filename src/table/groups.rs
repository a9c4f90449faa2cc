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
        let (columns, of_row, count) = self.group_numbers(names)?;
        let mut sizes = vec![0; count];
        of_row.iter().for_each(|&group| sizes[group as usize] += 1);
        let mut rows: Vec<Vec<u32>> = sizes.into_iter().map(Vec::with_capacity).collect();
        for (row, &group) in (0..).zip(&of_row) {
            rows[group as usize].push(row);
        }
        let firsts: Vec<u32> = rows.iter().map(|rows| rows[0]).collect();
        let keys = columns.iter().map(|column| Column::new(&column.name, column.values.take(&firsts))).collect();
        Ok(Groups { of_row, rows, keys })
    }

    /// The groups and the first that has more than one row, if any has.
    pub fn repeated_group<S: AsRef<str>>(
        &self,
        names: impl IntoIterator<Item = S> + Clone,
    ) -> Result<Option<(Groups, usize)>, Diagnostic> {
        if self.group_numbers(names.clone())?.2 == self.rows() {
            return Ok(None);
        }
        let groups = self.groups(names)?;
        Ok(groups.rows.iter().position(|rows| rows.len() > 1).map(|first| (groups, first)))
    }

    /// The distinct columns of these names, each row's group, and how many groups there are.
    fn group_numbers<S: AsRef<str>>(
        &self,
        names: impl IntoIterator<Item = S>,
    ) -> Result<(Vec<&Column>, Vec<u32>, usize), Diagnostic> {
        let (mut columns, mut of_row, mut count) = (Vec::<&Column>::new(), vec![0; self.rows()], self.rows().min(1));
        for name in names {
            let column = self.column(name.as_ref())?;
            if columns.iter().all(|earlier| earlier.name != column.name) {
                columns.push(column);
                let (codes, levels) = column.values.as_categories();
                count = refine(&mut of_row, count, &codes, levels.len());
            }
        }
        Ok((columns, of_row, count))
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

/// Splits so many `groups` by `codes`, and tells how many that makes.
fn refine(of_row: &mut [u32], groups: usize, codes: &[u32], levels: usize) -> usize {
    let (width, mut count) = (levels + 1, 0);
    let mut listed = vec![MISSING; if groups * width <= 4 * codes.len() { groups * width } else { 0 }];
    let mut hashed = FxHashMap::default();
    for (group, &code) in of_row.iter_mut().zip(codes) {
        let pair = *group as usize * width + levels.min(code as usize);
        let number = listed.get_mut(pair).unwrap_or_else(|| hashed.entry(pair).or_insert(MISSING));
        if *number == MISSING {
            (*number, count) = (count, count + 1);
        }
        *group = *number;
    }
    count as usize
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
