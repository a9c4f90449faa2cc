//! A kind's reference text, as Markdown that also reads well in a terminal. It is made from the parameters' schema.

use std::fmt::Write;

use serde_json::Value;

use super::{Kind, Port};

/// Describes kinds. A choice that several parameters share is spelled out once.
#[derive(Default)]
pub struct Reference {
    /// Each long choice so far, and the parameter under which it stands.
    described: Vec<(Value, String)>,
}

/// A choice with more lines than this is not repeated.
const SHORT_CHOICE: usize = 6;

impl Reference {
    /// The first sentence.
    pub fn summary(kind: &Kind) -> String {
        let description = description((kind.schema)().as_value());
        description.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
    }

    /// The parameter of `kind` that has this `choice`.
    pub fn offering(kind: &Kind, choice: &str) -> Option<String> {
        let schema = (kind.schema)().to_value();
        let is_named = |option: &Value| option["const"] == choice || option["properties"].get(choice).is_some();
        let offers =
            |property| resolve(property, &schema)["oneOf"].as_array().is_some_and(|all| all.iter().any(is_named));
        schema["properties"].as_object()?.iter().find(|(_, property)| offers(*property)).map(|(name, _)| name.clone())
    }

    pub fn describe(&mut self, kind: &Kind) -> String {
        let (schema, example) = ((kind.schema)().to_value(), (kind.example)());
        let (ports, behaviour) = (example.ports(), example.behaviour());
        let mut text = schema["description"]
            .as_str()
            .unwrap_or_default()
            .split("\n\n")
            .map(|p| p.replace('\n', " ") + "\n\n")
            .collect::<String>();
        match behaviour.over {
            Some(true) => text += "It needs `over`.\n\n",
            Some(false) => text += "It can gather with `over`.\n\n",
            None => {}
        }
        let inputs = if ports.any_inputs { "Inputs (`from` may also name any others)" } else { "Inputs" };
        let mut parameters = String::new();
        self.properties(&mut parameters, &schema, &schema, &kind.name, 0);
        for (heading, list) in
            [(inputs, port_list(&ports.inputs)), ("Parameters", parameters), ("Outputs", port_list(&ports.outputs))]
        {
            if !list.is_empty() {
                _ = write!(text, "{heading}:\n\n{list}\n");
            }
        }
        text.trim_end().to_owned() + "\n"
    }

    fn properties(&mut self, text: &mut String, object: &Value, root: &Value, owner: &str, depth: usize) {
        for (name, property) in object["properties"].as_object().into_iter().flatten() {
            let target = resolve(property, root);
            let help =
                Some(description(property)).filter(|help| !help.is_empty()).unwrap_or_else(|| description(target));
            let is_required =
                object["required"].as_array().is_some_and(|required| required.contains(&name.as_str().into()));
            let default = default_text(&property["default"]).map(|default| format!("default `{default}`"));
            let facts: Vec<String> = [type_name(target, root), is_required.then(|| "required".into()), default]
                .into_iter()
                .flatten()
                .collect();
            let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
            item(text, depth, &format!("`{name}`{facts}"), &help);

            let inner = [&target["items"], &target["additionalProperties"]].into_iter().find(|inner| inner.is_object());
            let target = inner.map_or(target, |inner| resolve(inner, root));
            if let Some((_, first)) = self.described.iter().find(|(choice, _)| choice == target) {
                item(text, depth + 1, &format!("the same choices as {first}"), "");
                continue;
            }
            let start = text.len();
            self.choices(text, target, root, owner, depth + 1);
            if text[start..].lines().count() > SHORT_CHOICE {
                self.described.push((target.clone(), format!("`{name}` of `{owner}`")));
            }
        }
    }

    fn choices(&mut self, text: &mut String, schema: &Value, root: &Value, owner: &str, depth: usize) {
        self.properties(text, schema, root, owner, depth);
        for choice in schema["oneOf"].as_array().into_iter().flatten() {
            let with_settings = choice["properties"].as_object().and_then(|only| only.iter().next());
            if let Some((name, settings)) = with_settings {
                item(text, depth, &format!("`{name}`"), &description(choice));
                self.properties(text, resolve(settings, root), root, owner, depth + 1);
            } else {
                let names = choice["enum"].as_array().map_or(std::slice::from_ref(&choice["const"]), Vec::as_slice);
                names
                    .iter()
                    .filter_map(Value::as_str)
                    .for_each(|name| item(text, depth, &format!("`{name}`"), &description(choice)));
            }
        }
    }
}

fn port_list(ports: &[Port]) -> String {
    let mut text = String::new();
    for port in ports {
        let optional = if port.optional { " (optional)" } else { "" };
        let columns = port.columns.map(|columns| format!(" Columns: `{}`.", columns.join("`, `"))).unwrap_or_default();
        item(&mut text, 0, &format!("`{}`{optional}", port.name), &format!("{}{columns}", port.help));
    }
    text
}

fn item(text: &mut String, depth: usize, head: &str, help: &str) {
    _ = writeln!(text, "{}- {head}{}{help}", "  ".repeat(depth), if help.is_empty() { "" } else { ": " });
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The schema behind a reference, or behind "this or null".
fn resolve<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    match (
        schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?)),
        schema["anyOf"].as_array().map(Vec::as_slice),
    ) {
        (Some(target), _) => resolve(target, root),
        (_, Some([some, null])) if null["type"] == "null" => resolve(some, root),
        _ => schema,
    }
}

/// What to write there, unless it is a choice, whose names get lines of their own.
fn type_name(schema: &Value, root: &Value) -> Option<String> {
    let quoted = |name: &Value| Some(format!("`{}`", name.as_str()?));
    let alternatives: Vec<String> = match (schema["anyOf"].as_array(), schema["enum"].as_array()) {
        (Some(alternatives), _) => {
            alternatives.iter().filter_map(|alternative| type_name(resolve(alternative, root), root)).collect()
        }
        (_, Some(names)) => names.iter().filter_map(quoted).collect(),
        _ => quoted(&schema["const"]).into_iter().collect(),
    };
    if !alternatives.is_empty() {
        return Some(alternatives.join(" or "));
    }
    let name = match schema["type"].as_str().or(schema["type"][0].as_str())? {
        "integer" => "whole number",
        "number" => "number",
        "boolean" => "true or false",
        "string" => "text",
        "array" => "list",
        "object" => "map",
        _ => return None,
    };
    Some(name.to_owned())
}

/// A default as a user would write it. An empty one says nothing.
fn default_text(default: &Value) -> Option<String> {
    match default {
        Value::Null => None,
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Array(items) if items.is_empty() => None,
        Value::Array(items) => {
            Some(format!("[{}]", items.iter().filter_map(default_text).collect::<Vec<_>>().join(", ")))
        }
        // A choice on its own default settings.
        Value::Object(map) => {
            map.iter().find(|(_, settings)| map.len() == 1 && settings.is_object()).map(|(name, _)| name.clone())
        }
        Value::Number(number) => number.as_f64().map(|number| crate::table::Cell::Number(number).to_string()),
        Value::Bool(value) => Some(value.to_string()),
    }
}
