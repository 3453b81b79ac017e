//! Picks the wanted columns out of the rows of a chunk.

use std::borrow::Cow;
use std::ops::Range;

use super::dialect::SPACES;
use super::file::CsvFile;
use super::layout::CsvLayout;
use super::options::{CsvOptions, Variant};
use super::sheet;
use crate::data::{Column, Slice, TextBuilder, TextKind, Texts};
use crate::formats::records::TextChunk;

/// Rows of data that were checked, and wait to become a batch.
pub struct PendingRows<'a> {
    pub chunk: &'a TextChunk,
    /// The position just past each cell of the chunk. Then come those of the rows that were filled up.
    pub cell_ends: Vec<u32>,
    pub starts: Vec<u32>,
    /// For each row, the index in `cell_ends` of its first cell.
    first_cells: Vec<u32>,
}

impl<'a> PendingRows<'a> {
    pub fn new(chunk: &'a TextChunk, cell_ends: Vec<u32>, capacity: usize) -> Self {
        Self {
            chunk,
            cell_ends,
            starts: Vec::with_capacity(capacity),
            first_cells: Vec::with_capacity(capacity),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, start: usize, first_cell: usize) {
        self.starts.push(start as u32);
        self.first_cells.push(first_cell as u32);
    }

    /// Adds rows of `width` cells that follow each other.
    pub fn push_all(&mut self, starts: &[u32], first_cell: usize, width: usize) {
        self.starts.extend_from_slice(starts);
        self.first_cells.extend((0..starts.len()).map(|row| (first_cell + row * width) as u32));
    }

    /// Adds a row that may have fewer than `width` cells. Those that it lacks all end where the row ends.
    pub fn push_filled(&mut self, start: usize, cells: Range<usize>, width: usize) {
        if cells.len() >= width {
            return self.push(start, cells.start);
        }
        let first_cell = self.cell_ends.len();
        let end = self.cell_ends[cells.end - 1];
        self.cell_ends.extend_from_within(cells);
        self.cell_ends.resize(first_cell + width, end);
        self.push(start, first_cell);
    }

    pub fn clear(&mut self) {
        self.starts.clear();
        self.first_cells.clear();
    }

    /// Where each row's cell of one column lies, with its quotes. A cell that a row lacks starts past its end.
    #[inline]
    fn cells(&self, column: usize) -> impl Iterator<Item = Range<usize>> {
        let cell_ends = &self.cell_ends[..];
        self.starts.iter().zip(&self.first_cells).map(move |(&start, &first)| {
            let cell = first as usize + column;
            let start = if column == 0 { start } else { cell_ends[cell - 1] + 1 };
            start as usize..cell_ends[cell] as usize
        })
    }

    /// As `cells`, with null for an empty cell, and without the quotes of a plain cell if it `STRIPS_QUOTES`. It also
    /// lists the rows whose cells are not plain.
    #[inline(never)]
    fn slices<const STRIPS_QUOTES: bool>(&self, column: usize, edges: &Edges) -> (Vec<Slice>, Vec<usize>) {
        let bytes = self.chunk.text.as_bytes();
        let mut slices = vec![Slice::NULL; self.starts.len()];
        let mut unusual_rows = Vec::new();
        for (row, (slice, cell)) in slices.iter_mut().zip(self.cells(column)).enumerate() {
            if cell.is_empty() {
                continue;
            }
            let is_quoted = STRIPS_QUOTES
                && (bytes[cell.start] == b'"')
                    & (bytes[cell.end - 1] == b'"')
                    & (cell.len() > 2)
                    & !self.chunk.quoted_ranges.has_escapes_at(cell.start);
            let inside = cell.start + usize::from(is_quoted)..cell.end - usize::from(is_quoted);
            if edges.is_unusual(bytes[inside.start], bytes[inside.end - 1]) {
                std::hint::cold_path();
                unusual_rows.push(row);
                *slice = Slice::new(cell.start, cell.end);
            } else {
                *slice = Slice::new(inside.start, inside.end);
            }
        }
        (slices, unusual_rows)
    }
}

/// Tells from the first and the last byte of a text that it is plain, which means that its value is that text.
#[derive(Clone)]
struct Edges {
    is_unusual_first: [bool; 256],
    is_unusual_last: [bool; 256],
}

impl Edges {
    #[inline(always)]
    fn is_plain(&self, text: &[u8]) -> bool {
        text.first().zip(text.last()).is_some_and(|(&first, &last)| !self.is_unusual(first, last))
    }

