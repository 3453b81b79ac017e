//! Reads CSV and TSV.

use std::sync::{Arc, Mutex};

use hashbrown::HashSet;

use super::columns::CellEdges;
use super::early_rows::EarlyRowsParser;
use super::file::{CsvFile, CsvFileState};
use super::header::read_header;
use super::layout::CsvLayout;
use super::options::{CsvOptions, Variant};
use super::parser::CsvParser;
use super::plain_start::{WHY_HEADER_WAITS, end_after_plain_start};
use crate::data::Type;
use crate::error::{Error, Result, Stop};
use crate::formats::location::FormatOption;
use crate::formats::read::{
    FieldMatcher, FormatData, FormatReader, OpenFile, OpenInput, ReadTask, Request, Schema, SegmentCutter,
    TextHead, find_column,
};
use crate::formats::records::{
    Lines, Parser, TextFile, USUAL_HEAD_BYTES, parse_segment, text_cutter, text_head,
};
use crate::threads::lock;
use crate::wording::quote;

pub struct CsvReader {
    variant: Variant,
    options: CsvOptions,
    /// Files with the same header share one copy of it.
    headers: Mutex<HashSet<FormatData>>,
    /// The header that was decoded last. The next file usually has the same.
    last_layout: Mutex<Option<(FormatData, Option<Arc<CsvLayout>>)>>,
}

impl CsvReader {
    pub fn new(variant: Variant, options: CsvOptions) -> Self {
        Self { variant, options, headers: Mutex::default(), last_layout: Mutex::default() }
    }

    fn head<'a>(&self, file: OpenFile<'a>) -> Result<&'a TextHead> {
        text_head(file, &self.options.text, USUAL_HEAD_BYTES, |head| {
            let is_provisional = end_after_plain_start(head, self.variant, &self.options)?;
            let layout =
                file.while_waiting(WHY_HEADER_WAITS, || read_header(head, self.variant, &self.options))?;
            let header = FormatData::new(&layout.map(|layout| CsvLayout { is_provisional, ..layout }))?;
            Ok(lock(&self.headers).get_or_insert(header).clone())
        })
    }

    /// It is `None` for a file with no rows at all.
    fn layout(&self, head: &TextHead) -> Result<Option<Arc<CsvLayout>>> {
        if let Some((header, layout)) = &*lock(&self.last_layout)
            && *header == head.header
        {
            return Ok(layout.clone());
        }
        let layout: Option<Arc<CsvLayout>> = head.header.get()?;
        *lock(&self.last_layout) = Some((head.header.clone(), layout.clone()));
        Ok(layout)
    }

    fn open<'a>(&'a self, file: OpenFile<'a>) -> Result<(TextFile<'a>, Option<Arc<CsvLayout>>)> {
        let options = &self.options;
        let head = self.head(file)?;
        let layout = self.layout(head)?;
        let record_ends = match &layout {
            Some(layout) => layout.dialect.record_ends(options),
            None => Arc::new(Lines),
        };
        Ok((TextFile { file, options: &options.text, head, record_ends }, layout))
    }
}

impl FormatReader for CsvReader {
    fn set_option(&mut self, option: &FormatOption) -> Result<()> {
        self.options.set(option)
    }

    fn finish_options(&mut self) -> Result<()> {
        self.options.finish()
    }

    fn read_schema(&self, input: &OpenInput, _all_keys: bool) -> Result<Schema> {
        let mut matcher = FieldMatcher::default();
        let mut columns = Vec::new();
        let mut header_error = None;
        let heads = input.host.map_as_tasks(input.files(), |file| self.head(file));
        for (file, head) in input.files().zip(heads) {
            let layout = self.layout(head?)?;
            columns.push(layout.as_ref().map(|layout| matcher.add(&layout.names)).unwrap_or_default());
            if let Some(CsvLayout { header_error: Some(error), .. }) = layout.as_deref()
                && header_error.is_none()
                && !file.is_own_output()
            {
                header_error = Some(error.clone());
            }
        }
        if matcher.names.is_empty() {
            let Some(names) = &self.options.columns else {
                let file = input.file(0);
                let sheet = file.sheet().map(|sheet| format!("the sheet {} of ", quote(&sheet.name)));
                let message = format!(
                    "{}{} is empty, so it has no header",
                    sheet.unwrap_or_default(),
                    file.info.name()
                );
                return Err(Error::new(message).with_help(
                    "if the file can be empty, name the fields: `with header = true, columns = [\"a\", \
                     \"b\"]`",
                ));
            };
            matcher.add(names);
        }
        if let Some(error) = header_error {
            return Err(error);
        }
        let fields = matcher.names.into_iter().map(|name| (name, Type::Auto)).collect();
        Ok(Schema { fields, columns, ..Schema::default() })
    }

    fn cutter(&self, file: OpenFile, request: &Request) -> Result<Box<dyn SegmentCutter>> {
        let (text, _) = self.open(file)?;
        text_cutter(&text, request)
    }

    fn read(&self, task: ReadTask) -> Result<(), Stop> {
        let mut buffer = Vec::new();
        let edges = &CellEdges::new(&self.options);
        task.for_each_segment(|segment, receiver| {
            let (text, layout) = self.open(receiver.file)?;
            let mut columns = vec![None; receiver.file.input().own_fields().len()];
            for (field, column) in columns.iter_mut().enumerate() {
                if receiver.request.wanted[field] {
                    *column = find_column(receiver.file, field, self.options.fills_missing)?;
                }
            }
            let Some(layout) = &layout else { return Ok(()) };
            // What is learned about a file is kept only if other tasks read parts of it too.
            let own_state = CsvFileState::default();
            let state = match segment.range {
                Some(_) => receiver.file.format_state(|| Ok(CsvFileState::default()))?,
                None => &own_state,
            };
            let file = CsvFile { text: &text, options: &self.options, layout, state };
            let mut parser = CsvParser { file, columns, edges };
            let parser: &mut dyn Parser =
                if layout.is_provisional { &mut EarlyRowsParser::new(parser) } else { &mut parser };
            parse_segment(&text, segment, &mut buffer, parser, receiver)
        })
    }

    fn line_of_origin(&self, file: OpenFile, position_in_file: u64) -> Result<u64> {
        let (text, _) = self.open(file)?;
        text.line_of_origin(position_in_file)
    }
}
