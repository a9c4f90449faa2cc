//! What a task depends on outside the project, such as a library's version, asked once in a pass.

use rustc_hash::FxHashMap;

use super::{Context, key};
use crate::base::Diagnostic;
use crate::store::Record;
use crate::workflow::Variant;

#[derive(Default)]
pub struct Probes(FxHashMap<String, Option<String>>);

impl Probes {
    /// The answer to a branch's probe. Unless it `may_ask`, it takes the last answer given on this cache, if any.
    /// A probe that fails is an error once, and has no answer from then on.
    pub fn answer(
        &mut self,
        context: &Context,
        variant: &Variant,
        may_ask: bool,
    ) -> Result<Option<String>, Diagnostic> {
        let Some(name) = &variant.behaviour.probe else { return Ok(Some(String::new())) };
        if let Some(known) = self.0.get(name) {
            return Ok(known.clone());
        }
        let known = self.0.entry(name.clone()).or_default();
        let Context { workflow, store, cancel, .. } = context;
        let key = key::of_probe(name);
        let mut answer = store.record(&key).and_then(|mut record| record.notes.pop());
        if may_ask {
            let fresh = variant.stage.probe(&workflow.folder, cancel)?;
            if answer.as_ref() != Some(&fresh) {
                store.put_record(&key, &Record { outputs: Vec::new(), notes: vec![fresh.clone()] })?;
            }
            answer = Some(fresh);
        }
        known.clone_from(&answer);
        Ok(answer)
    }
}
