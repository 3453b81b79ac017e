//! Prints errors and warnings, and chooses the exit status.

use std::io::Write;
use std::sync::Once;

use crate::engine::Dropped;
use crate::error::{Error, Kind, Stop};
use crate::session::Session;
use crate::session::render::Renderer;

// The exit statuses. clap also uses 2 for wrong usage.
pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;
pub const WRONG_USAGE: u8 = 2;
pub const INTERRUPTED: u8 = 130;

/// Reports the errors of a session, each in the script or library that it is about.
#[derive(Clone, Copy)]
pub struct Reporter<'a> {
    session: Option<&'a Session>,
}

impl<'a> Reporter<'a> {
    pub const WITHOUT_SCRIPT: Self = Self { session: None };

    pub fn new(session: &'a Session) -> Self {
        Self { session: Some(session) }
    }

    pub fn report(self, error: &Error) {
        print_message(&self.renderer().error(error));
    }

    /// Reports the error that ends a command. It gives `status`, unless the cause was a signal.
    pub fn report_last(self, error: &Error, status: u8) -> u8 {
        if error.kind == Kind::Cancelled {
            report_cancelled();
            return INTERRUPTED;
        }
        self.report(error);
        status
    }

    pub fn warn_of_dropped_rows(self, dropped: &Dropped) {
        self.warn(&dropped.to_warning());
    }

    pub fn warn(self, warning: &Error) {
        print_message(&self.renderer().warning(warning));
    }

    pub fn note(self, note: &Error) {
        print_message(&self.renderer().note(note));
    }

    fn renderer(self) -> Renderer<'a> {
        Renderer { session: self.session, uses_colour: console::colors_enabled_stderr() }
    }
}

/// Gives the exit status of a command that runs no script, and reports its error if it has one.
pub fn exit_status(outcome: Result<(), Stop>) -> u8 {
    outcome.or_else(Stop::into_result).map_or_else(report_failure, |()| SUCCESS)
}

pub fn report_failure(error: Error) -> u8 {
    Reporter::WITHOUT_SCRIPT.report_last(&error, FAILURE)
}

/// Both the run and the thread that handles signals may call this, but it is said only once.
pub fn report_cancelled() {
    static REPORTED: Once = Once::new();
    REPORTED.call_once(|| print_message("cancelled"));
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn print_message(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text.trim_end());
}
