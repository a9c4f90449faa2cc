//! Ranks in which rounding error breaks no tie: 0.768 - 0.763 ties with 0.599 - 0.594.

/// Values tie if they differ by at most this share of the numbers that they were computed from.
const ROUNDING: f64 = 1e-14;

/// A computed value, and the magnitude of what it was computed from.
#[derive(Clone, Copy, Debug)]
pub struct Computed {
    pub value: f64,
    pub scale: f64,
}

impl Computed {
    pub fn new(value: f64) -> Self {
        Self { value, scale: value.abs() }
    }

    pub fn is_zero(&self) -> bool {
        self.value.abs() <= ROUNDING * self.scale
    }

    fn ties_with(&self, other: &Self) -> bool {
        Self { value: self.value - other.value, scale: self.scale.max(other.scale) }.is_zero()
    }
}

pub struct Ranks {
    /// Twice each value's rank, so that the mean rank of a tie is whole. The smallest value has rank 1.
    pub doubled: Vec<u64>,
    /// The sum of t^3 - t over the groups of t tied values.
    pub ties: f64,
}

impl Ranks {
    pub fn of(values: &[Computed]) -> Self {
        let mut order: Vec<(Computed, usize)> = values.iter().copied().zip(0..).collect();
        order.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
        let mut ranks = Self { doubled: vec![0; values.len()], ties: 0.0 };
        let mut below = 0;
        for tied in order.chunk_by(|a, b| a.0.ties_with(&b.0)) {
            let size = tied.len() as u64;
            tied.iter().for_each(|&(_, at)| ranks.doubled[at] = 2 * below + size + 1);
            ranks.ties += size as f64 * (size * size - 1) as f64;
            below += size;
        }
        ranks
    }

    /// The largest value has rank 1.
    pub fn descending(values: impl IntoIterator<Item = f64>) -> Self {
        Self::of(&values.into_iter().map(|value| Computed::new(-value)).collect::<Vec<_>>())
    }
}
