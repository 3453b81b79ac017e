//! Tells which rows hold a text or match a regex. Where such rows are rare, as in a log, one search over the
//! buffer skips many rows at once.

use std::ops::Range;

use super::AdjacentRows;
use crate::data::search::{Haystack, Needle};
use crate::data::{Column, Pattern};

/// For each row, whether the part occurs in it. This is false for null.
pub fn rows_containing(texts: &Column, rows: usize, part: &str) -> Vec<bool> {
    let needle = Needle::new(part.as_bytes());
    let find = |text: &str| needle.finder.find(text.as_bytes()).map(|start| start..start + part.len());
    let mut flags = search_adjacent_rows(texts, rows, find);
    let contains = |row| Haystack::of(texts, row).is_some_and(|haystack| needle.find(haystack, 0).is_some());
    flags.extend((flags.len()..rows).map(contains));
    flags
}

/// For each row, whether the regex matches in it. This is false for null.
pub fn rows_matching(texts: &Column, rows: usize, pattern: &Pattern) -> Vec<bool> {
    let regex = pattern.own_copy();
    let mut flags = Vec::new();
    if !pattern.looks_around() {
        flags = search_adjacent_rows(texts, rows, |text| regex.find(text).map(|found| found.range()));
    }
    let mut matcher = pattern.matcher();
    let matches = |row| Haystack::of(texts, row).is_some_and(|haystack| matcher.is_match(haystack));
    flags.extend((flags.len()..rows).map(matches));
    flags
}

/// Gives the flags of as many of the first rows as it pays to search together. `find` gives the match that starts
/// first in a text.
fn search_adjacent_rows(
    texts: &Column,
    rows: usize,
    find: impl Fn(&str) -> Option<Range<usize>>,
) -> Vec<bool> {
    /// The search stops if it finds more matches than this, plus one for every few rows.
    const FREE_MATCHES: usize = 8;
    const ROWS_PER_MATCH: usize = 8;
    let mut flags = Vec::with_capacity(rows);
    let Some(AdjacentRows { texts, rows: slices, text, base }) = AdjacentRows::of(texts, rows) else {
        return flags;
    };
    let mut matches = 0;
    while flags.len() < rows && matches <= FREE_MATCHES + flags.len() / ROWS_PER_MATCH {
        let Some(next) = slices[flags.len()..].iter().find(|slice| !slice.is_null()) else { break };
        let from = next.range().start;
        let Some(found) = find(&text[from - base..]) else {
            flags.resize(rows, false);
            break;
        };
        matches += 1;
        let start = from + found.start;
        let before =
            slices[flags.len()..].iter().take_while(|slice| slice.is_null() || slice.range().end < start);
        flags.resize(flags.len() + before.count(), false);
        let row = slices[flags.len()].range();
        let is_within_row = row.start <= start && from + found.end <= row.end;
        flags.push(is_within_row || find(&texts.buffer[row]).is_some());
        // Matches that run over many rows would be scanned again and again.
        if !is_within_row {
            matches += FREE_MATCHES;
        }
    }
    flags
}
