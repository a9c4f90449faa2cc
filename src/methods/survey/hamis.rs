//! HAMIS: a client climbs the dendrogram, and takes in each neighbour whose NPS is no lower than its own and whose
//! rows do not lower the pool's F-score. It stops at the first level that adds nobody.

use std::collections::VecDeque;

use super::nps::Tally;

/// A binary tree over clients. Of n clients, merge i is node n + i.
pub struct Dendrogram {
    clients: usize,
    merges: Vec<[usize; 2]>,
    parents: Vec<Option<usize>>,
}

impl Dendrogram {
    /// `None` unless the merges join all clients into one tree, parts before their unions.
    pub fn new(clients: usize, merges: Vec<[usize; 2]>) -> Option<Self> {
        let mut parents = vec![None; clients + merges.len()];
        for (node, parts) in (clients..).zip(&merges) {
            for &part in parts {
                if part >= node || parents[part].replace(node).is_some() {
                    return None;
                }
            }
        }
        (merges.len() + 1 == clients).then_some(Self { clients, merges, parents })
    }

    /// The clients below `node`, shallowest first and then in their own order.
    fn clients_below(&self, node: usize) -> Vec<usize> {
        let (mut found, mut queue) = (Vec::new(), VecDeque::from([(0, node)]));
        while let Some((depth, node)) = queue.pop_front() {
            match node.checked_sub(self.clients) {
                None => found.push((depth, node)),
                Some(merge) => queue.extend(self.merges[merge].map(|part| (depth + 1, part))),
            }
        }
        found.sort_unstable();
        found.into_iter().map(|(_, client)| client).collect()
    }
}

/// The F-scores of one pool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    /// On all its rows. This one decides.
    pub pool: f64,
    /// On the target's rows only.
    pub own: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Merged,
    LowNps,
    LowF,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Merged => "merged",
            Self::LowNps => "low_nps",
            Self::LowF => "low_f",
        }
    }
}

/// One candidate, tried once.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// How many merges above the target the candidate was met.
    pub level: usize,
    pub candidate: usize,
    pub before: Fit,
    /// Not computed for a candidate whose NPS is too low.
    pub after: Option<Fit>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug)]
pub struct Expansion {
    /// Ascending, the target among them.
    pub members: Vec<usize>,
    pub trace: Vec<Trial>,
    pub alone: Fit,
    pub pooled: Fit,
    /// Otherwise a level added nobody.
    pub reached_root: bool,
}

/// `fit` scores a set of clients, given in ascending order. A candidate must raise it by at least `margin`.
pub fn expand<E>(
    tree: &Dendrogram,
    target: usize,
    tallies: &[Tally],
    margin: f64,
    fit: impl Fn(&[usize]) -> Result<Fit, E>,
) -> Result<Expansion, E> {
    let alone = fit(&[target])?;
    let mut found = Expansion { members: vec![target], trace: Vec::new(), alone, pooled: alone, reached_root: true };
    let (mut position, mut level) = (target, 1);
    while let Some(parent) = tree.parents[position] {
        let [left, right] = tree.merges[parent - tree.clients];
        let size = found.members.len();
        for candidate in tree.clients_below(left + right - position) {
            let mut trial = Trial { level, candidate, before: found.pooled, after: None, verdict: Verdict::LowNps };
            if tallies[candidate].compare(tallies[target]).is_ge() {
                let mut enlarged = found.members.clone();
                enlarged.insert(enlarged.partition_point(|&member| member < candidate), candidate);
                let after = fit(&enlarged)?;
                (trial.after, trial.verdict) = (Some(after), Verdict::LowF);
                if after.pool >= found.pooled.pool + margin {
                    (found.members, found.pooled, trial.verdict) = (enlarged, after, Verdict::Merged);
                }
            }
            found.trace.push(trial);
        }
        if found.members.len() == size {
            return Ok(Expansion { reached_root: false, ..found });
        }
        (position, level) = (parent, level + 1);
    }
    Ok(found)
}
