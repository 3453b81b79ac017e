//! Follows a value back through the plan, to the loaded fields that it is a copy of.
//!
//! With this, `store` keeps the types that came from Parquet, `+` recognizes the lists that came from JSON,
//! and a misspelt JSON key is found.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use hashbrown::HashMap;

use super::{Action, Call, CallKind, Catalog, Node, Step, Subplans, Visitor};
use crate::data::{Type, Value};
use crate::error::Result;
use crate::expr::{Expr, Lambda, Operation};
use crate::formats::{ColumnType, Hint, Input, StoredType};
use crate::functions::AggregateProperty;
use crate::syntax::name_as_written;
use crate::syntax::tree::Operator;

/// A loaded field, or a part of one, that a value comes from.
#[derive(Clone)]
pub struct Ancestor {
    input: Arc<Input>,
    field: usize,
    /// The path from the field to the part. Each step is the key of a record, or `None` for an item of a
    /// list.
    path: Vec<Option<String>>,
    /// How many lists `collect` has put around it.
    collected: usize,
    /// Whether the value is not a copy of this, but a sum or product that includes it.
    is_calculated: bool,
}

/// Everything that a value may be a copy of, or `None` if it may be something else. A null has no ancestors.
type Ancestors = Option<Vec<Ancestor>>;

/// The columns that an expression reads.
#[derive(Clone, Copy)]
pub enum Columns<'a> {
    /// The columns of this node.
    Of(&'a Node),
    /// The keys of a group of this node's rows, then the results of the calls.
    Group(&'a Node, &'a [Expr], &'a [Call]),
    /// This node's columns, then the results of the calls.
    Scan(&'a Node, &'a [Call]),
}

pub struct Lineage<'a> {
    subplans: &'a Subplans,
    /// The answers so far, by a node's address and a column. Without them a chain of `set`s could take
    /// exponential time.
    known: HashMap<(*const Node, usize), Ancestors>,
    /// The input of each `HoldRows` that has been passed, by its number.
    held: HashMap<usize, &'a Node>,
    /// The ancestors of each lambda parameter in scope.
    variables: Vec<Ancestors>,
}

impl<'a> Lineage<'a> {
    pub fn new(subplans: &'a Subplans) -> Self {
        Self { subplans, known: HashMap::new(), held: HashMap::new(), variables: Vec::new() }
    }

    /// What `store` knows about a column's type from the files that its values were loaded from.
    pub fn hint(&mut self, node: &'a Node, column: usize) -> Hint {
        let ancestors = self.of_column(node, column).unwrap_or_default();
        if ancestors.iter().any(|ancestor| ancestor.is_calculated) {
            let is_decimal = |ancestor: &Ancestor| {
                let Some(StoredType::Leaf(column, _)) = ancestor.stored_type() else { return false };
                matches!(column, ColumnType::Decimal { scale: 1.., .. } | ColumnType::Double)
            };
            return if ancestors.iter().any(is_decimal) { Hint::Decimal } else { Hint::None };
        }
        let mut hints = ancestors.iter().map(|ancestor| match ancestor.stored_type() {
            Some(stored) => Hint::Stored(stored),
            None if ancestor.is_json() => Hint::Json,
            None => Hint::None,
        });
        let first = hints.next().unwrap_or_default();
        if hints.all(|hint| hint == first) { first } else { Hint::None }
    }

    /// Whether an `auto` is a copy of a loaded value, and the first such value in the file is a list.
    pub fn is_list(&mut self, value: &Expr, columns: Columns<'a>, catalog: &dyn Catalog) -> Result<bool> {
        /// Checking a script must stay quick, even if the field is null in every record.
        const MAX_BYTES_READ: u64 = 16 << 20;

        let mut is_list = false;
        for ancestor in self.of_value(value, columns).unwrap_or_default() {
            if !is_list && ancestor.is_copied() && ancestor.may_hold_json() {
                ancestor.scan(catalog, MAX_BYTES_READ, &mut |first| {
                    is_list = first.as_list().is_some();
                    ControlFlow::Break(())
                })?;
            }
        }
        Ok(is_list)
    }

    /// Says that the lambda parameter at this level stands for the items of a list, and forgets the later
    /// ones.
    pub fn bind_variable(&mut self, level: usize, list: &Expr, columns: Columns<'a>) {
        let item = step_into(self.of_value(list, columns), None);
        self.variables.resize(level, None);
        self.variables.push(item);
    }

    /// Forgets the lambda parameters from this level on.
    pub fn forget_variables(&mut self, level: usize) {
        self.variables.truncate(level);
    }

