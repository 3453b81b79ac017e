//! `--cluster` gives what a local run gives.
//!
//! The tests in `stand_in` need only Python: they use tests/stand_in/ in place of Spark. Those in `spark` need
//! a real master and two workers, which `tests/servers/run` starts.
#![cfg(unix)]

mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use common::{Folder, Run, files_below, is_top_level_script, one_line, project};

/// Makes even a few rows fill several splits, blocks and ranges, and shuffles all but the smallest join.
const CRAMPED: &[&str] = &["--split-size", "20", "--task-memory", "1k"];

/// Rows that come before an error are printed, but how many depends on the tasks. And a busy machine
/// may keep Spark waiting.
fn outcome(folder: &Folder, command: &mut Command) -> (Run, String) {
    let mut run = Run::of(command);
    run.stderr = run.stderr.split_inclusive('\n').filter(|line| !line.starts_with("still waiting")).collect();
    if run.status != Some(0) {
        run.stdout.clear();
    }
    (run, folder.stored())
}

fn with_examples() -> Folder {
    Folder::with_copy(project("examples"), "examples")
}

/// The examples and their flags. An application takes seconds to start, so they share scripts unless their
/// names clash.
fn examples() -> Vec<(String, &'static [&'static str])> {
    let files = files_below(&project("examples")).into_iter();
    let mut examples: Vec<_> =
        files.filter(|(name, _)| is_top_level_script(name)).map(|(_, text)| text).collect();
    examples.sort_by_key(|example| example.matches("\nlet ").count() + example.matches("\nparam ").count());
    let (folder, mut scripts) = (with_examples(), Vec::<String>::new());
    for example in examples {
        let is_sound = |script: &str| folder.run(&["check", "-e", script]).status == Some(0);
        match scripts.iter_mut().find(|script| is_sound(&format!("{script}\n{example}"))) {
            Some(script) => *script += &format!("\n{example}"),
            None => scripts.push(example),
        }
    }
    let flags = |script: &str| if script.contains("param rounds") { &["-p", "rounds=3"][..] } else { &[] };
    scripts.iter().map(|script| (script.clone(), flags(script))).collect()
}

/// Lines of a word and a number. Some words are far more common than others.
fn pairs(lines: usize) -> String {
    let mut random = fastrand::Rng::with_seed(7);
    let line = |_| {
        let commonest = random.usize(1..lines);
        format!("w{} {}\n", random.usize(..commonest) / 8, random.usize(..1000))
    };
    (0..lines).map(line).collect()
}

/// Writes a program for `--task-program` that runs some shell commands, in which `$mrflow` is the real one.
fn task_program(folder: &Folder, commands: &str) -> String {
    let text = format!(
        "#!/bin/sh\nmrflow='{}'\ncd '{}'\n{commands}\n",
        env!("CARGO_BIN_EXE_mrflow"),
        folder.path().display()
    );
    folder.write(".task", text);
    let path = folder.path().join(".task");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path.to_str().unwrap().into()
}

/// Statements whose rows take every way through the cluster. Each reads all of `pairs.txt`, as `take` might not.
const EVERY_WAY: &str = r#"
let pairs = load "pairs.txt" | fields word, n: number
pairs | reduce first(n), last(n), total = sum(n), all = collect(n) by word | partition by word % 3 | store "out/sums"
pairs | sort by n % 3 desc | partition into 2 | store "out/sorted" as csv
pairs | full join (pairs | where n < 500 | top 2 by n per word | map word = concat(word, if n < 50 then "x" else ""), m = n) on word | store "out/joined"
pairs | scan so_far = sum(n) per word | max so_far by last_digit = n % 10
pairs | counter large = count_if(n > 500) | where n > 990 | top 7 by n
load "pairs.txt" | try map share = 1 / (number(split(line, " ")[1]) % 50) | count overall
"#;

mod stand_in {
    use super::*;

    /// A small program is quicker to ship than mrflow itself.
    fn on_cluster(folder: &Folder, script: &str, before_each_task: &str) -> Command {
        let program = task_program(folder, &format!("{before_each_task}\ncd /\nexec \"$mrflow\" task"));
        let mut command = folder.command();
        command.env("SPARK_HOME", project("tests/stand_in"));
        command.args(["run", "-e", script, "--cluster", "local", "--task-program", &program]);
        command
    }

