//! Finds a project's plugins, and makes each a kind of stage or a choice of classifier.
//!
//! A manifest that is wrong troubles only the workflows that name its plugin.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::OutsideClassifier;
use super::manifest::{FILE_NAME, Manifest};
use super::program::Program;
use crate::base::yaml::{self, Node};
use crate::base::{Diagnostic, git_root, suggest};
use crate::methods::learn::Classifier;
use crate::stages::classify::Classify;
use crate::stages::registry::Configured;
use crate::stages::{Kind, Project, Registry};

/// The parameters of built-in kinds that choose a learning algorithm.
const CHOOSERS: [&str; 2] = ["classifier", "learner"];

type Plugin = Result<Arc<Manifest>, Diagnostic>;
type Plugins = BTreeMap<String, Plugin>;

/// Adds the plugins that the workflows in the folder `project` can use. It executes nothing.
pub fn add_plugins(registry: &mut Registry, project: &Path) {
    let homes = find(project);
    if homes.is_empty() {
        return;
    }
    let learners = choice_names(schemars::schema_for!(Classifier).as_value());
    let read = |(name, home): (String, String)| {
        let plugin = Manifest::read(project, &home).and_then(|manifest| {
            if registry.find(&name).is_ok() || (manifest.is_classifier && learners.contains(&name)) {
                return Err(Diagnostic::usage(format!("`{name}` is both built in and the plugin in {home}"))
                    .help("rename the plugin's folder"));
            }
            Ok(Arc::new(manifest))
        });
        (name, plugin)
    };
    let plugins: Arc<Plugins> = Arc::new(homes.into_iter().map(read).collect());
    registry.change(|kind| with_classifiers(kind, plugins.clone(), learners.clone()));
    for (name, plugin) in plugins.iter() {
        registry.add(kind(name, plugin.clone()));
        registry.manifests += &json!([name, plugin.as_ref().ok().map(|manifest| manifest.as_read())]).to_string();
    }
}

/// Each plugin's folder, as a path from `project`. They are in `plugins/` there or above, up to the git root or, outside
/// git, one folder up. The nearest of a name counts.
fn find(project: &Path) -> BTreeMap<String, String> {
    let mut homes = BTreeMap::new();
    for depth in 0..=git_root(project).map_or(1, |(_, height)| height) {
        let folder = "../".repeat(depth) + "plugins";
        for entry in fs::read_dir(project.join(&folder)).into_iter().flatten().flatten() {
            if let Ok(name) = entry.file_name().into_string()
                && entry.path().join(FILE_NAME).exists()
            {
                homes.entry(name).or_insert_with_key(|name| format!("{folder}/{name}"));
            }
        }
    }
    homes
}

/// As a stage, a classifier stands for `classify` with that classifier.
fn kind(name: &str, plugin: Plugin) -> Kind {
    let schema = match &plugin {
        Ok(manifest) => manifest.schema(),
        Err(error) => json!({"description": format!("A plugin that cannot be used: {}.", error.message())}),
    };
    let example = plugin.as_ref().map(|manifest| (manifest.is_classifier, manifest.program.clone()));
    let (is_classifier, example): (bool, Program) = example.unwrap_or_default();
    // So that a matrix axis does not hide the manifest's fault behind "unknown parameter".
    let open_parameter = plugin.is_err().then_some("params");
    let configure = move |parameters: &Node, project: &Project| -> Result<Configured, Diagnostic> {
        let manifest = plugin.clone()?;
        if manifest.is_classifier {
            let classifier = OutsideClassifier::new(&manifest, parameters, project)?;
            return Classify::with_plugin(&parameters.with_value(yaml::Value::Null), classifier, project);
        }
        let mut program = manifest.program(manifest.values(parameters.entries()?.iter())?)?;
        let key = program.settle(project)?;
        Ok((Box::new(program), key))
    };
    Kind {
        name: name.to_owned(),
        configure: Box::new(configure),
        schema: Box::new(move || schema.clone().try_into().unwrap_or_default()),
        open_parameter,
        example: Box::new(move || if is_classifier { Box::<Classify>::default() } else { Box::new(example.clone()) }),
    }
}

/// Lets `classify` choose a plugin, and has the other built-in kinds say why they cannot.
fn with_classifiers(kind: Kind, plugins: Arc<Plugins>, mut learners: Vec<String>) -> Kind {
    let Kind { name, configure, schema, .. } = kind;
    let classifiers = plugins.iter().filter_map(|(name, plugin)| Some((name, plugin.as_ref().ok()?)));
    let classifiers = classifiers.filter(|(_, manifest)| manifest.is_classifier && name == "classify");
    let classifiers: Vec<_> = classifiers.map(|(name, manifest)| (name.clone(), manifest.clone())).collect();
    learners.extend(classifiers.iter().map(|(name, _)| name.clone()));

    let owner = name.clone();
    let configure = move |parameters: &Node, project: &Project| {
        let choice = CHOOSERS.iter().find_map(|key| parameters.get(key)).filter(|_| owner != "command").map(choice);
        let Some((name, settings)) = choice else { return configure(parameters, project) };
        let is_known = learners.iter().any(|learner| learner == name.key());
        let manifest = match plugins.get(name.key()) {
            Some(Ok(manifest)) if manifest.is_classifier => manifest,
            Some(Ok(_)) if !is_known => {
                let error = name.error(format!("the plugin `{}` is not a classifier", name.key()));
                return Err(error.help("its manifest would say `as: classifier`"));
            }
            Some(Err(error)) => return Err(error.clone()),
            _ => {
                let is_misspelled = |error: &Diagnostic| !is_known && error.subject() == Some(name.key());
                let advise = |error: Diagnostic| error.help(suggest(name.key(), &learners));
                return configure(parameters, project).map_err(|e| if is_misspelled(&e) { advise(e) } else { e });
            }
        };
        if owner != "classify" {
            return Err(name
                .error(format!("`{owner}` cannot use the plugin `{}`", name.key()))
                .note("it would start a process for each of the thousands of models that a search fits")
                .help("search with a built-in learner, then score with the plugin as the `classifier` of `classify`"));
        }
        let others = parameters.entries()?.iter().filter(|(key, _)| key.key() != "classifier").cloned();
        let classifier = OutsideClassifier::new(manifest, &settings, project)?;
        Classify::with_plugin(&parameters.with_value(yaml::Value::map(others)), classifier, project)
    };
    let schema = move || {
        let mut schema = schema();
        if let Some(Value::Array(choices)) = schema.pointer_mut("/$defs/Classifier/oneOf") {
            choices.extend(classifiers.iter().map(|(name, manifest)| {
                json!({
                    "description": manifest.description,
                    "type": "object",
                    "properties": {name: manifest.schema()},
                    "required": [name],
                    "additionalProperties": false,
                })
            }));
        }
        schema
    };
    Kind { name, configure: Box::new(configure), schema: Box::new(schema), ..kind }
}

/// The name and the settings in `name` or `{name: settings}`.
fn choice(written: &Node) -> (&Node, Node) {
    match written.entries() {
        Ok([(name, settings)]) => (name, settings.clone()),
        _ => (written, written.with_value(yaml::Value::Null)),
    }
}

fn choice_names(schema: &Value) -> Vec<String> {
    let choices = schema["oneOf"].as_array().into_iter().flatten();
    choices.filter_map(|choice| Some(choice["required"][0].as_str()?.to_owned())).collect()
}
