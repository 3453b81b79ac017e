//! Finds all the separators of a block at once, then checks the rows and hands them on.

use std::ops::Range;

use memchr::memchr2;

use super::Table;
use super::columns::Rows;
use super::doubts::Doubts;
use super::sieve::sieve;
use super::verdict::{Context, Line, Verdict};
use crate::data::search::{mark, positions};
use crate::error::Result;
use crate::formats::read::Input;
use crate::formats::read::blocks::{Block, Parser};
use crate::formats::read::framing::{mark_line_ends, next_line};
use crate::formats::read::options::Options;
use crate::formats::read::output::Output;
use crate::formats::read::shape::Shape;
use crate::formats::read::text::batch_rows;

/// The most cells that are added to short rows before those rows are handed on.
const MAX_FILLED_CELLS: usize = 1 << 20;

pub struct TableParser<'a> {
    pub(super) table: &'a Table,
    pub(super) options: &'a Options,
    pub(super) doubts: Doubts<'a>,
    /// For each field that is wanted, the file's column.
    pub(super) columns: Vec<Option<usize>>,
}

impl Parser for TableParser<'_> {
    fn parse(&mut self, block: &Block, range: Range<usize>, output: &mut Output) -> Result<()> {
        let (bytes, dialect, width) = (block.text.as_bytes(), self.table.dialect, self.table.widest);
        let (ends, cuts) = self.find_cells(block, &range);
        let mut stray_quotes = self.stray_quotes(block, &range).into_iter().peekable();
        let mut suspects = self.suspects(block, &range, output.offset()).into_iter().peekable();
        let checks_every_row = width != self.table.names.len() || self.options.comment.is_some();
        let (batch_rows, cut_count) = (batch_rows(ends.len()), cuts.len());
        let later_starts = ends.iter().map(|&end| next_line(bytes, end as usize) as u32);
        let starts: Vec<_> = std::iter::once(range.start as u32).chain(later_starts).collect();
        let flags = sieve(self.table, bytes, &starts, &ends, &cuts);
        let mut rows = Rows::new(block, cuts, batch_rows);

        let (mut next_row, mut next_cut) = (0, 0);
        // A row that ends at or after this position gets a closer look. So does each that may follow the table.
        let (mut next_suspect, mut may_follow_table) = (0, true);
        while next_row < ends.len() {
            if rows.starts.len() == batch_rows {
                self.deliver(&mut rows, output)?;
            }
            let room = if checks_every_row { 0 } else { batch_rows - rows.starts.len() };
            let ahead = flags[next_row..].iter().zip(&ends[next_row..]).take(room);
            let plain = ahead.take_while(|&(is_flagged, &end)| !is_flagged && end < next_suspect).count();
            if plain > 0 {
                rows.push_all(&starts[next_row..][..plain], next_cut, width);
                (next_row, next_cut) = (next_row + plain, next_cut + plain * width);
                continue;
            }

            let (start, end, first_cut) = (starts[next_row] as usize, ends[next_row], next_cut);
            (next_row, next_cut) = (next_row + 1, next_cut + width);
            let is_usual = !checks_every_row
                && rows.cuts.get(next_cut - 1) == Some(&end)
                && bytes[start] > b' '
                && bytes[start] != dialect.separator
                && end < next_suspect
                && !self.needs_closer_look(Line {
                    text: &block.text,
                    start,
                    cuts: &rows.cuts[first_cut..next_cut],
                });
            if is_usual {
                rows.push(start, first_cut);
            } else {
                next_cut =
                    first_cut + rows.cuts[first_cut..cut_count].iter().take_while(|&&cut| cut <= end).count();
                let strays: Vec<_> =
                    std::iter::from_fn(|| stray_quotes.next_if(|span| span.start < end)).collect();
                let is_suspect =
                    std::iter::from_fn(|| suspects.next_if(|&position| position < end)).count() > 0;
                let context =
                    Context { offset: output.offset() + start as u64, is_suspect, may_follow_table };
                (next_suspect, may_follow_table) = (0, true);

                let row = &bytes[start..end as usize];
                if dialect.is_blank(row) || self.options.is_comment(row) {
                    continue;
                }
                if !strays.is_empty() {
                    self.deliver(&mut rows, output)?;
                    self.report_stray_quotes(block, &strays, output)?;
                    continue;
                }
                let line = Line { text: &block.text, start, cuts: &rows.cuts[first_cut..next_cut] };
                let verdict = self.judge(line, context);
                if matches!(verdict, Verdict::Data) {
                    let next_stray = stray_quotes.peek().map_or(u32::MAX, |span| span.start);
                    next_suspect = suspects.peek().map_or(next_stray, |&position| position.min(next_stray));
                    may_follow_table = false;
                }
                self.carry_out(verdict, &mut rows, start, first_cut..next_cut, output)?;
                if rows.cuts.len() > cut_count + MAX_FILLED_CELLS {
                    self.deliver(&mut rows, output)?;
                    rows.cuts.truncate(cut_count);
                }
            }
        }
        self.deliver(&mut rows, output)
    }
}

