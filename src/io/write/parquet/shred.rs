//! Flattens nested values into Parquet's columns, where two levels beside each value say where it stood.

use bytes::Bytes;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::errors::{ParquetError, Result};

use super::schema::{Form, Leaf};
use crate::data::{Batch, Column, Numbers, Value, write_json, write_value};
use crate::error::quote;

#[derive(Clone, Debug)]
pub enum Step {
    Item,
    Field(String),
}

#[derive(Clone, Copy, Default)]
pub struct Levels {
    /// How many of the optional and repeated nodes on the path are present.
    definition: i16,
    /// The depth of the list that this value continues, or 0 if it starts a row.
    repetition: i16,
}

/// Gives each value at the end of the path, and a null wherever the path ends early.
pub fn visit(value: &Value, path: &[Step], receive: &mut impl FnMut(&Value, Levels)) {
    descend(value, path, Levels::default(), 0, receive);
}

fn descend(value: &Value, path: &[Step], at: Levels, lists: i16, receive: &mut impl FnMut(&Value, Levels)) {
    let present = Levels { definition: at.definition + 1, ..at };
    match (value, path) {
        (Value::Null, _) => receive(value, at),
        (Value::List(items), [Step::Item, ..]) if items.is_empty() => receive(&Value::Null, present),
        (Value::List(items), [Step::Item, rest @ ..]) => {
            for (index, item) in items.iter().enumerate() {
                let repetition = if index == 0 { at.repetition } else { lists + 1 };
                descend(item, rest, Levels { definition: at.definition + 2, repetition }, lists + 1, receive);
            }
        }
        (Value::Record(fields), [Step::Field(wanted), rest @ ..]) => {
            let field = fields.iter().find(|(name, _)| **name == **wanted);
            descend(field.map_or(&Value::Null, |(_, value)| value), rest, present, lists, receive);
        }
        _ => receive(value, present),
    }
}

/// The values of one leaf in one row group. Only the list that suits its form is filled.
#[derive(Default)]
struct Shreds {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    flags: Vec<bool>,
    wholes: Vec<i64>,
    floats: Vec<f64>,
    /// Byte strings end to end, and where each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Shreds {
    fn add_column(&mut self, column: &Column, rows: usize, leaf: &Leaf) -> Result<()> {
        match (column, leaf.form) {
            (Column::Text(texts), Form::Text | Form::Auto) if leaf.path.is_empty() => {
                for text in texts.iter() {
                    self.definitions.push(text.is_some().into());
                    if let Some(text) = text {
                        self.bytes.extend_from_slice(text.as_bytes());
                        self.ends.push(self.bytes.len());
                    }
                }
            }
            (Column::Number(numbers), Form::Whole) if numbers.scale == 0 && leaf.path.is_empty() => {
                self.definitions
                    .extend(numbers.mantissas.iter().map(|&whole| i16::from(whole != Numbers::NULL)));
                self.wholes.extend(numbers.mantissas.iter().filter(|&&whole| whole != Numbers::NULL));
            }
            _ => {
                let mut misfit = None;
                for row in 0..rows {
                    visit(&column.value(row), &leaf.path, &mut |value, levels| {
                        self.definitions.push(levels.definition);
                        self.repetitions.push(levels.repetition);
                        if self.add(value, leaf.form).is_none() {
                            misfit.get_or_insert_with(|| quote(&value.to_string()));
                        }
                    });
                }
                if let Some(value) = misfit {
                    return Err(ParquetError::General(format!("{value} does not fit the type of its field")));
                }
            }
        }
        self.repetitions.resize(self.definitions.len(), 0);
        Ok(())
    }

    fn add(&mut self, value: &Value, form: Form) -> Option<()> {
        match (form, value) {
            (_, Value::Null) => {}
            (Form::Bool, Value::Bool(flag)) => self.flags.push(*flag),
            (Form::Float, Value::Float(float)) => self.floats.push(*float),
            (Form::Whole, _) => self.wholes.push(value.as_whole()?),
            (Form::Decimal { scale, digits: ..=18 }, Value::Number(number)) => {
                self.wholes.push(number.mantissa_at(scale)?.try_into().ok()?);
            }
            (Form::Decimal { scale, .. }, Value::Number(number)) => {
                self.bytes.extend(number.mantissa_at(scale)?.to_be_bytes());
                self.ends.push(self.bytes.len());
            }
            (Form::Microseconds, Value::Time(time)) => {
                self.wholes.push((time.as_nanoseconds() / 1000) as i64)
            }
            (Form::Nanoseconds, Value::Time(time)) => {
                self.wholes.push(time.as_nanoseconds().try_into().ok()?)
            }
            (Form::Text | Form::Auto | Form::Json, _) => {
                let write = if form == Form::Json { write_json } else { write_value };
                write(&mut self.bytes, value);
                self.ends.push(self.bytes.len());
            }
            _ => return None,
        }
        Some(())
    }
}

pub fn write_leaf(writer: &mut ColumnWriter, leaf: &Leaf, batches: &[Batch]) -> Result<()> {
    let mut shreds = Shreds::default();
    for batch in batches {
        shreds.add_column(&batch.columns[leaf.field], batch.rows, leaf)?;
    }
    let (definitions, repetitions) = (Some(&shreds.definitions[..]), Some(&shreds.repetitions[..]));
    let bytes = Bytes::from(shreds.bytes);
    let starts = [&0].into_iter().chain(&shreds.ends);
    let strings = starts.zip(&shreds.ends).map(|(&start, &end)| ByteArray::from(bytes.slice(start..end)));
    match writer {
        ColumnWriter::BoolColumnWriter(writer) => writer.write_batch(&shreds.flags, definitions, repetitions),
        ColumnWriter::Int64ColumnWriter(writer) => {
            writer.write_batch(&shreds.wholes, definitions, repetitions)
        }
        ColumnWriter::DoubleColumnWriter(writer) => {
            writer.write_batch(&shreds.floats, definitions, repetitions)
        }
        ColumnWriter::ByteArrayColumnWriter(writer) => {
            writer.write_batch(&strings.collect::<Vec<_>>(), definitions, repetitions)
        }
        ColumnWriter::FixedLenByteArrayColumnWriter(writer) => writer.write_batch(
            &strings.map(FixedLenByteArray::from).collect::<Vec<_>>(),
            definitions,
            repetitions,
        ),
        _ => Err(ParquetError::General("no form has this physical type".into())),
    }
    .map(drop)
}
