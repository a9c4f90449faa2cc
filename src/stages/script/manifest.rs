//! `plugin.yaml`: what a plugin takes and gives, and how it is started.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::parameter::{Parameter, Sort};
use super::program::{Program, check_outputs, output_port, split_option};
use crate::base::yaml::{self, Node};
use crate::base::{Blame, Diagnostic, Project};
use crate::stages::{Port, Ports};

pub const FILE_NAME: &str = "plugin.yaml";
const VERSION: u64 = 1;
const KEYS: [&str; 14] = [
    "version",
    "description",
    "as",
    "argv",
    "probe",
    "files",
    "format",
    "inputs",
    "outputs",
    "params",
    "target",
    "timeout",
    "deterministic",
    "learns_from_target",
];

pub struct Manifest {
    pub description: String,
    pub is_classifier: bool,
    pub parameters: Vec<Parameter>,
    /// As yet without values for the parameters.
    pub program: Program,
    text: String,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Use {
    #[default]
    Stage,
    Classifier,
}

impl Manifest {
    /// Reads the plugin in `home`, a path from the folder `project`. Its paths come out relative to `project` too.
    pub fn read(project: &Path, home: &str) -> Result<Self, Diagnostic> {
        let path = project.join(home).join(FILE_NAME);
        let text = yaml::read_text(&path).map_err(|error| error.blaming(Blame::Usage))?;
        let root = Node::from_yaml(&path.strip_prefix(".").unwrap_or(&path).display().to_string(), &text)?;
        if let Some(version) = root.get("version").filter(|version| version.parse::<u64>().ok() != Some(VERSION)) {
            return Err(version.error(format!("this labbook reads manifests of version {VERSION}")));
        }
        check_keys(&root, &KEYS)?;
        let is_classifier = field::<Use>(&root, "as")? == Use::Classifier;
        let fixed = ["inputs", "outputs", "target"].into_iter().find_map(|key| Some((key, root.get(key)?)));
        if let Some((key, node)) = fixed.filter(|_| is_classifier) {
            return Err(node.error(format!("a classifier cannot declare `{key}`")));
        }
        let parameters =
            in_written_order(root.get("params"))?.into_iter().map(|(name, declaration)| match name.key() {
                "tune" if is_classifier => Err(name.error("`tune` is labbook's own setting of every classifier")),
                _ => Parameter::read(name, declaration),
            });

        let words = |key| Ok::<_, Diagnostic>(resolve(field(&root, key)?, project, home));
        let files = match field::<Option<Vec<String>>>(&root, "files")? {
            Some(files) => {
                files.iter().map(String::as_str).chain([FILE_NAME]).map(|file| format!("{home}/{file}")).collect()
            }
            None => vec![home.to_owned()],
        };
        let program = Program {
            argv: words("argv")?,
            files,
            params: Map::new(),
            ports: ports(&root)?,
            format: field(&root, "format")?,
            target: field(&root, "target")?,
            home: Some(home.to_owned()),
            probe: words("probe")?,
            timeout: field(&root, "timeout")?,
            varies: field::<Option<bool>>(&root, "deterministic")? == Some(false),
            learns_from_target: field(&root, "learns_from_target")?,
        };
        program.clone().settle(&Project::new(project)).map_err(|error| root.locate(error))?;
        let (description, parameters) = (field(&root, "description")?, parameters.collect::<Result<_, _>>()?);
        Ok(Self { description, is_classifier, parameters, program, text })
    }

    /// All that it was read from: its text, its place, and which of its words named files.
    pub fn as_read(&self) -> Value {
        json!([self.text, self.program.home, self.program.argv, self.program.probe])
    }

    pub fn parameter(&self, name: &Node) -> Result<&Parameter, Diagnostic> {
        let known = || self.parameters.iter().map(|parameter| &parameter.name);
        let found = self.parameters.iter().find(|parameter| parameter.name == name.key());
        found.ok_or_else(|| name.locate(Diagnostic::unknown("parameter", name.key(), known())))
    }

    /// The program with these values, and defaults for the rest. It is still to be settled.
    pub fn program(&self, mut values: Map<String, Value>) -> Result<Program, Diagnostic> {
        let mut program = self.program.clone();
        for Parameter { name, sort, default, .. } in &self.parameters {
            let value = values.remove(name).or_else(|| default.clone());
            let value = value.ok_or_else(|| Diagnostic::usage(format!("the parameter `{name}` is needed")))?;
            program.files.extend(value.as_str().filter(|_| *sort == Sort::File).map(str::to_owned));
            program.params.insert(name.clone(), value);
        }
        Ok(program)
    }

