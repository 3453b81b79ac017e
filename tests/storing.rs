//! `store`: the bytes of each layout and format, what it refuses, and what survives a failed run.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use mrflow::data::{Batch, Column, Number, TextKind, Time, TimeKind, Type, Value};
use mrflow::error::{Result, Span, Stop};
use mrflow::formats::{Format, FormatOption, Host, Location};
use mrflow::formats::{Input, InputReader, ReadEvent, Request};
use mrflow::formats::{Layout, MAX_FOLDERS, Target, write_lines};
use mrflow::syntax::tree::StoreMode;
use mrflow::threads::Threads;

/// The files below a folder and their bytes, but for receipts.
fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for name in names(folder).into_iter().filter(|name| !name.starts_with(".mrflow-v1-")) {
        let path = folder.join(&name);
        if path.is_dir() {
            files
                .extend(contents(&path).into_iter().map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)));
        } else {
            files.insert(name, fs::read(path).unwrap());
        }
    }
    files
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Random rows, through the library.
mod round_trips {
    use super::*;

    type Fields = Vec<(String, Type)>;

    const AWKWARD: [&str; 34] = [
        "a", "Zoë", "北京", "😀", " ", "  ", ",", ";", "|", "\t", "\n", "\r", "\r\n", "\"", "'", "=", "+",
        "-", "@", "#", "sep=", "\\", "0", "7", ".", "e3", "null", "NA", "\u{feff}", "\u{a0}", "/", "%41",
        "{", "true",
    ];

    fn text(random: &mut fastrand::Rng) -> String {
        (0..random.usize(0..4)).map(|_| AWKWARD[random.usize(..AWKWARD.len())]).collect()
    }

    fn any_type(random: &mut fastrand::Rng, depth: u32) -> Type {
        match random.usize(..if depth == 0 { 7 } else { 9 }) {
            0 | 1 => Type::Text,
            2 => Type::Auto,
            3 => Type::Number,
            4 => Type::Float,
            5 => Type::Bool,
            6 => Type::Time,
            7 => Type::list_of(any_type(random, depth - 1)),
            _ => Type::Record(
                (0..random.usize(1..3)).map(|n| (format!("f{n}"), any_type(random, depth - 1))).collect(),
            ),
        }
    }

    /// `size` bounds the digits of numbers and times, so that tables differ in the Parquet types they need.
    fn any_value(random: &mut fastrand::Rng, ty: &Type, size: u32) -> Value {
        match ty {
            _ if random.usize(..6) == 0 => Value::Null,
            Type::Text => Value::text(&text(random)),
            Type::Number => {
                let bound = 10i128.pow(random.u32(1..=size));
                Value::Number(Number::new(random.i128(1 - bound..bound), random.u32(0..=size / 2)).unwrap())
            }
            Type::Float => Value::float((random.f64() - 0.5) * 10f64.powi(random.i32(-30..30))).unwrap(),
            Type::Bool => Value::Bool(random.bool()),
            Type::Time => {
                let reach = if size > 20 { 50_000_000_000 } else { 2_000_000_000 };
                let nanoseconds = if size.is_multiple_of(2) { 0 } else { random.i32(0..1_000_000_000) };
                let whole = i128::from(random.i64(-reach..reach)) * 1_000_000_000;
                Value::Time(Time::new(whole + i128::from(nanoseconds), TimeKind::Instant).unwrap())
            }
            Type::List(item) => Value::list((0..random.usize(..4)).map(|_| any_value(random, item, size))),
            Type::Record(fields) => Value::Record(
                fields.iter().map(|(name, ty)| (name.as_str().into(), any_value(random, ty, size))).collect(),
            ),
            _ => Value::auto(&text(random)),
        }
    }

    fn table(random: &mut fastrand::Rng, depth: u32) -> (Fields, Vec<Vec<Value>>) {
        let width = [1, 1, 2, 3, 5][random.usize(..5)];
        let field = |n| {
            (format!("{}c{n}{}", text(random).replace('\u{feff}', ""), text(random)), any_type(random, depth))
        };
        let fields: Fields = (0..width).map(field).collect();
        let size = random.u32(1..=38);
        let count = random.usize(1..30);
        let rows =
            (0..count).map(|_| fields.iter().map(|(_, ty)| any_value(random, ty, size)).collect()).collect();
        (fields, rows)
    }

    fn named(name: &str) -> Format {
        Format::named(name).unwrap()
    }

