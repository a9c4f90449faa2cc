//! Searches that add or remove one column at a time: greedy, best-first (Kohavi and John 1997) and linear forward
//! (Gütlein et al. 2009). Tie-breaks and the short open list are WEKA's, which differ from the textbook's.

use super::ranker::ascending;
use super::settings::{OneWay, Window};
use super::{BestFirst, Direction, Greedy, LinearForward, Outcome, Walk};
use crate::base::Cancelled;
use crate::methods::select::{Scored, Subset};

/// The least gain in merit that is worth a column.
const IMPROVEMENT: f64 = 1e-5;

impl Greedy {
    pub(super) fn search(&self, mut walk: Walk) -> Result<Outcome, Cancelled> {
        let removes = self.direction == OneWay::Backward;
        let mut best = walk.start(removes);
        loop {
            let flips = having(&best.subset, removes, 0..walk.columns() as u32);
            let mut step = None;
            for (&column, merit) in flips.iter().zip(walk.neighbours(&best.subset, &flips)?) {
                if merit > best.merit || (removes && merit == best.merit) {
                    (step, best.merit) = (Some(column), merit);
                }
            }
            match step {
                Some(column) => best.subset.flip(column),
                None => return Ok(walk.finish(best)),
            }
        }
    }
}

impl BestFirst {
    pub(super) fn search(&self, mut walk: Walk) -> Result<Outcome, Cancelled> {
        let mut open = OpenList::new(walk.start(self.direction == Direction::Backward), self.patience.get());
        while let Some(parent) = open.next() {
            let side = |removes| having(&parent, removes, 0..walk.columns() as u32);
            let flips = match self.direction {
                Direction::Forward => side(false),
                Direction::Backward => side(true),
                Direction::Both => [side(false), side(true)].concat(),
            };
            let smaller = parent.len().saturating_sub(1);
            let improves = |column, merit: f64, best: &Scored| match parent.contains(column) {
                true => merit > best.merit || (merit == best.merit && smaller < best.subset.len()),
                false => merit - best.merit > IMPROVEMENT,
            };
            if !open.expand(&mut walk, &parent, &flips, improves)? {
                open.failures += 1;
            }
        }
        Ok(walk.finish(open.best))
    }
}

impl LinearForward {
    pub(super) fn search(&self, mut walk: Walk) -> Result<Outcome, Cancelled> {
        let start = walk.start(false);
        let alone = walk.neighbours(&start.subset, &(0..walk.columns() as u32).collect::<Vec<_>>())?;
        // WEKA sorts the class along with the columns, which moves the ties.
        let mut ranked = ascending(&alone.iter().map(|merit| -merit).chain([f64::MAX]).collect::<Vec<_>>());
        ranked.pop();

        let mut open = OpenList::new(start, self.patience.get());
        let (mut largest, mut removal_failed) = (0, false);
        while let Some(parent) = open.next() {
            largest = parent.len().max(largest);
            let width = self.k.get().saturating_add(if self.window == Window::FixedWidth { largest } else { 0 });
            let removes = self.floating && !removal_failed && parent.len() > 2;
            let flips = having(&parent, removes, ranked.iter().copied().take(width));
            let improved =
                open.expand(&mut walk, &parent, &flips, |_, merit, best| merit - best.merit > IMPROVEMENT)?;
            removal_failed = removes && !improved;
            if removal_failed {
                open.offer(f64::MAX, || parent);
            } else if !improved {
                open.failures += 1;
            }
        }
        let ranking = ranked.into_iter().map(|column| (column, alone[column as usize])).collect();
        Ok(Outcome { ranking, ..walk.finish(open.best) })
    }
}

/// Those of `columns` that are members of `subset`, or those that are not.
fn having(subset: &Subset, member: bool, columns: impl Iterator<Item = u32>) -> Vec<u32> {
    columns.filter(|&column| subset.contains(column) == member).collect()
}

/// The few best subsets that wait to be expanded, and the best so far. There is no closed list, so one may come twice.
struct OpenList {
    /// By falling merit.
    waiting: Vec<Scored>,
    best: Scored,
    /// Rounds since the last improvement.
    failures: usize,
    /// The most failures, and the most subsets that wait.
    patience: usize,
}

impl OpenList {
    fn new(start: Scored, patience: usize) -> Self {
        Self { waiting: vec![start.clone()], best: start, failures: 0, patience }
    }

    fn next(&mut self) -> Option<Subset> {
        (self.failures < self.patience && !self.waiting.is_empty()).then(|| self.waiting.remove(0).subset)
    }

    fn offer(&mut self, merit: f64, subset: impl FnOnce() -> Subset) {
        let place = self.waiting.partition_point(|other| other.merit >= merit);
        if place < self.patience {
            self.waiting.insert(place, Scored { subset: subset(), merit });
            self.waiting.truncate(self.patience);
        }
    }

    /// Offers the neighbours of `parent` in turn, and tells whether any became the best.
    fn expand(
        &mut self,
        walk: &mut Walk,
        parent: &Subset,
        flips: &[u32],
        improves: impl Fn(u32, f64, &Scored) -> bool,
    ) -> Result<bool, Cancelled> {
        let mut improved = false;
        for (&column, merit) in flips.iter().zip(walk.neighbours(parent, flips)?) {
            self.offer(merit, || parent.flipped(column));
            if improves(column, merit, &self.best) {
                (self.best, self.failures, improved) = (Scored { subset: parent.flipped(column), merit }, 0, true);
            }
        }
        Ok(improved)
    }
}
