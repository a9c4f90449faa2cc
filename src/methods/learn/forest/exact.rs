//! The rows of a small training set, where every cut is tried.

use super::bag::{self, Dealer};
use super::grow::{BestCut, Children, Sample, Score, Tally, threshold};
use crate::methods::data::Feature;
use crate::methods::learn::trees::frame::{self, Frame, List, Lists, Sorted};
use crate::methods::learn::trees::lanes::{Floats, LANES, Lanes, Words, before, load};
use crate::methods::learn::trees::memo::{HEAVY, Key, Memo, Slot};
use crate::methods::learn::trees::room;
use crate::methods::learn::trees::route::Branch;
use crate::methods::learn::trees::scan::{Groups, Run, Total, scan};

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
}

pub struct Column<'a> {
    sorted: &'a Sorted,
    nominal: bool,
    /// Its number in the table.
    index: u32,
}

impl<'a> Column<'a> {
    pub fn new(sorted: &'a Sorted, feature: &Feature, index: u32) -> Self {
        Self { sorted, index, nominal: matches!(feature, Feature::Nominal { .. }) }
    }
}

pub struct Exact<'a, L> {
    lanes: L,
    columns: &'a [Column<'a>],
    bag: &'a Bag,
    scratch: &'a mut Scratch,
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
        columns: &'a [Column<'a>],
        bag: &'a Bag,
        key: Option<Key>,
        scratch: &'a mut Scratch,
    ) -> (Self, Node) {
        if key.is_some() {
            scratch.memo.open();
        }
        scratch.lists.reset(columns.len());
        room(&mut scratch.members, 0, bag.members.len()).copy_from_slice(&bag.members);
        room(&mut scratch.totals, 0, bag.totals.len()).copy_from_slice(&bag.totals);
        scratch.nodes = 1;
        (Self { lanes, columns, bag, scratch }, Node { number: 0, key })
    }

    #[inline(always)]
    fn list(&mut self, node: usize, column: usize) -> List {
        let (Scratch { lists, members, .. }, words) = (&mut *self.scratch, self.bag.members.len());
        let weighted = lists.has_source(column);
        let list = lists.make(
            self.lanes,
            column,
            &self.columns[column].sorted.entries,
            Entry::ROWS,
            &members[node * words..][..words],
        );
        if !weighted {
            self.lanes.attach(lists.get_mut(list), Entry::ROWS, &self.bag.weights);
        }
        list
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
        for (class, &weight) in (0..).zip(&self.scratch.totals[node * classes..][..classes]) {
            totals[len] = (class, weight);
            len += usize::from(weight > 0.0);
        }
        len
    }

    #[inline(always)]
    fn view(&mut self, node: Node, column: usize) -> View {
        let memo = &self.scratch.memo;
        let slot = node.key.map(|key| memo.slot(key, HEAVY, self.columns[column].index.into()));
        let (score, known) = slot.map(|slot| memo.get(slot)).unwrap_or_default();
        View { column, list: if known { None } else { Some(self.list(node.number, column)) }, score, slot }
    }

    #[inline(always)]
    fn score(&mut self, view: View, tally: &Tally) -> Score {
        let Some(list) = view.list else { return view.score };
        let score = self.measure(view.column, list, tally);
        if let Some(slot) = view.slot {
            self.scratch.memo.put(slot, score);
        }
        score
    }

    #[inline(always)]
    fn divide(&mut self, parent: Node, view: View, cut: u32, key: u64, children: &mut Children<Node>) -> f64 {
        let node = parent.number;
        let list = if let Some(list) = view.list { list } else { self.list(node, view.column) };
        let (lanes, Column { sorted, nominal, index }) = (self.lanes, &self.columns[view.column]);
        let Scratch { lists, members, totals, nodes, ends, .. } = &mut *self.scratch;
        let (words, classes, first) = (self.bag.members.len(), self.bag.totals.len(), *nodes);
        let entries = lists.padded(list);
        let len = Entry::count_known(&entries[..list.len as usize], sorted);
        let (mut start, mut known) = (0, 0.0);
        ends.clear();
        while start < len {
            let rank = Entry::rank(entries[start]);
            let (end, level) = match (nominal, start) {
                (true, _) => {
                    (entries[..len].partition_point(|&entry| Entry::rank(entry) <= rank), sorted.values[rank] as u32)
                }
                (false, 0) => (cut as usize + 1, 0),
                (false, _) => (len, 1),
            };
            room(members, *nodes * words, words);
            let (stack, free) = members.split_at_mut(*nodes * words);
            let (rows, ranks) = (&stack[node * words..][..words], Entry::rank(entries[end - 1]) + 1 - rank);
            room(totals, *nodes * classes, classes);
            let (above, own) = totals.split_at_mut(*nodes * classes);
            let (own, mut weight) = (&mut own[..classes], 0.0);
            if !nominal && start > 0 && len == list.len as usize {
                // The second branch is what the first leaves.
                free.iter_mut()
                    .zip(rows)
                    .zip(&stack[first * words..])
                    .for_each(|((own, all), first)| *own = all & !first);
                for ((own, all), first) in own.iter_mut().zip(&above[node * classes..]).zip(&above[first * classes..]) {
                    (*own, weight) = (all - first, weight + (all - first));
                }
            } else {
                sorted.select(lanes, rows, rank as u16, ranks as u16, free);
                weight = add_up(lanes, &entries[start..], end - start, own);
            }
            let key = parent.key.filter(|_| weight >= HEAVY as f32);
            children.nodes.push(Node {
                number: *nodes,
                key: key.map(|key| key.then(u64::from(*index) << 32 | u64::from(level))),
            });
            children.branches.push(Branch { level, share: weight.into() });
            (start, known, *nodes) = (end, known + weight, *nodes + 1);
            ends.push(known);
        }
        let mut dealer = Dealer::new(key);
        for &entry in &entries[len..list.len as usize] {
            let child = first + dealer.deal(ends);
            frame::insert(&mut members[child * words..], Entry::row(entry));
            totals[child * classes + Entry::class(entry)] += Entry::weight(entry) as f32;
        }
        threshold(
            sorted.values[Entry::rank(entries[cut as usize])],
            sorted.values[Entry::rank(entries[cut as usize + 1])],
        )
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

/// Writes the weight of each class among the first `len` entries, and tells the sum.
#[inline(always)]
fn add_up<L: Lanes>(lanes: L, entries: &[u32], len: usize, totals: &mut [f32]) -> f32 {
    if totals.len() > 4 {
        let (mut sums, mut all) = ([0; 1 << Entry::CLASSES.count_ones()], 0);
        for &entry in &entries[..len] {
            sums[Entry::class(entry)] += Entry::weight(entry) as i32;
            all += Entry::weight(entry) as i32;
        }
        totals.iter_mut().zip(&sums).for_each(|(total, &sum)| *total = sum as f32);
        return all as f32;
    }
    let (mut start, mut sums) = (0, [lanes.splat(0.0); 4]);
    while start < len {
        for (class, sum) in (0..).zip(&mut sums) {
            *sum = lanes.select(before(start, len), lanes.add(*sum, class_weights(lanes, entries, start, class)), *sum);
        }
        start += LANES;
    }
    let mut all = 0.0;
    for (total, sum) in totals.iter_mut().zip(sums) {
        *total = lanes.sum(sum);
        all += *total;
    }
    all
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
