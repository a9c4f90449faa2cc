//! One child process in a group of its own, from its start until nothing of it is left.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::base::{Cancelled, Diagnostic, folder_of};
use crate::table::escape_terminal;

/// How often cancellation and the time limit are looked at.
const TICK: Duration = Duration::from_millis(20);
/// The time between SIGTERM and SIGKILL. It must fit into what the engine allows after Ctrl-C.
const GRACE: Duration = Duration::from_millis(150);
const TAIL_BYTES: usize = 64 << 10;
const SHOWN_LINES: usize = 20;
const SHOWN_LETTERS: usize = 300;
/// The most that Linux lets a pipe hold, by default.
const PIPE_BYTES: usize = 1 << 20;

/// What a process printed: the end of each stream in memory, and all of it in a log, which is made only when needed.
#[derive(Default)]
pub struct Transcript<'a> {
    /// Standard output, then standard error.
    tails: [Vec<u8>; 2],
    path: Option<&'a Path>,
    log: Option<File>,
}

impl<'a> Transcript<'a> {
    pub fn logged(path: Option<&'a Path>) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.tails.concat()).into_owned()
    }

    /// Adds the last lines, and where the rest is.
    pub fn explain(&mut self, error: Diagnostic) -> Diagnostic {
        let streams = [("error", &self.tails[1]), ("output", &self.tails[0])];
        let error = match streams.into_iter().find(|(_, tail)| !tail.trim_ascii().is_empty()) {
            Some((stream, tail)) => error.note(format!("the end of its standard {stream}:\n{}", last_lines(tail))),
            None => error.note("it printed nothing"),
        };
        match self.path.filter(|_| self.log().is_some()) {
            Some(path) => error.note(format!("the whole log is {}", path.display())),
            None => error,
        }
    }

    fn add(&mut self, stream: usize, bytes: &[u8]) {
        let tail = &mut self.tails[stream];
        tail.extend_from_slice(bytes);
        if tail.len() > 2 * TAIL_BYTES {
            tail.drain(..tail.len() - TAIL_BYTES);
        }
        // A log that cannot be written is no reason to lose a result.
        _ = self.log().map(|log| log.write_all(bytes));
    }

    fn log(&mut self) -> Option<&mut File> {
        if self.log.is_none() {
            let path = self.path?;
            self.log = fs::create_dir_all(folder_of(path)).and_then(|()| File::create(path)).ok();
        }
        self.log.as_mut()
    }
}

fn last_lines(tail: &[u8]) -> String {
    let text = String::from_utf8_lossy(tail.trim_ascii_end());
    // Of a progress bar that redraws its line, only the last state counts.
    let shown = |line: &str| {
        let line: String = line.rsplit('\r').next().unwrap_or_default().chars().take(SHOWN_LETTERS).collect();
        escape_terminal(&line.replace('\t', "    ")).to_string()
    };
    let mut lines: Vec<String> = text.lines().rev().take(SHOWN_LINES).map(shown).collect();
    lines.reverse();
    lines.join("\n")
}

/// Runs `command` to a successful end. However it ends, so do the processes that it started.
pub fn run(
    command: &mut Command,
    name: &str,
    limit: Option<Duration>,
    is_cancelled: &dyn Fn() -> bool,
    transcript: &mut Transcript,
) -> Result<(), Diagnostic> {
    let started = Instant::now();
    let mut group = Group::start(command).map_err(|cause| cannot_start(command, name, cause))?;
    while !group.watch(TICK, transcript) {
        let overrun = limit.filter(|&limit| started.elapsed() >= limit);
        if overrun.is_some() || is_cancelled() {
            group.ask_to_end(transcript);
            let Some(limit) = overrun else { return Err(Cancelled.into()) };
            let error = Diagnostic::failure(format!("`{name}` timed out after {} s", limit.as_secs_f64()));
            return Err(transcript.explain(error.about("timeout")).help("raise its `timeout`, or remove it"));
        }
    }
    let ending = match group.end(transcript) {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => match status.signal() {
            Some(signal) => format!("was ended by signal {signal}"),
            None => format!("failed with exit code {}", status.code().unwrap_or_default()),
        },
        Err(cause) => format!("was lost: {cause}"),
    };
    Err(transcript.explain(Diagnostic::failure(format!("`{name}` {ending}"))))
}

