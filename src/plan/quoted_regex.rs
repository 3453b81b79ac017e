//! Refuses a regex in quotes. Java and Spark read `"\\s+"` as a regex; here it is text, and would never
//! match.

use std::sync::LazyLock;

use regex::RegexSet;

use crate::error::{Error, Result, Span};
use crate::functions::{Function, FunctionProperty};

/// Patterns in a text that show that it is meant as a regex.
const PATTERNS: [&str; 5] = [
    // A class such as `\s+` or `\p{L}`, but not the folder in `C:\data`.
    r"\\[sdwSDW](?:$|[+*?{|)\]\\])|\\[pP]\{",
    // A range such as `[a-z]`.
    r"\[[^\]]*(?:a-z|A-Z|0-9)[^\]]*\]",
    // A whole class, as in `[^,]` or `[ \t]+`.
    r"^\[\^[^\]]+\][+*]?$|^\[[^\]]+\][+*]$",
    // An escaped symbol, such as `\|`.
    r"^\\[|.$^*+?()\[\]]$",
    // Anything between two words, as in `ERROR.*timeout`.
    r"[0-9A-Za-z]\.[*+][0-9A-Za-z]|^\.[*+][0-9A-Za-z]",
];

/// Further patterns that show this only in a separator: `\t`, ` +`, `[,;]` and `,|;`.
const SEPARATOR_PATTERNS: [&str; 4] = [
    r"^\\t\+?$",
    r"^[,;:]?[ \t,;][+*]$",
    r"^\[[ \t,;:.!?|/_-]{2,}\]$",
    r"^(?:[,;:\t](?:\|[ ,;:.\t])+| (?:\|[,;:.\t])+)$",
];

static ALL_PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(PATTERNS.iter().chain(&SEPARATOR_PATTERNS)).expect("the patterns are valid")
});

/// How a stage or function uses a text that it looks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextUse {
    Separator,
    /// The `old` of `replace`.
    Replaced,
    /// The argument of a function such as `contains`, which takes no regex.
    Searched,
}

impl TextUse {
    /// How a function uses its second argument.
    pub fn in_function(function: &Function) -> Option<Self> {
        if function.has(FunctionProperty::Splits) {
            Some(Self::Separator)
        } else if function.has(FunctionProperty::Replaces) {
            Some(Self::Replaced)
        } else if function.has(FunctionProperty::Searches) {
            Some(Self::Searched)
        } else {
            None
        }
    }
}

pub(super) fn refuse_quoted_regex(text: &str, used_as: TextUse, span: Span) -> Result<()> {
    // Most texts have no regex symbol, so most scripts need not compile the patterns.
    if text.len() < 2 || !text.contains(['\\', '[', '*', '+', '|']) {
        return Ok(());
    }
    let is_regex = ALL_PATTERNS
        .matches(text)
        .iter()
        .any(|index| index < PATTERNS.len() || used_as == TextUse::Separator);
    if !is_regex || regex_syntax::parse(text).is_err() {
        return Ok(());
    }
    let prefix = if used_as == TextUse::Searched { "x ~ " } else { "" };
    let written = |pattern: &str| format!("`{prefix}/{}/`", pattern.replace('/', "\\/").replace('\t', "\\t"));
    Err(Error::new(format!("{text:?} looks like a regex, but text in quotes is matched letter by letter"))
        .at(span)
        .with_help(format!(
            "write a regex between slashes: {}\nto match just these characters, write {}",
            written(text),
            written(&regex::escape(text))
        )))
}
