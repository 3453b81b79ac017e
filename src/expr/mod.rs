//! Typed expressions, and their evaluation over a batch of rows at a time.

mod arithmetic;
pub mod build;
mod compare;
mod convert;
mod display;
mod equality;
mod evaluate;
mod failures;
mod floats;
mod indexing;
mod join_key;
mod lambdas;
mod needs;
mod order_check;
mod part;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use compare::Members;
pub use convert::value as convert_value;
pub use evaluate::{Deferred, truths};
pub use indexing::integer_range;
pub use order_check::{Censuses, OrderCheck, Ranking};

use serde::{Deserialize, Serialize};

use crate::data::{Type, Value};
use crate::error::{Result, Span};
use crate::functions::cutting::Separator;
use crate::functions::{Aggregate, Function};
use crate::syntax::tree::Operator;

/// The most items that `+` and `range` put in a list. One that doubles in a loop would take all memory.
pub const MAX_LIST_LENGTH: usize = 20_000_000;

/// Every name in it is resolved, and every operand already has the type that its operation needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub operation: Operation,
    pub operands: Vec<Expr>,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operation {
    Constant(Value),
    /// A column of the batch. `origin` is the column that says which loaded row its value came from.
    Field {
        index: usize,
        name: Arc<str>,
        origin: Option<usize>,
    },
    /// A lambda's parameter, counted from those of the outermost lambda.
    Variable {
        level: usize,
        name: Arc<str>,
    },
    /// The value of a pipeline, which the engine computes first.
    Slot(Slot),
    Arithmetic(Operator),
    Compare(Operator),
    In(Arc<Members>),
    Matches,
    Not,
    And,
    Or,
    Coalesce,
    /// Pairs of a condition and a result, then the result for all other rows. `match` is one too.
    If,
    /// What a `match` without `_` does with a value that no arm names.
    NoArm,
    Try,
    /// What went wrong in the operand, as a record, or else null.
    Failure,
    /// Fails as that record says.
    Raise,
    List,
    Record(Vec<Arc<str>>),
    Index,
    /// The subject, the start and the end; a null end is the subject's.
    Slice,
    /// `range(a, b)` as a list.
    Range,
    /// To this expression's type.
    Convert,
    /// Its first operand, after a check that ranking `auto`s will not mislead.
    CheckOrder(OrderCheck),
    /// An `auto` as a join matches it: `1.0` becomes `1`.
    JoinKey,
    Call(&'static Function),
    /// An aggregate over the items of a list, as in `xs.sum()`.
    Summarize(&'static Aggregate),
    /// The list, the lambda's body, and for a fold its start if it has one.
    Lambda(Lambda, Vec<Arc<str>>),
    /// The pieces that `split` makes rows of.
    Cut(Separator),
    /// The output part for a value: `value % parts`, or with `checked` the value itself.
    Part {
        parts: usize,
        checked: bool,
    },
}

/// The list methods that take a lambda.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lambda {
    Map,
    Filter,
    SortBy,
    Fold,
}

/// Stands for a value that is known only while the statement runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slot {
    /// No other slot of the session has this number.
    pub number: usize,
    pub name: String,
    /// Null in a plan. The scheduler fills it in the copy that it gives to tasks. It can be an error,
    /// because a value in a branch that no row takes must not fail the script.
    pub value: Result<Value>,
}

/// By the numbers of the slots.
pub type SlotValues = BTreeMap<usize, Result<Value>>;

impl Slot {
    pub fn new(number: usize, name: String) -> Self {
        Self { number, name, value: Ok(Value::Null) }
    }
}

impl Lambda {
    pub const ALL: [Self; 4] = [Self::Map, Self::Filter, Self::SortBy, Self::Fold];

    pub fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Filter => "filter",
            Self::SortBy => "sort_by",
            Self::Fold => "fold",
        }
    }
}

impl Expr {
    pub fn new(operation: Operation, operands: Vec<Expr>, ty: Type, span: Span) -> Self {
        Self { operation, operands, ty, span }
    }

    pub fn constant(value: Value, ty: Type, span: Span) -> Self {
        Self::new(Operation::Constant(value), Vec::new(), ty, span)
    }

    pub fn integer(whole: i64, span: Span) -> Self {
        Self::constant(Value::integer(whole), Type::Number, span)
    }

    /// A column that comes from no loaded row.
    pub fn column(index: usize, name: &str, ty: Type, span: Span) -> Self {
        Self::new(Operation::Field { index, name: name.into(), origin: None }, Vec::new(), ty, span)
    }

    /// This, converted to a type that the binder has found it can take.
    pub fn converted(self, to: &Type) -> Self {
        match (&self.ty, to) {
            (from, to) if from == to => self,
            (Type::Null, _) => Self { ty: to.clone(), ..self },
            _ => {
                let span = self.span;
                Self::new(Operation::Convert, vec![self], to.clone(), span).folded()
            }
        }
    }

    /// A constant in place of an operation on constants. One that fails is left to fail at run time.
    pub fn folded(self) -> Self {
        let known =
            !self.operands.is_empty() && self.operands.iter().all(|operand| operand.as_constant().is_some());
        match known.then(|| self.value()) {
            Some(Ok(value)) if !matches!(self.operation, Operation::Lambda(..)) => {
                Self::constant(value, self.ty, self.span)
            }
            _ => self,
        }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        match &self.operation {
            Operation::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_field(&self) -> Option<usize> {
        match self.operation {
            Operation::Field { index, .. } => Some(index),
            _ => None,
        }
    }

    /// Gives each slot in this expression its value, where that is known.
    pub fn fill_slots(&mut self, values: &SlotValues) {
        self.rewrite(&mut |part| {
            if let Operation::Slot(slot) = &mut part.operation
                && let Some(value) = values.get(&slot.number)
            {
                slot.value = value.clone();
            }
        });
    }

    /// A copy with its slots filled.
    pub fn with_slots(&self, values: &SlotValues) -> Self {
        let mut copy = self.clone();
        copy.fill_slots(values);
        copy
    }

    /// Whether this or any expression inside it passes the test.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }

    /// Calls `change` on every expression inside this one, innermost first, and then on this one.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Expr)) {
        self.operands.iter_mut().for_each(|operand| operand.rewrite(change));
        change(self);
    }
}
