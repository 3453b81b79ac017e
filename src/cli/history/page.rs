//! The history as web pages: a list, and a page for each run. They hold no script and load nothing.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{
    PHASE, SHORTENED, SUMMARY, count, counter_rows, failure, outcome, phase_row, started, status, summary,
    time,
};
use crate::cli::wording::counted;
use crate::engine::Counter;
use crate::error::{Error, Result, printable};
use crate::session::history::{Phase, Record, Statement, Stored};

/// Starts every page. A file that starts otherwise is someone else's.
const OPENING: &str = "<!doctype html>\n<!-- mrflow history -->\n";
/// As many as the style sheet has.
const COLOURS: usize = 6;
/// From this skew on, one task held the others up.
const NOTABLE_SKEW: f64 = 2.0;

/// Gives the path of the list.
pub fn write(folder: &Path, runs: &[(u64, Stored)]) -> Result<PathBuf> {
    let index = folder.join("index.html");
    let mut pages = vec![(index.clone(), page("Job history", &list(runs)))];
    for (number, stored) in runs {
        if let Stored::Record(record) = stored {
            pages.push((
                folder.join(format!("run-{number}.html")),
                page(&format!("Run {number}"), &run(*number, record)),
            ));
        }
    }
    let is_foreign = |path: &Path| fs::read(path).is_ok_and(|bytes| !bytes.starts_with(OPENING.as_bytes()));
    if let Some((path, _)) = pages.iter().find(|(path, _)| is_foreign(path)) {
        return Err(Error::new(format!("{} already exists, and is no page of the history", path.display()))
            .with_help("name another folder; nothing was written"));
    }
    fs::create_dir_all(folder)
        .and_then(|()| pages.iter().try_for_each(|(path, page)| fs::write(path, page)))
        .map_err(|error| Error::new(format!("cannot write into {}: {error}", folder.display())))?;
    Ok(index)
}

