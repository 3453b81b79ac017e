//! Puts holes into a statement in the place of its placeholders. The words of the skipped text still tell
//! something: which name the statement defines, and whether a stage changes the fields.

use super::extent::{BrokenPart, PartKind};
use super::tokens::{Token, lines};
use crate::error::Span;
use crate::syntax::pairs::unquoted_name;
use crate::syntax::parts::Part;
use crate::syntax::reference::stage_names;
use crate::syntax::tree::{Expr, ExprKind, Name, SortKey, StageKind, Statement, StatementKind};

/// `offset` is the position of `script` in the session's source.
pub fn with_holes(mut statement: Statement, parts: &[BrokenPart], script: &str, offset: usize) -> Statement {
    let skipped = |part: &BrokenPart| Skipped {
        tokens: lines(&script[..part.range.end], part.range.start).flat_map(|line| line.tokens).collect(),
        span: Span::new(offset + part.range.start, offset + part.range.end),
        offset,
    };
    for part in parts.iter().filter(|part| part.kind == PartKind::Stage) {
        let (skipped, Some(value)) = (skipped(part), statement.value_mut()) else { continue };
        value.visit_parts(&mut |part, _| skipped.replace_placeholder(part));
        statement.span = skipped.extend(statement.span);
    }
    match (parts.iter().rfind(|part| part.kind == PartKind::Head), statement.kind) {
        (Some(head), StatementKind::Evaluate(value)) => {
            let head = skipped(head);
            Statement { span: head.extend(statement.span), kind: head.statement(value) }
        }
        (_, kind) => Statement { kind, span: statement.span },
    }
}

struct Skipped<'a> {
    tokens: Vec<Token<'a>>,
    span: Span,
    offset: usize,
}

impl Skipped<'_> {
    /// A placeholder has one byte. A node that ends with it must cover all the skipped text.
    fn extend(&self, span: Span) -> Span {
        if span.end == self.span.start + 1 { span.to(self.span) } else { span }
    }

    fn replace_placeholder(&self, mut part: Part) {
        *part.span_mut() = self.extend(*part.span_mut());
        match part {
            Part::Stage(stage) if stage.span == self.span => stage.kind = self.stage(),
            Part::Expr(expr) if expr.span == self.span => *expr = Expr::hole(self.span),
            _ => {}
        }
    }

    /// A broken `where` or `sort` changes no field, unless it has swallowed another stage.
    fn stage(&self) -> StageKind {
        let is_next_stage = |token: &Token| token.text == "|" || stage_names().any(|name| name == token.text);
        let Some((first, rest)) = self.tokens.split_first() else { return StageKind::hole(self.span) };
        let value = Expr::hole(self.span);
        match first.text {
            _ if rest.iter().any(is_next_stage) => StageKind::hole(self.span),
            "where" | "take" => StageKind::Where(value),
            "sort" | "top" => StageKind::Sort(vec![SortKey { value, descending: false }]),
            _ => StageKind::hole(self.span),
        }
    }

    /// The statement that a head was probably meant to start. `value` is its placeholder, with the stages after it.
    fn statement(&self, mut value: Expr) -> StatementKind {
        let hole = Expr::hole(self.span);
        let has_local_let = self.tokens.iter().skip(1).any(|token| token.text == "let");
        value.span = self.extend(value.span);
        match &mut value.kind {
            // The stages could use the name of a local `let` that has been skipped.
            ExprKind::Pipeline { source, .. } if !has_local_let => **source = hole.clone(),
            _ => value = hole.clone(),
        }
        let text = |position: usize| self.tokens.get(position).map_or("", |token| token.text);
        let is_stage = stage_names().any(|name| name == text(0));
        match (text(0), self.name(0), self.name(1)) {
            _ if self.is_use() => {
                let alias = self.tokens.iter().position(|token| token.text == "as");
                let prefix = alias.and_then(|position| self.name(position + 1));
                StatementKind::Use { path: String::new(), span: self.span, prefix }
            }
            ("param", _, Some(name)) => StatementKind::Param { name, default: Some(hole) },
            ("let", _, Some(name)) if text(2) != "(" => StatementKind::Let { name, value },
            // These forms are `x = 1`, `var x = 1` and `def f(x)`.
            (_, Some(name), _) if text(1) == "=" && text(2) != "=" => StatementKind::Let { name, value },
            (first, Some(_), Some(name)) if first == "fn" || !is_stage && text(2) == "(" => {
                let end = self.tokens.iter().position(|token| matches!(token.text, ")" | "="));
                let parameters =
                    (2..end.unwrap_or(self.tokens.len())).filter_map(|position| self.name(position));
                StatementKind::Function { name, parameters: parameters.collect(), body: value }
            }
            (_, Some(_), Some(name)) if !is_stage && text(2) == "=" => StatementKind::Let { name, value },
            _ => StatementKind::Evaluate(value),
        }
    }

    /// Whether a library was meant. `import sys` names none.
    fn is_use(&self) -> bool {
        let Some((first, rest)) = self.tokens.split_first() else { return false };
        let names_file = rest.iter().any(|token| token.is_quoted() || token.text == "mr");
        match first.text {
            "use" => rest.first().is_none_or(|second| second.text != "="),
            "import" | "include" | "require" => names_file,
            "from" => rest.iter().any(|token| token.text == "import"),
            _ => false,
        }
    }

    /// The token at this position, if it is a word.
    fn name(&self, position: usize) -> Option<Name> {
        let token = self.tokens.get(position).filter(|token| token.is_word() && token.text != "`")?;
        let span = Span::new(self.offset + token.start, self.offset + token.end());
        Some(Name::new(unquoted_name(token.text), span))
    }
}
