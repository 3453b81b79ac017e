//! The plan of every script in tests/scripts/ and examples/ is the same after postcard has encoded and decoded
//! it, and the decoded plan runs to the same result.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrflow::error::Result;
use mrflow::optimize::optimize;
use mrflow::plan::Plan;
use mrflow::storage::MemoryFileSystem;
use mrflow::{Outcome, Session, Settings};

use crate::on_large_stack;

fn files_matching(pattern: &str) -> Vec<PathBuf> {
    glob::glob(pattern).unwrap().map(|path| path.unwrap()).filter(|path| path.is_file()).collect()
}

/// The inputs of the scripts, under the paths by which the scripts load them.
fn inputs() -> Vec<(PathBuf, Vec<u8>)> {
    let mut inputs = Vec::new();
    for (folder, name) in
        [("tests/scripts/data", ""), ("tests/faults", "faults"), ("examples/data", "examples/data")]
    {
        for path in files_matching(&format!("{folder}/**/*")) {
            inputs.push((Path::new(name).join(path.strip_prefix(folder).unwrap()), fs::read(path).unwrap()));
        }
    }
    inputs
}

fn round_trip(plan: &Plan) -> Plan {
    let bytes = postcard::to_allocvec(plan).unwrap();
    let decoded: Plan = postcard::from_bytes(&bytes).unwrap();
    assert_eq!(&decoded, plan);
    // Equal expressions may differ in their spans and names, but equal bytes may not.
    assert_eq!(postcard::to_allocvec(&decoded).unwrap(), bytes);
    decoded
}

/// Runs a script with each plan passed through `send`, and describes all that it printed, stored or reported.
fn run(script: &str, inputs: &[(PathBuf, Vec<u8>)], send: &mut dyn FnMut(Plan) -> Plan) -> String {
    let files = MemoryFileSystem::default();
    for (path, bytes) in inputs {
        files.put(path, bytes.clone()).unwrap();
    }
    let flags =
        script.lines().filter_map(|line| line.strip_prefix("# flags: ")).flat_map(str::split_whitespace);
    let parameters =
        flags.filter_map(|flag| flag.split_once('=')).map(|(name, text)| (name.into(), text.into()));
    let settings = Settings { threads: 1, parameters: parameters.collect(), ..Settings::default() };
    let mut session = Session::with_files(settings, Arc::new(files.clone())).unwrap();
    let mut outcome = Outcome::default();
    let mut run_statements = || -> Result<()> {
        for statement in session.check(script)? {
            let plan = session.planner().plan(&statement.expr, &statement.names)?;
            session.execute(send(plan), &mut outcome, None)?;
        }
        Ok(())
    };
    let result = run_statements();
    let mut report = format!("{result:?}\n{:?}\n", outcome.tables);
    for path in files.paths() {
        // The name of the file by which `store` knows its own output differs from run to run.
        let is_input = inputs.iter().any(|(input, _)| path.ends_with(input));
        if !is_input && !path.to_string_lossy().contains(".mrflow-v1-") {
            report += &format!("{}: {:?}\n", path.display(), files.get(&path).unwrap());
        }
    }
    report
}

/// Returns the number of plans that were sent, and whether the script succeeded.
fn check_script(script: &str, inputs: &[(PathBuf, Vec<u8>)]) -> (usize, bool) {
    let mut plan_count = 0;
    let direct = run(script, inputs, &mut |plan| plan);
    let decoded = run(script, inputs, &mut |plan| {
        plan_count += 1;
        let mut optimized = plan.clone();
        optimize(&mut optimized, true);
        round_trip(&optimized);
        round_trip(&plan)
    });
    assert_eq!(decoded, direct, "{script}");
    (plan_count, direct.starts_with("Ok"))
}

#[test]
fn the_plans_of_the_test_scripts_survive_serialization() {
    on_large_stack(|| {
        let inputs = inputs();
        let paths = files_matching("tests/scripts/*.mr");
        assert!(!paths.is_empty());
        for path in paths {
            let text = fs::read_to_string(&path).unwrap();
            let plan_count: usize = text.split("\n\n").map(|script| check_script(script, &inputs).0).sum();
            assert!(plan_count > 0, "{}", path.display());
        }
    });
}

#[test]
fn the_plans_of_the_examples_survive_serialization() {
    on_large_stack(|| {
        let inputs = inputs();
        let paths = files_matching("examples/*.mr");
        assert!(!paths.is_empty());
        for path in paths {
            let script = fs::read_to_string(&path).unwrap();
            let (plan_count, succeeded) = check_script(&script, &inputs);
            // Whether `stream` can start its programs depends on the build and on the machine.
            assert!(plan_count > 0 && (succeeded || script.contains("| stream")), "{}", path.display());
        }
    });
}
