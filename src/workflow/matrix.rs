//! A stage's `with` and `matrix`, expanded into one set of typed parameters for each branch.
//!
//! The order of axes and branches depends on the kind and on the order of lists, never on the order of a map's keys.

use rustc_hash::FxHashSet;

use super::Variant;
use super::axes::MAX_AXES;
use crate::base::yaml::{Node, Value};
use crate::base::{Diagnostic, Hasher};
use crate::stages::{Kind, Project};
use crate::table::{Cell, Label};

/// The most branches in a workflow's matrices together, and the most tasks in a run.
pub const MAX_BRANCHES: usize = 1_000_000;
/// The most parameter values in those branches.
const MAX_VALUES: usize = 20_000_000;

/// What a workflow's matrices have used of the limits.
#[derive(Default)]
pub struct Budget {
    branches: usize,
    values: usize,
}

/// One axis of one grid.
struct Axis<'a> {
    name: &'a Node,
    options: Vec<Choice>,
}

/// One value on an axis: its label, and the parameters that it sets.
struct Choice {
    label: Label,
    written: Node,
    settings: Vec<(Node, Node)>,
}

/// The stage's own axes, and its branches.
pub fn expand(
    heading: &Node,
    definition: &Node,
    kind: &Kind,
    project: &Project,
    budget: &mut Budget,
) -> Result<(Vec<String>, Vec<Variant>), Diagnostic> {
    let with = definition.get("with").cloned().unwrap_or_else(|| heading.with_value(Value::Null));
    let configure = |labels: Vec<Label>, parameters: Node| {
        let explain =
            |error| super::locate([&parameters], heading, with_nesting_advice(error, &parameters, kind, project));
        let (stage, key) = (kind.configure)(&parameters, project).map_err(explain)?;
        let digest = Hasher::new("parameters").bytes(&kind.name).bytes(key).finish();
        Ok::<_, Diagnostic>(Variant { labels, behaviour: stage.behaviour(), stage, parameters, digest })
    };
    with.entries()?;
    let Some(matrix) = definition.get("matrix") else {
        return Ok((Vec::new(), vec![configure(Vec::new(), with)?]));
    };

    let parameters = kind.parameters();
    let rank = |name: &str| (parameters.iter().position(|parameter| parameter == name), name.to_owned());
    let mut grids = Vec::new();
    for grid in matrix.items() {
        let axes = grid.entries()?.iter().map(|(name, values)| axis(name, values, kind, &parameters));
        let mut axes = axes.collect::<Result<Vec<_>, _>>()?;
        axes.sort_by_cached_key(|axis| rank(axis.name.key()));
        budget.spend(&axes, &with, grid)?;
        grids.push(axes);
    }
    if grids.is_empty() {
        return Err(matrix.error("the matrix is empty").help("give it an axis, such as `{classifier: [c45, svm]}`"));
    }
    refuse_unused_default(&with, &grids, kind)?;
    let mut names: Vec<&str> = grids.iter().flatten().map(|axis| axis.name.key()).collect();
    names.sort_by_cached_key(|name| rank(name));
    names.dedup();
    if names.len() > MAX_AXES {
        return Err(matrix.error(format!("the matrix has {} axes; the limit is {MAX_AXES}", names.len())));
    }

    let mut variants = Vec::new();
    let mut seen = FxHashSet::default();
    for grid in &grids {
        let slots: Vec<usize> =
            grid.iter().filter_map(|axis| names.iter().position(|n| *n == axis.name.key())).collect();
        for combination in 0..grid.iter().map(|axis| axis.options.len()).product() {
            let choices = combination_of(grid, combination);
            let mut labels = vec![Label::NULL; names.len()];
            choices.iter().zip(&slots).for_each(|(choice, &slot)| labels[slot] = choice.label.clone());
            if !seen.insert(labels.clone()) {
                let place = choices.last().map_or(matrix, |choice| &choice.written);
                return Err(
                    place.error(format!("the matrix has the branch [{}] twice", super::describe(&names, &labels)))
                );
            }
            variants.push(configure(labels, merge(&with, &choices, kind)?)?);
        }
    }
    Ok((names.into_iter().map(str::to_owned).collect(), variants))
}

