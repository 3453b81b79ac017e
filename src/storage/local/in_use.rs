//! Waits for a file that another program has open.
//!
//! Windows does not move or remove such a file, nor the folder above it. A virus scanner opens each new file
//! for a moment, so a short wait is usually enough. On other systems, every operation here is tried once.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use tempfile::NamedTempFile;

use crate::storage::errors::{InUse, is_in_use};

const MAX_WAIT: Duration = Duration::from_secs(5);
const MAX_PAUSE: Duration = Duration::from_millis(100);

pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    change(|| fs::rename(&from, &to))
}

pub fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    change(|| fs::remove_file(&path))
}

pub fn remove_folder(path: &Path) -> io::Result<()> {
    change(|| fs::remove_dir_all(path))
}

/// Moves a temporary file to `path`, or else removes it.
pub fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    let temporary = file.into_temp_path().keep()?;
    rename(&temporary, path).inspect_err(|_| drop(fs::remove_file(&temporary)))
}

/// Repeats an operation that opens a file, while another program does not share that file.
/// To look at a file or to list a folder, Windows opens it too.
pub fn open<T>(operation: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    repeat_while(is_in_use, operation)
}

/// Whether this is the error that Windows gives for a file that has been removed but is still open, and for
/// a move that would replace an open file. It is also the error for a missing right.
pub fn is_denied_on_windows(error: &io::Error) -> bool {
    cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied
}

fn change(operation: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    let may_be_in_use = |error: &io::Error| is_in_use(error) || is_denied_on_windows(error);
    let outcome = repeat_while(may_be_in_use, operation);
    outcome.map_err(|error| if may_be_in_use(&error) { InUse(error).into() } else { error })
}

fn repeat_while<T>(
    may_pass: impl Fn(&io::Error) -> bool,
    mut operation: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let started = Instant::now();
    let mut pause = Duration::from_millis(1);
    loop {
        match operation() {
            Err(error) if may_pass(&error) && started.elapsed() < MAX_WAIT => thread::sleep(pause),
            outcome => return outcome,
        }
        pause = MAX_PAUSE.min(2 * pause);
    }
}
