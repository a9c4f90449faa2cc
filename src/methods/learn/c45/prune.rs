//! Makes leaves, and decides whether a split stays: collapsing, error-based pruning and subtree raising.

use std::ops::Range;

use super::C45;
use super::pessimism::Pessimism;
use super::split::Candidate;
use super::tree::{EMPTY, Node, Split, Tree};
use crate::methods::learn::trees::entropy::EPSILON;
use crate::methods::learn::trees::memo::{Key, Memo, absorb};
use crate::methods::learn::trees::{descend, room};

/// The estimated errors that a simpler tree may add, tolerance included.
const ALLOWANCE: f64 = 0.1 + EPSILON;

/// Holds the weighted rows of the nodes on the way down a tree, as a stack.
pub trait Rows {
    /// The rows of one node.
    type Part: Copy;

    fn is_empty(part: Self::Part) -> bool;
    fn is_fractional(part: Self::Part) -> bool;
    fn part(&self, number: usize) -> Self::Part;
    /// Pushes a part for each branch. A row that lacks the value enters every branch, by its share of the known weight.
    fn divide(&mut self, part: Self::Part, split: Split) -> Division;
    /// Pops `division`, and all above it.
    fn release(&mut self, division: Division);
    /// Pushes the rows of `part`, which are whole, that its `division` did not give to the branch `own`.
    fn others(&mut self, part: Self::Part, division: &Division, own: usize) -> Self::Part;
    /// Adds the weight of each class to `sums`, and tells their total. Fractions come after the whole rows, so that
    /// leaves with the same counts mostly tie to the last bit.
    fn add_up(&mut self, part: Self::Part, sums: &mut [f64]) -> f64;
}

/// The numbers of the parts of a node's branches, and how high the stack was before them.
pub struct Division {
    pub parts: Range<usize>,
    pub tops: [usize; 2],
}

/// The rows of a node, and their key if the memo is in use.
#[derive(Clone, Copy)]
pub struct Place<P> {
    pub part: P,
    pub key: Option<Key>,
}

/// A finished subtree.
#[derive(Clone, Copy)]
pub struct Grown {
    pub root: usize,
    /// Its training errors before anything was collapsed or pruned.
    pub errors: f64,
    pub certainty: Certainty,
}

/// What is known of a subtree in which futile splits were not tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Exact,
    /// It is right, but those splits might have lowered its `errors`.
    Bounded,
    /// Whether a split collapses depends on them, so it must be grown again in full.
    Doubtful,
}

impl Grown {
    /// The sums over no branches.
    pub const NOTHING: Self = Self { root: EMPTY, errors: 0.0, certainty: Certainty::Exact };

    #[inline(always)]
    pub fn add(&mut self, branch: Self) {
        (self.errors, self.certainty) = (self.errors + branch.errors, self.certainty.max(branch.certainty));
    }
}

/// A tree under construction, with the memory that pruning it takes.
#[derive(Default)]
pub struct Site {
    pub tree: Tree,
    /// The best split of a column, and as a `gain` the estimate of a subtree.
    pub memo: Memo<Candidate>,
    pessimism: Pessimism,
    weights: Vec<f64>,
}

pub struct Builder<'a, R> {
    settings: &'a C45,
    pub rows: R,
    pub site: &'a mut Site,
}

impl<'a, R: Rows> Builder<'a, R> {
    pub fn new(settings: &'a C45, classes: usize, rows: R, site: &'a mut Site) -> Self {
        site.tree.reset(classes);
        site.pessimism.set(settings.confidence.0 as f32, settings.min_leaf.get());
        Self { settings, rows, site }
    }

    /// Adds a leaf for `part`.
    pub fn leaf(&mut self, part: R::Part) -> Grown {
        if R::is_empty(part) {
            return Grown::NOTHING;
        }
        let leaf = self.tally(part, EMPTY);
        let weights = self.site.weights[..self.site.tree.classes].iter().copied();
        Grown {
            root: if leaf.total < EPSILON { EMPTY } else { self.site.tree.push(leaf, weights) },
            errors: leaf.errors,
            certainty: Certainty::Exact,
        }
    }

    pub fn may_split(&self, leaf: Grown) -> bool {
        let least = 2.0 * self.settings.min_leaf.get() as f64;
        leaf.errors >= EPSILON && least - self.site.tree.nodes[leaf.root].total <= EPSILON
    }

    /// Whether pruning would undo any split of this leaf.
    #[inline(always)]
    pub fn is_futile(&self, leaf: Grown) -> bool {
        const ROUNDING: f64 = 1e-3;
        let excess = self.site.tree.nodes[leaf.root].estimate - self.site.pessimism.floor(leaf.errors);
        (leaf.errors <= 1.0) & (excess < ALLOWANCE - ROUNDING) & !self.settings.unpruned
    }

    #[inline(always)]
    pub fn branch(&self, parent: Place<R::Part>, split: Split, division: &Division, branch: usize) -> Place<R::Part> {
        Place {
            part: self.rows.part(division.parts.start + branch),
            key: parent
                .key
                .map(|key| key.then(split.threshold.to_bits()).then(u64::from(split.column) << 32 | branch as u64)),
        }
    }

    /// Splits the leaf of `place`, unless it is better left alone. Its children's links start at `first`, and
    /// `grown` holds the leaf and the errors of those children.
    pub fn finish(
        &mut self,
        grown: Grown,
        place: Place<R::Part>,
        split: Split,
        division: Division,
        first: usize,
    ) -> Grown {
        let collapses = self.settings.collapse && grown.errors >= self.site.tree.nodes[grown.root].errors - 1e-3;
        if collapses && grown.certainty == Certainty::Exact {
            self.rows.release(division);
            return grown;
        }
        let root = self.prune(grown.root, place, split, division, first, 0);
        let is_doubtful = collapses && self.site.tree.nodes[root].branches > 0;
        Grown { root, certainty: if is_doubtful { Certainty::Doubtful } else { grown.certainty }, ..grown }
    }

