//! Fits one tree. Each column is sorted once; a node hands its order to its branches and frees its own, so the orders
//! take about 4 bytes for each value. Columns and branches run in parallel.

use rayon::prelude::*;

use super::C45;
use super::frame::{self, Sorted};
use super::prune::{Builder, Grown, Site};
use super::small::Job;
use super::split::{self, Column, Run, Scorer};
use super::tree::{EMPTY, Fitted, Split, Tree};
use crate::methods::data::{Dataset, Feature, MISSING, take};
use crate::methods::learn::folds::labelled;
use crate::methods::learn::trees::{entropy, order, with_stack};

/// A node with at most this many rows becomes a frame.
pub const FRAME_ROWS: usize = 2048;

pub fn fit(settings: &C45, data: &Dataset, train: &[u32], frame_rows: usize) -> Fitted {
    let mut train = train.to_vec();
    train.sort_unstable();
    let rows = labelled(&data.labels, train.iter().copied());
    let prepare = |feature: &Feature| match feature {
        Feature::Numeric(values) => {
            let widen = |(least, most): (f64, f64), &row: &u32| {
                (least.min(values[row as usize]), most.max(values[row as usize]))
            };
            let (least, most) = train.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen);
            (order::sorted(values, &rows), Column::is_tiny(least, most))
        }
        Feature::Nominal { .. } => (Vec::new(), false),
    };
    let batch = batch(train.len());
    let (orders, tiny): (Vec<_>, Vec<_>) = data.features.par_iter().with_min_len(batch).map(prepare).unzip();
    let indices: Vec<u32> = (0..data.features.len() as u32).collect();
    let columns = Column::describe(&data.features, &indices, train.len(), |index| tiny[index as usize]).collect();
    let frame_rows = if data.classes <= frame::MAX_CLASSES { frame_rows } else { 0 };
    let fit = Fit { settings, data, columns, table: &entropy::table(rows.len()), frame_rows };
    let (mut tree, Grown { root, .. }) = fit.grow(&rows, None, orders);
    lower_thresholds(&mut tree, data, &train);
    let numeric = data.features.iter().map(|feature| matches!(feature, Feature::Numeric(_))).collect();
    Fitted { tree, root, laplace: settings.laplace, numeric }
}

/// How many columns of this many rows are worth a task.
fn batch(rows: usize) -> usize {
    (1 << 14) / rows.max(1) + 1
}

struct Fit<'a> {
    settings: &'a C45,
    data: &'a Dataset,
    columns: Vec<Column>,
    table: &'a [i64],
    frame_rows: usize,
}

/// For each numeric column, the places among a node's rows that have a value, in rising order.
type Orders = Vec<Vec<u32>>;

impl Fit<'_> {
    fn grow(&self, rows: &[u32], weights: Option<&[f64]>, orders: Orders) -> (Tree, Grown) {
        if rows.len() <= self.frame_rows {
            return self.grow_in_frame(rows, weights, &orders);
        }
        let mut site = Site::default();
        let part = site.rows.start(rows, weights);
        let mut builder = Builder::new(self.settings, self.data, &mut site);
        let leaf = builder.leaf(part);
        let (class_weights, total) = (builder.site.tree.weights(leaf.root), builder.site.tree.nodes[leaf.root].total);
        let scorer = Scorer { settings: self.settings, table: self.table, rows, weights, class_weights, total };
        let Some(split) = builder.may_split(leaf).then(|| self.best_split(&scorer, &orders)).flatten() else {
            return compact(&site.tree, leaf);
        };
        let division = builder.divide(part, split);
        let stack = &builder.site.rows;
        let taken: Vec<_> =
            stack.parts[division.parts.clone()].iter().enumerate().filter(|(_, part)| part.len > 0).collect();
        let branches: Vec<_> = taken.iter().map(|&(branch, &part)| (branch, stack.of(part))).collect();
        let orders = hand_down(orders, rows, &branches, split, &self.data.features[split.column as usize]);
        let children: Vec<(usize, (Tree, Grown))> = (taken.into_par_iter().zip(orders))
            .map(|((branch, &part), orders)| {
                (branch, with_stack(|| self.grow(stack.of(part), stack.weights(part), orders)))
            })
            .collect();
        let (tree, mut errors) = (&mut builder.site.tree, 0.0);
        let first = tree.reserve_links(division.parts.len());
        for (branch, (subtree, grown)) in children {
            tree.links[first + branch] =
                if grown.root == EMPTY { EMPTY } else { tree.graft(&subtree, grown.root) } as u32;
            errors += grown.errors;
        }
        let grown = builder.finish(Grown { errors, ..leaf }, part, split, division, first);
        compact(&site.tree, grown)
    }

    fn best_split(&self, scorer: &Scorer, orders: &Orders) -> Option<Split> {
        let labels = take(&self.data.labels, scorer.rows);
        let score = |scratch: &mut split::Scratch, (column, order): (&Column, &Vec<u32>)| match &self.data.features
            [column.index as usize]
        {
            Feature::Nominal { codes, levels } => scorer.nominal(codes, *levels, &self.data.labels, scratch),
            Feature::Numeric(values) => {
                let (values, weights) = (&take(values, scorer.rows), scorer.weights.unwrap_or(&[]));
                scorer.numeric(
                    &Places { order, values, labels: &labels, weights, gap: Column::gap(column.tiny) },
                    scratch,
                )
            }
        };
        let columns = self.columns.par_iter().zip(orders).with_min_len(batch(scorer.rows.len()));
        split::choose(&self.columns, &columns.map_init(Default::default, score).collect::<Vec<_>>())
    }

    fn grow_in_frame(&self, rows: &[u32], weights: Option<&[f64]>, orders: &Orders) -> (Tree, Grown) {
        let data = self.data.take(rows);
        let sort = |((feature, order), column): ((&Feature, &Vec<u32>), &Column)| match feature {
            Feature::Numeric(values) => Some(Sorted::new(values, &data.labels, order, column.tiny)),
            Feature::Nominal { .. } => None,
        };
        let sorted: Vec<Option<Sorted>> = data.features.iter().zip(orders).zip(&self.columns).map(sort).collect();
        let sorted: Vec<Option<&Sorted>> = sorted.iter().map(Option::as_ref).collect();
        let job = Job { settings: self.settings, data: &data, columns: &self.columns, sorted: &sorted, keys: None };
        job.grow(&(0..rows.len() as u32).collect::<Vec<_>>(), weights, compact)
    }
}

