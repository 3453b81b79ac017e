//! Puts holes into a statement in the place of its placeholders. The words of the skipped text still tell
//! something: which name the statement defines, and whether a stage changes the fields.

use super::extent::{BrokenPart, PartKind, starts_stage};
use super::tokens::{Token, lines};
use crate::error::Span;
use crate::syntax::RESERVED;
use crate::syntax::pairs::unquoted_name;
use crate::syntax::parts::Part;
use crate::syntax::tree::{Expr, ExprKind, Item, Name, SortKey, Stage, StageKind, Statement, StatementKind};

/// Adds a statement to those before it. `offset` is the position of the script in `source`.
pub fn add_with_holes(
    statements: &mut Vec<Statement>,
    mut statement: Statement,
    parts: &[BrokenPart],
    source: &str,
    offset: usize,
) {
    let script = &source[offset..];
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
    let head = parts.iter().rfind(|part| part.kind == PartKind::Head).map(skipped);
    if let (Some(head), StatementKind::Evaluate(value)) = (head, &statement.kind) {
        statement = Statement { span: head.extend(statement.span), kind: head.statement(value.clone()) };
        if let Some(previous) = statements.last_mut()
            && head.continue_definition(previous, &statement)
        {
            return;
        }
    }
    statements.push(statement);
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

    /// A broken `where` or `sort` changes no field, and a broken `set` only those that it names, unless it has
    /// swallowed another stage.
    fn stage(&self) -> StageKind {
        let is_next_stage = |token: &Token| token.text == "|" || starts_stage(token.text);
        let Some((first, rest)) = self.tokens.split_first() else { return StageKind::hole(self.span) };
        let value = Expr::hole(self.span);
        match first.text {
            _ if rest.iter().any(is_next_stage) => StageKind::hole(self.span),
            "where" | "take" => StageKind::Where(value),
            "sort" | "top" => StageKind::Sort(vec![SortKey { value, descending: false }]),
            "set" if let Some(items) = self.named_items() => StageKind::Set { items, per: Vec::new() },
            _ => StageKind::hole(self.span),
        }
    }

    /// The items of a stage, each with a hole as its value. It is `None` if the name of an item may have been lost.
    fn named_items(&self) -> Option<Vec<Item>> {
        let text = |position: usize| self.tokens.get(position).map_or("", |token| token.text);
        let mut items: Vec<Item> = Vec::new();
        let mut open_brackets = 0;
        for (position, &token) in self.tokens.iter().enumerate() {
            open_brackets += i32::from(token.is_opening_bracket()) - i32::from(token.is_closing_bracket());
            let is_before_equals = text(position + 2) == "=" && !matches!(text(position + 3), "=" | ">");
            let name = self.name(position + 1).filter(|_| is_before_equals);
            let starts_item = position == 0 || token.text == "," && open_brackets == 0;
            if starts_item && position + 1 < self.tokens.len() {
                let name = name?;
                items.retain(|item| item.name.as_ref().is_some_and(|earlier| earlier.text != name.text));
                items.push(Item { name: Some(name), value: Expr::hole(self.span) });
            } else if name.is_some() && !matches!(token.text, "if" | "and" | "or" | "not") {
                // Unless this `=` is meant to compare, a comma or a bracket is missing before the name.
                return None;
            }
        }
        (!items.is_empty()).then_some(items)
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
        let is_stage = starts_stage(text(0));
        let end_of_parameters =
            self.tokens.iter().take_while(|token| !matches!(token.text, ")" | "=")).count();
        let function = |name, start: usize, body| {
            let parameters = (start..end_of_parameters).filter_map(|position| self.name(position)).collect();
            StatementKind::Function { name, parameters, body }
        };
        match (text(0), self.name(0), self.name(1)) {
            _ if self.is_use() => {
                let alias = self.tokens.iter().position(|token| token.text == "as");
                let prefix = alias.and_then(|position| self.name(position + 1));
                StatementKind::Use { path: String::new(), span: self.span, prefix }
            }
            ("param", _, Some(name)) => StatementKind::Param { name, default: Some(hole) },
            ("let", _, Some(name)) if text(2) != "(" => StatementKind::Let { name, value },
            // These forms are `x = 1`, `def f(x)`, `f(x) = 1` and `var x = 1`.
            (_, Some(name), _) if text(1) == "=" && text(2) != "=" => StatementKind::Let { name, value },
            (first, Some(_), Some(name)) if first == "fn" || !is_stage && text(2) == "(" => {
                function(name, 2, value)
            }
            (_, Some(name), _)
                if text(1) == "("
                    && text(end_of_parameters + 1) == "="
                    && text(end_of_parameters + 2) != "=" =>
            {
                function(name, 1, value)
            }
            (_, Some(_), Some(name)) if !is_stage && text(2) == "=" => StatementKind::Let { name, value },
            _ => StatementKind::Evaluate(value),
        }
    }

    /// A line that lacks its `|` cuts a definition short, so that its uses would get the wrong fields. This joins
    /// such a line, which starts with this head, to the definition. It gives false for any other line.
    fn continue_definition(&self, definition: &mut Statement, line: &Statement) -> bool {
        let continues = self
            .tokens
            .first()
            .is_some_and(|first| starts_stage(first.text) || RESERVED.contains(&first.text));
        let (
            StatementKind::Let { value, .. } | StatementKind::Function { body: value, .. },
            StatementKind::Evaluate(rest),
            true,
        ) = (&mut definition.kind, &line.kind, continues)
        else {
            return false;
        };
        if !matches!(value.kind, ExprKind::Pipeline { .. } | ExprKind::Load(_) | ExprKind::Name(_)) {
            return false;
        }
        let mut stages =
            vec![Stage { kind: StageKind::hole(self.span), has_try: false, rejects: None, span: self.span }];
        if let ExprKind::Pipeline { stages: later, .. } = &rest.kind {
            stages.extend(later.iter().cloned());
        }
        let source = Box::new(value.clone());
        *value = Expr { span: source.span.to(line.span), kind: ExprKind::Pipeline { source, stages } };
        definition.span = definition.span.to(line.span);
        true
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
