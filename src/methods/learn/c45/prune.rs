//! Makes leaves, and decides whether a split stays: collapsing, error-based pruning and subtree raising.

use statrs::distribution::{ContinuousCDF, Normal};

use super::C45;
use super::rows::{Division, Part, Rows};
use super::tree::{EMPTY, Node, Split, Tree, majority};
use crate::methods::data::Dataset;
use crate::methods::learn::trees::entropy::EPSILON;
use crate::methods::learn::trees::{descend, room};

/// The estimated errors that a simpler tree may add, tolerance included.
const ALLOWANCE: f64 = 0.1 + EPSILON;

/// A finished subtree.
#[derive(Clone, Copy)]
pub struct Grown {
    pub root: usize,
    /// Its training errors before anything was collapsed or pruned.
    pub errors: f64,
}

/// A tree under construction, with the memory that pruning it takes.
#[derive(Default)]
pub struct Site {
    pub tree: Tree,
    pub rows: Rows,
    pessimism: Pessimism,
    counts: Vec<u32>,
    weights: Vec<f64>,
}

pub struct Builder<'a> {
    settings: &'a C45,
    data: &'a Dataset,
    pub site: &'a mut Site,
}

impl<'a> Builder<'a> {
    pub fn new(settings: &'a C45, data: &'a Dataset, site: &'a mut Site) -> Self {
        site.tree.reset(data.classes);
        site.pessimism.set(settings.confidence.0 as f32);
        Self { settings, data, site }
    }

    /// Adds a leaf for `part`.
    pub fn leaf(&mut self, part: Part) -> Grown {
        if part.len == 0 {
            return Grown { root: EMPTY, errors: 0.0 };
        }
        let leaf = self.tally(part, EMPTY);
        let weights = self.site.weights[..self.data.classes].iter().copied();
        Grown {
            root: if leaf.total < EPSILON { EMPTY } else { self.site.tree.push(leaf, weights) },
            errors: leaf.errors,
        }
    }

    pub fn may_split(&self, leaf: Grown) -> bool {
        let least = 2.0 * self.settings.min_leaf.get() as f64;
        leaf.errors >= EPSILON && least - self.site.tree.nodes[leaf.root].total <= EPSILON
    }

    #[inline]
    pub fn divide(&mut self, part: Part, split: Split) -> Division {
        self.site.rows.divide(part, split, &self.data.features[split.column as usize])
    }

    /// Splits the leaf of `part`, unless it is better left alone. Its children's links start at `first`, and
    /// `grown` holds the leaf and the errors of those children.
    pub fn finish(&mut self, grown: Grown, part: Part, split: Split, division: Division, first: usize) -> Grown {
        if self.settings.collapse && grown.errors >= self.site.tree.nodes[grown.root].errors - 1e-3 {
            self.site.rows.release(division);
            return grown;
        }
        Grown { root: self.prune(grown.root, part, split, division, first, 0), ..grown }
    }

    fn prune(&mut self, at: usize, part: Part, split: Split, division: Division, first: usize, depth: usize) -> usize {
        let (tree, leaf) = (&self.site.tree, self.site.tree.nodes[at]);
        let mut node =
            Node { split, first: first as u32, branches: division.parts.len() as u32, estimate: 0.0, ..leaf };
        let (mut heaviest, mut most) = (0, 0.0);
        for (branch, child) in tree.links[node.links()].iter().map(|&child| &tree.nodes[child as usize]).enumerate() {
            node.estimate += child.estimate;
            node.fractional |= child.fractional;
            if most - child.total < EPSILON {
                (heaviest, most) = (branch, child.total);
            }
        }
        let branch = tree.links[first + heaviest] as usize;
        let raised = if self.settings.unpruned || !self.settings.subtree_raising {
            f64::MAX
        } else if tree.nodes[branch].branches == 0 {
            leaf.estimate
        } else {
            let quick = if node.fractional { None } else { self.estimate_with_siblings(branch, &division, heaviest) };
            quick.unwrap_or_else(|| self.estimate(branch, part, depth))
        };
        self.site.rows.release(division);
        if !self.settings.unpruned && leaf.estimate - node.estimate.min(raised) < ALLOWANCE {
            return at;
        }
        if raised - node.estimate < ALLOWANCE {
            return self.refit(branch, part, depth);
        }
        self.site.tree.nodes[at] = node;
        at
    }

    /// The subtree at `old` with the weights of `part`, pruned afresh.
    fn refit(&mut self, old: usize, part: Part, depth: usize) -> usize {
        let (old, at) = (self.site.tree.nodes[old], self.leaf(part).root);
        if old.branches == 0 || at == EMPTY {
            return at;
        }
        let division = self.divide(part, old.split);
        for (link, child) in old.links().zip(division.parts.clone()) {
            let (subtree, part) = (self.site.tree.links[link] as usize, self.site.rows.parts[child]);
            self.site.tree.links[link] = descend(depth, || self.refit(subtree, part, depth + 1)) as u32;
        }
        descend(depth, || self.prune(at, part, old.split, division, old.first as usize, depth + 1))
    }

