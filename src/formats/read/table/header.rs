//! Reads the header of a CSV or TSV file, and names the columns.
//!
//! What the first rows leave in doubt is an error that names the option which settles it.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::Table;
use super::cells::{Dialect, between_quotes, has_ambiguous_point, has_decimal_comma};
use super::faults::ESCAPE;
use super::kinds::{Kind, is_numeric_name};
use super::labels::is_row_of_units;
use super::notes::Opening;
use super::rows::{Row, rows};
use super::separator::{SAMPLE_ROWS, Sample, usual_dialect};
use crate::data::Number;
use crate::error::{Error, Result, quote};
use crate::formats::Format;
use crate::formats::read::framing::count_line_breaks;
use crate::formats::read::options::Options;
use crate::formats::read::shape::Top;
use crate::formats::read::source::not_text;
use crate::formats::read::{MAX_FIELDS, blocks};

/// The label of a subtotal may follow those of its groups, as in `2024,East,Total`.
const MAX_LABEL_COLUMNS: usize = 3;
/// The most rows that a header of several levels has below its first.
const MAX_LOWER_HEADER_ROWS: usize = 4;

/// Leaves `top` at the first row of data. `None` is a file with no rows.
pub fn read_header(top: &mut Top, format: Format, options: &Options) -> Result<Option<Table>> {
    let (dialect, is_certain) = usual_dialect(top, format, options)?;
    let mut is_all_read = false;
    let (table, length) = loop {
        let sample = Sample::new(top, dialect, options);
        if sample.rows.len() < SAMPLE_ROWS && !top.ended && !is_all_read {
            is_all_read = !top.read_more()?;
            continue;
        }
        let Some(first) = sample.rows.first() else {
            if top.ended {
                check_footer_leaves_header(top, dialect, options)?;
                break (None, top.rest().len());
            }
            return Err(blocks::too_long(&dialect.framing(options)).in_data(top.source.place(top.line)));
        };
        let place = top.source.place(line_of(top, first));
        let sample = sample.best(top, is_certain, options).map_err(|error| error.in_data(place))?;
        let header = Header { top, options, sample: &sample, row: &sample.rows[sample.first] };
        let table = header.table().map_err(|error| error.in_data(top.source.place(header.line())))?;
        let length = if table.has_header { header.row.range.end } else { header.row.range.start };
        break (Some(table), length);
    };
    top.advance(length);
    Ok(table)
}

/// For a file that has no rows above its footer.
fn check_footer_leaves_header(top: &Top, dialect: Dialect, options: &Options) -> Result<()> {
    let mut rows = rows(top.rest(), true, dialect, options).filter(|row| row.reach() > 0);
    let Some(header) = rows.next().filter(|_| options.expects_header()) else { return Ok(()) };
    let error =
        Error::new(format!("`footer = {}` leaves out the whole file, even its header", options.footer));
    Err(error
        .with_help(
            "make `footer` smaller; if only some files end with notes or totals, use `try load` in its place",
        )
        .in_data(top.source.place(line_of(top, &header))))
}

/// A name without the differences of case and spacing that people do not mean.
pub fn loose(name: &str) -> String {
    name.chars()
        .filter(|char| !char.is_whitespace() && !matches!(char, '_' | '-'))
        .flat_map(char::to_lowercase)
        .collect()
}

fn line_of(top: &Top, row: &Row) -> u64 {
    top.line + count_line_breaks(&top.rest()[..row.range.start])
}

/// The first row of a table, which is its header unless the options say that it has none.
struct Header<'a> {
    top: &'a Top<'a>,
    options: &'a Options,
    sample: &'a Sample<'a>,
    row: &'a Row<'a>,
}

