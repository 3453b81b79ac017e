//! Reads the text of an `auto` as a number, a time or a bool, but only if it cannot be a code such as `007`.

use wide::u8x16;

use crate::data::search::window;
use crate::data::{Number, Slice, Texts, Time, iso};

/// A number with no zeros in front and no spaces, such as `7`, `-0.50`, `.5` or `1.5e-7`.
pub struct PlainNumber<'a> {
    text: &'a str,
    pub integer_part: &'a str,
    /// The digits after the point.
    pub fraction: &'a str,
    /// The exponent with its sign. It is empty if the number has none.
    pub exponent: &'a str,
}

impl<'a> PlainNumber<'a> {
    /// A float holds any number of this many digits.
    const FLOAT_DIGITS: usize = 15;

    #[inline]
    pub fn read(text: &'a str) -> Option<Self> {
        let digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (integer_part, rest) = digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, rest) = match rest.strip_prefix('.').map(digits) {
            Some(("", _)) => return None,
            Some(parts) => parts,
            None => ("", rest),
        };
        if integer_part.len() > 1 && integer_part.starts_with('0')
            || integer_part.is_empty() && fraction.is_empty()
        {
            return None;
        }
        // `+1.5` is a change, but `+4930123` is a telephone number.
        if text.starts_with('+') && fraction.is_empty() {
            return None;
        }
        let exponent = if rest.is_empty() { rest } else { rest.strip_prefix(['e', 'E'])? };
        if !rest.is_empty() && exponent.parse::<i16>().is_err() {
            return None;
        }
        Some(Self { text, integer_part, fraction, exponent })
    }

    /// Whether it is like `12E3`. Programs write an exponent with a sign, or after a fraction.
    pub fn looks_like_code(&self) -> bool {
        self.fraction.is_empty() && self.exponent.starts_with(|first: char| first.is_ascii_digit())
    }

    pub fn is_integer(&self) -> bool {
        self.fraction.is_empty() && self.exponent.is_empty()
    }

    /// Whether it surely fits a float, a number and 64 bits.
    #[inline]
    pub fn is_short(&self) -> bool {
        self.exponent.is_empty() && self.integer_part.len() + self.fraction.len() <= Self::FLOAT_DIGITS
    }

    /// The float that prints as this number, if there is one.
    pub fn to_float(&self) -> Option<f64> {
        let float: f64 = self.text.parse().ok()?;
        let is_exact = self.is_short() || float.is_finite() && self.has_digits_of(&format!("{float:e}"));
        is_exact.then_some(float + 0.0)
    }

    /// The number, unless it would be rounded.
    pub fn to_number(&self) -> Option<Number> {
        let number = Number::parse(self.text).ok()?;
        (self.is_short() || self.has_digits_of(&number.to_string())).then_some(number)
    }

    /// Whether another number has the same significant digits. If it is near this one, it is then equal to it.
    fn has_digits_of(&self, other: &str) -> bool {
        let significant = |text: &str| {
            let digits = text.split(['e', 'E']).next().unwrap_or_default().replace(['-', '+', '.'], "");
            digits.trim_matches('0').to_owned()
        };
        significant(self.text) == significant(other)
    }
}

/// The numbers of digits before and after the point. The zero of `0.5` is not counted.
#[derive(Clone, Copy)]
pub struct Digits {
    pub integer: usize,
    pub fraction: usize,
}

/// Tests all bytes at once for the usual kind of [`PlainNumber`], such as `7` or `-0.50`. It has at most 15
/// bytes, a digit before any point, and no exponent, so it is a JSON number too.
#[inline(always)]
pub fn short_number(texts: &Texts, slice: Slice) -> Option<Digits> {
    let length = slice.length as usize;
    if !(1..=PlainNumber::FLOAT_DIGITS).contains(&length) {
        return None;
    }
    let bytes = window::<16>(texts.buffer.as_bytes(), slice.start as usize);
    let lane = u8x16::from_array(bytes);
    let digits = lane.max(u8x16::splat(b'0')).min(u8x16::splat(b'9')).simd_eq(lane).to_bitmask();
    let points = lane.simd_eq(u8x16::splat(b'.')).to_bitmask();
    let zeros = lane.simd_eq(u8x16::splat(b'0')).to_bitmask();
    let sign = usize::from(bytes[0] == b'-');
    let others = !digits & ((1 << length) - 1) & !(sign as u32);
    let point = (others | 1 << length).trailing_zeros() as usize;
    let leading_zero = (zeros >> sign & 1) as usize;
    let is_valid = (others & others.wrapping_sub(1) == 0)
        & (others & !points == 0)
        & (point > sign)
        & (point + 1 != length)
        & ((leading_zero == 0) | (point == sign + 1));
    if !is_valid {
        return None;
    }
    Some(Digits { integer: point - sign - leading_zero, fraction: length.saturating_sub(point + 1) })
}

/// The date or time that a text is in ISO form.
#[inline]
pub fn time(text: &str) -> Option<Time> {
    // A leap second would be stored as the second before it.
    if let Some([b':', b'6', b'0', ..]) = text.as_bytes().get("2016-12-31T23:59".len()..) {
        return None;
    }
    Time::from_iso(iso::read(text)?).ok()
}

#[inline]
pub fn bool(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}
