//! `mrflow test`: its arguments and its report.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use console::style;
use serde::Serialize;
use serde_json::json;

use super::arguments::{EngineArguments, parse_size};
use super::diagnostics::{FAILURE, Reporter, SUCCESS, WRONG_USAGE, exit_status};
use super::printer::print;
use super::signals::cancel_on_signal;
use crate::error::{Error, Result, Stop};
use crate::session::grading::{
    self, DEFAULT_MEMORY, DEFAULT_SECONDS, Inputs, Rubric, Skipped, Status, Supervisor, TestRequest,
    TestResult, TestScript,
};
use crate::wording::escape_controls;

#[derive(clap::Args)]
pub struct Arguments {
    /// Scripts, or folders to search for .mr files
    #[arg(value_name = "PATH", required_unless_present = "order")]
    paths: Vec<PathBuf>,
    /// Run each script in a fresh copy of this folder; repeat it for several cases
    #[arg(long, value_name = "DIR", conflicts_with = "sandbox")]
    inputs: Vec<PathBuf>,
    /// As --inputs, and refuse `stream` and every path outside that copy
    #[arg(long, value_name = "DIR")]
    sandbox: Vec<PathBuf>,
    /// The file or folder that a script's output must equal; give one for each case
    #[arg(long, value_name = "PATH")]
    expected: Vec<PathBuf>,
    /// Accept the expected lines in any order
    #[arg(long, requires = "expected")]
    any_order: bool,
    /// Accept numbers that differ from the expected ones by this share, such as 1e-9
    #[arg(long, value_name = "SHARE", requires = "expected", value_parser = parse_positive)]
    tolerance: Option<f64>,
    /// Fail a script unless it aggregates, and each aggregate has a combiner
    #[arg(long)]
    require_combiner: bool,
    /// Fail a script whose plan has more shuffles than this
    #[arg(long, value_name = "N")]
    max_shuffles: Option<usize>,
    /// Fail a script whose jobs together shuffle more pairs than this
    #[arg(long, value_name = "N")]
    max_pairs: Option<u64>,
    /// Stop a script after this long
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_SECONDS, value_parser = parse_positive)]
    time_limit: f64,
    /// Stop a script that takes more memory than this
    #[arg(long, value_name = "SIZE", default_value = DEFAULT_MEMORY, value_parser = parse_size)]
    memory_limit: u64,
    /// Print the results as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArguments,
    /// What one of its own processes is to do, as JSON
    #[arg(long, hide = true)]
    order: Option<String>,
}

/// The part of the report about one script on one case.
#[derive(Serialize)]
struct ReportEntry {
    script: String,
    case: Option<String>,
    seconds: f64,
    #[serde(flatten)]
    result: TestResult,
}

pub fn main(arguments: &Arguments) -> u8 {
    if let Some(request) = &arguments.order {
        return exit_status(grading::serve(request).map_err(Stop::from).and_then(print));
    }
    match run_tests(arguments) {
        Ok(0) => SUCCESS,
        Ok(_) | Err(Stop::Enough) => FAILURE,
        Err(Stop::Failed(error)) => Reporter::WITHOUT_SCRIPT.report_last(&error, WRONG_USAGE),
    }
}

