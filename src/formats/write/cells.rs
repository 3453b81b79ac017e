//! Turns columns into rows of bytes, for every format that is made of text.
//!
//! First each column is turned into the bytes of its cells, in a loop that is made for its form. Most columns of
//! text need no change at all. Then one loop copies the cells into rows.

use std::borrow::Cow;
use std::sync::Arc;

use wide::u8x16;

use crate::data::search::window;
use crate::data::{
    Batch, Column, Numbers, Slice, TextKind, Texts, Value, is_json_number, pick, prefetch, write_float,
    write_json, write_json_string, write_scaled, write_time,
};

/// Copying this many bytes takes a few instructions, where copying an exact length takes a call and a branch
/// that cannot be predicted. The next copy overwrites the excess.
const COPY_BYTES: usize = 32;

/// How one format writes a cell. All formats write numbers alike.
pub trait CellWriter {
    fn null(&self) -> &str;
    /// If every text of the column is written as it is, this gives the quote that stands around each, which may
    /// be empty. It may return `None` in any case.
    fn quote_for_all(&self, texts: &Texts) -> Option<&'static str>;
    /// Writes the text of a row that is not null.
    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize);
    /// Writes a list or a record, which is given as JSON.
    fn json(&self, output: &mut Vec<u8>, json: &str) {
        output.extend_from_slice(json.as_bytes());
    }
    /// Writes any value but null.
    fn value(&self, output: &mut Vec<u8>, value: &Value);
}

/// The fixed bytes around the cells of a row.
pub struct RowTemplate {
    pub start: Vec<u8>,
    /// What follows each cell. The last of these ends the row.
    pub after: Vec<Vec<u8>>,
}

impl RowTemplate {
    /// A line of `width` cells.
    pub fn line(separator: &str, width: usize) -> Self {
        let after = (1..=width).map(|cell| if cell < width { separator } else { "\n" }.into()).collect();
        Self { start: if width == 0 { "\n" } else { "" }.into(), after }
    }
}

/// The bytes of the cells of one column.
struct Cells<'a> {
    bytes: Cow<'a, [u8]>,
    /// The start and the length of each cell.
    spans: Vec<(usize, usize)>,
    /// What stands before and after each cell.
    quote: &'static str,
}

impl<'a> Cells<'a> {
    fn of(column: &'a Column, rows: usize, writer: &impl CellWriter) -> Self {
        let null = writer.null().as_bytes();
        match column {
            Column::Text(texts) if let Some(dictionary) = texts.small_dictionary() => {
                let entries = Cells::of_texts(&dictionary.entries, writer);
                let mut bytes = entries.bytes.into_owned();
                bytes.extend([0; COPY_BYTES]);
                Self {
                    bytes: bytes.into(),
                    spans: pick(&entries.spans, &dictionary.codes),
                    quote: entries.quote,
                }
            }
            Column::Text(texts) => Self::of_texts(texts, writer),
            Column::Number(numbers) => Self::write(rows, |output, row| match numbers.mantissas[row] {
                small @ 0..100_000_000 if numbers.scale == 0 => write_small(output, small as u64),
                Numbers::NULL => output.extend_from_slice(null),
                mantissa => write_scaled(output, mantissa, numbers.scale),
            }),
            Column::Float(floats) => Self::write(rows, |output, row| match floats[row] {
                float if float.is_nan() => output.extend_from_slice(null),
                float => write_float(output, float + 0.0),
            }),
            Column::Time(..) if let Some(cells) = Self::of_times(column, rows, writer) => cells,
            Column::List(_) | Column::Record(_) => {
                let mut json = Vec::new();
                Self::write(rows, |output, row| {
                    if column.is_null(row) {
                        return output.extend_from_slice(null);
                    }
                    json.clear();
                    write_json_cell(&mut json, column, row);
                    writer.json(output, simdutf8::basic::from_utf8(&json).expect("JSON is UTF-8"));
                })
            }
            Column::Constant(value) => {
                let one = Self::write(1, |output, _| write_any(output, value, writer));
                Self { spans: vec![one.spans[0]; rows], ..one }
            }
            Column::Values(values) => {
                Self::write(rows, |output, row| write_any(output, &values[row], writer))
            }
            _ => Self::write(rows, |output, row| write_any(output, &column.value(row), writer)),
        }
    }

    fn of_texts(texts: &'a Texts, writer: &impl CellWriter) -> Self {
        // The rows of a large dictionary lie far apart.
        if texts.dictionary().is_some() {
            texts.slices.iter().for_each(|slice| prefetch(texts.buffer.as_bytes(), slice.start as usize));
        }
        match writer.quote_for_all(texts) {
            Some(quote) => Self::of_unchanged_texts(texts, quote, writer.null()),
            None => Self::write(texts.slices.len(), |output, row| match texts.slices[row] {
                slice if slice.is_null() => output.extend_from_slice(writer.null().as_bytes()),
                _ => writer.text(output, texts, row),
            }),
        }
    }

