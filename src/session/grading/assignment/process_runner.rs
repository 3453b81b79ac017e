//! Runs each case in a child process, within the limits of time and memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{Assignment, Case, CaseRunner};
use crate::error::Result;
use crate::session::Settings;
use crate::session::grading::files::{cannot_write, write_new_file};
use crate::session::grading::folders::{canonicalize, disk};
use crate::session::grading::supervisor::json_error;
use crate::session::grading::{Answer, Inputs, Rubric, Supervisor, TestRequest, TestResult, TestScript};
use crate::storage::TemporaryFolder;

/// It is for an assignment on the disk.
pub struct ProcessRunner {
    supervisor: Supervisor,
    memory_limit: u64,
    /// The real path of `_outputs`.
    output_folder: PathBuf,
    _outputs: TemporaryFolder,
}

impl ProcessRunner {
    pub fn new(memory_limit: u64, cancelled: Arc<AtomicBool>) -> Result<Self> {
        let outputs = new_temporary_folder()?;
        let output_folder = canonicalize(outputs.path())?;
        Ok(Self {
            supervisor: Supervisor::new(&[], cancelled)?,
            memory_limit,
            output_folder,
            _outputs: outputs,
        })
    }
}

impl CaseRunner for ProcessRunner {
    fn run(
        &self,
        assignment: &Assignment,
        case: &Case,
        answer: &Answer,
        rubric: Rubric,
    ) -> Result<TestResult> {
        // The child gets a copy, so it needs no access to the student's folder.
        let folder = new_temporary_folder()?;
        let path = folder.path().join("answer.json");
        write_new_file(disk(), &path, serde_json::to_vec(answer).map_err(json_error)?)?;
        let now = assignment.settings.now();
        let settings = Settings { sandbox: Some(".".into()), now, ..Settings::default() };
        let seconds = assignment.settings.seconds();
        let request =
            TestRequest::new(TestScript::Answer(path), settings, rubric, seconds, self.memory_limit);
        Ok(self.supervisor.run(&request, Some(Inputs::Files(&case.folder, &case.files)))?.0)
    }

    fn output_folder(&self) -> &Path {
        &self.output_folder
    }
}

fn new_temporary_folder() -> Result<TemporaryFolder> {
    TemporaryFolder::new("mrflow-grade-").map_err(|error| cannot_write(&std::env::temp_dir(), error))
}
