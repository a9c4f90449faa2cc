//! How far apart the knowledge in two clients' trees is. Both definitions are labbook's own.
//!
//! Every client's rules are counted on every client's rows. Rows go in blocks of one class; each distinct test becomes
//! a bit for each row of the block, so a rule's count is the population of an AND.

use rayon::prelude::*;

use crate::base::{Cancelled, Progress};
use crate::methods::data::{Dataset, Feature};
use crate::methods::learn::{Rule, Test};
use crate::methods::vectors::dispatch;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// How much each client's rules change in confidence on the other's rows: from 0 to 6, with three classes.
    #[default]
    CrossConfidence,
    /// How differently the trees rely on the columns for each class: from 0 to 1.
    AttributeProfile,
}

/// A client's labelled rows, and the leaves of its tree.
pub struct Client<'a> {
    pub rows: &'a [u32],
    pub rules: Vec<Rule>,
}

/// The distances of the pairs (0, 1), (0, 2), ..., (1, 2), ...
/// Cross-confidence weights each rule by the rows that it covers, or else all alike.
pub fn distances(
    data: &Dataset,
    clients: &[Client],
    method: Method,
    weighted: bool,
    progress: &Progress,
) -> Result<Vec<f64>, Cancelled> {
    let at_home = |client: &Client| Counter::new(data, &client.rules.iter().collect::<Vec<_>>()).count(client.rows);
    let home: Vec<Vec<Cover>> = clients.par_iter().map(at_home).collect();
    let pairs = (0..clients.len()).flat_map(|a| (a + 1..clients.len()).map(move |b| (a, b)));
    if method == Method::AttributeProfile {
        let profiles: Vec<_> = clients.iter().zip(&home).map(|(c, covers)| profile(data, &c.rules, covers)).collect();
        let apart = |(a, b): (usize, usize)| profiles[a].iter().zip(&profiles[b]).map(|(a, b)| (a - b).abs());
        return Ok(pairs.map(|pair| apart(pair).fold(0.0, |a, b| a + b) / (2 * data.classes) as f64).collect());
    }

    let counter = Counter::new(data, &clients.iter().flat_map(|client| &client.rules).collect::<Vec<_>>());
    progress.expect(clients.len() as u64);
    let shifts_on = |host: &Client| {
        let mut away = counter.count(host.rows).into_iter();
        let shift = |(guest, home): (&Client, &Vec<Cover>)| {
            let mut classes = vec![(0.0, 0.0); data.classes];
            for ((rule, home), away) in guest.rules.iter().zip(home).zip(&mut away) {
                let (weight, class) =
                    (if weighted { home.rows.into() } else { 1.0 }, &mut classes[rule.class as usize]);
                *class = (class.0 + weight * (home.confidence() - away.confidence()).abs(), class.1 + weight);
            }
            classes.iter().fold(0.0, |total, (sum, weight)| total + sum / f64::max(*weight, 1.0))
        };
        let shifts: Vec<f64> = clients.iter().zip(&home).map(shift).collect();
        progress.advance(1).map(|()| shifts)
    };
    let shifts: Vec<Vec<f64>> = clients.par_iter().map(shifts_on).collect::<Result<_, _>>()?;
    Ok(pairs.map(|(a, b)| shifts[a][b] + shifts[b][a]).collect())
}

/// For each class, the columns' shares of the rows that its rules get right, where a test at depth p counts 1/p.
fn profile(data: &Dataset, rules: &[Rule], covers: &[Cover]) -> Vec<f64> {
    let width = data.features.len();
    let mut weights = vec![0.0; data.classes * width];
    for (rule, cover) in rules.iter().zip(covers) {
        let columns: Vec<usize> = rule.tests.iter().map(|test| cut(test).0).collect();
        for (above, column) in columns.iter().enumerate().filter(|(above, column)| !columns[..*above].contains(column))
        {
            weights[rule.class as usize * width + column] += f64::from(cover.hits) / (above + 1) as f64;
        }
    }
    for class in weights.chunks_mut(width.max(1)) {
        let total: f64 = class.iter().sum();
        class.iter_mut().filter(|weight| **weight > 0.0).for_each(|weight| *weight /= total);
    }
    weights
}

/// The rows that pass a rule's tests, and those of them that have its class.
#[derive(Clone, Copy, Default)]
struct Cover {
    rows: u32,
    hits: u32,
}

impl Cover {
    fn confidence(self) -> f64 {
        f64::from(self.hits) / f64::from(self.rows.max(1))
    }
}

