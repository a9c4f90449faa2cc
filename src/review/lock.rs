//! The lock file: for each stage, its recipe and the digests of what that gave.
//!
//! Entries are sorted and self-contained, and begin with lines that seldom change, so that git merges edits to
//! unrelated stages. Values are written as JSON, which YAML includes.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::recipe::{Recipe, recipes};
use crate::base::yaml::{self, Node};
use crate::base::{Blame, Diagnostic, Digest};
use crate::engine::Evaluation;
use crate::workflow::{OutputId, Workflow, is_valid_name};

/// The newest version of the lock's format.
pub const VERSION: u64 = 1;
const HEADER: &str = "# labbook lock: written by `labbook run`. Commit it; do not edit it.";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Lock {
    #[serde(default)]
    pub stages: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub recipe: Recipe,
    /// The axes that its branches are labelled on, by which `diff` matches rows.
    #[serde(default)]
    pub axes: Vec<String>,
    /// Those of its first output.
    pub branches: usize,
    #[serde(default)]
    pub outputs: BTreeMap<String, Digest>,
    /// The files in the results folder that hold its outputs, hashed with CRLF read as LF.
    #[serde(default)]
    pub results: BTreeMap<String, Digest>,
}

/// What stands where a lock belongs.
#[derive(Debug)]
pub enum Found {
    Nothing,
    Lock(Lock),
    /// A lock of ours that cannot be used, as after a merge conflict. `run` writes it afresh.
    Broken(Diagnostic),
}

impl Lock {
    /// `study.lock`, beside `study.yaml`.
    pub fn path(workflow: &Workflow) -> PathBuf {
        workflow.path.with_extension("lock")
    }

    /// An entry for each complete stage, as yet without its results files.
    pub fn of(evaluation: &Evaluation) -> Self {
        let steps = evaluation.context.workflow.steps.iter().zip(recipes(evaluation, |_, _| None)).enumerate();
        let stages = steps.filter_map(|(step, (definition, recipe))| {
            let outputs = definition.ports.outputs.iter().enumerate();
            let outputs = outputs
                .map(|(port, output)| Some((output.name.to_string(), evaluation.digest(OutputId { step, port })?)));
            let branches = evaluation.branches(OutputId { step, port: 0 })?.len();
            let (axes, outputs) =
                ([&definition.axes[..], &definition.fans_out].concat(), outputs.collect::<Option<_>>()?);
            let entry = Entry { recipe: recipe?, axes, branches, outputs, results: BTreeMap::new() };
            Some((definition.name.clone(), entry))
        });
        Self { stages: stages.collect() }
    }

    /// Fails if the file is another program's, or of a newer version: neither may be replaced.
    pub fn load(path: &Path) -> Result<Found, Diagnostic> {
        if !path.exists() {
            return Ok(Found::Nothing);
        }
        Self::parse(&path.display().to_string(), &yaml::read_text(path)?)
    }

    /// Fails as [`Self::load`] would, so that a long run is not refused at its end. The usual case parses nothing.
    pub fn check_replaceable(path: &Path) -> Result<(), Diagnostic> {
        let is_current = |text: String| text.lines().take(2).eq(Self::default().render().lines().take(2));
        if yaml::read_text(path).is_ok_and(is_current) { Ok(()) } else { Self::load(path).map(drop) }
    }

    /// As [`Self::load`], for a text that messages will call `name`.
    pub fn parse(name: &str, text: &str) -> Result<Found, Diagnostic> {
        if text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0').is_empty() {
            return Ok(Found::Nothing);
        }
        // Read from the text, so that it counts even where the rest does not parse.
        let version = text.lines().filter_map(|line| line.strip_prefix("version:")?.trim().parse::<u64>().ok()).max();
        let is_ours = text.contains("# labbook lock") || text.contains("\n    recipe: ");
        if let Some(newer) = version.filter(|&version| is_ours && version > VERSION) {
            return Err(Diagnostic::usage(format!(
                "{name} is a lock of version {newer}, and this labbook reads up to version {VERSION}"
            ))
            .help("install a newer labbook"));
        }
        let broken =
            |error: Diagnostic| Ok(Found::Broken(error.blaming(Blame::Failure).help("`labbook run` writes it afresh")));
        if text.lines().any(|line| line.starts_with("<<<<<<<")) {
            return broken(Diagnostic::failure(format!("{name} has a merge conflict")));
        }
        if !is_ours {
            return Err(Diagnostic::usage(format!("{name} is not a labbook lock, so labbook will not replace it"))
                .help("delete it if it is not needed, or rename the workflow"));
        }
        match Node::from_yaml(name, text).and_then(|root| root.parse()) {
            Ok(lock) => Ok(Found::Lock(lock)),
            Err(error) => broken(error.within(format!("{name} is damaged"))),
        }
    }

    pub fn render(&self) -> String {
        let mut text = format!("{HEADER}\nversion: {VERSION}\nstages:\n");
        for (name, entry) in &self.stages {
            _ = writeln!(text, "\n  {}:", scalar_key(name));
            let Ok(Value::Object(fields)) = serde_json::to_value(entry) else { continue };
            for (field, value) in fields {
                let lines: Vec<String> = match value {
                    Value::Null => continue,
                    Value::Object(map) => {
                        map.iter().map(|(key, value)| format!("{}: {}", scalar_key(key), json(value))).collect()
                    }
                    Value::Array(items) => items.iter().map(|item| format!("- {}", json(item))).collect(),
                    scalar => {
                        _ = writeln!(text, "    {field}: {}", json(&scalar));
                        continue;
                    }
                };
                if !lines.is_empty() {
                    _ = writeln!(text, "    {field}:\n      {}", lines.join("\n      "));
                }
            }
        }
        text
    }

    /// The stages whose recipe is the same in both locks and whose outputs are not, in the workflow's order.
    pub fn diverging<'a>(&self, other: &Self, workflow: &'a Workflow) -> Vec<&'a str> {
        let diverges = |name: &&str| {
            self.stages.get(*name).zip(other.stages.get(*name)).is_some_and(|(a, b)| {
                let differs = |(port, digest)| b.outputs.get(port).is_some_and(|other| other != digest);
                a.recipe.digest == b.recipe.digest && a.outputs.iter().any(differs)
            })
        };
        workflow.steps.iter().map(|step| step.name.as_str()).filter(diverges).collect()
    }

    /// Every results file, by name.
    pub fn results(&self) -> BTreeMap<&str, Digest> {
        self.stages.values().flat_map(|entry| &entry.results).map(|(name, digest)| (name.as_str(), *digest)).collect()
    }
}

/// A key without quotes where every YAML reader takes it for text.
fn scalar_key(key: &str) -> String {
    let is_word =
        key.starts_with(|first: char| first.is_ascii_alphabetic()) && key.split(['.', '/']).all(is_valid_name);
    let is_reserved =
        ["null", "true", "false", "yes", "no", "on", "off", "y", "n"].iter().any(|word| key.eq_ignore_ascii_case(word));
    if is_word && !is_reserved { key.to_owned() } else { json(&key.into()) }
}

/// JSON, with the characters escaped that JSON allows and YAML does not.
pub fn json(value: &Value) -> String {
    let text = value.to_string();
    let is_special = |letter: char| {
        letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(is_special) {
        return text;
    }
    text.chars()
        .map(|letter| if is_special(letter) { format!("\\u{:04x}", letter as u32) } else { letter.into() })
        .collect()
}
