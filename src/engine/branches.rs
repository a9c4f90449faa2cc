//! Which branches of its inputs each task of a stage sees: gathering, then a hash join on the shared axes.

use rustc_hash::FxHashMap;

use crate::base::{Diagnostic, count};
use crate::table::Label;
use crate::workflow::{MAX_BRANCHES, Step, Wire, Workflow, describe};

/// The inputs of one task for each branch of the stage's own matrix.
pub struct Group {
    /// On the inherited axes.
    pub labels: Vec<Label>,
    /// For each input, the positions of the branches that the task sees.
    pub members: Vec<Vec<u32>>,
}

/// Joins the branches of a step's inputs, given as their labels.
pub fn join(workflow: &Workflow, step: &Step, inputs: &[&[Vec<Label>]]) -> Result<Vec<Group>, Diagnostic> {
    let inherited = &step.axes[..step.axes.len() - step.matrix_axes.len()];
    let mut sides: Vec<Side> = (step.inputs.iter().zip(inputs).enumerate())
        .map(|(index, (wire, branches))| Side::new(index, wire, &axes_of(workflow, wire), branches, inherited))
        .collect();
    sides.sort_by_key(|side| std::cmp::Reverse(side.slots.len()));

    let mut groups =
        vec![Group { labels: vec![Label::NULL; inherited.len()], members: vec![Vec::new(); inputs.len()] }];
    let mut bound = vec![false; inherited.len()];
    for side in &sides {
        let shared: Vec<usize> = (0..side.slots.len()).filter(|&axis| bound[side.slots[axis]]).collect();
        let key_of = |labels: &[Label]| pick(labels, shared.iter().copied());
        let lacks = |wire: &Wire, key: &[Label]| {
            let axes: Vec<&String> = shared.iter().map(|&axis| &inherited[side.slots[axis]]).collect();
            let branch = Some(describe(&axes, key))
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| format!("{}=null", axes[0]));
            (wire.written.error(format!(
                "`{}` has no branch with {branch}, which another input of `{}` has",
                wire.written.key(),
                step.name
            )))
            .help("inputs are joined on the axes that they share, so give them the same values there")
        };
        let mut index: FxHashMap<Vec<Label>, (Vec<usize>, bool)> = FxHashMap::default();
        for (bundle, (labels, _)) in side.bundles.iter().enumerate() {
            index.entry(key_of(labels)).or_default().0.push(bundle);
        }
        let mut joined = Vec::new();
        for group in groups {
            let key = pick(&group.labels, shared.iter().map(|&axis| side.slots[axis]));
            let (bundles, used) = match index.get_mut(&key) {
                Some(found) => found,
                None if shared.is_empty() => continue,
                None => return Err(lacks(side.wire, &key)),
            };
            *used = true;
            if (joined.len() + bundles.len()).saturating_mul(step.variants.len()) > MAX_BRANCHES {
                return Err(too_many(step));
            }
            for (labels, members) in bundles.iter().map(|&bundle| &side.bundles[bundle]) {
                let mut next = Group { labels: group.labels.clone(), members: group.members.clone() };
                side.slots.iter().zip(labels).for_each(|(&slot, label)| next.labels[slot] = label.clone());
                next.members[side.index] = members.clone();
                joined.push(next);
            }
        }
        if !shared.is_empty()
            && let Some(key) = side.bundles.iter().map(|(labels, _)| key_of(labels)).find(|key| !index[key].1)
        {
            return Err(lacks(sides[0].wire, &key));
        }
        side.slots.iter().for_each(|&slot| bound[slot] = true);
        groups = joined;
    }
    Ok(groups)
}

pub fn axes_of(workflow: &Workflow, wire: &Wire) -> Vec<String> {
    workflow.steps[wire.from.step].output_axes(wire.from.port)
}

pub fn too_many(step: &Step) -> Diagnostic {
    step.heading.error(format!("with `{}`, the workflow passes the limit of {MAX_BRANCHES} tasks", step.name))
}

fn pick(labels: &[Label], positions: impl Iterator<Item = usize>) -> Vec<Label> {
    positions.map(|position| labels[position].clone()).collect()
}

/// One input, with the branches that differ only on gathered axes bundled together.
struct Side<'a> {
    index: usize,
    wire: &'a Wire,
    /// Where each of its flowing axes is among the inherited ones.
    slots: Vec<usize>,
    /// Labels on the flowing axes, and the branches that have them, in order of first appearance.
    bundles: Vec<(Vec<Label>, Vec<u32>)>,
}

