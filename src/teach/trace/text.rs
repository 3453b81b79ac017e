//! A trace for a terminal.

use super::TraceOptions;
use super::picture::{Group, Job, Line, Listing, Mapper, Pair, Tags, Views};
use crate::teach::wording::{aligned, brief, counted, wrapped};

/// A longer list is cut short, unless all is asked for.
const MAX_LIST_LENGTH: usize = 16;
const WIDTH: usize = 96;

struct Writer {
    text: String,
    key: Option<String>,
    most: usize,
    /// Whether anything had to do with the key.
    found: bool,
}

pub(super) fn render(views: &Views, options: &TraceOptions) -> String {
    let most = if options.all { usize::MAX } else { MAX_LIST_LENGTH };
    let mut writer =
        Writer { text: String::new(), key: options.key.as_deref().map(brief), most, found: false };
    let picture = &views.main;
    picture.notes.iter().for_each(|note| writer.paragraph(note));
    if let Some(key) = writer.key.clone() {
        writer.paragraph(&format!("Following the key {key}. The counts are those of all keys."));
    }
    for (index, job) in picture.jobs.iter().enumerate() {
        writer.job(
            job,
            views.other.as_ref().filter(|_| !views.combines).and_then(|other| other.jobs.get(index)),
        );
    }
    if !picture.output.is_empty() {
        writer.paragraph("══ Output");
        writer.boxes(&picture.output, "file", |writer, _, file| {
            (format!("to {}: {}", file.title, counted(file.lines.len(), "row")), writer.listing(file))
        });
    }
    picture.verdict.iter().for_each(|verdict| writer.paragraph(verdict));
    if let Some(key) = writer.key.clone().filter(|_| !writer.found) {
        writer.paragraph(&format!("No pair has the key {key}."));
    }
    writer.text
}

impl Writer {
    fn paragraph(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.lines(0, wrapped(text.split(' '), WIDTH));
    }

    fn lines(&mut self, indent: usize, lines: impl IntoIterator<Item = String>) {
        lines.into_iter().for_each(|line| self.text += &format!("{:indent$}{line}\n", ""));
    }

    fn follows(&mut self, tags: &Tags) -> bool {
        let follows = self.key.as_ref().is_none_or(|key| tags.contains(key));
        self.found |= follows;
        follows
    }

    fn cut(&self, mut lines: Vec<String>, noun: &str) -> Vec<String> {
        if lines.len() > self.most {
            let rest = lines.split_off(self.most - 4).len();
            lines.push(format!("… {}", counted(rest, &format!("more {noun}"))));
        }
        lines
    }

    /// Tasks or files, each with a title and its lines.
    fn boxes<T>(
        &mut self,
        items: &[T],
        noun: &str,
        draw: impl Fn(&mut Self, usize, &T) -> (String, Vec<String>),
    ) {
        let mut drawn: Vec<_> =
            items.iter().enumerate().map(|(number, item)| draw(self, number, item)).collect();
        drawn.retain(|(_, lines)| self.key.is_none() || !lines.is_empty());
        let rest = drawn.len().saturating_sub(self.most / 2);
        for (title, lines) in drawn.into_iter().take(self.most / 2) {
            self.lines(2, Some(title).filter(|title| !title.is_empty()));
            self.lines(4, lines);
        }
        self.lines(2, (rest > 0).then(|| format!("… {}", counted(rest, &format!("more {noun}")))));
    }

