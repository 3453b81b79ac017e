//! Runs a script. The page gets the start of each result to show, and all that is printed to download.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::job::Job;
use super::problem::{Problem, span_in_script};
use super::{Channel, Sender};
use crate::data::{Batch, Type, Value};
use crate::engine::{Counters, Dropped, UserCounter};
use crate::error::{Error, Result, Stop};
use crate::formats::chart::{Chart, Screen};
use crate::formats::{Format, write_lines};
use crate::session::{RowListener, StatementSummary};
use crate::storage::MemoryFileSystem;
use crate::wording::{escape_controls, truncate_chars};

const MAX_PRINTED_MEGABYTES: usize = 100;
/// A browser needs too long to lay out more than these.
const MAX_CELL_CHARS: usize = 10_000;
const MAX_SHOWN_BYTES: usize = 1 << 20;

pub fn run(job: &Job, max_rows: usize, files: &Arc<MemoryFileSystem>, send: Sender) -> Result<Json> {
    let mut session = job.session(files)?;
    let download = Download { send, bytes: 0, is_binary: None, error: None };
    let mut listener = Listener { max_rows, download, shown: None, shown_bytes: 0, ended: Vec::new() };
    session.expect_last_script();
    let script = &job.script.text;
    let outcome =
        session.check_parameters(script).and_then(|()| session.run_with(script, &mut listener, None));

    let summaries = || listener.ended.iter().map(|(summary, _)| summary);
    let warnings = summaries().filter(|summary| summary.succeeded).flat_map(|summary| {
        summary.warnings.iter().cloned().chain(summary.report.dropped.iter().map(Dropped::to_warning))
    });
    let counters: Counters = summaries().map(|summary| summary.report.counters()).sum();
    let counters = counters.iter().map(|(counter, amount)| (counter.name().to_owned(), amount));
    let user_counters = UserCounter::totals(summaries().flat_map(|summary| &summary.report.user_counters));
    let counter = |(name, amount): (String, u64)| json!({ "name": name, "value": amount.to_string() });
    let outputs = listener.ended.iter().filter_map(|(summary, shown)| {
        let mut output = json!(shown.as_ref()?);
        output["span"] = json!(span_in_script(&session, summary.statement));
        output["rows"] = summary.rows.into();
        Some(output)
    });
    Ok(json!({
        "outputs": Json::from_iter(outputs),
        "counters": Json::from_iter(counters.chain(user_counters).map(counter)),
        "warnings": Vec::from_iter(warnings.map(|warning| Problem::warning(&warning, &session))),
        "error": outcome.err().map(|error| Problem::error(&error, &session)),
        "printError": listener.download.error.as_ref().map(|error| Problem::error(error, &session)),
    }))
}

/// What the page shows of one statement.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Shown {
    Table {
        fields: Vec<Json>,
        cells: Vec<Vec<Option<String>>>,
        numeric: Vec<bool>,
    },
    Plot {
        svg: String,
        text: String,
    },
    Printed {
        format: &'static str,
        /// `None` for a binary file.
        #[serde(serialize_with = "as_text")]
        text: Option<Vec<u8>>,
        is_cut: bool,
    },
    Stored {
        path: String,
        files: usize,
    },
    Passed,
}

fn as_text<S: serde::Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
    bytes.as_deref().map(String::from_utf8_lossy).serialize(serializer)
}

struct Listener {
    max_rows: usize,
    download: Download,
    /// These two are about the statement that is running.
    shown: Option<Shown>,
    shown_bytes: usize,
    ended: Vec<(StatementSummary, Option<Shown>)>,
}

impl RowListener for Listener {
    fn start_table(&mut self, fields: Vec<(String, Type)>) {
        let field =
            |(name, ty): &(String, Type)| json!({ "name": escape_controls(name), "type": ty.to_string() });
        let numeric = vec![true; fields.len()];
        self.shown =
            Some(Shown::Table { fields: fields.iter().map(field).collect(), cells: Vec::new(), numeric });
    }

