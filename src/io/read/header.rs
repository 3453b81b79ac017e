//! Learns from the first rows of a CSV or TSV file its separator, its header and the column names.
//!
//! What the rows leave in doubt is an error that names the option which settles it.

use std::ops::Range;

use super::cells::{Dialect, unquoted};
use super::framing::count_line_breaks;
use super::options::{Options, repeated};
use super::shape::Top;
use super::source::not_text;
use super::{MAX_FIELDS, blocks};
use crate::data::Number;
use crate::error::{Error, Result, quote};
use crate::io::Format;

const SEPARATORS: [u8; 4] = *b",;\t|";
const SAMPLE_ROWS: usize = 12;

#[derive(Debug)]
pub struct Table {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The most cells in a row. Those past the names must be empty.
    pub widest: usize,
    pub has_header: bool,
    /// Whether `""` is empty text. Programs that quote every cell write it for null.
    pub has_empty_text: bool,
}

/// A row that is neither blank nor a comment.
struct Row {
    range: Range<usize>,
    /// As they stand in the file, quotes and all.
    cells: Vec<String>,
    follows_blank: bool,
}

/// The first rows, as one separator would cut them.
struct Sample {
    dialect: Dialect,
    rows: Vec<Row>,
    /// How many of them are a title above the table.
    titles: usize,
}

/// Leaves `top` at the first row of data.
pub fn read(top: &mut Top, format: Format, options: &Options) -> Result<Option<Table>> {
    let quotes = format == Format::Csv;
    let announced = if quotes { announced_separator(top)? } else { None };
    let given = options.separator.or(announced);
    let usual = match quotes {
        true if options.decimal_comma || options.thousands.as_deref() == Some(",") => b';',
        true => b',',
        false => b'\t',
    };
    let dialect = Dialect { separator: given.unwrap_or(usual), quotes, padded: false };
    let mut sample = Sample::new(top, dialect, options);
    while sample.rows.len() < SAMPLE_ROWS && top.read_more()? {
        sample = Sample::new(top, dialect, options);
    }
    let Some(first) = sample.rows.first() else {
        let error = || blocks::too_long(&sample.dialect.framing(options)).in_data(top.source.place(top.line));
        return if top.ended {
            top.advance(top.rest().len());
            Ok(None)
        } else {
            Err(error())
        };
    };
    let place = |top: &Top, start| top.source.place(top.line + count_line_breaks(&top.rest()[..start]));

    if given.is_none() && (quotes || sample.width() == 1 && expects_header(options)) {
        let (start, end) = (first.range.start, sample.rows[sample.rows.len() - 1].range.end);
        let others =
            SEPARATORS.into_iter().filter(|&other| other != usual && top.rest()[..end].contains(&other));
        let as_csv = |separator| Sample::new(top, Dialect { separator, quotes: true, ..dialect }, options);
        let others = others.map(as_csv).filter(|other| other.width() > 1).collect();
        sample = choose(sample, others).map_err(|error| error.in_data(place(top, start)))?;
    }
    let header = sample.rows[sample.titles].range.clone();
    let table = match blocks::first_invalid(&top.rest()[header.clone()], top.encoding) {
        Some(_) if expects_header(options) => Err(not_text(top.encoding)),
        _ => sample.table(options),
    };
    let table = table.map_err(|error| error.in_data(place(top, header.start)))?;
    if let [second, data @ ..] = &sample.rows[sample.titles + 1..]
        && options.header.is_none()
        && table.has_header
        && holds_units(second, data, options)
    {
        let place = place(top, second.range.start);
        let names: Vec<_> = table.names.iter().map(|name| quote(name)).collect();
        let help = format!(
            "pass over it with `with skip = {}, columns = [{}]`; if it is data, add `with header = true`",
            place.line,
            names.join(", ")
        );
        return Err(Error::new("the row below the header seems to hold units, not data")
            .in_data(place)
            .with_help(help));
    }
    top.advance(if table.has_header { header.end } else { header.start });
    Ok(Some(table))
}

