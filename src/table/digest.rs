//! A table's identity. Locks record it, so its definition never changes.
//!
//! It covers what a reader of the table can observe and nothing of how it lies in memory: every NaN is one value,
//! and what is stored under a missing cell does not count.

use arrow_array::Array;
use arrow_buffer::NullBuffer;
use rayon::prelude::*;

use super::{Column, Role, Table, Values};
use crate::base::{Digest, Hasher};

impl Table {
    /// Covers the values, names, types, roles, level order, held-out marks and row numbers.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("labbook table 1");
        hasher.number(self.rows as u64).number(self.columns.len() as u64);
        let columns: Vec<Digest> =
            self.columns.par_iter().with_min_len(self.columns_per_job()).map(Column::digest).collect();
        for column in &columns {
            hasher.digest(column);
        }
        hasher.number(self.held_out.is_some().into()).number(self.row_numbers.is_some().into());
        if let Some(marks) = &self.held_out {
            hasher.digest(&of_bits(marks));
        }
        if let Some(numbers) = &self.row_numbers {
            hasher.digest(&of_items(numbers, |_, number| number.to_le_bytes()));
        }
        hasher.finish()
    }
}

impl Column {
    fn digest(&self) -> Digest {
        let role = match self.role {
            None => "",
            Some(Role::Target) => "target",
            Some(Role::Client) => "client",
            Some(Role::Aside) => "aside",
        };
        let mut hasher = Hasher::new("column");
        hasher.bytes(&self.name).bytes(role);
        match &self.values {
            Values::Number(values) => {
                const NAN: u64 = 0x7FF8_0000_0000_0000;
                let bits = |_, value: f64| if value.is_nan() { NAN } else { value.to_bits() }.to_le_bytes();
                hasher.bytes("number").digest(&of_items(values, bits));
            }
            Values::Integer(values) => {
                let digest = match gaps(hasher.bytes("integer"), values) {
                    None => of_items(values.values(), |_, value| value.to_le_bytes()),
                    Some(known) => {
                        of_items(values.values(), |row, value| (value * i64::from(known.is_valid(row))).to_le_bytes())
                    }
                };
                hasher.digest(&digest);
            }
            Values::Boolean(values) => {
                let known = gaps(hasher.bytes("boolean"), values);
                let bits = known.map_or_else(|| values.values().clone(), |known| values.values() & known.inner());
                hasher.digest(&of_bits(&bits));
            }
            Values::Category { codes, levels } => {
                hasher.bytes("category").digest(&of_texts(levels.iter().map(String::as_str)));
                hasher.digest(&of_items(codes, |_, code| code.to_le_bytes()));
            }
            Values::Text(values) => {
                gaps(hasher.bytes("text"), values);
                hasher.digest(&of_texts(values.iter().flatten()));
            }
        }
        hasher.finish()
    }
}

/// Hashes which cells are missing, and returns that if any is.
fn gaps<'a>(hasher: &mut Hasher, values: &'a dyn Array) -> Option<&'a NullBuffer> {
    let known = values.nulls().filter(|known| known.null_count() > 0);
    hasher.number(values.null_count() as u64);
    if let Some(known) = known {
        hasher.digest(&of_bits(known.inner()));
    }
    known
}

/// BLAKE3 uses its widest vectors only on long pieces.
const PIECE: usize = 1 << 16;

fn of_items<T: Copy, const N: usize>(items: &[T], bytes: impl Fn(usize, T) -> [u8; N]) -> Digest {
    let mut hasher = blake3::Hasher::new();
    let mut buffer = Vec::new();
    for (piece, start) in items.chunks(PIECE / N).zip((0..).step_by(PIECE / N)) {
        buffer.clear();
        buffer.extend(piece.iter().enumerate().map(|(at, &item)| bytes(start + at, item)));
        hasher.update(buffer.as_flattened());
    }
    hasher.finalize().into()
}

fn of_bits(bits: &arrow_buffer::BooleanBuffer) -> Digest {
    of_items(&bits.bit_chunks().iter_padded().collect::<Vec<u64>>(), |_, word| word.to_le_bytes())
}

fn of_texts<'a>(texts: impl Iterator<Item = &'a str>) -> Digest {
    let mut hasher = blake3::Hasher::new();
    let mut buffer = Vec::new();
    for text in texts {
        buffer.extend_from_slice(text.as_bytes());
        // UTF-8 never holds this byte, so it ends a text.
        buffer.push(0xFF);
        if buffer.len() >= PIECE {
            hasher.update(&buffer);
            buffer.clear();
        }
    }
    hasher.update(&buffer).finalize().into()
}
