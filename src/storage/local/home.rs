//! The folder in which mrflow keeps what it remembers from one run to the next.

use std::env;
use std::path::PathBuf;

/// `MRFLOW_HOME`, or else the platform's place for a program's state. It may not exist yet.
pub fn state_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(folder) = variable("MRFLOW_HOME") {
        return Some(folder);
    }
    let all_programs = if cfg!(windows) {
        variable("LOCALAPPDATA")?
    } else if cfg!(target_os = "macos") {
        env::home_dir()?.join("Library/Application Support")
    } else if let Some(folder) = variable("XDG_STATE_HOME")
        && folder.is_absolute()
    {
        folder
    } else {
        env::home_dir()?.join(".local/state")
    };
    Some(all_programs.join("mrflow"))
}
