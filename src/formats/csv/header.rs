//! Reads the header of a CSV or TSV file, and names the columns.
//!
//! If the first rows can be read in two ways, that is an error which names the option that chooses between them.

use super::dialect::{Dialect, between_quotes, has_ambiguous_point, has_decimal_comma};
use super::first_rows::FirstRows;
use super::kinds::{CellKind, is_numeric_name};
use super::labels::is_row_of_units;
use super::layout::{CsvLayout, HELP_ESCAPE, UnitRows, make_distinct, names_as_list};
use super::options::{CsvOptions, Variant};
use super::record_ends::quote_search_bytes;
use super::rows::{CsvRow, rows};
use super::separator::{Sample, usual_dialect};
use super::sheet::is_own_sheet;
use crate::data::Number;
use crate::error::{Error, Result};
use crate::formats::limits::MAX_FIELDS;
use crate::formats::read::loose_name;
use crate::formats::records::{HeadReader, count_line_breaks, is_valid_text, not_text_error};

/// The label of a subtotal may follow those of its groups, as in `2024,East,Total`.
const MAX_LABEL_COLUMNS: usize = 3;
/// The most rows that a header of several levels has below its first.
const MAX_LOWER_HEADER_ROWS: usize = 4;
/// The names are copied about this often on their way into the plan.
const COPIES_OF_HEADER: usize = 10;

/// Leaves `head` at the first row of data. It returns `None` for a file with no rows.
pub fn read_header(
    head: &mut HeadReader,
    variant: Variant,
    options: &CsvOptions,
) -> Result<Option<CsvLayout>> {
    let (dialect, is_certain) = usual_dialect(head, variant, options)?;
    let mut is_all_read = false;
    let (layout, length) = loop {
        head.make_room(quote_search_bytes(head.rest()))?;
        let sample = Sample::new(head, dialect, options);
        if !sample.is_complete(head) && !is_all_read {
            is_all_read = !head.read_more()?;
            continue;
        }
        let Some(first) = sample.rows.first() else {
            if head.has_ended {
                check_footer_leaves_header(head, dialect, options)?;
                break (None, head.rest().len());
            }
            return Err(dialect.record_ends(options).too_long_error().in_data(head.file.place(head.line)));
        };
        let place = head.file.place(line_of(head, first));
        let sample = sample.best(head, is_certain, options).map_err(|error| error.in_data(place))?;
        let header = Header { head, options, sample: &sample, row: &sample.rows[sample.first] };
        if options.expects_header() {
            head.make_room(COPIES_OF_HEADER * header.row.range.len())?;
        }
        let layout = header.layout().map_err(|error| error.in_data(head.file.place(header.line())))?;
        let length = if layout.has_header { header.row.range.end } else { header.row.range.start };
        break (Some(layout), length);
    };
    head.advance(length);
    Ok(layout)
}

/// This is called for a file that has no rows above its footer. It fails if the footer has taken the header.
fn check_footer_leaves_header(head: &HeadReader, dialect: Dialect, options: &CsvOptions) -> Result<()> {
    if !options.expects_header() {
        return Ok(());
    }
    let mut rows = rows(head.rest(), true, dialect, options).filter(|row| row.used_width() > 0);
    let Some(header) = rows.next() else { return Ok(()) };
    let error =
        Error::new(format!("`footer = {}` skips the whole file, even its header", options.text.footer));
    Err(error
        .with_help(
            "make `footer` smaller; if only some files end with notes or totals, use `try load` instead",
        )
        .in_data(head.file.place(line_of(head, &header))))
}

fn line_of(head: &HeadReader, row: &CsvRow) -> u64 {
    head.line + count_line_breaks(&head.rest()[..row.range.start])
}

/// The first row of a table, which is its header unless the options say that it has none.
struct Header<'a> {
    head: &'a HeadReader<'a>,
    options: &'a CsvOptions,
    sample: &'a Sample<'a>,
    row: &'a CsvRow<'a>,
}

