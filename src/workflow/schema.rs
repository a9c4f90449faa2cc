//! The JSON Schema of a workflow file, for editors. It is built from the kinds' own schemas.
//!
//! A kind's schema describes its Rust type. Here it is widened by the language's shorthands: `$name` for any value, a
//! bare name for a choice, one value for a list, a number for a text. What needs the graph is left to `check`.

use serde_json::{Map, Value, json};

use super::{Resources, VERSION};
use crate::stages::{Kind, Registry};

pub fn schema(registry: &Registry) -> Value {
    let mut definitions = Map::new();
    definitions.insert(
        "param".into(),
        json!({"type": "string", "pattern": "^\\$[^$\\s/]+$", "description": "One of the `params`."}),
    );
    let by_kind: Vec<Value> = registry.kinds().iter().map(|kind| kind_rule(kind, &mut definitions)).collect();
    let kinds: Vec<Value> = (registry.kinds().iter())
        .map(
            |kind| json!({"const": kind.name, "description": (kind.schema)().get("description").unwrap_or(&json!(""))}),
        )
        .chain([reference("param")])
        .collect();
    let name = json!({"type": ["string", "number"]});
    let mut resources = schemars::schema_for!(Resources).to_value();
    resources.as_object_mut().map(|schema| schema.remove("$schema"));
    let stage = json!({
        "type": "object",
        "required": ["run"],
        "additionalProperties": false,
        "properties": {
            "run": {"description": "The kind of stage.", "anyOf": kinds},
            "from": {
                "description": "`stage` or `stage.output`, or a map from this stage's inputs to those.",
                "type": ["string", "object"],
                "additionalProperties": name,
            },
            "with": {"description": "The parameters."},
            "matrix": {"description": "A grid, or a list of grids. The stage runs for each combination in each."},
            "over": {"description": "The axes whose branches the stage sees together.", "type": ["string", "array"]},
            "cross": or_param(json!({"description": "Pair inputs that branch in unrelated ways.", "type": "boolean"})),
            "resources": or_param(widen(resources, "")),
            "description": {"description": "What the stage is for.", "type": "string"},
        },
        "allOf": by_kind,
    });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "labbook workflow",
        "type": "object",
        "required": ["stages"],
        "additionalProperties": false,
        "properties": {
            "version": {"description": "The version of the workflow language.", "const": VERSION},
            "description": {"description": "The question that the workflow answers.", "type": "string"},
            "seed": or_param(json!({"description": "For every stage that draws random numbers.", "type": "integer", "minimum": 0, "default": 1})),
            "params": {"description": "Values to use as `$name`, and to override with `--set`.", "type": ["object", "null"]},
            "stages": {"description": "The stages, by name.", "type": "object", "minProperties": 1, "additionalProperties": stage},
            "results": {"description": "The outputs to write as files.", "type": ["string", "array"], "items": name},
        },
        "$defs": definitions,
    })
}

/// "If `run` is this kind, then `with` and `matrix` are so."
fn kind_rule(kind: &Kind, definitions: &mut Map<String, Value>) -> Value {
    let name = &kind.name;
    let mut root = (kind.schema)().to_value();
    let mut take = |key: &str| match root.as_object_mut().and_then(|root| root.remove(key)) {
        Some(Value::Object(map)) => map,
        _ => Map::new(),
    };
    definitions.extend(take("$defs").into_iter().map(|(own, schema)| (format!("{name}.{own}"), widen(schema, name))));

    let sets = json!({"type": "object", "additionalProperties": reference(name)});
    let (mut parameters, mut axes) = (Map::new(), Map::new());
    for (parameter, schema) in take("properties") {
        let value = reference(&format!("{name}.with.{parameter}"));
        let list = json!({"type": "array", "items": {"anyOf": [value, {"type": "null"}]}});
        definitions.insert(format!("{name}.with.{parameter}"), or_param(widen(schema, name)));
        axes.insert(parameter.clone(), json!({"anyOf": [list, value, sets]}));
        parameters.insert(parameter, value);
    }
    definitions.insert(
        name.clone(),
        or_param(json!({"type": ["object", "null"], "properties": parameters, "additionalProperties": false})),
    );
    let other_axes = if kind.open_parameter.is_some() { true.into() } else { or_param(sets) };
    definitions.insert(
        format!("{name}.matrix.grid"),
        or_param(json!({"type": "object", "properties": axes, "additionalProperties": other_axes})),
    );
    let grid = reference(&format!("{name}.matrix.grid"));
    json!({
        "if": {"properties": {"run": {"const": name}}},
        "then": {"properties": {"with": reference(name), "matrix": {"anyOf": [grid, {"type": "array", "items": grid}]}}},
    })
}

fn widen(schema: Value, kind: &str) -> Value {
    let Value::Object(mut schema) = schema else { return schema };
    let widen_in_place = |inner: &mut Value| *inner = widen(inner.take(), kind);
    let mut also = Vec::new();
    // Formats such as `uint32` are Rust's, and the widened alternatives may overlap.
    schema.remove("format");
    if let Some(alternatives) = schema.remove("oneOf") {
        also.extend(alternatives.as_array().into_iter().flatten().flat_map(other_spelling));
        schema.insert("anyOf".into(), alternatives);
    }
    for (keyword, inner) in &mut schema {
        match (keyword.as_str(), inner) {
            ("$ref", Value::String(target)) => *target = target.replace("#/$defs/", &format!("#/$defs/{kind}.")),
            ("anyOf" | "allOf", Value::Array(alternatives)) => alternatives.iter_mut().for_each(widen_in_place),
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(|property| *property = or_param(widen(property.take(), kind)));
            }
            ("items" | "additionalProperties", inner @ Value::Object(_)) => {
                *inner = or_param(widen(inner.take(), kind))
            }
            _ => {}
        }
    }
    let is = |name: &str| {
        schema
            .get("type")
            .is_some_and(|types| types == name || types.as_array().is_some_and(|types| types.contains(&name.into())))
    };
    if is("array") {
        also.push(schema.get("items").cloned().unwrap_or(true.into()));
    }
    if is("array") || (is("object") && !schema.contains_key("required")) {
        also.push(json!({"type": "null"}));
    }
    if is("string") && !schema.contains_key("const") && !schema.contains_key("enum") {
        also.push(json!({"type": ["number", "boolean"]}));
    }
    or(schema.into(), also)
}

/// For `{name: settings}`, the bare name; for a bare name, `{name: {}}`.
fn other_spelling(choice: &Value) -> Option<Value> {
    if let Some([name]) = choice["required"].as_array().map(Vec::as_slice) {
        return Some(json!({"const": name, "description": choice.get("description").unwrap_or(name)}));
    }
    let name = choice["const"].as_str()?;
    let empty = json!({"type": ["object", "null"], "maxProperties": 0});
    Some(json!({"type": "object", "required": [name], "maxProperties": 1, "properties": {name: empty}}))
}

fn or_param(schema: Value) -> Value {
    or(schema, vec![reference("param")])
}

/// `schema` or any of `others`, with its description and default where an editor finds them.
fn or(mut schema: Value, others: Vec<Value>) -> Value {
    let Some(inner) = schema.as_object_mut().filter(|_| !others.is_empty()) else { return schema };
    let mut outer: Map<String, Value> =
        ["description", "default"].into_iter().filter_map(|key| inner.remove_entry(key)).collect();
    outer.insert("anyOf".into(), [schema].into_iter().chain(others).collect());
    outer.into()
}

fn reference(definition: &str) -> Value {
    json!({"$ref": format!("#/$defs/{definition}")})
}