fn cannot_start(command: &Command, name: &str, cause: io::Error) -> Diagnostic {
    let is_in_project = command.get_current_dir().is_some_and(|folder| folder.join(name).is_file());
    let help = if is_in_project {
        format!(
            "name its interpreter, as in `argv: [python3, {name}]`, or make it executable and write its path from `./`"
        )
    } else if name.contains(char::is_whitespace) {
        "no shell splits `argv`: write a list with one item for each word".to_owned()
    } else {
        "a bare name is looked up in PATH, and a path is relative to the workflow file".to_owned()
    };
    Diagnostic::failure(format!("cannot start `{name}`: {cause}")).about(name).help(help)
}

/// The leader stays a zombie until the group is killed, so the group's number cannot pass to a stranger meanwhile.
struct Group {
    leader: Child,
    pipes: [Option<File>; 2],
    /// Readable once the leader has exited, where the system offers that.
    exit: Option<OwnedFd>,
    is_reaped: bool,
}

impl Group {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut leader =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()?;
        let pipes = [leader.stdout.take().map(OwnedFd::from), leader.stderr.take().map(OwnedFd::from)];
        Ok(Self { exit: exit_notice(&leader), leader, pipes: pipes.map(|pipe| pipe.map(File::from)), is_reaped: false })
    }

    /// Waits at most `timeout` for output or the leader's exit, and tells whether it has exited.
    fn watch(&mut self, timeout: Duration, transcript: &mut Transcript) -> bool {
        let is_deaf = self.exit.is_none() && self.pipes.iter().all(Option::is_none);
        self.copy_output(if is_deaf { Duration::from_millis(1) } else { timeout }, transcript);
        // SAFETY: `siginfo_t` is plain data, which `waitid` fills in or leaves zeroed.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
            libc::waitid(libc::P_PID, self.leader.id(), &mut info, options) != 0 || info.si_pid() != 0
        }
    }

    /// Reads once from each pipe that is ready within `timeout`, and tells how many bytes came.
    fn copy_output(&mut self, timeout: Duration, transcript: &mut Transcript) -> usize {
        let [output, error] = self.pipes.each_ref().map(|pipe| pipe.as_ref().map(File::as_raw_fd));
        let mut watched = [output, error, self.exit.as_ref().map(OwnedFd::as_raw_fd)].map(|fd| libc::pollfd {
            fd: fd.unwrap_or(-1),
            events: libc::POLLIN,
            revents: 0,
        });
        // SAFETY: the pointer and the length are those of a live array.
        unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, timeout.as_millis() as _) };
        let (mut buffer, mut total) = ([0; 16 << 10], 0);
        for (stream, pipe) in self.pipes.iter_mut().enumerate().filter(|(stream, _)| watched[*stream].revents != 0) {
            match pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
                Some(Ok(length @ 1..)) => {
                    transcript.add(stream, &buffer[..length]);
                    total += length;
                }
                _ => *pipe = None,
            }
        }
        total
    }

    fn ask_to_end(&mut self, transcript: &mut Transcript) {
        self.signal(libc::SIGTERM);
        let asked = Instant::now();
        while asked.elapsed() < GRACE && !self.watch(TICK, transcript) {}
        _ = self.end(transcript);
    }

    fn end(&mut self, transcript: &mut Transcript) -> io::Result<ExitStatus> {
        self.signal(libc::SIGKILL);
        // A process that left the group may hold a pipe open, so this takes only what is there.
        let mut left = 2 * PIPE_BYTES;
        while left > 0
            && let length @ 1.. = self.copy_output(Duration::ZERO, transcript)
        {
            left = left.saturating_sub(length);
        }
        self.is_reaped = true;
        self.leader.wait()
    }

    fn signal(&self, signal: libc::c_int) {
        // SAFETY: it takes no pointer.
        unsafe { libc::killpg(self.leader.id() as libc::pid_t, signal) };
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.is_reaped {
            _ = self.end(&mut Transcript::default());
        }
    }
}

#[cfg(target_os = "linux")]
fn exit_notice(child: &Child) -> Option<OwnedFd> {
    // SAFETY: `pidfd_open` takes no pointer, and returns a new descriptor that nothing else owns.
    unsafe {
        let fd = libc::syscall(libc::SYS_pidfd_open, child.id(), 0);
        (fd >= 0).then(|| std::os::fd::FromRawFd::from_raw_fd(fd as i32))
    }
}

#[cfg(not(target_os = "linux"))]
fn exit_notice(_: &Child) -> Option<OwnedFd> {
    None
}
