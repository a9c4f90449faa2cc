//! Who is better in a population with two objectives: a high merit and a small size.
//!
//! The plane of the rescaled objectives is cut into slots of equal angle, and an individual's rank is its layer of
//! non-domination within its slot. One slot gives NSGA-II's ranks. Many give ENORA's, which spare a dominated individual
//! that leads its slot. Within a rank, the one further from its neighbours is better. With two objectives, one sort gives
//! every layer.
//!
//! The slots fan out from the best corner. From the worst, the largest subset would always lead a slot, and the
//! population would never shed its large ones.

use std::cmp::Reverse;
use std::f64::consts::FRAC_PI_2;

/// Less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Standing {
    rank: u32,
    /// The bits of the crowding distance, which are in its order.
    crowding: Reverse<u64>,
}

/// The standing of each `(merit, size)`.
pub fn standings(points: &[(f64, usize)], slots: usize) -> Vec<Standing> {
    let merits = rescale(points.iter().map(|&(merit, _)| merit));
    let brevities = rescale(points.iter().map(|&(_, size)| -(size as f64)));
    // Rescaled values run from 0 to 1, so their bits are in their order.
    let falling = |value: f64| u64::MAX - value.to_bits();
    let sorted = |keys: &dyn Fn(usize) -> (u64, usize)| {
        let packed = |(major, minor), index| u128::from(major) << 64 | (minor as u128) << 32 | index as u128;
        let mut order: Vec<u128> = (0..points.len()).map(|index| packed(keys(index), index)).collect();
        order.sort_unstable();
        order.into_iter().map(|key| key as u32 as usize).collect::<Vec<_>>()
    };
    let by_merit = sorted(&|index| (falling(merits[index]), points[index].1));
    let slot = |index: usize| {
        let angle = if slots > 1 { libm::atan2(1.0 - merits[index], 1.0 - brevities[index]) } else { 0.0 };
        ((slots as f64 * angle / FRAC_PI_2) as usize).min(slots - 1)
    };

    // For each slot, the smallest size so far in each layer; these ascend.
    let mut layers: Vec<Vec<usize>> = vec![Vec::new(); slots];
    let mut ranks = vec![0; points.len()];
    for equals in by_merit.chunk_by(|&a, &b| (merits[a], points[a].1) == (merits[b], points[b].1)) {
        let (smallest, size) = (&mut layers[slot(equals[0])], points[equals[0]].1);
        let rank = smallest.partition_point(|&other| other <= size);
        match smallest.get_mut(rank) {
            Some(smallest) => *smallest = size,
            None => smallest.push(size),
        }
        equals.iter().for_each(|&index| ranks[index] = rank);
    }

    let mut crowding = vec![0.0; points.len()];
    add_gaps(&mut crowding, &by_merit, &merits, &ranks);
    add_gaps(&mut crowding, &sorted(&|index| (falling(brevities[index]), 0)), &brevities, &ranks);
    let standing =
        |(rank, crowding): (usize, f64)| Standing { rank: rank as u32, crowding: Reverse(crowding.to_bits()) };
    ranks.into_iter().zip(crowding).map(standing).collect()
}

/// From 0 for the lowest to 1 for the highest; all 0 if they are equal.
fn rescale(values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let (low, high) =
        values.clone().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), v| (low.min(v), high.max(v)));
    values.map(|value| if value > low { (value - low) / (high - low) } else { 0.0 }).collect()
}

/// Adds the distance between each individual's two neighbours of its rank, on one objective that falls along `order`.
/// It is infinite at a rank's ends.
fn add_gaps(crowding: &mut [f64], order: &[usize], values: &[f64], ranks: &[usize]) {
    let mut latest: Vec<Option<usize>> = vec![None; order.len()];
    for &index in order {
        match latest[ranks[index]].replace(index) {
            None => crowding[index] = f64::INFINITY,
            Some(before) => [before, index].into_iter().for_each(|end| crowding[end] += values[before] - values[index]),
        }
    }
    latest.into_iter().flatten().for_each(|last| crowding[last] = f64::INFINITY);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::methods::random::JavaRandom;

    #[test]
    fn ranks_are_the_layers_of_non_domination() {
        let mut random = JavaRandom::new(1);
        for _ in 0..50 {
            let points: Vec<_> = (0..60).map(|_| (random.below(9) as f64 / 8.0, random.below(9))).collect();
            let standings = standings(&points, 1);
            for (own, standing) in points.iter().zip(&standings) {
                let above = points.iter().zip(&standings).filter(|(p, _)| *p != own && p.0 >= own.0 && p.1 <= own.1);
                assert_eq!(standing.rank, above.map(|(_, other)| other.rank + 1).max().unwrap_or(0));
            }
        }
    }

    #[test]
    fn crowding_favours_the_ends_and_then_the_isolated() {
        let found = standings(&[(0.0, 1), (0.25, 2), (0.5, 3), (1.0, 5)], 1);
        let crowding: Vec<f64> = found.iter().map(|standing| f64::from_bits(standing.crowding.0)).collect();
        assert_eq!(crowding, [f64::INFINITY, 1.0, 1.5, f64::INFINITY]);
    }

    #[test]
    fn enora_spares_a_dominated_leader_of_its_slot() {
        let points = [(1.0, 2), (0.0, 1), (0.55, 9), (0.5, 9)];
        let ranks = |slots| standings(&points, slots).iter().map(|found| found.rank).collect::<Vec<_>>();
        assert_eq!((ranks(1), ranks(10)), (vec![0, 0, 1, 2], vec![0, 0, 0, 1]));
    }
}
