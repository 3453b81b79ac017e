//! Binds every kind of `join`.

use super::uniting::FieldPair;
use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::build::join_key;
use crate::expr::{Expr, Operation};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::common_type;
use crate::plan::rows::{NamedExpr, PartialPlan};
use crate::plan::{Action, Field, Join};
use crate::syntax::tree::{self, ExprKind, JoinKind, Operator};

/// One condition of a join: a value from each side, which must be equal.
struct KeyPair {
    left: Expr,
    right: Expr,
    /// Whether it was written as `on k`, so that the result has only one field `k`.
    is_shared: bool,
}

impl Binder<'_> {
    pub fn join(
        &mut self,
        mut left: PartialPlan,
        kind: JoinKind,
        _is_asof: bool,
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
        let mut pairs = Vec::new();
        for test in on {
            self.add_key_pairs(&left, &right, test, &mut pairs)?;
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
        let mut join = Join { is_reduce_side, ..Join::new(kind, Vec::new(), Vec::new(), on.is_empty()) };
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

    /// Binds a condition after `on`, and adds a pair for each `==` or name in it.
    fn add_key_pairs(
        &mut self,
        left: &PartialPlan,
        right: &PartialPlan,
        test: &tree::Expr,
        pairs: &mut Vec<KeyPair>,
    ) -> BindResult<()> {
        left.refuse_quoted_name(test)?;
        let (first, second) = match &test.kind {
            ExprKind::Binary(Operator::And, first, second) => {
                self.add_key_pairs(left, right, first, pairs)?;
                return self.add_key_pairs(left, right, second, pairs);
            }
            ExprKind::Binary(Operator::Equal, first, second) => (&**first, &**second),
            ExprKind::Name(_) => (test, test),
            _ => {
                let help = "write `on k` or `on a == b`, and put any other test in a `where` after the join";
                return Err(Error::new("a join matches equal values only")
                    .at(test.span)
                    .with_help(help)
                    .into());
            }
        };
        left.refuse_quoted_name(first)?;
        right.refuse_quoted_name(second)?;
        let left_key = self.value(left, first).map_err(|failure| {
            failure.map_error(|error| {
                let error = error.within("on the join's left side");
                if self.value(right, first).and(self.value(left, second)).is_ok() {
                    error.with_help(
                        "swap the two sides of `==`: the left side must use the rows before `join`",
                    )
                } else {
                    error
                }
            })
        })?;
        let right_key = self
            .value(right, second)
            .map_err(|failure| failure.map_error(|error| error.within("on the join's right side")))?;
        let is_shared = matches!(test.kind, ExprKind::Name(_));
        pairs.push(KeyPair { left: left_key, right: right_key, is_shared });
        Ok(())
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

fn unknown_option(span: Span) -> Error {
    Error::new("a join has only the option `reduce_side`, which is true or false")
        .at(span)
        .with_help("write `with reduce_side = true`; put the options of a `load` before the `on`")
}
