//! The `nps` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clients::{Clients, DETRACTOR, Goal, PASSIVE, PROMOTER, name_column};
use crate::base::{Diagnostic, count};
use crate::methods::data::MISSING;
use crate::methods::survey::nps::Tally;
use crate::stages::measures::refuse_repeats;
use crate::stages::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::table::{Cell, Column, Role, Table, Values};

const STATUS: &str = "status";
const USUAL_MAX: f64 = 10.0;
/// If no score is above this, the survey is taken to have a shorter scale.
const SHORT_MAX: f64 = 5.0;

/// Calls each respondent a promoter, a passive or a detractor, and gives each client its Net Promoter Score.
///
/// Rows without a score or a client are dropped and counted.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Nps {
    /// The column that names the client. If absent, all rows belong to one.
    client: Option<String>,
    /// The column of the overall score, which stops being a predictor. Of a list, the answers given are averaged.
    score: Vec<String>,
    /// The lowest score of a promoter. If both thresholds are whole, scores are first rounded half up.
    promoter_from: f64,
    /// The lowest score of a passive.
    passive_from: f64,
    /// A lower score is an error. If absent, 0 where `passive_from` is above that.
    min_score: Option<f64>,
    /// A higher score is an error. If absent, 10 where `promoter_from` is within that.
    max_score: Option<f64>,
}

impl Default for Nps {
    fn default() -> Self {
        Self {
            client: None,
            score: Vec::new(),
            promoter_from: 9.0,
            passive_from: 7.0,
            min_score: None,
            max_score: None,
        }
    }
}

impl Stage for Nps {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        if self.score.is_empty() {
            return Err(Diagnostic::usage("the parameter `score` is needed")
                .help("name the column of the overall score, as `score: overall`"));
        }
        let ([least, most], Self { promoter_from, passive_from, .. }) = (self.range(), &*self);
        if !(passive_from.is_finite() && promoter_from.is_finite() && passive_from <= promoter_from) {
            let message =
                format!("`passive_from` ({passive_from}) must not be above `promoter_from` ({promoter_from})");
            return Err(Diagnostic::usage(message)
                .about("promoter_from")
                .help("set both for a scale other than 0 to 10"));
        }
        if !(least < *passive_from && *promoter_from <= most) {
            let message =
                format!("the thresholds {passive_from} and {promoter_from} do not fit scores from {least} to {most}");
            return Err(Diagnostic::usage(message).help("set `passive_from` and `promoter_from` for this scale"));
        }
        refuse_repeats(&[("client", self.client.as_slice()), ("score", &self.score)])
    }

    fn ports(&self) -> Ports {
        Ports::new(
            [Port::new("data", "A row for each respondent.")],
            [
                Port::new("data", "The same, with `status` as its target."),
                Port::new("scores", "Each client's NPS, from -1 to 1, with its 95% confidence interval.").columns(&[
                    "client",
                    "rows",
                    "nps",
                    "nps_low",
                    "nps_high",
                    "promoters",
                    "passives",
                    "detractors",
                ]),
            ],
        )
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour { reads_columns: [self.client.as_slice(), &self.score].concat(), ..Behaviour::default() }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let table = task.table("data")?;
        let client = self.client.as_ref().map(|name| table.column(name)).transpose()?.or(table.with_role(Role::Client));
        let scores = self.scores(&table)?;
        let kept = keep_rows(task, &scores, client)?;
        self.check_scale(task, kept.iter().map(|&row| scores[row as usize]).fold(f64::NEG_INFINITY, f64::max))?;
        if self.score.len() > 1 {
            task.note(
                "`status` is computed from columns that remain predictors, so trees and rules will rediscover their \
                 average; a separate overall question is better",
            );
        }

        let mut columns = self.assign_roles(task, &table, client)?;
        let codes = scores.iter().map(|&score| self.status(score)).collect();
        let levels = [DETRACTOR, PASSIVE, PROMOTER].map(String::from).into();
        columns.push(Column::new(STATUS, Values::Category { codes, levels }).with_role(Role::Target));
        let mut data = table.with_columns(columns)?;
        if kept.len() < data.rows() {
            data = data.take(&kept);
        }
        Ok(Outputs::new().with("scores", scores_by_client(&data)?).with("data", data))
    }
}

impl Nps {
    fn range(&self) -> [f64; 2] {
        [
            self.min_score.unwrap_or(if self.passive_from > 0.0 { 0.0 } else { f64::NEG_INFINITY }),
            self.max_score.unwrap_or(if self.promoter_from <= USUAL_MAX { USUAL_MAX } else { f64::INFINITY }),
        ]
    }

