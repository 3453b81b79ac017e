//! The progress bar. It appears only once a statement has run for a while.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::engine::{Event, Observer};

/// A statement that ends within this time gets no bar.
const DELAY: Duration = Duration::from_millis(500);

pub struct Progress {
    bar: ProgressBar,
    /// Whether the bar is hidden only because the delay has not passed yet.
    is_waiting: AtomicBool,
}

impl Progress {
    /// Gives `None` unless stderr is a terminal.
    pub fn new() -> Option<Self> {
        if !std::io::stderr().is_terminal() {
            return None;
        }
        let style =
            ProgressStyle::with_template("{msg:20} {wide_bar} {bytes}/{total_bytes} {elapsed}").ok()?;
        Some(Self {
            bar: ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden()).with_style(style),
            is_waiting: AtomicBool::new(true),
        })
    }

    /// Hides the bar for the rest of the statement, so that rows can be printed.
    pub fn hide(&self) {
        self.is_waiting.store(false, Ordering::Relaxed);
        self.bar.disable_steady_tick();
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    /// Prepares for the next statement.
    pub fn reset(&self) {
        self.hide();
        self.bar.reset();
        self.bar.set_length(0);
        self.is_waiting.store(true, Ordering::Relaxed);
    }
}

impl Observer for Progress {
    fn notice(&self, event: &Event) {
        match event {
            Event::Opened { bytes } => self.bar.inc_length(*bytes),
            Event::Read { bytes } => self.bar.inc(*bytes),
            Event::Phase { job, name } => self.bar.set_message(format!("job {job}: {name}")),
            _ => {}
        }
        if self.is_waiting.load(Ordering::Relaxed)
            && self.bar.elapsed() > DELAY
            && self.is_waiting.swap(false, Ordering::Relaxed)
        {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.enable_steady_tick(Duration::from_millis(200));
        }
    }
}
