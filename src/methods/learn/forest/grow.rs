//! Grows one tree, whatever holds its rows and whatever takes its nodes.

use std::hint::select_unpredictable;

use super::Forest;
use super::bag::{Urn, branch_key};
use crate::methods::learn::trees::lanes::{Floats, LANES, Lanes, PLACES, vectorised};
use crate::methods::learn::trees::route::Branch;
use crate::methods::learn::trees::scan::{Method, Total};
use crate::methods::learn::trees::{descend, midpoint, room};

/// Holds the rows of the nodes on the way down.
pub trait Sample<L: Lanes> {
    type Node: Copy + Default;
    /// A node's view of one column.
    type View: Copy + Default;
    type Mark;

    /// How many of `columns` columns a node draws, unless the settings say.
    #[inline(always)]
    fn usual_quota(columns: usize) -> usize {
        columns.ilog2() as usize + 1
    }

    /// Writes the weight of each class that `node` has, and counts those.
    fn tally(&mut self, node: Self::Node, totals: &mut [Total]) -> usize;
    fn view(&mut self, node: Self::Node, column: usize) -> Self::View;
    fn score(&mut self, view: Self::View, tally: &Tally) -> Score;
    /// Appends the branches of the split, with their known weights as shares, and tells its threshold.
    fn divide(
        &mut self,
        node: Self::Node,
        view: Self::View,
        tally: &Tally,
        cut: u32,
        key: u64,
        children: &mut Children<Self::Node>,
    ) -> f64;
    fn mark(&self) -> Self::Mark;
    /// Forgets the views and nodes made since `mark`.
    fn release(&mut self, mark: Self::Mark);
}

/// Takes the nodes of a tree.
pub trait Sink {
    type Place: Copy;
    type Fork;

    fn leaf(&mut self, place: Self::Place, shares: &[(u32, f64)]);
    /// `tally` predicts the rows whose level has no branch.
    fn fork(
        &mut self,
        place: Self::Place,
        column: usize,
        threshold: f64,
        branches: &[Branch],
        tally: &Tally,
    ) -> Self::Fork;
    /// None if nobody needs that branch.
    fn branch(&self, fork: &Self::Fork, number: usize) -> Option<Self::Place>;
    fn release(&mut self, fork: Self::Fork);
}

/// A node's class weights, and the least that a branch may get.
#[derive(Clone, Copy)]
pub struct Tally<'a> {
    pub totals: &'a [Total],
    pub total: f32,
    pub least: f32,
    pub method: Method,
    information: f32,
}

#[derive(Clone, Copy, Default)]
pub struct Score {
    /// The information that the best split gains; not positive if there is none.
    pub gain: f32,
    pub cut: u32,
}

pub struct Children<N> {
    pub nodes: Vec<N>,
    pub branches: Vec<Branch>,
}

/// The memory that growing takes, kept from tree to tree.
pub struct Tools<N, V> {
    urn: Urn,
    totals: Vec<Total>,
    shares: Vec<(u32, f64)>,
    views: Vec<(usize, V)>,
    children: Children<N>,
}

impl<N, V> Default for Tools<N, V> {
    fn default() -> Self {
        let children = Children { nodes: Vec::new(), branches: Vec::new() };
        Self { urn: Urn::default(), totals: Vec::new(), shares: Vec::new(), views: Vec::new(), children }
    }
}

pub struct Grower<'a, L: Lanes, R: Sample<L>, S> {
    pub lanes: L,
    pub settings: &'a Forest,
    pub classes: usize,
    /// The name of each column.
    pub names: &'a [u32],
    pub sample: R,
    pub sink: S,
    pub tools: &'a mut Tools<R::Node, R::View>,
}

