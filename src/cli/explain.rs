//! `mrflow explain`.

use super::arguments::{EngineArguments, Script, ScriptArguments};
use super::diagnostics::say;
use super::printer::print;
use super::run::with_script;
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::session::Session;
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
        let plans = plans(session, script)?;
        print(explain(session, plans, arguments.format)?.as_bytes())
    })
}

/// The statements that can be looked at without running any.
pub fn plans(session: &mut Session, script: &Script) -> Result<Vec<Plan>> {
    let checked = session.check(&script.text)?;
    let mut plans = Vec::new();
    for statement in checked {
        if statement.plan.is_none() {
            let line = statement.expr.span.line_in(session.source());
            say(&format!(
                "the statement on line {line} is left out: it loads what an earlier one has yet to store"
            ));
        }
        plans.extend(statement.plan);
    }
    if plans.is_empty() {
        return Err(Error::new("the script has no statement that runs")
            .with_help("end it with a pipeline, or with the name of one that `let` defines"));
    }
    Ok(plans)
}
