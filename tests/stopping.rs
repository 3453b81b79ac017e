//! A signal ends a run cleanly whatever it is doing, and no child outlives mrflow.
//!
//! Each run here would never end by itself. So the tests check that it ends, and not how quickly.
#![cfg(unix)]

mod common;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use common::{Folder, Run};
use nix::libc;
use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGKILL, SIGTERM};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::Pid;

/// An expression that takes hours, and little memory.
const SLOW: &str = "range(0, 200000).fold(0, (a, b) => (a * a + range(a, 200000).sum()) % 7)";

/// A shell script that starts a child, notes both process ids, and waits.
const FAMILY: &str = "sleep 1000 & echo $$ $! >ids.new; mv ids.new ids; wait";

#[track_caller]
fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A running mrflow, which a failing test does not leave behind.
struct Running(Child);

impl Running {
    /// Its standard input stays open and empty, and nothing reads its output.
    fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn script(folder: &Folder, script: &str) -> Self {
        Self::start(folder.command().args(["run", "-e", script]))
    }

    fn send(&self, signal: Signal) {
        nix::sys::signal::kill(Pid::from_raw(self.0.id().cast_signed()), signal).unwrap();
    }

    #[track_caller]
    fn status(&mut self) -> Option<i32> {
        wait_until("mrflow ends", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }

    #[track_caller]
    fn stop(mut self, signal: Signal) {
        self.send(signal);
        let expected = if signal == SIGKILL { None } else { Some(128 + signal as i32) };
        assert_eq!(self.status(), expected);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The names in the working folder that mrflow uses while it runs, and all temporary files.
fn leftovers(folder: &Folder) -> Vec<String> {
    let names =
        |path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let hidden = names(folder.path().to_owned()).filter(|name| name.starts_with(".mrflow-"));
    hidden.chain(names(folder.temporary())).collect()
}

fn wait_for_staging(folder: &Folder) {
    wait_until("there is a staging folder", || leftovers(folder).iter().any(|name| name.contains("staging")));
}

fn last_run(folder: &Folder) -> String {
    folder.run(&["history"]).printed().lines().last().unwrap().into()
}

fn make_pipe(folder: &Folder, name: &str) {
    nix::unistd::mkfifo(&folder.path().join(name), nix::sys::stat::Mode::S_IRWXU).unwrap();
}

/// Starts mrflow with a script that it reads from a named pipe. Once it has, it is sure to catch signals.
fn start_with_script_file(folder: &Folder, arguments: &[&str], script: &str) -> Running {
    make_pipe(folder, "script.mr");
    let running = Running::start(folder.command().args(arguments).arg("script.mr"));
    folder.write("script.mr", script);
    // This lets the run get to the place where it is stuck.
    std::thread::sleep(Duration::from_millis(500));
    running
}

/// The process ids that [`FAMILY`] has noted.
fn family(folder: &Folder) -> Vec<String> {
    let path = folder.path().join("ids");
    wait_until("the program runs", || path.exists());
    fs::read_to_string(path).unwrap().split_whitespace().map(String::from).collect()
}

#[track_caller]
fn wait_until_gone(ids: &[String]) {
    let is_running = |id: &String| {
        let state = Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
        state.trim_ascii().first().is_some_and(|&state| state != b'Z')
    };
    wait_until("the children are gone", || !ids.iter().any(is_running));
}

/// `mrflow run -e SCRIPT FLAGS`, started by a shell after it has run `setup`.
fn after_shell(folder: &Folder, setup: &str, script: &str, flags: &[&str]) -> Command {
    let mrflow = folder.command();
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path()).envs(mrflow.get_envs().map(|(name, value)| (name, value.unwrap())));
    shell.args(["-c", &format!(r#"{setup}; exec "$0" "$@""#)]).arg(mrflow.get_program());
    shell.args(["run", "-e", script]).args(flags);
    shell
}

#[test]
fn each_signal_leaves_the_old_output_and_a_record_and_nothing_else() {
    let long_batch = format!("range(0, 9) | map x = {}", SLOW.replace("fold(0", "fold(n"));
    let sources = [
        &long_batch,
        "range(0, 1e17) | partition by n % 50",
        "[1] | stream ['sleep', '1000']",
        "load '-' | count by line",
    ];
    for (source, signal) in
        sources.into_iter().flat_map(|source| [SIGINT, SIGTERM, SIGHUP].map(|s| (source, s)))
    {
        let folder = Folder::new();
        folder.script("['old'] | store 'out'", &["--no-history"]).printed();
        let before = folder.stored();
        let mut running = Running::script(&folder, &format!("{source} | store 'out'"));
        if source.starts_with("load") {
            running.0.stdin.as_mut().unwrap().write_all("a line\n".repeat(1 << 20).as_bytes()).unwrap();
        }
        wait_for_staging(&folder);
        running.stop(signal);
        assert_eq!((folder.stored(), leftovers(&folder)), (before, vec![]), "{source}");
        assert!(last_run(&folder).contains("cancelled"), "{source}");
    }
}

#[test]
fn every_command_stops_while_it_checks_a_script() {
    for command in ["run", "check", "explain", "trace"] {
        for script in [&format!("[1] | take {SLOW}"), "load '-'", "load 'unopened.csv'"] {
            let folder = Folder::new();
            make_pipe(&folder, "unopened.csv");
            start_with_script_file(&folder, &[command], script).stop(SIGINT);
        }
    }
}

#[test]
fn a_run_stops_while_its_output_is_full() {
    let folder = Folder::new();
    start_with_script_file(&folder, &["run"], "[1]\nrange(0, 1e17)").stop(SIGTERM);
    assert!(last_run(&folder).contains("cancelled"));
}

#[test]
fn a_piped_repl_stops_while_it_waits_for_an_entry() {
    let folder = Folder::new();
    let mut running = Running::start(folder.command().arg("repl"));
    running.0.stdin.as_mut().unwrap().write_all(b"[1]\n").unwrap();
    running.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    running.stop(SIGINT);
}

#[test]
fn the_check_of_an_exercise_can_be_stopped() {
    let folder = Folder::new();
    let running = start_with_script_file(&folder, &["learn", "1a"], &format!("[{SLOW}]"));
    running.stop(SIGINT);
    assert!(leftovers(&folder).is_empty());
}

#[test]
fn an_ignored_hangup_stays_ignored() {
    let folder = Folder::new();
    let script = "[1] | stream ['sh', '-c', 'cat go'] | store 'out'";
    make_pipe(&folder, "go");
    let mut running = Running::start(&mut after_shell(&folder, "trap '' HUP", script, &[]));
    wait_for_staging(&folder);
    running.send(SIGHUP);
    std::thread::sleep(Duration::from_millis(500));
    assert!(running.0.try_wait().unwrap().is_none());
    folder.write("go", "done\n");
    assert_eq!(running.status(), Some(0));
}

#[test]
fn a_file_size_limit_is_an_error_like_a_full_disk() {
    let cases = [
        ("range(0, 300000) | store 'out'", &[][..]),
        ("range(0, 300000) | sort by -n | sum n | store 'out'", &["--memory", "1k", "--no-optimize"]),
    ];
    for (script, flags) in cases {
        let folder = Folder::new();
        folder.script("['old'] | store 'out'", &["--no-history"]).printed();
        let before = folder.stored();
        let complaint = Run::of(&mut after_shell(&folder, "ulimit -f 16", script, flags)).complaint();
        assert!(complaint.contains("File too large"), "{complaint}");
        assert_eq!((folder.stored(), leftovers(&folder)), (before, vec![]));
        assert!(last_run(&folder).contains("failed"));
    }
}

#[test]
fn a_commit_that_has_begun_ends_whole() {
    let folder = Folder::new();
    let script = "range(0, 2000) | partition by n % 2000 | store 'out' append";
    folder.script(script, &["--no-history"]).printed();
    let mut running = Running::script(&folder, script);
    // `_SUCCESS` is missing during the moves. A slow test may miss that time.
    while folder.path().join("out/_SUCCESS").exists() && running.0.try_wait().unwrap().is_none() {}
    if running.0.try_wait().unwrap().is_none() {
        running.send(SIGTERM);
    }
    running.status();
    assert_eq!((folder.files("out").len(), leftovers(&folder)), (4001, vec![]));
}

#[test]
fn a_program_and_its_children_end_with_mrflow() {
    let mut programs = vec![format!("'sh', '-c', '{FAMILY}'")];
    if cfg!(target_os = "linux") {
        // `timeout` makes a process group of its own.
        programs.push(format!("'timeout', '1000', 'sh', '-c', '{FAMILY}'"));
    }
    for program in programs {
        for signal in [SIGINT, SIGKILL] {
            let folder = Folder::new();
            let running = Running::script(&folder, &format!("[1] | stream [{program}]"));
            let ids = family(&folder);
            running.stop(signal);
            wait_until_gone(&ids);
        }
    }
}

#[test]
fn a_stage_waits_for_late_output_and_then_kills_what_is_left() {
    let folder = Folder::new();
    let program = "sleep 1000 >/dev/null & echo $! >ids; (sleep 0.2; echo late) & echo early";
    let run = folder.script(&format!("[1] | stream ['sh', '-c', '{program}']"), &["--quiet"]);
    assert_eq!(run.printed(), "early\nlate\n");
    wait_until_gone(&family(&folder));
}

#[test]
fn an_endless_line_is_refused() {
    let run = Folder::new().script("[1] | stream ['cat', '/dev/zero']", &["--memory", "16M"]);
    assert!(run.complaint().contains("line 1 does not fit in memory"), "{run:?}");
}

#[test]
fn a_tested_script_and_its_programs_end_with_the_grader() {
    let program = FAMILY.replace("$$", "$PPID $$");
    for signal in [SIGINT, SIGTERM, SIGKILL] {
        let folder = Folder::new();
        folder.write("a.mr", format!("[1] | stream ['sh', '-c', '{program}'] | store 'out'"));
        let running = Running::start(folder.command().args(["test", "a.mr", "--time-limit", "1000"]));
        let ids = family(&folder);
        running.stop(signal);
        wait_until_gone(&ids);
        assert!(signal == SIGKILL || leftovers(&folder).is_empty());
    }
}

#[test]
fn a_spark_submit_that_hangs_ends_with_mrflow() {
    for signal in [SIGINT, SIGKILL] {
        let folder = Folder::new();
        folder.write("bin/spark-submit", format!("#!/bin/sh\n{FAMILY}\n"));
        fs::set_permissions(folder.path().join("bin/spark-submit"), fs::Permissions::from_mode(0o755))
            .unwrap();
        let mut command = folder.command();
        command.args([
            "run",
            "-e",
            "[1] | sum value",
            "--cluster",
            "local",
            "--task-program",
            "bin/spark-submit",
        ]);
        let running = Running::start(command.env("SPARK_HOME", folder.path()));
        let ids = family(&folder);
        running.stop(signal);
        wait_until_gone(&ids);
        wait_until("its folder is gone", || leftovers(&folder).is_empty());
    }
}

/// The REPL on a pseudo-terminal.
struct Terminal {
    running: Running,
    keyboard: File,
    /// What it has printed since the last key.
    printed: Arc<Mutex<String>>,
}

impl Terminal {
    /// The line editor sends this when it starts to read a line.
    const READY: &str = "\x1b[?2004h";

    fn start(folder: &Folder) -> Self {
        let ends = nix::pty::openpty(None, None).unwrap();
        let (mut command, end) = (folder.command(), || ends.slave.try_clone().unwrap());
        command.stdin(end()).stdout(end()).stderr(end()).env("TERM", "xterm");
        // SAFETY: both calls may be made between fork and exec. They let Ctrl-C reach the program.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            })
        };
        let running = Running(command.spawn().unwrap());
        let terminal = Self { running, keyboard: ends.master.into(), printed: Arc::default() };
        let (mut screen, printed) = (terminal.keyboard.try_clone().unwrap(), terminal.printed.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                printed.lock().unwrap().push_str(&String::from_utf8_lossy(&buffer[..count]));
            }
        });
        terminal.wait_for(Self::READY);
        terminal
    }

    fn press(&mut self, keys: &str) {
        self.printed.lock().unwrap().clear();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        wait_until(&format!("it prints {text:?}"), || self.printed.lock().unwrap().contains(text));
    }

    #[track_caller]
    fn answers(&mut self, keys: &str, answer: &str) {
        self.press(keys);
        self.wait_for(answer);
        self.wait_for(Self::READY);
    }

    fn is_in_line_mode(&self) -> bool {
        tcgetattr(&self.keyboard).unwrap().local_flags.contains(LocalFlags::ICANON | LocalFlags::ECHO)
    }

    /// Enters a line, and waits until the run has got to the place where it is stuck.
    fn start_entry(&mut self, entry: &str) {
        self.press(&format!("{entry}\r"));
        wait_until("the entry runs", || self.is_in_line_mode());
        std::thread::sleep(Duration::from_millis(500));
    }
}

#[test]
fn ctrl_c_cancels_only_the_entry_that_waits_for_a_named_pipe() {
    let folder = Folder::new();
    make_pipe(&folder, "pipe");
    let mut terminal = Terminal::start(&folder);
    terminal.start_entry("load 'pipe'");
    terminal.answers("\x03", "cancelled");

    terminal.start_entry("load 'pipe'");
    let silent_writer = File::options().write(true).open(folder.path().join("pipe")).unwrap();
    terminal.answers("\x03", "cancelled");
    drop(silent_writer);

    terminal.start_entry("load 'pipe'");
    folder.write("pipe", "at last\n");
    terminal.wait_for("at last");
}

#[test]
fn a_signal_ends_the_repl_and_restores_the_terminal() {
    for (signal, entry) in
        [(SIGTERM, None), (SIGHUP, None), (SIGTERM, Some("range(0, 1e17) | sum n | store 'out'"))]
    {
        let folder = Folder::new();
        let mut terminal = Terminal::start(&folder);
        if let Some(entry) = entry {
            terminal.start_entry(entry);
        }
        terminal.running.send(signal);
        assert_eq!(terminal.running.status(), Some(128 + signal as i32));
        assert!(terminal.is_in_line_mode() && leftovers(&folder).is_empty());
    }
}

#[test]
fn a_program_may_ask_a_question_on_the_terminal() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder);
    let entry = "[1] | stream ['sh', '-c', 'read word </dev/tty; echo got-$word']";
    terminal.start_entry(entry);
    terminal.answers("secret\r", "got-secret");
    terminal.start_entry(entry);
    terminal.press("\x03");
    terminal.wait_for(Terminal::READY);
    terminal.answers("6 * 7 * 1000 + 1\r", "001");
}
