//! From many rules to a few distinct actions, each valued on one client's own rows.

use rayon::prelude::*;

use super::{Item, Matcher};
use crate::methods::survey::nps::Tally;

/// The items before and after, of the same attributes in the same order.
pub type Change = [Vec<Item>; 2];

#[derive(Clone, Copy, Debug)]
pub struct Action {
    /// Its place among the rules.
    pub rule: usize,
    pub before: Tally,
    pub after: Tally,
    /// How much the NPS of all rows would rise if the rows before had the NPS of the rows after.
    pub gain: f64,
}

/// Up to `top` actions with a gain, the greatest first. The matcher's classes are detractors, promoters and the rest.
///
/// A rule is passed over as a rewording if the attributes that it changes contain, or lie within, those of a better
/// action; or if better actions that change one of its attributes already reach most of its customers.
pub fn recommend(rules: &[Change], customers: &Matcher, top: usize) -> Vec<Action> {
    let tally = |items: &Vec<Item>| {
        let [detractors, promoters, passives] = customers.count(items).map(|count| count as usize);
        Tally { promoters, detractors, rows: detractors + promoters + passives }
    };
    let value = |(rule, [before, after]): (usize, &Change)| {
        let (before, after) = (Some(tally(before)).filter(|before| before.rows > 0)?, tally(after));
        let gain = before.rows as f64 / customers.size() as f64 * (after.nps() - before.nps());
        (gain > 0.0).then_some(Action { rule, before, after, gain })
    };
    let mut ranked: Vec<Action> = rules.par_iter().enumerate().with_min_len(4096).filter_map(value).collect();
    let length = |action: &Action| rules[action.rule][0].len();
    ranked.sort_by(|a, b| {
        b.gain.total_cmp(&a.gain).then(length(a).cmp(&length(b))).then(b.after.rows.cmp(&a.after.rows))
    });

    let mut chosen: Vec<(Action, Vec<u32>)> = Vec::new();
    for action in ranked {
        if chosen.len() == top {
            break;
        }
        let [before, after] = &rules[action.rule];
        let levers: Vec<u32> =
            before.iter().zip(after).filter(|(old, new)| old != new).map(|(old, _)| old.attribute).collect();
        let shared = |others: &[u32]| others.iter().filter(|lever| levers.contains(lever)).count();
        if chosen.iter().any(|(_, others)| shared(others) == levers.len().min(others.len())) {
            continue;
        }
        let related =
            || chosen.iter().filter(|(_, others)| shared(others) > 0).map(|(better, _)| &rules[better.rule][0]);
        let reached =
            customers.rows(before).filter(|&row| related().any(|items| customers.matches(row, items))).count();
        if 2 * reached <= action.before.rows {
            chosen.push((action, levers));
        }
    }
    chosen.into_iter().map(|(action, _)| action).collect()
}
