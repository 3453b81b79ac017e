//! The time that `now()` gives. The core reads no real clock, so the session sets this one before each run.

use super::{Time, TimeKind};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Clock {
    now: Option<Time>,
    /// How often the time has been asked for. If binding a `let` raises this, the `let` depends on the time.
    pub reads: usize,
}

impl Clock {
    /// A time without a zone counts as UTC.
    pub fn set(&mut self, now: Time) {
        self.now = Some(now.with_kind(TimeKind::Instant));
    }

    pub fn read(&mut self) -> Result<Time> {
        self.reads += 1;
        self.now.ok_or_else(|| Error::new("the time of the run is not known here"))
    }

    /// The time, if it has been read since `reads` had this value.
    pub fn time_if_read_since(&self, reads: usize) -> Option<Time> {
        if self.reads > reads { self.now } else { None }
    }

    pub fn shows(&self, time: Time) -> bool {
        self.now == Some(time)
    }
}
