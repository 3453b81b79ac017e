//! Writes expressions. As in the grammar, an expression is a flat run of operators and terms.

use super::layout::{Block, Break};
use super::tokens::{children, innermost};
use super::writer::Writer;
use crate::syntax::operators::{Precedence, read_operator};
use crate::syntax::pairs::{Children, Pair, Rule};

/// Where an expression stands when it takes several lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// It has its lines to itself, so they all start at one column.
    OwnLines,
    /// It has neighbours, so its later lines are indented.
    InLine,
}

impl<'a> Writer<'a> {
    pub fn expression(&mut self, parts: &[Pair<'a>], place: Place) {
        let Some(first) = parts.first() else { return };
        match (first.as_rule(), loosest_operator(parts)) {
            (Rule::choice, _) => self.lines_at(place, |writer| writer.choice(parts)),
            (Rule::local, _) => self.with_local_lets(parts, place, Self::expression),
            (_, None) => self.operand(parts),
            // The two sides of a comparison belong together, as in `x in [` … `]`.
            (_, Some(Precedence::Comparison)) => self.operation(parts, Precedence::Comparison),
            (_, Some(loosest)) => self.lines_at(place, |writer| writer.operation(parts, loosest)),
        }
    }

    /// Writes what follows `=`, `=>` or `:`. If it has to break outside brackets, it starts on the next line.
    pub fn value_after_sign(&mut self, value: &Pair<'a>) {
        if self.may_start_below(value) {
            self.here_or_below(value, |writer| writer.write_at(value, Place::OwnLines));
        } else {
            self.space_before(value);
            self.write(value);
        }
    }

    pub fn may_start_below(&self, value: &Pair) -> bool {
        breaks_outside_brackets(value) || self.gaps.has_comment(value)
    }

    /// Writes the `let`s that `parts` start with, and then the rest. All are on one line, or each is on its own.
    /// A line break after any `;` asks for the second.
    pub fn with_local_lets(
        &mut self,
        parts: &[Pair<'a>],
        place: Place,
        write_rest: fn(&mut Self, &[Pair<'a>], Place),
    ) {
        let (lets, rest) =
            parts.split_at(parts.iter().take_while(|part| part.as_rule() == Rule::local).count());
        let lets = || lets.iter().zip(&parts[1..]);
        let is_tall = lets().any(|(_, next)| self.gaps.has_line_break(next));
        let write = |writer: &mut Self| {
            for (local, next) in lets() {
                writer.write(local);
                writer.break_before(next, if is_tall { Break::Always } else { Break::OrSpace });
            }
            write_rest(writer, rest, Place::OwnLines);
        };
        match place {
            Place::OwnLines => self.group(write),
            Place::InLine => self.group(|writer| writer.block(Block::Align, write)),
        }
    }

    /// A long chain of calls has a line for each, but the grammar allows that only in brackets.
    pub fn term(&mut self, parts: &[Pair<'a>]) {
        let [primary, suffixes @ ..] = parts else { return };
        let is_call = |suffix: &Pair| suffix.has(Rule::arguments);
        let is_chain = self.is_in_brackets && suffixes.iter().filter(|suffix| is_call(suffix)).count() > 1;
        // A name keeps its first call. After `load` or `split name`, a gap would even change the meaning.
        let first_break = usize::from(innermost(primary).as_rule() == Rule::name);
        let write_suffixes = |writer: &mut Self| {
            for (position, suffix) in suffixes.iter().enumerate() {
                if is_chain && is_call(suffix) && position >= first_break {
                    writer.break_before(suffix, Break::OrNothing);
                } else {
                    writer.nothing_before(suffix);
                }
                writer.write(suffix);
            }
        };
        if is_chain {
            self.group(|writer| {
                writer.write(primary);
                writer.indent(write_suffixes);
            });
        } else {
            self.write(primary);
            write_suffixes(self);
        }
    }

    pub fn argument(&mut self, parts: &[Pair<'a>]) {
        let [lambda, body] = parts else { return parts.iter().for_each(|value| self.write(value)) };
        // The brackets and commas of a lambda have no pairs.
        let has_brackets = lambda.as_str().starts_with('(');
        self.text(if has_brackets { "(" } else { "" });
        for (position, name) in lambda.all(Rule::name).enumerate() {
            if position == 0 {
                self.nothing_before(&name);
            } else {
                self.text(",");
                self.space_before(&name);
            }
            self.write(&name);
        }
        self.text(if has_brackets { ") =>" } else { " =>" });
        self.value_after_sign(body);
    }

    /// Writes operands with the operators of one precedence between them. The grammar allows a line break only
    /// after an operator.
    fn operation(&mut self, parts: &[Pair<'a>], precedence: Precedence) {
        let mut start = 0;
        for (position, operator, _) in operators(parts).filter(|(.., other)| *other == precedence) {
            self.expression(&parts[start..position], Place::InLine);
            self.text(" ");
            self.write(operator);
            start = position + 1;
            if precedence == Precedence::Comparison {
                self.space_before(&parts[start]);
            } else {
                self.break_before(&parts[start], Break::OrSpace);
            }
        }
        self.expression(&parts[start..], Place::InLine);
    }

    /// Writes any `-` and `not`, and what they apply to.
    fn operand(&mut self, mut parts: &[Pair<'a>]) {
        while let [prefix, next, ..] = parts
            && matches!(prefix.as_rule(), Rule::minus | Rule::kw_not)
        {
            self.write(prefix);
            if prefix.as_rule() == Rule::minus {
                self.nothing_before(next)
            } else {
                self.space_before(next)
            }
            parts = &parts[1..];
        }
        match parts {
            [term] => self.write(term),
            _ => self.expression(parts, Place::InLine),
        }
    }

    /// Writes `if … else if … else …`, with a line for each branch if it does not fit.
    fn choice(&mut self, mut parts: &[Pair<'a>]) {
        while let [choice, next, ..] = parts
            && let [_, condition, _, value, kw_else] = &children(choice)[..]
        {
            self.in_brackets(|writer| {
                writer.text("if");
                writer.space_before(condition);
                writer.group(|writer| {
                    writer.block(Block::Align, |writer| writer.write_at(condition, Place::OwnLines));
                    writer.text(" then");
                    writer.indent(|writer| {
                        writer.break_before(value, Break::OrSpace);
                        writer.write_at(value, Place::OwnLines);
                    });
                });
            });
            self.break_before(kw_else, Break::OrSpace);
            self.write(kw_else);
            parts = &parts[1..];
            if next.as_rule() != Rule::choice {
                return self.here_or_below(next, |writer| writer.expression(parts, Place::OwnLines));
            }
            self.space_before(next);
        }
    }

    /// Writes a value after a space if all of it fits there, and otherwise indented on the next line.
    fn here_or_below(&mut self, start: &Pair, write: impl FnOnce(&mut Self)) {
        self.lines_at(Place::InLine, |writer| {
            writer.break_before(start, Break::OrSpace);
            write(writer);
        });
    }

    fn lines_at(&mut self, place: Place, write: impl FnOnce(&mut Self)) {
        match place {
            Place::OwnLines => self.group(write),
            Place::InLine => self.group(|writer| writer.indent(write)),
        }
    }
}

/// The operators between operands, with their positions. Those after an `if` or a `let` belong to it.
fn operators<'p, 'a>(parts: &'p [Pair<'a>]) -> impl Iterator<Item = (usize, &'p Pair<'a>, Precedence)> {
    let own_parts = parts.iter().take_while(|part| !matches!(part.as_rule(), Rule::choice | Rule::local));
    let operators = own_parts.enumerate().filter(|(_, part)| part.as_rule() == Rule::infix);
    operators.map(|(position, operator)| (position, operator, read_operator(operator.as_str()).1))
}

fn loosest_operator(parts: &[Pair]) -> Option<Precedence> {
    operators(parts).map(|(.., precedence)| precedence).min()
}

/// Whether a long value would break at a `let`, an `if` or an operator.
fn breaks_outside_brackets(value: &Pair) -> bool {
    let value = innermost(value);
    value.has(Rule::local)
        || value.has(Rule::choice)
        || loosest_operator(&children(&value)).is_some_and(|loosest| loosest != Precedence::Comparison)
}
