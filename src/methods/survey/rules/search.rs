//! The depth-first search of the flexible attributes, on the rows of one combination of stable values.
//!
//! A node is a set of attributes with two lists of value tuples: those with enough support before, and after. As in
//! Eclat (Zaki 2000), a tuple is extended only by items that extended its parent. Tuples keep no rows: they are
//! intersected anew when needed, so memory stays linear however low the support is.

use std::ops::Range;

use super::bits::{self, Block, EMPTY, Layout};
use super::mine::{Harvest, Miner, Stopped};
use super::{Classes, Counts, Direction, Item, Mode, Side, confidence};
use crate::methods::vectors::dispatch;

/// Nodes above this depth give their children to other threads.
const SHARED_DEPTH: usize = 2;
/// Trying this many pairs of tuples costs about as much as one tuple does.
const PAIRS_PER_STEP: usize = 64;

pub(super) struct Search<'a> {
    miner: &'a Miner<'a>,
    stable: &'a [Item],
    is_large: bool,
    layout: Layout,
    /// The items with enough support on either side, and their sets end to end.
    items: Vec<Item>,
    sets: Vec<Block>,
    /// For each side, the items with enough support.
    singles: [Vec<Extension>; 2],
}

/// An item that a tuple has enough support with.
#[derive(Clone, Copy)]
struct Extension {
    /// Its place in [`Search::items`].
    item: u32,
    attribute: u32,
    support: u32,
}

/// One side of a node.
struct Tuples<'a> {
    length: usize,
    /// End to end.
    items: Vec<u32>,
    supports: Vec<u32>,
    /// For each tuple, what might extend it, in the order of the attributes.
    candidates: Vec<&'a [Extension]>,
}

impl Tuples<'_> {
    fn items(&self, tuple: usize) -> &[u32] {
        &self.items[tuple * self.length..][..self.length]
    }

    /// The tuples with a value of `attribute` added, given what extends each.
    fn extended<'b>(&self, extensions: &[&'b [Extension]], attribute: u32) -> Tuples<'b> {
        let mut longer = Tuples { length: self.length + 1, items: vec![], supports: vec![], candidates: vec![] };
        for (tuple, extensions) in extensions.iter().enumerate() {
            let (earlier, later) = extensions.split_at(extensions.partition_point(|next| next.attribute <= attribute));
            for next in &earlier[earlier.partition_point(|next| next.attribute < attribute)..] {
                longer.items.extend_from_slice(self.items(tuple));
                longer.items.push(next.item);
                longer.supports.push(next.support);
                longer.candidates.push(later);
            }
        }
        longer
    }
}

impl<'a> Search<'a> {
    pub fn new(miner: &'a Miner<'a>, stable: &'a [Item], classes: &Classes, is_large: bool) -> Self {
        let layout = Layout::of(classes);
        let (mut items, mut sets, mut singles) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
        for (attribute, column) in (0..).zip(miner.attributes).skip(miner.settings.stable) {
            let codes = &column.codes[..];
            let all = layout.sets(classes, column.levels, |row| codes[row as usize]);
            for (value, set) in (0..).zip(all.chunks(layout.blocks()).take(column.levels)) {
                let item = items.len() as u32;
                for (side, singles) in singles.iter_mut().enumerate() {
                    let support = bits::count(&set[layout.class(side)]);
                    if support >= miner.settings.min_support[side] {
                        singles.push(Extension { item, attribute, support });
                    }
                }
                if singles.iter().any(|singles| singles.last().is_some_and(|last| last.item == item)) {
                    items.push(Item { attribute, value });
                    sets.extend_from_slice(set);
                }
            }
        }
        Self { miner, stable, is_large, layout, items, sets, singles }
    }

