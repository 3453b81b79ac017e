//! Finds the row of totals that often ends a spreadsheet. Read as data, it would double every sum.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use super::blocks::fill;
use super::header::Table;
use super::splits::Segment;
use super::table::TableParser;
use super::{EXTRA_COLUMNS, Input, Piece, Request};
use crate::data::{Number, Value, lock};
use crate::error::{Error, Result, quote};

const LABELS: [&str; 10] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "合计", "总计", "合計"];
const TAIL_BYTES: usize = 4096;

/// The last bytes of a text that can only be read from its start, once a reader has come to them.
#[derive(Clone, Debug, Default)]
pub struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    pub fn watch(&self, reader: Box<dyn Read + Send>) -> Box<dyn Read + Send> {
        Box::new(Watched { reader, latest: Vec::new(), tail: self.clone() })
    }

    fn replace(&self, bytes: Vec<u8>) -> Vec<u8> {
        std::mem::replace(&mut lock(&self.0), bytes)
    }
}

struct Watched {
    reader: Box<dyn Read + Send>,
    latest: Vec<u8>,
    tail: Tail,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.latest.extend_from_slice(&buffer[count.saturating_sub(TAIL_BYTES)..count]);
        self.latest.drain(..self.latest.len().saturating_sub(TAIL_BYTES));
        if count == 0 {
            self.tail.replace(self.latest.clone());
        }
        Ok(count)
    }
}

/// Checks a file whose end can be read at once, before the run.
pub fn check_plain(input: &Input, file: usize) -> Result<()> {
    let source = &input.sources[file];
    if !source.is_plain(source.shape(input.format, &input.options)?) {
        return Ok(());
    }
    check(input, file, || {
        let range = source.entry.bytes.saturating_sub(TAIL_BYTES as u64)..source.entry.bytes;
        let mut bytes = vec![0; (range.end - range.start) as usize];
        fill(&mut source.open().ok()?.range(range), &mut bytes).1.ok().map(|()| bytes)
    })
}

/// Checks any other file, when the run has read it to its end.
pub fn check_streamed(input: &Input, file: usize) -> Result<()> {
    let tail = input.sources[file].learned.tail.replace(Vec::new());
    check(input, file, || Some(tail))
}

/// Refuses a file whose last row is labelled as a total and really holds the sum of some column.
fn check(input: &Input, file: usize, tail: impl FnOnce() -> Option<Vec<u8>>) -> Result<()> {
    let source = &input.sources[file];
    let shape = source.shape(input.format, &input.options)?;
    let table = shape.table.as_ref().filter(|table| table.has_header && input.options.header.is_none());
    let Some(table) = table else { return Ok(()) };
    // The label is looked for first, because adding up means reading the whole file.
    let label = tail().and_then(|tail| last_label(&tail, table));
    let Some(label) = label.filter(|label| !input.options.is_comment(label.as_bytes())) else {
        return Ok(());
    };
    let error = match line_of_totals(input, file, table) {
        Ok(Some(line)) => {
            Error::new("the last row holds the totals of the rows above it").in_data(source.place(line))
        }
        Err(_) if source.is_pipe() => Error::new(format!(
            "the last row of {} is labelled as a total, and the rows above are too many to read again",
            source.name
        )),
        // The run reports a file that cannot be read.
        Ok(None) | Err(_) => return Ok(()),
    };
    Err(error.with_help(format!(
        "leave it out with `with comment = {}`, or read it as data with `with header = true`",
        quote(&label)
    )))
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

fn line_of_totals(input: &Input, file: usize, table: &Table) -> Result<Option<u64>> {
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
    Segment::whole(file, &input.sources[file]).read(
        input,
        &request,
        &mut Vec::new(),
        &mut parser,
        &mut receive,
    )?;
    let adds_up =
        |((sum, count), cell): (&(Number, u64), &Value)| *count > 1 && cell.as_number() == Some(*sum);
    let line = last.get(input.fields.len() + 2).and_then(Value::as_whole);
    Ok(line.filter(|_| sums.iter().zip(&last).any(adds_up)).map(|line| line as u64))
}
