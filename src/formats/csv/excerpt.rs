//! Reads the start or the end of a file a second time, to compare a suspect row with the other rows.

use std::io::{self, Read};

use crate::formats::records::footer::WithoutFooter;
use crate::formats::records::text_file::TextFile;

/// This is far less than is saved of standard input, so a pipe has the same preview as a file.
const MAX_PREVIEW_BYTES: u64 = 1 << 20;
/// In a large file, an error can count the rows of a footer up to this number.
const MAX_ENDING_ROWS: usize = 200;

/// Some records of a file.
pub struct Excerpt {
    pub offset: u64,
    pub bytes: Vec<u8>,
    /// Whether nothing follows these records.
    pub is_last: bool,
}

impl Excerpt {
    /// The first rows of data. If they cannot be read, the run reports why when it comes to them.
    pub fn preview(file: &TextFile) -> Self {
        let mut bytes = Vec::new();
        let is_last = file.records().is_ok_and(|text| {
            let outcome = text.reader.take(MAX_PREVIEW_BYTES).read_to_end(&mut bytes);
            outcome.is_ok_and(|length| (length as u64) < MAX_PREVIEW_BYTES)
        });
        Self { offset: file.layout.start, bytes, is_last }
    }

    /// The last rows. Those of a pipe can be read only once, so they are left for the run.
    pub fn ending(file: &TextFile) -> Option<Self> {
        if file.file.data.is_pipe() {
            return None;
        }
        let mut before =
            WithoutFooter::new(file.records().ok()?.reader, file.framing.clone(), MAX_ENDING_ROWS);
        let length = io::copy(&mut before, &mut io::sink()).ok()?;
        Some(Self { offset: file.layout.start + length, bytes: before.into_footer(), is_last: true })
    }
}
