//! Turns a typed closure, such as `|text: &str| text.len()`, into a loop over columns.
//!
//! The closure never sees null: a row with a null argument gives null.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::data::{
    Column, Faults, Number, Numbers, Pattern, Slice, TextBuilder, TextKind, Texts, Time, Value,
    value_or_fault, write_float, write_scaled, write_value,
};
use crate::error::{Error, Result};

/// The longest text that a function builds. Without a limit, `replace` in a loop would fill memory.
pub(super) const MAX_TEXT_BYTES: usize = 256 << 20;

/// The arguments that a closure can take: one typed value, or nested pairs of them.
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
    #[inline]
    fn read(columns: &[Column], row: usize) -> Option<Self> {
        columns[0].time(row)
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

/// A type that a closure can return. It knows how to build a column of its values.
pub(super) trait ResultType: Sized {
    fn column(results: impl Iterator<Item = Option<Self>>) -> Column;
}

impl ResultType for bool {
    #[inline]
    fn column(results: impl Iterator<Item = Option<Self>>) -> Column {
        Column::bools(results.collect())
    }
}

impl ResultType for i64 {
    #[inline]
    fn column(results: impl Iterator<Item = Option<Self>>) -> Column {
        Column::integers(results.map(|integer| integer.unwrap_or(Numbers::NULL)).collect())
    }
}

/// The closure must make sure that the float is finite.
impl ResultType for f64 {
    #[inline]
    fn column(results: impl Iterator<Item = Option<Self>>) -> Column {
        Column::Float(Arc::new(results.map(|float| float.map_or(f64::NAN, |float| float + 0.0)).collect()))
    }
}

impl ResultType for Number {
    fn column(results: impl Iterator<Item = Option<Self>>) -> Column {
        let numbers: Vec<_> = results.collect();
        match to_mantissas(&numbers, Number::to_scaled) {
            Some(numbers) => numbers.into(),
            None => {
                Column::from_values(numbers.iter().map(|number| number.map_or(Value::Null, Value::Number)))
            }
        }
    }
}

impl ResultType for Time {
    fn column(results: impl Iterator<Item = Option<Self>>) -> Column {
        let times: Vec<_> = results.collect();
        let Some(kind) = times.iter().flatten().next().map(|time| time.kind()) else { return Column::NULL };
        match to_mantissas(&times, |time| if time.kind() == kind { time.to_scaled() } else { None }) {
            Some(seconds) => Column::Time(Arc::new(seconds), kind),
            None => Column::from_values(times.iter().map(|time| time.map_or(Value::Null, Value::Time))),
        }
    }
}

/// Returns `None` if `to_scaled` gives no mantissa for some result, or if the mantissas do not fit one scale.
fn to_mantissas<T: Copy>(
    results: &[Option<T>],
    to_scaled: impl Fn(T) -> Option<(i64, u8)>,
) -> Option<Numbers> {
    let mut numbers = Numbers { mantissas: Vec::with_capacity(results.len()), scale: 0 };
    for result in results {
        match *result {
            Some(result) => {
                let (mantissa, scale) = to_scaled(result)?;
                numbers.push(mantissa, scale)?;
            }
            None => numbers.mantissas.push(Numbers::NULL),
        }
    }
    Some(numbers)
}

impl ResultType for Value {
    fn column(results: impl Iterator<Item = Option<Self>>) -> Column {
        Column::from_values(results.map(Option::unwrap_or_default))
    }
}

impl<T: ResultType> ResultType for Option<T> {
    #[inline]
    fn column(results: impl Iterator<Item = Option<Self>>) -> Column {
        T::column(results.map(Option::flatten))
    }
}

/// What a kernel works on: the argument columns of a call, and the list that its faults are added to.
pub(super) struct KernelCall<'a> {
    pub arguments: &'a [Column],
    pub rows: usize,
    pub faults: &'a mut Faults,
}

