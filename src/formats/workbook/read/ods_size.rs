//! Estimates the memory that calamine takes for an `.ods` file.
//!
//! That format writes equal cells and rows once, with a count, and calamine makes a copy for each. So a file of a few
//! bytes may stand for millions of cells.

use std::io::{self, BufRead};

use memchr::memmem;

/// What a cell takes for its value and its formula, besides its text.
const MEMORY_PER_CELL: u64 = 64;

/// `content` is the XML of all sheets.
pub fn memory_of_cells(mut content: impl BufRead) -> io::Result<u64> {
    let mut total = 0u64;
    let mut sheet = SheetSize::default();
    // Each piece is a tag with the text that follows it.
    let mut piece = Vec::new();
    while content.read_until(b'<', &mut piece)? > 0 {
        let name = piece.split(|byte| byte.is_ascii_whitespace() || b">/".contains(byte)).next();
        match name.unwrap_or_default() {
            b"table:table" => total = total.saturating_add(std::mem::take(&mut sheet).bytes()),
            b"table:table-row" => sheet.start_row(count(&piece, "table:number-rows-repeated=")),
            b"table:table-cell" | b"table:covered-table-cell" => {
                let is_filled = ["office:", "table:formula"]
                    .iter()
                    .any(|mark| memmem::find(&piece, mark.as_bytes()).is_some());
                sheet.start_cell(count(&piece, "table:number-columns-repeated="), is_filled);
                sheet.add_text(memmem::find(&piece, b"string-value=").map_or(0, |_| piece.len() as u64));
            }
            b"text:s" => sheet.add_text(count(&piece, "text:c=").saturating_add(piece.len() as u64)),
            _ => sheet.add_text(piece.iter().rev().take_while(|&&byte| byte != b'>').count() as u64),
        }
        piece.clear();
    }
    Ok(total.saturating_add(sheet.bytes()))
}

/// The number in an attribute, or 1 if the tag does not have it.
fn count(tag: &[u8], attribute: &str) -> u64 {
    let Some(start) = memmem::find(tag, attribute.as_bytes()) else { return 1 };
    let digits = tag[start + attribute.len()..].iter().skip(1).take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |number, digit| number.saturating_mul(10).saturating_add(u64::from(digit - b'0')))
}

#[derive(Default)]
struct SheetSize {
    /// The rows so far, and the columns so far in the current row.
    rows: u64,
    columns: u64,
    /// How often the current row is repeated.
    row_copies: u64,
    /// How often the current cell is repeated, or 0 if it is empty.
    cell_copies: u64,
    /// These reach up to the last cell that is not empty.
    used_rows: u64,
    used_columns: u64,
    text_bytes: u64,
}

impl SheetSize {
    fn start_row(&mut self, copies: u64) {
        self.rows = self.rows.saturating_add(copies);
        self.row_copies = copies;
        self.columns = 0;
    }

    fn start_cell(&mut self, copies: u64, is_filled: bool) {
        self.columns = self.columns.saturating_add(copies);
        self.cell_copies = 0;
        if is_filled {
            self.cell_copies = copies.saturating_mul(self.row_copies);
            self.used_rows = self.rows;
            self.used_columns = self.used_columns.max(self.columns);
        }
    }

    fn add_text(&mut self, bytes: u64) {
        self.text_bytes = self.text_bytes.saturating_add(bytes.saturating_mul(self.cell_copies));
    }

    fn bytes(&self) -> u64 {
        let cells = self.used_rows.saturating_mul(self.used_columns);
        cells.saturating_mul(MEMORY_PER_CELL).saturating_add(self.text_bytes)
    }
}
