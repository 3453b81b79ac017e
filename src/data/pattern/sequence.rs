//! Matches a regex that is a plain sequence of texts and character classes, such as `(\S+) (\d+)`.
//!
//! Each step makes the choice that a regex would try first, and the matcher never goes back to an earlier step.
//! So a match that is found here is correct. If none is found and some step had another choice, the regex engine
//! must decide.

use memchr::memrchr_iter;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::byte_set::ByteSet;
use crate::data::search::{Haystack, Needle};

/// Trying every start could take quadratic time, so the regex engine takes over after this many.
const MAX_STARTS: usize = 8;

pub struct Sequence {
    steps: Vec<Step>,
    /// The bytes with which no match starts.
    skipped: Box<ByteSet>,
    /// Whether a match can start only at the start of the text.
    pub is_anchored: bool,
    /// Whether no step has a second choice that could lead to a match.
    is_certain: bool,
}

pub enum Search {
    Found,
    NotFound,
    /// The regex engine must decide. No match starts before this position.
    Unknown(usize),
}

enum Step {
    Text(Needle),
    /// The first of these texts that stands here.
    OneOf(Vec<Needle>),
    Repeat(Repeat),
    /// Saves the position at this index of `bounds`. Each group has two indexes: its start and its end.
    Save(usize),
    Start,
    End,
}

/// A repeated character class.
struct Repeat {
    /// Bytes that are not ASCII are accepted only if the class has all such characters, and the number of
    /// characters does not matter.
    accepts: Box<ByteSet>,
    /// Whether the class has characters whose bytes are not accepted.
    has_other_characters: bool,
    min: usize,
    max: usize,
    is_greedy: bool,
    /// The text that comes next, if it decides where the run ends, as in `.*,` and `.*?,`.
    next_text: Option<Needle>,
}

impl Sequence {
    pub fn of(regex: &Hir) -> Option<Self> {
        let mut steps = Vec::new();
        add_steps(regex, &mut steps)?;
        let mut is_certain = true;
        for index in 0..steps.len() {
            let (step, later) = steps[index..].split_first_mut()?;
            let next = first_test(later);
            match step {
                Step::Repeat(repeat) if repeat.min != repeat.max => {
                    let may_give_back = !matches!(next, None | Some(Step::End))
                        && (0..=u8::MAX)
                            .any(|byte| repeat.accepts.contains(byte) && may_start_with(next, byte));
                    if repeat.is_greedy && !may_give_back {
                        continue;
                    }
                    is_certain = false;
                    match next {
                        Some(Step::Text(text)) => repeat.next_text = Some(text.clone()),
                        _ if repeat.is_greedy => {}
                        _ => return None,
                    }
                }
                Step::OneOf(texts) => {
                    let starts = |text: &Needle| {
                        texts.iter().filter(|other| other.bytes().starts_with(text.bytes())).count()
                    };
                    is_certain &= texts.iter().all(|text| starts(text) == 1);
                }
                _ => {}
            }
        }
        let first = first_test(&steps);
        let skipped = ByteSet::new(|byte| !may_start_with(first, byte));
        Some(Self { is_anchored: matches!(first, Some(Step::Start)), steps, skipped, is_certain })
    }

    /// Looks for the first match from `start` on, and fills in the `bounds` of its groups.
    #[inline]
    pub fn find(&self, haystack: Haystack, mut start: usize, bounds: &mut [usize]) -> Search {
        let text = haystack.text;
        for _ in 0..MAX_STARTS {
            if !self.is_anchored {
                start = self.skipped.end_of_run(haystack.padded, start, text.len());
            }
            match self.match_at(haystack, start, bounds) {
                Search::NotFound if self.is_anchored && self.is_certain || start == text.len() => {
                    return Search::NotFound;
                }
                Search::NotFound if self.is_certain => start = text.ceil_char_boundary(start + 1),
                Search::NotFound => break,
                other => return other,
            }
        }
        Search::Unknown(start)
    }

    #[inline(always)]
    fn match_at(&self, haystack: Haystack, start: usize, bounds: &mut [usize]) -> Search {
        let bytes = haystack.text.as_bytes();
        let mut position = start;
        for step in &self.steps {
            let end = match step {
                Step::Text(text) => text.end_if_at(haystack, position),
                Step::OneOf(texts) => texts.iter().find_map(|text| text.end_if_at(haystack, position)),
                Step::Repeat(repeat) => {
                    let limit = repeat.limit(haystack, position);
                    let end = repeat.accepts.end_of_run(haystack.padded, position, limit);
                    if repeat.has_other_characters && end < limit && !bytes[end].is_ascii() {
                        return Search::Unknown(start);
                    }
                    repeat.choose_end(haystack, position + repeat.min, end)
                }
                Step::Save(index) => {
                    bounds[*index] = position;
                    continue;
                }
                Step::Start if position == 0 => continue,
                Step::End if position == bytes.len() => continue,
                Step::Start | Step::End => None,
            };
            let Some(end) = end else { return Search::NotFound };
            position = end;
        }
        bounds[0] = start;
        bounds[1] = position;
        Search::Found
    }
}

