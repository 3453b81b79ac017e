//! The ways to start a script, and to ask for help.

mod common;

use std::fs::File;

use self::common::{Folder, Run, one_line};

const COUNT: &str = "param text = \"b a b\"\n[text] | split | count\n";
const COUNTED: &str = "a\t1\nb\t2\n";

const JOB: &str = r#"#!/usr/bin/env mrflow
# Finds the large sales.

use "lib/clean.mr" as c
# The file to read.
# It must have a header.
param input
param limit = 10 * 2
let sales = load input
# Doubles a number.
fn twice(x) = x * 2
sales | c.big(price, limit) | store "out"
"#;

const LIBRARY: &str = r#"# The file of the known cities.
param cities
let known = load cities
# Keeps the rows whose field is large.
fn big(rows, field, limit) = rows | where field >= limit
"#;

fn with_count() -> Folder {
    let folder = Folder::new();
    folder.write("count.mr", COUNT);
    folder
}

fn with_job() -> Folder {
    let folder = Folder::new();
    folder.write("jobs/job.mr", JOB);
    folder.write("jobs/lib/clean.mr", LIBRARY);
    folder
}

fn run(folder: &Folder, command: &str) -> Run {
    Run::of(folder.command().args(shlex::split(command).unwrap()))
}

fn run_with_input(folder: &Folder, command: &str, input: impl AsRef<[u8]>) -> Run {
    folder.write("input", input);
    let input = File::open(folder.path().join("input")).unwrap();
    Run::of(folder.command().args(shlex::split(command).unwrap()).stdin(input))
}

/// The message of a command that was used wrongly.
#[track_caller]
fn refusal(folder: &Folder, command: &str) -> String {
    let run = run(folder, command);
    assert_eq!((run.status, &*run.stdout), (Some(2), ""), "{command}: {run:?}");
    one_line(&run.stderr)
}

