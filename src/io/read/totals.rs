//! Finds the row of totals that often ends a spreadsheet. Read as data, it would double every sum.

use std::io::Read;

use super::blocks::fill;
use super::header::Table;
use super::source::{Shape, Source};
use super::splits::Segment;
use super::table::TableParser;
use super::{EXTRA_COLUMNS, Input, Piece, Request};
use crate::data::{Number, Value};
use crate::error::{Error, Result, quote};
use crate::io::Compression;

const LABELS: [&str; 10] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "合计", "总计", "合計"];
const TAIL_BYTES: u64 = 4096;
/// A file in another encoding must be decoded from its start, which is not worth it past this size.
const LARGEST_DECODED: u64 = 16 << 20;

/// Refuses a file whose last row is labelled as a total and really holds the sum of some column.
pub fn check(input: &Input, file: usize) -> Result<()> {
    let source = &input.sources[file];
    let shape = source.shape(input.format, &input.options)?;
    let table = shape.table.as_ref().filter(|table| table.has_header && input.options.header.is_none());
    let Some(table) = table else { return Ok(()) };
    // The label is looked for first, because adding up means reading the whole file.
    let Some(label) = tail(input, source, shape).and_then(|tail| last_label(&tail, table)) else {
        return Ok(());
    };
    let Some(line) = line_of_totals(input, file, table) else { return Ok(()) };
    let error = Error::new("the last row holds the totals of the rows above it").in_data(source.place(line));
    Err(error.with_help(format!(
        "leave it out with `with comment = {}`, or read it as data with `with header = true`",
        quote(&label)
    )))
}

fn tail(input: &Input, source: &Source, shape: &Shape) -> Option<Vec<u8>> {
    let (length, mut bytes) = (source.entry.bytes, Vec::new());
    if source.is_plain(shape) {
        let start = length.saturating_sub(TAIL_BYTES);
        bytes.resize((length - start) as usize, 0);
        fill(&mut source.open().ok()?.range(start..length), &mut bytes).1.ok()?;
    } else if source.compression == Compression::None && !source.is_pipe() && length <= LARGEST_DECODED {
        source.decoded(&input.options, 0).ok()?.reader.read_to_end(&mut bytes).ok()?;
    }
    Some(bytes)
}

/// The last row up to the end of its first filled cell, if that is a word for a total.
fn last_label(tail: &[u8], table: &Table) -> Option<String> {
    let row = tail.rsplit(|byte| b"\r\n".contains(byte)).find(|row| !table.dialect.is_blank(row))?;
    let mut end = 0;
    str::from_utf8(row).ok()?.split(char::from(table.dialect.separator)).find_map(|cell| {
        end += cell.len() + 1;
        let word = cell.trim_matches([' ', '"', ':', '：']).to_lowercase();
        let label = || String::from_utf8_lossy(&row[..end.min(row.len())]).into();
        (!word.is_empty()).then(|| LABELS.contains(&word.as_str()).then(label))
    })?
}

/// `None` also for a file that cannot be read, which the run will report.
fn line_of_totals(input: &Input, file: usize, table: &Table) -> Option<u64> {
    let width = table.names.len();
    let mut wanted = vec![false; input.fields.len() + EXTRA_COLUMNS.len()];
    wanted[input.fields.len() + 2] = true;
    let request = Request { wanted, files: Vec::new(), split_size: 0, pack_files: false, number: 0 };
    let mut columns: Vec<_> = (0..width).map(Some).collect();
    columns.resize(input.fields.len(), None);
    let mut parser = TableParser { table, options: &input.options, columns };

    // For each column, the sum of all rows but the last, and how many of them added to it.
    let (mut sums, mut last) = (vec![(Number::ZERO, 0); width], Vec::<Value>::new());
    let mut receive = |piece| {
        let Piece::Rows(batch) = piece else { return Ok(()) };
        for row in 0..batch.rows {
            for ((sum, count), cell) in sums.iter_mut().zip(std::mem::replace(&mut last, batch.row(row))) {
                if let Some(number) = cell.as_number().filter(|number| *number != Number::ZERO) {
                    (*sum, *count) = (sum.plus(number).unwrap_or(*sum), *count + 1);
                }
            }
        }
        Ok(())
    };
    Segment::whole(file, &input.sources[file])
        .read(input, &request, &mut Vec::new(), &mut parser, &mut receive)
        .ok()?;
    let adds_up =
        |((sum, count), cell): (&(Number, u64), &Value)| *count > 1 && cell.as_number() == Some(*sum);
    let line = last.get(input.fields.len() + 2)?.as_whole()?;
    sums.iter().zip(&last).any(adds_up).then_some(line as u64)
}
