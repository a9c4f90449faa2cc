//! Fits one tree. Each column is sorted once; a node hands its order to its branches and frees its own, so the orders
//! take about 4 bytes for each value. Columns and branches run in parallel.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::C45;
use super::prune::{Builder, Certainty, Grown, Place, Rows, Site};
use super::ranked::{Entry, Ranked};
use super::rows::Listed;
use super::small::Job;
use super::split::{self, Column, Scorer};
use super::sweep::{Places, Scratch, Sweep};
use super::tree::{EMPTY, Fitted, Split, Tree};
use crate::methods::data::{Dataset, Feature, MISSING, take};
use crate::methods::learn::folds::labelled;
use crate::methods::learn::trees::frame::{self, Frame};
use crate::methods::learn::trees::{entropy, order, with_stack};
use crate::methods::vectors::Vectors;

/// In a table too long for one frame, a node with at most this many rows becomes one.
const FRAME_ROWS: usize = 1023;

/// Tests set `frame_rows`, which otherwise follows from the table.
pub fn fit(settings: &C45, data: &Dataset, train: &[u32], frame_rows: Option<usize>, vectors: Vectors) -> Fitted {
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
    let sort = || -> (Orders, Vec<bool>) { data.features.par_iter().with_min_len(batch).map(prepare).unzip() };
    let (orders, tiny) = sort();
    let indices: Vec<u32> = (0..data.features.len() as u32).collect();
    let columns = Column::describe(&data.features, &indices, train.len(), |index| tiny[index as usize]).collect();
    let fitting = [rows.len(), FRAME_ROWS].into_iter().find(|&rows| Entry::holds(rows, data.classes));
    let fit = Fit {
        settings,
        data,
        columns,
        table: &entropy::table(rows.len()),
        frame_rows: frame_rows.or(fitting),
        vectors,
        thorough: false,
    };
    let (mut tree, Grown { root, .. }) = match fit.grow(&rows, None, orders) {
        (_, Grown { certainty: Certainty::Doubtful, .. }) => Fit { thorough: true, ..fit }.grow(&rows, None, sort().0),
        grown => grown,
    };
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
    frame_rows: Option<usize>,
    vectors: Vectors,
    thorough: bool,
}

/// For each numeric column, the places among a node's rows that have a value, in rising order.
type Orders = Vec<Vec<u32>>;

impl Fit<'_> {
    fn grow(&self, rows: &[u32], weights: Option<&[f64]>, orders: Orders) -> (Tree, Grown) {
        if self.frame_rows.is_some_and(|most| rows.len() <= most) {
            return self.grow_in_frame(rows, weights, &orders);
        }
        let mut site = Site::default();
        let (listed, part) = Listed::new(self.data, rows, weights);
        let mut builder = Builder::new(self.settings, self.data.classes, listed, &mut site);
        let leaf = builder.leaf(part);
        let (class_weights, total) = (builder.site.tree.weights(leaf.root), builder.site.tree.nodes[leaf.root].total);
        let scorer =
            Scorer { settings: self.settings, table: self.table, fractional: weights.is_some(), class_weights, total };
        let sweep = Sweep { scorer, rows, weights };
        let Some(split) = builder.may_split(leaf).then(|| self.best_split(&sweep, &orders)).flatten() else {
            return compact(&site.tree, leaf);
        };
        let division = builder.rows.divide(part, split);
        let stack = &builder.rows;
        let taken: Vec<_> =
            stack.parts[division.parts.clone()].iter().enumerate().filter(|(_, part)| part.len > 0).collect();
        let branches: Vec<_> = taken.iter().map(|&(branch, &part)| (branch, stack.of(part))).collect();
        let orders = hand_down(orders, rows, &branches, split, &self.data.features[split.column as usize]);
        let children: Vec<(usize, (Tree, Grown))> = (taken.into_par_iter().zip(orders))
            .map(|((branch, &part), orders)| {
                (branch, with_stack(|| self.grow(stack.of(part), stack.weights(part), orders)))
            })
            .collect();
        let (tree, mut whole) = (&mut builder.site.tree, Grown { root: leaf.root, ..Grown::NOTHING });
        let first = tree.reserve_links(division.parts.len());
        for (branch, (subtree, grown)) in children {
            tree.links[first + branch] =
                if grown.root == EMPTY { EMPTY } else { tree.graft(&subtree, grown.root) } as u32;
            whole.add(grown);
        }
        let grown = builder.finish(whole, Place { part, key: None }, split, division, first);
        compact(&site.tree, grown)
    }

    fn best_split(&self, sweep: &Sweep, orders: &Orders) -> Option<Split> {
        let labels = take(&self.data.labels, sweep.rows);
        let score = |scratch: &mut Scratch, (column, order): (&Column, &Vec<u32>)| match &self.data.features
            [column.index as usize]
        {
            Feature::Nominal { codes, levels } => sweep.nominal(codes, *levels, &self.data.labels, scratch),
            Feature::Numeric(values) => {
                let (values, weights) = (&take(values, sweep.rows), sweep.weights.unwrap_or(&[]));
                sweep.numeric(
                    &Places { order, values, labels: &labels, weights, gap: Column::gap(column.tiny) },
                    scratch,
                )
            }
        };
        let columns = self.columns.par_iter().zip(orders).with_min_len(batch(sweep.rows.len()));
        split::choose(&self.columns, &columns.map_init(Default::default, score).collect::<Vec<_>>())
    }

    fn grow_in_frame(&self, rows: &[u32], weights: Option<&[f64]>, orders: &Orders) -> (Tree, Grown) {
        let frame = Frame::new(self.data, rows);
        let rank = |(feature, order): (&Feature, &Vec<u32>)| {
            OnceLock::from(Ranked::new(&frame, feature, matches!(feature, Feature::Numeric(_)).then_some(order)))
        };
        let ranked: Vec<_> = self.data.features.iter().zip(orders).map(rank).collect();
        let (mut set, mut fractions) = (vec![0; frame.words()], Vec::new());
        for (place, &row) in frame.numbers.iter().enumerate() {
            match weights.map(|weights| weights[place]) {
                None | Some(1.0) => frame::insert(&mut set, row as usize),
                Some(weight) => fractions.push((row, weight)),
            }
        }
        let (&Self { settings, vectors, thorough, .. }, columns) = (self, &self.columns);
        let packing = &Ranked::pack(&frame, &ranked, columns.iter().map(|column| column.index));
        Job { settings, frame: &frame, columns, ranked: &ranked, packing, key: None, vectors, thorough }
            .grow(&set, &fractions, compact)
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