impl<'a> KernelCall<'a> {
    /// The loop for a function that cannot fail.
    #[inline]
    pub fn each<A: Arguments<'a>, O: ResultType>(self, mut function: impl FnMut(A) -> O) -> Column {
        self.try_each(|values| Ok(function(values)))
    }

    /// The loop for a function that can fail.
    #[inline]
    pub fn try_each<A: Arguments<'a>, O: ResultType>(
        self,
        mut function: impl FnMut(A) -> Result<O>,
    ) -> Column {
        let Self { arguments, rows, faults } = self;
        O::column((0..rows).map(|row| value_or_fault(function(A::read(arguments, row)?), row, faults)))
    }

    /// The loop for a function that writes new text.
    #[inline]
    pub fn write_each<A: Arguments<'a>>(self, mut write: impl FnMut(A, &mut String) -> Result<()>) -> Column {
        let arguments = self.arguments;
        self.write_rows(0, |row, text| Some(write(A::read(arguments, row)?, text)))
    }

    /// Builds a text column of what `write` writes for each row. If it returns `None`, the row is null.
    #[inline]
    pub fn write_rows(
        self,
        bytes_per_row: usize,
        mut write: impl FnMut(usize, &mut String) -> Option<Result<()>>,
    ) -> Column {
        let mut texts = TextBuilder::with_capacity(TextKind::Plain, self.rows, bytes_per_row * self.rows);
        let mut text = String::new();
        for row in 0..self.rows {
            text.clear();
            let written = write(row, &mut text).and_then(|outcome| value_or_fault(outcome, row, self.faults));
            texts.push(written.map(|()| text.as_str()));
        }
        texts.finish()
    }

    /// The loop for a function that gives a part of its first argument's text.
    #[inline]
    pub fn part_of_each<A: Arguments<'a>>(self, mut part: impl FnMut(A) -> Option<&'a str>) -> Column {
        let mut builder = SubstringBuilder::of(&self.arguments[0], self.rows, TextKind::Plain);
        for row in 0..self.rows {
            builder.push(A::read(self.arguments, row).and_then(&mut part));
        }
        builder.finish()
    }
}

/// Builds a column from parts of the texts of another column. If that has one buffer, nothing is copied.
pub(super) enum SubstringBuilder<'a> {
    Shared(&'a Texts, Vec<Slice>, TextKind),
    Copied(TextBuilder, usize),
}

impl<'a> SubstringBuilder<'a> {
    pub fn of(source: &'a Column, capacity: usize, kind: TextKind) -> Self {
        match source {
            Column::Text(texts) => Self::Shared(texts, Vec::with_capacity(capacity), kind),
            _ => Self::Copied(TextBuilder::new(kind), 0),
        }
    }

    /// The part must be a slice of the source's text, because its position is computed from its address.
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

    #[inline]
    pub fn extend<'t>(&mut self, parts: impl Iterator<Item = &'t str>) {
        for part in parts {
            self.push(Some(part));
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
            Self::Shared(texts, slices, kind) => texts.with_slices(slices, kind),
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
            Column::Float(floats) => write_float(&mut self.0, floats[row] + 0.0),
            Column::Constant(value) => write_value(&mut self.0, value),
            _ => write_value(&mut self.0, &column.value(row)),
        }
        str::from_utf8(&self.0).ok()
    }
}

/// Checks that an argument is an integer in a range. A range that ends at `i64::MAX` has no upper limit.
#[inline]
pub(super) fn integer_within(number: Number, range: RangeInclusive<i64>, what: &str) -> Result<i64> {
    let integer = number.to_integer().map(|integer| integer.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    integer.filter(|integer| range.contains(integer)).ok_or_else(|| {
        let end = if *range.end() == i64::MAX { "up".into() } else { format!("to {}", range.end()) };
        Error::new(format!("{what} must be a whole number from {} {end}, but is {number}", range.start()))
    })
}

/// Fails if a text of this many bytes would be longer than the limit.
#[inline]
pub(super) fn check_length(name: &str, bytes: usize) -> Result<()> {
    if bytes <= MAX_TEXT_BYTES {
        return Ok(());
    }
    Err(Error::new(format!("`{name}` would make a text of more than {} MiB", MAX_TEXT_BYTES >> 20))
        .with_help("keep the pieces as separate rows"))
}

/// Caches the last format or zone that was parsed, because it is nearly always the same in every row.
pub(super) struct LastParsed<'a, T>(pub Option<(&'a str, T)>);

impl<'a, T> LastParsed<'a, T> {
    #[inline]
    pub fn get(&mut self, text: &'a str, make: impl FnOnce(&'a str) -> Result<T>) -> Result<&T> {
        // A constant has the same address in every row, which saves comparing its bytes.
        self.0.take_if(|(last_text, _)| !std::ptr::eq(*last_text, text) && *last_text != text);
        let (_, parsed) = match &mut self.0 {
            Some(entry) => entry,
            empty => empty.insert((text, make(text)?)),
        };
        Ok(parsed)
    }
}
