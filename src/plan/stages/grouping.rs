//! The stages that aggregate: `reduce` and its shorthands, `set … per`, `scan` and `distinct`.

use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::binder::Binder;
use crate::plan::rows::{Key, Output, Rows, fields_of};
use crate::plan::values::{Group, Mode};
use crate::plan::{Action, Aggregation, Call, Field, Join, Role, Step};
use crate::syntax::name_as_written;
use crate::syntax::tree::{self, ExprKind, Grouping, Item, JoinKind, Name};

impl Binder<'_> {
    pub(super) fn shorthand(
        &mut self,
        rows: Rows,
        function: &Name,
        argument: Option<&tree::Expr>,
        grouping: &Grouping,
    ) -> Result<Rows> {
        if let Some(text @ tree::Expr { kind: ExprKind::Literal(Value::Text(..)), .. }) = argument {
            rows.refuse_quoted_name(text)?;
            return Err(Error::new(format!("`{}` is given a constant text, not a field", function.text))
                .at(text.span)
                .with_help(format!(
                    "write the name of a field, with no double quotes; the fields here are: {}",
                    rows.listed()
                )));
        }
        let mut arguments: Vec<_> = argument.into_iter().cloned().collect();
        if arguments.is_empty() && function.text != "count" {
            let value = Name { text: "value".into(), span: function.span };
            self.field(&rows, &value).map_err(|_| {
                Error::new(format!("`{}` needs to know of what: there is no field `value`", function.text))
                    .with_help(format!("write `{} FIELD` with one of: {}", function.text, rows.listed()))
            })?;
            arguments.push(tree::Expr { kind: ExprKind::Name(value), span: function.span });
        }
        let value =
            tree::Expr { kind: ExprKind::Call { name: function.clone(), arguments }, span: self.span };
        self.reduce(rows, &[Item { name: None, value }], grouping)
    }

    pub(super) fn reduce(&mut self, mut rows: Rows, items: &[Item], grouping: &Grouping) -> Result<Rows> {
        rows.forget_incidental_parts();
        let implied = match (&rows.key, grouping) {
            (Key::Unclear(reason), Grouping::Unstated) => return Err(unclear(reason, "FIELD")),
            (Key::Field(name), Grouping::Unstated) => rows.exactly(name),
            _ => None,
        };
        let mut keys = match grouping {
            Grouping::By(items) => self.on(&rows, None).named_keys(items, Some("key"))?,
            _ => implied.map(|index| rows.copy(index, self.span)).into_iter().collect(),
        };
        keys.extend(self.labels_as_keys(&rows, &keys)?);
        let mut values = self.on(&rows, Some(Group::new(Mode::Reduce, keys)));
        let results = values.outputs(items, Some("value"))?;
        let Some(group) = values.group.filter(|group| !group.calls.is_empty()) else {
            return Err(Error::new("this `reduce` has no aggregate")
                .with_help("use one, as in `reduce total = sum(n)`; for the keys alone, use `distinct`"));
        };
        let mut arguments = group.calls.iter().flat_map(|call| &call.arguments);
        if let Some(key) = implied.filter(|key| arguments.any(|argument| argument.fields().contains(key))) {
            return Err(unclear("it aggregates the key itself", &name_as_written(&rows.fields()[key].name)));
        }
        self.aggregated(rows, group.keys, group.calls, results)
    }

    pub(super) fn distinct(&mut self, mut rows: Rows, names: &[Name]) -> Result<Rows> {
        rows.forget_incidental_parts();
        let items: Vec<_> = names
            .iter()
            .map(|name| Item {
                name: None,
                value: tree::Expr { kind: ExprKind::Name(name.clone()), span: name.span },
            })
            .collect();
        let mut keys = self.on(&rows, None).outputs(&items, None)?;
        if keys.is_empty() {
            self.use_whole(&rows);
            keys = rows.copies(self.span);
        }
        keys.extend(self.labels_as_keys(&rows, &keys)?);
        let (key_alias, value_alias) = (rows.key_alias.clone(), rows.value_alias.clone());
        Ok(Rows { key_alias, value_alias, ..self.aggregated(rows, keys, Vec::new(), Vec::new())? })
    }

    /// One row that holds the list of a value in all rows.
    pub(in crate::plan) fn collected(&self, rows: Rows, value: Expr) -> Result<Rows> {
        let call = Call::named("collect", vec![value], self.span)?;
        let result = Output::new("value", call.read(0));
        self.aggregated(rows, Vec::new(), vec![call], vec![result])
    }

    /// A part depends on the key alone, so grouping by it too changes no group, and carries it through.
    fn labels_as_keys(&self, rows: &Rows, keys: &[Output]) -> Result<Vec<Output>> {
        let Some(partition) = &rows.partition else { return Ok(Vec::new()) };
        let is_key = |source: &Option<usize>| {
            source.is_some() && keys.iter().any(|key| key.value.as_field() == *source)
        };
        if keys.is_empty() || !partition.sources.iter().all(is_key) {
            return Err(Error::new("this partition does not depend on the aggregate's key alone, so one key would reach two reducers")
                .at(partition.span)
                .with_help("partition by the key, or move the `partition` after the aggregate"));
        }
        Ok((0..rows.fields().len())
            .filter(|&index| rows.fields()[index].role == Role::Part)
            .map(|index| rows.copy(index, self.span))
            .collect())
    }

    /// The rows of an aggregate: the keys, then the results.
    fn aggregated(
        &self,
        mut rows: Rows,
        keys: Vec<Output>,
        calls: Vec<Call>,
        results: Vec<Output>,
    ) -> Result<Rows> {
        if let Some(partition) = &mut rows.partition {
            partition
                .sources
                .iter_mut()
                .for_each(|source| *source = keys.iter().position(|key| key.value.as_field() == *source));
        }
        let only = |outputs: &[Output]| match outputs
            .iter()
            .filter(|output| output.role != Role::Part)
            .collect::<Vec<_>>()[..]
        {
            [only] => Some(only.name.clone()),
            _ => None,
        };
        let (key_alias, value_alias) = (only(&keys), only(&results));
        let read = |(index, key): (usize, &Output)| Output {
            value: Expr::column(index, &key.name, key.value.ty.clone(), key.value.span),
            name: key.name.clone(),
            role: key.role,
        };
        let outputs: Vec<_> = keys.iter().enumerate().map(read).chain(results).collect();
        let fields = fields_of(&outputs)?;
        let aggregation =
            Aggregation { keys: values_of(keys), calls, results: values_of(outputs), combines: false };
        let rows = self.then(rows, Action::Aggregate(aggregation), fields);
        Ok(Rows {
            key: Key::None,
            key_alias,
            value_alias,
            sampled: false,
            as_loaded: false,
            across: true,
            ..rows
        })
    }

    /// For `set … per`: appends to each row the keys and results of its group.
    pub(super) fn join_group_results(&mut self, mut rows: Rows, group: Group) -> Result<Rows> {
        if self.tolerant {
            rows = self.without_failing_rows(rows, &group);
        }
        let number = self.fresh();
        let held = Rows::new(Action::Held(number), rows.fields().to_vec(), self.span);
        let left_keys: Vec<_> = group.keys.iter().map(|key| key.value.clone()).collect();
        let results = group
            .results
            .into_iter()
            .map(|result| Output { role: Role::Hidden, ..Output::new(&result.to_string(), result) })
            .collect();
        let groups = self.aggregated(held.clone(), group.keys, group.calls, results)?;
        let right_keys = (0..left_keys.len()).map(|index| groups.read(index, self.span)).collect();
        let fields: Vec<Field> =
            rows.fields_after_shuffle().into_iter().chain(groups.fields().iter().cloned()).collect();
        let join = Join { kind: JoinKind::Inner, left_keys, right_keys, nulls_match: true };
        let joined = self.then(held, Action::Join(join), fields.clone()).and(groups);
        Ok(self.then(rows, Action::Hold(number), fields).and(joined))
    }

    /// For `try set … per`: a row that its group's aggregates cannot take must not get their results either.
    fn without_failing_rows(&self, rows: Rows, group: &Group) -> Rows {
        let keys = group.keys.iter().map(|key| &key.value);
        let values = keys.chain(group.calls.iter().flat_map(|call| &call.arguments));
        values.filter(|value| value.can_fail()).fold(rows, |rows, value| {
            let always = Expr::constant(Value::Bool(true), Type::Bool, self.span);
            let (test, fields) = (always.unless(value.clone().attempted().1), rows.fields().to_vec());
            self.then(rows, Action::Step(Step::Filter(test)), fields)
        })
    }

    pub(super) fn scan(&mut self, mut rows: Rows, items: &[Item], per: &[Item]) -> Result<Rows> {
        let keys = self.on(&rows, None).keys(per)?;
        let mut values = self.on(&rows, Some(Group::new(Mode::Scan, keys)));
        let changes = values.outputs(items, None)?;
        let Some(group) = values.group.filter(|group| !group.calls.is_empty()) else {
            return Err(Error::new("this `scan` has no aggregate and no `lag`")
                .with_help("use one, as in `scan so_far = sum(n)`, or write `set`"));
        };
        let (mut fields, results) = rows.arrange(self.changed(&rows, changes)?, self.span)?;
        fields
            .iter_mut()
            .filter(|field| field.role == Role::Offered)
            .for_each(|field| field.role = Role::Hidden);
        let aggregation =
            Aggregation { keys: values_of(group.keys), calls: group.calls, results, combines: false };
        Ok(self.then(Rows { across: true, as_loaded: false, ..rows }, Action::Scan(aggregation), fields))
    }
}

pub(super) fn values_of(outputs: Vec<Output>) -> Vec<Expr> {
    outputs.into_iter().map(|output| output.value).collect()
}

fn unclear(reason: &str, key: &str) -> Error {
    Error::new(format!("it is unclear what to group by: {reason}"))
        .with_help(format!("add `by {key}` for a row per value, or `overall` for a single row"))
}
