//! Cross-validates column subsets on one frame of the whole table.

use std::sync::{Arc, OnceLock};

use super::C45;
use super::frame::{self, Sorted};
use super::memo::RowKeys;
use super::small::Job;
use super::split::Column;
use super::tree::Predictor;
use crate::methods::data::{Dataset, Feature, MISSING};
use crate::methods::learn::trees::order;
use crate::methods::learn::{Fold, Validator};

pub struct Prepared {
    settings: C45,
    data: Arc<Dataset>,
    folds: Arc<[Fold]>,
    /// For each fold, a bit for each row that it trains on.
    training: Vec<Vec<u64>>,
    keys: RowKeys,
    /// Each is made when a subset first has that column.
    columns: Vec<OnceLock<Ready>>,
}

struct Ready {
    /// What test rows are compared with a threshold by. For a number, that is the nearest training value at or above
    /// it, which has the effect of lowering the threshold to a training value.
    probe: Feature,
    /// By fold; empty for a nominal column.
    tiny: Vec<bool>,
    /// As an ordinary column and as a tiny one, if some fold sees it so.
    sorted: [Option<Sorted>; 2],
}

impl Prepared {
    /// None if the table does not fit a frame, or a fold repeats a row.
    pub fn new(settings: &C45, data: &Arc<Dataset>, folds: &Arc<[Fold]>) -> Option<Self> {
        if data.rows() > frame::MAX_ROWS || data.classes > frame::MAX_CLASSES {
            return None;
        }
        let mark = |fold: &Fold| {
            let mut bits = vec![0u64; data.rows().div_ceil(64)];
            fold.train.iter().for_each(|&row| bits[row as usize / 64] |= 1 << (row % 64));
            (bits.iter().map(|word| word.count_ones() as usize).sum::<usize>() == fold.train.len()).then_some(bits)
        };
        Some(Self {
            settings: settings.clone(),
            training: folds.iter().map(mark).collect::<Option<_>>()?,
            keys: RowKeys::new(data.rows()),
            columns: data.features.iter().map(|_| OnceLock::new()).collect(),
            data: data.clone(),
            folds: folds.clone(),
        })
    }

    fn column(&self, index: u32) -> &Ready {
        self.columns[index as usize].get_or_init(|| match &self.data.features[index as usize] {
            Feature::Numeric(values) => self.numeric(values),
            nominal => Ready { probe: nominal.clone(), tiny: Vec::new(), sorted: [None, None] },
        })
    }

    fn numeric(&self, values: &[f64]) -> Ready {
        let order = order::sorted(values, &(0..values.len() as u32).collect::<Vec<_>>());
        let (mut probe, mut tiny) = (values.to_vec(), Vec::new());
        for (fold, training) in self.folds.iter().zip(&self.training) {
            let trained = |start: usize| {
                let rows = order[start..].iter().filter(|&&row| training[row as usize / 64] >> (row % 64) & 1 == 1);
                rows.map(|&row| values[row as usize])
            };
            tiny.push(
                trained(0).next().zip(trained(0).next_back()).is_none_or(|(least, most)| Column::is_tiny(least, most)),
            );
            for row in fold.test.iter().map(|&row| row as usize).filter(|&row| !values[row].is_nan()) {
                let start = order.partition_point(|&other| values[other as usize] < values[row]);
                probe[row] = trained(start).next().unwrap_or(f64::INFINITY);
            }
        }
        let sort = |kind: bool| tiny.contains(&kind).then(|| Sorted::new(values, &self.data.labels, &order, kind));
        Ready { probe: Feature::Numeric(probe.into()), sorted: [false, true].map(sort), tiny }
    }
}

impl Validator for Prepared {
    fn predict(&self, indices: &[u32], probabilities: &mut [f64]) {
        let (data, count) = (&*self.data, indices.len());
        let (mut columns, mut sorted, mut rows) =
            (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(data.rows()));
        for (number, (fold, training)) in self.folds.iter().zip(&self.training).enumerate() {
            let tiny = |index| self.column(index).tiny.get(number) == Some(&true);
            columns.clear();
            columns.extend(Column::describe(&data.features, indices, fold.train.len(), tiny));
            sorted.clear();
            sorted.extend(
                columns.iter().map(|column| self.column(column.index).sorted[usize::from(column.tiny)].as_ref()),
            );
            rows.clear();
            for (start, mut word) in (0..).step_by(64).zip(training.iter().copied()) {
                while word != 0 {
                    let row = start + word.trailing_zeros();
                    rows.extend((data.labels[row as usize] != MISSING).then_some(row));
                    word &= word - 1;
                }
            }
            let job =
                Job { settings: &self.settings, data, columns: &columns, sorted: &sorted, keys: Some(&self.keys) };
            job.grow(&rows, None, |tree, grown| {
                let predictor =
                    Predictor { tree, laplace: self.settings.laplace, feature: |index| &self.column(index).probe };
                for row in fold.test.iter().map(|&row| row as usize) {
                    predictor.predict(grown.root, row, &mut probabilities[row * data.classes..][..data.classes]);
                }
            });
        }
    }
}
