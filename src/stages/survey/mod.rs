//! The stages of the NPS study.

mod clients;
mod rule_table;
mod terms;
mod thresholds;

mod action_rules;
mod compare_rules;
mod dendrogram;
mod distance;
mod hamis;
mod nps;
mod recommend;

pub use action_rules::ActionRules;
pub use compare_rules::CompareRules;
pub use dendrogram::Dendrogram;
pub use distance::Distance;
pub use hamis::Hamis;
pub use nps::Nps;
pub use recommend::Recommend;
