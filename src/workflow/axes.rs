//! Which axes reach each stage, which it gathers and which flow on.

use super::{Step, Wire};
use crate::base::Diagnostic;

/// The most axes that one stage may have.
pub const MAX_AXES: usize = 64;

#[derive(Clone)]
struct Axis {
    name: String,
    /// The step that declared it.
    origin: usize,
    /// It tells apart the ways in which its origin holds rows out.
    from_split: bool,
}

/// What the leak check needs to know of a step.
pub struct Flow {
    /// The splits whose folds this step pools.
    pub pooled_splits: Vec<usize>,
}

/// Fills in each step's `gathered` and `axes`.
pub fn trace(steps: &mut [Step]) -> Result<Vec<Flow>, Diagnostic> {
    // For each step: the axes of its tasks, then those that it fans out.
    let mut traced: Vec<Vec<Axis>> = Vec::with_capacity(steps.len());
    let mut flows = Vec::with_capacity(steps.len());
    for index in 0..steps.len() {
        let step = &steps[index];
        let axes_of = |wire: &Wire| &traced[wire.from.step][..steps[wire.from.step].output_axes(wire.from.port).len()];
        let inputs: Vec<&[Axis]> = step.inputs.iter().map(axes_of).collect();
        let gathered = gathered(step, &inputs, steps)?;
        refuse_mixed_splits(step, &inputs, &gathered, steps)?;
        let mut axes = inherited(step, &inputs, &gathered)?;
        let pooled = inputs.iter().copied().flatten().filter(|axis| axis.from_split && gathered.contains(&axis.name));
        flows.push(Flow { pooled_splits: pooled.map(|axis| axis.origin).collect() });

        let holds_out = step.any(|behaviour| behaviour.holds_out);
        let own = step.matrix_axes.iter().map(|name| (name, false));
        for (name, from_split) in own.chain(step.fans_out.iter().map(|name| (name, holds_out))) {
            if let Some(earlier) = axes.iter().find(|axis| axis.name == *name) {
                let error = Diagnostic::usage(format!("the axis `{name}` is declared twice"))
                    .about(name)
                    .note(format!("`{}` has it already, from `{}`", step.name, steps[earlier.origin].name));
                let renamed = format!("give this axis another name: `other: {{label: {{{name}: value}}, ...}}`");
                let error = if step.matrix_axes.contains(name) { error.help(renamed) } else { error };
                return Err(step.locate(step.definition.get("matrix"), error));
            }
            axes.push(Axis { name: name.clone(), origin: index, from_split });
        }
        if axes.len() > MAX_AXES {
            return Err(step.heading.error(format!(
                "`{}` has {} axes; the limit is {MAX_AXES}",
                step.name,
                axes.len()
            )));
        }
        let step = &mut steps[index];
        step.gathered = gathered;
        step.axes = axes[..axes.len() - step.fans_out.len()].iter().map(|axis| axis.name.clone()).collect();
        traced.push(axes);
    }
    Ok(flows)
}

fn has(axes: &[Axis], name: &str) -> bool {
    axes.iter().any(|axis| axis.name == name)
}

/// Fold 3 of one split has nothing to do with fold 3 of another. Stacked branches are not paired, so they may differ.
fn refuse_mixed_splits(step: &Step, inputs: &[&[Axis]], gathered: &[String], steps: &[Step]) -> Result<(), Diagnostic> {
    let is_paired = |axis: &&Axis| axis.from_split && !(step.stacks_inputs() && gathered.contains(&axis.name));
    let mut seen: Vec<&Axis> = Vec::new();
    for (wire, axes) in step.inputs.iter().zip(inputs) {
        for axis in axes.iter().filter(is_paired) {
            match seen.iter().find(|other| other.name == axis.name) {
                None => seen.push(axis),
                Some(other) if other.origin == axis.origin => {}
                Some(other) => {
                    let (name, first, second) = (&axis.name, &steps[other.origin].name, &steps[axis.origin].name);
                    return Err((wire.written)
                        .error(format!("the inputs have `{name}` from two different splits, `{first}` and `{second}`"))
                        .help("take both from one split"));
                }
            }
        }
    }
    Ok(())
}

