//! The loop that turns columns into rows of bytes, for every format that is made of text.

use crate::data::{Batch, Column, Numbers, Texts, Value, write_float, write_scaled};

/// How one format spells a cell. They all spell numbers alike.
pub trait Spelling {
    fn null(&self, output: &mut Vec<u8>);
    /// The text of a row that is not null.
    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize);
    /// Any value but null.
    fn value(&self, output: &mut Vec<u8>, value: &Value);
}

/// The fixed bytes around the cells of a row.
pub struct Frame {
    pub start: Vec<u8>,
    /// What follows each cell; the last one ends the row.
    pub after: Vec<Vec<u8>>,
}

impl Frame {
    /// A line of `width` cells.
    pub fn line(separator: &str, width: usize) -> Self {
        let after = (1..=width).map(|cell| if cell < width { separator } else { "\n" }.into()).collect();
        Self { start: if width == 0 { "\n" } else { "" }.into(), after }
    }
}

/// A column with its pointers followed, and a constant spelled once.
enum Cells<'a> {
    Text(&'a Texts),
    Integers(&'a [i64]),
    Same(Vec<u8>),
    Other(&'a Column),
}

pub fn write_rows<'a>(output: &mut Vec<u8>, rows: &'a Batch, frame: &Frame, spelling: &impl Spelling) {
    let cells = |column: &'a Column| match column {
        Column::Text(texts) => Cells::Text(texts),
        Column::Number(numbers) if numbers.scale == 0 => Cells::Integers(&numbers.mantissas),
        Column::Constant(value) => {
            let mut bytes = Vec::new();
            write_any(&mut bytes, value, spelling);
            Cells::Same(bytes)
        }
        _ => Cells::Other(column),
    };
    let columns: Vec<_> = rows.columns.iter().map(cells).zip(frame.after.iter().map(Vec::as_slice)).collect();
    let frame_bytes = frame.start.len() + frame.after.iter().map(Vec::len).sum::<usize>();
    output.reserve(rows.rows * (frame_bytes + 8 * columns.len()));

    for row in 0..rows.rows {
        append(output, &frame.start);
        for (cells, after) in &columns {
            match cells {
                Cells::Text(texts) if texts.slices[row].is_null() => spelling.null(output),
                Cells::Text(texts) => spelling.text(output, texts, row),
                Cells::Integers(integers) => match integers[row] {
                    small @ 0..100_000_000 => write_small(output, small as u64),
                    Numbers::NULL => spelling.null(output),
                    whole => write_scaled(output, whole, 0),
                },
                Cells::Same(bytes) => append(output, bytes),
                Cells::Other(column) => write_other(output, column, row, spelling),
            }
            append(output, after);
        }
    }
}

fn write_other(output: &mut Vec<u8>, column: &Column, row: usize, spelling: &impl Spelling) {
    match column {
        _ if column.is_null(row) => spelling.null(output),
        Column::Number(numbers) => write_scaled(output, numbers.mantissas[row], numbers.scale),
        Column::Float(floats) => write_float(output, floats[row] + 0.0),
        Column::Values(values) => spelling.value(output, &values[row]),
        _ => spelling.value(output, &column.value(row)),
    }
}

fn write_any(output: &mut Vec<u8>, value: &Value, spelling: &impl Spelling) {
    if value.is_null() { spelling.null(output) } else { spelling.value(output, value) }
}

/// Spares the call to `memcpy` for the commonest separators.
#[inline(always)]
fn append(output: &mut Vec<u8>, bytes: &[u8]) {
    match bytes {
        [] => {}
        [byte] => output.push(*byte),
        _ => output.extend_from_slice(bytes),
    }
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