    /// Says how the cluster differs from a local run, if it does.
    fn difference(
        new_folder: impl Fn() -> Folder,
        script: &str,
        flags: &[&str],
        setting: &[&str],
    ) -> Option<String> {
        let (here, there) = (new_folder(), new_folder());
        let local = outcome(&here, here.command().args(["run", "-e", script]).args(flags));
        let cluster = outcome(&there, on_cluster(&there, script, "").args(flags).args(setting));
        assert!(fs::read_dir(there.temporary()).unwrap().next().is_none(), "{script} leaves files");
        (local != cluster)
            .then(|| format!("{script}\nwith {setting:?} gives {cluster:?}\nbut locally {local:?}"))
    }

    #[track_caller]
    fn assert_none(faults: impl Iterator<Item = Option<String>>) {
        let faults: Vec<_> = faults.flatten().collect();
        assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    }

    #[test]
    fn every_script_test_gives_the_local_rows_files_and_messages() {
        let files = files_below(&project("tests/scripts"));
        let files = files.iter().filter(|(name, _)| is_top_level_script(name));
        let scripts = files.flat_map(|(_, text)| text.trim_end().split("\n\n"));
        assert_none(scripts.filter(|script| !script.contains("load \"-\"")).map(|script| {
            let new_folder = || {
                let folder = Folder::with_copy(project("tests/scripts/data"), ".");
                script.contains("faults/").then(|| folder.copy(project("tests/faults"), "faults"));
                folder
            };
            let flags = script.lines().filter_map(|line| line.strip_prefix("# flags: "));
            let flags: Vec<_> = flags.flat_map(str::split_whitespace).collect();
            let setting = if script.contains("range(") { &[] } else { CRAMPED };
            difference(new_folder, script, &flags, setting)
        }));
    }

    #[test]
    fn every_example_gives_the_local_output() {
        assert_none(examples().iter().map(|(script, flags)| difference(with_examples, script, flags, &[])));
    }

    /// The tasks run in another folder, so they could not find the library.
    #[test]
    fn a_library_gives_the_local_rows_and_errors() {
        let new_folder = || Folder::with_copy(project("examples/project"), ".");
        let start = "use 'lib/orders.mr' as shop\n";
        let good = format!("{start}load 'data/orders.csv' | shop.paid | shop.totals(country)");
        let bad = format!("{start}load 'data/orders.csv' | set price = customer | shop.paid | count");
        let flags = ["-p", "shop.smallest=5"];
        assert_none([&good, &bad].into_iter().map(|script| difference(new_folder, script, &flags, CRAMPED)));
        let folder = new_folder();
        assert!(Run::of(&mut on_cluster(&folder, &good, "")).printed().starts_with("Poland\t18\n"));
        let complaint = Run::of(&mut on_cluster(&folder, &bad, "")).complaint();
        assert!(complaint.contains("orders.mr:") && complaint.contains("called from here"), "{complaint}");
    }

    #[test]
    fn rows_that_fill_many_blocks_keep_their_order() {
        let new_folder = || {
            let folder = Folder::new();
            folder.write("pairs.txt", pairs(3000));
            folder
        };
        let settings: [&[&str]; 2] = [
            &["--split-size", "300", "--task-memory", "64k"],
            &["--split-size", "4k", "--task-memory", "1M", "--no-combiner"],
        ];
        new_folder().script(EVERY_WAY, &["-q"]).printed();
        assert_none(settings.iter().map(|setting| difference(new_folder, EVERY_WAY, &[], setting)));
    }

    #[test]
    fn the_history_has_the_skew_and_the_rounds() {
        let folder = Folder::new();
        let script = "range(0, 1000) | repeat 2 as last (last | reduce all = collect(n) by n < 900 | explode all as n | map n)";
        Run::of(on_cluster(&folder, script, "").arg("--no-combiner")).printed();
        let shown = folder.run(&["history", "show", "last"]);
        let words = one_line(shown.printed());
        assert!(words.contains("job 2 1,000 2 900 90% 1.8×"), "{shown:?}");
        let (_, reduce_phase) = words.split_once("job 2 keep (2 rounds) ").unwrap();
        assert_eq!(reduce_phase.split(' ').nth(3), Some("2,000"), "{shown:?}");
    }

