//! A column holds one field of many rows, in a form that makes a loop over them fast.

use std::sync::Arc;

use super::texts::total_length;
use super::{ColumnBuilder, Number, Slice, Texts, Value, prefetch_all};

/// Cloning a column is cheap. Any rows may be held as `Values`, or as `Constant` if they are all the same. So
/// code that has a fast path for one form must still accept the other forms.
#[derive(Clone, Debug)]
pub enum Column {
    /// The same value in every row. A field that nothing reads is a constant null.
    Constant(Value),
    Text(Arc<Texts>),
    Number(Arc<Numbers>),
    /// NaN, which is not a value in a script, stands for null.
    Float(Arc<Vec<f64>>),
    /// This form cannot hold null.
    Bool(Arc<Vec<bool>>),
    List(Arc<Lists>),
    Values(Arc<Vec<Value>>),
}

/// Numbers that are each `mantissa / 10^scale`.
#[derive(Clone, Debug, Default)]
pub struct Numbers {
    pub mantissas: Vec<i64>,
    /// The number of digits after the point, which is at most 18.
    pub scale: u8,
}

/// Lists whose items share a column, so that a function can run over all of them in one loop.
/// Lists may overlap, and some items may belong to no list.
#[derive(Debug)]
pub struct Lists {
    pub slices: Vec<Slice>,
    pub items: Column,
}

impl Numbers {
    pub const NULL: i64 = i64::MIN;
    pub const MAX_SCALE: u8 = 18;

    #[inline]
    pub fn get(&self, row: usize) -> Option<Number> {
        let mantissa = self.mantissas[row];
        if mantissa == Self::NULL { None } else { Some(Number::from_scaled(mantissa, self.scale)) }
    }

    /// The mantissas at another scale, which must not be smaller. Returns `None` if one does not fit.
    pub fn mantissas_at(&self, scale: u8) -> Option<Vec<i64>> {
        let factor = 10i64.checked_pow((scale - self.scale).into())?;
        let widen = |&mantissa: &i64| {
            if mantissa == Self::NULL { Some(mantissa) } else { mantissa.checked_mul(factor) }
        };
        self.mantissas.iter().map(widen).collect()
    }

    /// The same number in every row. Returns `None` if it does not fit in this form.
    pub fn repeat(number: Number, rows: usize) -> Option<Self> {
        let mut one = Self::default();
        one.push_number(number)?;
        Some(Self { mantissas: vec![one.mantissas[0]; rows], ..one })
    }

    /// Returns `None` if the number does not fit in this form.
    #[inline]
    pub fn push_number(&mut self, number: Number) -> Option<()> {
        self.push(number.mantissa().try_into().ok()?, number.scale() as u8)
    }

    /// Adds `mantissa / 10^scale`, and raises the scale if needed. Returns `None` if that would overflow.
    pub fn push(&mut self, mantissa: i64, scale: u8) -> Option<()> {
        if scale > self.scale {
            if scale > Self::MAX_SCALE {
                return None;
            }
            let capacity = self.mantissas.capacity();
            *self = Self { mantissas: self.mantissas_at(scale)?, scale };
            self.mantissas.reserve_exact(capacity - self.mantissas.len());
        }
        let mantissa = mantissa.checked_mul(10i64.pow((self.scale - scale).into()))?;
        if mantissa == Self::NULL {
            return None;
        }
        self.mantissas.push(mantissa);
        Some(())
    }
}

impl Column {
    pub const NULL: Self = Self::Constant(Value::Null);

    pub fn integers(mantissas: Vec<i64>) -> Self {
        Numbers { mantissas, scale: 0 }.into()
    }

    /// Packs values into the fastest form that holds them.
    pub fn from_values(values: impl IntoIterator<Item = Value>) -> Self {
        let mut builder = ColumnBuilder::default();
        for value in values.into_iter() {
            builder.push(value);
        }
        builder.finish()
    }

    /// The number of rows. A constant column does not know it.
    pub fn length(&self) -> Option<usize> {
        Some(match self {
            Self::Constant(_) => return None,
            Self::Text(texts) => texts.slices.len(),
            Self::Number(numbers) => numbers.mantissas.len(),
            Self::Float(floats) => floats.len(),
            Self::Bool(flags) => flags.len(),
            Self::List(lists) => lists.slices.len(),
            Self::Values(values) => values.len(),
        })
    }

