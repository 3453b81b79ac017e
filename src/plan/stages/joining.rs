//! Binds every kind of `join`.

use super::uniting::FieldPair;
use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::build::join_key;
use crate::expr::{Expr, Operation};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{binary, common_type};
use crate::plan::rows::{NamedExpr, PartialPlan};
use crate::plan::{Action, Field, Inequality, Join, MAX_INEQUALITIES};
use crate::syntax::tree::{self, ExprKind, JoinKind, Operator, StageKind};

/// One condition of a join: a value from each side, which must be equal.
struct KeyPair {
    left: Expr,
    right: Expr,
    /// Whether it was written as `on k`, so that the result has only one field `k`.
    is_shared: bool,
}

/// All that stands after `on`.
#[derive(Default)]
struct Conditions {
    pairs: Vec<KeyPair>,
    inequalities: Vec<Inequality>,
}

impl Binder<'_> {
    pub fn join(
        &mut self,
        mut left: PartialPlan,
        kind: JoinKind,
        is_asof: bool,
        source: &tree::Expr,
        on: &[tree::Expr],
        options: &[(tree::Name, tree::Expr)],
    ) -> BindResult<PartialPlan> {
        let is_reduce_side = self.asks_for_reduce_side(kind, options)?;
        let mut right = self.bind_rows(source, &self.names.clone())?;
        right.refuse_partition("join")?;
        if kind == JoinKind::Full {
            // A right row that matches nothing would have no part.
            left.refuse_partition("full join")?;
        }
        let only_filters = matches!(kind, JoinKind::Semi | JoinKind::Anti);
        let mut conditions = Conditions::default();
        for test in on {
            self.add_conditions(&left, &right, test, &mut conditions)?;
        }
        let Conditions { mut pairs, inequalities } = conditions;
        if is_asof {
            check_asof(kind, &inequalities)?;
        }
        if on.is_empty() && only_filters {
            for FieldPair { left, right, .. } in self.match_fields(&left, &right, "a join without `on`")? {
                pairs.push(KeyPair { left, right, is_shared: false });
            }
        } else if on.is_empty() != (kind == JoinKind::Cross) {
            return Err(Error::new("a `cross join` takes no `on`, and other joins need one")
                .with_help("write `on id` for a field that both sides have, or `on left_id == right_id`")
                .into());
        }
        let mut join = Join {
            is_reduce_side,
            inequalities,
            is_asof,
            ..Join::new(kind, Vec::new(), Vec::new(), on.is_empty())
        };
        for pair in &pairs {
            let ty = common_type(&pair.left.ty, &pair.right.ty, "the keys of a join")
                .map_err(|error| error.at(pair.left.span))?;
            let by_text = matches!(ty, Type::Auto | Type::Text)
                && [&pair.left, &pair.right].iter().any(|key| key.ty == Type::Auto);
            for (keys, key) in [(&mut join.left_keys, &pair.left), (&mut join.right_keys, &pair.right)] {
                let key = key.clone().convert_to(&ty);
                keys.push(if by_text { join_key(key) } else { key });
            }
        }
        if only_filters {
            return Ok(self.add_job_node(left, Action::Join(join)).add_input(right));
        }

        // A JSON key that is not in the sample could have the same name as a field on the other side.
        self.needs_all_json_keys |= left.has_sampled_fields || right.has_sampled_fields;
        let width = left.fields().len();
        // The right side's columns come after the left side's, so their origins move too.
        let mut fields = left.pass_through_job();
        for field in right.pass_through_job() {
            fields.push(Field { origin_column: field.origin_column.map(|origin| width + origin), ..field });
        }
        let joined = self.add_node(left, Action::Join(join), fields).add_input(right);
        let outputs = self.joined_fields(&joined, width, kind, &pairs)?;
        Ok(self.project(joined, outputs)?)
    }

    /// Whether a stage can have a partitioner. A join can only if it asks for a shuffle.
    pub fn is_shuffle(&mut self, stage: &StageKind) -> bool {
        match stage {
            // A wrong option is reported when the join is bound.
            StageKind::Join { kind, options, .. } => {
                self.asks_for_reduce_side(*kind, options).unwrap_or(true)
            }
            _ => stage.is_shuffle(),
        }
    }

    fn asks_for_reduce_side(
        &mut self,
        kind: JoinKind,
        options: &[(tree::Name, tree::Expr)],
    ) -> BindResult<bool> {
        let mut is_reduce_side = false;
        for (name, value) in options {
            let Value::Bool(flag) = self.constant_value(value, "an option of `join`")? else {
                return Err(unknown_option(value.span).into());
            };
            if name.text != "reduce_side" {
                return Err(unknown_option(name.span).into());
            }
            is_reduce_side = flag;
        }
        if is_reduce_side && kind == JoinKind::Cross {
            return Err(Error::new("a `cross join` has no key to shuffle by")
                .with_help("remove `reduce_side`")
                .into());
        }
        Ok(is_reduce_side)
    }

    /// Binds a condition after `on`, and adds each comparison or name in it.
    fn add_conditions(
        &mut self,
        left: &PartialPlan,
        right: &PartialPlan,
        test: &tree::Expr,
        conditions: &mut Conditions,
    ) -> BindResult<()> {
        let names = self.names.clone();
        let (argument, caller) = names.as_written(test);
        // An argument such as `lower(city)` is no condition. It is a key, which each side computes.
        let is_key =
            matches!(&test.kind, ExprKind::Name(name) if names.is_row_argument(name)) && !is_test(argument);
        if !std::ptr::eq(argument, test) && !is_key {
            return self
                .with_names(caller, |binder| binder.add_conditions(left, right, argument, conditions));
        }
        left.refuse_quoted_name(test)?;
        match &test.kind {
            ExprKind::Binary(Operator::And, first, second) => {
                self.add_conditions(left, right, first, conditions)?;
                self.add_conditions(left, right, second, conditions)?;
            }
            ExprKind::Name(_) => {
                let (left, right, _) = self.bind_sides(left, right, test, test)?;
                if is_key && left.ty == Type::Bool && left.as_field().is_none() {
                    return Err(unsupported_test(argument.span).into());
                }
                conditions.pairs.push(KeyPair { left, right, is_shared: true });
            }
            ExprKind::Binary(Operator::Equal, first, second) => {
                let (left, right, _) = self.bind_sides(left, right, first, second)?;
                conditions.pairs.push(KeyPair { left, right, is_shared: false });
            }
            ExprKind::Binary(operator, first, second)
                if let Some(mirrored) = Inequality::mirrored(*operator) =>
            {
                if conditions.inequalities.len() == MAX_INEQUALITIES {
                    let message = format!("a join can have at most {MAX_INEQUALITIES} tests with `<` or `>`");
                    let help = "put the others in a `where` after the join";
                    return Err(Error::new(message).at(test.span).with_help(help).into());
                }
                let (left_bound, right_bound, is_swapped) = self.bind_sides(left, right, first, second)?;
                let operator = if is_swapped { mirrored } else { *operator };
                let compared = binary(operator, left_bound, right_bound, test.span)
                    .map_err(|error| error.at(test.span))?;
                // Under `try`, `where` checks each pair of values. A join never makes the pairs, so it checks the columns.
                let has_try = std::mem::take(&mut self.has_try);
                let mut bounds = self.expr_binder(left).check_order(compared).operands;
                self.has_try = has_try;
                conditions.inequalities.push(Inequality {
                    left: bounds.remove(0),
                    operator,
                    right: bounds.remove(0),
                });
            }
            _ => return Err(unsupported_test(test.span).into()),
        }
        Ok(())
    }

    /// Binds the operands of a comparison, and gives that of the left rows first. They are swapped if only that
    /// fits their names, and the flag says so.
    fn bind_sides(
        &mut self,
        left: &PartialPlan,
        right: &PartialPlan,
        first: &tree::Expr,
        second: &tree::Expr,
    ) -> BindResult<(Expr, Expr, bool)> {
        left.refuse_quoted_name(first)?;
        right.refuse_quoted_name(second)?;
        let mut bind = |rows, value, side: &str| {
            let bound = self.value(rows, value);
            bound.map_err(|failure| {
                failure.map_error(|error| error.within(format_args!("on the join's {side} side")))
            })
        };
        let mut failure = match bind(left, first, "left") {
            Ok(left_value) => match bind(right, second, "right") {
                Ok(right_value) => return Ok((left_value, right_value, false)),
                Err(failure) => failure,
            },
            Err(failure) => failure,
        };
        if let Ok(right_value) = bind(right, first, "right")
            && let Ok(left_value) = bind(left, second, "left")
        {
            left.refuse_quoted_name(second)?;
            right.refuse_quoted_name(first)?;
            return Ok((left_value, right_value, true));
        }
        if [first, second].into_iter().any(|value| reads_both(value, left, right)) {
            let help = "each side of a comparison must use the fields of one side of the join: for `a - b <= 5`, write `a <= b + 5`";
            failure = failure.map_error(|error| error.with_help(help));
        }
        Err(failure)
    }

    /// The fields after a join: those of the left side, and then those of the right, which start at the
    /// column `width`. A field that `on k` names is kept once. Any other name that both sides have gets
    /// `_right`.
    fn joined_fields(
        &self,
        joined: &PartialPlan,
        width: usize,
        kind: JoinKind,
        pairs: &[KeyPair],
    ) -> Result<Vec<NamedExpr>> {
        let mut outputs: Vec<NamedExpr> = Vec::new();
        for (index, _) in joined.node.visible() {
            let mut output = joined.keep_field(index, self.span);
            let mut shared = pairs
                .iter()
                .filter(|pair| pair.is_shared)
                .filter_map(|pair| Some((pair.left.as_field()?, width + pair.right.as_field()?)));
            match shared.find(|&(left, right)| index == left || index == right) {
                Some((_, right)) if index == right => continue,
                Some((_, right)) if kind == JoinKind::Full => {
                    let ty = common_type(&output.value.ty, &joined.fields()[right].ty, "the keys of a join")?;
                    let sides = vec![
                        output.value.convert_to(&ty),
                        joined.column_expr(right, self.span).convert_to(&ty),
                    ];
                    output.value = Expr::new(Operation::Coalesce, sides, ty, self.span);
                }
                _ => {}
            }
            if index >= width && outputs.iter().any(|other| other.name == output.name) {
                while joined.find_exact(&output.name).is_some()
                    || outputs.iter().any(|other| other.name == output.name)
                {
                    output.name += "_right";
                }
            }
            outputs.push(output);
        }
        Ok(outputs)
    }
}

