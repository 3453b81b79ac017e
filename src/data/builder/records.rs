//! Builds a column of records, by adding each field to a column of its own.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{ColumnBuilder, pick_or};
use crate::data::{Column, Record, Records};

/// Names are found by a linear search, so their number is limited.
const MAX_FIELDS: usize = 256;

#[derive(Debug, Default)]
pub(super) struct RecordBuilder {
    names: Vec<Arc<str>>,
    /// A field gets the nulls of the rows that lack it only when its next value comes, or at the end.
    fields: Vec<ColumnBuilder>,
    layouts: Vec<Vec<u32>>,
    index_of_layout: HashMap<Vec<u32>, u32>,
    pub layout_of_row: Vec<u32>,
}

impl RecordBuilder {
    /// Returns `None` if the record does not fit this form.
    pub fn push(&mut self, record: &Record) -> Option<()> {
        let names = record.iter().map(|(name, _)| name);
        let layout = match self.layout_of_row.last() {
            // Most records have the layout of the record before them.
            Some(&last) if last != Records::NULL && self.names_in(last).eq(names.clone()) => last,
            _ => self.find_or_add_layout(names)?,
        };
        let row = self.layout_of_row.len();
        for (&field, (_, value)) in self.layouts[layout as usize].iter().zip(record.iter()) {
            filled_to(&mut self.fields[field as usize], row).push_copy(value);
        }
        self.layout_of_row.push(layout);
        Some(())
    }

    /// Adds all the rows, or adds none and returns `None`.
    pub fn extend(
        &mut self,
        records: &Records,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
    ) -> Option<()> {
        // These give the builder's own index for each layout and field that the rows use.
        let mut own_layouts = vec![Records::NULL; records.layouts.len()];
        let mut own_fields = vec![None; records.fields.len()];
        for row in rows.clone() {
            let layout = records.layout_of_row[row] as usize;
            if own_layouts.get(layout) != Some(&Records::NULL) {
                continue;
            }
            let fields = &records.layouts[layout];
            let own = self.find_or_add_layout(fields.iter().map(|&field| &records.names[field as usize]))?;
            own_layouts[layout] = own;
            for (&field, &own_field) in fields.iter().zip(&self.layouts[own as usize]) {
                own_fields[field as usize] = Some(own_field as usize);
            }
        }
        for (column, own_field) in records.fields.iter().zip(own_fields) {
            if let Some(field) = own_field {
                filled_to(&mut self.fields[field], self.layout_of_row.len()).extend(column, rows.clone());
            }
        }
        let own_layout = |row: usize| own_layouts.get(records.layout_of_row[row] as usize).copied();
        self.layout_of_row.extend(rows.map(|row| own_layout(row).unwrap_or(Records::NULL)));
        Some(())
    }

    fn names_in(&self, layout: u32) -> impl Iterator<Item = &Arc<str>> {
        self.layouts[layout as usize].iter().map(|&field| &self.names[field as usize])
    }

    /// Returns `None` if a name occurs twice, or if there would be too many fields.
    fn find_or_add_layout<'a>(&mut self, names: impl ExactSizeIterator<Item = &'a Arc<str>>) -> Option<u32> {
        // Where the names are data, such as ids, nearly every cell of the columns would be a wasted null.
        let max_fields = MAX_FIELDS.min(16 + 4 * names.len());
        let mut layout = Vec::with_capacity(names.len());
        for name in names {
            let field = self.names.iter().position(|other| other == name).unwrap_or(self.names.len());
            if field == self.names.len() {
                if field >= max_fields {
                    return None;
                }
                self.names.push(name.clone());
                self.fields.push(ColumnBuilder::default());
            }
            layout.push(field as u32);
        }
        if let Some(&index) = self.index_of_layout.get(&layout) {
            return Some(index);
        }
        if (0..layout.len()).any(|position| layout[..position].contains(&layout[position])) {
            return None;
        }
        let index = self.layouts.len() as u32;
        self.layouts.push(layout.clone());
        self.index_of_layout.insert(layout, index);
        Some(index)
    }

    pub fn copy(&self, rows: &[u32]) -> Column {
        Records {
            names: self.names[..].into(),
            fields: self.fields.iter().map(|field| field.copy(rows)).collect(),
            layouts: self.layouts[..].into(),
            layout_of_row: pick_or(&self.layout_of_row, rows, Records::NULL),
        }
        .into()
    }

    pub fn bytes(&self) -> usize {
        let layout_bytes = self.layouts.len() * (80 + 8 * self.names.len());
        4 * self.layout_of_row.capacity()
            + layout_bytes
            + self.fields.iter().map(ColumnBuilder::bytes).sum::<usize>()
    }

    pub fn finish(self) -> Column {
        let Self { names, fields, layouts, layout_of_row, .. } = self;
        let finish = |mut field: ColumnBuilder| {
            filled_to(&mut field, layout_of_row.len());
            field.finish()
        };
        let fields = fields.into_iter().map(finish).collect();
        Records { names: names.into(), fields, layouts: layouts.into(), layout_of_row }.into()
    }
}

/// Adds nulls to a field until it has this many rows.
#[inline]
fn filled_to(field: &mut ColumnBuilder, rows: usize) -> &mut ColumnBuilder {
    if field.rows() < rows {
        field.push_nulls(rows - field.rows());
    }
    field
}
