//! The points that no other beats on one measure while matching them on the rest.

use std::collections::BTreeMap;

use super::ranks::Ranks;

/// `measures[measure][point]` is finite, and higher is better. Equal points are on the front together.
///
/// It sweeps the points in order, as Kung, Luccio and Preparata (1975) do, and takes n log n for up to three measures.
pub fn front(measures: &[Vec<f64>]) -> Vec<bool> {
    let (count, width) = (measures.first().map_or(0, Vec::len), measures.len().max(3));
    // Point after point, with 0 for the measures that it lacks.
    let mut ranks = vec![0; count * width];
    for (measure, values) in measures.iter().enumerate() {
        let doubled = Ranks::descending(values.iter().copied()).doubled;
        ranks.chunks_mut(width).zip(doubled).for_each(|(point, rank)| point[measure] = rank as usize / 2);
    }
    let mut points: Vec<(usize, &[usize], usize)> =
        ranks.chunks(width).zip(0..).map(|(ranks, point)| (ranks[0], ranks, point)).collect();
    // Whatever dominates a point now comes before it.
    points.sort_unstable();
    let (mut on_front, mut front, mut stairs) = (vec![false; count], Vec::<&[usize]>::new(), Stairs::default());
    for equal in points.chunk_by(|a, b| a.1 == b.1) {
        let own = equal[0].1;
        let beats = |rival: &&[usize]| rival.iter().zip(own).all(|(rival, own)| rival <= own);
        if stairs.climb(own[1], own[2]) || (width > 3 && !front.iter().any(beats)) {
            front.push(own);
            equal.iter().for_each(|&(.., point)| on_front[point] = true);
        }
    }
    on_front
}

/// The front so far on the second and third measures alone: as the one rises, the other falls.
#[derive(Default)]
struct Stairs(BTreeMap<usize, usize>);

impl Stairs {
    /// Adds a point, unless an earlier one is as good on both.
    fn climb(&mut self, second: usize, third: usize) -> bool {
        if self.0.range(..=second).next_back().is_some_and(|(_, &earlier)| earlier <= third) {
            return false;
        }
        while let Some((&beaten, _)) = self.0.range(second..).next().filter(|(_, earlier)| **earlier >= third) {
            self.0.remove(&beaten);
        }
        self.0.insert(second, third);
        true
    }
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
                (0..=case % 5).map(|_| (0..20).map(|_| random.below(6) as f64).collect()).collect();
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