    /// The errors to expect of the subtree at `at`, were it given the rows of `part`.
    fn estimate(&mut self, at: usize, part: Part, depth: usize) -> f64 {
        let node = self.site.tree.nodes[at];
        if part.len == 0 {
            return 0.0;
        } else if node.branches == 0 {
            return self.tally(part, EMPTY).estimate;
        }
        let (division, mut sum) = (self.divide(part, node.split), 0.0);
        for (link, child) in node.links().zip(division.parts.clone()) {
            let (subtree, part) = (self.site.tree.links[link] as usize, self.site.rows.parts[child]);
            sum += descend(depth, || self.estimate(subtree, part, depth + 1));
        }
        self.site.rows.release(division);
        sum
    }

    /// [`Self::estimate`] for the `own` branch of a division, moving only the other branches' rows.
    fn estimate_with_siblings(&mut self, at: usize, division: &Division, own: usize) -> Option<f64> {
        let others = self.site.rows.join_except(division, own);
        self.estimate_with(at, others, 0)
    }

    /// None if one of the `added` rows lacks a value, as the subtree's own rows would then be shared anew.
    fn estimate_with(&mut self, at: usize, added: Part, depth: usize) -> Option<f64> {
        let node = self.site.tree.nodes[at];
        if added.len == 0 {
            return Some(node.estimate);
        } else if added.fractional {
            return None;
        } else if node.branches == 0 {
            return Some(self.tally(added, at).estimate);
        }
        let (division, mut sum) = (self.divide(added, node.split), 0.0);
        for (link, child) in node.links().zip(division.parts.clone()) {
            let (subtree, added) = (self.site.tree.links[link] as usize, self.site.rows.parts[child]);
            sum += descend(depth, || self.estimate_with(subtree, added, depth + 1))?;
        }
        self.site.rows.release(division);
        Some(sum)
    }

    /// A leaf with the rows of `part` and of the node `base`. Its class weights are left in the site.
    #[inline]
    fn tally(&mut self, part: Part, base: usize) -> Node {
        let Site { tree, rows, pessimism, counts, weights } = &mut *self.site;
        let labels = rows.of(part).iter().map(|&row| self.data.labels[row as usize] as usize);
        let sums = room(weights, 0, tree.classes);
        let (counts, shares) = (room(counts, 0, tree.classes), rows.weights(part));
        match shares {
            Some(shares) => {
                labels.clone().zip(shares).for_each(|(label, &share)| counts[label] += u32::from(share == 1.0))
            }
            None => labels.clone().for_each(|label| counts[label] += 1),
        }
        for ((sum, base), count) in sums.iter_mut().zip(tree.weights(base)).zip(counts) {
            *sum = base + f64::from(std::mem::take(count));
        }
        let mut total: f64 = sums.iter().sum();
        // Fractions come after the whole rows, so that leaves with the same counts mostly tie to the last bit.
        for (label, &share) in labels.zip(shares.unwrap_or(&[])).filter(|&(_, &share)| share != 1.0) {
            sums[label] += share;
            total += share;
        }
        let errors = total - majority(sums).1;
        let estimate =
            if part.fractional { pessimism.estimate(total, errors) } else { pessimism.recall(total, errors) };
        Node { total, errors, estimate, fractional: part.fractional, ..Node::default() }
    }
}

/// The upper confidence limit on a leaf's errors (Quinlan 1993, chapter 4).
#[derive(Default)]
struct Pessimism {
    /// In single precision, as WEKA holds it.
    confidence: f32,
    log_confidence: f64,
    z: f64,
    /// Estimates for whole weights below [`Self::REMEMBERED`]; 0 until needed.
    known: Vec<f64>,
}

impl Pessimism {
    const REMEMBERED: usize = 128;

    fn set(&mut self, confidence: f32) {
        if confidence != self.confidence {
            // The last digits of the quantile depend on the platform.
            let z = (Normal::standard().inverse_cdf(f64::from(1.0 - confidence)) * 1e12).round() / 1e12;
            *self = Self { confidence, log_confidence: libm::log(f64::from(confidence)), z, known: Vec::new() };
        }
    }

    /// [`Self::estimate`] for whole numbers.
    #[inline]
    fn recall(&mut self, total: f64, errors: f64) -> f64 {
        let (rows, wrong) = (total as u32 as usize, errors as u32 as usize);
        if rows >= Self::REMEMBERED {
            return self.estimate(total, errors);
        }
        let slot = rows * (rows + 1) / 2 + wrong;
        if room(&mut self.known, slot, 1)[0] == 0.0 {
            self.known[slot] = self.estimate(total, errors);
        }
        self.known[slot]
    }

    fn estimate(&self, total: f64, errors: f64) -> f64 {
        if total < EPSILON {
            return 0.0;
        } else if errors >= 1.0 {
            return self.normal_limit(total, errors);
        }
        // The normal approximation fails below one error, so this interpolates from the exact limit for none.
        let none = total * (1.0 - libm::exp(self.log_confidence / total));
        let one = if total < 1.0 { 0.0 } else { self.normal_limit(total, 1.0) - 1.0 };
        errors + none + errors * (one - none)
    }

    fn normal_limit(&self, total: f64, errors: f64) -> f64 {
        if errors + 0.5 >= total {
            return total.max(errors);
        }
        let (wrong, z) = (errors + 0.5, self.z);
        let spread = (wrong - wrong * wrong / total + z * z / 4.0).sqrt();
        (wrong + z * z / 2.0 + z * spread) * (total / (total + z * z))
    }
}