    #[inline(always)]
    fn is_unusual(&self, first: u8, last: u8) -> bool {
        self.is_unusual_first[usize::from(first)] | self.is_unusual_last[usize::from(last)]
    }
}

/// The tests for plain cells, with the options of one `load`.
pub struct CellEdges {
    bare: Edges,
    /// This is for the text between the quotes of a cell.
    quoted: Edges,
}

impl CellEdges {
    pub fn new(options: &CsvOptions) -> Self {
        let mut quoted = Edges { is_unusual_first: [false; 256], is_unusual_last: [false; 256] };
        // This may be a formula guard.
        quoted.is_unusual_first[usize::from(b'\'')] = true;
        for byte in 0..=u8::MAX {
            // White space may stand around a text that means null, and around a number that is rewritten.
            let may_be_space = !byte.is_ascii_graphic();
            let may_start = |null: &String| may_be_space || null.as_bytes().first() == Some(&byte);
            quoted.is_unusual_first[usize::from(byte)] |= options.null.iter().any(may_start);
            quoted.is_unusual_last[usize::from(byte)] = (options.decimal_comma
                || options.thousands.is_some())
                && (may_be_space || byte.is_ascii_digit());
        }
        let mut bare = quoted.clone();
        bare.is_unusual_first[usize::from(b'"')] = true;
        bare.is_unusual_first[usize::from(sheet::NULL_ROW)] |= options.is_sheet();
        for space in SPACES {
            let bytes = space.to_string().into_bytes();
            bare.is_unusual_first[usize::from(bytes[0])] = true;
            bare.is_unusual_last[usize::from(bytes[bytes.len() - 1])] = true;
        }
        Self { bare, quoted }
    }
}

impl CsvFile<'_> {
    /// Makes a column for each field. `wanted` has the file's column for each field that is read.
    pub fn columns(&self, rows: &PendingRows, wanted: &[Option<usize>], edges: &CellEdges) -> Vec<Column> {
        let make_column = |column: usize| {
            let values = self.column(rows, column, edges);
            if !self.layout.dialect.is_sheet {
                return values;
            }
            let raw_cells = rows.cells(column).map(|cell| rows.chunk.text.get(cell).unwrap_or_default());
            self.with_kinds_of_sheet(values, raw_cells)
        };
        wanted.iter().map(|column| column.map_or(Column::NULL, make_column)).collect()
    }

    /// The column points into the chunk, unless some cell's text differs from its bytes in the file.
    fn column(&self, rows: &PendingRows, column: usize, edges: &CellEdges) -> Column {
        let text = &rows.chunk.text;
        let dialect = self.layout.dialect;
        let quoted_ranges = &rows.chunk.quoted_ranges;
        let (mut slices, unusual_rows) = if dialect.quotes && quoted_ranges.has_quotes {
            rows.slices::<true>(column, &edges.bare)
        } else {
            rows.slices::<false>(column, &edges.bare)
        };
        let mut is_rewritten = false;
        for row in unusual_rows {
            let slice = &mut slices[row];
            let cell = slice.range();
            *slice = match &text.as_bytes()[cell.clone()] {
                [b'"', inside @ .., b'"']
                    if dialect.quotes
                        && edges.quoted.is_plain(inside)
                        && !quoted_ranges.has_escapes_at(cell.start) =>
                {
                    Slice::new(cell.start + 1, cell.end - 1)
                }
                b"\"\"" if dialect.quotes && !self.layout.has_empty_text => Slice::NULL,
                _ if is_rewritten => Slice::NULL,
                _ => self.unusual_cell(text, cell, column).unwrap_or_else(|| {
                    is_rewritten = true;
                    Slice::NULL
                }),
            };
        }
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
        let CsvLayout { mut dialect, has_empty_text, .. } = *self.layout;
        let raw = text.get(cell.clone())?;
        if has_empty_text
            && !dialect.is_sheet
            && raw.trim_matches(' ') == "\"\""
            && !self.options.null.contains(&String::new())
        {
            // A row of nulls has its first cell in quotes, so as not to be blank.
            let next = text[cell.end..].bytes().find(|&byte| byte != dialect.separator);
            let is_null = column == 0 && matches!(next, Some(b'\n' | b'\r' | 0));
            return if is_null { None } else { Some(text[cell.end..cell.end].into()) };
        }
        // TSV has no quotes with which `store` could protect the spaces around a text.
        let is_padded = || raw.starts_with(SPACES) || raw.ends_with(SPACES);
        if dialect.variant == Variant::Tsv && self.options.trim.is_none() && is_padded() {
            dialect.trims = !self.is_own_output();
        }
        dialect.value(raw, self.options, self.layout.is_text[column])
    }

    /// Returns `None` if the value is not in the chunk as it stands.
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
