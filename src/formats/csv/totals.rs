//! Finds the totals and the footnotes among the rows of a table. If they were read as data, sums would be wrong.

use hashbrown::{HashMap, HashSet};

use super::kinds::{Amount, CellKind};
use super::labels::{
    Label, is_like_number, is_marked_as_note, is_numbered, is_sentence, label, names_row_count,
    starts_with_note_word,
};
use super::layout::CsvLayout;
use super::options::CsvOptions;
use super::rows::{CsvRow, Excerpt};
use super::sums::{RowLabel, RowNumbers, Sums, drop_row_numbers, find_totals};

/// If more rows of data than this have one label, it is the name of a category and not of a total.
const MAX_RARE_LABELS: usize = 100;

/// What a row is, if it is not data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NonData {
    Total,
    Note,
    /// The header again, as when several files were joined end to end.
    Header,
}

/// The rows of an excerpt that are not data.
#[derive(Default)]
pub struct NonDataRows {
    pub by_offset: HashMap<u64, NonData>,
    /// This is set if the file ends with such rows.
    pub footer: Option<Footer>,
}

#[derive(Clone, Copy, Debug)]
pub struct Footer {
    /// The offset of the first row.
    pub offset: u64,
    /// The number of records from there to the end of the file.
    pub records: usize,
}

/// What the [first rows](Excerpt::preview) of a file show, and what is needed to classify the rows after it.
pub struct PreviewAnalysis {
    pub non_data: NonDataRows,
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
struct UsualRow {
    /// Whether the first column holds nothing but numbers or dates, so that words there are not data.
    is_first_numeric: bool,
    /// The most characters in the first column.
    longest_first: usize,
    /// Whether some row of data starts with a digit. If so, a number at the start does not mark a note.
    may_be_numbered: bool,
    /// Whether the first cell of some row of data ends in a colon. If so, a colon does not mark a note.
    may_end_in_colon: bool,
    /// The columns of text that every row fills.
    filled_texts: Vec<usize>,
}

/// Decides for the rows of one table whether they are data.
#[derive(Clone, Copy)]
pub struct RowClassifier<'a> {
    pub layout: &'a CsvLayout,
    pub options: &'a CsvOptions,
}

