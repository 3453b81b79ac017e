//! Dates and times, and the types that other programs see in what mrflow stores.

#[path = "../common/mod.rs"]
mod common;

mod append;
mod declared;
mod json;
mod parquet;
mod plain_data;
mod times;

use common::{Folder, SETTINGS};

/// What a script prints, which must be the same under every setting.
#[track_caller]
fn printed(folder: &Folder, script: &str) -> String {
    let first = folder.script(script, SETTINGS[0]).printed().to_owned();
    for setting in &SETTINGS[1..] {
        assert_eq!(folder.script(script, setting).printed(), first, "{script} with {setting:?}");
    }
    first
}

/// Checks that a script fails with a message that has all these parts.
#[track_caller]
fn refuses(folder: &Folder, script: &str, parts: &[&str]) {
    let complaint = folder.script(script, SETTINGS[0]).complaint();
    for part in parts {
        assert!(complaint.contains(part), "{script}\nshould say {part}, but says: {complaint}");
    }
}
