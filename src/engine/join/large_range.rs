//! Joins where the right rows do not fit in memory and cannot be divided by key.

use std::sync::Arc;

use super::reduce_side::{join_with_positions, push_unmatched_right, read_side, table_of};
use super::{JoinTable, table_bytes};
use crate::data::keys::KeyTable;
use crate::data::{Batch, BatchBuilder, Column};
use crate::engine::fitting::{gathered_row_bytes, rows_per_batch};
use crate::engine::{Block, BlockWriter, Blocks, Context, Push, RangeChunk};
use crate::error::{Result, Stop};
use crate::jobs::JoinLayout;
use crate::memory::Memory;
use crate::syntax::tree::JoinKind;

/// A *block nested loop join*, for a range that has a hot key. Such a range has many rows but few keys.
pub(super) fn join_large_range(
    context: &Context,
    job: usize,
    layout: JoinLayout,
    chunks: &[RangeChunk],
    push: Push,
) -> Result<(), Stop> {
    let memory = context.memory();
    let writer = BlockWriter::new(context, job);
    let is_filter = matches!(layout.kind, JoinKind::Semi | JoinKind::Anti);

    // First the right rows are set apart, and one row of each key is kept in memory.
    let mut right = Blocks::new();
    let mut known_keys = KeyTable::default();
    let mut row_of_each_key = BatchBuilder::default();
    for chunk in chunks {
        let mut batch = read_side(context, job, layout, chunk, true)?;
        if batch.row_count == 0 {
            continue;
        }
        if !is_filter {
            writer.append(&mut right, batch.clone())?;
        }
        batch.columns[..layout.right_width].fill(Column::NULL);
        let keys = &batch.columns[layout.right_width..][..layout.key_count];
        let new_rows = known_keys.find_or_add(keys, batch.row_count).rows_with_new_keys;
        row_of_each_key.extend(&batch.columns, new_rows.iter().map(|&row| row as usize));
    }
    let row_of_each_key = row_of_each_key.finish();
    let keys =
        table_of(layout, if row_of_each_key.row_count > 0 { vec![row_of_each_key] } else { Vec::new() })?;

    // That decides the left rows without a match. The others wait.
    let mut left = Blocks::new();
    for chunk in chunks {
        let batch = read_side(context, job, layout, chunk, false)?;
        if is_filter {
            join_with_positions(&keys, memory, &batch, push)?;
            continue;
        }
        let [matched, unmatched] = keys.divide_by_match(&batch);
        join_with_positions(&keys, memory, &unmatched, push)?;
        if matched.row_count > 0 {
            writer.append(&mut left, matched)?;
        }
    }

    // Then each piece of the right side that fits in memory meets all those left rows.
    if left.is_empty() && layout.kind != JoinKind::Full {
        return Ok(());
    }
    for piece in pieces(layout, &right, memory) {
        let table = table_of_piece(layout, piece)?;
        for block in &left {
            context.check_cancelled()?;
            join_with_positions(&table, memory, &block.read()?, push)?;
        }
        push_unmatched_right(&table, memory, push)?;
    }
    Ok(())
}

/// Cuts the right side into pieces whose tables each fit in the memory of one thread.
pub(super) fn pieces<'a>(layout: JoinLayout, right: &'a Blocks, memory: &Memory) -> Vec<&'a [Arc<Block>]> {
    let mut pieces = Vec::new();
    let mut rest = &right[..];
    while !rest.is_empty() {
        let mut bytes = 0;
        let fitting = rest.chunks(1).take_while(|block| {
            bytes += table_bytes(layout, block);
            bytes <= memory.per_thread
        });
        let piece;
        (piece, rest) = rest.split_at(fitting.count().max(1));
        pieces.push(piece);
    }
    pieces
}

pub(super) fn table_of_piece(layout: JoinLayout, piece: &[Arc<Block>]) -> Result<JoinTable> {
    let batches = piece.iter().map(|block| block.read()).collect::<Result<_>>()?;
    Ok(table_of(layout, batches)?.without_unmatched_left_rows())
}

/// A cross join that reads the right side again for each left row. That takes no longer than making the result.
pub(super) fn cross_join(context: &Context, left: &Batch, right: &Blocks, push: Push) -> Result<(), Stop> {
    for row in 0..left.row_count as u32 {
        for block in right {
            context.check_cancelled()?;
            let right_rows = block.read()?;
            let batch_rows = rows_per_batch(context.memory(), gathered_row_bytes(&left.columns));
            for (_, right_rows) in right_rows.cut(right_rows.row_count.div_ceil(batch_rows)) {
                let mut joined = left.gather(&vec![row; right_rows.row_count]);
                joined.columns.extend(right_rows.columns);
                push(joined)?;
            }
        }
    }
    Ok(())
}
