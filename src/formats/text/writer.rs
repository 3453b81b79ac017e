//! Writes plain text. Each row is a line, with a tab between its cells.

use crate::data::{Batch, Type};
use crate::error::Result;
use crate::formats::location::Setting;
use crate::formats::write::lines::{LineOptions, encode_header, write_plain_lines};
use crate::formats::write::writer::FormatWriter;

pub struct TextWriter {
    fields: Vec<(String, Type)>,
    options: LineOptions,
}

impl TextWriter {
    pub fn new(fields: Vec<(String, Type)>) -> Self {
        Self { fields, options: LineOptions { separator: "\t".into(), has_header: false, null: None } }
    }
}

impl FormatWriter for TextWriter {
    fn set_option(&mut self, option: &Setting) -> Result<()> {
        self.options.set(option)
    }

    fn finish_options(&self) -> Result<()> {
        self.options.check_null(false)
    }

    fn file_start(&self) -> Result<Vec<u8>> {
        if self.options.has_header {
            encode_header(&self.fields, |row| self.encode(row))
        } else {
            Ok(Vec::new())
        }
    }

    fn encode(&self, rows: &Batch) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        write_plain_lines(
            &mut output,
            rows,
            &self.options.separator,
            self.options.null_text(),
            &self.fields,
        )?;
        Ok(output)
    }
}
