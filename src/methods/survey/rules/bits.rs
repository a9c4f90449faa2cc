//! Sets of rows as bits. Each class starts a new block, so a count by class is the population of a range of blocks.

use std::ops::Range;

use super::Classes;

pub type Block = [u64; 8];
pub const EMPTY: Block = [0; 8];
const BLOCK_ROWS: usize = 512;

/// Where the rows of each class lie in a set.
pub struct Layout([usize; 4]);

impl Layout {
    pub fn of(classes: &Classes) -> Self {
        let [a, b, c] = classes.each_ref().map(|rows| rows.len().div_ceil(BLOCK_ROWS));
        Self([0, a, a + b, a + b + c])
    }

    pub fn blocks(&self) -> usize {
        self.0[3]
    }

    pub fn class(&self, class: usize) -> Range<usize> {
        self.0[class]..self.0[class + 1]
    }

    /// Sets end to end: one for each of the `levels`, and a last one for any other code.
    pub fn sets(&self, classes: &Classes, levels: usize, code: impl Fn(u32) -> u32) -> Vec<Block> {
        let mut sets = vec![EMPTY; (levels + 1) * self.blocks()];
        let (words, stride) = (sets.as_flattened_mut(), self.blocks() * EMPTY.len());
        for (class, rows) in classes.iter().enumerate() {
            for (word, rows) in (self.0[class] * EMPTY.len()..).zip(rows.chunks(64)) {
                for (bit, &row) in rows.iter().enumerate() {
                    words[(code(row) as usize).min(levels) * stride + word] |= 1 << bit;
                }
            }
        }
        sets
    }
}

#[inline(always)]
pub fn intersect(set: &mut [Block], other: &[Block]) {
    set.as_flattened_mut().iter_mut().zip(other.as_flattened()).for_each(|(word, mask)| *word &= mask);
}

#[inline(always)]
pub fn count_both(a: &[Block], b: &[Block]) -> u32 {
    let both = a.as_flattened().iter().zip(b.as_flattened()).map(|(a, b)| u64::from((a & b).count_ones()));
    both.sum::<u64>() as u32
}

#[inline(always)]
pub fn count(set: &[Block]) -> u32 {
    count_both(set, set)
}
