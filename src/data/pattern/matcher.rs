//! Runs one regex on many texts, in the fastest way that the regex allows, and allocates nothing for a text.

use std::ops::Range;

use regex::{CaptureLocations, Regex};

use super::sequence::{Search, Sequence};
use crate::data::search::Haystack;

/// The start and the end of a group that took no part in the match.
const ABSENT: usize = usize::MAX;

pub struct Matcher<'a> {
    regex: &'a Regex,
    sequence: Option<&'a Sequence>,
    locations: CaptureLocations,
    /// The start and the end of each group in the last match.
    bounds: Vec<usize>,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(regex: &'a Regex, sequence: Option<&'a Sequence>) -> Self {
        Self {
            regex,
            sequence,
            locations: regex.capture_locations(),
            bounds: vec![ABSENT; 2 * regex.captures_len()],
        }
    }

    #[inline]
    pub fn is_match(&mut self, haystack: Haystack) -> bool {
        // The regex engine is faster at looking for the start of a match.
        let sequence = self.sequence.filter(|sequence| sequence.is_anchored);
        match sequence.map(|sequence| sequence.find(haystack, 0, &mut self.bounds)) {
            Some(Search::Found) => true,
            Some(Search::NotFound) => false,
            _ => self.regex.is_match(haystack.text),
        }
    }

    /// Looks for the first match from `start` on. The groups from 1 on are found only `with_groups`.
    #[inline]
    pub fn find(&mut self, haystack: Haystack, start: usize, with_groups: bool) -> bool {
        match self.sequence.map(|sequence| sequence.find(haystack, start, &mut self.bounds)) {
            Some(Search::Found) => true,
            Some(Search::NotFound) => false,
            Some(Search::Unknown(start)) => self.find_with_engine(haystack.text, start, with_groups),
            None => self.find_with_engine(haystack.text, start, with_groups),
        }
    }

    fn find_with_engine(&mut self, text: &str, start: usize, with_groups: bool) -> bool {
        if !with_groups || self.locations.len() == 1 {
            let Some(found) = self.regex.find_at(text, start) else { return false };
            self.bounds[..2].copy_from_slice(&[found.start(), found.end()]);
            return true;
        }
        if self.regex.captures_read_at(&mut self.locations, text, start).is_none() {
            return false;
        }
        for (group, bounds) in self.bounds.as_chunks_mut().0.iter_mut().enumerate() {
            *bounds = self.locations.get(group).unwrap_or((ABSENT, ABSENT)).into();
        }
        true
    }

    /// Looks for the match after the one that ended at `last_end`, or else for the first, and updates `last_end`.
    #[inline]
    pub fn find_next(&mut self, haystack: Haystack, last_end: &mut Option<usize>, with_groups: bool) -> bool {
        let mut start = last_end.unwrap_or(0);
        while self.find(haystack, start, with_groups) {
            // As in the regex library, an empty match does not count where another has just ended.
            if last_end.replace(self.range().end) != Some(self.range().end) {
                return true;
            }
            if start == haystack.text.len() {
                break;
            }
            start = haystack.text.ceil_char_boundary(start + 1);
        }
        false
    }

    /// The ranges of all matches.
    #[inline]
    pub fn ranges(&mut self, haystack: Haystack) -> impl Iterator<Item = Range<usize>> {
        let mut last_end = None;
        std::iter::from_fn(move || self.find_next(haystack, &mut last_end, false).then(|| self.range()))
    }

    /// The range of the last match.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.bounds[0]..self.bounds[1]
    }

    /// A group of the last match, which was in this text.
    #[inline]
    pub fn group<'t>(&self, text: &'t str, group: usize) -> Option<&'t str> {
        text.get(self.bounds[2 * group]..self.bounds[2 * group + 1])
    }

    /// The first group of the last match, or all of the match if the regex has no groups.
    #[inline]
    pub fn extracted<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.group(text, usize::from(self.locations.len() > 1))
    }
}
