//! The REPL through a pipe and, where there is one, through a real pseudo-terminal.

mod common;

use common::{Folder, Run, is_top_level_script};

fn piped(folder: &Folder, input: &str) -> Run {
    folder.write("typed", input);
    Run::of(folder.command().stdin(std::fs::File::open(folder.path().join("typed")).unwrap()))
}

#[test]
fn a_pipe_gets_all_rows_and_no_prompt() {
    let run = piped(
        &Folder::new(),
        "\u{feff}fn twice(x) =\r\n  x * 2\n# a comment\n\nrange(0, 30)\n| reduce s = twice(sum(n))",
    );
    let rows: String = (0..30).map(|n| format!("{n}\n")).collect();
    assert_eq!((run.printed(), &*run.stderr), (&*format!("{rows}870\n"), ""));
}

#[cfg(target_os = "linux")]
#[test]
fn an_input_that_is_only_described_leaves_no_temporary_copy() {
    let folder = Folder::new();
    folder.script("range(0, 1000) | store 'q.parquet.gz'", &["-q"]).printed();
    let count_copies = "[1] | stream ['sh', '-c', 'ls -l /proc/$PPID/fd | grep -c deleted; true']";
    let run = piped(&folder, &(":schema load 'q.parquet.gz'\n".repeat(5) + count_copies));
    assert_eq!(run.printed().lines().last(), Some("0"));
}

#[test]
fn a_pipe_goes_on_after_an_error_but_not_with_that_pipeline() {
    let folder = Folder::new();
    let run = piped(&folder, "['a']\n| where lin == 'b'\n# then\n| store 'out'\n2 + 2\n:nope\nrange(1,");
    assert_eq!(run.stdout, "a\n4\n");
    for wanted in ["no field `lin`", "skipped a line", "no command `:nope`", "never closed"] {
        assert!(run.complaint().contains(wanted), "{run:?}");
    }
    assert!(folder.files("out").is_empty());
    assert!(
        piped(&folder, "load '-'\n1")
            .complaint()
            .contains("the REPL reads your statements from standard input")
    );
}

#[test]
fn definitions_last_and_can_be_replaced() {
    let input = "let k = 1\nrange(0, 4) | where n > k | sum n\nlet k = 2\n24 * 60\n| map x = sum + 0\n\
                 fn f(x) = 1\nfn f(x) = 2\nlet k = nope\nf(0) + k";
    assert_eq!(piped(&Folder::new(), input).stdout, "5\n1440\n3\n4\n");
}

#[test]
fn a_bar_goes_on_with_a_let_unless_it_uses_it() {
    let input = "let w = ['a b a']\n| split\nlet w = (['a b a'] | split)\nlet v = w\n| distinct\n| count overall\n:undo\n\
                 [{key: 'b'}]\nlet u = v | take 9\n| anti join u on key\n:undo\nv";
    let run = piped(&Folder::new(), input);
    assert_eq!(run.printed(), "b\nb\na\nb\n");
}

#[test]
fn undo_takes_off_one_stage_however_it_was_written() {
    let input = "(range(1, 4) | take 2) # (a) | b\n| where (n > 1) | count\n:undo\n:undo\n:undo";
    let run = piped(&Folder::new(), input);
    assert_eq!(run.stdout, "1\n2\n1\n2\n1\n2\n");
    assert!(run.complaint().contains("no stage left"));
}

#[test]
fn an_error_points_into_the_entry_that_holds_it() {
    let folder = Folder::new();
    folder.write("defs.mr", "# halves\n\nfn half(x) = 1 / x");
    let run = piped(
        &folder,
        "1\n2\nfn inverse(x) = 1 / x\nrange(0, 1) | map y = inverse(n)\n:load defs.mr\nhalf(0)\n['a']\n| map b",
    );
    for wanted in ["[earlier input:1:", "[defs.mr:3:", "[input:2:9]"] {
        assert!(run.complaint().contains(wanted), "{run:?}");
    }
}

