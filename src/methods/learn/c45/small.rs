//! Grows a tree on one thread from a frame, with no sorting and no allocation. A node lists its rows in a column
//! only if the memo does not know that column's split.

use std::cell::RefCell;
use std::sync::OnceLock;

use super::C45;
use super::prune::{Builder, Certainty, Grown, Place, Rows, Site};
use super::ranked::{Entry, Ranked};
use super::screen::Screen;
use super::sets::{Fraction, Part, Sets, Stack};
use super::split::{self, Candidate, Column, Scorer};
use super::tree::{Split, Tree};
use crate::methods::learn::trees::entropy::{self, TABULATED};
use crate::methods::learn::trees::frame::{self, Frame, List, Lists};
use crate::methods::learn::trees::lanes::{Lanes, vectorised, with_lanes};
use crate::methods::learn::trees::levels::Packing;
use crate::methods::learn::trees::memo::Key;
use crate::methods::learn::trees::{descend, room};
use crate::methods::vectors::Vectors;

/// One tree to grow.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub settings: &'a C45,
    pub frame: &'a Frame,
    pub columns: &'a [Column],
    /// By index. Those of `columns` are filled.
    pub ranked: &'a [OnceLock<Ranked>],
    /// Of `columns`, by [`Ranked::pack`].
    pub packing: &'a Packing,
    /// The frame's key, if splits are worth remembering.
    pub key: Option<Key>,
    pub vectors: Vectors,
    /// Whether to try the splits that pruning is sure to undo, which only the count of errors can need.
    pub thorough: bool,
}

#[derive(Default)]
struct Workspace {
    site: Site,
    stack: Stack,
    search: Search,
}

#[derive(Default)]
struct Search {
    screen: Screen,
    lists: Lists,
    members: Vec<u64>,
    candidates: Vec<Candidate>,
    unknown: Vec<(usize, List)>,
}

impl Job<'_> {
    /// Grows and prunes a tree on the whole rows of `set` and the `fractions`, and lends it to `then`, which must not
    /// grow another.
    pub fn grow<R>(&self, set: &[u64], fractions: &[Fraction], then: impl FnOnce(&Tree, Grown) -> R) -> R {
        thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());
        WORKSPACE.with_borrow_mut(|workspace| {
            let mut grown = self.grow_in(workspace, set, fractions);
            if grown.certainty == Certainty::Doubtful {
                grown = Self { thorough: true, ..*self }.grow_in(workspace, set, fractions);
            }
            then(&workspace.site.tree, grown)
        })
    }

    fn grow_in(&self, Workspace { site, stack, search }: &mut Workspace, set: &[u64], fractions: &[Fraction]) -> Grown {
        if self.key.is_some() {
            site.memo.open();
        }
        search.lists.reset(self.columns.len() + 1);
        with_lanes!(self.vectors, |lanes| {
            let mut sets = Sets { lanes, frame: self.frame, columns: self.ranked, stack };
            let (part, table) = (sets.start(set, fractions), entropy::table(TABULATED));
            let builder = Builder::new(self.settings, self.frame.class_ends.len(), sets, site);
            Grower { job: self, table: &table, builder, search }.grow(Place { part, key: self.key }, 0)
        })
    }
}

struct Grower<'a, L> {
    job: &'a Job<'a>,
    table: &'a [i64],
    builder: Builder<'a, Sets<'a, L>>,
    search: &'a mut Search,
}

