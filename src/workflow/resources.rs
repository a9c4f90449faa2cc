//! What a stage asks of a cluster for each of its tasks. It enters no key and no lock.

use std::num::NonZero;

use schemars::JsonSchema;
use serde::Deserialize;

/// What each task asks of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    /// Cores.
    pub cpus: Option<NonZero<u32>>,
    /// Memory, as Slurm writes it: `500M`, `8G`.
    pub memory: Option<String>,
    /// The time limit, as Slurm writes it: minutes, `2:30:00` or `1-12`.
    pub time: Option<String>,
    /// GPUs, for a script that uses them.
    pub gpus: Option<NonZero<u32>>,
}
