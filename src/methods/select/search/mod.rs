//! The searches, and their settings as a workflow writes them.

mod evolution;
mod front;
mod genetic;
mod population;
mod pso;
mod ranker;
mod settings;
mod standing;
mod stepwise;
mod walk;

use serde::{Deserialize, Serialize};

use super::{Evaluator, Scored, Subset, parallel};
use crate::base::{Cancelled, Progress};
use crate::methods::random::{JavaRandom, mix};
pub use front::Front;
use population::Scoreboard;
pub use ranker::Ranker;
pub use settings::{BestFirst, Budget, Direction, Evolution, Genetic, Greedy, LinearForward, Pso, Search, within};
use walk::Walk;

/// What one run of a search found, or several combined. It is small, and survives JSON exactly.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Outcome {
    pub best: Scored,
    pub front: Front,
    pub effort: Effort,
    /// Columns with their merits alone, best first, if the search ranks them.
    pub ranking: Vec<(u32, f64)>,
}

/// The distinct subsets that were scored, and their sizes, summed over the runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Effort {
    pub subsets: usize,
    pub columns: usize,
}

impl Effort {
    pub fn add(&mut self, subsets: usize, columns: usize) {
        self.subsets += subsets;
        self.columns += columns;
    }
}

impl Search {
    pub fn runs(&self) -> usize {
        self.budget().map_or(1, |budget| budget.runs)
    }

    /// Every run, in parallel, except that those known `ahead` by their number are taken as they are.
    pub fn run_all(
        &self,
        ahead: &[Option<Outcome>],
        evaluator: &dyn Evaluator,
        seed: u64,
        progress: &Progress,
    ) -> Result<Vec<Outcome>, Cancelled> {
        let subsets = self.budget().map_or(0, |budget| budget.population * (budget.generations + 1));
        progress.expect(((self.runs() - ahead.iter().flatten().count()) * subsets) as u64);
        let one =
            |run| ahead.get(run).cloned().flatten().map_or_else(|| self.run_one(run, evaluator, seed, progress), Ok);
        parallel::map(self.runs(), subsets.saturating_mul(evaluator.cost()), one).into_iter().collect()
    }

    /// The run with this number, from 0. It depends on no other. A ranker scores no subsets: see [`Ranker::rank`].
    pub fn run_one(
        &self,
        run: usize,
        evaluator: &dyn Evaluator,
        seed: u64,
        progress: &Progress,
    ) -> Result<Outcome, Cancelled> {
        // The first run draws what WEKA draws from the seed.
        let random = &mut JavaRandom::new(if run == 0 { seed } else { mix(seed, run as u64) });
        let (walk, board) = (Walk::new(evaluator, progress), Scoreboard::new(evaluator, progress));
        match self {
            Self::Ranker(_) => Ok(walk.stay()),
            _ if evaluator.columns() == 0 => Ok(walk.stay()),
            Self::BestFirst(settings) => settings.search(walk),
            Self::Greedy(settings) => settings.search(walk),
            Self::LinearForward(settings) => settings.search(walk),
            Self::Genetic(settings) => settings.search(board, random),
            Self::Pso(settings) => settings.search(board, random),
            Self::Enora(settings) => settings.search(settings.population, board, random),
            Self::Nsga2(settings) => settings.search(1, board, random),
        }
    }
}

impl Outcome {
    /// The best of the runs' winners, by the merits that `judge` gives them or else by their own; on a tie the one with
    /// fewer columns, then the earlier. `None` if there are no runs.
    pub fn combine(mut runs: Vec<Self>, judge: Option<&dyn Evaluator>) -> Option<Self> {
        if let Some(judge) = judge {
            let merits = judge.merits(&runs.iter().map(|run| &run.best.subset).collect::<Vec<&Subset>>());
            runs.iter_mut().zip(merits).for_each(|(run, merit)| run.best.merit = merit);
        }
        runs.into_iter().reduce(|mut all, run| {
            if (run.best.merit, all.best.subset.len()) > (all.best.merit, run.best.subset.len()) {
                all.best = run.best;
            }
            run.front.members().iter().for_each(|member| all.front.offer(&member.subset, member.merit));
            all.effort.add(run.effort.subsets, run.effort.columns);
            all
        })
    }
}
