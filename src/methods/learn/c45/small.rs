//! Grows a tree on one thread from a frame, with no sorting and no allocation.
//!
//! A node gets its sorted rows in a column only if the memo does not know that column's split. It filters them from
//! the nearest ancestor that has them.

use std::cell::RefCell;

use super::C45;
use super::frame::{Entries, Entry, Sorted};
use super::memo::{Key, Memo, RowKeys};
use super::prune::{Builder, Grown, Site};
use super::rows::Part;
use super::split::{self, Candidate, Column, Scorer};
use super::tree::{Split, Tree};
use crate::methods::data::{Dataset, Feature};
use crate::methods::learn::trees::entropy::{self, TABULATED};
use crate::methods::learn::trees::{descend, room};

/// One tree to grow.
pub struct Job<'a> {
    pub settings: &'a C45,
    pub data: &'a Dataset,
    pub columns: &'a [Column],
    /// For each of the columns that is numeric.
    pub sorted: &'a [Option<&'a Sorted>],
    /// Present if splits are worth remembering.
    pub keys: Option<&'a RowKeys>,
}

#[derive(Default)]
struct Workspace {
    site: Site,
    search: Search,
}

#[derive(Default)]
struct Search {
    memo: Memo,
    scratch: split::Scratch,
    candidates: Vec<Candidate>,
    unknown: Vec<usize>,
    /// The sorted rows of the nodes on the way down, up to `top`.
    entries: Vec<Entry>,
    top: usize,
    /// For each depth and column, the shortest run of entries that holds the node's rows.
    sources: Vec<Source>,
    /// By row; all false between uses.
    members: Vec<bool>,
    /// By row.
    weights: Vec<f64>,
}

/// A range of the stack of entries, or else the frame's.
type Source = Option<(u32, u32)>;

impl Job<'_> {
    /// Grows and prunes a tree on `rows`, and lends it to `then`, which must not grow another.
    pub fn grow<R>(&self, rows: &[u32], weights: Option<&[f64]>, then: impl FnOnce(&Tree, Grown) -> R) -> R {
        thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());
        WORKSPACE.with_borrow_mut(|Workspace { site, search }| {
            if self.keys.is_some() {
                search.memo.open();
            }
            search.top = 0;
            room(&mut search.sources, 0, self.columns.len()).fill(None);
            room(&mut search.members, 0, self.data.rows());
            room(&mut search.weights, 0, self.data.rows());
            let part = site.rows.start(rows, weights);
            let (builder, table) = (Builder::new(self.settings, self.data, site), entropy::table(TABULATED));
            let grown = Grower { job: self, table: &table, builder, search }.grow(part, Default::default(), 0);
            then(&site.tree, grown)
        })
    }
}

struct Grower<'a> {
    job: &'a Job<'a>,
    table: &'a [i64],
    builder: Builder<'a>,
    search: &'a mut Search,
}

impl Grower<'_> {
    /// `from` is the parent's key, its split and the branch that leads here.
    fn grow(&mut self, part: Part, from: (Key, Split, usize), depth: usize) -> Grown {
        let leaf = self.builder.leaf(part);
        if !self.builder.may_split(leaf) {
            return leaf;
        }
        let key = match self.job.keys {
            Some(_) if part.fractional => from.0.child(from.1, from.2),
            Some(keys) => keys.of(self.builder.site.rows.of(part)),
            None => Key::default(),
        };
        let top = self.search.top;
        let grown = self.best_split(leaf.root, part, key, depth).map_or(leaf, |split| {
            let division = self.builder.divide(part, split);
            let (first, mut errors) = (self.builder.site.tree.reserve_links(division.parts.len()), 0.0);
            for (branch, child) in division.parts.clone().enumerate() {
                let part = self.builder.site.rows.parts[child];
                let child = descend(depth, || self.grow(part, (key, split, branch), depth + 1));
                self.builder.site.tree.links[first + branch] = child.root as u32;
                errors += child.errors;
            }
            self.builder.finish(Grown { errors, ..leaf }, part, split, division, first)
        });
        self.search.top = top;
        grown
    }

    fn best_split(&mut self, node: usize, part: Part, key: Key, depth: usize) -> Option<Split> {
        let (Job { settings, data, columns, sorted, keys }, search) = (self.job, &mut *self.search);
        let count = columns.len();
        let (inherited, sources) = room(&mut search.sources, depth * count, 2 * count).split_at_mut(count);
        sources.copy_from_slice(inherited);
        let candidates = room(&mut search.candidates, 0, count);
        search.unknown.clear();
        for (index, column) in columns.iter().enumerate() {
            match keys.and_then(|_| search.memo.get(key, column)) {
                Some(candidate) => candidates[index] = candidate,
                None => search.unknown.push(index),
            }
        }
        let Site { tree, rows, .. } = &*self.builder.site;
        let (class_weights, total) = (tree.weights(node), tree.nodes[node].total);
        let (rows, weights) = (rows.of(part), rows.weights(part));
        let scorer = Scorer { settings, table: self.table, rows, weights, class_weights, total };
        let marked = search.unknown.iter().any(|&index| sorted[index].is_some());
        if marked {
            rows.iter().for_each(|&row| search.members[row as usize] = true);
            rows.iter().zip(weights.unwrap_or(&[])).for_each(|(&row, &weight)| search.weights[row as usize] = weight);
        }
        for &index in &search.unknown {
            candidates[index] = match (&data.features[columns[index].index as usize], sorted[index]) {
                (Feature::Nominal { codes, levels }, _) => {
                    scorer.nominal(codes, *levels, &data.labels, &mut search.scratch)
                }
                (Feature::Numeric(values), sorted) => {
                    let sorted = sorted.expect("a job has every numeric column sorted");
                    room(&mut search.entries, search.top, rows.len() + 1);
                    let (stack, free) = search.entries.split_at_mut(search.top);
                    let source =
                        sources[index].map_or(&*sorted.entries, |(start, end)| &stack[start as usize..end as usize]);
                    let len = if source.len() > 24 * rows.len() {
                        gather(sorted, rows, free)
                    } else {
                        filter(source, &search.members, free)
                    };
                    sources[index] = Some((search.top as u32, (search.top + len) as u32));
                    search.top += len;
                    scorer.numeric(
                        &Entries { entries: &free[..len], values, weights: &search.weights },
                        &mut search.scratch,
                    )
                }
            };
            if keys.is_some() {
                search.memo.put(key, &columns[index], candidates[index]);
            }
        }
        if marked {
            rows.iter().for_each(|&row| search.members[row as usize] = false);
        }
        split::choose(columns, candidates)
    }
}

/// Copies the `members` among `source` to `into`, and counts them.
fn filter(source: &[Entry], members: &[bool], into: &mut [Entry]) -> usize {
    let mut len = 0;
    for &entry in source {
        into[len] = entry;
        len += usize::from(members[usize::from(entry.row)]);
    }
    len
}

/// [`filter`] for a node with far fewer rows than its source.
fn gather(sorted: &Sorted, rows: &[u32], into: &mut [Entry]) -> usize {
    let entries = rows.iter().filter_map(|&row| sorted.entries.get(usize::from(sorted.ranks[row as usize])));
    let len = entries.zip(&mut *into).map(|(entry, slot)| *slot = *entry).count();
    into[..len].sort_unstable();
    len
}
