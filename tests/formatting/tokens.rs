//! Reads the tokens and comments of a script with the grammar alone, so that no check relies on the formatter.

use pest::Parser;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/mr.pest"]
struct Grammar;

pub struct Token<'a> {
    pub rule: Rule,
    pub text: &'a str,
    /// The text between the previous token and this one.
    pub gap: &'a str,
    /// The rules that start with this token, the outermost first.
    pub starts: Vec<Rule>,
}

/// The tokens of a script that parses. An f-string is one token, and the last token is the empty `EOI`.
pub fn tokens(script: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut starts = Vec::new();
    let mut end = 0;
    for pair in Grammar::parse(Rule::script, script).unwrap().flatten() {
        let (rule, span) = (pair.as_rule(), pair.as_span());
        if span.start() < end {
            continue;
        }
        if rule == Rule::format || pair.into_inner().next().is_none() {
            let gap = &script[end..span.start()];
            tokens.push(Token { rule, text: span.as_str(), gap, starts: std::mem::take(&mut starts) });
            end = span.end();
        } else {
            starts.push(rule);
        }
    }
    tokens
}

impl<'a> Token<'a> {
    /// The comments before this token.
    pub fn comments(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.gap.split(['\n', '\r']).filter_map(|line| Some(line[line.find('#')?..].trim_end()))
    }

    /// Whether it is a sign that a comment may move past.
    pub fn is_sign(&self) -> bool {
        use Rule::*;
        matches!(self.rule, comma | infix | equals | arrow | colon | semicolon | kw_then | pipe)
    }
}
