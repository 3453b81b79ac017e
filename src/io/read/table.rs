//! CSV and TSV: finds all the separators of a block at once, then picks out the wanted columns.

use std::borrow::Cow;
use std::ops::Range;

use super::blocks::{Block, Parser};
use super::cells::doubtful_point;
use super::framing::{mark_line_ends, next_line};
use super::header::Table;
use super::options::Options;
use super::output::Output;
use super::text::batch_rows;
use crate::data::search::{mark, positions};
use crate::data::{Column, Slice, TextBuilder, TextKind, Texts};
use crate::error::{Error, Result, quote};

pub struct TableParser<'a> {
    pub table: &'a Table,
    pub options: &'a Options,
    /// For each field that is wanted, the file's column.
    pub columns: Vec<Option<usize>>,
}

/// Good rows that are not yet handed on.
struct Rows<'a> {
    block: &'a Block,
    /// The position just past each cell of the block.
    cuts: &'a [u32],
    starts: Vec<u32>,
    /// For each row, the index in `cuts` of its first cell.
    first_cuts: Vec<u32>,
}

impl Rows<'_> {
    /// Where each row's cell of one column lies, quotes and all.
    #[inline]
    fn cells(&self, column: usize) -> impl Iterator<Item = Range<usize>> {
        self.starts.iter().zip(&self.first_cuts).map(move |(&start, &first)| {
            let cut = first as usize + column;
            let start = if column == 0 { start } else { self.cuts[cut - 1] + 1 };
            start as usize..self.cuts[cut] as usize
        })
    }
}

impl Parser for TableParser<'_> {
    fn parse(&mut self, block: &Block, range: Range<usize>, output: &mut Output) -> Result<()> {
        let (bytes, dialect, width) = (block.text.as_bytes(), self.table.dialect, self.table.widest);
        let (ends, cuts) = self.find_cells(block, &range);
        let mut stray_quotes = self.stray_quotes(block, &range).into_iter().peekable();
        let checks_every_row =
            width != self.table.names.len() || self.options.comment.is_some() || self.doubts_points();
        let batch_rows = batch_rows(ends.len());
        let (starts, first_cuts) = (Vec::with_capacity(batch_rows), Vec::with_capacity(batch_rows));
        let mut rows = Rows { block, cuts: &cuts, starts, first_cuts };

        let (mut next_start, mut next_cut) = (range.start, 0);
        let mut next_stray = stray_quotes.peek().map_or(u32::MAX, |span| span.start);
        for end in ends {
            let (start, first_cut) = (next_start, next_cut);
            next_start = next_line(bytes, end as usize);
            next_cut += width;
            let is_usual = cuts.get(next_cut - 1) == Some(&end)
                && bytes[start] > b' '
                && bytes[start] != dialect.separator
                && next_stray > end;
            if !is_usual || checks_every_row {
                next_cut = first_cut + cuts[first_cut..].iter().take_while(|&&cut| cut <= end).count();
                let row = &bytes[start..end as usize];
                if dialect.is_blank(row) || self.options.is_comment(row) {
                    continue;
                }
                if next_stray < end {
                    self.deliver(&mut rows, output)?;
                    let strays: Vec<_> =
                        std::iter::from_fn(|| stray_quotes.next_if(|span| span.start < end)).collect();
                    report_stray_quotes(block, &strays, output)?;
                    next_stray = stray_quotes.peek().map_or(u32::MAX, |span| span.start);
                    continue;
                }
                if let Some(error) = self.fault(&block.text, start, &cuts[first_cut..next_cut]) {
                    self.deliver(&mut rows, output)?;
                    output.bad_record(block, start, error)?;
                    continue;
                }
            }
            rows.starts.push(start as u32);
            rows.first_cuts.push(first_cut as u32);
            if rows.starts.len() == batch_rows {
                self.deliver(&mut rows, output)?;
            }
        }
        self.deliver(&mut rows, output)
    }
}

