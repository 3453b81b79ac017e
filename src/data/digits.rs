//! Reads a whole column of plain decimals, such as `42` and `-3.5`, eight bytes at a time.
//!
//! If a row is anything else (`1e3`, 20 digits, `N/A`), the caller must use [`super::Number::parse`].

use std::ops::Range;

use multiversion::multiversion;

use super::search::window;
use super::{Numbers, Texts};

const ONES: u64 = 0x0101_0101_0101_0101;
const ZEROS: u64 = ONES * b'0' as u64;

pub(super) fn parse_all(texts: &Texts) -> Option<Numbers> {
    parse_same_layout(texts).or_else(|| parse_each(texts))
}

/// Reads the usual kind of column: each number has at most eight bytes, and all have the
/// same number of decimals. Every row takes the same steps, so the compiler can use SIMD instructions.
#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1+bmi2",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"
))]
fn parse_same_layout(texts: &Texts) -> Option<Numbers> {
    let last =
        (0..texts.slices.len()).rev().find_map(|row| texts.bytes(row)).filter(|last| last.len() <= 8)?;
    let scale = last.iter().rev().position(|&byte| byte == b'.').unwrap_or(0);
    let buffer = texts.buffer.as_bytes();
    let mut mantissas = vec![0; texts.slices.len()];
    for (word, slice) in mantissas.iter_mut().zip(&texts.slices) {
        *word = i64::from_le_bytes(window(buffer, if slice.is_null() { 0 } else { slice.start as usize }));
    }
    // Without a point, `point` and `before` are 0 and `after` is every bit.
    let point = if scale > 0 { 0xFF << (56 - 8 * scale) } else { 0u64 };
    let before = (point & point.wrapping_neg()).saturating_sub(1);
    let after = !(before | point);
    let mut wrong = 0;
    for (mantissa, slice) in mantissas.iter_mut().zip(&texts.slices) {
        let negative = u64::from(*mantissa as u8 == b'-');
        let length = u64::from(slice.length).wrapping_sub(negative);
        let digits = ((*mantissa as u64 >> (8 * negative)) ^ ZEROS) << (length.wrapping_mul(56) % 64);
        let digits = digits ^ (point & (ONES * u64::from(b'.' ^ b'0')));
        let wrong_bits = non_digits(digits)
            | digits & point
            | (length.wrapping_sub(1) | u64::from(slice.length).wrapping_sub(1)) >> 3;
        let number = with_sign(join_digits((digits & before) << 8 | digits & after), negative);
        wrong |= if slice.is_null() { 0 } else { wrong_bits };
        *mantissa = if slice.is_null() { Numbers::NULL } else { number };
    }
    if wrong == 0 { Some(Numbers { mantissas, scale: scale as u8 }) } else { None }
}

/// Takes bytes from which `0` has been subtracted, and sets the top bit of each byte that was not a digit.
#[inline(always)]
fn non_digits(digits: u64) -> u64 {
    (digits.wrapping_add(ONES * 0x76) | digits) & (ONES * 0x80)
}

/// Joins neighbouring digits into pairs, the pairs into fours, and the fours into the number.
#[inline(always)]
fn join_digits(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100).wrapping_add(pairs >> 16);
    (fours & 0xffff) * 10_000 + (fours >> 32 & 0xffff)
}

#[inline(always)]
fn with_sign(magnitude: u64, negative: u64) -> i64 {
    (magnitude ^ negative.wrapping_neg()).wrapping_add(negative) as i64
}

fn parse_each(texts: &Texts) -> Option<Numbers> {
    let buffer = texts.buffer.as_bytes();
    let mut numbers = Numbers { mantissas: Vec::with_capacity(texts.slices.len()), scale: 0 };
    for slice in &texts.slices {
        if slice.is_null() {
            numbers.mantissas.push(Numbers::NULL);
        } else {
            let (mantissa, scale) = parse_one(buffer, slice.range())?;
            numbers.push(mantissa, scale)?;
        }
    }
    Some(numbers)
}

/// The mantissa and the scale of the plain decimal in this range of a buffer.
#[inline(always)]
fn parse_one(buffer: &[u8], range: Range<usize>) -> Option<(i64, u8)> {
    // There is no branch on the sign, which a processor could not predict.
    let negative = buffer.get(range.start) == Some(&b'-');
    let start = range.start + usize::from(negative);
    let word = |start| u64::from_le_bytes(window(buffer, start));
    let (magnitude, scale) = match range.end.checked_sub(start)? {
        length @ 1..=8 => match parse_word(word(start), length)? {
            (_, Some(_)) if length == 1 => return None,
            (magnitude, scale) => (magnitude, scale.unwrap_or(0)),
        },
        length @ 9..=16 => {
            match (parse_word(word(start), length - 8)?, parse_word(word(range.end - 8), 8)?) {
                ((high, None), (low, Some(scale))) => (high * 10_000_000 + low, scale),
                ((high, scale), (low, None)) => {
                    (high * 100_000_000 + low, scale.map_or(0, |scale| scale + 8))
                }
                _ => return None,
            }
        }
        _ => {
            let (mantissa, scale) = parse_long(buffer, range)?;
            return Some((mantissa.try_into().ok()?, scale));
        }
    };
    Some((with_sign(magnitude, negative.into()), scale))
}