/// Shows each command with its exit status and all that it prints.
fn transcript(folder: &Folder, commands: &[&str]) -> String {
    let show = |command: &&str| {
        let Run { status, stdout, stderr } = run(folder, command);
        format!("$ mrflow {command}\n{stdout}{stderr}[status {}]\n\n", status.unwrap())
    };
    // Each system has its own words for a missing file.
    let missing = std::io::Error::from_raw_os_error(2).to_string();
    commands.iter().map(show).collect::<String>().replace(&missing, "No such file or directory (os error 2)")
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn the_command_run_may_be_left_out() {
    let folder = with_count();
    folder.write("tally", COUNT);
    folder.write("a folder/count.txt", COUNT);
    for command in ["count.mr", "./count.mr -q", "--threads 2 count.mr", "tally", "'a folder/count.txt'"] {
        assert_eq!(run(&folder, command).printed(), COUNTED, "{command}");
    }
    for command in
        ["count.mr -p text=x", "-p text=x count.mr", "-e '[\"x\"] | split | count'", "-qe '\"x\\t1\"'"]
    {
        assert_eq!(run(&folder, command).printed(), "x\t1\n", "{command}");
    }
    assert_eq!(run(&folder, "-e -1").printed(), "-1\n");
    assert_eq!(run(&folder, "--to csv count.mr").printed(), "key,count\na,1\nb,2\n");
}

#[test]
fn commands_keep_their_meaning() {
    let folder = with_count();
    folder.write("man", COUNT);
    folder.write("run.mr", COUNT);
    assert!(run(&folder, "man").printed().contains(".TH"));
    assert_eq!(run(&folder, "./man").printed(), COUNTED);
    assert!(run(&folder, "--version").printed().starts_with("mrflow 0."));
    assert!(refusal(&folder, "rnu count.mr").contains("a similar subcommand exists: 'run'"));
    assert!(refusal(&folder, "--verison").contains("'--version'"));
    assert!(refusal(&folder, "nonsense").contains("unrecognized subcommand"));
    assert!(
        refusal(&folder, "--threads 2 check count.mr")
            .contains("write the command first, as in 'mrflow check")
    );
    assert!(refusal(&folder, "count.mr --thread 2").contains("'--threads'"));
    assert!(refusal(&folder, "'range(1, 3) | count'").contains("give the script itself after -e"));
    assert_eq!(run_with_input(&folder, "", "range(1, 3)\n| count\n").printed(), "1\n2\n2\n");
}

#[test]
fn the_usual_mistakes_in_a_command_line_get_a_tip() {
    let folder = with_count();
    folder.write("my job.mr", COUNT);
    for (command, tip) in [
        ("count.mr text=a", "'-p text=VALUE'"),
        ("count.mr --text a", "'-p text=VALUE'"),
        ("run count.mr --text=a", "'-p text=VALUE'"),
        ("count.mr -p text a", "'-p text=VALUE'"),
        ("count.mr -p text = a", "'-p text=VALUE'"),
        ("-e load a.txt", "put the whole script after -e in quotes"),
        ("-e 1 + 2 + 3", "put the whole script after -e in quotes"),
        ("-e count.mr", "leave out -e"),
        ("my job.mr", "'mrflow \"my job.mr\"'"),
        ("split --help", "'mrflow help split'"),
    ] {
        let message = refusal(&folder, command);
        assert!(message.contains(tip), "{command}: {message}");
    }
    assert!(!refusal(&folder, "count.mr --other a").contains("-p "));
    for (command, same) in
        [("--help count.mr", "count.mr --help"), ("help count.mr text", "help text count.mr")]
    {
        assert_eq!(run(&folder, command).printed(), run(&folder, same).printed());
    }
}

#[cfg(unix)]
#[test]
fn a_script_can_be_a_program() {
    let folder = Folder::new();
    folder.write("text", "#!/usr/bin/env mrflow\nuse 'lib.mr'\nparam n = 1\ntwice(n)\n");
    folder.write("bin/lib.mr", "fn twice(x) = x * 2");
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_mrflow")).parent().unwrap();
    // A file that this process had open for writing could still be open in the child of another test.
    let script = r#"cp text bin/test; chmod +x bin/test; PATH="$0" bin/test -p n=21 --no-history"#;
    let mut shell = std::process::Command::new("sh");
    assert_eq!(
        Run::of(shell.args(["-c", script]).arg(programs).current_dir(folder.path())).printed(),
        "42\n"
    );
}

#[test]
fn a_script_can_come_from_standard_input() {
    let folder = with_count();
    for command in ["run -", "-", "-q -"] {
        assert_eq!(run_with_input(&folder, command, COUNT).printed(), COUNTED, "{command}");
    }
    for command in ["explain", "trace", "check"] {
        let from_file = run(&folder, &format!("{command} count.mr"));
        assert_eq!(run_with_input(&folder, &format!("{command} -"), COUNT).printed(), from_file.printed());
    }
    folder.write("lib.mr", "let answer = 42");
    assert_eq!(run_with_input(&folder, "-", "use 'lib.mr'; answer").printed(), "42\n");
    assert!(run_with_input(&folder, "-", "1\n[1] | cuont").complaint().contains("<stdin>:2:7"));
}

#[test]
fn standard_input_holds_the_script_or_the_data() {
    let folder = Folder::new();
    for command in ["run -", "explain -", "trace -", "check -"] {
        for script in ["load '-' as csv | sum n", "param path = '/dev/stdin'; [1] | union load path"] {
            let complaint = run_with_input(&folder, command, script).complaint();
            assert!(complaint.contains("the script came from standard input"), "{complaint}");
        }
    }
    assert_eq!(run_with_input(&folder, "-e 'load \"-\" | split | count'", "b a b").printed(), COUNTED);
}

#[test]
fn a_missing_script_suggests_its_neighbour() {
    for (names, asked, suggested) in [
        ("count.mr.txt count.md", "count.mr", Some("count.mr.txt")),
        ("count.mr.txt", "count", Some("count.mr.txt")),
        ("count.mr count.mr.txt count.txt", "count", Some("count.mr")),
        ("count.mr count/part", "count", Some("count.mr")),
        ("tests.mr", "tests", Some("tests.mr")),
        ("Count.MR mount.mr", "count.mr", Some("Count.MR")),
        ("jobs/count.mr", "run jobs/cuont.mr", Some("jobs/count.mr")),
        ("wc.mr", "check wc.rm", Some("wc.mr")),
        ("词频.mr.txt", "explain 词频.mr", Some("词频.mr.txt")),
        ("count.md count.csv", "count.mr", None),
        ("b.mr", "a.mr", None),
        ("count.mr", "nowhere/count.mr", None),
    ] {
        let folder = Folder::new();
        names.split(' ').for_each(|name| folder.write(name, COUNT));
        // On a disk that ignores case, `Count.MR` is not missing.
        if folder.path().join(asked).is_file() {
            continue;
        }
        let message = refusal(&folder, asked);
        let help = suggested.map_or("name a file".into(), |name| format!("did you mean \"{name}\"?"));
        assert!(message.contains(&help), "{asked} among {names}: {message}");
    }
}

#[test]
fn a_script_runs_as_any_editor_saves_it() {
    let folder = Folder::new();
    let script = "\u{feff}# 词频\r\n['é 😀 é']\r\n| split | count";
    for bytes in [script.into(), utf16(script, u16::to_le_bytes), utf16(script, u16::to_be_bytes)] {
        folder.write("a.mr", &bytes);
        assert_eq!(run(&folder, "a.mr").printed(), "é\t2\n😀\t1\n");
        assert_eq!(run_with_input(&folder, "-", bytes).printed(), "é\t2\n😀\t1\n");
    }
    folder.write("a.mr", utf16("\u{feff}[1] | cuont", u16::to_le_bytes));
    assert!(run(&folder, "a.mr").complaint().contains("a.mr:1:7"));
}

#[test]
fn bytes_that_are_not_text_are_refused_with_their_line() {
    let folder = Folder::new();
    let cut_short = [utf16("\u{feff}1\n2", u16::to_be_bytes), vec![0]].concat();
    for (bytes, said) in [
        (b"'\xef\xbf\xbd'\r\n2\r\n'caf\xe9'\r\n".to_vec(), "line 3 is not UTF-8 text"),
        (utf16("range(1, 3)", u16::to_le_bytes), "line 1 is not UTF-8 text"),
        (cut_short, "line 2 is not UTF-16BE text"),
    ] {
        folder.write("a.mr", bytes);
        let message = refusal(&folder, "a.mr");
        assert!(message.ends_with(&format!("a.mr: {said} help: save it as UTF-8")), "{message}");
    }
}

#[test]
fn a_script_lists_its_parameters_and_runs_nothing() {
    let folder = with_job();
    folder.write("plain.mr", "# Stores \u{1b}[2J a row.\n[1] | store 'out'");
    folder.write("broken.mr", "param n = \n)");
    folder.write("lost.mr", "use 'nowhere.mr'");
    let commands =
        ["jobs/job.mr --help", "plain.mr -h", "-e 'param n = 1' -h", "broken.mr --help", "lost.mr --help"];
    insta::assert_snapshot!(transcript(&folder, &commands));
    for command in ["run jobs/job.mr --help", "run -h jobs/job.mr", "jobs/job.mr -p typo=1 --threads 2 -h"] {
        assert_eq!(run(&folder, command), run(&folder, "jobs/job.mr --help"), "{command}");
    }
    assert!(!folder.path().join("out").exists());
    assert!(run(&folder, "run --help").printed().contains("--threads"));
}

#[test]
fn help_explains_the_language() {
    let commands = [
        "help split",
        "help round()",
        "help left join",
        "help xlsx",
        "help markdown",
        "help spilt",
        "help qqqq",
    ];
    insta::assert_snapshot!(transcript(&Folder::new(), &commands));
}

#[test]
fn help_explains_the_commands() {
    let folder = Folder::new();
    let printed = |command: &str| run(&folder, command).printed().to_owned();
    for command in ["run", "history show", "help"] {
        assert_eq!(printed(&format!("help {command}")), printed(&format!("{command} --help")));
    }
    let both = printed("help describe");
    assert!(both.starts_with(&printed("describe --help")) && both.contains("\n| describe\n"), "{both}");
    assert_eq!(printed("help SPLIT"), printed("help split"));
    let overview = printed("help");
    assert!(overview.starts_with(&printed("--help")), "{overview}");
    assert!([" unpivot", " sqrt", " parquet"].iter().all(|word| overview.contains(word)), "{overview}");
    assert!(!overview.contains(":help") && printed("help skew").contains("key"));
    assert!(refusal(&folder, "help histroy").contains("did you mean `history`?"));
}

#[test]
fn help_shows_the_comments_of_a_script_without_its_data() {
    let commands = [
        "help twice jobs/job.mr",
        "help c.big jobs/job.mr",
        "help big jobs/lib/clean.mr",
        "help input jobs/job.mr",
        "help jobs/job.mr",
        "help twcie jobs/job.mr",
        "help twice jobs/jbo.mr",
    ];
    let folder = with_job();
    insta::assert_snapshot!(transcript(&folder, &commands));
    assert_eq!(run(&folder, "help big jobs/job.mr"), run(&folder, "help c.big jobs/job.mr"));
    assert_eq!(run(&folder, "help split jobs/job.mr"), run(&folder, "help split"));
}

#[test]
fn the_completions_and_the_man_page_have_the_short_forms() {
    let folder = Folder::new();
    let bash = run(&folder, "completions bash");
    let offered_after = |command: &str| {
        let (_, case) = bash.printed().split_once(&format!("{command})\n            opts=\"")).unwrap();
        case.split('"').next().unwrap().split(' ').collect::<Vec<_>>()
    };
    assert!(
        ["-e", "--param", "help", "fmt", "lsp"].iter().all(|word| offered_after(" mrflow").contains(word))
    );
    assert!(["split", "csv", "run"].iter().all(|word| offered_after("_help").contains(word)));
    let page = run(&folder, "man").printed().replace("\\-", "-");
    for part in ["[OPTIONS] <FILE>\n", "mrflow job.mr --help", "MRFLOW HELP", "MRFLOW FMT", "MRFLOW LSP"] {
        assert!(page.contains(part), "{part}");
    }
}
