//! Follows a value back through the plan, to the loaded fields that it is a copy of.
//!
//! By this `store` keeps the types that came from Parquet, and `+` knows the lists that came from JSON.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::data::{Type, Value};
use crate::error::Error;
use crate::expr::{Expr, Operation};
use crate::io::Format;
use crate::io::read::{EXTRA_COLUMNS, Input, Piece, Request};
use crate::io::write::{ColumnType, Hint, StoredType};
use crate::plan::{Action, Call, Method, Node, Step};
use crate::syntax::tree::Operator;

/// A loaded field, or a part of one.
#[derive(Clone)]
pub struct Ancestor {
    input: Arc<Input>,
    field: usize,
    /// The way down to the part: the name of a record's field, or `None` for an item of a list.
    path: Vec<Option<String>>,
    /// Whether the value is not a copy, but a sum or product that has this in it.
    is_calculated: bool,
}

/// All that a value may be a copy of, or `None` if it may be something else. A null needs no ancestor.
type Ancestors = Option<Vec<Ancestor>>;

/// What the fields in an expression stand for.
#[derive(Clone, Copy)]
pub enum Columns<'a> {
    Of(&'a Node),
    /// The keys of a group of this node's rows, then the results of the calls.
    Group(&'a Node, &'a [Expr], &'a [Call]),
    /// This node's columns, then the results of the calls.
    Scan(&'a Node, &'a [Call]),
}

#[derive(Default)]
pub struct Lineage<'a> {
    /// By the address of a node and its column. Without this, a chain of `set`s could take exponential time.
    known: HashMap<(usize, usize), Ancestors>,
    /// The rows of each `Hold` on the way.
    held: HashMap<usize, &'a Node>,
}

impl<'a> Lineage<'a> {
    /// What `store` may assume about a column.
    pub fn hint(&mut self, node: &'a Node, column: usize) -> Hint {
        let ancestors = self.of_column(node, column).unwrap_or_default();
        if ancestors.iter().any(|ancestor| ancestor.is_calculated) {
            let is_decimal = |ancestor: &Ancestor| {
                matches!(
                    ancestor.stored_type(),
                    Some(StoredType::Leaf(ColumnType::Decimal { scale: 1.., .. } | ColumnType::Double, _))
                )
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

    /// Whether an `auto` is a copy of something in a file whose first value there is a list.
    pub fn is_list(&mut self, value: &Expr, columns: Columns<'a>) -> bool {
        let ancestors = self.of_value(value, columns).unwrap_or_default();
        ancestors.iter().any(|ancestor| ancestor.first_value().is_some_and(|first| first.as_list().is_some()))
    }

    fn of_column(&mut self, node: &'a Node, column: usize) -> Ancestors {
        let key = (std::ptr::from_ref(node).addr(), column);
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
            Action::Load(load) if column < load.input.fields.len() - load.input.folder_fields => {
                Some(vec![Ancestor {
                    input: load.input.clone(),
                    field: column,
                    path: Vec::new(),
                    is_calculated: false,
                }])
            }
            Action::Shared(shared) => self.of_column(&shared.node, column),
            Action::Hold(number) => {
                self.held.insert(*number, input(0)?);
                self.of_column(input(1)?, column)
            }
            Action::Held(number) => self.of_column(self.held.get(number)?, column),
            Action::Step(Step::Project(values)) => self.of_value(values.get(column)?, Columns::Of(input(0)?)),
            Action::Step(Step::Explode(list)) if column >= width => {
                below(self.of_value(list, Columns::Of(input(0)?)), None)
            }
            Action::Aggregate(aggregation) => {
                let columns = Columns::Group(input(0)?, &aggregation.keys, &aggregation.calls);
                self.of_value(aggregation.results.get(column)?, columns)
            }
            Action::Scan(aggregation) => {
                self.of_value(aggregation.results.get(column)?, Columns::Scan(input(0)?, &aggregation.calls))
            }
            Action::Join(_) if column >= width => self.of_column(input(1)?, column - width),
            Action::Union => united(node.inputs.iter().map(|input| self.of_column(input, column))),
            Action::Step(_) | Action::Sort(_) | Action::Take(_) | Action::Number | Action::Join(_)
                if column < width =>
            {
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
            Operation::Try => self.of_value(&operands[0], columns),
            Operation::Convert if value.of == Type::list_of(Type::Auto) && operands[0].of == Type::Auto => {
                self.of_value(&operands[0], columns)
            }
            Operation::Coalesce => united(operands.iter().map(|operand| self.of_value(operand, columns))),
            Operation::If => united(operands.chunks(2).map(|arm| self.of_value(arm.last()?, columns))),
            Operation::Index if operands[0].of != Type::Text => {
                let name = operands[1].as_constant().and_then(Value::as_text).map(String::from);
                below(self.of_value(&operands[0], columns), name)
            }
            Operation::Arithmetic(Operator::Add | Operator::Subtract | Operator::Multiply) => {
                self.of_terms(operands, columns)
            }
            _ => None,
        }
    }

    fn of_call(&mut self, call: &Call, node: &'a Node) -> Ancestors {
        let (first, columns) = (call.arguments.first()?, Columns::Of(node));
        match &call.method {
            Method::Lag(_) => self.of_value(first, columns),
            Method::Aggregate(aggregate) => match aggregate.name {
                "min" | "max" | "first" | "last" | "min_by" | "max_by" => self.of_value(first, columns),
                "sum" => self.of_terms(std::slice::from_ref(first), columns),
                _ => None,
            },
            Method::Fold(_) => None,
        }
    }

    /// The ancestors of the terms of a sum or product, if any of them has some.
    fn of_terms(&mut self, terms: &[Expr], columns: Columns<'a>) -> Ancestors {
        let of_term = |term: &Expr| {
            let term = if matches!(term.operation, Operation::Convert) { &term.operands[0] } else { term };
            let ancestors = self.of_value(term, columns).unwrap_or_default();
            Some(ancestors.into_iter().map(|ancestor| Ancestor { is_calculated: true, ..ancestor }).collect())
        };
        united(terms.iter().map(of_term)).filter(|ancestors| !ancestors.is_empty())
    }
}

fn united(all: impl Iterator<Item = Ancestors>) -> Ancestors {
    let mut united: Vec<Ancestor> = Vec::new();
    for ancestors in all {
        for ancestor in ancestors? {
            if !united.contains(&ancestor) {
                united.push(ancestor);
            }
        }
    }
    Some(united)
}

fn below(ancestors: Ancestors, step: Option<String>) -> Ancestors {
    let mut ancestors = ancestors?;
    ancestors.iter_mut().for_each(|ancestor| ancestor.path.push(step.clone()));
    Some(ancestors)
}

impl PartialEq for Ancestor {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.input, &other.input)
            && (self.field, &self.path, self.is_calculated) == (other.field, &other.path, other.is_calculated)
    }
}

impl Ancestor {
    fn is_json(&self) -> bool {
        matches!(self.input.format, Format::Json | Format::JsonLines)
    }

