//! The types of operators, branches, lists and records.

mod periods;

use std::sync::Arc;

use super::ExprBinder;
use super::aggregates::Mode;
use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::{Expr, Operation};
use crate::functions::FunctionProperty;
use crate::plan::lineage::{Columns, Lineage};
use crate::syntax::tree::{Name, Operator};
use crate::wording::closest_name;

impl ExprBinder<'_, '_> {
    /// As [`binary`], for operands that may be fields. Two `auto`s are added as numbers, unless the input
    /// shows that they are lists. That must be known now, because it decides the type of the result.
    pub fn binary(&self, operator: Operator, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        if operator != Operator::Add || left.ty != Type::Auto || right.ty != Type::Auto {
            return binary(operator, left, right, span);
        }
        let keys: Vec<_> =
            self.group.iter().flat_map(|group| &group.keys).map(|key| key.value.clone()).collect();
        let columns = match &self.group {
            Some(group) if self.is_per_group() => Columns::Group(&self.rows.node, &keys, &group.calls),
            _ => Columns::Of(&self.rows.node),
        };
        let mut lineage = Lineage::new(&self.binder.planner.subplans);
        // In `set … per` and `scan`, the list of a fold is not among these columns.
        if self.group.as_ref().is_none_or(|group| group.mode == Mode::Reduce) {
            let lists =
                self.lists.iter().take(self.variables).skip(self.variables_outside_aggregate.unwrap_or(0));
            for (level, list) in lists.enumerate() {
                lineage.bind_variable(level, list, columns);
            }
        }
        let catalog = &*self.binder.planner.catalog;
        if lineage.is_list(&left, columns, catalog)? || lineage.is_list(&right, columns, catalog)? {
            return binary(operator, left.convert_to(&Type::list_of(Type::Auto)), right, span);
        }
        binary(operator, left, right, span)
    }
}

/// Checks the types of an operator's operands, and converts them where needed.
pub fn binary(operator: Operator, left: Expr, right: Expr, span: Span) -> Result<Expr> {
    use Operator::*;
    if let Some(bound) = periods::bind(operator, &left, &right, span)? {
        return Ok(bound);
    }
    let (operation, operands, ty) = match operator {
        And => (Operation::And, vec![condition(left)?, condition(right)?], Type::Bool),
        Or => (Operation::Or, vec![condition(left)?, condition(right)?], Type::Bool),
        Coalesce => {
            let ty = common_type(&left.ty, &right.ty, "the two sides of `??`")?;
            (Operation::Coalesce, vec![left.convert_to(&ty), right.convert_to(&ty)], ty)
        }
        Matches if right.ty != Type::Regex => {
            return Err(Error::new(format!("`~` needs a regex on its right, not {}", right.ty)).with_help(
                "write it between slashes, as in `line ~ /error/`, or use `contains(line, \"error\")`",
            ));
        }
        Matches => {
            let text = require_type(left, &Type::Text, "the left side of `~`")?;
            (Operation::Matches, vec![text, right], Type::Bool)
        }
        In => {
            let item = right.ty.item().ok_or_else(|| {
                Error::new(format!("`in` needs a list on its right, not {}", right.ty))
                    .with_help("to search text, write `contains(text, part)`")
            })?;
            let (wanted, item) = comparison_types(&left.ty, &item)?;
            let sides = vec![left.convert_to(&wanted), right.convert_to(&Type::list_of(item))];
            (Operation::In(Arc::default()), sides, Type::Bool)
        }
        Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => {
            let (mut left_type, mut right_type) = comparison_types(&left.ty, &right.ty)?;
            // `start + days(1)` may be an `auto`, but it is a time, however the other side is written.
            let is_time = |side: &Expr| matches!(side.operation, Operation::Call(function) if function.has(FunctionProperty::MovesTime));
            if (is_time(&left) || is_time(&right)) && [&left_type, &right_type].contains(&&Type::Auto) {
                (left_type, right_type) = (Type::Time, Type::Time);
            }
            let sides = vec![left.convert_to(&left_type), right.convert_to(&right_type)];
            (Operation::Compare(operator), sides, Type::Bool)
        }
        Add | Subtract | Multiply | Divide | FloorDivide | Modulo => {
            let (left_type, right_type, ty) = arithmetic_types(operator, &left.ty, &right.ty)?;
            let sides = vec![left.convert_to(&left_type), right.convert_to(&right_type)];
            (Operation::Arithmetic(operator), sides, ty)
        }
    };
    Ok(Expr::new(operation, operands, ty, span))
}