impl Repeat {
    /// The position that a run from `start` does not pass.
    #[inline(always)]
    fn limit(&self, haystack: Haystack, start: usize) -> usize {
        let limit = haystack.text.len().min(start.saturating_add(self.max));
        match &self.next_text {
            Some(next) if !self.is_greedy => {
                next.find(haystack, start + self.min).unwrap_or(start).min(limit)
            }
            _ => limit,
        }
    }

    /// Chooses where the run ends, from `first` to `last`.
    #[inline(always)]
    fn choose_end(&self, haystack: Haystack, first: usize, last: usize) -> Option<usize> {
        if last < first {
            return None;
        }
        let Some(next) = &self.next_text else { return Some(last) };
        let bytes = haystack.text.as_bytes();
        let candidates = memrchr_iter(next.bytes()[0], &bytes[first..bytes.len().min(last + 1)]);
        candidates.map(|found| first + found).find(|&end| next.end_if_at(haystack, end).is_some())
    }
}

/// The first step that looks at the text.
fn first_test(steps: &[Step]) -> Option<&Step> {
    steps.iter().find(|step| !matches!(step, Step::Save(_)))
}

/// This is false only if the step surely fails where this byte is next.
fn may_start_with(step: Option<&Step>, byte: u8) -> bool {
    let may_start = |text: &Needle| text.bytes().first().is_none_or(|&first| first == byte);
    match step {
        Some(Step::Text(text)) => may_start(text),
        Some(Step::OneOf(texts)) => texts.iter().any(may_start),
        Some(Step::Repeat(repeat)) => {
            repeat.min == 0
                || repeat.accepts.contains(byte)
                || repeat.has_other_characters && !byte.is_ascii()
        }
        _ => true,
    }
}

fn add_steps(regex: &Hir, steps: &mut Vec<Step>) -> Option<()> {
    /// Comparing more texts than this, one by one, is slower than the regex engine.
    const MAX_CHOICES: usize = 12;
    match regex.kind() {
        HirKind::Empty => {}
        HirKind::Literal(text) => steps.push(Step::Text(Needle::new(&text.0))),
        HirKind::Look(Look::Start) => steps.push(Step::Start),
        HirKind::Look(Look::End) => steps.push(Step::End),
        HirKind::Class(_) => steps.push(repeat_step(regex, 1, Some(1), true)?),
        HirKind::Repetition(repeat) => {
            steps.push(repeat_step(&repeat.sub, repeat.min, repeat.max, repeat.greedy)?)
        }
        HirKind::Alternation(choices) if choices.len() <= MAX_CHOICES => {
            let text = |choice: &Hir| match choice.kind() {
                HirKind::Literal(text) => Some(Needle::new(&text.0)),
                _ => None,
            };
            steps.push(Step::OneOf(choices.iter().map(text).collect::<Option<_>>()?))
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

fn repeat_step(item: &Hir, min: u32, max: Option<u32>, is_greedy: bool) -> Option<Step> {
    let mut accepts = [false; 256];
    let mut has_other_characters = false;
    match item.kind() {
        HirKind::Literal(text) if let [byte] = *text.0 => accepts[usize::from(byte)] = true,
        HirKind::Literal(text) if min == 0 && max == Some(1) && is_greedy => {
            return Some(Step::OneOf(vec![Needle::new(&text.0), Needle::new(b"")]));
        }
        HirKind::Class(Class::Unicode(class)) => {
            for range in class.ranges() {
                for char in range.start()..=range.end().min('\x7f') {
                    accepts[char as usize] = true;
                }
                if range.start() <= '\u{80}' && range.end() == char::MAX && min <= 1 && max.is_none() {
                    accepts[0x80..].fill(true);
                } else if !range.end().is_ascii() {
                    has_other_characters = true;
                }
            }
        }
        _ => return None,
    }
    Some(Step::Repeat(Repeat {
        accepts: ByteSet::new(|byte| accepts[usize::from(byte)]),
        has_other_characters,
        min: min as usize,
        max: max.map_or(usize::MAX, |max| max as usize),
        is_greedy,
        next_text: None,
    }))
}
