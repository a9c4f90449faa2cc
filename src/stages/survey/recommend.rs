//! The `recommend` stage.

use std::num::NonZeroUsize;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clients::{DETRACTOR, Goal, PROMOTER};
use super::terms::{RuleTexts, Term};
use crate::base::Diagnostic;
use crate::methods::survey::rules::advice::{Action, Change, recommend};
use crate::methods::survey::rules::{Attribute, Item, Matcher};
use crate::stages::{Outputs, Port, Ports, Stage, Task};
use crate::table::{Column, Table};

/// Turns rules into a few distinct actions in plain words, ranked by the NPS that each could gain on a client's rows.
///
/// `nps_gain` is the share of the rows that the action covers, times the NPS of the rows that have its new values
/// less their own. Actions overlap, so gains must not be added up. A rule is passed over if it changes the columns
/// of a better action, or more or fewer of them, or if related actions already cover most of its rows.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recommend {
    /// The most actions to give.
    top: NonZeroUsize,
    /// The class that counts against the score.
    undesired: String,
    /// The class that counts for it.
    desired: String,
}

impl Default for Recommend {
    fn default() -> Self {
        Self { top: const { NonZeroUsize::new(5).unwrap() }, undesired: DETRACTOR.into(), desired: PROMOTER.into() }
    }
}

impl Stage for Recommend {
    fn ports(&self) -> Ports {
        let help = "By `rank`: the `action` in words, the `rows` that it covers and their `share`, its `nps_gain`, their \
                    `nps_before`, the `nps_after` of the `compared_rows` that have the new values, and the rule.";
        Ports::new(
            [Port::new("rules", "Rules from `action_rules`."), Port::new("data", "The client's own rows.")],
            [Port::new("actions", help)],
        )
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let (rules, data) = (task.table("rules")?, task.table("data")?);
        let goal = Goal::new(&data, &self.undesired, &self.desired).map_err(|error| {
            error.note("`undesired` and `desired` name the classes that count against and for the score")
        })?;
        let classes = goal.classes(&(0..data.rows() as u32).collect::<Vec<_>>());
        let (texts, mut vocabulary) = (RuleTexts::of(&rules)?, Vocabulary::default());
        let changes = (0..rules.rows()).map(|rule| vocabulary.change(&texts.terms(rule)?, &data));
        let changes: Vec<Change> = changes.collect::<Result<_, _>>()?;
        let customers = Matcher::new(&vocabulary.attributes, &classes);
        let actions = recommend(&changes, &customers, self.top.get());
        if actions.is_empty() && rules.rows() > 0 {
            task.note("no rule has a gain on these rows");
        }

        let sentences = actions.iter().map(|action| Ok(sentence(&texts.terms(action.rule)?)));
        let numbers = |name, get: fn(&Action) -> f64| Column::numbers(name, actions.iter().map(get));
        let mut columns = vec![
            Column::counts("rank", 1..=actions.len()),
            Column::texts("action", sentences.collect::<Result<Vec<_>, Diagnostic>>()?),
            Column::counts("rows", actions.iter().map(|action| action.before.rows)),
            Column::numbers("share", actions.iter().map(|action| action.before.rows as f64 / customers.size() as f64)),
            numbers("nps_gain", |action| action.gain),
            numbers("nps_before", |action| action.before.nps()),
            numbers("nps_after", |action| action.after.nps()),
            Column::counts("compared_rows", actions.iter().map(|action| action.after.rows)),
        ];
        let chosen = rules.take(&actions.iter().map(|action| action.rule as u32).collect::<Vec<_>>());
        let of_the_rule = ["stable", "change", "support", "confidence", "uplift", "held_out_confidence"];
        columns.extend(of_the_rule.into_iter().filter_map(|name| chosen.find(name).cloned()));
        Ok(Outputs::new().with("actions", Table::new(columns)?))
    }
}

/// The columns and values that rules name, as codes of the data.
#[derive(Default)]
struct Vocabulary {
    attributes: Vec<Attribute>,
    places: FxHashMap<String, u32>,
    /// For each attribute.
    codes: Vec<FxHashMap<String, u32>>,
}

impl Vocabulary {
    fn change(&mut self, terms: &[Term], data: &Table) -> Result<Change, Diagnostic> {
        let mut change = [(); 2].map(|()| Vec::with_capacity(terms.len()));
        for term in terms {
            let attribute = self.attribute(&term.column, data)?;
            let codes = &self.codes[attribute as usize];
            for (side, value) in change.iter_mut().zip([&term.old, &term.new]) {
                // No row has the code after the last.
                side.push(Item { attribute, value: codes.get(&**value).copied().unwrap_or(codes.len() as u32) });
            }
        }
        Ok(change)
    }

    fn attribute(&mut self, name: &str, data: &Table) -> Result<u32, Diagnostic> {
        if let Some(&place) = self.places.get(name) {
            return Ok(place);
        }
        let column = data.column(name).map_err(|error| error.note("a rule names it, but `data` lacks it"))?;
        let ((codes, levels), place) = (column.values.as_categories(), self.attributes.len() as u32);
        self.attributes.push(Attribute { codes, levels: levels.len() });
        self.codes.push(levels.iter().cloned().zip(0..).collect());
        self.places.insert(name.to_owned(), place);
        Ok(place)
    }
}

/// "Where cabin is Economy, raise food from 2 to 4 and raise staff from 1 to 5."
fn sentence(terms: &[Term]) -> String {
    let (fixed, changed): (Vec<&Term>, Vec<&Term>) = terms.iter().partition(|term| term.old == term.new);
    let step = |Term { column, old, new }: &Term| {
        let verb = match (old.parse::<f64>(), new.parse::<f64>()) {
            (Ok(old), Ok(new)) if old < new => "raise",
            (Ok(old), Ok(new)) if old > new => "lower",
            _ => "change",
        };
        format!("{verb} {column} from {old} to {new}")
    };
    let mut steps = listing(changed.into_iter().map(step).collect());
    match listing(fixed.iter().map(|term| format!("{} is {}", term.column, term.old)).collect()) {
        conditions if conditions.is_empty() => {
            steps.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
            steps + "."
        }
        conditions => format!("Where {conditions}, {steps}."),
    }
}

fn listing(mut phrases: Vec<String>) -> String {
    let last = phrases.pop().unwrap_or_default();
    if phrases.is_empty() { last } else { format!("{} and {last}", phrases.join(", ")) }
}
