//! The words that mark a row as a total, a footnote or a row of units.

use std::ops::Range;
use std::sync::LazyLock;

use super::kinds::CellKind;
use super::options::CsvOptions;
use super::rows::CsvRow;
use crate::data::search::window;

/// These words seldom mean anything but a total.
const TOTALS: &[&str] = &[
    "total",
    "totals",
    "subtotal",
    "subtotals",
    "totale",
    "totales",
    "totaux",
    "totaal",
    "totalt",
    "summe",
    "gesamt",
    "insgesamt",
    "gesamtergebnis",
    "gesamtsumme",
    "gesamtbetrag",
    "endsumme",
    "teilsumme",
    "zwischensumme",
    "razem",
    "celkem",
    "toplam",
    "итого",
    "всего",
    "合计",
    "总计",
    "小计",
    "合計",
    "總計",
    "総計",
    "小計",
    "합계",
    "총계",
];
/// These are also the names of ordinary categories.
const WEAK_TOTALS: &[&str] =
    &["all", "sum", "overall", "ensemble", "alle", "todos", "suma", "summa", "somme"];
const MEANS: &[&str] = &["average", "avg", "mean"];
const NOTES: &[&str] = &[
    "note",
    "notes",
    "source",
    "sources",
    "footnote",
    "footnotes",
    "generated",
    "exported",
    "copyright",
    "updated",
    "last",
    "data",
    "quelle",
    "hinweis",
    "fuente",
    "fonte",
    "nota",
    "注",
    "备注",
    "来源",
    "资料来源",
    "数据来源",
    "出典",
];
/// These may stand before the number of rows, below a table.
const COUNTS: &[&str] = &["records", "rows", "lines", "count"];
const UNITS: &[&str] = &[
    "kg", "g", "mg", "km", "cm", "mm", "nm", "m", "s", "ms", "sec", "min", "h", "ml", "hz", "kw", "kwh",
    "mb", "gb", "pa", "hpa", "usd", "eur",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    /// Just a word for a total, or `Grand total`.
    Total,
    /// A word for a total among other words: `East Total`, but also `Total Recall`.
    Phrase,
    /// `All`, `Sum`, or a word for a total in lower case, which may well be data.
    Weak,
    Mean,
    /// The cells that would name the row are empty.
    Empty,
}

/// The word `total` is found anywhere in a cell, by a search for this in all rows at once. Each search takes
/// time, so other words count only at the start of a cell.
pub const TOTAL_ENDING: [u8; 4] = *b"otal";

/// No shorter text counts as a sentence.
pub const MIN_SENTENCE_BYTES: usize = 12;

const TABLE_BITS: u32 = 10;
/// This bit is the only difference between an ASCII capital and its lower-case letter.
const LOWER_CASE_BIT: u8 = b'a' - b'A';
/// 2^32 divided by the golden ratio, the factor of Fibonacci hashing.
const HASH_FACTOR: u32 = 0x9e37_79b9;

pub static LABEL_STARTS: LazyLock<WordStarts> = LazyLock::new(WordStarts::new);

/// A hash table whose keys are the first three bytes of the words above, in either case.
pub struct WordStarts {
    /// The factor of the hash function. It is chosen so that no two keys share a slot.
    factor: u32,
    /// Each key, with the length of the shortest word that starts that way in its fourth byte.
    keys: [u32; 1 << TABLE_BITS],
    /// For each key, a bit for the length of each word that starts that way.
    lengths: [u32; 1 << TABLE_BITS],
}

impl WordStarts {
    fn new() -> Self {
        let words = [TOTALS, WEAK_TOTALS, MEANS, NOTES, &["Итого", "Всего", "ИТОГО", "ВСЕГО"]].concat();
        let mut factor = HASH_FACTOR;
        loop {
            if let Some(table) = Self::with_factor(&words, factor) {
                return table;
            }
            factor = factor.wrapping_mul(HASH_FACTOR);
        }
    }

    fn with_factor(words: &[&str], factor: u32) -> Option<Self> {
        let mut table = Self { factor, keys: [u32::MAX; _], lengths: [0; _] };
        for word in words {
            let (key, slot) = table.key_and_slot(window(word.as_bytes(), 0));
            if table.lengths[slot] != 0 && table.lengths_of(key, slot) == 0 {
                return None;
            }
            table.lengths[slot] |= 1 << word.len();
            table.keys[slot] = key | table.lengths[slot].trailing_zeros() << 24;
        }
        Some(table)
    }

