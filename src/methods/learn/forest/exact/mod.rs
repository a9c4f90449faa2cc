//! The rows of a small training set, where every cut is tried.

mod divide;

use std::hint::select_unpredictable;

use super::bag::{self, Dealer};
use super::grow::{BestCut, Children, Sample, Score, Tally};
use crate::methods::data::Feature;
use crate::methods::learn::trees::frame::{self, Frame, List, Lists, Sorted};
use crate::methods::learn::trees::lanes::{Floats, LANES, Lanes, PLACES, Words, before, load};
use crate::methods::learn::trees::levels::{Levels, Measured, Packing, Place};
use crate::methods::learn::trees::memo::{HEAVY, Key, Memo, Slot};
use crate::methods::learn::trees::room;
use crate::methods::learn::trees::scan::{Groups, Run, Total, scan};
use divide::Branches;

pub type Entry = frame::Entry<11, 4>;

/// A bootstrap sample of a frame.
pub struct Bag {
    members: Vec<u64>,
    /// Four bits for each row.
    weights: Vec<u64>,
    totals: Vec<f32>,
}

impl Bag {
    /// Draws from `train`, which lists rows of the frame.
    pub fn new(frame: &Frame, train: &[u32], key: u64) -> Self {
        let (words, classes) = (frame.words(), frame.class_ends.len());
        let mut bag = Self { members: vec![0; words], weights: vec![0; 4 * words], totals: vec![0.0; classes] };
        for (row, weight) in train.iter().map(|&row| row as usize).zip(bag::bootstrap(key, train.len())) {
            bag.members[row / 64] |= u64::from(weight > 0) << (row % 64);
            bag.weights[row / 16] |= u64::from(weight) << (row % 16 * 4);
            bag.totals[frame.labels[row] as usize] += f32::from(weight);
        }
        bag
    }
}

#[derive(Default)]
pub struct Scratch {
    lists: Lists,
    memo: Memo<Score>,
    /// For each node on the stack, its rows and its weight of each class.
    members: Vec<u64>,
    totals: Vec<f32>,
    nodes: usize,
    known: Vec<Total>,
    sums: Vec<Floats>,
    levels: Groups,
    cells: Groups,
    ends: Vec<f32>,
    packed: Levels<f32>,
}

struct Column<'a> {
    sorted: &'a Sorted,
    /// What a node lists. Of a packed column, those are only the rows that lack a value.
    entries: &'a [u32],
    nominal: bool,
    /// Its number in the table.
    index: u32,
}

/// The columns that a forest draws from.
pub struct Columns<'a> {
    all: Vec<Column<'a>>,
    packing: Packing,
}

impl<'a> Columns<'a> {
    /// Takes each column with its number in the table.
    pub fn new(frame: &Frame, columns: impl Iterator<Item = (u32, &'a Feature, &'a Sorted)>) -> Self {
        let column = |(index, feature, sorted): (u32, &Feature, &'a Sorted)| Column {
            sorted,
            entries: &sorted.entries,
            nominal: matches!(feature, Feature::Nominal { .. }),
            index,
        };
        let mut all: Vec<Column> = columns.map(column).collect();
        let nominal = all.iter().map(|column| column.nominal.then_some(column.sorted));
        let packing = Packing::new(frame, Entry::CLASS_SHIFT, nominal);
        for (column, _) in all.iter_mut().zip(&packing.places).filter(|(_, place)| place.is_some()) {
            column.entries = &column.entries[column.entries.partition_point(|&entry| !Entry::is_missing(entry))..];
        }
        Self { all, packing }
    }
}

pub struct Exact<'a, L> {
    lanes: L,
    columns: &'a [Column<'a>],
    packing: &'a Packing,
    bag: &'a Bag,
    scratch: &'a mut Scratch,
    /// The current node's rows by class, once a packed column has needed them.
    rows: Option<List>,
}

#[derive(Clone, Copy, Default)]
pub struct Node {
    /// Its place on the stack.
    number: usize,
    /// Present if its scores are worth remembering.
    key: Option<Key>,
}

/// What a node has of a column: its remembered score, or else its list.
#[derive(Clone, Copy, Default)]
pub struct View {
    column: usize,
    list: Option<List>,
    score: Score,
    slot: Option<Slot>,
}