/// If the parameter that `error` is about would do as a setting of a choice beside it, says how to write that.
fn with_nesting_advice(error: Diagnostic, parameters: &Node, kind: &Kind, project: &Project) -> Diagnostic {
    let entries = parameters.entries().unwrap_or_default();
    let Some(stray) = entries.iter().find(|(key, _)| Some(key.key()) == error.subject()) else { return error };
    let nested = |(key, choice): &(Node, Node)| {
        let settings = choice.with_value(Value::map([stray.clone()]));
        let nested = (key.clone(), choice.with_value(Value::map([(choice.clone(), settings)])));
        (kind.configure)(&parameters.with_value(Value::map([nested])), project).is_ok()
    };
    let choices = entries.iter().filter(|(key, value)| key.key() != stray.0.key() && value.text().is_some());
    match choices.take(MAX_AXES).find(|choice| nested(choice)) {
        Some((key, choice)) if !kind.parameters().iter().any(|known| known == stray.0.key()) => {
            let (key, choice, setting, value) = (key.key(), choice.key(), stray.0.key(), label(&stray.1));
            error.help(format!("it is a setting of `{choice}`: write `{key}: {{{choice}: {{{setting}: {value}}}}}`"))
        }
        _ => error,
    }
}

impl Budget {
    fn spend(&mut self, grid: &[Axis], with: &Node, written: &Node) -> Result<(), Diagnostic> {
        let branches = grid.iter().fold(1usize, |count, axis| count.saturating_mul(axis.options.len()));
        let largest = |axis: &Axis| axis.options.iter().map(|choice| choice.written.size()).max().unwrap_or(0);
        let values = with.size() + grid.iter().map(largest).sum::<usize>();
        self.branches = self.branches.saturating_add(branches);
        self.values = self.values.saturating_add(branches.saturating_mul(values));
        if self.branches > MAX_BRANCHES {
            return Err(written.error(format!("the workflow's matrices pass the limit of {MAX_BRANCHES} branches")));
        }
        if self.values > MAX_VALUES {
            return Err(
                written.error(format!("the workflow's branches pass the limit of {MAX_VALUES} parameter values"))
            );
        }
        Ok(())
    }
}

fn axis<'a>(name: &'a Node, values: &Node, kind: &Kind, parameters: &[String]) -> Result<Axis<'a>, Diagnostic> {
    let is_parameter = |node: &Node| parameters.iter().any(|parameter| parameter == node.key());
    let is_parameter_set =
        |set: &Node| set.entries().is_ok_and(|set| !set.is_empty() && set.iter().all(|(key, _)| is_parameter(key)));
    let mut options = Vec::new();
    match &values.value {
        // Under a parameter's name, a map may also be that parameter's one value, such as a choice with settings.
        Value::Map(sets) if !is_parameter(name) || sets.iter().all(|(_, set)| is_parameter_set(set)) => {
            for (label, set) in sets.iter() {
                options.push(Choice {
                    label: Label::new(label.key()),
                    written: set.clone(),
                    settings: set.entries()?.to_vec(),
                });
            }
        }
        _ => {
            let open = kind.open_parameter.filter(|_| !is_parameter(name));
            if open.is_none() && !is_parameter(name) {
                return Err(name.locate(Diagnostic::unknown("parameter", name.key(), parameters)));
            }
            let open = open.map(|open| name.with_value(Value::Text(open.into())));
            for value in values.items() {
                let setting = (name.clone(), value.clone());
                let (label, settings) = match (&value.value, &open) {
                    (Value::Null, _) => (Label::NULL, Vec::new()),
                    (_, None) => (Label::new(label(value)), vec![setting]),
                    (_, Some(open)) => {
                        (Label::new(label(value)), vec![(open.clone(), value.with_value(Value::map([setting])))])
                    }
                };
                options.push(Choice { label, written: value.clone(), settings });
            }
        }
    }
    if options.is_empty() {
        return Err(name.error(format!("the axis `{}` has no values", name.key())));
    }
    Ok(Axis { name, options })
}

