//! What the searches with a population share.

use rustc_hash::FxHashMap;

use super::{Effort, Front, Outcome};
use crate::base::{Cancelled, Progress};
use crate::methods::random::JavaRandom;
use crate::methods::select::{Evaluator, Scored, Subset, TOLERANCE};

/// Scores one run's generations, each distinct subset once.
pub struct Scoreboard<'a> {
    evaluator: &'a dyn Evaluator,
    progress: &'a Progress,
    /// Where each subset's merit is in `merits`.
    places: FxHashMap<[u64; 2], usize>,
    merits: Vec<f64>,
    effort: Effort,
    pub front: Front,
}

impl<'a> Scoreboard<'a> {
    pub fn new(evaluator: &'a dyn Evaluator, progress: &'a Progress) -> Self {
        let (places, merits, effort, front) = Default::default();
        Self { evaluator, progress, places, merits, effort, front }
    }

    pub fn columns(&self) -> usize {
        self.evaluator.columns()
    }

    pub fn score(&mut self, subsets: Vec<Subset>) -> Result<Vec<Scored>, Cancelled> {
        let mut fresh = Vec::new();
        let place = |subset| {
            *self.places.entry(Subset::key(subset)).or_insert_with(|| {
                fresh.push(subset);
                self.merits.len() + fresh.len() - 1
            })
        };
        let places: Vec<usize> = subsets.iter().map(place).collect();
        for (subset, merit) in fresh.iter().zip(self.evaluator.merits(&fresh)) {
            self.front.offer(subset, merit);
            self.merits.push(merit);
            self.effort.add(1, subset.len());
        }
        self.progress.advance(subsets.len() as u64)?;
        Ok(subsets
            .into_iter()
            .zip(places)
            .map(|(subset, place)| Scored { subset, merit: self.merits[place] })
            .collect())
    }

    pub fn finish(self, best: Scored) -> Outcome {
        Outcome { best, front: self.front, effort: self.effort, ranking: Vec::new() }
    }
}

/// A member of the first generation of a genetic or swarm search, drawn as WEKA draws it: among the columns and the class.
pub fn random_start(columns: usize, random: &mut JavaRandom) -> Subset {
    let draws = (i64::from(random.int32()) % (columns as i64 + 1) - 1).unsigned_abs().max(1);
    let column = |_| any_column(columns, || random.int32().unsigned_abs() as usize % (columns + 1));
    Subset::of(columns, (0..draws).map(column))
}

/// Draws until the draw is not the class, which comes after the columns.
pub fn any_column(columns: usize, mut draw: impl FnMut() -> usize) -> u32 {
    loop {
        let column = draw();
        if column < columns {
            return column as u32;
        }
    }
}

/// Whether a `(merit, size)` is higher than another, or about as high and smaller.
pub fn leads((merit, size): (f64, usize), (other_merit, other_size): (f64, usize)) -> bool {
    merit > other_merit || ((merit - other_merit).abs() < TOLERANCE && size < other_size)
}

/// The position of the leader among `members`, when they have these `merits`.
pub fn leader(members: &[Scored], merits: impl Iterator<Item = f64>) -> usize {
    let entries = merits.zip(members).map(|(merit, member)| (merit, member.subset.len())).enumerate();
    entries.reduce(|best, next| if leads(next.1, best.1) { next } else { best }).map_or(0, |(position, _)| position)
}

/// Replaces `best` if `challenger` leads it.
pub fn challenge(best: &mut Scored, challenger: &Scored) {
    if leads((challenger.merit, challenger.subset.len()), (best.merit, best.subset.len())) {
        best.clone_from(challenger);
    }
}
