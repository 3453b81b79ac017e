//! Turns a typed closure, such as `|text: &str| text.len()`, into a loop over columns.
//!
//! The closure never sees null: a row with a null argument gives null.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::data::{
    Column, ColumnBuilder, Fault, Faults, Number, Numbers, Pattern, Slice, TextBuilder, TextKind, Texts,
    Time, Value, write_scaled, write_value,
};
use crate::error::{Error, Result};

/// The longest text that a function builds. Without a limit, `replace` in a loop would fill memory.
pub(super) const MAX_TEXT: usize = 256 << 20;

/// What a closure can take: one typed value, or a tuple of them.
pub(super) trait Arguments<'a>: Sized {
    fn read(columns: &'a [Column], row: usize) -> Option<Self>;
}

impl<'a> Arguments<'a> for &'a str {
    #[inline]
    fn read(columns: &'a [Column], row: usize) -> Option<Self> {
        columns[0].text(row)
    }
}

impl Arguments<'_> for Number {
    #[inline]
    fn read(columns: &[Column], row: usize) -> Option<Self> {
        match &columns[0] {
            Column::Number(numbers) => numbers.get(row),
            Column::Constant(value) => value.as_number(),
            other => other.value(row).as_number(),
        }
    }
}

impl Arguments<'_> for f64 {
    #[inline]
    fn read(columns: &[Column], row: usize) -> Option<Self> {
        match &columns[0] {
            Column::Float(floats) => Some(floats[row]).filter(|float| !float.is_nan()),
            other => other.value(row).as_float(),
        }
    }
}

impl Arguments<'_> for Time {
    fn read(columns: &[Column], row: usize) -> Option<Self> {
        if let Value::Time(time) = columns[0].value(row) { Some(time) } else { None }
    }
}

impl<'a> Arguments<'a> for &'a Pattern {
    #[inline]
    fn read(columns: &'a [Column], row: usize) -> Option<Self> {
        match &columns[0] {
            Column::Constant(Value::Regex(regex)) => Some(regex),
            Column::Values(values) if let Value::Regex(regex) = &values[row] => Some(regex),
            _ => None,
        }
    }
}

impl Arguments<'_> for Value {
    #[inline]
    fn read(columns: &[Column], row: usize) -> Option<Self> {
        Some(columns[0].value(row)).filter(|value| !value.is_null())
    }
}

impl<'a, First: Arguments<'a>, Rest: Arguments<'a>> Arguments<'a> for (First, Rest) {
    #[inline]
    fn read(columns: &'a [Column], row: usize) -> Option<Self> {
        Some((First::read(columns, row)?, Rest::read(&columns[1..], row)?))
    }
}

/// What a closure can return, and how a column of it is built.
pub(super) trait Output: Sized {
    fn column(outputs: impl Iterator<Item = Option<Self>>) -> Column;
}

impl Output for bool {
    #[inline]
    fn column(outputs: impl Iterator<Item = Option<Self>>) -> Column {
        let flags: Vec<_> = outputs.collect();
        if flags.contains(&None) {
            Column::from_values(flags.into_iter().map(|flag| flag.map_or(Value::Null, Value::Bool)))
        } else {
            Column::Bool(Arc::new(flags.into_iter().map(|flag| flag == Some(true)).collect()))
        }
    }
}

impl Output for i64 {
    #[inline]
    fn column(outputs: impl Iterator<Item = Option<Self>>) -> Column {
        Column::integers(outputs.map(|whole| whole.unwrap_or(Numbers::NULL)).collect())
    }
}

/// The closure sees to it that the float is finite.
impl Output for f64 {
    #[inline]
    fn column(outputs: impl Iterator<Item = Option<Self>>) -> Column {
        Column::Float(Arc::new(outputs.map(|float| float.map_or(f64::NAN, |float| float + 0.0)).collect()))
    }
}

impl Output for Number {
    fn column(outputs: impl Iterator<Item = Option<Self>>) -> Column {
        Column::from_values(outputs.map(|number| number.map_or(Value::Null, Value::Number)))
    }
}

impl Output for Time {
    fn column(outputs: impl Iterator<Item = Option<Self>>) -> Column {
        Column::from_values(outputs.map(|time| time.map_or(Value::Null, Value::Time)))
    }
}

impl Output for Value {
    fn column(outputs: impl Iterator<Item = Option<Self>>) -> Column {
        Column::from_values(outputs.map(Option::unwrap_or_default))
    }
}

impl<T: Output> Output for Option<T> {
    #[inline]
    fn column(outputs: impl Iterator<Item = Option<Self>>) -> Column {
        T::column(outputs.map(Option::flatten))
    }
}

/// Runs a kernel on a single row if all rows are the same.
#[inline]
pub(super) fn once_if_constant(
    arguments: &[Column],
    rows: usize,
    faults: &mut Faults,
    kernel: impl FnOnce(usize, &mut Faults) -> Column,
) -> Column {
    let constant = rows > 1 && arguments.iter().all(|argument| matches!(argument, Column::Constant(_)));
    let earlier = faults.len();
    let column = kernel(if constant { 1 } else { rows }, faults);
    if !constant {
        return column;
    }
    if let Some(error) = faults.get(earlier).map(|fault| fault.error.clone()) {
        faults.extend((1..rows).map(|row| Fault::new(row, error.clone())));
    }
    Column::Constant(column.value(0))
}

/// Notes a row's error, if it has one.
#[inline]
pub(super) fn noting<T>(outcome: Result<T>, row: usize, faults: &mut Faults) -> Option<T> {
    outcome.map_err(|error| faults.push(Fault::new(row, error))).ok()
}

