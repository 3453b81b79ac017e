//! The stages that bring in other rows: every `join`, and `union`.

use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::build::join_key;
use crate::expr::{Expr, Operation};
use crate::plan::binder::Binder;
use crate::plan::rows::{Key, Output, Rows};
use crate::plan::values::united;
use crate::plan::{Action, Field, Join, Role, Step};
use crate::syntax::tree::{self, ExprKind, JoinKind, Operator};

/// A value from each side that must be equal. Written as `on k`, the result has only one `k`.
struct Pair {
    left: Expr,
    right: Expr,
    is_shared: bool,
}

impl Binder<'_> {
    pub(super) fn join(
        &mut self,
        mut left: Rows,
        kind: JoinKind,
        source: &tree::Expr,
        on: &[tree::Expr],
    ) -> Result<Rows> {
        let mut right = self.rows(source, &self.names.clone())?;
        right.refuse_partition("join")?;
        if kind == JoinKind::Full {
            // A right row that matches nothing would have no part.
            left.refuse_partition("full join")?;
        }
        let only_filters = matches!(kind, JoinKind::Semi | JoinKind::Anti);
        let mut pairs = Vec::new();
        on.iter().try_for_each(|test| self.pairs(&left, &right, test, &mut pairs))?;
        if on.is_empty() && only_filters {
            let matched = self.matched(&left, &right, "a join without `on`")?;
            pairs.extend(matched.into_iter().map(|(_, left, right)| Pair { left, right, is_shared: false }));
        } else if on.is_empty() != (kind == JoinKind::Cross) {
            return Err(Error::new("a `cross join` takes no `on`, and other joins need one")
                .with_help("write `on id` for a field that both sides have, or `on left_id == right_id`"));
        }
        let mut join =
            Join { kind, left_keys: Vec::new(), right_keys: Vec::new(), nulls_match: on.is_empty() };
        for pair in &pairs {
            let ty = united(&pair.left.ty, &pair.right.ty, "the keys of a join")
                .map_err(|error| error.at(pair.left.span))?;
            let by_text = matches!(ty, Type::Auto | Type::Text)
                && [&pair.left, &pair.right].iter().any(|key| key.ty == Type::Auto);
            for (keys, key) in [(&mut join.left_keys, &pair.left), (&mut join.right_keys, &pair.right)] {
                let key = key.clone().converted(&ty);
                keys.push(if by_text { join_key(key) } else { key });
            }
        }
        if only_filters {
            return Ok(self.across(left, Action::Join(join)).and(right));
        }

        // A key that only late records have could clash with a name on the other side.
        self.needs_all_keys |= left.sampled || right.sampled;
        let width = left.fields().len();
        let shifted = right
            .fields_after_shuffle()
            .into_iter()
            .map(|field| Field { origin: field.origin.map(|origin| width + origin), ..field });
        let fields = left.fields_after_shuffle().into_iter().chain(shifted).collect();
        let joined = self.then(left, Action::Join(join), fields).and(right);
        let outputs = self.joined_fields(&joined, width, kind, &pairs)?;
        self.project(joined, outputs)
    }

    fn pairs(&mut self, left: &Rows, right: &Rows, test: &tree::Expr, pairs: &mut Vec<Pair>) -> Result<()> {
        left.refuse_quoted_name(test)?;
        let (first, second) = match &test.kind {
            ExprKind::Binary(Operator::And, first, second) => {
                return self
                    .pairs(left, right, first, pairs)
                    .and_then(|()| self.pairs(left, right, second, pairs));
            }
            ExprKind::Binary(Operator::Equal, first, second) => (&**first, &**second),
            ExprKind::Name(_) => (test, test),
            _ => {
                return Err(Error::new("a join matches equal values only").at(test.span).with_help(
                    "write `on k` or `on a == b`, and put any other test in a `where` after the join",
                ));
            }
        };
        left.refuse_quoted_name(first).and(right.refuse_quoted_name(second))?;
        let left_value = self.value(left, first).map_err(|error| {
            let error = error.within("on the join's left side");
            match self.value(right, first).and(self.value(left, second)) {
                Ok(_) => {
                    error.with_help("swap the two sides of `==`: its left is for the rows before `join`")
                }
                Err(_) => error,
            }
        })?;
        pairs.push(Pair {
            left: left_value,
            right: self.value(right, second).map_err(|error| error.within("on the join's right side"))?,
            is_shared: matches!(test.kind, ExprKind::Name(_)),
        });
        Ok(())
    }

    /// The left side's fields, then the right's, which start at the column `width`.
    fn joined_fields(
        &self,
        joined: &Rows,
        width: usize,
        kind: JoinKind,
        pairs: &[Pair],
    ) -> Result<Vec<Output>> {
        let mut outputs: Vec<Output> = Vec::new();
        for (index, _) in joined.node.visible() {
            let mut output = joined.copy(index, self.span);
            let shared = pairs
                .iter()
                .filter(|pair| pair.is_shared)
                .filter_map(|pair| Some((pair.left.as_field()?, width + pair.right.as_field()?)));
            match shared.into_iter().find(|&(left, right)| index == left || index == right) {
                Some((_, right)) if index == right => continue,
                Some((_, right)) if kind == JoinKind::Full => {
                    let ty = united(&output.value.ty, &joined.fields()[right].ty, "the keys of a join")?;
                    let sides =
                        vec![output.value.converted(&ty), joined.read(right, self.span).converted(&ty)];
                    output.value = Expr::new(Operation::Coalesce, sides, ty, self.span);
                }
                _ => {}
            }
            if index >= width && outputs.iter().any(|other| other.name == output.name) {
                while joined.exactly(&output.name).is_some()
                    || outputs.iter().any(|other| other.name == output.name)
                {
                    output.name += "_right";
                }
            }
            outputs.push(output);
        }
        Ok(outputs)
    }

    /// Each field's name and its value on both sides, which must have the same fields.
    pub(super) fn matched(
        &mut self,
        left: &Rows,
        right: &Rows,
        stage: &str,
    ) -> Result<Vec<(String, Expr, Expr)>> {
        self.use_whole(left);
        self.use_whole(right);
        let pair = |(index, field): (usize, &Field)| {
            Some((
                field.name.clone(),
                left.read(index, self.span),
                right.read(right.exactly(&field.name)?, self.span),
            ))
        };
        let matched: Option<Vec<_>> = left.node.visible().map(pair).collect();
        matched.filter(|matched| matched.len() == right.node.visible().count()).ok_or_else(|| {
            Error::new(format!("{stage} needs the same fields on both sides")).with_help(format!(
                "one side has: {}\nthe other has: {}\nmake them alike with `map`",
                left.listed(),
                right.listed()
            ))
        })
    }

    pub(super) fn union(&mut self, mut first: Rows, source: &tree::Expr) -> Result<Rows> {
        let mut second = self.rows(source, &self.names.clone())?;
        first.refuse_partition("union")?;
        second.refuse_partition("union")?;
        let matched = self.matched(&first, &second, "`union`")?;
        let (mut fields, mut values, mut origins) = (Vec::new(), [Vec::new(), Vec::new()], Vec::new());
        for (name, left, right) in &matched {
            let ty = united(&left.ty, &right.ty, &format!("the field `{name}`"))?;
            let pair = [left.origin(), right.origin()];
            if !origins.contains(&pair) {
                origins.push(pair);
            }
            let origin =
                origins.iter().position(|other| *other == pair).map(|position| matched.len() + position);
            values[0].push(left.clone().converted(&ty));
            values[1].push(right.clone().converted(&ty));
            fields.push(Field { origin, ..Field::new(name, ty, Role::Visible) });
        }
        for pair in origins {
            fields.push(Field::new("origin", Type::Number, Role::Hidden));
            for (side, origin) in pair.into_iter().enumerate() {
                let none = Expr::constant(Value::Null, Type::Number, self.span);
                values[side].push(
                    origin.map_or(none, |origin| Expr::column(origin, "origin", Type::Number, self.span)),
                );
            }
        }
        let key = if first.key == second.key {
            first.key.clone()
        } else {
            Key::Unclear("the two sides of the `union` have different keys".into())
        };
        let [left, right] = values.map(|values| Action::Step(Step::Project(values)));
        let (first, second) = (self.then(first, left, fields.clone()), self.then(second, right, fields));
        let rows = self.across(first, Action::Union).and(second);
        Ok(Rows { key, sampled: false, ..rows })
    }
}
