//! `stream`: pipes rows through other programs.
//!
//! Each of a process's three pipes has its own thread, so that no pipe fills up while mrflow waits for another.

use std::io::{Read, Write};
use std::process::{Child, ChildStdin, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use super::process_group::ProcessGroup;
use super::program;
use super::program_output::{LineReader, ProgramPipe, read_tail};
use crate::data::{Batch, Column, TextBuilder, TextKind, Value};
use crate::engine::{BlockWriter, Blocks, Context, Prepared, StageOutput, Task, Tasks, run_in_order};
use crate::error::{Error, Result, Stop};
use crate::formats::write_lines;
use crate::plan::{Processes, Stream};

/// What all threads of the stage share.
struct Stage<'a> {
    context: &'a Context<'a>,
    stream: &'a Stream,
    writer: BlockWriter<'a>,
    /// One group serves all processes, because there may be thousands.
    group: ProcessGroup,
    has_enough: Option<&'a (dyn Fn(&Batch) -> bool + Sync)>,
    /// Set when `has_enough` has returned true.
    is_satisfied: AtomicBool,
    /// Set when no more output is wanted, for whatever reason.
    is_stopped: AtomicBool,
}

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
    stage: &'env Stage<'env>,
    scope: &'scope Scope<'scope, 'env>,
    must_stop: &'env (dyn Fn() -> bool + Sync),
    current: Option<Process<'scope>>,
    started: usize,
    blocks: Blocks,
}

