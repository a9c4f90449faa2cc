//! The rows of a large training set. A node spreads a column's values over at most 256 bins between its own lowest
//! and highest rank, and tries the cuts between bins, so the cuts get finer on the way down.

use std::ops::Range;

use rayon::prelude::*;

use super::bag::{self, Dealer};
use super::grow::{BestCut, Children, Sample, Score, Tally, threshold};
use crate::methods::data::{Dataset, Feature, MISSING};
use crate::methods::learn::trees::lanes::{Floats, LANES, Lanes, load};
use crate::methods::learn::trees::route::Branch;
use crate::methods::learn::trees::scan::{Groups, Run, Total, scan};
use crate::methods::learn::trees::{order, room};

const MAX_BINS: usize = 256;

/// The rank of a missing value.
const UNKNOWN: u16 = u16::MAX;

/// The training rows' ranks in each numeric column. If there are too many distinct values, neighbours share a rank.
pub struct Ranked<'a> {
    data: &'a Dataset,
    rows: &'a [u32],
    /// By column and place among the rows.
    ranks: Vec<Vec<u16>>,
}

impl<'a> Ranked<'a> {
    pub fn new(data: &'a Dataset, rows: &'a [u32]) -> Self {
        let rank = |feature: &Feature| {
            let Feature::Numeric(values) = feature else { return Vec::new() };
            let (order, mut ranks) = (order::sorted(values, rows), vec![UNKNOWN; rows.len()]);
            let equal = |&a: &u32, &b: &u32| values[rows[a as usize] as usize] == values[rows[b as usize] as usize];
            let step = order.chunk_by(equal).count().div_ceil(UNKNOWN.into());
            for (rank, places) in order.chunk_by(equal).enumerate() {
                places.iter().for_each(|&place| ranks[place as usize] = (rank / step) as u16);
            }
            ranks
        };
        Self { data, rows, ranks: data.features.par_iter().map(rank).collect() }
    }
}

#[derive(Clone, Copy, Default)]
struct Row {
    place: u32,
    /// The class above four bits of weight.
    load: u32,
}

impl Row {
    #[inline(always)]
    fn class(self) -> usize {
        (self.load >> 4) as usize
    }

    #[inline(always)]
    fn weight(self) -> u32 {
        self.load & 15
    }
}

/// A range of the rows, which a split rearranges in place.
pub type Node = (usize, usize);

/// A node, and a column's number.
pub type View = (Node, usize);

pub struct Binned<'a, L> {
    lanes: L,
    ranked: &'a Ranked<'a>,
    rows: Vec<Row>,
    spare: Vec<Row>,
    /// By class: its number among the current node's classes.
    slots: Vec<u32>,
    /// Zero between uses.
    counts: Vec<u32>,
    ranks: Vec<u16>,
    /// A code, and a row's load or its place in its node.
    pairs: Vec<(u32, u32)>,
    known: Vec<Total>,
    sums: Vec<Floats>,
    groups: [Groups; 2],
}

impl<'a, L: Lanes> Binned<'a, L> {
    /// The bootstrap sample of the tree with this `key`, and its root.
    pub fn new(lanes: L, ranked: &'a Ranked<'a>, key: u64) -> (Self, Node) {
        let drawn = (0..).zip(ranked.rows).zip(bag::bootstrap(key, ranked.rows.len())).filter(|drawn| drawn.1 > 0);
        let load = |row: u32, weight: u8| ranked.data.labels[row as usize] << 4 | u32::from(weight);
        let rows: Vec<Row> = drawn.map(|((place, &row), weight)| Row { place, load: load(row, weight) }).collect();
        let (root, spare, slots) = ((0, rows.len()), rows.clone(), vec![0; ranked.data.classes]);
        let (counts, ranks, pairs, known, sums, groups) = Default::default();
        (Self { lanes, ranked, rows, spare, slots, counts, ranks, pairs, known, sums, groups }, root)
    }

