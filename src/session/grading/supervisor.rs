//! Runs each test in a child process, and kills that process at its limit of time or memory.
//!
//! The cancel flag would not be enough, because a script can be stuck in one regex, header or huge list.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::files::{cannot_read, copy_files};
use super::output::read_expected;
use super::result::Problem;
use super::{Answer, Rubric, Status, TestResult, folders};
use crate::error::{Error, Result};
use crate::local::{ProcessGroup, kill_group_of};
use crate::session::{ScriptFile, Session, Settings};
use crate::storage::{ExitDelay, TemporaryFolder, default_file_system};

/// The memory limit for one run, unless the teacher gives another.
pub const DEFAULT_MEMORY: &str = "2G";

/// Between two checks, even a script that only takes memory can get no more than some megabytes.
const CHECK_INTERVAL: Duration = Duration::from_millis(5);
/// A child that is told to end has this long to remove its unfinished output.
const TIME_TO_END: Duration = Duration::from_secs(2);

/// What a child process has to do. It gets this as JSON, in its arguments.
#[derive(Serialize, Deserialize)]
pub struct TestRequest {
    pub script: TestScript,
    pub settings: Settings,
    pub rubric: Rubric,
    pub time_limit: Duration,
    pub memory_limit: u64,
}

/// The script of a test. Its paths are absolute, because the child has another working folder.
#[derive(Serialize, Deserialize)]
pub enum TestScript {
    File {
        /// What messages call it.
        name: String,
        path: PathBuf,
        /// Its path in the copy of the inputs, if it is one of them. Then it uses the copies of its libraries.
        path_in_copy: Option<PathBuf>,
    },
    /// A file that holds an [`Answer`] as JSON.
    Answer(PathBuf),
}

impl TestScript {
    /// The script at `path`, for a run in a copy of the folder `inputs`.
    pub fn file(path: &Path, inputs: Option<&Path>) -> Self {
        let path_in_copy = inputs.and_then(|inputs| {
            let (script, inputs) = (fs::canonicalize(path).ok()?, fs::canonicalize(inputs).ok()?);
            Some(script.strip_prefix(inputs).ok()?.into())
        });
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Self::File { name: path.display().to_string(), path: absolute, path_in_copy }
    }

    fn path(&self) -> &Path {
        let (Self::File { path, .. } | Self::Answer(path)) = self;
        path
    }

    /// Makes it the next script of the session, and gives its text.
    fn introduce_to(&self, session: &mut Session) -> Result<String> {
        match self {
            Self::File { name, path, path_in_copy } => {
                session.name_next_script(name, Some(path_in_copy.as_ref().unwrap_or(path)));
                Ok(ScriptFile::read(path)?.text)
            }
            Self::Answer(path) => {
                let json = fs::read(path).map_err(|error| cannot_read(path, error))?;
                let answer: Answer = serde_json::from_slice(&json).map_err(json_error)?;
                answer.introduce_to(session);
                Ok(answer.text)
            }
        }
    }
}

impl TestRequest {
    pub fn new(
        script: TestScript,
        mut settings: Settings,
        rubric: Rubric,
        seconds: f64,
        memory_limit: u64,
    ) -> Self {
        // Rows go to disk well before the limit, so only a script that cannot use the disk reaches it.
        settings.memory = settings.memory.min(usize::try_from(memory_limit / 4).unwrap_or(usize::MAX));
        Self {
            script,
            settings,
            rubric,
            time_limit: Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
            memory_limit,
        }
    }
}

/// The files that a script finds in its working folder.
#[derive(Clone, Copy)]
pub enum Inputs<'a> {
    /// All that is in this folder.
    Folder(&'a Path),
    /// Only the files that have these paths inside the folder.
    Files(&'a Path, &'a [PathBuf]),
}

pub struct Supervisor {
    /// The full path of each case's expected output. No copy of the inputs contains any of them.
    pub expected: Vec<PathBuf>,
    cancelled: Arc<AtomicBool>,
}

impl Supervisor {
    /// Fails if an expected output cannot be read. That is the teacher's mistake, and must fail no student.
    pub fn new(expected: &[PathBuf], cancelled: Arc<AtomicBool>) -> Result<Self> {
        let expected: Vec<_> =
            expected.iter().map(|path| folders::canonicalize(path)).collect::<Result<_>>()?;
        for path in &expected {
            read_expected(&default_file_system(), path)?;
        }
        Ok(Self { expected, cancelled })
    }

    /// Runs a test in a copy of the `inputs`, or else in the working folder, and measures its time.
    /// Whatever the script does wrong is part of the result, and never an error.
    pub fn run(&self, request: &TestRequest, inputs: Option<Inputs>) -> Result<(TestResult, Duration)> {
        let outcome = self.run_child(request, inputs);
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        outcome
            .map_err(|error| Error::new(format!("cannot test {}: {error}", request.script.path().display())))
    }

