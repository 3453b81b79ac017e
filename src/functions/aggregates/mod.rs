//! The aggregates. Each has three steps: add a row to a state, merge two states, and compute the result.
//!
//! Most aggregates just implement [`state::State`] for one group. The most common ones keep the states of all
//! groups in plain arrays, which is faster.

mod collect;
mod compare_fold;
mod counts;
mod distinct;
mod exact;
mod min_max;
mod min_max_by;
mod moments;
mod quantile;
mod simple;
mod state;
mod sums;

use std::cmp::Ordering::{Greater, Less};

use self::collect::Collect;
pub use self::compare_fold::compare_fold;
use self::counts::Counts;
use self::distinct::{Distinct, Gives};
use self::min_max_by::MinMaxBy;
use self::moments::Statistic;
use self::quantile::Quantile;
use self::simple::{AnyAll, FirstLast, Product};
use self::state::start;
use self::sums::{Means, Sums};
use super::AggregateProperty::*;
use super::signature::{accept, accept_from, as_given, numeric, pairs_of};
use super::{Aggregate, Help, Signature};
use crate::data::Type::{self, Bool, Float, Number};
use crate::error::Result;

const fn help(signature: &'static str, summary: &'static str, example: (&'static str, &'static str)) -> Help {
    Help { topic: "Aggregates", signature, summary, example }
}

/// Accepts one argument of any type. `result` computes the type of the result from that type.
fn accept_any(name: &str, given: &[Type], result: fn(Type) -> Type) -> Result<Signature> {
    accept(name, given, &[as_given(given, 0)], result(as_given(given, 0)))
}

/// The aggregates that a script can call.
#[rustfmt::skip]
pub(super) static AGGREGATES: &[&Aggregate] = &[
    &COUNT, &COUNT_IF, &SUM, &AVG, &MIN, &MAX, &VAR, &STDDEV, &ANY, &ALL, &FIRST, &LAST, &MIN_BY, &MAX_BY,
    &COLLECT, &UNIQUE, &COUNT_DISTINCT, &TALLY, &MEDIAN, &PERCENTILE,
];

/// All aggregates, with those that only the optimizer calls.
pub(super) fn with_hidden() -> impl Iterator<Item = &'static Aggregate> {
    AGGREGATES.iter().copied().chain([&PRODUCT, &CONCATENATION]).chain(&compare_fold::VARIANTS)
}

pub static COUNT: Aggregate = Aggregate {
    name: "count",
    help: help(
        "count([x])",
        "The number of rows, or of those where x is not null.",
        ("[5, null, 7].count()", "2"),
    ),
    check: |given| accept_from("count", given, 0, &[as_given(given, 0)], Number),
    state: Some("count"),
    commutes: true,
    ranks: false,
    properties: &[],
    start: |_| Box::new(Counts::of_values()),
};

pub static COUNT_IF: Aggregate = Aggregate {
    name: "count_if",
    help: help(
        "count_if(condition)",
        "The number of rows where the condition is true.",
        ("[true, false, true].count_if()", "2"),
    ),
    check: |given| accept("count_if", given, &[Bool], Number),
    state: Some("count"),
    commutes: true,
    ranks: false,
    properties: &[],
    start: |_| Box::new(Counts::of_true_values()),
};

pub static SUM: Aggregate = Aggregate {
    name: "sum",
    help: help(
        "sum(x)",
        "The exact total, or 0 over no rows. A total of floats is rounded once, at the end.",
        ("[0.1, 0.2].sum()", "0.3"),
    ),
    check: |given| accept("sum", given, &[numeric(given)], numeric(given)),
    state: Some("sum"),
    commutes: true,
    ranks: false,
    properties: &[AddsValues],
    start: |types| match types {
        [Float] => moments::start(types, Statistic::Sum),
        _ => Box::new(Sums::default()),
    },
};

static AVG: Aggregate = Aggregate {
    name: "avg",
    help: help(
        "avg(x)",
        "The mean: the float nearest to the exact total divided by the count.",
        ("[1, 2, 6].avg()", "3.0"),
    ),
    check: |given| accept("avg", given, &[numeric(given)], Float),
    state: Some("sum and count"),
    commutes: true,
    ranks: false,
    properties: &[],
    start: |types| match types {
        [Float] => moments::start(types, Statistic::Mean),
        _ => Box::new(Means::default()),
    },
};

