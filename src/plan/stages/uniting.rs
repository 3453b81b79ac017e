//! The stage `union`, and the pairing of fields by name that it shares with `expect` and joins.

use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::expr::build::null;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::common_type;
use crate::plan::rows::{DefaultKey, ORIGIN, PartialPlan};
use crate::plan::{Action, Field, Role, Step};
use crate::syntax::tree;

/// A field that two sets of rows both have, with the expression that reads it on each side.
pub struct FieldPair {
    pub name: String,
    pub left: Expr,
    pub right: Expr,
}

impl Binder<'_> {
    /// Pairs the fields of two sets of rows by name. Fails unless both have the same names.
    pub fn match_fields(
        &mut self,
        left: &PartialPlan,
        right: &PartialPlan,
        stage: &str,
    ) -> Result<Vec<FieldPair>> {
        let pairs = self.pair_fields(left, right);
        if pairs.len() == left.node.visible().count() && pairs.len() == right.node.visible().count() {
            return Ok(pairs);
        }
        Err(Error::new(format!("{stage} needs the same fields on both sides")).with_help(format!(
            "one side has: {}\nthe other has: {}\nuse `map` to give both sides the same fields",
            left.field_list(),
            right.field_list()
        )))
    }

    /// A pair for each field of either side. The side that lacks the field has null.
    fn pair_fields(&mut self, left: &PartialPlan, right: &PartialPlan) -> Vec<FieldPair> {
        self.require_all_fields(left);
        self.require_all_fields(right);
        let only_right = right.node.visible().filter(|(_, field)| left.find_exact(&field.name).is_none());
        let pair = |(_, field): (usize, &Field)| {
            let [left, right] = [left, right].map(|side| match side.find_exact(&field.name) {
                Some(index) => side.column_expr(index, self.span),
                None => null(&Type::Null, self.span),
            });
            FieldPair { name: field.name.clone(), left, right }
        };
        left.node.visible().chain(only_right).map(pair).collect()
    }

    fn fills_missing_fields(&mut self, options: &[(tree::Name, tree::Expr)]) -> BindResult<bool> {
        let mut fills = false;
        for option in self.format_options(options)? {
            let ("fill", Value::Bool(flag)) = (&*option.name, &option.value) else {
                return Err(Error::new("`union` has only the option `fill`, which is true or false")
                    .at(option.span)
                    .with_help("write `with fill = true` to get null for the fields that one side lacks")
                    .into());
            };
            fills = *flag;
        }
        Ok(fills)
    }

    pub fn union(
        &mut self,
        mut first: PartialPlan,
        source: &tree::Expr,
        options: &[(tree::Name, tree::Expr)],
    ) -> BindResult<PartialPlan> {
        let mut second = self.bind_rows(source, &self.names.clone())?;
        first.refuse_partition("union")?;
        second.refuse_partition("union")?;
        let pairs = if self.fills_missing_fields(options)? {
            self.pair_fields(&first, &second)
        } else {
            self.match_fields(&first, &second, "`union`").map_err(|error| {
                let help = error.help.clone().unwrap_or_default();
                error.with_help(help + ", or add `with fill = true` to get null for the missing ones")
            })?
        };
        let first_origin = pairs.len();
        let mut fields = Vec::new();
        let mut first_values = Vec::new();
        let mut second_values = Vec::new();
        // Each different pair of origins, one from each side, becomes one origin column of the result.
        let mut origins = Vec::new();
        for FieldPair { name, left, right } in pairs {
            let ty = common_type(&left.ty, &right.ty, &format!("the field `{name}`"))?;
            let origin = (left.origin(), right.origin());
            let position = origins.iter().position(|other| *other == origin).unwrap_or(origins.len());
            if position == origins.len() {
                origins.push(origin);
            }
            first_values.push(left.convert_to(&ty));
            second_values.push(right.convert_to(&ty));
            let field = Field::new(&name, ty, Role::Visible);
            fields.push(Field { origin_column: Some(first_origin + position), ..field });
        }
        let read_origin = |column: Option<usize>| match column {
            Some(column) => Expr::column(column, ORIGIN, Type::Number, self.span),
            None => null(&Type::Number, self.span),
        };
        for (left, right) in origins {
            fields.push(Field::new(ORIGIN, Type::Number, Role::Hidden));
            first_values.push(read_origin(left));
            second_values.push(read_origin(right));
        }
        let key = if first.key == second.key {
            first.key.clone()
        } else {
            DefaultKey::Unclear("the two sides of the `union` have different keys".into())
        };
        let first = self.add_node(first, Action::Step(Step::Project(first_values)), fields.clone());
        let second = self.add_node(second, Action::Step(Step::Project(second_values)), fields);
        let rows = self.add_job_node(first, Action::Union).add_input(second);
        Ok(PartialPlan { key, has_sampled_fields: false, ..rows })
    }
}
