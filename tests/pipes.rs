//! Tests of standard input and standard output.

mod common;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Output, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use std::{fs, thread};

use common::{Folder, Run, SETTINGS};

/// No test waits this long unless it fails.
const PATIENCE: Duration = Duration::from_secs(60);

fn start(folder: &Folder, arguments: &[&str]) -> Child {
    let mut command = folder.command();
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Sends the pieces through a pipe, with a short pause after each.
fn feed(folder: &Folder, arguments: &[&str], pieces: &[&[u8]], pause: Duration) -> Output {
    let mut child = start(folder, arguments);
    let mut input = child.stdin.take().unwrap();
    thread::scope(|scope| {
        scope.spawn(move || {
            for piece in pieces {
                let _ = input.write_all(piece);
                thread::sleep(pause);
            }
        });
        child.wait_with_output().unwrap()
    })
}

#[track_caller]
fn piped(folder: &Folder, script: &str, input: impl AsRef<[u8]>) -> String {
    let output = feed(folder, &["run", "-e", script], &[input.as_ref()], Duration::ZERO);
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn printed_bytes_are_those_of_the_file() {
    let folder = Folder::new();
    let rows: String =
        (0..3000).map(|n| format!("{n},\"é, {n}\",{}\n", if n == 2900 { "007" } else { "7" })).collect();
    folder.write("in.csv", format!("n,text,code\n{rows}"));
    for (format, extension) in [
        ("csv", "csv"),
        ("tsv", "tsv"),
        ("jsonl", "jsonl"),
        ("json", "json"),
        ("markdown", "md"),
        ("parquet", "parquet"),
    ] {
        for rows in ["load 'in.csv'", "load 'in.csv' | where n < 0 | map m = n + 1"] {
            folder.script(&format!("{rows} | store 'out.{extension}'"), SETTINGS[0]).printed();
            let stored = fs::read(folder.path().join(format!("out.{extension}"))).unwrap();
            let with_store = format!("{rows} | store '-' as {format}");
            for arguments in
                [&[rows, "--to", format][..], &[&with_store, "--threads", "3", "--split-size", "4k"]]
            {
                let printed = folder.command().args(["run", "-e"]).args(arguments).output().unwrap();
                assert!(printed.stdout == stored && printed.stderr.is_empty(), "{arguments:?}");
            }
        }
    }
    assert_eq!(fs::read_dir(folder.temporary()).unwrap().count(), 0);
}

#[test]
fn compressed_and_binary_output_can_be_piped_back() {
    let folder = Folder::new();
    for (store, load) in [("csv with compression = 'gz'", "as csv"), ("parquet", "")] {
        let script = format!("range(0, 50000) | store '-' as {store}");
        let bytes = folder.command().args(["run", "-e", &script]).output().unwrap().stdout;
        let twice = format!("load '-' {load} | sum n; load '-' {load} | count");
        assert_eq!(piped(&folder, &twice, bytes), "1249975000\n50000\n");
    }
    let shared = folder.script("[1]; [2] | store '-' as parquet", SETTINGS[0]);
    assert!(shared.complaint().contains("cannot share standard output") && shared.stdout == "1\n");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::new();
    let mut child = start(&folder, &["run", "-e", "range(0, 1e17)", "--to", "csv"]);
    let mut first = [0; 4];
    child.stdout.take().unwrap().read_exact(&mut first).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((&first, output.status.code(), &*output.stderr), (b"n\n0\n", Some(0), &b""[..]));
}

/// A run whose input stays open.
struct Conversation {
    child: Child,
    input: ChildStdin,
    lines: Receiver<String>,
}

impl Conversation {
    fn start(folder: &Folder, script: &str, flags: &[&str]) -> Self {
        let mut child = start(folder, &[&["run", "-e", script], flags].concat());
        let (input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let (sender, lines) = channel();
        thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, input, lines }
    }

    #[track_caller]
    fn exchange(&mut self, sent: &str, expected: &str) {
        self.input.write_all(sent.as_bytes()).unwrap();
        for line in expected.lines() {
            assert_eq!(self.lines.recv_timeout(PATIENCE).as_deref(), Ok(line), "after {sent:?}");
        }
    }

    /// Waits for the run to end by itself, and gives its exit status.
    fn end(&mut self) -> Option<i32> {
        assert_eq!(self.lines.recv_timeout(PATIENCE), Err(std::sync::mpsc::RecvTimeoutError::Disconnected));
        self.child.wait().unwrap().code()
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn each_row_comes_out_before_the_next_goes_in() {
    let folder = Folder::new();
    let cases: [(&str, &[(&str, &str)]); 10] = [
        ("load '-' | where line != 'x'", &[("a\n", "a"), ("x\nb", ""), ("c\r\n", "bc")]),
        (
            "load '-' | scan n = count() per line | store '-' as csv",
            &[("a\n", "line,n\na,1"), ("a\n", "a,2")],
        ),
        (
            "load '-' | join [{line: 'a', n: 1}] on line | store '-' as jsonl",
            &[("a\n", r#"{"line":"a","n":1}"#)],
        ),
        ("let rows = load '-'; rows | split", &[("a b\n", "a\nb"), ("c\n", "c")]),
        ("load '-' as csv | store '-' as tsv", &[("k,n\na,1\n", "k\tn\na\t1"), ("\"b\n", ""), ("", "")]),
        ("load '-' as tsv | map n", &[("k\tc\tn\na\tx\t1\nb\tx\t2\n", "1\n2"), ("c\tx\t3\n", "3")]),
        ("load '-' as csv with header = true, all_rows = true", &[("A,B\nTotal,y\n", "Total\ty")]),
        (
            "load '-' as jsonl | map a.b",
            &[("{\"a\":{\"b\":1}}\n", "1"), ("{\"a\":{\"b\":2},\"c\":3}\n", "2")],
        ),
        ("load '-' as jsonl with columns = ['b'] | store '-' as jsonl", &[("{\"a\":1}\n", r#"{"b":null}"#)]),
        (
            "load '-' | fields a, b | store '-' as jsonl with mixed_types = true",
            &[("1 01\n", r#"{"a":1,"b":"01"}"#)],
        ),
    ];
    for (script, exchanges) in cases {
        for threads in ["1", "3"] {
            let mut conversation = Conversation::start(&folder, script, &["--threads", threads]);
            exchanges.iter().for_each(|(sent, expected)| conversation.exchange(sent, expected));
        }
    }
}

#[test]
fn a_run_ends_while_its_pipe_is_still_open() {
    let folder = Folder::new();
    let mut taking = Conversation::start(&folder, "load '-' | take 2", &["--to", "csv", "--threads", "3"]);
    taking.exchange("a\n", "line\na");
    taking.exchange("b\nc\n", "b");
    assert_eq!(taking.end(), Some(0));
    let mut counting = Conversation::start(&folder, "load '-' | take 2 | count", &["--threads", "3"]);
    counting.exchange("a\nb\n", "2");
    assert_eq!(counting.end(), Some(0));
    let mut failing = Conversation::start(&folder, "load '-' | map n = number(line)", &["--threads", "3"]);
    failing.exchange("1\nx\n", "1");
    assert_eq!(failing.end(), Some(1));
}

#[test]
fn the_timing_of_the_bytes_changes_nothing() {
    let cases = [
        ("load 'IN' | set n = line_number, at = offset", "\u{feff}a\r\n\r\né\rlast"),
        ("load 'IN' as csv", "k,n\r\n\"a\r\nb\",1\r\nc,2\r\nTotal,3\r\n"),
        ("load 'IN' as csv", "Sales report\n\nitem;price\ntea;1\ncake;2\n"),
        ("try load 'IN' as csv", "region,city,n\nN,a,1\nN,b,2\nN,,3\nS,c,4\nS,d,5\nS,,9\n"),
        ("load 'IN' as csv with skip = 1", "x\nsep=;\na;b\n1;2\n"),
        ("load 'IN' as jsonl", "{\"a\":1}\n{\"a\":2}\n{\"b\":3}\n"),
        ("load 'IN' as jsonl | map b", "\n{\"a\":1}\n{\"a\":2}\n{\"b\":3}"),
        ("load 'IN' as jsonl | map a.typo", "{\"a\":{\"b\":1}}\n{\"a\":{\"b\":2}}\n"),
        ("load 'IN' as json | scan s = sum(a)", " [{\"a\":1},\n{\"a\":22}, {\"a\":3}]"),
    ];
    thread::scope(|scope| {
        for (seed, (script, text)) in (0..).zip(cases) {
            scope.spawn(move || {
                let folder = Folder::new();
                folder.write("in", text);
                let from_file = folder.script(&script.replace("IN", "in"), SETTINGS[0]);
                let mut random = fastrand::Rng::with_seed(seed);
                // The longer pause is one that mrflow notices.
                for (max_piece, milliseconds) in [(2, 2), (16, 70)] {
                    let pieces: Vec<_> =
                        text.as_bytes().chunks(random.usize(max_piece / 2..max_piece)).collect();
                    let arguments = ["run", "-e", &script.replace("IN", "-")];
                    let output = feed(&folder, &arguments, &pieces, Duration::from_millis(milliseconds));
                    let printed = String::from_utf8(output.stdout).unwrap();
                    assert_eq!(
                        (output.status.code(), &printed),
                        (from_file.status, &from_file.stdout),
                        "{script}"
                    );
                }
            });
        }
    });
}

/// Runs a script on the same bytes in a file and in a pipe. Only the pipe may fail if later rows are the cause.
fn assert_pipe_is_read_as_file(folder: &Folder, script: &str, text: &str, flags: &[&str]) {
    folder.write("in", text);
    let from_file = folder.script(&script.replace("IN", "in"), SETTINGS[0]);
    let script = script.replace("IN", "-");
    let output = feed(folder, &[&["run", "-e", &script], flags].concat(), &[text.as_bytes()], Duration::ZERO);
    let (printed, message) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let context = format!("{script} on {:?}: {message}", &text[..text.len().min(300)]);
    if output.status.success() {
        assert!(from_file.status == Some(0) && from_file.stdout == printed, "{context}");
    } else {
        assert!(from_file.status == Some(1) || message.contains("later rows"), "{context}");
    }
}

#[test]
fn a_plain_start_gives_the_rows_of_a_file_or_an_error() {
    let folder = Folder::new();
    let long_rows: String = (0..40).map(|n| format!("{n},{}\n", "x".repeat(150_000))).collect();
    for text in [
        // Later rows show that the point may group thousands, or that the header is data.
        "a,b\n1.100,1\n3,\"2,5\"\n",
        "u1,u2\n1,1\nu1,x\nu3,x\nu4,x\n",
        // They may also show that the header is not data.
        "u1,u2\n1,u2\n2,bob\n3,cy\n",
        // The first row alone gives the columns other kinds.
        "name\n2024-01-02\nbob\nann\n\nname\n",
        "year,shop,n\n2023,7,1\n2024,ash,2\n2024,elm,4\n2024,Total,7\n",
        "weight,area\nkg,m2\n1,2\n3,4\n",
        "report\n2024\n\nitem,price\ntea,1\ncake,2\n",
        &format!("n,text\n1,a\n{long_rows}"),
    ] {
        assert_pipe_is_read_as_file(&folder, "load 'IN' as csv", text, &[]);
        assert_pipe_is_read_as_file(
            &folder,
            "try load 'IN' as csv",
            text,
            &["--threads", "3", "--split-size", "5"],
        );
    }
    let script = "load 'IN' as csv with header = false, all_rows = true, missing = null";
    assert_pipe_is_read_as_file(&folder, script, "1,2\n3,4,5\n", &[]);
}

#[test]
fn the_check_of_a_plain_start_holds_back_no_row() {
    let folder = Folder::new();
    let mut conversation = Conversation::start(&folder, "load '-' as csv", &["--threads", "3"]);
    conversation.exchange("k,n\na,0\n", "a\t0");
    for n in 1..45 {
        conversation.exchange(&format!("a,{n}.125\n"), &format!("a\t{n}.125"));
    }
}

#[cfg(unix)]
#[test]
fn standard_input_is_the_same_under_its_other_name() {
    let script = "load '-' | count overall; load '/dev/stdin' | count overall";
    assert_eq!(piped(&Folder::new(), script, "a\nb\n"), "2\n2\n");
}

/// Records that take more than the start of a pipe, which is always saved. Only the last has the key `late`.
fn long_records() -> String {
    let padding = "x".repeat(20_000);
    let records: String = (0..500).map(|n| format!("{{\"n\":{n},\"padding\":\"{padding}\"}}\n")).collect();
    records + "{\"n\":500,\"late\":1}\n"
}

#[test]
fn a_large_input_can_be_read_again() {
    let (folder, input) = (Folder::new(), long_records());
    for (script, expected) in [
        ("load '-' | count; load '-' | take 1 | count; load '-' | count", "501\n1\n501\n"),
        ("let a = load '-' as jsonl | map n; a | join a on n | count", "501\n"),
        ("let n = load '-' | count; n; n", "501\n501\n"),
        ("[0] | repeat 2 as prev (load '-' | count | cross join prev | map value = value + count)", "1002\n"),
        ("load '-' | count | store 'n.txt'; load 'n.txt' | union (load '-') | count", "502\n"),
        ("load '-' as jsonl | sum late", "1\n"),
        ("load '-' | pivot count() on len(line) > 100", "1\t500\n"),
        ("load '-' | try parse /(?<a>late)/ else store 'bad.jsonl'; load 'bad.jsonl' | count", "late\n500\n"),
    ] {
        assert_eq!(piped(&folder, script, &input), expected, "{script}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_input_that_is_read_once_is_not_kept() {
    let folder = Folder::new();
    let mut conversation =
        Conversation::start(&folder, "load '-' | where len(line) < 100 | map n = len(line)", &[]);
    conversation.exchange(&long_records().repeat(2), "18\n18");
    let open_files = fs::read_dir(format!("/proc/{}/fd", conversation.child.id())).unwrap();
    let kept: u64 = open_files.filter_map(|file| Some(fs::metadata(file.ok()?.path()).ok()?.len())).sum();
    assert!(kept < 10 << 20, "{kept}");
}

#[test]
fn describe_takes_any_path_as_data() {
    let folder = Folder::new();
    let name = if cfg!(windows) { "a'{b}` ; count #.txt" } else { "a'{b}` | count #.txt" };
    folder.write(name, "title\nFILE;n\nx;1\ny;NA\n");
    let described = folder.run(&["describe", name, "--as", "csv", "--with", "skip = 1", "--to", "csv"]);
    let script = "load '-' as csv with skip = 1 | describe";
    let input = || fs::File::open(folder.path().join(name)).unwrap();
    let by_script = Run::of(folder.command().args(["run", "-e", script, "--to", "csv"]).stdin(input()));
    assert!(described.printed().starts_with("field,type,") && described.stdout.lines().count() == 3);
    assert_eq!(described, by_script);
    let from_pipe = Run::of(folder.command().args(["describe", "-"]).stdin(input()));
    assert!(from_pipe.printed().starts_with("field  type"));
    assert!(folder.run(&["describe", "absent.csv"]).complaint().contains("absent.csv"));
}

#[test]
fn describe_prints_a_table_of_any_text() {
    let folder = Folder::new();
    folder.write("in.csv", "n,note\n1,\"two\nlines\"\n");
    let described = folder.run(&["describe", "in.csv"]);
    assert!(described.printed().starts_with("field") && described.stdout.contains(r"two\nlines"));
}
