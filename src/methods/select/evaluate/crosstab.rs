//! Two columns counted against each other, and what one tells about the other.
//!
//! A row that lacks one value is spread over that column's levels in proportion to their counts, and one that lacks
//! both over the cells in proportion to theirs, as in WEKA.

use super::discrete::Discrete;
use super::entropy::{bits, conditional_entropy, entropy, x_ln_x};
use crate::methods::select::TOLERANCE;

/// Counts with a row for each level of the first column, and `width` cells in each for the levels of the second.
pub struct Crosstab {
    pub cells: Vec<f64>,
    pub width: usize,
}

/// The entropies of two columns, and of the second once the first is known.
#[derive(Debug, Default)]
pub struct Information {
    rows: f64,
    first: f64,
    second: f64,
    conditional: f64,
}

impl Crosstab {
    pub fn of(first: &Discrete, second: &Discrete) -> Self {
        let (height, width) = (first.levels, second.levels);
        let mut counts = vec![0u32; (height + 1) * (width + 1)];
        for (&a, &b) in first.codes.iter().zip(second.codes.iter()) {
            counts[first.slot(a) * (width + 1) + second.slot(b)] += 1;
        }
        let count = |a: usize, b: usize| f64::from(counts[a * (width + 1) + b]);
        let mut cells = Vec::with_capacity(height * width);
        (0..height).for_each(|a| cells.extend((0..width).map(|b| count(a, b))));
        let complete: f64 = cells.iter().sum();
        if complete < first.codes.len() as f64 {
            let gaps = Gaps::new(first, second, complete);
            for (index, cell) in cells.iter_mut().enumerate() {
                *cell = gaps.fill(*cell, gaps.first[index / width], gaps.second[index % width]);
            }
        }
        Self { cells, width }
    }

    pub fn row_totals(&self) -> Vec<f64> {
        self.cells.chunks(self.width.max(1)).map(|row| row.iter().sum()).collect()
    }

    pub fn column_totals(&self) -> Vec<f64> {
        (0..self.width).map(|column| self.cells.iter().skip(column).step_by(self.width).sum()).collect()
    }
}

impl Information {
    /// All 0 if `first` has one level, as it then tells nothing.
    pub fn of(first: &Discrete, second: &Discrete) -> Self {
        if first.levels < 2 {
            Self::default()
        } else if first.levels.saturating_mul(second.levels) > 4096.max(4 * first.codes.len()) {
            Self::sparse(first, second)
        } else {
            Self::dense(&Crosstab::of(first, second))
        }
    }

    pub fn gain(&self) -> f64 {
        self.second - self.conditional
    }

    pub fn gain_ratio(&self) -> f64 {
        if self.is_nil(self.first) { 0.0 } else { self.gain() / self.first }
    }

    pub fn symmetrical_uncertainty(&self) -> f64 {
        if self.is_nil(self.first) || self.is_nil(self.second) {
            return 0.0;
        }
        2.0 * self.gain() / (self.first + self.second)
    }

    fn is_nil(&self, entropy: f64) -> bool {
        self.rows * entropy < TOLERANCE
    }

    fn dense(table: &Crosstab) -> Self {
        let totals = table.row_totals();
        Self {
            rows: totals.iter().sum(),
            first: entropy(&totals),
            second: entropy(&table.column_totals()),
            conditional: conditional_entropy(&table.cells, table.width),
        }
    }