    pub fn run(&self, harvest: &mut Harvest) -> Result<(), Stopped> {
        let root = [(); 2].map(|()| Tuples { length: 0, items: vec![], supports: vec![], candidates: vec![] });
        let [before, after] = self.singles.each_ref().map(|singles| attributes_of(singles));
        let open: Vec<u32> = before.into_iter().filter(|attribute| after.binary_search(attribute).is_ok()).collect();
        self.descend(&root, [&[&self.singles[0]], &[&self.singles[1]]], &open, harvest)
    }

    /// Visits the node with each of the `open` attributes added. They are those that extend both sides.
    fn descend(
        &self,
        node: &[Tuples; 2],
        extensions: [&[&[Extension]]; 2],
        open: &[u32],
        harvest: &mut Harvest,
    ) -> Result<(), Stopped> {
        let length = node[0].length;
        let useful =
            &open[..open.len().min((length + open.len() + 1).saturating_sub(self.miner.settings.min_flexible))];
        self.miner.each(useful, self.is_large && length < SHARED_DEPTH, harvest, |&attribute, harvest| {
            let child = [0, 1].map(|side| node[side].extended(extensions[side], attribute));
            self.visit(&child, &open[open.partition_point(|&other| other <= attribute)..], harvest)
        })
    }

    fn visit(&self, node: &[Tuples; 2], open: &[u32], harvest: &mut Harvest) -> Result<(), Stopped> {
        let (settings, length) = (self.miner.settings, self.stable.len() + node[0].length);
        let sizes = node.each_ref().map(|tuples| tuples.supports.len());
        self.miner.spend(harvest, length, (sizes[0] + sizes[1]) as u64, 0)?;
        // The side with fewer tuples goes first, and often spares the other its work.
        let order = if sizes[0] <= sizes[1] { [0, 1] } else { [1, 0] };
        let mut scratch = vec![EMPTY; self.layout.blocks()];
        if node[0].length >= settings.min_flexible {
            self.emit(node, order, &mut scratch, harvest)?;
        }
        if length >= settings.max_length {
            return Ok(());
        }
        let (mut open, mut found) = (open.to_vec(), [(); 2].map(|()| (Vec::new(), Vec::new())));
        for side in order {
            if open.is_empty() {
                return Ok(());
            }
            found[side] = self.extend(&node[side], side, &mut open, &mut scratch);
        }
        let [before, after] = found.each_ref().map(|(extensions, ranges)| {
            ranges.iter().map(|range: &Range<usize>| &extensions[range.clone()]).collect::<Vec<_>>()
        });
        self.descend(node, [&before, &after], &open, harvest)
    }

    #[inline(always)]
    fn set(&self, item: u32, blocks: &Range<usize>) -> &[Block] {
        &self.sets[item as usize * self.layout.blocks()..][blocks.clone()]
    }

