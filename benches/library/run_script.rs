//! Runs a script through the library, so that the benchmark can time it beside the command:
//! `run_script SCRIPT THREADS [NAME=VALUE ...]`.

use std::error::Error;
use std::{env, fs};

use mrflow::{Session, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [script, threads, assignments @ ..] = arguments.as_slice() else {
        return Err("usage: run_script SCRIPT THREADS [NAME=VALUE ...]".into());
    };
    let mut parameters = Vec::new();
    for assignment in assignments {
        let (name, value) = assignment.split_once('=').ok_or("a parameter needs the form NAME=VALUE")?;
        parameters.push((name.into(), value.into()));
    }
    let mut session =
        Session::new(Settings { threads: threads.parse()?, parameters, ..Settings::default() })?;
    session.run(&fs::read_to_string(script)?)?;
    Ok(())
}
