//! Each thread's own copy of a regex, since threads that share one queue for its scratch space.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use regex::Regex;
use regex_automata::util::captures::Captures;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Anchored, Input, MatchKind, meta};

use super::class::Class;

/// A regex that one thread keeps from batch to batch, along with the states that it has worked out.
pub struct Pattern {
    pub regex: Regex,
    pub(super) class: Option<Class>,
    groups: OnceCell<Option<Groups>>,
}

/// Finds the groups of a match.
pub(super) struct Groups {
    pub regex: meta::Regex,
    /// Finds where a match could start, if the regex begins with some known text.
    starts: Option<Prefilter>,
}

impl Groups {
    /// A free search reads a match three times: for its end, its start and its groups. One that is told
    /// where to start reads it once, and in a line of a log the first guess is nearly always right.
    pub fn search(&self, text: &str, found: &mut Captures) {
        let input = Input::new(text);
        let guess = self
            .starts
            .as_ref()
            .map_or(Some(0), |starts| Some(starts.find(text.as_bytes(), input.get_span())?.start));
        self.regex.search_captures(&input.clone().range(guess.unwrap_or(0)..).anchored(Anchored::Yes), found);
        if !found.is_match() {
            self.regex.search_captures(&input, found);
        }
    }
}

thread_local! {
    static RECENT: RefCell<VecDeque<Rc<Pattern>>> = const { RefCell::new(VecDeque::new()) };
}

impl Pattern {
    const KEPT: usize = 64;

    pub(super) fn groups(&self) -> Option<&Groups> {
        let compile = || {
            let syntax = regex_syntax::parse(self.regex.as_str()).ok()?;
            let starts = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &syntax);
            Some(Groups { regex: meta::Regex::builder().build_from_hir(&syntax).ok()?, starts })
        };
        self.groups.get_or_init(compile).as_ref()
    }

    pub fn local(regex: &Regex) -> Rc<Self> {
        RECENT.with_borrow_mut(|recent| {
            // Clones of a regex share its source text, so the address tells them from all others.
            if let Some(known) =
                recent.iter().find(|known| std::ptr::eq(known.regex.as_str(), regex.as_str()))
            {
                return known.clone();
            }
            let pattern = Rc::new(Self {
                regex: regex.clone(),
                class: Class::of(regex.as_str()),
                groups: OnceCell::new(),
            });
            recent.truncate(Self::KEPT - 1);
            recent.push_front(pattern.clone());
            pattern
        })
    }
}