    /// The loaded fields that a value is a copy of, if it can be nothing else. A `union` gives several.
    pub fn copied_ancestors(&mut self, value: &Expr, columns: Columns<'a>) -> Option<Vec<Ancestor>> {
        self.of_value(value, columns).filter(|ancestors| ancestors.iter().all(Ancestor::is_copied))
    }

    fn of_column(&mut self, node: &'a Node, column: usize) -> Ancestors {
        let key = (std::ptr::from_ref(node), column);
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let ancestors = self.trace_column(node, column);
        self.known.insert(key, ancestors.clone());
        ancestors
    }

    fn trace_column(&mut self, node: &'a Node, column: usize) -> Ancestors {
        let input = |index: usize| node.inputs.get(index).map(|input| &**input);
        let width = input(0).map_or(0, |input| input.fields.len());
        match &node.action {
            Action::Load(load) if column < load.input.own_fields().len() => {
                let input = load.input.clone();
                Some(vec![Ancestor {
                    input,
                    field: column,
                    path: Vec::new(),
                    collected: 0,
                    is_calculated: false,
                }])
            }
            Action::LetRows(number) => self.of_column(&self.subplans[*number].root, column),
            Action::HoldRows(number) => {
                self.held.insert(*number, input(0)?);
                self.of_column(input(1)?, column)
            }
            Action::ReadHeldRows(number) => self.of_column(self.held.get(number)?, column),
            Action::Step(Step::Project(values)) => self.of_value(values.get(column)?, Columns::Of(input(0)?)),
            Action::Step(Step::Explode(list)) if column >= width => {
                step_into(self.of_value(list, Columns::Of(input(0)?)), None)
            }
            Action::Aggregate(aggregation) => {
                let columns = Columns::Group(input(0)?, &aggregation.keys, &aggregation.calls);
                self.of_value(aggregation.results.get(column)?, columns)
            }
            Action::Scan(aggregation) => {
                self.of_value(aggregation.results.get(column)?, Columns::Scan(input(0)?, &aggregation.calls))
            }
            Action::Join(_) if column >= width => self.of_column(input(1)?, column - width),
            Action::Union => merge_ancestors(node.inputs.iter().map(|input| self.of_column(input, column))),
            _ if column >= width => None,
            Action::Step(_) | Action::Sort(_) | Action::Take(_) | Action::NumberRows | Action::Join(_) => {
                self.of_column(input(0)?, column)
            }
            _ => None,
        }
    }

    fn of_value(&mut self, value: &Expr, columns: Columns<'a>) -> Ancestors {
        let operands = &value.operands;
        match &value.operation {
            Operation::Field { index, .. } => match columns {
                Columns::Of(node) | Columns::Scan(node, _) if *index < node.fields.len() => {
                    self.of_column(node, *index)
                }
                Columns::Of(_) => None,
                Columns::Scan(node, calls) => self.of_call(calls.get(index - node.fields.len())?, node),
                Columns::Group(node, keys, calls) => match keys.get(*index) {
                    Some(key) => self.of_value(key, Columns::Of(node)),
                    None => self.of_call(calls.get(index - keys.len())?, node),
                },
            },
            Operation::Constant(Value::Null) | Operation::Raise | Operation::NoArm => Some(Vec::new()),
            Operation::Variable { level, .. } => self.variables.get(*level)?.clone(),
            Operation::Try
            | Operation::CheckOrder(_)
            | Operation::Lambda(Lambda::Filter | Lambda::SortBy, _) => self.of_value(&operands[0], columns),
            Operation::Convert if value.ty == Type::list_of(Type::Auto) && operands[0].ty == Type::Auto => {
                self.of_value(&operands[0], columns)
            }
            Operation::Coalesce => {
                merge_ancestors(operands.iter().map(|operand| self.of_value(operand, columns)))
            }
            // The last operand of each arm is its result.
            Operation::If => {
                merge_ancestors(operands.chunks(2).map(|arm| self.of_value(arm.last()?, columns)))
            }
            Operation::Index if operands[0].ty != Type::Text => {
                let name = operands[1].as_constant().and_then(Value::as_text).map(String::from);
                step_into(self.of_value(&operands[0], columns), name)
            }
            Operation::Arithmetic(Operator::Add | Operator::Subtract | Operator::Multiply) => {
                self.of_terms(operands, columns)
            }
            _ => None,
        }
    }

    fn of_call(&mut self, call: &Call, node: &'a Node) -> Ancestors {
        let argument = call.arguments.first()?;
        let columns = Columns::Of(node);
        if matches!(call.kind, CallKind::Lag(_) | CallKind::Lead(_) | CallKind::Fill)
            || call.has(AggregateProperty::PicksOneValue)
        {
            self.of_value(argument, columns)
        } else if call.has(AggregateProperty::ListsValues) {
            let mut ancestors = self.of_value(argument, columns)?;
            for ancestor in &mut ancestors {
                ancestor.collected += 1;
            }
            Some(ancestors)
        } else if call.has(AggregateProperty::AddsValues) {
            self.of_terms(std::slice::from_ref(argument), columns)
        } else {
            None
        }
    }