    fn location(path: &Path, format: Option<Format>, options: &[(&str, &str)]) -> Location {
        let span = Span::default();
        let setting = |&(name, value): &(&str, &str)| FormatOption {
            name: name.into(),
            value: Value::text(value),
            span,
        };
        Location {
            path: Value::text(path.to_str().unwrap()),
            format,
            options: options.iter().map(setting).collect(),
            span,
        }
    }

    /// Stores rows in batches of `step`. In a partitioned layout the last value of each is its label.
    fn store(
        location: &Location,
        fields: &Fields,
        layout: Layout,
        rows: &[Vec<Value>],
        step: usize,
    ) -> Result<usize> {
        let width = fields.len() + usize::from(layout != Layout::Single);
        let target = Target::new(location, StoreMode::ReplaceOwnOutput, fields.clone(), layout, true)?;
        // A target is plain data, so a copy of it from another process writes the same files.
        let target: Target = postcard::from_bytes(&postcard::to_allocvec(&target).unwrap()).unwrap();
        target.check(&[], &host())?;
        let encoder = target.encoder()?;
        let mut writer = target.begin(&host())?;
        for chunk in rows.chunks(step) {
            let mut batch = Batch::from_rows(width, chunk);
            let labels = batch.columns.split_off(fields.len());
            writer.write(encoder.encode(&batch, &labels)?)?;
        }
        writer.commit()
    }

    fn load(path: &Path, options: &[(&str, &str)]) -> Result<(Vec<String>, Vec<Vec<Value>>)> {
        let input = Arc::new(Input::open(&location(path, None, options), true, &host())?);
        let width = input.fields.len();
        let wanted = (0..input.column_count()).map(|column| column < width).collect();
        let request = Request {
            wanted,
            files: vec![true; input.files.len()],
            split_size: 1 << 16,
            pack_files: true,
            number: 0,
            conditions: Vec::new(),
            parts: Vec::new(),
        };
        let mut rows = Vec::new();
        for split in InputReader::new(&input, &host())?.splits(request) {
            split?
                .read(&mut |event| {
                    match event {
                        ReadEvent::Rows(batch) => {
                            rows.extend((0..batch.row_count).map(|row| batch.row(row)[..width].to_vec()))
                        }
                        ReadEvent::BadRecord(error) | ReadEvent::SuspectRow(_, error) => {
                            return Err(error.into());
                        }
                        ReadEvent::Skipped(_) | ReadEvent::Progress(_) => {}
                    }
                    Ok(())
                })
                .or_else(Stop::into_result)?;
        }
        Ok((input.fields.iter().map(|(name, _)| name.clone()).collect(), rows))
    }

    /// What is left of a value in a format that has no types: its text. CSV has no nesting either.
    fn untyped(value: &Value, nests: bool) -> Value {
        match value {
            Value::Null => Value::Null,
            Value::List(items) if nests => Value::list(items.iter().map(|item| untyped(item, nests))),
            Value::Record(fields) if nests => Value::Record(
                fields.iter().map(|(name, value)| (name.clone(), untyped(value, nests))).collect(),
            ),
            _ => Value::text(&value.to_string()),
        }
    }

    /// Gives how many of the tables were stored rather than refused.
    fn round_trip(format: Format, tables: u64) -> u64 {
        let folder = tempfile::tempdir().unwrap();
        let nests = !format.has_header();
        let mut stored = 0;
        for seed in 0..tables {
            let mut random = fastrand::Rng::with_seed(seed);
            let (fields, mut rows) = table(&mut random, 2);
            rows.truncate(if format.name() == "tsv" { 2 } else { usize::MAX });
            let path = folder.path().join(seed.to_string());
            let options = [("compression", ["none", "none", "gz", "zst"][random.usize(..4)])];
            let looks_null =
                |row: &Vec<Value>| row[0].as_text() == Some("") && row[1..].iter().all(Value::is_null);
            match store(
                &location(&path, Some(format), &options),
                &fields,
                Layout::Single,
                &rows,
                random.usize(1..9),
            ) {
                Err(_) if format.name() == "tsv" => continue,
                Err(_) if format.name() == "csv" && rows.iter().any(looks_null) => continue,
                outcome => stored += outcome.unwrap() as u64,
            }
            // Otherwise `load` asks whether a lone name with a comma in it is really CSV.
            let options = [("separator", "\t")];
            let options = if format.name() == "tsv" { &options[..] } else { &[] };
            let (names, loaded) = load(&path, options).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            let plain = |rows: &[Vec<Value>]| -> Vec<Vec<_>> {
                rows.iter().map(|row| row.iter().map(|value| untyped(value, nests)).collect()).collect()
            };
            assert_eq!(names, fields.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>(), "seed {seed}");
            assert_eq!(loaded.len(), rows.len(), "seed {seed}");
            for (loaded, stored) in plain(&loaded).into_iter().zip(plain(&rows)) {
                assert_eq!(loaded, stored, "seed {seed}");
            }
        }
        stored
    }

