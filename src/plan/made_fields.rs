//! Remembers the fields that the body of a `fn` has made from its arguments.
//!
//! In `rows | count by k | sort by k`, the first `k` computes the argument, and the second reads the field that
//! `count` has made from it. A field that only happens to be called `k` never hides the argument.

use std::sync::Arc;

use super::binder::Binder;
use super::names::{Definition, Names};
use super::rows::PartialPlan;
use crate::error::{Error, Result};
use crate::syntax::tree::{ExprKind, FieldPattern, Grouping, Item, Name, ReducerOutput, Selector, StageKind};

/// The mark of an argument whose value depends on the rows. Each call has its own, so marks are compared by address.
pub(super) struct RowArgument;

/// A field that stands for an argument.
#[derive(Clone)]
pub(super) struct MadeField {
    argument: Arc<RowArgument>,
    name: String,
}

impl PartialPlan {
    /// Sets the made fields of the rows after a stage. `earlier` are those of the rows before it.
    pub(super) fn note_made_fields(&mut self, mut earlier: Vec<MadeField>, stage: &StageKind, names: &Names) {
        for name in new_field_names(stage) {
            for argument in names.row_arguments(&name) {
                earlier.retain(|made| !Arc::ptr_eq(&made.argument, argument));
                earlier.push(MadeField { argument: argument.clone(), name: name.text.clone() });
            }
        }
        earlier.retain(|made| self.find_field(&made.name).is_some());
        self.made_fields = earlier;
    }

    /// The field that an earlier stage has made from the argument for this parameter.
    pub(super) fn field_made_for(&self, parameter: &Name, names: &Names) -> Option<Name> {
        let argument = names.row_arguments(parameter).next()?;
        let made = self.made_fields.iter().find(|made| Arc::ptr_eq(&made.argument, argument))?;
        Some(Name::new(&made.name, parameter.span))
    }
}

impl Binder<'_> {
    /// The field that a name means where a stage wants a field and cannot compute an argument, as in `drop f`.
    pub(super) fn field_meant_by(&self, rows: &PartialPlan, name: &Name) -> Result<Name> {
        match rows.field_made_for(name, &self.names) {
            Some(made) => Ok(made),
            None if self.names.is_row_argument(name) => Err(Error::new(format!(
                "`{}` stands for an expression, but a field is needed here",
                name.text
            ))
            .at(name.span)
            .with_help(format!("pass the name of a field, or put `set {}` before this stage", name.text))),
            None => Ok(name.clone()),
        }
    }
}

impl Names {
    /// Whether a name is a parameter or a local `let` whose value depends on the rows.
    pub(super) fn is_row_argument(&self, name: &Name) -> bool {
        self.row_arguments(name).next().is_some()
    }

    /// The mark of a parameter's argument, and then those of the callers that have only passed it on.
    fn row_arguments<'a>(&'a self, parameter: &'a Name) -> impl Iterator<Item = &'a Arc<RowArgument>> {
        let mut next = Some((parameter, self));
        std::iter::from_fn(move || {
            let (name, names) = next.take()?;
            let Definition::Argument { value, scope, mark, .. } = &names.meaning(name)?.definition else {
                return None;
            };
            if let ExprKind::Name(passed) = &value.kind {
                next = Some((passed, &scope.names));
            }
            mark.as_ref()
        })
    }
}

/// The names that a stage gives to fields, as far as the script spells them. Those of an `emit` count too.
fn new_field_names(stage: &StageKind) -> Vec<Name> {
    fn of_items(items: &[Item]) -> Vec<Name> {
        let name = |item: &Item| match (&item.name, &item.value.kind) {
            (Some(name), _) | (None, ExprKind::Name(name)) => Some(name.clone()),
            _ => None,
        };
        items.iter().filter_map(name).collect()
    }
    let of_keys =
        |grouping: &Grouping| if let Grouping::By(keys) = grouping { of_items(keys) } else { Vec::new() };
    match stage {
        StageKind::Map(items)
        | StageKind::Rename(items)
        | StageKind::Set { items, .. }
        | StageKind::Scan { items, .. } => of_items(items),
        StageKind::Reduce { output: ReducerOutput::Fields(items), grouping, .. } => {
            [of_keys(grouping), of_items(items)].concat()
        }
        StageKind::SingleAggregate { grouping, .. } | StageKind::Pivot { grouping, .. } => of_keys(grouping),
        _ if stage.gives_pairs() => PAIR_FIELDS.map(|name| Name::new(name, Default::default())).into(),
        StageKind::Explode { name, .. } | StageKind::Split { name: Some(name), .. } => vec![name.clone()],
        StageKind::Unpivot { names: Some((name, value)), .. } => vec![name.clone(), value.clone()],
        StageKind::Distinct(selectors) => selectors
            .iter()
            .filter_map(
                |selector| if let Selector::Name(name) = selector { Some(name.clone()) } else { None },
            )
            .collect(),
        StageKind::Fields { patterns, .. } => patterns
            .iter()
            .filter_map(|pattern| match pattern {
                FieldPattern::Named { name, .. } | FieldPattern::Rest(name) => Some(name.clone()),
                FieldPattern::Skipped => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// The fields that an `emit` gives.
pub(super) const PAIR_FIELDS: [&str; 2] = ["key", "value"];
