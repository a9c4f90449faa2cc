//! A stage's recipe: all that the user chose which its outputs depend on.
//!
//! Unlike a key, a recipe is the same in every release and every checkout, and is known without computing anything.
//! So it holds parameters as they were written, tables as parsed rather than bytes, and no build.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{Digest, Hasher};
use crate::engine::Evaluation;
use crate::workflow::Step;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub run: String,
    /// Each input's `stage.output`.
    #[serde(default)]
    pub from: BTreeMap<String, String>,
    #[serde(default)]
    pub with: BTreeMap<String, Value>,
    /// The grids.
    #[serde(default)]
    pub matrix: Vec<Value>,
    #[serde(default)]
    pub over: Vec<String>,
    /// If the stage draws random numbers.
    #[serde(default)]
    pub seed: Option<u64>,
    /// For a data file, the digest of the tables parsed from it; for a script, that of its text.
    #[serde(default)]
    pub files: BTreeMap<String, Digest>,
    /// Each input's stage's recipe.
    #[serde(default)]
    pub upstream: BTreeMap<String, Digest>,
    /// The digest of all the above, but for the names of stages.
    #[serde(rename = "recipe")]
    pub digest: Digest,
}

/// Each step's recipe, where its files and those above it have been read.
///
/// `unread` may supply the digest of a step's file that is absent, as private data is from an archive.
pub fn recipes(evaluation: &Evaluation, unread: impl Fn(&Step, &str) -> Option<Digest>) -> Vec<Option<Recipe>> {
    let workflow = &evaluation.context.workflow;
    let mut recipes: Vec<Option<Recipe>> = Vec::with_capacity(workflow.steps.len());
    for (index, step) in workflow.steps.iter().enumerate() {
        let upstream =
            step.inputs.iter().map(|wire| Some((wire.name.clone(), recipes[wire.from.step].as_ref()?.digest)));
        let files = file_digests(evaluation, index)
            .into_iter()
            .map(|(path, digest)| Some((path.to_owned(), digest.or_else(|| unread(step, path))?)));
        let known = upstream.collect::<Option<_>>().zip(files.collect::<Option<_>>());
        recipes.push(known.map(|(upstream, files)| {
            let with = step.definition.get("with").and_then(|with| with.entries().ok()).unwrap_or_default();
            Recipe {
                run: step.kind.clone(),
                from: step.inputs.iter().map(|wire| (wire.name.clone(), workflow.output_name(wire.from))).collect(),
                with: with.iter().map(|(name, value)| (name.key().to_owned(), value.to_json())).collect(),
                matrix: step
                    .definition
                    .get("matrix")
                    .iter()
                    .flat_map(|grids| grids.items())
                    .map(|grid| grid.to_json())
                    .collect(),
                over: step.over.clone(),
                seed: step.any(|behaviour| behaviour.uses_seed).then_some(workflow.seed),
                files,
                upstream,
                digest: Digest::of(""),
            }
            .sealed()
        }));
    }
    recipes
}

impl Recipe {
    /// With the digest that its other fields give.
    pub fn sealed(self) -> Self {
        let Self { run, with, matrix, over, seed, files, upstream, .. } = &self;
        let outputs: Vec<_> = self.from.values().map(|from| from.split_once('.').map(|(_, output)| output)).collect();
        let json = serde_json::to_vec(&(run, outputs, with, matrix, over, seed, files, upstream)).expect("plain data");
        Self { digest: Hasher::new("recipe").bytes(json).finish(), ..self }
    }
}

fn file_digests(evaluation: &Evaluation, index: usize) -> Vec<(&str, Option<Digest>)> {
    let (step, context) = (&evaluation.context.workflow.steps[index], &evaluation.context);
    let mut digests: BTreeMap<&str, Option<Digest>> = BTreeMap::new();
    for (number, variant) in step.variants.iter().enumerate() {
        for path in &variant.behaviour.files {
            if !variant.behaviour.is_source {
                digests.insert(path, context.files.get(path).ok().and_then(|file| file.text_digest));
                continue;
            }
            // A source has no inputs, so it has one task for each variant. Several may parse the same file.
            let record = evaluation.steps[index].tasks.get(number).and_then(|task| task.record());
            let parsed = record.and_then(|record| record.outputs.iter().map(|output| output.digest).reduce(chain));
            digests
                .entry(path)
                .and_modify(|earlier| *earlier = earlier.zip(parsed).map(|(a, b)| chain(a, b)))
                .or_insert(parsed);
        }
    }
    digests.into_iter().collect()
}

fn chain(first: Digest, second: Digest) -> Digest {
    Hasher::new("tables").digest(&first).digest(&second).finish()
}
