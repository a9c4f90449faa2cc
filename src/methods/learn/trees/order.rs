//! Sorts a numeric column.

/// The places in `rows` of the rows whose value is known, by rising value and then by place.
pub fn sorted(values: &[f64], rows: &[u32]) -> Vec<u32> {
    let value = |place: u64| values[rows[place as usize] as usize];
    // Sorting one word for each row is much quicker than sorting pairs, so a place replaces its key's last bits.
    let places = (rows.len() as u64).next_power_of_two() - 1;
    let known = (0..rows.len() as u64).filter(|&place| !value(place).is_nan());
    let mut words = Vec::with_capacity(rows.len());
    words.extend(known.map(|place| key(value(place)) & !places | place));
    words.sort_unstable();
    for run in words.chunk_by_mut(|a, b| a ^ b <= places).filter(|run| run.len() > 1) {
        run.sort_unstable_by_key(|&word| (key(value(word & places)), word));
    }
    words.iter().map(|word| (word & places) as u32).collect()
}

/// A whole number that orders as `value` does, and is the same for both zeros.
#[inline(always)]
pub fn key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_by_value_then_place() {
        let values = [1.0f64.next_up(), 0.0, f64::NAN, -0.0, 1.0, -3.0, f64::MAX, 1.0];
        assert_eq!(sorted(&values, &[0, 1, 2, 3, 4, 5, 6, 7]), [5, 1, 3, 4, 7, 0, 6]);
        assert_eq!(sorted(&values, &[6, 2, 5]), [2, 0]);
        assert_eq!(sorted(&values, &[]), [0; 0]);
    }
}
