//! A tree in flat arrays, and what it predicts.

use std::ops::Range;

use crate::methods::data::{Dataset, Feature, MISSING};
use crate::methods::learn::trees::descend;
use crate::methods::learn::trees::entropy::EPSILON;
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
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Split {
    pub column: u32,
    /// The highest value that takes the first branch of a numeric column.
    pub threshold: f64,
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

/// Sends rows down a tree.
pub struct Predictor<'a, F> {
    pub tree: &'a Tree,
    pub laplace: bool,
    /// Finds a column.
    pub feature: F,
}

impl<'a, F: Fn(u32) -> &'a Feature> Predictor<'a, F> {
    #[inline]
    pub fn predict(&self, root: usize, row: usize, probabilities: &mut [f64]) {
        if root == EMPTY {
            return probabilities.fill(1.0 / self.tree.classes as f64);
        }
        match self.follow(root, row) {
            Ok(end) => self.shares(end).zip(probabilities).for_each(|(share, probability)| *probability = share),
            Err(fork) => {
                probabilities.fill(0.0);
                self.mix(fork, row, 1.0, probabilities, 0);
            }
        }
    }

    /// The last node with training rows that `row` reaches, or the first whose column it lacks.
    #[inline(always)]
    fn follow(&self, mut at: usize, row: usize) -> Result<usize, usize> {
        loop {
            let node = &self.tree.nodes[at];
            if node.branches == 0 {
                return Ok(at);
            }
            let branch = node.split.branch((self.feature)(node.split.column), row);
            if branch >= node.branches {
                return Err(at);
            }
            match self.tree.links[(node.first + branch) as usize] as usize {
                EMPTY => return Ok(at),
                child => at = child,
            }
        }
    }

    /// Adds what each branch of `fork` predicts, by its share of the training weight.
    fn mix(&self, fork: usize, row: usize, weight: f64, probabilities: &mut [f64], depth: usize) {
        for child in self.tree.children(fork).iter().map(|&child| child as usize).filter(|&child| child != EMPTY) {
            let weight = self.tree.nodes[child].total / self.tree.nodes[fork].total * weight;
            match self.follow(child, row) {
                Ok(end) => self.shares(end).zip(&mut *probabilities).for_each(|(share, sum)| *sum += weight * share),
                Err(fork) => descend(depth, || self.mix(fork, row, weight, probabilities, depth + 1)),
            }
        }
    }

    #[inline(always)]
    fn shares(&self, node: usize) -> impl Iterator<Item = f64> {
        let added = f64::from(self.laplace);
        let total = self.tree.nodes[node].total + added * self.tree.classes as f64;
        self.tree.weights(node).iter().map(move |weight| (weight + added) / total)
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
        let predictor = Predictor { tree: &self.tree, laplace: self.laplace, feature };
        let mut probabilities = vec![0.0; rows.len() * data.classes];
        for (&row, probabilities) in rows.iter().zip(probabilities.chunks_mut(data.classes.max(1))) {
            predictor.predict(self.root, row as usize, probabilities);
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
            let Node { split: Split { column, threshold }, branches, .. } = self.tree.nodes[at];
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
