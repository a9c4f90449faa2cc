//! The few vector operations that the tree kernels are written in.
//!
//! Compilers do not find running sums, compression or table look-ups by themselves, so AVX2 and AVX-512 spell them out.
//! The trait's own bodies define each operation, and serve every other processor.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

use std::array::from_fn;

#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};

pub const LANES: usize = 16;
pub type Floats = [f32; LANES];
pub type Words = [u32; LANES];

pub const PLACES: Floats = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];

/// Evaluates `$body` with `$lanes` bound to the best [`Lanes`] for `$vectors`.
macro_rules! with_lanes {
    ($vectors:expr, |$lanes:ident| $body:expr) => {{
        use $crate::methods::learn::trees::lanes;
        match $vectors {
            #[cfg(target_arch = "x86_64")]
            vectors if let Some($lanes) = lanes::Avx512::new(vectors) => $body,
            #[cfg(target_arch = "x86_64")]
            vectors if let Some($lanes) = lanes::Avx2::new(vectors) => $body,
            _ => {
                let $lanes = lanes::Portable;
                $body
            }
        }
    }};
}
pub(crate) use with_lanes;

/// Evaluates `$body` in a function compiled for the instructions of `$lanes`.
macro_rules! vectorised {
    ($lanes:expr, $body:expr) => {
        $lanes.run(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorised;

#[derive(Clone, Copy)]
pub struct Portable;

impl Lanes for Portable {
    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// In a mask, bit i stands for lane i.
pub trait Lanes: Copy + Send + Sync {
    fn run<R>(self, work: impl FnOnce() -> R) -> R;

    #[inline(always)]
    fn splat(self, x: f32) -> Floats {
        [x; LANES]
    }

    #[inline(always)]
    fn add(self, a: Floats, b: Floats) -> Floats {
        zip(a, b, |a, b| a + b)
    }

    #[inline(always)]
    fn sub(self, a: Floats, b: Floats) -> Floats {
        zip(a, b, |a, b| a - b)
    }

    #[inline(always)]
    fn mul(self, a: Floats, b: Floats) -> Floats {
        zip(a, b, |a, b| a * b)
    }

    #[inline(always)]
    fn min(self, a: Floats, b: Floats) -> Floats {
        zip(a, b, |a, b| if a < b { a } else { b })
    }

    /// The exponent, and the mantissa less 1.
    #[inline(always)]
    fn decompose(self, x: Floats) -> (Floats, Floats) {
        let exponent = zip(x, x, |x, _| ((x.to_bits() >> 23) as i32 - 127) as f32);
        (exponent, zip(x, x, |x, _| f32::from_bits(x.to_bits() & 0x7F_FFFF | 1f32.to_bits()) - 1.0))
    }

    /// `words >> shift & mask`, as numbers.
    #[inline(always)]
    fn field(self, words: Words, shift: u32, mask: u32) -> Floats {
        zip(words, words, |word, _| (word >> shift & mask) as i32 as f32)
    }

    /// `x` where `words & mask == wanted`, and 0 elsewhere.
    #[inline(always)]
    fn keep(self, words: Words, mask: u32, wanted: u32, x: Floats) -> Floats {
        zip(words, x, |word, x| if word & mask == wanted { x } else { 0.0 })
    }

    /// The lanes where `a` and `b` differ in a bit of `mask`.
    #[inline(always)]
    fn differ(self, a: Words, b: Words, mask: u32) -> u16 {
        (0..LANES).fold(0, |lanes, lane| lanes | u32::from((a[lane] ^ b[lane]) & mask != 0) << lane) as u16
    }

    #[inline(always)]
    fn less(self, a: Floats, b: Floats) -> u16 {
        (0..LANES).fold(0, |lanes, lane| lanes | u32::from(a[lane] < b[lane]) << lane) as u16
    }

    #[inline(always)]
    fn select(self, mask: u16, set: Floats, unset: Floats) -> Floats {
        from_fn(|lane| if u32::from(mask) & 1 << lane != 0 { set[lane] } else { unset[lane] })
    }

    /// Adds `x` to the `sums` in the lanes of `mask`.
    #[inline(always)]
    fn add_where(self, mask: u16, sums: [f64; LANES], x: f64) -> [f64; LANES] {
        from_fn(|lane| sums[lane] + if u32::from(mask) & 1 << lane != 0 { x } else { 0.0 })
    }

    /// The order of the additions is open, so only whole numbers get the same bits everywhere.
    #[inline(always)]
    fn running_sum(self, mut x: Floats) -> Floats {
        (1..LANES).for_each(|lane| x[lane] += x[lane - 1]);
        x
    }

    #[inline(always)]
    fn sum(self, x: Floats) -> f32 {
        fold_halves(x, |a, b| a + b)
    }

    #[inline(always)]
    fn least(self, x: Floats) -> f32 {
        fold_halves(x, |a, b| if a < b { a } else { b })
    }

    /// Moves the lanes of `mask` to the front. The others hold anything.
    #[inline(always)]
    fn compress(self, mask: u16, x: Floats) -> Floats {
        let mut packed = x;
        ones(mask.into()).zip(&mut packed).for_each(|(lane, slot)| *slot = x[lane % LANES]);
        packed
    }

    /// The whole numbers below 64 as words. Any other lane gets any word.
    #[inline(always)]
    fn whole(self, x: Floats) -> Words {
        from_fn(|lane| (x[lane] + ROUNDER).to_bits())
    }

    /// `table[(words >> shift) % N]`, where `N` is 32 or 64.
    #[inline(always)]
    fn look_up<const N: usize>(self, table: &[f32; 64], words: Words, shift: u32) -> Floats {
        zip(words, words, |word, _| table[(word >> shift) as usize % N])
    }

    /// `words >> shift & mask`, in byte number `words >> byte_shift & 3` and added to the top byte too. A `mask` of 0
    /// stands for a field of 1.
    #[inline(always)]
    fn spread(self, words: Words, shift: u32, mask: u32, byte_shift: u32) -> Words {
        let field = |word: u32| word >> shift & mask | u32::from(mask == 0);
        from_fn(|lane| {
            (field(words[lane]) << 24).wrapping_add(field(words[lane]) << (8 * (words[lane] >> byte_shift & 3)))
        })
    }

    /// The running sums of `words`, going on from the last lane of `earlier`, and what each lacks of `total`.
    #[inline(always)]
    fn count_on(self, mut words: Words, earlier: Words, total: u32) -> [Words; 2] {
        words[0] = words[0].wrapping_add(earlier[LANES - 1]);
        (1..LANES).for_each(|lane| words[lane] = words[lane].wrapping_add(words[lane - 1]));
        [words, from_fn(|lane| total.wrapping_sub(words[lane]))]
    }

    /// `table[words % N]`, where `N` is a power of two.
    #[inline(always)]
    fn gather<const N: usize>(self, table: &[f32; N], words: Words) -> Floats {
        zip(words, words, |word, _| table[word as usize % N])
    }

    /// Copies the words of `source` whose row, `word & rows`, is a bit of `members`, and counts them. `into` needs
    /// room for a vector more than the source. `weights` has four bits for each row, which go just above the row.
    #[inline(always)]
    fn filter(self, source: &[u32], rows: u32, members: &[u64], weights: Option<&[u64]>, into: &mut [u32]) -> usize {
        let mut len = 0;
        for &word in source {
            into[len] = word;
            len += (members[(word & rows) as usize / 64] >> (word % 64) & 1) as usize;
        }
        if let Some(weights) = weights {
            for word in &mut into[..len] {
                *word += (weights[(*word & rows) as usize / 16] >> (*word % 16 * 4) & 15) as u32 * (rows + 1);
            }
        }
        len
    }

    /// A bit for each of the `ranks` that is in `start..start + len`.
    #[inline(always)]
    fn within(self, ranks: &[u16; 64], start: u16, len: u16) -> u64 {
        let flags: [u8; 64] = from_fn(|lane| u8::from(ranks[lane].wrapping_sub(start) < len));
        // The product lines up eight flags in its top byte.
        let pack =
            |byte| (u64::from_le_bytes(flags.as_chunks().0[byte]).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        u64::from_le_bytes(from_fn(pack))
    }
}

/// Adding this leaves a small whole number in the last bits of a float.
const ROUNDER: f32 = (1 << 23) as f32;

#[inline(always)]
fn zip<A: Copy, B: Copy>(a: [A; LANES], b: [B; LANES], combine: impl Fn(A, B) -> f32) -> Floats {
    let mut lanes = [0.0; LANES];
    (0..LANES).for_each(|lane| lanes[lane] = combine(a[lane], b[lane]));
    lanes
}

#[inline(always)]
fn fold_halves(mut x: Floats, combine: impl Fn(f32, f32) -> f32) -> f32 {
    for half in [8, 4, 2, 1] {
        (0..half).for_each(|lane| x[lane] = combine(x[lane], x[lane + half]));
    }
    x[0]
}

/// The places of the set bits, rising.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

/// The mask of the lanes from `start` on that come before `end`.
#[inline(always)]
pub fn before(start: usize, end: usize) -> u16 {
    ((1u32 << end.saturating_sub(start).min(LANES)) - 1) as u16
}

/// The vector at `start`.
#[inline(always)]
pub fn load<T: Copy>(items: &[T], start: usize) -> [T; LANES] {
    *items[start..].first_chunk().expect("a list has a vector of slack")
}