/// A test's column, and its threshold or level.
fn cut(test: &Test) -> (usize, f64) {
    match *test {
        Test::AtMost { column, threshold } | Test::Above { column, threshold } => (column as usize, threshold + 0.0),
        Test::Is { column, level } => (column as usize, level.into()),
    }
}

const WORDS: usize = 4;
type Block = [u64; WORDS];

struct Counter<'a> {
    data: &'a Dataset,
    /// For each column, its first slot and its distinct cuts in ascending order. A cut has two slots: one for the rows
    /// at most or at it, and one for those above.
    cuts: Vec<(usize, Vec<f64>)>,
    slots: usize,
    /// The slots of every rule's tests, end to end.
    tests: Vec<u32>,
    /// Each rule's class and number of tests.
    rules: Vec<(u32, u32)>,
}

impl<'a> Counter<'a> {
    fn new(data: &'a Dataset, rules: &[&Rule]) -> Self {
        let tests = || rules.iter().flat_map(|rule| &rule.tests);
        let (mut cuts, mut slots) = (vec![(0, Vec::new()); data.features.len()], 0);
        tests().map(cut).for_each(|(column, value)| cuts[column].1.push(value));
        for (first, values) in &mut cuts {
            values.sort_unstable_by(f64::total_cmp);
            values.dedup();
            (*first, slots) = (slots, slots + 2 * values.len());
        }
        let slot = |test: &Test| {
            let (column, value) = cut(test);
            let (first, values) = &cuts[column];
            (first + 2 * values.partition_point(|&other| other < value)) as u32
                + u32::from(matches!(test, Test::Above { .. }))
        };
        let tests = tests().map(slot).collect();
        Self {
            data,
            cuts,
            slots,
            tests,
            rules: rules.iter().map(|rule| (rule.class, rule.tests.len() as u32)).collect(),
        }
    }

    fn count(&self, rows: &[u32]) -> Vec<Cover> {
        let class_of = |row: &u32| self.data.labels[*row as usize];
        let mut rows = rows.to_vec();
        rows.sort_by_key(class_of);
        let (mut covers, mut passing) = (vec![Cover::default(); self.rules.len()], vec![[0; WORDS]; self.slots]);
        for block in rows.chunk_by(|a, b| class_of(a) == class_of(b)).flat_map(|class| class.chunks(64 * WORDS)) {
            self.mark(block, &mut passing);
            let mut all = [0; WORDS];
            (0..block.len()).for_each(|at| set(&mut all, at));
            let (class, mut tests) = (class_of(&block[0]), &self.tests[..]);
            dispatch(
                #[inline(always)]
                || {
                    for (cover, &(rule_class, length)) in covers.iter_mut().zip(&self.rules) {
                        let (path, rest) = tests.split_at(length as usize);
                        let mut bits = all;
                        for &slot in path {
                            bits.iter_mut().zip(&passing[slot as usize]).for_each(|(word, mask)| *word &= mask);
                        }
                        let rows: u32 = bits.iter().map(|word| word.count_ones()).sum();
                        *cover =
                            Cover { rows: cover.rows + rows, hits: cover.hits + rows * u32::from(rule_class == class) };
                        tests = rest;
                    }
                },
            );
        }
        covers
    }

    /// Which rows pass each slot's test. A missing value passes none.
    fn mark(&self, block: &[u32], passing: &mut [Block]) {
        passing.fill([0; WORDS]);
        for (feature, (first, cuts)) in self.data.features.iter().zip(&self.cuts).filter(|(_, cuts)| !cuts.1.is_empty())
        {
            let slots = passing[*first..][..2 * cuts.len()].as_chunks_mut::<2>().0;
            let mut known = [0; WORDS];
            for (at, row) in
                block.iter().map(|&row| row as usize).enumerate().filter(|(_, row)| !feature.is_missing(*row))
            {
                set(&mut known, at);
                let place = match feature {
                    Feature::Numeric(values) => Some(cuts.partition_point(|&cut| cut < values[row])),
                    Feature::Nominal { codes, .. } => {
                        cuts.binary_search_by(|cut| cut.total_cmp(&codes[row].into())).ok()
                    }
                };
                if let Some([slot, _]) = place.and_then(|place| slots.get_mut(place)) {
                    set(slot, at);
                }
            }
            if matches!(feature, Feature::Numeric(_)) {
                let mut at_most = [0; WORDS];
                for slot in slots {
                    at_most = std::array::from_fn(|word| at_most[word] | slot[0][word]);
                    *slot = [at_most, std::array::from_fn(|word| known[word] & !at_most[word])];
                }
            }
        }
    }
}

fn set(block: &mut Block, at: usize) {
    block[at / 64] |= 1 << (at % 64);
}