impl<'a> Side<'a> {
    fn new(index: usize, wire: &'a Wire, axes: &[String], branches: &[Vec<Label>], inherited: &[String]) -> Self {
        let slot = |(own, axis)| Some((own, inherited.iter().position(|other| other == axis)?));
        let (flowing, slots): (Vec<usize>, Vec<usize>) = axes.iter().enumerate().filter_map(slot).unzip();
        if flowing.is_empty() {
            return Self { index, wire, slots, bundles: vec![(Vec::new(), (0..branches.len() as u32).collect())] };
        }
        let mut bundles: Vec<(Vec<Label>, Vec<u32>)> = Vec::new();
        let mut position = FxHashMap::default();
        for (labels, branch) in branches.iter().zip(0..) {
            let bundle = *position.entry(pick(labels, flowing.iter().copied())).or_insert_with_key(|labels| {
                bundles.push((labels.clone(), Vec::new()));
                bundles.len() - 1
            });
            bundles[bundle].1.push(branch);
        }
        Self { index, wire, slots, bundles }
    }
}

/// How many tasks a stage is expected to have.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub tasks: usize,
    /// False below a fan-out that depends on the data, where `tasks` counts one branch of it.
    pub exact: bool,
}

impl Estimate {
    pub fn total(estimates: &[Self]) -> Self {
        Self { tasks: estimates.iter().map(|step| step.tasks).sum(), exact: estimates.iter().all(|step| step.exact) }
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}{}", if self.exact { "" } else { "at least " }, count(self.tasks, "task"))
    }
}

/// Expands the whole workflow without running it, which also finds the joins that cannot succeed.
pub fn estimate(workflow: &Workflow) -> Result<Vec<Estimate>, Diagnostic> {
    /// A step's tasks, and the branches that they fan out into.
    struct Expansion {
        tasks: Vec<Vec<Label>>,
        fanned: Vec<Vec<Label>>,
        /// The axes whose labels are stand-ins.
        unknown: Vec<String>,
    }
    let mut expansions: Vec<Expansion> = Vec::new();
    let mut estimates = Vec::new();
    let mut total = 0;
    for step in &workflow.steps {
        let branches = |wire: &Wire| {
            let (above, expansion) = (&workflow.steps[wire.from.step], &expansions[wire.from.step]);
            if above.fans_out.is_empty() || above.ports.outputs[wire.from.port].whole {
                &expansion.tasks[..]
            } else {
                &expansion.fanned[..]
            }
        };
        let inputs: Vec<&[Vec<Label>]> = step.inputs.iter().map(branches).collect();
        let unknown_in = |wire: &Wire| {
            let axes = axes_of(workflow, wire).into_iter().filter(|axis| step.axes.contains(axis));
            axes.filter(|axis| expansions[wire.from.step].unknown.contains(axis)).collect::<Vec<_>>()
        };
        let mut unknown: Vec<String> = step.inputs.iter().flat_map(unknown_in).collect();
        unknown.sort();
        unknown.dedup();
        let groups = match join(workflow, step, &inputs) {
            // Stand-ins need not match, so only the run can judge this join.
            Err(_) if !unknown.is_empty() => Vec::new(),
            other => other?,
        };
        let exact = unknown.is_empty();
        total += groups.len() * step.variants.len();
        let (mut tasks, mut fanned) = (Vec::new(), Vec::new());
        for (group, variant) in
            groups.iter().flat_map(|group| step.variants.iter().map(move |variant| (group, variant)))
        {
            let task = [&group.labels[..], &variant.labels].concat();
            let mut branches = if step.fans_out.is_empty() { Vec::new() } else { vec![task.clone()] };
            for axis in &step.fans_out {
                let own = variant.behaviour.fans_out.iter().position(|own| own == axis);
                let expected = own.map(|own| variant.behaviour.expected_branches.get(own).copied());
                if expected == Some(None) && !unknown.contains(axis) {
                    unknown.push(axis.clone());
                }
                let width = expected.flatten().unwrap_or(1);
                if total + fanned.len() + branches.len().saturating_mul(width).min(MAX_BRANCHES) > MAX_BRANCHES {
                    return Err(too_many(step));
                }
                let label = |number: usize| own.map_or(Label::NULL, |_| Label::new(number));
                branches = branches
                    .iter()
                    .flat_map(|labels| (1..=width).map(|n| [&labels[..], &[label(n)]].concat()))
                    .collect();
            }
            tasks.push(task);
            fanned.extend(branches);
        }
        if total > MAX_BRANCHES {
            return Err(too_many(step));
        }
        estimates.push(Estimate { tasks: tasks.len(), exact });
        expansions.push(Expansion { tasks, fanned, unknown });
    }
    Ok(estimates)
}
