//! A trace for a terminal.

use super::options::TraceOptions;
use super::picture::{GroupPicture, JobPicture, Line, Listing, MapperPicture, Pair, Tags, Views};
use crate::teach::display::shorten;
use crate::wording::{align_columns, pluralize, wrap};

/// A longer list is shortened, unless the user asks for all of it.
const MAX_LIST_LENGTH: usize = 16;
const WIDTH: usize = 96;

struct TextWriter {
    text: String,
    key: Option<String>,
    /// A longer list is shortened.
    max_items: usize,
    /// Whether anything belonged to the key.
    has_seen_key: bool,
}

pub(super) fn render(views: &Views, options: &TraceOptions) -> String {
    let max_items = if options.all { usize::MAX } else { MAX_LIST_LENGTH };
    let mut writer = TextWriter {
        text: String::new(),
        key: options.key.as_deref().map(shorten),
        max_items,
        has_seen_key: false,
    };
    let picture = &views.main;
    for note in &picture.notes {
        writer.paragraph(note);
    }
    if let Some(key) = writer.key.clone() {
        writer.paragraph(&format!("Following the key {key}. The counts are those of all keys."));
    }
    for (index, job) in picture.jobs.iter().enumerate() {
        let with_combiner = if views.combines { None } else { views.other.as_ref() };
        writer.job(job, with_combiner.and_then(|picture| picture.jobs.get(index)));
    }
    if !picture.output.is_empty() {
        writer.paragraph("══ Output");
        writer.sections(&picture.output, "file", |writer, _, file| {
            (format!("to {}: {}", file.title, pluralize(file.lines.len(), "row")), writer.listing(file))
        });
    }
    if let Some(verdict) = &picture.verdict {
        writer.paragraph(verdict);
    }
    if let Some(key) = writer.key.clone()
        && !writer.has_seen_key
    {
        writer.paragraph(&format!("No pair has the key {key}."));
    }
    writer.text
}

impl TextWriter {
    fn paragraph(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.lines(0, wrap(text.split(' '), WIDTH));
    }

    fn lines(&mut self, indent: usize, lines: impl IntoIterator<Item = String>) {
        for line in lines {
            self.text += &format!("{:indent$}{line}\n", "");
        }
    }

    /// Whether an item belongs to the key that the user follows, if there is one.
    fn is_shown(&mut self, tags: &Tags) -> bool {
        let is_shown = self.key.as_ref().is_none_or(|key| tags.contains(key));
        self.has_seen_key |= is_shown;
        is_shown
    }

    fn shorten(&self, mut lines: Vec<String>, noun: &str) -> Vec<String> {
        if lines.len() > self.max_items {
            let rest = lines.split_off(self.max_items - 4).len();
            lines.push(format!("… {}", pluralize(rest, &format!("more {noun}"))));
        }
        lines
    }

    /// Tasks or files, each with a title and its lines.
    fn sections<T>(
        &mut self,
        items: &[T],
        noun: &str,
        draw: impl Fn(&mut Self, usize, &T) -> (String, Vec<String>),
    ) {
        let mut drawn: Vec<_> =
            items.iter().enumerate().map(|(number, item)| draw(self, number, item)).collect();
        drawn.retain(|(_, lines)| self.key.is_none() || !lines.is_empty());
        let rest = drawn.len().saturating_sub(self.max_items / 2);
        for (title, lines) in drawn.into_iter().take(self.max_items / 2) {
            if !title.is_empty() {
                self.lines(2, [title]);
            }
            self.lines(4, lines);
        }
        if rest > 0 {
            self.lines(2, [format!("… {}", pluralize(rest, &format!("more {noun}")))]);
        }
    }

