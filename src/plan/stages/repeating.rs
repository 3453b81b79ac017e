//! `repeat`, which runs a pipeline again and again. The result of each round is the input of the next.

use super::uniting::FieldPair;

use crate::error::Error;
use crate::expr::RuntimeValue;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{common_type, condition};
use crate::plan::names::Definition;
use crate::plan::rows::{DefaultKey, NamedExpr, PartialPlan};
use crate::plan::{Action, Field, Repeat, Role, Step};
use crate::syntax::tree::{self, Name, Until};

impl Binder<'_> {
    pub fn repeat(
        &mut self,
        mut start: PartialPlan,
        count: &tree::Expr,
        name: &Name,
        body: &tree::Expr,
        until: Option<&Until>,
    ) -> BindResult<PartialPlan> {
        start.refuse_partition("repeat")?;
        let rounds = self.constant_count(count, "the number of rounds")?;
        let repeat = Repeat {
            rounds,
            round: RuntimeValue::new(self.planner.next_number(), "round".into()),
            previous: self.planner.next_number(),
            next: self.planner.next_number(),
            until_stable: matches!(until, Some(Until::Stable)),
        };
        let (previous, round) = self.round(&start, &repeat, name, body)?;
        let fields = previous.fields().to_vec();
        let start = self.convert_to_fields(start, &fields);
        let round = self.convert_to_fields(round, &fields);
        let start = PartialPlan {
            key: round.key.clone(),
            key_alias: round.key_alias.clone(),
            value_alias: round.value_alias.clone(),
            has_sampled_fields: false,
            ..start
        };
        let rows = self.add_job_node(start, Action::Repeat(repeat.clone())).add_input(round);
        let Some(Until::Condition(test)) = until else { return Ok(rows) };

        let mut next = PartialPlan::new(Action::ReadHeldRows(repeat.next), fields, self.span);
        next.key = previous.key.clone();
        next.made_fields = previous.made_fields.clone();
        let mut names = self
            .names
            .with(&Name::unspelled("next".into(), name.span), Definition::Round(next))
            .with(name, Definition::Round(previous));
        names.innermost_round = Some(repeat.round.number);
        let outer = std::mem::replace(&mut self.names, names);
        let test = self.with_scalars(|binder| {
            let value = condition(binder.value_without_row(test)?)?;
            Ok(PartialPlan::one_empty_row(test.span).project(
                vec![NamedExpr::new("done", value)],
                test.span,
                false,
            )?)
        });
        self.names = outer;
        Ok(rows.add_input(test?))
    }

    /// Binds the body, and returns the rows before and after a round. Both must have the same types, so the
    /// body is bound again until they do. For example, an `auto` that the first round makes a number must be
    /// a number from the start.
    fn round(
        &mut self,
        start: &PartialPlan,
        repeat: &Repeat,
        name: &Name,
        body: &tree::Expr,
    ) -> BindResult<(PartialPlan, PartialPlan)> {
        let mut types = start.node.visible_types();
        // A type gets wider only a few times, as from null to `auto` to `number` to `float`.
        for _ in 0..types.len() * 3 + 3 {
            let fields = types.iter().map(|(name, ty)| Field::new(name, ty.clone(), Role::Visible)).collect();
            let mut previous = PartialPlan::new(Action::ReadHeldRows(repeat.previous), fields, self.span);
            previous.made_fields = start.made_fields.clone();
            if start.key != DefaultKey::None {
                previous.key = DefaultKey::Unclear("the key is not kept from one round to the next".into());
            }
            self.require_all_fields(start);
            let mut names = self.names.with(name, Definition::Round(previous.clone()));
            names.rounds.push(repeat.round.clone());
            names.innermost_round = Some(repeat.round.number);
            let mut round = self.bind_rows(body, &names)?;
            round.refuse_partition("repeat")?;
            let pairs = self
                .match_fields(
                    &round,
                    &previous,
                    "a round of `repeat` (its result is the input of the next round)",
                )
                .map_err(|error| error.at(body.span))?;
            let mut wider = Vec::new();
            for FieldPair { name, left: after, right: before } in pairs {
                let what = format!("the field `{name}`, before and after a round,");
                wider.push((name, common_type(&before.ty, &after.ty, &what)?));
            }
            if wider == types {
                return Ok((previous, round));
            }
            types = wider;
        }
        Err(Error::new("each round gives a field of a new type")
            .at(body.span)
            .with_help("to add an item to a list, write `xs + [x]`")
            .into())
    }

    /// Gives the rows exactly these fields. They must have the same names already, in any order and of any
    /// type.
    fn convert_to_fields(&self, rows: PartialPlan, fields: &[Field]) -> PartialPlan {
        let value = |field: &Field| {
            Some(rows.column_expr(rows.find_exact(&field.name)?, self.span).convert_to(&field.ty))
        };
        let values = fields.iter().filter_map(value).collect();
        self.add_node(rows, Action::Step(Step::Project(values)), fields.to_vec())
    }
}
