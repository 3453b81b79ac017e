//! The history for a terminal.

use super::{
    PHASE, SHORTENED, SUMMARY, counter_rows, failure, outcome, phase_row, started, status, summary, time,
};
use crate::cli::table::columns;
use crate::error::printable;
use crate::session::history::{Record, Stored};

pub fn list(runs: &[(u64, Stored)]) -> String {
    let heading = ["run"].into_iter().chain(SUMMARY).map(String::from).collect();
    let rows =
        runs.iter().map(|(number, run)| [number.to_string()].into_iter().chain(summary(run)).collect());
    columns([heading].into_iter().chain(rows), |column| matches!(column, 0 | 3..=5))
}

pub fn run(number: u64, record: &Record) -> String {
    let (status, time) = (status(record.status), time(record.duration));
    let mut lines = vec![format!("run {number}: {}, {status} after {time}", record.name)];
    lines.push(format!("started {} with mrflow {}", started(record), record.release));
    lines.extend(
        (!record.parameters.is_empty()).then(|| format!("parameters: {}", record.parameters.join(", "))),
    );
    lines.extend(failure(record).map(|failure| format!("error: {failure}")));
    lines.push(String::new());
    let script = record.script.lines().zip(1..);
    lines.extend(script.map(|(line, number)| format!("{number:>3} │ {}", line.replace('\t', "    "))));
    for statement in &record.statements {
        lines.push(String::new());
        lines.push(format!("The statement on line {} {}", statement.line, outcome(statement)));
        let phases = [PHASE.map(String::from)].into_iter().chain(statement.phases.iter().map(phase_row));
        for table in [phases.map(Vec::from).collect(), counter_rows(statement)] {
            if table.len() > 1 {
                lines.push(String::new());
                lines.extend(
                    columns(table.into_iter(), |column| column > 0).lines().map(|line| format!("  {line}")),
                );
            }
        }
    }
    lines.extend(record.shortened.then_some(["", SHORTENED]).into_iter().flatten().map(String::from));
    lines.iter().map(|line| printable(line.trim_end()) + "\n").collect()
}
