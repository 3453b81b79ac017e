//! Prints a script's rows: as tables on a terminal, and as tab-separated lines into a pipe.

use std::io::{ErrorKind, IsTerminal, Write};

use super::progress::Progress;
use super::table::Layout;
use crate::data::{Batch, Type, Value};
use crate::error::{Error, Kind, Result};
use crate::formats::write_lines;
use crate::session::{Listener, Ran};

pub struct Printer<'a> {
    progress: Option<&'a Progress>,
    is_terminal: bool,
    /// The current table's fields, and its first rows until they have decided its layout.
    fields: Option<Vec<(String, Type)>>,
    first_rows: Vec<Vec<Value>>,
    layout: Option<Layout>,
    tables: usize,
    /// Every statement that has run.
    pub statements: Vec<Ran>,
}

impl<'a> Printer<'a> {
    pub fn new(progress: Option<&'a Progress>) -> Self {
        let is_terminal = std::io::stdout().is_terminal();
        Self {
            progress,
            is_terminal,
            fields: None,
            first_rows: Vec::new(),
            layout: None,
            tables: 0,
            statements: Vec::new(),
        }
    }

    fn print_first_rows(&mut self) -> Result<()> {
        let (Some(fields), rows) = (self.fields.take(), std::mem::take(&mut self.first_rows)) else {
            return Ok(());
        };
        self.progress.inspect(|progress| progress.hide());
        let layout = self.layout.insert(Layout::new(&fields, &rows));
        let gap = (self.tables > 1).then(String::new);
        print_lines(
            gap.into_iter().chain(layout.heading.clone()).chain(rows.iter().map(|row| layout.row(row))),
        )
    }
}

impl Listener for Printer<'_> {
    fn table(&mut self, fields: Vec<(String, Type)>) {
        self.tables += 1;
        (self.fields, self.layout) = (self.is_terminal.then_some(fields), None);
    }

    fn rows(&mut self, batch: &Batch) -> Result<()> {
        const ENOUGH_FOR_LAYOUT: usize = 1000;
        let rows = batch.each_row();
        if !self.is_terminal {
            let mut lines = Vec::new();
            let written = write_lines(&mut lines, batch);
            print(&lines).and(written)
        } else if let Some(layout) = &self.layout {
            print_lines(rows.map(|row| layout.row(&row)))
        } else {
            self.first_rows.extend(rows);
            if self.first_rows.len() < ENOUGH_FOR_LAYOUT { Ok(()) } else { self.print_first_rows() }
        }
    }

    fn ran(&mut self, ran: Ran) -> Result<()> {
        self.progress.inspect(|progress| progress.reset());
        let printed = if ran.succeeded || ran.rows > 0 { self.print_first_rows() } else { Ok(()) };
        self.fields = None;
        self.statements.push(ran);
        printed.or_else(|error| if error.kind == Kind::Enough { Ok(()) } else { Err(error) })
    }
}

fn print_lines(lines: impl Iterator<Item = String>) -> Result<()> {
    print(lines.map(|line| line + "\n").collect::<String>().as_bytes())
}

/// A closed pipe is no failure: its reader, such as `head`, has had enough.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut output = std::io::stdout().lock();
    output.write_all(bytes).and_then(|()| output.flush()).map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Error::enough(),
        _ => Error::new(format!("cannot write to standard output: {error}")),
    })
}