    fn prune(
        &mut self,
        at: usize,
        place: Place<R::Part>,
        split: Split,
        division: Division,
        first: usize,
        depth: usize,
    ) -> usize {
        let (tree, leaf) = (&self.site.tree, self.site.tree.nodes[at]);
        let mut node =
            Node { split, first: first as u32, branches: division.parts.len() as u32, estimate: 0.0, ..leaf };
        node.shape = absorb(absorb(1, split.threshold.to_bits()), split.column.into());
        let (mut heaviest, mut most) = (0, 0.0);
        for (branch, child) in tree.links[node.links()].iter().map(|&child| &tree.nodes[child as usize]).enumerate() {
            node.estimate += child.estimate;
            node.fractional |= child.fractional;
            if child.branches > 0 {
                node.shape = absorb(node.shape, absorb(child.shape, branch as u64));
            }
            if most - child.total < EPSILON {
                (heaviest, most) = (branch, child.total);
            }
        }
        let branch = tree.links[first + heaviest] as usize;
        let raised = if self.settings.unpruned || !self.settings.subtree_raising {
            f64::MAX
        } else if tree.nodes[branch].branches == 0 {
            leaf.estimate
        } else if node.fractional {
            self.estimate(branch, place, depth)
        } else {
            let others = self.rows.others(place.part, &division, heaviest);
            self.estimate_with(branch, others, depth).unwrap_or_else(|| self.estimate(branch, place, depth))
        };
        self.rows.release(division);
        if !self.settings.unpruned && leaf.estimate - node.estimate.min(raised) < ALLOWANCE {
            return at;
        }
        if raised - node.estimate < ALLOWANCE {
            return self.refit(branch, place, depth);
        }
        self.site.tree.nodes[at] = node;
        at
    }

    /// The subtree at `old` with the rows of `place`, pruned afresh.
    fn refit(&mut self, old: usize, place: Place<R::Part>, depth: usize) -> usize {
        let (old, at) = (self.site.tree.nodes[old], self.leaf(place.part).root);
        if old.branches == 0 || at == EMPTY {
            return at;
        }
        let division = self.rows.divide(place.part, old.split);
        for (branch, link) in old.links().enumerate() {
            let (subtree, place) =
                (self.site.tree.links[link] as usize, self.branch(place, old.split, &division, branch));
            self.site.tree.links[link] = descend(depth, || self.refit(subtree, place, depth + 1)) as u32;
        }
        descend(depth, || self.prune(at, place, old.split, division, old.first as usize, depth + 1))
    }

    /// The errors to expect of the subtree at `at`, were it given the rows of `place`.
    fn estimate(&mut self, at: usize, place: Place<R::Part>, depth: usize) -> f64 {
        let node = self.site.tree.nodes[at];
        if R::is_empty(place.part) {
            return 0.0;
        } else if node.branches == 0 {
            return self.tally(place.part, EMPTY).estimate;
        }
        let slot = place.key.map(|key| self.site.memo.slot(key, node.total, node.shape));
        if let Some((known, true)) = slot.map(|slot| self.site.memo.get(slot)) {
            return known.gain;
        }
        let (division, mut sum) = (self.rows.divide(place.part, node.split), 0.0);
        for (branch, link) in node.links().enumerate() {
            let (subtree, place) =
                (self.site.tree.links[link] as usize, self.branch(place, node.split, &division, branch));
            sum += descend(depth, || self.estimate(subtree, place, depth + 1));
        }
        self.rows.release(division);
        if let Some(slot) = slot {
            self.site.memo.put(slot, Candidate { gain: sum, ..Candidate::default() });
        }
        sum
    }

    /// [`Self::estimate`] for a subtree of whole rows, moving only the `added` ones.
    /// None if one of the `added` rows lacks a value, as the subtree's own rows would then be shared anew.
    fn estimate_with(&mut self, at: usize, added: R::Part, depth: usize) -> Option<f64> {
        let node = self.site.tree.nodes[at];
        if R::is_empty(added) {
            return Some(node.estimate);
        } else if R::is_fractional(added) {
            return None;
        } else if node.branches == 0 {
            return Some(self.tally(added, at).estimate);
        }
        let (division, mut sum) = (self.rows.divide(added, node.split), 0.0);
        for (link, child) in node.links().zip(division.parts.clone()) {
            let (subtree, added) = (self.site.tree.links[link] as usize, self.rows.part(child));
            sum += descend(depth, || self.estimate_with(subtree, added, depth + 1))?;
        }
        self.rows.release(division);
        Some(sum)
    }

    /// A leaf with the rows of `part` and of the node `base`. Its class weights are left in the site.
    #[inline]
    fn tally(&mut self, part: R::Part, base: usize) -> Node {
        let Site { tree, pessimism, weights, .. } = &mut *self.site;
        let sums = room(weights, 0, tree.classes);
        sums.copy_from_slice(tree.weights(base));
        let (total, fractional) = (self.rows.add_up(part, sums), R::is_fractional(part));
        // Weights are not negative, so their bits are in their order.
        let most = f64::from_bits(sums.iter().fold(0, |most, sum| sum.to_bits().max(most)));
        let errors = total - most;
        let estimate = if fractional { pessimism.estimate(total, errors) } else { pessimism.recall(total, errors) };
        Node { total, errors, estimate, fractional, ..Node::default() }
    }
}