impl RowClassifier<'_> {
    pub fn analyse_preview(self, preview: &Excerpt) -> PreviewAnalysis {
        let mut rows: Vec<_> = preview.rows(self.layout.dialect, self.options).collect();
        let end = preview.offset + rows.last().map_or(0, |row| row.range.end as u64);
        if let Some(units) = &self.layout.unit_rows {
            rows.retain(|row| !units.offsets.contains(&(preview.offset + row.range.start as u64)));
        }
        let usual = self.usual_row(&rows);
        let mut non_data: Vec<_> = rows.iter().map(|row| self.classify_alone(row, &usual)).collect();
        // In a table of words, a last row that equals the header is data. A repeated header would have rows
        // below it.
        if preview.is_last
            && !self.layout.kinds.iter().any(CellKind::is_value)
            && let Some(last) = non_data.last_mut()
        {
            last.take_if(|kind| *kind == NonData::Header);
        }

        // Notes at the end are left out, so that a total above them counts as the last row.
        let is_tail = |row: &&CsvRow| {
            preview.is_last && self.may_be_note(row) && !(usual.may_end_in_colon && self.has_numbers(row))
        };
        let body = &rows[..rows.len() - rows.iter().rev().take_while(is_tail).count()];
        let mut numbers: Vec<_> = body.iter().map(|row| self.numbers(row)).collect();
        drop_row_numbers(&mut numbers, self.first_column());
        let width = self.layout.names.len();
        let totals = find_totals(&numbers, width, preview.is_last);
        for (kind, is_total) in non_data.iter_mut().zip(totals) {
            if is_total && !self.is_word_count() {
                *kind = Some(NonData::Total);
            }
        }
        if preview.is_last {
            self.mark_ending(&rows, &mut non_data, &usual);
        }
        let numbers_of = |wanted: Option<NonData>| {
            numbers.iter().zip(&non_data).filter(move |(_, kind)| **kind == wanted).map(|(row, _)| row)
        };
        let labels =
            numbers_of(Some(NonData::Total)).filter_map(|row| Some(row.label.as_ref()?.text.clone()));
        let mut data_labels = HashMap::new();
        for RowLabel { text, .. } in numbers_of(None).filter_map(|row| row.label.as_ref()) {
            *data_labels.entry_ref(text).or_insert(0) += 1;
        }
        PreviewAnalysis {
            end,
            data_labels,
            usual,
            sums: Sums::of(numbers_of(None), width),
            data_rows: numbers_of(None).count(),
            total_labels: labels.collect(),
            non_data: non_data_rows(preview, &rows, &non_data),
        }
    }

    /// Classifies a row past the preview, where the rows before it are too many to add up again.
    pub fn classify_late_row(self, row: &CsvRow, analysis: &PreviewAnalysis) -> Option<NonData> {
        if let Some(kind) = self.classify_alone(row, &analysis.usual) {
            return Some(kind);
        }
        // It is not known here whether the row is the last, so it is treated as if it were.
        if self.is_closing_note(row, &analysis.usual) {
            return Some(NonData::Note);
        }
        if self.is_word_count() {
            return None;
        }
        let text = self.label(row)?.text;
        let is_rare = analysis.data_labels.get(&text).is_none_or(|&rows| rows <= MAX_RARE_LABELS);
        let is_total = is_rare
            && (analysis.total_labels.contains(&text)
                || analysis.sums.is_exceeded_by(&self.numbers(row), analysis.data_rows, false));
        if is_total { Some(NonData::Total) } else { None }
    }

    /// Classifies the last rows of a file.
    pub fn classify_ending(self, ending: &Excerpt, analysis: &PreviewAnalysis) -> NonDataRows {
        let rows: Vec<_> = ending.rows(self.layout.dialect, self.options).collect();
        let known = |row: &CsvRow| {
            analysis.non_data.by_offset.get(&(ending.offset + row.range.start as u64)).copied()
        };
        let mut non_data: Vec<_> =
            rows.iter().map(|row| known(row).or_else(|| self.classify_late_row(row, analysis))).collect();
        self.mark_ending(&rows, &mut non_data, &analysis.usual);
        non_data_rows(ending, &rows, &non_data)
    }

    /// Whether the table is the result of a word count. It has no totals, though it may seem to: `total` and
    /// `all` are common words, and small counts often add up by chance.
    fn is_word_count(self) -> bool {
        matches!(&self.layout.names[..], [key, count] if (key == "key" || key == "word") && count == "count")
    }

    fn first_column(self) -> usize {
        self.layout.label_columns[0]
    }

    fn usual_row(self, rows: &[CsvRow]) -> UsualRow {
        let first = self.first_column();
        let is_data =
            |row: &&CsvRow| !self.may_be_note(row) && self.label(row).is_none() && !self.is_header(row);
        let data: Vec<_> = rows.iter().filter(is_data).collect();
        // Rows of data that end in a colon are not among `data`, but they stand above its last row.
        let table = &rows[..rows.iter().rposition(|row| is_data(&row)).unwrap_or(1).min(rows.len())];
        let is_numeric = |row: &&CsvRow| !row.has(first) || CellKind::is_numeric_text(row.cell(first));
        let texts = (0..self.layout.names.len()).filter(|&column| !self.layout.kinds[column].is_numeric());
        let first_lengths = data.iter().map(|row| row.cell(first).chars().count());
        UsualRow {
            is_first_numeric: !data.is_empty() && data.iter().all(is_numeric),
            longest_first: first_lengths.max().unwrap_or(usize::MAX / 2),
            may_be_numbered: data.iter().any(|row| row.cell(first).starts_with(char::is_numeric)),
            may_end_in_colon: table.iter().any(|row| row.cell(first).ends_with(':')),
            filled_texts: texts.filter(|&column| data.iter().all(|row| row.has(column))).collect(),
        }
    }

    fn is_header(self, row: &CsvRow) -> bool {
        self.layout.header_line.as_ref().is_some_and(|header| {
            row.cells.last().is_some_and(|last| header.ends_with(last.trim_start_matches('\u{feff}')))
                && row.line(self.layout.dialect) == *header
        })
    }

    /// The label by which a row may be a total. The label is empty if all columns for labels are, or if the row
    /// has only the name of its group.
    fn label(self, row: &CsvRow) -> Option<RowLabel> {
        let cells = || self.layout.label_columns.iter().map(|&column| row.cell(column));
        let lacks_item = |&column: &usize| !row.has(column) && row.used_width() > column;
        for cell in cells() {
            if let Some(kind) = label(cell) {
                return Some(RowLabel { kind, text: cell.into() });
            }
        }
        let is_empty = cells().all(str::is_empty) || self.layout.item_columns.iter().any(lacks_item);
        if is_empty { Some(RowLabel { kind: Label::Empty, text: String::new() }) } else { None }
    }

    fn numbers(self, row: &CsvRow) -> RowNumbers {
        let prefers_comma = self.options.decimal_comma
            || self.layout.dialect.separator == b';' && !self.options.decimal_point;
        let columns = 0..row.cells.len().min(self.layout.names.len());
        let mut amounts = Vec::with_capacity(columns.len());
        amounts.extend(
            columns.filter_map(|column| Some((column, Amount::parse(row.cell(column), prefers_comma)?))),
        );
        RowNumbers { amounts, label: self.label(row) }
    }

    /// Whether a row has text in its first column and no other cell.
    fn has_only_first_cell(self, row: &CsvRow) -> bool {
        let first = self.first_column();
        self.layout.names.len() > first + 1
            && row.filled().eq([first])
            && !matches!(CellKind::of(row.cell(first)), CellKind::Missing | CellKind::Number)
            // A quote without its partner is the end of a cell that began on an earlier line.
            && row.cells[first].matches('"').count().is_multiple_of(2)
    }

    /// Whether a row has a number in a column of numbers, other than one in a sentence that holds a comma.
    fn has_numbers(self, row: &CsvRow) -> bool {
        row.filled().any(|column| {
            self.layout.kinds.get(column) == Some(&CellKind::Number)
                && CellKind::of(row.cell(column)) == CellKind::Number
                && !(row.cells[column].starts_with(' ') && is_marked_as_note(row.cell(self.first_column())))
        })
    }

    /// Whether a row starts as a note does, as in `Source:,Census`.
    fn starts_as_note(self, row: &CsvRow) -> bool {
        let text = row.cell(self.first_column());
        starts_with_note_word(text) && is_marked_as_note(text) && !self.has_numbers(row)
    }

    /// Whether a row would be a note if it stood apart below the table, as `Checked by,Ann` or `Records:,2` may.
    fn may_be_note(self, row: &CsvRow) -> bool {
        let text = row.cell(self.first_column());
        let is_pair = row.filled().eq([self.first_column(), self.first_column() + 1])
            && (text.ends_with(':')
                || names_row_count(text)
                || self.layout.kinds.contains(&CellKind::Number) && !self.has_numbers(row))
            && self.label(row).is_none();
        self.has_only_first_cell(row) || self.starts_as_note(row) || is_pair
    }

    /// This is false for a row that is surely data. The other rows of the file then need not be read.
    /// `may_end_table` is false if the row has all its cells and follows a row of data.
    pub fn may_be_non_data(self, row: &CsvRow, may_end_table: bool) -> bool {
        let text = row.cell(self.first_column());
        self.label(row).is_some()
            || self.starts_as_note(row)
            || self.is_header(row)
            || (may_end_table || text.ends_with(':')) && self.may_be_note(row)
            || self.has_only_first_cell(row)
                && (self.is_words_among_numbers(text)
                    || is_marked_as_note(text)
                    || is_sentence(text)
                    || is_numbered(text))
    }

    /// Whether a text is words, though the first column holds numbers or dates.
    fn is_words_among_numbers(self, text: &str) -> bool {
        let kind = &self.layout.kinds[self.first_column()];
        // One word may stand for a number that is missing, and two may be a code such as `K1A 0B1`.
        let min_words = if CellKind::of(text) == CellKind::Words {
            1 + usize::from(*kind == CellKind::Number)
        } else {
            3
        };
        kind.is_numeric()
            && !text.starts_with(|first: char| first.is_ascii_digit())
            && text.split(' ').count() >= min_words
    }

    /// Whether a row is just a sentence, twice as long as any first cell of the data.
    fn is_long_sentence(self, row: &CsvRow, usual: &UsualRow) -> bool {
        let text = row.cell(self.first_column());
        self.has_only_first_cell(row)
            && is_sentence(text)
            && !is_like_number(text.as_bytes())
            && text.chars().count() > 2 * usual.longest_first
    }

    /// Whether a row is a note if it ends the table. Among the rows, it may be data with a missing value.
    fn is_closing_note(self, row: &CsvRow, usual: &UsualRow) -> bool {
        let text = row.cell(self.first_column());
        self.is_long_sentence(row, usual)
            || self.has_only_first_cell(row) && is_numbered(text) && !usual.may_be_numbered
            || text.ends_with(':') && !usual.may_end_in_colon && self.may_be_note(row)
    }

    /// Classifies a row by its own cells, without regard to its position in the file.
    fn classify_alone(self, row: &CsvRow, usual: &UsualRow) -> Option<NonData> {
        let text = row.cell(self.first_column());
        if self.is_header(row) {
            Some(NonData::Header)
        } else if self.has_only_first_cell(row) {
            let is_note = is_marked_as_note(text) && !is_like_number(text.as_bytes())
                || usual.is_first_numeric && self.is_words_among_numbers(text)
                || self.layout.names.len() > self.first_column() + 2 && self.is_long_sentence(row, usual);
            if is_note { Some(NonData::Note) } else { None }
        } else if self.starts_as_note(row) && self.layout.kinds.contains(&CellKind::Number) {
            Some(NonData::Note)
        } else if usual.is_first_numeric && label(text) == Some(Label::Total) {
            Some(NonData::Total)
        } else {
            None
        }
    }

    /// Marks more totals and notes among the last rows of a file. The rules are less strict there.
    fn mark_ending(self, rows: &[CsvRow], non_data: &mut [Option<NonData>], usual: &UsualRow) {
        let label = |row: &CsvRow| self.label(row).map(|label| label.kind);
        let is_in_ending = |index: &usize| {
            let row = &rows[*index];
            non_data[*index].is_some()
                || self.may_be_note(row)
                || matches!(label(row), Some(Label::Total | Label::Phrase | Label::Mean))
        };
        let start = (0..rows.len()).rev().take_while(is_in_ending).last().unwrap_or(rows.len());
        let data = &rows[..start];
        let has_data = start > 0;
        let has_data_like_notes =
            data.iter().zip(&*non_data).any(|(row, kind)| kind.is_none() && self.may_be_note(row));
        let has_blanks = data.iter().skip(1).any(|row| row.follows_blank);
        let mut is_below_table = false;
        for (row, kind) in rows.iter().zip(non_data).skip(start) {
            let is_apart = has_data && (is_below_table || row.follows_blank && !has_blanks);
            let is_phrase = row.cell(self.first_column()).contains(' ');
            let is_short = row.cells.len() < self.layout.names.len() && !self.options.fills_missing;
            let lacks_text = has_data && usual.filled_texts.iter().any(|&column| !row.has(column));
            let lacks_numbers =
                has_data && self.layout.kinds.contains(&CellKind::Number) && !self.has_numbers(row);
            if label(row) == Some(Label::Total) && lacks_numbers {
                kind.get_or_insert(NonData::Total);
            } else if self.may_be_note(row) {
                let is_note = !has_data_like_notes
                    && (is_apart || is_short && is_phrase && self.has_only_first_cell(row));
                if is_note || has_data && (self.starts_as_note(row) || self.is_closing_note(row, usual)) {
                    kind.get_or_insert(NonData::Note);
                }
            } else if is_apart || label(row) != Some(Label::Phrase) && (is_short || lacks_text) {
                kind.get_or_insert(NonData::Total);
            }
            is_below_table |= kind.is_some();
        }
    }
}

fn non_data_rows(excerpt: &Excerpt, rows: &[CsvRow], non_data: &[Option<NonData>]) -> NonDataRows {
    let offset = |row: &CsvRow| excerpt.offset + row.range.start as u64;
    let by_offset =
        rows.iter().zip(non_data).filter_map(|(row, kind)| Some((offset(row), (*kind)?))).collect();
    let ending = &rows[rows.len() - non_data.iter().rev().take_while(|kind| kind.is_some()).count()..];
    let footer = match (ending.first(), ending.last()) {
        (Some(first), Some(last)) if excerpt.is_last => {
            Some(Footer { offset: offset(first), records: last.position + 1 - first.position })
        }
        _ => None,
    };
    NonDataRows { by_offset, footer }
}