fn expects_header(options: &Options) -> bool {
    options.header.unwrap_or(options.columns.is_none())
}

/// Reads the line `sep=;` with which a file tells Excel its separator.
fn announced_separator(top: &mut Top) -> Result<Option<u8>> {
    let line = top.rest().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    match *line {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ref rest @ ..]
            if (separator.is_ascii_punctuation() && separator != b'"' || separator == b'\t')
                && rest.iter().all(|&byte| byte == separator) =>
        {
            top.skip_line()?;
            Ok(Some(separator))
        }
        _ => Ok(None),
    }
}

/// The separator that cuts the header and the rows into the same number of cells.
fn choose(usual: Sample, mut others: Vec<Sample>) -> Result<Sample> {
    let shown = |sample: &Sample| quote(&char::from(sample.dialect.separator).to_string());
    if !usual.dialect.quotes {
        return match others.iter().find(|other| other.titles == 0 && other.misfits() == 0) {
            Some(other) => Err(Error::new(format!("the header has no tab, but it has {}", shown(other)))
                .with_help(
                    "load the file `as csv`; if it has just one column, add `with separator = \"\\t\"`",
                )),
            None => Ok(usual),
        };
    }
    if usual.width() > 1 || others.is_empty() {
        others.insert(0, usual);
    }
    let rank = |sample: &Sample| (sample.misfits(), sample.titles);
    others.sort_by_key(rank);
    match &others[..] {
        [best, next, ..] if rank(best) == rank(next) && best.misfits() == 0 => {
            Err(Error::new(format!("both {} and {} could separate the cells", shown(best), shown(next)))
                .with_help(format!("say which, as in `with separator = {}`", shown(next))))
        }
        _ => Ok(others.swap_remove(0)),
    }
}

/// Also `1,5` and `1,234`, which are no column names either.
fn is_number(cell: &str) -> bool {
    Number::parse(&cell.trim().trim_matches('"').replace(',', "")).is_ok()
}

fn is_filled(cell: &str) -> bool {
    !matches!(cell.trim(), "" | "\"\"")
}

/// A name without the differences of case and spacing that people do not mean.
pub fn loose(name: &str) -> String {
    name.chars()
        .filter(|letter| !letter.is_whitespace() && !matches!(letter, '_' | '-'))
        .flat_map(char::to_lowercase)
        .collect()
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| is_filled(cell)).count()
    }

    /// The number of cells up to the last that is not empty.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| is_filled(cell)).map_or(0, |last| last + 1)
    }

    fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| is_number(cell))
    }
}

