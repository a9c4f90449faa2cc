//! The keys of a workflow file and of each stage in it.

use super::params::Params;
use super::{Step, Variant, matrix};
use crate::base::Diagnostic;
use crate::base::yaml::{Node, Value};
use crate::stages::{Project, Registry};

/// The newest version of the workflow language.
pub const VERSION: u64 = 1;
pub const TOP_KEYS: [&str; 6] = ["version", "description", "seed", "params", "stages", "results"];
pub const STAGE_KEYS: [&str; 8] = ["run", "from", "with", "matrix", "over", "cross", "resources", "description"];
const MAX_NAME_BYTES: usize = 100;

/// A workflow whose stages are not yet connected.
pub struct Document {
    pub description: Option<String>,
    pub seed: u64,
    pub steps: Vec<Step>,
    pub results: Option<Node>,
}

pub fn read(root: &Node, overrides: &[String], registry: &Registry, project: &Project) -> Result<Document, Diagnostic> {
    // First, because a newer file may have keys that mean nothing here.
    if let Some(version) = root.get("version") {
        check_version(version)?;
    }
    check_keys(root, &TOP_KEYS)?;
    let mut params = Params::new(root.get("params"), overrides)?;
    let seed_override = params.seed_override.take();
    let mut filled = |key: &str| root.get(key).map(|node| params.fill(node)).transpose();

    let stages = filled("stages")?.unwrap_or_else(|| root.with_value(Value::Null));
    let mut definitions: Vec<&(Node, Node)> = stages.entries()?.iter().collect();
    if definitions.is_empty() {
        return Err(stages.error("the workflow has no stages").help("list them under `stages:`"));
    }
    definitions.sort_by_key(|(heading, _)| heading.span.start);
    let mut budget = matrix::Budget::default();
    let read_step = |(heading, definition): &(Node, Node)| step(heading, definition, registry, project, &mut budget);
    Ok(Document {
        steps: definitions.into_iter().map(read_step).collect::<Result<_, _>>()?,
        description: root.get("description").map_or(Ok(None), Node::parse)?,
        seed: seed_override.or(filled("seed")?).map_or(Ok(1), |seed| seed.parse())?,
        results: filled("results")?,
    })
}

fn check_version(node: &Node) -> Result<(), Diagnostic> {
    match node.parse()? {
        VERSION => Ok(()),
        0 => Err(node.error("there is no workflow version 0").help(format!("write `version: {VERSION}`"))),
        newer => Err(node
            .error(format!("this workflow is of version {newer}, and this labbook reads up to version {VERSION}"))
            .help("install a newer labbook")),
    }
}

fn check_keys(map: &Node, known: &[&str]) -> Result<(), Diagnostic> {
    match map.entries()?.iter().find(|(key, _)| !known.contains(&key.key())) {
        Some((key, _)) => Err(key.locate(Diagnostic::unknown("key", key.key(), known))),
        None => Ok(()),
    }
}

/// Whether a stage or an output may have this name. Names become file names, so they hold no separator or dot.
pub fn is_valid_name(name: &str) -> bool {
    let allowed = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '-';
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(allowed) && !name.starts_with('-')
}

/// The error for a name that [`is_valid_name`] refuses.
pub fn invalid_name(name: &str, what: &str) -> Diagnostic {
    Diagnostic::usage(format!("`{name}` cannot name {what}"))
        .about(name)
        .help(format!("use up to {MAX_NAME_BYTES} letters, digits, `_` and `-`"))
}

fn step(
    heading: &Node,
    definition: &Node,
    registry: &Registry,
    project: &Project,
    budget: &mut matrix::Budget,
) -> Result<Step, Diagnostic> {
    let name = heading.key();
    if !is_valid_name(name) {
        return Err(heading.locate(invalid_name(name, "a stage")));
    }
    let kind = definition.get("run").map(|run| registry.find(&run.parse::<String>()?).map_err(|e| run.locate(e)));
    check_keys(definition, &STAGE_KEYS).map_err(|error| match (&kind, error.subject()) {
        (Some(Ok(kind)), Some(key)) if kind.parameters().iter().any(|parameter| parameter == key) => {
            let help = format!("`{key}` is a parameter of `{}`; put it under `with`", kind.name);
            error.help(help)
        }
        _ => error,
    })?;
    let kind = kind.ok_or_else(|| {
        heading.error(format!("stage `{name}` does not say what to run")).help("add `run: KIND`; see `labbook stages`")
    })??;
    definition.get("description").map(Node::parse::<String>).transpose()?;

    let (matrix_axes, variants) = matrix::expand(heading, definition, kind, project, budget)?;
    let first = &variants[0];
    let ports = first.stage.ports();
    let alike = |other: &Variant| other.behaviour.gathers == first.behaviour.gathers && other.stage.ports() == ports;
    if !variants[1..].iter().all(alike) {
        return Err(heading
            .error(format!("the branches of `{name}` differ in their outputs or in what they gather"))
            .help("write a stage for each"));
    }
    if let Some(port) = ports.outputs.iter().find(|port| !is_valid_name(&port.name)) {
        return Err(super::locate([definition], heading, invalid_name(&port.name, "an output")));
    }
    let mut fans_out: Vec<String> = Vec::new();
    for axis in variants.iter().flat_map(|variant| &variant.behaviour.fans_out) {
        if !fans_out.contains(axis) {
            fans_out.push(axis.clone());
        }
    }
    Ok(Step {
        name: name.to_owned(),
        kind: kind.name.clone(),
        heading: heading.clone(),
        definition: definition.clone(),
        over: over(heading, definition, &kind.name, first.behaviour.over)?,
        resources: definition.get("resources").map(Node::parse).transpose()?,
        ports,
        inputs: Vec::new(),
        matrix_axes,
        variants,
        gathered: Vec::new(),
        axes: Vec::new(),
        fans_out,
    })
}

fn over(heading: &Node, definition: &Node, kind: &str, rule: Option<bool>) -> Result<Vec<String>, Diagnostic> {
    let written = definition.get("over").map_or(&[][..], Node::items);
    let mut names: Vec<String> = Vec::new();
    // One level of nesting is flattened, so that `[$mechanism, fold]` works.
    for node in written.iter().flat_map(Node::items) {
        let name = node.parse()?;
        if names.contains(&name) {
            return Err(node.error(format!("`over` names `{name}` twice")));
        }
        if names.len() == super::axes::MAX_AXES {
            return Err(node.error(format!("`over` passes the limit of {} names", names.len())));
        }
        names.push(name);
    }
    match (rule, written.first()) {
        (Some(true), _) if names.is_empty() => Err(heading
            .error(format!("`{kind}` needs `over`"))
            .help("name the axes or columns whose values it compares, such as `over: [classifier]`")),
        (None, Some(node)) => Err(node
            .error(format!("`{kind}` works on one branch at a time, so it takes no `over`"))
            .help("stack the branches with a `collect` stage first")),
        _ => Ok(names),
    }
}
