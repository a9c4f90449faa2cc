//! Evolution towards high merit and few columns at once: ENORA (Jiménez et al. 2017) and NSGA-II (Deb et al. 2002).
//!
//! Both breed as many children as there are parents and keep the better half of all. They differ in what counts as
//! better, which is in [`super::standing`]. Each individual carries switches for its own crossover and mutation.

use std::cmp::Reverse;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::population::Scoreboard;
use super::standing::{Standing, standings};
use super::{Evolution, Outcome};
use crate::base::Cancelled;
use crate::methods::random::JavaRandom;
use crate::methods::select::{Scored, Subset};

/// The chance that a child draws one of its switches anew.
const ADAPTATION: f64 = 0.1;

#[derive(Clone, Copy)]
struct Switches {
    crossover: bool,
    mutation: bool,
}

struct Individual {
    scored: Scored,
    switches: Switches,
}

impl Evolution {
    /// Survivors are ranked within `slots` slots: one for NSGA-II, and for ENORA one for each of them.
    pub(super) fn search(
        &self,
        slots: usize,
        mut board: Scoreboard,
        random: &mut JavaRandom,
    ) -> Result<Outcome, Cancelled> {
        let columns = board.columns();
        let mut deck: Vec<u32> = (0..columns as u32).collect();
        let mut children: Vec<_> = (0..self.population).map(|_| founder(&mut deck, random)).collect();
        let mut pool: Vec<Individual> = Vec::new();
        for generation in 0..=self.generations {
            let (subsets, switches): (Vec<_>, Vec<_>) = children.drain(..).unzip();
            let scored = board.score(subsets)?.into_iter().zip(switches);
            pool.extend(scored.map(|(scored, switches)| Individual { scored, switches }));
            if generation == self.generations {
                break;
            }
            self.cull(&mut pool, slots);
            // Parents compete across slots. Nearly every survivor leads its own, so that rank would favour none.
            let standings = standings(&objectives(&pool), 1);
            while children.len() < self.population {
                let parents = [(); 2].map(|()| &pool[tournament(&standings, random)]);
                children.extend(mate(parents, columns, random));
            }
            children.truncate(self.population);
        }
        let best = board.front.members().last().unwrap_or(&pool[0].scored).clone();
        Ok(board.finish(best))
    }

    /// Keeps the best of the `pool`. Of equals the younger stay, so that a population can drift across a plateau.
    /// Copies go first, or they would soon fill it.
    fn cull(&self, pool: &mut Vec<Individual>, slots: usize) {
        let mut seen = FxHashSet::with_capacity_and_hasher(pool.len(), FxBuildHasher);
        let mut is_youngest: Vec<bool> = pool.iter().rev().map(|member| seen.insert(&member.scored.subset)).collect();
        pool.retain(|_| is_youngest.pop() == Some(true));
        if pool.len() > self.population {
            let claims: Vec<_> =
                standings(&objectives(pool), slots).into_iter().zip((0..).map(Reverse::<u32>)).collect();
            let worst = *claims.clone().select_nth_unstable(self.population - 1).1;
            let mut claims = claims.into_iter();
            pool.retain(|_| claims.next() <= Some(worst));
        }
    }
}

fn objectives(pool: &[Individual]) -> Vec<(f64, usize)> {
    pool.iter().map(|member| (member.scored.merit, member.scored.subset.len())).collect()
}

/// A size from 1 up, all equally likely, and then that many columns. `deck` holds every column, in any order.
fn founder(deck: &mut [u32], random: &mut JavaRandom) -> (Subset, Switches) {
    let size = 1 + random.below(deck.len());
    (0..size).for_each(|dealt| deck.swap(dealt, dealt + random.below(deck.len() - dealt)));
    let crossover = coin(random);
    (Subset::of(deck.len(), deck[..size].iter().copied()), Switches { crossover, mutation: coin(random) || !crossover })
}

fn tournament(standings: &[Standing], random: &mut JavaRandom) -> usize {
    let [first, second] = [(); 2].map(|()| random.below(standings.len()));
    if standings[first] < standings[second] { first } else { second }
}

/// Uniform crossover and the flip of one column, as the first parent's switches say.
fn mate(parents: [&Individual; 2], columns: usize, random: &mut JavaRandom) -> [(Subset, Switches); 2] {
    let adapt = |switch, random: &mut JavaRandom| if random.unit() < ADAPTATION { coin(random) } else { switch };
    let [mut first, mut second] = parents.map(|parent| parent.scored.subset.clone());
    let crossover = adapt(parents[0].switches.crossover, random);
    if crossover {
        let mut half = || u64::from(random.int32() as u32);
        first.exchange(&mut second, |_| half() << 32 | half());
    }
    [first, second].map(|mut child| {
        let mutation = adapt(parents[0].switches.mutation, random) || !crossover;
        if mutation {
            child.flip(random.below(columns) as u32);
        }
        if child.is_empty() {
            child.flip(random.below(columns) as u32);
        }
        (child, Switches { crossover, mutation })
    })
}

fn coin(random: &mut JavaRandom) -> bool {
    random.below(2) == 1
}
