//! How one recipe differs from another, in the user's terms.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::recipe::Recipe;
use crate::stages::Registry;

/// A longer list is described by what it lost and gained.
const MAX_ITEMS: usize = 12;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    /// A setting of the stage. It is null where it is not set and has no default.
    Parameter { name: String, old: Value, new: Value },
    /// The content of a file that it reads.
    File { path: String },
    /// The recipe of a stage that it reads.
    Upstream { stage: String },
}

/// The changes from `old` to `new`. A parameter that only one of them sets is compared with the kind's default.
pub fn between(old: &Recipe, new: &Recipe, registry: &Registry) -> Vec<Change> {
    let mut changes = Vec::new();
    compare("run", &old.run.as_str().into(), &new.run.as_str().into(), &mut changes);
    for (input, old, new) in paired(&old.from, &new.from) {
        compare(&format!("from.{input}"), &old.cloned().into(), &new.cloned().into(), &mut changes);
    }
    for (name, before, after) in paired(&old.with, &new.with) {
        // A default that is merely written out, or left out, is still a change to the lock.
        let default = |recipe: &Recipe, other: Option<&Value>| {
            let schema = (registry.find(&recipe.run).ok()?.schema)();
            let is_axis = recipe.matrix.iter().any(|grid| grid.get(name).is_some());
            let default = schema.get("properties")?.get(name)?.get("default")?;
            (!is_axis && !other.is_some_and(|other| is_same(default, other))).then(|| default.clone())
        };
        let old = before.cloned().or_else(|| default(old, after)).unwrap_or_default();
        compare(name, &old, &after.cloned().or_else(|| default(new, before)).unwrap_or_default(), &mut changes);
    }
    let grids = old.matrix.len().max(new.matrix.len());
    for index in 0..grids {
        let name = if grids == 1 { "matrix".to_owned() } else { format!("matrix[{}]", index + 1) };
        let grid = |recipe: &Recipe| recipe.matrix.get(index).cloned().unwrap_or_default();
        compare(&name, &grid(old), &grid(new), &mut changes);
    }
    compare("over", &old.over.clone().into(), &new.over.clone().into(), &mut changes);
    compare("seed", &old.seed.into(), &new.seed.into(), &mut changes);

    // A file that only one of them reads is explained by the parameter that names it, if any changed.
    let is_explained = !changes.is_empty();
    for (path, old, new) in paired(&old.files, &new.files) {
        if old != new && !(is_explained && old.and(new).is_none()) {
            changes.push(Change::File { path: path.clone() });
        }
    }
    for (input, from) in new.from.iter().filter(|(input, from)| old.from.get(*input) == Some(from)) {
        let change = Change::Upstream { stage: from.split('.').next().unwrap_or_default().to_owned() };
        if old.upstream.get(input) != new.upstream.get(input) && !changes.contains(&change) {
            changes.push(change);
        }
    }
    changes
}

/// Every key of either map, with its value in each.
pub fn paired<'a, K: Ord, V>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    let keys: BTreeSet<&K> = old.keys().chain(new.keys()).collect();
    keys.into_iter().map(|key| (key, old.get(key), new.get(key)))
}

fn compare(name: &str, old: &Value, new: &Value, changes: &mut Vec<Change>) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) if old.keys().any(|key| new.contains_key(key)) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let (old, new) = (old.get(key).unwrap_or(&Value::Null), new.get(key).unwrap_or(&Value::Null));
                compare(&format!("{name}.{key}"), old, new, changes);
            }
        }
        _ if is_same(old, new) => {}
        _ => changes.push(Change::Parameter { name: name.to_owned(), old: old.clone(), new: new.clone() }),
    }
}

fn is_same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_f64() != b.is_f64() && a.as_f64().is_some() && a.as_f64() == b.as_f64())
}

/// A value as a workflow would write it.
fn written(value: &Value) -> String {
    match value {
        Value::Null => "unset".into(),
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) => list(items.iter()),
        Value::Object(map) => {
            let entries: Vec<String> = map.iter().map(|(key, value)| format!("{key}: {}", written(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        other => other.to_string(),
    }
}

fn list<'a>(mut items: impl Iterator<Item = &'a Value>) -> String {
    let mut shown: Vec<String> = items.by_ref().take(MAX_ITEMS).map(written).collect();
    shown.extend(Some(items.count()).filter(|&rest| rest > 0).map(|rest| format!("and {rest} more")));
    format!("[{}]", shown.join(", "))
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Parameter { name, old: Value::Array(old), new: Value::Array(new) }
                if old.len().max(new.len()) > MAX_ITEMS =>
            {
                let only = |these: &[Value], those: &[Value]| {
                    let those: BTreeSet<String> = those.iter().map(Value::to_string).collect();
                    list(these.iter().filter(|item| !those.contains(&item.to_string())))
                };
                write!(f, "{name}: lost {}, gained {}", only(old, new), only(new, old))
            }
            Self::Parameter { name, old, new } => write!(f, "{name}: {} -> {}", written(old), written(new)),
            Self::File { path } => write!(f, "{path} changed"),
            Self::Upstream { stage } => write!(f, "its input `{stage}` changed"),
        }
    }
}
