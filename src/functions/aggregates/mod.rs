//! The aggregates. Each has three steps: add a row to a state, merge two states, and compute the result.
//!
//! The simplest way to write one is to implement [`state::State`] for one group. The common ones keep the states of
//! all groups in plain arrays, which is faster.

mod best;
mod collect;
mod counts;
mod covariance;
mod distinct;
mod exact;
mod fixed_point;
mod hyperloglog;
mod merge;
mod min_max;
mod mode;
mod moments;
pub mod moving;
mod picks;
mod profile;
mod quantile;
mod simple;
mod state;
mod sums;

use std::cmp::Ordering::{Greater, Less};

use self::collect::Collect;
use self::counts::Counts;
use self::distinct::{Distinct, Gives};
use self::hyperloglog::HyperLogLog;
use self::mode::Mode;
use self::moments::Statistic;
use self::picks::{FirstLast, MinMaxBy};
pub use self::profile::PROFILE;
use self::quantile::Quantile;
use self::simple::AnyAll;
pub use self::state::integers_of;
use self::state::start;
use super::AggregateProperty::*;
use super::signature::pairs_of;
use super::{Aggregate, Help};
use crate::data::Type::{self, Bool, Float, Number};

const TOPIC: &str = "Aggregates";

/// The aggregates that a script can call.
pub(super) static AGGREGATES: &[&Aggregate] = &[
    &COUNT,
    &COUNT_IF,
    &SUM,
    &Help::new(TOPIC, "avg", "avg(x)")
        .summary("The mean. It is the exact total divided by the count, rounded to the nearest float.")
        .example("[1, 2, 6].avg()", "3.0")
        .types(|given| given.accept(&[given.numeric(0)], Float))
        .accumulator(Some("sum and count"), sums::start_mean),
    &MIN,
    &MAX,
    &Help::new(TOPIC, "var", "var(x)")
        .summary("The sample variance, or null if there are fewer than two values.")
        .example("[1, 3, 5].var()", "4.0")
        .types(|given| given.accept(&[given.numeric(0)], Float))
        .accumulator(Some("count, sum and sum of squares"), |types| {
            moments::start(types, Statistic::Variance)
        }),
    &Help::new(TOPIC, "stddev", "stddev(x)")
        .summary("The sample standard deviation, or null if there are fewer than two values.")
        .example("[1, 3, 5].stddev()", "2.0")
        .types(|given| given.accept(&[given.numeric(0)], Float))
        .accumulator(Some("count, sum and sum of squares"), |types| {
            moments::start(types, Statistic::Deviation)
        }),
    &Help::new(TOPIC, "covar", "covar(x, y)")
        .summary(
            "The sample covariance of the rows that have both values, or null if there are fewer than two. A \
             list must hold `[x, y]` pairs.",
        )
        .example("[1, 2, 3].zip([2, 4, 9]).covar()", "3.5")
        .types(covariance::check_types)
        .accumulator(Some("count, sums and sum of products"), |types| {
            covariance::start(types, covariance::Statistic::Covariance)
        }),
    &Help::new(TOPIC, "corr", "corr(x, y)")
        .summary("Pearson's correlation, from -1 to 1, of the same rows as `covar`. It is null if x or y never changes.")
        .example("[1, 2, 3].zip([9, 6, 3]).corr()", "-1.0")
        .types(covariance::check_types)
        .accumulator(Some("count, sums, and sums of products and squares"), |types| {
            covariance::start(types, covariance::Statistic::Correlation)
        }),
    &Help::new(TOPIC, "any", "any(condition)")
        .summary("Whether the condition is true in at least one row.")
        .example("[false, true].any()", "true")
        .types(|given| given.accept(&[Bool], Bool))
        .accumulator(Some("whether any was true"), |_| start(AnyAll::decided_by(true)))
        .properties(&[MergesOwnResults]),
    &Help::new(TOPIC, "all", "all(condition)")
        .summary("Whether the condition is true in every row where it is not null.")
        .example("[false, true].all()", "false")
        .types(|given| given.accept(&[Bool], Bool))
        .accumulator(Some("whether all were true"), |_| start(AnyAll::decided_by(false)))
        .properties(&[MergesOwnResults]),
    &Help::new(TOPIC, "first", "first(x)")
        .summary("The value in the first row, even if it is null.")
        .example("[3, 1, 2].first()", "3")
        .types(|given| given.accept_any(given.at(0)))
        .accumulator(Some("first value"), |_| FirstLast::start(false))
        .properties(&[PicksOneValue, PicksFirstRow, MergesOwnResults])
        .needs_row_order(),
    &Help::new(TOPIC, "last", "last(x)")
        .summary("The value in the last row, even if it is null.")
        .example("[3, 1, 2].last()", "2")
        .types(|given| given.accept_any(given.at(0)))
        .accumulator(Some("last value"), |_| FirstLast::start(true))
        .properties(&[PicksOneValue, PicksLastRow, MergesOwnResults])
        .needs_row_order(),
    &Help::new(TOPIC, "min_by", "min_by(x, by)")
        .summary(
            "The value of x in the first row with the smallest `by`. Rows where `by` is null are skipped.",
        )
        .example(
            r#"([{name: "fig", price: 3}, {name: "pear", price: 2}] | reduce min_by(name, price))"#,
            "pear",
        )
        .types(|given| given.accept(&[given.at(0), given.at(1)], given.at(0)))
        .accumulator(Some("smallest `by` and its value"), |_| MinMaxBy::start(Less))
        .properties(&[PicksOneValue, NeedsRows, RanksLastArgument])
        .needs_row_order(),
    &Help::new(TOPIC, "max_by", "max_by(x, by)")
        .summary(
            "The value of x in the first row with the largest `by`. Rows where `by` is null are skipped.",
        )
        .example(
            r#"([{name: "fig", price: 3}, {name: "pear", price: 2}] | reduce max_by(name, price))"#,
            "fig",
        )
        .types(|given| given.accept(&[given.at(0), given.at(1)], given.at(0)))
        .accumulator(Some("largest `by` and its value"), |_| MinMaxBy::start(Greater))
        .properties(&[PicksOneValue, NeedsRows, RanksLastArgument])
        .needs_row_order(),
    &COLLECT,
    &UNIQUE,
    &COUNT_DISTINCT,
    &Help::new(TOPIC, "approx_count_distinct", "approx_count_distinct(x)")
        .summary(
            "An estimate of the number of distinct values, in at most 16 KiB for each key. It is exact up to 1024 \
             values. Above that, its standard error is 0.8%. Every run gives the same estimate.",
        )
        .example("[3, 1, 3].approx_count_distinct()", "2")
        .types(|given| given.accept_any(Number))
        .accumulator(Some("HyperLogLog sketch"), |_| Box::new(HyperLogLog::default())),
    &Help::new(TOPIC, "mode", "mode(x)")
        .summary("The most frequent value. Of several that are equally frequent, it is the smallest.")
        .example("[3, 1, 3, 2, 2].mode()", "2")
        .types(|given| given.accept_any(given.at(0)))
        .accumulator(Some("count of each value"), Mode::start)
        .properties(&[PicksOneValue, KeepsDistinctValues]),
    &Help::new(TOPIC, "tally", "tally(x)")
        .summary("A `[value, count]` pair for each distinct value, sorted by value.")
        .example(r#"["b", "a", "b"].tally()"#, r#"[["a",1],["b",2]]"#)
        .types(|given| given.accept_any(pairs_of(given.at(0), Number)))
        .accumulator(Some("count of each value"), |types| {
            Distinct::start(types, Gives::Tally { as_autos: types != [Number] })
        })
        .properties(&[KeepsDistinctValues]),
    &Help::new(TOPIC, "merge", "merge(tally)")
        .summary(
            "Merges many tallies into one, and adds the counts of equal values. The result is sorted by \
             value.",
        )
        .example(r#"[[["a", 1], ["b", 2]], [["a", 5]]].merge()"#, r#"[["a",6],["b",2]]"#)
        .types(merge::check_types)
        .accumulator(Some("count of each value"), merge::start)
        .properties(&[KeepsDistinctValues, MergesOwnResults]),
    &Help::new(TOPIC, "median", "median(x)")
        .summary("The middle value, or the mean of the middle two.")
        .example("[1, 2, 3, 10].median()", "2.5")
        .types(|given| given.accept(&[given.numeric(0)], given.numeric(0)))
        .accumulator(None, |_| start(Quantile::default())),
    &Help::new(TOPIC, "percentile", "percentile(x, fraction)")
        .summary(
            "The value at this fraction (from 0 to 1) of the sorted values. Between two values, the result \
             is interpolated.",
        )
        .example("[10, 20, 30].percentile(0.9)", "28")
        .types(|given| given.accept(&[given.numeric(0), Number], given.numeric(0)))
        .accumulator(None, |_| start(Quantile::default())),
];

/// All aggregates, with those that scripts cannot call by a name.
pub(super) fn with_hidden() -> impl Iterator<Item = &'static Aggregate> {
    AGGREGATES.iter().copied().chain([&VALUES, &FOLDED, &PROFILE])
}

pub static COUNT: Aggregate = Help::new(TOPIC, "count", "count([x])")
    .summary("The number of rows. With x, the number of rows where x is not null.")
    .example("[5, null, 7].count()", "2")
    .types(|given| given.accept_from(0, &[given.at(0)], Number))
    .accumulator(Some("count"), |_| Box::new(Counts::default()));

pub static COUNT_IF: Aggregate = Help::new(TOPIC, "count_if", "count_if(condition)")
    .summary("The number of rows where the condition is true.")
    .example("[true, false, true].count_if()", "2")
    .types(|given| given.accept(&[Bool], Number))
    .accumulator(Some("count"), |_| Box::new(Counts::of_true_values()));

pub static SUM: Aggregate = Help::new(TOPIC, "sum", "sum(x)")
    .summary("The exact total, or 0 if there are no rows. A total of floats is rounded once, at the end.")
    .example("[0.1, 0.2].sum()", "0.3")
    .types(|given| given.accept(&[given.numeric(0)], given.numeric(0)))
    .accumulator(Some("sum"), sums::start_sum)
    .properties(&[AddsValues]);

pub static MIN: Aggregate = Help::new(TOPIC, "min", "min(x)")
    .summary("The smallest value.")
    .example("[3, 1, 2].min()", "1")
    .types(|given| given.accept_any(given.at(0)))
    .accumulator(Some("smallest value"), |_| min_max::start(Less))
    .properties(&[PicksOneValue, RanksLastArgument, MergesOwnResults]);

pub static MAX: Aggregate = Help::new(TOPIC, "max", "max(x)")
    .summary("The largest value.")
    .example("[3, 1, 2].max()", "3")
    .types(|given| given.accept_any(given.at(0)))
    .accumulator(Some("largest value"), |_| min_max::start(Greater))
    .properties(&[PicksOneValue, RanksLastArgument, MergesOwnResults]);

pub static COLLECT: Aggregate = list_of_rows("collect");

/// The list that the name `values` stands for. It is a `collect`, but no message may call it so.
pub static VALUES: Aggregate = list_of_rows("values");

/// The list that `fold(x, …)` goes through.
pub static FOLDED: Aggregate = list_of_rows("fold");

const fn list_of_rows(name: &'static str) -> Aggregate {
    Help::new(TOPIC, name, "collect(x)")
        .summary("The values as a list in row order, including nulls.")
        .example("[3, null, 2].collect()", "[3,null,2]")
        .types(|given| given.accept_any(Type::list_of(given.at(0))))
        .accumulator(None, |_| Box::new(Collect::default()))
        .properties(&[ListsValues, ListsEveryRow])
        .needs_row_order()
}

pub static UNIQUE: Aggregate = Help::new(TOPIC, "unique", "unique(x)")
    .summary("The distinct values, as a sorted list.")
    .example("[3, 1, 3].unique()", "[1,3]")
    .types(|given| given.accept_any(Type::list_of(given.at(0))))
    .accumulator(Some("distinct values"), |types| Distinct::start(types, Gives::Values))
    .properties(&[ListsValues, KeepsDistinctValues]);

pub static COUNT_DISTINCT: Aggregate = Help::new(TOPIC, "count_distinct", "count_distinct(x)")
    .summary("The number of distinct values.")
    .example("[3, 1, 3].count_distinct()", "2")
    .types(|given| given.accept_any(Number))
    .accumulator(Some("distinct values"), |types| Distinct::start(types, Gives::Count))
    .properties(&[CountsDistinct, KeepsDistinctValues]);

#[cfg(test)]
mod tests;
