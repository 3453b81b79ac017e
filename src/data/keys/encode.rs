//! Writes the keys of many rows as bytes, one column at a time. They are the bytes of [`write_key`].

use std::ops::Range;

use crate::data::codec::{tag, write_key};
use crate::data::search::window;
use crate::data::{Column, Number, Numbers, Slice};

/// Copying a fixed number of bytes takes one instruction, while any other copy is a function call. So each
/// part of a key is written with this many bytes, and the next part overwrites those that are not needed.
const WIDTH: usize = 16;

/// The most bytes of a number, a float or a time.
const MAX_NUMBER_BYTES: usize = 12;

#[derive(Default)]
pub(super) struct EncodedKeys {
    pub buffer: Vec<u8>,
    /// Where each key is in the buffer.
    pub ranges: Vec<Range<usize>>,
}

impl EncodedKeys {
    pub fn encode(&mut self, columns: &[Column], rows: Range<usize>) {
        self.ranges.clear();
        let mut fixed_bytes = WIDTH;
        let mut text_slices = Vec::new();
        for column in columns {
            match column {
                Column::Text(texts) => {
                    fixed_bytes += 1;
                    text_slices.push(&texts.slices[rows.clone()]);
                }
                Column::Number(_) | Column::Time(..) | Column::Float(_) | Column::Bool(_) => {
                    fixed_bytes += MAX_NUMBER_BYTES
                }
                _ => return self.encode_each_row(columns, rows),
            }
        }
        // Each key starts empty, with enough room after it.
        let mut end = 0;
        self.ranges.extend((0..rows.len()).map(|offset| {
            let start = end;
            end +=
                fixed_bytes + text_slices.iter().map(|slices| slices[offset].length as usize).sum::<usize>();
            start..start
        }));
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }

        for column in columns {
            match column {
                Column::Text(texts) => {
                    self.append_texts(texts.buffer.as_bytes(), &texts.slices[rows.clone()])
                }
                Column::Number(numbers) => self.append_numbers(tag::NUMBER, numbers, rows.clone()),
                Column::Time(seconds, _) => self.append_numbers(tag::TIME, seconds, rows.clone()),
                Column::Float(floats) => self.append(floats[rows.clone()].iter().map(|float| {
                    if float.is_nan() {
                        NULL
                    } else {
                        (u128::from(float.to_bits()) << 8 | u128::from(tag::FLOAT), 9)
                    }
                })),
                Column::Bool(flags) => self.append(
                    flags[rows.clone()]
                        .iter()
                        .map(|&flag| (u128::from(flag) << 8 | u128::from(tag::BOOL), 2)),
                ),
                _ => {}
            }
        }
    }

    fn encode_each_row(&mut self, columns: &[Column], rows: Range<usize>) {
        self.buffer.clear();
        for row in rows {
            let start = self.buffer.len();
            match columns {
                // A key of one text has no tag, so that a column of text needs no encoding at all.
                [only] if let Some(text) = only.text(row) => self.buffer.extend_from_slice(text.as_bytes()),
                _ => {
                    for column in columns {
                        write_key(&mut self.buffer, column, row);
                    }
                }
            }
            self.ranges.push(start..self.buffer.len());
        }
    }

    #[inline]
    fn append(&mut self, parts: impl Iterator<Item = Part>) {
        let buffer = &mut self.buffer[..];
        for (key, (bytes, length)) in self.ranges.iter_mut().zip(parts) {
            buffer[key.end..][..WIDTH].copy_from_slice(&bytes.to_le_bytes());
            key.end += length as usize;
        }
    }

    fn append_numbers(&mut self, tag: u8, numbers: &Numbers, rows: Range<usize>) {
        let mantissas = numbers.mantissas[rows].iter();
        if numbers.scale == 0 {
            return self.append(mantissas.map(|&mantissa| number_part(tag, mantissa, 0)));
        }
        self.append(mantissas.map(|&mantissa| {
            // Trailing zeros are removed, so that the key does not depend on the scale of the column.
            let number = Number::from_scaled(mantissa, numbers.scale);
            number_part(tag, number.mantissa() as i64, number.scale() as u8)
        }));
    }

    fn append_texts(&mut self, source: &[u8], texts: &[Slice]) {
        let buffer = &mut self.buffer[..];
        for (key, text) in self.ranges.iter_mut().zip(texts) {
            let target = &mut buffer[key.end..];
            target[0] = if text.is_null() { tag::NULL } else { tag::TEXT };
            match text.length as usize {
                0 => {}
                1..=WIDTH => target[1..=WIDTH].copy_from_slice(&window::<WIDTH>(source, text.start as usize)),
                length => target[1..=length].copy_from_slice(&source[text.range()]),
            }
            key.end += 1 + text.length as usize;
        }
    }
}

/// The bytes of one value, with the first in the lowest bits, and their number.
type Part = (u128, u32);

const NULL: Part = (tag::NULL as u128, 1);

/// The tag, the scale, and then the mantissa with seven bits in each byte.
#[inline(always)]
fn number_part(tag: u8, mantissa: i64, scale: u8) -> Part {
    if mantissa == Numbers::NULL {
        return NULL;
    }
    let bits = ((mantissa << 1) ^ (mantissa >> 63)) as u64;
    let length = (bits | 1).ilog2() / 7 + 1;
    // The lowest 56 bits are spread over eight bytes, by halving them three times.
    let mut low = bits & 0x0FFF_FFFF | (bits & 0x00FF_FFFF_F000_0000) << 4;
    low = low & 0x0000_3FFF_0000_3FFF | (low & 0x0FFF_C000_0FFF_C000) << 2;
    low = low & 0x007F_007F_007F_007F | (low & 0x3F80_3F80_3F80_3F80) << 1;
    let high = bits >> 56 & 0x7F | (bits >> 63) << 8;
    let digits = u128::from(low) | u128::from(high) << 64 | MORE_BITS[length as usize];
    (digits << 16 | u128::from(scale) << 8 | u128::from(tag), 2 + length)
}

/// For each length, the highest bit of every byte but the last. That bit says that more bytes follow.
const MORE_BITS: [u128; 11] = {
    let mut bits = [0; 11];
    let mut length = 2;
    while length < bits.len() {
        bits[length] = bits[length - 1] << 8 | 0x80;
        length += 1;
    }
    bits
};
