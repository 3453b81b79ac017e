//! `stream`: pipes rows through other programs.
//!
//! Each of a process's three pipes has its own thread, so that no pipe fills up while mrflow waits for another.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use crate::data::{BATCH_ROWS, Batch, Column, TextBuilder, TextKind, Value};
use crate::engine::{BlockWriter, Blocks, Context, Prepared, StageOutput, Tasks, run_in_order};
use crate::error::{Error, Result, Stop};
use crate::formats::{MAX_RECORD_BYTES, write_lines};
use crate::plan::{Processes, Stream};

/// How much of the end of a failing program's error output is shown.
const SHOWN_BYTES: usize = 2000;

struct Process<'scope> {
    /// The file or part that it works on.
    label: Value,
    /// `None` once it has stopped reading, as `head` does.
    input: Option<ChildStdin>,
    output: ScopedJoinHandle<'scope, Result<Blocks>>,
    error_output: ScopedJoinHandle<'scope, Vec<u8>>,
    status: ScopedJoinHandle<'scope, std::io::Result<ExitStatus>>,
}

/// Runs a stream's processes one after another.
struct Runner<'scope, 'env> {
    context: &'env Context<'env>,
    scope: &'scope Scope<'scope, 'env>,
    stream: &'env Stream,
    writer: &'env BlockWriter<'env>,
    /// Kills the process when set.
    must_stop: Arc<AtomicBool>,
    current: Option<Process<'scope>>,
    started: usize,
    blocks: Blocks,
}

pub(super) fn run(context: &Context, job: usize, stream: &Stream, tasks: Tasks) -> Result<StageOutput> {
    let writer = BlockWriter::new(context, job);
    std::thread::scope(|scope| {
        let mut runner = Runner {
            context,
            scope,
            stream,
            writer: &writer,
            must_stop: Arc::default(),
            current: None,
            started: 0,
            blocks: Blocks::new(),
        };
        let fed = run_in_order(context, job, "stream", tasks, lines_by_label, |groups| {
            groups.into_iter().try_for_each(|(label, lines)| runner.feed(label, &lines))
        });
        let outcome = fed.and_then(|output| runner.finish().map(|()| output));
        runner.must_stop.store(true, Ordering::Relaxed);
        Ok(StageOutput { blocks: runner.blocks, ..outcome? })
    })
}

/// Consecutive rows with the same label, as the lines that their process reads.
type LabelledLines = (Value, Vec<u8>);

/// The last column holds each row's label.
fn lines_by_label(mut batch: Batch) -> Result<Prepared<Vec<LabelledLines>>> {
    let labels = batch.columns.pop().unwrap_or(Column::NULL);
    let mut groups = Vec::new();
    let mut start = 0;
    while start < batch.row_count {
        let label = labels.value(start);
        let end = (start..batch.row_count).find(|&row| labels.value(row) != label).unwrap_or(batch.row_count);
        let mut lines = Vec::new();
        write_lines(&mut lines, &batch.slice(start..end))?;
        groups.push((label, lines));
        start = end;
    }
    let bytes = groups.iter().map(|(_, lines)| lines.len()).sum();
    Ok(Prepared { value: groups, bytes })
}

