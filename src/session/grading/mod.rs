//! Runs one script as a test: against its own `expect`s or a teacher's expected output, and any demands.

mod demands;
mod output;

use std::path::PathBuf;

pub use demands::Demands;
pub use output::read_expected;
use serde::{Deserialize, Serialize};

use self::demands::Shape;
use self::output::Printed;
use super::{Checked, Session, on_large_stack};
use crate::error::{Error, Result};
use crate::plan::End;
use crate::syntax::tree::{ExprKind, StageKind};

/// What a script must do to pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rubric {
    /// A file of lines, or a folder of parts. With it, the script's own `expect`s count for nothing.
    pub expected: Option<PathBuf>,
    pub any_order: bool,
    pub tolerance: f64,
    pub demands: Demands,
}

/// How a script did.
#[derive(Default)]
pub struct Marks {
    /// The `expect`s, outputs and demands that were checked.
    pub checks: usize,
    /// One for each check that failed.
    pub misses: Vec<Error>,
    /// What kept the script from running to its end.
    pub error: Option<Error>,
}

impl Session {
    pub fn grade(&mut self, script: &str, rubric: &Rubric) -> Marks {
        let mut marks = Marks::default();
        marks.error = on_large_stack(|| self.mark(script, rubric, &mut marks)).err();
        if marks.error.is_none() && marks.checks == 0 {
            marks.misses.push(
                Error::new("the script has no `expect`, so nothing was tested").with_help(
                    "end a statement with `| expect …`, or name the right output with `--expected`",
                ),
            );
        }
        marks
    }

    fn mark(&mut self, script: &str, rubric: &Rubric, marks: &mut Marks) -> Result<()> {
        let mut statements = self.check(script)?;
        if rubric.expected.is_some() {
            // They were written for other inputs. In a script of nothing else, the last gives the output.
            let last = statements.pop_if(|last| expects(last));
            statements.retain(|statement| !expects(statement));
            if statements.is_empty() {
                statements.extend(last);
            }
            if statements.is_empty() {
                return Err(Error::new("the script neither prints nor stores anything"));
            }
        }
        let mut shape = Shape::default();
        for (position, statement) in statements.iter().enumerate() {
            let mut plan = self.planner.plan(&statement.expr, &statement.names)?;
            let expected = rubric.expected.as_ref().filter(|_| position + 1 == statements.len());
            let end = std::mem::replace(&mut plan.end, End::Print);
            shape.add(self, plan.clone());
            if expected.is_none() || !matches!(end, End::Expect(_)) {
                plan.end = end.clone();
            }
            let mut printed = Printed::new(expected.is_some());
            match (self.execute(plan, &mut printed, None), expected, &end) {
                (Ok(()), Some(expected), _) => {
                    let miss = printed.compare(expected, rubric)?;
                    marks.misses.extend(miss.map(|miss| miss.at(statement.span)));
                }
                // Later statements do not depend on this one, so they are still worth running.
                (outcome, None, End::Expect(_)) => marks.misses.extend(outcome.err()),
                (outcome, ..) => {
                    outcome?;
                    continue;
                }
            }
            marks.checks += 1;
        }
        let demands = rubric.demands.judge(&shape);
        marks.checks += demands.len();
        marks.misses.extend(demands.into_iter().filter_map(Result::err));
        Ok(())
    }
}

fn expects(statement: &Checked) -> bool {
    matches!(&statement.expr.kind, ExprKind::Pipeline { stages, .. }
        if stages.last().is_some_and(|stage| matches!(stage.kind, StageKind::Expect { .. })))
}
