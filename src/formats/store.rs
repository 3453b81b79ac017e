//! One output from start to end: the checks before the run, the writing, and the commit.

use std::io;
use std::sync::Arc;

use super::append::AppendChecker;
use super::column_types::Statistics;
use super::compression::CompressingWriter;
use super::encoder::{Encoded, Encoder};
use super::host::Host;
use super::part_files::{FilePlace, PartFiles};
use super::read::Input;
use super::target::Target;
use super::write::spool::{Piece, Spool};
use super::write::{ConvertRows, SecondPass, SpooledParts, Workers, WriteQueue};
use crate::data::Batch;
use crate::error::Result;
use crate::storage::{InputFiles, Layout, Output, OutputCommitter, OutputFile, Part};

impl Target {
    /// Refuses a path that overlaps an input, or that holds something that mrflow may not replace.
    pub fn check(&self, inputs: &[Arc<Input>], host: &Host) -> Result<()> {
        check_output(&self.storage_output(host), inputs, host)
    }

    /// Starts to write. Nobody can see the new files before the commit.
    pub fn begin(&self, host: &Host) -> Result<OutputWriter> {
        let encoder = Arc::new(self.encoder()?);
        self.append_checker(host).check_no_sheet_is_lost()?;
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
        let files = PartFiles::new(encoder.clone(), FilePlace::Staging(committer), &host.memory)?;
        Ok(OutputWriter { encoder, host: host.clone(), files, statistics, existing })
    }

    /// Starts to write to a temporary file. It also gives that file, to be read after the commit.
    pub(super) fn begin_temporary(&self, host: &Host) -> Result<(OutputWriter, OutputFile)> {
        let encoder = Arc::new(self.encoder()?);
        let file = OutputFile::temporary(&host.files).map_err(|error| self.write_error(error))?;
        let place = FilePlace::Temporary(file.clone(), host.files.clone());
        let files = PartFiles::new(encoder.clone(), place, &host.memory)?;
        let statistics = Statistics::default();
        Ok((OutputWriter { encoder, host: host.clone(), files, statistics, existing: None }, file))
    }

    fn append_checker(&self, host: &Host) -> AppendChecker {
        AppendChecker { target: self.clone(), host: host.clone() }
    }

    fn storage_output(&self, host: &Host) -> Output {
        Output { destination: self.destination.clone(), checker: Box::new(self.append_checker(host)) }
    }
}

pub(super) fn check_output(output: &Output, inputs: &[Arc<Input>], host: &Host) -> Result<()> {
    let mut input_files = Vec::new();
    for input in inputs.iter().filter(|input| !input.is_table()) {
        input_files.push(InputFiles { patterns: &input.roots, files: input.found_files().collect() });
    }
    output.check(&host.files, &input_files)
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
    /// The writes that [`Self::write`] has left for a thread that has time. The commit does those that remain.
    pub fn queue(&self) -> Arc<WriteQueue> {
        self.files.queue.clone()
    }

    /// Appends rows. The calls come in row order, from any thread.
    pub fn write(&mut self, encoded: Encoded) -> Result<()> {
        self.statistics.merge(encoded.statistics);
        for (part, rows) in encoded.parts {
            let index = self.files.find_or_add(&part)?;
            self.files
                .append(index, rows)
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
        let outcome = self.finish_files(second_pass);
        self.host.check_cancelled()?;
        outcome.map_err(|error| encoder.target.destination.write_error(error))?;
        match self.files.into_place() {
            FilePlace::Staging(committer) => committer.commit(&|| self.host.is_cancelled()),
            FilePlace::Temporary(..) => Ok(1),
        }
    }

    fn finish_files(&mut self, second_pass: Option<SecondPass>) -> io::Result<()> {
        self.files.queue.write_all()?;
        match second_pass {
            None => {}
            Some(SecondPass::ConvertRows(convert)) => self.convert_spooled_rows(&convert)?,
            Some(SecondPass::WriteFiles(write_files)) => {
                let spools = self.take_spools();
                let compression = self.encoder.target.compression;
                let create_file = &mut |index| {
                    Ok(CompressingWriter { output: self.files.take_or_create_file(index)?, compression })
                };
                return write_files(SpooledParts { spools, create_file, host: &self.host });
            }
        }
        for index in 0..self.files.count() {
            self.host.check_cancelled().map_err(io::Error::other)?;
            self.files.finish(index)?;
        }
        Ok(())
    }

    fn take_spools(&mut self) -> Vec<Spool> {
        (0..self.files.count()).map(|index| self.files.take_spool(index)).collect()
    }

    fn convert_spooled_rows(&mut self, convert: &ConvertRows) -> io::Result<()> {
        let mut items = Vec::new();
        let mut work_bytes = 0;
        for (index, spool) in self.take_spools().into_iter().map(Arc::new).enumerate() {
            work_bytes = spool.piece_work_bytes().max(work_bytes);
            items.extend(spool.pieces.iter().map(|piece| (index, spool.clone(), piece.clone())));
        }
        let Self { encoder, host, files, .. } = self;
        let queue = files.queue.clone();
        let encode = |(index, spool, piece): (usize, Arc<Spool>, Piece)| {
            host.check_cancelled().map_err(io::Error::other)?;
            queue.write_all()?;
            let encode_batch = |rows: io::Result<Batch>| {
                encoder.encode_in_format(&convert(&rows?)).map_err(io::Error::other)
            };
            Ok((index, spool.read(&piece)?.map(encode_batch).collect::<io::Result<Vec<_>>>()?))
        };
        let workers = Workers::within_memory(host, work_bytes);
        workers.run_in_order(items.into_iter(), encode, |(index, encoded)| {
            encoded.into_iter().try_for_each(|rows| files.append(index, rows))
        })?;
        queue.write_all()
    }
}
