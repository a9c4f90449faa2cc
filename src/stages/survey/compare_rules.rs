//! The `compare_rules` stage.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::terms::{RuleTexts, Term};
use crate::base::Diagnostic;
use crate::methods::survey::rules::compare::{Listed, Overlap, overlap};
use crate::stages::{Outputs, Port, Ports, Stage, Task};
use crate::table::{Column, Table};

const COLUMNS: [&str; 7] = ["own", "pooled", "identical", "improved", "only_own", "improving", "only_pooled"];

/// Counts what pooling did to a client's rules. Mine both lists with the same settings, and support as a share.
///
/// Rules with the same terms, support and confidence are `identical`. Of the rest, an own rule is `improved` if a
/// pooled one has all its terms and more support or more confidence; such pooled rules are `improving`.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CompareRules {}

impl Stage for CompareRules {
    fn ports(&self) -> Ports {
        let help = "One row. `own` is `identical` + `improved` + `only_own`; `pooled` is `identical` + `improving` + `only_pooled`.";
        Ports::new(
            [
                Port::new("own", "The rules from the client's own rows."),
                Port::new("pooled", "The rules from its pool."),
            ],
            [Port::new("counts", help).columns(&COLUMNS)],
        )
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let (own, pooled) = (task.table("own")?, task.table("pooled")?);
        let mut numbers = FxHashMap::default();
        let (own, pooled) = (list(&own, &mut numbers)?, list(&pooled, &mut numbers)?);
        let Overlap { identical, improved, improving, only_own, only_pooled } = overlap(&own, &pooled);
        let counts = [own.len(), pooled.len(), identical, improved, only_own, improving, only_pooled];
        let columns = COLUMNS.into_iter().zip(counts).map(|(name, count)| Column::counts(name, [count]));
        Ok(Outputs::new().with("counts", Table::new(columns.collect())?))
    }
}

fn list<'a>(rules: &'a Table, numbers: &mut FxHashMap<Term<'a>, u32>) -> Result<Vec<Listed>, Diagnostic> {
    let (texts, support, confidence) = (RuleTexts::of(rules)?, rules.column("support")?, rules.column("confidence")?);
    let listed = |row: usize| {
        let number = |term| {
            let next = numbers.len() as u32;
            *numbers.entry(term).or_insert(next)
        };
        let mut terms: Vec<u32> = texts.terms(row)?.into_iter().map(number).collect();
        terms.sort_unstable();
        terms.dedup();
        let measure = |column: &Column| {
            let fault = || Diagnostic::failure(format!("`{}` is not a number in rule {}", column.name, row + 1));
            column.cell(row).number().ok_or_else(fault)
        };
        Ok(Listed { terms, support: measure(support)?, confidence: measure(confidence)? })
    };
    (0..rules.rows()).map(listed).collect()
}
