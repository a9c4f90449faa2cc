//! [`Lanes`] in AVX-512.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Floats, LANES, Lanes, ROUNDER, Words, before};
use crate::methods::vectors::Vectors;

/// Proof that the processor has the instructions, on which every `unsafe` block here rests.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    #[inline]
    pub fn new(vectors: Vectors) -> Option<Self> {
        (vectors.name() == "avx512").then_some(Self(()))
    }

    /// The first 16 words of `table`.
    #[inline(always)]
    fn start_of(self, table: &[u64]) -> [__m512i; 2] {
        let (present, start) = (((1u32 << table.len().min(16)) - 1).to_le_bytes(), table.as_ptr());
        // SAFETY: the loads are masked to the table's length.
        unsafe {
            [
                _mm512_maskz_loadu_epi64(present[0], start.cast()),
                _mm512_maskz_loadu_epi64(present[1], start.wrapping_add(8).cast()),
            ]
        }
    }

    /// For each index, that 32-bit half of a word of `table`. An index past the end gets any value.
    #[inline(always)]
    fn halves(self, table: &[u64], [low, high]: [__m512i; 2], indices: __m512i) -> __m512i {
        // SAFETY: the gather is masked to the indices within the table.
        unsafe {
            if table.len() <= 16 {
                return _mm512_permutex2var_epi32(low, indices, high);
            }
            let inside = _mm512_cmplt_epu32_mask(indices, _mm512_set1_epi32(2 * table.len().min(1 << 20) as i32));
            _mm512_mask_i32gather_epi32::<4>(indices, inside, indices, table.as_ptr().cast())
        }
    }

    /// Stores the `present` ones of `words` whose row is a member at `into`, which must have room for a vector.
    #[inline(always)]
    unsafe fn sift(
        self,
        words: __m512i,
        present: u16,
        rows: u32,
        members: (&[u64], [__m512i; 2]),
        into: *mut u32,
    ) -> usize {
        unsafe {
            let indices = _mm512_srli_epi32::<5>(_mm512_and_si512(words, _mm512_set1_epi32(rows as i32)));
            let bits = _mm512_rorv_epi32(self.halves(members.0, members.1, indices), words);
            let kept = _mm512_mask_test_epi32_mask(present, bits, _mm512_set1_epi32(1));
            _mm512_storeu_si512(into.cast(), _mm512_mask_compress_epi32(words, kept, words));
            kept.count_ones() as usize
        }
    }

    /// Adds the table's four bits for its row to each word, just above the row.
    #[inline(always)]
    fn weighted(self, words: __m512i, rows: u32, weights: Option<(&[u64], [__m512i; 2])>) -> __m512i {
        let Some((table, start)) = weights else { return words };
        unsafe {
            let indices = _mm512_srli_epi32::<3>(_mm512_and_si512(words, _mm512_set1_epi32(rows as i32)));
            let turns = _mm512_sub_epi32(_mm512_slli_epi32::<2>(words), _mm512_set1_epi32(rows.count_ones() as i32));
            let turned = _mm512_rorv_epi32(self.halves(table, start, indices), turns);
            _mm512_or_si512(words, _mm512_and_si512(turned, _mm512_set1_epi32(15 * (rows as i32 + 1))))
        }
    }

    /// Combines the halves of `x`, then the halves of the result, and so on.
    #[inline(always)]
    fn fold_halves(self, x: Floats, combine: impl Fn(Floats, Floats) -> Floats) -> f32 {
        unsafe {
            let x = ps(combine(x, floats(_mm512_shuffle_f32x4::<0b11_10>(ps(x), ps(x)))));
            let x = ps(combine(floats(x), floats(_mm512_shuffle_f32x4::<0b01>(x, x))));
            let x = ps(combine(floats(x), floats(_mm512_permute_ps::<0b11_10>(x))));
            _mm512_cvtss_f32(ps(combine(floats(x), floats(_mm512_permute_ps::<0b01>(x)))))
        }
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vpopcntdq")]
fn compiled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(always)]
fn ps(x: Floats) -> __m512 {
    // SAFETY: any 64 bytes are valid in all these types.
    unsafe { transmute(x) }
}

#[inline(always)]
fn floats(x: __m512) -> Floats {
    unsafe { transmute(x) }
}

#[inline(always)]
fn epi(x: Words) -> __m512i {
    unsafe { transmute(x) }
}

#[inline(always)]
fn words(x: __m512i) -> Words {
    unsafe { transmute(x) }
}

