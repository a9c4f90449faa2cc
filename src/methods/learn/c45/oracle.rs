//! C4.5 written plainly, in separate passes and with no tables, for the tests to compare with.

use super::C45;
use super::tree::majority;
use crate::methods::data::{Dataset, Feature, MISSING};
use crate::methods::learn::{Rule, Test};

const EPSILON: f64 = 1e-6;

type Rows = Vec<(usize, f64)>;

#[derive(Clone, Default)]
struct Node {
    weights: Vec<f64>,
    column: usize,
    threshold: f64,
    children: Vec<Node>,
}

struct Oracle<'a> {
    settings: &'a C45,
    data: &'a Dataset,
}

/// The rules of a tree on all rows.
pub fn rules(settings: &C45, data: &Dataset) -> Vec<Rule> {
    let oracle = Oracle { settings, data };
    let rows: Rows = (0..data.rows()).filter(|&row| data.labels[row] != MISSING).map(|row| (row, 1.0)).collect();
    let mut root = oracle.grow(&rows);
    if settings.collapse {
        collapse(&mut root);
    }
    if !settings.unpruned {
        oracle.prune(&mut root, &rows);
    }
    oracle.list(&root, &root, &[])
}

fn total(weights: &[f64]) -> f64 {
    weights.iter().sum()
}

fn errors(weights: &[f64]) -> f64 {
    total(weights) - majority(weights).1
}

/// Entropy times weight.
fn information(weights: &[f64]) -> f64 {
    let term = |x: f64| if x < EPSILON { 0.0 } else { x * libm::log2(x) };
    term(total(weights)) - weights.iter().map(|&weight| term(weight)).sum::<f64>()
}

fn over_leaves(node: &Node, measure: &dyn Fn(&[f64]) -> f64) -> f64 {
    if node.children.is_empty() {
        return measure(&node.weights);
    }
    node.children.iter().map(|child| over_leaves(child, measure)).sum()
}

fn collapse(node: &mut Node) {
    if over_leaves(node, &errors) >= errors(&node.weights) - 1e-3 {
        node.children.clear();
    }
    node.children.iter_mut().for_each(collapse);
}

