//! An aggregate must give the same result however its rows are batched, saved and merged.

use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::data::sort::{Key, sort};
use crate::data::{Batch, Column, ColumnBuilder, Faults, Value};
use crate::functions::tests::{outcome, value};
use crate::functions::{Accumulator, aggregate};

const GROUPS: u32 = 3;

type Row = (u32, Vec<Value>);

fn add(accumulator: &mut dyn Accumulator, rows: &[Row], column: &mut dyn FnMut(Vec<Value>) -> Column) {
    let groups: Vec<_> = rows.iter().map(|row| row.0).collect();
    let arguments: Vec<_> = (0..rows[0].1.len())
        .map(|index| column(rows.iter().map(|row| row.1[index].clone()).collect()))
        .collect();
    accumulator.grow(GROUPS as usize);
    accumulator.add(&groups, &arguments);
}

fn as_values(values: Vec<Value>) -> Column {
    Column::Values(Arc::new(values))
}

fn any_form(values: Vec<Value>, random: &mut Rng) -> Column {
    match (&values[..], random.u8(..4)) {
        (_, 0) => as_values(values),
        ([only], 1) => Column::Constant(only.clone()),
        _ => Column::from_values(values),
    }
}

/// Each group's outcome, on which `finish` and `result` must agree.
fn outcomes(accumulator: &mut dyn Accumulator) -> Vec<String> {
    accumulator.grow(GROUPS as usize);
    let mut faults = Faults::new();
    let results = accumulator.finish(&mut faults);
    let of_group = |group: u32| {
        let row = group as usize;
        let mut own = Faults::new();
        let alone = outcome(&accumulator.result(group, &mut own), row, &own);
        assert_eq!(alone, outcome(&results.value(row), row, &faults));
        alone
    };
    (0..GROUPS).map(of_group).collect()
}

/// Adds the rows in pieces, saves some of these, and merges them, in any order if that is allowed.
fn in_pieces(aggregate: &Aggregate, types: &[Type], rows: &[Row], random: &mut Rng) -> Box<dyn Accumulator> {
    let mut pieces: Vec<_> = rows.chunks(random.usize(1..=rows.len())).collect();
    if aggregate.commutes {
        random.shuffle(&mut pieces);
    }
    let mut merged = (aggregate.start)(types);
    for piece in pieces {
        if random.bool() {
            add(&mut *merged, piece, &mut |values| any_form(values, random));
            continue;
        }
        let mut part = in_pieces(aggregate, types, piece, random);
        let mut saved = part.save();
        assert_eq!(outcomes(&mut *part), outcomes(&mut *(aggregate.start)(types)), "saving leaves nothing");
        if random.bool() {
            saved = any_form((0..GROUPS).map(|group| saved.value(group as usize)).collect(), random);
        }
        merged.grow(GROUPS as usize);
        merged.merge(&[0, 1, 2], &saved);
    }
    merged
}

/// The running results must be those of adding one row at a time.
fn check_running(aggregate: &Aggregate, types: &[Type], rows: &[Row], random: &mut Rng) {
    let mut running = (aggregate.start)(types);
    let mut plain = (aggregate.start)(types);
    running.grow(GROUPS as usize);
    for piece in rows.chunks(random.usize(1..=rows.len())) {
        let groups: Vec<_> = piece.iter().map(|row| row.0).collect();
        let column = |index: usize| any_form(piece.iter().map(|row| row.1[index].clone()).collect(), random);
        let mut faults = Faults::new();
        let results =
            running.add_running(&groups, &(0..types.len()).map(column).collect::<Vec<_>>(), &mut faults);
        for (position, row) in piece.iter().enumerate() {
            add(&mut *plain, std::slice::from_ref(row), &mut as_values);
            let expected = outcomes(&mut *plain).remove(row.0 as usize);
            assert_eq!(outcome(&results.value(position), position, &faults), expected, "{}", aggregate.name);
        }
    }
}

