//! `stream`: pipes rows through other programs.
//!
//! A process's three pipes each have a thread, so none can fill up while mrflow waits on another.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use super::blocks::{Blocks, Shelf};
use super::{Run, Tasks};
use crate::data::{BATCH_ROWS, Batch, Column, TextBuilder, TextKind, Value};
use crate::error::{Error, Result};
use crate::formats::MAX_RECORD_BYTES;
use crate::formats::write_lines;
use crate::plan::{Processes, Stream};

/// How much of the end of a failing program's error output is shown.
const SHOWN_BYTES: usize = 2000;

struct Process<'scope> {
    /// The file or part that it works on.
    share: Value,
    /// `None` once it has stopped reading, as `head` does.
    input: Option<ChildStdin>,
    output: ScopedJoinHandle<'scope, Result<Blocks>>,
    complaints: ScopedJoinHandle<'scope, Vec<u8>>,
    status: ScopedJoinHandle<'scope, std::io::Result<ExitStatus>>,
}

/// Runs a stream's processes one after another.
struct Runner<'scope, 'env> {
    run: &'env Run<'env>,
    scope: &'scope Scope<'scope, 'env>,
    stream: &'env Stream,
    shelf: &'env Shelf<'env>,
    /// Kills the process when set.
    abandoned: Arc<AtomicBool>,
    current: Option<Process<'scope>>,
    started: usize,
    blocks: Blocks,
}

impl<'a> Run<'a> {
    pub(super) fn stream(&'a self, job: usize, stream: &'a Stream, tasks: Tasks) -> Result<Blocks> {
        let shelf = self.shelf(job);
        std::thread::scope(|scope| {
            let mut runner = Runner {
                run: self,
                scope,
                stream,
                shelf: &shelf,
                abandoned: Arc::default(),
                current: None,
                started: 0,
                blocks: Blocks::new(),
            };
            let fed = self.in_order((job, "stream"), tasks, lines_by_share, |shares| {
                shares.into_iter().try_for_each(|(share, lines)| runner.feed(share, &lines))
            });
            let outcome = fed.and_then(|()| runner.end());
            runner.abandoned.store(true, Ordering::Relaxed);
            outcome.map(|()| runner.blocks)
        })
    }
}

/// The lines of each run of rows that go to the same process.
type Shares = Vec<(Value, Vec<u8>)>;

fn lines_by_share(mut batch: Batch) -> Result<(Shares, usize)> {
    let shares = batch.columns.pop().unwrap_or(Column::NULL);
    let (mut runs, mut start) = (Vec::new(), 0);
    while start < batch.rows {
        let (share, mut lines) = (shares.value(start), Vec::new());
        let end = (start..batch.rows).find(|&row| shares.value(row) != share).unwrap_or(batch.rows);
        write_lines(&mut lines, &batch.slice(start..end))?;
        runs.push((share, lines));
        start = end;
    }
    let bytes = runs.iter().map(|(_, lines)| lines.len()).sum();
    Ok((runs, bytes))
}