#[test]
fn save_writes_a_script_that_gives_the_same() {
    let folder = Folder::new();
    folder.write("in.txt", "b a b\nc b a\n");
    folder.write("mine.mr", "precious");
    let input = "load 'in.txt' | count\nlet words = load 'in.txt'\n| split\nwords | count\n| store 'out'\n:save s.mr\n\
                 let least = 2\n| take 1\n:undo\n| where cuont > 1\n:save mine.mr\n| where count >= least\n:set rows 5\n\
                 | where count >= least\n:save s.mr";
    let run = piped(&folder, input);
    assert!(run.stdout.ends_with("a\t2\nb\t3\n") && run.complaint().contains("already exists"), "{run:?}");
    let files = folder.files(".");
    assert_eq!(files["mine.mr"], "precious");
    assert_eq!(
        files["s.mr"],
        "let words = load 'in.txt'\n  | split\nwords | count\n  | store 'out'\nlet least = 2\nwords | count\n  | where count >= least\n"
    );
    assert_eq!(folder.run(&["run", "s.mr"]).printed(), "a\t2\nb\t3\n");
}

/// The REPL cuts pipelines at their shuffles, which must change no row.
#[test]
fn the_examples_give_the_same_as_when_they_are_run() {
    let folder = || Folder::with_copy(common::project("examples"), "examples");
    let names: Vec<_> =
        folder().files("examples").into_keys().filter(|name| is_top_level_script(name)).collect();
    assert!(names.len() > 10);
    for path in names.iter().map(|name| format!("examples/{name}")) {
        let (typed, run) = (folder(), folder());
        assert_eq!(
            piped(&typed, &format!(":load {path}")).printed(),
            run.run(&["run", &path]).printed(),
            "{path}"
        );
        assert_eq!(typed.stored(), run.stored(), "{path}");
    }
}

/// An entry that replaces a file, as a user would in an editor. It prints nothing.
#[cfg(unix)]
fn edit(name: &str, text: &str) -> String {
    format!("[\"{text}\"] | stream ['sh', '-c', 'cat > {name}']")
}

#[cfg(unix)]
#[test]
fn a_changed_library_gives_new_rows() {
    let folder = Folder::new();
    folder.write("lib/outer.mr", "use 'inner.mr'\nfn total(rows) = rows | reduce t = sum(n * factor)");
    folder.write("lib/inner.mr", "let factor = 1");
    let input = [
        "use 'lib/outer.mr' as o",
        "let kept = [1] | stream ['sh', '-c', 'echo ran >> log; echo k']",
        "let three = range(0, 3) | o.total",
        "fn plus(x) = x + three",
        "kept; plus(0); range(0, 4) | o.total",
        // A statement with a value does not replace the last pipeline, so its rows stay in the cache.
        "1 + (['let factor = 10'] | stream ['sh', '-c', 'cat > lib/inner.mr'] | count)",
        "| map t",
        "kept; plus(0)",
    ];
    assert_eq!(piped(&folder, &input.join("\n")).printed(), "k\n3\n6\n1\n60\nk\n30\n");
    assert_eq!(folder.files(".")["log"], "ran\n");
}

#[cfg(unix)]
#[test]
fn a_broken_library_gives_its_error_until_it_is_mended() {
    let folder = Folder::new();
    folder.write("lib.mr", "let x = 1");
    let (broken, without_x, mended) =
        (edit("lib.mr", "let x = ("), edit("lib.mr", "let z = 3"), edit("lib.mr", "let x = 5"));
    let input = format!(
        "let y = 0\nuse 'lib.mr'\nlet y = x\ny\n{broken}\ny\nx\n7\n{without_x}\nz\ny\n{mended}\ny\nz"
    );
    let run = piped(&folder, &input);
    assert_eq!(run.stdout, "1\n7\n3\n5\n");
    assert_eq!(run.complaint().matches("[lib.mr:1:9]").count(), 2, "{run:?}");
    assert_eq!(run.stderr.matches('×').count(), 4, "{run:?}");
}

#[test]
fn a_saved_script_finds_its_libraries() {
    let folder = Folder::new();
    folder.write("lib/one.mr", "let one = 1");
    folder.write("lib/two.mr", "let two = 2");
    folder.write("lib/start.mr", "use 'two.mr' as t");
    folder.write("jobs/keep", "");
    let input = "use 'lib/one.mr'\n:load lib/start.mr\n# Adds.\nfn add(x) = x + t.two\n[add(one)]\n:save jobs/a.mr\n:save a.mr";
    piped(&folder, input).printed();
    assert!(folder.files(".")["a.mr"].starts_with("use 'lib/one.mr'\nuse \"lib"));
    assert!(folder.files(".")["a.mr"].contains("# Adds.\nfn add"));
    for script in ["a.mr", "jobs/a.mr"] {
        assert_eq!(folder.run(&["run", script]).printed(), "3\n");
    }
}

