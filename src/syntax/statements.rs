//! Builds statements, pipelines and their sources.

use super::MAX_STAGES;
use super::pairs::{Builder, Children, Pair, Pairs, Rule, unexpected_tree};
use super::tree::{Expr, ExprKind, Load, Location, Name, Statement, StatementKind};
use crate::data::Value;
use crate::error::{Error, Result};

impl Builder {
    pub fn statements(self, mut pairs: Pairs) -> Result<Vec<Statement>> {
        let script = pairs.next().ok_or_else(unexpected_tree)?;
        script.all(Rule::statement).flat_map(Pair::into_inner).map(|pair| self.statement(&pair)).collect()
    }

    pub fn statement(self, pair: &Pair) -> Result<Statement> {
        let name = || pair.one(Rule::name).map(|name| self.name(&name));
        let kind = match pair.as_rule() {
            Rule::import => {
                let path = pair.one(Rule::string).or_else(|_| pair.one(Rule::raw_string))?;
                let (text, span) = (self.literal(&path)?, self.span(&path));
                refuse_escaped_path(&Expr { kind: ExprKind::Literal(text.clone()), span })?;
                let prefix = pair.find(Rule::alias).and_then(|alias| self.optional_name(&alias));
                StatementKind::Use { path: text.to_string(), span, prefix }
            }
            Rule::binding => {
                StatementKind::Let { name: name()?, value: self.pipeline(&pair.one(Rule::pipeline)?)? }
            }
            Rule::parameter => StatementKind::Param { name: name()?, default: self.optional_expr(pair, 0)? },
            Rule::function => StatementKind::Function {
                name: name()?,
                parameters: self.names(&pair.one(Rule::parameters)?),
                body: pair
                    .find(Rule::pipeline)
                    .map_or_else(|| self.expr_in(pair), |body| self.pipeline(&body))?,
            },
            _ => StatementKind::Evaluate(self.pipeline(pair)?),
        };
        Ok(Statement { kind, span: self.span(pair) })
    }

    /// A pipeline with no stages is just its source.
    pub fn pipeline(self, pair: &Pair) -> Result<Expr> {
        if let Some(extra) = pair.all(Rule::stage).nth(MAX_STAGES) {
            return Err(Error::new(format!("this pipeline has more than {MAX_STAGES} stages"))
                .at(self.span(&extra))
                .with_help("to run the same stages many times, use `repeat`"));
        }
        let inner = self.nested(pair, pair.all(Rule::stage).count() + pair.all(Rule::local).count())?;
        let mut result = inner.source(pair)?;
        let stages = pair.all(Rule::stage).map(|stage| inner.stage(&stage)).collect::<Result<Vec<_>>>()?;
        if let Some(last) = stages.last() {
            let span = result.span.to(last.span);
            result = Expr { kind: ExprKind::Pipeline { source: Box::new(result), stages }, span };
        }
        let locals: Vec<_> = pair.all(Rule::local).collect();
        locals.iter().rev().try_fold(result, |body, local| inner.local(local, body))
    }

    /// A local `let`, with the expression that can use its name.
    pub fn local(self, pair: &Pair, body: Expr) -> Result<Expr> {
        let name = self.name(&pair.one(Rule::name)?);
        let value = Box::new(self.pipeline(&pair.one(Rule::pipeline)?)?);
        let span = self.span(pair).to(body.span);
        Ok(Expr { kind: ExprKind::Let { name, value, body: Box::new(body) }, span })
    }

    /// The `load` or the expression among the children of `parent`.
    pub fn source(self, parent: &Pair) -> Result<Expr> {
        let Some(pair) = parent.find(Rule::load) else {
            return self.expr(&parent.one(Rule::pair_expr).or_else(|_| parent.one(Rule::expr))?);
        };
        let load = Load {
            location: self.location(&pair)?,
            has_try: pair.has(Rule::kw_try),
            rejects: self.rejects(&pair)?,
        };
        Ok(Expr { kind: ExprKind::Load(Box::new(load)), span: self.span(&pair) })
    }

    pub fn location(self, parent: &Pair) -> Result<Location> {
        let pair = parent.one(Rule::location)?;
        let path = self.expr_in(&pair)?;
        refuse_escaped_path(&path)?;
        Ok(Location { path, format: self.optional_name(&pair), options: self.options(&pair)? })
    }

    pub fn options(self, parent: &Pair) -> Result<Vec<(Name, Expr)>> {
        let Some(pair) = parent.find(Rule::options) else { return Ok(Vec::new()) };
        pair.all(Rule::option)
            .map(|option| Ok((self.name(&option.one(Rule::any_name)?), self.expr_in(&option)?)))
            .collect()
    }
}

/// Refuses a path such as `"C:\temp\new"`. It is a valid string, but `\t` and `\n` are a tab and a line
/// break.
fn refuse_escaped_path(path: &Expr) -> Result<()> {
    match &path.kind {
        ExprKind::List(parts) | ExprKind::Format(parts) => parts.iter().try_for_each(refuse_escaped_path),
        ExprKind::Literal(Value::Text(text, _)) if text.contains(['\t', '\n', '\r', '\0']) => {
            Err(Error::new("a backslash in this path means a control character, such as a tab")
                .at(path.span)
                .with_help(
                    r"write the path with `/`, or in single quotes, which keep backslashes: 'C:\temp'",
                ))
        }
        _ => Ok(()),
    }
}