/// Whether some arithmetic has a name that only the left rows have, and one that only the right rows have.
fn reads_both(value: &tree::Expr, left: &PartialPlan, right: &PartialPlan) -> bool {
    fn has_name(value: &tree::Expr, test: &impl Fn(&str) -> bool) -> bool {
        match &value.kind {
            ExprKind::Name(name) => test(&name.text),
            ExprKind::Binary(_, first, second) => has_name(first, test) || has_name(second, test),
            ExprKind::Call { arguments, .. } => arguments.iter().any(|argument| has_name(argument, test)),
            _ => false,
        }
    }
    [(left, right), (right, left)].into_iter().all(|(own, other)| {
        has_name(value, &|name| own.find_exact(name).is_some() && other.find_exact(name).is_none())
    })
}

fn check_asof(kind: JoinKind, inequalities: &[Inequality]) -> Result<()> {
    if !matches!(kind, JoinKind::Inner | JoinKind::Left) {
        return Err(Error::new("this kind of join cannot be `asof`")
            .with_help("write `asof join`, or `left asof join` to keep the rows that have no match"));
    }
    if inequalities.is_empty() {
        return Err(Error::new("this `asof join` does not say which match is the nearest").with_help(
            "add a comparison, as in `on origin, at >= hour` for the latest `hour` that is not after `at`",
        ));
    }
    Ok(())
}

fn is_test(expr: &tree::Expr) -> bool {
    matches!(expr.kind, ExprKind::Binary(operator, ..) if operator == Operator::And || operator.is_comparison())
}

fn unsupported_test(span: Span) -> Error {
    Error::new("a join matches rows only with `==`, `<`, `<=`, `>` and `>=`").at(span).with_help(
        "write `on k`, `on a == b` or `on a >= b`, and put any other test in a `where` after the join",
    )
}

fn unknown_option(span: Span) -> Error {
    Error::new("a join has only the option `reduce_side`, which is true or false")
        .at(span)
        .with_help("write `with reduce_side = true`; put the options of a `load` before the `on`")
}
