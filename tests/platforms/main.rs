//! What differs between Linux, Windows and macOS. The scripts beside this file build for the other systems.

#[path = "../common/mod.rs"]
mod common;
#[cfg(windows)]
mod open_files;
#[cfg(windows)]
mod paths;
#[cfg(windows)]
mod shells;

use common::{Folder, Run, SETTINGS};

#[test]
fn python_is_told_to_use_utf8_unless_the_user_has_chosen() {
    let script = if cfg!(windows) {
        "[1] | stream ['cmd', '/c', 'echo %PYTHONUTF8%']"
    } else {
        "[1] | stream ['printenv', 'PYTHONUTF8']"
    };
    let folder = Folder::new();
    assert_eq!(Run::of(folder.command().args(["-e", script]).env_remove("PYTHONUTF8")).printed(), "1\n");
    assert_eq!(Run::of(folder.command().args(["-e", script]).env("PYTHONUTF8", "0")).printed(), "0\n");
}

#[test]
fn a_script_and_its_library_may_have_crlf() {
    let folder = Folder::new();
    folder.write("lib/twice.mr", "\u{feff}# Doubles.\r\nfn twice(n) =\r\n  2 * n\r\n");
    folder.write("job.mr", "use 'lib/twice.mr'\r\n\r\n[1, 2] # rows\r\n| map twice(value)\r\n");
    assert_eq!(folder.run(&["job.mr"]).printed(), "2\n4\n");
}

/// The first thread has 8 MiB of stack on Linux, but 1 MiB on Windows.
#[test]
fn no_command_overflows_its_stack() {
    let folder = Folder::new();
    for (open, close) in [("(", ")"), ("[", "]"), ("abs(", ")"), ("1 + ", "")] {
        for depth in [60, 5000] {
            folder.write("job.mr", format!("[1] | map {}n{}", open.repeat(depth), close.repeat(depth)));
            for command in ["run", "check", "explain"] {
                let run = folder.run(&[command, "job.mr"]);
                assert!(run.status == Some(0) || run.complaint().contains('×'), "{command} {open} {depth}");
            }
        }
    }
}

#[test]
fn a_thread_can_parse_after_it_has_formatted() {
    let work = || mrflow::syntax::parse(&mrflow::syntax::format("[1]|count")?, 0).map(drop);
    assert_eq!(std::thread::spawn(work).join().unwrap(), Ok(()));
}

/// Whether a disk ignores case is found out, because that does not depend only on the system.
#[test]
fn an_input_is_never_replaced_under_another_spelling() {
    let folder = Folder::new();
    folder.write("in/a.txt", "a\n");
    let ignores_case = folder.path().join("IN").exists();
    for (from, to) in [("in", "IN"), ("in/a.txt", "IN/A.TXT"), ("in/a.txt", "In"), ("in/*.txt", "iN/b.txt")] {
        let run = folder.script(&format!("load '{from}' | map 1 | store '{to}' overwrite"), SETTINGS[0]);
        if ignores_case {
            assert!(run.complaint().contains("the input"), "{run:?}");
        } else {
            run.printed();
        }
        assert_eq!(folder.files("in"), [("a.txt".into(), "a\n".into())].into());
    }
}
