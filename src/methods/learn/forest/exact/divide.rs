//! Hands a node's rows to its branches.

use std::ops::Range;

use super::{Column, Entry, Exact, Node, Scratch, class_weights};
use crate::methods::learn::forest::grow::{Children, Tally, threshold};
use crate::methods::learn::trees::frame::List;
use crate::methods::learn::trees::lanes::{LANES, Lanes, before, ones};
use crate::methods::learn::trees::levels::Place;
use crate::methods::learn::trees::memo::HEAVY;
use crate::methods::learn::trees::room;
use crate::methods::learn::trees::route::Branch;

/// A split that is being made.
pub struct Branches<'a> {
    pub parent: Node,
    pub column: usize,
    pub children: &'a mut Children<Node>,
}

/// Each way to divide pushes the branches with their known rows, and lists the rows that lack a value.
impl<L: Lanes> Exact<'_, L> {
    #[inline(always)]
    pub(super) fn divide_packed(&mut self, place: Place, tally: &Tally, branches: &mut Branches) -> List {
        let (lanes, weights) = (self.lanes, self.scratch.packed.weights(place));
        for lane in ones((lanes.less(lanes.splat(0.0), weights) & place.mask()).into()) {
            let rank = lane - place.levels().start;
            self.select(branches, rank..rank + 1);
            let (Scratch { totals, nodes, packed, .. }, classes) = (&mut *self.scratch, self.bag.totals.len());
            let own = room(totals, *nodes * classes, classes);
            own.fill(0.0);
            tally.totals.iter().for_each(|&(class, _)| own[class as usize] = packed.cell(place, lane, class as usize));
            self.push(branches, self.columns[branches.column].sorted.values[rank] as u32, weights[lane % LANES]);
        }
        if weights[place.known()] < tally.total {
            self.list(branches.parent.number, branches.column)
        } else {
            List::default()
        }
    }

    /// It also tells the threshold.
    #[inline(always)]
    pub(super) fn divide_listed(&mut self, list: Option<List>, cut: usize, branches: &mut Branches) -> (List, f64) {
        let (node, Column { sorted, nominal, .. }) = (branches.parent.number, &self.columns[branches.column]);
        let list = if let Some(list) = list { list } else { self.list(node, branches.column) };
        let (words, classes, first) = (self.bag.members.len(), self.bag.totals.len(), self.scratch.nodes);
        let (len, mut start) = (Entry::count_known(self.scratch.lists.get_mut(list), sorted), 0);
        while start < len {
            let Scratch { lists, members, totals, nodes, .. } = &mut *self.scratch;
            let entries = lists.padded(list);
            let rank = Entry::rank(entries[start]);
            let (end, level) = match (nominal, start) {
                (true, _) => {
                    (entries[..len].partition_point(|&entry| Entry::rank(entry) <= rank), sorted.values[rank] as u32)
                }
                (false, 0) => (cut + 1, 0),
                (false, _) => (len, 1),
            };
            room(totals, *nodes * classes, classes);
            let (above, own) = totals.split_at_mut(*nodes * classes);
            let (own, mut weight) = (&mut own[..classes], 0.0);
            if !nominal && start > 0 && len == list.len as usize {
                // The second branch is what the first leaves.
                room(members, *nodes * words, words);
                let (stack, free) = members.split_at_mut(*nodes * words);
                let rows = stack[node * words..][..words].iter().zip(&stack[first * words..]);
                free.iter_mut().zip(rows).for_each(|(own, (all, first))| *own = all & !first);
                for ((own, all), first) in own.iter_mut().zip(&above[node * classes..]).zip(&above[first * classes..]) {
                    (*own, weight) = (all - first, weight + (all - first));
                }
            } else {
                weight = add_up(self.lanes, &entries[start..], end - start, own);
                let ranks = rank..Entry::rank(entries[end - 1]) + 1;
                self.select(branches, ranks);
            }
            self.push(branches, level, weight);
            start = end;
        }
        let entries = self.scratch.lists.padded(list);
        let [below, above] = [sorted.values[Entry::rank(entries[cut])], sorted.values[Entry::rank(entries[cut + 1])]];
        (List { start: list.start + len as u32, len: list.len - len as u32 }, threshold(below, above))
    }

    /// Gives the next node those of its parent's rows that have one of these `ranks`.
    #[inline(always)]
    fn select(&mut self, branches: &Branches, ranks: Range<usize>) {
        let (Scratch { members, nodes, .. }, words) = (&mut *self.scratch, self.bag.members.len());
        room(members, *nodes * words, words);
        let (stack, free) = members.split_at_mut(*nodes * words);
        let rows = &stack[branches.parent.number * words..][..words];
        self.columns[branches.column].sorted.select(self.lanes, rows, ranks.start as u16, ranks.len() as u16, free);
    }

    /// Makes the next node, whose rows and weights are in place, a branch.
    #[inline(always)]
    fn push(&mut self, Branches { parent, column, children }: &mut Branches, level: u32, weight: f32) {
        let Scratch { nodes, ends, .. } = &mut *self.scratch;
        let step = u64::from(self.columns[*column].index) << 32 | u64::from(level);
        let key = parent.key.filter(|_| weight >= HEAVY as f32).map(|key| key.then(step));
        children.nodes.push(Node { number: *nodes, key });
        children.branches.push(Branch { level, share: weight.into() });
        ends.push(ends.last().unwrap_or(&0.0) + weight);
        *nodes += 1;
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
