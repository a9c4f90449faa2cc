//! Cross-validates column subsets on one frame of the whole table.

use std::sync::{Arc, OnceLock};

use super::C45;
use super::ranked::{Entry, Ranked};
use super::small::Job;
use super::split::Column;
use super::tree::predict;
use crate::methods::data::{Dataset, Feature};
use crate::methods::learn::trees::frame::{self, Frame, Sorted};
use crate::methods::learn::trees::memo::Key;
use crate::methods::learn::trees::order;
use crate::methods::learn::{Fold, Validator};
use crate::methods::vectors::Vectors;

pub struct Prepared {
    settings: C45,
    data: Arc<Dataset>,
    folds: Arc<[Fold]>,
    frame: Frame,
    key: Key,
    /// For each fold, the frame's rows that it learns from.
    sets: Vec<Vec<u64>>,
    /// For each fold, the table's training rows, with a class or not.
    training: Vec<Vec<u64>>,
    /// These two are made when a subset first has that column.
    ranked: Vec<OnceLock<Ranked>>,
    by_fold: Vec<OnceLock<ByFold>>,
}

/// What a column owes to each fold's training rows.
struct ByFold {
    /// What test rows are compared with a threshold by. For a number, that is the nearest training value at or above
    /// it, which has the effect of lowering the threshold to a training value.
    probe: Feature,
    /// Empty for a nominal column.
    tiny: Vec<bool>,
}

impl Prepared {
    /// None if the table does not fit a frame, or a fold repeats a row.
    pub fn new(settings: &C45, data: &Arc<Dataset>, folds: &Arc<[Fold]>) -> Option<Self> {
        let frame = Entry::holds(data.rows(), data.classes).then(|| Frame::of_all(data))?;
        let training = |fold: &Fold| {
            let mut set = vec![0; data.rows().div_ceil(64)];
            fold.train.iter().for_each(|&row| frame::insert(&mut set, row as usize));
            set
        };
        Some(Self {
            settings: settings.clone(),
            key: Key::fresh(),
            sets: folds.iter().map(|fold| frame.set_of(&fold.train)).collect::<Option<_>>()?,
            training: folds.iter().map(training).collect(),
            ranked: data.features.iter().map(|_| OnceLock::new()).collect(),
            by_fold: data.features.iter().map(|_| OnceLock::new()).collect(),
            data: data.clone(),
            folds: folds.clone(),
            frame,
        })
    }

    #[inline]
    fn column(&self, index: u32) -> &ByFold {
        self.by_fold[index as usize].get_or_init(|| {
            let (feature, ranked) = (&self.data.features[index as usize], &self.ranked[index as usize]);
            let Feature::Numeric(values) = feature else {
                ranked.get_or_init(|| Ranked::new(&self.frame, feature, None));
                return ByFold { probe: feature.clone(), tiny: Vec::new() };
            };
            let order = order::sorted(values, &(0..values.len() as u32).collect::<Vec<_>>());
            ranked.get_or_init(|| Ranked::new(&self.frame, feature, Some(&order)));
            self.numeric(values, &order)
        })
    }

    fn numeric(&self, values: &[f64], order: &[u32]) -> ByFold {
        let (mut probe, mut tiny, mut starts) = (values.to_vec(), Vec::new(), vec![0; values.len()]);
        order.chunk_by(|&a, &b| values[a as usize] == values[b as usize]).fold(0, |start, equal| {
            equal.iter().for_each(|&row| starts[row as usize] = start);
            start + equal.len()
        });
        for (fold, training) in self.folds.iter().zip(&self.training) {
            let trained = |start: usize| {
                let rows = order[start..].iter().filter(|&&row| training[row as usize / 64] >> (row % 64) & 1 == 1);
                rows.map(|&row| values[row as usize])
            };
            let range = trained(0).next().zip(trained(0).next_back());
            tiny.push(range.is_none_or(|(least, most)| Column::is_tiny(least, most)));
            for row in fold.test.iter().map(|&row| row as usize).filter(|&row| !values[row].is_nan()) {
                probe[row] = trained(starts[row]).next().unwrap_or(f64::INFINITY);
            }
        }
        ByFold { probe: Feature::Numeric(probe.into()), tiny }
    }
}

impl Validator for Prepared {
    fn predict(&self, indices: &[u32], probabilities: &mut [f64]) {
        let (Self { settings, data, frame, ranked, .. }, mut columns) = (self, Vec::with_capacity(indices.len()));
        indices.iter().for_each(|&index| _ = self.column(index));
        let packing = &Ranked::pack(frame, ranked, indices.iter().copied());
        for (number, (fold, set)) in self.folds.iter().zip(&self.sets).enumerate() {
            let tiny = |index| self.column(index).tiny.get(number) == Some(&true);
            columns.clear();
            columns.extend(Column::describe(&data.features, indices, fold.train.len(), tiny));
            let job = Job {
                settings,
                frame,
                columns: &columns,
                ranked,
                packing,
                key: Some(self.key),
                vectors: Vectors::chosen(),
                thorough: false,
            };
            job.grow(set, &[], |tree, grown| {
                let feature = |index| &self.column(index).probe;
                predict((tree, grown.root), settings.laplace, feature, &fold.test, |_, row| row, probabilities);
            });
        }
    }

    fn memory(&self) -> usize {
        let (rows, folds, columns) =
            (self.data.rows(), self.folds.len(), self.by_fold.iter().filter_map(OnceLock::get).count());
        size_of_val(&*self.ranked)
            + size_of_val(&*self.by_fold)
            + folds * rows / 4
            + columns * (Sorted::BYTES_PER_ROW + 12) * rows
    }
}
