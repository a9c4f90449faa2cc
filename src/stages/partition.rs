//! The `partition` stage.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measures::refuse_repeats;
use super::{Behaviour, Output, Outputs, Port, Ports, Project, Stage, Task};
use crate::base::Diagnostic;
use crate::table::{Label, by_name};

const MAX_BRANCHES: usize = 100_000;
const BRANCHES_PER_JOB: usize = 16;

/// Makes a branch for each value of a column, at most 100,000. That column leaves the table and becomes an axis.
///
/// Rows where it is missing form the null branch. Each branch numbers its rows afresh.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Partition {
    /// The column, or several.
    by: Vec<String>,
}

impl Stage for Partition {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        if self.by.is_empty() {
            return Err(Diagnostic::usage("the parameter `by` is needed").help("name a column, as `by: region`"));
        }
        refuse_repeats(&[("by", &self.by)])
    }

    fn ports(&self) -> Ports {
        Ports::new([Port::new("data", "Any table.")], [Port::new("data", "The rows of each value.")])
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour { fans_out: self.by.clone(), reads_columns: self.by.clone(), ..Behaviour::default() }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let table = task.table("data")?;
        let groups = table.groups(&self.by)?;
        if groups.is_empty() {
            return Err(Diagnostic::failure("there are no rows to partition"));
        }
        if groups.len() > MAX_BRANCHES {
            let message = format!("`by` would make {} branches; the limit is {MAX_BRANCHES}", groups.len());
            return Err(Diagnostic::usage(message).about("by"));
        }
        let rest = table.columns().iter().filter(|column| !self.by.contains(&column.name));
        let rest = table.with_columns(rest.cloned().collect())?;
        let mut branches: Vec<(Vec<Label>, &Vec<u32>)> =
            groups.rows.iter().enumerate().map(|(group, rows)| (groups.labels(group), rows)).collect();
        let order = |(a, b): (&Label, &Label)| match (a.text(), b.text()) {
            (Some(a), Some(b)) => by_name(a, b),
            _ => b.cmp(a),
        };
        branches.sort_by(|a, b| a.0.iter().zip(&b.0).map(order).fold(std::cmp::Ordering::Equal, |a, b| a.then(b)));
        let branch = |(labels, rows): (_, &Vec<u32>)| Output { port: "data".into(), labels, table: rest.part(rows) };
        Ok(Outputs(branches.into_par_iter().with_min_len(BRANCHES_PER_JOB).map(branch).collect()))
    }
}
