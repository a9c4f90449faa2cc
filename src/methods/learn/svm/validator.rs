//! Cross-validates column subsets without allocating. It gives the answers of [`Svm::fit`](super::Svm), but trains
//! several folds at once, so that even two classes make enough problems to solve in lockstep.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Svm;
use super::gram::Gram;
use super::lanes::{LANES, Lanes};
use super::machine::{Groups, Machine, pairs, solve_all, vote};
use super::points::{Coding, Points};
use super::smo::{LOCKSTEP, Solver};
use crate::methods::data::Dataset;
use crate::methods::learn::{Fold, Validator, folds};

/// Folds are trained together while their kernel matrices have no more entries than this, which fit a core's cache.
const ENTRIES_TOGETHER: usize = 100_000;

pub struct Prepared {
    svm: Svm,
    data: Arc<Dataset>,
    folds: Arc<[Fold]>,
    groups: Vec<Groups>,
    /// For each column that has been used, its coding in each fold.
    codings: Vec<OnceLock<Box<[Coding]>>>,
    together: usize,
}

#[derive(Default)]
struct Workspace {
    inputs: Vec<Input>,
    machines: Vec<Machine>,
    solvers: [Solver; LOCKSTEP],
    test: Points,
    scratch: Vec<Lanes>,
}

/// One fold's training rows under one subset.
#[derive(Default)]
struct Input {
    codings: Vec<Coding>,
    points: Points,
    gram: Gram,
    /// How many classes take part: none, if there is nothing to learn.
    classes: usize,
}

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

impl Prepared {
    pub fn new(svm: Svm, data: Arc<Dataset>, folds: Arc<[Fold]>) -> Self {
        let groups: Vec<Groups> =
            folds.iter().map(|fold| Groups::new(&data.labels, data.classes, &fold.train)).collect();
        let (rows, classes) = groups.first().map_or((0, 0), |groups| (groups.rows.len(), groups.classes.len()));
        let together = (ENTRIES_TOGETHER / (rows * rows + 1)).min(LOCKSTEP / pairs(classes).count().max(1)).max(1);
        Self { codings: vec![OnceLock::new(); data.features.len()], svm, data, folds, groups, together }
    }

    fn coding(&self, column: u32, fold: usize) -> Coding {
        let (feature, labels) = (&self.data.features[column as usize], &self.data.labels);
        let fit =
            |fold: &Fold| Coding::fit(feature, &folds::labelled(labels, fold.train.iter().copied()), self.svm.scale);
        self.codings[column as usize].get_or_init(|| self.folds.iter().map(fit).collect())[fold]
    }

    fn train(&self, folds: Range<usize>, columns: &[u32], space: &mut Workspace) {
        let Workspace { inputs, machines, solvers, .. } = space;
        for ((fold, input), machine) in folds.clone().zip(&mut *inputs).zip(&mut *machines) {
            input.codings.clear();
            input.codings.extend(columns.iter().map(|&column| self.coding(column, fold)));
            input.classes = 0;
            if let Some(kernel) = self.svm.kernel_for(&input.codings, &self.groups[fold]) {
                input.classes = self.groups[fold].classes.len();
                input.points.encode(&self.data.features, columns, &input.codings, &self.groups[fold].rows);
                input.gram.compute(&kernel, &input.points);
                machine.clear(&kernel);
            }
        }
        let problems = inputs.iter().zip(&self.groups[folds]).enumerate().flat_map(|(index, (input, groups))| {
            let span = |class: usize| groups.spans[class].clone();
            pairs(input.classes).map(move |(first, second)| (index, &input.gram, [span(first), span(second)]))
        });
        solve_all(problems, self.svm.limits(), solvers, |index, solver| machines[index].add_pair(solver));
    }

    /// Predicts a `fold` that was trained in place `index` of the workspace.
    fn test(&self, fold: usize, index: usize, columns: &[u32], space: &mut Workspace, probabilities: &mut [f64]) {
        let (rows, groups, classes) = (&self.folds[fold].test, &self.groups[fold], self.data.classes);
        let (input, machine) = (&space.inputs[index], &mut space.machines[index]);
        let mut answer = |row: u32, class: u32| {
            let probabilities = &mut probabilities[row as usize * classes..][..classes];
            probabilities.iter_mut().zip(0..).for_each(|(share, other)| *share = f64::from(u8::from(other == class)));
        };
        if input.classes == 0 {
            return rows.iter().for_each(|&row| answer(row, groups.majority()));
        }
        machine.keep_support(&input.points);
        space.test.encode(&self.data.features, columns, &input.codings, rows);
        for (block, rows) in rows.chunks(LANES).enumerate() {
            let winners = vote(machine.decide(space.test.block(block), &mut space.scratch), input.classes);
            rows.iter().zip(winners).for_each(|(&row, winner)| answer(row, groups.classes[winner]));
        }
    }
}

impl Validator for Prepared {
    fn predict(&self, columns: &[u32], probabilities: &mut [f64]) {
        WORKSPACE.with_borrow_mut(|space| {
            space.inputs.resize_with(self.together, Input::default);
            space.machines.resize_with(self.together, Machine::default);
            for first in (0..self.folds.len()).step_by(self.together) {
                let folds = first..self.folds.len().min(first + self.together);
                self.train(folds.clone(), columns, space);
                folds.enumerate().for_each(|(index, fold)| self.test(fold, index, columns, space, probabilities));
            }
        });
    }

    fn memory(&self) -> usize {
        let codings = self.codings.iter().filter_map(OnceLock::get).map(|codings| size_of_val(&**codings));
        let rows = self.groups.iter().map(|groups| size_of_val(&*groups.rows));
        size_of_val(&*self.codings) + codings.chain(rows).sum::<usize>()
    }
}
