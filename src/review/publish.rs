//! The end of a run: the results files, then the lock.
//!
//! Everything is written aside first, so that a full disk leaves the earlier results and lock whole. A file that
//! labbook did not write is never lost: one that is in the way is renamed.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::{NamedTempFile, TempPath};

use super::lock::{Found, Lock};
use super::results::{self, File, Staged};
use crate::base::{Diagnostic, Digest, Hasher, PARTIAL_PREFIX, folder_of, partial_file, yaml};
use crate::engine::Evaluation;
use crate::store::{Record, Store, trial};
use crate::workflow::Workflow;

/// Where a run's files are.
#[derive(Debug, Default)]
pub struct Published {
    pub results: PathBuf,
    /// `None` after a trial.
    pub lock: Option<PathBuf>,
    /// What the user should know about them.
    pub notes: Vec<String>,
    /// The lock and the results files, with the digests of their texts.
    pub files: Vec<(PathBuf, Digest)>,
}

/// Writes the results and the lock of the stages that are complete, and keeps those of the others.
///
/// Unless `accept` is set, it refuses when a stage's recipe is as in the lock and its outputs are not.
pub fn publish(evaluation: &Evaluation, accept: bool) -> Result<Published, Diagnostic> {
    let (workflow, store) = (&*evaluation.context.workflow, &*evaluation.context.store);
    let entries = workflow.results.iter().filter(|entry| evaluation.steps[entry.output.step].is_complete());
    let entries: Vec<File> = entries.flat_map(|entry| results::files(evaluation, entry)).collect();
    if !workflow.overrides.is_empty() {
        return trial(evaluation, &entries);
    }
    let (folder, path) = (results::folder(workflow), Lock::path(workflow));
    let mut published = Published { results: folder.clone(), lock: Some(path.clone()), ..Published::default() };
    let turn = take_turn(&workflow.folder);
    if turn.is_some() {
        // Nobody else is publishing here, so these are what a killed run left.
        remove_files(&folder, |name, _| name.starts_with(PARTIAL_PREFIX));
        _ = fs::remove_file(staged_lock_path(&path));
    }

    let mut lock = Lock::of(evaluation);
    let mut on_disk = BTreeMap::new();
    for entry in &entries {
        let name = entry.name.clone();
        if let Ok(digest) = Digest::of_text_file(&folder.join(&name)) {
            list_result(&mut lock, workflow, entry, &name, digest);
            on_disk.insert(name, digest);
        }
    }
    let old_text = yaml::read_text(&path).unwrap_or_default();
    let is_written = |text: &str| text.lines().eq(old_text.lines());
    let files = |lock: &Lock, text: &str| {
        let results = lock.results().into_iter().map(|(name, digest)| (folder.join(name), digest));
        results.chain([(path.clone(), Digest::of(text))]).collect()
    };
    let may_be_current = on_disk.len() == entries.len() && evaluation.counts().ran == 0;
    if let Some(text) = may_be_current.then(|| lock.render()).filter(|text| is_written(text)) {
        return Ok(Published { files: files(&lock, &text), ..published });
    }

    let (old, is_conflicted) = match Lock::load(&path)? {
        Found::Lock(old) => (old, false),
        Found::Nothing => (Lock::default(), false),
        Found::Broken(error) => {
            published.notes.push(format!("{}, so it was written afresh", error.message()));
            (Lock::default(), true)
        }
    };
    if !accept {
        refuse_divergence(workflow, &old, &lock)?;
    }
    let old_results = old.results();
    let mut staged = Vec::new();
    for entry in &entries {
        let (name, step) = (entry.name.clone(), &workflow.steps[entry.output.step]);
        let output = |lock: &Lock| {
            lock.stages.get(&step.name)?.outputs.get(&*step.ports.outputs[entry.output.port].name).copied()
        };
        let is_intact = on_disk.get(&name).is_some_and(|digest| old_results.get(name.as_str()) == Some(digest));
        if !is_intact || output(&old) != output(&lock) {
            let file = results::stage(evaluation, entry, &folder)?;
            list_result(&mut lock, workflow, entry, &name, file.digest);
            staged.extend(Some(file).filter(|file| on_disk.get(&name) != Some(&file.digest)));
        }
    }
    for step in &workflow.steps {
        if let Some(entry) = old.stages.get(&step.name) {
            lock.stages.entry(step.name.clone()).or_insert_with(|| entry.clone());
        }
    }

    let text = lock.render();
    let cannot_write = |error| Diagnostic::io("write", &path, error);
    let lock_file =
        (!is_written(&text)).then(|| stage_lock(&path, &text, turn.is_some())).transpose().map_err(cannot_write)?;
    for file in &staged {
        file.file.as_file().sync_all().map_err(|error| Diagnostic::io("write", &folder.join(&file.name), error))?;
        // A read-only cache only costs a needless copy later.
        _ = store.put_record(&written_key(&file.digest), &Record::default());
    }
    for file in staged {
        let is_ours =
            |digest: &Digest| old_results.get(file.name.as_str()) == Some(digest) || was_written(store, digest);
        let target = folder.join(&file.name);
        if on_disk.get(&file.name).is_some_and(|digest| !is_ours(digest)) && !is_conflicted {
            published.notes.push(set_aside(&target)?);
        }
        put_in_place(file, &folder)?;
    }
    remove_outdated(&folder, &old_results, &lock.results());
    sync(&folder);
    if let Some(file) = lock_file {
        file.persist(&path).map_err(|failure| cannot_write(failure.error))?;
        sync(&workflow.folder);
    }
    Ok(Published { files: files(&lock, &text), ..published })
}