impl TableParser<'_> {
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
    fn stray_quotes<'a>(&self, block: &'a Block, range: &Range<usize>) -> Vec<&'a Range<u32>> {
        let (bytes, separator) = (&block.text.as_bytes()[..range.end], self.table.dialect.separator);
        let is_stray = |span: &&Range<u32>| {
            let next = bytes[span.end as usize..].iter().find(|&&byte| byte != b' ' || byte == separator);
            next.map_or(is_open(block, span), |&byte| byte != separator && byte != b'\n' && byte != b'\r')
        };
        block.spans.within(range).iter().filter(is_stray).collect()
    }

    fn doubts_points(&self) -> bool {
        self.options.decimal_comma && self.options.thousands.is_none()
    }

    /// What is wrong with the row whose cells end at `cuts`.
    fn fault(&self, text: &str, start: usize, cuts: &[u32]) -> Option<Error> {
        let Table { dialect, names, widest, .. } = self.table;
        let cell = |index: usize| {
            let start = if index == 0 { start } else { cuts[index - 1] as usize + 1 };
            dialect.text(&text[start..cuts[index] as usize])
        };
        if !(names.len()..=*widest).contains(&cuts.len()) {
            return Some(self.ragged(&text[start..cuts[cuts.len() - 1] as usize], cuts.len()));
        }
        if let Some(index) = (names.len()..cuts.len()).find(|&index| !cell(index).trim().is_empty()) {
            return Some(
                Error::new(format!("column {} has no name, yet it holds {}", index + 1, quote(&cell(index))))
                    .with_help("name every column, as in `with header = true, columns = [\"a\", \"b\"]`"),
            );
        }
        (0..names.len()).take_while(|_| self.doubts_points()).find_map(|index| doubtful_point(&cell(index)))
    }

    fn ragged(&self, row: &str, cells: usize) -> Error {
        let width = self.table.names.len();
        let model = if self.table.has_header { "the header" } else { "the first row" };
        let cause = match (cells > width, self.table.dialect.quotes) {
            (true, true) => {
                "put quotes around a cell that holds the separator, as a number with a comma may; "
            }
            (false, false) => "if cells in quotes hold line breaks, load the file `as csv`; ",
            _ => "",
        };
        let unit = if cells == 1 { "cell" } else { "cells" };
        Error::new(format!("this row has {cells} {unit}, but {model} has {width}: {}", quote(row))).with_help(format!(
            "{cause}`with skip = N` passes over lines above the header, `with separator = \";\"` names another \
             separator, `with comment = \"#\"` leaves out remarks, and `try load` drops such rows"
        ))
    }

    fn deliver(&self, rows: &mut Rows, output: &mut Output) -> Result<()> {
        if rows.starts.is_empty() {
            return Ok(());
        }
        let column = |column: &Option<usize>| column.map_or(Column::NULL, |column| self.column(rows, column));
        output.rows(rows.block, &rows.starts, self.columns.iter().map(column).collect())?;
        rows.starts.clear();
        rows.first_cuts.clear();
        Ok(())
    }

    /// Points into the block, unless some cell's text differs from its bytes in the file.
    fn column(&self, rows: &Rows, column: usize) -> Column {
        let (text, dialect, options) = (&rows.block.text, self.table.dialect, self.options);
        let bytes = text.as_bytes();
        let is_simple = !dialect.padded
            && options.null.is_empty()
            && !options.decimal_comma
            && options.thousands.is_none();
        let has_simple_quotes = is_simple && dialect.quotes && !rows.block.spans.has_escapes;
        let mut is_rewritten = false;
        let slice = |cell: Range<usize>| match bytes[cell.start] {
            _ if cell.is_empty() => Slice::NULL,
            // A space, a quote and an apostrophe all come before the digits and letters.
            first if first > b'\'' && is_simple => Slice::new(cell.start, cell.end),
            b'"' if has_simple_quotes
                && cell.len() > 2
                && bytes[cell.start + 1] != b'\''
                && bytes[cell.end - 1] == b'"' =>
            {
                Slice::new(cell.start + 1, cell.end - 1)
            }
            _ if is_rewritten => Slice::NULL,
            _ => self.unusual_cell(text, cell, column).unwrap_or_else(|| {
                is_rewritten = true;
                Slice::NULL
            }),
        };
        let slices = rows.cells(column).map(slice).collect();
        if !is_rewritten {
            return Texts::new(text.clone(), slices, TextKind::Auto).into();
        }
        let mut builder = TextBuilder::with_capacity(TextKind::Auto, rows.starts.len(), 0);
        for (cell, slice) in rows.cells(column).zip(slices) {
            match text.get(slice.range()) {
                None => builder.push(self.value(text, cell, column).as_deref()),
                known => builder.push(known),
            }
        }
        builder.finish()
    }

    fn value<'t>(&self, text: &'t str, cell: Range<usize>, column: usize) -> Option<Cow<'t, str>> {
        let Table { dialect, has_empty_text, .. } = self.table;
        if *has_empty_text
            && text[cell.clone()].trim_matches(' ') == "\"\""
            && !self.options.null.contains(&String::new())
        {
            // A row of nulls has its first cell in quotes, so as not to be blank.
            let next = text[cell.end..].bytes().find(|&byte| byte != dialect.separator);
            let is_null = column == 0 && matches!(next, Some(b'\n' | b'\r' | 0));
            return (!is_null).then(|| text[cell.end..cell.end].into());
        }
        dialect.value(&text[cell], self.options)
    }

    /// `None` if the value is not in the block as it stands.
    #[inline(never)]
    fn unusual_cell(&self, text: &str, cell: Range<usize>, column: usize) -> Option<Slice> {
        match self.value(text, cell, column) {
            None => Some(Slice::NULL),
            Some(Cow::Borrowed(value)) => {
                let start = value.as_ptr().addr() - text.as_ptr().addr();
                Some(Slice::new(start, start + value.len()))
            }
            Some(Cow::Owned(_)) => None,
        }
    }
}

fn is_open(block: &Block, span: &Range<u32>) -> bool {
    block.spans.last_is_open && span.end as usize == block.length
}

/// A stray quote that runs over line breaks has swallowed rows, so even `try load` must stop.
fn report_stray_quotes(block: &Block, spans: &[&Range<u32>], output: &mut Output) -> Result<()> {
    let help = "close the quote, and write a quote within quotes as two; if quotes are ordinary \
                characters in this file, load it `as tsv with separator = \",\"`";
    let swallows =
        |span: &&&Range<u32>| block.text[span.start as usize..span.end as usize - 1].contains(['\n', '\r']);
    let swallows = |span: &&&Range<u32>| is_open(block, span) || swallows(span);
    if let Some(span) = spans.iter().find(swallows) {
        let error = Error::new("a quote opens a cell here and is never closed").with_help(help);
        return Err(output.placed(block, span.start as usize, error));
    }
    let error = Error::new("a cell goes on after its closing quote").with_help(help);
    output.bad_record(block, spans[0].start as usize, error)
}