/// The types that the two sides of a comparison are converted to.
fn comparison_types(left: &Type, right: &Type) -> Result<(Type, Type)> {
    match (left, right) {
        (Type::Auto, Type::Text) | (Type::Text, Type::Auto) => Ok((left.clone(), right.clone())),
        // Text may have a time of day or an offset, which a date cannot hold.
        (time, Type::Text | Type::Auto) | (Type::Text | Type::Auto, time) if time.time_kind().is_some() => {
            Ok((Type::Time, Type::Time))
        }
        _ => match left.common(right) {
            Some(common) => Ok((common.clone(), common)),
            None => Err(Error::new(format!("cannot compare {left} with {right}"))
                .with_help(conversion_help(left, right))),
        },
    }
}

/// The types of an arithmetic operator's operands and result.
fn arithmetic_types(operator: Operator, left: &Type, right: &Type) -> Result<(Type, Type, Type)> {
    use Type::{Auto, Date, DateTime, Float, List, Null, Number, Time};
    Ok(match (operator, left, right) {
        (Operator::Subtract, Auto, Auto) => (Auto, Auto, Number),
        (Operator::Subtract, Date | DateTime | Time | Auto, Date | DateTime | Time | Auto) => {
            (Time, Time, Number)
        }
        (Operator::Add | Operator::Subtract, Time, Number | Float | Auto | Null) => (Time, Number, Time),
        (Operator::Add | Operator::Subtract, Date | DateTime, Number | Float | Auto | Null) => {
            (DateTime, Number, DateTime)
        }
        (Operator::Add, Number | Float | Auto, Time) => (Number, Time, Time),
        (Operator::Add, Number | Float | Auto, Date | DateTime) => (Number, DateTime, DateTime),
        (Operator::Add, List(_), _) | (Operator::Add, _, List(_))
            if let (Some(left), Some(right)) = (left.item(), right.item()) =>
        {
            let list = Type::list_of(common_item_type(&left, &right));
            (list.clone(), list.clone(), list)
        }
        (_, Number | Auto | Null, Number | Auto | Null) => {
            (Number, Number, if operator == Operator::Divide { Float } else { Number })
        }
        (_, Number | Auto | Null | Float, Number | Auto | Null | Float) => (Float, Float, Float),
        _ => {
            let help = match (operator, left, right) {
                (Operator::Add, Type::Text, _) | (Operator::Add, _, Type::Text) => {
                    "to join text, write `f\"{a}{b}\"` or `concat(a, b)`; to add, write `number(x)`"
                }
                (Operator::Modulo, Type::Text, _) => {
                    "for Hadoop's part number of a text, write `hash(x) % n`"
                }
                _ => conversion_help(left, right),
            };
            return Err(
                Error::new(format!("`{}` cannot take {left} and {right}", operator.symbol())).with_help(help)
            );
        }
    })
}

fn conversion_help(left: &Type, right: &Type) -> &'static str {
    match (left, right) {
        (Type::Text, _) | (_, Type::Text) => "convert one side, with `number(x)` or `text(x)`",
        (Type::Bool, _) | (_, Type::Bool) => "to use a condition as a number, write `if c then 1 else 0`",
        (Type::List(_), _) | (_, Type::List(_)) => {
            "take an item with `xs[0]`, add the items with `xs.sum()`, or test with `x in xs`"
        }
        _ => "convert one side, so that both have the same type",
    }
}

/// The type that two values are converted to if either of them may be the result. `what` names them in the
/// error.
pub fn common_type(left: &Type, right: &Type, what: &str) -> Result<Type> {
    left.common(right).ok_or_else(|| {
        Error::new(format!("{what} must have the same type, but one is {left} and the other is {right}"))
            .with_help(conversion_help(left, right))
    })
}

/// The type for items of one list, which may have different types. Converting to it loses nothing.
fn common_item_type(left: &Type, right: &Type) -> Type {
    match (left, right) {
        _ if left == right => left.clone(),
        (Type::Null, known) | (known, Type::Null) => known.clone(),
        (Type::Number, Type::Float) | (Type::Float, Type::Number) => Type::Float,
        _ if left.time_kind().is_some() && right.time_kind().is_some() => {
            left.common(right).unwrap_or(Type::Time)
        }
        (Type::List(left), Type::List(right)) => Type::list_of(common_item_type(left, right)),
        (Type::Record(left), Type::Record(right)) => {
            let mut fields = left.clone();
            for (name, ty) in right {
                match fields.iter_mut().find(|(other, _)| other == name) {
                    Some((_, known)) => *known = common_item_type(known, ty),
                    None => fields.push((name.clone(), ty.clone())),
                }
            }
            Type::Record(fields)
        }
        _ => Type::Auto,
    }
}

/// Converts a value to a type, or fails if it cannot have that type.
pub fn require_type(value: Expr, ty: &Type, what: &str) -> Result<Expr> {
    if value.ty.common(ty).as_ref() == Some(ty) {
        return Ok(value.convert_to(ty));
    }
    Err(Error::new(format!("{what} must be {ty}, not {}", value.ty))
        .at(value.span)
        .with_help(conversion_help(&value.ty, ty)))
}

