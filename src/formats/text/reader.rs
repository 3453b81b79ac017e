//! Reads plain text. Each line is a row with the one field `line`.

use std::ops::Range;
use std::sync::Arc;

use crate::data::{Column, TextKind, Texts, Type};
use crate::error::{Result, Stop};
use crate::formats::location::Setting;
use crate::formats::read::file::{OpenFile, OpenInput};
use crate::formats::read::input::FormatData;
use crate::formats::read::reader::{FileCutter, FormatReader, Schema};
use crate::formats::read::request::Request;
use crate::formats::read::sink::ReadTask;
use crate::formats::records::chunk::Chunk;
use crate::formats::records::cutter::text_cutter;
use crate::formats::records::decode::BOM;
use crate::formats::records::framing::Lines;
use crate::formats::records::head_reader::text_layout;
use crate::formats::records::lines::{batch_rows, lines};
use crate::formats::records::options::TextOptions;
use crate::formats::records::parse::{Parser, parse_segment};
use crate::formats::records::sink::RecordSink;
use crate::formats::records::text_file::TextFile;

/// The position of `line` among the fields.
const LINE_FIELD: usize = 0;

#[derive(Default)]
pub struct TextReader {
    options: TextOptions,
}

impl TextReader {
    fn open<'a>(&'a self, file: OpenFile<'a>) -> Result<TextFile<'a>> {
        // There is no header, so only a byte order mark can stand before the first line.
        let layout = text_layout(file, &self.options, BOM.len(), |_| Ok(FormatData::default()))?;
        Ok(TextFile { file, options: &self.options, layout, framing: Arc::new(Lines) })
    }
}

impl FormatReader for TextReader {
    fn set_option(&mut self, option: &Setting) -> Result<()> {
        self.options.set(option)
    }

    fn read_schema(&self, _input: &OpenInput, _thorough: bool) -> Result<Schema> {
        Ok(Schema { fields: vec![("line".into(), Type::Text)], ..Schema::default() })
    }

    fn cutter(&self, file: OpenFile, request: &Request) -> Result<Box<dyn FileCutter>> {
        text_cutter(&self.open(file)?, request)
    }

    fn read(&self, task: ReadTask) -> Result<(), Stop> {
        let mut parser = LineParser { is_line_wanted: task.request.wanted[LINE_FIELD] };
        let mut buffer = Vec::new();
        task.for_each_segment(|segment, sink| {
            parse_segment(&self.open(sink.file)?, segment, &mut buffer, &mut parser, sink)
        })
    }

    fn line_of_origin(&self, file: OpenFile, distance: u64) -> Result<u64> {
        self.open(file)?.line_of_origin(distance)
    }
}

struct LineParser {
    is_line_wanted: bool,
}

impl Parser for LineParser {
    fn parse(&mut self, chunk: &Chunk, range: Range<usize>, sink: &mut RecordSink) -> Result<(), Stop> {
        let all_lines = lines(chunk, range, sink.text.options);
        for lines in all_lines.chunks(batch_rows(all_lines.len())) {
            let starts: Vec<_> = lines.iter().map(|line| line.start).collect();
            // The column points into the chunk, so no text is copied.
            let column = if self.is_line_wanted {
                Texts::new(chunk.text.clone(), lines.to_vec(), TextKind::Plain).into()
            } else {
                Column::NULL
            };
            sink.rows(chunk, &starts, vec![column])?;
        }
        Ok(())
    }
}
