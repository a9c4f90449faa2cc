//! A set of columns.

use serde::{Deserialize, Serialize};

/// One bit for each column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Subset {
    words: Box<[u64]>,
}

impl Subset {
    pub fn empty(columns: usize) -> Self {
        Self { words: vec![0; columns.div_ceil(64)].into() }
    }

    pub fn full(columns: usize) -> Self {
        Self::of(columns, 0..columns as u32)
    }

    pub fn of(columns: usize, members: impl IntoIterator<Item = u32>) -> Self {
        let mut subset = Self::empty(columns);
        members.into_iter().for_each(|column| subset.set(column, true));
        subset
    }

    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    pub fn contains(&self, column: u32) -> bool {
        self.words[column as usize / 64] >> (column % 64) & 1 == 1
    }

    pub fn set(&mut self, column: u32, member: bool) {
        let word = &mut self.words[column as usize / 64];
        *word = *word & !(1 << (column % 64)) | u64::from(member) << (column % 64);
    }

    pub fn flip(&mut self, column: u32) {
        self.words[column as usize / 64] ^= 1 << (column % 64);
    }

    pub fn flipped(&self, column: u32) -> Self {
        let mut subset = self.clone();
        subset.flip(column);
        subset
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        ones(self.words.iter().copied())
    }

    /// The columns that are in only one of the two, ascending.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = u32> {
        ones(self.words.iter().zip(&other.words).map(|(ours, theirs)| ours ^ theirs))
    }

    pub fn add_all(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(ours, theirs)| *ours |= theirs);
    }

    /// Swaps membership with `other` for the columns whose bits `masks` sets, 64 columns to a call.
    pub fn exchange(&mut self, other: &mut Self, mut masks: impl FnMut(usize) -> u64) {
        for (index, (ours, theirs)) in self.words.iter_mut().zip(&mut other.words).enumerate() {
            let moved = (*ours ^ *theirs) & masks(index);
            *ours ^= moved;
            *theirs ^= moved;
        }
    }

    /// Tells the subsets of one table apart in 16 bytes: the bits themselves if they fit, else their BLAKE3 digest.
    pub fn key(&self) -> [u64; 2] {
        match *self.words {
            [] => [0, 0],
            [only] => [only, 0],
            [low, high] => [low, high],
            _ => {
                let digest = blake3::hash(arrow_buffer::ToByteSlice::to_byte_slice(&*self.words));
                let (words, _) = digest.as_bytes().as_chunks();
                [u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1])]
            }
        }
    }
}

fn ones(words: impl Iterator<Item = u64>) -> impl Iterator<Item = u32> {
    words.zip((0..).step_by(64)).flat_map(|(mut word, base): (u64, u32)| {
        std::iter::from_fn(move || {
            let column = (word != 0).then(|| base + word.trailing_zeros());
            word &= word.wrapping_sub(1);
            column
        })
    })
}
