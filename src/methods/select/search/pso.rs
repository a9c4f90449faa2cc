//! Geometric particle swarm optimisation (Moraglio et al. 2007), with WEKA's order of random draws.

use super::population::{Scoreboard, challenge, leads, random_start};
use super::{Outcome, Pso};
use crate::base::Cancelled;
use crate::methods::random::JavaRandom;
use crate::methods::select::{Scored, Subset};

impl Pso {
    pub(super) fn search(&self, mut board: Scoreboard, random: &mut JavaRandom) -> Result<Outcome, Cancelled> {
        let columns = board.columns();
        let mut swarm = board.score((0..self.population).map(|_| random_start(columns, random)).collect())?;
        let mut own_bests = swarm.clone();
        let mut leader = swarm_leader(&swarm, 0);
        let mut best = leader.clone();
        for _ in 0..self.generations {
            let fly = |(particle, own): (Scored, &Scored)| {
                self.fly(particle.subset, &leader.subset, &own.subset, columns as u32, random)
            };
            swarm = board.score(swarm.into_iter().zip(&own_bests).map(fly).collect())?;
            own_bests.iter_mut().zip(&swarm).for_each(|(own, particle)| challenge(own, particle));
            leader = swarm_leader(&swarm, leader.subset.len());
            challenge(&mut best, &leader);
        }
        Ok(board.finish(best))
    }

    fn fly(
        &self,
        mut particle: Subset,
        leader: &Subset,
        own: &Subset,
        columns: u32,
        random: &mut JavaRandom,
    ) -> Subset {
        for column in 0..columns {
            let draw = random.unit();
            if draw > self.inertia {
                particle.set(column, if draw <= self.inertia + self.social { leader } else { own }.contains(column));
            }
        }
        for column in 0..columns {
            if random.unit() < self.mutation {
                particle.flip(column);
            }
        }
        particle
    }
}

/// The leader of one iteration. As in WEKA, a tie is judged against the size of the leader before.
fn swarm_leader(swarm: &[Scored], previous_size: usize) -> Scored {
    let leader = if swarm.iter().all(|particle| particle.merit == swarm[0].merit) {
        swarm[1..].iter().min_by_key(|particle| particle.subset.len())
    } else {
        let beats = |next: &Scored, best: &Scored| leads((next.merit, next.subset.len()), (best.merit, previous_size));
        swarm.iter().reduce(|best, next| if beats(next, best) { next } else { best })
    };
    leader.unwrap_or(&swarm[0]).clone()
}
