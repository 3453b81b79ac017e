//! Reads a whole column of plain decimals, such as `42` and `-3.5`, eight bytes at a time.
//!
//! If a row is anything else (`1e3`, 20 digits, `N/A`), the caller must use [`super::Number::parse`].

use std::hint::select_unpredictable;
use std::ops::Range;

use multiversion::multiversion;

use super::search::window;
use super::{Numbers, Texts};

const ONES: u64 = 0x0101_0101_0101_0101;
const ZEROS: u64 = ONES * b'0' as u64;

/// A look at this many rows rules out most columns that do not suit a fast way.
const SAMPLE_ROWS: usize = 16;

pub(super) fn parse_all(texts: &Texts) -> Option<Numbers> {
    parse_same_layout(texts).or_else(|| parse_any_layout(texts)).or_else(|| parse_each(texts))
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
    let scale_of = |text: &[u8]| text.iter().rev().position(|&byte| byte == b'.').unwrap_or(0);
    let scale = scale_of(last);
    let mut first_rows = (0..texts.slices.len().min(SAMPLE_ROWS)).filter_map(|row| texts.bytes(row));
    if first_rows.any(|text| text.len() > 8 || scale_of(text) != scale) {
        return None;
    }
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

/// Reads numbers of up to 16 bytes, with any number of decimals. It too has no branch on a row.
#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1+bmi2",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"
))]
fn parse_any_layout(texts: &Texts) -> Option<Numbers> {
    let rows = texts.slices.len();
    let is_short_number = |text: &[u8]| text.len() <= 16 && parse_one(text, 0..text.len()).is_some();
    if !(0..rows.min(SAMPLE_ROWS)).filter_map(|row| texts.bytes(row)).all(is_short_number) {
        return None;
    }
    // The first eight bytes and the last eight of each number. They overlap if it is shorter than 16.
    let buffer = texts.buffer.as_bytes();
    let mut mantissas = vec![0; rows];
    let mut last_words = vec![0; rows];
    for ((first, last), slice) in mantissas.iter_mut().zip(&mut last_words).zip(&texts.slices) {
        let start = select_unpredictable(slice.is_null(), 0, slice.start as usize);
        *first = i64::from_le_bytes(window(buffer, start));
        *last = u64::from_le_bytes(window(buffer, start + (slice.length as usize).saturating_sub(8)));
    }
    // Each last word is replaced by the scale of its number.
    let mut wrong = 0;
    let mut scale = 0;
    for ((mantissa, last), slice) in mantissas.iter_mut().zip(&mut last_words).zip(&texts.slices) {
        let (number, own_scale, wrong_bits) = parse_two_words(*mantissa as u64, *last, slice.length.into());
        wrong |= if slice.is_null() { 0 } else { wrong_bits };
        *mantissa = number;
        *last = if slice.is_null() { 0 } else { own_scale };
        scale = scale.max(*last);
    }
    if wrong != 0 {
        return None;
    }
    let factors: [i64; 16] = std::array::from_fn(|own| Numbers::unit(scale.saturating_sub(own as u64) as u8));
    let mut overflows = false;
    for ((mantissa, &own_scale), slice) in mantissas.iter_mut().zip(&last_words).zip(&texts.slices) {
        let (scaled, overflow) = mantissa.overflowing_mul(factors[own_scale as usize % 16]);
        overflows |= overflow & !slice.is_null();
        *mantissa = select_unpredictable(slice.is_null(), Numbers::NULL, scaled);
    }
    if overflows { None } else { Some(Numbers { mantissas, scale: scale as u8 }) }
}

