//! A pipeline together with its text, so that the REPL can remove its last stages or add new ones.
//!
//! A *prefix* of a pipeline is its source and its first stages.

use super::Session;
use crate::error::Span;
use crate::syntax::tree::{Expr, ExprKind, Stage};

/// A pipeline, both as text and as a syntax tree.
#[derive(Clone)]
pub struct Pipeline {
    /// The whole statement, as the user wrote it.
    pub text: String,
    /// Where the text starts in [`Session::source`].
    start: usize,
    /// The expression before the first `|`.
    pub source: Expr,
    /// The stages after the source.
    pub stages: Vec<Stage>,
}

impl Pipeline {
    /// `span` is that of the whole statement, which ends with `expr`.
    pub fn new(session: &Session, expr: &Expr, span: Span) -> Self {
        let (source, stages) = match &expr.kind {
            // If a closing bracket follows the last stage, no stage can be removed from the text.
            ExprKind::Pipeline { source, stages }
                if stages.last().is_some_and(|last| last.span.end == span.end) =>
            {
                (&**source, stages.clone())
            }
            _ => (expr, Vec::new()),
        };
        let text = session.source()[span.start..span.end].into();
        Self { text, start: span.start, source: source.clone(), stages }
    }

    /// The prefix with this number of stages.
    pub fn prefix(&self, stages: usize) -> Self {
        let text = self.prefix_text(stages).into();
        Self { text, start: self.start, source: self.source.clone(), stages: self.stages[..stages].to_vec() }
    }

    /// The text of the prefix with this number of stages.
    pub fn prefix_text(&self, stages: usize) -> &str {
        let Some(next) = self.stages.get(stages) else { return &self.text };
        let last = self.stages[..stages].last().map_or(self.source.span, |stage| stage.span);
        // Closing brackets and comments can come before the next `|`. The prefix needs those brackets.
        let mut end = last.end - self.start;
        let mut line_start = end;
        for line in self.text[end..next.span.start - self.start].split_inclusive('\n') {
            let code = line.split('#').next().unwrap_or_default();
            if let Some(bracket) = code.rfind(')') {
                end = line_start + bracket + 1;
            }
            line_start += line.len();
        }
        &self.text[..end]
    }

    /// This pipeline without its `store`, `plot` or `expect`, if it has one. A stage of the user's own stays.
    pub fn without_sink(&self) -> Self {
        match self.stages.last() {
            Some(last) if last.kind.is_end() => self.prefix(self.stages.len() - 1),
            _ => self.clone(),
        }
    }

    /// The source and the stages as one expression.
    pub fn into_expr(self) -> Expr {
        add_stages(self.source, &self.stages)
    }
}

/// Makes one expression of a source and its stages.
pub(super) fn add_stages(source: Expr, stages: &[Stage]) -> Expr {
    let Some(last) = stages.last() else { return source };
    let span = source.span.to(last.span);
    Expr { kind: ExprKind::Pipeline { source: Box::new(source), stages: stages.to_vec() }, span }
}