impl<'scope> Runner<'scope, '_> {
    fn feed(&mut self, label: Value, lines: &[u8]) -> Result<(), Stop> {
        if self.current.as_ref().is_none_or(|process| process.label != label) {
            self.start_empty_parts(label.as_whole().unwrap_or(0) as usize)?;
            self.start(label)?;
        }
        let Some(process) = &mut self.current else { return Ok(()) };
        if let Some(input) = &mut process.input
            && input.write_all(lines).is_err()
        {
            process.input = None;
        }
        if process.input.is_none() && self.stream.processes == Processes::One {
            Err(Stop::Enough)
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

    fn finish(&mut self) -> Result<()> {
        match self.stream.processes {
            Processes::PerPart(parts) => self.start_empty_parts(parts)?,
            _ if self.started == 0 => self.start(Value::Null)?,
            _ => {}
        }
        self.wait()
    }

    fn start(&mut self, label: Value) -> Result<()> {
        self.wait()?;
        let program = &self.stream.command[0];
        let processes = self.stream.processes;
        let mut command = Command::new(program);
        command
            .args(&self.stream.command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        match processes {
            Processes::PerFile => command
                .envs(["mapreduce_map_input_file", "map_input_file"].map(|name| (name, label.to_string()))),
            Processes::PerPart(_) => command.env("mapreduce_task_partition", label.to_string()),
            Processes::One => &mut command,
        };
        let mut child = command.spawn().map_err(|error| {
            Error::new(format!("cannot start `{program}`: {error}"))
                .with_help("name a program and then each argument, as in `[\"python3\", \"mapper.py\"]`; no shell is involved")
        })?;
        let (input, Some(output), Some(error_output)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::internal("a process was started without its pipes"));
        };
        let Self { context, writer, .. } = *self;
        let must_stop = self.must_stop.clone();
        self.started += 1;
        self.current = Some(Process {
            label: label.clone(),
            input,
            output: self.scope.spawn(move || read_rows(output, processes != Processes::One, &label, writer)),
            error_output: self.scope.spawn(move || read_tail(error_output)),
            status: self.scope.spawn(move || {
                wait_or_kill(child, || {
                    context.engine.host.is_cancelled() || must_stop.load(Ordering::Relaxed)
                })
            }),
        });
        Ok(())
    }

    /// Closes the current process's input, and takes its rows.
    fn wait(&mut self) -> Result<()> {
        let Some(Process { input, output, error_output, status, .. }) = self.current.take() else {
            return Ok(());
        };
        drop(input);
        let command = self.stream.command.join(" ");
        let status = join_thread(status)
            .map_err(|error| Error::new(format!("cannot wait for `{command}`: {error}")))?;
        self.context.check_cancelled()?;
        self.blocks.extend(
            join_thread(output).map_err(|error| error.within(format_args!("the output of `{command}`")))?,
        );
        if status.success() {
            return Ok(());
        }
        let error_output = String::from_utf8_lossy(&join_thread(error_output)).into_owned();
        Err(Error::new(format!("`{command}` failed ({status})")).with_help(match error_output.trim_end() {
            "" => "it printed nothing on its error output".into(),
            error_output => format!("its error output ends with:\n{error_output}"),
        }))
    }
}

fn join_thread<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Waits for a process to end, or kills it.
fn wait_or_kill(mut child: Child, must_stop: impl Fn() -> bool) -> std::io::Result<ExitStatus> {
    loop {
        match child.try_wait()? {
            Some(status) => return Ok(status),
            None if must_stop() => return child.kill().and_then(|()| child.wait()),
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

/// Reads a pipe to its end, and keeps only the last bytes.
fn read_tail(mut pipe: impl Read) -> Vec<u8> {
    let mut end = Vec::new();
    while pipe.by_ref().take(1 << 16).read_to_end(&mut end).is_ok_and(|read| read > 0) {
        end.drain(..end.len().saturating_sub(SHOWN_BYTES));
    }
    end
}

/// Hadoop Streaming reads a line without a tab as a key with an empty value, so `as_pairs` gives it one.
fn read_rows(pipe: impl Read, as_pairs: bool, label: &Value, writer: &BlockWriter) -> Result<Blocks> {
    let mut pipe = BufReader::with_capacity(1 << 16, pipe);
    let mut blocks = Blocks::new();
    let mut line = String::new();
    let mut number = 0;
    loop {
        let mut lines = TextBuilder::new(TextKind::Plain);
        let mut rows = 0;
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
        blocks.push(writer.write(&Batch::new(vec![lines.finish(), Column::Constant(label.clone())], rows))?);
    }
}
