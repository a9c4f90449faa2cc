//! Rows as the kernel sees them: gaps filled, numbers scaled, eight rows to a block.
//!
//! A nominal column stands for indicators: one for each level, or a single one if there are only two. They are packed
//! as bits, so that a dot product is a count of common bits. A column with many levels keeps its code instead, as its
//! share of the product is just whether two codes agree.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::lanes::{LANES, Lanes};
use crate::methods::data::{Feature, MISSING};
use crate::methods::{fill, vectors};

/// Values are clipped here, so that no sum of squares overflows.
const LARGEST: f64 = 1e100;
/// The most levels of a column that is packed as bits.
const PACKED_LEVELS: usize = 32;

/// How one column is prepared, as learned from the training rows.
#[derive(Clone, Copy, Debug)]
pub struct Coding {
    fill: f64,
    /// A value becomes (value / 2 - shift) / divisor. Halving first keeps any range finite.
    shift: f64,
    divisor: f64,
    /// How many columns this one expands to.
    width: u32,
    /// The last of them, from 1, that is not zero in every training row; 0 if there is none.
    last_used: u32,
}

impl Coding {
    pub fn fit(feature: &Feature, train: &[u32], scale: bool) -> Self {
        let unscaled = Self { fill: 0.0, shift: 0.0, divisor: 0.5, width: 1, last_used: 0 };
        match feature {
            Feature::Numeric(values) => {
                let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
                let mut known = fill::known(values, train);
                let (low, high) = known.next().map_or((0.0, 0.0), |first| known.fold((first, first), widen));
                let fill = fill::mean(values, train).clamp(low, high);
                let (shift, divisor) = (low / 2.0, high / 2.0 - low / 2.0);
                match scale {
                    false => Self { fill, last_used: u32::from(low != 0.0 || high != 0.0), ..unscaled },
                    true if divisor > 0.0 => Self { fill, shift, divisor, last_used: 1, ..unscaled },
                    true => Self { fill, divisor: f64::INFINITY, ..unscaled },
                }
            }
            Feature::Nominal { codes, levels } => {
                let known = train.iter().map(|&row| codes[row as usize]).filter(|&code| code != MISSING);
                let (last, fill) = (known.max().unwrap_or(0), fill::mode(codes, *levels, train).into());
                match levels {
                    ..=2 => Self { fill, last_used: last, ..unscaled },
                    _ => Self { fill, width: *levels as u32, last_used: last + 1, ..unscaled },
                }
            }
        }
    }

    /// The position, from 1, of the last expanded column that is not zero in every training row.
    pub fn dimensions<'a>(codings: impl IntoIterator<Item = &'a Self>) -> usize {
        let (mut before, mut dimensions) = (0, 0);
        for coding in codings {
            if coding.last_used > 0 {
                dimensions = before + coding.last_used as usize;
            }
            before += coding.width as usize;
        }
        dimensions
    }
}

#[derive(Clone, Debug, Default)]
pub struct Points {
    rows: usize,
    layout: Layout,
    /// Block after block. Spare lanes repeat the last row.
    lanes: Vec<Lanes>,
}

/// How many of each part of a [`Block`] follow its norms.
#[derive(Clone, Copy, Debug, Default)]
struct Layout {
    numbers: usize,
    words: usize,
    codes: usize,
    /// The bits that are taken in the last word.
    bits: u32,
}

/// Where a column goes within its part of a block.
#[derive(Clone, Copy)]
enum Place {
    Number(usize),
    Bits { word: usize, shift: u32 },
    Code(usize),
}

/// Eight rows of [`Points`].
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// Half the squared lengths.
    pub half_norms: &'a Lanes,
    pub numbers: &'a [Lanes],
    /// Packed indicators, as the bits of floats.
    pub words: &'a [Lanes],
    pub codes: &'a [Lanes],
}

impl Layout {
    fn add(&mut self, feature: &Feature, coding: &Coding) -> Place {
        match *feature {
            Feature::Numeric(_) => {
                self.numbers += 1;
                Place::Number(self.numbers - 1)
            }
            Feature::Nominal { levels: ..=PACKED_LEVELS, .. } => {
                // Staying below the exponent's top bit keeps a word from being a NaN, which a copy might alter.
                if self.words == 0 || self.bits + coding.width > 62 {
                    (self.words, self.bits) = (self.words + 1, 0);
                }
                self.bits += coding.width;
                Place::Bits { word: self.words - 1, shift: self.bits - coding.width }
            }
            Feature::Nominal { .. } => {
                self.codes += 1;
                Place::Code(self.codes - 1)
            }
        }
    }

    fn stride(&self) -> usize {
        1 + self.numbers + self.words + self.codes
    }
}