fn samples() -> Vec<(Type, Vec<Value>)> {
    let values = |sources: &str| sources.split(' ').map(value).collect();
    let quoted = Value::Text("1.5".into(), crate::data::TextKind::Quoted);
    vec![
        (Number, values("null 0 1 -7 2.5 0.125 30")),
        (Number, values("null 9223372036854775807 -9223372036854775807 -1 900000000000000000 0.01 1e-18")),
        (Number, values("0 2 9e37 -9e37 1e-38 1e20 3")),
        (Float, values("null 0.1f -0.3f 1e16f 3f 0f")),
        (Float, values("1.7e308f -1.7e308f 5e-324f 1f 1e-30f")),
        (Bool, values("null true false")),
        (Type::Text, values(r#"null "" "10" "9" "é""#)),
        (
            Type::Auto,
            [values("null ~1.5 ~1.50 ~01.5 ~-3 ~-0 ~0 ~999999999999999999 ~0.001"), vec![quoted]].concat(),
        ),
        (Type::Auto, values("~+7 ~7 ~1e1 ~10 ~2")),
        (Type::Auto, values("null ~1 ~2 ~3 ~4 ~N/A ~none")),
        (
            Type::Auto,
            values(r#"~2024-03-09 ~2023-12-31 true [true,false] {"a":true,"b":null} {"b":null,"a":true}"#),
        ),
        (
            Type::Auto,
            values("null ~2024-03-09 ~2024-03-09T00:00 ~2024-03-09T01:00+01:00 ~2023-12-31T10:00:00.5Z"),
        ),
        (Type::list_of(Number), values("null [] [1] [1,2] [null]")),
        (
            Type::list_of(Type::list_of(Number)),
            values("null [] [[1,2]] [[3,1],[1,5]] [[null,1]] [[1]] [[2,-1]]"),
        ),
    ]
}

#[test]
fn any_split_into_saves_and_merges_gives_the_same() {
    let mut random = Rng::with_seed(4);
    for aggregate in AGGREGATES.iter().copied() {
        for (ty, values) in samples() {
            let types = match aggregate.name {
                "min_by" | "max_by" => vec![Number, ty],
                "percentile" => vec![ty, Number],
                "corr" | "covar" if ty.item().is_none() => vec![ty.clone(), ty],
                _ => vec![ty],
            };
            if !aggregate.check(&types).is_ok_and(|signature| signature.parameters == types) {
                continue;
            }
            for _ in 0..25 {
                let count = random.i64(1..20);
                let row = |number| {
                    let drawn = values[random.usize(..values.len())].clone();
                    let arguments = match aggregate.name {
                        "min_by" | "max_by" => vec![Value::integer(number), drawn],
                        "percentile" => vec![drawn, value("0.3")],
                        _ if types.len() == 2 => vec![drawn, values[random.usize(..values.len())].clone()],
                        _ => vec![drawn],
                    };

                    (random.u32(..GROUPS), arguments)
                };
                let rows: Vec<Row> = (0..count).map(row).collect();
                let mut in_order = (aggregate.start)(&types);
                add(&mut *in_order, &rows, &mut as_values);
                check_running(aggregate, &types, &rows, &mut random);
                let mut merged = in_pieces(aggregate, &types, &rows, &mut random);
                assert_eq!(
                    outcomes(&mut *merged),
                    outcomes(&mut *in_order),
                    "{} of {rows:?}",
                    aggregate.name
                );
            }
        }
    }
}

/// Spills the values after each piece of the rows, and gives them back sorted, in other pieces.
fn spilled(mut accumulator: Box<dyn Accumulator>, rows: &[Row], random: &mut Rng) -> Box<dyn Accumulator> {
    let mut columns: Vec<ColumnBuilder> = Vec::new();
    for piece in rows.chunks(random.usize(1..=rows.len())) {
        add(&mut *accumulator, piece, &mut |values| any_form(values, random));
        for batch in accumulator.as_spillable().unwrap().take_values() {
            columns.resize_with(batch.columns.len(), ColumnBuilder::default);
            for (builder, column) in columns.iter_mut().zip(&batch.columns) {
                builder.extend(column, 0..batch.row_count);
            }
        }
    }
    let count = columns[0].rows();
    let all = Batch::new(columns.into_iter().map(ColumnBuilder::finish).collect(), count);
    for piece in sort(&all, &Key::ascending(0..2)).rows.chunks(random.usize(1..9)) {
        let columns = all.columns.iter().map(|column| column.gather(piece)).collect();
        accumulator.as_spillable().unwrap().add_sorted(&Batch::new(columns, piece.len()));
    }
    accumulator
}

#[test]
fn spilling_does_not_change_the_mode() {
    let mut random = Rng::with_seed(5);
    for (ty, values) in samples() {
        let start = || (aggregate("mode").unwrap().start)(std::slice::from_ref(&ty));
        for _ in 0..40 {
            let count = random.usize(1..40);
            let row = |_| (random.u32(..GROUPS), vec![values[random.usize(..values.len())].clone()]);
            let rows: Vec<Row> = (0..count).map(row).collect();
            let mut in_memory = start();
            add(&mut *in_memory, &rows, &mut as_values);
            assert_eq!(
                outcomes(&mut *spilled(start(), &rows, &mut random)),
                outcomes(&mut *in_memory),
                "{rows:?}"
            );
        }
    }
}

#[test]
fn gives_the_right_values() {
    // Spaces separate the rows, and colons separate the arguments of a row.
    for (name, types, rows, expected) in [
        ("count", &[Number][..], "1 null 2", "2"),
        ("count_if", &[Bool], "true null false", "1"),
        ("sum", &[Number], "null", "0"),
        ("sum", &[Number], "9e37 9e37 -9e37 -9e37 1e-38", "0.00000000000000000000000000000000000001"),
        ("sum", &[Number], "9223372036854775807 1 0.5", "9223372036854775808.5"),
        (
            "sum",
            &[Number],
            "9e37 9e37",
            "error: the total of `sum`: a number cannot have more than 38 digits",
        ),
        ("sum", &[Float], "1e300f 1f -1e300f", "1.0"),
        ("sum", &[Float], "0.1f 0.1f 0.1f 0.1f 0.1f 0.1f 0.1f 0.1f 0.1f 0.1f", "1.0"),
        ("sum", &[Float], "5e-324f 5e-324f", "1e-323"),
        ("sum", &[Float], "1.7e308f 1.7e308f", "error: the total is too large"),
        ("avg", &[Number], "25.4 null 25.5", "25.45"),
        ("avg", &[Number], "9e37 9e37", "9e37"),
        ("avg", &[Number], "null", "null"),
        ("avg", &[Float], "1.7e308f 1.7e308f", "1.7e308"),
        ("var", &[Number], "1000000000.1 1000000000.2 1000000000.3", "0.01"),
        ("var", &[Number], "1", "null"),
        ("stddev", &[Float], "0.5f 1f 1.5f", "0.5"),
        ("covar", &[Number, Number], "1e20:1 100000000000000000001:3 5:null", "1.0"),
        ("covar", &[Float, Float], "1e200f:1e200f -1e200f:0f", "error: the covariance is too large"),
        ("corr", &[Float, Float], "1e300f:-1e-300f 2e300f:-2e-300f 4e300f:-4e-300f", "-1.0"),
        ("corr", &[Number, Number], "1:1 2:3 3:2", "0.5"),
        ("corr", &[Number, Number], "1:5 2:5", "null"),
        ("mode", &[Type::Auto], "~10 ~9 null null null ~10 ~9 ~1", "9"),
        ("min", &[Type::Auto], "~10 ~1.50 ~1.500", "1.50"),
        ("max", &[Type::Auto], "~9 ~10 ~10.0", "10.0"),
        ("max", &[Type::Auto], "~1984 ~Zoo ~100%", "\"Zoo\""),
        ("max", &[Type::Auto], "~2024-01-02 ~2023-12-31", "\"2024-01-02\""),
        ("min", &[Number], "2 null -0.5", "-0.5"),
        ("max_by", &[Number, Type::Auto], "1:~9 2:~10 3:~10 4:null", "2"),
        ("any", &[Bool], "false true false", "true"),
        ("all", &[Bool], "true null", "true"),
        ("first", &[Number], "null 1", "null"),
        ("last", &[Number], "1 2", "2"),
        ("collect", &[Number], "2 null 1", "[2,null,1]"),
        ("unique", &[Type::Auto], "~b ~10 ~9 null ~9.0 ~9", "[9,9.0,10,\"b\"]"),
        ("count_distinct", &[Number], "1 1.0 null 2", "2"),
        ("tally", &[Type::Text], r#""b" "1" "b""#, r#"[["1",1],["b",2]]"#),
        ("median", &[Number], "10 1 null 3 2", "2.5"),
        ("median", &[Float], "1.7e308f -1.7e308f", "0.0"),
        ("percentile", &[Number, Number], "30:0.9 10:0.9 20:0.9", "28"),
        ("percentile", &[Number, Number], "1:1 2:1", "2"),
        ("percentile", &[Number, Number], "1:90", "error: the fraction of `percentile` must be from 0 to 1"),
    ] {
        let rows: Vec<Row> = rows.split(' ').map(|row| (0, row.split(':').map(value).collect())).collect();
        let mut accumulator = (aggregate(name).unwrap().start)(types);
        add(&mut *accumulator, &rows, &mut Column::from_values);
        let found = outcomes(&mut *accumulator).remove(0);
        assert!(
            found == expected || expected.starts_with("error") && found.starts_with(expected),
            "{name}: {found}, not {expected}"
        );
    }
}
