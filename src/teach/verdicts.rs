//! What `explain` says about the combiners of one stage. An editor shows this beside the stage.

use super::summary::{CombinerSummary, CompiledStatement};
use crate::error::Span;
use crate::jobs::Outline;
use crate::plan::Plan;
use crate::session::Session;

/// The lines about the jobs whose spans pass `is_of_stage`. There are none if the stage needs no job.
pub fn combiner_verdicts(
    session: &Session,
    mut plan: Plan,
    is_of_stage: impl Fn(Span) -> bool,
) -> Vec<String> {
    let (program, notes) = session.compile(&mut plan);
    let outline = Outline::new(&program);
    let statement = CompiledStatement { source: session.source(), plan: &plan, notes: &notes, outline };
    let mut lines = Vec::new();
    for (index, numbered) in statement.outline.jobs.iter().enumerate() {
        if numbered.job_and_reader.is_some_and(|(job, _)| is_of_stage(job.span)) {
            let summary = statement.summary(index);
            match (&summary.shuffle, summary.strategy) {
                (Some(shuffle), _) => {
                    lines.extend(shuffle.combiners.iter().flat_map(CombinerSummary::describe))
                }
                (None, Some(strategy)) => lines.push(strategy),
                (None, None) => {}
            }
        }
    }
    // The optimizer may have given the work of the stage to another job.
    if lines.is_empty() {
        lines.extend(
            notes.changes.iter().filter(|change| is_of_stage(change.stage)).map(|change| change.what.clone()),
        );
    }
    lines.dedup();
    lines
}