/// The loop for a function that cannot fail.
#[inline]
pub(super) fn each<'a, A: Arguments<'a>, O: Output>(
    arguments: &'a [Column],
    rows: usize,
    mut function: impl FnMut(A) -> O,
) -> Column {
    try_each(arguments, rows, &mut Faults::new(), |values| Ok(function(values)))
}

/// The loop for a function that can fail.
#[inline]
pub(super) fn try_each<'a, A: Arguments<'a>, O: Output>(
    arguments: &'a [Column],
    rows: usize,
    faults: &mut Faults,
    mut function: impl FnMut(A) -> Result<O>,
) -> Column {
    once_if_constant(arguments, rows, faults, |rows, faults| {
        O::column((0..rows).map(|row| noting(function(A::read(arguments, row)?), row, faults)))
    })
}

/// The loop for a function that writes new text.
#[inline]
pub(super) fn write_each<'a, A: Arguments<'a>>(
    arguments: &'a [Column],
    rows: usize,
    faults: &mut Faults,
    mut write: impl FnMut(A, &mut String) -> Result<()>,
) -> Column {
    once_if_constant(arguments, rows, faults, |rows, faults| {
        let (mut texts, mut text) = (TextBuilder::with_capacity(TextKind::Plain, rows, 0), String::new());
        for row in 0..rows {
            text.clear();
            let written =
                A::read(arguments, row).and_then(|values| noting(write(values, &mut text), row, faults));
            texts.push(written.map(|()| text.as_str()));
        }
        texts.finish()
    })
}

/// The loop for a function that gives a part of its first argument's text.
#[inline]
pub(super) fn part_of_each<'a, A: Arguments<'a>>(
    arguments: &'a [Column],
    rows: usize,
    mut part: impl FnMut(A) -> Option<&'a str>,
) -> Column {
    once_if_constant(arguments, rows, &mut Faults::new(), |rows, _| {
        let mut parts = Parts::of(&arguments[0], rows, TextKind::Plain);
        (0..rows).for_each(|row| parts.push(A::read(arguments, row).and_then(&mut part)));
        parts.finish()
    })
}

/// Builds a column from parts of another's texts, without copying them if it has one buffer.
pub(super) enum Parts<'a> {
    Shared(&'a Texts, Vec<Slice>, TextKind),
    Copied(TextBuilder, usize),
}

impl<'a> Parts<'a> {
    pub fn of(source: &'a Column, capacity: usize, kind: TextKind) -> Self {
        match source {
            Column::Text(texts) => Self::Shared(texts, Vec::with_capacity(capacity), kind),
            _ => Self::Copied(TextBuilder::new(kind), 0),
        }
    }

    /// The part must be borrowed from the source, since its address tells where it lies.
    #[inline]
    pub fn push(&mut self, part: Option<&str>) {
        match self {
            Self::Shared(texts, slices, _) => slices.push(part.map_or(Slice::NULL, |part| {
                let start = part.as_ptr().addr() - texts.buffer.as_ptr().addr();
                Slice::new(start, start + part.len())
            })),
            Self::Copied(texts, count) => {
                texts.push(part);
                *count += 1;
            }
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Shared(_, slices, _) => slices.len(),
            Self::Copied(_, count) => *count,
        }
    }

    pub fn finish(self) -> Column {
        match self {
            Self::Shared(texts, slices, kind) => texts.resliced(slices, kind),
            Self::Copied(texts, _) => texts.finish(),
        }
    }
}

/// Gives any row's printed text, reusing one buffer for the rows that are not text already.
#[derive(Default)]
pub(super) struct Printer(Vec<u8>);

impl Printer {
    #[inline]
    pub fn print<'a>(&'a mut self, column: &'a Column, row: usize) -> Option<&'a str> {
        column.text(row).or_else(|| self.write(column, row))
    }

    fn write(&mut self, column: &Column, row: usize) -> Option<&str> {
        self.0.clear();
        match column {
            _ if column.is_null(row) => return None,
            Column::Number(numbers) => write_scaled(&mut self.0, numbers.mantissas[row], numbers.scale),
            _ => write_value(&mut self.0, &column.value(row)),
        }
        str::from_utf8(&self.0).ok()
    }
}

/// Copies some rows of a column, so that keeping them does not keep a whole buffer alive.
pub(super) fn copy(column: &Column, rows: impl ExactSizeIterator<Item = usize> + Clone) -> Column {
    let mut builder = ColumnBuilder::default();
    builder.extend(column, rows);
    builder.finish()
}

/// An argument that must be a whole number in a range, which is open if it ends at `i64::MAX`.
#[inline]
pub(super) fn integer_within(number: Number, range: RangeInclusive<i64>, what: &str) -> Result<i64> {
    let whole = number.to_integer().map(|whole| whole.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    whole.filter(|whole| range.contains(whole)).ok_or_else(|| {
        let end = if *range.end() == i64::MAX { "up".into() } else { format!("to {}", range.end()) };
        Error::new(format!("{what} must be a whole number from {} {end}, but is {number}", range.start()))
    })
}

/// Refuses to build a text of this many bytes if that is past the limit.
#[inline]
pub(super) fn check_length(name: &str, bytes: usize) -> Result<()> {
    if bytes <= MAX_TEXT {
        return Ok(());
    }
    Err(Error::new(format!("`{name}` would make a text of more than {} MiB", MAX_TEXT >> 20))
        .with_help("keep the pieces as rows of their own"))
}
