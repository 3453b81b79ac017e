//! The parser that pest generates, and helpers to walk the pairs that it gives.

use pest::Parser;

use super::MAX_DEPTH;
use super::tree::Name;
use crate::error::{Error, Result, Span};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/mr.pest"]
pub struct Grammar;

pub type Pair<'a> = pest::iterators::Pair<'a, Rule>;
pub type Pairs<'a> = pest::iterators::Pairs<'a, Rule>;

/// The word that `text` starts with. It is empty if there is none.
pub fn first_word(text: &str) -> &str {
    Grammar::parse(Rule::word, text).map_or("", |pairs| pairs.as_str())
}

/// A name without its backquotes.
pub fn unquoted_name(written: &str) -> String {
    match written.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
        Some(quoted) => quoted.replace("``", "`"),
        None => written.to_owned(),
    }
}

/// Finds a pair's children by their rule, so that keywords and punctuation need no skipping.
pub trait Children<'a> {
    fn all(&self, rule: Rule) -> impl Iterator<Item = Pair<'a>>;

    /// The child at `index` among those of this rule. The grammar must guarantee that it exists.
    fn nth(&self, rule: Rule, index: usize) -> Result<Pair<'a>> {
        self.all(rule).nth(index).ok_or_else(unexpected_tree)
    }

    fn one(&self, rule: Rule) -> Result<Pair<'a>> {
        self.nth(rule, 0)
    }

    fn find(&self, rule: Rule) -> Option<Pair<'a>> {
        self.all(rule).next()
    }

    fn has(&self, rule: Rule) -> bool {
        self.find(rule).is_some()
    }
}

impl<'a> Children<'a> for Pair<'a> {
    fn all(&self, rule: Rule) -> impl Iterator<Item = Pair<'a>> {
        self.clone().into_inner().filter(move |child| child.as_rule() == rule)
    }
}

/// The error for pairs that the grammar should never give.
pub fn unexpected_tree() -> Error {
    Error::internal("the parser gave an unexpected result for this script")
}

/// Builds the syntax tree from pairs.
#[derive(Clone, Copy)]
pub struct Builder {
    /// Where the parsed text starts in the whole source.
    offset: usize,
    /// How many operators and stages enclose the part that is being built.
    depth: usize,
    /// The most bytes that one compiled regex may take. A very short regex can need megabytes.
    pub regex_bytes: usize,
}

impl Builder {
    pub fn new(offset: usize, regexes: usize) -> Self {
        Self { offset, depth: 0, regex_bytes: ((256 << 20) / regexes.max(1)).min(10 << 20) }
    }

    /// The builder for the children of `pair`, which chains `length` operators or stages.
    pub fn nested(self, pair: &Pair, length: usize) -> Result<Self> {
        let depth = self.depth + length;
        if depth > MAX_DEPTH {
            return Err(Error::new(format!(
                "this has more than {MAX_DEPTH} operators and stages in one chain"
            ))
            .at(self.span(pair))
            .with_help("for many alternatives, use `x in [...]` or `match`"));
        }
        Ok(Self { depth, ..self })
    }

    /// The span of a pair up to its last token, without the white space and comments after it.
    pub fn span(self, pair: &Pair) -> Span {
        let mut last = pair.clone();
        while let Some(child) = last.clone().into_inner().next_back() {
            last = child;
        }
        Span::new(self.offset + pair.as_span().start(), self.offset + last.as_span().end())
    }

    pub fn name(self, pair: &Pair) -> Name {
        Name::new(unquoted_name(pair.as_str()), self.span(pair))
    }

    /// The name among the children of `pair`, if there is one.
    pub fn optional_name(self, pair: &Pair) -> Option<Name> {
        pair.find(Rule::name).map(|name| self.name(&name))
    }

    /// The names among the children of `pair`.
    pub fn names(self, pair: &Pair) -> Vec<Name> {
        pair.all(Rule::name).map(|name| self.name(&name)).collect()
    }
}