    #[test]
    fn csv() {
        assert!((350..500).contains(&round_trip(named("csv"), 500)));
    }

    #[test]
    fn tsv_or_it_is_refused() {
        assert!((100..900).contains(&round_trip(named("tsv"), 1000)));
    }

    #[test]
    fn jsonl() {
        assert_eq!(round_trip(named("jsonl"), 200), 200);
    }

    #[test]
    fn json() {
        assert_eq!(round_trip(named("json"), 200), 200);
    }

    /// Three threads that count how often they are given work.
    #[derive(Default)]
    struct CountingThreads(AtomicUsize);

    impl Threads for CountingThreads {
        fn count(&self) -> usize {
            3
        }

        fn run_on_each(&self, work: &(dyn Fn(usize) + Sync)) {
            self.0.fetch_add(1, Ordering::Relaxed);
            std::thread::scope(|scope| {
                for thread in 0..self.count() {
                    scope.spawn(move || work(thread));
                }
            });
        }

        fn now(&self) -> Duration {
            Duration::ZERO
        }
    }

    #[test]
    fn the_json_key_scan_and_the_parquet_writer_share_their_work_among_the_given_threads() {
        let folder = tempfile::tempdir().unwrap();
        let threads = Arc::new(CountingThreads::default());
        let host = Host { threads: threads.clone(), ..host() };

        let json = folder.path().join("in.jsonl");
        fs::write(&json, "{\"a\":1,\"b\":2}\n").unwrap();
        let fields = Input::open(&location(&json, None, &[]), true, &host).unwrap().fields;
        assert_eq!(threads.0.load(Ordering::Relaxed), 1);

        let parquet = folder.path().join("out.parquet");
        let rows = vec![vec![Value::auto("1"), Value::auto("2")]];
        let target = Target::new(
            &location(&parquet, None, &[]),
            StoreMode::ReplaceOwnOutput,
            fields,
            Layout::Single,
            true,
        )
        .unwrap();
        let mut writer = target.begin(&host).unwrap();
        writer.write(target.encoder().unwrap().encode(&Batch::from_rows(2, &rows), &[]).unwrap()).unwrap();
        writer.commit().unwrap();
        assert_eq!(threads.0.load(Ordering::Relaxed), 2);
        assert_eq!(load(&parquet, &[]).unwrap().1, rows);
    }

