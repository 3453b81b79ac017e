//! Which files a `load` reads, and that it reads each once and in one version.

mod common;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use common::Folder;
use mrflow::data::Value;
use mrflow::error::{Result, Span};
use mrflow::formats::Location;
use mrflow::formats::{Input, InputReader, ReadEvent, Request};

fn folder_with(files: &[&str]) -> Folder {
    let folder = Folder::new();
    files.iter().for_each(|name| folder.write(name, "line\n"));
    folder
}

/// The files that a path leads to, on one line.
#[track_caller]
fn found(folder: &Folder, path: &str) -> String {
    let run = folder.run(&["run", "-e", &format!("load {path} as text | map file")]);
    run.printed().lines().collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn assert_refused(folder: &Folder, script: &str, reason: &str) {
    let complaint = folder.run(&["run", "-e", script]).complaint();
    assert!(complaint.contains(reason), "{script}: {complaint}");
}

#[test]
fn a_file_is_read_once_under_any_spelling() {
    let folder = folder_with(&["in/a.txt", "in/sub/b.txt"]);
    let absolute = format!("['in', '{}']", folder.path().join("in/a.txt").display());
    for path in [
        "['in', './in/a.txt']",
        "['in/sub/../a.txt', 'in']",
        "['in/**/*.txt', 'in/*', 'in//sub/']",
        "'in/**'",
        "'in/**/**/*'",
        "'./in/*'",
        &absolute,
    ] {
        assert_eq!(found(&folder, path), "in/a.txt, in/sub/b.txt", "{path}");
    }
}

#[test]
fn what_other_programs_leave_is_left_out_unless_it_is_named() {
    let leftovers = [
        "in/b.log._COPYING_",
        "in/more._COPYING_/c.log",
        "in/day=1_$folder$",
        "in/b.log.crdownload",
        "in/b.log.download/b.log",
        "in/b.log.part",
        "in/b.log.1a2b3c4d.partial",
        "in/b.log.filepart",
        "in/events.1700000000.tmp",
        "in/a.log~",
        "in/a.log.bak",
        "in/#a.log#",
        "in/~$book.xlsx",
        "in/.a.log.Xy12Zq",
        "in/Thumbs.db",
        "in/lost+found/12",
    ];
    let data = ["in/0.part", "in/a.log", "in/copying.log", "in/kind=a.tmp/p", "in/user=bob~/p"];
    let folder = folder_with(&[&leftovers[..], &data[..]].concat());
    for path in ["'in'", "'in/*'", "'in/**/*'"] {
        assert_eq!(found(&folder, path), data.join(", "), "{path}");
    }
    assert_eq!(found(&folder, "'in/*.bak'"), "in/a.log.bak");
    assert_eq!(found(&folder, "'in/a.log*'"), "in/a.log");
    assert_eq!(found(&folder, "'in/*.tmp'"), "in/events.1700000000.tmp, in/kind=a.tmp/p");
    assert_eq!(found(&folder, "'in/b.log._COPYING_'"), "in/b.log._COPYING_");
    assert_refused(&folder, "load 'in/b.*'", "temporary files");
}

#[test]
fn brackets_are_a_name_where_that_name_exists() {
    let folder = folder_with(&["sales [2024]/a.txt", "sales 2/a.txt", "odd [x/a.txt", "p/1.txt", "p/5.txt"]);
    for path in
        ["sales [2024]/*.txt", "sales [2024]", "sales [2024]*/a.txt", "**/* [2024]/*", "sales [[]2024]/*"]
    {
        assert_eq!(found(&folder, &format!("'{path}'")), "sales [2024]/a.txt", "{path}");
    }
    assert_eq!(found(&folder, "'odd [x/*.txt'"), "odd [x/a.txt");
    assert_eq!(found(&folder, "'p/[0-4].txt'"), "p/1.txt");
    assert_eq!(found(&folder, "'sales [1-3]/*'"), "sales 2/a.txt");

    assert_refused(&folder, "load 'sales [2024]/*.txt' | store 'sales [2024]/b.txt'", "is inside the input");
    folder.run(&["run", "-e", "load 'sales [2024]/*.txt' | store 'sales 2/b.txt'"]).printed();
}

#[test]
fn a_table_with_a_log_is_refused_by_name() {
    for (kind, log) in [
        ("Delta", "_delta_log/00000000000000000000.json"),
        ("Iceberg", "metadata/v2.metadata.json"),
        ("Iceberg", "metadata/00001-5f3c.gz.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
    ] {
        let log = format!("all/t/{log}");
        let folder = folder_with(&["all/t/data/day=1/a.txt", "all/other.txt", &log]);
        for path in ["all/t", "all", "all/t/data/day=1", "all/t/**/*.txt", "a*/*/data/*/a.txt"] {
            assert_refused(&folder, &format!("load '{path}'"), &format!("{kind} table"));
        }
        assert_refused(&folder, "['a'] | store 'all/t' append", &format!("{kind} table"));
        assert_eq!(found(&folder, "'all/*.txt'"), "all/other.txt");
        assert_eq!(found(&folder, "['all/t/data/day=1/a.txt']"), "all/t/data/day=1/a.txt");
        assert_eq!(found(&folder, &format!("'{}'", log.rsplit_once('/').unwrap().0)), log);
    }
    let folder = folder_with(&["in/a.txt", "in/metadata/photos.metadata.json"]);
    assert_eq!(found(&folder, "'in/*.txt'"), "in/a.txt");
}

#[cfg(unix)]
mod links {
    use super::*;

    fn link(folder: &Folder, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, folder.path().join(name)).unwrap();
    }

    #[test]
    fn the_name_with_the_fields_is_kept() {
        let folder = folder_with(&["in/day=1/p", "in/day=2/p", "in/blobs/p"]);
        link(&folder, "in/current", "day=2");
        link(&folder, "in/day=0", "day=2");
        link(&folder, "in/day=3", "blobs");
        link(&folder, "in/a", "day=1/p");
        for path in ["'in'", "'in/*'", "'in/**/p'", "['in/current', 'in/a', 'in/day=*']"] {
            assert_eq!(found(&folder, path), "in/day=1/p, in/day=2/p, in/day=3/p", "{path}");
        }
        assert_eq!(found(&folder, "'in/current'"), "in/current/p");
    }

    #[test]
    fn loops_of_links_end() {
        let names: Vec<_> = (0..14).map(|n| format!("in/{n:02}/f.txt")).collect();
        let folder = folder_with(&names.iter().map(String::as_str).chain(["beside.txt"]).collect::<Vec<_>>());
        link(&folder, "in/up", "..");
        for from in 0..14 {
            link(&folder, &format!("in/{from:02}/up"), "..");
            (0..14).for_each(|to| link(&folder, &format!("in/{from:02}/to{to}"), &format!("../{to:02}")));
        }
        for path in ["'in'", "'in/**/*.txt'", "'in/**/*'", "'in/*/*'"] {
            assert_eq!(found(&folder, path), names.join(", "), "{path}");
        }
    }

    #[test]
    fn hard_links_are_one_file_except_in_different_partitions() {
        let folder = folder_with(&["in/day=1/p", "logs/a.log"]);
        fs::create_dir(folder.path().join("in/day=2")).unwrap();
        for (from, to) in
            [("in/day=1/p", "in/day=2/p"), ("in/day=1/p", "in/latest"), ("logs/a.log", "logs/latest")]
        {
            fs::hard_link(folder.path().join(from), folder.path().join(to)).unwrap();
        }
        assert_eq!(found(&folder, "'in'"), "in/day=1/p, in/day=2/p");
        assert_eq!(found(&folder, "'logs'"), "logs/a.log");
    }

    #[test]
    fn a_table_is_refused_through_a_link() {
        let folder = folder_with(&["t/_delta_log/0.json", "t/day=1/a.txt", "in/b.txt"]);
        link(&folder, "day", "t/day=1");
        link(&folder, "in/a.txt", "../t/day=1/a.txt");
        ["load 'day'", "load 'in'"].iter().for_each(|script| assert_refused(&folder, script, "Delta table"));
    }

    #[test]
    fn the_sandbox_reads_brackets_as_load_does() {
        let folder = folder_with(&["box/a [1]/x.txt", "secret.txt"]);
        let load = || {
            let settings =
                mrflow::session::Settings { sandbox: Some(folder.path().join("box")), ..Default::default() };
            let script =
                format!("load '{}/box/a [1]/*.txt'", folder.path().canonicalize().unwrap().display());
            mrflow::session::Session::new(settings).unwrap().run(&script).map(drop)
        };
        assert_eq!(load(), Ok(()));
        link(&folder, "box/a [1]/y.txt", "../../secret.txt");
        assert!(load().unwrap_err().message.contains("outside the sandbox"));
    }

    #[test]
    fn a_named_pipe_gives_new_rows_to_each_load_in_the_repl() {
        use std::io::{BufRead, BufReader};
        use std::process::{Command, Stdio};

        let parquet = |row: &str| {
            let folder = Folder::new();
            folder.run(&["run", "-e", &format!("['{row}'] | store 'p.parquet'")]).printed();
            fs::read(folder.path().join("p.parquet")).unwrap()
        };
        for name in ["pipe", "pipe.csv", "pipe.parquet"] {
            let file = |rows: &str| match name {
                "pipe" => format!("{rows}\n").into_bytes(),
                "pipe.csv" => format!("line\n{rows}\n").into_bytes(),
                _ => parquet(rows.lines().next().unwrap()),
            };
            let folder = Folder::new();
            let pipe = folder.path().join(name);
            assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
            let mut repl =
                folder.command().arg("repl").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let mut typed = repl.stdin.take().unwrap();
            let mut printed = BufReader::new(repl.stdout.take().unwrap()).lines().map(|line| line.unwrap());
            let many = "zzzzzzz\n".repeat(4 << 20);
            for (entry, rows, answer) in [
                ("load @ | max line", Some("a"), "a"),
                ("load @ | max line", Some("b"), "b"),
                ("| count", None, "1"),
                ("load @ | take 1", Some(&*many), "zzzzzzz"),
                ("let rows = load @\nlet other = 1\nrows", Some("c"), "c"),
                ("rows", Some("d"), "d"),
            ] {
                let (pipe, bytes) = (pipe.clone(), rows.map(file));
                // The writer of many rows fails, since the REPL closes the pipe.
                let writer = std::thread::spawn(move || drop(bytes.map(|bytes| fs::write(pipe, bytes))));
                writeln!(typed, "{}", entry.replace('@', &format!("'{name}'"))).unwrap();
                assert_eq!(printed.next().unwrap(), answer, "{name}: {entry}");
                // These rows are printed before the pipe is closed, so the next writer must wait for a later entry.
                if entry.ends_with("rows") {
                    writeln!(typed, "'ended'").unwrap();
                    assert_eq!(printed.next().unwrap(), "ended", "{name}: {entry}");
                }
                writer.join().unwrap();
            }
            drop(typed);
            assert!(repl.wait().unwrap().success());
        }
    }
}

mod changes {
    use super::*;

    fn lines(word: &str, count: usize) -> String {
        (0..count).map(|n| format!("{word} {n:06}\n")).collect()
    }

    fn location(path: &Path) -> Location {
        let path = Value::text(path.to_str().unwrap());
        Location { path, format: None, options: Vec::new(), span: Span::default() }
    }

    /// Reads all lines, and calls `change` before the split with this number.
    fn read(reader: Arc<InputReader>, moment: usize, change: &dyn Fn()) -> Result<String> {
        let input = reader.input();
        let wanted = vec![true; input.column_count()];
        let files = vec![true; input.files.len()];
        let request = Request {
            wanted,
            files,
            split_size: 10_000,
            pack_files: false,
            number: 0,
            conditions: Vec::new(),
            parts: Vec::new(),
        };
        let mut text = String::new();
        for (number, split) in reader.splits(request).enumerate() {
            if number == moment {
                change();
            }
            split?
                .read(&mut |event| {
                    if let ReadEvent::Rows(batch) = event {
                        text.extend(batch.each_row().map(|row| format!("{}\n", row[0])));
                    }
                    Ok(())
                })
                .or_else(mrflow::error::Stop::into_result)?;
        }
        Ok(text)
    }

    fn open(path: &Path) -> Arc<InputReader> {
        let input = Input::open(&location(path), false, &host()).unwrap();
        InputReader::new(&Arc::new(input), &host()).unwrap()
    }

    fn add_to(path: &Path, text: &str) {
        fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
    }

    #[test]
    fn a_file_that_changes_is_never_read_as_a_mix() {
        let folder = Folder::new();
        let (path, other) = (folder.path().join("in.log"), folder.path().join("other"));
        let write = |path: &Path, count| fs::write(path, lines("new", count)).unwrap();
        let changes: [&dyn Fn(); 8] = [
            &|| write(&path, 5000),
            &|| write(&path, 9000),
            &|| write(&path, 4000),
            &|| write(&path, 0),
            &|| fs::remove_file(&path).unwrap(),
            &|| {
                fs::remove_file(&path).unwrap();
                write(&path, 9000);
            },
            &|| {
                write(&other, 5000);
                fs::rename(&other, &path).unwrap();
            },
            &|| {
                let time = path.metadata().unwrap().modified().unwrap();
                write(&path, 5000);
                // Only Unix records a change that hides its time.
                if cfg!(unix) {
                    fs::File::open(&path).unwrap().set_modified(time).unwrap();
                }
            },
        ];
        for (number, change) in changes.iter().enumerate() {
            for moment in [0, 2] {
                fs::write(&path, lines("old", 5000)).unwrap();
                // The clock of a file system ticks only every few milliseconds.
                std::thread::sleep(std::time::Duration::from_millis(20));
                let error = read(open(&path), moment, change).expect_err(&format!("change {number}"));
                assert!(error.message.contains("changed, replaced or removed during the run"), "{error}");
            }
        }
    }

    #[test]
    fn a_log_that_grows_is_read_as_it_was() {
        let folder = Folder::new();
        (0..200).for_each(|n| folder.write(&format!("in/{n:03}.log"), "early\n"));
        std::thread::sleep(std::time::Duration::from_millis(20));
        let (path, log) = (folder.path().join("in"), folder.path().join("in/now.log"));
        for count in [0, 3, 5000] {
            fs::write(&log, lines("old", count)).unwrap();
            let expected = "early\n".repeat(200) + &lines("old", count);
            assert!(read(open(&path), 200, &|| add_to(&log, "more\nhal")) == Ok(expected), "{count}");
        }
    }

    #[test]
    fn a_later_file_of_many_that_changes_is_noticed() {
        let folder = Folder::new();
        (0..200).for_each(|n| folder.write(&format!("in/{n:03}"), "old\n"));
        for name in ["in/005", "in/199"] {
            let change = || folder.write(name, "a new text\n");
            assert!(read(open(&folder.path().join("in")), 1, &change).unwrap_err().message.contains(name));
        }
    }

    #[test]
    fn a_worker_reads_what_the_coordinator_found() {
        let folder = Folder::new();
        let path = folder.path().join("in.log");
        fs::write(&path, lines("old", 5000)).unwrap();
        let coordinator = open(&path);
        add_to(&path, "more\n");
        let worker = || InputReader::on_worker(coordinator.input(), &host()).unwrap();
        assert!(read(worker(), 1, &|| add_to(&path, "more\n")) == Ok(lines("old", 5000)));

        fs::write(&path, lines("new", 5000)).unwrap();
        assert!(read(worker(), 0, &|| {}).unwrap_err().message.starts_with("a worker cannot read the input"));
    }

    #[cfg(unix)]
    #[test]
    fn many_files_need_few_descriptors() {
        let folder = Folder::new();
        (0..600).for_each(|n| folder.write(&format!("in/{n}/a.csv"), "n\n2\n"));
        for script in ["load 'in' | sum n", "load 'in' as text | count"] {
            let mut shell = std::process::Command::new("sh");
            shell.args([
                "-c",
                r#"ulimit -n 40; exec "$0" run --threads 2 -e "$1""#,
                env!("CARGO_BIN_EXE_mrflow"),
                script,
            ]);
            shell.current_dir(folder.path()).env("MRFLOW_HOME", folder.temporary());
            assert_eq!(common::Run::of(&mut shell).printed(), "1200\n");
        }
    }
}

#[test]
fn a_file_that_lacks_its_folders_field_takes_the_folders_value() {
    for format in ["csv", "jsonl", "parquet"] {
        let folder = Folder::new();
        let script = format!(
            "[{{n: 5}}] | store 'in/day=1/a.{format}'\n[{{day: 2, n: 6}}] | store 'in/day=2/a.{format}'\nload 'in' | sum n by day"
        );
        assert_eq!(folder.run(&["run", "-e", &script]).printed(), "1\t5\n2\t6\n", "{format}");
    }
}

fn host() -> mrflow::formats::Host {
    mrflow::formats::Host::new(Arc::new(mrflow::storage::LocalFileSystem::default()))
}

#[test]
fn the_disk_and_memory_pass_the_same_checks() {
    let folder = Folder::new();
    let root = folder.path().to_str().unwrap().replace('\\', "/");
    check_file_system(Arc::new(mrflow::storage::LocalFileSystem::default()), &root);
    check_file_system(Arc::new(mrflow::storage::MemoryFileSystem::default()), "");
}

/// Finds, reads and stores files in the empty folder `root`. In scripts, `@` stands for that folder.
fn check_file_system(files: Arc<dyn mrflow::storage::FileSystem>, root: &str) {
    let tree = files.tree();
    let path = |name: &str| format!("{root}/{name}");
    let write = |name: &str, text: &str| {
        tree.create_file(Path::new(&path(name))).unwrap().write_all_at(text.as_bytes(), 0).unwrap();
    };
    let list = |name: &str| {
        let mut names: Vec<_> =
            tree.list(Path::new(&path(name))).unwrap().into_iter().map(|(name, _)| name).collect();
        names.sort();
        names
    };
    let find = |pattern: &str| {
        let found = files.find(&path(pattern), mrflow::storage::Folders::Enter).unwrap();
        let mut names: Vec<_> = found.iter().map(|file| file.path.file_name().unwrap().to_owned()).collect();
        names.sort();
        names
    };
    let run = |script: &str| {
        let mut session = mrflow::Session::with_files(mrflow::Settings::default(), files.clone()).unwrap();
        session.run(&script.replace('@', root)).map(drop).map_err(|error| error.to_string())
    };
    let assert_fails = |script: &str, reason: &str| {
        let error = run(script).unwrap_err();
        assert!(error.contains(reason), "{files:?}: {error}");
    };

    for name in ["in", "in/deep"] {
        tree.create_folder(Path::new(&path(name))).unwrap();
    }
    for name in ["in/a.txt", "in/b.log", "in/_SUCCESS", "in/deep/c.txt"] {
        write(name, "line\n");
    }
    assert_eq!(find("in"), ["a.txt", "b.log", "c.txt"]);
    assert_eq!(find("in/**/*.txt"), ["a.txt", "c.txt"]);
    assert_fails(r#"load "@/in/a.text""#, "there is no file or folder");
    assert_fails(r#"load "@/in/*.csv""#, "no file matches");

    // A file that is written to, or removed, is no longer the file that was found.
    let found = files.status(&path("in/b.log")).unwrap();
    let read = || std::io::read_to_string(files.open(&found)?.range(1..4));
    assert_eq!(read().unwrap(), "ine");
    tree.open_for_writing(&found.path).unwrap().write_all_at(b"another line\n", 0).unwrap();
    assert!(read().unwrap_err().to_string().contains("changed, replaced or removed"));
    tree.remove_file(&found.path).unwrap();
    assert!(read().unwrap_err().to_string().contains("changed, replaced or removed"));

    assert_fails(r#"load "@/in" | store "@/in/out""#, "is inside the input");
    assert_fails(r#"["a"] | store "@/in""#, "no record of writing it");
    run(r#"["a"] | store "@/out"; ["b"] | store "@/out"; ["c"] | store "@/out" append"#).unwrap();
    assert_eq!(find("out"), ["part-m-00000", "part-m-00001"]);

    // A run that fails leaves the old output, and no staging folder.
    let before = list("out");
    assert_fails(r#"range(0, 3) | map 1 / n | store "@/out""#, "zero");
    assert_eq!(list("out"), before);
    assert_eq!(list(""), ["in", "out"]);

    write("out/notes.txt", "mine\n");
    assert_fails(r#"["d"] | store "@/out""#, "has changed since");
    run(r#"["d"] | store "@/out" overwrite"#).unwrap();
    assert_eq!(find("out"), ["part-m-00000"]);
}

#[cfg(unix)]
#[test]
fn a_named_pipe_gives_its_rows_under_every_spelling() {
    let folder = common::Folder::new();
    let pipe = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::os::unix::fs::symlink("pipe", folder.path().join("link")).unwrap();
    let writer = std::thread::spawn(move || std::fs::write(pipe, "a\nb\n").unwrap());
    let run = folder.script("load 'pipe' | count overall; load './pipe'; load 'link' | max line", &["-q"]);
    assert_eq!(run.printed(), "2\na\nb\nb\n");
    writer.join().unwrap();
}

#[test]
fn reading_only_some_parts_of_json_changes_no_result_and_no_message() {
    let folder = Folder::new();
    let usual =
        r#"{"user":{"id":1,"tags":["a"],"home":{"city":"Oslo","zip":7}},"items":[{"n":2,"name":"tea"}]}"#;
    let unusual = [
        r#"{"user":{"id":2,"id":3},"items":[]}"#,
        r#"{"user":[{"id":4,"other":5}],"items":{"n":1,"other":2}}"#,
        r#"{"user":{"home":"none"},"items":[[1,{"n":2,"other":3}],null]}"#,
    ];
    for lines in
        unusual.into_iter().flat_map(|line| [format!("{usual}\n{line}\n"), format!("{line}\n{usual}\n")])
    {
        folder.write("in.jsonl", lines);
        for stages in [
            "map id = user.id",
            "map city = user.home.city, id = user.id",
            "where user.id == 1 | map user",
            "set home = user.home | map home, zip = home.zip",
            "explode items as item | sum item.n by id = user.id",
            "try explode items as item | map n = try(item.n), count = len(items)",
        ] {
            let [fast, plain] = [&[][..], &["--no-optimize"]]
                .map(|flags| folder.script(&format!("load 'in.jsonl' | {stages}"), flags));
            assert_eq!((fast.status, &fast.stdout), (plain.status, &plain.stdout), "{stages}");
            if plain.status != Some(0) {
                assert_eq!(fast.complaint(), plain.complaint(), "{stages}");
                assert!(plain.complaint().contains("in.jsonl"), "{plain:?}");
            }
        }
    }
}
