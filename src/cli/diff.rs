//! `labbook diff`

use std::path::PathBuf;

use super::arguments::CacheArguments;
use super::listing::{Line, Markup, by_stage, presence};
use super::status::inspect;
use super::{Exit, terminal};
use crate::base::{Diagnostic, folder_of};
use crate::review::diff::{self, StageDiff, Version};
use crate::stages::Registry;
use crate::workflow::Workflow;

const LIMIT: usize = 100;

/// Compare parameters, data and results between git revisions, cell by cell
///
/// It reads each revision's lock and results files, and computes nothing. It exits 1 if they differ.
#[derive(clap::Args)]
pub struct Diff {
    /// The workflow file
    #[arg(value_name = "WORKFLOW")]
    path: PathBuf,
    /// The old revision, or `OLD..NEW`
    #[arg(value_name = "REV", default_value = "HEAD")]
    old: String,
    /// The new revision [default: the work tree]
    #[arg(value_name = "REV")]
    new: Option<String>,
    /// How to write it
    #[arg(long, short, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Short for `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// The most cells, added rows and removed rows to list for each file [default: 100; all in JSON]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    cache: CacheArguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

impl Diff {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let format = if self.json { Format::Json } else { self.format };
        let or_head = |name| if str::is_empty(name) { "HEAD" } else { name };
        let range = self.old.split_once("..").filter(|_| self.new.is_none() && !self.old.starts_with(':'));
        let (old, new) = range.map_or((&*self.old, self.new.as_deref()), |(a, b)| (or_head(a), Some(or_head(b))));
        let registry = Registry::for_project(folder_of(&self.path));
        let (before, mut after) = (Version::load(&self.path, Some(old))?, Version::load(&self.path, new)?);
        if new.is_none() {
            let workflow =
                registry.as_ref().map_err(Clone::clone).and_then(|kinds| Workflow::load(&self.path, &[], kinds));
            match workflow.and_then(|workflow| inspect(workflow, &self.cache)) {
                Ok((evaluation, audit)) => after.update(&evaluation.context.workflow, audit),
                Err(error) if !before.has_lock() && !after.has_lock() => return Err(error),
                Err(error) => after.note(format!("only the work tree's lock is compared: {}", error.message())),
            }
        } else if !before.has_lock() && !after.has_lock() {
            return Err(Diagnostic::usage(format!("neither revision has a lock for {}", self.path.display())));
        }
        let limit = self.limit.unwrap_or(if format == Format::Json { usize::MAX } else { LIMIT });
        let diff = diff::Diff::between(&before, &after, &registry.unwrap_or_default(), limit)?;
        terminal::print(match format {
            Format::Text => render(&diff, Markup::Text),
            Format::Markdown => render(&diff, Markup::Markdown),
            Format::Json => serde_json::to_string(&diff).expect("plain data"),
        })?;
        Ok(if diff.is_empty() { Exit::Done } else { Exit::Failed })
    }
}

fn render(diff: &diff::Diff, markup: Markup) -> String {
    let what = if diff.is_empty() { "No difference" } else { "Changes" };
    let title = markup.escape(&format!("{what} from {} to {}", diff.old, diff.new));
    let mut lines = vec![if markup == Markup::Text { title } else { format!("## {title}") }];
    lines.extend(diff.notes.iter().map(|note| format!("\nnote: {}", markup.escape(note))));
    lines.extend((!diff.stages.is_empty()).then(String::new));
    let stages = diff.stages.iter().map(line);
    match markup {
        Markup::Text => lines.extend(by_stage(stages)),
        Markup::Markdown => {
            for Line { stage, verdict, reasons } in stages {
                lines.push(format!("- **{}** {verdict}", markup.escape(stage)));
                // An arrow is harmless in Markdown, and easier to read as it is.
                let escaped =
                    |reason: &String| reason.split(" -> ").map(|side| markup.escape(side)).collect::<Vec<_>>();
                lines.extend(reasons.iter().map(|reason| format!("  - {}", escaped(reason).join(" -> "))));
            }
        }
    }
    lines.extend(diff.results.iter().flat_map(|file| markup.file(file, ["old", "new"])));
    lines.join("\n")
}

fn line(StageDiff { stage, state, changes, outputs }: &StageDiff) -> Line<'_> {
    let mut reasons: Vec<String> = changes.iter().map(ToString::to_string).collect();
    reasons.extend((!outputs.is_empty()).then(|| format!("new tables in: {}", outputs.join(", "))));
    Line { stage, verdict: presence(*state).into(), reasons }
}
