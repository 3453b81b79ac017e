//! Finds the totals and the footnotes among the rows of a table. Read as data, they would change every sum.

use hashbrown::{HashMap, HashSet};

use super::Table;
use super::kinds::{Amount, Kind};
use super::labels::{
    Label, is_like_number, is_marked_as_note, is_numbered, is_sentence, label, names_row_count,
    starts_with_note_word,
};
use super::preview::Excerpt;
use super::rows::{Row, rows};
use super::sums::{Figures, Sums, drop_row_numbers, find_totals};
use crate::formats::read::options::Options;

/// A label that more rows of data have is the name of a category, and is not looked at again.
const MAX_RARE_LABELS: usize = 100;

/// What a row is, if it is no data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    Total,
    Note,
    /// Files that were joined end to end each bring their header.
    Header,
}

/// The rows of an excerpt that are no data.
#[derive(Debug, Default)]
pub struct Extras {
    pub by_offset: HashMap<u64, Extra>,
    /// If the file ends with such rows: the offset of the first, and the number of records from there on.
    pub footer: Option<(u64, usize)>,
}

/// What the preview shows, and what it teaches about the rows after it.
#[derive(Debug)]
pub struct Review {
    pub extras: Extras,
    /// The offset up to which all rows were seen.
    pub end: u64,
    usual: UsualRow,
    sums: Sums,
    data_rows: usize,
    total_labels: HashSet<String>,
    /// How many rows of data have each label.
    data_labels: HashMap<String, usize>,
}

/// What the rows of data in a table have in common.
#[derive(Debug)]
struct UsualRow {
    /// Whether the first column holds nothing but numbers or dates, so that words there are no data.
    is_first_numeric: bool,
    /// The most characters in the first column.
    longest_first: usize,
    /// Whether a first cell is numbered, or ends in a colon, so that this does not mark a note.
    may_be_numbered: bool,
    may_end_in_colon: bool,
    /// The columns of text that every row fills.
    filled_texts: Vec<usize>,
}

/// Judges the rows of one table.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub table: &'a Table,
    pub options: &'a Options,
}

