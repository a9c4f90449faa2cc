//! Rows as the kernel sees them: gaps filled, numbers scaled, eight rows to a block.
//!
//! A nominal column with more than two levels stands for one indicator for each level. It is kept as its code, as the
//! product of two rows' indicators is just whether the codes agree.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::lanes::{LANES, Lanes};
use crate::methods::data::{Feature, MISSING};
use crate::methods::{fill, vectors};

/// Values are clipped here, so that no sum of squares overflows.
const LARGEST: f64 = 1e100;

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
    columns: usize,
    /// The columns that hold codes, ascending.
    coded: Vec<usize>,
    /// For each block, half the squared lengths and then the columns. Spare lanes repeat the last row.
    lanes: Vec<Lanes>,
}

/// Eight rows of [`Points`].
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub half_norms: &'a Lanes,
    pub columns: &'a [Lanes],
    pub coded: &'a [usize],
}

impl Points {
    /// Becomes `rows` of the features at `columns`, each of which has one of the `codings`.
    pub fn encode(&mut self, features: &[Feature], columns: &[u32], codings: &[Coding], rows: &[u32]) {
        self.coded.clear();
        self.coded.extend((0..codings.len()).filter(|&column| codings[column].width > 1));
        let stride = self.resize(rows.len(), columns.len());
        for (&column, at) in columns.iter().zip(1..) {
            let targets = self.lanes.chunks_exact_mut(stride).map(|block| &mut block[at]);
            match &features[column as usize] {
                Feature::Numeric(values) => gather(targets, rows, |row| values[row]),
                Feature::Nominal { codes, .. } => {
                    let fill = codings[at - 1].fill as u32;
                    gather(targets, rows, |row| if codes[row] == MISSING { fill } else { codes[row] }.into());
                }
            }
        }
        dispatch!(vectors::level(), simd => self.finish(simd, codings));
    }

    #[inline(always)]
    fn finish<S: Simd>(&mut self, simd: S, codings: &[Coding]) {
        for block in self.lanes.chunks_exact_mut(codings.len() + 1) {
            let mut norms = f64x8::splat(simd, 0.0);
            for (lanes, coding) in block[1..].iter_mut().zip(codings) {
                if coding.width > 1 {
                    norms += 1.0;
                    continue;
                }
                let raw = lanes.load(simd);
                let filled = raw.is_nan().select(f64x8::splat(simd, coding.fill), raw);
                let values = ((filled * 0.5 - coding.shift) / coding.divisor).max(-LARGEST).min(LARGEST);
                norms += values * values;
                lanes.store(values);
            }
            block[0].store(norms * 0.5);
        }
    }

    /// Becomes these rows of `source`.
    pub fn copy(&mut self, source: &Self, rows: &[u32]) {
        self.coded.clone_from(&source.coded);
        let stride = self.resize(rows.len(), source.columns);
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

    /// Returns the length of a block.
    fn resize(&mut self, rows: usize, columns: usize) -> usize {
        (self.rows, self.columns) = (rows, columns);
        self.lanes.resize(self.blocks() * (self.columns() + 1), Lanes::default());
        self.columns() + 1
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn blocks(&self) -> usize {
        self.rows.div_ceil(LANES)
    }

    #[inline(always)]
    pub fn block(&self, index: usize) -> Block<'_> {
        let stride = self.columns() + 1;
        let lanes = &self.lanes[index * stride..][..stride];
        Block { half_norms: &lanes[0], columns: &lanes[1..], coded: &self.coded }
    }
}

#[inline(always)]
fn gather<'a>(targets: impl Iterator<Item = &'a mut Lanes>, rows: &[u32], value: impl Fn(usize) -> f64) {
    let (whole, rest) = rows.as_chunks::<LANES>();
    let mut last = [rest.last().copied().unwrap_or(0); LANES];
    last[..rest.len()].copy_from_slice(rest);
    for (target, rows) in targets.zip(whole.iter().chain([&last])) {
        for (target, &row) in target.0.iter_mut().zip(rows) {
            *target = value(row as usize);
        }
    }
}
