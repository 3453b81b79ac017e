//! Child processes that cannot outlive mrflow, not even after `kill -9`.
//!
//! The children, and all that they start, are in a process group of their own. Its first member is the
//! *guard*: a shell that reads a pipe from mrflow. However mrflow ends, the system closes that pipe, and the
//! guard then kills the group.
//!
//! On Windows, a job object does the same. On other systems without `/bin/sh` there is no group. Then only the
//! children themselves are killed, and only while mrflow is alive.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

#[cfg(windows)]
use super::job_object::JobObject;
#[cfg(unix)]
use super::terminal::TerminalLoan;
use crate::storage::TemporaryFolder;

/// Each line is the id of the running child, in case that makes a group of its own, as `timeout` does.
/// The guard gets Ctrl-C only while the group has the terminal, and passes it on to mrflow.
const GUARD_SCRIPT: &str = r#"
trap '' HUP TERM QUIT
trap 'kill -s INT $PPID' INT
while read -r line; do child=$line; done
if [ $# = 2 ]; then kill -s TERM 0; rm -rf -- "$2"; sleep "$1"; fi
if [ -n "$child" ]; then kill -s KILL -- "-$child"; fi
kill -s KILL 0
"#;

/// Runs one child at a time, and any number in turn. Dropping it kills all that is left in the group.
pub struct ProcessGroup {
    guard: Option<Child>,
    #[cfg(unix)]
    terminal: TerminalLoan,
    #[cfg(windows)]
    job_object: Option<JobObject>,
}

impl ProcessGroup {
    /// If mrflow is killed, the children are killed at once.
    pub fn start() -> Self {
        Self::with_guard(&[])
    }

    /// If mrflow is killed, the children are asked to end, and are killed only after `time_to_end`.
    /// The guard then also removes their folder.
    pub fn start_gentle(time_to_end: Duration, folder: &TemporaryFolder) -> Self {
        Self::with_guard(&[time_to_end.as_secs().to_string().into(), folder.path().into()])
    }

    fn with_guard(arguments: &[OsString]) -> Self {
        Self {
            guard: start_guard(arguments).ok(),
            #[cfg(unix)]
            terminal: TerminalLoan::default(),
            #[cfg(windows)]
            job_object: JobObject::new().ok(),
        }
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        if let Some(guard) = &self.guard {
            join_group(command, guard.id())?;
        }
        let child = command.spawn()?;
        #[cfg(windows)]
        if let Some(job_object) = &self.job_object {
            job_object.add(&child);
        }
        self.tell_guard(&format!("{}\n", child.id()));
        Ok(child)
    }

    /// Gives the child's status if it has ended. Call this often, because it also serves a child that is
    /// waiting for the terminal.
    pub fn try_wait(&self, child: &mut Child) -> io::Result<Option<ExitStatus>> {
        let status = child.try_wait()?;
        if status.is_some() {
            // The system may now give the child's id to another program.
            self.tell_guard("\n");
        }
        #[cfg(unix)]
        if let Some(guard) = &self.guard {
            self.terminal.lend_if_wanted(guard.id());
        }
        Ok(status)
    }

    /// Asks the child to end, waits for that up to `limit`, and then kills what is left.
    pub fn stop(&self, child: &mut Child, limit: Duration) -> io::Result<ExitStatus> {
        #[cfg(unix)]
        if child.try_wait()?.is_none() {
            use nix::sys::signal::{Signal, kill};
            kill(process_id(child.id()), Signal::SIGTERM)?;
        }
        let started = Instant::now();
        while cfg!(unix) && child.try_wait()?.is_none() && started.elapsed() < limit {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.kill(child)
    }

    /// Kills the child and the whole group. No further child may be started.
    pub fn kill(&self, child: &mut Child) -> io::Result<ExitStatus> {
        if child.try_wait()?.is_none() {
            kill_group_of(child.id());
            child.kill()?;
        }
        self.kill_members();
        child.wait()
    }

    /// Kills the programs that earlier children have left running. No further child may be started.
    pub fn kill_members(&self) {
        #[cfg(unix)]
        self.terminal.take_back();
        #[cfg(windows)]
        if let Some(job_object) = &self.job_object {
            job_object.kill_members();
        }
        // The guard is waited for only in `drop`, so until then no other group can get its id.
        if let Some(guard) = &self.guard {
            kill_group_of(guard.id());
        }
    }

    fn tell_guard(&self, line: &str) {
        if let Some(mut pipe) = self.guard.as_ref().and_then(|guard| guard.stdin.as_ref()) {
            // This fails only if the group has been killed already.
            let _ = pipe.write_all(line.as_bytes());
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill_members();
        if let Some(guard) = &mut self.guard {
            let _ = guard.wait();
        }
    }
}

fn start_guard(arguments: &[OsString]) -> io::Result<Child> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", GUARD_SCRIPT, "mrflow-guard"]).args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    join_group(&mut command, 0)?;
    command.spawn()
}

/// The leader 0 stands for a new group.
#[cfg(unix)]
fn join_group(command: &mut Command, leader: u32) -> io::Result<()> {
    std::os::unix::process::CommandExt::process_group(command, leader.cast_signed());
    Ok(())
}

#[cfg(not(unix))]
fn join_group(_: &mut Command, _: u32) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Kills the group that this process leads, if it leads one.
#[cfg(unix)]
pub fn kill_group_of(leader: u32) {
    let _ = nix::sys::signal::killpg(process_id(leader), nix::sys::signal::Signal::SIGKILL);
}

#[cfg(not(unix))]
pub fn kill_group_of(_: u32) {}

#[cfg(unix)]
pub(super) fn process_id(id: u32) -> nix::unistd::Pid {
    nix::unistd::Pid::from_raw(id.cast_signed())
}
