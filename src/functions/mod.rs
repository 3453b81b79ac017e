//! The built-in functions, list methods and aggregates. Each is defined once, with its types and help.
//!
//! A definition starts with its [`Help`]. Then come its `types`, and its `kernel` or its `accumulator`.

mod adapter;
mod aggregates;
mod constants;
mod conversions;
mod encodings;
mod formatting;
mod integers;
mod lists;
pub mod memory;
mod numbers;
mod other_names;
mod patterns;
pub mod profile;
mod properties;
pub mod ranking;
mod references;
mod reshaping;
mod sets;
mod signature;
mod text;
mod times;
pub mod tokens;
mod trigonometry;

pub use aggregates::moving::{MovingAccumulator, Slide};
pub use aggregates::{
    COLLECT, COUNT, COUNT_DISTINCT, COUNT_IF, FOLDED, MAX, MIN, PROFILE, SUM, UNIQUE, VALUES, integers_of,
};
pub use conversions::{column_to_auto, to_auto};
pub use formatting::is_time_format;
pub use lists::sort_positions;
pub use other_names::help_for_other_name;
pub use properties::{AggregateProperty, FunctionProperty, function_with};
pub use reshaping::{NEW_KEYS, PIVOT_ROW};
pub use text::{CONCAT, hadoop_hash};
pub use times::periods::{PeriodUnit, ZONE_FIELD};

use self::adapter::KernelCall;
use self::constants::ConstantCheck;
use self::memory::{MemoryEstimate, PlannedCall};
use self::signature::GivenTypes;
use crate::data::{Batch, Column, Faults, Type, Value};
use crate::error::Result;
use crate::syntax::Help;

/// The types of one call. The binder converts each argument to its parameter's type.
#[derive(Debug)]
pub struct Signature {
    pub parameters: Vec<Type>,
    pub result: Type,
}

/// Checks the number and the types of a call's arguments.
type TypeCheck = fn(GivenTypes) -> Result<Signature>;

/// The loop that computes a function's result column from its argument columns.
type Kernel = fn(KernelCall) -> Column;

/// Creates an accumulator that has no groups yet, given the parameter types of the call.
type StartAccumulator = fn(&[Type]) -> Box<dyn Accumulator>;

/// A built-in function. A script calls it as `f(x, y)` or as `x.f(y)`.
#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub help: Help,
    check: TypeCheck,
    constants: ConstantCheck,
    kernel: Kernel,
    memory: MemoryEstimate,
    properties: &'static [FunctionProperty],
}

/// A function over the rows of a group, or over the items of a list.
#[derive(Debug)]
pub struct Aggregate {
    pub name: &'static str,
    pub help: Help,
    check: TypeCheck,
    /// What a combiner keeps for each key, in words for `explain`, such as "sum and count". It is `None` if
    /// the state is as large as the rows, so that a combiner would gain nothing.
    pub state: Option<&'static str>,
    pub start: StartAccumulator,
    /// Whether states may be merged in any order. If not, the engine merges them in row order.
    pub commutes: bool,
    properties: &'static [AggregateProperty],
}

/// The part of a definition that functions and aggregates have in common.
struct Declaration {
    help: Help,
    check: TypeCheck,
}

impl Help {
    const fn types(self, check: TypeCheck) -> Declaration {
        Declaration { help: self, check }
    }
}

impl Declaration {
    const fn kernel(self, kernel: Kernel) -> Function {
        let Self { help, check } = self;
        Function {
            name: help.name,
            help,
            check,
            constants: |_| Ok(()),
            kernel,
            memory: memory::usual,
            properties: &[],
        }
    }

    const fn accumulator(self, state: Option<&'static str>, start: StartAccumulator) -> Aggregate {
        let Self { help, check } = self;
        Aggregate { name: help.name, help, check, state, start, commutes: true, properties: &[] }
    }
}