    #[test]
    fn compressed_parquet_is_decompressed_only_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.parquet.gz");
        let fields = vec![("n".into(), Type::Number)];
        store(&location(&path, None, &[]), &fields, Layout::Single, &[vec![Value::integer(7)]], 1).unwrap();
        let first_host = host();
        let input = Arc::new(Input::open(&location(&path, None, &[]), false, &first_host).unwrap());
        // Only the copy that was made for the footer is left.
        fs::remove_file(&path).unwrap();
        let can_read = |host: &Host| {
            let wanted = vec![true; input.column_count()];
            let request = Request {
                wanted,
                files: vec![true],
                split_size: u64::MAX,
                pack_files: true,
                number: 0,
                conditions: Vec::new(),
                parts: Vec::new(),
            };
            InputReader::new(&input, host)
                .unwrap()
                .splits(request)
                .all(|split| split.unwrap().read(&mut |_| Ok(())).is_ok())
        };
        assert!(!can_read(&host()));
        assert!(can_read(&first_host));
    }

    #[test]
    fn parquet() {
        assert_eq!(round_trip(named("parquet"), 300), 300);
    }

    #[test]
    fn parquet_keeps_types_and_what_an_auto_holds() {
        let folder = tempfile::tempdir().unwrap();
        let types =
            [Type::Number, Type::Float, Type::Text, Type::Auto, Type::Auto, Type::list_of(Type::Number)];
        let fields: Fields = types.into_iter().enumerate().map(|(n, ty)| (format!("c{n}"), ty)).collect();
        let number = |text| Value::Number(Number::parse(text).unwrap());
        let nested =
            Value::Record([("a".into(), Value::list([Value::Bool(true), Value::auto("1.50")]))].into());
        let row = |amount, mixed| {
            let numbers = Value::list([number(amount), Value::Null]);
            vec![number(amount), Value::Float(0.1), Value::text("007"), Value::auto("007"), mixed, numbers]
        };
        let rows = [
            row("12345678901234567890", nested),
            row("-0.000000000000000001", Value::Text("x".into(), TextKind::Quoted)),
        ];
        let path = folder.path().join("out");
        store(&location(&path, Some(named("parquet")), &[]), &fields, Layout::Single, &rows, 1).unwrap();
        assert_eq!(Input::open(&location(&path, None, &[]), false, &host()).unwrap().fields, fields);
        assert_eq!(load(&path, &[]).unwrap().1, rows);
    }

    #[test]
    fn batch_sizes_change_no_byte() {
        let folder = tempfile::tempdir().unwrap();
        let fields = vec![("word".into(), Type::Text), ("n".into(), Type::Number)];
        let row = |n: i64| {
            vec![
                Value::text(&format!("w{}", n % 977)),
                Value::integer(n * n - 50),
                Value::integer(n % 100 % 70 / 2),
            ]
        };
        let rows: Vec<_> = (0..20_000).map(row).collect();
        for format in Format::all() {
            let stored = |step: usize| {
                let path = folder.path().join(format!("{}-{step}", format.name()));
                assert_eq!(
                    store(&location(&path, Some(format), &[]), &fields, Layout::Parts(80), &rows, step),
                    Ok(80)
                );
                contents(&path)
            };
            assert!(stored(333) == stored(20_000), "{format:?}");
        }
    }

    #[test]
    fn large_and_small_compressed_pieces_stay_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let fields = vec![("n".into(), Type::Number)];
        // Part 0 gets large pieces and then a small one, and the parts past the open ones get small ones.
        let part = |n: i64| if n % 3 > 0 { 0 } else { n % 200 };
        let rows: Vec<_> = (0..30_100).map(|n| vec![Value::integer(n), Value::integer(part(n))]).collect();
        let mut expected: Vec<_> = (0..30_100).collect();
        expected.sort_by_key(|&n| part(n));
        for (format, compression) in [(named("json"), "gz"), (named("csv"), "zst"), (named("jsonl"), "none")]
        {
            let path = folder.path().join(compression);
            let location = location(&path, Some(format), &[("compression", compression)]);
            store(&location, &fields, Layout::Parts(210), &rows, 10_000).unwrap();
            let loaded: Vec<_> =
                load(&path, &[]).unwrap().1.iter().map(|row| row[0].as_whole().unwrap()).collect();
            assert!(loaded == expected, "{format:?}");
        }
    }

    #[test]
    fn every_key_gets_a_folder_of_its_own_inside_the_output() {
        let folder = tempfile::tempdir().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let keys =
            ["..", "../x", "a/b", "a\\b", "", "__EMPTY__", "__HIVE_DEFAULT_PARTITION__", "C:*?", "x.", "x "];
        let keys = keys.map(String::from).into_iter().chain((0..200).map(|_| text(&mut random)));
        let keys = keys.map(|key| Value::text(&key)).chain([Value::Null]);
        let rows: Vec<_> =
            keys.enumerate().map(|(n, key)| vec![Value::text(&format!("{n:03}")), key]).collect();
        let (path, fields) = (folder.path().join("out"), vec![("n".into(), Type::Text)]);
        let layout = Layout::Folders(vec!["_a/b".into()]);
        store(&location(&path, Some(named("csv")), &[]), &fields, layout, &rows, 16).unwrap();
        assert_eq!(names(folder.path()), ["out"]);
        assert!(path.join("%5Fa%2Fb=..%2Fx/part-r-00000.csv").is_file());
        let (names, mut loaded) = load(&path, &[]).unwrap();
        loaded.sort();
        assert_eq!((names, loaded), (vec!["n".into(), "_a/b".into()], rows));
    }

    #[test]
    fn too_many_folders_or_too_long_a_key_leave_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let refusal = |rows: &[Vec<Value>]| {
            let (location, layout) =
                (location(&folder.path().join("a/b/out"), None, &[]), Layout::Folders(vec!["k".into()]));
            let error = store(&location, &Vec::new(), layout, rows, 4096).unwrap_err();
            assert!(names(folder.path()).is_empty());
            error.to_string()
        };
        let many: Vec<_> = (0..=MAX_FOLDERS as i64).map(|n| vec![Value::integer(n)]).collect();
        assert!(refusal(&many).contains("more than 100000 folders"));
        assert!(refusal(&[vec![Value::text(&"/".repeat(90))]]).contains("too long to name a folder"));
    }

    #[test]
    fn lines_before_a_line_break_are_kept() {
        let column = Column::from_values(["a", "b\tc", "d\re", "f"].map(Value::text));
        let mut output = b"earlier\n".to_vec();
        let error = write_lines(&mut output, &Batch::new(vec![column, Column::NULL], 4)).unwrap_err();
        assert_eq!(output, b"earlier\na\t\nb\tc\t\n");
        assert!(error.message.contains(r#""d\re" has a line break"#));
    }
}

/// Scripts, through the binary.
mod scripts {
    use super::*;

    /// A working directory, inside a home folder of its own.
    struct Desk {
        home: tempfile::TempDir,
        folder: PathBuf,
    }

    impl Desk {
        fn new() -> Self {
            let home = tempfile::tempdir().unwrap();
            let folder = home.path().join("work");
            fs::create_dir(&folder).unwrap();
            Self { home, folder }
        }

        fn prepare(&self, mut command: Command, script: &str) -> Command {
            command.args(["run", "-e", script]).current_dir(&self.folder);
            command.env("MRFLOW_HOME", self.home.path().join("state")).env("HOME", self.home.path());
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            command
        }

        fn start(&self, script: &str) -> Child {
            self.prepare(Command::new(env!("CARGO_BIN_EXE_mrflow")), script).spawn().unwrap()
        }

        /// Starts a run that stores its standard input, and returns while that is half written.
        fn start_storing(&self, store: &str, line: &str) -> Child {
            let earlier = self.leftovers();
            let mut child = self.start(&format!("load \"-\" | store {store}"));
            let deadline = Instant::now() + Duration::from_secs(60);
            while self.leftovers().iter().all(|name| earlier.contains(name) || name == ".mrflow-lock") {
                assert!(Instant::now() < deadline, "the run never began to write");
                child.stdin.as_mut().unwrap().write_all(line.repeat(1 << 14).as_bytes()).unwrap();
                std::thread::sleep(Duration::from_millis(5));
            }
            child
        }

        fn run(&self, script: &str) -> String {
            finish(self.start(script)).unwrap_or_else(|error| panic!("{script}: {error}"))
        }

        #[track_caller]
        fn refuses(&self, script: &str, reason: &str) {
            let before = contents(&self.folder);
            let error = finish(self.start(script)).expect_err(script);
            assert!(error.contains(reason), "{script}: {error}");
            assert_eq!(contents(&self.folder), before, "{script}");
            assert!(self.leftovers().is_empty());
        }

        fn write(&self, name: &str, text: &str) {
            let path = self.folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }

        fn read(&self, name: &str) -> String {
            fs::read_to_string(self.folder.join(name)).unwrap()
        }

        fn files(&self, name: &str) -> Vec<String> {
            contents(&self.folder.join(name)).into_keys().collect()
        }

        fn leftovers(&self) -> Vec<String> {
            names(&self.folder).into_iter().filter(|name| name.starts_with('.')).collect()
        }
    }

    /// What a run printed, or its error on one line.
    fn finish(child: Child) -> Result<String, String> {
        let output = child.wait_with_output().unwrap();
        if output.status.success() {
            return Ok(String::from_utf8(output.stdout).unwrap());
        }
        let error = String::from_utf8_lossy(&output.stderr).replace(['│', '×'], "");
        Err(error.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// The number of threads in a process that has run a script.
    #[cfg(target_os = "linux")]
    fn threads_after(script: &str, threads: &str) -> usize {
        let desk = Desk::new();
        desk.write("in.jsonl", "{\"a\":1,\"b\":2}\n");
        // The last statement keeps the process alive until its input is closed.
        let script = format!("{script}; range(0, 1) | store 'done.txt'; load '-' as text");
        let mut command = desk.prepare(Command::new(env!("CARGO_BIN_EXE_mrflow")), &script);
        let mut child = command.args(["--threads", threads]).spawn().unwrap();
        // The first bytes of the input are looked at before any statement runs.
        child.stdin.as_mut().unwrap().write_all("line\n".repeat(1000).as_bytes()).unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        while !desk.folder.join("done.txt").exists() {
            assert!(Instant::now() < deadline, "the run never came to its last statement");
            std::thread::sleep(Duration::from_millis(5));
        }
        let count = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count();
        finish(child).unwrap();
        count
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn json_and_parquet_start_no_threads_of_their_own() {
        let script = "load 'in.jsonl' | store 'out.parquet'";
        let for_plain_text = threads_after("range(0, 1) | store 'out.txt'", "1");
        assert_eq!(threads_after(script, "1"), for_plain_text);
        assert_eq!(threads_after(script, "3"), for_plain_text + 3);
    }

    #[test]
    fn a_folder_has_hadoops_layout() {
        let desk = Desk::new();
        desk.run(r#"["b a b"] | split | count | partition by key % 3 | store "out""#);
        assert_eq!(desk.files("out"), ["_SUCCESS", "part-r-00000", "part-r-00001", "part-r-00002"]);
        assert_eq!(
            [0, 1, 2].map(|part| desk.read(&format!("out/part-r-0000{part}"))),
            ["b\t2\n", "", "a\t1\n"]
        );
        desk.run(r#"[{a: 1}] | where a > 1 | store "out" as csv"#);
        assert_eq!(desk.files("out"), ["_SUCCESS", "part-m-00000.csv"]);
        assert_eq!(desk.read("out/part-m-00000.csv"), "a\n");
    }

    #[test]
    fn each_format_has_its_bytes() {
        let desk = Desk::new();
        for (store, expected) in [
            (r#""o.txt""#, "=a b\t-1.5\t[1]\nx;\"y\t\t[]\n"),
            (r#""o.tsv" as text with separator = "::", null = "?""#, "=a b::-1.5::[1]\nx;\"y::?::[]\n"),
            (r#""o.tsv""#, "s\tn\tl\n'=a b\t-1.5\t[1]\nx;\"y\t\t[]\n"),
            (r#""o.csv""#, "s,n,l\n'=a b,-1.5,[1]\n\"x;\"\"y\",,[]\n"),
            (
                r#""o.csv" with header = false, escape_formulas = false, bom = true"#,
                "\u{feff}=a b,-1.5,[1]\n\"x;\"\"y\",,[]\n",
            ),
            (
                r#""o.jsonl""#,
                "{\"s\":\"=a b\",\"n\":-1.5,\"l\":[1]}\n{\"s\":\"x;\\\"y\",\"n\":null,\"l\":[]}\n",
            ),
            (
                r#""o.json""#,
                "[\n{\"s\":\"=a b\",\"n\":-1.5,\"l\":[1]},\n{\"s\":\"x;\\\"y\",\"n\":null,\"l\":[]}\n]\n",
            ),
        ] {
            desk.run(&format!(
                r#"[{{s: "=a b", n: -1.5, l: [1]}}, {{s: 'x;"y', n: null, l: []}}] | store {store}"#
            ));
            assert_eq!(desk.read(store.split('"').nth(1).unwrap()), expected, "{store}");
        }
    }

    #[test]
    fn compressed_files_open_even_when_empty() {
        let desk = Desk::new();
        for (source, expected) in [("range(1, 3)", "1\n2\n"), ("range(1, 1)", "")] {
            desk.run(&format!(r#"{source} | store "o.txt.gz"; {source} | store "o.txt.zst""#));
            let open = |name| fs::File::open(desk.folder.join(name)).unwrap();
            let mut text = String::new();
            flate2::read::MultiGzDecoder::new(open("o.txt.gz")).read_to_string(&mut text).unwrap();
            assert_eq!(text, expected);
            assert_eq!(zstd::decode_all(open("o.txt.zst")).unwrap(), expected.as_bytes());
        }
        assert_eq!(desk.run(r#"range(1, 3) | store "o.parquet.gz"; load "o.parquet.gz""#), "1\n2\n");
    }

    #[test]
    fn json_values_pass_through_parquet() {
        let desk = Desk::new();
        let records =
            "{\"flag\":true,\"mixed\":false,\"id\":\"007\"}\n{\"flag\":null,\"mixed\":\"no\",\"id\":1.50}\n";
        desk.write("in.jsonl", records);
        desk.run(r#"load "in.jsonl" | store "o.parquet"; load "o.parquet" | store "o.jsonl""#);
        assert_eq!(desk.read("o.jsonl"), records);
    }

    #[test]
    fn empty_text_alone_in_a_row_is_stored_once_null_is_named() {
        let desk = Desk::new();
        desk.run(r#"[{a: "", b: null}] | store "o.csv" with null = "NA""#);
        desk.run(r#"load "o.csv" with null = "NA" | store "o.jsonl""#);
        assert_eq!(desk.read("o.jsonl"), "{\"a\":\"\",\"b\":null}\n");
        desk.run(r#"["a", ""] | store "o.csv" with null = """#);
        assert_eq!(desk.read("o.csv"), "line\na\n\"\"\n");
    }

    #[test]
    fn what_cannot_be_written_is_refused() {
        let desk = Desk::new();
        desk.refuses(r#"["a\nb"] | store "out""#, "store as csv, jsonl, json or parquet");
        desk.refuses(r#"["a\tb"] | store "o.tsv""#, "has a tab");
        desk.refuses(r#"[{a: "", b: 1}] | store "o.tsv""#, "cannot distinguish \"\" from null");
        desk.refuses(r#"[{a: "", b: null}] | store "o.csv""#, "from a row of nulls");
        desk.refuses(r#"["a", ""] | store "o.csv" with null = "NA""#, "from a row of nulls");
        desk.refuses(r#"["a"] | store "o.csv" with seperator = ";""#, "did you mean `separator`?");
        desk.refuses(r#"["a"] | store "o.csv" with separator = ".""#, "cannot separate CSV cells");
        desk.refuses(r#"["a"] | store "o.csv" with compression = "gz""#, "does not match its compression");
        desk.refuses(r#"["a"] | store "o.xls""#, "cannot write .xls files");
        desk.refuses(r#"range(1, 3) | partition by n % 2 | store "o.csv""#, "cannot be partitioned");
        desk.refuses(r#"range(1, 3) | partition by n % 100001 | store "out""#, "100000");
    }

    #[test]
    fn only_its_own_unchanged_output_is_replaced() {
        let desk = Desk::new();
        for (path, file) in [("out", "out/part-m-00000"), ("o.txt", "o.txt")] {
            let store = |line: &str| format!(r#"["{line}"] | store "{path}""#);
            desk.write(file, "mine\n");
            desk.refuses(&store("1"), "no record of writing it");
            desk.run(&(store("2") + " overwrite"));
            desk.run(&store("3"));
            assert_eq!(desk.read(file), "3\n");
            desk.write(file, "4\n");
            desk.refuses(&store("5"), "has changed since");
        }
        desk.run(r#"["a"] | store "out" overwrite"#);
        desk.write("out/.DS_Store", "a file manager looked");
        desk.run(r#"["a"] | store "out""#);
        desk.write("out/notes.md", "mine");
        desk.refuses(r#"["a"] | store "out""#, "has changed since");
        desk.run(r#"["a"] | store "o.txt/" overwrite"#);
        desk.run(r#"["b"] | store "o.txt""#);
        assert_eq!(desk.read("o.txt"), "b\n");
    }

    #[test]
    fn inputs_and_the_users_folders_are_never_replaced() {
        let desk = Desk::new();
        desk.write("in/a.txt", "a\n");
        for (from, to) in [
            ("in", "in"),
            ("in", "in/a.txt"),
            ("in", "in/../in"),
            ("in", "in/new/out"),
            ("in", "nowhere/../in/out"),
            ("in/a.txt", "in"),
            ("in/*.txt", "in/b.txt"),
            ("i*", "in/out"),
            ("*/*", "out"),
            ("**/*.txt", "far/away/b.txt"),
        ] {
            desk.refuses(&format!(r#"load "{from}" | store "{to}" overwrite"#), "the input");
        }
        desk.run(r#"load "in/*.txt" | store "in/b.csv"; load "in/a.txt" | store "in/out""#);
        for path in [".", "..", "in/.."] {
            desk.refuses(
                &format!(r#"["a"] | store "{path}" overwrite"#),
                "would erase the working directory",
            );
        }
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_are_respected() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let desk = Desk::new();
        desk.write("in/a.txt", "a\n");
        desk.write("holder/b.txt", "b\n");
        symlink("in", desk.folder.join("link")).unwrap();
        symlink("../in", desk.folder.join("holder/link")).unwrap();
        fs::hard_link(desk.folder.join("in/a.txt"), desk.folder.join("twin.txt")).unwrap();
        for (from, to) in [
            ("in", "link/out"),
            ("link", "in"),
            ("in", "twin.txt"),
            ("holder/link", "holder"),
            ("holder", "in/out"),
        ] {
            desk.refuses(&format!(r#"load "{from}" | store "{to}" overwrite"#), "the input");
        }

        fs::set_permissions(desk.folder.join("in"), PermissionsExt::from_mode(0o750)).unwrap();
        desk.run(r#"["c"] | store "link" overwrite"#);
        assert_eq!(desk.read("in/part-m-00000"), "c\n");
        assert_eq!(desk.folder.join("in").metadata().unwrap().permissions().mode() & 0o777, 0o750);

        let mut command =
            desk.prepare(Command::new(env!("CARGO_BIN_EXE_mrflow")), r#"["a"] | store "in" overwrite"#);
        let error = finish(command.env("HOME", desk.folder.join("in")).spawn().unwrap()).unwrap_err();
        assert!(error.contains("would erase your home folder"), "{error}");
    }

    #[test]
    fn a_killed_run_leaves_the_old_output_and_the_next_clears_up() {
        let desk = Desk::new();
        for (path, file) in [(r#""out""#, "out/part-m-00000"), (r#""o.txt""#, "o.txt")] {
            desk.run(&format!(r#"["old"] | store {path}"#));
            let mut child = desk.start_storing(path, "half\n");
            child.kill().unwrap();
            child.wait().unwrap();
            assert_eq!(desk.read(file), "old\n");
            assert!(!desk.leftovers().is_empty());
            desk.run(&format!(r#"["new"] | store {path}"#));
            assert_eq!((desk.read(file), desk.leftovers()), ("new\n".into(), vec![]));
        }
    }

    #[cfg(unix)]
    #[test]
    fn ctrl_c_leaves_the_old_output_and_nothing_else() {
        let desk = Desk::new();
        desk.run(r#"["old"] | store "out""#);
        let mut child = desk.start_storing(r#""out""#, "half\n");
        assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
        // The input never ends, so only the signal can end the run.
        let mut input = child.stdin.take().unwrap();
        while input.write_all("more\n".repeat(1 << 14).as_bytes()).is_ok() {}
        finish(child).unwrap_err();
        assert_eq!((desk.read("out/part-m-00000"), desk.leftovers()), ("old\n".into(), vec![]));
    }

    #[cfg(unix)]
    #[test]
    fn a_full_disk_leaves_the_old_output_and_nothing_else() {
        let desk = Desk::new();
        for path in ["out", "o.csv.gz", "o.parquet"] {
            desk.run(&format!(r#"range(1, 3) | store "{path}""#));
            let before = contents(&desk.folder);
            // With the signal ignored, a write past the size limit fails as one to a full disk does.
            let mut shell = Command::new("sh");
            shell.args(["-c", r#"trap "" XFSZ; ulimit -f 64; exec "$0" "$@""#, env!("CARGO_BIN_EXE_mrflow")]);
            let script = format!(r#"range(1, 200000) | store "{path}""#);
            let error = finish(desk.prepare(shell, &script).spawn().unwrap()).unwrap_err();
            assert!(error.contains("cannot write") && error.contains("free some disk space"), "{error}");
            assert_eq!((contents(&desk.folder), desk.leftovers()), (before, vec![]));
        }
    }

    #[test]
    fn of_two_runs_at_once_the_later_commit_wins_whole() {
        let desk = Desk::new();
        let slow = desk.start_storing(r#""out""#, "slow\n");
        desk.run(r#"range(0, 4) | partition by n % 4 | store "out""#);
        assert_eq!(desk.files("out").len(), 5);
        finish(slow).unwrap();
        assert_eq!(desk.files("out"), ["_SUCCESS", "part-m-00000"]);
        assert!(desk.read("out/part-m-00000").starts_with("slow\n"));

        for path in ["out", "o.txt"] {
            let start = |run| desk.start(&format!(r#"range(0, 1000) | map run = {run} | store "{path}""#));
            for child in (0..8).map(start).collect::<Vec<_>>() {
                finish(child).unwrap();
            }
            assert_eq!(desk.run(&format!(r#"load "{path}" | count by line | map count"#)), "1000\n");
            assert!(desk.leftovers().is_empty());
        }
    }

    #[test]
    fn a_file_that_appears_during_the_run_is_kept() {
        let desk = Desk::new();
        let child = desk.start_storing(r#""o.txt""#, "new\n");
        desk.write("o.txt", "mine\n");
        assert!(finish(child).unwrap_err().contains("already exists"));
        assert_eq!((desk.read("o.txt"), desk.leftovers()), ("mine\n".into(), vec![]));
    }
}

fn host() -> Host {
    Host::new(Arc::new(mrflow::storage::LocalFileSystem::default()))
}