macro_rules! lane_by_lane {
    ($($name:ident $instruction:ident),*) => {$(
        #[inline(always)]
        fn $name(self, a: Floats, b: Floats) -> Floats {
            unsafe { floats($instruction(ps(a), ps(b))) }
        }
    )*};
}

impl Lanes for Avx512 {
    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        unsafe { compiled(work) }
    }

    #[inline(always)]
    fn splat(self, x: f32) -> Floats {
        unsafe { floats(_mm512_set1_ps(x)) }
    }

    lane_by_lane!(add _mm512_add_ps, sub _mm512_sub_ps, mul _mm512_mul_ps, min _mm512_min_ps);

    #[inline(always)]
    fn decompose(self, x: Floats) -> (Floats, Floats) {
        unsafe {
            let (bits, one) = (_mm512_castps_si512(ps(x)), _mm512_set1_ps(1.0));
            let exponent = _mm512_sub_epi32(_mm512_srli_epi32::<23>(bits), _mm512_set1_epi32(127));
            let mantissa = _mm512_or_ps(_mm512_castsi512_ps(_mm512_and_si512(bits, _mm512_set1_epi32(0x7F_FFFF))), one);
            (floats(_mm512_cvtepi32_ps(exponent)), floats(_mm512_sub_ps(mantissa, one)))
        }
    }

    #[inline(always)]
    fn field(self, words: Words, shift: u32, mask: u32) -> Floats {
        unsafe {
            let shifted = _mm512_srlv_epi32(epi(words), _mm512_set1_epi32(shift as i32));
            floats(_mm512_cvtepi32_ps(_mm512_and_si512(shifted, _mm512_set1_epi32(mask as i32))))
        }
    }

    #[inline(always)]
    fn keep(self, words: Words, mask: u32, wanted: u32, x: Floats) -> Floats {
        unsafe {
            let masked = _mm512_and_si512(epi(words), _mm512_set1_epi32(mask as i32));
            floats(_mm512_maskz_mov_ps(_mm512_cmpeq_epi32_mask(masked, _mm512_set1_epi32(wanted as i32)), ps(x)))
        }
    }

    #[inline(always)]
    fn differ(self, a: Words, b: Words, mask: u32) -> u16 {
        unsafe { _mm512_test_epi32_mask(_mm512_xor_si512(epi(a), epi(b)), _mm512_set1_epi32(mask as i32)) }
    }

    #[inline(always)]
    fn less(self, a: Floats, b: Floats) -> u16 {
        unsafe { _mm512_cmp_ps_mask::<_CMP_LT_OQ>(ps(a), ps(b)) }
    }

    #[inline(always)]
    fn select(self, mask: u16, set: Floats, unset: Floats) -> Floats {
        unsafe { floats(_mm512_mask_blend_ps(mask, ps(unset), ps(set))) }
    }

    #[inline(always)]
    fn add_where(self, mask: u16, sums: [f64; LANES], x: f64) -> [f64; LANES] {
        unsafe {
            let [low, high]: [__m512d; 2] = transmute(sums);
            let x = _mm512_set1_pd(x);
            transmute([
                _mm512_mask_add_pd(low, mask as u8, low, x),
                _mm512_mask_add_pd(high, (mask >> 8) as u8, high, x),
            ])
        }
    }

    #[inline(always)]
    fn running_sum(self, mut x: Floats) -> Floats {
        macro_rules! add_shifted {
            ($($lanes:literal)*) => {$(unsafe {
                let shifted = _mm512_alignr_epi32::<{ 16 - $lanes }>(_mm512_castps_si512(ps(x)), _mm512_setzero_si512());
                x = self.add(x, floats(_mm512_castsi512_ps(shifted)));
            })*};
        }
        add_shifted!(1 2 4 8);
        x
    }

    #[inline(always)]
    fn sum(self, x: Floats) -> f32 {
        self.fold_halves(
            x,
            #[inline(always)]
            |a, b| self.add(a, b),
        )
    }

    #[inline(always)]
    fn least(self, x: Floats) -> f32 {
        self.fold_halves(
            x,
            #[inline(always)]
            |a, b| self.min(a, b),
        )
    }

    #[inline(always)]
    fn compress(self, mask: u16, x: Floats) -> Floats {
        unsafe { floats(_mm512_mask_compress_ps(ps(x), mask, ps(x))) }
    }

    #[inline(always)]
    fn whole(self, x: Floats) -> Words {
        unsafe { words(_mm512_castps_si512(ps(self.add(x, self.splat(ROUNDER))))) }
    }

    #[inline(always)]
    fn look_up<const N: usize>(self, table: &[f32; 64], words: Words, shift: u32) -> Floats {
        unsafe {
            let [a, b, c, d]: [__m512; 4] = transmute(*table);
            let indices = _mm512_srlv_epi32(epi(words), _mm512_set1_epi32(shift as i32));
            let low = _mm512_permutex2var_ps(a, indices, b);
            if N == 32 {
                return floats(low);
            }
            let high = _mm512_test_epi32_mask(indices, _mm512_set1_epi32(32));
            floats(_mm512_mask_blend_ps(high, low, _mm512_permutex2var_ps(c, indices, d)))
        }
    }

    #[inline(always)]
    fn spread(self, x: Words, shift: u32, mask: u32, byte_shift: u32) -> Words {
        unsafe {
            let field = _mm512_and_si512(
                _mm512_srlv_epi32(epi(x), _mm512_set1_epi32(shift as i32)),
                _mm512_set1_epi32(mask as i32),
            );
            let field = _mm512_or_si512(field, _mm512_set1_epi32((mask == 0).into()));
            let places = _mm512_and_si512(
                _mm512_rorv_epi32(epi(x), _mm512_set1_epi32(byte_shift as i32 - 3)),
                _mm512_set1_epi32(24),
            );
            words(_mm512_add_epi32(_mm512_slli_epi32::<24>(field), _mm512_sllv_epi32(field, places)))
        }
    }

    #[inline(always)]
    fn count_on(self, x: Words, earlier: Words, total: u32) -> [Words; 2] {
        unsafe {
            let (mut x, zero) = (epi(x), _mm512_setzero_si512());
            x = _mm512_add_epi32(x, _mm512_alignr_epi32::<15>(x, zero));
            x = _mm512_add_epi32(x, _mm512_alignr_epi32::<14>(x, zero));
            x = _mm512_add_epi32(x, _mm512_alignr_epi32::<12>(x, zero));
            x = _mm512_add_epi32(x, _mm512_alignr_epi32::<8>(x, zero));
            x = _mm512_add_epi32(x, _mm512_permutexvar_epi32(_mm512_set1_epi32(15), epi(earlier)));
            [words(x), words(_mm512_sub_epi32(_mm512_set1_epi32(total as i32), x))]
        }
    }

    #[inline(always)]
    fn gather<const N: usize>(self, table: &[f32; N], words: Words) -> Floats {
        const { assert!(N.is_power_of_two() && N <= 1 << 20) };
        // SAFETY: the indices are masked to the table's length.
        unsafe {
            floats(_mm512_i32gather_ps::<4>(
                _mm512_and_si512(epi(words), _mm512_set1_epi32(N as i32 - 1)),
                table.as_ptr(),
            ))
        }
    }

    #[inline(always)]
    fn filter(self, source: &[u32], rows: u32, members: &[u64], weights: Option<&[u64]>, into: &mut [u32]) -> usize {
        assert!(into.len() >= source.len() + LANES);
        let (members, (vectors, rest), mut len) = ((members, self.start_of(members)), source.as_chunks(), 0);
        // Weights that fit the registers join on the way. Others need a gather, which only the kept words are worth.
        let (near, far) = (weights.filter(|table| table.len() <= 16), weights.filter(|table| table.len() > 16));
        let (near, into) = (
            near.map(
                #[inline(always)]
                |table| (table, self.start_of(table)),
            ),
            into.as_mut_ptr(),
        );
        // SAFETY: `len` never passes the source's length, and the last load from the source is masked to it.
        unsafe {
            for &words in vectors {
                len += self.sift(self.weighted(epi(words), rows, near), u16::MAX, rows, members, into.add(len));
            }
            let present = before(0, rest.len());
            let words = _mm512_maskz_loadu_epi32(present, rest.as_ptr().cast());
            len += self.sift(self.weighted(words, rows, near), present, rows, members, into.add(len));
            if let Some(table) = far {
                for place in (0..len).step_by(LANES).map(|start| into.add(start).cast()) {
                    _mm512_storeu_si512(
                        place,
                        self.weighted(_mm512_loadu_si512(place), rows, Some((table, self.start_of(table)))),
                    );
                }
            }
        }
        len
    }

    #[inline(always)]
    fn within(self, ranks: &[u16; 64], start: u16, len: u16) -> u64 {
        unsafe {
            let [low, high]: [__m512i; 2] = transmute(*ranks);
            let (start, len) = (_mm512_set1_epi16(start as i16), _mm512_set1_epi16(len as i16));
            let low = _mm512_cmplt_epu16_mask(_mm512_sub_epi16(low, start), len);
            u64::from(low) | u64::from(_mm512_cmplt_epu16_mask(_mm512_sub_epi16(high, start), len)) << 32
        }
    }
}
