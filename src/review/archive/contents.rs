//! Which files go into an archive, and under which names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use super::{MANIFEST, MAX_BYTES, MAX_FILES, METADATA, is_plain_path};
use crate::base::{Diagnostic, git_root};
use crate::engine::Evaluation;
use crate::review::audit::{Audit, private_files, results_path};
use crate::review::lock::Lock;

pub struct Contents {
    /// Sorted by name.
    pub members: Vec<Member>,
    /// The private files, as the workflow names them.
    pub withheld: Vec<String>,
}

pub struct Member {
    pub name: String,
    /// Where it is, with links resolved.
    pub source: PathBuf,
    pub purpose: Purpose,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Workflow,
    Lock,
    Data,
    Script,
    Result,
    /// The user asked for it, and the workflow does not read it.
    Extra,
}

impl Contents {
    /// The files of a study whose lock is current. `named` are packed too, and may lie outside the project.
    pub fn of(evaluation: &Evaluation, audit: &Audit, named: &[PathBuf]) -> Result<Self, Diagnostic> {
        let workflow = &*evaluation.context.workflow;
        refuse_outdated(evaluation, audit)?;
        let home = resolve(&workflow.folder)?;
        let project = git_root(&home).map_or_else(|| home.clone(), |(root, _)| root);
        let permitted = named.iter().map(|path| resolve(path)).collect::<Result<Vec<_>, _>>()?;
        let withheld = private_files(workflow);
        let secrets: BTreeSet<PathBuf> =
            withheld.iter().filter_map(|path| home.join(path).canonicalize().ok()).collect();

        // Each file by where the workflow looks for it, which is not where it is if a link leads there.
        let mut files: BTreeMap<PathBuf, (PathBuf, Purpose)> = BTreeMap::new();
        let mut add = |path: &Path, place: PathBuf, purpose| {
            let source = resolve(path)?;
            if secrets.contains(&source) {
                let error = Diagnostic::usage(format!("{} is private, so it cannot be packed", path.display()));
                return Err(error.help("keep it out of `--include` and of the files that other stages declare"));
            }
            if !source.starts_with(&project) && !permitted.iter().any(|named| source.starts_with(named)) {
                let error = Diagnostic::usage(format!("{} is outside the project", path.display()));
                return Err(error
                    .note(format!("it is {}, and the project is {}", source.display(), project.display()))
                    .help("name it with `--include` to pack it, or mark its `read` as `private: true`"));
            }
            files.entry(place).or_insert((source, purpose));
            Ok(())
        };
        let beside = |path: &Path| normalised(&home.join(path.strip_prefix(&workflow.folder).unwrap_or(path)));
        let results = audit.lock.results().into_keys().filter_map(|name| results_path(workflow, name));
        let own = [(workflow.path.clone(), Purpose::Workflow), (Lock::path(workflow), Purpose::Lock)];
        for (path, purpose) in own.into_iter().chain(results.map(|path| (path, Purpose::Result))) {
            add(&path, beside(&path), purpose)?;
        }
        let mut seen = BTreeSet::new();
        for (step, variant) in workflow.steps.iter().flat_map(|step| step.variants.iter().map(move |v| (step, v))) {
            let purpose = if variant.behaviour.is_source { Purpose::Data } else { Purpose::Script };
            let files = variant.behaviour.files.iter();
            for path in files.filter(|path| !withheld.contains(path.as_str()) && seen.insert(*path)) {
                let locate = |error: Diagnostic| step.locate(Some(&variant.parameters), error.about(path));
                for member in &evaluation.context.files.get(path)?.members {
                    add(member, beside(member), purpose).map_err(locate)?;
                }
                if Path::new(path).is_absolute() {
                    let error = Diagnostic::usage(format!("a reviewer will not have the absolute path {path}"));
                    return Err(locate(error.help("write it relative to the workflow file, and run again")));
                }
            }
        }
        let packed: BTreeSet<PathBuf> = files.values().map(|(source, _)| source.clone()).collect();
        for source in permitted.iter().filter(|source| source.is_file() && !packed.contains(*source)) {
            if secrets.contains(source) {
                return Err(Diagnostic::usage(format!("{} is private, so it cannot be packed", source.display())));
            }
            files.insert(source.clone(), (source.clone(), Purpose::Extra));
        }
        let withheld = withheld.into_iter().map(str::to_owned).collect();
        Ok(Self { members: name_members(files)?, withheld })
    }

    pub fn with_purpose(&self, purpose: Purpose) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.purpose == purpose)
    }
}

fn refuse_outdated(evaluation: &Evaluation, audit: &Audit) -> Result<(), Diagnostic> {
    if audit.is_current() {
        return Ok(());
    }
    let workflow = &evaluation.context.workflow;
    let stages = workflow.steps.iter().zip(&audit.stages);
    let faults = stages.flat_map(|(step, stage)| stage.faults.iter().map(|fault| format!("{}: {fault}", step.name)));
    let first = audit.general_faults().into_iter().chain(faults).next().unwrap_or_default();
    Err(Diagnostic::failure("the lock or the results are out of date, so a reviewer could not verify them")
        .note(first)
        .help(format!("`labbook run {}` renews them", workflow.path.display())))
}

/// Names the files from the deepest folder that holds them all.
fn name_members(files: BTreeMap<PathBuf, (PathBuf, Purpose)>) -> Result<Vec<Member>, Diagnostic> {
    let holds_all = |folder: &&Path| files.keys().all(|place| place.starts_with(folder));
    let root = files.keys().next().and_then(|first| first.ancestors().find(holds_all)).unwrap_or(Path::new(""));
    let mut members = Vec::new();
    for (place, (source, purpose)) in &files {
        let parts: Option<Vec<&str>> = place.strip_prefix(root).unwrap_or(place).iter().map(|p| p.to_str()).collect();
        let is_usable = |name: &String| is_plain_path(name) && name != MANIFEST && name != METADATA;
        let name = parts.map(|parts| parts.join("/")).filter(is_usable).ok_or_else(|| {
            Diagnostic::usage(format!("an archive cannot hold a file named {}", place.display())).help("rename it")
        })?;
        let bytes = source.metadata().map_err(|error| Diagnostic::io("read", source, error))?.len();
        members.push(Member { name, source: source.clone(), purpose: *purpose, bytes });
    }
    if members.len() + 2 > MAX_FILES || members.iter().map(|member| member.bytes).sum::<u64>() > MAX_BYTES {
        let message = format!("the study is past an archive's limit of {MAX_FILES} files or {} GiB", MAX_BYTES >> 30);
        return Err(Diagnostic::usage(message).help("mark large data as `private: true`, and hand it over apart"));
    }
    members.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(members)
}

fn resolve(path: &Path) -> Result<PathBuf, Diagnostic> {
    path.canonicalize().map_err(|error| Diagnostic::io("read", path, error))
}

/// An absolute path without `.` and `..`, with its links left as they are.
pub(super) fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            Component::CurDir => {}
            part => plain.push(part),
        }
    }
    plain
}
