//! Tells the user why no rows come out of a slow pipe.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::diagnostics::print_message;
use crate::storage::FileSystem;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Prints each reason for waiting once, if it has lasted from one check to the next.
pub fn explain_long_wait(files: Arc<dyn FileSystem>) {
    let watch = move || {
        let (mut earlier, mut explained) = (None, None);
        loop {
            thread::sleep(CHECK_INTERVAL);
            let reason = files.pipes().reason_for_waiting();
            if let Some(text) = reason
                && reason == earlier
                && reason != explained
            {
                print_message(&format!("\rnote: {text}"));
                explained = reason;
            }
            earlier = reason;
        }
    };
    // The run does not need the note, so it goes on even if no thread can start.
    let _ = thread::Builder::new().spawn(watch);
}
