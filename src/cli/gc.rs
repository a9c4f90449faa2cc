//! `labbook gc`

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::arguments::CacheArguments;
use super::listing::size;
use super::status::inspect;
use super::{Exit, terminal};
use crate::base::{Diagnostic, count, folder_of};
use crate::stages::Registry;
use crate::store::gc::{Budget, Plan};
use crate::workflow::Workflow;

const USUAL_AGE: Duration = Duration::from_hours(30 * 24);

/// Remove from the cache what was used longest ago
///
/// With no budget, it removes what was not used for 30 days. It touches only labbook's own files, and is safe while
/// workflows run.
#[derive(clap::Args)]
pub struct Gc {
    /// Count what these workflows need now as just used; the first also tells where the cache is
    #[arg(value_name = "WORKFLOW")]
    workflows: Vec<PathBuf>,
    /// Shrink the cache to this size, such as `500MB` or `2GB`
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    max_size: Option<u64>,
    /// Remove what was not used for this long, such as `12h`, `7d` or `2w`
    #[arg(long, alias = "older-than", value_name = "AGE", value_parser = age)]
    max_age: Option<Duration>,
    /// Only say what would be removed
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    cache: CacheArguments,
}

impl Gc {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let store = self.cache.store(self.workflows.first().map_or(Path::new("."), |path| folder_of(path)));
        let max_age = self.max_age.or(self.max_size.is_none().then_some(USUAL_AGE));
        let mut budget = Budget { max_bytes: self.max_size, max_age, ..Budget::default() };
        for path in &self.workflows {
            let workflow = Workflow::load(path, &[], &Registry::for_project(folder_of(path))?)?;
            let (evaluation, _) = inspect(workflow, &self.cache)?;
            budget.wanted.extend(evaluation.steps.iter().flat_map(|step| &step.tasks).filter_map(|task| task.key));
        }
        let plan = Plan::new(&store, &budget);
        if !self.dry_run {
            plan.apply()?;
        }
        let (frees, keeps) = if self.dry_run { ("would free", "would keep") } else { ("freed", "kept") };
        let parts = [(&plan.records, "record"), (&plan.tables, "table"), (&plan.others, "other file")];
        let parts = parts.map(|(items, noun)| count(items.len(), noun)).join(", ");
        let (freed, kept, folder) = (size(plan.freed_bytes()), size(plan.kept_bytes), store.folder().display());
        terminal::print(format!("{frees} {freed} ({parts}); {keeps} {kept} in {folder}")).map(|()| Exit::Done)
    }
}

fn bytes(text: &str) -> Result<u64, String> {
    let decimal = [("b", 1.0), ("k", 1e3), ("m", 1e6), ("g", 1e9), ("t", 1e12)];
    let binary = [("ki", 10), ("mi", 20), ("gi", 30), ("ti", 40)].map(|(unit, bits)| (unit, (1u64 << bits) as f64));
    let text = text.to_lowercase();
    let amount = quantity(
        text.strip_suffix('b').filter(|rest| rest.ends_with(char::is_alphabetic)).unwrap_or(&text),
        &[&decimal[..], &binary].concat(),
    );
    amount.map(|bytes| bytes as u64).ok_or_else(|| "write a size such as `500MB` or `2GB`".into())
}

fn age(text: &str) -> Result<Duration, String> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86400.0), ("w", 604800.0)];
    let age = quantity(text, &units).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    age.ok_or_else(|| "write an age such as `12h`, `7d` or `2w`".into())
}

/// Only 0 may go without a unit: a wrong guess at one would empty the cache.
fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number: f64 = number.trim().parse().ok().filter(|number| *number >= 0.0)?;
    units
        .iter()
        .find(|(name, _)| *name == unit || (unit.is_empty() && number == 0.0))
        .map(|(_, factor)| number * factor)
}
