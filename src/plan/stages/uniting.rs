//! The stage `union`, and the pairing of fields by name that it shares with `expect` and joins.

use crate::data::Type;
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
        self.require_all_fields(left);
        self.require_all_fields(right);
        let mut pairs = Vec::new();
        for (index, field) in left.node.visible() {
            if let Some(right_index) = right.find_exact(&field.name) {
                let left = left.column_expr(index, self.span);
                let right = right.column_expr(right_index, self.span);
                pairs.push(FieldPair { name: field.name.clone(), left, right });
            }
        }
        if pairs.len() == left.node.visible().count() && pairs.len() == right.node.visible().count() {
            return Ok(pairs);
        }
        Err(Error::new(format!("{stage} needs the same fields on both sides")).with_help(format!(
            "one side has: {}\nthe other has: {}\nuse `map` to give both sides the same fields",
            left.field_list(),
            right.field_list()
        )))
    }

    pub fn union(&mut self, mut first: PartialPlan, source: &tree::Expr) -> BindResult<PartialPlan> {
        let mut second = self.bind_rows(source, &self.names.clone())?;
        first.refuse_partition("union")?;
        second.refuse_partition("union")?;
        let pairs = self.match_fields(&first, &second, "`union`")?;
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
