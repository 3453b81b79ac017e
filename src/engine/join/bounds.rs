//! Turns an inequality between values of any type into one between integers: `code <= limit`.
//!
//! Each right bound gets a *code*, and each left bound a *limit*. The order is that of `<` in a `where`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::OnceLock;

use crate::data::order::{ParsedText, Rank};
use crate::data::sort::signed_float_code;
use crate::data::{Column, Numbers};
use crate::jobs::BoundTest;
use crate::plan::Inequality;
use crate::syntax::tree::Operator;

/// The code of a null, and the limit that is below every other code.
pub const NO_CODE: i64 = Numbers::NULL;

/// The right bounds of one inequality.
pub struct Bounds {
    test: BoundTest,
    column: Column,
    /// For each row, an integer with the order of its value: the value itself, or else its rank.
    integers: Vec<i64>,
    /// What the integers stand for, and their scale. It is `None` if they are ranks.
    form: Option<(Quantity, u8)>,
    /// A row for each different value, in order. Left bounds that do not have the same form are searched here.
    distinct: OnceLock<Vec<Cell>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Number,
    Time,
    Float,
}

/// A row of a column, and what its text means.
#[derive(Clone, Copy)]
struct Cell {
    row: u32,
    parsed: ParsedText,
}

impl Bounds {
    pub fn new(test: BoundTest, column: Column, rows: usize) -> Self {
        let distinct = OnceLock::new();
        if let Some((quantity, scale, integers)) = as_integers(&column, test) {
            let integers = integers.into_owned();
            return Self { test, column, integers, form: Some((quantity, scale)), distinct };
        }
        let mut integers = vec![NO_CODE; rows];
        let cells = sort_distinct(&column, rows, test, |row, rank| integers[row] = rank as i64);
        Self { test, column, integers, form: None, distinct: cells.into() }
    }

    #[inline]
    pub fn code(&self, row: u32) -> i64 {
        let integer = self.integers[row as usize];
        // The negation of `NO_CODE` wraps around to itself.
        if Inequality::wants_small_right(self.test.operator) { integer } else { integer.wrapping_neg() }
    }

    /// For each left bound, the largest code for which the inequality holds.
    pub fn limits(&self, left: &Column, rows: usize) -> Vec<i64> {
        let (scale, left_scale, integers) = match (self.form, as_integers(left, self.test)) {
            (Some((quantity, scale)), Some((other, left_scale, integers))) if quantity == other => {
                (scale, left_scale, integers)
            }
            _ => return (0..rows).map(|row| self.limit_by_search(left, row)).collect(),
        };
        let factor = Numbers::unit(scale.abs_diff(left_scale));
        let limit = |&integer: &i64| match integer {
            NO_CODE => NO_CODE,
            _ if left_scale <= scale => self.limit(i128::from(integer) * i128::from(factor), true),
            _ => self.limit(integer.div_euclid(factor).into(), integer % factor == 0),
        };
        integers.iter().map(limit).collect()
    }

    fn limit_by_search(&self, left: &Column, row: usize) -> i64 {
        let Some(cell) = Cell::new(left, row, self.test) else { return NO_CODE };
        let distinct = self
            .distinct
            .get_or_init(|| sort_distinct(&self.column, self.integers.len(), self.test, |_, _| {}));
        let integer = |position: usize| self.integers[distinct[position].row as usize].into();
        match distinct.binary_search_by(|right| right.compare(&self.column, cell, left)) {
            Ok(position) => self.limit(integer(position), true),
            Err(position) => self.limit(position.checked_sub(1).map_or(NO_CODE.into(), integer), false),
        }
    }

    /// The limit of a left bound that is equal to the value of `floor`, or between that and the next right value.
    #[inline]
    fn limit(&self, floor: i128, is_equal: bool) -> i64 {
        let limit = match self.test.operator {
            Operator::GreaterOrEqual => floor,
            Operator::Greater => floor - i128::from(is_equal),
            Operator::LessOrEqual => -(floor + i128::from(!is_equal)),
            _ => -(floor + 1),
        };
        limit.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

/// The column as integers with one scale, if it has only numbers, only times or only floats.
fn as_integers(column: &Column, test: BoundTest) -> Option<(Quantity, u8, Cow<'_, [i64]>)> {
    let (quantity, numbers) = match column {
        Column::Number(numbers) => (Quantity::Number, numbers),
        Column::Time(seconds, _) => (Quantity::Time, seconds),
        Column::Text(texts) if test.has_auto && texts.kind.is_auto() => match texts.numbers() {
            Some(numbers) => (Quantity::Number, numbers),
            None => return as_integers(texts.times()?, test),
        },
        Column::Float(floats) => {
            return Some((Quantity::Float, 0, floats.iter().copied().map(signed_float_code).collect()));
        }
        _ => return None,
    };
    Some((quantity, numbers.scale, numbers.mantissas[..].into()))
}

/// Gives a cell for each different value, in order, and calls `set_rank` for each row that is not null.
fn sort_distinct(
    column: &Column,
    rows: usize,
    test: BoundTest,
    mut set_rank: impl FnMut(usize, usize),
) -> Vec<Cell> {
    let mut cells: Vec<_> = (0..rows).filter_map(|row| Cell::new(column, row, test)).collect();
    cells.sort_unstable_by(|first, second| first.compare(column, *second, column));
    let mut count = 0;
    for position in 0..cells.len() {
        let cell = cells[position];
        if count == 0 || cells[count - 1].compare(column, cell, column).is_ne() {
            cells[count] = cell;
            count += 1;
        }
        set_rank(cell.row as usize, count - 1);
    }
    cells.truncate(count);
    cells
}

impl Cell {
    /// Returns `None` for null.
    fn new(column: &Column, row: usize, test: BoundTest) -> Option<Self> {
        let parsed = match column.text(row) {
            Some(text) if test.has_auto => ParsedText::of(text),
            None if column.is_null(row) => return None,
            _ => ParsedText::Text,
        };
        Some(Self { row: row as u32, parsed })
    }

    fn compare(self, column: &Column, other: Self, other_column: &Column) -> Ordering {
        let (row, other_row) = (self.row as usize, other.row as usize);
        match (column.text(row), other_column.text(other_row)) {
            (Some(text), Some(other_text)) => {
                Rank { parsed: self.parsed, text }.cmp(&Rank { parsed: other.parsed, text: other_text })
            }
            _ => column.value(row).cmp(&other_column.value(other_row)),
        }
    }
}
