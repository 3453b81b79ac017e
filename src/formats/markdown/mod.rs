//! Writes a table in GitHub's Markdown. The cells are not padded, so rows can be written as they come.

use std::io::Write;

use super::format::{FileFormat, Properties};
use super::location::FormatOption;
use super::read::{FormatReader, OpenFile, OpenInput, ReadTask, Request, Schema, SegmentCutter};
use super::write::{CellWriter, FormatWriter, OutputFields, RowTemplate, encode_header, write_rows};
use crate::data::{Batch, Texts, Type, Value};
use crate::error::{Error, Result, Stop};

/// These could start a link, a tag, a formula or a style, or end the cell.
const MARKS: &[u8] = b"\\|<>&*_`[]~$";

pub struct Markdown;

impl FileFormat for Markdown {
    fn properties(&self) -> Properties {
        Properties { name: "markdown", part_extension: ".md", needs_a_field: true, ..Properties::default() }
    }

    fn reader(&self) -> Box<dyn FormatReader> {
        Box::new(NoReader)
    }

    fn writer(&self, output: OutputFields) -> Box<dyn FormatWriter> {
        let width = output.fields.len();
        let after = (1..=width).map(|cell| if cell < width { " | " } else { " |\n" }.into()).collect();
        Box::new(MarkdownWriter {
            fields: output.fields,
            template: RowTemplate { start: "| ".into(), after },
        })
    }
}

struct MarkdownWriter {
    fields: Vec<(String, Type)>,
    template: RowTemplate,
}

impl FormatWriter for MarkdownWriter {
    fn file_start(&self) -> Result<Vec<u8>> {
        let mut start = encode_header(&self.fields, |row| self.encode(row))?;
        for (_, ty) in &self.fields {
            start.extend(if matches!(ty, Type::Number | Type::Float) { "| ---: " } else { "| --- " }.bytes());
        }
        start.extend(b"|\n");
        Ok(start)
    }

    fn encode(&self, rows: &Batch) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        write_rows(&mut output, rows, &self.template, &MarkdownCells);
        Ok(output)
    }
}

struct MarkdownCells;

impl CellWriter for MarkdownCells {
    fn null(&self) -> &str {
        ""
    }

    fn quote_for_all(&self, _texts: &Texts) -> Option<&'static str> {
        None
    }

    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize) {
        write_escaped(output, texts.bytes(row).unwrap_or_default());
    }

    fn json(&self, output: &mut Vec<u8>, json: &str) {
        write_escaped(output, json.as_bytes());
    }

    fn value(&self, output: &mut Vec<u8>, value: &Value) {
        write_escaped(output, value.to_string().as_bytes());
    }
}

fn write_escaped(output: &mut Vec<u8>, text: &[u8]) {
    let is_in_word = |position: usize| text.get(position).is_some_and(u8::is_ascii_alphanumeric);
    for (position, &byte) in text.iter().enumerate() {
        match byte {
            b'\r' if text.get(position + 1) == Some(&b'\n') => {}
            b'\n' | b'\r' => output.extend(b"<br>"),
            // Inside a word, as in `user_id`, it has no meaning.
            b'_' if position > 0 && is_in_word(position - 1) && is_in_word(position + 1) => output.push(byte),
            _ if byte.is_ascii_control() => _ = write!(output, "&#{byte};"),
            _ if MARKS.contains(&byte) => output.extend([b'\\', byte]),
            _ => output.push(byte),
        }
    }
}

struct NoReader;

fn cannot_load() -> Error {
    Error::new("mrflow can store a table as markdown, but it cannot load one")
        .with_help("to read the lines of the file, load it `as text`")
}

impl FormatReader for NoReader {
    fn set_option(&mut self, _option: &FormatOption) -> Result<()> {
        Err(cannot_load())
    }

    fn read_schema(&self, _input: &OpenInput, _all_keys: bool) -> Result<Schema> {
        Err(cannot_load())
    }

    fn cutter(&self, _file: OpenFile, _request: &Request) -> Result<Box<dyn SegmentCutter>> {
        Err(cannot_load())
    }

    fn read(&self, _task: ReadTask) -> Result<(), Stop> {
        Err(cannot_load().into())
    }

    fn line_of_origin(&self, _file: OpenFile, _position_in_file: u64) -> Result<u64> {
        Err(cannot_load())
    }
}
