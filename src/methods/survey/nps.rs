//! The Net Promoter Score: the share of promoters less the share of detractors.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub promoters: usize,
    pub detractors: usize,
    /// Passives included.
    pub rows: usize,
}

impl Tally {
    /// From -1 to 1; NaN for no rows.
    pub fn nps(self) -> f64 {
        self.net() as f64 / self.rows as f64
    }

    fn net(self) -> i64 {
        self.promoters as i64 - self.detractors as i64
    }

    /// Compares the exact fractions.
    pub fn compare(self, other: Self) -> Ordering {
        (self.net() * other.rows as i64).cmp(&(other.net() * self.rows as i64))
    }

    /// The 95% adjusted Wald interval AW(3, T) of Rocks, "Interval Estimation for the Net Promoter Score" (2016).
    /// It adds three respondents, half of them passive, so it keeps a width when all answers agree.
    pub fn interval(self) -> [f64; 2] {
        const Z: f64 = 1.959_963_984_540_054;
        let rows = self.rows as f64 + 3.0;
        let centre = self.net() as f64 / rows;
        let variance = ((self.promoters + self.detractors) as f64 + 1.5) / rows - centre * centre;
        let reach = Z * (variance / rows).sqrt();
        // For a single respondent the interval would fall short of the score itself.
        [(centre - reach).max(-1.0).min(self.nps()), (centre + reach).min(1.0).max(self.nps())]
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            promoters: a.promoters + b.promoters,
            detractors: a.detractors + b.detractors,
            rows: a.rows + b.rows,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::methods::random::JavaRandom;

    #[test]
    fn the_interval_holds_the_truth_95_times_in_100() {
        let mut random = JavaRandom::new(1);
        let covers = |_: &u32| {
            let draws: Vec<usize> = (0..40).map(|_| random.below(10)).collect();
            let count = |range: std::ops::Range<usize>| draws.iter().filter(|draw| range.contains(draw)).count();
            let [low, high] = Tally { promoters: count(0..5), detractors: count(8..10), rows: 40 }.interval();
            (low..=high).contains(&0.3)
        };
        let covered = (0..4000).filter(covers).count();
        assert!((3740..=3860).contains(&covered), "{covered}");
    }

    #[test]
    fn the_interval_holds_an_extreme_score() {
        for rows in 1..200 {
            let [low, high] = Tally { promoters: rows, detractors: 0, rows }.interval();
            assert!(low < 1.0 && high == 1.0, "{rows}");
        }
    }
}