impl Points {
    /// Becomes `rows` of the features at `columns`, each of which has one of the `codings`.
    pub fn encode(&mut self, features: &[Feature], columns: &[u32], codings: &[Coding], rows: &[u32]) {
        let columns = || columns.iter().map(|&column| &features[column as usize]).zip(codings);
        let (mut layout, mut placed) = (Layout::default(), Layout::default());
        columns().for_each(|(feature, coding)| _ = layout.add(feature, coding));
        self.resize(rows.len(), layout);
        for (feature, coding) in columns() {
            let code = |codes: &[u32], row: usize| if codes[row] == MISSING { coding.fill as u32 } else { codes[row] };
            match (placed.add(feature, coding), feature) {
                (Place::Number(at), Feature::Numeric(values)) => self.gather(1 + at, rows, |row, _| values[row]),
                (Place::Bits { word, shift }, Feature::Nominal { codes, .. }) => {
                    let (earlier, single) = ((1 << shift) - 1, u32::from(coding.width == 1));
                    self.gather(1 + layout.numbers + word, rows, |row, word| {
                        f64::from_bits(word.to_bits() & earlier | 1 << code(codes, row) >> single << shift)
                    });
                }
                (Place::Code(at), Feature::Nominal { codes, .. }) => {
                    self.gather(1 + layout.numbers + layout.words + at, rows, |row, _| code(codes, row).into());
                }
                _ => unreachable!("a column's place follows from its sort"),
            }
        }
        let numeric = columns().filter(|(feature, _)| matches!(feature, Feature::Numeric(_))).map(|(_, coding)| coding);
        dispatch!(vectors::level(), simd => self.finish(simd, numeric));
    }

    /// Sets part `at` of every block, from each row and what was there.
    #[inline(always)]
    fn gather(&mut self, at: usize, rows: &[u32], value: impl Fn(usize, f64) -> f64) {
        let (whole, rest) = rows.as_chunks::<LANES>();
        let mut last = [rest.last().copied().unwrap_or(0); LANES];
        last[..rest.len()].copy_from_slice(rest);
        for (block, rows) in self.lanes.chunks_exact_mut(self.layout.stride()).zip(whole.iter().chain([&last])) {
            for (target, &row) in block[at].0.iter_mut().zip(rows) {
                *target = value(row as usize, *target);
            }
        }
    }

    /// Fills and scales the numbers, and takes the norms.
    #[inline(always)]
    fn finish<'a, S: Simd>(&mut self, simd: S, numeric: impl Iterator<Item = &'a Coding> + Clone) {
        let Layout { numbers, words, codes, .. } = self.layout;
        for block in self.lanes.chunks_exact_mut(self.layout.stride()) {
            let mut norms = f64x8::splat(simd, 0.0);
            for (lanes, coding) in block[1..].iter_mut().zip(numeric.clone()) {
                let raw = lanes.load(simd);
                let filled = raw.is_nan().select(f64x8::splat(simd, coding.fill), raw);
                let values = ((filled * 0.5 - coding.shift) / coding.divisor).max(-LARGEST).min(LARGEST);
                norms += values * values;
                lanes.store(values);
            }
            for word in &block[1 + numbers..][..words] {
                norms += word.load(simd).to_bits().count_ones().to_float::<f64x8<S>>();
            }
            block[0].store((norms + codes as f64) * 0.5);
        }
    }

    /// Becomes these rows of `source`.
    pub fn copy(&mut self, source: &Self, rows: &[u32]) {
        self.resize(rows.len(), source.layout);
        let stride = self.layout.stride();
        for (block, rows) in self.lanes.chunks_exact_mut(stride).zip(rows.chunks(LANES)) {
            for lane in 0..LANES {
                let row = rows[lane.min(rows.len() - 1)] as usize;
                for (target, source) in block.iter_mut().zip(&source.lanes[row / LANES * stride..][..stride]) {
                    target.0[lane] = source.0[row % LANES];
                }
            }
        }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let mut points = Self::default();
        points.copy(self, rows);
        points
    }

    fn resize(&mut self, rows: usize, layout: Layout) {
        (self.rows, self.layout) = (rows, layout);
        self.lanes.resize(self.blocks() * layout.stride(), Lanes::default());
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// About how many operations one kernel value takes, counting a column as one.
    pub fn cost(&self) -> usize {
        self.layout.stride() + 15
    }

    pub fn blocks(&self) -> usize {
        self.rows.div_ceil(LANES)
    }

    #[inline(always)]
    pub fn block(&self, index: usize) -> Block<'_> {
        let lanes = &self.lanes[index * self.layout.stride()..][..self.layout.stride()];
        let (numbers, rest) = lanes[1..].split_at(self.layout.numbers);
        let (words, codes) = rest.split_at(self.layout.words);
        Block { half_norms: &lanes[0], numbers, words, codes }
    }
}
