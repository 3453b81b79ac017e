//! `mrflow check`.

use super::arguments::{EngineArguments, ScriptArguments};
use super::diagnostics::print_message;
use super::run::{report_warnings, with_script};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    script: ScriptArguments,
    #[command(flatten)]
    engine: EngineArguments,
}

pub fn main(arguments: &Arguments) -> u8 {
    with_script(&arguments.script, &arguments.engine, |session, script| {
        let statements = session.check(&script.text)?;
        report_warnings(session, script, &statements);
        let unchecked = statements.iter().filter(|statement| statement.plan.is_none()).count();
        if unchecked > 0 {
            print_message(&format!(
                "no mistakes found; statements that were not checked, because they load the output of an earlier statement: {unchecked}"
            ));
        }
        Ok(())
    })
}
