//! The `slurm` section of the settings.

use std::num::NonZero;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use crate::base::yaml::Value;
use crate::base::{Diagnostic, settings};
use crate::workflow::Resources;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    cpus: Option<NonZero<u32>>,
    memory: Option<String>,
    time: Option<String>,
    /// Further arguments for `sbatch`.
    pub options: Vec<String>,
    max_jobs: Option<NonZero<usize>>,
    pub max_array_size: Option<NonZero<usize>>,
    retries: Option<u32>,
    /// Seconds.
    file_delay: Option<u16>,
    /// Seconds.
    poll: Option<f64>,
}

impl Settings {
    /// The user's settings win over the project's, which may have been written for another site.
    pub fn load(project: &Path) -> Result<Self, Diagnostic> {
        let section = settings::section("slurm", project)?;
        let Some(place) = section.user.as_ref().or(section.project.as_ref()) else { return Ok(Self::default()) };
        let mut entries = place.entries()?.to_vec();
        for (key, value) in section.project.as_ref().map_or(Ok(&[][..]), |project| project.entries())? {
            entries.extend(place.get(key.key()).is_none().then(|| (key.clone(), value.clone())));
        }
        place.with_value(Value::map(entries)).parse()
    }

    /// What a stage asks for, with the site's defaults for the rest.
    pub fn resources(&self, asked: Option<&Resources>) -> Resources {
        let Resources { cpus, memory, time, gpus } = asked.cloned().unwrap_or_default();
        Resources {
            cpus: cpus.or(self.cpus),
            memory: memory.or(self.memory.clone()),
            time: time.or(self.time.clone()),
            gpus,
        }
    }

    pub fn max_jobs(&self) -> usize {
        self.max_jobs.map_or(100, NonZero::get)
    }

    pub fn retries(&self) -> u32 {
        self.retries.unwrap_or(3)
    }

    /// How long a file written on one machine may take to show on another. NFS caches look-ups for up to a minute.
    pub fn file_delay(&self) -> Duration {
        Duration::from_secs(self.file_delay.unwrap_or(60).into())
    }

    pub fn poll(&self) -> Duration {
        Duration::from_secs_f64(self.poll.unwrap_or(1.0).clamp(0.1, 3600.0))
    }
}
