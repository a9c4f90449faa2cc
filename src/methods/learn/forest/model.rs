//! Fits a forest, tree by tree in parallel, and keeps it.

use std::ops::Range;

use rayon::prelude::*;

use super::Forest;
use super::bag::column_name;
use super::binned::{Binned, Ranked};
use super::exact::{Bag, Columns, Entry, Exact, Scratch};
use super::grow::{Grower, Sample, Sink, Tally, Tools};
use crate::methods::data::{Dataset, Feature};
use crate::methods::learn::Model;
use crate::methods::learn::folds::labelled;
use crate::methods::learn::trees::descend;
use crate::methods::learn::trees::frame::{Frame, Sorted};
use crate::methods::learn::trees::lanes::{Lanes, with_lanes};
use crate::methods::learn::trees::route::{Batch, Branch, CHUNK, Router};
use crate::methods::random::mix;
use crate::methods::vectors::Vectors;

pub fn fit(settings: &Forest, data: &Dataset, train: &[u32], seed: u64, vectors: Vectors) -> Fitted {
    let rows = labelled(&data.labels, train.iter().copied());
    let batch = (1 << 12) / rows.len().max(1) + 1;
    let columns = || data.features.par_iter().with_min_len(4 * batch);
    let names: Vec<u32> = columns().map(|feature| column_name(feature, &rows)).collect();
    let fit = Fit { settings, data, names };
    let keys = (0..settings.trees.get()).into_par_iter().with_min_len(batch).map(|tree| mix(seed, tree as u64));
    let trees = if Entry::holds(rows.len(), data.classes) {
        let frame = Frame::new(data, &rows);
        let sorted: Vec<Sorted> = columns().map(|feature| Entry::sort(&frame, feature, None)).collect();
        let column = |(index, sorted)| (index, &data.features[index as usize], sorted);
        let columns = Columns::new(&frame, (0..).zip(&sorted).map(column));
        let grow = |(scratch, tools): &mut (Scratch, Tools<_, _>), key| {
            let bag = Bag::new(&frame, &frame.numbers, key);
            with_lanes!(vectors, |lanes| fit.grow(lanes, Exact::new(lanes, &columns, &bag, None, scratch), key, tools))
        };
        keys.map_init(Default::default, grow).collect()
    } else {
        let ranked = Ranked::new(data, &rows);
        let grow = |key| {
            with_lanes!(vectors, |lanes| fit.grow(lanes, Binned::new(lanes, &ranked, key), key, &mut Tools::default()))
        };
        keys.with_max_len(batch).map(grow).collect()
    };
    Fitted { trees }
}

struct Fit<'a> {
    settings: &'a Forest,
    data: &'a Dataset,
    names: Vec<u32>,
}

impl Fit<'_> {
    fn grow<L: Lanes, R: Sample<L>>(
        &self,
        lanes: L,
        (sample, root): (R, R::Node),
        key: u64,
        tools: &mut Tools<R::Node, R::View>,
    ) -> Tree {
        let tree = Tree { nodes: vec![Node::default()], ..Tree::default() };
        let sink = Store { tree, features: &self.data.features, shares: Vec::new() };
        let mut grower = Grower {
            lanes,
            settings: self.settings,
            classes: self.data.classes,
            names: &self.names,
            sample,
            sink,
            tools,
        };
        grower.grow_tree(root, 0, key);
        let mut tree = grower.sink.tree;
        tree.nodes.shrink_to_fit();
        tree.numeric.shrink_to_fit();
        tree
    }
}

pub struct Fitted {
    trees: Vec<Tree>,
}

/// The root is node 0, and the children of a node are neighbours.
#[derive(Default)]
struct Tree {
    nodes: Vec<Node>,
    numeric: Vec<NumericSplit>,
    nominal: Vec<NominalSplit>,
    shares: Vec<(u32, f64)>,
}

#[derive(Clone, Copy)]
enum Node {
    Pure {
        class: u32,
    },
    /// Its shares start at `shares` and end before a class of `u32::MAX`.
    Mixed {
        shares: u32,
    },
    Numeric(u32),
    Nominal(u32),
}

impl Default for Node {
    fn default() -> Self {
        Self::Pure { class: 0 }
    }
}

struct NumericSplit {
    column: u32,
    first: u32,
    threshold: f64,
    shares: [f64; 2],
}

struct NominalSplit {
    column: u32,
    first: u32,
    branches: Box<[Branch]>,
    /// The leaf for a level that has no branch.
    other: Node,
}

struct Store<'a> {
    tree: Tree,
    features: &'a [Feature],
    shares: Vec<(u32, f64)>,
}