    #[inline(always)]
    fn score_numeric(&mut self, rows: Range<usize>, by_place: &[u16], tally: &Tally) -> Score {
        let (lanes, rows) = (self.lanes, &self.rows[rows]);
        let ranks = room(&mut self.ranks, 0, rows.len());
        ranks.iter_mut().zip(rows).for_each(|(rank, row)| *rank = by_place[row.place as usize]);
        let lowest = ranks.iter().fold(UNKNOWN, |lowest, &rank| lowest.min(rank));
        let end = ranks.iter().fold(0, |end, &rank| rank.wrapping_add(1).max(end));
        let span = usize::from(end.saturating_sub(lowest));
        if span < 2 {
            return Score::default();
        }
        // Each class has a row of bins, and after them one for missing values.
        let bins = (2 * rows.len()).next_multiple_of(LANES).min(MAX_BINS).min(span);
        let (width, scale) = (bins + 1, (bins << 16) / span);
        for rank in ranks.iter_mut() {
            *rank =
                if *rank == UNKNOWN { bins as u16 } else { ((u32::from(*rank - lowest) * scale as u32) >> 16) as u16 };
        }
        let counts = room(&mut self.counts, 0, tally.totals.len() * width + LANES);
        for (row, &bin) in rows.iter().zip(&*ranks) {
            counts[self.slots[row.class()] as usize * width + usize::from(bin)] += row.weight();
        }
        self.known.clear();
        let missing = |slot: usize| counts[slot * width + bins] as f32;
        self.known
            .extend(tally.totals.iter().enumerate().map(|(slot, &(class, total))| (class, total - missing(slot))));
        let known = Tally::new(lanes, &self.known, tally.least);
        let mut cuts = Bins { lanes, counts, width, known: &known, best: BestCut::new(lanes) };
        scan(lanes, &mut cuts, bins - 1, known.totals, known.total, known.method, &mut self.sums);
        let Score { gain, cut } = cuts.best.score(lanes, bins - 1, tally, &known);
        counts.fill(0);
        Score { gain, cut: u32::from(lowest) + ((cut + 1) << 16).div_ceil(scale as u32) }
    }

    #[inline(always)]
    fn score_nominal(&mut self, rows: Range<usize>, codes: &[u32], levels: usize, tally: &Tally) -> Score {
        let (rows, classes) = (&self.rows[rows], tally.totals.len());
        let coded = rows.iter().map(|&row| (codes[self.ranked.rows[row.place as usize] as usize], row));
        let coded = coded
            .filter(|coded| coded.0 != MISSING)
            .map(|(code, row)| (code as usize, self.slots[row.class()] as usize, row.weight()));
        let [by_level, by_cell] = &mut self.groups;
        by_level.clear(rows.len());
        by_cell.clear(rows.len());
        self.known.clear();
        self.known.extend(tally.totals.iter().map(|total| (total.0, 0.0)));
        let (mut total, mut latest) = (0.0, (usize::MAX, 0));
        let mut add = |(level, slot, weight): (usize, usize, u32)| {
            total += weight as f32;
            self.known[slot].1 += weight as f32;
            by_level.count += usize::from(level != latest.0);
            by_cell.count += usize::from((level, slot) != latest);
            (by_level.ends[by_level.count], by_cell.ends[by_cell.count], latest) = (total, total, (level, slot));
        };
        if levels * classes <= 8 * rows.len() + 64 {
            let counts = room(&mut self.counts, 0, levels * classes);
            coded.for_each(|(level, slot, weight)| counts[level * classes + slot] += weight);
            for (level, counts) in counts.chunks_mut(classes).enumerate() {
                let cells = counts.iter_mut().enumerate().map(|(slot, count)| (level, slot, std::mem::take(count)));
                cells.filter(|cell| cell.2 > 0).for_each(&mut add);
            }
        } else {
            self.pairs.clear();
            self.pairs.extend(coded.map(|(level, slot, weight)| (level as u32, (slot as u32) << 4 | weight)));
            self.pairs.sort_unstable();
            self.pairs.iter().for_each(|&(level, load)| add((level as usize, (load >> 4) as usize, load & 15)));
        }
        if by_level.weights().filter(|&weight| weight >= tally.least).count() < 2 {
            return Score::default();
        }
        let after = self.lanes.sum(self.lanes.sub(by_level.terms(self.lanes), by_cell.terms(self.lanes)));
        Score { gain: tally.gain(&Tally::new(self.lanes, &self.known, tally.least), after), cut: 0 }
    }

    /// Divides a node with no missing value at the rank `cut`, in one pass.
    #[inline(always)]
    fn halve(&mut self, (start, end): Node, ranks: &[u16], cut: u32, children: &mut Children<Node>) {
        let (rows, mut low, mut high, mut weights) = (&mut self.rows[start..end], 0, 0, [0, 0]);
        for from in 0..rows.len() {
            let row = rows[from];
            let above = u32::from(u32::from(ranks[row.place as usize]) >= cut);
            (rows[low], self.spare[high]) = (row, row);
            (low, high) = (low + 1 - above as usize, high + above as usize);
            weights = [weights[0] + row.weight() * (1 - above), weights[1] + row.weight() * above];
        }
        rows[low..].copy_from_slice(&self.spare[..high]);
        children.nodes.extend([(start, start + low), (start + low, end)]);
        children.branches.extend([0, 1].map(|level| Branch { level, share: weights[level as usize].into() }));
    }

