//! The operator `in`.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::compare::{are_equal, equal};
use super::join_key;
use crate::data::keys::{ABSENT, KeyTable};
use crate::data::{BATCH_ROWS, Column, Slice, Value};
use crate::threads::lock;

type ListAndSet = (Arc<[Value]>, Arc<KeyTable>);

/// Caches the items of a constant list as a set, so that `word in stop_words` does not search the list.
#[derive(Default, Serialize, Deserialize)]
pub struct Members {
    #[serde(skip)]
    latest: Mutex<Option<ListAndSet>>,
    /// Whether the items are matched as the keys of a join are, so that `1.0` matches `1`.
    pub(super) are_join_keys: bool,
}

impl Members {
    pub fn of_join_keys() -> Self {
        Self { are_join_keys: true, ..Self::default() }
    }

    pub(super) fn contains(&self, values: &Column, lists: &Column, rows: usize) -> Column {
        /// Up to this many items, a fast loop for each item costs less than one hash for each row.
        const FEW: usize = 8;
        let has_fast_loop =
            matches!(values, Column::Text(_) | Column::Number(_) | Column::Float(_) | Column::Time(..));
        let flags = match lists {
            Column::Constant(Value::List(items))
                if items.len() <= FEW && has_fast_loop && !self.are_join_keys =>
            {
                let mut flags = vec![false; rows];
                for item in items.iter() {
                    for (flag, is_equal) in
                        flags.iter_mut().zip(equal(values, &Column::Constant(item.clone()), rows))
                    {
                        *flag |= is_equal;
                    }
                }
                flags
            }
            Column::Constant(Value::List(items)) => {
                let groups = self.set_of(items).find(std::slice::from_ref(values), rows);
                groups.into_iter().map(|group| group != ABSENT).collect()
            }
            Column::List(lists) => {
                let test = |(row, list): (usize, &Slice)| {
                    list.range().any(|item| are_equal(&lists.items, item, values, row))
                };
                lists.slices.iter().enumerate().map(test).collect()
            }
            _ => (0..rows)
                .map(|row| lists.value(row).as_list().is_some_and(|items| items.contains(&values.value(row))))
                .collect(),
        };
        Column::Bool(Arc::new(flags))
    }

    fn set_of(&self, items: &Arc<[Value]>) -> Arc<KeyTable> {
        let mut latest = lock(&self.latest);
        latest.take_if(|(list, _)| !Arc::ptr_eq(list, items));
        let (_, set) = latest.get_or_insert_with(|| {
            let mut set = KeyTable::default();
            for chunk in items.chunks(BATCH_ROWS) {
                let column = Column::from_values(chunk.iter().cloned());
                let keys = if self.are_join_keys { join_key::apply(&column, chunk.len()) } else { column };
                set.find_or_add(&[keys], chunk.len());
            }
            (items.clone(), Arc::new(set))
        });
        set.clone()
    }
}

impl fmt::Debug for Members {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Members").field("are_join_keys", &self.are_join_keys).finish_non_exhaustive()
    }
}
