//! Builds a column from values and from other columns' rows, in the fastest form that holds them.

use std::sync::Arc;

use super::{Column, Numbers, TextBuilder, Value};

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
    Bool(Vec<bool>),
    /// Holds values of any type, and counts the bytes that they take.
    Values(Vec<Value>, usize),
}

impl ColumnBuilder {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn push(&mut self, value: Value) {
        self.choose_form(|| value.clone());
        match (&mut self.form, &value) {
            (Form::Nulls, _) => {}
            (Form::Text(texts), Value::Null) => texts.push(None),
            (Form::Text(texts), Value::Text(text, kind)) if *kind == texts.kind() => texts.push(Some(text)),
            (Form::Number(numbers), Value::Null) => numbers.mantissas.push(Numbers::NULL),
            (Form::Number(numbers), Value::Number(number)) => {
                if numbers.push_number(*number).is_none() {
                    self.push_as_value(value);
                }
            }
            (Form::Float(floats), Value::Null) => floats.push(f64::NAN),
            (Form::Float(floats), Value::Float(float)) => floats.push(*float),
            (Form::Bool(flags), Value::Bool(flag)) => flags.push(*flag),
            _ => self.push_as_value(value),
        }
        self.rows += 1;
    }

    /// Copies the given rows of a column.
    pub fn extend(&mut self, column: &Column, rows: impl ExactSizeIterator<Item = usize> + Clone) {
        let count = rows.len();
        if count > 0 && !matches!(column, Column::Constant(Value::Null)) {
            self.choose_form(|| {
                rows.clone().find(|&row| !column.is_null(row)).map_or(Value::Null, |row| column.value(row))
            });
        }
        match (&mut self.form, column) {
            (Form::Nulls, _) => {}
            (Form::Text(builder), Column::Text(texts)) if builder.kind() == texts.kind => {
                builder.extend(texts, rows);
            }
            (Form::Number(kept), Column::Number(added)) if kept.scale == added.scale => {
                kept.mantissas.extend(rows.map(|row| added.mantissas[row]));
            }
            (Form::Text(builder), Column::Constant(Value::Text(text, kind))) if builder.kind() == *kind => {
                for _ in rows {
                    builder.push(Some(text));
                }
            }
            (Form::Float(kept), Column::Float(added)) => kept.extend(rows.map(|row| added[row])),
            _ => {
                for row in rows {
                    self.push(column.value(row));
                }
                return;
            }
        }
        self.rows += count;
    }

    /// The first value that is not null decides the form.
    #[inline]
    fn choose_form(&mut self, first: impl FnOnce() -> Value) {
        if !matches!(self.form, Form::Nulls) {
            return;
        }
        self.form = match first() {
            Value::Null => return,
            Value::Text(_, kind) => {
                let mut texts = TextBuilder::new(kind);
                for _ in 0..self.rows {
                    texts.push(None);
                }
                Form::Text(texts)
            }
            Value::Number(_) => Form::Number(Numbers { mantissas: vec![Numbers::NULL; self.rows], scale: 0 }),
            Value::Float(_) => Form::Float(vec![f64::NAN; self.rows]),
            Value::Bool(_) if self.rows == 0 => Form::Bool(Vec::new()),
            _ => Form::Values(vec![Value::Null; self.rows], 0),
        };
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

    /// The bytes of memory that the builder holds.
    pub fn bytes(&self) -> usize {
        match &self.form {
            Form::Nulls => 0,
            Form::Text(texts) => texts.bytes(),
            Form::Number(numbers) => numbers.mantissas.capacity() * 8,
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
            Form::Bool(flags) => Column::Bool(Arc::new(flags)),
            Form::Values(values, _) => Column::Values(Arc::new(values)),
        }
    }
}