    /// Divides a node by any `level` of a place, which may be [`MISSING`].
    fn distribute(
        &mut self,
        (start, end): Node,
        level: impl Fn(usize) -> u32,
        key: u64,
        children: &mut Children<Node>,
    ) {
        let (rows, first) = (&mut self.rows[start..end], children.branches.len());
        self.pairs.clear();
        self.pairs.extend((0..).zip(&*rows).map(|(index, row)| (level(row.place as usize), index)));
        self.pairs.sort_by_key(|pair| pair.0);
        let (known, mut ends) = (self.pairs.partition_point(|pair| pair.0 != MISSING), Vec::new());
        for group in self.pairs[..known].chunk_by(|a, b| a.0 == b.0) {
            let weight: u32 = group.iter().map(|pair| rows[pair.1 as usize].weight()).sum();
            children.branches.push(Branch { level: group[0].0, share: weight.into() });
            ends.push(ends.last().unwrap_or(&0.0) + weight as f32);
        }
        let mut dealer = Dealer::new(key);
        self.pairs[known..].iter_mut().for_each(|pair| pair.0 = children.branches[first + dealer.deal(&ends)].level);
        self.pairs.sort_by_key(|pair| pair.0);
        self.spare.iter_mut().zip(&self.pairs).for_each(|(row, pair)| *row = rows[pair.1 as usize]);
        rows.copy_from_slice(&self.spare[..end - start]);
        self.pairs.chunk_by(|a, b| a.0 == b.0).fold(start, |start, group| {
            children.nodes.push((start, start + group.len()));
            start + group.len()
        });
    }
}

impl<L: Lanes> Sample<L> for Binned<'_, L> {
    type Node = Node;
    type View = View;
    type Mark = ();

    /// With many rows, a wide table is better served by the square root.
    fn usual_quota(columns: usize) -> usize {
        columns.isqrt().max(columns.ilog2() as usize + 1)
    }

    #[inline(always)]
    fn tally(&mut self, (start, end): Node, totals: &mut [Total]) -> usize {
        let (counts, mut len) = (room(&mut self.counts, 0, self.slots.len()), 0);
        self.rows[start..end].iter().for_each(|row| counts[row.class()] += row.weight());
        for (class, count) in counts.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            (self.slots[class], totals[len]) = (len as u32, (class as u32, std::mem::take(count) as f32));
            len += 1;
        }
        len
    }

    #[inline(always)]
    fn view(&mut self, node: Node, column: usize) -> View {
        (node, column)
    }

    #[inline(always)]
    fn score(&mut self, ((start, end), column): View, tally: &Tally) -> Score {
        match &self.ranked.data.features[column] {
            Feature::Numeric(_) => self.score_numeric(start..end, &self.ranked.ranks[column], tally),
            Feature::Nominal { codes, levels } => self.score_nominal(start..end, codes, *levels, tally),
        }
    }

    #[inline(always)]
    fn divide(
        &mut self,
        node: Node,
        (_, column): View,
        _: &Tally,
        cut: u32,
        key: u64,
        children: &mut Children<Node>,
    ) -> f64 {
        let Ranked { data, rows, ranks } = self.ranked;
        let (values, ranks) = match &data.features[column] {
            Feature::Numeric(values) => (values, &ranks[column]),
            Feature::Nominal { codes, .. } => {
                self.distribute(node, |place| codes[rows[place] as usize], key, children);
                return 0.0;
            }
        };
        // Measured from the cut with wrapping, the nearest rank below is the greatest and the nearest above the least.
        let (mut below, mut above, mut gaps) = (0, u64::MAX, false);
        for row in &self.rows[node.0..node.1] {
            let rank = ranks[row.place as usize];
            let offset = u64::from(u32::from(rank).wrapping_sub(cut)) << 32 | u64::from(row.place);
            (below, above, gaps) = (below.max(offset), above.min(offset), gaps | (rank == UNKNOWN));
        }
        if gaps {
            let level = |place: usize| {
                if ranks[place] == UNKNOWN { MISSING } else { u32::from(u32::from(ranks[place]) >= cut) }
            };
            self.distribute(node, level, key, children);
        } else {
            self.halve(node, ranks, cut, children);
        }
        let [below, above] = [below, above].map(|offset| values[rows[offset as u32 as usize] as usize]);
        threshold(below, above)
    }

    fn mark(&self) {}

    fn release(&mut self, (): ()) {}
}

struct Bins<'a, L> {
    lanes: L,
    counts: &'a [u32],
    width: usize,
    known: &'a Tally<'a>,
    best: BestCut,
}

impl<L: Lanes> Run<L> for Bins<'_, L> {
    #[inline(always)]
    fn weights(&mut self, start: usize, slot: usize, _: u32) -> Floats {
        self.lanes.field(load(self.counts, slot * self.width + start), 0, u32::MAX)
    }

    #[inline(always)]
    fn visit(&mut self, start: usize, after: Floats, below: Floats) {
        // A cut past the last bin has no weight above it, so it needs no mask.
        self.best.offer(self.lanes, start, u16::MAX, after, below, self.known);
    }
}
