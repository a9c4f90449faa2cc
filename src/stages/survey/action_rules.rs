//! The `action_rules` stage.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clients::{DETRACTOR, Goal, PROMOTER};
use super::rule_table::{Words, held_out_measures, measures, sort_by_uplift, texts};
use super::thresholds::{Threshold, least_rows};
use crate::base::{Cancelled, Diagnostic};
use crate::methods::survey::rules::compare::keep_dominant;
use crate::methods::survey::rules::{Attribute, Classes, Direction, Matcher, Mode, Settings, Stopped, mine};
use crate::stages::measures::refuse_repeats;
use crate::stages::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::table::{Column, Role, Table, Values};

const MAX_RULES: usize = 2_000_000;
/// The largest table of rules, however high `max_rules` is set.
const MOST_RULES_EVER: usize = 1_000_000_000;
/// A search may examine this many combinations of values for each rule that it may find.
const STEPS_PER_RULE: u64 = 20;
const MAX_FLEXIBLE_VALUES: usize = 1000;

/// Finds the changes of `flexible` columns that go with a move from the `undesired` class to the `desired` one.
///
/// A rule compares the rows *before*, which have its stable values and the old flexible ones, with the rows *after*,
/// which have the new ones. Numbers count as categories, and a missing value matches nothing. Held-out rows are not
/// mined; they give each rule a `held_out_confidence`.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ActionRules {
    /// Columns that cannot be changed, but may say whom a rule is for.
    stable: Vec<String>,
    /// Columns that can be changed, of at most 1,000 values each. If absent, every predictor that is not stable.
    flexible: Vec<String>,
    /// The class to leave.
    undesired: String,
    /// The class to reach.
    desired: String,
    /// The least `support`: rows, or a share of all rows if below 1. `{before: , after: }` bounds each side instead.
    min_support: Threshold,
    /// The least `confidence`, which is the product of the sides'. `{before: , after: }` bounds each side instead.
    min_confidence: Threshold,
    /// The fewest stable terms in a rule.
    min_stable: usize,
    /// The fewest flexible terms in a rule.
    min_flexible: NonZeroUsize,
    /// The most terms in a rule, of both sorts together.
    max_length: Option<NonZeroUsize>,
    /// Which way a value may change.
    direction: Direction,
    /// Drops each rule that has all the terms of a shorter one and no higher uplift.
    dominant: bool,
    /// Which rows count, and which terms are allowed.
    mode: Mode,
    /// Finding more rules than this, before `dominant`, is an error. So is a search far longer than that many need.
    max_rules: usize,
}

impl Default for ActionRules {
    fn default() -> Self {
        Self {
            stable: Vec::new(),
            flexible: Vec::new(),
            undesired: DETRACTOR.into(),
            desired: PROMOTER.into(),
            min_support: Threshold::Whole(0.01),
            min_confidence: Threshold::Whole(0.8),
            min_stable: 0,
            min_flexible: NonZeroUsize::MIN,
            max_length: None,
            direction: Direction::default(),
            dominant: false,
            mode: Mode::default(),
            max_rules: MAX_RULES,
        }
    }
}

impl Stage for ActionRules {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        let is_support = |bound: &f64| (0.0..1.0).contains(bound) || (*bound >= 1.0 && bound.fract() == 0.0);
        let shortest = self.min_stable.saturating_add(self.min_flexible.get());
        let (parameter, fault) = if self.undesired == self.desired {
            ("desired", "must differ from `undesired`")
        } else if !self.min_support.sides().iter().all(is_support) {
            ("min_support", "must be a whole number of rows, or a share from 0 to below 1")
        } else if !self.min_confidence.sides().iter().all(|bound| (0.0..=1.0).contains(bound)) {
            ("min_confidence", "must be a share from 0 to 1")
        } else if self.min_stable > self.stable.len() {
            ("min_stable", "is more than the number of `stable` columns")
        } else if !self.flexible.is_empty() && self.min_flexible.get() > self.flexible.len() {
            ("min_flexible", "is more than the number of `flexible` columns")
        } else if self.max_length.is_some_and(|longest| longest.get() < shortest) {
            ("max_length", "is less than `min_stable` and `min_flexible` together")
        } else {
            self.stable.sort();
            self.flexible.sort();
            self.max_rules = self.max_rules.min(MOST_RULES_EVER);
            return refuse_repeats(&[("stable", &self.stable), ("flexible", &self.flexible)]);
        };
        Err(Diagnostic::usage(format!("`{parameter}` {fault}")).about(parameter))
    }

    fn ports(&self) -> Ports {
        let help = "The rules, highest `uplift` first: `stable` reads `a=v;b=w`, and `change` reads `c=x->y;d=x->y`. \
                    `support_before` of the `rows_before` are undesired, and `support_after` of the `rows_after` are \
                    desired. `support` is the smaller count, and `confidence` the product of the two shares.";
        Ports::new([Port::new("data", "A table with a target.")], [Port::new("rules", help)])
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour { heavy: true, reads_columns: [&self.stable[..], &self.flexible].concat(), ..Behaviour::default() }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let table = task.table("data")?;
        let goal = Goal::new(&table, &self.undesired, &self.desired)?;
        let columns = self.columns(&table)?;
        let encoded: Vec<_> =
            columns.par_iter().with_min_len(table.columns_per_job()).map(|c| c.values.as_categories()).collect();
        let attributes: Vec<Attribute> =
            encoded.iter().map(|(codes, levels)| Attribute { codes: codes.clone(), levels: levels.len() }).collect();
        for (column, (_, levels)) in columns.iter().zip(&encoded).skip(self.stable.len()) {
            self.check_flexible(task, column, levels)?;
        }

        let classes = goal.classes(&table.training_rows());
        let rows = classes.iter().map(Vec::len).sum();
        let settings = self.settings(rows);
        let mut rules =
            mine(&attributes, &classes, &settings, task.progress).map_err(|why| self.explain(why, &settings))?;
        if rules.pairs.is_empty() {
            task.note(self.why_none(&classes, &settings));
        }
        if self.dominant {
            keep_dominant(&mut rules, rows);
        }
        sort_by_uplift(&mut rules, rows);

        let words = columns.iter().zip(&encoded).map(|(column, (_, levels))| Words::new(&column.name, levels));
        let mut output = texts(&rules, &words.collect::<Vec<_>>(), self.stable.len());
        output.extend(measures(&rules, rows));
        if table.held_out().is_some() {
            output.extend(held_out_measures(
                &rules,
                &Matcher::new(&attributes, &goal.classes(&table.held_out_rows())),
                self.mode,
            ));
        }
        Ok(Outputs::new().with("rules", Table::new(output)?))
    }
}

