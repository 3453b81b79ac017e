//! Reads CSV and TSV.

use super::file::{CsvFile, CsvFileState};
use super::header::read_header;
use super::layout::CsvLayout;
use super::options::{CsvOptions, Variant};
use super::parser::CsvParser;
use crate::data::Type;
use crate::error::{Error, Result, Stop};
use crate::formats::location::Setting;
use crate::formats::read::fields::{FieldMatcher, find_column};
use crate::formats::read::file::{OpenFile, OpenInput};
use crate::formats::read::input::FormatData;
use crate::formats::read::reader::{FileCutter, FormatReader, Schema};
use crate::formats::read::request::Request;
use crate::formats::read::sink::ReadTask;
use crate::formats::records::cutter::text_cutter;
use crate::formats::records::head_reader::{USUAL_HEAD_BYTES, text_layout};
use crate::formats::records::parse::parse_segment;
use crate::formats::records::text_file::TextFile;

pub struct CsvReader {
    variant: Variant,
    options: CsvOptions,
}

impl CsvReader {
    pub fn new(variant: Variant) -> Self {
        Self { variant, options: CsvOptions::default() }
    }

    fn open<'a>(&'a self, file: OpenFile<'a>) -> Result<(TextFile<'a>, &'a CsvFileState)> {
        let options = &self.options;
        let layout = text_layout(file, &options.text, USUAL_HEAD_BYTES, |head| {
            FormatData::new(&read_header(head, self.variant, options)?)
        })?;
        let state = file.format_state(|| Ok(CsvFileState::new(layout.header.get()?, options)))?;
        Ok((TextFile { file, options: &options.text, layout, framing: state.framing.clone() }, state))
    }

    /// It is `None` for a file with no rows at all.
    fn layout<'a>(&'a self, file: OpenFile<'a>) -> Result<Option<&'a CsvLayout>> {
        let (_, state) = self.open(file)?;
        Ok(state.layout.as_ref())
    }
}

impl FormatReader for CsvReader {
    fn set_option(&mut self, option: &Setting) -> Result<()> {
        self.options.set(option)
    }

    fn finish_options(&mut self) -> Result<()> {
        self.options.finish()
    }

    fn read_schema(&self, input: &OpenInput, _thorough: bool) -> Result<Schema> {
        let mut matcher = FieldMatcher::default();
        let mut columns = Vec::new();
        for file in input.files() {
            columns.push(self.layout(file)?.map(|layout| matcher.add(&layout.names)).unwrap_or_default());
        }
        if matcher.names.is_empty() {
            let Some(names) = &self.options.columns else {
                let message = format!("{} is empty, so it has no header", input.file(0).data.name());
                return Err(Error::new(message).with_help(
                    "if that may happen, name the fields: `with header = true, columns = [\"a\", \"b\"]`",
                ));
            };
            matcher.add(names);
        }
        for file in input.files() {
            if let Some(CsvLayout { header_error: Some(error), .. }) = self.layout(file)?
                && !file.is_own_output()
            {
                return Err(error.clone());
            }
        }
        let fields = matcher.names.into_iter().map(|name| (name, Type::Auto)).collect();
        Ok(Schema { fields, columns, ..Schema::default() })
    }

    fn cutter(&self, file: OpenFile, request: &Request) -> Result<Box<dyn FileCutter>> {
        let (text, _) = self.open(file)?;
        text_cutter(&text, request)
    }

    fn read(&self, task: ReadTask) -> Result<(), Stop> {
        let mut buffer = Vec::new();
        task.for_each_segment(|segment, sink| {
            let (text, state) = self.open(sink.file)?;
            let mut columns = vec![None; sink.file.input().own_fields().len()];
            for (field, column) in columns.iter_mut().enumerate() {
                if sink.request.wanted[field] {
                    *column = find_column(sink.file, field, self.options.fills_missing)?;
                }
            }
            let Some(layout) = &state.layout else { return Ok(()) };
            let file = CsvFile { text: &text, options: &self.options, layout, state };
            parse_segment(&text, segment, &mut buffer, &mut CsvParser { file, columns }, sink)
        })
    }

    fn line_of_origin(&self, file: OpenFile, distance: u64) -> Result<u64> {
        let (text, _) = self.open(file)?;
        text.line_of_origin(distance)
    }
}
