//! Writes the digits of a number in fixed or scientific notation. All rounding is done on decimal digits, so that
//! it agrees with `round`.

use std::fmt::Write;

use crate::data::{Number, write_float};

/// A number without its sign: `0.DIGITS * 10^point`.
#[derive(Default)]
pub struct Decimal {
    /// ASCII digits. Neither the first nor the last is 0, so zero has none.
    digits: Vec<u8>,
    point: i32,
}

impl Decimal {
    pub fn set_number(&mut self, number: Number) {
        self.digits.clear();
        self.digits
            .extend_from_slice(itoa::Buffer::new().format(number.mantissa().unsigned_abs()).as_bytes());
        self.point = self.digits.len() as i32 - number.scale() as i32;
        self.trim();
    }

    /// Takes the digits that the float prints as.
    pub fn set_float(&mut self, float: f64) {
        self.digits.clear();
        write_float(&mut self.digits, float.abs());
        let mut exponent = 0;
        if let Some(mark) = self.digits.iter().position(|&byte| byte == b'e') {
            exponent = String::from_utf8_lossy(&self.digits[mark + 1..]).parse().unwrap_or(0);
            self.digits.truncate(mark);
        }
        self.point = self.digits.iter().take_while(|&&byte| byte != b'.').count() as i32 + exponent;
        self.digits.retain(|&byte| byte != b'.');
        self.trim();
    }

    fn trim(&mut self) {
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        let zeros = self.digits.iter().take_while(|&&digit| digit == b'0').count();
        self.digits.drain(..zeros);
        self.point = if self.is_zero() { 1 } else { self.point - zeros as i32 };
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    pub fn multiply_by_100(&mut self) {
        self.point += 2;
        self.trim();
    }

    /// Keeps this many digits. A half is rounded up.
    fn round(&mut self, kept: i32) {
        let rounds_up = self.digit(kept) >= '5';
        self.digits.truncate(kept.max(0) as usize);
        if rounds_up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            if let Some(last) = self.digits.last_mut() {
                *last += 1;
            } else {
                self.digits.push(b'1');
                self.point += 1;
            }
        }
        self.trim();
    }

    /// There are endless zeros on both sides of the digits.
    fn digit(&self, position: i32) -> char {
        usize::try_from(position)
            .ok()
            .and_then(|position| self.digits.get(position))
            .map_or('0', |&digit| digit.into())
    }

    /// Writes the digits with a point after `point` of them. `keeps_point` writes it even if `places` is 0.
    fn write_digits(&self, point: i32, places: i32, keeps_point: bool, output: &mut String) {
        output.extend(((point - 1).min(0)..point).map(|position| self.digit(position)));
        if places > 0 || keeps_point {
            output.push('.');
        }
        output.extend((point..point + places).map(|position| self.digit(position)));
    }

    pub fn write_fixed(&mut self, places: i32, keeps_point: bool, output: &mut String) {
        self.round(self.point + places);
        self.write_digits(self.point, places, keeps_point, output);
    }

    pub fn write_scientific(&mut self, places: i32, keeps_point: bool, output: &mut String) {
        self.round(1 + places);
        self.write_digits(1, places, keeps_point, output);
        let _ = write!(output, "e{:+03}", self.point - 1);
    }

    /// Writes `precision` significant digits, in fixed notation unless the number is very small or needs more
    /// digits than that. Fixed notation has at least `min_places`. Only `keeps_zeros` writes zeros at the end.
    pub fn write_general(&mut self, precision: i32, min_places: i32, keeps_zeros: bool, output: &mut String) {
        self.round(precision);
        let shown = if keeps_zeros { precision } else { self.digits.len().max(1) as i32 };
        if (-3..=precision - min_places).contains(&self.point) {
            self.write_fixed((shown - self.point).max(min_places), keeps_zeros, output);
        } else {
            self.write_scientific(shown - 1, keeps_zeros, output);
        }
    }
}
