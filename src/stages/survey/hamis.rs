//! The `hamis` stage.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clients::{Clients, DETRACTOR, Goal, PROMOTER, name_column, text};
use super::dendrogram;
use crate::base::{Cancelled, Diagnostic};
use crate::methods::learn::{Classifier, FoldCount};
use crate::methods::survey::hamis::{Expansion, Trial, Verdict, expand};
use crate::methods::survey::nps::Tally;
use crate::methods::survey::pool::{Pools, Validation};
use crate::stages::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::table::{Column, Label, Role, Table};

const MAX_REPEATS: usize = 100;

/// Enlarges each client's data with its neighbours in the dendrogram, and makes a branch for each `client`.
///
/// A neighbour joins if its NPS is no lower than the client's and the pool's cross-validated F-score does not fall.
/// The search climbs the tree, and stops at the first level that adds nobody.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hamis {
    /// The clients to enlarge. All, if absent.
    targets: Vec<String>,
    /// The learning algorithm whose F-score decides.
    classifier: Classifier,
    /// How many stratified folds, or `leave_one_out`. A client's rows keep their folds in every pool.
    folds: FoldCount,
    /// How often to draw the folds anew, at most 100. The F-score is the mean.
    repeats: NonZeroUsize,
    /// How much a neighbour must raise the F-score. Below 0, it may lower it by that much.
    margin: f64,
}

impl Default for Hamis {
    fn default() -> Self {
        let (classifier, folds) = (Classifier::default(), FoldCount::Count(10));
        Self { targets: Vec::new(), classifier, folds, repeats: NonZeroUsize::MIN, margin: 0.0 }
    }
}

impl Stage for Hamis {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        if self.repeats.get() > MAX_REPEATS {
            return Err(Diagnostic::usage(format!("`repeats` is above the limit of {MAX_REPEATS}")).about("repeats"));
        }
        if !(-1.0..=1.0).contains(&self.margin) {
            return Err(Diagnostic::usage("`margin` must be from -1 to 1, as F runs from 0 to 1").about("margin"));
        }
        if self.folds == FoldCount::LeaveOneOut {
            self.repeats = NonZeroUsize::MIN;
        }
        self.targets.sort();
        self.targets.dedup();
        Ok(())
    }

    fn ports(&self) -> Ports {
        Ports::new(
            [
                Port::new("data", "A table with a client and a status, as `nps` makes it."),
                Port::new("merges", "The dendrogram of those clients."),
            ],
            [
                Port::new(
                    "pooled",
                    "The rows of the client and of those who joined it. The client column is named `member`.",
                ),
                Port::new("own", "The client's own rows, likewise."),
                Port::new("members", "The client, then those who joined it, with the `level` at which they did.")
                    .columns(&["member", "level", "rows", "nps"]),
                Port::new(
                    "trace",
                    "Every candidate in turn: its NPS, the F-score of the pool and of the client's own rows without \
                     and with it, and the `verdict`: `merged`, `low_f`, or `low_nps`, which needs no F-score.",
                )
                .columns(&[
                    "level",
                    "candidate",
                    "nps",
                    "target_nps",
                    "f_before",
                    "f_after",
                    "own_f_before",
                    "own_f_after",
                    "verdict",
                ]),
                Port::new(
                    "summary",
                    "The client alone and in its pool, and why the search came to a `stop`: `root` or `no_change`.",
                )
                .columns(&[
                    "members",
                    "rows",
                    "pooled_rows",
                    "nps",
                    "pooled_nps",
                    "f_alone",
                    "f_pooled",
                    "own_f_pooled",
                    "stop",
                ]),
            ],
        )
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour {
            fans_out: vec!["client".into()],
            expected_branches: Some(self.targets.len()).filter(|&count| count > 0).into_iter().collect(),
            learns_from_target: true,
            uses_seed: true,
            heavy: true,
            ..Behaviour::default()
        }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let table = task.table("data")?;
        let (clients, data) = (Clients::to_compare(&table)?, table.dataset()?.data);
        let tree = dendrogram::read(&task.table("merges")?, &clients.names)?;
        let names: Vec<&str> = clients.names.iter().map(text).collect();
        if let Some(unknown) = self.targets.iter().find(|target| !names.contains(&target.as_str())) {
            return Err(Diagnostic::unknown("client", unknown, &names));
        }
        let is_target =
            |&client: &usize| self.targets.is_empty() || self.targets.iter().any(|name| name == names[client]);
        let targets: Vec<usize> = (0..names.len()).filter(is_target).collect();
        let (goal, by_member) = (Goal::new(&table, DETRACTOR, PROMOTER)?, with_members(&table)?);
        let training = clients.training_rows(&table, &data.labels)?;
        let tallies: Vec<Tally> = training.iter().map(|rows| goal.tally(rows)).collect();

        let (learner, repeats) = (self.classifier.learner(), self.repeats.get());
        let pools =
            Pools::new(&data, &training, &names, Validation { learner, folds: self.folds, repeats, seed: task.seed });
        task.progress.expect(targets.len() as u64);
        let enlarge = |&target: &usize| {
            let found =
                expand(&tree, target, &tallies, self.margin, |members| pools.fit(members, target, task.progress))?;
            task.progress.advance(1).map(|()| found)
        };
        let expansions: Vec<Expansion> = targets.par_iter().map(enlarge).collect::<Result<_, Cancelled>>()?;

        let mut outputs = Outputs::new();
        for (&target, found) in targets.iter().zip(&expansions) {
            let mut rows: Vec<u32> = found.members.iter().flat_map(|&member| &clients.rows[member]).copied().collect();
            rows.sort_unstable();
            let account = Account { names: &clients.names, tallies: &tallies, target, found };
            for (port, table) in [
                ("pooled", by_member.part(&rows)),
                ("own", by_member.part(&clients.rows[target])),
                ("members", account.members()?),
                ("trace", account.trace()?),
                ("summary", account.summary()?),
            ] {
                outputs.add_branch(port, vec![clients.names[target].clone()], table);
            }
        }
        Ok(outputs)
    }
}

