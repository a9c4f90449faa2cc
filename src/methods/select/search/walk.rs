//! What the stepwise searches share: scoring a subset's neighbours, and counting the distinct subsets scored.
//!
//! The count comes from a list of the rounds, not of the subsets, of which a wide table has many millions.

use super::{Effort, Front, Outcome};
use crate::base::{Cancelled, Progress};
use crate::methods::select::{Evaluator, Scored, Subset};

pub struct Walk<'a> {
    evaluator: &'a dyn Evaluator,
    progress: &'a Progress,
    start: Subset,
    rounds: Vec<Round>,
    effort: Effort,
    front: Front,
}

struct Round {
    parent: Subset,
    flips: Subset,
}

impl<'a> Walk<'a> {
    pub fn new(evaluator: &'a dyn Evaluator, progress: &'a Progress) -> Self {
        let start = Subset::empty(evaluator.columns());
        Self { evaluator, progress, start, rounds: Vec::new(), effort: Effort::default(), front: Front::default() }
    }

    pub fn columns(&self) -> usize {
        self.evaluator.columns()
    }

    /// Scores the first subset: every column, or none.
    pub fn start(&mut self, full: bool) -> Scored {
        if full {
            self.start = Subset::full(self.columns());
        }
        let merit = self.evaluator.merit(&self.start);
        self.effort.add(1, self.start.len());
        self.front.offer(&self.start, merit);
        Scored { subset: self.start.clone(), merit }
    }

    /// The merits of `parent` with each of `flips` flipped.
    pub fn neighbours(&mut self, parent: &Subset, flips: &[u32]) -> Result<Vec<f64>, Cancelled> {
        let merits = self.evaluator.neighbours(parent, flips);
        let seen = self.seen_around(parent);
        let fresh = flips.iter().filter(|&&column| !seen.contains(column));
        let (fresh, removals) = (fresh.clone().count(), fresh.filter(|&&column| parent.contains(column)).count());
        self.effort.add(fresh, fresh * (parent.len() + 1) - 2 * removals);
        self.rounds.push(Round { parent: parent.clone(), flips: Subset::of(self.columns(), flips.iter().copied()) });
        for removes in [true, false] {
            let alike = flips.iter().zip(&merits).filter(|&(&column, _)| parent.contains(column) == removes);
            if let Some((&column, &merit)) = alike.reduce(|best, next| if next.1 > best.1 { next } else { best }) {
                self.front.offer(&parent.flipped(column), merit);
            }
        }
        self.progress.advance(fresh as u64)?;
        Ok(merits)
    }

    pub fn finish(self, best: Scored) -> Outcome {
        Outcome { best, front: self.front, effort: self.effort, ranking: Vec::new() }
    }

    /// The outcome where there is nothing to search.
    pub fn stay(mut self) -> Outcome {
        let best = self.start(false);
        self.finish(best)
    }

    /// The flips of `parent` that give a subset scored before. Two subsets share a neighbour only if they are equal or
    /// differ in two columns.
    fn seen_around(&self, parent: &Subset) -> Subset {
        let differences = |other| {
            let mut columns = parent.differences(other).fuse();
            [columns.next(), columns.next(), columns.next()]
        };
        let mut seen = Subset::empty(self.columns());
        if let [Some(column), None, _] = differences(&self.start) {
            seen.set(column, true);
        }
        for Round { parent: other, flips } in &self.rounds {
            match differences(other) {
                [None, ..] => seen.add_all(flips),
                [Some(a), Some(b), None] => {
                    let shared = [(a, b), (b, a)].into_iter().filter(|&(_, theirs)| flips.contains(theirs));
                    shared.for_each(|(ours, _)| seen.set(ours, true));
                }
                _ => {}
            }
        }
        seen
    }
}
