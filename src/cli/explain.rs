//! `mrflow explain`.

use super::arguments::{EngineArguments, ScriptArguments};
use super::diagnostics::{Reporter, print_message};
use super::printer::print;
use super::run::with_script;
use crate::error::Result;
use crate::plan::Plan;
use crate::session::{ScriptFile, Session};
use crate::teach::{self, ExplainFormat, explain};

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

/// Plans the statements that can be shown, and reports what the user should know about them.
pub fn plan_statements(session: &mut Session, script: &ScriptFile) -> Result<Vec<Plan>> {
    let shown = teach::plan_statements(session, &script.text)?;
    for warning in &shown.warnings {
        Reporter::new(session).warn(warning);
    }
    for message in &shown.skipped {
        print_message(message);
    }
    Ok(shown.plans)
}
