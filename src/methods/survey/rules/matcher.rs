//! Counts the rows that match a side of a rule, on rows that it was not mined from.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::bits::{self, Block, Layout};
use super::{Attribute, Classes, Item};
use crate::methods::vectors::dispatch;

/// A value with fewer than one row in this many is looked up by its rows, which bounds the sets of an attribute.
const RARE: usize = 64;

pub struct Matcher<'a> {
    attributes: &'a [Attribute],
    classes: &'a Classes,
    layout: Layout,
    /// Each is made when a side first has that attribute.
    values: Vec<OnceLock<FxHashMap<u32, Value>>>,
}

#[derive(Default)]
struct Value {
    rows: Classes,
    set: OnceLock<Vec<Block>>,
}

fn size(classes: &Classes) -> usize {
    classes.iter().map(Vec::len).sum()
}

impl<'a> Matcher<'a> {
    pub fn new(attributes: &'a [Attribute], classes: &'a Classes) -> Self {
        let values = attributes.iter().map(|_| OnceLock::new()).collect();
        Self { attributes, classes, layout: Layout::of(classes), values }
    }

    /// All the rows, matched or not.
    pub fn size(&self) -> usize {
        size(self.classes)
    }

    /// How many rows of each class have all the items.
    pub fn count(&self, items: &[Item]) -> [u32; 3] {
        let Some(rarest) = self.rarest(items) else { return [0; 3] };
        if items.len() < 2 || size(rarest) * RARE < self.size() {
            return rarest.each_ref().map(|rows| rows.iter().filter(|&&row| self.matches(row, items)).count() as u32);
        }
        let sets: Vec<&[Block]> = items.iter().filter_map(|&item| self.set(item)).collect();
        let mut rows = sets[0].to_vec();
        dispatch(
            #[inline(always)]
            || {
                for set in &sets[1..] {
                    bits::intersect(&mut rows, set);
                }
                let class = |class| &rows[self.layout.class(class)];
                [bits::count(class(0)), bits::count(class(1)), bits::count(class(2))]
            },
        )
    }

    /// The rows that have all the items.
    pub fn rows(&self, items: &[Item]) -> impl Iterator<Item = u32> {
        self.rarest(items).into_iter().flatten().flatten().copied().filter(|&row| self.matches(row, items))
    }

    pub fn matches(&self, row: u32, items: &[Item]) -> bool {
        items.iter().all(|item| self.attributes[item.attribute as usize].codes[row as usize] == item.value)
    }

    /// The rows of the item that has the fewest; `None` if one has none.
    fn rarest(&self, items: &[Item]) -> Option<&Classes> {
        items.iter().try_fold(self.classes, |rarest, &item| {
            self.value(item).map(|value| if size(&value.rows) < size(rarest) { &value.rows } else { rarest })
        })
    }

    fn value(&self, item: Item) -> Option<&Value> {
        let index = || {
            let (mut values, codes) =
                (FxHashMap::<u32, Value>::default(), &self.attributes[item.attribute as usize].codes);
            for (class, rows) in self.classes.iter().enumerate() {
                rows.iter().for_each(|&row| values.entry(codes[row as usize]).or_default().rows[class].push(row));
            }
            values
        };
        self.values[item.attribute as usize].get_or_init(index).get(&item.value)
    }

    fn set(&self, item: Item) -> Option<&[Block]> {
        let make = || self.layout.sets(self.classes, 1, |row| u32::from(!self.matches(row, &[item])));
        Some(&self.value(item)?.set.get_or_init(make)[..self.layout.blocks()])
    }
}