    fn rows(&mut self, batch: &Batch) -> Result<(), Stop> {
        let mut rows = batch.each_row();
        while let Some(Shown::Table { cells, numeric, .. }) = &mut self.shown
            && cells.len() < self.max_rows
            && self.shown_bytes < MAX_SHOWN_BYTES
            && let Some(row) = rows.next()
        {
            for (is_numeric, value) in numeric.iter_mut().zip(&row) {
                *is_numeric &= matches!(value, Value::Null | Value::Float(_)) || value.as_number().is_some();
            }
            let row: Vec<_> = row.iter().map(cell).collect();
            self.shown_bytes +=
                row.iter().map(|cell| 1 + cell.as_ref().map_or(0, String::len)).sum::<usize>();
            cells.push(row);
        }
        self.download.start(false);
        let mut lines = Vec::new();
        let written = write_lines(&mut lines, batch);
        self.download.add(&lines)?;
        if let Err(error) = written {
            self.download.error.get_or_insert(error);
        }
        Ok(())
    }

    fn start_file(&mut self, format: Format, is_binary: bool) -> Result<()> {
        self.shown =
            Some(Shown::Printed { format: format.name(), text: (!is_binary).then(Vec::new), is_cut: false });
        // In Markdown, only a blank line ends a table.
        if self.download.start(is_binary) && format.name() == "markdown" {
            self.download.add(b"\n")?;
        }
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        // Only a plot that is printed as SVG comes without `start_file`.
        let svg = || Shown::Printed { format: "svg", text: Some(Vec::new()), is_cut: false };
        if let Shown::Printed { text: Some(text), is_cut, .. } = self.shown.get_or_insert_with(svg) {
            let room = MAX_SHOWN_BYTES - text.len();
            text.extend(&bytes[..bytes.len().min(room)]);
            *is_cut |= bytes.len() > room;
        }
        Ok(self.download.add(bytes)?)
    }

    fn chart(&mut self, chart: &Chart) -> Result<(), Stop> {
        let text = chart.to_text(Screen::default());
        let gap = if self.download.start(false) { "\n" } else { "" };
        self.download.add(format!("{gap}{text}").as_bytes())?;
        self.shown = Some(Shown::Plot { svg: chart.to_svg(), text });
        Ok(())
    }

    fn end_statement(&mut self, summary: StatementSummary) -> Result<()> {
        let shown = match (self.shown.take(), summary.stored.clone()) {
            (shown, _) if !summary.succeeded => shown.filter(|_| summary.rows > 0),
            (_, Some((path, files))) => Some(Shown::Stored { path, files }),
            (shown, None) => Some(shown.unwrap_or(Shown::Passed)),
        };
        self.download.error = self.download.error.take().map(|error| error.at(summary.statement));
        self.shown_bytes = 0;
        self.ended.push((summary, shown));
        Ok(())
    }
}

fn cell(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| escape_controls(&truncate_chars(&value.to_string(), MAX_CELL_CHARS)))
}

/// What the command would print into a pipe. It goes to the page at once, so it takes no memory here.
struct Download {
    send: Sender,
    bytes: usize,
    /// `None` until something is printed.
    is_binary: Option<bool>,
    /// Why the download ends early. The run goes on, because the page can still show the results.
    error: Option<Error>,
}

impl Download {
    /// Notes what a statement prints, and tells whether text comes before it.
    fn start(&mut self, is_binary: bool) -> bool {
        let before = self.is_binary.replace(is_binary);
        if before.is_some_and(|was_binary| was_binary || is_binary) {
            let message = "a binary file cannot share the output with the rows of another statement";
            self.error.get_or_insert(Error::new(message).with_help("store one of them to a file"));
        }
        before == Some(false)
    }

    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes += bytes.len();
        if self.bytes > MAX_PRINTED_MEGABYTES * 1_000_000 {
            return Err(Error::new(format!(
                "the script prints more than {MAX_PRINTED_MEGABYTES} MB, which is too much for the playground"
            ))
            .with_help(
                "end the statement with `| take 100` or `| count`, or run it with the `mrflow` command",
            ));
        }
        if self.error.is_none() {
            (self.send)(Channel::Download, bytes);
        }
        Ok(())
    }
}
