//! A statement is bound many times during a check. This opens each of its inputs only once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use hashbrown::{HashMap, HashSet};

use crate::error::{Error, Result, Span};
use crate::formats::{Input, Location};
use crate::plan::{Catalog, Visitor};
use crate::storage::Access;
use crate::threads::lock;

pub struct RememberingCatalog {
    inner: Arc<dyn Catalog>,
    /// By the span of the path.
    answers: Mutex<HashMap<Span, Vec<Answer>>>,
    /// The message of each error that it has given.
    failures: Mutex<HashSet<String>>,
    is_locked: AtomicBool,
    hides_failures: AtomicBool,
}

struct Answer {
    location: Location,
    all_keys: bool,
    input: Result<Input>,
}

impl RememberingCatalog {
    pub fn new(inner: Arc<dyn Catalog>) -> Self {
        Self {
            inner,
            answers: Mutex::default(),
            failures: Mutex::default(),
            is_locked: false.into(),
            hides_failures: false.into(),
        }
    }

    /// While it is locked, it opens no new input. A path that is computed from a hole is not one that the user meant.
    pub fn set_locked(&self, is_locked: bool) {
        self.is_locked.store(is_locked, Ordering::Relaxed);
    }

    /// While this is set, an input that cannot be read only has unknown fields.
    pub fn set_hides_failures(&self, hides_failures: bool) {
        self.hides_failures.store(hides_failures, Ordering::Relaxed);
    }

    pub fn has_given(&self, error: &Error) -> bool {
        lock(&self.failures).contains(&error.message)
    }

    fn describe_once(&self, location: &Location, all_keys: bool) -> Result<Input> {
        let mut answers = lock(&self.answers);
        let answers = answers.entry(location.span).or_default();
        let earlier = || answers.iter().filter(|answer| answer.location == *location);
        if let Some(answer) = earlier().find(|answer| answer.all_keys == all_keys) {
            return answer.input.clone();
        }
        if self.is_locked.load(Ordering::Relaxed) && earlier().next().is_none() {
            return Err(Error::cancelled());
        }
        let input = self.inner.describe(location, all_keys);
        lock(&self.failures).extend(input.as_ref().err().map(|error| error.message.clone()));
        answers.push(Answer { location: location.clone(), all_keys, input: input.clone() });
        input
    }
}

impl Catalog for RememberingCatalog {
    fn describe(&self, location: &Location, all_keys: bool) -> Result<Input> {
        let input = self.describe_once(location, all_keys);
        if self.hides_failures.load(Ordering::Relaxed) {
            input.map_err(|_| Error::cancelled())
        } else {
            input
        }
    }

    fn scan_field(&self, input: &Arc<Input>, field: usize, max_bytes: u64, visit: Visitor) -> Result<bool> {
        self.inner.scan_field(input, field, max_bytes, visit)
    }

    fn may_read(&self, pattern: &str, stored: &str) -> bool {
        self.inner.may_read(pattern, stored)
    }

    fn check_access(&self, path: &str, access: Access) -> Result<()> {
        self.inner.check_access(path, access)
    }

    fn allows_programs(&self) -> bool {
        self.inner.allows_programs()
    }
}
