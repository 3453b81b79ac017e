//! Turns pairs into the pieces of a layout. This file has what all rules share: tokens, spaces and comments.
//!
//! Outside brackets, a line break ends a statement, except in a few places. The writer offers a break only in
//! such a place. A comment stays between the same tokens, so the break after it is always allowed.

use super::expressions::Place;
use super::gaps::{Distance, Gaps};
use super::layout::{Block, Break, Piece};
use super::lists::Packing;
use super::tokens::{children, innermost, is_token, spelling};
use crate::syntax::pairs::{Pair, Rule};

pub struct Writer<'a> {
    pub gaps: Gaps<'a>,
    pieces: Vec<Piece<'a>>,
    /// Whether a line may break between any two tokens here.
    pub is_in_brackets: bool,
}

impl<'a> Writer<'a> {
    pub fn write_script(script: &Pair<'a>, gaps: Gaps<'a>) -> Vec<Piece<'a>> {
        let mut writer = Self { gaps, pieces: Vec::new(), is_in_brackets: false };
        for part in script.clone().into_inner() {
            if part.as_rule() == Rule::EOI {
                writer.comments_before(&part);
                writer.push(Piece::Break(Break::Always));
            } else {
                writer.new_line_before(&part);
                writer.write(&part);
            }
        }
        writer.pieces
    }

    pub fn write(&mut self, pair: &Pair<'a>) {
        self.write_at(pair, Place::InLine);
    }

    pub fn write_at(&mut self, pair: &Pair<'a>, place: Place) {
        if is_token(pair) {
            return self.text(spelling(pair));
        }
        let parts = children(pair);
        match pair.as_rule() {
            Rule::pipeline | Rule::pair_pipeline => self.pipeline(&parts, place),
            Rule::function => self.function(&parts),
            Rule::stage => self.stage(&parts),
            Rule::expr | Rule::pair_expr => self.expression(&parts, place),
            Rule::term | Rule::pair_term => self.term(&parts),
            Rule::argument => self.argument(&parts),
            Rule::matching => self.matching(&parts),
            Rule::group | Rule::tuple | Rule::list | Rule::record | Rule::arguments | Rule::parameters => {
                self.bracketed(pair.as_rule(), &parts);
            }
            Rule::local | Rule::index => self.in_brackets(|writer| writer.phrase(&parts, Packing::Filled)),
            _ => self.phrase(&parts, Packing::Filled),
        }
    }

    /// Writes parts one after another, with a space between most of them. `packing` is for the lists among them.
    pub fn phrase(&mut self, parts: &[Pair<'a>], packing: Packing) {
        let mut previous: Option<&Pair> = None;
        for run in parts.chunk_by(|a, b| a.as_rule() == Rule::comma || b.as_rule() == Rule::comma) {
            let part = &run[0];
            let follows_sign = previous
                .is_some_and(|sign| matches!(sign.as_rule(), Rule::equals | Rule::arrow | Rule::colon));
            match previous.replace(part) {
                _ if follows_sign => {
                    self.value_after_sign(part);
                    continue;
                }
                Some(previous) if touches(previous, part) => self.nothing_before(part),
                Some(_) => self.space_before(part),
                None => {}
            }
            match part.as_rule() {
                _ if run.len() > 1 => self.without_brackets(run, packing),
                Rule::items | Rule::selectors => self.phrase(&children(part), packing),
                _ => self.write(part),
            }
        }
    }

    pub fn push(&mut self, piece: Piece<'a>) {
        self.pieces.push(piece);
    }

    pub fn text(&mut self, text: &'a str) {
        self.push(Piece::Text(text));
    }

    pub fn block(&mut self, block: Block, write: impl FnOnce(&mut Self)) {
        self.push(Piece::Start(block));
        write(self);
        self.push(Piece::End);
    }

    pub fn group(&mut self, write: impl FnOnce(&mut Self)) {
        self.block(Block::Group, write);
    }

    pub fn indent(&mut self, write: impl FnOnce(&mut Self)) {
        self.block(Block::Indent, write);
    }

    pub fn in_brackets(&mut self, write: impl FnOnce(&mut Self)) {
        let was_in_brackets = std::mem::replace(&mut self.is_in_brackets, true);
        write(self);
        self.is_in_brackets = was_in_brackets;
    }

    /// Writes the comments before a pair, and gives the break that the author had after them.
    pub fn comments_before(&mut self, next: &Pair) -> Break {
        let to_break =
            |distance| if distance == Distance::Further { Break::EmptyLine } else { Break::Always };
        let gap = self.gaps.take(next);
        for comment in gap.comments {
            if comment.distance == Distance::SameLine {
                self.push(Piece::EndComment(comment.text));
            } else {
                self.push(Piece::Break(to_break(comment.distance)));
                self.text(comment.text);
            }
        }
        to_break(gap.distance)
    }

    /// Starts a line, and keeps an empty line that the author had there.
    pub fn new_line_before(&mut self, next: &Pair) {
        let kind = self.comments_before(next);
        self.push(Piece::Break(kind));
    }

    /// Offers a break. A comment forces it.
    pub fn break_before(&mut self, next: &Pair, kind: Break) {
        if kind == Break::Always || self.gaps.has_comment(next) {
            self.new_line_before(next);
        } else {
            self.push(Piece::Break(kind));
        }
    }

    pub fn space_before(&mut self, next: &Pair) {
        self.continue_line(next, " ");
    }

    pub fn nothing_before(&mut self, next: &Pair) {
        self.continue_line(next, if self.gaps.needs_space(next) { " " } else { "" });
    }

    /// Goes on in the same line, unless a comment ends it.
    fn continue_line(&mut self, next: &Pair, separator: &'static str) {
        if self.gaps.has_comment(next) {
            self.indent(|writer| writer.new_line_before(next));
        } else {
            self.text(separator);
        }
    }
}

/// Whether two parts of a phrase have no space between them.
fn touches(left: &Pair, right: &Pair) -> bool {
    use Rule::*;
    match (left.as_rule(), right.as_rule()) {
        (dot | dots | ellipsis | open_square, _) | (kw_try, group) => true,
        (_, dot | range | colon | semicolon | arguments | parameters | close_square) => true,
        // The stage `sum(x)` is written like the call.
        (aggregate, expr) => innermost(right).as_rule() == group,
        _ => false,
    }
}