/// If `has_enough` is given, it sees each batch of output in order. When it returns true, that batch is the
/// last: the program is killed, and its exit status does not matter. With `reads_all_input`, the rows that no program
/// needs any more are still made, and then dropped.
pub(super) fn run(
    context: &Context,
    job: usize,
    stream: &Stream,
    tasks: Tasks,
    reads_all_input: bool,
    has_enough: Option<&(dyn Fn(&Batch) -> bool + Sync)>,
) -> Result<StageOutput> {
    let stage = &Stage {
        context,
        stream,
        writer: BlockWriter::new(context, job),
        group: ProcessGroup::start(),
        has_enough,
        is_satisfied: AtomicBool::new(false),
        is_stopped: AtomicBool::new(false),
    };
    let must_stop = &|| stage.must_stop();
    // A task whose rows are all filtered out feeds nothing, and so would not learn of the stop.
    let tasks = tasks.take_while(|_| reads_all_input || !stage.is_stopped.load(Ordering::SeqCst));
    // The cast lets the tasks live only as long as `stage`.
    let tasks = Box::new(tasks.map(|task| task.map(|task| task as Task)));
    std::thread::scope(|scope| {
        let mut runner = Runner { stage, scope, must_stop, current: None, started: 0, blocks: Blocks::new() };
        let fed = run_in_order(context, job, "stream", tasks, lines_by_label, |groups| {
            match groups.into_iter().try_for_each(|(label, lines)| runner.feed(label, &lines)) {
                Err(Stop::Enough) if reads_all_input => Ok(()),
                outcome => outcome,
            }
        });
        // The input is still open here, so a program such as `sort` cannot have taken a part of it for the whole.
        let fed = if stage.is_satisfied() && !reads_all_input { Ok(StageOutput::default()) } else { fed };
        let outcome = fed.and_then(|output| runner.finish().map(|()| output));
        stage.stop();
        let output = outcome?;
        let stopped_early = output.stopped_early || stage.is_satisfied() && !reads_all_input;
        Ok(StageOutput { blocks: runner.blocks, stopped_early, ..output })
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
        let Some(process) = &mut self.current else { return Err(Stop::Enough) };
        if let Some(input) = &mut process.input
            && input.write_all(lines).is_err()
        {
            process.input = None;
        }
        let wants_no_more = process.input.is_none() && self.stage.stream.processes == Processes::One;
        if wants_no_more || self.stage.must_stop() { Err(Stop::Enough) } else { Ok(()) }
    }

    /// A reducer runs even for a part without rows, as in Hadoop.
    fn start_empty_parts(&mut self, before: usize) -> Result<()> {
        let is_per_part = matches!(self.stage.stream.processes, Processes::PerPart(_));
        while is_per_part && self.started < before && !self.stage.is_satisfied() {
            self.start(Value::integer(self.started as i64))?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        match self.stage.stream.processes {
            Processes::PerPart(parts) => self.start_empty_parts(parts)?,
            _ if self.started == 0 => self.start(Value::Null)?,
            _ => {}
        }
        self.wait()
    }

    /// Starts the next process, unless the earlier ones have given enough rows.
    fn start(&mut self, label: Value) -> Result<()> {
        self.wait()?;
        let Self { stage, must_stop, .. } = *self;
        if stage.is_satisfied() {
            return Ok(());
        }
        let name = &stage.stream.command[0];
        let mut command = program::command(name, &stage.stream.command[1..]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        match stage.stream.processes {
            Processes::PerFile => command
                .envs(["mapreduce_map_input_file", "map_input_file"].map(|name| (name, label.to_string()))),
            Processes::PerPart(_) => command.env("mapreduce_task_partition", label.to_string()),
            Processes::One => &mut command,
        };
        let mut child =
            stage.group.spawn(&mut command).map_err(|error| program::cannot_start(name, error))?;
        let (input, Some(output), Some(error_output)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::internal("a process was started without its pipes"));
        };
        self.started += 1;
        self.current = Some(Process {
            label: label.clone(),
            input,
            output: self
                .scope
                .spawn(move || stage.read_output(ProgramPipe { pipe: output, must_stop }, &label)),
            error_output: self.scope.spawn(move || read_tail(ProgramPipe { pipe: error_output, must_stop })),
            status: self.scope.spawn(move || stage.wait_or_kill(child)),
        });
        Ok(())
    }

    /// Closes the current process's input, and takes its rows.
    fn wait(&mut self) -> Result<()> {
        let Some(Process { input, output, error_output, status, .. }) = self.current.take() else {
            return Ok(());
        };
        drop(input);
        let command = self.stage.stream.command.join(" ");
        let status = join_thread(status)
            .map_err(|error| Error::new(format!("cannot wait for `{command}`: {error}")))?;
        // As in a shell's pipeline, the output ends only when the program's own children have closed it too.
        let blocks = join_thread(output);
        self.stage.context.check_cancelled()?;
        self.blocks.extend(blocks.map_err(|error| error.within(format_args!("the output of `{command}`")))?);
        if status.success() || self.stage.is_satisfied() {
            return Ok(());
        }
        self.stage.stop();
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

impl Stage<'_> {
    fn is_satisfied(&self) -> bool {
        self.is_satisfied.load(Ordering::SeqCst)
    }

    fn must_stop(&self) -> bool {
        self.is_stopped.load(Ordering::SeqCst) || self.context.engine.host.is_cancelled()
    }

    /// Kills the current process, and all that it and the earlier ones have started.
    fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        self.group.kill_members();
    }

    fn wait_or_kill(&self, mut child: Child) -> std::io::Result<ExitStatus> {
        loop {
            match self.group.try_wait(&mut child)? {
                Some(status) => return Ok(status),
                None if self.must_stop() => return self.group.kill(&mut child),
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    /// Reads the rows of one process, and stops the stage if it does not read them to their end.
    fn read_output(&self, pipe: impl Read, label: &Value) -> Result<Blocks> {
        let blocks = self.read_rows(pipe, label);
        if blocks.is_err() || self.is_satisfied() || self.must_stop() {
            self.stop();
        }
        blocks
    }

    fn read_rows(&self, pipe: impl Read, label: &Value) -> Result<Blocks> {
        let mut reader = LineReader::new(pipe, self.context.memory());
        reader.makes_pairs = self.stream.processes != Processes::One;
        reader.is_eager = self.has_enough.is_some();
        let mut blocks = Blocks::new();
        loop {
            let mut lines = TextBuilder::new(TextKind::Plain);
            let mut rows = 0;
            let outcome = reader.read_batch(&mut lines, &mut rows);
            if rows == 0 || self.must_stop() {
                return outcome.map(|()| blocks);
            }
            let batch = Batch::new(vec![lines.finish(), Column::Constant(label.clone())], rows);
            blocks.push(self.writer.write(&batch)?);
            // A bad line after enough good ones is no error.
            if self.has_enough.is_some_and(|has_enough| has_enough(&batch)) {
                self.is_satisfied.store(true, Ordering::SeqCst);
                return Ok(blocks);
            }
            outcome?;
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::AtomicUsize;

    use super::*;
    use crate::engine::{Engine, one_task, rows_in, task_for_each};
    use crate::formats::Host;
    use crate::storage::LocalFileSystem;

    /// Runs a shell script until it has printed `wanted` lines. Gives the rows kept, and whether it stopped early.
    fn take(wanted: usize, script: &str, processes: Processes, tasks: Tasks) -> Result<(usize, bool)> {
        let engine = Engine::new(Host::new(Arc::new(LocalFileSystem::default())), 1);
        let stream = Stream { command: ["sh", "-c", script].map(String::from).into(), processes };
        let seen = AtomicUsize::new(0);
        let has_enough =
            |batch: &Batch| seen.fetch_add(batch.row_count, Ordering::SeqCst) + batch.row_count >= wanted;
        let output = run(&Context::new(&engine, None), 1, &stream, tasks, false, Some(&has_enough))?;
        assert_eq!(rows_in(&output.blocks), seen.into_inner());
        Ok((rows_in(&output.blocks), output.stopped_early))
    }

    fn row(label: i64) -> Batch {
        Batch::new(vec![Column::Constant(Value::integer(7)), Column::Constant(Value::integer(label))], 1)
    }

    fn one_row() -> Tasks<'static> {
        one_task(|_, push| push(row(0)))
    }

    #[test]
    fn an_endless_program_is_stopped_and_so_is_its_endless_input() {
        let endless = task_for_each(0.., |_: u64, _, push| push(row(0)));
        assert!(matches!(take(3, "yes", Processes::One, endless), Ok((3.., true))));
        let first_only = task_for_each(0.., |n: u64, _, push| if n == 0 { push(row(0)) } else { Ok(()) });
        assert!(matches!(take(3, "yes", Processes::One, first_only), Ok((3.., true))));
    }

    #[test]
    fn what_a_program_does_after_enough_lines_does_not_matter() {
        for rest in ["sleep 1000", "exit 1", "printf half; sleep 1000", r"printf '\377\n'"] {
            assert_eq!(
                take(2, &format!("echo a; echo b; {rest}"), Processes::One, one_row()).unwrap(),
                (2, true)
            );
        }
    }

    #[test]
    fn a_program_with_too_few_lines_runs_as_usual() {
        assert_eq!(take(2, "cat", Processes::One, one_row()).unwrap(), (1, false));
        assert!(take(2, "cat; exit 1", Processes::One, one_row()).is_err());
    }

    #[test]
    fn no_process_starts_after_enough_lines() {
        let files = task_for_each(0.., |label, _, push| push(row(label)));
        assert_eq!(take(3, "cat", Processes::PerFile, files).unwrap(), (3, true));
        assert_eq!(take(3, "echo a", Processes::PerPart(100_000), one_row()).unwrap(), (3, true));
    }

    #[test]
    fn input_that_fails_halfway_gives_no_result() {
        let failing = one_task(|_, push| push(row(0)).and(Err(Error::new("a bad row").into())));
        assert_eq!(take(1, "sort", Processes::One, failing).unwrap_err().message, "a bad row");
    }
}
