//! Decides what becomes of a row. Nearly every row passes a few quick tests, and only the others are judged.

use std::ops::Range;

use memchr::{memchr_iter, memmem};

use super::labels::{
    LABEL_STARTS, MIN_SENTENCE_BYTES, TOTAL_ENDINGS, is_like_number, is_padding, total_word,
};
use super::rows::Row;
use super::{Table, TableParser};
use crate::error::Error;
use crate::formats::read::blocks::Block;

/// One row of a block.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// The block's.
    pub text: &'a str,
    pub start: usize,
    /// The position just past each of its cells.
    pub cuts: &'a [u32],
}

impl<'a> Line<'a> {
    #[inline(always)]
    fn cell(self, column: usize) -> Range<usize> {
        let start = if column == 0 { self.start } else { self.cuts[column - 1] as usize + 1 };
        start..self.cuts[column] as usize
    }

    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.start..self.cuts[self.cuts.len() - 1] as usize
    }

    fn to_row(self) -> Row<'a> {
        let cells = (0..self.cuts.len()).map(|column| self.text[self.cell(column)].into()).collect();
        Row { range: self.range(), position: 0, cells, follows_blank: false }
    }
}

/// What the parser knows of a row besides its cells.
#[derive(Clone, Copy)]
pub struct Context {
    pub offset: u64,
    /// Whether it holds one of the [suspects](TableParser::suspects).
    pub is_suspect: bool,
    /// False if the row before it is known to be data.
    pub may_follow_table: bool,
}

pub enum Verdict {
    Data,
    /// The row seems to be no data, which is an error unless the script drops it.
    Doubtful(Error),
    /// The row is faulty, and `try load` may drop it.
    Bad(Error),
    /// The whole file can be read in two ways.
    Ambiguous(Error),
}

impl TableParser<'_> {
    /// Positions within the rows that need a closer look: units, the word `total`, the header again, a cell such
    /// as `1.100` where that may be 1100, and quotes in TSV. `offset` is the block's.
    pub(super) fn suspects(&self, block: &Block, range: &Range<usize>, offset: u64) -> Vec<u32> {
        let bytes = block.text.as_bytes();
        let find = |byte| memchr_iter(byte, &bytes[range.clone()]).map(|found| range.start + found);
        let units = self.table.units.as_ref().and_then(|(units, _)| units.start.checked_sub(offset));
        let mut suspects =
            Vec::from_iter(units.map(|units| units as usize).filter(|units| range.contains(units)));
        for text in TOTAL_ENDINGS.into_iter().chain(self.table.header_line.as_deref()) {
            suspects.extend(memmem::find_iter(&bytes[range.clone()], text).map(|found| range.start + found));
        }
        if self.doubts.may_have_ambiguous_points() {
            let digits =
                |point: usize| bytes[point + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            suspects.extend(find(b'.').filter(|&point| digits(point) == 3));
        }
        if self.doubts.may_have_quoted_cells() {
            let starts_cell = |&quote: &usize| {
                quote == range.start
                    || bytes[quote - 1] <= b' '
                    || bytes[quote - 1] == self.table.dialect.separator
            };
            suspects.extend(find(b'"').filter(starts_cell));
        }
        suspects.sort_unstable();
        suspects.into_iter().map(|position| position as u32).collect()
    }

    /// A quick test that passes few rows of data. Every total or note that follows a row of data passes it,
    /// or holds one of the suspects.
    pub(super) fn needs_closer_look(&self, line: Line) -> bool {
        let (bytes, Table { dialect, label_columns, item_columns, .. }) = (line.text.as_bytes(), self.table);
        let is_filler = |byte: &u8| *byte == dialect.separator || is_padding(*byte);
        let is_empty = |range: Range<usize>| bytes[range].iter().all(is_filler);
        let may_be_label = |&column: &usize| LABEL_STARTS.may_be_label(bytes, line.cell(column));
        let first = line.cell(label_columns[0]);
        if item_columns.iter().any(|&column| is_empty(line.cell(column))) {
            return true;
        }
        if is_like_number(&bytes[first.clone()]) {
            return label_columns[1..].iter().any(may_be_label);
        }
        label_columns.iter().any(may_be_label)
            || is_empty(first.end..line.range().end) && self.is_long_or_unusual(&bytes[first])
            || label_columns.iter().all(|&column| is_empty(line.cell(column)))
    }

    /// The same for a cell that is alone in its row. Notes are long, have several words, start with a mark,
    /// or stand among numbers.
    fn is_long_or_unusual(&self, cell: &[u8]) -> bool {
        let is_numeric = self.table.kinds[self.table.label_columns[0]].is_numeric();
        let is_unusual = |first: &u8| {
            !first.is_ascii_digit() && (is_numeric || b"*#".contains(first) || !first.is_ascii())
        };
        self.table.names.len() > 1
            && (cell.len() >= MIN_SENTENCE_BYTES
                || cell.contains(&b' ')
                || cell.iter().find(|&&byte| byte > b'"').is_some_and(is_unusual))
    }

    /// Whether a row with all its cells is a suspect for the word `total` in a label, or for being the header.
    fn has_total_or_is_header(&self, line: Line) -> bool {
        let has_total = |&column: &usize| total_word(&line.text[line.cell(column)]).is_some();
        self.table.label_columns.iter().any(has_total)
            || self.table.header_line.as_ref().is_some_and(|header| line.text[line.range()].ends_with(header))
    }

    pub(super) fn judge(&self, line: Line, context: Context) -> Verdict {
        let Table { dialect, names, widest, .. } = self.table;
        let (cells, text) = (line.cuts.len(), &line.text[line.range()]);
        if let Some(error) = self.doubts.units(context.offset) {
            return Verdict::Doubtful(error);
        }
        let is_ragged = !(names.len()..=*widest).contains(&cells);
        let is_bad = is_ragged && !(cells < *widest && self.options.fills_missing);
        let may_end_table = context.may_follow_table || is_bad;
        if (may_end_table
            || is_ragged
            || self.needs_closer_look(line)
            || context.is_suspect && self.has_total_or_is_header(line))
            && let Some(error) = self.doubts.extra_row(&line.to_row(), text, context.offset, may_end_table)
        {
            return Verdict::Doubtful(error);
        }
        if is_bad {
            return Verdict::Bad(self.table.ragged(text, cells));
        }
        let raw = |column: usize| &line.text[line.cell(column)];
        if let Some(column) =
            (names.len()..cells).find(|&column| !dialect.text(raw(column)).trim().is_empty())
        {
            return Verdict::Bad(self.table.unnamed(column, &dialect.text(raw(column))));
        }
        if !context.is_suspect {
            return Verdict::Data;
        }
        let fault = |column| {
            self.doubts.quoted_cell(raw(column)).or_else(|| self.doubts.ambiguous_point(column, raw(column)))
        };
        match (0..cells.min(names.len())).find_map(fault) {
            None => Verdict::Data,
            // Where the script has named the decimal mark, it is the cell that is wrong.
            Some(error) if self.options.decimal_comma && dialect.quotes => Verdict::Bad(error),
            Some(error) => Verdict::Ambiguous(error),
        }
    }
}
