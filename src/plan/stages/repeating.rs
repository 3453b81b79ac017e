//! `repeat`: a pipeline whose result is its own next input.

use crate::data::Type;
use crate::error::{Error, Result};
use crate::expr::Slot;
use crate::plan::binder::Binder;
use crate::plan::names::Definition;
use crate::plan::rows::{Key, Output, Rows};
use crate::plan::values::{condition, united};
use crate::plan::{Action, Field, Repeat, Role, Step};
use crate::syntax::tree::{self, Name, Until};

impl Binder<'_> {
    pub(super) fn repeat(
        &mut self,
        mut start: Rows,
        count: &tree::Expr,
        name: &Name,
        body: &tree::Expr,
        until: Option<&Until>,
    ) -> Result<Rows> {
        start.refuse_partition("repeat")?;
        let rounds = self.count(count, "the number of rounds")?;
        let repeat = Repeat {
            rounds,
            round: Slot::new(self.planner.next_number(), "round".into()),
            previous: self.fresh(),
            next: self.fresh(),
            until_stable: matches!(until, Some(Until::Stable)),
        };
        let (previous, round) = self.round(&start, &repeat, name, body)?;
        let fields = previous.fields().to_vec();
        let (start, round) = (self.conformed(start, &fields), self.conformed(round, &fields));
        let start = Rows {
            key: round.key.clone(),
            key_alias: round.key_alias.clone(),
            value_alias: round.value_alias.clone(),
            sampled: false,
            ..start
        };
        let rows = self.across(start, Action::Repeat(repeat.clone())).and(round);
        let Some(Until::Condition(test)) = until else { return Ok(rows) };

        let next =
            Rows { node: Rows::new(Action::Held(repeat.next), fields, self.span).node, ..previous.clone() };
        let names = self
            .names
            .with("next", Definition::Round(Box::new(next)))
            .with(&name.text, Definition::Round(Box::new(previous)));
        let outer = std::mem::replace(&mut self.names, names);
        let test = self.with_scalars(|binder| {
            let value = condition(binder.lone_value(test)?)?;
            Rows::unit(test.span).project(vec![Output::new("done", value)], test.span, false)
        });
        self.names = outer;
        Ok(rows.and(test?))
    }

    /// Binds the body until the fields that it gives are those that it was given: an `auto` that
    /// becomes a number in the first round must be one from the start.
    fn round(
        &mut self,
        start: &Rows,
        repeat: &Repeat,
        name: &Name,
        body: &tree::Expr,
    ) -> Result<(Rows, Rows)> {
        let mut types: Vec<(String, Type)> =
            start.node.visible().map(|(_, field)| (field.name.clone(), field.ty.clone())).collect();
        for _ in 0..types.len() * 3 + 3 {
            let fields = types.iter().map(|(name, ty)| Field::new(name, ty.clone(), Role::Visible)).collect();
            let mut previous = Rows::new(Action::Held(repeat.previous), fields, self.span);
            if start.key != Key::None {
                previous.key = Key::Unclear("a key does not last from one round to the next".into());
            }
            self.use_whole(start);
            let mut names = self.names.with(&name.text, Definition::Round(Box::new(previous.clone())));
            names.rounds.push(repeat.round.clone());
            let mut round = self.rows(body, &names)?;
            round.refuse_partition("repeat")?;
            let matched = self
                .matched(&round, &previous, "a round of `repeat`, whose result is its next input,")
                .map_err(|error| error.at(body.span))?;
            let widen = |(name, given, taken): (String, crate::expr::Expr, crate::expr::Expr)| {
                united(&taken.ty, &given.ty, &format!("the field `{name}`, before and after a round,"))
                    .map(|ty| (name, ty))
            };
            let wider = matched.into_iter().map(widen).collect::<Result<Vec<_>>>()?;
            if wider == types {
                return Ok((previous, round));
            }
            types = wider;
        }
        Err(Error::new("each round gives a field of a new type")
            .at(body.span)
            .with_help("to add an item to a list, write `xs + [x]`"))
    }

    /// The rows with exactly these fields, which they have in some order and type.
    fn conformed(&self, rows: Rows, fields: &[Field]) -> Rows {
        let value =
            |field: &Field| Some(rows.read(rows.exactly(&field.name)?, self.span).converted(&field.ty));
        let values = fields.iter().filter_map(value).collect();
        self.then(rows, Action::Step(Step::Project(values)), fields.to_vec())
    }
}
