//! Sends the rows to be predicted down a tree together, which takes far fewer unpredictable branches than one by one.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::room;
use crate::methods::data::{Feature, MISSING};

/// How many rows to send at once, so that their batches stay in the cache.
pub const CHUNK: usize = 1024;

/// Up to here a pass for each branch is quicker than counting first.
const FEW_BRANCHES: usize = 8;

/// The rows that have reached a node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Batch {
    start: usize,
    len: usize,
}

impl Batch {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.start..self.start + self.len
    }
}

/// A branch that training rows took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Branch {
    pub level: u32,
    /// Its part of the node's training weight, which is its part of a row that lacks the value.
    pub share: f64,
}

#[derive(Clone, Copy, Default)]
struct Traveller {
    row: u32,
    /// Its place in the output.
    slot: u32,
    weight: f64,
}

/// The batches of the nodes on the way down a tree, kept as a stack.
#[derive(Default)]
pub struct Router {
    travellers: Vec<Traveller>,
    top: usize,
    pub batches: Vec<Batch>,
    /// By level, one more than the number of its branch; zero between uses.
    branches: Vec<u32>,
}

/// The batches of a node's branches, and after them the rows whose level has no branch.
pub struct Fork {
    pub first: usize,
    base: usize,
}

impl Router {
    /// Empties the stack, and puts these rows on it, each with its place in the output.
    pub fn start(&mut self, rows: &[u32], slot: impl Fn(u32, u32) -> u32) -> Batch {
        self.batches.clear();
        self.top = rows.len();
        for ((place, &row), traveller) in (0..).zip(rows).zip(room(&mut self.travellers, 0, rows.len())) {
            *traveller = Traveller { row, slot: slot(place, row), weight: 1.0 };
        }
        Batch { start: 0, len: rows.len() }
    }

    /// Divides `batch` among the `branches`. A number takes the first if it is at most `threshold`.
    #[inline(always)]
    pub fn fork(&mut self, batch: Batch, feature: &Feature, threshold: f64, branches: &[Branch]) -> Fork {
        let fork = Fork { first: self.batches.len(), base: self.top };
        match feature {
            Feature::Numeric(values) => self.halve(batch, values, threshold, [branches[0].share, branches[1].share]),
            Feature::Nominal { codes, .. } if branches.len() <= FEW_BRANCHES => self.sift(batch, codes, branches),
            Feature::Nominal { codes, levels } => self.distribute(batch, codes, *levels, branches),
        }
        fork
    }

    /// Pops `fork`, and all above it.
    #[inline(always)]
    pub fn release(&mut self, fork: Fork) {
        self.top = fork.base;
        self.batches.truncate(fork.first);
    }

    /// Adds a leaf's share of each class to the `probabilities` of its rows.
    #[inline(always)]
    pub fn settle(&self, batch: Batch, shares: &[(u32, f64)], classes: usize, probabilities: &mut [f64]) {
        for &(class, share) in shares {
            for traveller in &self.travellers[batch.range()] {
                probabilities[traveller.slot as usize * classes + class as usize] += traveller.weight * share;
            }
        }
    }

    #[inline(always)]
    fn halve(&mut self, batch: Batch, values: &[f64], threshold: f64, shares: [f64; 2]) {
        room(&mut self.travellers, self.top, 2 * batch.len);
        let (stack, free) = self.travellers.split_at_mut(self.top);
        let (lows, highs) = free.split_at_mut(batch.len);
        let (mut low, mut high) = (0, 0);
        for &traveller in &stack[batch.range()] {
            let value = values[traveller.row as usize];
            (lows[low], highs[high]) = (traveller, traveller);
            if value.is_nan() {
                (lows[low].weight, highs[high].weight) = (traveller.weight * shares[0], traveller.weight * shares[1]);
                (low, high) = (low + 1, high + 1);
            }
            low += usize::from(value <= threshold);
            high += usize::from(value > threshold);
        }
        let batches = [Batch { start: self.top, len: low }, Batch { start: self.top + batch.len, len: high }];
        self.batches.extend([batches[0], batches[1], Batch::default()]);
        self.top += batch.len + high;
    }

    #[inline(always)]
    fn sift(&mut self, batch: Batch, codes: &[u32], branches: &[Branch]) {
        let mut placed = 0;
        for &Branch { level, share } in branches {
            self.keep(
                batch,
                #[inline(always)]
                |traveller| {
                    let code = codes[traveller.row as usize];
                    placed += select_unpredictable(code == MISSING, 1, branches.len() * usize::from(code == level));
                    ((code == level) | (code == MISSING), select_unpredictable(code == MISSING, share, 1.0))
                },
            );
        }
        if placed == branches.len() * batch.len {
            return self.batches.push(Batch::default());
        }
        self.keep(batch, |traveller| {
            let code = codes[traveller.row as usize];
            (code != MISSING && branches.iter().all(|branch| branch.level != code), 1.0)
        });
    }

    /// Pushes a batch of the rows that `take` wants, and scales their weights as it says.
    #[inline(always)]
    fn keep(&mut self, batch: Batch, mut take: impl FnMut(Traveller) -> (bool, f64)) {
        room(&mut self.travellers, self.top, batch.len);
        let ((stack, free), mut len) = (self.travellers.split_at_mut(self.top), 0);
        for &traveller in &stack[batch.range()] {
            let (is_taken, share) = take(traveller);
            free[len] = Traveller { weight: traveller.weight * share, ..traveller };
            len += usize::from(is_taken);
        }
        self.batches.push(Batch { start: self.top, len });
        self.top += len;
    }

    fn distribute(&mut self, batch: Batch, codes: &[u32], levels: usize, branches: &[Branch]) {
        let (first, count) = (self.batches.len(), branches.len());
        let numbers = room(&mut self.branches, 0, levels + 1);
        (1..).zip(branches).for_each(|(number, branch)| numbers[branch.level as usize] = number);
        // The rows that lack the value gather in one more batch, and are copied from there.
        numbers[levels] = count as u32 + 2;
        let number = |traveller: &Traveller| {
            let number = numbers[levels.min(codes[traveller.row as usize] as usize)] as usize;
            select_unpredictable(number == 0, count, number.wrapping_sub(1))
        };
        self.batches.resize(first + count + 2, Batch::default());
        let batches = &mut self.batches[first..];
        self.travellers[batch.range()].iter().for_each(|traveller| batches[number(traveller)].len += 1);
        let (base, missing) = (self.top, batches[count + 1].len);
        for (index, batch) in batches.iter_mut().enumerate() {
            batch.start = self.top;
            self.top += std::mem::take(&mut batch.len) + if index < count { missing } else { 0 };
        }
        room(&mut self.travellers, base, self.top - base);
        let mut put = |travellers: &mut [Traveller], index: usize, traveller| {
            travellers[batches[index].start + batches[index].len] = traveller;
            batches[index].len += 1;
        };
        for from in batch.range() {
            let traveller = self.travellers[from];
            put(&mut self.travellers, number(&traveller), traveller);
        }
        for from in self.top - missing..self.top {
            let traveller = self.travellers[from];
            for (index, branch) in branches.iter().enumerate() {
                put(&mut self.travellers, index, Traveller { weight: traveller.weight * branch.share, ..traveller });
            }
        }
        branches.iter().for_each(|branch| numbers[branch.level as usize] = 0);
        numbers[levels] = 0;
    }
}
