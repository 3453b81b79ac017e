//! Measures rows as if they were copied.
//!
//! Rows may share their text and their items, as after a join or `windows`. So a copy can be far larger than the
//! rows are now, and even measuring it could take very long. A measurement therefore stops at a limit.

use std::ops::Range;

use super::copy::total_length;
use super::{Batch, Column, Slice, Value};

/// What most values take in a column.
const COLUMN_BYTES: usize = 8;
/// What a single [`Value`] takes, with an average part of the allocations for texts and lists.
const BOXED_BYTES: usize = size_of::<Value>() + 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// The cells, and all items and fields within them.
    pub values: usize,
    /// Those of the `values` that stay single [`Value`]s even in a copy.
    boxed_values: usize,
    pub text_bytes: usize,
}

impl Size {
    /// The size of the first `rows` rows of some columns. If [`Size::bytes`] is above `limit`, it may be too low.
    pub fn of(columns: &[Column], rows: usize, limit: usize) -> Self {
        let mut size = Self::default();
        for column in columns {
            // A column that nothing reads takes no memory, even in a copy.
            if !matches!(column, Column::Constant(Value::Null)) {
                size.add_rows(column, 0..rows, limit);
            }
        }
        size
    }

    /// The bytes of a copy in columns.
    pub fn bytes(self) -> usize {
        self.values * COLUMN_BYTES + self.boxed_values * (BOXED_BYTES - COLUMN_BYTES) + self.text_bytes
    }

    /// The bytes of a copy in single [`Value`]s.
    pub fn boxed_bytes(self) -> usize {
        self.values * BOXED_BYTES + self.text_bytes
    }

    fn add_rows(&mut self, column: &Column, rows: Range<usize>, limit: usize) {
        if self.bytes() > limit || rows.is_empty() {
            return;
        }
        if !matches!(column, Column::Constant(_) | Column::Values(_)) {
            self.values += rows.len();
        }
        match column {
            Column::Text(texts) => self.text_bytes += total_length(&texts.slices[rows]),
            Column::List(lists) => self.add_items(&lists.items, &lists.slices[rows], limit),
            Column::Record(records) => {
                for field in &records.fields {
                    self.add_rows(field, rows.clone(), limit);
                }
            }
            Column::Values(values) => {
                for value in &values[rows] {
                    self.add_value(value, limit);
                }
            }
            Column::Constant(value) => {
                let mut one = Self::default();
                one.add_value(value, limit);
                // With 32 bits these products can overflow. So they stop at more than any batch may take.
                let for_all_rows = |count: usize, bytes_each: usize| {
                    count.saturating_mul(rows.len()).min(count.max(usize::MAX / 16 / bytes_each))
                };
                self.values += for_all_rows(one.values, COLUMN_BYTES);
                if matches!(value, Value::List(_)) {
                    self.boxed_values += for_all_rows(one.values, COLUMN_BYTES);
                }
                self.text_bytes += for_all_rows(one.text_bytes, 1);
            }
            _ => {}
        }
    }

    fn add_items(&mut self, items: &Column, lists: &[Slice], limit: usize) {
        if items.has_fixed_size() {
            self.values += total_length(lists);
            return;
        }
        // Most lists follow each other, so their items are measured together.
        let mut range = 0..0;
        for list in lists.iter().filter(|list| list.length > 0) {
            if list.start as usize == range.end {
                range.end += list.length as usize;
            } else {
                self.add_rows(items, std::mem::replace(&mut range, list.range()), limit);
            }
        }
        self.add_rows(items, range, limit);
    }

    fn add_value(&mut self, value: &Value, limit: usize) {
        self.values += 1;
        self.boxed_values += 1;
        match value {
            _ if self.bytes() > limit => {}
            Value::Text(text, _) => self.text_bytes += text.len(),
            Value::List(items) => items.iter().for_each(|item| self.add_value(item, limit)),
            Value::Record(fields) => fields.iter().for_each(|(_, field)| self.add_value(field, limit)),
            _ => {}
        }
    }
}

