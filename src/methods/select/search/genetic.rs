//! Goldberg's (1989) simple genetic algorithm, with WEKA's order of random draws.

use super::population::{Scoreboard, any_column, challenge, leader, random_start};
use super::{Genetic, Outcome};
use crate::base::Cancelled;
use crate::methods::random::JavaRandom;
use crate::methods::select::{Scored, Subset};

impl Genetic {
    pub(super) fn search(&self, mut board: Scoreboard, random: &mut JavaRandom) -> Result<Outcome, Cancelled> {
        let columns = board.columns();
        let fittest = |members: &[Scored]| leader(members, members.iter().map(|member| member.merit));
        let mut members = board.score((0..self.population).map(|_| random_start(columns, random)).collect())?;
        let mut best = members[fittest(&members)].clone();
        for _ in 0..self.generations {
            members = board.score(self.breed(&members, columns, random))?;
            challenge(&mut best, &members[fittest(&members)]);
            if members.iter().all(|member| member.merit == members[0].merit) {
                break;
            }
        }
        Ok(board.finish(best))
    }

    fn breed(&self, parents: &[Scored], columns: usize, random: &mut JavaRandom) -> Vec<Subset> {
        let fitness = fitness(parents);
        // The highest running total so far: negative merits make the total itself fall, and this can be bisected.
        let (mut wheel, mut total, mut highest) = (Vec::with_capacity(parents.len()), 0.0, f64::NEG_INFINITY);
        for share in &fitness {
            total += share;
            highest = highest.max(total);
            wheel.push(highest);
        }
        let spin = |random: &mut JavaRandom| {
            let stop = random.unit() * total;
            wheel.partition_point(|&reach| reach < stop || stop.is_nan()).min(wheel.len() - 1)
        };
        let mut children = vec![parents[leader(parents, fitness.iter().copied())].subset.clone(); 2];
        while children.len() < self.population {
            let picks = [spin(random), spin(random)];
            let mut pair = picks.map(|pick| parents[pick].subset.clone());
            if picks[0] == picks[1] {
                pair[0].flip(any_column(columns, || random.below(columns + 1)));
            } else {
                self.vary(&mut pair, columns, random);
            }
            children.extend(pair);
        }
        children.truncate(self.population);
        children
    }

    /// One-point crossover, then mutation.
    fn vary(&self, [first, second]: &mut [Subset; 2], columns: usize, random: &mut JavaRandom) {
        if random.unit() < self.crossover && columns >= 2 {
            let point = 1 + random.int32().unsigned_abs() as usize % (columns - 1);
            first.exchange(second, |word| !u64::MAX.unbounded_shl(point.saturating_sub(64 * word) as u32));
        }
        for child in [first, second] {
            // The class gets a draw too.
            for column in 0..=columns {
                if random.unit() < self.mutation && column < columns {
                    child.flip(column as u32);
                }
            }
        }
    }
}

/// Linear scaling, which gives the best member twice the mean unless that would make the worst negative.
fn fitness(members: &[Scored]) -> Vec<f64> {
    let merits = || members.iter().map(|member| member.merit);
    let (min, max) = (merits().fold(f64::INFINITY, f64::min), merits().fold(f64::NEG_INFINITY, f64::max));
    let mean = merits().sum::<f64>() / members.len() as f64;
    let (slope, offset) = if min > 2.0 * mean - max {
        (mean / (max - mean), mean * (max - 2.0 * mean) / (max - mean))
    } else {
        (mean / (mean - min), -min * mean / (mean - min))
    };
    let is_flat = slope.is_infinite() || offset.is_infinite();
    merits().map(|merit| if is_flat { merit } else { (slope * merit + offset).abs() }).collect()
}
