//! Upper tails and quantiles. statrs uses the platform's exp and log, so its answers are cut to 12 digits.

use std::f64::consts::{PI, SQRT_2};

use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor};

fn twelve_digits(value: f64) -> f64 {
    format!("{value:.11e}").parse().unwrap_or(value)
}

/// 1 with no degrees of freedom.
pub fn chi_squared_tail(statistic: f64, freedom: f64) -> f64 {
    ChiSquared::new(freedom).map_or(1.0, |law| twelve_digits(law.sf(statistic)))
}

/// NaN where the statistic or the law is undefined.
pub fn f_tail(statistic: f64, numerator: f64, denominator: f64) -> f64 {
    match FisherSnedecor::new(numerator, denominator) {
        Ok(law) if !statistic.is_nan() => twelve_digits(law.sf(statistic)),
        _ => f64::NAN,
    }
}

pub fn normal_tail(z: f64) -> f64 {
    0.5 * libm::erfc(z / SQRT_2)
}

/// The chance that the range of `k` standard normal values exceeds `range`: the studentised range with infinite
/// degrees of freedom. With z the largest value, it is k times the integral of
/// phi(z) (Phi(z)^(k-1) - (Phi(z) - Phi(z - range))^(k-1)). The trapezoid rule converges geometrically on it.
pub fn range_tail(range: f64, k: usize) -> f64 {
    const STEP: f64 = 1.0 / 16.0;
    const REACH: f64 = 9.0;
    if range <= 0.0 {
        return 1.0;
    }
    let others = (k - 1) as f64;
    let integrand = |z: f64| {
        let below = normal_tail(-z);
        let too_far = (normal_tail(range - z) / below).min(1.0);
        libm::exp(-0.5 * z * z) * libm::pow(below, others) * -libm::expm1(others * libm::log1p(-too_far))
    };
    // The mass lies around half the range.
    let first = ((range / 2.0 - REACH) / STEP).floor();
    let sum: f64 = (0..=(2.0 * REACH / STEP) as u32).map(|point| integrand((first + f64::from(point)) * STEP)).sum();
    twelve_digits((k as f64 * sum * STEP / (2.0 * PI).sqrt()).min(1.0))
}

/// The range whose [`range_tail`] is `tail`.
pub fn range_quantile(tail: f64, k: usize) -> f64 {
    let (mut low, mut high) = (0.0, 64.0);
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        if range_tail(middle, k) > tail { low = middle } else { high = middle }
    }
    twelve_digits(high)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_range_of_two_is_a_folded_normal() {
        for range in [0.1, 1.0, 3.0, 8.0, 30.0] {
            let exact = 2.0 * normal_tail(range / SQRT_2);
            assert!((range_tail(range, 2) / exact - 1.0).abs() < 1e-10, "{range}");
        }
    }

    #[test]
    fn quantiles_equal_scipy() {
        for (k, expected) in [(3, 2.343_700_586_38), (4, 2.569_031_772_55), (79, 4.199_392_384_75)] {
            assert!((range_quantile(0.05, k) / SQRT_2 - expected).abs() < 1e-8, "{k}");
        }
    }
}
