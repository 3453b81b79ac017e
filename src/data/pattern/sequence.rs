//! Matches a regex that is a plain sequence of texts and character classes, such as `(\S+) (\d+)`.
//!
//! Each step takes as many characters as it can, and the matcher never backtracks. A regex tries exactly this
//! first, so a match that is found here is correct. If none is found, the regex engine must decide.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

pub struct Sequence {
    steps: Vec<Step>,
}

enum Step {
    Text(Box<[u8]>),
    /// A repeated character class. `accepts` has an entry for each byte. Bytes that are not ASCII are
    /// accepted only if the class has all such characters, and the number of characters does not matter.
    Repeat {
        accepts: Box<[bool; 256]>,
        min: usize,
        max: usize,
    },
    /// Saves the position at this index of `bounds`. Each group has two indexes: its start and its end.
    Save(usize),
    Start,
    End,
}

impl Sequence {
    pub fn of(regex: &str) -> Option<Self> {
        let mut steps = Vec::new();
        add_steps(&regex_syntax::parse(regex).ok()?, &mut steps).map(|()| Self { steps })
    }

    /// Tries the first place where a match could start. It fills in the `bounds` of the groups from 1 on.
    #[inline]
    pub fn matches(&self, text: &[u8], bounds: &mut [usize]) -> bool {
        let mut position = match self.steps.iter().find(|step| !matches!(step, Step::Save(_))) {
            Some(Step::Text(first)) => memchr::memchr(first[0], text).unwrap_or(text.len()),
            _ => 0,
        };
        for step in &self.steps {
            let rest = &text[position..];
            match step {
                Step::Text(wanted)
                    if rest.len() >= wanted.len()
                        && wanted.iter().zip(rest).all(|(wanted, byte)| wanted == byte) =>
                {
                    position += wanted.len()
                }
                Step::Repeat { accepts, min, max } => {
                    let rest = &rest[..rest.len().min(*max)];
                    let length =
                        rest.iter().position(|&byte| !accepts[usize::from(byte)]).unwrap_or(rest.len());
                    // The table stops at a character that is not ASCII, even if that character is in the
                    // class.
                    if length < *min || rest.get(length).is_some_and(|byte| !byte.is_ascii()) {
                        return false;
                    }
                    position += length;
                }
                Step::Save(index) => bounds[*index] = position,
                Step::Start if position == 0 => {}
                Step::End if rest.is_empty() => {}
                _ => return false,
            }
        }
        true
    }
}

fn add_steps(regex: &Hir, steps: &mut Vec<Step>) -> Option<()> {
    match regex.kind() {
        HirKind::Empty => {}
        HirKind::Literal(text) => steps.push(Step::Text(text.0.clone())),
        HirKind::Look(Look::Start) => steps.push(Step::Start),
        HirKind::Look(Look::End) => steps.push(Step::End),
        HirKind::Class(_) => steps.push(repeat_step(regex, 1, Some(1))?),
        HirKind::Repetition(repeat) if repeat.greedy => {
            steps.push(repeat_step(&repeat.sub, repeat.min, repeat.max)?)
        }
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| add_steps(part, steps))?,
        HirKind::Capture(group) => {
            steps.push(Step::Save(2 * group.index as usize));
            add_steps(&group.sub, steps)?;
            steps.push(Step::Save(2 * group.index as usize + 1));
        }
        _ => return None,
    }
    Some(())
}

fn repeat_step(item: &Hir, min: u32, max: Option<u32>) -> Option<Step> {
    let mut accepts = Box::new([false; 256]);
    match item.kind() {
        HirKind::Literal(text) if let [byte] = *text.0 => accepts[usize::from(byte)] = true,
        HirKind::Class(Class::Unicode(class)) => {
            for range in class.ranges() {
                for char in range.start()..=range.end().min('\x7f') {
                    accepts[char as usize] = true;
                }
                if range.start() <= '\u{80}' && range.end() == char::MAX && min <= 1 && max.is_none() {
                    accepts[0x80..].fill(true);
                }
            }
        }
        _ => return None,
    }
    Some(Step::Repeat { accepts, min: min as usize, max: max.map_or(usize::MAX, |max| max as usize) })
}