impl<'a, L: Lanes> Exact<'a, L> {
    /// The sample and its root. With the `key` of the bag, heavy nodes remember their scores.
    pub fn new(
        lanes: L,
        Columns { all: columns, packing }: &'a Columns<'a>,
        bag: &'a Bag,
        key: Option<Key>,
        scratch: &'a mut Scratch,
    ) -> (Self, Node) {
        if key.is_some() {
            scratch.memo.open();
        }
        scratch.lists.reset(columns.len() + 1);
        room(&mut scratch.members, 0, bag.members.len()).copy_from_slice(&bag.members);
        room(&mut scratch.totals, 0, bag.totals.len()).copy_from_slice(&bag.totals);
        scratch.nodes = 1;
        (Self { lanes, columns, packing, bag, scratch, rows: None }, Node { number: 0, key })
    }

    /// The `column` after the last stands for the rows by class.
    #[inline(always)]
    fn list(&mut self, node: usize, column: usize) -> List {
        let (Scratch { lists, members, .. }, words) = (&mut *self.scratch, self.bag.members.len());
        let all = self.columns.get(column).map_or(&self.packing.entries[..], |column| column.entries);
        lists.make(self.lanes, column, all, Entry::ROWS, &members[node * words..][..words], Some(&self.bag.weights))
    }

    #[inline(always)]
    fn measure_packed(&mut self, place: Place, rows: List, tally: &Tally) -> Score {
        let (lanes, Scratch { lists, packed, .. }) = (self.lanes, &mut *self.scratch);
        let row = |&entry: &u32| (Entry::row(entry), Entry::class(entry), PLACES[Entry::weight(entry) as usize]);
        let classes = tally.totals.iter().map(|total| total.0 as usize);
        let rows = lists.get_mut(rows).iter().map(row);
        let Measured { weights, information, .. } = packed.measure(lanes, (self.packing, place), rows, classes);
        let full = lanes.less(lanes.splat(tally.least - 0.5), *weights) & place.mask();
        let gained = information[place.known()] - information[place.levels()].iter().sum::<f32>();
        Score {
            gain: select_unpredictable(full.count_ones() >= 2, gained * (weights[place.known()] / tally.total), 0.0),
            cut: 0,
        }
    }

    #[inline(always)]
    fn measure(&mut self, column: usize, list: List, tally: &Tally) -> Score {
        let (lanes, Column { sorted, nominal, .. }) = (self.lanes, &self.columns[column]);
        let Scratch { lists, known, sums, levels, cells, .. } = &mut *self.scratch;
        let entries = lists.padded(list);
        let len = Entry::count_known(&entries[..list.len as usize], sorted);
        if len < 2 || Entry::rank(entries[0]) == Entry::rank(entries[len - 1]) {
            return Score::default();
        }
        let mut present = *tally;
        if len < list.len as usize {
            known.clear();
            known.extend_from_slice(tally.totals);
            let mut slot = 0;
            for &entry in &entries[len..list.len as usize] {
                while known[slot].0 != Entry::class(entry) as u32 {
                    slot += 1;
                }
                known[slot].1 -= Entry::weight(entry) as f32;
            }
            present = Tally::new(lanes, known, tally.least);
        }
        if !nominal {
            let mut cuts = Cuts { lanes, entries, end: len - 1, known: &present, best: BestCut::new(lanes) };
            scan(lanes, &mut cuts, len - 1, present.totals, present.total, present.method, sums);
            return cuts.best.score(lanes, len - 1, tally, &present);
        }
        levels.clear(len);
        cells.clear(len);
        let (mut start, mut carried) = (0, 0.0);
        while start < len {
            let running = lanes.add(lanes.running_sum(weights(lanes, entries, start)), lanes.splat(carried));
            let [level_ends, cell_ends] = Entry::group_ends(lanes, entries, start, len);
            levels.extend(lanes, level_ends, running);
            cells.extend(lanes, cell_ends, running);
            (start, carried) = (start + LANES, running[LANES - 1]);
        }
        if tally.least > 1.0 && levels.weights().filter(|&weight| weight >= tally.least).count() < 2 {
            return Score::default();
        }
        Score { gain: tally.gain(&present, lanes.sum(lanes.sub(levels.terms(lanes), cells.terms(lanes)))), cut: 0 }
    }
}

#[inline(always)]
fn weights<L: Lanes>(lanes: L, entries: &[u32], start: usize) -> Floats {
    lanes.field(load(entries, start), Entry::ROWS.count_ones(), bag::MAX_WEIGHT.into())
}

