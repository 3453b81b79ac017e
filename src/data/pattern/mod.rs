//! A compiled regex, with the faster ways to run it that simple regexes allow.

mod byte_set;
mod class;
mod matcher;
mod sequence;

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use regex::Regex;
use regex_syntax::hir::{Hir, HirKind};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use thread_local::ThreadLocal;

pub(crate) use class::CharClass;
pub(crate) use matcher::Matcher;
use sequence::Sequence;

/// A compiled regex. Cloning one is cheap, and two are equal if they have the same source text.
#[derive(Clone)]
pub struct Pattern(Arc<Compiled>);

struct Compiled {
    regex: Regex,
    copies: ThreadLocal<Regex>,
    analysis: OnceLock<Analysis>,
}

/// What the form of a regex allows.
struct Analysis {
    class: Option<CharClass>,
    sequence: Option<Sequence>,
    looks_around: bool,
    has_longest_match: bool,
    required_bytes: Vec<u8>,
}

impl Pattern {
    /// The calling thread's own copy, for a loop over many rows. A regex needs scratch memory for each
    /// search, and threads that share one regex would wait for each other to get that memory.
    pub(crate) fn own_copy(&self) -> &Regex {
        self.0.copies.get_or(|| self.0.regex.clone())
    }

    /// The set of characters, if the regex is no more than that.
    pub(crate) fn as_class(&self) -> Option<&CharClass> {
        self.analysis().class.as_ref()
    }

    /// Whether a match depends on the text around it, as with `^` and `\b`.
    pub(crate) fn looks_around(&self) -> bool {
        self.analysis().looks_around
    }

    /// Whether there is a limit to the length of a match, as there is without `*` and `+`.
    pub(crate) fn has_longest_match(&self) -> bool {
        self.analysis().has_longest_match
    }

    /// Bytes that every match contains. They are empty if none are known.
    pub(crate) fn required_bytes(&self) -> &[u8] {
        &self.analysis().required_bytes
    }

    /// A matcher for the calling thread.
    pub(crate) fn matcher(&self) -> Matcher<'_> {
        Matcher::new(self.own_copy(), self.analysis().sequence.as_ref())
    }

    fn analysis(&self) -> &Analysis {
        self.0.analysis.get_or_init(|| {
            let tree = regex_syntax::parse(self.as_str()).ok();
            Analysis {
                class: tree.as_ref().and_then(CharClass::of),
                sequence: tree.as_ref().and_then(Sequence::of),
                has_longest_match: tree
                    .as_ref()
                    .is_some_and(|tree| tree.properties().maximum_len().is_some()),
                required_bytes: tree.as_ref().map(longest_literal).unwrap_or_default().into(),
                looks_around: tree.is_none_or(|tree| !tree.properties().look_set().is_empty()),
            }
        })
    }
}

/// The longest literal that is not within an optional part or an alternative.
fn longest_literal(tree: &Hir) -> &[u8] {
    match tree.kind() {
        HirKind::Literal(literal) => &literal.0,
        HirKind::Capture(group) => longest_literal(&group.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => longest_literal(&repetition.sub),
        HirKind::Concat(parts) => {
            parts.iter().map(longest_literal).max_by_key(|bytes| bytes.len()).unwrap_or_default()
        }
        _ => &[],
    }
}

impl From<Regex> for Pattern {
    fn from(regex: Regex) -> Self {
        Self(Arc::new(Compiled { regex, copies: ThreadLocal::new(), analysis: OnceLock::new() }))
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.0.regex
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.regex.fmt(formatter)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_str().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let regex = Regex::new(&String::deserialize(deserializer)?).map_err(de::Error::custom)?;
        Ok(regex.into())
    }
}
