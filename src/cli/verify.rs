//! `labbook verify`

use std::fs::File;
use std::io::BufReader;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::arguments::cancel_on_interrupt;
use super::listing::{Line, Markup, by_stage};
use super::progress::Display;
use super::{Exit, terminal};
use crate::base::{Cancelled, Diagnostic, count, folder_of};
use crate::engine::{Compute, Evaluation, Options, Session};
use crate::review::archive::{self, Archive};
use crate::review::audit::Audit;
use crate::review::lock::{Found, Lock};
use crate::review::verify::{Finding, Verdict, findings};
use crate::stages::Registry;
use crate::store::Store;
use crate::workflow::Workflow;

/// Recompute a study with no cache, and compare it with its lock and results
///
/// It changes nothing. It exits 0 if every stage is verified, 1 on a difference, and 3 if it found none but could not
/// check everything.
#[derive(clap::Args)]
pub struct Verify {
    /// A workflow file, or an archive that `pack` wrote
    #[arg(value_name = "WORKFLOW|ARCHIVE")]
    path: PathBuf,
    /// Execute an archive's scripts and plugins, which can do whatever you can
    #[arg(long)]
    allow_scripts: bool,
    /// How many cores to use [default: all]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Accepted as by `run`, and never used
    #[arg(long, hide = true)]
    cache: Option<PathBuf>,
}

impl Verify {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let cancel = cancel_on_interrupt();
        let scratch = tempfile::Builder::new().prefix("labbook-verify-").tempdir();
        let scratch = scratch.map_err(|error| Diagnostic::io("write", &std::env::temp_dir(), error))?;
        let is_archive = archive::is_zip(&self.path);
        let (workflow, registry) = match is_archive {
            true => unpack(&self.path, scratch.path()).map_err(|error| error.within(self.path.display()))?,
            false => load(&self.path)?,
        };
        match Lock::load(&Lock::path(&workflow))? {
            Found::Lock(_) => {}
            Found::Broken(error) => return Err(error),
            Found::Nothing => {
                let error = Diagnostic::failure(format!("{} has no lock to verify", self.path.display()));
                return Err(error.help("`labbook run` writes it"));
            }
        }
        let options = Options {
            compute: if is_archive && !self.allow_scripts { Compute::BuiltIn } else { Compute::Everything },
            jobs: self.jobs.and_then(|jobs| NonZero::new(jobs.into())),
            keep_going: true,
            cancel: cancel.clone(),
            ..Audit::options()
        };
        let compare = |evaluation: &Evaluation| {
            if cancel.is_cancelled() {
                return Err(Cancelled.into());
            }
            let audit = Audit::of(evaluation, &registry)?;
            Ok((findings(evaluation, &audit, scratch.path())?, audit.general_faults()))
        };
        let session = Session::new(workflow, Store::new(scratch.path().join("cache")), options);
        let (evaluation, (findings, faults)) = session.evaluate(&mut Display::quiet(), compare)?;
        evaluation.errors.iter().take(3).for_each(|error| _ = terminal::report(error));

        let others = [(!faults.is_empty(), Verdict::Differs), (!evaluation.errors.is_empty(), Verdict::Failed)];
        let others = others.into_iter().filter_map(|(applies, verdict)| applies.then_some(verdict));
        let verdict = findings.iter().map(|finding| finding.verdict).chain(others).max().unwrap_or(Verdict::Verified);
        let first = findings.iter().find(|finding| finding.verdict >= Verdict::Differs).map(|first| &*first.stage);
        terminal::print(match self.json {
            true => {
                json!({"verdict": verdict, "first_diverging": first, "reasons": faults, "stages": findings}).to_string()
            }
            false => render(&findings, &faults, verdict, first),
        })?;
        Ok(match verdict {
            Verdict::Verified => Exit::Done,
            Verdict::NotChecked => Exit::Incomplete,
            Verdict::Differs | Verdict::Failed => Exit::Failed,
        })
    }
}

fn load(path: &Path) -> Result<(Workflow, Registry), Diagnostic> {
    let registry = Registry::for_project(folder_of(path))?;
    Ok((Workflow::load(path, &[], &registry)?, registry))
}

fn unpack(path: &Path, scratch: &Path) -> Result<(Workflow, Registry), Diagnostic> {
    let file = File::open(path).map_err(|error| Diagnostic::io("read", path, error))?;
    let folder = scratch.canonicalize().map_err(|error| Diagnostic::io("read", scratch, error))?.join("study");
    let workflow = Archive::open(BufReader::new(file))?.unpack(&folder)?;
    // Marks the project's root, so that no plugin is looked for above it.
    std::fs::create_dir(folder.join(".git")).map_err(|error| Diagnostic::io("write", &folder, error))?;
    let (workflow, registry) = load(&workflow)?;
    archive::check_contained(&workflow, &folder).map(|()| (workflow, registry))
}

fn render(findings: &[Finding], faults: &[String], verdict: Verdict, first: Option<&str>) -> String {
    let mut lines = by_stage(findings.iter().map(|finding| {
        let verdict = match finding.verdict {
            Verdict::Verified => "verified",
            Verdict::NotChecked => "not checked",
            Verdict::Differs => "DIFFERS",
            Verdict::Failed => "FAILED",
        };
        Line { stage: &finding.stage, verdict: verdict.into(), reasons: finding.reasons.clone() }
    }));
    lines.extend(faults.iter().map(|fault| Markup::Text.escape(fault)));
    let files = findings.iter().flat_map(|finding| &finding.results);
    lines.extend(files.flat_map(|file| Markup::Text.file(file, ["recorded", "computed"])));
    let unchecked = findings.iter().filter(|finding| finding.verdict == Verdict::NotChecked).count();
    let stages = count(findings.len(), "stage");
    lines.push(match (verdict, first) {
        (Verdict::Verified, _) => format!("\nverified: the lock and the results are what {stages} computed afresh"),
        (Verdict::NotChecked, _) => {
            format!("\nno difference was found, but {unchecked} of {stages} could not be checked")
        }
        (_, Some(first)) => format!("\nnot verified: the first stage that diverges is `{first}`"),
        (_, None) => "\nnot verified".into(),
    });
    lines.join("\n")
}