#[inline(always)]
fn class_weights<L: Lanes>(lanes: L, entries: &[u32], start: usize, class: u32) -> Floats {
    lanes.keep(load(entries, start), Entry::CLASSES, class << Entry::CLASS_SHIFT, weights(lanes, entries, start))
}

impl<L: Lanes> Sample<L> for Exact<'_, L> {
    type Node = Node;
    type View = View;
    type Mark = ((usize, usize), usize);

    #[inline(always)]
    fn tally(&mut self, Node { number: node, .. }: Node, totals: &mut [Total]) -> usize {
        let classes = self.bag.totals.len();
        let mut len = 0;
        self.rows = None;
        self.scratch.packed.enter_node(classes);
        for (class, &weight) in (0..).zip(&self.scratch.totals[node * classes..][..classes]) {
            totals[len] = (class, weight);
            len += usize::from(weight > 0.0);
        }
        len
    }

    #[inline(always)]
    fn view(&mut self, node: Node, column: usize) -> View {
        if self.packing.places[column].is_some() {
            if self.rows.is_none() {
                self.rows = Some(self.list(node.number, self.columns.len()));
            }
            return View { column, list: self.rows, ..View::default() };
        }
        let memo = &self.scratch.memo;
        let slot = node.key.map(|key| memo.slot(key, HEAVY, self.columns[column].index.into()));
        let (score, known) = slot.map(|slot| memo.get(slot)).unwrap_or_default();
        View { column, list: if known { None } else { Some(self.list(node.number, column)) }, score, slot }
    }

    #[inline(always)]
    fn score(&mut self, view: View, tally: &Tally) -> Score {
        let Some(list) = view.list else { return view.score };
        if let Some(place) = self.packing.places[view.column] {
            return self.measure_packed(place, list, tally);
        }
        let score = self.measure(view.column, list, tally);
        if let Some(slot) = view.slot {
            self.scratch.memo.put(slot, score);
        }
        score
    }

    #[inline(always)]
    fn divide(
        &mut self,
        parent: Node,
        view: View,
        tally: &Tally,
        cut: u32,
        key: u64,
        children: &mut Children<Node>,
    ) -> f64 {
        let (first, column) = (self.scratch.nodes, view.column);
        self.scratch.ends.clear();
        let mut branches = Branches { parent, column, children };
        let (missing, threshold) = match self.packing.places[column] {
            Some(place) => (self.divide_packed(place, tally, &mut branches), 0.0),
            None => self.divide_listed(view.list, cut as usize, &mut branches),
        };
        let Scratch { lists, members, totals, ends, .. } = &mut *self.scratch;
        let (words, classes, mut dealer) = (self.bag.members.len(), self.bag.totals.len(), Dealer::new(key));
        for &entry in &*lists.get_mut(missing) {
            let child = first + dealer.deal(ends);
            frame::insert(&mut members[child * words..], Entry::row(entry));
            totals[child * classes + Entry::class(entry)] += Entry::weight(entry) as f32;
        }
        threshold
    }

    #[inline(always)]
    fn mark(&self) -> Self::Mark {
        (self.scratch.lists.mark(), self.scratch.nodes)
    }

    #[inline(always)]
    fn release(&mut self, (lists, nodes): Self::Mark) {
        self.scratch.lists.release(lists);
        self.scratch.nodes = nodes;
    }
}

struct Cuts<'a, L> {
    lanes: L,
    entries: &'a [u32],
    end: usize,
    known: &'a Tally<'a>,
    best: BestCut,
}

impl<L: Lanes> Run<L> for Cuts<'_, L> {
    const PACKS: bool = true;

    #[inline(always)]
    fn packed(&self, start: usize) -> Words {
        Entry::packed(self.lanes, self.entries, start)
    }

    #[inline(always)]
    fn weights(&mut self, start: usize, _: usize, class: u32) -> Floats {
        class_weights(self.lanes, self.entries, start, class)
    }

    #[inline(always)]
    fn visit(&mut self, start: usize, after: Floats, below: Floats) {
        let open = self.lanes.differ(load(self.entries, start), load(self.entries, start + 1), Entry::RANKS);
        self.best.offer(self.lanes, start, open & before(start, self.end), after, below, self.known);
    }
}