    /// For columns like identifiers, whose table would not fit in memory. A cell that no row falls in holds only what
    /// is spread into it, which depends on its two margins alone; and few margins differ.
    fn sparse(first: &Discrete, second: &Discrete) -> Self {
        let slots = first.codes.iter().zip(second.codes.iter()).map(|(&a, &b)| (first.slot(a), second.slot(b)));
        let mut pairs: Vec<_> = slots.filter(|&(a, b)| a < first.levels && b < second.levels).collect();
        pairs.sort_unstable();
        let gaps = Gaps::new(first, second, pairs.len() as f64);
        let ([kinds_a, kinds_b], mut sum) = ([&gaps.first, &gaps.second].map(|margins| kinds(margins)), 0.0);
        let spread = |a, b| gaps.fill(0.0, a, b);
        for &(a, times) in &kinds_a {
            sum += times * kinds_b.iter().map(|&(b, times)| times * x_ln_x(spread(a, b))).sum::<f64>();
        }
        let totals = |margins: &[Margin], others: &[(Margin, f64)], spread: &dyn Fn(Margin, Margin) -> f64| {
            let total = |&margin| others.iter().map(|&(other, times)| times * spread(margin, other)).sum();
            margins.iter().map(total).collect::<Vec<f64>>()
        };
        let mut totals_a = totals(&gaps.first, &kinds_b, &spread);
        let mut totals_b = totals(&gaps.second, &kinds_a, &|b, a| spread(a, b));
        for cell in pairs.chunk_by(PartialEq::eq) {
            let (a, b) = cell[0];
            let [empty, filled] = [0, cell.len()].map(|count| gaps.fill(count as f64, gaps.first[a], gaps.second[b]));
            sum += x_ln_x(filled) - x_ln_x(empty);
            totals_a[a] += filled - empty;
            totals_b[b] += filled - empty;
        }
        let rows = totals_a.iter().sum();
        let conditional = bits(sum - totals_a.iter().map(|&total| x_ln_x(total)).sum::<f64>(), rows);
        Self { rows, first: entropy(&totals_a), second: entropy(&totals_b), conditional }
    }
}

/// The rows with one level of a column, and those of them that lack the other column.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Margin {
    rows: u32,
    alone: u32,
}

/// Each distinct margin, and how many levels have it.
fn kinds(margins: &[Margin]) -> Vec<(Margin, f64)> {
    let mut sorted = margins.to_vec();
    sorted.sort_unstable();
    sorted.chunk_by(PartialEq::eq).map(|same| (same[0], same.len() as f64)).collect()
}

/// What it takes to spread the incomplete rows of two columns.
struct Gaps {
    first: Vec<Margin>,
    second: Vec<Margin>,
    /// The rows in which each column is known.
    known: [f64; 2],
    complete: f64,
    neither: f64,
}

impl Gaps {
    fn new(first: &Discrete, second: &Discrete, complete: f64) -> Self {
        let margins = |own: &Discrete, other: &Discrete| {
            let mut margins = vec![Margin::default(); own.levels + 1];
            for (&code, &other_code) in own.codes.iter().zip(other.codes.iter()) {
                let margin = &mut margins[own.slot(code)];
                margin.rows += 1;
                margin.alone += u32::from(other.slot(other_code) == other.levels);
            }
            let missing = margins.pop().unwrap_or_default();
            (margins, own.codes.len() as f64 - f64::from(missing.rows), f64::from(missing.alone))
        };
        let ((first, known_first, neither), (second, known_second, _)) =
            (margins(first, second), margins(second, first));
        Self { first, second, known: [known_first, known_second], complete, neither }
    }

    /// A cell of `count` complete rows, with its share of the others.
    fn fill(&self, count: f64, first: Margin, second: Margin) -> f64 {
        if self.known.contains(&0.0) {
            return count;
        }
        let lacking_first = f64::from(first.rows) / self.known[0] * f64::from(second.alone);
        let lacking_second = f64::from(second.rows) / self.known[1] * f64::from(first.alone);
        let lacking_both = if count > 0.0 { count / self.complete * self.neither } else { 0.0 };
        count + (lacking_first + lacking_second + lacking_both)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::methods::data::MISSING;
    use crate::methods::random::JavaRandom;

    #[test]
    fn sparse_tables_agree_with_dense_ones() {
        let mut random = JavaRandom::new(1);
        for (levels, missing) in [(3, 0.0), (40, 0.0), (3, 0.3), (40, 0.2), (200, 0.6), (5, 1.0)] {
            let mut column = |levels: usize| {
                let code = |_| if random.unit() < missing { MISSING } else { random.below(levels) as u32 };
                Discrete { codes: (0..150).map(code).collect(), levels }
            };
            let (a, b) = (column(levels), column(levels + 2));
            let [dense, sparse] = [Information::dense(&Crosstab::of(&a, &b)), Information::sparse(&a, &b)]
                .map(|found| [found.rows, found.first, found.second, found.conditional]);
            assert!(dense.iter().zip(sparse).all(|(x, y)| (x - y).abs() < 1e-9), "{dense:?} {sparse:?}");
        }
    }
}
