//! Joins with inequalities, where the right rows do not fit in memory and cannot be divided by key.
//!
//! Both sides are sorted by their first bound. The right side is taken one piece at a time, and each piece meets
//! only those blocks of the left side that can have a match in it. Because of the sort, they are usually few.

use std::sync::Arc;

use super::bounds::Bounds;
use super::large_range::{pieces, table_of_piece};
use super::reduce_side::{join_with_positions, push_unmatched_right, read_side, table_of};
use super::table::separate_keys;
use crate::data::order::ParsedText;
use crate::data::{Batch, BatchBuilder, Column, Time, TimeKind, Value};
use crate::engine::shuffle::ExternalSort;
use crate::engine::{Block, BlockWriter, Blocks, Context, Push, RangeChunk};
use crate::error::{Result, Stop};
use crate::jobs::JoinLayout;
use crate::plan::Inequality;
use crate::syntax::tree::JoinKind;

pub(super) fn join_sorted_pieces(
    context: &Context,
    job: usize,
    layout: JoinLayout,
    chunks: &[RangeChunk],
    push: Push,
) -> Result<(), Stop> {
    let memory = context.memory();
    let writer = BlockWriter::new(context, job);
    let right = sort_side(context, job, layout, chunks, true)?;
    let left = sort_side(context, job, layout, chunks, false)?;
    let widest_bounds = widest_bounds(layout, &left)?;
    let keeps_unmatched = matches!(layout.kind, JoinKind::Left | JoinKind::Full | JoinKind::Anti);
    // For each left block, its rows that have had no match so far.
    let mut unmatched: Vec<Option<Arc<Block>>> = left.iter().cloned().map(Some).collect();

    let mut pieces = pieces(layout, &right, memory);
    // The piece with the nearest match must come first.
    if layout.tests().take(1).all(|test| Inequality::wants_small_right(test.operator)) {
        pieces.reverse();
    }
    for piece in pieces {
        let table = table_of_piece(layout, piece)?;
        let blocks = left.iter().zip(&mut unmatched).zip(table.may_match(&widest_bounds));
        for ((block, unmatched), _) in blocks.filter(|(_, may_match)| *may_match) {
            context.check_cancelled()?;
            if !layout.needs_one_match() {
                join_with_positions(&table, memory, &block.read()?, push)?;
            }
            let Some(waiting) = unmatched.as_ref().filter(|_| keeps_unmatched || layout.needs_one_match())
            else {
                continue;
            };
            let [matched, rest] = table.divide_by_match(&waiting.read()?);
            if matched.row_count > 0 {
                *unmatched = if rest.row_count > 0 { Some(writer.write(&rest)?) } else { None };
                if layout.needs_one_match() {
                    join_with_positions(&table, memory, &matched, push)?;
                }
            }
        }
        push_unmatched_right(&table, memory, push)?;
    }
    if keeps_unmatched {
        let empty = table_of(layout, Vec::new())?;
        for block in unmatched.into_iter().flatten() {
            join_with_positions(&empty, memory, &block.read()?, push)?;
        }
    }
    Ok(())
}

/// The rows of one side, in the order of their keys, their first bounds and their positions.
fn sort_side(
    context: &Context,
    job: usize,
    layout: JoinLayout,
    chunks: &[RangeChunk],
    is_right: bool,
) -> Result<Blocks, Stop> {
    let first_key = if is_right { layout.right_width } else { layout.left_width };
    let first_bound = first_key + layout.key_count;
    let position = first_key + layout.key_and_bound_count();
    // An `asof join` must find its ties in row order. Other joins are right with any order, and only slower.
    let needs_one_spelling = is_right && layout.is_asof && layout.tests().take(1).all(|test| test.has_auto);
    let bound = if needs_one_spelling { position + 1 } else { first_bound };
    let mut sort = ExternalSort::new(context, job, (first_key..first_bound).chain([bound, position]));
    for chunk in chunks {
        let mut batch = read_side(context, job, layout, chunk, is_right)?;
        if needs_one_spelling {
            let bounds =
                (0..batch.row_count).map(|row| in_one_spelling(batch.columns[first_bound].value(row)));
            batch.columns.push(Column::from_values(bounds));
        }
        if batch.row_count > 0 {
            sort.add(batch)?;
        }
    }
    let writer = BlockWriter::new(context, job);
    let mut blocks = Blocks::new();
    sort.finish(&mut |mut batch| {
        batch.columns.truncate(position + 1);
        writer.append(&mut blocks, batch)
    })?;
    Ok(blocks)
}

/// A sort tells `7` from `7.0`, and an inequality does not. This writes both in the same way.
fn in_one_spelling(value: Value) -> Value {
    let Some(text) = value.as_text() else { return value };
    match ParsedText::of(text) {
        ParsedText::Number(number) => Value::auto(&number.to_string()),
        ParsedText::Time(seconds, nanoseconds)
            if let Ok(time) = Time::new(
                i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds),
                TimeKind::Instant,
            ) =>
        {
            Value::auto(&Value::Time(time).to_string())
        }
        _ => Value::auto(text),
    }
}

/// A row for each left block. For each inequality, it has the bound that holds for the most right rows.
fn widest_bounds(layout: JoinLayout, left: &Blocks) -> Result<Batch> {
    let mut widest = BatchBuilder::default();
    for block in left {
        let batch = block.read()?;
        let (_, _, columns) = separate_keys(&batch, layout.left_width, layout);
        let widest_of = |(test, column): (_, &Column)| {
            let bounds = Bounds::new(test, column.clone(), batch.row_count);
            column.gather((0..batch.row_count as u32).max_by_key(|&row| bounds.code(row)).as_slice())
        };
        widest.extend(&layout.tests().zip(columns).map(widest_of).collect::<Vec<_>>(), 0..1);
    }
    Ok(widest.finish())
}
