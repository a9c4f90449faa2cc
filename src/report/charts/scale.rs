//! From values to positions, with round numbers for ticks.

use crate::table::Cell;

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    low: f64,
    high: f64,
    step: f64,
    pub length: f64,
}

impl Scale {
    /// Covers the finite `values` in `length` units, from one tick to another.
    pub fn covering(values: impl IntoIterator<Item = f64>, length: f64) -> Self {
        let finite = values.into_iter().filter(|value| value.abs() < 1e300);
        let (low, high) =
            finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let pad = if high - low > (1e-9 * size).max(1e-300) { 0.0 } else { (size / 20.0).max(0.05) };
        let (low, high) = (low - pad, high + pad);
        // Steps of 1, 2 or 5 times a power of ten (Heckbert, Graphics Gems, 1990).
        let rough = (high - low) / 6.0;
        let power = libm::exp10(libm::log10(rough).floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .map(|factor| factor * power)
            .find(|step| *step >= rough)
            .unwrap_or(10.0 * power);
        Self { low: (low / step + 1e-9).floor() * step, high: (high / step - 1e-9).ceil() * step, step, length }
    }

    pub fn at(&self, value: f64) -> f64 {
        let share = (value - self.low) / (self.high - self.low);
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) * self.length }
    }

    /// Each tick's position and text.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        ((self.low / self.step).round() as i64..=(self.high / self.step).round() as i64).map(|number| {
            // Twelve digits drop the rounding error of the product.
            let value: f64 = format!("{:.11e}", number as f64 * self.step).parse().unwrap_or(0.0);
            (self.at(value), Cell::Number(value).to_string())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_cover_any_values() {
        let ticks = |values: &[f64]| {
            Scale::covering(values.iter().copied(), 100.0).ticks().map(|(_, text)| text).collect::<Vec<_>>()
        };
        assert_eq!(ticks(&[0.31, 0.68]), ["0.3", "0.4", "0.5", "0.6", "0.7"]);
        assert_eq!(ticks(&[-70.0, 20.0]), ["-80", "-60", "-40", "-20", "0", "20"]);
        for values in [&[][..], &[0.0], &[f64::NAN], &[5e-324, 0.0], &[f64::MAX, f64::MIN], &[1e17, 1e17 + 16.0]] {
            assert!((2..=9).contains(&ticks(values).len()), "{values:?}");
        }
    }
}
