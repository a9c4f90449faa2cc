//! The `distance` stage.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clients::{Clients, name_column};
use crate::base::{Cancelled, Diagnostic};
use crate::methods::learn::Learner;
use crate::methods::learn::c45::C45;
use crate::methods::survey::distance::{Client, Method, distances};
use crate::stages::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::table::{Column, Table};

/// Fits a C4.5 tree to each client's rows, and measures how far apart each two trees' knowledge is.
///
/// Both methods are labbook's own. There may be at most 5,000 clients.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Distance {
    /// What is compared.
    method: Method,
    /// For `cross_confidence`: weights each rule by the rows that it covers.
    weighted: bool,
}

impl Default for Distance {
    fn default() -> Self {
        Self { method: Method::default(), weighted: true }
    }
}

impl Stage for Distance {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        self.weighted |= self.method != Method::CrossConfidence;
        Ok(())
    }

    fn ports(&self) -> Ports {
        Ports::new(
            [Port::new("data", "A table with a client and a target, as `nps` makes it.")],
            [Port::new("pairs", "Each pair of clients once, in the order of their names.")
                .columns(&["a", "b", "distance"])],
        )
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour { heavy: true, ..Behaviour::default() }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let table = task.table("data")?;
        let (clients, data) = (Clients::to_compare(&table)?, table.dataset()?.data);
        let rows = clients.training_rows(&table, &data.labels)?;
        task.progress.expect(rows.len() as u64);
        let grown = rows.par_iter().map(|rows| {
            let rules = C45::default().fit(&data, rows, task.seed).rules().unwrap_or_default();
            task.progress.advance(1).map(|()| Client { rows, rules })
        });
        let grown: Vec<Client> = grown.collect::<Result<_, Cancelled>>()?;
        let distances = distances(&data, &grown, self.method, self.weighted, task.progress)?;

        let count = grown.len();
        let pairs = Table::new(vec![
            name_column("a", &clients.names, (0..count).flat_map(|a| (a + 1..count).map(move |_| a))),
            name_column("b", &clients.names, (0..count).flat_map(|a| a + 1..count)),
            Column::numbers("distance", distances),
        ])?;
        Ok(Outputs::new().with("pairs", pairs))
    }
}
