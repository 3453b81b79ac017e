//! Joins.
//!
//! In a *broadcast join*, every map task of the left side looks its rows up in one table of the right side.
//! If that table does not fit in memory, a *reduce-side join* shuffles both sides by key instead.

mod build;
mod columns;
mod index;
mod key_filters;
mod reduce_side;
mod table;

use std::sync::Arc;

use self::build::TableBuilder;
pub(super) use self::key_filters::{MAX_FILTERED_KEYS, make_key_filter};
pub(super) use self::reduce_side::{join_range, restore_order, tag_side};
pub(super) use self::table::JoinTable;
use super::tasks::with_each_batch;
use super::{Blocks, Context, Tasks, bytes_in, rows_in};
use crate::data::keys::ABSENT;
use crate::error::Result;
use crate::jobs::JoinLayout;

/// The right side of a broadcast join.
#[derive(Clone)]
pub enum RightSide {
    /// The threads of one process share a table.
    Table(Arc<JoinTable>),
    /// On a cluster, each task builds its own table from the rows.
    Rows(Blocks),
}

impl Default for RightSide {
    fn default() -> Self {
        Self::Rows(Blocks::new())
    }
}

impl RightSide {
    pub(super) fn into_table(self, context: &Context, layout: JoinLayout) -> Result<Arc<JoinTable>> {
        match self {
            Self::Table(table) => Ok(table),
            Self::Rows(rows) => build_table(context, layout, &rows),
        }
    }
}

/// Whether the table of these rows takes at most `max_bytes`. A cross join has no key to shuffle by, so it has
/// no limit.
pub(super) fn fits_in_table(layout: JoinLayout, right: &Blocks, max_bytes: usize) -> bool {
    /// What the index of the keys takes at most, beyond the keys themselves.
    const INDEX_BYTES_PER_ROW: usize = 40;
    let rows = rows_in(right);
    layout.key_count == 0
        || bytes_in(right) + INDEX_BYTES_PER_ROW * rows <= max_bytes && rows < ABSENT as usize
}

pub(super) fn build_table(context: &Context, layout: JoinLayout, right: &Blocks) -> Result<Arc<JoinTable>> {
    let read = |position: usize| {
        context.check_cancelled()?;
        right[position].read()
    };
    let builder = TableBuilder {
        layout,
        extra_columns: 0,
        threads: &*context.engine.host.threads,
        row_count: rows_in(right),
        batch_count: right.len(),
        read: &read,
    };
    Ok(Arc::new(builder.build()?))
}

/// The tasks of the left side, with each row joined to its matches in the table.
pub(super) fn probe<'a>(context: &'a Context<'a>, table: Arc<JoinTable>, left: Tasks<'a>) -> Tasks<'a> {
    with_each_batch(left, move |_, batch, push| {
        table.probe(&batch, &mut |joined| {
            context.check_cancelled()?;
            push(joined)
        })
    })
}