    #[test]
    fn a_task_runs_what_the_coordinator_planned() {
        let new_folder = || {
            let folder = Folder::new();
            folder.write("late.jsonl", "{\"a\": 1}\n".repeat(70_000) + "{\"a\": 2, \"b\": 3}\n");
            folder.write("pairs.txt", pairs(2000));
            folder.script("load 'pairs.txt' | store 'pairs.txt.gz'", &["-q"]).printed();
            folder
        };
        let scripts = [
            "load 'late.jsonl' | distinct",
            "let rows = load 'late.jsonl'; rows | sum b; rows | sum a",
            "let rows = range(0, 3) | set x = random(); [1] | set y = random() | cross join rows; rows | set z = random()",
            "range(0, 3) | set x = 1 / 2 | repeat 3 as prev (prev | set x = x + random())",
            "load 'pairs.txt' | fields word, n | max if line_number == 1500 then word else n",
            "load ['pairs.txt', 'pairs.txt.gz'] | where line_number % 700 == 0 | map file, line_number, offset, line",
            "load 'late.jsonl' | count; load 'pairs.txt.gz' | fields word, n | sum 1 / (n - 500)",
            "range(0, 4000000000) | sum 1 / (n - 5)",
            "range(0, 1000000000000000) | where n % 100000 == 0 | take 4",
        ];
        let succeeds = |script: &&str| new_folder().script(script, &["-q"]).status == Some(0);
        assert_eq!(scripts.iter().filter(|script| succeeds(script)).count(), scripts.len() - 3);
        assert_none(
            scripts.iter().map(|script| difference(new_folder, script, &[], &["--split-size", "5k"])),
        );
    }

    #[test]
    fn a_task_neither_reads_the_script_nor_lists_the_input() {
        let folder = Folder::new();
        folder.write("in/a.txt", "a b a\n");
        let script = "load 'in' | split | count # a comment that only the script has";
        let program = task_program(&folder, "echo late >in/b.txt\ntee -a sent | \"$mrflow\" task");
        let mut command = folder.command();
        command.env("SPARK_HOME", project("tests/stand_in"));
        command.args(["run", "-e", script, "--cluster", "local", "--task-program", &program]);
        assert_eq!(Run::of(&mut command).printed(), "a\t2\nb\t1\n");
        let sent = String::from_utf8_lossy(&fs::read(folder.path().join("sent")).unwrap()).into_owned();
        assert!(sent.contains("a.txt") && !sent.contains("a comment"));
    }

    #[test]
    fn only_the_whole_input_decides_whether_try_dropped_every_row() {
        let new_folder = || {
            let folder = Folder::new();
            folder.write("in.txt", "x\n".repeat(200) + "1\n");
            folder
        };
        let scripts = [
            "load 'in.txt' | try map n = number(line) | sum n",
            "load 'in.txt' | try map at = time(line) | count by at",
        ];
        assert_none(scripts.iter().map(|script| difference(new_folder, script, &[], CRAMPED)));
    }

    #[test]
    fn what_cannot_work_is_explained() {
        let folder = Folder::new();
        let complaint = |command: &mut Command| {
            folder.write("in.txt", "a b\n");
            Run::of(command).complaint()
        };
        let script = "load 'in.txt' | split | count | store 'out'";
        let with_task = |commands| on_cluster(&folder, script, commands);
        let check = |complaint: String, wanted: &str| assert!(complaint.contains(wanted), "{complaint}");

        check(complaint(&mut with_task("rm -f in.txt")), "a worker cannot read the input: there is no file");
        check(complaint(&mut with_task("echo c >in.txt")), "in.txt: it was changed, replaced or removed");
        check(complaint(&mut with_task("echo no libc >&2; exit 9")), "a task ended with status 9. no libc");
        let other_version =
            r"printf '\373\377\377\377\377\377\377\377\1\0\0\0\0\0\0\0x' | $mrflow task; exit 1";
        check(
            complaint(&mut with_task(other_version)),
            &format!("runs mrflow {}, not x", env!("CARGO_PKG_VERSION")),
        );
        check(complaint(with_task("").env("SPARK_HOME", "nowhere")), "`--cluster` needs Spark");
        check(
            complaint(with_task("").args(["--", "--deploy-mode=cluster"])),
            "the deploy mode cannot be `cluster`",
        );
        let piped = format!("{script}; load '-' | count");
        check(complaint(&mut on_cluster(&folder, &piped, "")), "workers cannot read standard input");
        assert!(!folder.path().join("out").exists());
    }
}