/// `c45`, `0.5`, `forest(trees=10)`, `[a,b]`.
fn label(node: &Node) -> String {
    let settings = |entries: &[(Node, Node)]| {
        entries.iter().map(|(key, value)| format!("{}={}", key.key(), label(value))).collect::<Vec<_>>().join(",")
    };
    match &node.value {
        Value::Null => "null".into(),
        Value::Boolean(value) => value.to_string(),
        Value::Integer(value) => value.to_string(),
        Value::Number(value) => Cell::Number(*value).to_string(),
        Value::Text(text) => text.to_string(),
        Value::List(items) => format!("[{}]", items.iter().map(label).collect::<Vec<_>>().join(",")),
        Value::Map(entries) => match &entries[..] {
            [(name, value)] if value.entries().is_ok_and(<[_]>::is_empty) => name.key().to_owned(),
            [(name, Node { value: Value::Map(inner), .. })] => format!("{}({})", name.key(), settings(inner)),
            _ => settings(entries),
        },
    }
}

/// The choices of a grid's `number`th combination, with the last axis changing fastest.
fn combination_of<'a>(grid: &'a [Axis], mut number: usize) -> Vec<&'a Choice> {
    let mut choices = Vec::with_capacity(grid.len());
    for axis in grid.iter().rev() {
        choices.push(&axis.options[number % axis.options.len()]);
        number /= axis.options.len();
    }
    choices.reverse();
    choices
}

/// `with` gives defaults to the branches; one that every branch overrides is a mistake.
fn refuse_unused_default(with: &Node, grids: &[Vec<Axis>], kind: &Kind) -> Result<(), Diagnostic> {
    for (key, _) in with.entries()?.iter().filter(|(key, _)| Some(key.key()) != kind.open_parameter) {
        let sets = |choice: &Choice| choice.settings.iter().any(|(other, _)| other.key() == key.key());
        let overrides = |axis: &Axis| axis.name.key() == key.key() && axis.options.iter().all(sets);
        if grids.iter().all(|grid| grid.iter().any(overrides)) {
            return Err(key
                .error(format!("`{}` is set both in `with` and in the matrix", key.key()))
                .help("remove one"));
        }
    }
    Ok(())
}

/// `with` under the choices' settings. The kind's open parameter is merged key by key.
fn merge(with: &Node, choices: &[&Choice], kind: &Kind) -> Result<Node, Diagnostic> {
    let settings = choices.iter().flat_map(|choice| &choice.settings).cloned();
    let (open, mut settings): (Vec<_>, Vec<_>) = settings.partition(|(key, _)| Some(key.key()) == kind.open_parameter);
    if let Some((key, first)) = open.first() {
        let inner: Vec<&[(Node, Node)]> = open.iter().map(|(_, map)| map.entries()).collect::<Result<_, _>>()?;
        let defaults = with.get(key.key()).map_or(Ok(&[][..]), Node::entries)?;
        settings.push((key.clone(), first.with_value(overlay(defaults, inner.concat())?)));
    }
    Ok(with.with_value(overlay(with.entries()?, settings)?))
}

fn overlay(defaults: &[(Node, Node)], mut settings: Vec<(Node, Node)>) -> Result<Value, Diagnostic> {
    settings.sort_by(|(a, _), (b, _)| a.key().cmp(b.key()));
    if let Some([_, (key, _)]) = settings.array_windows().find(|[(a, _), (b, _)]| a.key() == b.key()) {
        return Err(key.error(format!("two axes of the matrix set `{}`", key.key())));
    }
    let is_set = |key: &Node| settings.binary_search_by(|(other, _)| other.key().cmp(key.key())).is_ok();
    Ok(Value::map(defaults.iter().filter(|(key, _)| !is_set(key)).chain(&settings).cloned()))
}
