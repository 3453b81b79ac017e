//! Reads a whole column of plain decimals, such as `42` and `-3.5`, eight bytes at a time.
//!
//! Anything else (`1e3`, 20 digits, `N/A`) makes it give up, and [`super::Number::parse`] decides.

use super::{Numbers, Texts};

const ONES: u64 = 0x0101_0101_0101_0101;

pub(super) fn parse_all(texts: &Texts) -> Option<Numbers> {
    let buffer = texts.buffer.as_bytes();
    let mut numbers = Numbers { mantissas: Vec::with_capacity(texts.slices.len()), scale: 0 };
    for slice in &texts.slices {
        let (start, length) = (slice.start as usize, slice.length as usize);
        let (mantissa, scale) = match buffer.get(start..start + 8).and_then(|bytes| bytes.first_chunk()) {
            Some(&word) if (1..=8).contains(&length) => parse_short(u64::from_le_bytes(word), length)?,
            _ if slice.is_null() => (Numbers::NULL, numbers.scale),
            _ => parse_long(&buffer[slice.range()])?,
        };
        if scale == numbers.scale {
            numbers.mantissas.push(mantissa);
        } else {
            numbers.push(mantissa, scale)?;
        }
    }
    Some(numbers)
}

/// Has no branch on the sign or the number of digits, which a processor could not predict.
#[inline]
fn parse_short(word: u64, length: usize) -> Option<(i64, u8)> {
    let negative = u64::from(word as u8 == b'-');
    let length = length as u64 - negative;
    // Turn digits into 0 to 9, and shift until the last is the top byte and only zeros lie below.
    let mut digits =
        ((word >> (8 * negative)) ^ (ONES * u64::from(b'0'))).checked_shl(64 - 8 * length as u32)?;
    let mut scale = 0;
    let others = (digits.wrapping_add(ONES * 0x76) | digits) & (ONES * 0x80);
    if others != 0 {
        let point = others.trailing_zeros() - 7;
        if others & (others - 1) != 0 || (digits >> point) as u8 != b'.' ^ b'0' || length == 1 {
            return None;
        }
        let before = (1 << point) - 1;
        digits = (digits & before) << 8 | digits & !before << 8;
        scale = 7 - point as u8 / 8;
    }
    // Join neighbours into pairs, the pairs into fours, and the fours into the number.
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let size = (fours.wrapping_mul(10_000) + (fours >> 32)) as u32;
    Some((i64::from(size) * (1 - 2 * negative as i64), scale))
}

fn parse_long(text: &[u8]) -> Option<(i64, u8)> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let point = digits.iter().position(|&byte| byte == b'.').unwrap_or(digits.len());
    let (whole, fraction) = (&digits[..point], digits.get(point + 1..).unwrap_or_default());
    if !(1..=18).contains(&(whole.len() + fraction.len())) {
        return None;
    }
    let add_digit = |size: i64, byte: &u8| byte.is_ascii_digit().then(|| size * 10 + i64::from(byte - b'0'));
    let size = whole.iter().chain(fraction).try_fold(0, add_digit)?;
    Some((if digits.len() < text.len() { -size } else { size }, fraction.len() as u8))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::data::{Number, Slice, TextKind};

    #[test]
    fn never_disagrees_with_the_general_reader() {
        let mut random = fastrand::Rng::with_seed(2);
        let letters: Vec<char> = "0123456789012345678901234567890..--e +/:é".chars().collect();
        let mut accepted = 0;
        for _ in 0..100_000 {
            let text: String =
                (0..random.usize(0..12)).map(|_| letters[random.usize(..letters.len())]).collect();
            let slices = vec![Slice::new(0, text.len())];
            let texts = Texts::new(Arc::new(format!("{text}.9-99999")), slices, TextKind::Auto);
            if let Some(numbers) = parse_all(&texts) {
                assert_eq!(numbers.get(0), Number::parse(&text).ok(), "{text}");
                accepted += 1;
            }
        }
        assert!(accepted > 20_000);
    }
}
