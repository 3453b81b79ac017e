//! A script gives the same rows, errors and stored bytes with its files in memory as with its files on disk.
//!
//! This uses only the library.

mod common;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use common::{Folder, files_below, is_top_level_script, library_settings, paths_below, project};
use mrflow::storage::MemoryFileSystem;
use mrflow::{Counter, Session, Settings};

/// These store what the other scripts do not, and load it again.
const STORING_SCRIPTS: [&str; 5] = [
    "load 'staff.csv' | store 'a.csv'; load 'a.csv' | store 'b.json'; load 'b.json' | store 'c.tsv'; load 'c.tsv'",
    "load 'events.jsonl' | store 'a.parquet'; load 'a.parquet' | store 'out' as parquet; load 'out'",
    "load 'staff.csv' | store 'a.csv.gz'; load 'a.csv.gz' | store 'b.jsonl.zst'
     load 'b.jsonl.zst' | store 'c.csv.bz2'; load 'c.csv.bz2'",
    "range(0, 3) | store 'out' as csv append; range(3, 5) | store 'out' as csv append; load 'out/*.csv'",
    "load 'staff.csv' | partition by each city | store 'lake' as parquet
     load 'staff.csv' | take 1 | partition by each city | store 'lake' as parquet append; load 'lake'",
];

const SPILLING_SCRIPT: &str =
    "range(0, 300) | store 'in.csv'; load 'in.csv' | sort by n * 7 % 31 | store 'out'";

/// The bytes of each file, by its path.
type Files = BTreeMap<String, Vec<u8>>;

/// All that a script gave.
#[derive(Debug, PartialEq)]
struct Results {
    printed: Result<String, mrflow::Error>,
    files: Files,
}

fn read_files(folder: &Path, prefix: &str) -> Files {
    paths_below(folder)
        .into_iter()
        .map(|(name, path)| (format!("{prefix}{name}"), fs::read(path).unwrap()))
        .collect()
}

/// Runs a script, and gives its results and the number of rows that it spilled.
fn run(mut session: Session, script: &str, files_afterwards: impl FnOnce() -> Files) -> (Results, u64) {
    let outcome = session.run(script);
    let spilled = outcome.as_ref().map_or(0, |outcome| outcome.counters.get(Counter::Spilled));
    let printed = outcome.map(|outcome| format!("{:?} {:?}", outcome.tables, outcome.dropped));
    let mut files = files_afterwards();
    // The name of this empty file depends on the times at which the parts were written.
    files.retain(|name, _| !name.contains(".mrflow-v1-"));
    (Results { printed, files }, spilled)
}

/// Runs a script on both file systems, under two settings. Gives the number of rows that it spilled in memory.
fn compare(script: &str, inputs: &Files) -> u64 {
    let flags =
        script.lines().filter_map(|line| line.strip_prefix("# flags: ")).flat_map(str::split_whitespace);
    let parameters: Vec<(String, String)> = flags
        .filter_map(|flag| flag.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    let should_fail = script.lines().any(|line| line.starts_with("# Fails"));
    let mut spilled_in_memory = 0;
    let [default_settings, .., small_memory] = library_settings();
    for settings in [default_settings, small_memory] {
        let settings = Settings { parameters: parameters.clone(), ..settings };
        let folder = Folder::new();
        env::set_current_dir(folder.path()).unwrap();

        let memory = MemoryFileSystem::default();
        for (name, bytes) in inputs {
            memory.put(name, bytes.clone()).unwrap();
        }
        let session = Session::with_files(settings.clone(), Arc::new(memory.clone())).unwrap();
        let (in_memory, spilled) = run(session, script, || {
            let name = |path: &Path| path.to_str().unwrap().replace('\\', "/");
            memory.paths().iter().map(|path| (name(path), memory.get(path).unwrap())).collect()
        });
        spilled_in_memory += spilled;
        assert_eq!(fs::read_dir(".").unwrap().count(), 0, "{script}\nwrote to the disk");

        for (name, bytes) in inputs {
            folder.write(name, bytes);
        }
        let (on_disk, _) =
            run(Session::new(settings.clone()).unwrap(), script, || read_files(folder.path(), ""));
        assert_eq!(in_memory, on_disk, "{script}\nwith {settings:?}");
        assert_eq!(in_memory.printed.is_err(), should_fail, "{script}\ngave {:?}", in_memory.printed);
        // Windows cannot remove the folder while it is the working folder.
        env::set_current_dir(project(".")).unwrap();
    }
    spilled_in_memory
}

/// `stream` starts programs, which cannot see the files in memory. So its scripts are left out.
fn compare_all_scripts() {
    let data = read_files(&project("tests/scripts/data"), "");
    let mut data_and_faults = data.clone();
    data_and_faults.extend(read_files(&project("tests/faults"), "faults/"));
    let scripts_in = |folder| {
        let mut files = files_below(&project(folder));
        files.retain(|name, _| is_top_level_script(name) && !name.starts_with("stream"));
        assert!(files.len() > 10, "{folder}");
        files.into_values()
    };
    for text in scripts_in("tests/scripts") {
        for script in text.trim_end().split("\n\n") {
            compare(script, if script.contains("faults/") { &data_and_faults } else { &data });
        }
    }
    let example_data = read_files(&project("examples/data"), "examples/data/");
    for script in scripts_in("examples") {
        compare(&script, &example_data);
    }
    for script in STORING_SCRIPTS {
        compare(script, &data);
    }
    assert!(compare(SPILLING_SCRIPT, &data) > 0);
}

#[test]
fn scripts_give_the_same_in_memory_as_on_disk() {
    const IS_CHILD: &str = "MRFLOW_TEST_CHILD";
    if env::var_os(IS_CHILD).is_some() {
        return compare_all_scripts();
    }
    // On disk, `store` keeps records in the state folder. Only a new process can safely get another one.
    let home = Folder::new();
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.env(IS_CHILD, "1").env("MRFLOW_HOME", home.path()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}
