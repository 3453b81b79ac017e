//! Refuses a regex in quotes. Java and Spark read `"\\s+"` as a regex; here it is text, and would never match.

use std::sync::LazyLock;

use regex::RegexSet;

use crate::error::{Error, Result, Span};

/// Forms that are plainly meant as a regex, wherever text is searched for.
const SIGNS: [&str; 5] = [
    // A class such as `\s+` or `\p{L}`, but not the folder in `C:\data`.
    r"\\[sdwSDW](?:$|[+*?{|)\]\\])|\\[pP]\{",
    // A range such as `[a-z]`.
    r"\[[^\]]*(?:a-z|A-Z|0-9)[^\]]*\]",
    // A whole class, as in `[^,]` or `[ \t]+`.
    r"^\[\^[^\]]+\][+*]?$|^\[[^\]]+\][+*]$",
    // An escaped sign, such as `\|`.
    r"^\\[|.$^*+?()\[\]]$",
    // Anything between two words, as in `ERROR.*timeout`.
    r"[0-9A-Za-z]\.[*+][0-9A-Za-z]|^\.[*+][0-9A-Za-z]",
];

/// Further forms that nobody uses as a separator: `\t`, ` +`, `[,;]` and `,|;`.
const SEPARATOR_SIGNS: [&str; 4] = [
    r"^\\t\+?$",
    r"^[,;:]?[ \t,;][+*]$",
    r"^\[[ \t,;:.!?|/_-]{2,}\]$",
    r"^(?:[,;:\t](?:\|[ ,;:.\t])+| (?:\|[,;:.\t])+)$",
];

static PATTERNS: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(SIGNS.iter().chain(&SEPARATOR_SIGNS)).expect("the patterns are valid"));

/// What a text is looked for as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Separator,
    /// The `old` of `replace`.
    Replaced,
    /// The argument of a function such as `contains`, which takes no regex.
    Searched,
}

impl Use {
    /// What a function does with its second argument.
    pub fn in_function(name: &str) -> Option<Self> {
        match name {
            "split" => Some(Self::Separator),
            "replace" => Some(Self::Replaced),
            "contains" | "starts_with" | "ends_with" => Some(Self::Searched),
            _ => None,
        }
    }
}

pub(super) fn refuse_quoted_regex(text: &str, used_as: Use, span: Span) -> Result<()> {
    // This spares nearly every script the time to compile the patterns.
    if text.len() < 2 || !text.contains(['\\', '[', '*', '+', '|']) {
        return Ok(());
    }
    let is_regex = PATTERNS.matches(text).iter().any(|sign| sign < SIGNS.len() || used_as == Use::Separator);
    if !is_regex || regex_syntax::parse(text).is_err() {
        return Ok(());
    }
    let prefix = if used_as == Use::Searched { "x ~ " } else { "" };
    let written = |pattern: &str| format!("`{prefix}/{}/`", pattern.replace('/', "\\/").replace('\t', "\\t"));
    Err(Error::new(format!("{text:?} looks like a regex, but text in quotes is matched letter by letter"))
        .at(span)
        .with_help(format!(
            "write a regex between slashes: {}\nto match just these characters, write {}",
            written(text),
            written(&regex::escape(text))
        )))
}