impl Oracle<'_> {
    fn weights<'a>(&self, rows: impl IntoIterator<Item = &'a (usize, f64)>) -> Vec<f64> {
        let mut weights = vec![0.0; self.data.classes];
        rows.into_iter().for_each(|&(row, weight)| weights[self.data.labels[row] as usize] += weight);
        weights
    }

    /// The rows with a value, by branch.
    fn known(&self, rows: &Rows, column: usize, threshold: f64) -> Vec<Rows> {
        let those = |takes: &dyn Fn(usize) -> bool| rows.iter().copied().filter(|row| takes(row.0)).collect();
        match &self.data.features[column] {
            Feature::Numeric(x) => vec![those(&|row| x[row] <= threshold), those(&|row| x[row] > threshold)],
            Feature::Nominal { codes, levels } => {
                (0..*levels as u32).map(|of| those(&|row| codes[row] == of)).collect()
            }
        }
    }

    fn divide(&self, rows: &Rows, node: &Node) -> Vec<Rows> {
        let mut branches = self.known(rows, node.column, node.threshold);
        let known: Vec<f64> = branches.iter().map(|rows| total(&self.weights(rows))).collect();
        for (branch, weight) in branches.iter_mut().zip(&known) {
            let share = if total(&known) < EPSILON { 1.0 / known.len() as f64 } else { weight / total(&known) };
            let missing = rows.iter().filter(|row| self.data.features[node.column].is_missing(row.0));
            branch.extend(missing.filter(|_| share > EPSILON).map(|&(row, weight)| (row, weight * share)));
        }
        branches
    }

    /// The gain, the split information and the known weight of each branch.
    fn measure(&self, rows: &Rows, column: usize, threshold: f64) -> (f64, f64, Vec<f64>) {
        let (branches, weight) = (self.known(rows, column, threshold), total(&self.weights(rows)));
        let after: f64 = branches.iter().map(|rows| information(&self.weights(rows))).sum();
        let gained = information(&self.weights(branches.iter().flatten())) - after;
        let known: Vec<f64> = branches.iter().map(|rows| total(&self.weights(rows))).collect();
        let spread = information(&[&known[..], &[weight - total(&known)]].concat());
        (if gained.abs() < EPSILON { 0.0 } else { gained / weight }, spread / weight, known)
    }

    /// The gain, the split information and the threshold of a usable column.
    fn score(&self, rows: &Rows, column: usize) -> Option<(f64, f64, f64)> {
        let min_leaf = self.settings.min_leaf.get() as f64;
        let Feature::Numeric(values) = &self.data.features[column] else {
            let (gain, spread, known) = self.measure(rows, column, 0.0);
            return (known.iter().filter(|&&weight| weight > min_leaf - EPSILON).count() > 1)
                .then_some((gain, spread, 0.0));
        };
        let known: Rows = rows.iter().copied().filter(|row| !values[row.0].is_nan()).collect();
        let share = 0.1 * total(&self.weights(&known)) / self.data.classes as f64;
        let least = if share - min_leaf < EPSILON { min_leaf } else { share.min(25.0) };
        let range = values.iter().copied().fold(f64::NAN, f64::max) - values.iter().copied().fold(f64::NAN, f64::min);
        let mut sorted: Vec<f64> = known.iter().map(|row| values[row.0]).collect();
        sorted.sort_by(f64::total_cmp);
        let (mut best, mut cuts) = ((0.0, 0.0, 0.0), 0.0);
        for pair in sorted.windows(2).filter(|pair| pair[0] + if range < 0.01 { 0.0 } else { 1e-5 } < pair[1]) {
            let (gain, spread, sides) = self.measure(rows, column, pair[0]);
            if sides.iter().all(|&weight| weight > least - EPSILON) {
                cuts += 1.0;
                if gain - best.0 > EPSILON {
                    best = (gain, spread, (pair[0] + pair[1]) / 2.0);
                }
            }
        }
        let charge = if self.settings.mdl_correction { libm::log2(cuts) / total(&self.weights(rows)) } else { 0.0 };
        let threshold = values.iter().copied().filter(|&value| value <= best.2).fold(f64::NAN, f64::max);
        let usable = known.len() as f64 >= 2.0 * least - EPSILON && cuts > 0.0 && best.0 - charge >= EPSILON;
        usable.then_some((best.0 - charge, best.1, threshold))
    }

    fn grow(&self, rows: &Rows) -> Node {
        let mut node = Node { weights: self.weights(rows), ..Node::default() };
        if total(&node.weights) < 2.0 * self.settings.min_leaf.get() as f64 - EPSILON || errors(&node.weights) < EPSILON
        {
            return node;
        }
        let limit = 0.3 * self.data.rows() as f64 - EPSILON;
        let many = |feature: &Feature| matches!(feature, Feature::Nominal { levels, .. } if *levels as f64 > limit);
        let features = &self.data.features;
        let usable: Vec<_> =
            (0..features.len()).filter_map(|column| Some((column, self.score(rows, column)?))).collect();
        let averaged = usable.iter().filter(|(column, _)| !many(&features[*column]) || features.iter().all(many));
        let gains: Vec<f64> = averaged.map(|(_, score)| score.0).collect();
        let mut best = 0.0;
        for (column, (gain, spread, threshold)) in usable {
            if gain >= total(&gains) / gains.len() as f64 - 1e-3 && gain / spread - best > EPSILON {
                (best, node.column, node.threshold) = (gain / spread, column, threshold);
            }
        }
        if best > 0.0 {
            node.children = self.divide(rows, &node).iter().map(|rows| self.grow(rows)).collect();
        }
        node
    }

    fn estimate(&self, weights: &[f64]) -> f64 {
        let (n, e, confidence) = (total(weights), errors(weights), self.settings.confidence.0);
        let z = if confidence == 0.25 { 0.674_489_750_196_081_7 } else { 1.281_551_429_692_279 };
        let upper = |e: f64| {
            let f = (e + 0.5) / n;
            let limit =
                (f + z * z / (2.0 * n) + z * (f / n - f * f / n + z * z / (4.0 * n * n)).sqrt()) / (1.0 + z * z / n);
            if e + 0.5 >= n { n.max(e) } else { n * limit }
        };
        let none = n * (1.0 - libm::pow(confidence, 1.0 / n));
        match e {
            _ if n < EPSILON => 0.0,
            ..1.0 => e + none + e * (upper(1.0) - 1.0 - none),
            _ => upper(e),
        }
    }

    fn reweigh(&self, node: &Node, rows: &Rows) -> Node {
        let branches = if node.children.is_empty() { Vec::new() } else { self.divide(rows, node) };
        let children = node.children.iter().zip(&branches).map(|(child, rows)| self.reweigh(child, rows)).collect();
        Node { weights: self.weights(rows), children, ..*node }
    }

    fn prune(&self, node: &mut Node, rows: &Rows) {
        if node.children.is_empty() {
            return;
        }
        let branches = self.divide(rows, node);
        node.children.iter_mut().zip(&branches).for_each(|(child, rows)| self.prune(child, rows));
        let later = |a: &Node, b: &Node| total(&a.weights) - total(&b.weights) < EPSILON;
        let raised = self.reweigh(node.children.iter().reduce(|a, b| if later(a, b) { b } else { a }).unwrap(), rows);
        let [as_is, as_raised] = [&*node, &raised].map(|tree| over_leaves(tree, &|weights| self.estimate(weights)));
        let as_raised = if self.settings.subtree_raising { as_raised } else { f64::MAX };
        if self.estimate(&node.weights) < as_is.min(as_raised) + 0.1 + EPSILON {
            node.children.clear();
        } else if as_raised < as_is + 0.1 + EPSILON {
            *node = raised;
            self.prune(node, rows);
        }
    }

    fn list(&self, node: &Node, parent: &Node, tests: &[Test]) -> Vec<Rule> {
        if node.children.is_empty() {
            let class = majority(if total(&node.weights) > 0.0 { &node.weights } else { &parent.weights }).0 as u32;
            return vec![Rule { tests: tests.to_vec(), class, weights: node.weights.clone() }];
        }
        let (column, threshold) = (node.column as u32, node.threshold);
        let test = |level: u32| match self.data.features[node.column] {
            Feature::Numeric(_) => {
                [Test::AtMost { column, threshold }, Test::Above { column, threshold }][level as usize]
            }
            Feature::Nominal { .. } => Test::Is { column, level },
        };
        let below = |(branch, child)| self.list(child, node, &[tests, &[test(branch)]].concat());
        (0..).zip(&node.children).flat_map(below).collect()
    }
}
