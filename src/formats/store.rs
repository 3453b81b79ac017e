//! One output from start to end: the checks before the run, the writing, and the commit.

use std::io::{self, BufReader};
use std::sync::Arc;

use super::append::AppendChecker;
use super::column_types::Statistics;
use super::compression::CompressingWriter;
use super::encoder::{Encoded, EncodedRows, Encoder};
use super::host::Host;
use super::part_files::PartFiles;
use super::read::Input;
use super::target::Target;
use super::write::{ConvertRows, SecondPass, WriteFile, spool};
use crate::error::{Error, Result};
use crate::storage::{InputFiles, Layout, Output, OutputCommitter, Part};

/// This many bytes of spooled rows are read at a time, to be encoded in parallel.
const SPOOL_READ_BYTES: usize = 4 << 20;

impl Target {
    /// Refuses a path that overlaps an input, or that holds something that mrflow may not replace.
    pub fn check(&self, inputs: &[Arc<Input>], host: &Host) -> Result<()> {
        let mut input_files = Vec::new();
        for input in inputs {
            input_files.push(InputFiles { patterns: &input.roots, files: input.found_files().collect() });
        }
        self.storage_output(host).check(&host.files, &input_files)
    }

    /// Starts to write. Nobody can see the new files before the commit.
    pub fn begin(&self, host: &Host) -> Result<OutputWriter> {
        let encoder = Arc::new(self.encoder()?);
        let committer = OutputCommitter::set_up(&host.files, self.storage_output(host))?;
        let mut existing = None;
        if encoder.format.keeps_existing_types() {
            existing = self.append_checker(host).existing_part()?;
        }
        let statistics = Statistics::default();
        if existing.is_some() {
            // If the fields do not fit the existing parts, say so before the work is done.
            let second_pass = encoder.format.second_pass(&statistics, existing.as_ref());
            second_pass.map_err(|error| error.at(self.destination.span))?;
        }
        let files = PartFiles::new(encoder.clone(), committer)?;
        Ok(OutputWriter { encoder, host: host.clone(), files, statistics, existing })
    }

    fn append_checker(&self, host: &Host) -> AppendChecker {
        AppendChecker { target: self.clone(), host: host.clone() }
    }

    fn storage_output(&self, host: &Host) -> Output {
        Output { destination: self.destination.clone(), checker: Box::new(self.append_checker(host)) }
    }
}

/// An output that is being written. Dropping it removes all that it wrote.
pub struct OutputWriter {
    encoder: Arc<Encoder>,
    host: Host,
    files: PartFiles,
    statistics: Statistics,
    /// For `append`, a part whose column types the new parts must have.
    existing: Option<Input>,
}

impl OutputWriter {
    /// Appends rows. The calls come in row order, from any thread.
    pub fn write(&mut self, encoded: Encoded) -> Result<()> {
        self.statistics.merge(encoded.statistics);
        for (part, rows) in encoded.parts {
            let index = self.files.find_or_add(&part)?;
            self.files
                .append(index, &rows)
                .map_err(|error| self.encoder.target.destination.write_error(error))?;
        }
        Ok(())
    }

    /// Completes the files, puts them in place of the old output, and says how many there are. If the run is
    /// cancelled before that, the old output stays as it is.
    pub fn commit(mut self) -> Result<usize> {
        let encoder = self.encoder.clone();
        // A numbered part gets a file even if it has no rows.
        let numbered_parts = match encoder.target.destination.layout {
            Layout::Single => 1,
            Layout::Parts(parts) => parts,
            Layout::Folders(_) => 0,
        };
        for number in 0..numbered_parts {
            self.files.find_or_add(&Part::Number(number))?;
        }
        let mut second_pass = None;
        if encoder.spools_rows {
            second_pass = Some(encoder.format.second_pass(&self.statistics, self.existing.as_ref())?);
        }
        for index in 0..self.files.count() {
            let outcome = match &second_pass {
                None => self.files.finish(index),
                Some(SecondPass::ConvertRows(convert)) => self.convert_spooled_rows(index, convert),
                Some(SecondPass::WriteFile(write_file)) => self.write_from_spool(index, write_file),
            };
            self.host.check_cancelled()?;
            outcome.map_err(|error| encoder.target.destination.write_error(error))?;
        }
        self.files.into_committer().commit(&|| self.host.is_cancelled())
    }

    fn write_from_spool(&mut self, index: usize, write_file: &WriteFile) -> io::Result<()> {
        let spool = self.files.take_spool(index);
        let mut output = CompressingWriter {
            output: self.files.take_or_create_file(index)?,
            compression: self.encoder.target.compression,
        };
        write_file(&mut BufReader::new(spool.reader()?), &mut output, &self.host)?;
        output.output.finish()?;
        spool.remove()
    }

    fn convert_spooled_rows(&mut self, index: usize, convert: &ConvertRows) -> io::Result<()> {
        let Self { encoder, host, files, .. } = self;
        let spool = files.take_spool(index);
        let mut reader = BufReader::new(spool.reader()?);
        let mut to_encode = spool::read_some(&mut reader, SPOOL_READ_BYTES)?;
        let mut to_write: Vec<EncodedRows> = Vec::new();
        // While some rows are encoded, the rows before them are written and the rows after them are read.
        while !(to_encode.is_empty() && to_write.is_empty() || host.is_cancelled()) {
            let mut next_rows = Ok(Vec::new());
            let mut write_and_read = || {
                for rows in &to_write {
                    files.append(index, rows)?;
                }
                spool::read_some(&mut reader, SPOOL_READ_BYTES)
            };
            let mut tasks: Vec<EncodingWork> = vec![Box::new(|| {
                next_rows = write_and_read();
                None
            })];
            for rows in &to_encode {
                tasks.push(Box::new(|| Some(encoder.encode_in_format(&convert(rows)))));
            }
            let encoded: Result<_, Error> =
                host.threads.map(tasks, |task| task()).into_iter().flatten().collect();
            to_encode = next_rows?;
            to_write = encoded.map_err(io::Error::other)?;
        }
        files.finish(index)?;
        drop(reader);
        spool.remove()
    }
}

/// Work for one thread during the second pass. It returns the rows that it has encoded, if any.
type EncodingWork<'a> = Box<dyn FnOnce() -> Option<Result<EncodedRows>> + Send + 'a>;