    pub fn value(&self, row: usize) -> Value {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Text(texts) => {
                texts.get(row).map_or(Value::Null, |text| Value::Text(text.into(), texts.kind))
            }
            Self::Number(numbers) => numbers.get(row).map_or(Value::Null, Value::Number),
            Self::Float(floats) => Value::float(floats[row]).unwrap_or_default(),
            Self::Bool(flags) => Value::Bool(flags[row]),
            Self::List(lists) if lists.slices[row].is_null() => Value::Null,
            Self::List(lists) => Value::list(lists.slices[row].range().map(|item| lists.items.value(item))),
            Self::Values(values) => values[row].clone(),
        }
    }

    /// A row's text, without copying it. Returns `None` for null and for a value that is not text.
    #[inline]
    pub fn text(&self, row: usize) -> Option<&str> {
        match self {
            Self::Text(texts) => texts.get(row),
            Self::Constant(value) => value.as_text(),
            Self::Values(values) => values[row].as_text(),
            _ => None,
        }
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        match self {
            Self::Constant(value) => value.is_null(),
            Self::Text(texts) => texts.slices[row].is_null(),
            Self::Number(numbers) => numbers.mantissas[row] == Numbers::NULL,
            Self::Float(floats) => floats[row].is_nan(),
            Self::Bool(_) => false,
            Self::List(lists) => lists.slices[row].is_null(),
            Self::Values(values) => values[row].is_null(),
        }
    }

    /// The given rows, in the given order. Text and list items are shared, not copied.
    pub fn gather(&self, rows: &[u32]) -> Self {
        fn pick<T: Clone>(items: &[T], rows: &[u32]) -> Vec<T> {
            prefetch_all(items, rows);
            rows.iter().map(|&row| items[row as usize].clone()).collect()
        }
        match self {
            Self::Constant(_) => self.clone(),
            Self::Text(texts) => texts.with_slices(pick(&texts.slices, rows), texts.kind),
            Self::Number(numbers) => {
                Numbers { mantissas: pick(&numbers.mantissas, rows), scale: numbers.scale }.into()
            }
            Self::Float(floats) => Self::Float(Arc::new(pick(floats, rows))),
            Self::Bool(flags) => Self::Bool(Arc::new(pick(flags, rows))),
            Self::List(lists) => {
                Lists { slices: pick(&lists.slices, rows), items: lists.items.clone() }.into()
            }
            Self::Values(values) => Self::Values(Arc::new(pick(values, rows))),
        }
    }

    /// The first `rows` rows as lists over a column of items. A value that is not a list becomes null.
    pub fn to_lists(&self, rows: usize) -> Arc<Lists> {
        if let Self::List(lists) = self {
            return lists.clone();
        }
        let mut items = ColumnBuilder::default();
        let mut add = |row| match self.value(row) {
            Value::List(list) => {
                for item in list.iter() {
                    items.push(item.clone());
                }
                Slice::new(items.rows() - list.len(), items.rows())
            }
            _ => Slice::NULL,
        };
        let slices = match self {
            Self::Constant(_) => vec![add(0); rows],
            _ => (0..rows).map(add).collect(),
        };
        Arc::new(Lists { slices, items: items.finish() })
    }

    /// About how many bytes a copy of one row takes.
    pub fn row_bytes(&self, row: usize) -> usize {
        match self {
            Self::Constant(_) => 0,
            Self::Text(texts) => size_of::<Slice>() + texts.slices[row].length as usize,
            Self::Number(_) | Self::Float(_) => 8,
            Self::Bool(_) => 1,
            Self::List(lists) => {
                64 + lists.slices[row].range().map(|item| 64 + lists.items.row_bytes(item)).sum::<usize>()
            }
            Self::Values(values) => values[row].bytes(),
        }
    }

    /// About how many bytes a copy of all `rows` rows takes.
    pub fn bytes(&self, rows: usize) -> usize {
        match self {
            Self::Constant(_) => 0,
            Self::Text(texts) => size_of_val(&texts.slices[..]) + total_length(&texts.slices),
            Self::Number(_) | Self::Float(_) => 8 * rows,
            _ => (0..rows).map(|row| self.row_bytes(row)).sum(),
        }
    }
}

impl From<Texts> for Column {
    fn from(texts: Texts) -> Self {
        Self::Text(Arc::new(texts))
    }
}

impl From<Numbers> for Column {
    fn from(numbers: Numbers) -> Self {
        Self::Number(Arc::new(numbers))
    }
}

impl From<Lists> for Column {
    fn from(lists: Lists) -> Self {
        Self::List(Arc::new(lists))
    }
}