    /// The ancestors of the terms of a sum or product, if any of them has some.
    fn of_terms(&mut self, terms: &[Expr], columns: Columns<'a>) -> Ancestors {
        let of_term = |term: &Expr| {
            let term = if matches!(term.operation, Operation::Convert) { &term.operands[0] } else { term };
            let ancestors = self.of_value(term, columns).unwrap_or_default();
            Some(ancestors.into_iter().map(|ancestor| Ancestor { is_calculated: true, ..ancestor }).collect())
        };
        merge_ancestors(terms.iter().map(of_term)).filter(|ancestors| !ancestors.is_empty())
    }
}

/// The ancestors of a value that may be any one of several values.
fn merge_ancestors(alternatives: impl Iterator<Item = Ancestors>) -> Ancestors {
    let mut merged: Vec<Ancestor> = Vec::new();
    for ancestors in alternatives {
        for ancestor in ancestors? {
            if !merged.contains(&ancestor) {
                merged.push(ancestor);
            }
        }
    }
    Some(merged)
}

/// The ancestors of a part of a value: of the member with the key `step`, or of an item if that is `None`.
fn step_into(ancestors: Ancestors, step: Option<String>) -> Ancestors {
    /// Each stage of a chain such as `set a = a.x ?? a.y` doubles the paths, so only this many are followed.
    const MAX_PATHS: usize = 256;

    let mut ancestors = ancestors?;
    if ancestors.iter().filter(|ancestor| !ancestor.path.is_empty()).count() > MAX_PATHS {
        return None;
    }
    for ancestor in &mut ancestors {
        match ancestor.collected {
            0 => ancestor.path.push(step.clone()),
            _ => ancestor.collected -= 1,
        }
    }
    Some(ancestors)
}

impl PartialEq for Ancestor {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.input, &other.input)
            && (self.field, &self.path, self.collected, self.is_calculated)
                == (other.field, &other.path, other.collected, other.is_calculated)
    }
}

impl Ancestor {
    fn is_json(&self) -> bool {
        self.input.format.has_json_values()
    }

    /// Whether its values may be lists and records that the plan knows only as `auto`.
    pub fn may_hold_json(&self) -> bool {
        self.input.format.has_typed_cells()
            && !matches!(self.stored_type(), Some(StoredType::Leaf(column, _)) if column != ColumnType::Json)
    }

    fn is_copied(&self) -> bool {
        !self.is_calculated && self.collected == 0
    }

    fn stored_type(&self) -> Option<StoredType> {
        let step_down = |stored, step: &Option<String>| match (stored, step) {
            (StoredType::List(item) | StoredType::Map(item), None) => Some(*item),
            (StoredType::Record(fields), Some(name)) => {
                fields.into_iter().find(|(other, _)| other == name).map(|(_, stored)| stored)
            }
            _ => None,
        };
        let stored = self.path.iter().try_fold(self.input.stored_type(self.field)?, step_down)?;
        Some((0..self.collected).fold(stored, |item, _| StoredType::List(item.into())))
    }

    /// As [`Catalog::scan_field`], but shows `visit` only this part of the field, and no nulls.
    pub fn scan(&self, catalog: &dyn Catalog, max_bytes: u64, visit: Visitor) -> Result<bool> {
        catalog
            .scan_field(&self.input, self.field, max_bytes, &mut |value| visit_at(value, &self.path, visit))
    }
}

/// Prints the ancestor as a script would write it, such as `commits[…].author`.
impl fmt::Display for Ancestor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, _) = &self.input.fields[self.field];
        formatter.write_str(&name_as_written(name))?;
        self.path.iter().try_for_each(|step| match step {
            Some(key) => write!(formatter, ".{}", name_as_written(key)),
            None => formatter.write_str("[…]"),
        })
    }
}

/// Visits each value at the end of a path that is not null.
fn visit_at(value: &Value, path: &[Option<String>], visit: Visitor) -> ControlFlow<()> {
    match (value, path) {
        (Value::Null, _) => ControlFlow::Continue(()),
        (_, []) => visit(value),
        (Value::List(items), [None, rest @ ..]) => {
            items.iter().try_for_each(|item| visit_at(item, rest, visit))
        }
        (Value::Record(fields), [Some(key), rest @ ..]) => {
            let mut fields = fields.iter().filter(|(name, _)| **name == **key);
            fields.try_for_each(|(_, inner)| visit_at(inner, rest, visit))
        }
        _ => ControlFlow::Continue(()),
    }
}