impl Header<'_> {
    fn line(&self) -> u64 {
        line_of(self.head, self.row)
    }

    fn below(&self) -> &[CsvRow<'_>] {
        &self.sample.rows[self.sample.first + 1..]
    }

    fn layout(&self) -> Result<CsvLayout> {
        let has_header = self.options.expects_header();
        let dialect = self.sample.dialect;
        if self.row.cells.len() > MAX_FIELDS {
            return Err(Error::new(format!("a file cannot have more than {MAX_FIELDS} columns")));
        }
        let header_error = if has_header { self.check()? } else { None };
        let names = self.names()?;
        // A separator at the end of each row makes no column.
        let has_one_more =
            |row: &CsvRow| row.cells.len() == names.len() + 1 && row.used_width() <= names.len();
        let has_trailing_separator =
            has_header && !self.below().is_empty() && self.below().iter().all(has_one_more);
        let max_cells = self.row.cells.len().max(names.len() + usize::from(has_trailing_separator));

        let data = &self.sample.rows[self.sample.first + usize::from(has_header)..];
        let kinds: Vec<_> = (0..names.len()).map(|column| CellKind::of_column(data, column)).collect();
        let is_text = |name: &String| {
            self.options.text_fields.iter().any(|field| loose_name(field) == loose_name(name))
        };
        let label_columns = label_columns(&kinds);
        Ok(CsvLayout {
            dialect,
            max_cells,
            has_header,
            header_error,
            has_empty_text: dialect.is_sheet || dialect.quotes && !self.has_needless_quotes(),
            item_columns: item_columns(data, label_columns[0], names.len()),
            label_columns,
            header_line: self.header_line(&kinds),
            kinds,
            is_text: names.iter().map(is_text).collect(),
            may_group_with_points: self.may_group_with_points(data),
            unit_rows: self.unit_rows(&names),
            names,
            is_provisional: false,
        })
    }

    /// Refuses a first row that may not be a header. It returns the [`CsvLayout::header_error`].
    fn check(&self) -> Result<Option<Error>> {
        if !is_valid_text(&self.head.rest()[self.row.range.clone()], self.head.encoding) {
            return Err(not_text_error(self.head.encoding));
        }
        if self.sample.has_stray_quote(self.row) {
            let has_backslash = self.row.cells.iter().any(|cell| cell.contains("\\\""));
            let help = if has_backslash {
                HELP_ESCAPE
            } else {
                "close the quote, or set `separator` if the cells are split in the wrong places"
            };
            return Err(
                Error::new("a quote in the header is not closed at the end of its cell").with_help(help)
            );
        }
        if self.options.header.is_some() || is_own_sheet(self.head.file) {
            return Ok(None);
        }
        let first_rows = FirstRows::new(&self.sample.rows);
        let first = self.sample.first;
        if self.options.text.skip.is_none()
            && let Some(other_candidate) = first_rows.other_candidate(first)
        {
            let line = self.line();
            let other = line_of(self.head, &self.sample.rows[other_candidate]);
            let unit = if self.options.is_sheet() { "row" } else { "line" };
            return Err(Error::new(format!("the header could be this row, or the one on {unit} {other}"))
                .with_help(format!(
                    "if the table starts on {unit} {other}, add `with skip = {}`; \
                     if {unit} {line} is the header, add `with {}`",
                    other - 1,
                    self.options_to_keep_header()
                )));
        }
        if !first_rows.is_like_data(first) {
            return Ok(None);
        }
        let skip = if first > 0 { format!("skip = {}, ", self.line() - 1) } else { String::new() };
        let error = Error::new("the first row of the table looks like data, not like a header").with_help(format!(
            "if it is data, add `with {skip}header = false` to get the fields c1, c2 and so on, or name them \
             with the option `columns`; if it is the header, add `with {}`",
            self.options_to_keep_header()
        ));
        // A file that `store` wrote without a header shows that by its numbers and dates.
        if self.row.filled().any(|column| is_numeric_name(self.row.cell(column))) {
            return Err(error);
        }
        Ok(Some(error.in_data(self.head.file.place(self.line()))))
    }

    /// The options to suggest if this row is the header. They also allow the rows below to be shorter, if
    /// they are.
    fn options_to_keep_header(&self) -> String {
        let is_short = |row: &CsvRow| row.cells.len() < self.row.used_width();
        let missing = if self.below().iter().all(is_short) { ", missing = null" } else { "" };
        format!("header = true{}", if self.below().is_empty() { "" } else { missing })
    }

    fn names(&self) -> Result<Vec<String>> {
        let name_in_file = |column: usize| {
            let raw = self.row.cells.get(column).map_or("", |cell| cell.trim());
            let name = Dialect { trims: true, ..self.sample.dialect }.text(raw);
            if name.trim().is_empty() { String::new() } else { name.into_owned() }
        };
        let names_in_file = || (0..self.row.cells.len()).map(name_in_file);
        if let Some(columns) = &self.options.columns {
            return self.check_columns(columns, names_in_file()).map(|()| columns.clone());
        }
        if !self.options.expects_header() {
            return Ok(make_distinct(vec![String::new(); self.width_without_header()]));
        }
        let used_width = self.below().iter().map(CsvRow::used_width).fold(self.row.used_width(), usize::max);
        let names = make_distinct(names_in_file().take(used_width).collect());
        self.check_for_unnamed_first_column(&names)?;
        Ok(names)
    }

    /// If rows may be short, the first row may be short too, so the widest row counts.
    fn width_without_header(&self) -> usize {
        let rows = if self.options.fills_missing { &self.sample.rows[..] } else { &[] };
        rows.iter().map(|row| row.cells.len()).fold(self.row.cells.len(), usize::max)
    }

    /// Refuses a header that has one cell fewer than every row. R writes such files, because it gives the column
    /// of row names no name. But a comma inside a cell of every row looks just the same.
    fn check_for_unnamed_first_column(&self, names: &[String]) -> Result<()> {
        let cells = self.row.cells.len();
        let below = self.below();
        let is_wider = |row: &CsvRow| row.cells.len() == cells + 1;
        if !below.iter().all(is_wider) || !below.iter().any(|row| row.has(cells)) {
            return Ok(());
        }
        let columns = make_distinct([String::new()].into_iter().chain(names.iter().cloned()).collect());
        Err(Error::new(format!("every row has {} cells, but the header has {cells}", cells + 1)).with_help(
            format!(
                "if the first column has no name, add `with header = true, columns = {}`; if a cell contains \
             the separator (such as a number with a comma), put quotes around the cell",
                names_as_list(&columns)
            ),
        ))
    }

    fn check_columns(&self, columns: &[String], names_in_file: impl Iterator<Item = String>) -> Result<()> {
        let loose_names = names_in_file.map(|name| loose_name(&name));
        if self.options.header.is_none() && columns.iter().map(|name| loose_name(name)).eq(loose_names) {
            return Err(Error::new("the first row repeats the names in `columns`")
                .with_help("add `header = true` if it is a header, or `header = false` if it is data"));
        }
        let fits = |row: &CsvRow| {
            row.used_width() <= columns.len()
                && (columns.len() <= row.cells.len() || self.options.fills_missing)
        };
        if fits(self.row) || self.options.expects_header() && self.below().first().is_some_and(fits) {
            return Ok(());
        }
        let names = columns.len();
        let cells = self.row.cells.len();
        Err(Error::new(format!("`columns` has {names} names, but the first row has {cells} cells"))
            .with_help(format!(
                "name every column; if this row is a title, skip it with `skip = {}`",
                self.line()
            )))
    }

    /// Whether the program that wrote the file puts every cell in quotes.
    fn has_needless_quotes(&self) -> bool {
        let needs_quotes = |text: &str| {
            text.trim() != text
                || is_numeric_name(text)
                || text.contains([',', ';', '\t', '|', '"', '\n', '\r'])
        };
        // A separator at the end of the row leaves an empty cell without quotes.
        let mut cells = &self.row.cells[..];
        if let [others @ .., last] = cells
            && last.is_empty()
        {
            cells = others;
        }
        let texts: Option<Vec<_>> = cells.iter().map(|cell| between_quotes(cell)).collect();
        texts.is_some_and(|texts| !texts.iter().all(|text| needs_quotes(text)))
    }

    fn may_group_with_points(&self, data: &[CsvRow]) -> bool {
        let options = self.options;
        if options.thousands.is_some() || options.decimal_point || options.is_sheet() {
            return false;
        }
        let any_cell = |test: &dyn Fn(&str) -> bool| {
            data.iter().any(|row| row.filled().any(|column| test(row.cell(column))))
        };
        let has_point = |cell: &str| cell.contains('.') && Number::parse(cell).is_ok();
        match self.sample.dialect.separator {
            _ if options.decimal_comma || any_cell(&has_decimal_comma) => true,
            b';' => true,
            b',' => false,
            _ => !any_cell(&|cell| has_point(cell) && !has_ambiguous_point(cell)),
        }
    }

    /// The [`CsvLayout::header_line`]. There is none for a single column of words or for a header of numbers,
    /// because a row of data may then be equal to the header.
    fn header_line(&self, kinds: &[CellKind]) -> Option<String> {
        let has_name =
            self.row.filled().any(|column| CellKind::of(self.row.cell(column)) != CellKind::Number);
        let is_word_list = matches!(kinds, [CellKind::Words | CellKind::Missing]);
        if self.options.expects_header() && has_name && !is_word_list {
            Some(self.row.line(self.sample.dialect))
        } else {
            None
        }
    }

    /// How many rows below the header belong to it. Where columns have names on several levels, pandas writes
    /// a row for each level, and then a row that names the first columns, which were empty so far.
    fn lower_rows(&self) -> usize {
        let below = self.below();
        let unnamed = self.row.filled().next().unwrap_or(0);
        let has_no_number =
            |row: &&CsvRow| row.filled().all(|column| !CellKind::of(row.cell(column)).is_numeric());
        let mut levels = below.iter().take(MAX_LOWER_HEADER_ROWS).take_while(has_no_number);
        if let Some(last @ 1..) = levels.position(|row| row.filled().eq(0..unnamed))
            && CellKind::of(below[0].cell(unnamed)) == CellKind::Words
            && CellKind::of_column(&below[last + 1..], unnamed).is_numeric()
        {
            return last + 1;
        }
        usize::from(below.split_first().is_some_and(|(row, data)| is_row_of_units(row, data, self.options)))
    }

    fn unit_rows(&self, names: &[String]) -> Option<UnitRows> {
        if !self.options.expects_header() {
            return None;
        }
        let rows = &self.below()[..self.lower_rows()];
        let first = rows.first()?;
        let last = rows.last()?;
        let header = if self.options.header.is_some() { "header = false, " } else { "" };
        let message = "the row below the header seems to contain units or more names, not data";
        let error = Error::new(message).with_help(format!(
            "`try load` skips this row; if every file has such a row, you can also add `with {header}skip = \
             {}, columns = {}`; if it is data, add `with all_rows = true`",
            line_of(self.head, last),
            names_as_list(names)
        ));
        let offsets = self.head.offset + first.range.start as u64..self.head.offset + last.range.end as u64;
        Some(UnitRows { offsets, error })
    }
}