#[test]
fn help_shows_the_comment_of_a_definition() {
    let folder = Folder::new();
    folder.write("lib.mr", "# Not this.\n\n# Keeps large rows.\n# \u{1b}[31m\nfn big(rows, limit) = rows | where n > limit\n# How many.\nparam few = 2");
    let input = "use 'lib.mr' as c\n# Not this.\n\n# Takes two.\nfn two(rows) = rows\n| take 2\n:help two\n:help c.big\n:help c";
    let run = piped(&folder, input);
    insta::assert_snapshot!(run.printed());
    assert!(piped(&folder, "fn double(x) = 2 * x\n:help").printed().contains("Your own names\n  double\n"));
}

#[test]
fn a_bar_goes_on_with_a_stage_of_ones_own_unless_it_calls_it() {
    let input = "range(0, 5)\nfn big(rows) = rows\n| where n > 1\n| take 1\n:undo\n| where n < 4\n| big\n\
                 fn twice(x) = 2 * x\n| sum twice(n)";
    assert_eq!(piped(&Folder::new(), input).printed(), "0\n1\n2\n3\n4\n2\n3\n10\n");
}

#[test]
fn a_stage_of_ones_own_stores_only_when_it_is_entered() {
    let folder = Folder::new();
    let input = "fn keep(rows, path) = rows\n| count by n\n| store path\n\
                 :peek range(0, 1) | keep('no')\n:schema keep(range(0, 1), 'no')\n:trace range(0, 1) | keep('no')\n\
                 let rows = range(7, 9)\n| keep('out')\n| take 1\n:save s.mr";
    assert!(piped(&folder, input).printed().ends_with("\n7\n"));
    assert!(folder.files("no").is_empty() && folder.stored().contains("7\t1\n8\t1\n"));
    assert!(folder.files(".")["s.mr"].ends_with("rows | keep('out')\nrows\n  | take 1\n"));
}

#[test]
fn the_shuffle_in_a_stage_of_ones_own_is_kept_until_it_is_defined_again() {
    let define = |limit| format!("fn few(rows) = rows | count by n | where n < {limit}");
    let input =
        format!("{}\nrange(0, 9) | few\n| map n\n:counters\n{}\nrange(0, 9) | few", define(1), define(2));
    let run = piped(&Folder::new(), &input);
    assert!(
        run.printed().contains("Map input records       0\n") && run.stdout.ends_with("0\t1\n1\t1\n"),
        "{run:?}"
    );
}

#[cfg(unix)]
#[test]
fn nothing_is_kept_after_a_stream_in_a_fn() {
    let folder = Folder::new();
    folder.write("lib.mr", "fn inner(rows) = rows | stream ['sh', '-c', 'echo x >> log; cat log']\nfn outer(rows) = rows | inner");
    let input = "use 'lib.mr' as c\n[1] | c.outer | count\n| take 1\nc.outer([1]) | count\n| take 1";
    assert_eq!(piped(&folder, input).printed(), "1\n2\n3\n4\n");
}

#[test]
fn nothing_is_kept_after_a_random_in_a_fn() {
    let input =
        "fn noise(x) = x + random()\nrange(0, 3) | reduce sum([n].map(noise)[0])\n| take 1\n:counters";
    assert!(piped(&Folder::new(), input).printed().contains("Combine input records   3\n"));
}

#[test]
fn a_join_that_shuffles_is_kept() {
    let input = "range(0, 3) | join (range(0, 9) | count by n) on n\n| take 2\n| take 1\n:counters";
    assert!(piped(&Folder::new(), input).printed().contains("1\nMap input records       0\n"));
}

#[test]
fn commands_describe_the_pipeline() {
    let input = "['to be or not to be'] | split | count\n:schema\n:counters\n:peek\n:plot\n\
                 :plot [{k: '北京', n: -2}, {k: 'x', n: 4.5}]\n:help split\n:set combiner off\n| take 1\n:counters";
    let run = piped(&Folder::new(), input);
    // The size of a shuffle depends on how the engine lays its rows out.
    let lines: Vec<_> = run.printed().lines().filter(|line| !line.contains("shuffle bytes")).collect();
    insta::assert_snapshot!(lines.join("\n"));
    let taught = piped(&Folder::new(), "['a a'] | split | count | store 'out'\n:explain\n:trace");
    assert!(taught.printed().contains("combine") && taught.stdout.contains("(a, 1)"), "{taught:?}");
}