    /// The mean of each row's answers; NaN if it has none.
    fn scores(&self, table: &Table) -> Result<Vec<f64>, Diagnostic> {
        let [least, most] = self.range();
        let mut sums = vec![(0.0, 0.0); table.rows()];
        for name in &self.score {
            for (row, cell) in table.column(name)?.values.cells().enumerate().filter(|(_, cell)| *cell != Cell::Missing)
            {
                let fault = |what: &str| {
                    let row = table.row_number(row) + 1;
                    Diagnostic::failure(format!("`{name}` is `{cell}` in row {row}, which is {what}")).about(name)
                };
                let number = if let Cell::Text(text) = cell { text.parse().ok() } else { cell.number() };
                let score = number.filter(|score| score.is_finite()).ok_or_else(|| {
                    fault("not a score").help("if it stands for no answer, list it under `missing` in `read`")
                })?;
                if !(least..=most).contains(&score) {
                    return Err(fault(&format!("outside the range of {least} to {most}")).help(
                        "if it stands for no answer, list it under `missing` in `read`; for another scale, set \
                         `promoter_from`, `passive_from`, `min_score` and `max_score`",
                    ));
                }
                sums[row] = (sums[row].0 + score, sums[row].1 + 1.0);
            }
        }
        Ok(sums.into_iter().map(|(sum, answers)| sum / answers).collect())
    }

    fn status(&self, score: f64) -> u32 {
        let is_whole = self.passive_from.fract() == 0.0 && self.promoter_from.fract() == 0.0;
        let score = if is_whole { (score + 0.5).floor() } else { score };
        if score.is_nan() {
            MISSING
        } else {
            u32::from(score >= self.passive_from) + u32::from(score >= self.promoter_from)
        }
    }

    /// On a short scale, the usual thresholds would quietly make everyone a detractor.
    fn check_scale(&self, task: &Task, highest: f64) -> Result<(), Diagnostic> {
        if self.max_score.is_some() || self.status(highest) == 2 {
            return Ok(());
        }
        let finding =
            format!("the highest score is {highest}, so nobody reaches `promoter_from` ({})", self.promoter_from);
        if highest <= SHORT_MAX && self.passive_from > SHORT_MAX {
            return Err(Diagnostic::failure(finding).about("score").help(
                "for a scale of 1 to 5, set `promoter_from: 5` and `passive_from: 4`; if the scale does run to 10, \
                 say so with `max_score: 10`",
            ));
        }
        task.note(finding + "; check that the thresholds fit the scale");
        Ok(())
    }

    fn assign_roles(&self, task: &Task, table: &Table, client: Option<&Column>) -> Result<Vec<Column>, Diagnostic> {
        let mut columns = Vec::new();
        for column in table.columns() {
            let name = &column.name;
            let is_client = client.is_some_and(|client| client.name == *name);
            if name == STATUS && (is_client || self.score.contains(name)) {
                return Err(
                    Diagnostic::usage("the column `status` would be replaced; give it another name").about(name)
                );
            }
            let role = match column.role {
                _ if name == STATUS => {
                    task.note("the table's own `status` column is replaced by the one that the scores give");
                    continue;
                }
                _ if is_client => Some(Role::Client),
                _ if self.score == [name.as_str()] => Some(Role::Aside),
                Some(Role::Target) if self.score.contains(name) => None,
                Some(Role::Target | Role::Client) => {
                    task.note(format!("`{name}` gives up its role, and does not become a predictor"));
                    Some(Role::Aside)
                }
                role => role,
            };
            columns.push(Column { role, ..column.clone() });
        }
        Ok(columns)
    }
}

fn keep_rows(task: &Task, scores: &[f64], client: Option<&Column>) -> Result<Vec<u32>, Diagnostic> {
    let mut kept: Vec<u32> = (0..scores.len() as u32).collect();
    let mut drop = |what: &str, is_missing: &dyn Fn(usize) -> bool| {
        let before = kept.len();
        kept.retain(|&row| !is_missing(row as usize));
        if kept.len() < before {
            task.note(format!("dropped {} without a {what}", count(before - kept.len(), "row")));
        }
        if kept.is_empty() { Err(Diagnostic::failure(format!("no row has a {what}"))) } else { Ok(()) }
    };
    drop("score", &|row| scores[row].is_nan())?;
    drop("client", &|row| client.is_some_and(|client| client.cell(row) == Cell::Missing))?;
    Ok(kept)
}

fn scores_by_client(data: &Table) -> Result<Table, Diagnostic> {
    let (clients, goal) = (Clients::of(data)?, Goal::new(data, DETRACTOR, PROMOTER)?);
    let tallies: Vec<Tally> = clients.rows.iter().map(|rows| goal.tally(rows)).collect();
    let all = || tallies.iter();
    Table::new(vec![
        name_column("client", &clients.names, 0..tallies.len()),
        Column::counts("rows", all().map(|tally| tally.rows)),
        Column::numbers("nps", all().map(|tally| tally.nps())),
        Column::numbers("nps_low", all().map(|tally| tally.interval()[0])),
        Column::numbers("nps_high", all().map(|tally| tally.interval()[1])),
        Column::counts("promoters", all().map(|tally| tally.promoters)),
        Column::counts("passives", all().map(|tally| tally.rows - tally.promoters - tally.detractors)),
        Column::counts("detractors", all().map(|tally| tally.detractors)),
    ])
}
