//! Consistency (Liu and Setiono 1996): the share of rows that have the majority class of the rows that look like them.
//!
//! Rows are grouped one column at a time. A group of one class stays so, whatever is added, and is dropped at once.

use rustc_hash::FxHashMap;

use super::discrete::{Discrete, Discretizer, Training};
use crate::base::Diagnostic;
use crate::methods::select::{Evaluator, Subset, parallel};

pub struct Consistency {
    /// `None` for a column that tells no two rows apart.
    columns: Vec<Option<Discrete>>,
    rows: usize,
    /// The grouping by no column.
    root: Grouping,
}

/// The rows in groups of several classes.
#[derive(Clone)]
struct Grouping {
    /// In order of class.
    members: Vec<Member>,
    groups: usize,
    /// The rows outside their group's majority class.
    conflicts: usize,
}

#[derive(Clone, Copy)]
struct Member {
    row: u32,
    class: u32,
    group: u32,
}

/// A group's rows so far, which arrive in order of class.
#[derive(Clone, Copy, Default)]
struct Tally {
    size: u32,
    majority: u32,
    class: u32,
    in_class: u32,
}

impl Consistency {
    pub fn new(training: &Training) -> Result<Self, Diagnostic> {
        let discretizer = Discretizer::new(training);
        let separates = |column: &Discrete| column.codes.iter().any(|&code| code != column.codes[0]);
        let columns = discretizer.map(|column| Some(column).filter(separates))?;
        let classes = discretizer.class.codes.iter();
        let mut members: Vec<Member> = classes.zip(0..).map(|(&class, row)| Member { row, class, group: 0 }).collect();
        members.sort_by_key(|member| member.class);
        Ok(Self { columns, rows: training.rows.len(), root: Grouping::new(members, 1) })
    }

    fn merit_of(&self, conflicts: usize) -> f64 {
        1.0 - conflicts as f64 / self.rows as f64
    }

    fn refine(&self, mut grouping: Grouping, columns: impl IntoIterator<Item = u32>) -> Grouping {
        for column in columns.into_iter().filter_map(|column| self.columns[column as usize].as_ref()) {
            if grouping.conflicts == 0 {
                break;
            }
            grouping = grouping.split(column);
        }
        grouping
    }

    /// The conflicts when `grouping` is refined by all of `columns` but one, for each in turn. Halving shares the
    /// work, so k columns take k log k refinements.
    fn without_each(&self, grouping: Grouping, columns: &[u32]) -> Vec<usize> {
        if columns.len() < 2 || grouping.conflicts == 0 {
            return vec![grouping.conflicts; columns.len()];
        }
        let half = |own, other: &[u32]| self.without_each(self.refine(grouping.clone(), other.iter().copied()), own);
        let (low, high) = columns.split_at(columns.len() / 2);
        let cost = 4 * grouping.members.len() * columns.len();
        let (low, high) = parallel::join(cost, || half(low, high), || half(high, low));
        [low, high].concat()
    }
}

impl Evaluator for Consistency {
    fn columns(&self) -> usize {
        self.columns.len()
    }

    fn merit(&self, subset: &Subset) -> f64 {
        self.merit_of(self.refine(self.root.clone(), subset.iter()).conflicts)
    }

    fn cost(&self) -> usize {
        100 + 20 * self.rows
    }

    fn neighbours(&self, parent: &Subset, flips: &[u32]) -> Vec<f64> {
        let members: Vec<u32> = parent.iter().filter(|&column| self.columns[column as usize].is_some()).collect();
        let grouping = self.refine(self.root.clone(), members.iter().copied());
        let removes = flips.iter().any(|&column| parent.contains(column));
        let removals = if removes { self.without_each(self.root.clone(), &members) } else { Vec::new() };
        parallel::map(flips.len(), 5 + 3 * grouping.members.len(), |index| {
            let column = flips[index];
            self.merit_of(match &self.columns[column as usize] {
                Some(_) if parent.contains(column) => removals[members.partition_point(|&member| member < column)],
                Some(column) if grouping.conflicts > 0 => grouping.conflicts_with(column),
                _ => grouping.conflicts,
            })
        })
    }
}

impl Grouping {
    /// Numbers the mixed groups afresh and drops the others.
    fn new(mut members: Vec<Member>, groups: usize) -> Self {
        let tallies = tally(members.iter().map(|member| (member.group as usize, member.class)), groups);
        let mut mixed = 0;
        let renumber = |tally: &Tally| {
            mixed += u32::from(tally.conflicts() > 0);
            (tally.conflicts() > 0).then(|| mixed - 1)
        };
        let numbers: Vec<Option<u32>> = tallies.iter().map(renumber).collect();
        members.retain_mut(|member| numbers[member.group as usize].map(|number| member.group = number).is_some());
        Self { members, groups: mixed as usize, conflicts: tallies.iter().map(Tally::conflicts).sum() }
    }

    fn split(mut self, column: &Discrete) -> Self {
        let groups = match self.cells(column) {
            Some(cells) => {
                self.members.iter_mut().for_each(|member| member.group = member.cell(column) as u32);
                cells
            }
            None => {
                let mut numbers = FxHashMap::default();
                for member in &mut self.members {
                    let next = numbers.len() as u32;
                    member.group = *numbers.entry(member.cell(column)).or_insert(next);
                }
                numbers.len()
            }
        };
        Self::new(self.members, groups)
    }

    fn conflicts_with(&self, column: &Discrete) -> usize {
        let Some(cells) = self.cells(column) else { return self.clone().split(column).conflicts };
        let tallies = tally(self.members.iter().map(|member| (member.cell(column), member.class)), cells);
        tallies.iter().map(Tally::conflicts).sum()
    }

    /// How many pairs of a group and a value there are, if few enough to count in an array.
    fn cells(&self, column: &Discrete) -> Option<usize> {
        let cells = self.groups * (column.levels + 1);
        (cells <= 64 + 4 * self.members.len() && u32::try_from(cells).is_ok()).then_some(cells)
    }
}

impl Member {
    fn cell(&self, column: &Discrete) -> usize {
        self.group as usize * (column.levels + 1) + column.slot(column.codes[self.row as usize])
    }
}

impl Tally {
    fn conflicts(&self) -> usize {
        (self.size - self.majority) as usize
    }
}

fn tally(groups_and_classes: impl Iterator<Item = (usize, u32)>, groups: usize) -> Vec<Tally> {
    let mut tallies = vec![Tally::default(); groups];
    for (group, class) in groups_and_classes {
        let tally = &mut tallies[group];
        let in_class = 1 + tally.in_class * u32::from(tally.class == class);
        *tally = Tally { size: tally.size + 1, majority: tally.majority.max(in_class), class, in_class };
    }
    tallies
}
