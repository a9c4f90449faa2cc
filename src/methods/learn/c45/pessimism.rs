//! The upper confidence limit on a leaf's errors (Quinlan 1993, chapter 4).

use statrs::distribution::{ContinuousCDF, Normal};

use crate::methods::learn::trees::entropy::EPSILON;
use crate::methods::learn::trees::room;

#[derive(Default)]
pub struct Pessimism {
    /// In single precision, as WEKA holds it.
    confidence: f32,
    log_confidence: f64,
    z: f64,
    min_leaf: usize,
    /// The estimate of the smallest full branch, if it is pure; 0 if [`Self::floor`] does not apply.
    per_branch: f64,
    /// The least that one stray row adds, as an error in a full branch or as a branch of its own.
    per_error: f64,
    /// Estimates for whole weights below [`Self::REMEMBERED`]; 0 until needed.
    known: Vec<f64>,
}

impl Pessimism {
    const REMEMBERED: usize = 128;
    /// At lower levels the approximation can fall as errors rise.
    const SMOOTH_FROM: f32 = 0.1;

    pub fn set(&mut self, confidence: f32, min_leaf: usize) {
        if (confidence, min_leaf) != (self.confidence, self.min_leaf) {
            // The last digits of the quantile depend on the platform.
            let z = (Normal::standard().inverse_cdf(f64::from(1.0 - confidence)) * 1e12).round() / 1e12;
            *self =
                Self { confidence, log_confidence: libm::log(f64::from(confidence)), z, min_leaf, ..Self::default() };
            if confidence >= Self::SMOOTH_FROM && min_leaf >= 2 {
                self.per_branch = self.estimate(min_leaf as f64, 0.0);
                self.per_error = self.estimate(1.0, 0.0).min(self.estimate(2.0, 1.0) - self.estimate(2.0, 0.0));
            }
        }
    }

    /// The least estimate of any tree on rows that would make at most one error as a leaf.
    ///
    /// Such a tree has two full branches, of `min_leaf` or more. Either it has a third, or the stray weight is wrong
    /// in one of the two, or it is in a smaller branch beside them. Dividing a branch never lowers its pure estimate.
    #[inline]
    pub fn floor(&self, errors: f64) -> f64 {
        2.0 * self.per_branch + self.per_branch.min(self.per_error * errors)
    }

    /// [`Self::estimate`] for whole numbers.
    #[inline]
    pub fn recall(&mut self, total: f64, errors: f64) -> f64 {
        let (rows, wrong) = (total as u32 as usize, errors as u32 as usize);
        if rows >= Self::REMEMBERED {
            return self.estimate(total, errors);
        }
        let slot = rows * (rows + 1) / 2 + wrong;
        if room(&mut self.known, slot, 1)[0] == 0.0 {
            self.known[slot] = self.estimate(total, errors);
        }
        self.known[slot]
    }

    pub fn estimate(&self, total: f64, errors: f64) -> f64 {
        if total < EPSILON {
            return 0.0;
        } else if errors >= 1.0 {
            return self.normal_limit(total, errors);
        }
        // The normal approximation fails below one error, so this interpolates from the exact limit for none.
        let none = total * (1.0 - libm::exp(self.log_confidence / total));
        let one = if total < 1.0 { 0.0 } else { self.normal_limit(total, 1.0) - 1.0 };
        errors + none + errors * (one - none)
    }

    fn normal_limit(&self, total: f64, errors: f64) -> f64 {
        if errors + 0.5 >= total {
            return total.max(errors);
        }
        let (wrong, z) = (errors + 0.5, self.z);
        let spread = (wrong - wrong * wrong / total + z * z / 4.0).sqrt();
        (wrong + z * z / 2.0 + z * spread) * (total / (total + z * z))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_floor_rests_on_true_inequalities() {
        for confidence in [Pessimism::SMOOTH_FROM, 0.15, 0.25, 0.4, 0.5] {
            let mut limit = Pessimism::default();
            limit.set(confidence, 2);
            for (total, share) in
                (0..900).map(|step| (libm::pow(1.1, f64::from(step / 9)) / 9.0, f64::from(step % 9) / 9.0))
            {
                let (pure, errors) = (limit.estimate(total, 0.0), total * share);
                assert!(pure >= limit.per_error * total.min(1.0) - 1e-12, "{confidence} {total}");
                let added = if total < 2.0 { 0.0 } else { limit.per_error * errors.min(1.0) };
                assert!(limit.estimate(total, errors) >= pure + added - 1e-12, "{confidence} {total} {errors}");
            }
        }
    }
}