/// The [`CsvLayout::label_columns`]: the first column in use, the first column of text, and the columns of text
/// among the first few. There are only a few, because each costs time in every row.
fn label_columns(kinds: &[CellKind]) -> Vec<usize> {
    let first = kinds.iter().position(|kind| *kind != CellKind::Missing).unwrap_or(0);
    let mut texts = (first..kinds.len()).filter(|&column| !kinds[column].is_numeric());
    let mut columns = vec![first];
    columns.extend(texts.next());
    columns.extend(texts.take_while(|&column| column < first + MAX_LABEL_COLUMNS));
    columns.dedup();
    columns
}

/// The [`CsvLayout::item_columns`]. A column is one of them if the rows come in groups, and if it has no empty
/// cell in the middle of a group. An empty cell there would be an ordinary missing value.
fn item_columns(data: &[CsvRow], first: usize, width: usize) -> Vec<usize> {
    let is_one_group =
        |rows: &[CsvRow], column: usize| (first..column).all(|left| rows[0].cell(left) == rows[1].cell(left));
    let holds_items = |&column: &usize| {
        data.len() > 1
            && is_one_group(data, column)
            && data
                .windows(2)
                .all(|pair| pair[0].has(column) || !is_one_group(pair, column) || !pair[1].has(column))
    };
    (first + 1..(first + MAX_LABEL_COLUMNS).min(width.saturating_sub(1))).filter(holds_items).collect()
}