    fn job(&mut self, job: &Job, with_combiner: Option<&Job>) {
        let summary = &job.summary;
        let round = summary.repeated_by.map(|_| format!(" (the first of {})", counted(job.runs, "round")));
        self.paragraph(&format!("══ Job {}{}: {}", summary.number, round.unwrap_or_default(), summary.stage));
        if !summary.broadcast.is_empty() {
            self.paragraph("Broadcast: every mapper gets the right side as a table, so nothing is shuffled");
            let lines = self.groups(&job.table);
            self.lines(4, lines);
        }
        self.map_side(job);
        if let Some(shuffle) = &summary.shuffle {
            self.combine(job);
            self.paragraph(&format!("Partition: {}", shuffle.partition));
            self.partition(job);
            self.paragraph(&format!("Shuffle and sort: {}", shuffle.sort));
            self.boxes(&job.reducers, "reducer", |writer, _, reducer| {
                let (pairs, groups) =
                    (counted(reducer.load(), "pair"), counted(reducer.groups.len(), "group"));
                (format!("reducer {}: {pairs} in {groups}", reducer.name), writer.groups(&reducer.groups))
            });
            self.paragraph(&format!("Reduce: {}", summary.work));
            self.boxes(&job.reducers, "reducer", |writer, _, reducer| {
                let rows = counted(reducer.output.lines.len(), "row");
                (format!("reducer {}: {rows}", reducer.name), writer.listing(&reducer.output))
            });
        } else if !summary.work.is_empty() {
            let (initial, rest) = summary.kind.split_at(1);
            self.paragraph(&format!("{}{rest}: {}", initial.to_uppercase(), summary.work));
            self.boxes(&job.results, "mapper", |writer, number, rows| {
                let task = if job.results.len() > 1 { format!("mapper {number}: ") } else { String::new() };
                let count = counted(rows.lines.len(), "row");
                (format!("{task}{count} of ({})", brief(&rows.fields.join(", "))), writer.listing(rows))
            });
        }
        if !summary.then.is_empty() {
            self.paragraph(&format!("Then: {}", summary.then.join(" | ")));
        }
        if !job.counters.is_empty() {
            self.paragraph(if job.runs > 1 { "Counters, over all rounds" } else { "Counters" });
            self.lines(2, job.counters.iter().map(|(name, amount)| format!("{name}={amount}")));
        }
        if let Some(other) =
            with_combiner.filter(|other| other.mappers.iter().any(|mapper| mapper.combined.is_some()))
        {
            let pairs = counted(job.shuffled(), "pair");
            self.paragraph(&format!(
                "The shuffle carried {pairs}. With the combiner it carries {}.",
                other.shuffled()
            ));
        }
    }

    fn map_side(&mut self, job: &Job) {
        let reads = if job.reads.is_empty() { "rows" } else { &job.reads };
        self.paragraph(&format!("Split: each mapper reads {reads}"));
        self.boxes(&job.mappers, "mapper", |writer, number, mapper| {
            let records = mapper.records.iter().filter(|record| writer.follows(&record.tags));
            let lines = records.map(|record| match record.offset {
                Some(offset) => format!("({offset}, {})", record.text),
                None => record.text.clone(),
            });
            let lines = lines.collect();
            (format!("mapper {number}: {}", mapper.split), writer.cut(lines, "record"))
        });
        self.paragraph(&format!("Map: {}", job.map));
        let only_copies =
            job.summary.pair.is_none() && job.summary.inputs.iter().all(|input| input.map.is_empty());
        if only_copies && job.mappers.iter().all(|mapper| mapper.lost.is_none()) {
            return;
        }
        let noun = if job.summary.pair.is_some() { "pair" } else { "row" };
        self.boxes(&job.mappers, "mapper", |writer, number, mapper: &Mapper| {
            let mut lines = writer.by_record(&mapper.pairs);
            if let Some(lost) = &mapper.lost {
                let (records, pairs) = (counted(lost.records, "record"), counted(lost.pairs.len(), noun));
                let indented = |lines: Vec<String>| lines.into_iter().map(|line| format!("  {line}"));
                let mut attempts = vec!["attempt 1".to_string()];
                attempts.extend(indented(writer.by_record(&lost.pairs)));
                attempts
                    .push(format!("  ✗ fails after {records}; its output so far, {pairs}, is thrown away"));
                attempts.push("attempt 2 starts the same split again".into());
                attempts.extend(indented(lines));
                lines = attempts;
            }
            let (records, pairs) =
                (counted(mapper.records.len(), "record"), counted(mapper.pairs.len(), noun));
            (format!("mapper {number}: {records} → {pairs}"), lines)
        });
    }

