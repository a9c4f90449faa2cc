//! Evolution towards high merit and few columns at once: ENORA (Jiménez et al. 2017) and NSGA-II (Deb et al. 2002).
//!
//! Both breed as many children as there are parents and keep the better half of all. They differ in what counts as
//! better, which is in [`super::standing`]. Each individual carries switches for its own crossover and mutation.

use std::cmp::Reverse;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::population::Scoreboard;
use super::standing::{Algorithm, Standing, standings};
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
    pub(super) fn search(
        &self,
        algorithm: Algorithm,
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
            let standings = self.cull(algorithm, &mut pool);
            while children.len() < self.population {
                let parents = [(); 2].map(|()| &pool[tournament(&standings, random)]);
                children.extend(mate(parents, columns, random));
            }
            children.truncate(self.population);
        }
        let best = board.front.members().last().unwrap_or(&pool[0].scored).clone();
        Ok(board.finish(best))
    }

    /// Keeps the best of the `pool`, and gives their standings. Of equals the younger stay, so that a population can
    /// drift across a plateau. Copies go first, or they would soon fill it.
    fn cull(&self, algorithm: Algorithm, pool: &mut Vec<Individual>) -> Vec<Standing> {
        let mut seen = FxHashSet::with_capacity_and_hasher(pool.len(), FxBuildHasher);
        let mut is_youngest: Vec<bool> = pool.iter().rev().map(|member| seen.insert(&member.scored.subset)).collect();
        pool.retain(|_| is_youngest.pop() == Some(true));

        let points: Vec<_> = pool.iter().map(|member| (member.scored.merit, member.scored.subset.len())).collect();
        let standings = standings(algorithm, &points, self.population);
        let claims = standings.into_iter().enumerate().map(|(index, standing)| (standing, Reverse(index)));
        let worst = *claims.clone().collect::<Vec<_>>().select_nth_unstable(self.population.min(pool.len()) - 1).1;
        let mut stays = claims.clone().map(|claim| claim <= worst);
        pool.retain(|_| stays.next() == Some(true));
        claims.filter(|&claim| claim <= worst).map(|(standing, _)| standing).collect()
    }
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
