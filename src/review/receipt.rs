//! Knowing that a run has nothing to do, without going through its tasks.
//!
//! A whole run leaves a receipt in the cache: everything that it depended on, and what it left.
//!
//! | on the receipt | checked by |
//! |---|---|
//! | the build, the workflow's text and the plugins' manifests | content |
//! | what reading the workflow asked of the file system | asking again |
//! | every file that a stage reads, the results and the lock | content |
//! | the cache's records | the times of their folders |
//!
//! If all of it stands, the run would find every task cached and write nothing. Times decide only whether the cache
//! may need filling again, never whether a result is fresh. A probe's answer is no file, so a workflow with a probe gets
//! no receipt.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::publish::Published;
use crate::base::{Answer, BUILD, Digest, Hasher, Question, folder_of};
use crate::engine::{Evaluation, Snapshot, StepState};
use crate::stages::Registry;
use crate::store::Store;

/// `gc` goes by when a record was last read, so now and then a run must read them.
const LIFETIME: Duration = Duration::from_hours(1);

/// The place of one workflow's receipt.
pub struct Receipt<'a> {
    store: &'a Store,
    folder: &'a Path,
    key: Digest,
    /// Of the workflow and the plugins as they are now.
    definition: Digest,
}

#[derive(Serialize, Deserialize)]
struct Content<T> {
    issued: SystemTime,
    definition: Digest,
    records: Digest,
    published: Vec<(PathBuf, Digest)>,
    answers: Vec<(Question, Answer)>,
    /// The files that stages read.
    files: Vec<(String, Digest)>,
    summary: T,
}

impl<'a> Receipt<'a> {
    /// For the workflow at `path`, whose text is `text`.
    pub fn new(store: &'a Store, path: &'a Path, text: &str, registry: &Registry) -> Self {
        let place = std::path::absolute(path).unwrap_or_default();
        let mut key = Hasher::new("receipt");
        // The summary spells its paths as `path` does.
        key.bytes(place.as_os_str().as_encoded_bytes()).bytes(path.as_os_str().as_encoded_bytes());
        let definition = Hasher::new("definition").bytes(BUILD).bytes(text).bytes(registry.manifests()).finish();
        Self { store, folder: folder_of(path), key: key.finish(), definition }
    }

    /// The last run's summary, if all that it depended on stands.
    pub fn check<T: DeserializeOwned>(&self) -> Option<T> {
        let content: Content<T> = self.store.receipt(&self.key)?;
        let mut buffer = [0; 16 << 10];
        let is_same = |(path, digest): &(String, Digest)| {
            Snapshot::digest_of(&self.folder.join(path), &mut buffer) == Some(*digest)
        };
        let stands = content.definition == self.definition
            && content.issued.elapsed().is_ok_and(|age| age < LIFETIME)
            && content.records == self.store.records_stamp()
            && content.published.iter().all(|(path, digest)| Digest::of_text_file(path).ok() == Some(*digest))
            && content.files.iter().all(is_same)
            && content.answers.iter().all(|(question, answer)| question.answer(self.folder) == *answer);
        stands.then_some(content.summary)
    }

    /// Call it before a run that publishes: if that is killed, only another such run clears away what it left.
    pub fn void(&self) {
        self.store.drop_receipt(&self.key);
    }

    /// Leaves a receipt, if every stage is complete.
    pub fn issue(&self, evaluation: &Evaluation, published: &Published, summary: impl Serialize) {
        let (workflow, files) = (&evaluation.context.workflow, &evaluation.context.files);
        let has_probe = workflow.steps.iter().any(|step| step.any(|behaviour| behaviour.probe.is_some()));
        if has_probe || !evaluation.steps.iter().all(StepState::is_complete) {
            return;
        }
        let Some(files) = files.digests() else { return };
        let content = Content {
            issued: SystemTime::now(),
            definition: self.definition,
            records: self.store.records_stamp(),
            published: published.files.clone(),
            answers: workflow.answers.clone(),
            files: files.into_iter().map(|(path, digest)| (path.to_owned(), digest)).collect(),
            summary,
        };
        self.store.put_receipt(&self.key, &content);
    }
}
