//! The operators on periods such as `days(30)`. Each becomes a call, or an operator on the period's count.

use super::binary;
use crate::data::{Time, Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::Expr;
use crate::expr::build::member;
use crate::functions::{PeriodUnit, ZONE_FIELD};
use crate::plan::expressions::function_call;
use crate::syntax::tree::Operator::{self, *};

/// The parts of an expression whose type is a period.
struct Period {
    unit: PeriodUnit,
    count: Expr,
    zone: Option<Expr>,
}

impl Period {
    fn of(value: &Expr) -> Option<Self> {
        let unit = PeriodUnit::of(&value.ty)?;
        let has_zone = matches!(&value.ty, Type::Record(fields) if fields.len() == 2);
        let zone = has_zone.then(|| member(value.clone(), ZONE_FIELD, &Type::Text));
        Some(Self { unit, count: member(value.clone(), unit.field(), &Type::Number), zone })
    }

    fn times(self, factor: Expr, span: Span) -> Result<Self> {
        Ok(Self { count: binary(Multiply, self.count, factor, span)?.fold_constants(), ..self })
    }

    fn negate(self, span: Span) -> Result<Self> {
        self.times(Expr::integer(-1, span), span)
    }

    fn into_expr(self, span: Span) -> Result<Expr> {
        function_call(self.unit.maker(), [self.count].into_iter().chain(self.zone).collect(), span)
    }

    fn add_to(self, time: Expr, span: Span) -> Result<Expr> {
        // As in a comparison with a time, text is read in ISO form.
        let time = if time.ty == Type::Text { time.convert_to(&Type::Auto) } else { time };
        let zone = self.zone.filter(|_| self.unit != PeriodUnit::Seconds);
        function_call(self.unit.adder(), [time, self.count].into_iter().chain(zone).collect(), span)
    }

    /// The length in seconds, which is what the difference of two times gives.
    fn seconds(self, span: Span) -> Result<Expr> {
        match self.unit {
            PeriodUnit::Seconds => Ok(self.count),
            PeriodUnit::Days if self.zone.is_none() => {
                Ok(self.times(Expr::integer(Time::SECONDS_PER_DAY, span), span)?.count)
            }
            _ => Err(Error::new("months, years, and days in a zone have no fixed length in seconds")
                .with_help(
                    "add each period to a time, as in `end > start + months(1) + days(2)`, or count with \
                 `months_between(start, end)`",
                )),
        }
    }
}

fn may_be_time(ty: &Type) -> bool {
    ty.time_kind().is_some() || matches!(ty, Type::Auto | Type::Text | Type::Null)
}

fn may_be_number(ty: &Type) -> bool {
    matches!(ty, Type::Number | Type::Float | Type::Auto)
}

/// Binds an operator that has a period on one side or on both. Gives `None` if the usual rules apply.
pub fn bind(operator: Operator, left: &Expr, right: &Expr, span: Span) -> Result<Option<Expr>> {
    let is_comparison = matches!(operator, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual);
    let is_division = matches!(operator, Divide | FloorDivide | Modulo);
    let takes_seconds = is_comparison || is_division || matches!(operator, Add | Subtract);
    // The binder writes `-x` as `0 - x`.
    let is_negation = operator == Subtract && left.as_constant() == Some(&Value::integer(0));
    let bound = match (operator, Period::of(left), Period::of(right)) {
        (Add, None, Some(period)) if may_be_time(&left.ty) => period.add_to(left.clone(), span),
        (Add, Some(period), None) if may_be_time(&right.ty) => period.add_to(right.clone(), span),
        (Subtract, None, Some(period)) if may_be_time(&left.ty) => {
            period.negate(span)?.add_to(left.clone(), span)
        }
        (_, None, Some(period)) if is_negation => period.negate(span)?.into_expr(span),
        (Multiply, Some(period), None) => period.times(right.clone(), span)?.into_expr(span),
        (Multiply, None, Some(period)) => period.times(left.clone(), span)?.into_expr(span),
        // Records of one type can always be compared.
        (_, Some(_), Some(_)) if is_comparison && left.ty == right.ty => return Ok(None),
        (_, Some(first), Some(second)) if takes_seconds => {
            let are_alike = first.unit == second.unit && first.zone.is_none() && second.zone.is_none();
            let (unit, first, second) = if are_alike {
                (first.unit, first.count, second.count)
            } else {
                (PeriodUnit::Seconds, first.seconds(span)?, second.seconds(span)?)
            };
            let count = binary(operator, first, second, span)?.fold_constants();
            if matches!(operator, Add | Subtract | Modulo) {
                Period { unit, count, zone: None }.into_expr(span)
            } else {
                Ok(count)
            }
        }
        // An `auto` from JSON may hold an equal record.
        (Equal | NotEqual, ..) if left.ty == Type::Auto || right.ty == Type::Auto => return Ok(None),
        (_, None, Some(period)) if takes_seconds && may_be_number(&left.ty) => {
            binary(operator, left.clone(), period.seconds(span)?, span)
        }
        (_, Some(period), None) if takes_seconds && may_be_number(&right.ty) => {
            binary(operator, period.seconds(span)?, right.clone(), span)
        }
        _ => return Ok(None),
    };
    bound.map(Some)
}
