//! Plans a pipeline so that the shuffles which it shares with the last one do not run again.
//!
//! The stages up to each shuffle become a hidden `let`. The engine keeps a `let`'s rows for as long as
//! its files are unchanged, so all that is left to do here is to find that `let` again, by its text.

use super::pipeline::{Pipeline, joined};
use crate::error::Result;
use crate::plan::{Names, Plan};
use crate::session::Session;
use crate::syntax::tree::{Expr, ExprKind, Name, Stage, StageKind, Statement, StatementKind};

#[derive(Default)]
pub struct Kept {
    /// The text of each start of a pipeline that is kept, and the names that end with its `let`.
    lets: Vec<(String, Names)>,
    /// The texts up to joins that turned out to need a shuffle.
    costly: Vec<String>,
}

impl Kept {
    pub fn plan(&mut self, session: &mut Session, pipeline: &Pipeline, names: &Names) -> Result<Plan> {
        let (mut source, mut known, mut first) = (pipeline.source.clone(), names.clone(), 0);
        for (index, stage) in pipeline.stages.iter().enumerate() {
            let text = pipeline.text_of(index + 1);
            // A program may have been edited since, and each `random()` is numbered within its statement.
            if mentions(text, "stream") || mentions(text, "random") {
                break;
            }
            let name = Name { text: "the stages before".into(), span: stage.span };
            let defined = match self.lets.iter().find(|(other, _)| other == text) {
                Some((_, defined)) => defined.clone(),
                None if shuffles(&pipeline.stages[index..])
                    || self.costly.iter().any(|other| other == text) =>
                {
                    let value = joined(source, &pipeline.stages[first..=index]);
                    let kind = StatementKind::Let { name: name.clone(), value };
                    let defined =
                        session.planner().define(&Statement { kind, span: stage.span }, &known, None)?;
                    self.lets.push((text.into(), defined.clone()));
                    defined
                }
                None => continue,
            };
            known = names.with_name_from(&name, &defined);
            (source, first) = (Expr { kind: ExprKind::Name(name), span: stage.span }, index + 1);
        }
        session.planner().plan(&joined(source, &pipeline.stages[first..]), &known)
    }

    /// Most joins stream their rows, so one is kept only once its pipeline has been seen to shuffle.
    pub fn note_shuffle(&mut self, pipeline: &Pipeline) {
        for (index, stage) in pipeline.stages.iter().enumerate().rev() {
            let text = pipeline.text_of(index + 1);
            if self.lets.iter().any(|(other, _)| other == text) {
                break;
            }
            if matches!(stage.kind, StageKind::Join { .. }) {
                return self.costly.push(text.into());
            }
        }
    }

    /// Lets go of the rows whose pipeline's text fails a test.
    pub fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.lets.retain(|(text, _)| is_wanted(text));
        self.costly.retain(|text| is_wanted(text));
    }
}

/// Whether the first of these stages reads all its rows before it gives any.
fn shuffles(stages: &[Stage]) -> bool {
    use StageKind::*;
    match &stages[0].kind {
        // The optimizer makes a much cheaper job of the two together.
        Sort(_) => !matches!(stages.get(1), Some(Stage { kind: Take { .. }, .. })),
        Reduce { .. } | Shorthand { .. } | Distinct(_) | Top { .. } | Scan { .. } | Repeat { .. } => true,
        Take { per, .. } | Set { per, .. } => !per.is_empty(),
        _ => false,
    }
}

/// Whether a text could use a name. It errs towards yes.
pub fn mentions(text: &str, name: &str) -> bool {
    let is_letter = |char: char| char.is_ascii_alphanumeric() || char == '_';
    name.contains('`')
        || text.match_indices(name).any(|(start, _)| {
            !text[..start].ends_with(is_letter) && !text[start + name.len()..].starts_with(is_letter)
        })
}
