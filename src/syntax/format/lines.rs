//! The lines of the result. The comments at their ends are aligned.

use unicode_width::UnicodeWidthStr;

use super::WIDTH;

const SPACES_BEFORE_COMMENT: usize = 3;

#[derive(Default)]
struct Line<'a> {
    code: String,
    width: usize,
    comment: Option<&'a str>,
    continues_statement: bool,
}

#[derive(Default)]
pub struct Lines<'a> {
    finished: Vec<Line<'a>>,
    current: Line<'a>,
}

impl<'a> Lines<'a> {
    pub fn column(&self) -> usize {
        self.current.width
    }

    pub fn write(&mut self, text: &str) {
        self.current.code.push_str(text);
        self.current.width += text.width();
    }

    pub fn end_with_comment(&mut self, comment: &'a str) {
        self.current.comment = Some(comment);
    }

    /// Ends the current line. At the start of the script it does nothing.
    pub fn start_line(&mut self, indent: usize, after_empty_line: bool, continues_statement: bool) {
        if self.current.code.is_empty() {
            return;
        }
        let next = Line { code: " ".repeat(indent), width: indent, comment: None, continues_statement };
        self.finished.push(std::mem::replace(&mut self.current, next));
        if after_empty_line {
            self.finished.push(Line::default());
        }
    }

    /// The text of the lines that have been ended.
    pub fn into_text(self) -> String {
        let mut text = String::new();
        let mut rest = &self.finished[..];
        while !rest.is_empty() {
            let (count, column) = aligned_lines(rest);
            for line in rest.split_off(..count).unwrap_or_default() {
                text += &line.code;
                if let Some(comment) = line.comment {
                    text += &" ".repeat(column - line.width);
                    text += comment;
                }
                text.push('\n');
            }
        }
        text
    }
}

/// How many of the first lines start their comments at one column, and that column.
/// They end with an empty line, or before a line with which one of the comments would go past the width.
/// A statement with several lines is aligned by itself, so that a change in it moves no comment of another.
fn aligned_lines(lines: &[Line]) -> (usize, usize) {
    let (mut column, mut longest_comment) = (0, 0);
    let continues = |position: usize| lines.get(position).is_some_and(|line| line.continues_statement);
    for (count, line) in lines.iter().enumerate() {
        if line.code.is_empty() {
            return (count + 1, column);
        }
        if count > 0 && !continues(count) && (continues(count - 1) || continues(count + 1)) {
            return (count, column);
        }
        let Some(comment) = line.comment else { continue };
        let new_column = column.max(line.width + SPACES_BEFORE_COMMENT);
        longest_comment = longest_comment.max(comment.width());
        if column > 0 && new_column + longest_comment > WIDTH {
            return (count, column);
        }
        column = new_column;
    }
    (lines.len(), column)
}
