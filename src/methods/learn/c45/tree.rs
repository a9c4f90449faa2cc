//! A tree in flat arrays, and what it predicts.

use std::cell::RefCell;
use std::ops::Range;

use crate::methods::data::{Dataset, Feature, MISSING};
use crate::methods::learn::trees::descend;
use crate::methods::learn::trees::entropy::EPSILON;
use crate::methods::learn::trees::route::{Batch, Branch, CHUNK, Router};
use crate::methods::learn::{Model, Rule, Test};

/// The leaf that stands for every branch that no row took.
pub const EMPTY: usize = 0;

/// Nodes, some of which pruning may have cut off.
#[derive(Debug, Default)]
pub struct Tree {
    pub classes: usize,
    pub nodes: Vec<Node>,
    /// The training weight of each class, node by node.
    weights: Vec<f64>,
    /// The children of all nodes.
    pub links: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    pub split: Split,
    /// Where its children start among the links.
    pub first: u32,
    /// None for a leaf.
    pub branches: u32,
    pub total: f64,
    /// The training errors that it would make as a leaf.
    pub errors: f64,
    /// The errors that pruning expects of its subtree.
    pub estimate: f64,
    /// Whether some row in its subtree has a fractional weight.
    pub fractional: bool,
    /// A hash of the splits in its subtree; 0 for a leaf.
    pub shape: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Split {
    pub column: u32,
    /// The highest value that takes the first branch of a numeric column.
    pub threshold: f64,
    /// In a frame, the first rank above the threshold.
    pub rank: u16,
}

impl Split {
    /// The branch that `row` takes, or [`MISSING`].
    #[inline(always)]
    pub fn branch(&self, feature: &Feature, row: usize) -> u32 {
        match feature {
            Feature::Numeric(values) if values[row].is_nan() => MISSING,
            Feature::Numeric(values) => u32::from(values[row] > self.threshold),
            Feature::Nominal { codes, .. } => codes[row],
        }
    }
}

impl Node {
    pub fn links(&self) -> Range<usize> {
        self.first as usize..(self.first + self.branches) as usize
    }
}

/// The first class whose weight no later one exceeds by more than the tolerance, and that weight.
#[inline]
pub fn majority(weights: &[f64]) -> (usize, f64) {
    let heavier = |best: (usize, f64), (class, &weight)| if weight - best.1 > EPSILON { (class, weight) } else { best };
    weights.iter().enumerate().fold((0, 0.0), heavier)
}

impl Tree {
    pub fn new(classes: usize) -> Self {
        let mut tree = Self::default();
        tree.reset(classes);
        tree
    }

    pub fn reset(&mut self, classes: usize) {
        self.classes = classes;
        self.nodes.clear();
        self.weights.clear();
        self.links.clear();
        self.push(Node::default(), std::iter::repeat_n(0.0, classes));
    }

    #[inline]
    pub fn push(&mut self, node: Node, weights: impl Iterator<Item = f64>) -> usize {
        self.nodes.push(node);
        self.weights.extend(weights);
        self.nodes.len() - 1
    }

    /// Makes room for a node's children, all empty, and tells where.
    #[inline]
    pub fn reserve_links(&mut self, branches: usize) -> usize {
        self.links.resize(self.links.len() + branches, EMPTY as u32);
        self.links.len() - branches
    }

    #[inline]
    pub fn weights(&self, node: usize) -> &[f64] {
        &self.weights[node * self.classes..][..self.classes]
    }

    #[inline]
    pub fn children(&self, node: usize) -> &[u32] {
        &self.links[self.nodes[node].links()]
    }

    /// Copies the subtree at `root` of `other`, and tells where its root is now.
    pub fn graft(&mut self, other: &Tree, root: usize) -> usize {
        let copy = |tree: &mut Self, node| tree.push(other.nodes[node], other.weights(node).iter().copied());
        let start = copy(self, root);
        let mut next = start;
        while let Some(node) = self.nodes.get_mut(next) {
            let children = &other.links[node.links()];
            node.first = self.links.len() as u32;
            for &child in children {
                let child = if child as usize == EMPTY { EMPTY } else { copy(self, child as usize) };
                self.links.push(child as u32);
            }
            next += 1;
        }
        start
    }
}

/// Writes the class probabilities that the subtree at `root` gives each of `rows` to its `slot`, which is a function
/// of its place and its number. `feature` finds a column.
pub fn predict<'a>(
    (tree, root): (&Tree, usize),
    laplace: bool,
    feature: impl Fn(u32) -> &'a Feature,
    rows: &[u32],
    slot: impl Fn(u32, u32) -> u32,
    probabilities: &mut [f64],
) {
    thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
    let start = if root == EMPTY { 1.0 / tree.classes as f64 } else { 0.0 };
    for (place, &row) in (0..).zip(rows) {
        probabilities[slot(place, row) as usize * tree.classes..][..tree.classes].fill(start);
    }
    if root != EMPTY {
        SCRATCH.with_borrow_mut(|scratch| {
            let batch = scratch.router.start(rows, slot);
            Predictor { tree, added: f64::from(laplace), feature, scratch, probabilities }.visit(root, batch, 0);
        });
    }
}

