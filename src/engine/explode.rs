//! The step that makes a row for each item of a list. `split` is this step too.

use super::Push;
use crate::data::{BATCH_ROWS, Batch, Column, Lists};
use crate::error::Stop;

/// Repeats each row for each item of its list, with the item as one more column.
pub(super) fn explode(batch: &Batch, lists: &Column, push: Push) -> Result<(), Stop> {
    let lists = lists.to_lists(batch.row_count);
    // A constant column need not be repeated, and a column that nothing reads is a constant null.
    // In word count all columns are like that, so the column of items is the whole result already.
    if batch.columns.iter().all(|column| matches!(column, Column::Constant(_)))
        && let Some(count) = count_items_in_order(&lists)
    {
        let mut columns = batch.columns.clone();
        columns.push(lists.items.clone());
        return push(Batch::new(columns, count));
    }
    let mut rows = Vec::new();
    let mut items = Vec::new();
    for (row, list) in (0..).zip(&lists.slices) {
        items.extend(list.range().map(|item| item as u32));
        rows.resize(items.len(), row);
        if items.len() >= BATCH_ROWS || row as usize + 1 == batch.row_count {
            let mut exploded = batch.gather(&rows);
            exploded.columns.push(lists.items.gather(&items));
            push(exploded)?;
            rows.clear();
            items.clear();
        }
    }
    Ok(())
}

/// The number of items, if the lists use each item of their column once and in order.
fn count_items_in_order(lists: &Lists) -> Option<usize> {
    let mut end = 0;
    for list in lists.slices.iter().filter(|list| !list.is_null()) {
        if list.start != end {
            return None;
        }
        end += list.length;
    }
    lists.items.length().filter(|&length| length == end as usize)
}
