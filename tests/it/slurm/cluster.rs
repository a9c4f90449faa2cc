//! A real Slurm cluster of two nodes, on loopback, that lives as long as this value.

use std::net::{TcpListener, ToSocketAddrs};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use crate::support::{Outcome, Project, wait_for};

pub struct Cluster {
    files: Project,
    daemons: Vec<Child>,
}

impl Cluster {
    pub fn start() -> Self {
        let ask = |program: &str, option: &str| {
            Outcome::of(Command::new(program).arg(option)).succeeds().stdout.trim().to_owned()
        };
        let (host, user) = (ask("hostname", "-s"), ask("id", "-un"));
        // The daemons listen on the address of the host's name.
        let address = (host.as_str(), 0).to_socket_addrs().unwrap().find(|address| address.is_ipv4()).unwrap().ip();
        assert!(address.is_loopback(), "{host} is {address}, which is not on loopback");
        let ports = [(); 3]
            .map(|()| TcpListener::bind((address, 0)).unwrap())
            .map(|socket| socket.local_addr().unwrap().port());

        let files = Project::empty();
        let folder = files.path("").display().to_string();
        std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
        ["state", "n1", "n2"].iter().for_each(|name| std::fs::create_dir(files.path(name)).unwrap());
        let node = |name: &str, port: u16| {
            format!("NodeName={name} NodeHostname={host} NodeAddr={address} Port={port} CPUs=2 RealMemory=2000")
        };
        let settings = [
            format!(
                "ClusterName=labbook SlurmctldHost={host}({address}) SlurmctldPort={} SlurmUser={user} SlurmdUser={user}",
                ports[0]
            ),
            format!("AuthInfo=socket={folder}munge.socket StateSaveLocation={folder}state SlurmdSpoolDir={folder}%n"),
            format!("SlurmctldPidFile={folder}controller.pid SlurmdPidFile={folder}%n.pid"),
            format!("JobCompType=jobcomp/filetxt JobCompLoc={folder}jobs.txt"),
            "CommunicationParameters=NoInAddrAny,NoCtldInAddrAny SlurmdParameters=config_overrides".into(),
            "ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none MailProg=/bin/true".into(),
            // Least-loaded placement, so that two jobs go to two nodes.
            "SelectType=select/cons_tres SelectTypeParameters=CR_CPU,CR_LLN MaxArraySize=3 KillWait=2".into(),
            "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1".into(),
        ];
        let nodes =
            [node("n1", ports[1]), node("n2", ports[2]), "PartitionName=main Nodes=n1,n2 Default=YES State=UP".into()];
        files.write("slurm.conf", format!("{}\n{}\n", settings.join(" ").replace(' ', "\n"), nodes.join("\n")));
        files.write("labbook.yaml", "slurm: {partition: main, max_jobs: 4, poll: 0.2, file_delay: 5, retries: 1}");

        let mut cluster = Self { files, daemons: Vec::new() };
        let file = |option: &str, name: &str| format!("--{option}={folder}munge.{name}");
        cluster.ask("/usr/sbin/mungekey", &["--create", &file("keyfile", "key")]);
        let munge =
            [file("key-file", "key"), file("socket", "socket"), file("pid-file", "pid"), file("seed-file", "seed")];
        cluster.launch("munged", &["--foreground", "--origin=127.0.0.1", &munge[0], &munge[1], &munge[2], &munge[3]]);
        wait_for(|| cluster.files.path("munge.socket").exists());
        cluster.launch("slurmctld", &["-D", "-c"]);
        ["n1", "n2"].iter().for_each(|node| cluster.launch("slurmd", &["-D", "-N", node]));
        wait_for(|| Outcome::of(cluster.tool("sinfo").args(["-h", "-N", "-o", "%t"])).stdout == "idle\nidle\n");
        cluster
    }

    fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("SLURM_CONF", self.files.path("slurm.conf"));
        command
    }

    fn launch(&mut self, daemon: &str, arguments: &[&str]) {
        let mut command = self.tool(&format!("/usr/sbin/{daemon}"));
        self.daemons.push(command.args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    }

    /// The lines that one of Slurm's commands prints.
    pub fn ask(&self, program: &str, arguments: &[&str]) -> Vec<String> {
        Outcome::of(self.tool(program).args(arguments)).succeeds().stdout.lines().map(str::to_owned).collect()
    }

    /// `labbook run WORKFLOW --executor slurm`, on this cluster.
    pub fn run(&self, project: &Project, workflow: &str) -> Command {
        let mut command = project.command(&["run", workflow, "--executor", "slurm"]);
        command.env("SLURM_CONF", self.files.path("slurm.conf")).env("LABBOOK_CONFIG", self.files.path("labbook.yaml"));
        command
    }

    /// Takes a node out of service, which ends its jobs.
    pub fn stop_node(&self, node: &str) {
        self.ask("scontrol", &["update", &format!("nodename={node}"), "state=down", "reason=test"]);
    }

    /// The node of each job that ever started, once none is left in the queue.
    pub fn nodes_of_jobs(&self) -> Vec<String> {
        wait_for(|| self.ask("squeue", &["-h"]).is_empty());
        self.ask("squeue", &["-h", "-r", "-t", "all", "-o", "%N"]).into_iter().filter(|node| !node.is_empty()).collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // A job outlives its node's daemon, so the jobs go first.
        _ = self.tool("scancel").arg("--partition=main").status();
        for _ in 0..50 {
            if self.tool("squeue").arg("-h").output().is_ok_and(|queue| queue.stdout.is_empty()) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        for daemon in self.daemons.iter_mut().rev() {
            _ = daemon.kill();
            _ = daemon.wait();
        }
    }
}
