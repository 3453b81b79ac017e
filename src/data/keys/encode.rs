//! Writes the keys of many rows as bytes, one column at a time. They are the bytes of [`write_key`].

use std::ops::Range;

use crate::data::codec::{FIRST_SCALE_BYTE, tag, write_key};
use crate::data::copy::{COPY_BYTES, copy_slice};
use crate::data::{Column, Number, Numbers, Slice};

/// Each number is written with this many bytes, and the next part of the key overwrites those that are not needed.
const WIDTH: usize = 16;

/// The most bytes of a number, a float or a time.
const MAX_NUMBER_BYTES: usize = 11;

#[derive(Default)]
pub(super) struct EncodedKeys {
    pub buffer: Vec<u8>,
    /// Where each key is in the buffer.
    pub ranges: Vec<Range<usize>>,
}

impl EncodedKeys {
    pub fn encode(&mut self, columns: &[Column], rows: Range<usize>) {
        // At first, the end of each range counts the bytes of the key's texts.
        self.ranges.clear();
        self.ranges.resize(rows.len(), 0..0);
        let mut fixed_bytes = COPY_BYTES;
        for column in columns {
            match column {
                Column::Text(texts) => {
                    fixed_bytes += 1;
                    for (key, text) in self.ranges.iter_mut().zip(&texts.slices[rows.clone()]) {
                        key.end += text.length as usize;
                    }
                }
                Column::Number(_) | Column::Time(..) | Column::Float(_) | Column::Bool(_) => {
                    fixed_bytes += MAX_NUMBER_BYTES
                }
                _ => return self.encode_each_row(columns, rows),
            }
        }
        // Each key starts empty, with enough room after it.
        let mut end = 0;
        for key in &mut self.ranges {
            let start = end;
            end += fixed_bytes + key.end;
            *key = start..start;
        }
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
        self.ranges.clear();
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
            buffer[key.end] = if text.is_null() { tag::NULL } else { tag::TEXT };
            key.end = copy_slice(buffer, key.end + 1, source, *text);
        }
    }
}

/// The bytes of one value, with the first in the lowest bits, and their number.
type Part = (u128, u32);

const NULL: Part = (tag::NULL as u128, 1);

/// The bytes that [`write_key`] gives for a number.
#[inline(always)]
pub(super) fn number_part(tag: u8, mantissa: i64, scale: u8) -> Part {
    if mantissa == Numbers::NULL {
        return NULL;
    }
    let bits = ((mantissa << 1) ^ (mantissa >> 63)) as u64;
    let length = (bits | 1).ilog2() / 8 + 1;
    let digits = u128::from(bits) << 8 | u128::from(length);
    if scale == 0 {
        return (digits << 8 | u128::from(tag), 2 + length);
    }
    (digits << 16 | u128::from(FIRST_SCALE_BYTE + scale) << 8 | u128::from(tag), 3 + length)
}