/// All that comes from a record goes through here.
fn text(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn page(title: &str, body: &str) -> String {
    format!(
        r#"{OPENING}<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title} · mrflow</title>
<style>
{}</style>
<main>
{body}</main>
</html>
"#,
        include_str!("page.css")
    )
}

/// The cells are markup.
fn table(class: &str, heading: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let row = |tag: &str, cells: Vec<String>| {
        format!(
            "<tr>{}</tr>\n",
            cells.iter().map(|cell| format!("<{tag}>{cell}</{tag}>")).collect::<String>()
        )
    };
    let rows: String = rows.map(|cells| row("td", cells)).collect();
    format!("<div class=\"scroll\"><table class=\"{class}\">\n{}{rows}</table></div>\n", row("th", heading))
}

fn texts<T: AsRef<str>>(cells: &[T]) -> Vec<String> {
    cells.iter().map(|cell| text(cell.as_ref())).collect()
}

fn badge(status: &str) -> String {
    format!(r#"<span class="badge {status}">{status}</span>"#)
}

fn list(runs: &[(u64, Stored)]) -> String {
    let rows = runs.iter().rev().map(|(number, stored)| {
        let mut cells = texts(&summary(stored));
        let link = |label: &str| match stored {
            Stored::Record(_) => format!(r#"<a href="run-{number}.html">{label}</a>"#),
            _ => label.into(),
        };
        (cells[1], cells[5]) = (badge(&cells[1]), link(&cells[5]));
        cells.insert(0, link(&number.to_string()));
        cells
    });
    let table = table("runs", texts(&[&["run"], &SUMMARY[..]].concat()), rows);
    format!(
        "<h1>Job history</h1>\n<p class=\"faint\">{}, the latest first</p>\n<section>{table}</section>\n",
        counted(runs.len(), "run")
    )
}

fn run(number: u64, record: &Record) -> String {
    let mut body = format!(
        "<a href=\"index.html\">← All runs</a>\n<h1>Run {number} {}</h1>\n<p class=\"faint\">{} · started {} · mrflow {}",
        badge(status(record.status)),
        text(&record.name),
        started(record),
        text(&record.release)
    );
    if !record.parameters.is_empty() {
        body += &format!(" · parameters: {}", text(&record.parameters.join(", ")));
    }
    let shuffled = indicatif::HumanBytes(record.counter(Counter::ShuffleBytes)).to_string();
    let figures = [
        ("time", time(record.duration)),
        ("map output records", count(record.counter(Counter::MapOutput))),
        ("reduce input records", count(record.counter(Counter::ReduceInput))),
        ("shuffled", shuffled),
    ];
    let figures = figures.map(|(name, figure)| format!("<div><b>{figure}</b>{name}</div>")).concat();
    body += &format!("</p>\n<div class=\"figures\">{figures}</div>\n");
    body.extend(failure(record).map(|failure| format!("<p class=\"error\">{}</p>\n", text(&failure))));
    let failed_line = record.error.as_ref().and_then(|error| error.line);
    let lines = record.script.lines().zip(1..).map(|(line, number)| {
        let class = if failed_line == Some(number) { " class=\"blamed\"" } else { "" };
        format!("<li{class}>{}</li>\n", text(&line.replace('\t', "    ")))
    });
    body += &format!("<section><ol class=\"script\">\n{}</ol></section>\n", lines.collect::<String>());
    body.extend(record.statements.iter().map(statement));
    body.extend(record.shortened.then(|| format!("<p class=\"faint\">{SHORTENED}</p>\n")));
    body
}

fn statement(statement: &Statement) -> String {
    let phases = statement.phases.iter().enumerate().map(|(index, phase)| {
        let mut cells = texts(&phase_row(phase));
        cells[0] = format!(r#"<i class="swatch colour{}"></i>{}"#, index % COLOURS, cells[0]);
        if phase.skew().is_some_and(|skew| skew >= NOTABLE_SKEW) {
            cells[5] = format!(r#"<span class="badge skewed">{}</span>"#, cells[5]);
        }
        cells.push(loads(index, phase));
        cells
    });
    let phases = table("amounts phases", texts(&[&PHASE[..], &["rows of each task"]].concat()), phases);
    let counters = counter_rows(statement);
    let counters = table("amounts counters", texts(&counters[0]), counters[1..].iter().map(|row| texts(row)));
    format!(
        "<section>\n<h2>The statement on line {} {}</h2>\n{}{phases}{counters}</section>\n",
        statement.line,
        outcome(statement),
        timeline(&statement.phases)
    )
}

/// A lane for each thread, and in it a bar for each task.
fn timeline(phases: &[Phase]) -> String {
    const WIDTH: f64 = 920.0;
    const MARGIN: f64 = 70.0;
    const LANE: usize = 24;
    let threads: BTreeSet<_> = phases.iter().flat_map(|phase| &phase.tasks).map(|task| task.thread).collect();
    if threads.is_empty() {
        return String::new();
    }
    let end = phases.iter().map(|phase| phase.end).max().unwrap_or(0).max(1);
    let (across, bottom) =
        (|time: u64| MARGIN + (WIDTH - MARGIN - 30.0) * time as f64 / end as f64, LANE * threads.len());
    let mut shapes = String::new();
    // The first of 1, 2, 5, 10, 20 and so on that makes few enough marks.
    let steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    let step = steps.into_iter().find(|step| end / step < 8).unwrap_or(end);
    for mark in (0..=end / step).map(|index| index * step) {
        let (x, label) = (across(mark), if mark == 0 { "0".into() } else { time(mark) });
        shapes += &format!(
            r#"<path d="M{x:.1} 0v{bottom}"/><text x="{x:.1}" y="{}" text-anchor="middle">{label}</text>"#,
            bottom + 16
        );
    }
    for (lane, thread) in threads.iter().enumerate() {
        shapes += &format!(r#"<text y="{}">thread {thread}</text>"#, LANE * lane + 16);
    }
    for (index, phase) in phases.iter().enumerate() {
        for task in &phase.tasks {
            let (x, y) = (across(task.start), LANE * threads.range(..task.thread).count() + 3);
            let duration = time(task.end.saturating_sub(task.start));
            shapes += &format!(
                "\n<rect class=\"colour{}\" x=\"{x:.1}\" y=\"{y}\" width=\"{:.1}\" height=\"18\" rx=\"2\">\
                 <title>job {} {}, task {}: {} rows in {duration}</title></rect>",
                index % COLOURS,
                (across(task.end) - x - 1.0).max(1.0),
                phase.job,
                text(&phase.name),
                task.number,
                count(task.rows)
            );
        }
    }
    let height = bottom + 24;
    format!(
        "<svg class=\"timeline\" viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"When each task ran\">{shapes}</svg>\n"
    )
}

/// A column for each task, as high as its rows are many.
fn loads(index: usize, phase: &Phase) -> String {
    const WIDTH: f64 = 220.0;
    const HEIGHT: f64 = 26.0;
    let pitch = (WIDTH / phase.tasks.len().max(1) as f64).min(14.0);
    let columns = phase.tasks.iter().enumerate().map(|(position, task)| {
        let height = (HEIGHT * task.rows as f64 / phase.most_rows.max(1) as f64).max(1.0);
        format!(
            r#"<rect x="{:.2}" y="{:.1}" width="{:.2}" height="{height:.1}"><title>task {}: {} rows</title></rect>"#,
            position as f64 * pitch,
            HEIGHT - height,
            pitch * 0.8,
            task.number,
            count(task.rows)
        )
    });
    format!(
        r#"<svg class="colour{}" width="{WIDTH}" height="{HEIGHT}">{}</svg>"#,
        index % COLOURS,
        columns.collect::<String>()
    )
}