mod spark {
    use std::path::{Path, PathBuf};
    use std::process::Stdio;
    use std::sync::{Mutex, PoisonError};
    use std::time::{Duration, Instant};

    use super::*;

    /// An application takes all the cluster's cores, and one test takes a worker away.
    static TURN: Mutex<()> = Mutex::new(());

    fn variable(name: &str) -> String {
        std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; use tests/servers/run"))
    }

    fn server_file(name: &str) -> PathBuf {
        Path::new(&variable("MRFLOW_SERVERS")).join(name)
    }

    fn on_cluster(folder: &Folder, script: &str) -> Command {
        let mut command = folder.command();
        command.args(["run", "-e", script, "--cluster", &variable("MRFLOW_TEST_SPARK")]);
        command
    }

    fn wait_until(what: &str, holds: impl Fn() -> bool) {
        let started = Instant::now();
        while !holds() {
            assert!(started.elapsed() < Duration::from_secs(180), "waited in vain until {what}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn signal(name: &str, process: &str) -> bool {
        Command::new("sh").args(["-c", r#"kill "$0" "$1""#, name, process.trim()]).status().unwrap().success()
    }

    fn times_logged(log: &Path, text: &str) -> usize {
        fs::read_to_string(log).unwrap_or_default().matches(text).count()
    }

    #[test]
    #[ignore = "needs Spark"]
    fn the_examples_give_the_local_output() {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        for (script, flags) in examples() {
            let (here, there) = (with_examples(), with_examples());
            let local = outcome(&here, here.command().args(["run", "-e", &script]).args(flags));
            let cluster =
                outcome(&there, on_cluster(&there, &script).args(flags).args(["--split-size", "100"]));
            assert_eq!(cluster.0.printed(), local.0.printed());
            assert_eq!((cluster.0.stderr, cluster.1), (local.0.stderr, local.1));
        }
    }

    #[test]
    #[ignore = "needs Spark"]
    fn a_killed_worker_changes_neither_bytes_nor_counts() {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (here, there) = (Folder::new(), Folder::new());
        [&here, &there].iter().for_each(|folder| folder.write("pairs.txt", pairs(40_000)));
        let local = outcome(&here, here.command().args(["run", "-e", EVERY_WAY, "--counters"]));

        // The first of six map tasks leave their blocks on the workers, and the rest wait for the kill.
        let program = task_program(
            &there,
            r#"
            echo >>started
            while [ "$(wc -l <started)" -gt 4 ] && [ ! -e killed ]; do sleep 0.1; done
            exec "$mrflow" task"#,
        );
        let (log, mut command) = (there.path().join("log"), on_cluster(&there, EVERY_WAY));
        command.args([
            "--counters",
            "--split-size",
            "4k",
            "--task-memory",
            "2M",
            "--spark-log",
            "log",
            "--task-program",
            &program,
        ]);
        let cluster = std::thread::scope(|scope| {
            let running = scope.spawn(|| outcome(&there, &mut command));
            wait_until("both workers are in a task", || {
                times_logged(&there.path().join("started"), "\n") >= 6
            });
            let finished_on = |executor| times_logged(&log, &format!("(executor {executor}) ("));
            let victim = if finished_on(0) > finished_on(1) { "/0 on" } else { "/1 on" };
            let runs_victim = |worker: &&str| {
                let text = fs::read_to_string(server_file(&format!("{worker}.log"))).unwrap();
                let launch = text.lines().rfind(|line| line.contains("Asked to launch executor"));
                launch.is_some_and(|line| line.replace(" for ", " on ").contains(victim))
            };
            let worker = ["worker-1", "worker-2"].into_iter().find(runs_victim).unwrap();
            assert!(signal("-KILL", &fs::read_to_string(server_file(&format!("{worker}.pid"))).unwrap()));
            wait_until("Spark misses the worker", || times_logged(&log, "Lost executor") > 0);
            there.write("killed", "");
            fs::write(server_file(&format!("{worker}.again")), "").unwrap();
            running.join().unwrap()
        });
        assert!(times_logged(&log, ".1 in stage 0.0") > 0, "no task had a second attempt");
        assert_eq!(cluster.0.printed(), local.0.printed());
        assert!(cluster.1 == local.1, "the stored files differ");
        // The others count blocks, and the rows of joins that are shuffled only here.
        let dropped = |run: &Run| run.stderr.split("Map input").next().map(String::from);
        assert!(local.0.stderr.contains("dropped"));
        assert_eq!(dropped(&cluster.0), dropped(&local.0));
        assert_eq!(cluster.0.counter("Map input records"), local.0.counter("Map input records"));
        assert_eq!(cluster.0.counter("large"), local.0.counter("large"));
    }

    #[test]
    #[ignore = "needs Spark"]
    fn the_earliest_data_error_reads_as_it_does_locally() {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = Folder::new();
        folder.write("in.csv", format!("k,n\n{0}b,early\n{0}c,late\n{0}", "a,1\n".repeat(500)));
        folder.script("['old'] | store 'out'", &["-q"]).printed();
        let script = "load 'in.csv' | sum n by k | store 'out'";
        let local = outcome(&folder, folder.command().args(["run", "-e", script]));
        assert!(local.0.complaint().contains("in.csv, line 502") && local.1.contains("old"), "{local:?}");
        assert_eq!(outcome(&folder, on_cluster(&folder, script).args(["--split-size", "100"])), local);
    }

    #[test]
    #[ignore = "needs Spark"]
    fn an_interrupt_ends_the_application_and_its_tasks() {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = Folder::new();
        let program = task_program(&folder, r#"echo $$ >>tasks; exec "$mrflow" task"#);
        let (master, ended) = (server_file("master.log"), "Removing app ");
        let ended_before = times_logged(&master, ended);
        let mut command = on_cluster(&folder, "range(0, 1000000000000000) | sum n | store 'out'");
        command.args(["--task-program", &program, "--", "--name", "to be interrupted"]);
        let run = command.stderr(Stdio::piped()).spawn().unwrap();
        let tasks = folder.path().join("tasks");
        wait_until("a task runs", || times_logged(&tasks, "\n") > 0);
        assert!(signal("-INT", &run.id().to_string()));
        assert_eq!(run.wait_with_output().unwrap().status.code(), Some(130));
        wait_until("the application ends", || times_logged(&master, ended) > ended_before);
        let is_running = |task: &str| {
            let state = Command::new("ps").args(["-o", "stat=", "-p", task]).output().unwrap().stdout;
            state.trim_ascii().first().is_some_and(|&state| state != b'Z')
        };
        wait_until("its tasks end", || !fs::read_to_string(&tasks).unwrap().lines().any(is_running));
        assert_eq!(times_logged(&master, "Registering app to be interrupted"), 1);
        assert!(!folder.path().join("out").exists());
    }

    #[test]
    #[ignore = "needs Spark"]
    fn a_refusal_by_spark_is_one_line() {
        let folder = Folder::new();
        let complaint = folder.script("[1]", &["--cluster", "nonsense"]).complaint();
        assert!(
            complaint.contains("Spark has stopped: Master must") && !complaint.contains("org.apache"),
            "{complaint}"
        );
    }

    #[cfg(feature = "remote")]
    #[test]
    #[ignore = "needs Spark, HDFS and MinIO"]
    fn words_are_counted_from_and_to_hdfs_and_s3() {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = Folder::new();
        folder.write("pairs.txt", pairs(40_000));
        let [hdfs, s3] = ["MRFLOW_TEST_HDFS", "MRFLOW_TEST_S3"].map(|name| variable(name) + "/cluster");
        let local = |script: String| folder.script(&script, &["-q"]).printed().to_owned();
        local(format!("load 'pairs.txt' | store '{hdfs}/in'; load 'pairs.txt' | store '{s3}/in'"));
        let script = format!(
            "load '{hdfs}/in' | split | count | store '{s3}/out'; load '{s3}/in' | split | count | store '{hdfs}/out'"
        );
        Run::of(on_cluster(&folder, &script).args(["--split-size", "64k"])).printed();
        let expected = local("load 'pairs.txt' | split | count".into());
        assert!([hdfs, s3].iter().all(|server| local(format!("load '{server}/out'")) == expected));
    }
}