    fn stored_type(&self) -> Option<StoredType> {
        if self.input.format != Format::Parquet {
            return None;
        }
        self.path.iter().try_fold(self.input.stored_type(self.field)?, |stored, step| match (stored, step) {
            (StoredType::List(item) | StoredType::Map(item), None) => Some(*item),
            (StoredType::Record(fields), Some(name)) => {
                Some(fields.into_iter().find(|(other, _)| other == name)?.1)
            }
            _ => None,
        })
    }

    /// Reads the input up to the first value here that is not null. Faults are left for the run to report.
    fn first_value(&self) -> Option<Value> {
        const SPLIT_BYTES: u64 = 256 << 10;
        /// Checking a script must stay quick, and a pipe keeps only so much to be read again.
        const MAX_SPLITS_READ: usize = 16;

        let input = &self.input;
        let is_stored_json =
            || matches!(input.stored_type(self.field), Some(StoredType::Leaf(ColumnType::Json, _)));
        if self.is_calculated || !self.is_json() && !is_stored_json() {
            return None;
        }
        let request = Request {
            wanted: (0..input.fields.len() + EXTRA_COLUMNS.len()).map(|field| field == self.field).collect(),
            files: vec![true; input.files.len()],
            split_size: SPLIT_BYTES,
            pack_files: true,
            number: 0,
        };
        let mut first = None;
        for split in input.splits(request, &Arc::default()).take(MAX_SPLITS_READ) {
            let _ = split.ok()?.read(&mut |piece| {
                if let Piece::Rows(rows) = piece {
                    first = (0..rows.rows)
                        .find_map(|row| first_at(&rows.columns[self.field].value(row), &self.path));
                }
                if first.is_some() { Err(Error::enough()) } else { Ok(()) }
            });
            if first.is_some() {
                break;
            }
        }
        first
    }
}

/// The first value at the end of a path that is not null.
fn first_at(value: &Value, path: &[Option<String>]) -> Option<Value> {
    match (value, path) {
        (Value::Null, _) => None,
        (_, []) => Some(value.clone()),
        (Value::List(items), [None, rest @ ..]) => items.iter().find_map(|item| first_at(item, rest)),
        (Value::Record(fields), [Some(name), rest @ ..]) => {
            first_at(&fields.iter().find(|(other, _)| **other == **name)?.1, rest)
        }
        _ => None,
    }
}
