//! mrflow as cmd.exe starts it, and cmd.exe as `stream` starts it.

use std::os::windows::process::CommandExt;
use std::process::Command;

use crate::common::{Folder, Run, SETTINGS};

/// Runs a line as if it were typed into cmd.exe.
fn typed(folder: &Folder, line: &str) -> Run {
    folder.write("typed.bat", format!("@\"{}\" {line}\r\n", env!("CARGO_BIN_EXE_mrflow")));
    let mrflow = folder.command();
    let variables = mrflow.get_envs().filter_map(|(name, value)| Some((name, value?)));
    Run::of(Command::new("cmd").args(["/c", "typed.bat"]).envs(variables).current_dir(folder.path()))
}

#[test]
fn a_script_in_the_right_quotes_runs() {
    let folder = Folder::new();
    folder.write("my book.txt", "b a b\r\n");
    assert_eq!(typed(&folder, r#"-e "load 'my book.txt' | split | count""#).printed(), "a\t1\nb\t2\n");
    for (line, printed) in
        [(r#"-e "'a b'""#, "a b\n"), (r#"-e "''""#, "\n"), (r#"-e "'say \"a\"'""#, "say \"a\"\n")]
    {
        assert_eq!(typed(&folder, line).printed(), printed);
    }
    assert_eq!(typed(&folder, r#"-e "param x; [\"a\", x]" -p x="b c""#).printed(), "a\nb c\n");
}

#[test]
fn a_script_in_the_wrong_quotes_gets_an_explanation() {
    let folder = Folder::new();
    let explains = |run: Run, problem: &str| {
        assert_eq!((run.status, &*run.stdout), (Some(2), ""), "{run:?}");
        assert!(run.stderr.contains(problem), "{}", run.stderr);
        assert!(run.stderr.contains(r#"mrflow -e "load 'book.txt' | split | count""#), "{}", run.stderr);
    };
    for (line, problem) in [
        ("-e 'range(1,3)'", "single quotes around"),
        (r#"-e '"a"'"#, "single quotes around"),
        (r#"check -e 'load "book.txt"'"#, "single quotes around"),
        ("-e load book.txt", "the whole script after -e in quotes"),
        (r#"-e "load "book.txt" | split""#, "removed the double quotes"),
        (r#"-e "["", ""]""#, "removed the double quotes"),
        (r#"explain -e "load "my book.txt" | split""#, "removed the double quotes"),
    ] {
        explains(typed(&folder, line), problem);
    }
    // Windows PowerShell passes '["1.50"] | sort' in this way. Without its quotes, that is a valid script.
    explains(Run::of(folder.command().raw_arg(r#"-e "["1.50"] | sort""#)), "removed the double quotes");
}

#[test]
fn patterns_are_expanded_where_a_command_takes_many_paths() {
    let folder = Folder::new();
    for name in ["jobs/b.mr", "jobs/a.mr", "jobs/c.txt"] {
        folder.write(name, "[1]|count");
    }
    assert_eq!(typed(&folder, r"fmt --check jobs\*.mr").stdout, "jobs\\a.mr\njobs\\b.mr\n");
    typed(&folder, r"check jobs\?.mr").printed();
    assert!(typed(&folder, "check *.mr").stderr.contains("no file matches"));
    // `describe` takes one pattern, as `load` does.
    typed(&folder, r"describe jobs\*").printed();
}

#[test]
fn stream_gives_cmd_its_line_with_the_quotes_in_it() {
    let script = r#"[1] | stream ['cmd', '/c', 'echo "a & b"&echo c']"#;
    assert_eq!(Folder::new().script(script, SETTINGS[0]).printed(), "\"a & b\"\nc\n");
}

#[test]
fn stream_ends_the_programs_that_cmd_has_started() {
    let folder = Folder::new();
    // This program prints a row. Then it holds the pipes for far longer than the tests may take.
    folder.write("endless.mr", "['first']; range(0, 1e17) | sum n");
    let script =
        format!(r#"[1] | stream ['cmd', '/c', '"{}" endless.mr'] | take 1"#, env!("CARGO_BIN_EXE_mrflow"));
    let mut run = folder.command().args(["-e", &script]).stdout(std::process::Stdio::null()).spawn().unwrap();
    for _ in 0..600 {
        if let Some(status) = run.try_wait().unwrap() {
            return assert!(status.success());
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    run.kill().unwrap();
    panic!("the run is still waiting for the program: {:?}", run.wait());
}
