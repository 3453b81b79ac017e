//! `median` and `percentile` over a moving frame of codes.

use super::indexed_halves::IndexedHalves;
use crate::data::{Column, Faults, Number, Numbers, Value, value_or_fault};
use crate::error::Error;
use crate::functions::adapter::Arguments;
use crate::functions::aggregates::moving::coded::CodedMethod;
use crate::functions::aggregates::moving::codes::{Codes, Form, NO_CODE, SpelledCode};
use crate::functions::aggregates::quantile::interpolate;

#[derive(Default)]
pub(in crate::functions::aggregates) struct CodedQuantile {
    /// The mantissa and the scale of the fraction that all rows have. `median` has none.
    given_fraction: Option<(i64, u8)>,
    is_percentile: bool,
    /// The position in the last frame. Most frames are full, so they have the same.
    position: Position,
}

#[derive(Default)]
struct Position {
    value_count: usize,
    /// The index of the lower neighbour in the sorted values.
    index: usize,
    /// The weight of the higher neighbour, as a mantissa with the scale of the fraction.
    weight: i64,
}

impl CodedQuantile {
    pub fn new(is_percentile: bool) -> Self {
        Self { is_percentile, ..Self::default() }
    }

    fn fraction(&self) -> (i64, u8) {
        self.given_fraction.unwrap_or((5, 1))
    }

    /// Returns `None` if a result does not fit in 64 bits.
    fn interpolate_numbers(&self, picked: &[([i64; 2], i64)], scale: u8) -> Option<Numbers> {
        // If no row is between two values, the results need no more digits.
        let more_digits = if picked.iter().all(|&(_, weight)| weight == 0) { 0 } else { self.fraction().1 };
        let unit = Numbers::unit(more_digits);
        let between = |&([low, high], weight): &([i64; 2], i64)| match low {
            NO_CODE => Some(NO_CODE),
            _ => low
                .checked_mul(unit - weight)?
                .checked_add(high.checked_mul(weight)?)
                .filter(|&mantissa| mantissa != NO_CODE),
        };
        let scale = Some(scale + more_digits).filter(|&scale| scale <= Numbers::MAX_SCALE)?;
        Some(Numbers { mantissas: picked.iter().map(between).collect::<Option<_>>()?, scale })
    }
}

impl CodedMethod for CodedQuantile {
    type State = IndexedHalves;
    /// The two values next to the wanted position, and the weight of the higher.
    type Picked = ([i64; 2], i64);

    /// The general method gives the errors for fractions that differ or are out of range.
    fn accepts(&mut self, fractions: &[Column], rows: usize) -> bool {
        let Some(column) = fractions.first() else { return true };
        let rows = if matches!(column, Column::Constant(_)) { rows.min(1) } else { rows };
        (0..rows).all(|row| {
            Number::read(fractions, row)
                .filter(|fraction| (Number::ZERO..=1.into()).contains(fraction))
                .and_then(Number::to_scaled)
                .filter(|&(_, scale)| scale <= Numbers::MAX_SCALE)
                .is_some_and(|fraction| *self.given_fraction.get_or_insert(fraction) == fraction)
        })
    }

    fn other_arguments(&self) -> Vec<Column> {
        let (mantissa, scale) = self.fraction();
        let fraction = Column::Constant(Value::Number(Number::from_scaled(mantissa, scale)));
        if self.is_percentile { vec![fraction] } else { Vec::new() }
    }

    #[inline]
    fn enter(&self, halves: &mut IndexedHalves, codes: &Codes, row: usize) {
        halves.push(codes.codes[row]);
    }

    #[inline]
    fn leave(&self, halves: &mut IndexedHalves) {
        halves.remove_oldest();
    }

    #[inline]
    fn pick(&mut self, halves: &mut IndexedHalves) -> Self::Picked {
        let value_count = halves.value_count();
        if value_count == 0 {
            return ([NO_CODE; 2], 0);
        }
        if value_count != self.position.value_count {
            let (mantissa, scale) = self.fraction();
            let (position, unit) =
                (mantissa as u128 * (value_count as u128 - 1), Numbers::unit(scale) as u128);
            self.position =
                Position { value_count, index: (position / unit) as usize, weight: (position % unit) as i64 };
        }
        (halves.neighbours(self.position.index), self.position.weight)
    }

    fn results(&self, picked: Vec<Self::Picked>, form: Form, faults: &mut Faults) -> Column {
        if let Form::Number(scale) = form
            && let Some(numbers) = self.interpolate_numbers(&picked, scale)
        {
            return numbers.into();
        }
        Column::from_values(picked.into_iter().enumerate().map(|(row, (neighbours, weight))| {
            let weight = Number::from_scaled(weight, self.fraction().1);
            let result = interpolate(neighbours.map(|code| form.value(code)), weight);
            value_or_fault(result.map_err(Error::from), row, faults).unwrap_or_default()
        }))
    }

    fn rows(halves: IndexedHalves) -> Vec<SpelledCode> {
        halves.codes().map(SpelledCode::unspelled).collect()
    }

    fn heap_bytes(halves: &IndexedHalves) -> usize {
        halves.heap_bytes()
    }
}
