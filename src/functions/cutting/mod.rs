//! Cuts texts into pieces that share their buffer. Most jobs spend most of their map time here.
//!
//! Rows that lie together, as the lines of a block do, are cut in one sweep (see `sweep`). All
//! others go row by row, with the same result.

mod short;
mod sweep;

use std::ops::Range;

use memchr::memmem::Finder;
use regex::Regex;
use serde::{Deserialize, Serialize};

pub use self::short::cut_short_lines;
use super::adapter::Parts;
use crate::data::search::mark;
use crate::data::{CharClass, Column, Lists, Pattern, Slice, TextKind, Texts};

/// What stands between pieces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Separator {
    /// A run of ASCII white space. It never leaves an empty piece, not even at the ends.
    WhiteSpace,
    /// Never empty.
    Text(String),
    Regex(Pattern),
}

/// What `u8::is_ascii_whitespace` and Java's `StringTokenizer` take for white space.
const WHITE_SPACE: [u8; 5] = *b" \t\n\x0c\r";

/// A list of pieces for each row, or null for a null row. The lists follow each other without gaps.
pub fn cut(texts: &Column, rows: usize, separator: &Separator, keep_empty: bool) -> Lists {
    let keep = |piece: &&str| keep_empty || !piece.is_empty();
    match separator {
        Separator::WhiteSpace => match Block::of(texts, rows) {
            Some(block) => sweep::runs(&block, mark(block.text.as_bytes(), WHITE_SPACE)),
            None => each_text(texts, rows, str::split_ascii_whitespace),
        },
        Separator::Text(separator) => {
            if let &[byte] = separator.as_bytes()
                && let Some(block) = Block::of(texts, rows)
            {
                let marks = mark(block.text.as_bytes(), [byte]);
                return if keep_empty { sweep::cells(&block, &marks) } else { sweep::runs(&block, marks) };
            }
            let finder = Finder::new(separator);
            each_text(texts, rows, |text| {
                let found = finder.find_iter(text.as_bytes()).map(|start| start..start + separator.len());
                between(text, found).filter(keep)
            })
        }
        Separator::Regex(pattern) => {
            let regex = pattern.own_copy();
            match pattern.as_class() {
                Some(class) if !keep_empty => runs_between(texts, rows, class, false),
                Some(class) if let Some(repeats) = class.repeats => {
                    each_text(texts, rows, |text| between(text, class.find(text, repeats)))
                }
                _ => each_text(texts, rows, |text| regex.split(text).filter(keep)),
            }
        }
    }
}

/// Whether each row matches, and a column of autos for each of `groups`, with null where the group
/// is absent or empty.
pub fn captures(
    texts: &Column,
    rows: usize,
    pattern: &Pattern,
    groups: &[usize],
) -> (Vec<bool>, Vec<Column>) {
    let regex = pattern.own_copy();
    let sequence = pattern.as_sequence();
    let mut found = regex.capture_locations();
    let mut slots = vec![0; 2 * regex.captures_len()];
    let mut columns: Vec<_> = groups.iter().map(|_| Parts::of(texts, rows, TextKind::Auto)).collect();
    let mut search = |row| {
        let text = texts.text(row).filter(|text| {
            if sequence.is_some_and(|sequence| sequence.matches(text.as_bytes(), &mut slots)) {
                return true;
            }
            let is_match = regex.captures_read(&mut found, text).is_some();
            for &group in groups {
                (slots[2 * group], slots[2 * group + 1]) = found.get(group).unwrap_or_default();
            }
            is_match
        });
        for (&group, parts) in groups.iter().zip(&mut columns) {
            parts.push(
                text.map(|text| &text[slots[2 * group]..slots[2 * group + 1]])
                    .filter(|part| !part.is_empty()),
            );
        }
        text.is_some()
    };
    let matched = (0..rows).map(&mut search).collect();
    (matched, columns.into_iter().map(Parts::finish).collect())
}

