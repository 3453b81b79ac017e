//! Joins.
//!
//! In a *broadcast join*, every map task of the left side looks its rows up in one table of the right side.
//! If that table does not fit in memory, a *reduce-side join* shuffles both sides by key instead.
//!
//! In a *range join* and an `asof join`, the table also sorts the rows of each key by their bounds.

mod bounds;
mod build;
mod columns;
mod index;
mod inequalities;
mod key_filters;
mod large_range;
mod min_tree;
mod reduce_side;
mod sorted_pieces;
mod table;

use std::sync::Arc;

use self::build::TableBuilder;
pub(super) use self::key_filters::{MAX_FILTERED_KEYS, make_key_filter};
pub(super) use self::reduce_side::{join_range, restore_order, tag_side};
pub(super) use self::table::JoinTable;
use super::tasks::with_each_batch;
use super::{Block, Blocks, Context, Tasks, bytes_in, rows_in};
use crate::data::keys::ABSENT;
use crate::error::Result;
use crate::jobs::JoinLayout;
use crate::memory::{Purpose, Reservation};
use crate::syntax::tree::JoinKind;

/// The right side of a broadcast join.
#[derive(Clone)]
pub enum RightSide {
    /// The threads of one process share a table.
    Table(Arc<JoinTable>),
    /// On a cluster, each task builds its own table from the rows. A cross join may need no table.
    Rows(Blocks),
}

impl Default for RightSide {
    fn default() -> Self {
        Self::Rows(Blocks::new())
    }
}

/// About how many bytes the table of these rows takes.
fn table_bytes(layout: JoinLayout, right: &[Arc<Block>]) -> usize {
    /// What the index of the keys takes at most, beyond the keys themselves.
    const INDEX_BYTES_PER_ROW: usize = 40;
    /// The same for a bound: its codes, and its place in the sorted values.
    const BOUND_BYTES_PER_ROW: usize = 80;
    bytes_in(right) + (INDEX_BYTES_PER_ROW + BOUND_BYTES_PER_ROW * layout.tests().count()) * rows_in(right)
}

/// The memory for the table of these rows, if there is enough. Building it takes about twice its size.
fn reserve_table(context: &Context, layout: JoinLayout, right: &Blocks) -> Option<Reservation> {
    if rows_in(right) >= ABSENT as usize {
        return None;
    }
    let memory = context.memory();
    drop(memory.try_reserve(Purpose::Tables, 2 * table_bytes(layout, right))?);
    memory.try_reserve(Purpose::Tables, table_bytes(layout, right))
}

/// Prepares the right side for the threads of this process. `None` means that both sides must be shuffled.
pub(super) fn broadcast(context: &Context, layout: JoinLayout, right: &Blocks) -> Result<Option<RightSide>> {
    Ok(match reserve_table(context, layout, right) {
        Some(reservation) => Some(RightSide::Table(build_table(context, layout, right, Some(reservation))?)),
        // There is no key to shuffle by.
        None if layout.kind == JoinKind::Cross => Some(RightSide::Rows(right.clone())),
        None => None,
    })
}

fn build_table(
    context: &Context,
    layout: JoinLayout,
    right: &Blocks,
    reservation: Option<Reservation>,
) -> Result<Arc<JoinTable>> {
    const MAX_BATCHES_PER_THREAD: usize = 16;
    let read = |position: usize| {
        context.check_cancelled()?;
        right[position].read()
    };
    let largest_block = right.iter().map(|block| block.bytes).max().unwrap_or(1);
    let builder = TableBuilder {
        layout,
        extra_columns: 0,
        threads: &*context.engine.host.threads,
        row_count: rows_in(right),
        batch_count: right.len(),
        batches_per_thread: (context.memory().per_thread / largest_block).clamp(1, MAX_BATCHES_PER_THREAD),
        read: &read,
    };
    let mut table = builder.build()?;
    table.reservation = reservation;
    Ok(Arc::new(table))
}

/// The tasks of the left side, with each row joined to its matches in the right side.
pub(super) fn probe<'a>(
    context: &'a Context<'a>,
    layout: JoinLayout,
    right: RightSide,
    left: Tasks<'a>,
) -> Result<Tasks<'a>> {
    let table = match right {
        RightSide::Table(table) => table,
        RightSide::Rows(rows) => match reserve_table(context, layout, &rows) {
            None if layout.kind == JoinKind::Cross => {
                let rows = Arc::new(rows);
                return Ok(with_each_batch(left, move |_, batch, push| {
                    large_range::cross_join(context, &batch, &rows, push)
                }));
            }
            reservation => build_table(context, layout, &rows, reservation)?,
        },
    };
    Ok(with_each_batch(left, move |_, batch, push| {
        table.probe(&batch, context.memory(), &mut |joined| {
            context.check_cancelled()?;
            push(joined)
        })
    }))
}
