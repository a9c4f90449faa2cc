//! The `pareto` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measures::{IN_SAMPLE, Measure, any_true, averaged_groups, refuse_repeats};
use super::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::base::Diagnostic;
use crate::methods::stats::pareto;
use crate::table::{Column, Table};

/// Finds the treatments that no other beats on one measure while matching them on the rest.
///
/// `over` names the treatments. Equal treatments are on the front together.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pareto {
    /// Axes or columns to average over first, such as the classifier.
    average: Vec<String>,
    /// Measures where higher is better.
    maximize: Vec<String>,
    /// Measures where lower is better.
    minimize: Vec<String>,
}

impl Stage for Pareto {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        Measure::list(&self.maximize, &self.minimize)?;
        refuse_repeats(&[("average", &self.average), ("maximize", &self.maximize), ("minimize", &self.minimize)])
    }

    fn ports(&self) -> Ports {
        Ports::new(
            [Port::new("scores", "One row for each treatment, or several to average.")],
            [
                Port::new("front", "The treatments on the front, with their measures."),
                Port::new("all", "Every treatment with its measures, and whether it is on the `front`."),
            ],
        )
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour {
            over: Some(true),
            gathers: self.average.clone(),
            reads_columns: [&self.maximize[..], &self.minimize].concat(),
            ..Behaviour::default()
        }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        refuse_repeats(&[("over", task.over), ("average", &self.average)])?;
        let table = task.table("scores")?;
        let treatments = averaged_groups(task, &table, task.over, &self.average)?;
        let mut columns = treatments.keys.clone();
        let mut signed = Vec::new();
        for measure in Measure::list(&self.maximize, &self.minimize)? {
            let means = measure.means(&table, &treatments)?;
            signed.push(means.iter().map(|mean| measure.sign * mean).collect());
            // A setting such as the number of trees may both name a treatment and be a cost.
            if !task.over.iter().any(|name| name == measure.name) {
                columns.push(Column::numbers(measure.name, means));
            }
        }
        if columns.iter().all(|column| column.name != IN_SAMPLE) {
            columns.extend(table.find(IN_SAMPLE).map(|column| any_true(column, &treatments)));
        }

        let on_front = pareto::front(&signed);
        let front_rows: Vec<u32> = (0..).zip(&on_front).filter(|(_, on)| **on).map(|(row, _)| row).collect();
        let front = Table::new(columns.clone())?.take(&front_rows).with_row_numbers(None);
        columns.push(Column::booleans("front", on_front));
        Ok(Outputs::new().with("front", front).with("all", Table::new(columns)?))
    }
}