/// Each row's matches, as `extract_all` gives them.
pub(super) fn matches(texts: &Column, rows: usize, pattern: &Pattern) -> Lists {
    let regex = pattern.own_copy();
    match pattern.as_class() {
        Some(class) if class.repeats == Some(true) => runs_between(texts, rows, class, true),
        Some(class) if class.repeats == Some(false) => {
            each_text(texts, rows, |text| text.matches(|char| class.contains(char)))
        }
        _ => row_by_row(texts, rows, |_, text, parts| {
            push_matches(text, regex, parts);
            Some(())
        }),
    }
}

pub(super) fn push_matches(text: &str, regex: &Regex, parts: &mut Parts) {
    if regex.captures_len() == 1 {
        regex.find_iter(text).for_each(|found| parts.push(Some(found.as_str())));
    } else {
        regex.captures_iter(text).for_each(|groups| parts.push(groups.get(1).map(|group| group.as_str())));
    }
}

/// The runs of characters outside a class or, if `inverted`, inside it.
fn runs_between(texts: &Column, rows: usize, class: &CharClass, inverted: bool) -> Lists {
    let Some(block) = Block::of(texts, rows) else {
        let separates = |char| class.contains(char) != inverted;
        return each_text(texts, rows, |text| text.split(separates).filter(|piece| !piece.is_empty()));
    };
    let mut marks = class.mark(block.text);
    if inverted {
        marks.iter_mut().for_each(|bits| *bits = !*bits);
    }
    sweep::runs(&block, marks)
}

/// The pieces before, between and after some ranges of a text.
fn between(text: &str, ranges: impl Iterator<Item = Range<usize>>) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let end = text.len()..text.len();
    ranges.chain([end]).map(move |range| &text[std::mem::replace(&mut start, range.end)..range.start])
}

fn each_text<'a, Pieces: Iterator<Item = &'a str>>(
    texts: &'a Column,
    rows: usize,
    pieces: impl Fn(&'a str) -> Pieces,
) -> Lists {
    row_by_row(texts, rows, |_, text, parts| {
        pieces(text).for_each(|piece| parts.push(Some(piece)));
        Some(())
    })
}

/// Lists of the parts that `find` pushes for each row. Where it pushes none and gives `None`, the
/// list is null.
pub(super) fn row_by_row<'a>(
    texts: &'a Column,
    rows: usize,
    mut find: impl FnMut(usize, &'a str, &mut Parts) -> Option<()>,
) -> Lists {
    let mut parts = Parts::of(texts, 2 * rows, TextKind::Plain);
    let list = |row| {
        let first = parts.count();
        let found = texts.text(row).and_then(|text| find(row, text, &mut parts));
        found.map_or(Slice::NULL, |()| Slice::new(first, parts.count()))
    };
    let slices = (0..rows).map(list).collect();
    Lists { slices, items: parts.finish() }
}

/// Rows that lie in order and close together in one buffer.
struct Block<'a> {
    texts: &'a Texts,
    rows: &'a [Slice],
    /// From the start of the first row to the end of the last.
    text: &'a str,
    /// Where `text` starts in the buffer.
    base: usize,
}

impl<'a> Block<'a> {
    fn of(column: &'a Column, rows: usize) -> Option<Self> {
        let Column::Text(texts) = column else { return None };
        let rows = &texts.slices[..rows];
        let span = dense_span(rows)?;
        Some(Self { texts, rows, base: span.start, text: texts.buffer.get(span)? })
    }
}

/// The part of a buffer that these rows cover, if they are in order, do not overlap, and fill
/// enough of it that one sweep over it all costs less than a search in each.
pub(super) fn dense_span(rows: &[Slice]) -> Option<Range<usize>> {
    let start = rows.iter().find(|row| !row.is_null())?.start as usize;
    let (mut end, mut filled, mut ordered) = (start, 0, true);
    for row in rows.iter().filter(|row| !row.is_null()) {
        ordered &= row.start as usize >= end;
        end = row.range().end;
        filled += row.length as usize;
    }
    (ordered && end - start <= 2 * filled + 16 * rows.len()).then_some(start..end)
}

#[cfg(test)]
mod tests;