pub fn condition(value: Expr) -> Result<Expr> {
    let help = if value.ty == Type::Regex {
        "say what to search, as in `line ~ /…/`"
    } else {
        "compare it with something, as in `x > 0`, `x == \"a\"` or `x != null`"
    };
    require_type(value, &Type::Bool, "a condition").map_err(|error| error.with_help(help))
}

/// Builds an `if`. The operands are pairs of a condition and a result, and then the result for `else`.
pub fn branches(operands: Vec<Expr>, span: Span) -> Result<Expr> {
    let last = operands.len() - 1;
    let is_result = |position: usize| position % 2 == 1 || position == last;
    let mut results = operands.iter().enumerate().filter(|(position, _)| is_result(*position));
    let ty = results.try_fold(Type::Null, |ty, (_, result)| {
        common_type(&ty, &result.ty, "the branches").map_err(|error| error.at(result.span))
    })?;
    let convert = |(position, operand): (usize, Expr)| {
        if is_result(position) { Ok(operand.convert_to(&ty)) } else { condition(operand) }
    };
    let operands = operands.into_iter().enumerate().map(convert).collect::<Result<_>>()?;
    Ok(Expr::new(Operation::If, operands, ty, span))
}

pub fn list(items: Vec<Expr>, span: Span) -> Expr {
    let item = items.iter().fold(Type::Null, |ty, item| common_item_type(&ty, &item.ty));
    if items.is_empty() {
        return Expr::constant(Value::list([]), Type::list_of(item), span);
    }
    let items = items.into_iter().map(|value| value.convert_to(&item)).collect();
    Expr::new(Operation::List, items, Type::list_of(item), span)
}

pub fn record<'a>(names: impl Iterator<Item = &'a Name>, values: Vec<Expr>, span: Span) -> Result<Expr> {
    let mut fields: Vec<(String, Type)> = Vec::new();
    for (name, value) in names.zip(&values) {
        if fields.iter().any(|(other, _)| *other == name.text) {
            return Err(Error::new(format!("the record has two fields named `{}`", name.text))
                .at(name.span)
                .with_help("rename or remove one"));
        }
        fields.push((name.text.clone(), value.ty.clone()));
    }
    let names = fields.iter().map(|(name, _)| name.as_str().into()).collect();
    Ok(Expr::new(Operation::Record(names), values, Type::Record(fields), span))
}

pub fn index(subject: Expr, index: Expr, span: Span) -> Result<Expr> {
    let name = if index.ty == Type::Text { index.as_constant().map(Value::to_string) } else { None };
    let (subject, index, ty) = match (subject.ty.clone(), name) {
        (Type::Record(fields), Some(name)) => {
            let Some((_, ty)) = fields.iter().find(|(other, _)| *other == name) else {
                let names: Vec<_> = fields.iter().map(|(name, _)| name.as_str()).collect();
                let help = match closest_name(&name, names.iter().copied()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("its fields are: {}", names.join(", ")),
                };
                return Err(Error::new(format!("the record has no field `{name}`"))
                    .at(index.span)
                    .with_help(help));
            };
            (subject, index, ty.clone())
        }
        (Type::Record(fields), None) => {
            let ty = fields.iter().fold(Type::Null, |ty, (_, field)| common_item_type(&ty, field));
            let same_types = Type::Record(fields.into_iter().map(|(name, _)| (name, ty.clone())).collect());
            (subject.convert_to(&same_types), require_type(index, &Type::Text, "a record's index")?, ty)
        }
        (ty @ (Type::Auto | Type::Null), _) => (subject, index, ty),
        (Type::List(item), None) => (subject, require_type(index, &Type::Number, "an index")?, *item),
        (Type::Text, None) => (subject, require_type(index, &Type::Number, "an index")?, Type::Text),
        (ty, Some(name)) => {
            return Err(Error::new(format!("{ty} has no field `{name}`"))
                .with_help(format!("if it is a function, it needs brackets: `.{name}()`")));
        }
        (ty, None) => {
            return Err(Error::new(format!("{ty} has no items"))
                .with_help("only lists, text and records can be indexed"));
        }
    };
    Ok(Expr::new(Operation::Index, vec![subject, index], ty, span))
}

pub fn slice(mut operands: Vec<Expr>, span: Span) -> Result<Expr> {
    let ty = operands[0].ty.clone();
    if ty.item().is_none() && ty != Type::Text {
        return Err(Error::new(format!("{ty} cannot be sliced"))
            .with_help("for its digits or letters, write `text(x)[a..b]`"));
    }
    for bound in operands.split_off(1) {
        operands.push(require_type(bound, &Type::Number, "the end of a slice")?);
    }
    Ok(Expr::new(Operation::Slice, operands, ty, span))
}