impl<L: Lanes, R: Sample<L>, S: Sink> Grower<'_, L, R, S> {
    pub fn grow_tree(&mut self, root: R::Node, place: S::Place, key: u64) {
        self.tools.urn.load(self.names);
        self.grow(root, place, key, 0);
    }

    fn grow(&mut self, node: R::Node, place: S::Place, key: u64, depth: usize) {
        let (mark, first) = (self.sample.mark(), self.tools.children.nodes.len());
        if let Some(fork) = vectorised!(self.lanes, self.split(node, place, key, depth)) {
            for child in first..self.tools.children.nodes.len() {
                if let Some(place) = self.sink.branch(&fork, child - first) {
                    let children = &self.tools.children;
                    let (node, key) = (children.nodes[child], branch_key(key, children.branches[child].level));
                    descend(depth, || self.grow(node, place, key, depth + 1));
                }
            }
            self.tools.children.nodes.truncate(first);
            self.tools.children.branches.truncate(first);
            self.sink.release(fork);
        }
        self.sample.release(mark);
    }

    /// Gives the sink a leaf, or else a fork, whose children it pushes.
    #[inline(always)]
    fn split(&mut self, node: R::Node, place: S::Place, key: u64, depth: usize) -> Option<S::Fork> {
        let Tools { urn, totals, shares, views, children } = &mut *self.tools;
        let totals = room(totals, 0, self.classes);
        let mut present = self.sample.tally(node, totals);
        if self.names.is_empty() || present == 0 {
            smooth(totals, present);
            present = self.classes;
        }
        let totals = &totals[..present];
        if let &[(class, _)] = totals {
            self.sink.leaf(place, &[(class, 1.0)]);
            return None;
        }
        let tally = Tally::new(self.lanes, totals, self.settings.min_leaf.get() as f32);
        let (total, deep) = (tally.total, self.settings.max_depth.is_some_and(|most| depth >= most.get()));
        if total < 2.0 * tally.least || deep || self.names.is_empty() {
            self.sink.leaf(place, tally.shares(shares));
            return None;
        }
        let count = self.names.len();
        let quota = self.settings.columns_per_split.map_or(R::usual_quota(count), |quota| quota.get().min(count));
        urn.fill(key);
        let (mut best, mut drawn) = (Score { gain: MIN_GAIN * total, cut: 0 }, 0);
        // Nothing beats a split into pure branches. The smallest nodes mostly have one, so they draw columns singly,
        // as does a node that has gained nothing from its quota.
        let hopeful = present == 2 && total <= SMALL;
        let (perfect, mut chosen) = (if hopeful { tally.information } else { f32::MAX }, None);
        while drawn < count && (chosen.is_none() || (drawn < quota && best.gain < perfect)) {
            // All views come first, so that no scan waits for the stores that made its list.
            let views = room(views, 0, if drawn == 0 && !hopeful { quota } else { 1 });
            for view in views.iter_mut() {
                let column = urn.draw(drawn);
                (*view, drawn) = ((column, self.sample.view(node, column)), drawn + 1);
            }
            let mut winner = usize::MAX;
            for (number, &(_, view)) in views.iter().enumerate() {
                let score = self.sample.score(view, &tally);
                (best, winner) = select_unpredictable(score.gain > best.gain, (score, number), (best, winner));
            }
            chosen = views.get(winner).copied().or(chosen);
        }
        let Some((column, view)) = chosen else {
            self.sink.leaf(place, tally.shares(shares));
            return None;
        };
        let first = children.nodes.len();
        let threshold = self.sample.divide(node, view, &tally, best.cut, key, children);
        let known = children.branches[first..].iter().map(|branch| branch.share).sum::<f64>();
        children.branches[first..].iter_mut().for_each(|branch| branch.share /= known);
        Some(self.sink.fork(place, column, threshold, &children.branches[first..], &tally))
    }
}

/// The most weight of a node that is likely to split into pure branches.
const SMALL: f32 = 5.0;

/// The least gain, in bits, that is worth a split.
const MIN_GAIN: f32 = 1e-6;

/// With no columns or no rows, a tree predicts the class shares with one row added to each class.
#[cold]
fn smooth(totals: &mut [Total], present: usize) {
    let mut smoothed: Vec<Total> = (0..totals.len() as u32).map(|class| (class, 1.0)).collect();
    totals[..present].iter().for_each(|&(class, weight)| smoothed[class as usize].1 += weight);
    totals.copy_from_slice(&smoothed);
}

impl<'t> Tally<'t> {
    #[inline(always)]
    pub fn new(lanes: impl Lanes, totals: &'t [Total], least: f32) -> Self {
        let total = totals.iter().map(|total| total.1).sum();
        let method = Method::new(totals, total, true);
        Self { totals, total, least, method, information: method.information(lanes, totals, total) }
    }

    #[inline(always)]
    pub fn shares<'a>(&self, shares: &'a mut Vec<(u32, f64)>) -> &'a [(u32, f64)] {
        shares.clear();
        shares.extend(self.totals.iter().map(|&(class, weight)| (class, f64::from(weight) / f64::from(self.total))));
        shares
    }

    /// The gain of a split of the `known` rows that leaves `after`. It shrinks with their share of the node, much as
    /// if the other rows had been spread over the branches.
    #[inline(always)]
    pub fn gain(&self, known: &Tally, after: f32) -> f32 {
        (known.information - after) * (known.total / self.total)
    }
}

/// The first cut that leaves the least information.
pub struct BestCut {
    after: Floats,
    starts: Floats,
}

impl BestCut {
    #[inline(always)]
    pub fn new<L: Lanes>(lanes: L) -> Self {
        Self { after: lanes.splat(f32::INFINITY), starts: lanes.splat(0.0) }
    }

    /// Offers those of the `open` cuts from `start` that leave enough weight on both sides.
    #[inline(always)]
    pub fn offer<L: Lanes>(&mut self, lanes: L, start: usize, open: u16, after: Floats, below: Floats, known: &Tally) {
        let smaller = lanes.min(below, lanes.sub(lanes.splat(known.total), below));
        let better = open & lanes.less(lanes.splat(known.least - 0.5), smaller) & lanes.less(after, self.after);
        self.after = lanes.select(better, after, self.after);
        self.starts = lanes.select(better, lanes.splat(start as i32 as f32), self.starts);
    }

    #[inline(always)]
    pub fn score<L: Lanes>(self, lanes: L, cuts: usize, tally: &Tally, known: &Tally) -> Score {
        let after = lanes.least(self.after);
        let tied = !lanes.less(lanes.splat(after), self.after);
        let cut = if cuts <= LANES {
            tied.trailing_zeros()
        } else {
            lanes.least(lanes.select(tied, lanes.add(self.starts, PLACES), lanes.splat(f32::MAX))) as i32 as u32
        };
        Score { gain: tally.gain(known, after), cut }
    }
}

/// The threshold between two neighbouring values. A value just halfway goes to the second branch.
#[inline(always)]
pub fn threshold(below: f64, above: f64) -> f64 {
    midpoint(below, above).next_down().max(below)
}