    /// Checks the values that a workflow wrote.
    pub fn values<'a>(
        &self,
        written: impl Iterator<Item = &'a (Node, Node)>,
    ) -> Result<Map<String, Value>, Diagnostic> {
        written.map(|(name, value)| Ok((name.key().to_owned(), self.parameter(name)?.value(value)?))).collect()
    }

    pub fn schema(&self) -> Value {
        let mut properties: Map<String, Value> =
            self.parameters.iter().map(|parameter| (parameter.name.clone(), parameter.schema())).collect();
        let mut required: Vec<&String> = Vec::new();
        if self.is_classifier {
            let names: Vec<&String> = properties.keys().collect();
            let help = "Values to try for other settings, chosen by cross-validation inside the training rows.";
            let tune = json!({"description": help, "type": "object", "propertyNames": {"enum": names}});
            properties.insert("tune".into(), tune);
        } else {
            required.extend(self.parameters.iter().filter(|p| p.default.is_none()).map(|parameter| &parameter.name));
        }
        let mut schema = json!({
            "description": self.description,
            "type": "object",
            "properties": properties,
            "additionalProperties": false,
        });
        if !required.is_empty() {
            schema["required"] = json!(required);
        }
        schema
    }
}

pub fn check_keys(map: &Node, known: &[&str]) -> Result<(), Diagnostic> {
    match map.entries()?.iter().find(|(key, _)| !known.contains(&key.key())) {
        Some((key, _)) => Err(key.locate(Diagnostic::unknown("key", key.key(), known))),
        None => Ok(()),
    }
}

fn field<T: serde::de::DeserializeOwned + Default>(map: &Node, key: &str) -> Result<T, Diagnostic> {
    map.get(key).map_or(Ok(T::default()), Node::parse)
}

fn in_written_order(map: Option<&Node>) -> Result<Vec<&(Node, Node)>, Diagnostic> {
    let mut entries: Vec<_> = map.map_or(Ok(&[][..]), Node::entries)?.iter().collect();
    entries.sort_by_key(|(key, _)| key.span.start);
    Ok(entries)
}

/// Words that name a file of the plugin become paths from the workflow's folder, where the program runs.
fn resolve(words: Vec<String>, project: &Path, home: &str) -> Vec<String> {
    let resolve = |word: String| {
        let (option, value) = split_option(&word);
        let path = format!("{home}/{}", value.trim_start_matches("./"));
        if !value.starts_with('/') && project.join(&path).is_file() { format!("{option}{path}") } else { word }
    };
    words.into_iter().map(resolve).collect()
}

fn ports(root: &Node) -> Result<Ports, Diagnostic> {
    let inputs = port_list(root.get("inputs"), |name, help| Ok(Port::new(name.to_owned(), help.to_owned())))?;
    let outputs = port_list(root.get("outputs"), output_port)?;
    let locate = |error| root.get("outputs").unwrap_or(root).locate(error);
    if outputs.iter().any(|port| port.optional) {
        return Err(locate(Diagnostic::usage("an output cannot be optional")));
    }
    check_outputs(&outputs).map_err(locate)?;
    Ok(Ports::new(inputs, outputs))
}

/// A list of names, or a map from each name to its help or to `{help, optional}`. If absent, `data`.
fn port_list(
    written: Option<&Node>,
    make: impl Fn(&str, &str) -> Result<Port, Diagnostic>,
) -> Result<Vec<Port>, Diagnostic> {
    let port = |name: &Node, details: Option<&Node>| {
        let (help, optional): (Option<String>, bool) = match details {
            Some(map @ Node { value: yaml::Value::Map(_), .. }) => {
                check_keys(map, &["help", "optional"])?;
                (field(map, "help")?, field(map, "optional")?)
            }
            text => (text.map_or(Ok(None), Node::parse)?, false),
        };
        let port = make(&name.parse::<String>()?, &help.unwrap_or_default()).map_err(|error| name.locate(error))?;
        if port.name.is_empty() || port.name.contains(['/', '.']) {
            return Err(name.error(format!("`{}` cannot name an input or an output", name.key())));
        }
        Ok(Port { optional, ..port })
    };
    match written {
        None => Ok(vec![Port::new("data", "A table.")]),
        Some(Node { value: yaml::Value::Map(_), .. }) => {
            in_written_order(written)?.into_iter().map(|(name, details)| port(name, Some(details))).collect()
        }
        Some(list) => list.items().iter().map(|name| port(name, None)).collect(),
    }
}
