//! Each thread's own copy of a regex, since threads that share one queue for its scratch space.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use regex::Regex;

use super::class::Class;
use super::greedy::Greedy;

/// A regex that one thread keeps from batch to batch, along with the states that it has worked out.
pub struct Pattern {
    pub regex: Regex,
    pub(super) class: Option<Class>,
    pub(super) greedy: Option<Greedy>,
}

thread_local! {
    static RECENT: RefCell<VecDeque<Rc<Pattern>>> = const { RefCell::new(VecDeque::new()) };
}

impl Pattern {
    const KEPT: usize = 64;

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
                greedy: Greedy::of(regex.as_str()),
            });
            recent.truncate(Self::KEPT - 1);
            recent.push_front(pattern.clone());
            pattern
        })
    }
}