/// A run with `--set` writes its results into the cache, under a name that its settings give.
fn trial(evaluation: &Evaluation, entries: &[File]) -> Result<Published, Diagnostic> {
    let (workflow, store) = (&evaluation.context.workflow, &evaluation.context.store);
    let mut settings = Hasher::new("trial");
    settings.bytes(workflow.path.canonicalize().unwrap_or_default().as_os_str().as_encoded_bytes());
    workflow.overrides.iter().for_each(|setting| _ = settings.bytes(setting));
    let folder = store.area("trials").join(format!("{}-{}", workflow.name, settings.finish().short()));
    store.prepare();
    let staged = entries.iter().map(|entry| results::stage(evaluation, entry, &folder));
    let staged = staged.collect::<Result<Vec<_>, _>>()?;
    let _turn = take_turn(&folder);
    trial::own_files(&folder).iter().for_each(|earlier| _ = fs::remove_file(earlier));
    trial::list(&folder, &staged.iter().map(|file| (file.name.as_str(), file.digest)).collect())
        .map_err(|error| Diagnostic::io("write to", &folder, error))?;
    let mut notes = Vec::new();
    for file in staged {
        let target = folder.join(&file.name);
        if Digest::of_text_file(&target).is_ok_and(|found| found != file.digest) {
            notes.push(set_aside(&target)?);
        }
        put_in_place(file, &folder)?;
    }
    Ok(Published { results: folder, notes, ..Published::default() })
}

fn refuse_divergence(workflow: &Workflow, old: &Lock, new: &Lock) -> Result<(), Diagnostic> {
    let diverging = old.diverging(new, workflow);
    let Some((first, later)) = diverging.split_first() else { return Ok(()) };
    let error =
        Diagnostic::failure(format!("the outputs of `{first}` differ from the lock, though its recipe is unchanged"));
    let error = if later.is_empty() { error } else { error.note(format!("so do those of `{}`", later.join("`, `"))) };
    Err(error
        .note("the cause may be an upgrade, a script that is not deterministic, or a bad remote cache")
        .help("the lock and the results are as they were; to take the new outputs, run again with `--accept`"))
}

fn list_result(lock: &mut Lock, workflow: &Workflow, entry: &File, name: &str, digest: Digest) {
    if let Some(stage) = lock.stages.get_mut(&workflow.steps[entry.output.step].name) {
        stage.results.insert(name.to_owned(), digest);
    }
}

/// Runs in one folder publish one at a time. Where the file system cannot lock, each file is still whole.
fn take_turn(folder: &Path) -> Option<fs::File> {
    fs::File::open(folder).ok().filter(|folder| folder.lock().is_ok())
}

/// A fixed name, so that the next run finds it without listing the user's folder.
fn staged_lock_path(lock: &Path) -> PathBuf {
    lock.with_file_name(format!("{PARTIAL_PREFIX}{}", lock.file_name().unwrap_or_default().display()))
}

fn stage_lock(lock: &Path, text: &str, is_alone: bool) -> io::Result<NamedTempFile> {
    let path = staged_lock_path(lock);
    let mut file = match is_alone {
        true => NamedTempFile::from_parts(fs::File::create_new(&path)?, TempPath::try_from_path(path)?),
        false => partial_file(folder_of(lock))?,
    };
    file.as_file_mut().write_all(text.as_bytes())?;
    file.as_file().sync_all().map(|()| file)
}

fn put_in_place(staged: Staged, folder: &Path) -> Result<(), Diagnostic> {
    let path = folder.join(staged.name);
    staged.file.persist(&path).map(drop).map_err(|failure| Diagnostic::io("write", &path, failure.error))
}

/// The cache remembers which results labbook wrote, for when no lock does, as after a crash just before the lock.
fn written_key(content: &Digest) -> Digest {
    Hasher::new("results file").digest(content).finish()
}

fn was_written(store: &Store, content: &Digest) -> bool {
    store.record(&written_key(content)).is_some()
}

/// Renames `scores.csv` to `scores.csv.orig`, or the next such name that is free, and gives a note that says so.
fn set_aside(path: &Path) -> Result<String, Diagnostic> {
    let mut kept = path.with_added_extension("orig");
    for number in 2.. {
        if !kept.exists() {
            break;
        }
        kept = path.with_added_extension(format!("orig{number}"));
    }
    fs::rename(path, &kept).map_err(|error| Diagnostic::io("rename", path, error))?;
    Ok(format!("{} was not as labbook wrote it; it is kept as {}", path.display(), kept.display()))
}

/// Removes the files of results that the workflow no longer has, if they are still as labbook wrote them.
fn remove_outdated(folder: &Path, old: &BTreeMap<&str, Digest>, new: &BTreeMap<&str, Digest>) {
    remove_files(folder, |name, path| {
        !new.contains_key(name)
            && old.get(name).is_some_and(|digest| Digest::of_text_file(path).is_ok_and(|found| found == *digest))
    });
}

fn remove_files(folder: &Path, should_go: impl Fn(&str, &Path) -> bool) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if should_go(&entry.file_name().to_string_lossy(), &entry.path()) {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// Makes the renames in a folder last through a power loss, where the system allows it.
fn sync(folder: &Path) {
    _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
}
