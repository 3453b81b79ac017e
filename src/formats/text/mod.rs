//! Plain text: `load` makes a row of each line, and `store` writes a line for each row, as Hadoop does.

mod reader;
mod writer;

use super::format::{FileFormat, Properties};
use super::read::reader::FormatReader;
use super::write::writer::{FormatWriter, OutputFields};

pub struct Text;

impl FileFormat for Text {
    fn properties(&self) -> Properties {
        Properties {
            name: "text",
            extensions: &["txt"],
            load_options: &["encoding", "skip", "comment", "footer"],
            store_options: &["separator", "header", "null"],
            ..Properties::default()
        }
    }

    fn reader(&self) -> Box<dyn FormatReader> {
        Box::new(reader::TextReader::default())
    }

    fn writer(&self, output: OutputFields) -> Box<dyn FormatWriter> {
        Box::new(writer::TextWriter::new(output.fields))
    }
}