    fn combine(&mut self, job: &Job) {
        let verdicts = job.combine.iter().map(|verdict| wrapped(verdict.split(' '), WIDTH - 9));
        let labels = std::iter::once("\nCombine:").chain(std::iter::repeat("        "));
        self.lines(0, labels.zip(verdicts.flatten()).map(|(label, line)| format!("{label} {line}")));
        if job.mappers.iter().any(|mapper| mapper.combined.is_some()) {
            self.boxes(&job.mappers, "mapper", |writer, number, mapper| {
                let combined = mapper.combined.as_deref().unwrap_or_default();
                let (before, after) = (counted(mapper.pairs.len(), "pair"), combined.len());
                let lines = writer.pairs(combined);
                (format!("mapper {number}: {before} → {after}"), writer.cut(lines, "line"))
            });
        }
    }

    fn partition(&mut self, job: &Job) {
        let mut rows = Vec::new();
        for reducer in &job.reducers {
            for group in
                reducer.groups.iter().filter(|group| group.arithmetic.is_some() || job.reducers.len() > 1)
            {
                if self.follows(&group.tags) {
                    let why = group.arithmetic.clone().unwrap_or_else(|| group.key.clone());
                    rows.push(vec![why, format!("→ reducer {}", reducer.name)]);
                }
            }
        }
        rows.dedup();
        // Each reducer gets its share of the lines.
        let share = (self.most / job.reducers.len().max(1)).max(1);
        let mut kept: Vec<_> = rows
            .chunk_by(|first, second| first[1] == second[1])
            .flat_map(|rows| rows.iter().take(share))
            .cloned()
            .collect();
        kept.truncate(self.most);
        let kept = if rows.len() <= self.most { &rows } else { &kept };
        self.lines(4, aligned(kept));
        self.lines(
            4,
            (kept.len() < rows.len()).then(|| format!("… {}", counted(rows.len() - kept.len(), "more key"))),
        );
    }

    fn pairs(&mut self, pairs: &[Pair]) -> Vec<String> {
        let text = |pair: &Pair| match (pair.key.is_empty(), pair.value.is_empty()) {
            (false, false) => format!("({}, {})", pair.key, pair.value),
            _ => format!("{}{}", pair.key, pair.value),
        };
        let texts: Vec<_> = pairs.iter().filter(|pair| self.follows(&pair.tags)).map(text).collect();
        wrapped(texts.iter().map(String::as_str), WIDTH - 4)
    }

    /// Each record's pairs start a line.
    fn by_record(&mut self, pairs: &[Pair]) -> Vec<String> {
        let lines = pairs
            .chunk_by(|first, second| first.from == second.from)
            .flat_map(|pairs| self.pairs(pairs))
            .collect();
        self.cut(lines, "line")
    }

    fn groups(&mut self, groups: &[Group]) -> Vec<String> {
        let most = self.most;
        let row = |group: &Group| match &group.values[..] {
            [only] if only.is_empty() => vec![group.key.clone()],
            values if values[0].is_empty() => vec![group.key.clone(), format!("× {}", values.len())],
            values if values.len() > most => {
                vec![
                    group.key.clone(),
                    format!("→ [{}, … {} more]", values[..most - 4].join(", "), values.len() + 4 - most),
                ]
            }
            values => vec![group.key.clone(), format!("→ [{}]", values.join(", "))],
        };
        let lines = groups
            .iter()
            .filter(|group| self.follows(&group.tags))
            .map(|group| row(group).join(" "))
            .collect();
        self.cut(lines, "key")
    }

    fn listing(&mut self, listing: &Listing) -> Vec<String> {
        let lines: Vec<_> = listing.lines.iter().filter(|line| self.follows(&line.tags)).collect();
        let row = |line: &&Line| {
            let right = line.right.iter().map(|right| format!("✗ the right answer is {right}"));
            line.cells.iter().cloned().chain(right).collect()
        };
        // Only the rows that are shown decide the widths.
        let mut texts = aligned(&lines.iter().take(self.most).map(row).collect::<Vec<_>>());
        texts.resize(lines.len(), String::new());
        self.cut(texts, "row")
    }
}
