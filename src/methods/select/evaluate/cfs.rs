//! Correlation-based feature selection (Hall 1999): columns that say much about the class and little about each other.
//!
//! A subset of k columns has the merit Σ r(column, class) / √(k + 2 Σ r(column, column)), where r is symmetrical
//! uncertainty. As in WEKA, each r is rounded to single precision, and an r of 0 between two columns counts as 1.
//! That makes every r a whole number of [`UNIT`]s, so sums are exact and a neighbour's merit takes constant time.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::crosstab::Information;
use super::discrete::{Discrete, Discretizer, Training};
use crate::base::Diagnostic;
use crate::methods::select::{Evaluator, Subset, TOLERANCE, parallel};

/// The last place of the smallest correlation that is not 0.
const UNIT: f64 = 1.0 / ONE as f64;
const ONE: u64 = 1 << 43;
/// Rows of correlations past this many bytes are computed again when needed.
const MATRIX_BYTES: usize = 1 << 30;

pub struct Cfs {
    /// Each column's correlation with the class.
    relevance: Vec<u64>,
    /// Each column's place in `varying`. The others are constant, so all their correlations are known.
    places: Vec<Option<u32>>,
    varying: Vec<Discrete>,
    /// The correlations among `varying`. Only columns that have been in a subset get a row.
    matrix: Vec<OnceLock<Box<[f32]>>>,
    matrix_bytes: AtomicUsize,
    /// The last parent of a stepwise round, which the next one differs little from.
    last: Mutex<Option<Sums>>,
    locally_predictive: bool,
}

/// What the merits of a subset and of its neighbours are made of.
struct Sums {
    subset: Subset,
    size: usize,
    constants: usize,
    relevance: u64,
    redundancy: u128,
    /// Each varying column's summed correlation with the varying members, itself left out.
    links: Vec<u64>,
}

impl Cfs {
    pub fn new(training: &Training) -> Result<Self, Diagnostic> {
        let discretizer = Discretizer::new(training);
        let with_relevance = |column: Discrete| {
            column.varies().then(|| (correlation(&column, &discretizer.class).map_or(0, units), column))
        };
        let (mut relevance, mut places, mut varying) = (Vec::new(), Vec::new(), Vec::new());
        for column in discretizer.map(with_relevance)? {
            relevance.push(column.as_ref().map_or(0, |&(relevance, _)| relevance));
            places.push(column.is_some().then_some(varying.len() as u32));
            varying.extend(column.map(|(_, column)| column));
        }
        let matrix = varying.iter().map(|_| OnceLock::new()).collect();
        let (matrix_bytes, last) = Default::default();
        Ok(Self { relevance, places, varying, matrix, matrix_bytes, last, locally_predictive: false })
    }

    /// Whether [`Evaluator::complete`] adds the locally predictive columns.
    pub fn locally_predictive(self, locally_predictive: bool) -> Self {
        Self { locally_predictive, ..self }
    }

    fn pair(&self, a: usize, b: usize) -> f32 {
        match (self.matrix[a].get(), self.matrix[b].get()) {
            _ if a == b => 0.0,
            (Some(row), _) => row[b],
            (_, Some(row)) => row[a],
            _ => correlation(&self.varying[a.max(b)], &self.varying[a.min(b)]).unwrap_or(1.0),
        }
    }

    fn row(&self, place: usize) -> Cow<'_, [f32]> {
        if let Some(row) = self.matrix[place].get() {
            return Cow::Borrowed(row);
        }
        let row =
            parallel::map(self.varying.len(), 100 + self.varying[place].codes.len(), |other| self.pair(place, other));
        let bytes = size_of_val(&row[..]);
        if self.matrix_bytes.load(Relaxed) + bytes > MATRIX_BYTES {
            return Cow::Owned(row);
        }
        Cow::Borrowed(self.matrix[place].get_or_init(|| {
            self.matrix_bytes.fetch_add(bytes, Relaxed);
            row.into()
        }))
    }

    fn places_of(&self, subset: &Subset) -> Vec<usize> {
        subset.iter().filter_map(|column| self.places[column as usize]).map(|place| place as usize).collect()
    }

    /// The size, relevance and redundancy of `sums.subset` with `column` flipped.
    fn flipped(&self, sums: &Sums, column: u32) -> (usize, u64, u128) {
        let (relevance, is_member) = (self.relevance[column as usize], sums.subset.contains(column));
        let links = u128::from(match self.places[column as usize] {
            Some(place) => sums.links[place as usize] + sums.constants as u64 * ONE,
            None => (sums.size - usize::from(is_member)) as u64 * ONE,
        });
        match is_member {
            true => (sums.size - 1, sums.relevance - relevance, sums.redundancy - links),
            false => (sums.size + 1, sums.relevance + relevance, sums.redundancy + links),
        }
    }

    fn flip(&self, sums: &mut Sums, column: u32) {
        (sums.size, sums.relevance, sums.redundancy) = self.flipped(sums, column);
        sums.subset.flip(column);
        let sign = if sums.subset.contains(column) { 1 } else { -1 };
        match self.places[column as usize] {
            None => sums.constants = sums.constants.wrapping_add_signed(sign as isize),
            Some(place) => {
                for (link, &r) in sums.links.iter_mut().zip(&*self.row(place as usize)) {
                    *link = link.wrapping_add_signed(sign * units(r) as i64);
                }
            }
        }
    }
}

