//! Backslashes, drives, and the names that Windows refuses.

use crate::common::{Folder, SETTINGS, project};

fn run(folder: &Folder, script: &str) -> String {
    folder.script(script, SETTINGS[0]).printed().into()
}

#[test]
fn a_path_may_have_backslashes_and_a_drive_but_file_has_slashes() {
    let folder = Folder::with_copy(project("tests/cases/zip"), "zip");
    run(&folder, r"[{k: 'x', n: 1}] | partition by each k | store 'a.b\out\' as csv");
    for path in [r"a.b\out", r"a.b\*\k=?\*.csv", r"a.b\**\*.csv", r"a.b/out\k=x"] {
        assert_eq!(
            run(&folder, &format!("load '{path}' | map file, k")),
            "a.b/out/k=x/part-m-00000.csv\tx\n"
        );
    }
    let expected = format!("{}/a.b/out/k=x/part-m-00000.csv\n", folder.path().display()).replace('\\', "/");
    for start in ["", r"\\?\"] {
        let script = format!(r"load '{start}{}\a.b\o*' | map file", folder.path().display());
        assert_eq!(run(&folder, &script), expected);
    }
    assert_eq!(run(&folder, r"load 'zip\in.csv.zip\*.csv'"), run(&folder, "load 'zip/in.csv.zip'"));
}

#[test]
fn a_name_that_windows_cannot_have_is_refused() {
    let folder = Folder::new();
    for (name, reason) in [
        ("12:30.csv", "does not allow `:`"),
        ("why?/out", "does not allow `?`"),
        ("out.", "a dot or a space at the end"),
        (r"Q:\out", "there is no drive Q:/"),
        ("nul", "`nul` is the name of a device"),
        ("out/Aux.csv", "`Aux` is the name of a device"),
    ] {
        let complaint = folder.script(&format!("[1] | store '{name}'"), SETTINGS[0]).complaint();
        assert!(complaint.contains(reason), "{complaint}");
    }
    assert!(folder.files("").is_empty());
}

#[test]
fn any_value_can_name_a_folder_unless_only_its_case_differs() {
    let folder = Folder::new();
    let rows = r#"['CON', 'a.', 'a ', 'a:b', 'a\b', '<"*?|>', '..'] | map `aux.k` = line, n = 1"#;
    run(&folder, &format!("{rows} | partition by each `aux.k` | store 'out' as csv"));
    let sorted = "map `aux.k` | sort by `aux.k`";
    assert_eq!(run(&folder, &format!("load 'out' | {sorted}")), run(&folder, &format!("{rows} | {sorted}")));

    let store =
        |rows: &str| format!("{rows} | map k = line, n = 1 | partition by each k | store 'words' append");
    run(&folder, &store("['The']"));
    let before = folder.files("words");
    for rows in ["['a', 'A']", "['the']"] {
        assert!(folder.script(&store(rows), SETTINGS[0]).complaint().contains("only in case"));
        assert_eq!(folder.files("words"), before);
    }
}

#[test]
fn rejected_rows_do_not_replace_an_output_whose_name_differs_only_in_case() {
    let script = "['1', 'x'] | try map number(line) else store 'OUT' | store 'out'";
    let complaint = Folder::new().script(script, SETTINGS[0]).complaint();
    assert!(complaint.contains("already stores other rows"), "{complaint}");
}

#[test]
fn a_sandbox_allows_a_full_path_only_to_its_own_files() {
    let folder = Folder::new();
    folder.write("box/in.txt", "a\n");
    folder.write("secret.txt", "a\n");
    // The path of the temporary folder may have a short name such as `STUDEN~1`, which a sandbox refuses.
    let real = folder.path().join("box").canonicalize().unwrap().display().to_string();
    let sandbox = std::path::PathBuf::from(real.trim_start_matches(r"\\?\"));
    let is_allowed = |name: &str| {
        let disk = mrflow::storage::LocalFileSystem::default();
        let path = sandbox.join(name).display().to_string();
        mrflow::storage::check_in_sandbox(&disk, &sandbox, &path, mrflow::storage::Access::Load).is_ok()
    };
    assert_eq!(
        ["in.txt", "*.txt", r"..\secret.txt", r"..\*.txt"].map(is_allowed),
        [true, true, false, false]
    );
}
