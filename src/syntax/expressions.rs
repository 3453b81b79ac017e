//! Builds expressions. The grammar gives a flat list of operators and terms, and this applies the precedence.

use std::iter::Peekable;

use super::operators::{Precedence, read_operator};
use super::pairs::{Builder, Children, Pair, Pairs, Rule, unexpected_tree};
use super::tree::{Arm, Expr, ExprKind, Name};
use crate::error::{Error, Result};

impl Builder {
    pub fn expr(self, pair: &Pair) -> Result<Expr> {
        let parts = pair.clone().into_inner();
        let operators =
            parts.clone().filter(|part| !matches!(part.as_rule(), Rule::term | Rule::pair_term)).count();
        self.nested(pair, operators)?.operation(&mut parts.peekable(), Precedence::Choice)
    }

    /// The first expression among the children of `parent`.
    pub fn expr_in(self, parent: &Pair) -> Result<Expr> {
        self.expr(&parent.one(Rule::expr)?)
    }

    pub fn optional_expr(self, parent: &Pair, index: usize) -> Result<Option<Expr>> {
        parent.all(Rule::expr).nth(index).map(|pair| self.expr(&pair)).transpose()
    }

    pub fn exprs(self, parent: &Pair) -> Result<Vec<Expr>> {
        parent.all(Rule::expr).map(|pair| self.expr(&pair)).collect()
    }

    /// The expression in round brackets, with a span that includes the brackets.
    pub fn group(self, pair: &Pair) -> Result<Expr> {
        Ok(Expr { span: self.span(pair), ..self.pipeline(&pair.one(Rule::pipeline)?)? })
    }

    /// Reads operands for as long as the operators between them have a higher precedence than `minimum`.
    fn operation(self, parts: &mut Peekable<Pairs>, minimum: Precedence) -> Result<Expr> {
        let mut left = self.operand(parts, minimum)?;
        let mut previous = None;
        while let Some(token) =
            parts.next_if(|token| matches!(read_operator(token.as_str()), (_, next) if next > minimum))
        {
            let (operator, precedence) = read_operator(token.as_str());
            if precedence == Precedence::Comparison && previous == Some(precedence) {
                return Err(Error::new("comparisons cannot be chained")
                    .at(self.span(&token))
                    .with_help("join them with `and`, as in `1 < x and x < 5`"));
            }
            previous = Some(precedence);
            let right = self.operation(parts, precedence)?;
            let span = left.span.to(right.span);
            left = Expr { kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), span };
            if token.as_str().starts_with("not") {
                left = Expr { kind: ExprKind::Not(Box::new(left)), span };
            }
        }
        Ok(left)
    }

    fn operand(self, parts: &mut Peekable<Pairs>, minimum: Precedence) -> Result<Expr> {
        let pair = parts.next().ok_or_else(unexpected_tree)?;
        let precedence = match pair.as_rule() {
            Rule::minus => Precedence::Sign,
            Rule::kw_not => Precedence::Not.max(minimum),
            Rule::choice | Rule::local => Precedence::Choice,
            _ => return self.term(&pair),
        };
        let rest = Box::new(self.operation(parts, precedence)?);
        let span = self.span(&pair).to(rest.span);
        let kind = match pair.as_rule() {
            Rule::minus => ExprKind::Negate(rest),
            Rule::kw_not => ExprKind::Not(rest),
            Rule::local => return self.local(&pair, *rest),
            _ => ExprKind::If {
                condition: Box::new(self.expr_in(&pair)?),
                then: Box::new(self.expr(&pair.nth(Rule::expr, 1)?)?),
                otherwise: rest,
            },
        };
        Ok(Expr { kind, span })
    }

    pub fn term(self, pair: &Pair) -> Result<Expr> {
        let mut parts = pair.clone().into_inner();
        let primary = parts.next().ok_or_else(unexpected_tree)?;
        let inner = self.nested(pair, parts.len())?;
        parts.try_fold(inner.primary(&primary)?, |subject, suffix| {
            let span = subject.span.to(self.span(&suffix));
            Ok(Expr { kind: inner.suffix(Box::new(subject), &suffix)?, span })
        })
    }

    fn suffix(self, subject: Box<Expr>, pair: &Pair) -> Result<ExprKind> {
        if let Some(name) = pair.find(Rule::any_name) {
            let name = self.name(&name);
            return Ok(match pair.find(Rule::arguments) {
                Some(arguments) => ExprKind::Method { subject, name, arguments: self.arguments(&arguments)? },
                None => ExprKind::Member(subject, name),
            });
        }
        Ok(match pair.find(Rule::range) {
            Some(range) => ExprKind::Slice {
                subject,
                start: self.optional_expr(pair, 0)?.map(Box::new),
                end: self.optional_expr(&range, 0)?.map(Box::new),
            },
            None => ExprKind::Index(subject, Box::new(self.expr_in(pair)?)),
        })
    }

    fn primary(self, pair: &Pair) -> Result<Expr> {
        let kind = match pair.as_rule() {
            Rule::group => return self.group(pair),
            Rule::tuple => return self.tuple(pair),
            Rule::attempt => {
                ExprKind::Try(Box::new(self.pipeline(&pair.one(Rule::group)?.one(Rule::pipeline)?)?))
            }
            Rule::list => ExprKind::List(self.exprs(pair)?),
            Rule::record => ExprKind::Record(
                pair.all(Rule::entry).map(|entry| self.entry(&entry)).collect::<Result<_>>()?,
            ),
            Rule::matching => ExprKind::Match {
                subject: Box::new(self.expr_in(pair)?),
                arms: pair.all(Rule::arm).map(|arm| self.arm(&arm)).collect::<Result<_>>()?,
            },
            Rule::call => {
                let name = self.name(&pair.one(Rule::name)?);
                match pair.find(Rule::arguments) {
                    Some(arguments) => ExprKind::Call { name, arguments: self.arguments(&arguments)? },
                    None => ExprKind::Name(name),
                }
            }
            Rule::format => ExprKind::Format(self.format(pair)?),
            _ => ExprKind::Literal(self.literal(pair)?),
        };
        Ok(Expr { kind, span: self.span(pair) })
    }

    fn entry(self, pair: &Pair) -> Result<(Name, Expr)> {
        let key = pair.clone().into_inner().next().ok_or_else(unexpected_tree)?;
        let name = match key.as_rule() {
            Rule::any_name => self.name(&key),
            _ => Name::new(self.literal(&key)?.to_string(), self.span(&key)),
        };
        Ok((name, self.expr_in(pair)?))
    }

    fn arm(self, pair: &Pair) -> Result<Arm> {
        Ok(Arm { patterns: self.exprs(&pair.one(Rule::cases)?)?, result: self.expr_in(pair)? })
    }

    pub fn arguments(self, pair: &Pair) -> Result<Vec<Expr>> {
        pair.all(Rule::argument).map(|argument| self.argument(&argument)).collect()
    }

    fn argument(self, pair: &Pair) -> Result<Expr> {
        let body = self.expr_in(pair)?;
        let Some(lambda) = pair.find(Rule::lambda) else { return Ok(body) };
        let kind = ExprKind::Lambda { parameters: self.names(&lambda), body: Box::new(body) };
        Ok(Expr { kind, span: self.span(pair) })
    }
}
