//! Rules against the rules whose terms they contain: dominance within one list, and the comparison of two lists.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Rules, uplift};

/// A trie of sorted sets, which finds those inside a given set without trying all of its subsets.
struct Subsets<T> {
    children: FxHashMap<(u32, T), u32>,
    /// For each node, the sets that end there.
    ends: Vec<Vec<u32>>,
}

impl<T: Copy + Eq + Hash> Subsets<T> {
    fn new() -> Self {
        Self { children: FxHashMap::default(), ends: vec![Vec::new()] }
    }

    fn insert(&mut self, terms: &[T], id: usize) {
        let mut node = 0;
        for &term in terms {
            node = *self.children.entry((node, term)).or_insert_with(|| {
                self.ends.push(Vec::new());
                self.ends.len() as u32 - 1
            });
        }
        self.ends[node as usize].push(id as u32);
    }

    /// Every inserted set that has only these terms.
    fn within(&self, terms: &[T]) -> impl Iterator<Item = usize> {
        let mut pending = vec![(0, 0)];
        let nodes = std::iter::from_fn(move || {
            let (node, used) = pending.pop()?;
            let child = |at: usize| Some((*self.children.get(&(node, terms[at]))?, at + 1));
            pending.extend((used..terms.len()).filter_map(child));
            Some(node)
        });
        nodes.flat_map(|node| &self.ends[node as usize]).map(|&id| id as usize)
    }
}

/// Drops each rule that has all the terms of a shorter one, and no higher uplift.
pub fn keep_dominant(rules: &mut Rules, rows: usize) {
    let uplifts: Vec<f64> = rules.pairs.iter().map(|&pair| uplift(rules.counts_of(pair), rows)).collect();
    let mut shortest_first: Vec<usize> = (0..uplifts.len()).collect();
    shortest_first.sort_by_cached_key(|&rule| rules.sides_of(rules.pairs[rule])[0].items.len());
    // What a dropped rule dominates, its own better dominates too, so only the kept ones need be known.
    let (mut kept, mut is_kept) = (Subsets::new(), vec![false; uplifts.len()]);
    for rule in shortest_first {
        let [before, after] = rules.sides_of(rules.pairs[rule]);
        let terms: Vec<_> = before.items.iter().zip(&after.items).map(|(old, new)| (*old, new.value)).collect();
        if !kept.within(&terms).any(|shorter| uplifts[shorter] >= uplifts[rule]) {
            kept.insert(&terms, rule);
            is_kept[rule] = true;
        }
    }
    let mut verdicts = is_kept.into_iter();
    rules.pairs.retain(|_| verdicts.next() == Some(true));
}

/// A rule as a list gives it.
#[derive(PartialEq)]
pub struct Listed {
    /// Ascending numbers, the same in both lists.
    pub terms: Vec<u32>,
    pub support: f64,
    pub confidence: f64,
}

/// The own rules are identical, improved or only own. The pooled ones are identical, improving or only pooled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overlap {
    /// The same terms, support and confidence in both.
    pub identical: usize,
    /// Another pooled rule has all its terms, and more support or more confidence.
    pub improved: usize,
    pub improving: usize,
    pub only_own: usize,
    pub only_pooled: usize,
}

pub fn overlap(own: &[Listed], pooled: &[Listed]) -> Overlap {
    let mut index = Subsets::new();
    own.iter().enumerate().for_each(|(id, rule)| index.insert(&rule.terms, id));
    let (mut is_identical, mut is_improved) = (vec![false; own.len()], vec![false; own.len()]);
    let mut found = Overlap::default();
    let mut remaining = Vec::new();
    for rule in pooled {
        match index.within(&rule.terms).find(|&id| !is_identical[id] && own[id] == *rule) {
            Some(id) => is_identical[id] = true,
            None => remaining.push(rule),
        }
    }
    found.identical = pooled.len() - remaining.len();
    for rule in remaining {
        let beats = |other: &Listed| rule.support > other.support || rule.confidence > other.confidence;
        let beaten: Vec<usize> = index.within(&rule.terms).filter(|&id| !is_identical[id] && beats(&own[id])).collect();
        found.improving += usize::from(!beaten.is_empty());
        beaten.into_iter().for_each(|id| is_improved[id] = true);
    }
    found.improved = is_improved.iter().filter(|is| **is).count();
    found.only_own = own.len() - found.identical - found.improved;
    found.only_pooled = pooled.len() - found.identical - found.improving;
    found
}
