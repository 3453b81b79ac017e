//! Tells which rows hold a text or match a regex. Where such rows are rare, as in a log, one search over the
//! buffer skips many rows at once.

use std::ops::Range;

use super::AdjacentRows;
use crate::data::search::{Haystack, Needle};
use crate::data::{Column, Pattern};

/// The search of a buffer stops if it finds more matches than this, plus one for every few rows.
const FREE_MATCHES: usize = 8;
const ROWS_PER_MATCH: usize = 8;

/// For each row, whether the part occurs in it. This is false for null.
pub fn rows_containing(texts: &Column, rows: usize, part: &str) -> Vec<bool> {
    let needle = Needle::new(part.as_bytes());
    let contains = |row| Haystack::of(texts, row).is_some_and(|haystack| needle.find(haystack, 0).is_some());
    let mut flags = Vec::with_capacity(rows);
    if let Some(adjacent) = AdjacentRows::of(texts, rows) {
        skip_to_matches(&adjacent, &mut flags, |text| find_bytes(&needle, text), contains);
    }
    flags.extend((flags.len()..rows).map(contains));
    flags
}

/// For each row, whether the regex matches in it. This is false for null.
pub fn rows_matching(texts: &Column, rows: usize, pattern: &Pattern) -> Vec<bool> {
    let mut matcher = pattern.matcher();
    let mut matches = |row| Haystack::of(texts, row).is_some_and(|haystack| matcher.is_match(haystack));
    let mut flags = Vec::with_capacity(rows);
    if let Some(adjacent) = AdjacentRows::of(texts, rows) {
        // Without line breaks between the rows, a `.*` would run to the end of the buffer.
        let has_short_matches = pattern.has_longest_match() || are_lines(&adjacent);
        if has_short_matches && !pattern.looks_around() {
            let regex = pattern.own_copy();
            let find = |text: &str| regex.find(text).map(|found| found.range());
            skip_to_matches(&adjacent, &mut flags, find, &mut matches);
        } else if !pattern.required_bytes().is_empty() {
            let needle = Needle::new(pattern.required_bytes());
            skip_to_matches(&adjacent, &mut flags, |text| find_bytes(&needle, text), &mut matches);
        }
    }
    flags.extend((flags.len()..rows).map(matches));
    flags
}

fn find_bytes(needle: &Needle, text: &str) -> Option<Range<usize>> {
    needle.finder.find(text.as_bytes()).map(|start| start..start + needle.finder.needle().len())
}

/// Judges by the first two rows.
fn are_lines(adjacent: &AdjacentRows) -> bool {
    let [first, second, ..] = adjacent.rows else { return false };
    let between = adjacent.texts.buffer.get(first.range().end..second.range().start);
    between.is_some_and(|between| between.contains('\n'))
}

/// Adds the flags of as many of the first rows as it pays to search together. `find` gives the first place in a
/// text where a row may match, and `is_match` then decides for that row.
fn skip_to_matches(
    adjacent: &AdjacentRows,
    flags: &mut Vec<bool>,
    find: impl Fn(&str) -> Option<Range<usize>>,
    mut is_match: impl FnMut(usize) -> bool,
) {
    let AdjacentRows { rows, text, base, .. } = *adjacent;
    let mut matches = 0;
    while flags.len() < rows.len() && matches <= FREE_MATCHES + flags.len() / ROWS_PER_MATCH {
        let Some(next) = rows[flags.len()..].iter().find(|slice| !slice.is_null()) else { break };
        let from = next.range().start;
        let Some(found) = find(&text[from - base..]) else {
            flags.resize(rows.len(), false);
            break;
        };
        let start = from + found.start;
        let before =
            rows[flags.len()..].iter().take_while(|slice| slice.is_null() || slice.range().end < start);
        flags.resize(flags.len() + before.count(), false);
        // Matches that run over many rows would be scanned again and again.
        let runs_on = rows.get(flags.len() + 2).is_some_and(|later| later.range().start < from + found.end);
        matches += if runs_on { FREE_MATCHES } else { 1 };
        flags.push(is_match(flags.len()));
    }
}
