//! The random choices of a forest.

use crate::methods::data::Feature;
use crate::methods::learn::trees::lanes::{LANES, Words};
use crate::methods::random::mix;

/// The most times that a row counts in one sample. A row is drawn more often once in 10^13 samples.
pub const MAX_WEIGHT: u8 = 15;

/// How often each of `rows` rows is drawn into the bootstrap sample of the tree with this `key`.
pub fn bootstrap(key: u64, rows: usize) -> Vec<u8> {
    let mut weights = vec![0; rows];
    for draw in 0..rows as u64 {
        let weight = &mut weights[((u128::from(mix(!key, draw)) * rows as u128) >> 64) as usize];
        *weight = MAX_WEIGHT.min(*weight + 1);
    }
    weights
}

/// The key of a branch. That of a root is `mix(seed, tree)`.
#[inline(always)]
pub fn branch_key(key: u64, level: u32) -> u64 {
    let product = u128::from(key ^ 0x9E37_79B9_7F4A_7C15u64.wrapping_mul(u64::from(level) + 1)) * 0xBF58_476D_1CE4_E5B9;
    product as u64 ^ (product >> 64) as u64
}

/// Names a column by its training values. A column is then drawn at the same nodes whichever others are there, so
/// neighbouring subsets grow alike and a wrapper compares them with less noise.
pub fn column_name(feature: &Feature, rows: &[u32]) -> u32 {
    let add = |hash: u64, bits: u64| (hash.rotate_left(23) ^ bits).wrapping_mul(0x94D0_49BB_1331_11EB);
    let hash = match feature {
        Feature::Numeric(values) => {
            let values = rows.iter().map(|&row| values[row as usize]);
            values.map(|value| if value.is_nan() { 1 } else { (value + 0.0).to_bits() }).fold(1, add)
        }
        Feature::Nominal { codes, .. } => rows.iter().map(|&row| codes[row as usize].into()).fold(2, add),
    };
    mix(hash, 0) as u32
}

/// Draws a node's columns without replacement, in the order of a hash of the node and the column's name.
#[derive(Default)]
pub struct Urn {
    /// Names and numbers of the columns. Copies of the last one fill the last vector.
    columns: Vec<[Words; 2]>,
    count: usize,
    /// A hash in the high bits and a scrambled number in the low ones, so that all columns differ.
    tickets: Vec<Words>,
    numbers: u32,
    scramble: u32,
    next: u32,
}

impl Urn {
    pub fn load(&mut self, names: &[u32]) {
        (self.count, self.numbers) = (names.len(), (names.len() as u32).next_power_of_two() - 1);
        self.columns.clear();
        self.columns.extend((0..names.len()).step_by(LANES).map(|start| {
            let numbers: Words = std::array::from_fn(|lane| (start + lane).min(names.len() - 1) as u32);
            [numbers.map(|number| names[number as usize]), numbers]
        }));
        self.tickets.resize(self.columns.len(), [0; LANES]);
    }

    #[inline(always)]
    pub fn fill(&mut self, key: u64) {
        let (salt, mask, scramble) = (key as u32, !self.numbers, (key >> 32) as u32 & self.numbers);
        for (tickets, &[mut names, numbers]) in self.tickets.iter_mut().zip(&self.columns) {
            for (name, number) in names.iter_mut().zip(numbers) {
                let hash = (*name ^ salt).wrapping_mul(0x85EB_CA6B);
                *name = (hash ^ hash >> 15).wrapping_mul(0xC2B2_AE35) & mask | number ^ scramble;
            }
            // Keeps the compiler from putting lanes across the vectors.
            *std::hint::black_box(tickets) = names;
        }
        (self.scramble, self.next) = (scramble, 0);
    }

    /// The column after the first `drawn`. A search finds each of the first few, and one sort the rest.
    #[inline(always)]
    pub fn draw(&mut self, drawn: usize) -> usize {
        const FEW: usize = 32;
        let (next, tickets) = (self.next, self.tickets.as_flattened_mut());
        if drawn == FEW {
            tickets[..self.count].sort_unstable();
        }
        let ticket = if drawn < FEW {
            let mut least = u32::MAX;
            for tickets in &self.tickets {
                least = least.min(
                    std::hint::black_box(tickets)
                        .iter()
                        .fold(u32::MAX, |least, ticket| least.min(ticket.wrapping_sub(next))),
                );
            }
            least + next
        } else {
            tickets[drawn]
        };
        self.next = ticket.wrapping_add(1);
        (ticket & self.numbers ^ self.scramble) as usize
    }
}

/// Deals the rows that lack a split's value to its branches, in proportion to the branches' known weights.
pub struct Dealer {
    state: u32,
}

impl Dealer {
    pub fn new(key: u64) -> Self {
        Self { state: (key >> 16) as u32 }
    }

    /// The next row's branch. `ends` holds the known weight up to the end of each branch.
    #[inline(always)]
    pub fn deal(&mut self, ends: &[f32]) -> usize {
        // Steps of the golden ratio spread any run of rows evenly.
        self.state = self.state.wrapping_add(0x9E37_79B9);
        let (known, ends) = ends.split_last().expect("a split has branches");
        let point = (self.state >> 8) as f32 / (1 << 24) as f32 * known;
        ends.partition_point(|&end| end <= point)
    }
}