    fn of_unchanged_texts(texts: &'a Texts, quote: &'static str, null: &str) -> Self {
        let rows = texts.slices.len();
        let has_null = || texts.slices.iter().fold(false, |found, slice| found | slice.is_null());
        if null.is_empty() && quote.is_empty() || !has_null() {
            let span = |slice: &Slice| {
                (if slice.is_null() { 0 } else { slice.start as usize }, slice.length as usize)
            };
            return Self {
                bytes: texts.buffer.as_bytes().into(),
                spans: texts.slices.iter().map(span).collect(),
                quote,
            };
        }
        Self::write(rows, |output, row| {
            if texts.slices[row].is_null() {
                return output.extend_from_slice(null.as_bytes());
            }
            output.extend(quote.bytes());
            copy_text(output, texts, row);
            output.extend(quote.bytes());
        })
    }

    /// Returns `None` if some time cannot be written as it is printed.
    fn of_times(column: &Column, rows: usize, writer: &impl CellWriter) -> Option<Self> {
        let mut bytes = Vec::with_capacity(rows * COPY_BYTES);
        let print = |row| {
            let start = bytes.len();
            let Some(time) = column.time(row) else { return Slice::NULL };
            write_time(&mut bytes, time);
            Slice::new(start, bytes.len())
        };
        let slices = (0..rows).map(print).collect();
        let texts = Texts::new(Arc::new(String::from_utf8(bytes).ok()?), slices, TextKind::Plain);
        let quote = writer.quote_for_all(&texts)?;
        let Cells { bytes, spans, quote } = Cells::of_unchanged_texts(&texts, quote, writer.null());
        Some(Self { bytes: bytes.into_owned().into(), spans, quote })
    }

    #[inline(always)]
    fn write(rows: usize, mut write_cell: impl FnMut(&mut Vec<u8>, usize)) -> Self {
        let mut bytes = Vec::with_capacity(rows * 16 + COPY_BYTES);
        let span = |row| {
            let start = bytes.len();
            write_cell(&mut bytes, row);
            (start, bytes.len() - start)
        };
        let spans = (0..rows).map(span).collect();
        bytes.extend([0; COPY_BYTES]);
        Self { bytes: bytes.into(), spans, quote: "" }
    }
}

pub fn write_rows(output: &mut Vec<u8>, rows: &Batch, template: &RowTemplate, writer: &impl CellWriter) {
    let count = rows.row_count;
    let columns: Vec<_> = rows.columns.iter().map(|column| Cells::of(column, count, writer)).collect();
    // A gap is all that stands between two cells, or before the first.
    let mut gaps: Vec<_> = [&template.start].into_iter().chain(&template.after).cloned().collect();
    for (index, cells) in columns.iter().enumerate() {
        gaps[index].extend(cells.quote.bytes());
        gaps[index + 1].splice(0..0, cells.quote.bytes());
    }
    let gap_lengths: Vec<_> = gaps.iter().map(Vec::len).collect();
    for gap in &mut gaps {
        gap.extend([0; COPY_BYTES]);
    }
    let cell_bytes: usize =
        columns.iter().flat_map(|cells| &cells.spans[..count]).map(|(_, length)| length).sum();
    let mut end = output.len();
    output.resize(end + cell_bytes + count * gap_lengths.iter().sum::<usize>() + COPY_BYTES, 0);

    let mut parts = Vec::with_capacity(columns.len());
    for (index, cells) in columns.iter().enumerate() {
        parts.push((&cells.bytes[..], &cells.spans[..], &gaps[index + 1][..], gap_lengths[index + 1]));
    }
    let target = &mut output[..];
    for row in 0..count {
        end = copy(target, end, &gaps[0], (0, gap_lengths[0]));
        for &(bytes, spans, gap, gap_length) in &parts {
            end = copy(target, end, bytes, spans[row]);
            end = copy(target, end, gap, (0, gap_length));
        }
    }
    output.truncate(end);
}

/// Copies a span of `source` to a position, and returns the position after it.
#[inline(always)]
fn copy(target: &mut [u8], position: usize, source: &[u8], (start, length): (usize, usize)) -> usize {
    match source.get(start..start + COPY_BYTES) {
        Some(bytes) if length <= COPY_BYTES => target[position..position + COPY_BYTES].copy_from_slice(bytes),
        _ => copy_exactly(&mut target[position..position + length], &source[start..start + length]),
    }
    position + length
}