impl Tree {
    fn leaf(&mut self, shares: &[(u32, f64)]) -> Node {
        if let &[(class, _)] = shares {
            return Node::Pure { class };
        }
        self.shares.extend(shares.iter().chain([&(u32::MAX, 0.0)]));
        Node::Mixed { shares: (self.shares.len() - shares.len() - 1) as u32 }
    }

    fn shares_from(&self, start: u32) -> &[(u32, f64)] {
        self.shares[start as usize..].split(|share| share.0 == u32::MAX).next().unwrap_or_default()
    }

    fn size_of(&self, node: Node) -> usize {
        match node {
            Node::Pure { .. } => 1 + 4,
            Node::Mixed { shares } => 1 + 4 + 8 * self.shares_from(shares).len(),
            Node::Numeric(_) => 1 + 4 + 8 + 8,
            Node::Nominal(split) => {
                let split = &self.nominal[split as usize];
                1 + 4 + 4 + 8 * split.branches.len() + self.size_of(split.other)
            }
        }
    }
}

impl Sink for Store<'_> {
    type Place = usize;
    type Fork = Range<usize>;

    fn leaf(&mut self, place: usize, shares: &[(u32, f64)]) {
        self.tree.nodes[place] = self.tree.leaf(shares);
    }

    fn fork(
        &mut self,
        place: usize,
        column: usize,
        threshold: f64,
        branches: &[Branch],
        tally: &Tally,
    ) -> Range<usize> {
        let tree = &mut self.tree;
        let (feature, column, first) = (&self.features[column], column as u32, tree.nodes.len() as u32);
        tree.nodes[place] = if let Feature::Numeric(_) = feature {
            tree.numeric.push(NumericSplit {
                column,
                first,
                threshold,
                shares: [branches[0].share, branches[1].share],
            });
            Node::Numeric(tree.numeric.len() as u32 - 1)
        } else {
            let other = tree.leaf(tally.shares(&mut self.shares));
            tree.nominal.push(NominalSplit { column, first, branches: branches.into(), other });
            Node::Nominal(tree.nominal.len() as u32 - 1)
        };
        tree.nodes.resize(first as usize + branches.len(), Node::default());
        first as usize..tree.nodes.len()
    }

    fn branch(&self, children: &Range<usize>, number: usize) -> Option<usize> {
        Some(children.start + number)
    }

    fn release(&mut self, _: Range<usize>) {}
}

struct Predictor<'a> {
    data: &'a Dataset,
    router: Router,
    sums: &'a mut [f64],
}

impl Predictor<'_> {
    fn visit(&mut self, tree: &Tree, node: Node, batch: Batch, depth: usize) {
        let data = self.data;
        let halves;
        let (column, first, threshold, branches, other) = match node {
            _ if batch.is_empty() => return,
            Node::Pure { class } => return self.router.settle(batch, &[(class, 1.0)], data.classes, self.sums),
            Node::Mixed { shares } => {
                return self.router.settle(batch, tree.shares_from(shares), data.classes, self.sums);
            }
            Node::Numeric(split) => {
                let NumericSplit { column, first, threshold, shares } = tree.numeric[split as usize];
                halves = shares.map(|share| Branch { level: 0, share });
                (column, first, threshold, &halves[..], Node::default())
            }
            Node::Nominal(split) => {
                let split = &tree.nominal[split as usize];
                (split.column, split.first, 0.0, &*split.branches, split.other)
            }
        };
        let fork = self.router.fork(batch, &data.features[column as usize], threshold, branches);
        self.visit(tree, other, self.router.batches[fork.first + branches.len()], depth);
        for (number, &child) in tree.nodes[first as usize..][..branches.len()].iter().enumerate() {
            descend(depth, || self.visit(tree, child, self.router.batches[fork.first + number], depth + 1));
        }
        self.router.release(fork);
    }
}

impl Model for Fitted {
    fn predict(&self, data: &Dataset, rows: &[u32]) -> Vec<f64> {
        let mut probabilities = vec![0.0; rows.len() * data.classes];
        probabilities.par_chunks_mut(CHUNK * data.classes.max(1)).zip(rows.par_chunks(CHUNK)).for_each(
            |(sums, rows)| {
                let mut predictor = Predictor { data, router: Router::default(), sums };
                let batch = predictor.router.start(rows, |place, _| place);
                self.trees.iter().for_each(|tree| predictor.visit(tree, tree.nodes[0], batch, 0));
                sums.iter_mut().for_each(|sum| *sum /= self.trees.len() as f64);
            },
        );
        probabilities
    }

    /// See "Model size" in `docs/methods/trees.md`.
    fn size(&self) -> u64 {
        self.trees.iter().flat_map(|tree| tree.nodes.iter().map(|&node| tree.size_of(node) as u64)).sum()
    }
}