    /// Four bytes are read faster than three. The mask drops the fourth.
    #[inline(always)]
    fn key_and_slot(&self, first: [u8; 4]) -> (u32, usize) {
        let mask = u32::from_le_bytes([!LOWER_CASE_BIT, !LOWER_CASE_BIT, !LOWER_CASE_BIT, 0]);
        let key = u32::from_le_bytes(first) & mask;
        (key, (key.wrapping_mul(self.factor) >> (u32::BITS - TABLE_BITS)) as usize)
    }

    fn lengths_of(&self, key: u32, slot: usize) -> u32 {
        if self.keys[slot] << 8 == key << 8 { self.lengths[slot] } else { 0 }
    }

    /// It is false for nearly all texts that start with none of the words. `first` are the text's first bytes.
    #[inline(always)]
    pub fn may_start_with_word(&self, first: [u8; 4], length: usize) -> bool {
        let (key, slot) = self.key_and_slot(first);
        // If the keys are equal, only the length of the word is left. Otherwise the number is above 255.
        (self.keys[slot] ^ key).rotate_left(8) as usize <= length
    }

    /// This quick test is true if a cell starts with one of the words or ends in a colon, and seldom otherwise.
    pub fn may_be_label(&self, bytes: &[u8], cell: Range<usize>) -> bool {
        let Range { mut start, mut end } = within_quotes(bytes, cell.clone());
        while start < end && is_padding(bytes[start]) {
            start += 1;
        }
        while start < end && is_padding(bytes[end - 1]) {
            end -= 1;
        }
        let (key, slot) = self.key_and_slot(window(bytes, start));
        let lengths = self.lengths_of(key, slot);
        let ends_word =
            |length: usize| lengths >> length & 1 == 1 && !bytes[start + length].is_ascii_alphanumeric();
        start < end && bytes[end - 1] == b':'
            || lengths != 0 && (3..=(cell.end - start).min(31)).any(ends_word)
    }
}

/// Only some cells of a column may be in quotes, so this takes no branch on them.
#[inline(always)]
fn within_quotes(bytes: &[u8], Range { start, end }: Range<usize>) -> Range<usize> {
    let quotes = usize::from((bytes[start] == b'"') & (start + 1 < end) & (bytes[end.max(1) - 1] == b'"'));
    start + quotes..end - quotes
}

/// True for the ASCII characters up to `*`, such as spaces and quotes, and for each byte of a no-break space.
#[inline(always)]
pub fn is_padding(byte: u8) -> bool {
    const PADDING: [bool; 256] = {
        let no_break_spaces = "\u{a0}\u{2007}\u{202f}".as_bytes();
        let mut padding = [false; 256];
        let mut index = 0;
        while index <= b'*' as usize {
            padding[index] = true;
            index += 1;
        }
        index = 0;
        while index < no_break_spaces.len() {
            padding[no_break_spaces[index] as usize] = true;
            index += 1;
        }
        padding
    };
    PADDING[usize::from(byte)]
}

/// Whether a cell has digits at both ends, as numbers and dates have, and does not start as `1 Revised in 2020`.
#[inline(always)]
pub fn is_like_number(cell: &[u8]) -> bool {
    cell.first().is_some_and(u8::is_ascii_digit)
        && cell.last().is_some_and(u8::is_ascii_digit)
        && cell.get(1) != Some(&b' ')
}

fn is_among(word: &str, words: &[&str]) -> bool {
    if word.is_ascii() {
        words.iter().any(|known| known.eq_ignore_ascii_case(word))
    } else {
        words.contains(&word.to_lowercase().as_str())
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|char: char| !char.is_alphabetic() && !char.is_ascii_digit()).filter(|word| !word.is_empty())
}

/// The word `total` or one of its forms, wherever it stands in the cell. The mark of a footnote may follow it.
pub fn total_word(cell: &str) -> Option<&str> {
    let has_ending = |text: &str| text.as_bytes().windows(4).any(|part| part == b"otal" || part == b"OTAL");
    if !has_ending(cell) {
        return None;
    }
    cell.split(|char: char| !char.is_alphabetic()).find(|word| has_ending(word) && is_among(word, TOTALS))
}

/// The word that a text starts with, if it may be one of the words in the lists above.
fn first_word_if_known(text: &str) -> Option<&str> {
    if !LABEL_STARTS.may_start_with_word(window(text.as_bytes(), 0), text.len()) {
        return None;
    }
    words(text).next().filter(|first| text.starts_with(first))
}

