//! Reads the comments and line breaks of a script. They have no pairs, and lie in the gaps between the tokens.

use std::collections::{BTreeMap, BTreeSet};

use pest::Parser;

use super::tokens::is_token;
use crate::syntax::pairs::{Children, Grammar, Pair, Rule};

/// How far a comment or a token is from the one before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    #[default]
    SameLine,
    NextLine,
    /// There is an empty line between them.
    Further,
}

pub struct Comment<'a> {
    pub text: &'a str,
    pub distance: Distance,
}

/// What lies before a token.
#[derive(Default)]
pub struct Gap<'a> {
    pub comments: Vec<Comment<'a>>,
    /// The distance of the token itself.
    pub distance: Distance,
}

impl<'a> Gap<'a> {
    /// `text` holds white space, comments, and the signs that have no pairs, such as the `;` after a statement.
    fn read(text: &'a str, follows_token: bool) -> Self {
        let mut gap = Self::default();
        for (number, line) in text.split('\n').enumerate() {
            let is_new_line = number > 0 || !follows_token;
            if is_new_line {
                let is_first_break = gap.distance == Distance::SameLine;
                gap.distance = if is_first_break { Distance::NextLine } else { Distance::Further };
            }
            let (signs, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
            // These signs are not written again. They end the help of a definition, as an empty line does.
            let ends_help = is_new_line && signs.contains([';', '\u{feff}']);
            if ends_help && !gap.comments.is_empty() {
                gap.distance = Distance::Further;
            }
            if !comment.is_empty() {
                gap.comments.push(Comment { text: comment.trim_end(), distance: gap.distance });
                gap.distance = if ends_help { Distance::NextLine } else { Distance::SameLine };
            }
        }
        gap
    }

    fn first_distance(&mut self) -> &mut Distance {
        self.comments.first_mut().map_or(&mut self.distance, |comment| &mut comment.distance)
    }

    /// Joins the gaps on the two sides of a token.
    fn append(&mut self, mut later: Self) {
        let distance = later.first_distance();
        *distance = self.distance.max(*distance);
        self.comments.append(&mut later.comments);
        self.distance = later.distance;
    }
}

/// The gaps of a script, each under the position of the token after it.
pub struct Gaps<'a> {
    /// Only the gaps that have a line break.
    gaps: BTreeMap<usize, Gap<'a>>,
    needed_spaces: BTreeSet<usize>,
}

impl<'a> Gaps<'a> {
    /// Comments move past the signs that have a fixed place on their line. So no comment comes before a comma
    /// or an operator, which may end a line, and none comes after a `|`, which may start one.
    pub fn read(script: &Pair<'a>) -> Self {
        let text = script.get_input();
        let mut gaps = BTreeMap::new();
        let mut needed_spaces = BTreeSet::new();
        let mut gap = Gap::default();
        let (mut previous, mut previous_start, mut previous_end) = (Rule::script, 0, 0);
        for pair in script.clone().into_inner().flatten() {
            let (rule, start) = (pair.as_rule(), pair.as_span().start());
            let end = match rule {
                // This is a part of an f-string.
                _ if start < previous_end => continue,
                Rule::location => {
                    needed_spaces.extend(spaces_that_prevent_a_path(&pair));
                    continue;
                }
                // The bracket before the parameters has no pair of its own.
                Rule::lambda if pair.as_str().starts_with('(') => start + 1,
                _ if is_token(&pair) => pair.as_span().end(),
                _ => continue,
            };
            gap.append(Gap::read(&text[previous_end..start], previous != Rule::script));
            if matches!(previous, Rule::open_round | Rule::open_square | Rule::open_curly) {
                let distance = gap.first_distance();
                *distance = Distance::NextLine.min(*distance);
            }
            let moves_on = rule == Rule::pipe || may_end_line(rule) && !gap.comments.is_empty();
            if !moves_on {
                let gap = std::mem::take(&mut gap);
                if gap.distance > Distance::SameLine {
                    gaps.insert(if previous == Rule::pipe { previous_start } else { start }, gap);
                }
            }
            (previous, previous_start, previous_end) = (rule, start, end);
        }
        Self { gaps, needed_spaces }
    }

    /// Removes the gap before a pair, so that its comments are written only once.
    pub fn take(&mut self, next: &Pair) -> Gap<'a> {
        self.gaps.remove(&next.as_span().start()).unwrap_or_default()
    }

    pub fn has_line_break(&self, next: &Pair) -> bool {
        self.gaps.contains_key(&next.as_span().start())
    }

    pub fn has_comment(&self, next: &Pair) -> bool {
        self.gaps.get(&next.as_span().start()).is_some_and(|gap| !gap.comments.is_empty())
    }

    /// Whether the script would be read differently without a space before this pair.
    pub fn needs_space(&self, next: &Pair) -> bool {
        self.needed_spaces.contains(&next.as_span().start())
    }

    /// All comments, in their order.
    pub fn comments(&self) -> impl Iterator<Item = &'a str> {
        self.gaps.values().flat_map(|gap| &gap.comments).map(|comment| comment.text)
    }
}

fn may_end_line(rule: Rule) -> bool {
    use Rule::*;
    matches!(rule, comma | infix | equals | arrow | colon | semicolon | kw_then)
}

/// `load logs .txt` reads a field of a record, but `load logs.txt` is refused as a path without quotes.
fn spaces_that_prevent_a_path(path: &Pair) -> impl Iterator<Item = usize> {
    use Rule::*;
    let may_be_in_path = |pair: &Pair| {
        matches!(
            pair.as_rule(),
            expr | minus | term | call | name | number | constant | member | dot | any_name | regex
        ) && !pair.as_str().starts_with('`')
    };
    let completes_path = |pair: &Pair| {
        matches!(pair.as_rule(), member | regex)
            && !pair.has(arguments)
            && Grammar::parse(path_sign, pair.as_str()).is_ok()
    };
    let start = path.clone().into_inner().flatten().take_while(may_be_in_path);
    start.filter(completes_path).map(|pair| pair.as_span().start())
}
