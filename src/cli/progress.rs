//! The progress bar. It appears only once a statement has run for a while.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::engine::{Event, Observer};

const PATIENCE: Duration = Duration::from_millis(500);

pub struct Progress {
    bar: ProgressBar,
    /// Set once it has been shown, or must no longer be.
    is_decided: AtomicBool,
}

impl Progress {
    /// `None` unless stderr is a terminal.
    pub fn new() -> Option<Self> {
        let style = ProgressStyle::with_template("{msg:20} {wide_bar} {bytes}/{total_bytes} {elapsed}")
            .ok()
            .filter(|_| std::io::stderr().is_terminal())?;
        Some(Self {
            bar: ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden()).with_style(style),
            is_decided: AtomicBool::new(false),
        })
    }

    /// Takes the bar away for the rest of the statement, so that rows can be printed.
    pub fn hide(&self) {
        self.is_decided.store(true, Ordering::Relaxed);
        self.bar.disable_steady_tick();
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    /// Makes ready for the next statement.
    pub fn reset(&self) {
        self.hide();
        self.bar.reset();
        self.bar.set_length(0);
        self.is_decided.store(false, Ordering::Relaxed);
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
        if !self.is_decided.load(Ordering::Relaxed)
            && self.bar.elapsed() > PATIENCE
            && !self.is_decided.swap(true, Ordering::Relaxed)
        {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.enable_steady_tick(Duration::from_millis(200));
        }
    }
}
