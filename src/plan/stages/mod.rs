//! Binds stages: each takes the rows so far and puts nodes on top of them.

mod cutting;
mod ends;
mod grouping;
mod joining;
mod ordering;
mod partitioning;
mod repeating;
mod shaping;
mod streaming;

use super::binder::Binder;
use super::rows::{Output, Rows};
use super::values::Values;
use super::weight::inner_types;
use super::{Action, Field, Role};
use crate::data::Type;
use crate::error::{Error, Result};
use crate::syntax::tree::{self, ExprKind, Item, Stage, StageKind};

impl Binder<'_> {
    pub(super) fn pipeline(&mut self, source: &tree::Expr, stages: &[Stage]) -> Result<Rows> {
        let names = self.names.clone();
        let mut rows = match stages.first().map(|stage| &stage.kind) {
            Some(StageKind::StreamJob { .. }) => self.mapper_input(source, &names)?,
            _ => self.rows(source, &names)?,
        };
        for stage in stages {
            (self.span, self.tolerant) = (stage.span, stage.tolerant);
            let bound = self.with_scalars(|binder| {
                binder.numbered_if_needed(rows, |binder, rows| binder.stage(rows, &stage.kind))
            });
            rows = bound.map_err(|error| error.at(stage.span))?;
            // Each stage keeps a list of all its fields.
            self.spend(rows.fields().iter().map(|field| 1 + inner_types(&field.ty)).sum(), stage.span)?;
        }
        Ok(rows)
    }

    /// Binds a stage, and again on numbered rows if it turns out to call `random`.
    pub(super) fn numbered_if_needed(
        &mut self,
        rows: Rows,
        bind: impl Fn(&mut Self, Rows) -> Result<Rows>,
    ) -> Result<Rows> {
        let outer = std::mem::take(&mut self.needs_row_numbers);
        let mut bound = bind(self, rows.clone())?;
        if self.needs_row_numbers {
            self.scalars.clear();
            let numbered = self.numbered(Rows { as_loaded: false, ..rows });
            bound = bind(self, numbered)?;
            if self.needs_row_numbers && bound.node.inputs.len() > 1 {
                return Err(
                    Error::new("`random` cannot be a join key").with_help("compute it first, with `set`")
                );
            }
        }
        self.needs_row_numbers = outer;
        Ok(bound)
    }

    /// Appends the hidden columns `row` and `rows`.
    fn numbered(&mut self, rows: Rows) -> Rows {
        self.needs_row_numbers = false;
        let added = ["row", "rows"].map(|name| Field::new(name, Type::Number, Role::Hidden));
        let fields = rows.fields().iter().cloned().chain(added).collect();
        rows.then(Action::Number, fields, self.span, false)
    }

    fn stage(&mut self, rows: Rows, stage: &StageKind) -> Result<Rows> {
        match stage {
            StageKind::Split { field, separator, name } => {
                self.split(rows, field.as_ref(), separator.as_ref(), name.as_ref())
            }
            StageKind::Fields { patterns, field, separator } => {
                self.fields(rows, patterns, field.as_ref(), separator.as_ref())
            }
            StageKind::Parse { field, pattern } => self.parse(rows, field.as_ref(), pattern),
            StageKind::Explode { list, name } => self.explode(rows, list, name),
            StageKind::Where(test) => self.filter(rows, test),
            StageKind::Map(items) => self.map(rows, items),
            StageKind::Drop(names) => self.drop_fields(rows, names),
            StageKind::Emit { key, value } => self.emit(rows, key, value.as_ref()),
            StageKind::Set { items, per } => self.set(rows, items, per),
            StageKind::Reduce { items, grouping } => self.reduce(rows, items, grouping),
            StageKind::Shorthand { function, argument, grouping } => {
                self.shorthand(rows, function, argument.as_ref(), grouping)
            }
            StageKind::Scan { items, per } => self.scan(rows, items, per),
            StageKind::Distinct(names) => self.distinct(rows, names),
            StageKind::Sort(keys) => self.sort(rows, keys),
            StageKind::Take { count, per } => self.take(rows, count, per),
            StageKind::Top { count, by, per } => self.top(rows, count, by, per),
            StageKind::Join { kind, source, on } => self.join(rows, *kind, source, on),
            StageKind::Union(source) => self.union(rows, source),
            StageKind::Repeat { count, name, body, until } => {
                self.repeat(rows, count, name, body, until.as_ref())
            }
            StageKind::Stream(command) => self.stream(rows, command),
            StageKind::StreamJob { mapper, reducer, into } => {
                self.stream_job(rows, mapper, reducer, into.as_ref())
            }
            StageKind::Partition(partitioning) => self.partition(rows, partitioning),
            StageKind::Store { .. } | StageKind::Expect { .. } => {
                Err(Error::new("this stage gives no rows, so it can only end a statement")
                    .with_help("to go on with the same rows, name them first: `let rows = …`"))
            }
        }
    }

    /// Puts a node of the current stage on top.
    fn then(&self, rows: Rows, action: Action, fields: Vec<Field>) -> Rows {
        rows.then(action, fields, self.span, self.tolerant)
    }

    fn project(&self, rows: Rows, outputs: Vec<Output>) -> Result<Rows> {
        rows.project(outputs, self.span, self.tolerant)
    }
}

impl Values<'_, '_> {
    /// Binds `name = EXPR, …`. A lone expression that suggests no name gets `fallback`, if there is one.
    fn outputs(&mut self, items: &[Item], fallback: Option<&str>) -> Result<Vec<Output>> {
        let output = |item: &Item| {
            if item.name.is_none() {
                self.rows.refuse_quoted_name(&item.value)?;
            }
            let value = self.value(&item.value)?;
            let suggested = match &item.value.kind {
                ExprKind::Name(name) if value.as_field().is_some() && name.text != "values" => {
                    Some(value.to_string())
                }
                ExprKind::Name(name)
                | ExprKind::Member(_, name)
                | ExprKind::Call { name, .. }
                | ExprKind::Method { name, .. } => Some(name.text.clone()),
                _ => fallback.filter(|_| items.len() == 1).map(String::from),
            };
            let name = item.name.as_ref().map(|name| name.text.clone()).or(suggested);
            let name = name.ok_or_else(|| {
                Error::new("this field needs a name").at(item.value.span).with_help("write `name = …`")
            })?;
            Ok(Output::new(
                &name,
                crate::expr::Expr {
                    span: if value.as_field().is_some() { item.value.span } else { value.span },
                    ..value
                },
            ))
        };
        items.iter().map(output).collect()
    }

    /// Binds what follows `by` or `by each`. A key that the script names may be a constant, as a label.
    fn named_keys(&mut self, items: &[Item], fallback: Option<&str>) -> Result<Vec<Output>> {
        // Only the simplest forms can be such a mistake, and binding them twice costs nothing.
        let is_simple = |item: &&Item| {
            item.name.is_none() && matches!(item.value.kind, ExprKind::Literal(_) | ExprKind::Name(_))
        };
        for item in items.iter().filter(is_simple) {
            self.key(&item.value)?;
        }
        self.outputs(items, fallback)
    }

    /// Binds what follows `per`, which needs no names.
    fn keys(&mut self, items: &[Item]) -> Result<Vec<Output>> {
        let key = |item: &Item| {
            let value = if item.name.is_some() { self.value(&item.value)? } else { self.key(&item.value)? };
            Ok(Output { role: Role::Hidden, ..Output::new("per", value) })
        };
        items.iter().map(key).collect()
    }
}
