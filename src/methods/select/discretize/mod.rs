//! Where to cut a numeric column into bands. Cuts ascend, and a value on a cut belongs to the band below.

mod mdl;
mod sort;

pub use super::parallel::map_columns;
use crate::methods::data::MISSING;
pub use mdl::Mdl;

/// The number of the band that holds `value`, or [`MISSING`].
pub fn band(cuts: &[f64], value: f64) -> u32 {
    if value.is_nan() { MISSING } else { cuts.partition_point(|&cut| cut < value) as u32 }
}

/// Cuts the range of the known `values` into `bins` bands of one width.
pub fn equal_width(values: impl Iterator<Item = f64>, bins: usize) -> Vec<f64> {
    // Plain comparisons pass over NaN too, and are quicker than `min` and `max`.
    let widen = |(low, high), v: f64| (if v < low { v } else { low }, if v > high { v } else { high });
    let (low, high) = values.fold((f64::INFINITY, f64::NEG_INFINITY), widen);
    // Halving first is exact, and keeps the widest range finite.
    let half_width = (high / 2.0 - low / 2.0) / bins as f64;
    let cuts = (1..bins).map(|bin| (low / 2.0 + half_width * bin as f64) * 2.0);
    let mut cuts: Vec<f64> = cuts.filter(|&cut| low <= cut && cut < high).collect();
    cuts.dedup();
    cuts
}

/// Cuts the known `values` into `bins` bands of about equal counts. Equal values stay together, and the bands after a
/// crowded one share the remaining values equally.
pub fn equal_frequency(values: impl Iterator<Item = f64>, bins: usize) -> Vec<f64> {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    values.sort_unstable_by(f64::total_cmp);
    let (mut cuts, mut rest) = (Vec::new(), &values[..]);
    for bands_left in (2..=bins).rev() {
        let Some(&last) = rest.get(rest.len() / bands_left) else { break };
        let (before, after) = (rest.partition_point(|&v| v < last), rest.partition_point(|&v| v <= last));
        let inside = [before, after].into_iter().filter(|&end| 0 < end && end < rest.len());
        let Some(end) = inside.min_by_key(|end| (end * bands_left).abs_diff(rest.len())) else { break };
        cuts.push(between(rest[end - 1], rest[end]));
        rest = &rest[end..];
    }
    cuts
}

/// The midpoint, unless that rounds up to `above`.
fn between(below: f64, above: f64) -> f64 {
    Some(below.midpoint(above)).filter(|&middle| middle < above).unwrap_or(below)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_widths() {
        assert_eq!(equal_width([4.0, f64::NAN, 0.0, 8.0].into_iter(), 4), [2.0, 4.0, 6.0]);
        assert_eq!(equal_width([f64::MIN, f64::MAX].into_iter(), 2), [0.0]);
        assert!(equal_width([3.0, 3.0].into_iter(), 4).is_empty());
        assert!(equal_width([f64::NAN].into_iter(), 4).is_empty());
    }

    #[test]
    fn equal_frequencies() {
        assert_eq!(equal_frequency((1..=9).map(f64::from), 3), [3.5, 6.5]);
        assert_eq!(equal_frequency([0, 0, 0, 0, 0, 0, 1, 2, 3, 4].map(f64::from).into_iter(), 3), [0.5, 2.5]);
        assert_eq!(equal_frequency([1.0, 2.0, f64::NAN].into_iter(), 10), [1.5]);
        assert!(equal_frequency([-0.0, 0.0].into_iter(), 2).is_empty());
    }

    #[test]
    fn a_cut_separates_the_closest_floats() {
        let below = 1f64.next_up();
        let cuts = [between(below, below.next_up())];
        assert_eq!((band(&cuts, below), band(&cuts, below.next_up())), (0, 1));
    }
}
