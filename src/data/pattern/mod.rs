//! A compiled regex, with the faster ways to run it that simple regexes allow.

mod class;
mod sequence;

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use thread_local::ThreadLocal;

pub(crate) use class::CharClass;
pub(crate) use sequence::Sequence;

/// A compiled regex. Cloning one is cheap, and two are equal if they have the same source text.
#[derive(Clone)]
pub struct Pattern(Arc<Compiled>);

struct Compiled {
    regex: Regex,
    copies: ThreadLocal<Regex>,
    class: OnceLock<Option<CharClass>>,
    sequence: OnceLock<Option<Sequence>>,
}

impl Pattern {
    /// The calling thread's own copy, for a loop over many rows. A regex needs scratch memory for each
    /// search, and threads that share one regex would wait for each other to get that memory.
    pub(crate) fn own_copy(&self) -> &Regex {
        self.0.copies.get_or(|| self.0.regex.clone())
    }

    /// The set of characters, if the regex is no more than that.
    pub(crate) fn as_class(&self) -> Option<&CharClass> {
        self.0.class.get_or_init(|| CharClass::of(self.as_str())).as_ref()
    }

    /// The steps, if the regex is a plain sequence of texts and character classes.
    pub(crate) fn as_sequence(&self) -> Option<&Sequence> {
        self.0.sequence.get_or_init(|| Sequence::of(self.as_str())).as_ref()
    }
}

impl From<Regex> for Pattern {
    fn from(regex: Regex) -> Self {
        Self(Arc::new(Compiled {
            regex,
            copies: ThreadLocal::new(),
            class: OnceLock::new(),
            sequence: OnceLock::new(),
        }))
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