/// This is not inlined, or the compiler would merge both kinds of copy into one call.
#[inline(never)]
fn copy_exactly(target: &mut [u8], source: &[u8]) {
    target.copy_from_slice(source);
}

fn write_any(output: &mut Vec<u8>, value: &Value, writer: &impl CellWriter) {
    if value.is_null() {
        output.extend_from_slice(writer.null().as_bytes())
    } else {
        writer.value(output, value)
    }
}

/// Writes a cell as [`write_json`] writes its value, without making that value.
fn write_json_cell(output: &mut Vec<u8>, column: &Column, row: usize) {
    match column {
        _ if column.is_null(row) => output.extend_from_slice(b"null"),
        Column::Text(texts) => write_json_text(output, texts, row),
        Column::Number(numbers) => write_scaled(output, numbers.mantissas[row], numbers.scale),
        Column::List(lists) => {
            output.push(b'[');
            for item in lists.slices[row].range() {
                write_json_cell(output, &lists.items, item);
                output.push(b',');
            }
            output.pop_if(|last| *last == b',');
            output.push(b']');
        }
        Column::Record(records) => {
            output.push(b'{');
            for &field in records.layout(row).unwrap_or_default() {
                write_json_string(output, &records.names[field as usize]);
                output.push(b':');
                write_json_cell(output, &records.fields[field as usize], row);
                output.push(b',');
            }
            output.pop_if(|last| *last == b',');
            output.push(b'}');
        }
        _ => write_json(output, &column.value(row)),
    }
}

/// Writes the text of a row that is not null, as [`write_json`] does.
#[inline]
pub fn write_json_text(output: &mut Vec<u8>, texts: &Texts, row: usize) {
    let text = texts.get(row).unwrap_or_default();
    if texts.kind == TextKind::Auto && is_json_number(text) {
        copy_text(output, texts, row);
    } else if needs_json_escape(texts, texts.slices[row]) {
        write_json_string(output, text);
    } else {
        output.push(b'"');
        copy_text(output, texts, row);
        output.push(b'"');
    }
}

#[inline(always)]
pub fn needs_json_escape(texts: &Texts, slice: Slice) -> bool {
    has_control_or(texts, slice, *b"\"\\")
}

/// Whether a text has a byte below the space, or one of these. It tests 16 bytes at a time.
#[inline(always)]
pub fn has_control_or<const N: usize>(texts: &Texts, slice: Slice, wanted: [u8; N]) -> bool {
    let mut start = slice.start as usize;
    let mut left = slice.length as usize;
    while left > 0 {
        let lane = u8x16::from_array(window(texts.buffer.as_bytes(), start));
        let mut hits = lane.min(u8x16::splat(b' ' - 1)).simd_eq(lane);
        for byte in wanted {
            hits |= lane.simd_eq(u8x16::splat(byte));
        }
        if (hits.to_bitmask().trailing_zeros() as usize) < left.min(16) {
            return true;
        }
        start += 16;
        left = left.saturating_sub(16);
    }
    false
}

/// Appends a row's text as it is. Copying 16 bytes and dropping the excess takes two instructions,
/// where copying the exact length takes a call and a branch that cannot be predicted.
#[inline(always)]
pub fn copy_text(output: &mut Vec<u8>, texts: &Texts, row: usize) {
    let slice = texts.slices[row];
    let rest = &texts.buffer.as_bytes()[slice.start as usize..];
    match rest.first_chunk::<16>() {
        Some(chunk) if slice.length <= 16 => {
            let end = output.len() + slice.length as usize;
            output.extend_from_slice(chunk);
            output.truncate(end);
        }
        _ => output.extend_from_slice(&rest[..slice.length as usize]),
    }
}

/// Writes up to eight digits without a branch on how many there are.
#[inline(always)]
fn write_small(output: &mut Vec<u8>, number: u64) {
    // Split into two fours, the fours into pairs, and the pairs into digits, each in its own lane.
    // Multiplying and shifting divides every lane at once, by 100 and then by 10.
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let pairs = hundreds | ((fours - hundreds * 100) << 16);
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | ((pairs - tens * 10) << 8);
    let zeros = (digits.trailing_zeros() / 8).min(7);
    let end = output.len() + 8 - zeros as usize;
    output.extend_from_slice(&((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes());
    output.truncate(end);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_numbers_print_as_the_standard_library_prints_them() {
        for four in 0..10_000 {
            for number in [four, four * 10_000, four * 10_001, four * 10_000 + 9_999] {
                let mut output = Vec::new();
                write_small(&mut output, number);
                assert_eq!(output, number.to_string().as_bytes());
            }
        }
    }
}