/// The kind of label that a cell is, if it may be the label of a total.
pub fn label(cell: &str) -> Option<Label> {
    // The quick tests skip only these characters before a word, so this must not skip more.
    let text = cell.trim_start_matches(|char| char <= '*');
    let first = first_word_if_known(text);
    let total = total_word(cell);
    first.or(total)?;
    let starts_with = |known: &[&str]| first.filter(|first| is_among(first, known));
    let is_alone = || words(cell).filter(|word| !is_among(word, &["grand", "sub", "sous"])).count() == 1;
    let is_lower_case = |text: &str| text.contains(char::is_lowercase) && !text.contains(char::is_uppercase);
    match total.or_else(|| starts_with(TOTALS)) {
        Some(_) if is_alone() && !is_lower_case(cell) => Some(Label::Total),
        Some(word) if is_lower_case(word) => Some(Label::Weak),
        Some(_) => Some(Label::Phrase),
        None if starts_with(WEAK_TOTALS).is_some() => Some(Label::Weak),
        None if starts_with(MEANS).is_some() && is_alone() => Some(Label::Mean),
        None => None,
    }
}

/// Whether a cell names the number of rows, as in `Records` or `Row count`.
pub fn names_row_count(cell: &str) -> bool {
    words(cell).any(|word| is_among(word, COUNTS))
}

/// Whether a cell is a numbered footnote, such as `1 Provisional`, `2. Revised` or `¹ Estimate`.
pub fn is_numbered(cell: &str) -> bool {
    cell.split_once(' ').is_some_and(|(mark, text)| {
        let mut digits = mark.trim_end_matches(['.', ')']).chars();
        digits.next().is_some_and(char::is_numeric)
            && digits.next().is_none()
            && text.starts_with(char::is_alphabetic)
            && !is_like_number(cell.as_bytes())
    })
}

/// Whether the cell starts with a word such as `Source`.
pub fn starts_with_note_word(cell: &str) -> bool {
    first_word_if_known(cell).is_some_and(|first| is_among(first, NOTES))
}

/// Whether a cell starts as a note does: `Source: census`, `Total: 3 rows`, `*provisional`, `(a) estimated`
/// or `© 2024`.
pub fn is_marked_as_note(cell: &str) -> bool {
    let has_colon = cell.split_once([':', '：']).is_some_and(|(before, _)| {
        words(before).count() <= 3 && (starts_with_note_word(cell) || label(before) == Some(Label::Total))
    });
    let is_reference = |mark: &str| mark.len() <= 4 && mark.ends_with([')', ']']);
    let has_reference =
        cell.len() >= MIN_SENTENCE_BYTES && cell.split_once(' ').is_some_and(|(mark, _)| is_reference(mark));
    let has_sign = cell.starts_with(['*', '†', '©']) || cell.starts_with("# ");
    has_colon || has_reference || has_sign && words(cell).any(|word| word.len() > 2)
}

/// A sentence has four words or more, or three with a capital first. Unlike in a title, most are in lower case.
pub fn is_sentence(cell: &str) -> bool {
    let later = || cell.split(' ').skip(1).filter(|word| word.starts_with(char::is_alphabetic));
    let lower_case = later().filter(|word| word.starts_with(char::is_lowercase)).count();
    let min_words = if cell.starts_with(char::is_uppercase) { 3 } else { 4 };
    cell.len() >= MIN_SENTENCE_BYTES
        && cell.split(' ').count() >= min_words
        && 2 * lower_case > later().count()
}

/// Whether a cell is a unit, such as `(people)`, `%`, `°C` or `m/s`.
fn is_unit(cell: &str) -> bool {
    let is_bracketed = cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
    let is_symbols = words(cell).next().is_some() && words(cell).all(|word| is_among(word, UNITS));
    is_bracketed || is_symbols || cell.starts_with(['%', '$', '€', '£', '¥', '°', 'µ'])
}

/// Whether a row has text above the numbers and dates of the rows `below`, and nothing else. As the text
/// may be data too, it must look like units, or the row must lack the cells that name a row of data.
pub fn is_row_of_units(row: &CsvRow, below: &[CsvRow], options: &CsvOptions) -> bool {
    let is_above_numbers = |column: usize| {
        !CellKind::of(row.cell(column)).is_numeric() && CellKind::of_column(below, column).is_numeric()
    };
    if below.is_empty() || !row.filled().all(is_above_numbers) {
        return false;
    }
    let cells = || row.filled().map(|column| row.cell(column));
    let is_null = |cell: &str| options.null.iter().any(|null| null == cell);
    let is_word = |cell: &str| !is_null(cell) && (cell == "-" || CellKind::of(cell) == CellKind::Words);
    let has_gap =
        (0..row.cells.len()).any(|column| !row.has(column) && below.iter().all(|row| row.has(column)));
    let is_line_of_dashes =
        row.cells.len() > 1 && cells().all(|cell| is_word(cell) && cell.trim_matches('-').is_empty());
    row.used_width() > 0 && (cells().any(is_unit) || has_gap && cells().all(is_word) || is_line_of_dashes)
}
