//! Joins.
//!
//! In a *broadcast join*, every map task of the left side looks its rows up in one table of the right side.
//! If that table does not fit in memory, a *reduce-side join* shuffles both sides by key instead.

mod reduce_side;
mod table;

use std::sync::Arc;

pub(super) use self::reduce_side::{join_range, restore_order, tag_side};
pub(super) use self::table::JoinTable;
use self::table::JoinTableBuilder;
use super::tasks::with_each_batch;
use super::{Blocks, Context, Tasks, rows_in};
use crate::error::{Error, Result};
use crate::jobs::JoinLayout;

/// The right side of a broadcast join.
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
            Self::Rows(rows) => build_table(context, layout, &rows, usize::MAX)?
                .ok_or_else(|| Error::internal("a table without a limit was too large")),
        }
    }
}

/// `None` if the table takes more than `max_bytes`. A cross join has no key to shuffle by, so it has no limit.
pub(super) fn build_table(
    context: &Context,
    layout: JoinLayout,
    right: &Blocks,
    max_bytes: usize,
) -> Result<Option<Arc<JoinTable>>> {
    // Room for all rows is made at once, unless that alone would take a large part of the memory.
    let capacity = rows_in(right).min(context.memory().limit / 512);
    let mut table = JoinTableBuilder::new(layout, 0, capacity);
    for block in right {
        context.check_cancelled()?;
        table.add(&block.read()?);
        if table.bytes() > max_bytes && layout.key_count > 0 {
            return Ok(None);
        }
    }
    Ok(Some(Arc::new(table.finish())))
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