impl Judge<'_> {
    pub fn review(self, preview: &Excerpt) -> Review {
        let mut rows = self.rows(preview);
        let end = preview.offset + rows.last().map_or(0, |row| row.range.end as u64);
        if let Some((units, _)) = &self.table.units {
            rows.retain(|row| !units.contains(&(preview.offset + row.range.start as u64)));
        }
        let usual = self.usual_row(&rows);
        let mut extras: Vec<_> = rows.iter().map(|row| self.plain_extra(row, &usual)).collect();
        // Among words, a row that equals the header may be data, unless rows follow for it to be the header of.
        if preview.is_last
            && !self.table.kinds.iter().any(Kind::is_value)
            && let Some(last) = extras.last_mut()
        {
            last.take_if(|extra| *extra == Extra::Header);
        }

        // Notes at the end must not keep a total from being the last row.
        let is_tail = |row: &&Row| {
            preview.is_last && self.may_be_note(row) && !(usual.may_end_in_colon && self.has_figures(row))
        };
        let body = &rows[..rows.len() - rows.iter().rev().take_while(is_tail).count()];
        let mut figures: Vec<_> = body.iter().map(|row| self.figures(row)).collect();
        drop_row_numbers(&mut figures, self.first_column());
        let width = self.table.names.len();
        let totals = find_totals(&figures, width, preview.is_last);
        for (extra, is_total) in extras.iter_mut().zip(totals) {
            if is_total && !self.is_word_count() {
                *extra = Some(Extra::Total);
            }
        }
        if preview.is_last {
            self.mark_ending(&rows, &mut extras, &usual);
        }
        let figures_of = |wanted: Option<Extra>| {
            figures.iter().zip(&extras).filter(move |(_, extra)| **extra == wanted).map(|(row, _)| row)
        };
        let labels = figures_of(Some(Extra::Total)).filter_map(|row| Some(row.label.as_ref()?.1.clone()));
        let mut data_labels = HashMap::new();
        for (_, text) in figures_of(None).filter_map(|row| row.label.as_ref()) {
            *data_labels.entry_ref(text).or_insert(0) += 1;
        }
        Review {
            end,
            data_labels,
            usual,
            sums: Sums::of(figures_of(None), width),
            data_rows: figures_of(None).count(),
            total_labels: labels.collect(),
            extras: listed(preview, &rows, &extras),
        }
    }

    /// Judges a row past the preview, where the rows before it are too many to add up again.
    pub fn late_extra(self, row: &Row, review: &Review) -> Option<Extra> {
        // Nothing shows whether such a row is the last.
        let note = self.is_closing_note(row, &review.usual).then_some(Extra::Note);
        self.plain_extra(row, &review.usual).or(note).or_else(|| {
            let (_, text) = self.label(row).filter(|_| !self.is_word_count())?;
            let is_rare = review.data_labels.get(&text).is_none_or(|&rows| rows <= MAX_RARE_LABELS);
            let is_total = is_rare
                && (review.total_labels.contains(&text)
                    || review.sums.is_outweighed_by(&self.figures(row), review.data_rows, false));
            is_total.then_some(Extra::Total)
        })
    }

    /// The same for the last rows of a file.
    pub fn late_extras(self, ending: &Excerpt, review: &Review) -> Extras {
        let rows = self.rows(ending);
        let known =
            |row: &Row| review.extras.by_offset.get(&(ending.offset + row.range.start as u64)).copied();
        let mut extras: Vec<_> =
            rows.iter().map(|row| known(row).or_else(|| self.late_extra(row, review))).collect();
        self.mark_ending(&rows, &mut extras, &review.usual);
        listed(ending, &rows, &extras)
    }

    fn rows<'a>(&self, excerpt: &'a Excerpt) -> Vec<Row<'a>>
    where
        Self: 'a,
    {
        rows(&excerpt.bytes, excerpt.is_last, self.table.dialect, self.options).collect()
    }

    /// `total` and `all` are common words, and the small counts of a short text often add up.
    fn is_word_count(self) -> bool {
        matches!(&self.table.names[..], [key, count] if (key == "key" || key == "word") && count == "count")
    }

    fn first_column(self) -> usize {
        self.table.label_columns[0]
    }

    fn usual_row(self, rows: &[Row]) -> UsualRow {
        let first = self.first_column();
        let is_data =
            |row: &&Row| !self.may_be_note(row) && self.label(row).is_none() && !self.is_header(row);
        let data: Vec<_> = rows.iter().filter(is_data).collect();
        // Rows of data that end in a colon are not among `data`, but they stand above its last row.
        let table = &rows[..rows.iter().rposition(|row| is_data(&row)).unwrap_or(1).min(rows.len())];
        let is_numeric = |row: &&Row| !row.has(first) || Kind::of(row.cell(first)).is_numeric();
        let texts = (0..self.table.names.len()).filter(|&column| !self.table.kinds[column].is_numeric());
        UsualRow {
            is_first_numeric: !data.is_empty() && data.iter().all(is_numeric),
            longest_first: data
                .iter()
                .map(|row| row.cell(first).chars().count())
                .max()
                .unwrap_or(usize::MAX / 2),
            may_be_numbered: data.iter().any(|row| row.cell(first).starts_with(char::is_numeric)),
            may_end_in_colon: table.iter().any(|row| row.cell(first).ends_with(':')),
            filled_texts: texts.filter(|&column| data.iter().all(|row| row.has(column))).collect(),
        }
    }

    fn is_header(self, row: &Row) -> bool {
        self.table.header_line.as_ref().is_some_and(|header| {
            row.cells.last().is_some_and(|last| header.ends_with(last.trim_start_matches('\u{feff}')))
                && row.line(self.table.dialect) == *header
        })
    }

    /// A total without a label leaves all columns for labels empty, or keeps only the name of its group.
    fn label(self, row: &Row) -> Option<(Label, String)> {
        let cells = || self.table.label_columns.iter().map(|&column| row.cell(column));
        let lacks_item = |&column: &usize| !row.has(column) && row.reach() > column;
        cells().find_map(|cell| Some((label(cell)?, cell.to_owned()))).or_else(|| {
            let is_empty = cells().all(str::is_empty) || self.table.item_columns.iter().any(lacks_item);
            is_empty.then(|| (Label::Empty, String::new()))
        })
    }

    fn figures(self, row: &Row) -> Figures {
        let prefers_comma =
            self.options.decimal_comma || self.table.dialect.separator == b';' && !self.options.decimal_point;
        let columns = row.filled().take_while(|&column| column < self.table.names.len());
        let amounts =
            columns.filter_map(|column| Some((column, Amount::parse(row.cell(column), prefers_comma)?)));
        Figures { amounts: amounts.collect(), label: self.label(row) }
    }

    /// Whether a row has text in its first column and no other cell.
    fn is_lone(self, row: &Row) -> bool {
        let first = self.first_column();
        self.table.names.len() > first + 1
            && row.filled().eq([first])
            && !matches!(Kind::of(row.cell(first)), Kind::Missing | Kind::Number)
            // A quote without its partner is the end of a cell that began on an earlier line.
            && row.cells[first].matches('"').count().is_multiple_of(2)
    }

    /// Whether a row has a number in a column of numbers, other than one in a sentence that holds a comma.
    fn has_figures(self, row: &Row) -> bool {
        row.filled().any(|column| {
            self.table.kinds.get(column) == Some(&Kind::Number)
                && Kind::of(row.cell(column)) == Kind::Number
                && !(row.cells[column].starts_with(' ') && is_marked_as_note(row.cell(self.first_column())))
        })
    }

    /// Such as `Source:,Census`.
    fn is_marked(self, row: &Row) -> bool {
        let text = row.cell(self.first_column());
        starts_with_note_word(text) && is_marked_as_note(text) && !self.has_figures(row)
    }

    /// Whether a row would be a note if it stood apart below the table, as `Checked by,Ann` or `Records:,2` may.
    fn may_be_note(self, row: &Row) -> bool {
        let text = row.cell(self.first_column());
        let is_pair = row.filled().eq([self.first_column(), self.first_column() + 1])
            && (text.ends_with(':')
                || names_row_count(text)
                || self.table.kinds.contains(&Kind::Number) && !self.has_figures(row))
            && self.label(row).is_none();
        self.is_lone(row) || self.is_marked(row) || is_pair
    }

    /// False for a row that is data whatever the others hold, so that they need not be read.
    /// `may_end_table` is false if the row has all its cells and follows a row of data.
    pub fn may_be_extra(self, row: &Row, may_end_table: bool) -> bool {
        let text = row.cell(self.first_column());
        self.label(row).is_some()
            || self.is_marked(row)
            || self.is_header(row)
            || (may_end_table || text.ends_with(':')) && self.may_be_note(row)
            || self.is_lone(row)
                && (self.is_out_of_place(text)
                    || is_marked_as_note(text)
                    || is_sentence(text)
                    || is_numbered(text))
    }

    /// Whether a text is words, though the first column holds numbers or dates.
    fn is_out_of_place(self, text: &str) -> bool {
        let kind = &self.table.kinds[self.first_column()];
        // One word may stand for a number that is missing, and two may be a code such as `K1A 0B1`.
        let least_words =
            if Kind::of(text) == Kind::Words { 1 + usize::from(*kind == Kind::Number) } else { 3 };
        kind.is_numeric()
            && !text.starts_with(|first: char| first.is_ascii_digit())
            && text.split(' ').count() >= least_words
    }

    /// Whether a row is just a sentence, twice as long as any first cell of the data.
    fn is_long_sentence(self, row: &Row, usual: &UsualRow) -> bool {
        let text = row.cell(self.first_column());
        self.is_lone(row)
            && is_sentence(text)
            && !is_like_number(text.as_bytes())
            && text.chars().count() > 2 * usual.longest_first
    }

    /// Whether a row is a note if it ends the table. Among the rows, it may be data with a missing value.
    fn is_closing_note(self, row: &Row, usual: &UsualRow) -> bool {
        let text = row.cell(self.first_column());
        self.is_long_sentence(row, usual)
            || self.is_lone(row) && is_numbered(text) && !usual.may_be_numbered
            || text.ends_with(':') && !usual.may_end_in_colon && self.may_be_note(row)
    }

    /// What a row shows by itself, wherever it stands.
    fn plain_extra(self, row: &Row, usual: &UsualRow) -> Option<Extra> {
        let text = row.cell(self.first_column());
        if self.is_header(row) {
            Some(Extra::Header)
        } else if self.is_lone(row) {
            let is_note = is_marked_as_note(text) && !is_like_number(text.as_bytes())
                || usual.is_first_numeric && self.is_out_of_place(text)
                || self.table.names.len() > self.first_column() + 2 && self.is_long_sentence(row, usual);
            is_note.then_some(Extra::Note)
        } else if self.is_marked(row) && self.table.kinds.contains(&Kind::Number) {
            Some(Extra::Note)
        } else {
            (usual.is_first_numeric && label(text) == Some(Label::Total)).then_some(Extra::Total)
        }
    }

    /// At the end of a file, less is needed to show that a row is no data.
    fn mark_ending(self, rows: &[Row], extras: &mut [Option<Extra>], usual: &UsualRow) {
        let label = |row: &Row| self.label(row).map(|(label, _)| label);
        let is_in_ending = |index: &usize| {
            let row = &rows[*index];
            extras[*index].is_some()
                || self.may_be_note(row)
                || matches!(label(row), Some(Label::Total | Label::Phrase | Label::Mean))
        };
        let start = (0..rows.len()).rev().take_while(is_in_ending).last().unwrap_or(rows.len());
        let (data, has_data) = (&rows[..start], start > 0);
        let has_such_data =
            data.iter().zip(&*extras).any(|(row, extra)| extra.is_none() && self.may_be_note(row));
        let has_blanks = data.iter().skip(1).any(|row| row.follows_blank);
        let mut is_below_table = false;
        for (row, extra) in rows.iter().zip(extras).skip(start) {
            let is_apart = has_data && (is_below_table || row.follows_blank && !has_blanks);
            let is_phrase = row.cell(self.first_column()).contains(' ');
            let is_short = row.cells.len() < self.table.names.len() && !self.options.fills_missing;
            let lacks_text = has_data && usual.filled_texts.iter().any(|&column| !row.has(column));
            let lacks_numbers =
                has_data && self.table.kinds.contains(&Kind::Number) && !self.has_figures(row);
            if label(row) == Some(Label::Total) && lacks_numbers {
                extra.get_or_insert(Extra::Total);
            } else if self.may_be_note(row) {
                let is_note = !has_such_data && (is_apart || is_short && is_phrase && self.is_lone(row));
                if is_note || has_data && (self.is_marked(row) || self.is_closing_note(row, usual)) {
                    extra.get_or_insert(Extra::Note);
                }
            } else if is_apart || label(row) != Some(Label::Phrase) && (is_short || lacks_text) {
                extra.get_or_insert(Extra::Total);
            }
            is_below_table |= extra.is_some();
        }
    }
}

fn listed(excerpt: &Excerpt, rows: &[Row], extras: &[Option<Extra>]) -> Extras {
    let offset = |row: &Row| excerpt.offset + row.range.start as u64;
    let by_offset =
        rows.iter().zip(extras).filter_map(|(row, extra)| Some((offset(row), (*extra)?))).collect();
    let ending = &rows[rows.len() - extras.iter().rev().take_while(|extra| extra.is_some()).count()..];
    let footer = match (ending.first(), ending.last()) {
        (Some(first), Some(last)) if excerpt.is_last => {
            Some((offset(first), last.position + 1 - first.position))
        }
        _ => None,
    };
    Extras { by_offset, footer }
}