/// The names that the step gathers and that are axes. The others must be columns.
fn gathered(step: &Step, inputs: &[&[Axis]], steps: &[Step]) -> Result<Vec<String>, Diagnostic> {
    let behaviour = &step.variants[0].behaviour;
    let stacking = behaviour.stacks_inputs_as.filter(|_| step.stacks_inputs());
    let is_axis = |name: &str| inputs.iter().any(|axes| has(axes, name));
    if let Some(name) = stacking.filter(|name| is_axis(name)) {
        return Err(step
            .heading
            .error(format!("the axis `{name}` is declared twice: an input has it, and stacking adds it")));
    }

    let columns = match &step.inputs[..] {
        [] => Some(&[][..]),
        [_, _, ..] if step.ports.any_inputs => None,
        [first, ..] => steps[first.from.step].ports.outputs[first.from.port].columns,
    };
    let mut gathered: Vec<String> = stacking.map(str::to_owned).into_iter().collect();
    for name in step.over.iter().chain(&behaviour.gathers) {
        if gathered.contains(name) {
            continue;
        } else if is_axis(name) {
            gathered.push(name.clone());
        } else if let Some(columns) = columns.filter(|columns| !columns.contains(&name.as_str())) {
            let known = inputs.iter().copied().flatten().map(|axis| axis.name.as_str()).chain(columns.iter().copied());
            return Err(step.locate(None, Diagnostic::unknown("axis or column", name, known)));
        }
    }
    if let Some(columns) = columns {
        let known = || columns.iter().copied().chain(gathered.iter().map(String::as_str));
        for variant in &step.variants {
            if let Some(name) = variant.behaviour.reads_columns.iter().find(|name| !known().any(|known| known == *name))
            {
                return Err(step.locate(Some(&variant.parameters), Diagnostic::unknown("column", name, known())));
            }
        }
    }
    if behaviour.scores {
        let is_fold = |axis: &&Axis| axis.from_split && steps[axis.origin].fans_out[0] == axis.name;
        gathered.extend(inputs.iter().take(1).copied().flatten().filter(is_fold).map(|axis| axis.name.clone()));
    }
    Ok(gathered)
}

/// The inputs' axes that flow through the step, in the order of the input that has most.
fn inherited(step: &Step, inputs: &[&[Axis]], gathered: &[String]) -> Result<Vec<Axis>, Diagnostic> {
    let cross = step.definition.get("cross").map_or(Ok(false), |cross| cross.parse())?;
    let flowing = |axes: &&[Axis]| axes.iter().filter(|axis| !gathered.contains(&axis.name)).cloned().collect();
    let mut inputs: Vec<(&Wire, Vec<Axis>)> = step.inputs.iter().zip(inputs.iter().map(flowing)).collect();
    inputs.sort_by_key(|(_, axes)| std::cmp::Reverse(axes.len()));
    let Some(((widest, widest_axes), others)) = inputs.split_first() else { return Ok(Vec::new()) };
    let mut axes = widest_axes.clone();
    for (wire, other) in others {
        let new: Vec<Axis> = other.iter().filter(|axis| !has(&axes, &axis.name)).cloned().collect();
        if !cross && let (Some(extra), Some(own)) = (new.first(), axes.iter().find(|axis| !has(other, &axis.name))) {
            let (first, second) = (widest.written.key(), wire.written.key());
            return Err((wire.written)
                .error(format!("the inputs of `{}` branch in unrelated ways", step.name))
                .note(format!("`{first}` has the axis `{}`, and `{second}` has `{}`", own.name, extra.name))
                .help("to pair every branch of one with every branch of the other, add `cross: true`"));
        }
        axes.extend(new);
    }
    Ok(axes)
}

impl Step {
    /// Whether its inputs count as branches of one: it stacks them, and `from` is a map of the user's own names.
    pub fn stacks_inputs(&self) -> bool {
        let is_default = |wire: &Wire| self.ports.inputs.first().is_some_and(|port| port.name == wire.name);
        self.variants[0].behaviour.stacks_inputs_as.is_some() && !matches!(&self.inputs[..], [only] if is_default(only))
    }
}