impl<'a> TableParser<'a> {
    /// `None` for a file with no rows.
    pub fn new(input: &'a Input, file: usize, shape: &'a Shape, columns: Vec<Option<usize>>) -> Option<Self> {
        let table = shape.table.as_ref()?;
        Some(Self { table, options: &input.options, doubts: Doubts { input, file, shape, table }, columns })
    }

    /// The ends of the rows, and the ends of the cells.
    fn find_cells(&self, block: &Block, range: &Range<usize>) -> (Vec<u32>, Vec<u32>) {
        let bytes = &block.text.as_bytes()[range.clone()];
        let (mut ends, mut cuts) = (mark_line_ends(bytes), mark(bytes, [self.table.dialect.separator]));
        let quoted = block.spans.within(range);
        if !quoted.is_empty() {
            let mut edges = vec![0u64; ends.len()];
            for edge in quoted.iter().flat_map(|span| [span.start, span.end]) {
                let edge = edge as usize - range.start;
                edges[edge / 64] ^= 1 << (edge % 64);
            }
            // A byte is inside quotes if an odd number of edges lie at or before it.
            let mut carry = 0;
            for ((ends, cuts), edges) in ends.iter_mut().zip(&mut cuts).zip(edges) {
                let inside =
                    [1, 2, 4, 8, 16, 32].into_iter().fold(edges, |bits, shift| bits ^ bits << shift) ^ carry;
                carry = if inside >> 63 == 1 { u64::MAX } else { 0 };
                (*ends, *cuts) = (*ends & !inside, *cuts & !inside);
            }
            if block.spans.last_is_open && range.end == block.length {
                ends[bytes.len() / 64] |= 1 << (bytes.len() % 64);
            }
        }
        cuts.iter_mut().zip(&ends).for_each(|(cuts, ends)| *cuts |= ends);
        (positions(&ends, range.start), positions(&cuts, range.start))
    }

    /// The quoted cells that do not end with their closing quote.
    fn stray_quotes<'b>(&self, block: &'b Block, range: &Range<usize>) -> Vec<&'b Range<u32>> {
        let (bytes, separator) = (&block.text.as_bytes()[..range.end], self.table.dialect.separator);
        let is_stray = |span: &&Range<u32>| {
            let next = bytes[span.end as usize..].iter().find(|&&byte| byte != b' ' || byte == separator);
            next.map_or(is_open(block, span), |&byte| byte != separator && byte != b'\n' && byte != b'\r')
        };
        block.spans.within(range).iter().filter(is_stray).collect()
    }

    /// `cuts` are the indexes of the row's cells.
    fn carry_out(
        &self,
        verdict: Verdict,
        rows: &mut Rows,
        start: usize,
        cuts: Range<usize>,
        output: &mut Output,
    ) -> Result<()> {
        if !matches!(verdict, Verdict::Data) {
            self.deliver(rows, output)?;
        }
        match verdict {
            Verdict::Data => rows.push_filled(start, cuts, self.table.names.len()),
            Verdict::Doubtful(error) => {
                rows.push_filled(start, cuts, self.table.names.len());
                output.doubtful_row(rows.block, start, self.columns(rows), error)?;
                rows.clear();
            }
            Verdict::Bad(error) => output.bad_record(rows.block, start, error)?,
            Verdict::Ambiguous(error) => return Err(output.placed(rows.block, start, error)),
        }
        Ok(())
    }

    fn deliver(&self, rows: &mut Rows, output: &mut Output) -> Result<()> {
        if !rows.starts.is_empty() {
            output.rows(rows.block, &rows.starts, self.columns(rows))?;
            rows.clear();
        }
        Ok(())
    }

    /// A stray quote that runs over line breaks has swallowed rows, so even `try load` must stop.
    fn report_stray_quotes(&self, block: &Block, spans: &[&Range<u32>], output: &mut Output) -> Result<()> {
        let line_from = |span: &Range<u32>| {
            let rest = &block.text[span.start as usize..block.length];
            &rest[..memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len())]
        };
        match spans.iter().find(|span| is_open(block, span) || line_from(span).len() < span.len()) {
            Some(span) => {
                Err(output.placed(block, span.start as usize, self.table.stray_quote(line_from(span), false)))
            }
            None => output.bad_record(
                block,
                spans[0].start as usize,
                self.table.stray_quote(line_from(spans[0]), true),
            ),
        }
    }
}

fn is_open(block: &Block, span: &Range<u32>) -> bool {
    block.spans.last_is_open && span.end as usize == block.length
}