/// The axis is called `client`, so the column must not be.
fn with_members(table: &Table) -> Result<Table, Diagnostic> {
    let rename = |column: &Column| match (column.role, column.name.as_str()) {
        (Some(Role::Client), _) => Ok(Column { name: "member".into(), ..column.clone() }),
        (_, name @ ("member" | "client")) => {
            Err(Diagnostic::usage(format!("`hamis` needs the name `{name}` for itself"))
                .help("rename that column, or leave it out with `ignore` in `read`"))
        }
        _ => Ok(column.clone()),
    };
    table.with_columns(table.columns().iter().map(rename).collect::<Result<_, _>>()?)
}

/// How one client's pool came about.
struct Account<'a> {
    names: &'a [Label],
    tallies: &'a [Tally],
    target: usize,
    found: &'a Expansion,
}

impl Account<'_> {
    fn members(&self) -> Result<Table, Diagnostic> {
        let joined = self.found.trace.iter().filter(|trial| trial.verdict == Verdict::Merged);
        let (members, levels): (Vec<usize>, Vec<usize>) =
            [(self.target, 0)].into_iter().chain(joined.map(|trial| (trial.candidate, trial.level))).unzip();
        Table::new(vec![
            name_column("member", self.names, members.iter().copied()),
            Column::counts("level", levels),
            Column::counts("rows", members.iter().map(|&member| self.tallies[member].rows)),
            Column::numbers("nps", members.iter().map(|&member| self.tallies[member].nps())),
        ])
    }

    fn trace(&self) -> Result<Table, Diagnostic> {
        let trials = || self.found.trace.iter();
        let numbers = |name, get: fn(&Trial) -> Option<f64>| {
            Column::numbers(name, trials().map(|trial| get(trial).unwrap_or(f64::NAN)))
        };
        Table::new(vec![
            Column::counts("level", trials().map(|trial| trial.level)),
            name_column("candidate", self.names, trials().map(|trial| trial.candidate)),
            Column::numbers("nps", trials().map(|trial| self.tallies[trial.candidate].nps())),
            Column::numbers("target_nps", trials().map(|_| self.tallies[self.target].nps())),
            numbers("f_before", |trial| Some(trial.before.pool)),
            numbers("f_after", |trial| Some(trial.after?.pool)),
            numbers("own_f_before", |trial| Some(trial.before.own)),
            numbers("own_f_after", |trial| Some(trial.after?.own)),
            Column::texts("verdict", trials().map(|trial| trial.verdict.name())),
        ])
    }

    fn summary(&self) -> Result<Table, Diagnostic> {
        let Expansion { members, alone, pooled, reached_root, .. } = self.found;
        let (own, all) = (self.tallies[self.target], members.iter().map(|&member| self.tallies[member]).sum::<Tally>());
        Table::new(vec![
            Column::counts("members", [members.len()]),
            Column::counts("rows", [own.rows]),
            Column::counts("pooled_rows", [all.rows]),
            Column::numbers("nps", [own.nps()]),
            Column::numbers("pooled_nps", [all.nps()]),
            Column::numbers("f_alone", [alone.pool]),
            Column::numbers("f_pooled", [pooled.pool]),
            Column::numbers("own_f_pooled", [pooled.own]),
            Column::texts("stop", [if *reached_root { "root" } else { "no_change" }]),
        ])
    }
}
