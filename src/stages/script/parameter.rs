//! A parameter that a plugin's manifest declares.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::Diagnostic;
use crate::base::yaml::{self, Node};

pub struct Parameter {
    pub name: String,
    pub sort: Sort,
    /// `None` if a workflow must give a value.
    pub default: Option<Value>,
    help: String,
    choices: Vec<Value>,
    min: Option<f64>,
    max: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[serde(alias = "float")]
    Number,
    #[serde(alias = "int")]
    Integer,
    #[serde(alias = "bool")]
    Boolean,
    #[serde(alias = "string")]
    Text,
    /// A path from the workflow's folder, whose bytes enter the key.
    File,
    List,
    Map,
}

impl Parameter {
    /// Reads `{type, default, help, ...}`, or a bare default.
    pub fn read(name: &Node, declaration: &Node) -> Result<Self, Diagnostic> {
        let is_map = matches!(declaration.value, yaml::Value::Map(_));
        if is_map {
            super::manifest::check_keys(declaration, &["type", "default", "help", "choices", "min", "max"])?;
        }
        let default = if is_map { declaration.get("default") } else { Some(declaration) };
        let choices = declaration.get("choices").map_or(&[][..], Node::items);
        let sort = match (declaration.get("type"), default.or(choices.first()).map(|example| &example.value)) {
            (Some(sort), _) => sort.parse()?,
            (_, Some(yaml::Value::Number(_))) => Sort::Number,
            (_, Some(yaml::Value::Integer(_))) => Sort::Integer,
            (_, Some(yaml::Value::Boolean(_))) => Sort::Boolean,
            (_, Some(yaml::Value::Text(_))) => Sort::Text,
            (_, Some(yaml::Value::List(_))) => Sort::List,
            (_, Some(yaml::Value::Map(_))) => Sort::Map,
            _ => return Err(name.error(format!("the parameter `{}` needs a `type` or a `default`", name.key()))),
        };
        let mut parameter = Self {
            name: name.key().to_owned(),
            sort,
            default: default.map(|_| Value::Null),
            help: declaration.get("help").map_or(Ok(String::new()), Node::parse)?,
            choices: Vec::new(),
            min: declaration.get("min").map(Node::parse).transpose()?,
            max: declaration.get("max").map(Node::parse).transpose()?,
        };
        parameter.choices = choices.iter().map(|choice| parameter.value(choice)).collect::<Result<_, _>>()?;
        parameter.default = default.map(|default| parameter.value(default)).transpose()?;
        Ok(parameter)
    }

    /// Checks a value, and gives it as the plugin gets it.
    pub fn value(&self, written: &Node) -> Result<Value, Diagnostic> {
        if matches!(written.value, yaml::Value::Null) && self.default == Some(Value::Null) {
            return Ok(Value::Null);
        }
        let value = match self.sort {
            Sort::Number => json!(written.parse::<f64>()?),
            Sort::Integer => json!(written.parse::<i64>()?),
            Sort::Boolean => json!(written.parse::<bool>()?),
            Sort::Text | Sort::File => json!(written.parse::<String>()?),
            Sort::List => written.items().iter().map(Node::to_json).collect(),
            Sort::Map => Value::Object(written.parse()?),
        };
        if value.is_null() {
            return Err(written.expected("a finite number"));
        }
        if !self.choices.is_empty() && !self.choices.contains(&value) {
            return Err(written.locate(Diagnostic::unknown("choice", &spell(&value), self.choices.iter().map(spell))));
        }
        match (value.as_f64(), self.min, self.max) {
            (Some(number), Some(min), _) if number < min => Err(written.expected(format!("at least {min}"))),
            (Some(number), _, Some(max)) if number > max => Err(written.expected(format!("at most {max}"))),
            _ => Ok(value),
        }
    }

    pub fn schema(&self) -> Value {
        let sort = match self.sort {
            Sort::Number => "number",
            Sort::Integer => "integer",
            Sort::Boolean => "boolean",
            Sort::Text | Sort::File => "string",
            Sort::List => "array",
            Sort::Map => "object",
        };
        let is_nullable = self.default == Some(Value::Null);
        let sort = if is_nullable { json!([sort, "null"]) } else { json!(sort) };
        let choices: Vec<&Value> = self.choices.iter().chain(self.default.iter().filter(|_| is_nullable)).collect();
        let facts = [
            ("type", sort),
            ("description", json!(self.help)),
            ("default", json!(self.default)),
            ("enum", json!((!self.choices.is_empty()).then_some(choices))),
            ("minimum", json!(self.min)),
            ("maximum", json!(self.max)),
        ];
        facts.into_iter().filter(|(_, fact)| !fact.is_null()).collect()
    }
}

/// A value as a workflow would write it.
pub fn spell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => value.as_f64().map_or_else(|| value.to_string(), |number| number.to_string()),
    }
}