/// The states of one aggregate for many groups, which are numbered from 0.
pub trait Accumulator: Send {
    /// Adds empty states until there are this many.
    fn grow(&mut self, group_count: usize);
    /// Adds row `i` of the arguments to the group `groups[i]`, in order. Errors are reported only by
    /// `finish`.
    fn add(&mut self, groups: &[u32], arguments: &[Column]);
    /// Adds one row of the arguments.
    fn add_row(&mut self, group: u32, arguments: &[Column], row: usize) {
        let arguments: Vec<_> = arguments.iter().map(|column| column.gather(&[row as u32])).collect();
        self.add(&[group], &arguments);
    }
    /// Adds the rows, and gives for each the result of its group after that row. A scan calls this in the
    /// place of `add`. The `row` of a fault is a row of the arguments.
    fn add_running(&mut self, groups: &[u32], arguments: &[Column], faults: &mut Faults) -> Column {
        self.add_running_by_rows(groups, arguments, faults)
    }
    /// How many of these rows [`Accumulator::add_running`] can take at once, if it may copy about `max_items` items
    /// of lists. It is at least one.
    fn running_rows_within(&self, groups: &[u32], _max_items: usize) -> usize {
        groups.len()
    }
    /// The general way to do [`Accumulator::add_running`], which suits every aggregate.
    fn add_running_by_rows(&mut self, groups: &[u32], arguments: &[Column], faults: &mut Faults) -> Column {
        Column::from_values(groups.iter().enumerate().map(|(row, &group)| {
            self.add_row(group, arguments, row);
            let known_faults = faults.len();
            let result = self.result(group, faults);
            for fault in &mut faults[known_faults..] {
                fault.row = row;
            }
            result
        }))
    }
    /// Merges saved state `i` into the group `groups[i]`, in order. The saved state must come from later
    /// rows.
    fn merge(&mut self, groups: &[u32], saved: &Column);
    /// Like [`Accumulator::merge`], for empty groups to which a scan will add more rows.
    fn restore_running(&mut self, groups: &[u32], saved: &Column) {
        self.merge(groups, saved);
    }
    /// Returns the state of every group in a form that can be shuffled, and removes all groups.
    fn save(&mut self) -> Column;
    /// Every group's result so far. The `row` of a fault is the number of its group.
    fn finish(&self, faults: &mut Faults) -> Column;
    /// One group's result so far, at a cost that does not depend on the other groups.
    fn result(&self, group: u32, faults: &mut Faults) -> Value;
    /// About how many bytes the states take. It is called after every batch, so it must not visit each group.
    fn bytes(&self) -> usize;
    /// The named parts of one group's state, or nothing if the state is just the result so far.
    fn parts(&self, _group: u32) -> StateParts {
        Vec::new()
    }
    fn as_spillable(&mut self) -> Option<&mut dyn Spillable> {
        None
    }
}

/// States that keep their values, but whose result can also be found in one pass over the sorted values. So the
/// values can wait on disk. Each batch here has two columns: the number of a group, and a value. A state may add
/// more columns, which come back with their rows.
pub trait Spillable {
    /// About how many bytes [`Spillable::take_values`] would free.
    fn value_bytes(&self) -> usize;
    /// Moves the values out of the states.
    fn take_values(&mut self) -> Vec<Batch>;
    /// After all values have been taken, they must all come back through this, sorted by group and value.
    fn add_sorted(&mut self, sorted: &Batch);
}

/// The parts of an aggregate's state, each with its name: for `avg`, the `sum` and the `count`.
pub type StateParts = Vec<(&'static str, Value)>;

impl Function {
    const fn with_memory(self, memory: MemoryEstimate) -> Self {
        Self { memory, ..self }
    }

    /// About how many bytes a call will take.
    pub fn memory(&self, call: PlannedCall) -> usize {
        (self.memory)(call)
    }

    const fn properties(self, properties: &'static [FunctionProperty]) -> Self {
        Self { properties, ..self }
    }

    pub fn check(&self, types: &[Type]) -> Result<Signature> {
        (self.check)(GivenTypes { help: &self.help, types })
    }

    /// Computes the result for each row. A row that fails is added to `faults`.
    pub fn call(&self, arguments: &[Column], rows: usize, faults: &mut Faults) -> Column {
        (self.kernel)(KernelCall { arguments, rows, faults })
    }
}

impl Aggregate {
    const fn properties(self, properties: &'static [AggregateProperty]) -> Self {
        Self { properties, ..self }
    }

    const fn needs_row_order(self) -> Self {
        Self { commutes: false, ..self }
    }

    pub fn check(&self, types: &[Type]) -> Result<Signature> {
        (self.check)(GivenTypes { help: &self.help, types })
    }

    /// Describes a state that [`Accumulator::save`] gave for one group. `types` are those of the call's
    /// arguments. A part that has no value, such as a total that is too large, is null.
    pub fn describe_state(&self, types: &[Type], saved: &Value) -> StateParts {
        let mut accumulator = (self.start)(types);
        accumulator.grow(1);
        accumulator.merge(&[0], &Column::from_values([saved.clone()]));
        let mut parts = accumulator.parts(0);
        if parts.is_empty() {
            parts.push((self.name, accumulator.result(0, &mut Faults::new())));
        }
        parts
    }
}

pub fn functions() -> impl Iterator<Item = &'static Function> {
    [
        text::FUNCTIONS,
        patterns::FUNCTIONS,
        numbers::FUNCTIONS,
        conversions::FUNCTIONS,
        times::FUNCTIONS,
        times::start_of::FUNCTIONS,
        times::periods::FUNCTIONS,
        times::epochs::FUNCTIONS,
        lists::FUNCTIONS,
        sets::FUNCTIONS,
        formatting::FUNCTIONS,
        encodings::FUNCTIONS,
        integers::FUNCTIONS,
        trigonometry::FUNCTIONS,
    ]
    .into_iter()
    .flatten()
}

pub fn aggregates() -> impl Iterator<Item = &'static Aggregate> {
    aggregates::AGGREGATES.iter().copied()
}

pub fn function(name: &str) -> Option<&'static Function> {
    functions().find(|function| function.name == name)
}

pub fn aggregate(name: &str) -> Option<&'static Aggregate> {
    aggregates().find(|aggregate| aggregate.name == name)
}

#[cfg(test)]
mod tests;
