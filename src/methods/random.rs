//! The generator behind folds and searches. It draws what WEKA's does, so equal seeds give equal folds.

/// The 48-bit linear congruential generator that the Java API specifies for `java.util.Random`.
#[derive(Clone, Debug)]
pub struct JavaRandom {
    state: u64,
}

const MULTIPLIER: u64 = 0x5_DEEC_E66D;
const STATE_MASK: u64 = (1 << 48) - 1;

impl JavaRandom {
    pub fn new(seed: u64) -> Self {
        Self { state: (seed ^ MULTIPLIER) & STATE_MASK }
    }

    fn bits(&mut self, count: u32) -> u32 {
        self.state = self.state.wrapping_mul(MULTIPLIER).wrapping_add(0xB) & STATE_MASK;
        (self.state >> (48 - count)) as u32
    }

    pub fn int32(&mut self) -> i32 {
        self.bits(32) as i32
    }

    /// Uniform on `0..bound`, for a bound from 1 to `i32::MAX`.
    pub fn below(&mut self, bound: usize) -> usize {
        let bound = bound as u64;
        if bound.is_power_of_two() {
            return ((bound * u64::from(self.bits(31))) >> 31) as usize;
        }
        loop {
            let draw = u64::from(self.bits(31));
            // A draw in the last, incomplete block would favour small values.
            if draw - draw % bound + bound <= 1 << 31 {
                return (draw % bound) as usize;
            }
        }
    }

    /// Uniform on [0, 1).
    pub fn unit(&mut self) -> f64 {
        let high = u64::from(self.bits(26)) << 27;
        (high + u64::from(self.bits(27))) as f64 / (1u64 << 53) as f64
    }

    /// Fisher-Yates, from the end.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

/// A seed for stream `index` of `seed`, unrelated to its neighbours (the SplitMix64 finaliser of Steele et al. 2014).
#[inline]
pub fn mix(seed: u64, index: u64) -> u64 {
    let scramble = |mut z: u64| {
        z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ (z >> 31)
    };
    scramble(scramble(seed).wrapping_add(index.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_what_java_draws() {
        assert_eq!(JavaRandom::new(42).int32(), -1_170_105_035);
        assert_eq!(JavaRandom::new(1).unit(), 0.730_878_190_703_290_9);
        let mut random = JavaRandom::new(42);
        assert_eq!([(); 5].map(|()| random.below(10)), [0, 3, 8, 4, 0]);
    }
}