    /// The rows in `blocks` that have all the items.
    #[inline(always)]
    fn rows<'s>(&self, items: &[u32], blocks: &Range<usize>, scratch: &'s mut [Block]) -> &'s [Block] {
        let rows = &mut scratch[blocks.clone()];
        rows.copy_from_slice(self.set(items[0], blocks));
        for &item in &items[1..] {
            bits::intersect(rows, self.set(item, blocks));
        }
        rows
    }

    /// What extends the tuples, and each tuple's range of that. Attributes that extend none leave `open`.
    fn extend(
        &self,
        tuples: &Tuples,
        side: usize,
        open: &mut Vec<u32>,
        scratch: &mut [Block],
    ) -> (Vec<Extension>, Vec<Range<usize>>) {
        let (blocks, least) = (self.layout.class(side), self.miner.settings.min_support[side]);
        // None for an attribute that is not open; else whether it has extended a tuple.
        let mut extends = vec![None; self.miner.attributes.len()];
        open.iter().for_each(|&attribute| extends[attribute as usize] = Some(false));
        let (mut found, mut ranges) = (Vec::new(), Vec::with_capacity(tuples.supports.len()));
        dispatch(
            #[inline(always)]
            || {
                for (tuple, candidates) in tuples.candidates.iter().enumerate() {
                    let start = found.len();
                    if candidates.iter().any(|next| extends[next.attribute as usize].is_some()) {
                        let rows = self.rows(tuples.items(tuple), &blocks, scratch);
                        for next in *candidates {
                            let Some(has_extended) = &mut extends[next.attribute as usize] else { continue };
                            let support = bits::count_both(rows, self.set(next.item, &blocks));
                            if support >= least {
                                *has_extended = true;
                                found.push(Extension { support, ..*next });
                            }
                        }
                    }
                    ranges.push(start..found.len());
                }
            },
        );
        open.retain(|&attribute| extends[attribute as usize] == Some(true));
        (found, ranges)
    }

    /// The tuples with enough confidence.
    fn confident(&self, tuples: &Tuples, side: usize, scratch: &mut [Block]) -> Vec<(usize, Counts)> {
        let settings = self.miner.settings;
        let least = settings.min_side_confidence[side].max(settings.min_confidence);
        let mut found = Vec::new();
        dispatch(
            #[inline(always)]
            || {
                'tuples: for (tuple, &support) in tuples.supports.iter().enumerate() {
                    let mut rows = support;
                    for class in [2, 1 - side] {
                        rows += bits::count(self.rows(tuples.items(tuple), &self.layout.class(class), scratch));
                        if f64::from(support) / f64::from(rows) < least {
                            continue 'tuples;
                        }
                    }
                    found.push((tuple, Counts { support, rows }));
                }
            },
        );
        found
    }

    fn emit(
        &self,
        node: &[Tuples; 2],
        order: [usize; 2],
        scratch: &mut [Block],
        harvest: &mut Harvest,
    ) -> Result<(), Stopped> {
        let mut confident = [Vec::new(), Vec::new()];
        for side in order {
            confident[side] = self.confident(&node[side], side, scratch);
            if confident[side].is_empty() {
                return Ok(());
            }
        }
        // A tuple becomes a side when the first rule needs it.
        let side = |known: &mut Option<u32>, items: &[u32], counts, sides: &mut Vec<Side>| {
            *known.get_or_insert_with(|| {
                let flexible = items.iter().map(|&item| self.items[item as usize]);
                sides.push(Side { items: self.stable.iter().copied().chain(flexible).collect(), counts });
                sides.len() as u32 - 1
            })
        };
        let mut after_sides = vec![None; confident[1].len()];
        for &(before, before_counts) in &confident[0] {
            let (rules, old, mut before_side) = (&mut harvest.rules, node[0].items(before), None);
            let start = rules.pairs.len();
            for (&(after, after_counts), after_side) in confident[1].iter().zip(&mut after_sides) {
                let new = node[1].items(after);
                if self.allows(old, new)
                    && confidence([before_counts, after_counts]) >= self.miner.settings.min_confidence
                {
                    let before = side(&mut before_side, old, before_counts, &mut rules.sides);
                    rules.pairs.push([before, side(after_side, new, after_counts, &mut rules.sides)]);
                }
            }
            let made = (rules.pairs.len() - start) as u64;
            self.miner.spend(harvest, 0, (confident[1].len() / PAIRS_PER_STEP) as u64, made)?;
        }
        Ok(())
    }

    /// The items of one attribute are in the order of their values.
    fn allows(&self, old: &[u32], new: &[u32]) -> bool {
        let settings = self.miner.settings;
        let is_allowed = |(old, new): (&u32, &u32)| match settings.direction {
            _ if old == new => settings.mode == Mode::Pairwise,
            Direction::Any => true,
            Direction::Up => old < new,
            Direction::Down => old > new,
        };
        old.iter().zip(new).all(is_allowed) && old.iter().zip(new).any(|(old, new)| old != new)
    }
}

fn attributes_of(extensions: &[Extension]) -> Vec<u32> {
    extensions.chunk_by(|a, b| a.attribute == b.attribute).map(|same| same[0].attribute).collect()
}
