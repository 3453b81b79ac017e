//! Remembers where each `fn` was called, so that an error in its body can show the call.
//!
//! A call is replaced by a copy of the body. Every span in that copy gets the number of the call.

use hashbrown::HashMap;

use crate::error::Span;

#[derive(Default)]
pub struct CallSites {
    /// The span of each call. The first has the number 1.
    spans: Vec<Span>,
    numbers: HashMap<Span, u32>,
}

impl CallSites {
    /// The number of the call at this span.
    pub(super) fn number(&mut self, span: Span) -> u32 {
        *self.numbers.entry(span).or_insert_with(|| {
            self.spans.push(span);
            self.spans.len() as u32
        })
    }

    /// The calls through which a span was reached, with the innermost first.
    pub fn callers(&self, span: Span) -> impl Iterator<Item = Span> {
        let caller = |span: &Span| self.spans.get((span.call as usize).checked_sub(1)?).copied();
        std::iter::successors(caller(&span), caller)
    }
}