impl Header<'_> {
    fn line(&self) -> u64 {
        line_of(self.top, self.row)
    }

    fn below(&self) -> &[Row<'_>] {
        &self.sample.rows[self.sample.first + 1..]
    }

    fn table(&self) -> Result<Table> {
        let (has_header, dialect) = (self.options.expects_header(), self.sample.dialect);
        if self.row.cells.len() > MAX_FIELDS {
            return Err(Error::new(format!("a file cannot have more than {MAX_FIELDS} columns")));
        }
        let header_doubt = if has_header { self.check()? } else { None };
        let names = self.names()?;
        // A separator at the end of each row makes no column.
        let has_one_more = |row: &Row| row.cells.len() == names.len() + 1 && row.reach() <= names.len();
        let has_spare = has_header && !self.below().is_empty() && self.below().iter().all(has_one_more);
        let widest = self.row.cells.len().max(names.len() + usize::from(has_spare));

        let data = &self.sample.rows[self.sample.first + usize::from(has_header)..];
        let kinds: Vec<_> = (0..names.len()).map(|column| Kind::of_column(data, column)).collect();
        let is_text =
            |name: &String| self.options.text_fields.iter().any(|field| loose(field) == loose(name));
        let label_columns = label_columns(&kinds);
        Ok(Table {
            dialect,
            widest,
            has_header,
            header_doubt,
            has_empty_text: dialect.quotes && !self.has_needless_quotes(),
            item_columns: item_columns(data, label_columns[0], names.len()),
            label_columns,
            header_line: self.repeatable_line(&kinds),
            kinds,
            is_text: names.iter().map(is_text).collect(),
            may_group_with_points: self.may_group_with_points(data),
            units: self.units(&names),
            names,
        })
    }

    /// Refuses a first row that may be no header. Gives the [`Table::header_doubt`].
    fn check(&self) -> Result<Option<Error>> {
        if blocks::first_invalid(&self.top.rest()[self.row.range.clone()], self.top.encoding).is_some() {
            return Err(not_text(self.top.encoding));
        }
        if self.sample.has_stray_quote(self.row) {
            let cure = match self.row.cells.iter().any(|cell| cell.contains("\\\"")) {
                true => ESCAPE,
                false => "close it, or name the `separator` if the cells are cut in the wrong places",
            };
            return Err(
                Error::new("a quote in the header is not closed at the end of its cell").with_help(cure)
            );
        }
        if self.options.header.is_some() {
            return Ok(None);
        }
        let (opening, first) = (Opening::new(&self.sample.rows), self.sample.first);
        if self.options.skip.is_none()
            && let Some(rival) = opening.rival(first)
        {
            let (line, rival) = (self.line(), line_of(self.top, &self.sample.rows[rival]));
            return Err(Error::new(format!("the header could be this row, or the one on line {rival}"))
                .with_help(format!(
                    "if the table starts on line {rival}, add `with skip = {}`; \
                     if line {line} is the header, add `with {}`",
                    rival - 1,
                    self.as_header()
                )));
        }
        if !opening.is_like_data(first) {
            return Ok(None);
        }
        let skip = if first > 0 { format!("skip = {}, ", self.line() - 1) } else { String::new() };
        let error = Error::new("the first row of the table looks like data, not like a header").with_help(format!(
            "if it is data, add `with {skip}header = false` to get the fields c1, c2 and so on, or name them \
             with the option `columns`; if it is the header, add `with {}`",
            self.as_header()
        ));
        // A file that `store` wrote without a header shows that by its numbers and dates.
        if self.row.filled().any(|column| is_numeric_name(self.row.cell(column))) {
            return Err(error);
        }
        Ok(Some(error.in_data(self.top.source.place(self.line()))))
    }

    /// The options that take this row as the header, and fit it to the rows below.
    fn as_header(&self) -> String {
        let is_short = |row: &Row| row.cells.len() < self.row.reach();
        let missing = if self.below().iter().all(is_short) { ", missing = null" } else { "" };
        format!("header = true{}", if self.below().is_empty() { "" } else { missing })
    }

    fn names(&self) -> Result<Vec<String>> {
        let own = |column: usize| {
            let raw = self.row.cells.get(column).map_or("", |cell| cell.trim());
            let name = Dialect { trims: true, ..self.sample.dialect }.text(raw);
            if name.trim().is_empty() { String::new() } else { name.into_owned() }
        };
        let own: Vec<_> = (0..self.row.cells.len()).map(own).collect();
        if let Some(columns) = &self.options.columns {
            return self.check_columns(columns, &own).map(|()| columns.clone());
        }
        if !self.options.expects_header() {
            return Ok(distinct(vec![String::new(); self.width_without_header()]));
        }
        let reach = self.below().iter().map(Row::reach).fold(self.row.reach(), usize::max);
        let names = distinct(own.into_iter().take(reach).collect());
        self.check_not_one_short(&names)?;
        Ok(names)
    }

    /// Where rows may be short, the first may be one of them.
    fn width_without_header(&self) -> usize {
        let rows = if self.options.fills_missing { &self.sample.rows[..] } else { &[] };
        rows.iter().map(|row| row.cells.len()).fold(self.row.cells.len(), usize::max)
    }

    /// R writes no name for the column of row names. But a comma in every row looks just the same.
    fn check_not_one_short(&self, names: &[String]) -> Result<()> {
        let (cells, below) = (self.row.cells.len(), self.below());
        let is_wider = |row: &Row| row.cells.len() == cells + 1;
        if !below.iter().all(is_wider) || !below.iter().any(|row| row.has(cells)) {
            return Ok(());
        }
        let columns = distinct([String::new()].into_iter().chain(names.iter().cloned()).collect());
        Err(Error::new(format!("every row has {} cells, but the header has {cells}", cells + 1)).with_help(format!(
            "if the first column has no name, add `with header = true, columns = {}`; if a cell holds the \
             separator, as a number with a comma may, put quotes around it",
            listed(&columns)
        )))
    }

    fn check_columns(&self, columns: &[String], own: &[String]) -> Result<()> {
        let is_repeated = columns.iter().map(|name| loose(name)).eq(own.iter().map(|name| loose(name)));
        if self.options.header.is_none() && is_repeated {
            return Err(Error::new("the first row repeats the names in `columns`")
                .with_help("add `header = true` if it is a header, or `header = false` if it is data"));
        }
        let fits = |row: &Row| {
            row.reach() <= columns.len() && (columns.len() <= row.cells.len() || self.options.fills_missing)
        };
        if fits(self.row) || self.options.expects_header() && self.below().first().is_some_and(fits) {
            return Ok(());
        }
        let (names, cells) = (columns.len(), self.row.cells.len());
        Err(Error::new(format!("`columns` has {names} names, but the first row has {cells} cells"))
            .with_help(format!(
                "name every column; if this row is a title, pass over it with `skip = {}`",
                self.line()
            )))
    }

    fn has_needless_quotes(&self) -> bool {
        let texts: Option<Vec<_>> = self.row.cells.iter().map(|cell| between_quotes(cell)).collect();
        let needs_quotes = |text: &str| {
            text.trim() != text
                || is_numeric_name(text)
                || text.contains([',', ';', '\t', '|', '"', '\n', '\r'])
        };
        // A separator at the end of the row leaves an empty cell without quotes.
        let texts = texts.or_else(|| {
            let (last, others) = self.row.cells.split_last()?;
            others.iter().map(|cell| between_quotes(cell).filter(|_| last.is_empty())).collect()
        });
        texts.is_some_and(|texts| !texts.iter().all(|text| needs_quotes(text)))
    }

    fn may_group_with_points(&self, data: &[Row]) -> bool {
        let options = self.options;
        if options.thousands.is_some() || options.decimal_point {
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

    /// The [`Table::header_line`]. A list of words may hold its own name, and a table of numbers any numbers.
    fn repeatable_line(&self, kinds: &[Kind]) -> Option<String> {
        let has_name = self.row.filled().any(|column| Kind::of(self.row.cell(column)) != Kind::Number);
        let is_word_list = matches!(kinds, [Kind::Words | Kind::Missing]);
        (self.options.expects_header() && has_name && !is_word_list)
            .then(|| self.row.line(self.sample.dialect))
    }

    /// How many rows below the header belong to it. Where columns have names on several levels, pandas writes
    /// a row for each level, and then a row that names the first columns, which were empty so far.
    fn lower_rows(&self) -> usize {
        let below = self.below();
        let unnamed = self.row.filled().next().unwrap_or(0);
        let has_no_number = |row: &&Row| row.filled().all(|column| !Kind::of(row.cell(column)).is_numeric());
        let mut levels = below.iter().take(MAX_LOWER_HEADER_ROWS).take_while(has_no_number);
        if let Some(last @ 1..) = levels.position(|row| row.filled().eq(0..unnamed))
            && Kind::of(below[0].cell(unnamed)) == Kind::Words
            && Kind::of_column(&below[last + 1..], unnamed).is_numeric()
        {
            return last + 1;
        }
        usize::from(below.split_first().is_some_and(|(row, data)| is_row_of_units(row, data, self.options)))
    }

    fn units(&self, names: &[String]) -> Option<(Range<u64>, Error)> {
        if !self.options.expects_header() {
            return None;
        }
        let rows = &self.below()[..self.lower_rows()];
        let (first, last) = (rows.first()?, rows.last()?);
        let header = if self.options.header.is_some() { "header = false, " } else { "" };
        let error = Error::new("the row below the header seems to hold units or more names, not data").with_help(format!(
            "`try load` leaves it out, and so does `with {header}skip = {}, columns = {}` if every file has one; \
             if it is data, add `with all_rows = true`",
            line_of(self.top, last),
            listed(names)
        ));
        Some((self.top.offset + first.range.start as u64..self.top.offset + last.range.end as u64, error))
    }
}

/// Names an unnamed column by its place, as in `c3`, and the second column of one name `name_2`.
pub fn distinct(names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<_> = names.iter().cloned().collect();
    let mut counts = HashMap::new();
    let mut distinct = Vec::with_capacity(names.len());
    for (index, name) in names.into_iter().enumerate() {
        let is_unnamed = name.is_empty();
        let base = if is_unnamed { format!("c{}", index + 1) } else { name };
        let count = counts.entry(base.clone()).or_insert(0);
        if !is_unnamed && *count == 0 || is_unnamed && taken.insert(base.clone()) {
            *count = 1;
            distinct.push(base);
            continue;
        }
        // A name that the header itself has keeps its meaning.
        let mut number = (*count).max(1) + 1;
        while !taken.insert(format!("{base}_{number}")) {
            number += 1;
        }
        if !is_unnamed {
            *count = number;
        }
        distinct.push(format!("{base}_{number}"));
    }
    distinct
}

/// The first column in use, the first column of text, and those of text among the first few. Each costs time
/// in every row.
fn label_columns(kinds: &[Kind]) -> Vec<usize> {
    let first = kinds.iter().position(|kind| *kind != Kind::Missing).unwrap_or(0);
    let mut texts = (first..kinds.len()).filter(|&column| !kinds[column].is_numeric());
    let mut columns = vec![first];
    columns.extend(texts.next());
    columns.extend(texts.take_while(|&column| column < first + MAX_LABEL_COLUMNS));
    columns.dedup();
    columns
}

/// The [`Table::item_columns`]. There are some only if the rows come in groups, and if no cell is empty in
/// the middle of a group, where it would be an ordinary missing value.
fn item_columns(data: &[Row], first: usize, width: usize) -> Vec<usize> {
    let is_one_group =
        |rows: &[Row], column: usize| (first..column).all(|left| rows[0].cell(left) == rows[1].cell(left));
    let holds_items = |&column: &usize| {
        data.len() > 1
            && is_one_group(data, column)
            && data
                .windows(2)
                .all(|pair| pair[0].has(column) || !is_one_group(pair, column) || !pair[1].has(column))
    };
    (first + 1..(first + MAX_LABEL_COLUMNS).min(width.saturating_sub(1))).filter(holds_items).collect()
}

/// The names as a list that can be pasted into a script, however long they are.
pub fn listed(names: &[String]) -> String {
    if names.len() > 1000 { format!("[{}, …]", quote(&names[0])) } else { format!("{names:?}") }
}
