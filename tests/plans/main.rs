//! Tests of the logical plan. The scripts read and write only files in memory.

mod catalog;
mod lets;
mod round_trip;
mod rules;

use std::sync::Arc;

use mrflow::plan::Plan;
use mrflow::storage::MemoryFileSystem;
use mrflow::{Session, Settings};

fn session(files: &MemoryFileSystem) -> Session {
    Session::with_files(Settings { threads: 1, ..Settings::default() }, Arc::new(files.clone())).unwrap()
}

/// The plan of a script's last statement.
#[track_caller]
fn last_plan(session: &mut Session, script: &str) -> Plan {
    session.check(script).unwrap().pop().unwrap().plan.unwrap()
}

/// The printed rows of a script, a line for each.
#[track_caller]
fn printed(session: &mut Session, script: &str) -> Vec<String> {
    let outcome = session.run(script).unwrap();
    let rows = outcome.tables.iter().flat_map(|table| &table.rows);
    rows.map(|row| row.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")).collect()
}

/// Runs code that walks a deep plan by recursion, as the session does on a thread of its own.
fn on_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 20).spawn(test).unwrap().join().unwrap();
}
