//! The points that no other beats on one measure while matching them on the rest.

use super::ranks::Ranks;

/// `measures[measure][point]` is finite, and higher is better. Equal points are on the front together.
pub fn front(measures: &[Vec<f64>]) -> Vec<bool> {
    let ranks: Vec<Ranks> = measures.iter().map(|values| Ranks::descending(values.iter().copied())).collect();
    let count = measures.first().map_or(0, Vec::len);
    let mut points: Vec<(Vec<u64>, usize)> =
        (0..count).map(|point| (ranks.iter().map(|ranks| ranks.doubled[point]).collect(), point)).collect();
    // Whatever dominates a point now comes before it.
    points.sort_unstable();
    let mut on_front = vec![false; count];
    let mut front: Vec<&[u64]> = Vec::new();
    for equal in points.chunk_by(|a, b| a.0 == b.0) {
        let candidate = &equal[0].0;
        // With two measures the front is a staircase, and only its last step can dominate.
        let rivals = if measures.len() <= 2 { &front[front.len().saturating_sub(1)..] } else { &front[..] };
        if !rivals.iter().any(|rival| rival.iter().zip(candidate).all(|(rival, own)| rival <= own)) {
            front.push(candidate);
            equal.iter().for_each(|(_, point)| on_front[*point] = true);
        }
    }
    on_front
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::methods::random::JavaRandom;

    #[test]
    fn equals_the_definition() {
        let mut random = JavaRandom::new(1);
        for case in 0..300 {
            let measures: Vec<Vec<f64>> =
                (0..=case % 4).map(|_| (0..20).map(|_| random.below(6) as f64).collect()).collect();
            let beats =
                |a: usize, b: usize| measures.iter().all(|m| m[a] >= m[b]) && measures.iter().any(|m| m[a] > m[b]);
            let expected: Vec<bool> = (0..20).map(|point| !(0..20).any(|other| beats(other, point))).collect();
            assert_eq!(front(&measures), expected);
        }
    }

    #[test]
    fn rounding_error_beats_nobody() {
        assert_eq!(front(&[vec![0.1 + 0.2, 0.3], vec![1.0, 1.0]]), [true, true]);
    }
}