    fn job(&mut self, job: &JobPicture, with_combiner: Option<&JobPicture>) {
        let summary = &job.summary;
        let round = summary.repeated_by.map(|_| format!(" (the first of {})", pluralize(job.runs, "round")));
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
            self.sections(&job.reducers, "reducer", |writer, _, reducer| {
                let pairs = pluralize(reducer.load(), "pair");
                let groups = pluralize(reducer.groups.len(), "group");
                (format!("reducer {}: {pairs} in {groups}", reducer.name), writer.groups(&reducer.groups))
            });
            self.paragraph(&format!("Reduce: {}", summary.work));
            self.sections(&job.reducers, "reducer", |writer, _, reducer| {
                let rows = pluralize(reducer.output.lines.len(), "row");
                (format!("reducer {}: {rows}", reducer.name), writer.listing(&reducer.output))
            });
        } else if !summary.work.is_empty() {
            let (initial, rest) = summary.kind.split_at(1);
            self.paragraph(&format!("{}{rest}: {}", initial.to_uppercase(), summary.work));
            self.sections(&job.results, "mapper", |writer, number, rows| {
                let task = if job.results.len() > 1 { format!("mapper {number}: ") } else { String::new() };
                let count = pluralize(rows.lines.len(), "row");
                (format!("{task}{count} of ({})", shorten(&rows.fields.join(", "))), writer.listing(rows))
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
            let pairs = pluralize(job.shuffled(), "pair");
            self.paragraph(&format!(
                "The shuffle carried {pairs}. With the combiner it carries {}.",
                other.shuffled()
            ));
        }
    }

    fn map_side(&mut self, job: &JobPicture) {
        let reads = if job.reads.is_empty() { "rows" } else { &job.reads };
        self.paragraph(&format!("Split: each mapper reads {reads}"));
        self.sections(&job.mappers, "mapper", |writer, number, mapper| {
            let records = mapper.records.iter().filter(|record| writer.is_shown(&record.tags));
            let lines = records.map(|record| match record.offset {
                Some(offset) => format!("({offset}, {})", record.text),
                None => record.text.clone(),
            });
            let lines = lines.collect();
            (format!("mapper {number}: {}", mapper.split), writer.shorten(lines, "record"))
        });
        self.paragraph(&format!("Map: {}", job.map));
        let only_copies =
            job.summary.pair.is_none() && job.summary.inputs.iter().all(|input| input.map.is_empty());
        if only_copies && job.mappers.iter().all(|mapper| mapper.lost.is_none()) {
            return;
        }
        let noun = if job.summary.pair.is_some() { "pair" } else { "row" };
        self.sections(&job.mappers, "mapper", |writer, number, mapper: &MapperPicture| {
            let mut lines = writer.by_record(&mapper.pairs);
            if let Some(lost) = &mapper.lost {
                let records = pluralize(lost.records, "record");
                let pairs = pluralize(lost.pairs.len(), noun);
                let indented = |lines: Vec<String>| lines.into_iter().map(|line| format!("  {line}"));
                let mut attempts = vec!["attempt 1".to_string()];
                attempts.extend(indented(writer.by_record(&lost.pairs)));
                attempts
                    .push(format!("  ✗ fails after {records}; its output so far, {pairs}, is thrown away"));
                attempts.push("attempt 2 starts the same split again".into());
                attempts.extend(indented(lines));
                lines = attempts;
            }
            let records = pluralize(mapper.records.len(), "record");
            let pairs = pluralize(mapper.pairs.len(), noun);
            (format!("mapper {number}: {records} → {pairs}"), lines)
        });
    }

    fn combine(&mut self, job: &JobPicture) {
        let verdicts = job.combine.iter().map(|verdict| wrap(verdict.split(' '), WIDTH - 9));
        let labels = std::iter::once("\nCombine:").chain(std::iter::repeat("        "));
        self.lines(0, labels.zip(verdicts.flatten()).map(|(label, line)| format!("{label} {line}")));
        if job.mappers.iter().any(|mapper| mapper.combined.is_some()) {
            self.sections(&job.mappers, "mapper", |writer, number, mapper| {
                let combined = mapper.combined.as_deref().unwrap_or_default();
                let before = pluralize(mapper.pairs.len(), "pair");
                let after = combined.len();
                let lines = writer.pairs(combined);
                (format!("mapper {number}: {before} → {after}"), writer.shorten(lines, "line"))
            });
        }
    }

    fn partition(&mut self, job: &JobPicture) {
        let mut rows = Vec::new();
        for reducer in &job.reducers {
            for group in
                reducer.groups.iter().filter(|group| group.arithmetic.is_some() || job.reducers.len() > 1)
            {
                if self.is_shown(&group.tags) {
                    let why = group.arithmetic.clone().unwrap_or_else(|| group.key.clone());
                    rows.push(vec![why, format!("→ reducer {}", reducer.name)]);
                }
            }
        }
        rows.dedup();
        // Each reducer gets its share of the lines.
        let share = (self.max_items / job.reducers.len().max(1)).max(1);
        let mut kept: Vec<_> = rows
            .chunk_by(|first, second| first[1] == second[1])
            .flat_map(|rows| rows.iter().take(share))
            .cloned()
            .collect();
        kept.truncate(self.max_items);
        let kept = if rows.len() <= self.max_items { &rows } else { &kept };
        self.lines(4, align_columns(kept, |_| false));
        if kept.len() < rows.len() {
            self.lines(4, [format!("… {}", pluralize(rows.len() - kept.len(), "more key"))]);
        }
    }

    fn pairs(&mut self, pairs: &[Pair]) -> Vec<String> {
        let text = |pair: &Pair| match (pair.key.is_empty(), pair.value.is_empty()) {
            (false, false) => format!("({}, {})", pair.key, pair.value),
            _ => format!("{}{}", pair.key, pair.value),
        };
        let texts: Vec<_> = pairs.iter().filter(|pair| self.is_shown(&pair.tags)).map(text).collect();
        wrap(texts.iter().map(String::as_str), WIDTH - 4)
    }

    /// Each record's pairs start a line.
    fn by_record(&mut self, pairs: &[Pair]) -> Vec<String> {
        let lines = pairs
            .chunk_by(|first, second| first.from == second.from)
            .flat_map(|pairs| self.pairs(pairs))
            .collect();
        self.shorten(lines, "line")
    }

    fn groups(&mut self, groups: &[GroupPicture]) -> Vec<String> {
        let max_items = self.max_items;
        let row = |group: &GroupPicture| match &group.values[..] {
            [only] if only.is_empty() => vec![group.key.clone()],
            values if values[0].is_empty() => vec![group.key.clone(), format!("× {}", values.len())],
            values if values.len() > max_items => {
                vec![
                    group.key.clone(),
                    format!(
                        "→ [{}, … {} more]",
                        values[..max_items - 4].join(", "),
                        values.len() + 4 - max_items
                    ),
                ]
            }
            values => vec![group.key.clone(), format!("→ [{}]", values.join(", "))],
        };
        let lines = groups
            .iter()
            .filter(|group| self.is_shown(&group.tags))
            .map(|group| row(group).join(" "))
            .collect();
        self.shorten(lines, "key")
    }

    fn listing(&mut self, listing: &Listing) -> Vec<String> {
        let lines: Vec<_> = listing.lines.iter().filter(|line| self.is_shown(&line.tags)).collect();
        let row = |line: &&Line| {
            let right = line.right.iter().map(|right| format!("✗ the right answer is {right}"));
            line.cells.iter().cloned().chain(right).collect()
        };
        // Only the rows that are shown decide the widths.
        let mut texts =
            align_columns(&lines.iter().take(self.max_items).map(row).collect::<Vec<_>>(), |_| false);
        texts.resize(lines.len(), String::new());
        self.shorten(texts, "row")
    }
}
