//! Builds a column from values and from other columns' rows, in the fastest form that holds them.

mod lists;
mod reading;
mod records;

use std::sync::Arc;

use self::lists::ListBuilder;
pub(super) use self::reading::pick_or;
use self::records::RecordBuilder;
use super::{Column, Numbers, Records, Slice, TextBuilder, TimeKind, Value};

/// The new column shares no buffer with its sources, so one kept word does not keep a large buffer in memory.
#[derive(Debug, Default)]
pub struct ColumnBuilder {
    form: Form,
    rows: usize,
}

#[derive(Debug, Default)]
enum Form {
    /// Every row so far is null.
    #[default]
    Nulls,
    Text(TextBuilder),
    Number(Numbers),
    Float(Vec<f64>),
    Bool(Vec<Option<bool>>),
    Time(Numbers, TimeKind),
    List(Box<ListBuilder>),
    Record(Box<RecordBuilder>),
    /// Holds values of any type, and counts the bytes that they take.
    Values(Vec<Value>, usize),
}

impl ColumnBuilder {
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn push(&mut self, value: Value) {
        if let Form::Values(values, bytes) = &mut self.form {
            *bytes += value.bytes();
            values.push(value);
            self.rows += 1;
        } else {
            self.push_copy(&value);
        }
    }

    pub fn push_copy(&mut self, value: &Value) {
        if value.is_null() {
            return self.push_nulls(1);
        }
        if matches!(self.form, Form::Nulls) {
            self.choose_form(value);
        }
        if self.form.push(value).is_none() {
            self.push_as_value(value.clone());
        }
        self.rows += 1;
    }

    pub fn push_nulls(&mut self, count: usize) {
        self.form.push_nulls(count);
        self.rows += count;
    }

    /// Copies the given rows of a column.
    pub fn extend(&mut self, column: &Column, rows: impl ExactSizeIterator<Item = usize> + Clone) {
        let count = rows.len();
        if matches!(column, Column::Constant(Value::Null)) {
            return self.push_nulls(count);
        }
        if matches!(self.form, Form::Nulls) {
            let Some(first) = rows.clone().find(|&row| !column.is_null(row)) else {
                return self.push_nulls(count);
            };
            self.choose_form(&column.value(first));
        }
        if self.form.extend(column, rows.clone()).is_some() {
            self.rows += count;
            return;
        }
        for row in rows {
            match column {
                Column::Constant(value) => self.push_copy(value),
                Column::Values(values) => self.push_copy(&values[row]),
                _ => self.push(column.value(row)),
            }
        }
    }

    /// The first value that is not null decides the form.
    fn choose_form(&mut self, first: &Value) {
        self.form = match first {
            Value::Text(_, kind) => Form::Text(TextBuilder::new(*kind)),
            Value::Number(_) => Form::Number(Numbers::default()),
            Value::Float(_) => Form::Float(Vec::new()),
            Value::Bool(_) => Form::Bool(Vec::new()),
            Value::Time(time) => Form::Time(Numbers::default(), time.kind()),
            Value::List(_) => Form::List(Box::default()),
            Value::Record(_) => Form::Record(Box::default()),
            Value::Null | Value::Regex(_) => Form::Values(Vec::new(), 0),
        };
        self.form.push_nulls(self.rows);
    }

    /// Adds a value that does not fit the current form, after changing to the form that holds any value.
    fn push_as_value(&mut self, value: Value) {
        if !matches!(self.form, Form::Values(..)) {
            let column = Self { form: std::mem::take(&mut self.form), rows: self.rows }.finish();
            let values: Vec<_> = (0..self.rows).map(|row| column.value(row)).collect();
            let bytes = values.iter().map(Value::bytes).sum();
            self.form = Form::Values(values, bytes);
        }
        if let Form::Values(values, bytes) = &mut self.form {
            *bytes += value.bytes();
            values.push(value);
        }
    }

    /// Makes room for this many rows in all, so that the column need not be copied as it grows.
    pub fn expect_rows(&mut self, rows: usize) {
        let more = rows.saturating_sub(self.rows);
        match &mut self.form {
            Form::Text(texts) => texts.reserve(more),
            Form::Number(numbers) | Form::Time(numbers, _) => numbers.mantissas.reserve_exact(more),
            Form::Float(floats) => floats.reserve_exact(more),
            _ => {}
        }
    }