pub static MIN: Aggregate = Aggregate {
    name: "min",
    help: help("min(x)", "The smallest value.", ("[3, 1, 2].min()", "1")),
    check: |given| accept_any("min", given, |ty| ty),
    state: Some("smallest value"),
    commutes: true,
    ranks: true,
    properties: &[PicksOneValue],
    start: |types| min_max::start(types, Less),
};

pub static MAX: Aggregate = Aggregate {
    name: "max",
    help: help("max(x)", "The largest value.", ("[3, 1, 2].max()", "3")),
    check: |given| accept_any("max", given, |ty| ty),
    state: Some("largest value"),
    commutes: true,
    ranks: true,
    properties: &[PicksOneValue],
    start: |types| min_max::start(types, Greater),
};

static VAR: Aggregate = Aggregate {
    name: "var",
    help: help(
        "var(x)",
        "The variance of a sample, or null over fewer than two values.",
        ("[1, 3, 5].var()", "4.0"),
    ),
    check: |given| accept("var", given, &[numeric(given)], Float),
    state: Some("count, sum and sum of squares"),
    commutes: true,
    ranks: false,
    properties: &[],
    start: |types| moments::start(types, Statistic::Variance),
};

static STDDEV: Aggregate = Aggregate {
    name: "stddev",
    help: help(
        "stddev(x)",
        "The standard deviation of a sample, or null over fewer than two values.",
        ("[1, 3, 5].stddev()", "2.0"),
    ),
    check: |given| accept("stddev", given, &[numeric(given)], Float),
    state: Some("count, sum and sum of squares"),
    commutes: true,
    ranks: false,
    properties: &[],
    start: |types| moments::start(types, Statistic::Deviation),
};

static ANY: Aggregate = Aggregate {
    name: "any",
    help: help(
        "any(condition)",
        "Whether the condition is true in some row.",
        ("[false, true].any()", "true"),
    ),
    check: |given| accept("any", given, &[Bool], Bool),
    state: Some("whether any was true"),
    commutes: true,
    ranks: false,
    properties: &[],
    start: |_| start(AnyAll::decided_by(true)),
};

static ALL: Aggregate = Aggregate {
    name: "all",
    help: help(
        "all(condition)",
        "Whether the condition is true in every row where it is not null.",
        ("[false, true].all()", "false"),
    ),
    check: |given| accept("all", given, &[Bool], Bool),
    state: Some("whether all were true"),
    commutes: true,
    ranks: false,
    properties: &[],
    start: |_| start(AnyAll::decided_by(false)),
};

static FIRST: Aggregate = Aggregate {
    name: "first",
    help: help("first(x)", "The value in the first row, even if it is null.", ("[3, 1, 2].first()", "3")),
    check: |given| accept_any("first", given, |ty| ty),
    state: Some("first value"),
    commutes: false,
    ranks: false,
    properties: &[PicksOneValue],
    start: |_| start(FirstLast::FIRST),
};

static LAST: Aggregate = Aggregate {
    name: "last",
    help: help("last(x)", "The value in the last row, even if it is null.", ("[3, 1, 2].last()", "2")),
    check: |given| accept_any("last", given, |ty| ty),
    state: Some("last value"),
    commutes: false,
    ranks: false,
    properties: &[PicksOneValue],
    start: |_| start(FirstLast::LAST),
};

