//! Runs a regex that is only a set of characters, such as `[^a-z]+`, from a lookup table.

use std::ops::Range;

use regex_syntax::hir::{self, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

pub struct CharClass {
    /// Holds 1 for each ASCII character in the set. It has 256 entries, so that any byte is a valid index.
    ascii: [u8; 256],
    set: ClassUnicode,
    /// Whether a match is many characters (`[a-z]+`) or one (`[a-z]`). It is `None` for a mix such as
    /// `,|\s+`, which can be treated as a set only if empty tokens are dropped.
    pub repeats: Option<bool>,
}

impl CharClass {
    pub fn of(pattern: &str) -> Option<Self> {
        let tree = regex_syntax::parse(pattern).ok()?;
        let (set, repeats) = match tree.kind() {
            HirKind::Alternation(choices) => {
                let mut set = ClassUnicode::empty();
                for choice in choices {
                    set.union(&repeated_set(choice)?.0);
                }
                (set, None)
            }
            _ => repeated_set(&tree).map(|(set, repeats)| (set, Some(repeats)))?,
        };
        let ascii =
            std::array::from_fn(|byte| u8::from(byte < 128 && set_contains(&set, char::from(byte as u8))));
        Some(Self { ascii, set, repeats })
    }

    #[inline]
    pub fn contains(&self, char: char) -> bool {
        if char.is_ascii() { self.ascii[char as usize] == 1 } else { set_contains(&self.set, char) }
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
        let mark_block = |block: &[u8; 64]| {
            let flags = block.map(|byte| self.ascii[usize::from(byte)]);
            // The product gathers the lowest bit of each of eight bytes into the top byte.
            let gather =
                |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
        };
        let (blocks, rest) = text.as_bytes().as_chunks::<64>();
        let mut last = [0x80; 64];
        last[..rest.len()].copy_from_slice(rest);
        let mut marks: Vec<u64> = blocks.iter().chain([&last]).map(mark_block).collect();

        for (index, block) in text.as_bytes().chunks(64).enumerate().filter(|(_, block)| !block.is_ascii()) {
            let starts = (64 * index..).zip(block).filter(|&(_, &byte)| byte >= 0xC0);
            for (start, _) in starts {
                if let Some(char) = text[start..].chars().next().filter(|&char| set_contains(&self.set, char))
                {
                    for byte in start..start + char.len_utf8() {
                        marks[byte / 64] |= 1 << (byte % 64);
                    }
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
