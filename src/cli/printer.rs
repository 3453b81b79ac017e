//! Prints a script's rows: as tables on a terminal, and as tab-separated lines into a pipe.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::{Arc, Mutex};

use console::Term;

use super::progress::Progress;
use super::table::TableLayout;
use crate::data::{Batch, Type, Value};
use crate::error::{Error, Result, Stop};
use crate::formats::chart::{Chart, Screen};
use crate::formats::{Format, write_lines};
use crate::session::{RowListener, StatementSummary, Table};
use crate::threads::lock;
use crate::wording::escape_controls;

/// The layout of a table is chosen when this many rows have come, or when the statement ends.
const ROWS_FOR_LAYOUT: usize = 1000;
/// Fewer rows are enough if they take this much.
const BYTES_FOR_LAYOUT: usize = 8 << 20;

#[derive(Clone, Copy, Default, PartialEq)]
enum Printed {
    #[default]
    Nothing,
    Text,
    Binary,
}

#[derive(Default)]
pub struct Printer<'a> {
    progress: Option<&'a Progress>,
    is_terminal: bool,
    /// Whether rows are laid out as tables. Otherwise they are tab-separated lines.
    pub prints_tables: bool,
    /// The start of the current table. It waits here until the layout has been chosen.
    waiting: Option<Table>,
    waiting_bytes: usize,
    layout: TableLayout,
    table_count: usize,
    /// Whether the rows of the current table may not wait for later ones.
    is_live: bool,
    /// The format of `--to`.
    pub format: Option<Format>,
    /// What the statements so far have printed.
    printed: Printed,
    /// A summary of each statement that has run. After a signal, another thread may read them.
    pub summaries: Arc<Mutex<Vec<StatementSummary>>>,
}

impl<'a> Printer<'a> {
    pub fn new(progress: Option<&'a Progress>) -> Self {
        let is_terminal = std::io::stdout().is_terminal();
        Self { progress, is_terminal, prints_tables: is_terminal, ..Self::default() }
    }

    pub fn take_summaries(&self) -> Vec<StatementSummary> {
        std::mem::take(&mut lock(&self.summaries))
    }

    fn hide_progress(&self) {
        if let Some(progress) = self.progress {
            progress.hide();
        }
    }

    /// Notes what a statement prints. A binary file is damaged by anything before or after it.
    fn start_printing(&mut self, what: Printed) -> Result<()> {
        match (std::mem::replace(&mut self.printed, what), what) {
            (Printed::Nothing, _) | (Printed::Text, Printed::Text) => Ok(()),
            _ => Err(Error::new(
                "a binary file cannot share standard output with the rows of another statement",
            )
            .with_help("store one of them to a file")),
        }
    }

    /// Chooses the layout, and prints the heading and the rows that waited for it.
    fn print_first_rows(&mut self) -> Result<(), Stop> {
        let Some(Table { fields, rows }) = self.waiting.take() else { return Ok(()) };
        self.hide_progress();
        if self.table_count > 1 {
            print("\n")?;
        }
        self.layout = TableLayout::new(&fields, &rows);
        print_lines(self.layout.heading().into_iter().chain(rows.iter().map(|row| self.layout.row(row))))
    }
}

impl RowListener for Printer<'_> {
    fn format(&self) -> Option<Format> {
        self.format
    }

    fn start_table(&mut self, fields: Vec<(String, Type)>) {
        self.is_live = false;
        if self.prints_tables {
            self.table_count += 1;
            self.waiting_bytes = 0;
            self.waiting = Some(Table { fields, rows: Vec::new() });
        }
    }

    fn expect_pauses(&mut self) {
        self.is_live = true;
    }

    fn rows(&mut self, batch: &Batch) -> Result<(), Stop> {
        self.start_printing(Printed::Text)?;
        if !self.prints_tables {
            // If one row cannot be written, the rows before it are still printed.
            let mut lines = Vec::new();
            let outcome = write_lines(&mut lines, batch);
            print(lines)?;
            return Ok(outcome?);
        }
        let mut rows = batch.each_row();
        while let Some(table) = &mut self.waiting
            && let Some(row) = rows.next()
        {
            self.waiting_bytes += row.iter().map(Value::bytes).sum::<usize>();
            table.rows.push(row);
            if table.rows.len() == ROWS_FOR_LAYOUT || self.waiting_bytes > BYTES_FOR_LAYOUT {
                self.print_first_rows()?;
            }
        }
        if self.is_live {
            self.print_first_rows()?;
        }
        print_lines(rows.map(|row| self.layout.row(&row)))
    }

    fn start_file(&mut self, format: Format, is_binary: bool) -> Result<()> {
        if is_binary && self.is_terminal {
            return Err(Error::new("this output is binary, so a terminal cannot show it").with_help(
                "send it to a file with `> FILE` or to a program with `|`, or store it to a file",
            ));
        }
        let follows_text = self.printed == Printed::Text;
        self.start_printing(if is_binary { Printed::Binary } else { Printed::Text })?;
        // In Markdown, only a blank line ends a table.
        if follows_text && (self.is_terminal || format.name() == "markdown") {
            print("\n").or_else(Stop::into_result)?;
        }
        self.table_count += 1;
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        if !self.is_terminal {
            return print(bytes);
        }
        self.hide_progress();
        let escape_line = |line: &str| line.split('\t').map(escape_controls).collect::<Vec<_>>().join("\t");
        print(String::from_utf8_lossy(bytes).split('\n').map(escape_line).collect::<Vec<_>>().join("\n"))
    }

    fn chart(&mut self, chart: &Chart) -> Result<(), Stop> {
        let gap = if self.printed == Printed::Text { "\n" } else { "" };
        self.start_printing(Printed::Text)?;
        self.table_count += 1;
        self.hide_progress();
        let mut screen = Screen::default();
        if self.is_terminal {
            screen = Screen { width: Term::stdout().size().1.into(), has_colours: console::colors_enabled() };
        }
        print(format!("{gap}{}", chart.to_text(screen)))
    }

    fn end_statement(&mut self, summary: StatementSummary) -> Result<()> {
        if let Some(progress) = self.progress {
            progress.reset();
        }
        // A statement that failed before its first row gets no heading.
        if !summary.succeeded && summary.rows == 0 {
            self.waiting = None;
        }
        lock(&self.summaries).push(summary);
        self.print_first_rows().or_else(Stop::into_result)
    }
}

fn print_lines(lines: impl Iterator<Item = String>) -> Result<(), Stop> {
    print(lines.map(|line| line + "\n").collect::<String>())
}

/// Writes to stdout. A closed pipe is not a failure: it means that its reader, such as `head`, has enough.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Stop> {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Stop::Enough,
        _ => Error::new(format!("cannot write to standard output: {error}")).into(),
    })
}