impl ActionRules {
    /// The stable columns and then the flexible ones, each by name.
    fn columns<'a>(&self, table: &'a Table) -> Result<Vec<&'a Column>, Diagnostic> {
        let named = |name: &String| match table.column(name)? {
            Column { role: Some(Role::Target), .. } => {
                Err(Diagnostic::usage(format!("`{name}` is the target, so it cannot be a term")).about(name))
            }
            Column { role: Some(_), .. } if self.flexible.contains(name) => {
                Err(Diagnostic::usage(format!("`{name}` is not a predictor, so it cannot be flexible"))
                    .about(name)
                    .note("the client, the score behind the status, and identifiers are set aside"))
            }
            column => Ok(column),
        };
        let mut columns = self.stable.iter().chain(&self.flexible).map(named).collect::<Result<Vec<_>, _>>()?;
        if self.flexible.is_empty() {
            columns.extend(table.predictors().filter(|column| !self.stable.contains(&column.name)));
            columns[self.stable.len()..].sort_by_key(|column| &column.name);
        }
        if columns.len() == self.stable.len() {
            return Err(Diagnostic::usage("no column is left to be `flexible`"));
        }
        Ok(columns)
    }

    fn check_flexible(&self, task: &Task, column: &Column, levels: &[String]) -> Result<(), Diagnostic> {
        let (name, count) = (&column.name, levels.len());
        if count > MAX_FLEXIBLE_VALUES {
            let message =
                format!("the flexible column `{name}` has {count} values; the limit is {MAX_FLEXIBLE_VALUES}");
            return Err(Diagnostic::failure(message)
                .about(name)
                .help("band it with a `discretize` stage, or leave it out"));
        }
        if self.direction != Direction::Any
            && count > 1
            && matches!(column.values, Values::Category { .. } | Values::Text(_))
        {
            let order = levels[..count.min(12)].join(" < ");
            task.note(format!("`{name}` is not a number, so `direction` follows the order of its levels: {order}"));
        }
        Ok(())
    }

    fn settings(&self, rows: usize) -> Settings {
        Settings {
            stable: self.stable.len(),
            min_support: self.min_support.sides().map(|bound| least_rows(bound, rows)),
            min_side_confidence: self.min_confidence.sides(),
            min_confidence: if let Threshold::Whole(bound) = self.min_confidence { bound } else { 0.0 },
            min_stable: self.min_stable,
            min_flexible: self.min_flexible.get(),
            max_length: self.max_length.map_or(usize::MAX, NonZeroUsize::get),
            direction: self.direction,
            mode: self.mode,
            max_rules: self.max_rules as u64,
            max_steps: STEPS_PER_RULE * self.max_rules.max(MAX_RULES) as u64,
        }
    }

    fn explain(&self, why: Stopped, settings: &Settings) -> Diagnostic {
        let ([before, after], limit) = (settings.min_support, self.max_rules);
        let (message, also) = match why {
            Stopped::Cancelled => return Cancelled.into(),
            Stopped::TooManyRules => (format!("these settings give more than {limit} rules"), " or `min_confidence`"),
            Stopped::TooManySteps => ("these settings leave too many combinations of values to search".into(), ""),
        };
        Diagnostic::failure(message).about("min_support").help(format!(
            "raise `min_support` (now {before} rows before and {after} after){also}, set `max_length` to 2 or 3, or \
             name fewer columns; to go on regardless, raise the limit `max_rules` (now {limit})"
        ))
    }

    fn why_none(&self, classes: &Classes, settings: &Settings) -> String {
        match (0..2).find(|&side| classes[side].len() < settings.min_support[side] as usize) {
            Some(side) => {
                format!("no rules: fewer rows are `{}` than `min_support` asks", [&self.undesired, &self.desired][side])
            }
            None => "no rules reach both `min_support` and `min_confidence`".into(),
        }
    }
}
