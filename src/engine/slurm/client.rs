//! Slurm's own commands: `scontrol`, `sbatch`, `squeue` and `scancel`.

use std::collections::BTreeMap;
use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use super::Settings;
use super::batch::Batch;
use crate::base::{BUILD, Diagnostic, Digest};
use crate::workflow::Resources;

const JOB_NAME_PREFIX: &str = "labbook-";
/// How long the controller may stay silent, as it does in a restart.
const MAX_SILENCE: Duration = Duration::from_secs(600);

pub struct Client {
    /// All of this run's jobs have this name, so one command cancels them, even one whose id was never heard.
    job_name: String,
    pub max_array_size: usize,
    /// `None` until the first answer.
    last_answer: Option<Instant>,
}

/// The user's labbook jobs, by batch name and array index.
pub type Queue = BTreeMap<(String, usize), Status>;

#[derive(Clone, Debug)]
pub struct Status {
    pub id: String,
    /// As `squeue` spells it: `PENDING`, `RUNNING`, `NODE_FAIL`, ...
    pub state: String,
}

impl Status {
    pub fn is_alive(&self) -> bool {
        // A job on a lost node can stay COMPLETING for as long as the node is away.
        let ended = [
            "BOOT_FAIL",
            "CANCELLED",
            "COMPLETED",
            "COMPLETING",
            "DEADLINE",
            "FAILED",
            "NODE_FAIL",
            "OUT_OF_MEMORY",
            "PREEMPTED",
            "TIMEOUT",
        ];
        !ended.contains(&self.state.as_str())
    }
}

impl Client {
    pub fn connect(settings: &Settings) -> Result<Self, Diagnostic> {
        let configuration = output(Command::new("scontrol").args(["show", "config"]))?;
        let limit = configuration
            .lines()
            .find_map(|line| line.strip_prefix("MaxArraySize")?.trim_start_matches([' ', '=']).parse().ok());
        let limit: usize = limit.unwrap_or(1001);
        if limit == 0 {
            return Err(Diagnostic::failure("this cluster does not allow job arrays: its MaxArraySize is 0"));
        }
        let run = Digest::of(format!("{:?} {}", SystemTime::now(), std::process::id())).short();
        let max_array_size = settings.max_array_size.map_or(limit, |own| own.get().min(limit));
        Ok(Self { job_name: format!("{JOB_NAME_PREFIX}{run}"), max_array_size, last_answer: None })
    }

    /// Submits an array, and gives its job id.
    pub fn submit(
        &self,
        batch: &Batch,
        elements: usize,
        resources: &Resources,
        settings: &Settings,
    ) -> Result<String, Diagnostic> {
        let program = std::env::current_exe()
            .map_err(|error| Diagnostic::failure(format!("cannot find labbook's own program: {error}")))?;
        let folder = batch.folder.display().to_string();
        let options = [
            ("partition", settings.partition.clone()),
            ("account", settings.account.clone()),
            ("qos", settings.qos.clone()),
            ("cpus-per-task", resources.cpus.map(|cpus| cpus.to_string())),
            ("mem", resources.memory.clone()),
            ("time", resources.time.clone()),
            ("gres", resources.gpus.map(|gpus| format!("gpu:{gpus}"))),
            ("job-name", Some(self.job_name.clone())),
            ("array", Some(format!("0-{}", elements - 1))),
            ("output", Some(format!("{}/%a.log", folder.replace('%', "%%")))),
            ("chdir", Some(folder)),
        ];
        let mut sbatch = Command::new("sbatch");
        // Retrying is ours, so that it is bounded and never doubles with Slurm's.
        sbatch.args(&settings.options).args(["--parsable", "--no-requeue", "--nodes=1", "--ntasks=1"]);
        sbatch.args(options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?))));
        sbatch.arg(batch.script()).arg(program).args(["worker", "--build", BUILD, "--batch"]).arg(&batch.folder);
        let answer = output(&mut sbatch)
            .map_err(|error| error.help("check the stage's `resources` and the `slurm` settings"))?;
        // With several clusters, the answer is `id;cluster`.
        Ok(answer.lines().last().unwrap_or_default().split(';').next().unwrap_or_default().trim().to_owned())
    }

    /// `None` while the controller is away.
    pub fn queue(&mut self) -> Result<Option<Queue>, Diagnostic> {
        let mut squeue = Command::new("squeue");
        squeue.args(["--me", "--all", "--noheader", "--array", "--states=all", "--format=%j|%i|%K|%T|%Z"]);
        // These would filter the list, and so make jobs look ended.
        std::env::vars_os()
            .filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_"))
            .for_each(|(name, _)| _ = squeue.env_remove(name));
        let listing = match output(&mut squeue) {
            Err(_) if self.last_answer.is_some_and(|last| last.elapsed() < MAX_SILENCE) => return Ok(None),
            other => other?,
        };
        self.last_answer = Some(Instant::now());
        let entry = |line: &str| {
            let [_, id, index, state, folder] =
                line.strip_prefix(JOB_NAME_PREFIX)?.splitn(5, '|').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some((
                (folder.rsplit('/').next()?.to_owned(), index.parse().ok()?),
                Status { id: id.to_owned(), state: state.to_owned() },
            ))
        };
        Ok(Some(listing.lines().filter_map(entry).collect()))
    }

    /// Cancels this run's jobs and those with the `other` ids. It does not wait: after Ctrl-C there is little time.
    pub fn cancel(&self, other: Vec<&str>, only_pending: bool) {
        let by_name = format!("--name={}", self.job_name);
        for jobs in [vec![by_name.as_str()], other].into_iter().filter(|jobs| !jobs.is_empty()) {
            let mut scancel = Command::new("scancel");
            scancel.args(only_pending.then_some("--state=PENDING")).args(jobs);
            std::os::unix::process::CommandExt::process_group(&mut scancel, 0);
            if let Ok(mut child) = scancel.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
                std::thread::spawn(move || child.wait());
            }
        }
    }
}

fn output(command: &mut Command) -> Result<String, Diagnostic> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            Diagnostic::usage(format!("`--executor slurm` needs `{program}`, which is not on the PATH"))
                .help("run labbook on one of the cluster's login nodes")
        }
        _ => Diagnostic::failure(format!("cannot run `{program}`: {error}")),
    })?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => {
            Err(Diagnostic::failure(format!("`{program}` failed")).note(String::from_utf8_lossy(&output.stderr).trim()))
        }
    }
}
