//! `mrflow test`: runs each script in a process of its own, and reports how they did.

mod candidate;
mod folders;
mod supervisor;

use std::path::PathBuf;
use std::time::Duration;

use console::style;
use serde::Serialize;

use self::candidate::{Order, Status, Verdict};
use self::supervisor::Supervisor;
use super::arguments::{EngineArguments, parse_size};
use super::diagnostics::{Source, say};
use super::printer::print;
use super::{FAILED, INTERRUPTED, MISUSED};
use crate::error::{Error, Kind, Result, printable};
use crate::session::grading::{Demands, Rubric, read_expected};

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
    /// Stop a script after this long
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_positive)]
    time_limit: f64,
    /// Stop a script that takes more memory than this
    #[arg(long, value_name = "SIZE", default_value = "2G", value_parser = parse_size)]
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

/// How one script did on one case.
#[derive(Serialize)]
struct Line {
    script: String,
    case: Option<String>,
    seconds: f64,
    #[serde(flatten)]
    verdict: Verdict,
}

pub fn main(arguments: &Arguments) -> u8 {
    let all_passed = match &arguments.order {
        Some(order) => candidate::main(order).map(|()| true),
        None => test(arguments),
    };
    match all_passed {
        Ok(true) => 0,
        Ok(false) => FAILED,
        Err(error) if error.kind == Kind::Enough => FAILED,
        Err(error) if error.kind == Kind::Cancelled => {
            say("cancelled");
            INTERRUPTED
        }
        Err(error) => {
            Source::NONE.report(&error);
            MISUSED
        }
    }
}

/// Gives whether all passed.
fn test(arguments: &Arguments) -> Result<bool> {
    let (scripts, cases) = (folders::scripts(&arguments.paths)?, arguments.cases()?);
    // A copy leaves out the answers, even those of another case.
    let answers = arguments.expected.iter().map(|path| folders::real(path)).collect::<Result<Vec<_>>>()?;
    // A mistake in one must not look like every student's.
    answers.iter().try_for_each(|path| read_expected(path).map(drop))?;
    let (supervisor, mut lines) = (Supervisor::new(answers.clone()), Vec::new());
    for script in &scripts {
        for (index, case) in cases.iter().enumerate() {
            let order = arguments.order(script, answers.get(index).cloned());
            let (verdict, time) = supervisor.run(&order, case.map(PathBuf::as_path))?;
            let line = Line {
                script: script.display().to_string(),
                case: case.map(|case| case.display().to_string()),
                seconds: time.as_millis() as f64 / 1e3,
                verdict,
            };
            if !arguments.json {
                print(line.describe(cases.len() > 1).as_bytes())?;
            }
            lines.push(line);
        }
    }
    let passed = lines.iter().filter(|line| line.verdict.status == Status::Passed).count();
    let failed = lines.len() - passed;
    let ending = if arguments.json {
        format!(
            "{:#}\n",
            serde_json::json!({"version": 1, "passed": passed, "failed": failed, "results": lines})
        )
    } else {
        format!("\n{passed} passed, {failed} failed\n")
    };
    print(ending.as_bytes()).map(|()| failed == 0)
}

impl Arguments {
    /// The folder of each case. `None` is the working folder itself.
    fn cases(&self) -> Result<Vec<Option<&PathBuf>>> {
        let folders = self.inputs.iter().chain(&self.sandbox);
        if let Some(path) = folders.clone().find(|path| !path.is_dir()) {
            return Err(Error::new(format!("{} is not a folder", path.display()))
                .with_help("name the folder that holds the files which the scripts load"));
        }
        let mut cases: Vec<_> = folders.map(Some).collect();
        cases.resize(cases.len().max(1), None);
        if ![0, cases.len()].contains(&self.expected.len()) {
            return Err(Error::new("the cases and the expected outputs differ in number")
                .with_help("give one --expected for each --inputs or --sandbox, in the same order"));
        }
        Ok(cases)
    }

    fn order(&self, script: &std::path::Path, expected: Option<PathBuf>) -> Order {
        let mut settings = self.engine.settings();
        // Rows go to disk well before the limit, so only a script that cannot use the disk reaches it.
        settings.memory = settings.memory.min((self.memory_limit / 4).try_into().unwrap_or(usize::MAX));
        settings.sandbox = (!self.sandbox.is_empty()).then(|| ".".into());
        Order {
            script: std::path::absolute(script).unwrap_or_else(|_| script.into()),
            settings,
            rubric: Rubric {
                expected,
                any_order: self.any_order,
                tolerance: self.tolerance.unwrap_or(0.0),
                demands: Demands { combiner: self.require_combiner, most_shuffles: self.max_shuffles },
            },
            time_limit: Duration::try_from_secs_f64(self.time_limit).unwrap_or(Duration::MAX),
            memory_limit: self.memory_limit,
        }
    }
}

impl Line {
    fn describe(&self, names_case: bool) -> String {
        let status = style(format!("{:8}", self.verdict.status.name())).bold();
        let status = if self.verdict.status == Status::Passed { status.green() } else { status.red() };
        let case =
            self.case.as_ref().filter(|_| names_case).map_or(String::new(), |case| format!(" on {case}"));
        let mut text = format!("{status}{}\n", printable(&format!("{}{case}", self.script)));
        for problem in &self.verdict.problems {
            let line = problem.line.map_or(String::new(), |line| format!("line {line}: "));
            text += &format!("{:8}{line}{}\n", "", printable(&problem.message));
            text.extend(problem.details.iter().map(|detail| format!("{:10}{}\n", "", printable(detail))));
        }
        text
    }
}

fn parse_positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0)
        .ok_or("write a number above 0")
}