impl Sample {
    fn new(top: &Top, dialect: Dialect, options: &Options) -> Self {
        let (bytes, framing) = (top.rest(), dialect.framing(options));
        let spans = framing.spans(bytes);
        let (mut rows, mut start, mut follows_blank) = (Vec::<Row>::new(), 0, false);
        while rows.len() < SAMPLE_ROWS && start < bytes.len() {
            let Some(end) = framing.end_after(bytes, &spans, start).or(top.ended.then_some(bytes.len()))
            else {
                break;
            };
            let range = start..end;
            start = end;
            let line = &bytes[range.clone()];
            let line =
                &line[..line.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1)];
            if options.is_comment(line) {
                continue;
            }
            let mut quoted = spans.within(&range).iter().peekable();
            let mut position = range.start as u32;
            let is_cut = |&byte: &u8| {
                quoted.next_if(|span| span.end <= position);
                let inside = quoted.peek().is_some_and(|span| span.start <= position);
                position += 1;
                byte == dialect.separator && !inside
            };
            let cells =
                line.split(is_cut).take(MAX_FIELDS + 1).map(|cell| String::from_utf8_lossy(cell).into());
            let row = Row { range, cells: cells.collect(), follows_blank };
            // Above the header even `"",""` is blank; in the data it is a row of nulls.
            follows_blank = dialect.is_blank(line) || expects_header(options) && row.filled() == 0;
            if !follows_blank {
                rows.push(row);
            }
        }
        let titles = if expects_header(options) && options.skip.is_none() { titles(&rows) } else { 0 };
        Self { dialect, rows, titles }
    }

    fn width(&self) -> usize {
        self.rows.get(self.titles).map_or(0, |row| row.cells.len())
    }

    /// How many rows are of another width than the header, or have quotes that make no sense.
    fn misfits(&self) -> usize {
        let has_stray_quote = |row: &Row| row.cells.iter().any(|cell| self.is_half_quoted(cell));
        let fits =
            |row: &&Row| (row.reach()..=row.cells.len()).contains(&self.width()) && !has_stray_quote(row);
        self.rows[self.titles..].iter().filter(|row| !fits(row)).count()
    }

    fn is_half_quoted(&self, cell: &str) -> bool {
        let inside = cell.trim_matches(' ').strip_prefix('"').filter(|_| self.dialect.quotes);
        inside.is_some_and(|rest| {
            rest.strip_suffix('"').is_none_or(|text| text.replace("\"\"", "").contains('"'))
        })
    }

    fn table(&self, options: &Options) -> Result<Table> {
        let (first, below) = (&self.rows[self.titles], &self.rows[self.titles + 1..]);
        if first.cells.len() > MAX_FIELDS {
            return Err(Error::new(format!("a file cannot have more than {MAX_FIELDS} columns")));
        }
        let has_header = expects_header(options);
        let later_cells = &first.cells[1..first.reach().max(1)];
        let padded = !later_cells.is_empty() && later_cells.iter().all(|cell| cell.starts_with(' '));
        let mut names: Vec<_> = first.cells.iter().map(|cell| self.name(cell)).collect();

        // A separator at the end of each row makes no column.
        let all_have_one_more =
            below.iter().all(|row| row.cells.len() == names.len() + 1 && row.reach() <= names.len());
        let mut widest = names.len() + usize::from(has_header && below.len() > 1 && all_have_one_more);
        if has_header {
            self.check_header(options)?;
            let reach = below.iter().map(Row::reach).fold(first.reach(), usize::max);
            names.truncate(reach);
        } else if let Some(columns) = &options.columns
            && options.header.is_none()
            && columns.iter().map(|name| loose(name)).eq(names.iter().map(|name| loose(name)))
        {
            return Err(Error::new("the first row repeats the names in `columns`")
                .with_help("add `header = true` if it is a header, or `header = false` if it is data"));
        }

        if let Some(columns) = &options.columns {
            if !(first.reach()..=first.cells.len()).contains(&columns.len()) {
                let (names, cells) = (columns.len(), first.cells.len());
                return Err(Error::new(format!(
                    "`columns` has {names} names, but the first row has {cells} cells"
                ))
                .with_help("name every column; if this row is a title, pass over it with `skip = 1`"));
            }
            widest = widest.max(columns.len());
            names.clone_from(columns);
        } else {
            for (index, name) in
                names.iter_mut().enumerate().filter(|(_, name)| !has_header || name.is_empty())
            {
                *name = format!("c{}", index + 1);
            }
        }
        if let Some(name) = repeated(&names) {
            return Err(Error::new(format!("the header has two columns named {}", quote(name))).with_help(
                "name the columns yourself: `with header = true, columns = [\"a\", \"b\"]`; \
                 if this row is data, add `with header = false`",
            ));
        }
        let texts: Option<Vec<_>> = first.cells.iter().map(|cell| unquoted(cell)).collect();
        let needs_quotes =
            |text: &str| text.trim() != text || text.contains([',', ';', '\t', '|', '"', '\n', '\r']);
        let quotes_all = texts.is_some_and(|texts| !texts.iter().all(|text| needs_quotes(text)));
        let has_empty_text = self.dialect.quotes && !quotes_all;
        Ok(Table { dialect: Dialect { padded, ..self.dialect }, names, widest, has_header, has_empty_text })
    }

    fn name(&self, cell: &str) -> String {
        let name = Dialect { padded: true, ..self.dialect }.text(cell.trim());
        if name.trim().is_empty() { String::new() } else { name.into() }
    }

    fn check_header(&self, options: &Options) -> Result<()> {
        let (header, below) = (&self.rows[self.titles], &self.rows[self.titles + 1..]);
        let mut filled = header.cells.iter().filter(|cell| is_filled(cell));
        if header.cells.iter().any(|cell| self.is_half_quoted(cell)) {
            return Err(Error::new("a quote in the header is not closed at the end of its cell").with_help(
                "close it, or add `with separator = …` if the cells are cut in the wrong places",
            ));
        }
        if !self.dialect.quotes
            && options.separator.is_none()
            && filled.clone().all(|cell| unquoted(cell).is_some())
        {
            return Err(Error::new("the header is in quotes, which in TSV are ordinary characters")
                .with_help("load the file `as csv`, or add `with separator = \"\\t\"` to keep the quotes"));
        }
        if options.header.is_some() {
            return Ok(());
        }
        if filled.all(|cell| is_number(cell)) {
            return Err(Error::new("the first row holds only numbers, so it does not look like a header")
                .with_help(
                    "add `with header = false` to get the fields c1, c2 and so on, or name them with \
                 `columns = [\"a\", \"b\"]`; if it is the header, add `with header = true`",
                ));
        }
        if let [second, data @ ..] = below
            && header.cells[1..].iter().take(second.reach().saturating_sub(1)).any(|cell| !is_filled(cell))
            && looks_like_header(second, data)
        {
            return Err(Error::new("the header seems to take two rows")
                .with_help("pass over the upper one with `skip`, as in `with skip = 1`; if the second is data, add `with header = true`"));
        }
        Ok(())
    }
}