    /// The bytes of memory that the builder holds.
    pub fn bytes(&self) -> usize {
        match &self.form {
            Form::Nulls => 0,
            Form::Text(texts) => texts.bytes(),
            Form::Number(numbers) | Form::Time(numbers, _) => numbers.mantissas.capacity() * 8,
            Form::List(lists) => lists.bytes(),
            Form::Record(records) => records.bytes(),
            Form::Float(floats) => floats.capacity() * 8,
            Form::Bool(flags) => flags.capacity(),
            Form::Values(_, bytes) => *bytes,
        }
    }

    pub fn finish(self) -> Column {
        match self.form {
            Form::Nulls => Column::NULL,
            Form::Text(texts) => texts.finish(),
            Form::Number(numbers) => numbers.into(),
            Form::Float(floats) => Column::Float(Arc::new(floats)),
            Form::Bool(flags) => Column::bools(flags),
            Form::Time(seconds, kind) => Column::Time(Arc::new(seconds), kind),
            Form::List(lists) => lists.finish(),
            Form::Record(records) => records.finish(),
            Form::Values(values, _) => Column::Values(Arc::new(values)),
        }
    }
}

impl Form {
    /// Adds a value that is not null. Returns `None` if it does not fit this form.
    #[inline]
    fn push(&mut self, value: &Value) -> Option<()> {
        match (self, value) {
            (Self::Text(texts), Value::Text(text, kind)) if *kind == texts.kind() => texts.push(Some(text)),
            (Self::Number(numbers), Value::Number(number)) => numbers.push_number(*number)?,
            (Self::Float(floats), Value::Float(float)) => floats.push(*float),
            (Self::Bool(flags), Value::Bool(flag)) => flags.push(Some(*flag)),
            (Self::Time(seconds, kind), Value::Time(time)) if *kind == time.kind() => {
                let (mantissa, scale) = time.to_scaled()?;
                seconds.push(mantissa, scale)?;
            }
            (Self::List(lists), Value::List(items)) => lists.push(items)?,
            (Self::Record(records), Value::Record(fields)) => records.push(fields)?,
            _ => return None,
        }
        Some(())
    }

    fn push_nulls(&mut self, count: usize) {
        fn repeat<T: Clone>(items: &mut Vec<T>, null: T, count: usize) {
            items.resize(items.len() + count, null);
        }
        match self {
            Self::Nulls => {}
            Self::Text(texts) => {
                for _ in 0..count {
                    texts.push(None);
                }
            }
            Self::Number(numbers) | Self::Time(numbers, _) => {
                repeat(&mut numbers.mantissas, Numbers::NULL, count)
            }
            Self::Float(floats) => repeat(floats, f64::NAN, count),
            Self::Bool(flags) => repeat(flags, None, count),
            Self::List(lists) => repeat(&mut lists.slices, Slice::NULL, count),
            Self::Record(records) => repeat(&mut records.layout_of_row, Records::NULL, count),
            Self::Values(values, bytes) => {
                repeat(values, Value::Null, count);
                *bytes += count * size_of::<Value>();
            }
        }
    }

    /// Adds rows of a column that has this form. Otherwise it adds none, and returns `None`.
    fn extend(&mut self, column: &Column, rows: impl ExactSizeIterator<Item = usize> + Clone) -> Option<()> {
        match (self, column) {
            (Self::Text(kept), Column::Text(added)) if kept.kind() == added.kind => kept.extend(added, rows),
            (Self::Number(kept), Column::Number(added)) => kept.extend(added, rows)?,
            (Self::Time(kept, kept_kind), Column::Time(added, kind)) if kept_kind == kind => {
                kept.extend(added, rows)?
            }
            (Self::Float(kept), Column::Float(added)) => kept.extend(rows.map(|row| added[row])),
            (Self::Bool(kept), Column::Bool(added)) => kept.extend(rows.map(|row| Some(added[row]))),
            (Self::Bool(kept), Column::NullableBool(added)) => kept.extend(rows.map(|row| added[row])),
            (Self::List(kept), Column::List(added)) => kept.extend(added, rows)?,
            (Self::Record(kept), Column::Record(added)) => kept.extend(added, rows)?,
            _ => return None,
        }
        Some(())
    }
}
