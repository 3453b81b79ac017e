//! Picks the wanted columns out of the rows of a chunk.

use std::borrow::Cow;
use std::ops::Range;

use super::dialect::SPACES;
use super::file::CsvFile;
use super::layout::CsvLayout;
use super::options::Variant;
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

    /// As `cells`, with null for an empty cell.
    #[inline(never)]
    fn slices(&self, column: usize) -> Vec<Slice> {
        let slice =
            |cell: Range<usize>| if cell.is_empty() { Slice::NULL } else { Slice::new(cell.start, cell.end) };
        self.cells(column).map(slice).collect()
    }
}

/// For each byte, bit 0 says that it may start a quote, a formula guard or a space, and bit 1 that it may
/// end a space.
const EDGES: [u8; 256] = {
    let mut edges = [0; 256];
    edges[b'"' as usize] = 1;
    edges[b'\'' as usize] = 1;
    let mut index = 0;
    while index < SPACES.len() {
        let mut bytes = [0; 4];
        let length = SPACES[index].encode_utf8(&mut bytes).len();
        edges[bytes[0] as usize] |= 1;
        edges[bytes[length - 1] as usize] |= 2;
        index += 1;
    }
    edges
};

/// Whether a cell with these first and last bytes needs no change, such as removing quotes or spaces.
#[inline(always)]
fn has_plain_edges(first: u8, last: u8) -> bool {
    (EDGES[usize::from(first)] & 1) | (EDGES[usize::from(last)] & 2) == 0
}

impl CsvFile<'_> {
    /// Makes a column for each field. `wanted` has the file's column for each field that is read.
    pub fn columns(&self, rows: &PendingRows, wanted: &[Option<usize>]) -> Vec<Column> {
        wanted.iter().map(|column| column.map_or(Column::NULL, |column| self.column(rows, column))).collect()
    }

    /// The column points into the chunk, unless some cell's text differs from its bytes in the file.
    fn column(&self, rows: &PendingRows, column: usize) -> Column {
        let text = &rows.chunk.text;
        let dialect = self.layout.dialect;
        let options = self.options;
        let bytes = text.as_bytes();
        let is_simple = options.null.is_empty() && !options.decimal_comma && options.thousands.is_none();
        let has_simple_quotes = is_simple && dialect.quotes && !rows.chunk.quoted_ranges.has_escapes;
        let mut is_rewritten = false;
        let mut slices = rows.slices(column);

        let is_plain = |slice: &Slice| match bytes.get(slice.range()) {
            Some([first, .., last]) => has_plain_edges(*first, *last),
            Some([only]) => has_plain_edges(*only, *only),
            _ => true,
        };
        // Most columns need no change, and a loop that only looks is faster.
        let plain = if is_simple { slices.iter().take_while(|slice| is_plain(slice)).count() } else { 0 };
        for slice in slices[plain..].iter_mut().filter(|slice| !slice.is_null()) {
            let cell = slice.range();
            *slice = match bytes[cell.clone()] {
                _ if is_simple && is_plain(slice) => continue,
                [b'"', second, .., b'"'] if has_simple_quotes && second != b'\'' => {
                    Slice::new(cell.start + 1, cell.end - 1)
                }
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
        if has_empty_text && raw.trim_matches(' ') == "\"\"" && !self.options.null.contains(&String::new()) {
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
