//! Cross-validates column subsets on one frame of the whole table, growing only the nodes that test rows reach.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use super::Forest;
use super::bag::column_name;
use super::exact::{Bag, Columns, Entry, Exact, Node, Scratch, View};
use super::grow::{Grower, Sink, Tally, Tools};
use crate::methods::data::{Dataset, Feature, MISSING};
use crate::methods::learn::folds::labelled;
use crate::methods::learn::trees::frame::{Frame, Sorted};
use crate::methods::learn::trees::lanes::{Lanes, with_lanes};
use crate::methods::learn::trees::memo::Key;
use crate::methods::learn::trees::route::{Batch, Branch, Fork, Router};
use crate::methods::learn::{Fold, Validator};
use crate::methods::random::mix;
use crate::methods::vectors::Vectors;

/// The most bytes of bootstrap samples that a validator keeps. The folds beyond draw theirs for each subset.
const KEPT_BYTES: usize = 1 << 20;

pub struct Prepared {
    settings: Forest,
    seed: u64,
    data: Arc<Dataset>,
    folds: Arc<[Fold]>,
    frame: Frame,
    key: Key,
    /// For the first folds, the sample of each tree.
    bags: Vec<OnceLock<Vec<Bag>>>,
    /// Each is made when a subset first has that column: its order, and its name in each fold.
    columns: Vec<OnceLock<(Sorted, Vec<u32>)>>,
}

#[derive(Default)]
struct Workspace {
    scratch: Scratch,
    tools: Tools<Node, View>,
    router: Router,
    shares: Vec<(u32, f64)>,
}

impl Prepared {
    /// None if the table does not fit a frame, or a fold repeats a row.
    pub fn new(settings: &Forest, data: &Arc<Dataset>, folds: &Arc<[Fold]>, seed: u64) -> Option<Self> {
        let frame = Entry::holds(data.rows(), data.classes).then(|| Frame::of_all(data))?;
        folds.iter().try_for_each(|fold| frame.set_of(&fold.train).map(drop))?;
        let kept = KEPT_BYTES / (settings.trees.get() * (40 * frame.words() + 4 * data.classes + 128));
        Some(Self {
            settings: settings.clone(),
            seed,
            key: Key::fresh(),
            bags: folds.iter().take(kept).map(|_| OnceLock::new()).collect(),
            columns: data.features.iter().map(|_| OnceLock::new()).collect(),
            data: data.clone(),
            folds: folds.clone(),
            frame,
        })
    }

    fn column(&self, index: u32) -> &(Sorted, Vec<u32>) {
        self.columns[index as usize].get_or_init(|| {
            let feature = &self.data.features[index as usize];
            let name = |fold: &Fold| column_name(feature, &labelled(&self.data.labels, fold.train.iter().copied()));
            (Entry::sort(&self.frame, feature, None), self.folds.iter().map(name).collect())
        })
    }

    fn draw_bags(&self, fold: &Fold) -> impl Iterator<Item = Bag> {
        let numbers = fold.train.iter().map(|&row| self.frame.numbers[row as usize]);
        let train: Vec<u32> = numbers.filter(|&number| number != MISSING).collect();
        (0..self.settings.trees.get()).map(move |tree| Bag::new(&self.frame, &train, mix(self.seed, tree as u64)))
    }

    fn validate<L: Lanes>(&self, lanes: L, indices: &[u32], probabilities: &mut [f64], workspace: &mut Workspace) {
        let (Workspace { scratch, tools, router, shares }, classes) = (workspace, self.data.classes);
        let features: Vec<&Feature> = indices.iter().map(|&index| &self.data.features[index as usize]).collect();
        let column = |(&index, &feature)| (index, feature, &self.column(index).0);
        let columns = Columns::new(&self.frame, indices.iter().zip(&features).map(column));
        let mut names = Vec::with_capacity(indices.len());
        for (number, fold) in self.folds.iter().enumerate() {
            names.clear();
            names.extend(indices.iter().map(|&index| self.column(index).1[number]));
            fold.test.iter().for_each(|&row| probabilities[row as usize * classes..][..classes].fill(0.0));
            let batch = router.start(&fold.test, |_, row| row);
            let mut grow = |tree: usize, bag: &Bag| {
                let key = self.key.then((number as u64) << 32 | tree as u64);
                let (sample, root) = Exact::new(lanes, &columns, bag, Some(key), scratch);
                let sink = TestRows { router, features: &features, classes, sums: probabilities, shares };
                let mut grower =
                    Grower { lanes, settings: &self.settings, classes, names: &names, sample, sink, tools };
                grower.grow_tree(root, batch, mix(self.seed, tree as u64));
            };
            match self.bags.get(number) {
                Some(bags) => bags
                    .get_or_init(|| self.draw_bags(fold).collect())
                    .iter()
                    .enumerate()
                    .for_each(|(tree, bag)| grow(tree, bag)),
                None => self.draw_bags(fold).enumerate().for_each(|(tree, bag)| grow(tree, &bag)),
            }
            for &row in &fold.test {
                probabilities[row as usize * classes..][..classes]
                    .iter_mut()
                    .for_each(|sum| *sum /= self.settings.trees.get() as f64);
            }
        }
    }
}

impl Validator for Prepared {
    fn predict(&self, columns: &[u32], probabilities: &mut [f64]) {
        thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());
        WORKSPACE.with_borrow_mut(|workspace| {
            with_lanes!(Vectors::chosen(), |lanes| self.validate(lanes, columns, probabilities, workspace));
        });
    }

    fn memory(&self) -> usize {
        let columns = self.columns.iter().filter_map(OnceLock::get).count();
        KEPT_BYTES.min(self.folds.len() * self.settings.trees.get() * (128 + self.data.rows()))
            + size_of_val(&*self.columns)
            + columns * (Sorted::BYTES_PER_ROW * self.data.rows() + 4 * self.folds.len())
    }
}

/// Predicts a fold's test rows while its tree grows.
struct TestRows<'a> {
    router: &'a mut Router,
    features: &'a [&'a Feature],
    classes: usize,
    sums: &'a mut [f64],
    shares: &'a mut Vec<(u32, f64)>,
}

impl Sink for TestRows<'_> {
    type Place = Batch;
    type Fork = Fork;

    #[inline(always)]
    fn leaf(&mut self, batch: Batch, shares: &[(u32, f64)]) {
        self.router.settle(batch, shares, self.classes, self.sums);
    }

    #[inline(always)]
    fn fork(&mut self, batch: Batch, column: usize, threshold: f64, branches: &[Branch], tally: &Tally) -> Fork {
        let fork = self.router.fork(batch, self.features[column], threshold, branches);
        if let Some(others) = self.branch(&fork, branches.len()) {
            self.router.settle(others, tally.shares(self.shares), self.classes, self.sums);
        }
        fork
    }

    #[inline(always)]
    fn branch(&self, fork: &Fork, number: usize) -> Option<Batch> {
        Some(self.router.batches[fork.first + number]).filter(|batch| !batch.is_empty())
    }

    #[inline(always)]
    fn release(&mut self, fork: Fork) {
        self.router.release(fork);
    }
}
