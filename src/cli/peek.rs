//! Shows a few rows after every stage, for `:peek` and `run --peek`.

use console::{Style, Term};

use super::diagnostics::print_message;
use super::preview::{self, View};
use super::printer::print;
use crate::engine::Observer;
use crate::error::{Kind, Result, Stop};
use crate::session::{Pipeline, PrefixCache, RowListener, Session, on_large_stack};
use crate::wording::{escape_controls, join_lines};

const ROWS: usize = 5;

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Runs the source, then the source and one stage, and so on. So it shows the script as it was written,
/// with the fields that the optimizer would never compute.
pub fn peek(
    session: &mut Session,
    cache: &mut PrefixCache,
    pipeline: &Pipeline,
    to: Stream,
) -> Result<(), Stop> {
    let (terminal, style) = match to {
        Stream::Stdout => (Term::stdout(), Style::new()),
        Stream::Stderr => (Term::stderr(), Style::new().for_stderr()),
    };
    let show = |text: String| {
        match to {
            Stream::Stdout => print(text)?,
            Stream::Stderr => print_message(&text),
        }
        Ok::<_, Stop>(())
    };
    let pipeline = pipeline.without_sink();
    for stage_count in 0..=pipeline.stages.len() {
        let prefix = pipeline.prefix(stage_count);
        let title = match prefix.stages.last() {
            Some(stage) => format!("| {}", &session.source()[stage.span.start..stage.span.end]),
            None => prefix.text.clone(),
        };
        show(format!("{}\n", style.clone().cyan().bold().apply_to(escape_controls(&join_lines(&title)))))?;
        let plan = cache.plan_rows(session, &prefix)?;
        show(preview::draw(&session.preview(plan, ROWS, None)?, View::Table, &terminal, &style, "    "))?;
    }
    Ok(())
}

/// Runs a script. Before each statement runs, this peeks at it on stderr.
pub fn run(
    session: &mut Session,
    script: &str,
    listener: &mut dyn RowListener,
    observer: Option<&dyn Observer>,
) -> Result<()> {
    let statements = session.check(script)?;
    on_large_stack(|| {
        for statement in &statements {
            let pipeline = Pipeline::new(session, &statement.expr, statement.span);
            session.restore(statement.names.clone());
            let outcome = peek(session, &mut PrefixCache::default(), &pipeline, Stream::Stderr);
            if let Err(Stop::Failed(error)) = outcome {
                if error.kind == Kind::Cancelled {
                    return Err(error);
                }
                // The real run may still succeed, if it does not need the value that failed.
                print_message(&format!("    fails: {}", escape_controls(&error.to_string())));
            }
            let plan = session.planner().plan(&statement.expr, &statement.names)?;
            session.execute(plan, listener, observer)?;
        }
        Ok(())
    })
}
