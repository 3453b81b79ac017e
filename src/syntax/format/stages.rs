//! Writes pipelines and their stages.

use super::expressions::Place;
use super::layout::Break;
use super::lists::Packing;
use super::tokens::children;
use super::writer::Writer;
use crate::syntax::pairs::{Children, Pair, Rule};

impl<'a> Writer<'a> {
    /// A pipeline is on one line, or has a line for each stage. A line break beside any `|` asks for the second.
    pub fn pipeline(&mut self, parts: &[Pair<'a>], place: Place) {
        let [source, stages @ ..] = parts else { return };
        if source.as_rule() == Rule::local {
            return self.with_local_lets(parts, place, Self::pipeline);
        }
        if stages.is_empty() {
            return self.write_at(source, place);
        }
        let stages = stages.as_chunks::<2>().0;
        let is_tall = stages.iter().any(|[pipe, _]| self.gaps.has_line_break(pipe));
        self.group(|writer| {
            writer.write(source);
            for [pipe, stage] in stages {
                writer.break_before(pipe, if is_tall { Break::Always } else { Break::OrSpace });
                writer.text("| ");
                writer.indent(|writer| writer.write(stage));
            }
        });
    }

    /// The stages in the body of a `fn` are indented, like every other body that takes several lines.
    pub fn function(&mut self, parts: &[Pair<'a>]) {
        let write = |writer: &mut Self| writer.phrase(parts, Packing::Filled);
        match parts.last() {
            Some(body) if body.has(Rule::stage) && !self.may_start_below(body) => self.indent(write),
            _ => write(self),
        }
    }

    /// A long stage breaks first before its clauses, and then between its items.
    pub fn stage(&mut self, parts: &[Pair<'a>]) {
        let words = |part: &Pair<'a>| match part.as_rule() {
            Rule::kw_try | Rule::rejects => vec![part.clone()],
            _ => children(part),
        };
        let words: Vec<_> = parts.iter().flat_map(words).collect();
        let first_clause = words.iter().position(|word| word.as_rule() == Rule::clause);
        let (head, rest) = words.split_at(first_clause.unwrap_or(words.len()));
        self.group(|writer| {
            writer.group(|writer| writer.phrase(head, Packing::OnePerLine));
            writer.indent(|writer| {
                for word in rest {
                    if word.as_rule() == Rule::clause {
                        writer.break_before(word, Break::OrSpace);
                    } else {
                        writer.space_before(word);
                    }
                    writer.write(word);
                }
            });
        });
    }
}
