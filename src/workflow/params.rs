//! `params`, their overrides from the command line, and `$name`.

use std::collections::BTreeMap;

use crate::base::yaml::{Node, Value};
use crate::base::{Diagnostic, suggest};

/// The most values that filling in `params` may add, since each use copies a whole list.
const MAX_FILLED_VALUES: usize = 2_000_000;

pub struct Params {
    /// Each value, and how many values it holds.
    values: BTreeMap<String, (Node, usize)>,
    filled: usize,
    /// From `--set seed=N`, where no param has that name.
    pub seed_override: Option<Node>,
}

impl Params {
    pub fn new(params: Option<&Node>, overrides: &[String]) -> Result<Self, Diagnostic> {
        let mut values = BTreeMap::new();
        for (key, value) in params.map_or(Ok(&[][..]), Node::entries)? {
            if !is_name(key.key()) {
                let error = key.error(format!("`{}` cannot name a param", key.key()));
                return Err(error.help("start with a letter, then use letters, digits, `_` and `-`"));
            }
            values.insert(key.key().to_owned(), literal(value)?);
        }
        let mut seed_override = None;
        for setting in overrides {
            let (name, text) = setting.split_once('=').ok_or_else(|| {
                Diagnostic::usage(format!("`--set {setting}` has no value")).help("write `--set name=value`")
            })?;
            let value = Node::from_yaml(&format!("--set {name}"), text)?;
            match values.get_mut(name) {
                Some(slot) => *slot = literal(&value)?,
                None if name == "seed" => seed_override = Some(value),
                None => {
                    let known = values.keys().map(String::as_str).chain(["seed"]);
                    return Err(Diagnostic::unknown("param", name, known).within("--set"));
                }
            }
        }
        Ok(Self { values, filled: 0, seed_override })
    }

    /// `node` with each whole value `$name` replaced.
    pub fn fill(&mut self, node: &Node) -> Result<Node, Diagnostic> {
        substitute(node, &mut |name, reference| {
            let (value, size) = self.values.get(name).ok_or_else(|| {
                (reference.error(format!("unknown param `${name}`")))
                    .note(format!("for the text itself, write `$${name}`"))
                    .help(suggest(&format!("${name}"), self.values.keys().map(|name| format!("${name}"))))
            })?;
            self.filled += size;
            if self.filled > MAX_FILLED_VALUES {
                return Err(reference.error(format!("the params expand past the limit of {MAX_FILLED_VALUES} values")));
            }
            Ok(value.clone())
        })
    }
}

fn literal(value: &Node) -> Result<(Node, usize), Diagnostic> {
    let refuse = &mut |name: &str, reference: &Node| {
        Err(reference
            .error(format!("a param cannot use another, here `${name}`"))
            .help("use a YAML anchor to share a value"))
    };
    Ok((substitute(value, refuse)?, value.size()))
}

fn substitute(
    node: &Node,
    look_up: &mut dyn FnMut(&str, &Node) -> Result<Node, Diagnostic>,
) -> Result<Node, Diagnostic> {
    let value = match &node.value {
        Value::Text(text) => match text.strip_prefix('$') {
            Some(name) if is_name(name) => return look_up(name, node),
            Some(escaped) if is_name(escaped.trim_start_matches('$')) => Value::Text(escaped.into()),
            _ => return Ok(node.clone()),
        },
        Value::List(items) => {
            Value::List(items.iter().map(|item| substitute(item, look_up)).collect::<Result<_, _>>()?)
        }
        Value::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok((key.clone(), substitute(value, look_up)?)));
            Value::Map(entries.collect::<Result<_, Diagnostic>>()?)
        }
        _ => return Ok(node.clone()),
    };
    Ok(node.with_value(value))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_') && super::is_valid_name(text)
}
