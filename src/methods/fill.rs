//! The values that stand in for missing ones, as WEKA's `ReplaceMissingValues` computes them.

use super::data::MISSING;

/// The mean of the known values among `rows`, summed in that order; 0 if none is known.
pub fn mean(values: &[f64], rows: &[u32]) -> f64 {
    let (sum, count) = known(values, rows).fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    if count == 0.0 {
        0.0
    } else if sum.is_finite() {
        sum / count
    } else {
        // Finite values near the largest number overflow when summed.
        known(values, rows).map(|value| value / count).sum()
    }
}

/// The middle of the known values among `rows`, or halfway between the middle two; 0 if none is known.
pub fn median(values: &[f64], rows: &[u32]) -> f64 {
    let mut known: Vec<f64> = known(values, rows).collect();
    let count = known.len();
    if count == 0 {
        return 0.0;
    }
    let (below, &mut middle, _) = known.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { middle } else { below.iter().copied().fold(f64::NEG_INFINITY, f64::max).midpoint(middle) }
}

/// The most frequent code among `rows`, the first on ties; 0 if none is known.
pub fn mode(codes: &[u32], levels: usize, rows: &[u32]) -> u32 {
    let counts = level_counts(codes, levels, rows);
    (0..levels as u32).min_by_key(|&level| std::cmp::Reverse(counts[level as usize])).unwrap_or(0)
}

/// How often each level occurs among `rows`.
pub fn level_counts(codes: &[u32], levels: usize, rows: &[u32]) -> Vec<u32> {
    let mut counts = vec![0; levels];
    for code in rows.iter().map(|&row| codes[row as usize]).filter(|&code| code != MISSING) {
        counts[code as usize] += 1;
    }
    counts
}

/// The values among `rows` that are not missing.
pub fn known<'a>(values: &'a [f64], rows: &'a [u32]) -> impl Iterator<Item = f64> + Clone + 'a {
    rows.iter().map(|&row| values[row as usize]).filter(|value| !value.is_nan())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_known_values_of_the_given_rows_count() {
        let values = [1.0, f64::NAN, 10.0, 4.0, 100.0];
        assert_eq!(mean(&values, &[0, 1, 2, 3]), 5.0);
        assert_eq!(median(&values, &[0, 1, 2, 3]), 4.0);
        assert_eq!(median(&values, &[0, 1, 2, 3, 4]), 7.0);
        assert_eq!((mean(&values, &[1]), median(&values, &[1])), (0.0, 0.0));
        assert_eq!(mean(&[f64::MAX, f64::MAX], &[0, 1]), f64::MAX);
    }

    #[test]
    fn the_first_level_wins_a_tie() {
        let codes = [2, 1, MISSING, MISSING, MISSING, 2];
        assert_eq!(mode(&codes, 3, &[0, 1, 2, 3, 4]), 1);
        assert_eq!(mode(&codes, 3, &[0, 1, 5]), 2);
        assert_eq!(mode(&codes, 3, &[2]), 0);
    }
}