impl Column {
    fn has_fixed_size(&self) -> bool {
        matches!(
            self,
            Self::Number(_) | Self::Float(_) | Self::Time(..) | Self::Bool(_) | Self::NullableBool(_)
        )
    }

    /// Whether reading a row as a [`Value`] copies a whole list or record.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Record(_))
    }

    /// The number of items in a row, or 0 if it is not a list.
    pub fn list_length(&self, row: usize) -> usize {
        match self {
            Self::List(lists) => lists.slices[row].length as usize,
            Self::Constant(Value::List(items)) => items.len(),
            Self::Values(values) if let Value::List(items) = &values[row] => items.len(),
            _ => 0,
        }
    }

    /// The number of items in the lists of the first `rows` rows.
    pub fn item_count(&self, rows: usize) -> usize {
        match self {
            Self::List(lists) => total_length(&lists.slices[..rows]),
            _ => (0..rows).map(|row| self.list_length(row)).sum(),
        }
    }

    /// About how many bytes a copy of one row takes.
    pub fn row_bytes(&self, row: usize) -> usize {
        let mut size = Size::default();
        size.add_rows(self, row..row + 1, u32::MAX as usize);
        size.bytes()
    }

    /// The bytes that [`Column::to_lists`] copies.
    pub fn bytes_to_make_lists(&self, rows: usize, limit: usize) -> usize {
        match self {
            Self::List(_) => 0,
            Self::Constant(_) => Size::of(std::slice::from_ref(self), 1, limit).bytes(),
            _ => Size::of(std::slice::from_ref(self), rows, limit).bytes(),
        }
    }

    /// [`Column::gathered_row_bytes`] for the items of these lists.
    pub fn gathered_item_bytes(&self) -> usize {
        if let Self::List(lists) = self { lists.items.gathered_row_bytes() } else { size_of::<Value>() }
    }

    /// The bytes that [`Column::gather`] takes for each row. It shares text and items.
    pub fn gathered_row_bytes(&self) -> usize {
        match self {
            Self::Constant(_) => 0,
            Self::Record(records) => 4 + records.fields.iter().map(Self::gathered_row_bytes).sum::<usize>(),
            Self::Values(_) => size_of::<Value>(),
            _ => COLUMN_BYTES,
        }
    }
}

impl Batch {
    /// See [`Size::of`].
    pub fn size(&self, limit: usize) -> Size {
        Size::of(&self.columns, self.row_count, limit)
    }

    /// Cuts the rows into about `count` equal batches, each with the position of its first row.
    pub fn cut(&self, count: usize) -> impl Iterator<Item = (usize, Batch)> {
        let rows = (self.row_count / count.max(1)).max(1);
        (0..self.row_count)
            .step_by(rows)
            .map(move |start| (start, self.slice(start..self.row_count.min(start + rows))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Lists;

    #[test]
    fn every_form_of_a_column_has_the_same_values_and_text() {
        let row = Value::list([Value::list([Value::text("abc"), Value::Null]), Value::list([])]);
        let rows = vec![row.clone(); 3];
        for column in [Column::Constant(row), Column::from_values(rows.clone()), Column::Values(rows.into())]
        {
            let size = Size::of(&[column], 3, usize::MAX);
            assert_eq!((size.values, size.text_bytes), (15, 9));
        }
    }

    #[test]
    fn shared_items_count_each_time_but_only_up_to_the_limit() {
        let items = Column::from_values(vec![Value::text("ab"); 1000]);
        let columns = [Lists { slices: vec![Slice::new(0, 1000); 500], items }.into()];
        assert_eq!(Size::of(&columns, 500, usize::MAX).bytes(), 500_500 * 8 + 1_000_000);
        assert!((20_001..40_000).contains(&Size::of(&columns, 500, 20_000).bytes()));
    }
}