/// Reads the first one to eight bytes of a word. Returns their digits as an integer and, if they have a point,
/// the number of digits after it.
#[inline(always)]
fn parse_word(word: u64, length: usize) -> Option<(u64, Option<u8>)> {
    // Turn digits into 0 to 9, and shift until the last is the top byte and only zeros lie below.
    let digits = (word ^ ZEROS) << (64 - 8 * length);
    let others = non_digits(digits);
    if others == 0 {
        return Some((join_digits(digits), None));
    }
    let point = others.trailing_zeros() - 7;
    if others & (others - 1) != 0 || (digits >> point) as u8 != b'.' ^ b'0' {
        return None;
    }
    let before = (1 << point) - 1;
    Some((join_digits((digits & before) << 8 | digits & !before << 8), Some(7 - point as u8 / 8)))
}

/// Reads a plain decimal of 17 to 38 bytes after its sign, such as a float that was printed with all its digits.
fn parse_long(buffer: &[u8], range: Range<usize>) -> Option<(i128, u8)> {
    let negative = buffer.get(range.start) == Some(&b'-');
    let start = range.start + usize::from(negative);
    let length = range.end.checked_sub(start).filter(|length| (17..=38).contains(length))?;
    let first_length = (length - 1) % 8 + 1;
    let word = |start| u64::from_le_bytes(window(buffer, start));
    let (first, mut scale) = parse_word(word(start), first_length)?;
    let mut magnitude = i128::from(first);
    for position in (start + first_length..range.end).step_by(8) {
        let (digits, factor) = match (parse_word(word(position), 8)?, scale) {
            ((digits, None), _) => {
                scale = scale.map(|scale| scale + 8);
                (digits, 100_000_000)
            }
            ((digits, point), None) => {
                scale = point;
                (digits, 10_000_000)
            }
            _ => return None,
        };
        magnitude = magnitude * factor + i128::from(digits);
    }
    Some((if negative { -magnitude } else { magnitude }, scale.unwrap_or(0)))
}

/// The mantissa and the scale of a text that is a plain decimal.
#[inline]
pub(super) fn parse_plain(text: &[u8]) -> Option<(i128, u8)> {
    let short = || parse_one(text, 0..text.len()).map(|(mantissa, scale)| (mantissa.into(), scale));
    if text.len() > 17 { parse_long(text, 0..text.len()) } else { short() }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::data::{Number, Slice, TextKind};

    #[test]
    fn reads_long_decimals_as_the_general_reader_does() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..50_000 {
            let mut text: String = (0..random.usize(14..42)).map(|_| random.digit(10)).collect();
            for _ in 0..random.usize(..3) {
                text.insert(random.usize(..=text.len()), random.choice(['.', '.', '.', '-', 'x']).unwrap());
            }
            text.insert_str(0, random.choice(["", "-"]).unwrap());
            assert_eq!(Number::parse(&text), Number::parse(&format!(" {text}")), "{text}");
        }
    }

    #[test]
    fn never_disagrees_with_the_general_reader() {
        let mut random = fastrand::Rng::with_seed(2);
        let letters: Vec<char> = "0123456789012345678901234567890..--e +/:é".chars().collect();
        let mut accepted = 0;
        for _ in 0..200_000 {
            let text: String =
                (0..random.usize(0..20)).map(|_| letters[random.usize(..letters.len())]).collect();
            // The last row decides where the point is expected.
            let last = ["7", "7.5", "7.25"][random.usize(..3)];
            let slices =
                vec![Slice::new(last.len(), last.len() + text.len()), Slice::new(0, last.len()), Slice::NULL];
            let texts = Texts::new(Arc::new(format!("{last}{text}.9-99999")), slices, TextKind::Auto);
            if let Some(numbers) = parse_all(&texts) {
                // With a space before it, a number is not plain, so it goes to the general reader.
                assert_eq!(numbers.get(0), Number::parse(&format!(" {text}")).ok(), "{text}");
                assert_eq!(numbers.get(2), None);
                accepted += 1;
            }
        }
        assert!(accepted > 20_000);
    }
}
