//! Output that another program has open.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::common::{Folder, SETTINGS};

const NO_SHARING: u32 = 0;
const FILE_SHARE_READ: u32 = 1;
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;

/// The end of a script, and the file or folder of its output that is held. Windows does not move a folder
/// with an open file in it, but Wine does. So the folder itself is held.
const OUTPUTS: [(&str, &str); 3] = [
    ("store 'out.csv'", "out.csv"),
    ("store 'out'", "out"),
    ("partition by each day | store 'out' as csv append", "out/day=2"),
];

/// Excel holds a file with `FILE_SHARE_READ`. The flag lets a folder be opened too.
fn hold(folder: &Folder, name: &str, sharing: u32) -> File {
    let mut options = File::options();
    options.read(true).share_mode(sharing).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options.open(folder.path().join(name)).unwrap()
}

fn script(store: &str, n: u32) -> String {
    format!("[{{day: 1, n: {n}}}, {{day: 2, n: {n}}}] | {store}")
}

fn stored_by(script: &str) -> Folder {
    let folder = Folder::new();
    folder.script(script, SETTINGS[0]).printed();
    folder
}

/// A run has the lock and new output at the same time only during its commit.
fn wait_for_commit(folder: &Folder) {
    let deadline = Instant::now() + Duration::from_secs(60);
    let has_new_output =
        || fs::read_dir(folder.path()).unwrap().flatten().any(|entry| entry.path().join("new").exists());
    while !(has_new_output() && folder.path().join(".mrflow-lock").exists()) {
        assert!(Instant::now() < deadline, "the run never waited in its commit");
        sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_commit_waits_for_a_program_that_soon_closes_the_output() {
    for (store, name) in OUTPUTS {
        let folder = stored_by(&script(store, 1));
        let held = hold(&folder, name, FILE_SHARE_READ);
        let run = folder.command().args(["-e", &script(store, 2)]).stderr(Stdio::piped()).spawn().unwrap();
        wait_for_commit(&folder);
        sleep(Duration::from_millis(300));
        drop(held);
        let output = run.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(folder.files(""), stored_by(&script(store, 2)).files(""), "{store}");
    }
}

#[test]
fn output_that_stays_open_is_kept_whole_and_the_error_says_why() {
    let check = |(store, name): (&str, &str), sharing| {
        let folder = stored_by(&script(store, 1));
        let before = folder.files("");
        let held = hold(&folder, name, sharing);
        let complaint = folder.script(&script(store, 2), SETTINGS[0]).complaint();
        drop(held);
        assert!(complaint.contains("nothing was replaced; close it"), "{store}: {complaint}");
        assert_eq!(folder.files(""), before, "{store}");
        // It is still known as mrflow's own output, so no `overwrite` is needed.
        folder.script(&script(store, 2), SETTINGS[0]).printed();
    };
    // Each case waits for some seconds, so they wait together.
    std::thread::scope(|scope| {
        for output in OUTPUTS {
            scope.spawn(move || check(output, FILE_SHARE_READ));
        }
        check(OUTPUTS[0], NO_SHARING);
    });
}

#[test]
fn an_open_input_is_read_if_it_is_shared() {
    let folder = stored_by("[{n: 1}] | store 'in.csv'");
    let held = hold(&folder, "in.csv", FILE_SHARE_READ);
    assert_eq!(folder.script("load 'in.csv'", SETTINGS[0]).printed(), "1\n");
    drop(held);
    let _held = hold(&folder, "in.csv", NO_SHARING);
    let complaint = folder.script("load 'in.csv'", SETTINGS[0]).complaint();
    assert!(complaint.contains("close it in Excel"), "{complaint}");
}
