//! Builds a column of lists, by adding their items to one shared column.

use super::{ColumnBuilder, pick_or};
use crate::data::{Column, Lists, Slice, Value};

/// The most items that all lists together may have. A [`Slice`] must be able to address them.
const MAX_ITEMS: usize = 1 << 31;

/// A longer list that is a [`Value`] already stays one. Many rows may share it, and each would get a copy.
const MAX_COPIED_LENGTH: usize = 256;

#[derive(Debug, Default)]
pub(super) struct ListBuilder {
    pub slices: Vec<Slice>,
    items: ColumnBuilder,
}

impl ListBuilder {
    /// Returns `None` if the list does not fit this form.
    pub fn push(&mut self, list: &[Value]) -> Option<()> {
        let start = self.items.rows();
        if list.len() > MAX_COPIED_LENGTH || start + list.len() > MAX_ITEMS {
            return None;
        }
        for item in list {
            self.items.push_copy(item);
        }
        self.slices.push(Slice::new(start, self.items.rows()));
        Some(())
    }

    /// Adds all the rows, or adds none and returns `None`.
    pub fn extend(&mut self, lists: &Lists, rows: impl Iterator<Item = usize> + Clone) -> Option<()> {
        let positions = lists.item_positions(rows.clone());
        let mut end = self.items.rows();
        if end + positions.len() > MAX_ITEMS {
            return None;
        }
        self.slices.extend(rows.map(|row| {
            let slice = lists.slices[row];
            let start = end;
            end += slice.length as usize;
            if slice.is_null() { slice } else { Slice::new(start, end) }
        }));
        self.add_items(&lists.items, &positions);
        Some(())
    }

    /// This is not generic, so that lists inside lists do not need ever new copies of the code.
    fn add_items(&mut self, items: &Column, positions: &[u32]) {
        self.items.extend(items, positions.iter().map(|&position| position as usize));
    }

    pub fn copy(&self, rows: &[u32]) -> Column {
        let mut slices = pick_or(&self.slices, rows, Slice::NULL);
        let mut positions = Vec::new();
        for slice in slices.iter_mut().filter(|slice| !slice.is_null()) {
            let start = positions.len() as u32;
            positions.extend(slice.start..slice.start + slice.length);
            slice.start = start;
        }
        Lists { slices, items: self.items.copy(&positions) }.into()
    }

    pub fn bytes(&self) -> usize {
        self.slices.capacity() * size_of::<Slice>() + self.items.bytes()
    }

    pub fn finish(self) -> Column {
        Lists { slices: self.slices, items: self.items.finish() }.into()
    }
}
