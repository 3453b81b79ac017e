//! Finds out whether the rows of a pipeline may be kept for a later statement that has the same text.

use hashbrown::HashSet;

use super::names::{Definition, Entry, Names};
use crate::syntax::parts::{NameRole, Part};
use crate::syntax::tree::{self, StageKind};

impl Names {
    /// Whether an expression has no `stream` and no `random`, also in the functions that it names. The program of a
    /// `stream` may be edited, and the result of `random()` depends on its position in the statement.
    ///
    /// A `let` is not searched, because it keeps its own rows.
    pub fn is_repeatable(&self, expr: &tree::Expr) -> bool {
        let mut is_repeatable = true;
        let mut seen = HashSet::new();
        let mut waiting = vec![(self.join_prefixes(expr, &[]), self)];
        while let Some((mut expr, names)) = waiting.pop() {
            expr.visit_parts(&mut |part, _| match part {
                Part::Stage(stage) => {
                    is_repeatable &=
                        !matches!(stage.kind, StageKind::Stream(_) | StageKind::StreamJob { .. });
                }
                // A name that is not called may be a function that is passed as an argument.
                Part::Name(name, NameRole::Function | NameRole::Value) => {
                    match names.find_function(&name.text) {
                        Some(entry @ Entry { definition: Definition::Function { body, .. }, outer, .. }) => {
                            if seen.insert(std::ptr::from_ref(entry)) {
                                waiting.push((body.clone(), outer));
                            }
                        }
                        _ => is_repeatable &= name.text != "random",
                    }
                }
                _ => {}
            });
        }
        is_repeatable
    }
}