/// A copy without the nodes that pruning cut off.
fn compact(tree: &Tree, grown: Grown) -> (Tree, Grown) {
    let mut copy = Tree::new(tree.classes);
    let root = if grown.root == EMPTY { EMPTY } else { copy.graft(tree, grown.root) };
    (copy, Grown { root, ..grown })
}

/// The orders of the `branches` that have rows, from those of the node that has `rows`.
fn hand_down(
    orders: Orders,
    rows: &[u32],
    branches: &[(usize, &[u32])],
    split: Split,
    feature: &Feature,
) -> Vec<Orders> {
    // Where each row goes: a branch and its place there, or else a range of `shared`, which lists several.
    let (mut shared, mut lens) = (Vec::new(), vec![0; branches.len()]);
    let mut locate = |&row: &u32| {
        let mut enter = |child: usize| {
            let enters = branches[child].1.get(lens[child]) == Some(&row);
            lens[child] += usize::from(enters);
            enters.then(|| (child as u32, lens[child] as u32 - 1))
        };
        let branch = split.branch(feature, row as usize) as usize;
        branches.binary_search_by_key(&branch, |branch| branch.0).ok().and_then(&mut enter).unwrap_or_else(|| {
            shared.push((0..branches.len()).filter_map(enter).collect::<Vec<_>>());
            (MISSING, shared.len() as u32 - 1)
        })
    };
    let homes: Vec<(u32, u32)> = rows.iter().map(&mut locate).collect();
    let divide = |order: Vec<u32>| {
        let mut parts: Vec<Vec<u32>> = lens.iter().map(|&len| Vec::with_capacity(len.min(order.len()))).collect();
        for place in order {
            match homes[place as usize] {
                (MISSING, list) => {
                    shared[list as usize].iter().for_each(|&(child, place)| parts[child as usize].push(place))
                }
                (child, place) => parts[child as usize].push(place),
            }
        }
        parts
    };
    let by_column: Vec<Vec<Vec<u32>>> = orders.into_par_iter().with_min_len(batch(rows.len())).map(divide).collect();
    let mut by_branch = vec![Vec::new(); branches.len()];
    for parts in by_column {
        by_branch.iter_mut().zip(parts).for_each(|(orders, part)| orders.push(part));
    }
    by_branch
}

/// Lowers each threshold to the highest training value that does not exceed it.
fn lower_thresholds(tree: &mut Tree, data: &Dataset, train: &[u32]) {
    let mut splits: Vec<&mut Split> =
        tree.nodes.iter_mut().filter(|node| node.branches > 0).map(|node| &mut node.split).collect();
    splits.sort_unstable_by_key(|split| (split.column, order::key(split.threshold)));
    let columns: Vec<_> = splits.chunk_by_mut(|a, b| a.column == b.column).collect();
    columns.into_par_iter().with_min_len(batch(train.len())).for_each(|splits| {
        let Feature::Numeric(values) = &data.features[splits[0].column as usize] else { return };
        let thresholds: Vec<f64> = splits.iter().map(|split| split.threshold).collect();
        let mut highest = vec![f64::NEG_INFINITY; splits.len() + 1];
        for value in train.iter().map(|&row| values[row as usize]) {
            let slot = &mut highest[thresholds.partition_point(|&threshold| threshold < value)];
            *slot = slot.max(value + 0.0);
        }
        let mut so_far = f64::NEG_INFINITY;
        for (split, highest) in splits.iter_mut().zip(highest) {
            so_far = so_far.max(highest);
            split.threshold = so_far;
        }
    });
}

/// A node's order in one column, and its rows' values, classes and weights by place.
struct Places<'a> {
    order: &'a [u32],
    values: &'a [f64],
    labels: &'a [u32],
    weights: &'a [f64],
    gap: f64,
}

impl Run for Places<'_> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.order.len()
    }

    #[inline(always)]
    fn class(&self, place: usize) -> usize {
        self.labels[self.order[place] as usize] as usize
    }

    #[inline(always)]
    fn weight(&self, place: usize) -> f64 {
        self.weights[self.order[place] as usize]
    }

    #[inline(always)]
    fn value(&self, place: usize) -> f64 {
        self.values[self.order[place] as usize]
    }

    #[inline(always)]
    fn gap_after(&self, place: usize) -> bool {
        self.value(place) + self.gap < self.value(place + 1)
    }
}
