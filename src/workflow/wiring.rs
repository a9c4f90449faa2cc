//! `from` and `results`: which output feeds which input, and the order that this gives the stages.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{invalid_name, is_valid_name};
use super::{Entry, OutputId, Step, Wire};
use crate::base::yaml::{Node, Value};
use crate::base::{Diagnostic, suggest};

/// Connects the steps, and sorts them so that each follows its inputs.
pub fn connect(mut steps: Vec<Step>) -> Result<(Vec<Step>, DiGraph<(), ()>), Diagnostic> {
    let inputs: Vec<Vec<Wire>> = {
        let resolver = resolver(&steps);
        steps.iter().map(|step| wires(step, &resolver)).collect::<Result<_, _>>()?
    };
    steps.iter_mut().zip(inputs).for_each(|(step, inputs)| step.inputs = inputs);

    let position = positions(&steps)?;
    for wire in steps.iter_mut().flat_map(|step| &mut step.inputs) {
        wire.from.step = position[wire.from.step];
    }
    let mut steps: Vec<(Step, usize)> = steps.into_iter().zip(position).collect();
    steps.sort_by_key(|(_, position)| *position);
    let steps: Vec<Step> = steps.into_iter().map(|(step, _)| step).collect();
    let graph = graph(&steps);
    Ok((steps, graph))
}

/// The `results` as written, or else the stages that nothing reads.
pub fn results(written: Option<&Node>, steps: &[Step], graph: &DiGraph<(), ()>) -> Result<Vec<Entry>, Diagnostic> {
    let resolver = resolver(steps);
    let unread = graph.externals(Outgoing).map(|step| &steps[step.index()].heading);
    let names: Vec<&Node> = written.map_or_else(|| unread.collect(), |list| list.items().iter().collect());
    let mut files = FxHashSet::default();
    let entry = |node: &Node| {
        let (output, name) = (resolver(node)?, node.key().to_owned());
        // Some file systems ignore case.
        if !files.insert(name.to_lowercase()) {
            return Err(node.error(format!("two results would share the file `{name}.csv`")));
        }
        Ok(Entry { name, output })
    };
    names.into_iter().map(entry).collect()
}

/// Resolves `stage` or `stage.output`, given a way to find a stage.
pub fn resolve(
    name: &str,
    steps: &[Step],
    find: impl Fn(&str) -> Result<usize, Diagnostic>,
) -> Result<OutputId, Diagnostic> {
    let Some((stage, output)) = name.split_once('.') else {
        return Ok(OutputId { step: find(name)?, port: 0 });
    };
    let step = find(stage)?;
    let outputs = &steps[step].ports.outputs;
    match outputs.iter().position(|port| port.name == output) {
        Some(port) => Ok(OutputId { step, port }),
        None => Err(Diagnostic::usage(format!("`{stage}` has no output `{output}`"))
            .help(suggest(output, outputs.iter().map(|port| &port.name)))),
    }
}

fn resolver(steps: &[Step]) -> impl Fn(&Node) -> Result<OutputId, Diagnostic> {
    let index: FxHashMap<&str, usize> = steps.iter().map(|step| step.name.as_str()).zip(0..).collect();
    move |node| {
        let name = node.text().ok_or_else(|| node.expected("a stage's name"))?;
        let unknown = |stage: &str| Diagnostic::unknown("stage", stage, steps.iter().map(|step| &step.name));
        resolve(name, steps, |stage| index.get(stage).copied().ok_or_else(|| unknown(stage)))
            .map_err(|e| node.locate(e))
    }
}

