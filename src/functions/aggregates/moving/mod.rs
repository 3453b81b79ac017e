//! Aggregates over a *moving frame*: the last rows of a group. For each new row, the oldest row leaves the frame.
//!
//! No method here goes through the whole frame for each row, unless the result itself lists the frame.
//!
//! | aggregates | method |
//! | --- | --- |
//! | counts, totals, `avg`, `var` and `corr` | subtract the row that leaves. The totals are exact, so no error builds up |
//! | `min`, `first` and others that pick a row | a monotonic queue |
//! | `median`, `count_distinct` and others that keep values | two heaps, or the count of each value |
//! | all others | two stacks of merged states |
//!
//! `min`, `max`, `median` and `percentile` also have a [faster path](coded) for numbers and floats.

pub(super) mod coded;
mod coded_queue;
pub(super) mod codes;
mod distinct;
pub(super) mod multiset;
mod queues;
mod ranked;
mod totals;
mod two_stacks;

use std::cmp::Ordering::{Greater, Less};

use self::coded::Coded;
use self::coded_queue::CodedQueue;
use self::distinct::{DistinctCount, DistinctValues, MostFrequent};
use self::queues::{Listing, MonotonicQueue, Pick};
use self::totals::{Term, Totals};
use self::two_stacks::TwoStacks;
use super::covariance::{
    self,
    Statistic::{Correlation, Covariance},
};
use super::hyperloglog::moving::MovingSketch;
use super::moments::{self, Statistic};
use super::quantile::moving::MovingQuantile;
use super::quantile::moving::coded::CodedQuantile;
use crate::data::{Column, Faults, Type, Value, value_or_fault};
use crate::error::Result;
use crate::functions::{Aggregate, AggregateProperty};

/// The states of one aggregate for the frames of many groups, which are numbered from 0.
pub trait MovingAccumulator: Send {
    /// Adds empty frames until there are this many.
    fn grow(&mut self, group_count: usize);
    /// Adds rows to frames that have room for them.
    fn add(&mut self, groups: &[u32], arguments: &[Column]);
    /// Moves the frames on, one row after another, and gives the result after each row.
    fn slide(&mut self, slide: Slide, faults: &mut Faults) -> Column;
    /// If it is false, [`Slide::leaving`] may have no columns.
    fn reads_leaving_arguments(&self) -> bool {
        true
    }
    /// About how many bytes the states take.
    fn bytes(&self) -> usize;
}

/// Some rows, each of which enters the frame of its group.
#[derive(Clone, Copy)]
pub struct Slide<'a> {
    pub groups: &'a [u32],
    /// The arguments of these rows.
    pub entering: &'a [Column],
    /// The arguments of the rows that leave in their place. They are null where no row leaves.
    pub leaving: &'a [Column],
    pub has_leaving: &'a [bool],
}

impl Aggregate {
    /// Its results are exactly those that [`Aggregate::start`] would give for the rows of each frame.
    pub fn start_moving(&'static self, types: &[Type]) -> Box<dyn MovingAccumulator> {
        match self.name {
            "count" => Totals::start(Term::OneUnlessNull),
            "count_if" => Totals::start(Term::OneIfTrue),
            "sum" if types == [Type::Float] => moments::moving::start(types, Statistic::Sum),
            "sum" => Totals::start(Term::Number),
            "avg" => moments::moving::start(types, Statistic::Mean),
            "var" => moments::moving::start(types, Statistic::Variance),
            "stddev" => moments::moving::start(types, Statistic::Deviation),
            "covar" if types.len() == 2 => covariance::moving::start(types, Covariance),
            "corr" if types.len() == 2 => covariance::moving::start(types, Correlation),
            "approx_count_distinct" => start(MovingSketch::default()),
            "min" => Coded::start(CodedQueue { worse: Greater }, start(MonotonicQueue(Pick::Best(Less)))),
            "max" => Coded::start(CodedQueue { worse: Less }, start(MonotonicQueue(Pick::Best(Greater)))),
            "min_by" | "all" => start(MonotonicQueue(Pick::Best(Less))),
            "max_by" | "any" => start(MonotonicQueue(Pick::Best(Greater))),
            "first" => start(MonotonicQueue(Pick::First)),
            "last" => start(MonotonicQueue(Pick::Last)),
            "median" | "percentile" => {
                Coded::start(CodedQuantile::new(types.len() > 1), start(MovingQuantile::default()))
            }
            "count_distinct" => start(DistinctCount::default()),
            "mode" => start(MostFrequent),
            "unique" => start(DistinctValues::Values),
            "tally" => start(DistinctValues::Tally { as_autos: types != [Type::Number] }),
            _ if self.has(AggregateProperty::ListsEveryRow) => start(Listing),
            _ => start(TwoStacks((self.start)(types))),
        }
    }
}

/// A way to keep the state of one frame. Rows leave in the order in which they have entered.
pub(super) trait Method: Send + 'static {
    type State: Default + Send;
    /// Whether [`Method::leave`] needs the arguments of the row.
    const READS_LEAVING_ARGUMENTS: bool = true;
    fn enter(&mut self, state: &mut Self::State, arguments: &[Column], row: usize);
    fn leave(&mut self, state: &mut Self::State, arguments: &[Column], row: usize);
    fn result(&mut self, state: &mut Self::State) -> Result<Value>;
    /// About how many bytes the state holds on the heap. It is called for every row, so it must be fast.
    fn heap_bytes(state: &Self::State) -> usize;
}

fn start<M: Method>(method: M) -> Box<dyn MovingAccumulator> {
    Box::new(Frames { method, states: Vec::new(), heap_bytes: 0 })
}

struct Frames<M: Method> {
    method: M,
    states: Vec<M::State>,
    heap_bytes: usize,
}

impl<M: Method> Frames<M> {
    #[inline]
    fn update<T>(&mut self, group: u32, change: impl FnOnce(&mut M, &mut M::State) -> T) -> T {
        let state = &mut self.states[group as usize];
        self.heap_bytes -= M::heap_bytes(state);
        let outcome = change(&mut self.method, state);
        self.heap_bytes += M::heap_bytes(state);
        outcome
    }
}

impl<M: Method> MovingAccumulator for Frames<M> {
    fn grow(&mut self, group_count: usize) {
        self.states.resize_with(group_count, Default::default);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        for (row, &group) in groups.iter().enumerate() {
            self.update(group, |method, state| method.enter(state, arguments, row));
        }
    }

    fn slide(&mut self, slide: Slide, faults: &mut Faults) -> Column {
        Column::from_values(slide.groups.iter().enumerate().map(|(row, &group)| {
            let result = self.update(group, |method, state| {
                if slide.has_leaving[row] {
                    method.leave(state, slide.leaving, row);
                }
                method.enter(state, slide.entering, row);
                method.result(state)
            });
            value_or_fault(result, row, faults).unwrap_or_default()
        }))
    }

    fn reads_leaving_arguments(&self) -> bool {
        M::READS_LEAVING_ARGUMENTS
    }

    fn bytes(&self) -> usize {
        self.states.capacity() * size_of::<M::State>() + self.heap_bytes
    }
}

#[cfg(test)]
mod tests;
