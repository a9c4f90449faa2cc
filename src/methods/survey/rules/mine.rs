//! Walks the combinations of stable values, and hands the rows of each to a [`Search`] of the flexible attributes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::search::Search;
use super::{Attribute, Classes, Item, Mode, Rules, Settings};
use crate::base::{Cancelled, Progress};
use crate::methods::data::MISSING;

/// All the subsets of a longer rule are visited too, which no limit allows.
const MAX_DEPTH: usize = 48;
/// Work on fewer cells than this stays on one thread.
const CELLS_TO_SHARE: usize = 20_000;
/// A thread keeps its counts to itself for this many steps.
const STEPS_PER_REPORT: u64 = 4096;

/// Why there is no list. Whether a limit is passed does not depend on the threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    TooManyRules,
    TooManySteps,
    Cancelled,
}

/// Every rule that meets the settings, in a fixed order.
pub fn mine(
    attributes: &[Attribute],
    classes: &Classes,
    settings: &Settings,
    progress: &Progress,
) -> Result<Rules, Stopped> {
    let others = if settings.mode == Mode::Classic { classes[2].clone() } else { Vec::new() };
    let miner = Miner { attributes, settings, progress, rules: 0.into(), steps: 0.into() };
    let mut harvest = Harvest::default();
    miner.visit(&[], &[classes[0].clone(), classes[1].clone(), others], &mut harvest)?;
    miner.report(&mut harvest)?;
    Ok(harvest.rules)
}

pub(super) struct Miner<'a> {
    pub attributes: &'a [Attribute],
    pub settings: &'a Settings,
    progress: &'a Progress,
    rules: AtomicU64,
    steps: AtomicU64,
}

/// What one thread has found, and the work that it has not yet reported.
#[derive(Default)]
pub(super) struct Harvest {
    pub rules: Rules,
    new_rules: u64,
    new_steps: u64,
}

impl Miner<'_> {
    fn visit(&self, stable: &[Item], classes: &Classes, harvest: &mut Harvest) -> Result<(), Stopped> {
        let settings = self.settings;
        let first = stable.last().map_or(0, |item| item.attribute as usize + 1);
        if !self.is_supported(classes)
            || stable.len().saturating_add(settings.min_flexible) > settings.max_length
            || stable.len() + settings.stable - first < settings.min_stable
        {
            return Ok(());
        }
        let rows: usize = classes.iter().map(Vec::len).sum();
        self.spend(harvest, stable.len(), 1 + rows as u64 / 64, 0)?;
        let is_large = rows * self.attributes.len() >= CELLS_TO_SHARE;
        // The search under these terms is the first job, and each further attribute another.
        let jobs: Vec<Option<usize>> = [None].into_iter().chain((first..settings.stable).map(Some)).collect();
        self.each(&jobs, is_large, harvest, |job, harvest| match *job {
            None if stable.len() < settings.min_stable => Ok(()),
            None => Search::new(self, stable, classes, is_large).run(harvest),
            Some(attribute) => {
                self.each(&self.divide(classes, attribute), is_large, harvest, |(item, part), harvest| {
                    self.visit(&[stable, &[*item]].concat(), part, harvest)
                })
            }
        })
    }

    fn is_supported(&self, classes: &Classes) -> bool {
        classes.iter().zip(self.settings.min_support).all(|(rows, least)| rows.len() >= least as usize)
    }

    /// The rows of each value that has enough of them.
    fn divide(&self, classes: &Classes, attribute: usize) -> Vec<(Item, Classes)> {
        let mut parts: rustc_hash::FxHashMap<u32, Classes> = Default::default();
        let codes = &self.attributes[attribute].codes;
        for (class, rows) in classes.iter().enumerate() {
            rows.iter().for_each(|&row| parts.entry(codes[row as usize]).or_default()[class].push(row));
        }
        let kept = parts.into_iter().filter(|(value, part)| *value != MISSING && self.is_supported(part));
        let mut kept: Vec<_> = kept.map(|(value, part)| (Item { attribute: attribute as u32, value }, part)).collect();
        kept.sort_unstable_by_key(|(item, _)| *item);
        kept
    }

    /// Does the jobs, in parallel if they are `shared`, and keeps their rules in the jobs' order.
    pub fn each<T: Sync>(
        &self,
        jobs: &[T],
        shared: bool,
        harvest: &mut Harvest,
        work: impl Fn(&T, &mut Harvest) -> Result<(), Stopped> + Sync,
    ) -> Result<(), Stopped> {
        if !shared || jobs.len() < 2 {
            return jobs.iter().try_for_each(|job| work(job, harvest));
        }
        let alone = |job| {
            let mut own = Harvest::default();
            work(job, &mut own)?;
            self.report(&mut own).map(|()| own.rules)
        };
        let found: Vec<Rules> = jobs.par_iter().map(alone).collect::<Result<_, _>>()?;
        found.into_iter().for_each(|rules| harvest.rules.append(rules));
        Ok(())
    }

    /// Counts work on rules of this `length` against the limits.
    pub fn spend(&self, harvest: &mut Harvest, length: usize, steps: u64, rules: u64) -> Result<(), Stopped> {
        if length > MAX_DEPTH {
            return Err(Stopped::TooManySteps);
        }
        harvest.new_steps += steps;
        harvest.new_rules += rules;
        if harvest.new_steps + harvest.new_rules < STEPS_PER_REPORT { Ok(()) } else { self.report(harvest) }
    }

    fn report(&self, harvest: &mut Harvest) -> Result<(), Stopped> {
        let (rules, steps) = (std::mem::take(&mut harvest.new_rules), std::mem::take(&mut harvest.new_steps));
        self.progress.advance(rules).map_err(|Cancelled| Stopped::Cancelled)?;
        if self.rules.fetch_add(rules, Relaxed) + rules > self.settings.max_rules {
            return Err(Stopped::TooManyRules);
        }
        if self.steps.fetch_add(steps, Relaxed) + steps > self.settings.max_steps {
            return Err(Stopped::TooManySteps);
        }
        Ok(())
    }
}
