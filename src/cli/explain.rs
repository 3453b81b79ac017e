//! `mrflow explain`.

use super::arguments::{EngineArguments, ScriptArguments};
use super::diagnostics::print_message;
use super::printer::print;
use super::run::{report_warnings, with_script};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::session::{ScriptFile, Session};
use crate::teach::{ExplainFormat, explain};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    script: ScriptArguments,
    /// How to write the explanation
    #[arg(long, value_enum, default_value_t)]
    format: ExplainFormat,
    #[command(flatten)]
    engine: EngineArguments,
}

pub fn main(arguments: &Arguments) -> u8 {
    with_script(&arguments.script, &arguments.engine, |session, script| {
        session.expect_last_script();
        let plans = plan_statements(session, script)?;
        print(explain(session, plans, arguments.format)?)
    })
}

/// Plans the statements that do not need an earlier one to run first.
pub fn plan_statements(session: &mut Session, script: &ScriptFile) -> Result<Vec<Plan>> {
    let checked = session.check(&script.text)?;
    report_warnings(session, &checked);
    let mut plans = Vec::new();
    for statement in checked {
        if statement.plan.is_none() {
            let line = statement.expr.span.line_in(session.source());
            print_message(&format!(
                "the statement on line {line} is skipped: it loads the output of an earlier statement, which has not run yet"
            ));
        }
        let rejects = statement.plan.as_ref().map(Plan::rejects).unwrap_or_default();
        plans.extend(statement.plan);
        plans.extend(rejects.iter().map(|plan| Plan::clone(plan)));
    }
    if plans.is_empty() {
        return Err(Error::new("the script has no statement that runs")
            .with_help("end it with a pipeline, or with the name of a pipeline that `let` defines"));
    }
    Ok(plans)
}
