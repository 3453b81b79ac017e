//! `use`: how libraries are found, what they give, and how errors in them are shown.

mod common;

use std::path::Path;
use std::sync::Arc;

use common::{Folder, Run};
use mrflow::session::{MAX_LIBRARIES, MAX_LIBRARY_STATEMENTS};
use mrflow::storage::MemoryFileSystem;
use mrflow::{Session, Settings};

const BIG: &str = "param limit = 2\nfn big(rows) = rows\n  | where n > limit\nfn half(x) = 1 / x\n";

fn folder_with(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| folder.write(name, text));
    folder
}

fn run(folder: &Folder, arguments: &str) -> Run {
    folder.run(&arguments.split(' ').collect::<Vec<_>>())
}

fn in_memory(files: &[(&str, &str)], settings: Settings) -> (Session, MemoryFileSystem) {
    let memory = MemoryFileSystem::default();
    files.iter().for_each(|(name, text)| memory.put(name, *text).unwrap());
    (Session::with_files(Settings { threads: 1, ..settings }, Arc::new(memory.clone())).unwrap(), memory)
}

/// The first field of each row that a script prints.
#[track_caller]
fn values(session: &mut Session, script: &str) -> String {
    let tables = session.run(script).unwrap().tables;
    tables.iter().flat_map(|table| &table.rows).map(|row| row[0].to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_prefix_is_no_part_of_a_field_name_and_is_advised_when_a_field_clashes() {
    let folder = folder_with(&[("big.mr", BIG)]);
    let script = "use 'big.mr' as b; [{x: 1, y: 2}] | map b.half(x), b.half(y)";
    assert_eq!(folder.script(script, &["--to", "csv"]).printed(), "half_x,half_y\n1.0,0.5\n");
    let clash = folder.script("use 'big.mr'; [{limit: 1}] | map limit", &["-q"]);
    assert!(clash.stderr.contains("is from a library; give that a prefix"), "{}", clash.stderr);
}

#[test]
fn a_path_starts_at_the_file_that_has_it_and_data_in_the_working_folder() {
    let folder = folder_with(&[
        ("jobs/a.mr", "use '../lib/outer.mr' as o\no.lines | map o.shout(line)"),
        ("lib/outer.mr", "use 'inner/mark.mr'\nlet lines = load 'in.txt'\nfn shout(x) = f\"{x}{mark}\""),
        ("lib/inner/mark.mr", "let mark = '!'"),
        ("lib/in.txt", "wrong\n"),
        ("in.txt", "right\n"),
    ]);
    assert_eq!(run(&folder, "run jobs/a.mr").printed(), "right!\n");
    assert_eq!(folder.script("use 'lib/outer.mr'; shout(1)", &["-q"]).printed(), "1!\n");
}

#[cfg(unix)]
#[test]
fn a_link_leads_to_the_folder_of_the_real_file() {
    let folder = folder_with(&[
        ("project/job.mr", "use 'linked.mr'\nuse '../shared/big.mr'\nhalf(zero)"),
        ("shared/big.mr", &format!("use 'zero.mr'\n{BIG}let zero = none\n")),
        ("shared/zero.mr", "let none = 0"),
    ]);
    std::os::unix::fs::symlink("project/job.mr", folder.path().join("job.mr")).unwrap();
    std::os::unix::fs::symlink("../shared/big.mr", folder.path().join("project/linked.mr")).unwrap();
    let complaint = run(&folder, "run job.mr").complaint();
    assert!(complaint.contains("[shared/big.mr:5:") && complaint.contains("[job.mr:3:"), "{complaint}");
}

#[test]
fn a_library_has_its_own_names() {
    let files = [("a.mr", "use 'b.mr'\nfn f(x) = g(x) + 1\nfn peek() = mine"), ("b.mr", "fn g(x) = x * 10")];
    let (mut session, _) = in_memory(&files, Settings::default());
    assert_eq!(values(&mut session, "let mine = 1\nuse 'a.mr'\nfn g(x) = 0\nf(1); g(1)"), "11 0");
    assert!(session.run("peek()").unwrap_err().message.contains("`mine`"));
    let (mut session, _) = in_memory(&files, Settings::default());
    assert!(session.run("use 'a.mr'\ng(1)").unwrap_err().message.contains("`g`"));
}

#[test]
fn a_library_that_is_reached_twice_is_one_library() {
    let files = [
        ("base.mr", "let counts = range(0, 5) | count by n"),
        ("lib/left.mr", "use '../base.mr'\nlet left = counts"),
        ("lib/right.mr", "use './../base.mr' as b\nlet right = b.counts"),
    ];
    let (mut session, _) = in_memory(&files, Settings::default());
    let uses =
        "use 'lib/left.mr'; use 'lib/right.mr'; use 'base.mr'; use 'lib/../base.mr'; use 'base.mr' as b";
    let outcome = session.run(&format!("{uses}; use 'base.mr' as b\nleft; right; counts; b.counts")).unwrap();
    assert_eq!(outcome.tables.iter().map(|table| table.rows.len()).collect::<Vec<_>>(), [5; 4]);
    assert_eq!(outcome.counters.get(mrflow::Counter::MapInput), 5);
}

#[test]
fn parameters_are_set_and_listed_with_their_prefix() {
    let script = "# Mine.\nparam own\nuse 'lib/big.mr' as a\nuse 'lib/big.mr' as b\nuse 'lib/outer.mr' as o\n\
                  a.limit; b.limit; o.limit_plus; own";
    let outer = "use 'big.mr'\n# What to add.\nparam plus = 1 + 1\nlet limit_plus = limit + plus";
    let files = [("job.mr", script), ("lib/big.mr", BIG), ("lib/outer.mr", outer)];
    let folder = folder_with(&files);
    let given = "run job.mr -p own=x -p a.limit=7 -p limit=10";
    assert_eq!(run(&folder, &format!("{given} -p o.plus=5")).printed(), "7\n2\n15\nx\n");
    assert!(run(&folder, &format!("{given} -p plus=5")).stderr.contains("did you mean `o.plus`?"));

    let (session, _) = in_memory(&files, Settings::default());
    let listed = session.parameters(script).unwrap();
    let names: Vec<_> = listed.iter().map(|parameter| parameter.name.as_str()).collect();
    assert_eq!(names, ["own", "a.limit", "b.limit", "limit", "o.plus"]);
    assert_eq!((listed[4].default.as_deref(), &*listed[4].help), (Some("1 + 1"), "What to add."));
}

#[test]
fn a_library_may_be_saved_in_any_usual_way() {
    let text = "# é\r\nfn f(rows) = rows\r\n  | take 1";
    let utf_16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &utf_16] {
        let (mut session, files) = in_memory(&[("empty.mr", "")], Settings::default());
        files.put("sales [2024]/*.mr", bytes).unwrap();
        assert_eq!(values(&mut session, "use 'empty.mr'; use 'sales [2024]/*.mr'; range(4, 9) | f"), "4");
    }
}

#[cfg(unix)]
#[test]
fn errors_point_into_their_files() {
    let folder = folder_with(&[
        ("lib/big.mr", BIG),
        ("lib/other.mr", "\nfn half(x) = x / 2"),
        (
            "lib/outer.mr",
            "use 'big.mr'\nfn twice(rows) = rows | big | big\nfn safe(rows) = rows | try map half(n)",
        ),
        ("lib/lazy.mr", "let rows = load 'absent.txt'\nlet one = 1"),
        ("lib/needs.mr", "param day"),
        ("lib/uses_typo.mr", "let a = 1\nuse 'typo.mr'"),
        ("lib/typo.mr", "let a = 1\nlet b = (2 +"),
        ("lib/runs.mr", "let a = 1\nrange(0, a)"),
        ("lib/one.mr", "use 'two.mr'"),
        ("lib/two.mr", "use 'three.mr'"),
        ("lib/three.mr", "use '../lib/one.mr'"),
        ("lib/back.mr", "use '../job.mr'"),
        ("lib/notes.mr.txt", ""),
    ]);
    folder.write("lib/latin.mr", b"# caf\xe9");
    assert!(std::process::Command::new("mkfifo").arg(folder.path().join("pipe")).status().unwrap().success());
    let scripts = [
        "use 'lib/outer.mr' as o\n['a'] | o.twice",
        "use 'lib/big.mr'\nrange(0, 2) | map half(n)",
        "use 'lib/outer.mr'\nrange(0, 2) | safe",
        "use 'lib/lazy.mr'\none",
        "use 'lib/lazy.mr'\nrows",
        "use 'lib/needs.mr' as n",
        "use 'lib/uses_typo.mr'",
        "use 'lib/runs.mr'",
        "use 'lib/one.mr'",
        "use 'lib/back.mr'",
        "use 'job.mr'",
        "use 'lib/big.mr'\nuse 'lib/other.mr'",
        "let limit = 1\nuse 'lib/big.mr'",
        "use 'lib/big.mr'\nfn half(x) = x",
        "use 'lib/big.mr' as b\nuse 'lib/other.mr' as b",
        "use 'lib/big.mr' as b\nlet b = 1",
        "let b = 1\nuse 'lib/big.mr' as b",
        "use 'lib/big.mr' as b\nb.halve(1)",
        "use 'lib/big'",
        "use 'lib/notes.mr'",
        "use 'nowhere/big.mr'",
        "use 'lib/latin.mr'",
        "use 'lib'",
        "use 'pipe'",
        "use 's3://bucket/big.mr'",
    ];
    let transcript = scripts.map(|script| {
        folder.write("job.mr", script);
        let run = run(&folder, "run job.mr");
        format!("{script}\n--- status {:?}\n{}{}", run.status.unwrap(), run.stdout, run.stderr)
    });
    insta::assert_snapshot!(transcript.join("\n======\n"));
}

#[test]
fn a_long_chain_of_calls_shows_its_start_and_its_end() {
    let chain: String = (1..30).map(|n| format!("fn f{n}(x) = f{}(x)\n", n - 1)).collect();
    let folder = folder_with(&[("chain.mr", &format!("fn f0(x) = 1 / x\n{chain}"))]);
    let complaint = folder.script("use 'chain.mr'; f29(0)", &["-q"]).complaint();
    assert_eq!(complaint.matches("called from here").count(), 8);
    assert!(complaint.contains("22 more places") && complaint.contains("[-e:1:17]"), "{complaint}");
}

#[test]
fn a_program_gets_the_file_and_line_of_an_error() {
    let (mut session, _) = in_memory(&[("lib/big.mr", BIG)], Settings::default());
    session.name_next_script("jobs/a.mr", Some(Path::new("jobs/a.mr")));
    let span = session.run("use '../lib/big.mr'\n\n'é'; half(0)").unwrap_err().span.unwrap();
    let place = session.sources().locate(span).unwrap();
    assert_eq!((place.name, place.line(), place.path), ("lib/big.mr", 4, Some(Path::new("/lib/big.mr"))));
    let call = session.place_in_script(span).unwrap();
    assert_eq!((call.name, call.line(), call.column()), ("jobs/a.mr", 3, 6));
}

#[test]
fn each_script_reads_its_libraries_again_and_takes_given_texts() {
    let (mut session, files) = in_memory(&[("a.mr", "let x = 1")], Settings::default());
    assert_eq!(values(&mut session, "use 'a.mr'; x"), "1");
    assert!(!session.have_libraries_changed());
    files.put("a.mr", "let x = 2").unwrap();
    assert!(session.have_libraries_changed());
    assert_eq!(values(&mut session, "use 'a.mr'; x"), "2");
    session.set_library_text(Path::new("a.mr"), "use 'new/b.mr'; let x = y");
    session.set_library_text(Path::new("./new/b.mr"), "let y = 3");
    assert_eq!(values(&mut session, "use 'a.mr'; x"), "3");
}

#[test]
fn libraries_have_limits() {
    let (mut session, files) = in_memory(&[("0.mr", "param x = 0")], Settings::default());
    // Each library uses the one before it twice, so there are very many ways to reach the first.
    for n in 1..=MAX_LIBRARIES {
        let before = n - 1;
        let text = format!("use '{before}.mr' as a; use '{before}.mr' as b; let x = a.x + 1");
        files.put(format!("{n}.mr"), text).unwrap();
    }
    let deepest = format!("use '{}.mr'; x", MAX_LIBRARIES - 1);
    assert_eq!(session.parameters(&deepest).unwrap().len(), 2);
    assert_eq!(values(&mut session, &deepest), (MAX_LIBRARIES - 1).to_string());
    let error = session.run(&format!("use '{MAX_LIBRARIES}.mr'")).unwrap_err();
    assert_eq!(error.message, "a script may use at most 100 libraries");

    files
        .put(
            "long.mr",
            (0..MAX_LIBRARY_STATEMENTS / 20).map(|n| format!("fn f{n}() = 1\n")).collect::<String>(),
        )
        .unwrap();
    let uses: String = (0..21).map(|n| format!("use 'long.mr' as p{n}\n")).collect();
    assert!(session.run(&uses).unwrap_err().message.contains("at most 20000 statements"));
    files.put("huge.mr", "#".repeat(3 << 20)).unwrap();
    assert!(session.run("use 'huge.mr'").unwrap_err().message.contains("longer than 1 MiB"));
}

#[test]
fn the_history_and_the_teaching_commands_know_the_library() {
    let library =
        "\nfn tally_up(rows, path) = rows\n  | map inverse = 1 / n\n  | count by inverse\n  | store path";
    let folder = folder_with(&[
        ("lib.mr", library),
        ("job.mr", "param from\nuse 'lib.mr'\nrange(from, 3) | tally_up('out')"),
    ]);
    for command in ["explain", "trace", "trace --cost"] {
        let run = run(&folder, &format!("{command} job.mr -p from=1"));
        assert!(run.printed().contains("count by inverse"), "{run:?}");
    }
    assert!(folder.files("out").is_empty());
    let peeked = run(&folder, "run job.mr --peek --counters -p from=1");
    assert!(peeked.stderr.contains("| tally_up('out')") && peeked.stderr.contains("0.5"), "{peeked:?}");
    assert!(folder.stored().contains("0.5\t1\n"));

    run(&folder, "run job.mr -p from=0").complaint();
    let shown = run(&folder, "history show last");
    assert!(shown.printed().contains("error: script line 3: in lib.mr, line 3: "), "{shown:?}");
    assert!(shown.stdout.contains("The statement on line 3"), "{shown:?}");
}

mod grading {
    use super::*;

    const COUNTING: &str = "fn counted(rows) = rows | split | count";
    const ANSWER: &str = "load 'in.txt' | counted";

    #[test]
    fn test_finds_libraries_and_does_not_run_them() {
        let library = "fn is(rows, right) = rows | expect right\nfn counted(rows) = rows | split | count";
        let folder = folder_with(&[
            ("project/lib/words.mr", library),
            ("project/good.mr", "use 'lib/words.mr'\nload 'in.txt' | counted | is([{key: 'a', count: 1}])"),
            ("project/wrong.mr", "use 'lib/words.mr'\nload 'in.txt' | counted\n['a'] | is(['b'])"),
            ("project/in.txt", "a\n"),
            ("right.txt", "a\t1\n"),
        ]);
        for option in ["--inputs", "--sandbox"] {
            let report = run(&folder, &format!("test project {option} project")).stdout.replace('\\', "/");
            for wanted in [
                "passed  project/good.mr",
                "line 3: in project/lib/words.mr, line 1: ",
                "words.mr: it is a library",
            ] {
                assert!(report.contains(wanted), "{report}");
            }
        }
        // With an expected output, an `expect` in a stage of the script's own is skipped like any other.
        run(&folder, "test project/wrong.mr --inputs project --expected right.txt").printed();
        let json: serde_json::Value =
            serde_json::from_str(&run(&folder, "test project/wrong.mr --inputs project --json").stdout)
                .unwrap();
        assert_eq!(json["results"][0]["problems"][0]["library"]["line"], 1);
    }

    #[test]
    fn a_sandbox_shows_nothing_of_the_files_outside() {
        let folder = folder_with(&[
            ("case/in.txt", "a\n"),
            ("case/given.mr", COUNTING),
            ("class/01.mr", &format!("use 'given.mr'\n{ANSWER}")),
            ("right.txt", "a\t1\n"),
        ]);
        let outside = folder.path().join("class/zebra.mr");
        let paths = ["zebra.mr", "zebr.mr", "../class/zebra.mr", outside.to_str().unwrap()];
        let command = "test class/01.mr class/02.mr --sandbox case --expected right.txt";
        for path in paths {
            folder.write("class/02.mr", format!("use '{path}'\n{ANSWER}"));
            let _ = std::fs::remove_file(&outside);
            let without_file = run(&folder, command).stdout;
            folder.write("class/zebra.mr", COUNTING);
            assert_eq!(run(&folder, command).stdout, without_file);
            assert!(
                without_file.contains("sandbox") && without_file.ends_with("1 passed, 1 failed\n"),
                "{without_file}"
            );
        }
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink(&outside, folder.path().join("case/link.mr")).unwrap();
            folder.write("class/02.mr", format!("use 'link.mr'\n{ANSWER}"));
            assert!(run(&folder, command).stdout.contains("\"link.mr\" leads outside the sandbox"));
        }
    }

    #[test]
    fn a_student_may_use_own_libraries_and_those_of_the_case() {
        let with = |path: &str| format!("use '{path}'\n{ANSWER}");
        let folder = folder_with(&[
            ("hw/assignment.toml", ""),
            ("hw/task.md", "Count the words."),
            ("hw/solution.mr", &with("secret.mr")),
            ("hw/secret.mr", &format!("# zebra\n{COUNTING}")),
            ("hw/open/small/in.txt", "b a b\n"),
            ("hw/open/small/given.mr", COUNTING),
            ("class/broken/main.mr", &with("lib.mr")),
            ("class/broken/lib.mr", "\nfn counted(rows) = rows |"),
            ("class/case.mr", &with("given.mr")),
            ("class/neighbour/main.mr", &with("../own/lib/words.mr")),
            ("class/own/src/main.mr", &with("../lib/words.mr")),
            ("class/own/lib/words.mr", "use 'given.mr' as g\nfn counted(rows) = rows | g.counted # zebra"),
            ("class/teacher.mr", &with("../hw/secret.mr")),
            ("class/thief.mr", &with("../hw/solution.mr")),
        ]);
        #[cfg(unix)]
        std::os::unix::fs::symlink("../../hw/secret.mr", folder.path().join("class/neighbour/given.mr"))
            .unwrap();
        let report = run(&folder, "grade hw class --details").printed().to_owned();
        let marks: Vec<_> = report
            .lines()
            .filter(|line| line.ends_with(" of 1") && !line.starts_with(' '))
            .map(common::one_line)
            .collect();
        assert_eq!(
            marks,
            [
                "broken 0 of 1",
                "case 1 of 1",
                "neighbour 0 of 1",
                "own 1 of 1",
                "teacher 0 of 1",
                "thief 0 of 1"
            ]
        );
        assert_eq!(report.matches("leads outside the sandbox").count(), 3, "{report}");
        assert!(report.contains("line 1: in lib.mr, line 2: ") && !report.contains("zebra"), "{report}");

        run(&folder, "grade hw --handout copy").printed();
        assert!(!format!("{:?}", folder.files("copy")).contains("secret"));
        run(&folder, "learn copy class/own/src/main.mr").printed();
    }

    #[test]
    fn an_exercise_of_the_course_may_use_a_library() {
        let folder = folder_with(&[("work/answer.mr", "use 'lib.mr'\nhalf(0)"), ("work/lib.mr", BIG)]);
        let exercise = mrflow::teach::course::EXERCISES[0].name;
        let complaint = run(&folder, &format!("learn {exercise} work/answer.mr")).complaint();
        assert!(complaint.contains("[lib.mr:4:") && complaint.contains("[answer.mr:2:1]"), "{complaint}");
    }
}