#[test]
fn trace_takes_the_options_of_the_command() {
    let folder = Folder::new();
    let script = "['a b --all', 'a', 'New York'] | split ',' | count";
    let options = ["--reducers", "2", "--key", "New York", "--no-combiner", "--fail-task"];
    let command = folder.run(&[&["trace", "-e", script], &options[..]].concat());
    for entry in [
        format!(":trace --reducers 2 --key 'New York' --no-combiner --fail-task {script}"),
        format!(":trace --reducers=2 {script} --key=\"New York\" --no-combiner --fail-task"),
    ] {
        assert_eq!(piped(&folder, &entry).printed(), command.printed(), "{entry}");
    }
    // An option holds for one entry.
    let run = piped(&folder, &format!("{script}\n:trace --no-combiner --html page.html\n:trace"));
    assert!(run.printed().contains("Combine output records=3"), "{run:?}");
    assert!(folder.files("")["page.html"].contains(script));
    assert!(piped(&folder, ":help trace").printed().contains("--slow-task"));
    assert!(piped(&folder, ":trace --reducer 2 [1]").complaint().contains("'--reducers'"));
    assert!(piped(&folder, ":trace --param n=1 [1]").complaint().contains("param name = value"));
}

#[test]
fn every_keyword_has_help_that_leads_to_more() {
    let taught =
        ["desc", "until", "until stable", "??", "//", "anti join", "left", "MiB", "for", "overwrite"];
    let words =
        mrflow::syntax::RESERVED.iter().chain(&taught).filter(|word| !["true", "false"].contains(word));
    let help_for = |input: String| piped(&Folder::new(), &input).printed().to_owned();
    let help = help_for(words.map(|word| format!(":help {word}\n")).collect());
    let further: Vec<_> = help.split('`').filter(|code| code.starts_with(":help ")).collect();
    assert!(help_for(further.join("\n")).contains("until stable"));
    assert!(help_for(":help values".into()).contains("values.sum()"));
}

#[test]
fn every_stage_and_function_has_help_with_an_example() {
    let functions = mrflow::functions::functions().map(|function| function.name);
    let aggregates = mrflow::functions::aggregates().map(|aggregate| aggregate.name);
    let others = mrflow::syntax::STAGES
        .iter()
        .map(|stage| stage.name)
        .chain(mrflow::plan::FORMS.iter().map(|form| form.name));
    let input: String =
        functions.chain(aggregates).chain(others).map(|name| format!(":help {name}\n'=='\n")).collect();
    assert!(
        piped(&Folder::new(), &input)
            .printed()
            .split_terminator("\n==\n")
            .all(|help| help.contains("\n  > "))
    );
}

#[test]
fn run_can_peek() {
    let folder = Folder::new();
    let run = folder.run(&[
        "run",
        "--peek",
        "-e",
        "range(0, 9) | set odd = n % 2 | count by odd | store 'out'; load 'out'",
    ]);
    assert_eq!(run.printed(), "0\t5\n1\t4\n");
    insta::assert_snapshot!(run.stderr);
}

#[cfg(unix)]
mod terminal {
    use std::fs::File;
    use std::io::{Read, Write};
    use std::os::unix::process::CommandExt;
    use std::process::Child;
    use std::sync::mpsc::{Receiver, channel};
    use std::time::Duration;

    use nix::libc;

    use super::Folder;

    const COLUMNS: u16 = 60;

    /// The program on a pseudo-terminal, and the screen that a person would see.
    struct Terminal {
        child: Child,
        keyboard: File,
        output: Receiver<Vec<u8>>,
        screen: vt100::Parser,
        raw: Vec<u8>,
    }

