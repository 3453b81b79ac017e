//! Starts a script's process, and ends it at its limits.
//!
//! A flag could not do that: a script can be stuck in one regex, one header or one huge list.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::candidate::{Order, Status, Verdict};
use super::folders;
use crate::error::{Error, Result};

/// Even a script that does nothing but take memory gets only some megabytes further in this time.
const PAUSE: Duration = Duration::from_millis(5);

pub struct Supervisor {
    /// The real paths that no copy may hold.
    answers: Vec<PathBuf>,
    interrupted: Arc<AtomicBool>,
}

impl Supervisor {
    pub fn new(answers: Vec<PathBuf>) -> Self {
        let interrupted = Arc::new(AtomicBool::new(false));
        let flag = interrupted.clone();
        // Without a handler, Ctrl-C leaves a temporary folder behind.
        let _ = ctrlc::set_handler(move || flag.store(true, Ordering::Relaxed));
        Self { answers, interrupted }
    }

    /// Runs the script in a copy of `case`, or else in the working folder. No fault of the script is an error.
    pub fn run(&self, order: &Order, case: Option<&Path>) -> Result<(Verdict, Duration)> {
        let outcome = self.start_and_watch(order, case);
        if self.interrupted.load(Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        outcome.map_err(|error| Error::new(format!("cannot test {}: {error}", order.script.display())))
    }

    fn start_and_watch(&self, order: &Order, case: Option<&Path>) -> io::Result<(Verdict, Duration)> {
        let order_text = match serde_json::to_string(order) {
            Ok(text) => text,
            Err(error) => return Ok((Verdict::stopped(Status::Error, error.to_string()), Duration::ZERO)),
        };
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let scratch = builder.prefix("mrflow-test-").tempdir()?;
        let root = fs::canonicalize(scratch.path())?;
        let [work, verdict, complaints] = ["work", "verdict", "complaints"].map(|name| root.join(name));
        let mut command = Command::new(std::env::current_exe()?);
        // What a killed process leaves behind goes with the scratch folder.
        command.args(["test", "--order", &order_text]).env("TMPDIR", &root).env("TMP", &root);
        command.stdin(Stdio::null()).stdout(File::create(&verdict)?).stderr(File::create(&complaints)?);
        if let Some(case) = case {
            folders::copy(case, &work, &[&self.answers[..], std::slice::from_ref(&root)].concat())?;
            command.current_dir(&work).env("MRFLOW_HOME", root.join("state"));
        }
        let (mut child, started) = (command.spawn()?, Instant::now());
        let stopped = self.watch(&mut child, order, started)?;
        let (status, time) = (child.wait()?, started.elapsed());
        let own = || serde_json::from_slice(&fs::read(verdict).ok()?).ok();
        let crash = || {
            let complaints = fs::read_to_string(complaints).unwrap_or_default();
            let cause =
                complaints.lines().find(|line| !line.is_empty()).map_or(status.to_string(), String::from);
            Verdict::stopped(Status::Crashed, format!("the script's process ended early: {cause}"))
        };
        Ok((stopped.or_else(own).unwrap_or_else(crash), time))
    }

    /// Gives a verdict if it had to end the process.
    fn watch(&self, child: &mut Child, order: &Order, started: Instant) -> io::Result<Option<Verdict>> {
        let (mut system, id) = (System::new().ok(), Pid::from_u32(child.id()));
        while child.try_wait()?.is_none() {
            let memory = system.as_mut().and_then(|system| {
                let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
                system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, wanted);
                Some(system.process(id)?.memory())
            });
            let (status, limit) = if memory > Some(order.memory_limit) {
                (Status::Memory, format!("memory limit of {}", indicatif::HumanBytes(order.memory_limit)))
            } else if started.elapsed() > order.time_limit || self.interrupted.load(Ordering::Relaxed) {
                (Status::Timeout, format!("time limit of {} s", order.time_limit.as_secs_f64()))
            } else {
                std::thread::sleep(PAUSE);
                continue;
            };
            system.iter_mut().for_each(|system| end_programs_of(system, id));
            child.kill()?;
            return Ok(Some(Verdict::stopped(status, format!("stopped at the {limit}"))));
        }
        Ok(None)
    }
}

/// Ends the programs that a process has started with `stream`, and theirs.
fn end_programs_of(system: &mut System, id: Pid) {
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let mut parents: Vec<_> = system.process(id).into_iter().collect();
    while let Some(parent) = parents.pop() {
        // Windows goes on naming a dead parent, whose number a younger process may have now.
        let is_child = |process: &&sysinfo::Process| {
            process.parent() == Some(parent.pid())
                && process.pid() != id
                && process.start_time() >= parent.start_time()
        };
        for process in system.processes().values().filter(is_child) {
            process.kill();
            parents.push(process);
        }
    }
}