pub static MIN_BY: Aggregate = Aggregate {
    name: "min_by",
    help: help(
        "min_by(x, by)",
        "x from the first row with the smallest `by`. Rows where `by` is null are skipped.",
        (r#"([{name: "fig", price: 3}, {name: "pear", price: 2}] | reduce min_by(name, price))"#, "pear"),
    ),
    check: |given| accept("min_by", given, &[as_given(given, 0), as_given(given, 1)], as_given(given, 0)),
    state: Some("smallest `by` and its value"),
    commutes: false,
    ranks: true,
    properties: &[PicksOneValue, NeedsRows],
    start: |_| start(MinMaxBy::new(Less)),
};

static MAX_BY: Aggregate = Aggregate {
    name: "max_by",
    help: help(
        "max_by(x, by)",
        "x from the first row with the largest `by`. Rows where `by` is null are skipped.",
        (r#"([{name: "fig", price: 3}, {name: "pear", price: 2}] | reduce max_by(name, price))"#, "fig"),
    ),
    check: |given| accept("max_by", given, &[as_given(given, 0), as_given(given, 1)], as_given(given, 0)),
    state: Some("largest `by` and its value"),
    commutes: false,
    ranks: true,
    properties: &[PicksOneValue, NeedsRows],
    start: |_| start(MinMaxBy::new(Greater)),
};

pub static COLLECT: Aggregate = Aggregate {
    name: "collect",
    help: help(
        "collect(x)",
        "The values as a list in row order, nulls too.",
        ("[3, null, 2].collect()", "[3,null,2]"),
    ),
    check: |given| accept_any("collect", given, Type::list_of),
    state: None,
    commutes: false,
    ranks: false,
    properties: &[ListsValues, ListsEveryRow],
    start: |_| Box::new(Collect::default()),
};

static UNIQUE: Aggregate = Aggregate {
    name: "unique",
    help: help("unique(x)", "The distinct values, as a sorted list.", ("[3, 1, 3].unique()", "[1,3]")),
    check: |given| accept_any("unique", given, Type::list_of),
    state: Some("distinct values"),
    commutes: true,
    ranks: false,
    properties: &[ListsValues],
    start: |_| start(Distinct::new(Gives::Values)),
};

pub static COUNT_DISTINCT: Aggregate = Aggregate {
    name: "count_distinct",
    help: help("count_distinct(x)", "The number of distinct values.", ("[3, 1, 3].count_distinct()", "2")),
    check: |given| accept_any("count_distinct", given, |_| Number),
    state: Some("distinct values"),
    commutes: true,
    ranks: false,
    properties: &[CountsDistinct],
    start: |_| start(Distinct::new(Gives::Count)),
};

static TALLY: Aggregate = Aggregate {
    name: "tally",
    help: help(
        "tally(x)",
        "A `[value, count]` pair for each distinct value, sorted by value.",
        (r#"["b", "a", "b"].tally()"#, r#"[["a",1],["b",2]]"#),
    ),
    check: |given| accept_any("tally", given, |ty| pairs_of(ty, Number)),
    state: Some("count of each value"),
    commutes: true,
    ranks: false,
    properties: &[],
    start: |types| start(Distinct::new(Gives::Tally { as_autos: types != [Number] })),
};

static MEDIAN: Aggregate = Aggregate {
    name: "median",
    help: help(
        "median(x)",
        "The middle value, or the mean of the middle two.",
        ("[1, 2, 3, 10].median()", "2.5"),
    ),
    check: |given| accept("median", given, &[numeric(given)], numeric(given)),
    state: None,
    commutes: true,
    ranks: false,
    properties: &[],
    start: |_| start(Quantile::default()),
};

static PERCENTILE: Aggregate = Aggregate {
    name: "percentile",
    help: help(
        "percentile(x, fraction)",
        "The value that lies this fraction, from 0 to 1, of the way through the sorted values. Between two values it is interpolated.",
        ("[10, 20, 30].percentile(0.9)", "28"),
    ),
    check: |given| accept("percentile", given, &[numeric(given), Number], numeric(given)),
    state: None,
    commutes: true,
    ranks: false,
    properties: &[],
    start: |_| start(Quantile::default()),
};

/// The combiner for a `fold` that multiplies whole numbers. Scripts cannot name it.
pub static PRODUCT: Aggregate = Aggregate {
    name: "product",
    help: help(
        "product(x)",
        "The exact product of whole numbers, or 1 over no rows.",
        ("[2, 3, 4].fold((a, b) => a * b)", "24"),
    ),
    check: |given| accept("product", given, &[Number], Number),
    state: Some("product"),
    commutes: true,
    ranks: false,
    properties: &[],
    start: |_| start(Product::one()),
};

/// The combiner for a `fold` that joins texts or lists. Scripts cannot name it.
pub static CONCATENATION: Aggregate = Aggregate {
    name: "pieces",
    help: help("pieces(x)", "The values in row order.", (r#"["a", "b"].fold((a, b) => concat(a, b))"#, "ab")),
    check: |given| accept_any("pieces", given, Type::list_of),
    state: Some("the pieces so far, in order"),
    commutes: false,
    ranks: false,
    properties: &[],
    start: |_| Box::new(Collect::default()),
};

#[cfg(test)]
mod tests;
