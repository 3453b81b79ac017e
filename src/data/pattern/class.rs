//! Runs a regex that is only a set of characters, such as `[^a-z]+`, from a lookup table.

use std::ops::Range;

use regex_syntax::hir::{self, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use crate::data::search::{mark_ascii_set, mark_non_ascii, positions};

pub struct CharClass {
    /// One bit for each ASCII character. Its lower four bits choose the entry, and its higher bits the bit.
    ascii: [u8; 16],
    set: ClassUnicode,
    /// Whether a match is many characters (`[a-z]+`) or one (`[a-z]`). It is `None` for a mix such as
    /// `,|\s+`, which can be treated as a set only if empty tokens are dropped.
    pub repeats: Option<bool>,
}

impl CharClass {
    pub fn of(tree: &Hir) -> Option<Self> {
        let (set, repeats) = match tree.kind() {
            HirKind::Alternation(choices) => {
                let mut set = ClassUnicode::empty();
                for choice in choices {
                    set.union(&repeated_set(choice)?.0);
                }
                (set, None)
            }
            _ => repeated_set(tree).map(|(set, repeats)| (set, Some(repeats)))?,
        };
        Some(Self::new(set, repeats))
    }

    /// The set of the ASCII characters that pass a test.
    pub fn ascii(is_member: impl Fn(&u8) -> bool) -> Self {
        let members = (0..128).filter(is_member).map(char::from);
        Self::new(ClassUnicode::new(members.map(|char| ClassUnicodeRange::new(char, char))), None)
    }

    fn new(set: ClassUnicode, repeats: Option<bool>) -> Self {
        let mut ascii = [0; 16];
        for byte in (0..128u8).filter(|&byte| set_contains(&set, char::from(byte))) {
            ascii[usize::from(byte % 16)] |= 1 << (byte / 16);
        }
        Self { ascii, set, repeats }
    }

    #[inline]
    pub fn contains(&self, char: char) -> bool {
        if char.is_ascii() {
            self.ascii[char as usize % 16] >> (char as usize / 16) & 1 == 1
        } else {
            set_contains(&self.set, char)
        }
    }

    /// The ranges of the characters that are in the set. With `repeats`, neighbouring ones form one range.
    pub fn find(&self, text: &str, repeats: bool) -> impl Iterator<Item = Range<usize>> {
        let found = text.match_indices(|char| self.contains(char));
        let mut found = found.map(|(start, char)| start..start + char.len()).peekable();
        std::iter::from_fn(move || {
            let mut range = found.next()?;
            while repeats && let Some(next) = found.next_if(|next| next.start == range.end) {
                range.end = next.end;
            }
            Some(range)
        })
    }

    /// Like `search::mark`: sets one bit for each byte of each character that is in the set.
    pub fn mark(&self, text: &str) -> Vec<u64> {
        let mut marks = mark_ascii_set(text.as_bytes(), self.ascii);
        if self.set.is_ascii() {
            return marks;
        }
        for start in positions(&mark_non_ascii(text), 0).into_iter().map(|start| start as usize) {
            if let Some(char) = text[start..].chars().next().filter(|&char| set_contains(&self.set, char)) {
                for byte in start..start + char.len_utf8() {
                    marks[byte / 64] |= 1 << (byte % 64);
                }
            }
        }
        marks
    }
}

fn set_contains(set: &ClassUnicode, char: char) -> bool {
    let ranges = set.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < char)).is_some_and(|range| range.start() <= char)
}

/// The set of `x` or `x+`, and whether it has the plus.
fn repeated_set(tree: &Hir) -> Option<(ClassUnicode, bool)> {
    match tree.kind() {
        HirKind::Repetition(hir::Repetition { min: 1, max: None, greedy: true, sub }) => {
            Some((set(sub)?, true))
        }
        _ => Some((set(tree)?, false)),
    }
}

fn set(tree: &Hir) -> Option<ClassUnicode> {
    match tree.kind() {
        HirKind::Class(hir::Class::Unicode(set)) => Some(set.clone()),
        HirKind::Class(hir::Class::Bytes(set)) => set.to_unicode_class(),
        HirKind::Literal(literal) => {
            let char: char = str::from_utf8(&literal.0).ok()?.parse().ok()?;
            Some(ClassUnicode::new([ClassUnicodeRange::new(char, char)]))
        }
        _ => None,
    }
}
