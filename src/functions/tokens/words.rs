//! Finds words by Unicode's rules. For ASCII these rules are few, so they can be applied to many rows at once.

use std::ops::Range;
use std::sync::LazyLock;

use unicode_segmentation::UnicodeSegmentation;

use super::{AdjacentRows, bitmap, each_text, packed, row_by_row};
use crate::data::search::{mark, mark_non_ascii, positions};
use crate::data::{CharClass, Column, Lists};

/// These stay inside a word if letters, or if digits, stand on both sides.
const JOINS_LETTERS: [u8; 3] = *b"'.:";
const JOINS_DIGITS: [u8; 4] = *b"'.,;";

static SEPARATORS: LazyLock<CharClass> =
    LazyLock::new(|| CharClass::ascii(|byte| !byte.is_ascii_alphanumeric()));

pub fn words(texts: &Column, rows: usize) -> Lists {
    let texts = &packed(texts, rows);
    let Some(adjacent) = AdjacentRows::of(texts, rows) else {
        return each_text(texts, rows, |text| text.unicode_words());
    };
    let lists = bitmap::non_empty_tokens(&adjacent, ascii_separators(&adjacent));
    // The library takes the parts of rows that have an underscore or a character that is not ASCII.
    let mut unusual = mark(adjacent.text.as_bytes(), [b'_']);
    for (bits, non_ascii) in unusual.iter_mut().zip(mark_non_ascii(adjacent.text)) {
        *bits |= non_ascii;
    }
    let unusual = positions(&unusual, adjacent.base);
    if unusual.is_empty() {
        return lists;
    }
    let mut unusual = unusual.into_iter().map(|position| position as usize).peekable();
    let Column::Text(ascii_words) = &lists.items else { return lists };
    let buffer = &adjacent.texts.buffer;
    row_by_row(texts, rows, |row, _, builder| {
        let range = adjacent.rows[row].range();
        let mut words =
            ascii_words.slices[lists.slices[row].range()].iter().map(|word| word.range()).peekable();
        let mut done = range.start;
        while let Some(position) = unusual.next_if(|&position| position < range.end) {
            if position < done {
                continue;
            }
            let part = independent_part(buffer.as_bytes(), done..range.end, position);
            while let Some(word) = words.next_if(|word| word.start < part.end) {
                if word.start < part.start {
                    builder.push(Some(&buffer[word]));
                }
            }
            done = part.end;
            builder.extend(buffer[part].unicode_words());
        }
        builder.extend(words.map(|word| &buffer[word]));
        true
    })
}

/// The smallest part of a range that has this position, and whose words do not depend on the rest. No rule looks
/// across the place between a space and an ASCII letter or digit.
fn independent_part(bytes: &[u8], range: Range<usize>, position: usize) -> Range<usize> {
    let is_cut = |&cut: &usize| bytes[cut - 1] == b' ' && bytes[cut].is_ascii_alphanumeric();
    let start = (range.start + 1..position).rfind(is_cut).unwrap_or(range.start);
    start..(position + 1..range.end).find(is_cut).unwrap_or(range.end)
}

/// One bit for each byte that is not in a word.
fn ascii_separators(adjacent: &AdjacentRows) -> Vec<u64> {
    let bytes = adjacent.text.as_bytes();
    let mut separators = SEPARATORS.mark(adjacent.text);
    let mut rows = adjacent.rows.iter().filter(|row| !row.is_null()).map(|row| row.range()).peekable();
    for position in positions(&mark(bytes, *b"'.:,;"), 0).into_iter().map(|position| position as usize) {
        let Some(&[before, sign, after]) = bytes.get(position.wrapping_sub(1)..position + 2) else {
            continue;
        };
        let joins =
            after.is_ascii_alphabetic() && before.is_ascii_alphabetic() && JOINS_LETTERS.contains(&sign)
                || after.is_ascii_digit() && before.is_ascii_digit() && JOINS_DIGITS.contains(&sign);
        if joins {
            let in_buffer = adjacent.base + position;
            while rows.next_if(|row| row.end <= in_buffer + 1).is_some() {}
            if rows.peek().is_some_and(|row| row.start < in_buffer) {
                separators[position / 64] &= !(1 << (position % 64));
            }
        }
    }
    separators
}