/// Runs every script on every case, prints the report, and gives the number of failed tests.
fn run_tests(arguments: &Arguments) -> Result<usize, Stop> {
    let (scripts, mut skipped) = grading::find_scripts(&arguments.paths)?;
    skipped.retain(|file| !arguments.is_part_of_case(&file.path));
    let cases = arguments.cases()?;
    let cancelled = Arc::new(AtomicBool::new(false));
    let supervisor = Supervisor::new(&arguments.expected, cancelled.clone())?;
    cancel_on_signal(cancelled);

    let mut entries = Vec::new();
    for script in &scripts {
        for (index, &case) in cases.iter().enumerate() {
            let request = arguments.request(script, case, supervisor.expected.get(index).cloned());
            let (result, time) = supervisor.run(&request, case.map(Inputs::Folder))?;
            let entry = ReportEntry {
                script: script.display().to_string(),
                case: case.map(|case| case.display().to_string()),
                seconds: time.as_millis() as f64 / 1e3,
                result,
            };
            if !arguments.json {
                print(entry.describe(cases.len() > 1))?;
            }
            entries.push(entry);
        }
    }
    let passed = entries.iter().filter(|entry| entry.result.status == Status::Passed).count();
    let failed = entries.len() - passed;
    if arguments.json {
        let to_json =
            |file: &Skipped| json!({"file": file.path.display().to_string(), "reason": file.reason});
        let skipped: Vec<_> = skipped.iter().map(to_json).collect();
        let report =
            json!({"version": 1, "passed": passed, "failed": failed, "results": entries, "skipped": skipped});
        print(format!("{report:#}\n"))?;
    } else {
        for file in &skipped {
            print(format!("{} {file}\n", style("skipped").bold().yellow()))?;
        }
        let skipped = if skipped.is_empty() { String::new() } else { format!(", {} skipped", skipped.len()) };
        print(format!("\n{passed} passed, {failed} failed{skipped}\n"))?;
    }
    Ok(failed)
}

impl Arguments {
    /// The folder of inputs for each case. `None` stands for the working folder itself.
    fn cases(&self) -> Result<Vec<Option<&Path>>> {
        let mut cases = Vec::new();
        for folder in self.inputs.iter().chain(&self.sandbox) {
            if !folder.is_dir() {
                return Err(Error::new(format!("{} is not a folder", folder.display()))
                    .with_help("name the folder that holds the files which the scripts load"));
            }
            cases.push(Some(folder.as_path()));
        }
        if cases.is_empty() {
            cases.push(None);
        }
        if !self.expected.is_empty() && self.expected.len() != cases.len() {
            return Err(Error::new("the cases and the expected outputs differ in number")
                .with_help("give one --expected for each --inputs or --sandbox, in the same order"));
        }
        Ok(cases)
    }

    /// Whether a file is an input or an expected output, and so was never meant to be a script.
    fn is_part_of_case(&self, file: &Path) -> bool {
        let Ok(file) = file.canonicalize() else { return false };
        let is_inside = |path: &PathBuf| path.canonicalize().is_ok_and(|path| file.starts_with(path));
        // If the scripts are among the inputs, a file with a wrong name may be there too.
        let holds_no_scripts = |case: &&PathBuf| {
            let Ok(case) = case.canonicalize() else { return true };
            !self.paths.iter().any(|path| path.canonicalize().is_ok_and(|path| path.starts_with(&case)))
        };
        self.inputs.iter().chain(&self.sandbox).filter(holds_no_scripts).chain(&self.expected).any(is_inside)
    }

    fn request(&self, script: &Path, case: Option<&Path>, expected: Option<PathBuf>) -> TestRequest {
        let mut settings = self.engine.settings();
        if !self.sandbox.is_empty() {
            settings.sandbox = Some(".".into());
        }
        let rubric = Rubric {
            expected,
            makes_expected: false,
            ignores_stored_format: false,
            any_order: self.any_order,
            tolerance: self.tolerance.unwrap_or(0.0),
            requires_combiner: self.require_combiner,
            max_shuffles: self.max_shuffles,
            max_pairs: self.max_pairs,
        };
        // Without a sandbox, a script can reach its libraries where they are.
        let script = TestScript::file(script, case.filter(|_| settings.sandbox.is_some()));
        TestRequest::new(script, settings, rubric, self.time_limit, self.memory_limit)
    }
}

impl ReportEntry {
    fn describe(&self, shows_case: bool) -> String {
        let status = style(format!("{:8}", self.result.status.name())).bold();
        let status = if self.result.status == Status::Passed { status.green() } else { status.red() };
        let title = match &self.case {
            Some(case) if shows_case => format!("{} on {case}", self.script),
            _ => self.script.clone(),
        };
        let mut text = format!("{status}{}\n", escape_controls(&title));
        for line in self.result.describe_problems() {
            text += &format!("{:8}{line}\n", "");
        }
        text
    }
}

fn parse_positive(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number > 0.0 => Ok(number),
        _ => Err("write a number above 0"),
    }
}
