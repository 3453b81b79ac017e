//! Chooses the statements of a script that `explain` and `trace` show.

use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::session::Session;

#[derive(Default)]
pub struct ShownStatements {
    pub plans: Vec<Plan>,
    /// The warnings that are known without a run.
    pub warnings: Vec<Error>,
    /// A message for each statement that is left out.
    pub skipped: Vec<String>,
}

/// Plans the statements that do not need an earlier one to run first.
pub fn plan_statements(session: &mut Session, script: &str) -> Result<ShownStatements> {
    let mut shown = ShownStatements::default();
    for statement in session.check(script)? {
        let Some(plan) = statement.plan else {
            let line = statement.expr.span.line_in(session.source());
            shown.skipped.push(format!(
                "the statement on line {line} is skipped: it loads the output of an earlier statement, which has not run yet"
            ));
            continue;
        };
        let rejects = plan.rejects();
        shown.warnings.extend(plan.warnings());
        shown.plans.push(plan);
        shown.plans.extend(rejects.iter().map(|plan| Plan::clone(plan)));
    }
    if shown.plans.is_empty() {
        return Err(Error::new("the script has no statement that runs")
            .with_help("end it with a pipeline, or with the name of a pipeline that `let` defines"));
    }
    Ok(shown)
}
