//! CSV and TSV, as programs write them and as people save them.
//!
//! Before the run, the first rows settle the [`separator`] and the [`header`]. During the run, the [`parser`]
//! picks out the wanted columns. It stops only at the rare row that could be misread, for a [`verdict`].
//! That depends on nothing but that row and the [`preview`] of its file, so it is the same
//! however the file is cut into splits.

mod cells;
mod columns;
mod doubts;
mod faults;
pub mod formula;
mod header;
mod kinds;
mod labels;
mod notes;
mod parser;
mod preview;
mod rows;
mod separator;
mod sieve;
mod sums;
mod totals;
mod verdict;

use std::ops::Range;

use self::cells::Dialect;
pub use self::doubts::Findings;
pub use self::header::{loose, read_header};
use self::kinds::Kind;
pub use self::kinds::is_numeric_name;
pub use self::parser::TableParser;
use crate::error::Error;

/// What the first rows of a file show.
#[derive(Debug)]
pub struct Table {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The most cells in a row. Those past the names must be empty.
    widest: usize,
    has_header: bool,
    /// The error for a header that looks like data, yet could be the fields of a script, such as `c1` or `2015`.
    /// It stands unless mrflow stored the file.
    pub header_doubt: Option<Error>,
    /// Whether `""` is empty text. Programs that quote every cell write it for null.
    has_empty_text: bool,
    /// What most cells of each column hold.
    kinds: Vec<Kind>,
    /// For each column, whether the script declares it as text.
    is_text: Vec<bool>,
    /// The columns in which the label of a total is looked for. The first is the first that the table uses.
    label_columns: Vec<usize>,
    /// The columns that a subtotal may leave empty while it keeps the name of its group, as in `East,,30`.
    item_columns: Vec<usize>,
    /// The header as it is written, unless a row of data could well be equal to it.
    header_line: Option<String>,
    /// Whether the file may come from a country that writes 1100 as `1.100`.
    may_group_with_points: bool,
    /// The offsets of the rows of units or further names below the header, and the error for them.
    units: Option<(Range<u64>, Error)>,
}
