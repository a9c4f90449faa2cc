//! [`Lanes`] in AVX2, as two halves of eight.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Floats, LANES, Lanes, ROUNDER, Words};
use crate::methods::vectors::Vectors;

const HALF: usize = LANES / 2;

/// Proof that the processor has the instructions, on which every `unsafe` block here rests.
#[derive(Clone, Copy)]
pub struct Avx2(());

/// A table of words, and its first eight in registers.
type Table<'a> = (&'a [u64], [__m256i; 2]);

/// For each mask, the places of its set bits.
static PLACES_OF: [[u8; HALF]; 256] = {
    let (mut table, mut at) = ([[0; HALF]; 256], 0);
    while at < 256 * HALF {
        let (mask, bit) = (at / HALF, at % HALF);
        table[mask][(mask & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
        at += 1;
    }
    table
};

/// `$body` on the low halves of the arguments, then on their high halves.
macro_rules! by_halves {
    ($($name:ident $(= $halves:expr)?),+ => $body:expr) => {{
        $($(let $name = $halves;)?)+
        unsafe { [{ $(let $name = $name[0];)+ $body }, { $(let $name = $name[1];)+ $body }] }
    }};
}

impl Avx2 {
    #[inline]
    pub fn new(vectors: Vectors) -> Option<Self> {
        (vectors.name() == "avx2").then_some(Self(()))
    }

    #[inline(always)]
    fn all(self, word: u32) -> __m256i {
        unsafe { _mm256_set1_epi32(word as i32) }
    }

    /// All ones in the lanes of `mask`.
    #[inline(always)]
    fn widened(self, mask: u16) -> [__m256i; 2] {
        let bits = epi(const { [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768] });
        by_halves!(bits => _mm256_cmpeq_epi32(_mm256_and_si256(self.all(mask.into()), bits), bits))
    }

    #[inline(always)]
    fn signs(self, [low, high]: [__m256; 2]) -> u16 {
        unsafe { (_mm256_movemask_ps(low) | _mm256_movemask_ps(high) << HALF) as u16 }
    }

    /// The second table's lane where the `bit` of an index is set, and else the first's.
    #[inline(always)]
    fn by_bit(self, indices: __m256i, bit: u32, unset: __m256, set: __m256) -> __m256 {
        unsafe { _mm256_blendv_ps(unset, set, _mm256_castsi256_ps(_mm256_sllv_epi32(indices, self.all(31 - bit)))) }
    }

    /// The first 32 of `table`, by the last five bits of each index.
    #[inline(always)]
    fn among_32(self, table: &[__m256], indices: __m256i) -> __m256 {
        unsafe {
            let low = self.by_bit(
                indices,
                3,
                _mm256_permutevar8x32_ps(table[0], indices),
                _mm256_permutevar8x32_ps(table[1], indices),
            );
            let high = self.by_bit(
                indices,
                3,
                _mm256_permutevar8x32_ps(table[2], indices),
                _mm256_permutevar8x32_ps(table[3], indices),
            );
            self.by_bit(indices, 4, low, high)
        }
    }

    #[inline(always)]
    fn table(self, table: &[u64]) -> Table<'_> {
        let present = self.widened(super::before(0, 2 * table.len()));
        let starts = [table.as_ptr(), table.as_ptr().wrapping_add(4)];
        // SAFETY: the loads are masked to the table's length.
        (table, by_halves!(present, start = starts => _mm256_maskload_epi32(start.cast(), present)))
    }

    /// For each index, that 32-bit half of a word of the table. An index past the end gets any value.
    #[inline(always)]
    fn halves(self, (table, [low, high]): Table, indices: __m256i) -> __m256i {
        // SAFETY: the gather's indices are held within the table.
        unsafe {
            if table.len() <= HALF {
                let (low, high) =
                    (_mm256_permutevar8x32_epi32(low, indices), _mm256_permutevar8x32_epi32(high, indices));
                return _mm256_castps_si256(self.by_bit(
                    indices,
                    3,
                    _mm256_castsi256_ps(low),
                    _mm256_castsi256_ps(high),
                ));
            }
            let last = self.all(2 * table.len().min(1 << 20) as u32 - 1);
            _mm256_i32gather_epi32::<4>(table.as_ptr().cast(), _mm256_min_epu32(indices, last))
        }
    }

    /// Stores the `present` ones of `words` whose row is a member at `into`, which must have room for them all.
    #[inline(always)]
    unsafe fn sift(self, words: __m256i, present: u8, rows: u32, members: Table, into: *mut u32) -> usize {
        unsafe {
            let halves = self.halves(members, _mm256_srli_epi32::<5>(_mm256_and_si256(words, self.all(rows))));
            let signs = _mm256_sllv_epi32(halves, _mm256_andnot_si256(words, self.all(31)));
            let kept = _mm256_movemask_ps(_mm256_castsi256_ps(signs)) as u8 & present;
            let places = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(PLACES_OF[usize::from(kept)])));
            _mm256_storeu_si256(into.cast(), _mm256_permutevar8x32_epi32(words, places));
            kept.count_ones() as usize
        }
    }

    /// The running sums of sixteen lanes, whose numbers are added by `add`.
    #[inline(always)]
    fn running(self, x: [__m256i; 2], add: impl Fn(__m256i, __m256i) -> __m256i) -> [__m256i; 2] {
        let [low, high] = by_halves!(x => {
            let x = add(x, _mm256_slli_si256::<4>(x));
            let x = add(x, _mm256_slli_si256::<8>(x));
            add(x, _mm256_shuffle_epi32::<0xFF>(_mm256_permute2x128_si256::<0x08>(x, x)))
        });
        [low, add(high, unsafe { _mm256_permutevar8x32_epi32(low, self.all(7)) })]
    }

    /// Combines the halves of `x`, then the halves of the result, and so on.
    #[inline(always)]
    fn fold_halves(self, x: Floats, combine: impl Fn(__m256, __m256) -> __m256) -> f32 {
        unsafe {
            let x = combine(ps(x)[0], ps(x)[1]);
            let x = combine(x, _mm256_permute2f128_ps::<1>(x, x));
            let x = combine(x, _mm256_permute_ps::<0b11_10>(x));
            _mm256_cvtss_f32(combine(x, _mm256_permute_ps::<0b01>(x)))
        }
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
fn compiled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(always)]
fn ps(x: Floats) -> [__m256; 2] {
    // SAFETY: any 64 bytes are valid in all these types.
    unsafe { transmute(x) }
}