#[derive(Default)]
struct Scratch {
    router: Router,
    branches: Vec<Branch>,
    shares: Vec<(u32, f64)>,
}

struct Predictor<'a, F> {
    tree: &'a Tree,
    /// The weight that smoothing adds to each class.
    added: f64,
    feature: F,
    scratch: &'a mut Scratch,
    probabilities: &'a mut [f64],
}

impl<'a, F: Fn(u32) -> &'a Feature> Predictor<'_, F> {
    fn visit(&mut self, at: usize, batch: Batch, depth: usize) {
        let (tree, node) = (self.tree, &self.tree.nodes[at]);
        if node.branches == 0 {
            return self.settle(at, batch);
        }
        let Scratch { router, branches, .. } = &mut *self.scratch;
        let taken = (0..).zip(tree.children(at)).filter(|&(_, &child)| child as usize != EMPTY || node.branches == 2);
        branches.clear();
        branches.extend(
            taken.clone().map(|(level, &child)| Branch { level, share: tree.nodes[child as usize].total / node.total }),
        );
        let fork = router.fork(batch, (self.feature)(node.split.column), node.split.threshold, branches);
        // The rows that reach no training rows get this node's shares.
        for (number, child) in taken.map(|(_, &child)| child as usize).chain([EMPTY]).enumerate() {
            match self.scratch.router.batches[fork.first + number] {
                batch if batch.is_empty() => {}
                batch if child == EMPTY => self.settle(at, batch),
                batch => descend(depth, || self.visit(child, batch, depth + 1)),
            }
        }
        self.scratch.router.release(fork);
    }

    fn settle(&mut self, at: usize, batch: Batch) {
        let (Scratch { router, shares, .. }, classes) = (&mut *self.scratch, self.tree.classes);
        let total = self.tree.nodes[at].total + self.added * classes as f64;
        let weights = (0..).zip(self.tree.weights(at)).map(|(class, weight)| (class, weight + self.added));
        shares.clear();
        shares.extend(weights.filter(|weight| weight.1 > 0.0).map(|(class, weight)| (class, weight / total)));
        router.settle(batch, shares, classes, self.probabilities);
    }
}

/// A finished tree, with no nodes that were cut off.
pub struct Fitted {
    pub tree: Tree,
    pub root: usize,
    pub laplace: bool,
    /// Whether each column is numeric.
    pub numeric: Vec<bool>,
}

impl Model for Fitted {
    fn predict(&self, data: &Dataset, rows: &[u32]) -> Vec<f64> {
        let feature = |column| &data.features[column as usize];
        let mut probabilities = vec![0.0; rows.len() * data.classes];
        for (rows, probabilities) in rows.chunks(CHUNK).zip(probabilities.chunks_mut(CHUNK * data.classes.max(1))) {
            predict((&self.tree, self.root), self.laplace, feature, rows, |place, _| place, probabilities);
        }
        probabilities
    }

    /// A tag byte for each node, then 8 bytes for each class of a leaf with rows, or a split's 4-byte column and its
    /// 8-byte threshold or 4-byte number of branches.
    fn size(&self) -> u64 {
        let body = |node: &Node| match node.branches {
            0 => 8 * self.tree.classes,
            _ if self.numeric[node.split.column as usize] => 4 + 8,
            _ => 4 + 4,
        };
        (1 + self.tree.links.len() + self.tree.nodes[EMPTY + 1..].iter().map(body).sum::<usize>()) as u64
    }

    fn rules(&self) -> Option<Vec<Rule>> {
        let (mut rules, mut tests) = (Vec::new(), Vec::new());
        let mut pending = vec![(self.root, self.root, 0, None)];
        while let Some((at, parent, depth, test)) = pending.pop() {
            tests.truncate(depth);
            tests.extend(test);
            let Node { split: Split { column, threshold, .. }, branches, .. } = self.tree.nodes[at];
            if branches == 0 {
                let class = majority(self.tree.weights(if at == EMPTY { parent } else { at })).0 as u32;
                rules.push(Rule { tests: tests.clone(), class, weights: self.tree.weights(at).to_vec() });
            }
            for (branch, &child) in self.tree.children(at).iter().enumerate().rev() {
                let test = match (self.numeric[column as usize], branch) {
                    (true, 0) => Test::AtMost { column, threshold },
                    (true, _) => Test::Above { column, threshold },
                    (false, level) => Test::Is { column, level: level as u32 },
                };
                pending.push((child as usize, at, tests.len(), Some(test)));
            }
        }
        Some(rules)
    }
}