impl Evaluator for Cfs {
    fn columns(&self) -> usize {
        self.relevance.len()
    }

    fn merit(&self, subset: &Subset) -> f64 {
        let (places, size) = (self.places_of(subset), subset.len());
        let pairs = |count: usize| (count * count.saturating_sub(1) / 2) as u128;
        let mut redundancy = (pairs(size) - pairs(places.len())) * u128::from(ONE);
        for (earlier, &place) in places.iter().enumerate().skip(1) {
            let row = self.row(place);
            redundancy += u128::from(places[..earlier].iter().map(|&other| units(row[other])).sum::<u64>());
        }
        merit((size, subset.iter().map(|column| self.relevance[column as usize]).sum(), redundancy))
    }

    fn cost(&self) -> usize {
        100 + self.columns() + self.varying.len().pow(2) / 16
    }

    fn merits(&self, subsets: &[&Subset]) -> Vec<f64> {
        // Filling the rows first keeps threads from computing the same ones.
        let mut used = Subset::empty(self.columns());
        subsets.iter().for_each(|subset| used.add_all(subset));
        for place in self.places_of(&used) {
            if matches!(self.row(place), Cow::Owned(_)) {
                break;
            }
        }
        parallel::map(subsets.len(), self.cost(), |index| self.merit(subsets[index]))
    }

    fn neighbours(&self, parent: &Subset, flips: &[u32]) -> Vec<f64> {
        let last = self.last.lock().ok().and_then(|mut last| last.take());
        let mut sums = last.unwrap_or_else(|| Sums {
            subset: Subset::empty(self.columns()),
            size: 0,
            constants: 0,
            relevance: 0,
            redundancy: 0,
            links: vec![0; self.varying.len()],
        });
        sums.subset.clone().differences(parent).for_each(|column| self.flip(&mut sums, column));
        let merits = flips.iter().map(|&column| merit(self.flipped(&sums, column))).collect();
        if let Ok(mut last) = self.last.lock() {
            *last = Some(sums);
        }
        merits
    }

    /// Adds, by falling relevance, each column that is closer to the class than to any column chosen so far.
    fn complete(&self, subset: &mut Subset) {
        if !self.locally_predictive {
            return;
        }
        let relevance = |column: u32| self.relevance[column as usize];
        let mut others: Vec<u32> = (0..self.columns() as u32).filter(|&column| !subset.contains(column)).collect();
        others.sort_by_key(|&column| std::cmp::Reverse(relevance(column)));
        let mut members: Vec<u32> = subset.iter().collect();
        for column in others {
            let between = |&member: &u32| match (self.places[column as usize], self.places[member as usize]) {
                (Some(a), Some(b)) => units(self.pair(a as usize, b as usize)),
                _ => ONE,
            };
            if members.iter().map(between).all(|redundancy| redundancy <= relevance(column)) {
                members.push(column);
                subset.set(column, true);
            }
        }
    }
}

fn merit((size, relevance, redundancy): (usize, u64, u128)) -> f64 {
    let spread = size as u128 * u128::from(ONE) + 2 * redundancy;
    if size == 0 { 0.0 } else { relevance as f64 * UNIT / (spread as f64 * UNIT).sqrt() }
}

/// `None` stands for 0.
fn correlation(a: &Discrete, b: &Discrete) -> Option<f32> {
    Some(Information::of(a, b).symmetrical_uncertainty()).filter(|&r| r >= TOLERANCE).map(|r| r as f32)
}

fn units(correlation: f32) -> u64 {
    // Adding 2^9 puts the unit in the last place of a double, which is quicker than a cast.
    const BIAS: f64 = 512.0;
    (f64::from(correlation) + BIAS).to_bits() - BIAS.to_bits()
}