    impl Terminal {
        fn start(folder: &Folder) -> Self {
            let size = nix::pty::Winsize { ws_row: 500, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
            let ends = nix::pty::openpty(&size, None).unwrap();
            let (mut command, end) = (folder.command(), || ends.slave.try_clone().unwrap());
            command.stdin(end()).stdout(end()).stderr(end()).env("TERM", "xterm").env_remove("NO_COLOR");
            // SAFETY: both calls may be made between fork and exec. They let Ctrl-C reach the program.
            unsafe {
                command.pre_exec(|| {
                    libc::setsid();
                    libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                    Ok(())
                })
            };
            let (keyboard, (sender, output)) = (File::from(ends.master), channel());
            let mut reader = keyboard.try_clone().unwrap();
            std::thread::spawn(move || {
                let mut buffer = [0; 4096];
                while let Ok(count @ 1..) = reader.read(&mut buffer) {
                    let _ = sender.send(buffer[..count].to_vec());
                }
            });
            let screen = vt100::Parser::new(size.ws_row.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0);
            let mut terminal =
                Self { child: command.spawn().unwrap(), keyboard, output, screen, raw: Vec::new() };
            terminal.wait_until(|screen| screen.ends_with("mr>"));
            terminal
        }

        fn text(&self) -> String {
            let lines: Vec<_> =
                self.screen.screen().rows(0, COLUMNS).map(|row| row.trim_end().to_owned()).collect();
            lines.join("\n").trim_end().into()
        }

        #[track_caller]
        fn wait_until(&mut self, is_there: impl Fn(&str) -> bool) {
            while !is_there(&self.text()) {
                let Ok(bytes) = self.output.recv_timeout(Duration::from_secs(60)) else {
                    panic!("the screen stayed at:\n{}", self.text());
                };
                self.screen.process(&bytes);
                self.raw.extend(bytes);
            }
        }

        fn press(&mut self, keys: &str) {
            self.keyboard.write_all(keys.as_bytes()).unwrap();
        }

        /// Gives what the screen gained before the next prompt.
        #[track_caller]
        fn enter(&mut self, keys: &str) -> String {
            self.answer_to(&format!("{keys}\r"))
        }

        #[track_caller]
        fn answer_to(&mut self, keys: &str) -> String {
            let start = self.text().rfind("mr>").unwrap();
            self.press(keys);
            self.wait_until(|screen| screen.len() > start + 3 && screen.ends_with("\nmr>"));
            self.text()[start..].trim_end_matches("mr>").trim_end().into()
        }

        fn map_input(&mut self) -> String {
            self.enter(":counters").lines().nth(1).unwrap().rsplit(' ').next().unwrap().into()
        }
    }

    impl Drop for Terminal {
        fn drop(&mut self) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }

    #[test]
    fn tables_are_aligned_fit_the_screen_and_command_nothing() {
        let folder = Folder::new();
        folder.write("城市.csv", "城市,n,note\n北京,7,\u{1b}]0;title\u{7}\nOslo,1200,\n");
        folder.write("wide.csv", format!("a,b,c,d,e\n{}\n", vec!["长".repeat(40); 5].join(",")));
        let mut terminal = Terminal::start(&folder);
        let views = [
            "load 'wide.csv'",
            ":set view vertical",
            "[{a: null, b: ''}]",
            ":set view table",
            "load 'wide.csv'",
        ];
        let lengths = [":set rows 2", "range(0, 1500)", "range(0, 1e17)"];
        for entry in [&["load '城市.csv'", ":schema"][..], &views, &lengths].concat() {
            terminal.enter(entry);
        }
        terminal.enter("[{a: 1},\r{a: 2}] |\rsum a");
        terminal.enter("\x1b[200~range(0, 4)\n| sum n\x1b[201~");
        terminal.enter("range(0,\r");
        insta::assert_snapshot!(terminal.text().split_once("\n\n").unwrap().1);
        for entry in [
            "load '城市.csv' | map x = note + 1",
            ":plot load '城市.csv' | count by note",
            ":peek load '城市.csv'",
            "load '城市.csv' | store '-' as csv",
        ] {
            assert!(terminal.enter(entry).contains(r"\u{1b}]0;"));
        }
        assert!(!terminal.raw.contains(&7));
        assert!(terminal.enter("[1] | store '-' as parquet").contains("a terminal cannot show it"));
        terminal.press("\x04");
        assert!(terminal.child.wait().unwrap().success());
    }

    #[test]
    fn a_preview_reads_only_the_start_but_a_store_reads_all() {
        let folder = Folder::new();
        let records = "{\"a\": \"some text to make the records longer\"}\n".repeat(120_000);
        folder
            .write("big.jsonl", records + "{\"a\": \"some text to make the records longer\", \"late\": 1}\n");
        let mut terminal = Terminal::start(&folder);
        let preview = terminal.enter("load 'big.jsonl'");
        assert!(preview.contains("more rows follow") && preview.contains("may have more keys"), "{preview}");
        assert!(terminal.map_input().parse::<u32>().unwrap() < 120_000);
        assert!(terminal.enter("| distinct").contains("\n2 rows"));
        terminal.enter("load 'big.jsonl' | take 1 | store 'one.csv'");
        assert!(folder.files(".")["one.csv"].starts_with("a,late\n"));
    }