/// The mantissa and the scale of a text of up to 16 bytes, and bits that are not all 0 if it is no plain decimal.
#[inline(always)]
fn parse_two_words(first: u64, last: u64, length: u64) -> (i64, u64, u64) {
    // The sign becomes a leading zero. The digits are shifted until the last one is the top byte of `low`.
    let negative = u64::from(first as u8 == b'-');
    let first = first ^ ZEROS ^ (negative.wrapping_neg() & u64::from(b'-' ^ b'0'));
    let shifted = first << (length.wrapping_mul(56) % 64);
    let (high, low) = if length > 8 { (shifted, last ^ ZEROS) } else { (0, shifted) };

    // The lowest bit of the point's byte, in the word that has it.
    let high_point = non_digits(high) >> 7;
    let low_point = non_digits(low) >> 7;
    let has_point = u64::from(high_point | low_point != 0);
    let byte_of = |point: u64| (point << 8).wrapping_sub(point);
    let is_no_point = |word: u64, point: u64| {
        (word ^ (ONES * u64::from(b'.' ^ b'0'))) & byte_of(point) | point & point.wrapping_sub(1)
    };
    let wrong = is_no_point(high, high_point)
        | is_no_point(low, low_point)
        | u64::from((high_point != 0) & (low_point != 0) | (length > 16) | (length <= negative + has_point));

    // The digits before the point move up into its place.
    let low_before = if low_point != 0 { low_point.wrapping_sub(1) } else { 0 };
    let high_before = if has_point != 0 { high_point.wrapping_sub(1) } else { 0 };
    let low_after = !(low_before | byte_of(low_point));
    let high_after = !(high_before | byte_of(high_point));
    let low = (low & low_before) << 8 | low & low_after | (high & high_before) >> 56;
    let high = (high & high_before) << 8 | high & high_after;
    let bytes_after = ((low_after & ONES) + (high_after & ONES)).wrapping_mul(ONES) >> 56;
    let scale = if has_point != 0 { bytes_after } else { 0 };
    (
        with_sign(join_digits(high).wrapping_mul(100_000_000).wrapping_add(join_digits(low)), negative),
        scale,
        wrong,
    )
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

/// The mantissa and the scale of a short decimal with an exponent of one or two digits, such as `2.91e-02`.
pub(super) fn parse_scientific(text: &[u8]) -> Option<(i128, i32)> {
    let (digits, sign, tens, ones) = match *text {
        [ref digits @ .., b'e' | b'E', sign @ (b'+' | b'-'), tens, ones] => (digits, sign, tens, ones),
        [ref digits @ .., b'e' | b'E', sign @ (b'+' | b'-'), ones] => (digits, sign, b'0', ones),
        _ => return None,
    };
    let exponent = (10 * char::from(tens).to_digit(10)? + char::from(ones).to_digit(10)?) as i32;
    let (mantissa, scale) = parse_plain(digits)?;
    Some((mantissa, i32::from(scale) + if sign == b'-' { exponent } else { -exponent }))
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
    fn reads_exponents_as_the_general_reader_does() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..50_000 {
            let mut text: String = (0..random.usize(..24)).map(|_| random.digit(10)).collect();
            text.insert_str(random.usize(..=text.len()), random.choice([".", ".", "", "-"]).unwrap());
            text += &format!("{}{}", random.choice(["e+", "e-", "E+0", "e-0"]).unwrap(), random.u8(..50));
            assert_eq!(Number::parse(&text), Number::parse(&format!(" {text} ")), "{text}");
        }
    }

    #[test]
    fn a_column_of_any_layout_is_read_as_its_rows_are() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut accepted = 0;
        for _ in 0..50_000 {
            let mut text: String = (0..random.usize(..18)).map(|_| random.digit(10)).collect();
            for _ in 0..random.usize(..3) {
                text.insert(
                    random.usize(..=text.len()),
                    random.choice(['.', '.', '.', '-', '/', ':']).unwrap(),
                );
            }
            text.insert_str(0, random.choice(["", "-"]).unwrap());
            let mut slices = vec![Slice::new(0, random.usize(1..5)); SAMPLE_ROWS];
            slices.extend([Slice::NULL, Slice::new(4, 4 + text.len())]);
            let texts = Texts::new(Arc::new(format!("7.25{text}.9-9")), slices, TextKind::Auto);
            let expected = parse_each(&texts).filter(|_| text.len() <= 16);
            let parts = |numbers: Numbers| (numbers.mantissas, numbers.scale);
            accepted += usize::from(expected.is_some());
            assert_eq!(parse_any_layout(&texts).map(parts), expected.map(parts), "{text}");
        }
        assert!(accepted > 15_000, "{accepted}");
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
