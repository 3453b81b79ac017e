//! Each script in examples/ prints and stores what examples/output/ says, under any settings.

mod common;

use common::{Folder, Run, SETTINGS, files_below, project};

#[test]
fn each_example_gives_its_output() {
    let files = files_below(&project("examples"));
    // The scripts in folders belong to the example assignment and the example project, which have their own tests.
    let scripts: Vec<_> =
        files.keys().filter_map(|name| name.strip_suffix(".mr")).filter(|name| !name.contains('/')).collect();
    let outputs: Vec<_> =
        files.keys().filter_map(|name| name.strip_prefix("output/")?.strip_suffix(".txt")).collect();
    assert_eq!(scripts, outputs);

    let mut faults = Vec::new();
    for name in scripts {
        // Python has other names on Windows, and Wine has none.
        if cfg!(windows) && files[&format!("{name}.mr")].contains("python3") {
            continue;
        }
        // The later runs also show that an example can be run again over what it stored.
        let folder = Folder::with_copy(project("examples"), "examples");
        faults.extend(SETTINGS.iter().find_map(|flags| {
            let run = Run::of(folder.command().args(["run", &format!("examples/{name}.mr")]).args(*flags));
            let output = run.stdout + &folder.stored();
            let is_right = run.status == Some(0) && output == files[&format!("output/{name}.txt")];
            (!is_right).then(|| format!("{name}.mr {flags:?} gives\n{output}{}", run.stderr))
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_commands_of_the_example_project_succeed() {
    let folder = Folder::with_copy(project("examples/project"), ".");
    let readme = &folder.files(".")["README.md"];
    let commands = readme.lines().filter_map(|line| line.strip_prefix("$ mrflow "));
    let run = |command: &str| folder.run(&command.split(' ').collect::<Vec<_>>()).printed().to_owned();
    let printed: Vec<_> = commands.map(run).collect();
    assert_eq!(printed[..2], ["Europe\t25.5\nSouth America\t14.8\n", "lena\t18\nnoor\t14.8\nmia\t7.5\n"]);
    let summaries: Vec<_> = printed[2..].iter().filter_map(|report| report.lines().last()).collect();
    assert_eq!(summaries, ["2 passed, 0 failed", "1 passed, 0 failed", "1 passed, 0 failed"]);
}
