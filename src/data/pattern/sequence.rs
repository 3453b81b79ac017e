//! Matches a regex that is a plain row of texts and character classes, such as `(\S+) (\d+)`.
//!
//! It takes as much as it can at each step and never goes back. That is the first thing that a regex
//! would try, so if it works it is the match. If not, nothing is known, and the regex engine decides.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

pub struct Sequence {
    steps: Vec<Step>,
}

enum Step {
    Text(Box<[u8]>),
    /// `takes` has an entry for each byte. Those that are not ASCII are taken only where the class has
    /// all such characters and their number does not matter.
    Run {
        takes: Box<[bool; 256]>,
        least: usize,
        most: usize,
    },
    /// Notes the position in this slot: two for each group, its start and its end.
    Mark(usize),
    Start,
    End,
}

impl Sequence {
    pub fn of(regex: &str) -> Option<Self> {
        let mut steps = Vec::new();
        flatten(&regex_syntax::parse(regex).ok()?, &mut steps).map(|()| Self { steps })
    }

    /// Tries the first place where a match could start, and fills in the slots of the groups from 1 on.
    #[inline]
    pub fn matches(&self, text: &[u8], slots: &mut [usize]) -> bool {
        let mut position = match self.steps.iter().find(|step| !matches!(step, Step::Mark(_))) {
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
                Step::Run { takes, least, most } => {
                    let rest = &rest[..rest.len().min(*most)];
                    let length =
                        rest.iter().position(|&byte| !takes[usize::from(byte)]).unwrap_or(rest.len());
                    // The class may well have the character that the table stopped at.
                    if length < *least || rest.get(length).is_some_and(|byte| !byte.is_ascii()) {
                        return false;
                    }
                    position += length;
                }
                Step::Mark(slot) => slots[*slot] = position,
                Step::Start if position == 0 => {}
                Step::End if rest.is_empty() => {}
                _ => return false,
            }
        }
        true
    }
}

fn flatten(regex: &Hir, steps: &mut Vec<Step>) -> Option<()> {
    match regex.kind() {
        HirKind::Empty => {}
        HirKind::Literal(text) => steps.push(Step::Text(text.0.clone())),
        HirKind::Look(Look::Start) => steps.push(Step::Start),
        HirKind::Look(Look::End) => steps.push(Step::End),
        HirKind::Class(_) => steps.push(run(regex, 1, Some(1))?),
        HirKind::Repetition(repeat) if repeat.greedy => steps.push(run(&repeat.sub, repeat.min, repeat.max)?),
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| flatten(part, steps))?,
        HirKind::Capture(group) => {
            steps.push(Step::Mark(2 * group.index as usize));
            flatten(&group.sub, steps)?;
            steps.push(Step::Mark(2 * group.index as usize + 1));
        }
        _ => return None,
    }
    Some(())
}

fn run(item: &Hir, least: u32, most: Option<u32>) -> Option<Step> {
    let mut takes = Box::new([false; 256]);
    match item.kind() {
        HirKind::Literal(text) if let [byte] = *text.0 => takes[usize::from(byte)] = true,
        HirKind::Class(Class::Unicode(class)) => {
            for range in class.ranges() {
                (range.start()..=range.end().min('\x7f')).for_each(|char| takes[char as usize] = true);
                if range.start() <= '\u{80}' && range.end() == char::MAX && least <= 1 && most.is_none() {
                    takes[0x80..].fill(true);
                }
            }
        }
        _ => return None,
    }
    Some(Step::Run { takes, least: least as usize, most: most.map_or(usize::MAX, |most| most as usize) })
}