    fn run_child(&self, request: &TestRequest, inputs: Option<Inputs>) -> io::Result<(TestResult, Duration)> {
        let json = match serde_json::to_string(request) {
            Ok(json) => json,
            Err(error) => {
                return Ok((without_grade(Status::Error, error.to_string()), Duration::ZERO));
            }
        };
        let scratch = TemporaryFolder::new("mrflow-test-")?;
        let root = fs::canonicalize(scratch.path())?;
        let [work, stdout, stderr] = ["work", "stdout", "stderr"].map(|name| root.join(name));

        let mut command = Command::new(std::env::current_exe()?);
        // The temporary files of a killed process are then deleted with the scratch folder.
        command.args(["test", "--order", &json]).env("TMPDIR", &root).env("TMP", &root);
        command.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        if let Some(inputs) = inputs {
            match inputs {
                Inputs::Folder(folder) => {
                    let mut excluded = self.expected.clone();
                    excluded.push(root.clone());
                    folders::copy(folder, &work, &excluded)?;
                }
                Inputs::Files(folder, names) => {
                    copy_files(folders::disk(), folder, names, &work)
                        .map_err(|error| io::Error::other(error.to_string()))?;
                }
            }
            command.current_dir(&work).env("MRFLOW_HOME", root.join("state"));
        }

        // After a signal, the child must have ended before its folder is removed.
        let _delay = ExitDelay::at_most(2 * TIME_TO_END);
        let group = ProcessGroup::start();
        let mut child = group.spawn(&mut command)?;
        let started = Instant::now();
        let killed = self.enforce_limits(&group, &mut child, request, started)?;
        let status = child.wait()?;
        let time = started.elapsed();
        Ok((killed.unwrap_or_else(|| read_result(&stdout, &stderr, status)), time))
    }

    /// Waits for the child to end. It gives a result only if it had to kill the child.
    fn enforce_limits(
        &self,
        group: &ProcessGroup,
        child: &mut Child,
        request: &TestRequest,
        started: Instant,
    ) -> io::Result<Option<TestResult>> {
        let mut system = System::new().ok();
        let id = Pid::from_u32(child.id());
        while group.try_wait(child)?.is_none() {
            let memory = system.as_mut().and_then(|system| memory_of(system, id)).unwrap_or(0);
            let (status, limit) = if memory > request.memory_limit {
                (Status::Memory, format!("memory limit of {}", indicatif::HumanBytes(request.memory_limit)))
            } else if started.elapsed() > request.time_limit || self.cancelled.load(Ordering::Relaxed) {
                (Status::Timeout, format!("time limit of {} s", request.time_limit.as_secs_f64()))
            } else {
                std::thread::sleep(CHECK_INTERVAL);
                continue;
            };
            if let Some(system) = &mut system {
                kill_descendants(system, id);
            }
            // A child that is over its limit of memory must get no time to take more.
            group.stop(child, if status == Status::Memory { Duration::ZERO } else { TIME_TO_END })?;
            return Ok(Some(without_grade(status, format!("stopped at the {limit}"))));
        }
        Ok(None)
    }
}

/// Does the work of the child process. It takes a [`TestRequest`] and gives a [`TestResult`], both as JSON.
pub fn serve(json: &str) -> Result<Vec<u8>> {
    let request: TestRequest = serde_json::from_str(json).map_err(json_error)?;
    // This ends the process if the supervisor was killed, on a system that has no process groups.
    std::thread::spawn(move || {
        std::thread::sleep(request.time_limit.saturating_add(Duration::from_secs(10)));
        std::process::exit(1);
    });
    let result = Session::new(request.settings).and_then(|mut session| {
        let script = request.script.introduce_to(&mut session)?;
        Ok(session.test(&script, &request.rubric))
    });
    serde_json::to_vec(&result.unwrap_or_else(TestResult::of_error)).map_err(json_error)
}

pub(super) fn json_error(error: serde_json::Error) -> Error {
    Error::new(error.to_string())
}

/// The result of a test whose process did not report one.
fn without_grade(status: Status, message: String) -> TestResult {
    let problem = Problem { line: None, library: None, message, details: Vec::new(), demand: None };
    TestResult { status, checks: 0, problems: vec![problem] }
}

/// Reads the result that a child printed. A child that printed none has crashed.
fn read_result(stdout: &Path, stderr: &Path, status: ExitStatus) -> TestResult {
    serde_json::from_slice(&fs::read(stdout).unwrap_or_default()).unwrap_or_else(|_| {
        let messages = fs::read_to_string(stderr).unwrap_or_default();
        let cause = messages.lines().find(|line| !line.is_empty()).map_or(status.to_string(), String::from);
        without_grade(Status::Crashed, format!("the script's process ended early: {cause}"))
    })
}

/// The bytes of resident memory that a process has.
pub fn memory_of(system: &mut System, id: Pid) -> Option<u64> {
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, only_memory);
    Some(system.process(id)?.memory())
}

/// Kills the programs that a process has started with `stream`, and all that those have started.
/// This also finds those that have left their process group.
fn kill_descendants(system: &mut System, id: Pid) {
    let no_details = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, no_details);
    let mut parents: Vec<_> = system.process(id).into_iter().collect();
    while let Some(parent) = parents.pop() {
        for process in system.processes().values() {
            // On Windows a process keeps the id of a dead parent, and a newer process may have that id now.
            let is_child =
                process.parent() == Some(parent.pid()) && process.start_time() >= parent.start_time();
            if is_child && process.pid() != id {
                kill_group_of(process.pid().as_u32());
                process.kill();
                parents.push(process);
            }
        }
    }
}
