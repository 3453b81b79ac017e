//! Turns the Markdown of the lessons and the glossary into plain text for a terminal.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use unicode_width::UnicodeWidthStr;

use crate::wording::{align_columns, wrap};

/// The width of a paragraph. It fits the smallest usual terminal.
pub const TEXT_WIDTH: usize = 80;
const BLOCK_INDENT: &str = "    ";
/// Stands for a space inside code, so that a line never ends there.
const NO_BREAK_SPACE: &str = "\u{a0}";

#[derive(Default)]
struct TextWriter {
    /// The finished paragraphs, blocks and tables.
    parts: Vec<String>,
    /// The text of the paragraph, cell or block that is being read.
    current: String,
    /// The number of the next item, in a numbered list.
    item_number: Option<u64>,
    /// The finished rows of the table that is being read, and the cells of its next row.
    rows: Vec<Vec<String>>,
    cells: Vec<String>,
    /// What to write after the words of the link that is being read.
    after_link: String,
    /// The line above the block that is being read.
    caption: String,
}

pub fn markdown_to_text(markdown: &str) -> String {
    let mut writer = TextWriter::default();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(tag) => writer.start(tag),
            Event::End(tag) => writer.end(tag),
            Event::Text(text) => writer.current += &text,
            Event::Code(code) => writer.current += &inline_code(&code),
            Event::SoftBreak | Event::HardBreak => writer.current.push(' '),
            // The only HTML in these pages is comments for the tests.
            _ => {}
        }
    }
    writer.parts.join("\n\n").replace(NO_BREAK_SPACE, " ")
}

/// The name and the content of each block that is a file.
pub fn files(markdown: &str) -> Vec<(String, String)> {
    let mut files = Vec::new();
    let mut open_file = None;
    for event in Parser::new(markdown) {
        match (event, &mut open_file) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))), _) => {
                open_file = file_of_block(&label).map(|name| (name.to_owned(), String::new()));
            }
            (Event::Text(text), Some((_, content))) => content.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => files.extend(open_file.take()),
            _ => {}
        }
    }
    files
}

impl TextWriter {
    fn start(&mut self, tag: Tag) {
        match tag {
            // Emphasis marks a new term, which the reader should notice.
            Tag::Emphasis => self.current.push('*'),
            Tag::List(first_number) => self.item_number = first_number,
            Tag::Link { dest_url, .. } => self.after_link = command_for_link(&dest_url).unwrap_or_default(),
            Tag::CodeBlock(CodeBlockKind::Fenced(label)) => self.caption = caption(&label),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis => self.current.push('*'),
            TagEnd::Link => self.current += &self.after_link,
            TagEnd::Paragraph => self.end_paragraph(""),
            TagEnd::Item => self.end_item(),
            TagEnd::Heading(level) => self.end_heading(level),
            TagEnd::CodeBlock => self.end_block(),
            TagEnd::TableCell => self.cells.push(std::mem::take(&mut self.current)),
            TagEnd::TableHead | TagEnd::TableRow => self.rows.push(std::mem::take(&mut self.cells)),
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    /// Writes `marker` before the first line, and as many spaces before the others.
    fn end_paragraph(&mut self, marker: &str) {
        let text = std::mem::take(&mut self.current);
        let lines = wrap(text.split(' '), TEXT_WIDTH - marker.len());
        self.parts.push(marker.to_owned() + &lines.join(&format!("\n{}", " ".repeat(marker.len()))));
    }

    fn end_item(&mut self) {
        let marker = self.item_number.map_or("- ".into(), |number| format!("{number}. "));
        self.item_number = self.item_number.map(|number| number + 1);
        self.end_paragraph(&marker);
    }

    fn end_heading(&mut self, level: HeadingLevel) {
        let title = std::mem::take(&mut self.current);
        let line = if level == HeadingLevel::H1 { "=" } else { "-" };
        self.parts.push(format!("{title}\n{}", line.repeat(title.width())));
    }

    fn end_block(&mut self) {
        let text = std::mem::take(&mut self.current);
        self.parts.push(std::mem::take(&mut self.caption) + &indent(text.lines()));
    }

    fn end_table(&mut self) {
        let mut rows = std::mem::take(&mut self.rows);
        if let Some(headings) = rows.first() {
            rows.insert(1, headings.iter().map(|heading| "-".repeat(heading.width())).collect());
        }
        self.parts.push(align_columns(&rows, |_| false).join("\n"));
    }
}

fn inline_code(code: &str) -> String {
    format!("`{}`", code.replace(' ', NO_BREAK_SPACE))
}

fn indent<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines: Vec<_> = lines.map(|line| format!("{BLOCK_INDENT}{line}").trim_end().to_owned()).collect();
    lines.join("\n")
}

/// The name in the label of a block, such as `text,file=poem.txt`.
pub fn file_of_block(label: &str) -> Option<&str> {
    Some(label.split_once(",file=")?.1)
}

/// Says what a block is. In a browser, the book's style sheet does that.
fn caption(label: &str) -> String {
    match (file_of_block(label), label) {
        (Some(name), _) => format!("  File {name}:\n"),
        (None, "mr") => "  Script:\n".into(),
        (None, "output") => "  Output:\n".into(),
        (None, "error") => "  The error says:\n".into(),
        _ => String::new(),
    }
}

/// The number of the lesson that a link leads to. The file of a lesson starts with its number.
pub fn lesson_of_link(target: &str) -> Option<usize> {
    target.trim_start_matches("course/").split_once('-')?.0.parse().ok()
}

/// For a link to a lesson, the command that shows that lesson.
fn command_for_link(target: &str) -> Option<String> {
    let number = lesson_of_link(target)?;
    Some(format!(" ({})", inline_code(&format!("mrflow learn {number}"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_becomes_plain_text() {
        let page = "# Keys\n\nA *key* is in [lesson 2](2-shuffle.md)\nand [the book](../trace.md).\n\n\
                    <!-- lines: Job -->\n```text,file=a.txt\nx\n\ny\n```\n\n1. **One.**\n2. Two.\n\n\
                    | you write | meaning |\n| --- | --- |\n| `a \\| b` | both |\n";
        let text = "Keys\n====\n\nA *key* is in lesson 2 (`mrflow learn 2`) and the book.\n\n  \
                    File a.txt:\n    x\n\n    y\n\n1. One.\n\n2. Two.\n\n\
                    you write  meaning\n---------  -------\n`a | b`    both";
        assert_eq!(markdown_to_text(page), text);
        assert_eq!(files(page), [("a.txt".into(), "x\n\ny\n".into())]);
    }

    #[test]
    fn a_line_never_ends_inside_code() {
        let start = "x".repeat(TEXT_WIDTH - 8);
        assert_eq!(markdown_to_text(&format!("{start} `count by k`")), format!("{start}\n`count by k`"));
    }
}
