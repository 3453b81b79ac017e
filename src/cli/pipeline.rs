//! A pipeline together with its text, so that it can be cut short after any stage and read again.

use crate::error::Span;
use crate::session::Session;
use crate::syntax::tree::{Expr, ExprKind, Stage, StageKind};

/// A statement that runs, with its text.
#[derive(Clone)]
pub struct Pipeline {
    pub text: String,
    /// Where the text starts in the session's source.
    pub start: usize,
    pub source: Expr,
    pub stages: Vec<Stage>,
}

impl Pipeline {
    pub fn new(session: &Session, expr: &Expr, span: Span) -> Self {
        let (source, stages) = match &expr.kind {
            // One that is all in brackets cannot be cut short.
            ExprKind::Pipeline { source, stages }
                if stages.last().is_some_and(|last| last.span.end == span.end) =>
            {
                (&**source, &stages[..])
            }
            _ => (expr, &[][..]),
        };
        let text = session.source()[span.start..span.end].into();
        Self { text, start: span.start, source: source.clone(), stages: stages.to_vec() }
    }

    /// The source and the first stages.
    pub fn cut(&self, stages: usize) -> Self {
        let text = self.text_of(stages).into();
        Self { text, start: self.start, source: self.source.clone(), stages: self.stages[..stages].to_vec() }
    }

    /// The text of the source and the first stages.
    pub fn text_of(&self, stages: usize) -> &str {
        let Some(next) = self.stages.get(stages) else { return &self.text };
        // Only brackets and comments can stand between the end of an expression and the `|`.
        let last = self.stages[..stages].last().map_or(self.source.span, |stage| stage.span);
        let (mut offset, mut end) = (last.end - self.start, last.end - self.start);
        for line in self.text[offset..next.span.start - self.start].split_inclusive('\n') {
            let code = line.split('#').next().unwrap_or_default();
            end = code.rfind(')').map_or(end, |bracket| offset + bracket + 1);
            offset += line.len();
        }
        &self.text[..end]
    }

    pub fn stage_text(&self, stage: &Stage) -> &str {
        &self.text[stage.span.start - self.start..stage.span.end - self.start]
    }

    /// This without its `store` or `expect`, if it has one.
    pub fn without_end(&self) -> Self {
        let is_end = |stage: &Stage| matches!(stage.kind, StageKind::Store { .. } | StageKind::Expect { .. });
        self.cut(self.stages.len() - usize::from(self.stages.last().is_some_and(is_end)))
    }
}

/// A source and its stages as one expression.
pub fn joined(source: Expr, stages: &[Stage]) -> Expr {
    let Some(last) = stages.last() else { return source };
    let span = source.span.to(last.span);
    Expr { kind: ExprKind::Pipeline { source: Box::new(source), stages: stages.to_vec() }, span }
}