    #[test]
    fn only_a_changed_input_is_shuffled_again() {
        let folder = Folder::new();
        folder.write("in.txt", "a\nb\na\n");
        let mut terminal = Terminal::start(&folder);
        terminal.enter("load 'in.txt' | count by line");
        assert_eq!(terminal.map_input(), "3");
        terminal.enter("let least = 2");
        assert!(terminal.enter("| where count >= least").ends_with("a          2\n1 row"));
        assert_eq!(terminal.map_input(), "0");
        terminal.enter(":undo");
        assert_eq!(terminal.map_input(), "0");
        folder.write("in.txt", "b\nb\nb\nb\n");
        assert!(terminal.enter("| where count >= least").ends_with("b          4\n1 row"));
        assert_eq!(terminal.map_input(), "4");
    }

    #[test]
    fn tab_completes_without_running_anything() {
        let folder = Folder::new();
        folder.write("data/sales.csv", "Order Date,quantity,城市\n1,2,3\n");
        let mut terminal = Terminal::start(&folder);
        terminal.enter("let limit_rows = 1; fn tripled(x) = 3 * x");
        let cases = [
            ("loa\t\"da\ts\t | wh\tquan\t", "load \"data/sales.csv\" | where quantity"),
            ("load 'data' | map renamed = or\td\t, 城\t", "load 'data' | map renamed = `Order Date`, 城市"),
            ("load 'data' | map quota = 1 | sum quo\t", "load 'data' | map quota = 1 | sum quota"),
            (
                "let x = load 'data' | set y = trip\tlimit_\t",
                "let x = load 'data' | set y = tripled(limit_rows",
            ),
            ("[1] | join (load 'data' | map line_\t", "[1] | join (load 'data' | map line_number"),
            ("[1] | stream ['touch', 'ran'] | map line\t,", "[1] | stream ['touch', 'ran'] | map line,"),
            (":sch\tload 'data' as cs\t", ":schema load 'data' as csv"),
            (":help starts\t", ":help starts_with"),
        ];
        for (keys, line) in cases {
            terminal.press(keys);
            terminal.wait_until(|screen| screen.ends_with(&format!("mr> {line}")));
            terminal.answer_to("\x03");
        }
        terminal.enter("load 'data'");
        assert!(terminal.enter("| sum quan\t").starts_with("mr> | sum quantity\n"));
        assert!(terminal.enter("x").contains("nothing is named") && !folder.path().join("ran").exists());
    }

    #[test]
    fn typing_is_coloured_and_hinted() {
        let mut terminal = Terminal::start(&Folder::new());
        terminal.press("['a'] | top ");
        terminal.wait_until(|screen| screen.ends_with("top N by EXPR [per KEY, …]"));
        let screen = terminal.screen.screen();
        let colour = |column| screen.cell(screen.cursor_position().0, column).unwrap().fgcolor();
        assert_eq!(
            [colour(4), colour(6), colour(12)],
            [vt100::Color::Default, vt100::Color::Idx(2), vt100::Color::Idx(6)]
        );
    }

    #[test]
    fn control_c_ends_the_run_and_not_the_session() {
        let folder = Folder::new();
        let mut terminal = Terminal::start(&folder);
        terminal.enter("let kept = 42");
        terminal.press("range(0, 1e17) | sum n | store 'out'\r");
        terminal.wait_until(|screen| screen.contains("job 1"));
        assert!(terminal.answer_to("\x03").ends_with("cancelled"));
        assert!(terminal.enter("kept").contains("42\n1 row"));
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn entries_are_remembered_privately() {
        use std::os::unix::fs::PermissionsExt;
        let folder = Folder::new();
        let mut first = Terminal::start(&folder);
        for entry in ["6 * 7", "1 + 1", " 'not this one'"] {
            first.enter(entry);
        }
        drop(first);
        let mut second = Terminal::start(&folder);
        assert!(second.enter("\x1b[A").starts_with("mr> 1 + 1\n"));
        assert!(second.enter("\x126 *").contains("42"));
        let file = folder.path().with_file_name("home").join("repl/entries");
        assert_eq!(std::fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
