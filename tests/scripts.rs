//! Each paragraph of a file in tests/scripts/ is a script. It is run under several settings, which must
//! agree, and what it prints, stores or complains of is compared with tests/scripts/snapshots/.
//!
//! A line such as `# flags: -p n=3` adds to the command. A script is expected to succeed, unless it has a
//! comment that starts with `# Fails`.
//! With `MRFLOW_ONE_SETTING`, only the default setting is used. That is for Wine, which starts programs slowly.
//! After a change that is meant, `INSTA_UPDATE=always cargo test --test scripts` renews the snapshots.

mod common;

use std::fs;

use common::{Folder, Run, SETTINGS, project};

fn outcome(script: &str, setting: &[&str]) -> (Run, String) {
    let folder = Folder::with_copy(project("tests/scripts/data"), ".");
    if script.contains("faults/") {
        folder.copy(project("tests/faults"), "faults");
    }
    let own_flags =
        script.lines().filter_map(|line| line.strip_prefix("# flags: ")).flat_map(str::split_whitespace);
    let code: Vec<_> = script.lines().filter(|line| !line.starts_with('#')).collect();
    let run = folder.script(&code.join("\n"), &own_flags.chain(setting.iter().copied()).collect::<Vec<_>>());
    (run, folder.stored())
}

fn test_file(name: &str) {
    let (mut report, mut faults) = (String::new(), Vec::new());
    let other_settings = if std::env::var_os("MRFLOW_ONE_SETTING").is_some() { &[] } else { &SETTINGS[1..] };
    for script in
        fs::read_to_string(project(&format!("tests/scripts/{name}.mr"))).unwrap().trim_end().split("\n\n")
    {
        let first = outcome(script, SETTINGS[0]);
        for setting in other_settings {
            let mut other = outcome(script, setting);
            // Rows are printed as they come, so how many come before an error depends on the settings.
            if other.0.status != Some(0) {
                other.0.stdout.clone_from(&first.0.stdout);
            }
            faults
                .extend((other != first).then(|| {
                    format!("{script}\nwith {setting:?} gives {other:?}\nbut by default {first:?}")
                }));
        }
        let (run, stored) = first;
        let should_fail = script.lines().any(|line| line.starts_with("# Fails"));
        faults.extend((run.status != Some(should_fail.into())).then(|| format!("{script}\nends in {run:?}")));
        report += &format!("{script}\n----\n{}{stored}{}\n", run.stdout, run.stderr);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    insta::with_settings!({ snapshot_path => "scripts/snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, report);
    });
}

macro_rules! script_files {
    ($($(#[$condition:meta])? $name:ident),*) => {
        $(#[test] $(#[$condition])? fn $name() { test_file(stringify!($name)); })*
    };
}

// The programs that `stream` runs are those of Unix.
script_files!(
    statements,
    keys,
    types,
    expressions,
    functions,
    calendar,
    rows,
    groups,
    joins,
    nearest,
    windows,
    folds,
    textbook,
    columns,
    rejects,
    pictures,
    meanings,
    partitions,
    ends,
    faults,
    #[cfg(unix)]
    stream
);

#[test]
fn a_refused_store_changes_nothing() {
    let folder = Folder::with_copy(project("tests/faults/output-is-input"), ".");
    let before = folder.files(".");
    let store =
        |target: &str| folder.script(&format!("load 'in' | split | count | store {target}"), SETTINGS[2]);
    for target in
        ["'in'", "'in/a.txt'", "'in/../in'", "'old-out'", "'in' overwrite", "'in/new'", "'.' overwrite"]
    {
        assert_eq!(store(target).status, Some(1), "{target}");
        assert_eq!(folder.files("."), before, "{target}");
    }
    store("'old-out' overwrite").printed();
    let expected = [("_SUCCESS", ""), ("part-r-00000", &before["expected.tsv"])];
    assert_eq!(
        folder.files("old-out"),
        expected.map(|(name, text)| (name.to_string(), text.to_string())).into()
    );
}
