//! The loop that turns columns into rows of bytes, for every format that is made of text.

use crate::data::{Batch, Column, Numbers, Texts, Value, write_float, write_scaled};

/// How one format writes a cell. All formats write numbers alike.
pub trait CellWriter {
    fn null(&self, output: &mut Vec<u8>);
    /// Writes the text of a row that is not null.
    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize);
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

/// A column in the form that is fastest to write. A constant is turned into bytes only once.
enum Cells<'a> {
    Text(&'a Texts),
    Integers(&'a [i64]),
    Constant(Vec<u8>),
    Other(&'a Column),
}

pub fn write_rows<'a>(
    output: &mut Vec<u8>,
    rows: &'a Batch,
    template: &RowTemplate,
    cell_writer: &impl CellWriter,
) {
    let cells = |column: &'a Column| match column {
        Column::Text(texts) => Cells::Text(texts),
        Column::Number(numbers) if numbers.scale == 0 => Cells::Integers(&numbers.mantissas),
        Column::Constant(value) => {
            let mut bytes = Vec::new();
            write_any(&mut bytes, value, cell_writer);
            Cells::Constant(bytes)
        }
        _ => Cells::Other(column),
    };
    let columns: Vec<_> =
        rows.columns.iter().map(cells).zip(template.after.iter().map(Vec::as_slice)).collect();
    let template_bytes = template.start.len() + template.after.iter().map(Vec::len).sum::<usize>();
    output.reserve(rows.row_count * (template_bytes + 8 * columns.len()));

    for row in 0..rows.row_count {
        append(output, &template.start);
        for (cells, after) in &columns {
            match cells {
                Cells::Text(texts) if texts.slices[row].is_null() => cell_writer.null(output),
                Cells::Text(texts) => cell_writer.text(output, texts, row),
                Cells::Integers(integers) => match integers[row] {
                    small @ 0..100_000_000 => write_small(output, small as u64),
                    Numbers::NULL => cell_writer.null(output),
                    integer => write_scaled(output, integer, 0),
                },
                Cells::Constant(bytes) => append(output, bytes),
                Cells::Other(column) => write_other(output, column, row, cell_writer),
            }
            append(output, after);
        }
    }
}

fn write_other(output: &mut Vec<u8>, column: &Column, row: usize, cell_writer: &impl CellWriter) {
    match column {
        _ if column.is_null(row) => cell_writer.null(output),
        Column::Number(numbers) => write_scaled(output, numbers.mantissas[row], numbers.scale),
        Column::Float(floats) => write_float(output, floats[row] + 0.0),
        Column::Values(values) => cell_writer.value(output, &values[row]),
        _ => cell_writer.value(output, &column.value(row)),
    }
}

fn write_any(output: &mut Vec<u8>, value: &Value, cell_writer: &impl CellWriter) {
    if value.is_null() { cell_writer.null(output) } else { cell_writer.value(output, value) }
}

/// Most separators are one byte, and this avoids a call to `memcpy` for them.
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
