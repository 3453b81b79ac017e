//! Makes the command that starts a program of `stream`.

use std::io;
use std::process::Command;

use crate::error::Error;

/// Without this variable, Python reads and writes pipes in the encoding of the user's language settings.
const PYTHON_UTF8: &str = "PYTHONUTF8";

pub fn command(program: &str, arguments: &[String]) -> Command {
    let mut command = Command::new(program);
    add_arguments(&mut command, arguments);
    if std::env::var_os(PYTHON_UTF8).is_none() {
        command.env(PYTHON_UTF8, "1");
    }
    command
}

pub fn cannot_start(program: &str, cause: io::Error) -> Error {
    let mut help = String::from(
        r#"give the program and then each argument, as in `["python3", "mapper.py"]`; no shell is used"#,
    );
    if cfg!(windows) {
        help +=
            r#"; on Windows, Python is `py` or `python`, and `["cmd", "/c", "…"]` runs a line of cmd.exe"#;
    }
    Error::new(format!("cannot start `{program}`: {cause}")).with_help(help)
}

#[cfg(not(windows))]
fn add_arguments(command: &mut Command, arguments: &[String]) {
    command.args(arguments);
}

/// Windows joins the arguments into one line, where a quote in an argument becomes `\"`. cmd.exe does not know
/// that escape. It removes the outer quotes of its line, and takes the rest as it is.
#[cfg(windows)]
fn add_arguments(command: &mut Command, arguments: &[String]) {
    use std::os::windows::process::CommandExt;
    let name = std::path::Path::new(command.get_program()).file_stem().unwrap_or_default();
    match arguments {
        [options @ .., run, line] if name.eq_ignore_ascii_case("cmd") && run.eq_ignore_ascii_case("/c") => {
            command.args(options).arg(run).raw_arg(format!("\"{line}\""))
        }
        _ => command.args(arguments),
    };
}
