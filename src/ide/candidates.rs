//! The answer to a request for completion.

use crate::syntax::Help;
use crate::wording::escape_controls;

/// The texts that could replace a part of what was typed.
#[derive(Default)]
pub struct Completions {
    /// Where the part that they replace starts and ends.
    pub start: usize,
    pub end: usize,
    /// The most likely kinds come first. Fields are in their own order, and the others in that of the alphabet.
    pub candidates: Vec<Candidate>,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    /// The name as a script must write it, which may be in backquotes.
    pub text: String,
    pub kind: CandidateKind,
    /// What usually comes next, such as a space or a bracket.
    pub ending: &'static str,
    /// The type of a field, or how a stage or a function is written.
    pub detail: String,
    pub help: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CandidateKind {
    Field,
    Variable,
    Prefix,
    OwnStage,
    Stage,
    Option,
    Format,
    Folder,
    File,
    OwnFunction,
    Function,
    Keyword,
}

impl Candidate {
    pub fn new(text: impl Into<String>, kind: CandidateKind, ending: &'static str) -> Self {
        Self { text: text.into(), kind, ending, detail: String::new(), help: String::new() }
    }

    pub fn keyword(text: impl Into<String>) -> Self {
        Self::new(text, CandidateKind::Keyword, " ")
    }

    pub(super) fn built_in(help: &Help, kind: CandidateKind) -> Self {
        let ending = if kind == CandidateKind::Function || help.name == "range" { "(" } else { " " };
        Self { detail: help.usage.into(), help: help.summary.into(), ..Self::new(help.name, kind, ending) }
    }

    /// The text with its ending.
    pub fn whole(&self) -> String {
        format!("{}{}", self.text, self.ending)
    }
}

impl Completions {
    /// Keeps the candidates that start with `word`. Case and an opening backquote make no difference.
    pub fn matching(word: &str, candidates: impl IntoIterator<Item = Candidate>) -> Self {
        let normalize = |text: &str| text.trim_start_matches('`').to_lowercase();
        let wanted = normalize(word);
        let mut seen = hashbrown::HashSet::new();
        let mut candidates: Vec<_> = candidates.into_iter().collect();
        // An editor shows a candidate as it is, so it must not have control characters.
        candidates.retain(|Candidate { text, ending, .. }| {
            normalize(text).starts_with(&wanted)
                && escape_controls(text) == *text
                && seen.insert((text.clone(), *ending))
        });
        let order =
            |one: &Candidate| (one.kind, (one.kind != CandidateKind::Field).then(|| one.text.clone()));
        candidates.sort_by_cached_key(order);
        Self { start: 0, end: word.len(), candidates }
    }

    /// Adapts the completions to a text with `offset` more bytes at its start.
    pub fn shift(self, offset: usize) -> Self {
        Self { start: self.start + offset, end: self.end + offset, ..self }
    }
}
