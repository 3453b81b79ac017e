//! Writes items that are separated by commas, and whatever stands in brackets.

use unicode_width::UnicodeWidthStr;

use super::expressions::Place;
use super::layout::{Block, Break, Piece};
use super::tokens::{children, innermost, is_token};
use super::writer::Writer;
use crate::syntax::pairs::{Children, Pair, Rule};

/// The width of the longest name or literal that shares its line with others in a long list.
const MAX_SHORT_ITEM: usize = 24;

/// How a list that does not fit on one line is divided.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    OnePerLine,
    /// Each line has as many items as fit.
    Filled,
}

impl<'a> Writer<'a> {
    /// Writes a list such as the items of `map`. The grammar allows no line break before its first item.
    pub fn without_brackets(&mut self, parts: &[Pair<'a>], packing: Packing) {
        let items = without_commas(parts);
        let is_filled = packing == Packing::Filled || items.iter().all(is_short);
        let packing = if is_filled { self.filled_unless_commented(&items[1..]) } else { packing };
        self.block(Block::Align, |writer| writer.items(&items, packing, Place::InLine));
    }

    pub fn matching(&mut self, parts: &[Pair<'a>]) {
        let [_, _, open, ..] = parts else { return };
        self.phrase(&parts[..2], Packing::Filled);
        self.space_before(open);
        self.bracketed(Rule::matching, &parts[2..]);
    }

    /// Writes two brackets, and the items between them. If they do not fit, the items get lines of their own.
    pub fn bracketed(&mut self, rule: Rule, parts: &[Pair<'a>]) {
        let [open, inner @ .., close] = parts else { return };
        let items = without_commas(inner);
        self.write(open);
        self.in_brackets(|writer| match &items[..] {
            [] if !writer.gaps.has_comment(close) => {}
            [only] if fills_brackets(only) && ![only, close].iter().any(|it| writer.gaps.has_comment(it)) => {
                writer.write(only);
            }
            _ => writer.group(|writer| writer.between_brackets(rule, &items, close)),
        });
        self.write(close);
    }

    fn between_brackets(&mut self, rule: Rule, items: &[&Pair<'a>], close: &Pair) {
        let padding = if rule == Rule::matching { Break::OrSpace } else { Break::OrNothing };
        let ends_in_comment = self.gaps.has_comment(close);
        let packing = if rule == Rule::list && items.iter().all(is_short) && !ends_in_comment {
            self.filled_unless_commented(items)
        } else {
            Packing::OnePerLine
        };
        self.indent(|writer| {
            if let Some(first) = items.first() {
                writer.break_before(first, padding);
                let place = if rule == Rule::group { Place::OwnLines } else { Place::InLine };
                writer.items(items, packing, place);
                if !matches!(rule, Rule::group | Rule::tuple) {
                    writer.push(Piece::LastComma);
                }
            }
            writer.comments_before(close);
        });
        self.push(Piece::Break(if ends_in_comment { Break::Always } else { padding }));
    }

    /// On a line with several items, nobody could see which of them a comment is about.
    fn filled_unless_commented(&self, items: &[&Pair]) -> Packing {
        if items.iter().any(|item| self.gaps.has_comment(item)) {
            Packing::OnePerLine
        } else {
            Packing::Filled
        }
    }

    fn items(&mut self, items: &[&Pair<'a>], packing: Packing, place: Place) {
        let [first, others @ ..] = items else { return };
        self.write_at(first, place);
        for item in others {
            self.text(",");
            let write = |writer: &mut Self| {
                writer.break_before(item, Break::OrSpace);
                writer.write_at(item, place);
            };
            match packing {
                Packing::OnePerLine => write(self),
                Packing::Filled => self.group(write),
            }
        }
    }
}

fn without_commas<'p, 'a>(parts: &'p [Pair<'a>]) -> Vec<&'p Pair<'a>> {
    parts.iter().filter(|part| part.as_rule() != Rule::comma).collect()
}

/// Whether an item is a short name or literal, or one of the names of `fields`.
fn is_short(item: &&Pair) -> bool {
    let item = innermost(item);
    let token = match &children(&item)[..] {
        [sign, value] if sign.as_rule() == Rule::minus => innermost(value),
        _ => item,
    };
    token.as_rule() == Rule::pattern || is_token(&token) && token.as_str().width() <= MAX_SHORT_ITEM
}

/// Whether the only item in two brackets stays next to them. One token gains little from a line of its own,
/// and an item with brackets of its own can break inside those, as in `f([` … `])`.
fn fills_brackets(item: &Pair) -> bool {
    let lambda_body = if item.has(Rule::lambda) { item.find(Rule::expr) } else { None };
    let value = innermost(lambda_body.as_ref().unwrap_or(item));
    is_token(&value) || matches!(value.as_rule(), Rule::list | Rule::record | Rule::matching | Rule::group)
}
