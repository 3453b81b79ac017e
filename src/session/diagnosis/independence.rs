//! Decides whether an error of a probe is a mistake of its own, or may be a result of an earlier one.

use super::Code;
use super::doubts::GuessedTypes;
use super::trees::{has_hole, last_stage, mentions};
use crate::data::Value;
use crate::error::{Error, Span};
use crate::formats::ExtraColumn;
use crate::syntax::parts::{NameRole, Part};
use crate::syntax::tree::{Clause, Expr, ExprKind, Grouping, StageKind};

/// What is known about the rows that a probe gives to its stage or expression.
#[derive(Clone, Copy)]
pub enum Trust<'a> {
    /// The names of the fields are right, and so are the types that are not guessed.
    Names(&'a GuessedTypes),
    /// The rows are made up.
    Nothing,
}

impl Trust<'_> {
    pub fn without_types(self) -> Self {
        match self {
            Self::Names(_) => Self::Names(&GuessedTypes::All),
            Self::Nothing => self,
        }
    }

    /// `place` is where the error is in `region`. That is a call, if the error is in the body of a `fn`.
    pub fn allows(self, code: Code, error: &Error, tree: &mut Expr, region: Span, place: Span) -> bool {
        let guessed = match self {
            Self::Names(guessed) => guessed,
            Self::Nothing => &GuessedTypes::All,
        };
        match code {
            Code::UnknownFunction | Code::UnknownStage | Code::ArgumentCount | Code::Input => true,
            Code::UnknownField | Code::UnknownName => {
                matches!(self, Self::Names(_))
                    && !(*guessed == GuessedTypes::All && is_about_implicit_field(error))
            }
            _ => {
                let is_in_call = error.span != Some(place);
                !(is_in_call && *guessed != GuessedTypes::None)
                    && has_known_types(tree, region, place, guessed)
            }
        }
    }
}

/// Whether the error is about a name that can mean a field which no stage has listed.
fn is_about_implicit_field(error: &Error) -> bool {
    let metadata = ExtraColumn::NAMEABLE_BY_SCRIPT.map(|extra| extra.name());
    metadata
        .into_iter()
        .chain(["key", "value", "values"])
        .any(|name| error.message.ends_with(&format!("`{name}`")))
}

/// Whether nothing that the binder has looked at, for an error at `place`, depends on a hole or a guess.
fn has_known_types(tree: &mut Expr, region: Span, place: Span, guessed: &GuessedTypes) -> bool {
    // The expressions around the place, with the smallest last.
    let mut around = Vec::new();
    let mut is_label = false;
    tree.visit_parts(&mut |part, _| match part {
        Part::Expr(expr) if region.covers(expr.span) && expr.span.covers(place) => around.push(expr.clone()),
        Part::Name(name, NameRole::Label) => is_label |= name.span == place && place != region,
        _ => {}
    });
    let is_unknown = |expr: &mut Expr| has_hole(expr) || reads_guess(expr, guessed);
    let Some(mut smallest) = around.pop() else {
        // The error is about the whole stage, or about a word such as a format.
        return is_label || *guessed == GuessedTypes::None && !has_hole(tree);
    };
    // The type of a lambda's parameter, for example, comes from another argument of the call around it.
    let passes_types_down = |expr: &Expr| {
        !matches!(
            expr.kind,
            ExprKind::Binary(..)
                | ExprKind::Not(_)
                | ExprKind::If { .. }
                | ExprKind::Record(_)
                | ExprKind::Format(_)
        )
    };
    !is_unknown(&mut smallest)
        && !around.iter_mut().any(|expr| passes_types_down(expr) && is_unknown(expr))
        && !context_of_stage(tree, region, place).into_iter().any(is_unknown)
}

fn reads_guess(expr: &mut Expr, guessed: &GuessedTypes) -> bool {
    // A regex can choose fields.
    let is_regex = matches!(expr.kind, ExprKind::Literal(Value::Regex(_)));
    is_regex && *guessed != GuessedTypes::None || mentions(expr, |name| guessed.covers(name))
}

/// The parts of a stage that decide what is right at `place`.
fn context_of_stage(tree: &mut Expr, region: Span, place: Span) -> Vec<&mut Expr> {
    let Some(stage) = last_stage(tree).filter(|stage| stage.span == region) else { return Vec::new() };
    let (grouping, clauses) = match &mut stage.kind {
        StageKind::Reduce { grouping, clauses, .. } => (Some(grouping), &mut clauses[..]),
        StageKind::SingleAggregate { grouping, .. } | StageKind::Pivot { grouping, .. } => {
            (Some(grouping), &mut [][..])
        }
        StageKind::Emit { clauses, .. } => (None, &mut clauses[..]),
        StageKind::Own { arguments, .. } => return arguments.iter_mut().collect(),
        StageKind::Set { items, per } if per.iter().any(|key| key.value.span == place) => {
            return items.iter_mut().map(|item| &mut item.value).collect();
        }
        StageKind::Scan { items, frames, .. } => {
            let items = items.iter_mut().zip(frames).filter(|(_, frame)| frame.is_some());
            return items.map(|(item, _)| &mut item.value).collect();
        }
        _ => return Vec::new(),
    };
    let mut context = Vec::new();
    if let Some(Grouping::By(keys)) = grouping {
        context.extend(keys.iter_mut().map(|key| &mut key.value));
    }
    for clause in clauses {
        if let Clause::For { list, .. } = clause {
            context.push(list);
        }
    }
    context
}