impl<'scope> Runner<'scope, '_> {
    fn feed(&mut self, share: Value, lines: &[u8]) -> Result<()> {
        if self.current.as_ref().is_none_or(|process| process.share != share) {
            self.start_empty_parts(share.as_whole().unwrap_or(0) as usize)?;
            self.start(share)?;
        }
        let Some(process) = &mut self.current else { return Ok(()) };
        process.input.take_if(|input| input.write_all(lines).is_err());
        if process.input.is_none() && self.stream.processes == Processes::One {
            Err(Error::enough())
        } else {
            Ok(())
        }
    }

    /// A reducer runs even for a part without rows, as in Hadoop.
    fn start_empty_parts(&mut self, before: usize) -> Result<()> {
        while matches!(self.stream.processes, Processes::PerPart(_)) && self.started < before {
            self.start(Value::integer(self.started as i64))?;
        }
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        match self.stream.processes {
            Processes::PerPart(parts) => self.start_empty_parts(parts)?,
            _ if self.started == 0 => self.start(Value::Null)?,
            _ => {}
        }
        self.wait()
    }

    fn start(&mut self, share: Value) -> Result<()> {
        self.wait()?;
        let (program, processes) = (&self.stream.command[0], self.stream.processes);
        let mut command = Command::new(program);
        command
            .args(&self.stream.command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        match processes {
            Processes::PerFile => command
                .envs(["mapreduce_map_input_file", "map_input_file"].map(|name| (name, share.to_string()))),
            Processes::PerPart(_) => command.env("mapreduce_task_partition", share.to_string()),
            Processes::One => &mut command,
        };
        let mut child = command.spawn().map_err(|error| {
            Error::new(format!("cannot start `{program}`: {error}"))
                .with_help("name a program and then each argument, as in `[\"python3\", \"mapper.py\"]`; no shell is involved")
        })?;
        let (input, Some(output), Some(complaints)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are pipes")
        };
        let (run, shelf, label, abandoned) = (self.run, self.shelf, share.clone(), self.abandoned.clone());
        self.started += 1;
        self.current = Some(Process {
            share,
            input,
            output: self.scope.spawn(move || read_rows(output, processes != Processes::One, &label, shelf)),
            complaints: self.scope.spawn(move || read_end(complaints)),
            status: self
                .scope
                .spawn(move || watch(child, || run.is_cancelled() || abandoned.load(Ordering::Relaxed))),
        });
        Ok(())
    }

    /// Closes the current process's input, and takes its rows.
    fn wait(&mut self) -> Result<()> {
        let Some(Process { input, output, complaints, status, .. }) = self.current.take() else {
            return Ok(());
        };
        drop(input);
        let command = self.stream.command.join(" ");
        let status =
            joined(status).map_err(|error| Error::new(format!("cannot wait for `{command}`: {error}")))?;
        self.run.check_cancelled()?;
        self.blocks
            .extend(joined(output).map_err(|error| error.within(format_args!("the output of `{command}`")))?);
        if status.success() {
            return Ok(());
        }
        let complaints = String::from_utf8_lossy(&joined(complaints)).into_owned();
        Err(Error::new(format!("`{command}` failed ({status})")).with_help(match complaints.trim_end() {
            "" => "it printed nothing on its error output".into(),
            complaints => format!("its error output ends with:\n{complaints}"),
        }))
    }
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn watch(mut child: Child, must_stop: impl Fn() -> bool) -> std::io::Result<ExitStatus> {
    loop {
        match child.try_wait()? {
            Some(status) => return Ok(status),
            None if must_stop() => return child.kill().and_then(|()| child.wait()),
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

fn read_end(mut pipe: impl Read) -> Vec<u8> {
    let mut end = Vec::new();
    while pipe.by_ref().take(1 << 16).read_to_end(&mut end).is_ok_and(|read| read > 0) {
        end.drain(..end.len().saturating_sub(SHOWN_BYTES));
    }
    end
}

/// Hadoop Streaming reads a line without a tab as a key with an empty value, so `as_pairs` gives it one.
fn read_rows(pipe: impl Read, as_pairs: bool, label: &Value, shelf: &Shelf) -> Result<Blocks> {
    let (mut pipe, mut blocks, mut line, mut number) =
        (BufReader::with_capacity(1 << 16, pipe), Blocks::new(), String::new(), 0);
    loop {
        let (mut lines, mut rows) = (TextBuilder::new(TextKind::Plain), 0);
        while rows < BATCH_ROWS && lines.bytes() < 1 << 20 {
            line.clear();
            number += 1;
            match pipe.by_ref().take(MAX_RECORD_BYTES as u64).read_line(&mut line) {
                Ok(0) => break,
                Ok(MAX_RECORD_BYTES) => {
                    return Err(Error::new(format!(
                        "line {number} is longer than {} MiB",
                        MAX_RECORD_BYTES >> 20
                    )));
                }
                Ok(_) => rows += 1,
                Err(error) => {
                    return Err(Error::new(format!("line {number}: {error}"))
                        .with_help("make the program write UTF-8; for Python, set PYTHONUTF8=1"));
                }
            }
            let text = line.lines().next().unwrap_or_default();
            lines.push_with(|buffer| {
                buffer.extend([text, if as_pairs && !text.contains('\t') { "\t" } else { "" }])
            });
        }
        if rows == 0 {
            return Ok(blocks);
        }
        blocks.push(shelf.put(&Batch::new(vec![lines.finish(), Column::Constant(label.clone())], rows))?);
    }
}
