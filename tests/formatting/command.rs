//! `mrflow fmt`, on files as people have them.

use std::fs::{self, File};

use crate::common::{Folder, Run};

const MESSY: &str = "range(0,3)|count # 行\n";
const TIDY: &str = "range(0, 3) | count   # 行\n";

fn folder_with(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| folder.write(name, text));
    folder
}

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn the_scripts_below_a_folder_are_formatted() {
    let names = ["a.mr", "lib/deep/b.mr", "notes.txt", ".hidden/c.mr", "named.txt"];
    let folder = folder_with(&names.map(|name| (name, MESSY)));
    let run = folder.run(&["fmt", ".", "named.txt"]);
    assert_eq!(run.printed(), "");
    assert_eq!(run.stderr.lines().filter(|line| line.starts_with("formatted ")).count(), 3);
    assert_eq!(names.map(|name| read(&folder, name)), [TIDY, TIDY, MESSY, MESSY, TIDY]);
    assert_eq!(folder.files(".").len(), names.len());
}

#[test]
fn check_names_the_scripts_and_changes_nothing() {
    let folder = folder_with(&[("a.mr", MESSY), ("b.mr", TIDY), ("c.mr", TIDY.trim_end())]);
    let before = folder.files(".");
    let run = folder.run(&["fmt", "--check", "a.mr", "b.mr", "c.mr"]);
    assert_eq!(run, Run { status: Some(1), stdout: "a.mr\nc.mr\n".into(), stderr: String::new() });
    assert_eq!(folder.files("."), before);
    assert_eq!(folder.run(&["fmt", "--check", "b.mr"]).printed(), "");
}

#[test]
fn a_hyphen_means_standard_input() {
    let folder = Folder::new();
    let run = |script: &str, flags: &[&str]| {
        folder.write("input", script);
        let input = File::open(folder.path().join("input")).unwrap();
        Run::of(folder.command().args(["fmt", "-"]).args(flags).stdin(input))
    };
    assert_eq!(run(MESSY, &[]).printed(), TIDY);
    assert_eq!(run(TIDY, &[]).printed(), TIDY);
    assert_eq!(run(TIDY, &["--check"]).printed(), "");
    let checked = run(MESSY, &["--check"]);
    assert_eq!((checked.status, checked.stdout.as_str()), (Some(1), "<stdin>\n"));
    assert_eq!(run(&format!("\u{feff}{TIDY}"), &["--check"]).status, Some(1));
    let broken = run("1 +\n", &[]);
    assert!(broken.complaint().contains("<stdin>:1:") && broken.stdout.is_empty(), "{broken:?}");
}

#[test]
fn a_script_that_fails_is_left_and_the_others_are_formatted() {
    let broken = "1\nrange(0,3) | sort n\n";
    let folder = folder_with(&[("a.mr", broken), ("c.mr", MESSY), ("empty/notes.txt", "")]);
    folder.write("b.mr", b"'caf\xe9'|count");
    let complaint = folder.run(&["fmt", "missing.mr", "empty", "."]).complaint();
    for part in ["cannot format missing.mr", "no .mr files in empty", "a.mr:2:", "b.mr: line 1 is not UTF-8"]
    {
        assert!(complaint.contains(part), "{complaint}");
    }
    assert_eq!([read(&folder, "a.mr"), read(&folder, "c.mr")], [broken, TIDY]);
    assert_eq!(fs::read(folder.path().join("b.mr")).unwrap(), b"'caf\xe9'|count");
}

#[test]
fn with_no_path_nothing_is_changed() {
    let folder = folder_with(&[("a.mr", MESSY)]);
    assert_eq!(folder.run(&["fmt"]).status, Some(2));
    assert_eq!(read(&folder, "a.mr"), MESSY);
}

#[test]
fn every_way_to_save_a_script_gives_the_same_file() {
    let folder = Folder::new();
    let marked = format!("\u{feff}{TIDY}");
    folder.write("crlf.mr", TIDY.replace('\n', "\r\n"));
    folder.write("mark.mr", &marked);
    folder.write("le.mr", marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    folder.write("be.mr", marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    assert_eq!(folder.run(&["fmt", "--check", "."]).stdout.lines().count(), 4);
    folder.run(&["fmt", "."]).printed();
    assert_eq!(folder.files(".").into_values().collect::<Vec<_>>(), [TIDY; 4]);
}

#[test]
fn a_formatted_or_read_only_file_is_not_written() {
    let folder = folder_with(&[("messy.mr", MESSY), ("tidy.mr", TIDY)]);
    let [messy, tidy] = ["messy.mr", "tidy.mr"].map(|name| folder.path().join(name));
    File::options().write(true).open(&tidy).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut permissions = fs::metadata(&messy).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&messy, permissions).unwrap();
    assert!(folder.run(&["fmt", "."]).complaint().contains("messy.mr: the file is read-only"));
    assert_eq!(read(&folder, "messy.mr"), MESSY);
    assert_eq!(fs::metadata(&tidy).unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = folder_with(&[("real/a.mr", MESSY), ("b.mr", &format!("{MESSY}\n\n\n\n\n\n\n\n"))]);
    let path = |name| folder.path().join(name);
    fs::set_permissions(path("real/a.mr"), fs::Permissions::from_mode(0o751)).unwrap();
    symlink("real/a.mr", path("soft.mr")).unwrap();
    fs::hard_link(path("b.mr"), path("hard.mr")).unwrap();
    folder.run(&["fmt", "soft.mr", "hard.mr"]).printed();
    assert!(path("soft.mr").is_symlink());
    assert_eq!(fs::metadata(path("real/a.mr")).unwrap().permissions().mode() & 0o777, 0o751);
    assert_eq!(folder.files(".").into_values().collect::<Vec<_>>(), [TIDY; 4]);
}