fn wires(step: &Step, resolver: &impl Fn(&Node) -> Result<OutputId, Diagnostic>) -> Result<Vec<Wire>, Diagnostic> {
    let (kind, ports) = (&step.kind, &step.ports.inputs);
    let names = || ports.iter().map(|port| &port.name);
    let wire = |name: &str, node: &Node| {
        resolver(node).map(|from| Wire { name: name.to_owned(), from, written: node.clone() })
    };
    let mut wires = Vec::new();
    match step.definition.get("from") {
        None | Some(Node { value: Value::Null, .. }) => {}
        Some(from) if ports.is_empty() && !step.ports.any_inputs => {
            return Err(from.error(format!("`{kind}` has no inputs")).help("remove `from`"));
        }
        Some(Node { value: Value::Map(entries), .. }) => {
            for (name, source) in entries.iter() {
                if step.ports.any_inputs && !is_valid_name(name.key()) {
                    return Err(name.locate(invalid_name(name.key(), "an input")));
                }
                if !step.ports.any_inputs && !names().any(|port| port == name.key()) {
                    return Err(name.locate(Diagnostic::unknown("input", name.key(), names())));
                }
                wires.push(wire(name.key(), source)?);
            }
        }
        Some(from @ Node { value: Value::List(_), .. }) => {
            return Err(from
                .expected("one stage, or a map that names the inputs")
                .help("write `from: {name: stage, ...}`"));
        }
        Some(from) => wires.push(wire(ports.first().map_or("data", |port| &port.name), from)?),
    }
    if !step.ports.any_inputs {
        wires.sort_by_key(|wire| names().position(|port| *port == wire.name));
    }
    let connected = |name: &str| wires.iter().any(|wire| wire.name == name || step.ports.any_inputs);
    let required = || ports.iter().filter(|port| !port.optional);
    if let Some(port) = required().find(|port| !connected(&port.name)) {
        let named: Vec<String> = required().map(|port| format!("{}: STAGE", port.name)).collect();
        let example =
            if named.len() == 1 && wires.is_empty() { "STAGE".into() } else { format!("{{{}}}", named.join(", ")) };
        let error = step.heading.error(format!("`{kind}` needs the input `{}`", port.name));
        return Err(error.help(format!("write `from: {example}`")));
    }
    Ok(wires)
}

fn graph(steps: &[Step]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    steps.iter().for_each(|_| _ = graph.add_node(()));
    for (index, step) in steps.iter().enumerate() {
        graph.extend_with_edges(step.inputs.iter().map(|wire| (wire.from.step as u32, index as u32)));
    }
    graph
}

/// Each step's place in the topological order that is nearest to the file's (Kahn's algorithm).
fn positions(steps: &[Step]) -> Result<Vec<usize>, Diagnostic> {
    let graph = graph(steps);
    let mut waiting: Vec<usize> = steps.iter().map(|step| step.inputs.len()).collect();
    let mut ready: BinaryHeap<Reverse<NodeIndex>> = graph.externals(Incoming).map(Reverse).collect();
    let mut positions = vec![0; steps.len()];
    let mut placed = 0;
    while let Some(Reverse(step)) = ready.pop() {
        positions[step.index()] = placed;
        placed += 1;
        for reader in graph.neighbors(step) {
            waiting[reader.index()] -= 1;
            if waiting[reader.index()] == 0 {
                ready.push(Reverse(reader));
            }
        }
    }
    match waiting.iter().position(|&inputs| inputs > 0) {
        None => Ok(positions),
        Some(stuck) => Err(cycle(steps, &waiting, stuck)),
    }
}

/// Walks up from a stage that never became ready, until a stage repeats.
fn cycle(steps: &[Step], waiting: &[usize], mut step: usize) -> Diagnostic {
    const NAMED: usize = 15;
    let stuck_input = |step: usize| steps[step].inputs.iter().find(|wire| waiting[wire.from.step] > 0);
    let mut visited = FxHashMap::default();
    let mut path = Vec::new();
    while !visited.contains_key(&step) {
        visited.insert(step, path.len());
        path.push(steps[step].name.as_str());
        step = stuck_input(step).map_or(step, |wire| wire.from.step);
    }
    let place = stuck_input(step).map_or(&steps[step].heading, |wire| &wire.written);
    let (ring, name) = (&path[visited[&step]..], &steps[step].name);
    let rest = if ring.len() > NAMED {
        format!(" reads {} more, the last of which", ring.len() - NAMED)
    } else {
        String::new()
    };
    place
        .error(format!("the stages form a cycle: {}{rest} reads {name}", ring[..ring.len().min(NAMED)].join(" reads ")))
}
