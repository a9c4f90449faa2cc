//! Numbers for people to read.

use crate::table::{Cell, Values};

/// How the numbers of one column are shown. They all get the same decimals, so that they line up.
#[derive(Clone, Copy)]
pub struct Rounding {
    /// Ten to the number of decimals.
    scale: u64,
}

impl Rounding {
    pub fn of(values: &Values) -> Self {
        Self::of_numbers(if let Values::Number(numbers) = values { numbers } else { &[] })
    }

    /// No decimals for whole numbers, one if some are large and none is small, else four.
    fn of_numbers(numbers: &[f64]) -> Self {
        let any = |test: fn(f64) -> bool| numbers.iter().any(|number| test(number.abs()));
        let scale = match any(|size| size.fract() > 0.0) {
            false => 1,
            true if any(|size| size >= 1e4) && !any(|size| size > 0.0 && size < 10.0) => 10,
            true => 10_000,
        };
        Self { scale }
    }

    /// With an exponent where the decimals would hide the number.
    pub fn push(self, value: f64, line: &mut String) {
        let Self { scale } = self;
        if scale == 1 {
            return Cell::Number(value).push_to(line);
        }
        if !matches!(value.abs(), 0.0 | 0.001..1e11) {
            return line.push_str(&format!("{value:.2e}"));
        }
        // Through an integer, which is ten times as quick as the formatter's exact rounding.
        let (scaled, mut digits) = ((value.abs() * scale as f64 + 0.5) as u64, itoa::Buffer::new());
        line.extend([if value < 0.0 { "-" } else { "" }, digits.format(scaled / scale), "."]);
        line.push_str(&digits.format(scale + scaled % scale)[1..]);
    }

    pub fn text(self, value: f64) -> String {
        let mut text = String::new();
        self.push(value, &mut text);
        text
    }
}

/// A number that stands alone.
pub fn rounded(value: f64) -> String {
    Rounding::of_numbers(&[value]).text(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_has_one_number_of_decimals() {
        let shown = |numbers: [f64; 2]| numbers.map(|number| Rounding::of_numbers(&numbers).text(number));
        assert_eq!(shown([192.2, 11571.2]), ["192.2", "11571.2"]);
        assert_eq!(shown([0.25, 11571.0]), ["0.2500", "11571.0000"]);
        assert_eq!(shown([-1.0, 0.00001]), ["-1.0000", "1.00e-5"]);
        assert_eq!(shown([3.0, 20000.0]), ["3", "20000"]);
    }
}