#[inline(always)]
fn floats(x: [__m256; 2]) -> Floats {
    unsafe { transmute(x) }
}

#[inline(always)]
fn epi(x: Words) -> [__m256i; 2] {
    unsafe { transmute(x) }
}

#[inline(always)]
fn words(x: [__m256i; 2]) -> Words {
    unsafe { transmute(x) }
}

macro_rules! lane_by_lane {
    ($($name:ident $instruction:ident),*) => {$(
        #[inline(always)]
        fn $name(self, a: Floats, b: Floats) -> Floats {
            floats(by_halves!(a = ps(a), b = ps(b) => $instruction(a, b)))
        }
    )*};
}

impl Lanes for Avx2 {
    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        unsafe { compiled(work) }
    }

    #[inline(always)]
    fn splat(self, x: f32) -> Floats {
        floats([unsafe { _mm256_set1_ps(x) }; 2])
    }

    lane_by_lane!(add _mm256_add_ps, sub _mm256_sub_ps, mul _mm256_mul_ps, min _mm256_min_ps);

    #[inline(always)]
    fn decompose(self, x: Floats) -> (Floats, Floats) {
        let bits = by_halves!(x = ps(x) => _mm256_castps_si256(x));
        let exponent = by_halves!(bits => _mm256_sub_epi32(_mm256_srli_epi32::<23>(bits), self.all(127)));
        let exponent = by_halves!(exponent => _mm256_cvtepi32_ps(exponent));
        let fraction = by_halves!(bits => _mm256_castsi256_ps(_mm256_and_si256(bits, self.all(0x7F_FFFF))));
        let mantissa = by_halves!(fraction => _mm256_or_ps(fraction, _mm256_set1_ps(1.0)));
        (floats(exponent), self.sub(floats(mantissa), self.splat(1.0)))
    }

    #[inline(always)]
    fn field(self, words: Words, shift: u32, mask: u32) -> Floats {
        let shifted = by_halves!(words = epi(words) => _mm256_srlv_epi32(words, self.all(shift)));
        floats(by_halves!(words = shifted => _mm256_cvtepi32_ps(_mm256_and_si256(words, self.all(mask)))))
    }

    #[inline(always)]
    fn keep(self, words: Words, mask: u32, wanted: u32, x: Floats) -> Floats {
        let masked = by_halves!(words = epi(words) => _mm256_and_si256(words, self.all(mask)));
        let kept = by_halves!(masked => _mm256_cmpeq_epi32(masked, self.all(wanted)));
        floats(by_halves!(kept, x = ps(x) => _mm256_and_ps(_mm256_castsi256_ps(kept), x)))
    }

    #[inline(always)]
    fn differ(self, a: Words, b: Words, mask: u32) -> u16 {
        let changed = by_halves!(a = epi(a), b = epi(b) => _mm256_and_si256(_mm256_xor_si256(a, b), self.all(mask)));
        !self.signs(by_halves!(changed => _mm256_castsi256_ps(_mm256_cmpeq_epi32(changed, self.all(0)))))
    }

    #[inline(always)]
    fn less(self, a: Floats, b: Floats) -> u16 {
        self.signs(by_halves!(a = ps(a), b = ps(b) => _mm256_cmp_ps::<_CMP_LT_OQ>(a, b)))
    }

    #[inline(always)]
    fn select(self, mask: u16, set: Floats, unset: Floats) -> Floats {
        let wide = by_halves!(wide = self.widened(mask) => _mm256_castsi256_ps(wide));
        floats(by_halves!(wide, set = ps(set), unset = ps(unset) => _mm256_blendv_ps(unset, set, wide)))
    }

    #[inline(always)]
    fn add_where(self, mask: u16, sums: [f64; LANES], x: f64) -> [f64; LANES] {
        unsafe {
            let (mut sums, x): ([__m256d; 4], _) = (transmute::<[f64; LANES], [__m256d; 4]>(sums), _mm256_set1_pd(x));
            let (mask, mut bits) = (_mm256_set1_epi64x(mask.into()), _mm256_setr_epi64x(1, 2, 4, 8));
            for sums in &mut sums {
                let wide = _mm256_cmpeq_epi64(_mm256_and_si256(mask, bits), bits);
                (*sums, bits) =
                    (_mm256_add_pd(*sums, _mm256_and_pd(_mm256_castsi256_pd(wide), x)), _mm256_slli_epi64::<4>(bits));
            }
            transmute(sums)
        }
    }

    #[inline(always)]
    fn running_sum(self, x: Floats) -> Floats {
        let sums = self.running(
            by_halves!(x = ps(x) => _mm256_castps_si256(x)),
            #[inline(always)]
            |a, b| unsafe { _mm256_castps_si256(_mm256_add_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b))) },
        );
        floats(by_halves!(sums => _mm256_castsi256_ps(sums)))
    }

    #[inline(always)]
    fn sum(self, x: Floats) -> f32 {
        self.fold_halves(
            x,
            #[inline(always)]
            |a, b| unsafe { _mm256_add_ps(a, b) },
        )
    }

    #[inline(always)]
    fn least(self, x: Floats) -> f32 {
        self.fold_halves(
            x,
            #[inline(always)]
            |a, b| unsafe { _mm256_min_ps(a, b) },
        )
    }

    #[inline(always)]
    fn whole(self, x: Floats) -> Words {
        words(by_halves!(x = ps(self.add(x, self.splat(ROUNDER))) => _mm256_castps_si256(x)))
    }

    #[inline(always)]
    fn look_up<const N: usize>(self, table: &[f32; 64], words: Words, shift: u32) -> Floats {
        let table: [__m256; 8] = unsafe { transmute(*table) };
        floats(by_halves!(words = epi(words) => {
            let indices = _mm256_srlv_epi32(words, self.all(shift));
            let low = self.among_32(&table, indices);
            if N == 32 { low } else { self.by_bit(indices, 5, low, self.among_32(&table[4..], indices)) }
        }))
    }

    #[inline(always)]
    fn spread(self, x: Words, shift: u32, mask: u32, byte_shift: u32) -> Words {
        words(by_halves!(x = epi(x) => {
            let field = _mm256_and_si256(_mm256_srlv_epi32(x, self.all(shift)), self.all(mask));
            let field = _mm256_or_si256(field, self.all((mask == 0).into()));
            let places = _mm256_and_si256(_mm256_srlv_epi32(x, self.all(byte_shift - 3)), self.all(24));
            _mm256_add_epi32(_mm256_slli_epi32::<24>(field), _mm256_sllv_epi32(field, places))
        }))
    }

    #[inline(always)]
    fn count_on(self, x: Words, earlier: Words, total: u32) -> [Words; 2] {
        let sums = self.running(
            epi(x),
            #[inline(always)]
            |a, b| unsafe { _mm256_add_epi32(a, b) },
        );
        let carried = unsafe { _mm256_permutevar8x32_epi32(epi(earlier)[1], self.all(7)) };
        let sums = by_halves!(sums => _mm256_add_epi32(sums, carried));
        [words(sums), words(by_halves!(sums => _mm256_sub_epi32(self.all(total), sums)))]
    }

    #[inline(always)]
    fn filter(self, source: &[u32], rows: u32, members: &[u64], weights: Option<&[u64]>, into: &mut [u32]) -> usize {
        assert!(into.len() >= source.len() + LANES);
        let (members, (vectors, rest), mut len) = (self.table(members), source.as_chunks::<HALF>(), 0);
        let into = into.as_mut_ptr();
        // SAFETY: `len` never passes the source's length, and the last load from the source is masked to it.
        unsafe {
            for words in vectors {
                len += self.sift(_mm256_loadu_si256(words.as_ptr().cast()), u8::MAX, rows, members, into.add(len));
            }
            let present = super::before(0, rest.len());
            let words = _mm256_maskload_epi32(rest.as_ptr().cast(), self.widened(present)[0]);
            len += self.sift(words, present as u8, rows, members, into.add(len));
            let Some(weights) = weights else { return len };
            let weights = self.table(weights);
            for place in (0..len).step_by(HALF).map(|start| into.add(start).cast()) {
                let words = _mm256_loadu_si256(place);
                let halves = self.halves(weights, _mm256_srli_epi32::<3>(_mm256_and_si256(words, self.all(rows))));
                let bits = _mm256_srlv_epi32(halves, _mm256_and_si256(_mm256_slli_epi32::<2>(words), self.all(28)));
                let bits = _mm256_sllv_epi32(_mm256_and_si256(bits, self.all(15)), self.all(rows.count_ones()));
                _mm256_storeu_si256(place, _mm256_or_si256(words, bits));
            }
        }
        len
    }

    #[inline(always)]
    fn within(self, ranks: &[u16; 64], start: u16, len: u16) -> u64 {
        let ranks: [[__m256i; 2]; 2] = unsafe { transmute(*ranks) };
        let (start, len) = unsafe { (_mm256_set1_epi16(start as i16), _mm256_set1_epi16(len as i16)) };
        let [low, high] = by_halves!(ranks => {
            let low = _mm256_cmpeq_epi16(_mm256_subs_epu16(len, _mm256_sub_epi16(ranks[0], start)), self.all(0));
            let high = _mm256_cmpeq_epi16(_mm256_subs_epu16(len, _mm256_sub_epi16(ranks[1], start)), self.all(0));
            !_mm256_movemask_epi8(_mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi16(low, high))) as u32
        });
        u64::from(low) | u64::from(high) << 32
    }
}
