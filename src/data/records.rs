//! A column of records holds a column for each field, so reading a field copies nothing.

use std::sync::Arc;

use super::column::pick;
use super::{Column, Value};

#[derive(Clone, Debug)]
pub struct Records {
    /// The name of each field that some record has. No name occurs twice.
    pub names: Arc<[Arc<str>]>,
    /// A column for each name. It is null in the rows that are null or that lack the field.
    pub fields: Vec<Column>,
    /// A layout lists the fields that a record has, in their order. Records from JSON may differ in both.
    pub layouts: Arc<[Vec<u32>]>,
    /// For each row, the index of its layout, or [`Records::NULL`].
    pub layout_of_row: Vec<u32>,
}

impl Records {
    pub const NULL: u32 = u32::MAX;

    /// Records that are not null, and that each have all fields in this order.
    pub fn new(names: Arc<[Arc<str>]>, fields: Vec<Column>, rows: usize) -> Self {
        let layouts = Arc::new([(0..names.len() as u32).collect()]);
        Self { names, fields, layouts, layout_of_row: vec![0; rows] }
    }

    /// The indexes of a row's fields, or `None` for null.
    #[inline]
    pub fn layout(&self, row: usize) -> Option<&[u32]> {
        self.layouts.get(self.layout_of_row[row] as usize).map(Vec::as_slice)
    }

    /// The field of this name, with null where a record lacks it.
    pub fn field(&self, name: &str) -> Column {
        let position = self.names.iter().position(|other| **other == *name);
        position.map_or(Column::NULL, |position| self.fields[position].clone())
    }

    pub(super) fn value(&self, row: usize) -> Value {
        let Some(layout) = self.layout(row) else { return Value::Null };
        let field =
            |&field: &u32| (self.names[field as usize].clone(), self.fields[field as usize].value(row));
        Value::Record(layout.iter().map(field).collect())
    }

    pub(super) fn gather(&self, rows: &[u32]) -> Self {
        Self {
            names: self.names.clone(),
            fields: self.fields.iter().map(|field| field.gather(rows)).collect(),
            layouts: self.layouts.clone(),
            layout_of_row: pick(&self.layout_of_row, rows),
        }
    }
}
