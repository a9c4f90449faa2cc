//! The kinds that a workflow can name in `run`.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Project, Reference, Stage};
use crate::base::Diagnostic;
use crate::base::yaml::Node;

/// The built-in kinds, and any that a user of the library adds.
pub struct Registry {
    kinds: Vec<Kind>,
    pub(super) manifests: String,
}

impl Default for Registry {
    fn default() -> Self {
        let kinds = vec![
            // Tables
            Kind::of::<super::read::Read>("read"),
            // Preparation
            Kind::of::<super::impute::Impute>("impute"),
            Kind::of::<super::filter::Filter>("filter"),
            Kind::of::<super::split::Split>("split"),
            Kind::of::<super::partition::Partition>("partition"),
            // Learning
            Kind::of::<super::classify::Classify>("classify"),
            // Selection
            Kind::of::<super::discretize::Discretize>("discretize"),
            Kind::of::<super::select::Select>("select"),
            // Comparison
            Kind::of::<super::collect::Collect>("collect"),
            Kind::of::<super::friedman::Friedman>("friedman"),
            Kind::of::<super::pareto::Pareto>("pareto"),
            Kind::of::<super::frequency::Frequency>("frequency"),
            // Surveys
            Kind::of::<super::survey::Nps>("nps"),
            Kind::of::<super::survey::Distance>("distance"),
            Kind::of::<super::survey::Dendrogram>("dendrogram"),
            Kind::of::<super::survey::Hamis>("hamis"),
            Kind::of::<super::survey::ActionRules>("action_rules"),
            Kind::of::<super::survey::CompareRules>("compare_rules"),
            Kind::of::<super::survey::Recommend>("recommend"),
            // The user's code
            super::script::Command::kind(),
        ];
        Self { kinds, manifests: String::new() }
    }
}

impl Registry {
    /// The kinds that the workflows in `folder` can use: those built in, and its plugins. It executes nothing.
    pub fn for_project(folder: &std::path::Path) -> Result<Self, Diagnostic> {
        let mut registry = Self::default();
        super::script::add_plugins(&mut registry, folder);
        Ok(registry)
    }

    pub(super) fn change(&mut self, change: impl FnMut(Kind) -> Kind) {
        self.kinds = std::mem::take(&mut self.kinds).into_iter().map(change).collect();
    }

    /// Adds a kind, in place of any other of that name.
    pub fn add(&mut self, kind: Kind) {
        self.kinds.retain(|other| other.name != kind.name);
        self.kinds.push(kind);
    }

    /// A text that changes with any plugin's manifest.
    pub fn manifests(&self) -> &str {
        &self.manifests
    }

    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    pub fn find(&self, name: &str) -> Result<&Kind, Diagnostic> {
        self.kinds.iter().find(|kind| kind.name == name).ok_or_else(|| {
            let error = Diagnostic::unknown("kind of stage", name, self.kinds.iter().map(|kind| &kind.name));
            // By the parameter's name, so that `svm` leads to a `classifier` before a `learner`.
            match self
                .kinds
                .iter()
                .filter_map(|kind| Some((kind, Reference::offering(kind, name)?)))
                .min_by_key(|(_, parameter)| parameter.clone())
            {
                Some((Kind { name: kind, .. }, parameter)) => {
                    error.help(format!("it is a `{parameter}` of the kind `{kind}`; see `labbook stages {kind}`"))
                }
                None => error,
            }
        })
    }
}

/// A settled stage, and its parameters as the JSON that enters the key.
pub type Configured = (Box<dyn Stage>, Vec<u8>);

type Configure = dyn Fn(&Node, &Project) -> Result<Configured, Diagnostic> + Send + Sync;

/// A [`Stage`] type under its name.
pub struct Kind {
    pub name: String,
    /// Reads one branch's parameters.
    pub configure: Box<Configure>,
    /// The JSON Schema of the parameters, whose descriptions are the reference text.
    pub schema: Box<dyn Fn() -> schemars::Schema + Send + Sync>,
    /// A map-valued parameter that receives the matrix axes which name no parameter.
    pub open_parameter: Option<&'static str>,
    /// The stage on default parameters, for its ports.
    pub example: Box<dyn Fn() -> Box<dyn Stage> + Send + Sync>,
}

impl Kind {
    pub fn of<S: Stage + Default + DeserializeOwned + Serialize + JsonSchema>(name: &str) -> Self {
        let configure = |parameters: &Node, project: &Project| -> Result<Configured, Diagnostic> {
            let mut stage: S = parameters.parse()?;
            stage.settle(project)?;
            let key = serde_json::to_vec(&stage).map_err(|error| Diagnostic::usage(error.to_string()))?;
            Ok((Box::new(stage), key))
        };
        Self {
            name: name.to_owned(),
            configure: Box::new(configure),
            schema: Box::new(|| schemars::schema_for!(S)),
            open_parameter: None,
            example: Box::new(|| Box::new(S::default())),
        }
    }

    /// The names of the parameters, in the order in which the kind declares them.
    pub fn parameters(&self) -> Vec<String> {
        let schema = (self.schema)();
        let properties = schema.get("properties").and_then(|properties| properties.as_object());
        properties.into_iter().flat_map(|properties| properties.keys().cloned()).collect()
    }
}