/// Words in every cell, above rows that hold numbers.
fn looks_like_header(row: &Row, below: &[Row]) -> bool {
    row.filled() == row.reach() && !row.has_number() && below.iter().any(Row::has_number)
}

/// Words above columns of numbers, and nothing above any other column.
fn holds_units(row: &Row, below: &[Row], options: &Options) -> bool {
    let is_missing = |cell: &str| {
        let word = cell.trim().trim_matches('"');
        options.null.iter().any(|null| null == word)
            || matches!(
                &*word.to_lowercase(),
                "-" | "?" | "na" | "n/a" | "#n/a" | "nan" | "null" | "none" | "\\n"
            )
    };
    let is_above_numbers =
        |column: usize| below.iter().all(|row| row.cells.get(column).is_some_and(|cell| is_number(cell)));
    let mut filled = row.cells.iter().enumerate().filter(|(_, cell)| is_filled(cell));
    row.cells.len() > 1
        && below.len() > 1
        && filled.clone().all(|(column, cell)| !is_number(cell) && is_above_numbers(column))
        && filled.any(|(_, cell)| !is_missing(cell))
}

/// A title is rows of one cell above a wider table. So is the header of a single column whose
/// values hold commas, so something else must show that the table starts below.
fn titles(rows: &[Row]) -> usize {
    let is_remark = |row: &Row| row.cells[0].starts_with('#');
    let width = rows.last().map_or(0, |row| row.cells.len());
    let is_title =
        |row: &&Row| row.filled() == 1 && row.reach() == 1 || is_remark(row) && row.cells.len() != width;
    let count = rows.iter().take_while(is_title).count();
    let (titles, [header, below @ ..]) = rows.split_at(count) else { return 0 };
    let is_shown = header.follows_blank
        || titles.iter().all(is_remark) && !header.has_number()
        || titles.iter().all(|title| title.cells.len() > 2) && !header.has_number()
        || looks_like_header(header, below);
    let is_table = below.iter().all(|row| row.cells.len() >= header.reach());
    if is_shown && is_table { count } else { 0 }
}
