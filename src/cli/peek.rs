//! A few rows after every stage, for `:peek` and `run --peek`.

use console::{Style, Term};

use super::diagnostics::say;
use super::glance::Glance;
use super::kept::Kept;
use super::pipeline::Pipeline;
use super::wording::one_line;
use crate::engine::Observer;
use crate::error::{Kind, Result, printable};
use crate::plan::Names;
use crate::session::{Listener, Session, on_large_stack};

const ROWS: usize = 5;

/// Runs the source, then the source and one stage, and so on. So it shows the script as it was written,
/// with the fields that the optimizer would never compute.
pub fn peek(
    session: &mut Session,
    kept: &mut Kept,
    (pipeline, names): (&Pipeline, &Names),
    (terminal, style): (Term, Style),
    mut show: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let whole = pipeline.without_end();
    for stages in 0..=whole.stages.len() {
        let start = whole.cut(stages);
        let title =
            start.stages.last().map_or(start.text.clone(), |stage| format!("| {}", whole.stage_text(stage)));
        let title = printable(&one_line(&title));
        show(&format!("{}\n", style.clone().cyan().bold().apply_to(title)))?;
        session.planner().trusts_sample = true;
        let plan = kept.plan(session, &start, names);
        session.planner().trusts_sample = false;
        show(&Glance::take(session, plan?, ROWS, None)?.draw(&terminal, &style, "    "))?;
    }
    Ok(())
}

/// Runs a script, and before each statement peeks at it on stderr.
pub fn run(
    session: &mut Session,
    script: &str,
    listener: &mut dyn Listener,
    observer: Option<&dyn Observer>,
) -> Result<()> {
    let statements = session.check(script)?;
    on_large_stack(|| {
        statements.iter().try_for_each(|statement| {
            let pipeline = Pipeline::new(session, &statement.expr, statement.span);
            let show = |text: &str| {
                say(text);
                Ok(())
            };
            let output = (Term::stderr(), Style::new().for_stderr());
            match peek(session, &mut Kept::default(), (&pipeline, &statement.names), output, show) {
                Err(error) if error.kind == Kind::Cancelled => return Err(error),
                // The run itself may get by, if it has no use for what failed.
                Err(error) => say(&format!("    fails: {}", printable(&error.to_string()))),
                Ok(()) => {}
            }
            let plan = session.planner().plan(&statement.expr, &statement.names)?;
            session.execute(plan, listener, observer)
        })
    })
}