impl<L: Lanes> Grower<'_, L> {
    fn grow(&mut self, Place { part, mut key }: Place<Part>, depth: usize) -> Grown {
        let leaf = self.builder.leaf(part);
        if !self.builder.may_split(leaf) {
            return leaf;
        } else if self.builder.is_futile(leaf) && !self.job.thorough {
            return Grown { certainty: Certainty::Bounded, ..leaf };
        }
        if !Sets::<L>::is_fractional(part) {
            key = self.job.key.map(|frame| frame.of_set(self.builder.rows.set(part)));
        }
        let place = Place { part, key };
        let mark = self.search.lists.mark();
        let grown = self.best_split(leaf.root, part, key).map_or(leaf, |split| {
            let division = self.builder.rows.divide(part, split);
            let first = self.builder.site.tree.reserve_links(division.parts.len());
            let mut grown = Grown { root: leaf.root, ..Grown::NOTHING };
            for branch in 0..division.parts.len() {
                let place = self.builder.branch(place, split, &division, branch);
                let child = descend(depth, || self.grow(place, depth + 1));
                self.builder.site.tree.links[first + branch] = child.root as u32;
                grown.add(child);
            }
            self.builder.finish(grown, place, split, division, first)
        });
        self.search.lists.release(mark);
        grown
    }

    fn best_split(&mut self, node: usize, part: Part, key: Option<Key>) -> Option<Split> {
        let (columns, search) = (self.job.columns, &mut *self.search);
        let candidates = room(&mut search.candidates, 0, columns.len());
        let total = self.builder.site.tree.nodes[node].total;
        let memo = &self.builder.site.memo;
        let (unknown, mut count) = (room(&mut search.unknown, 0, columns.len()), 0);
        // With no branch on a hit, the memo's cache misses overlap.
        for (number, (column, candidate)) in columns.iter().zip(candidates).enumerate() {
            let known;
            (*candidate, known) = key.map(|key| memo.get(memo.slot(key, total, column.subject()))).unwrap_or_default();
            (unknown[count].0, count) = (number, count + usize::from(!known));
        }
        if count > 0 {
            vectorised!(self.builder.rows.lanes, self.score_unknown(node, part, key, count));
        }
        let split = split::choose(columns, &self.search.candidates[..columns.len()])?;
        let values = &Ranked::of(self.job.ranked, split.column).sorted.values;
        Some(Split { rank: values.partition_point(|&value| value <= split.threshold) as u16, ..split })
    }

    #[inline(always)]
    fn score_unknown(&mut self, node: usize, part: Part, key: Option<Key>, count: usize) {
        let (&Job { settings, columns, ranked, packing, .. }, sets) = (self.job, &self.builder.rows);
        let Search { screen, lists, members, candidates, unknown } = &mut *self.search;
        let (Site { tree, memo, .. }, unknown) = (&mut *self.builder.site, &mut unknown[..count]);
        let (lanes, fractions, mut set) = (sets.lanes, sets.fractions(part), sets.set(part));
        let fractional = !fractions.is_empty();
        if fractional {
            set.clone_into(members);
            fractions.iter().for_each(|&(row, _)| frame::insert(members, row as usize));
            set = members;
        }
        // All lists come first, so that no scan waits for the stores that made its list.
        let mut by_class = None;
        for (number, list) in unknown.iter_mut() {
            if packing.places[*number].is_some() {
                if by_class.is_none() {
                    by_class = Some(lists.make(lanes, columns.len(), &packing.entries, Entry::ROWS, set, None));
                }
                *list = by_class.unwrap_or_default();
                continue;
            }
            let (column, ranked) = (&columns[*number], Ranked::of(ranked, columns[*number].index));
            *list = lists.make(lanes, *number, ranked.entries(column), Entry::ROWS, set, None);
            ranked.adjust(column, lists.get_mut(*list));
        }
        let (class_weights, total) = (tree.weights(node), tree.nodes[node].total);
        let scorer = Scorer { settings, table: self.table, fractional, class_weights, total };
        screen.enter(lanes, &scorer, fractions);
        for &(number, list) in &*unknown {
            let ranked = Ranked::of(ranked, columns[number].index);
            candidates[number] = match packing.places[number] {
                Some(place) => screen.score_packed(lanes, &scorer, (packing, place), lists.get_mut(list)),
                None => screen.score(lanes, &scorer, ranked, lists.padded(list), list.len as usize),
            };
            if let Some(key) = key {
                memo.put(memo.slot(key, total, columns[number].subject()), candidates[number]);
            }
        }
        screen.leave(fractions);
    }
}
