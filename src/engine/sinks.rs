//! The sinks that need their rows in order, and do little else with them.

use super::fitting::{COPIES_TO_ENCODE, with_copyable_batches};
use super::reorder::{Prepared, pass_batch_unchanged, run_in_order, run_in_order_until_failure};
use super::{BlockWriter, Blocks, Context, StageOutput, Tasks};
use crate::data::Batch;
use crate::error::{Result, Stop};
use crate::formats::{Encoded, Encoder, OutputWriter, Target};

/// `phase` names the tasks in the report.
pub(super) fn keep(context: &Context, job: usize, phase: &'static str, tasks: Tasks) -> StageOutput {
    let tasks = with_copyable_batches(context.memory(), COPIES_TO_ENCODE, tasks);
    let writer = BlockWriter::new(context, job);
    let mut blocks = Blocks::new();
    // The memory budget counts the blocks already, so they take no room in the reorder buffer.
    let encode = |batch| Ok(Prepared { value: writer.write(&batch)?, bytes: 0 });
    let output = run_in_order_until_failure(context, job, phase, tasks, encode, |block| {
        blocks.push(block);
        Ok(())
    });
    StageOutput { blocks, ..output }
}

/// All threads encode rows and write the bytes. Only their place in the part files is chosen by one at a time.
/// After a shuffle, the tasks that run here are its reduce tasks.
pub(super) fn store(
    context: &Context,
    job: usize,
    tasks: Tasks,
    target: &Target,
    writer: &mut OutputWriter,
    width: usize,
) -> Result<StageOutput> {
    let encoder = target.encoder()?;
    let encoder = encoder.within(context.memory());
    let queue = writer.queue();
    let write_waiting = || queue.write_all().map_err(|error| target.write_error(error));
    let encode = |mut batch: Batch| {
        write_waiting()?;
        let labels = batch.columns.split_off(width);
        let encoded = encoder.encode(&batch, &labels)?;
        Ok(Prepared { bytes: encoded.bytes(), value: (encoded, batch.row_count) })
    };
    let mut stored_rows = 0;
    let output = run_in_order(context, job, "output", tasks, encode, |(encoded, rows)| {
        stored_rows += rows;
        Ok(writer.write(encoded)?)
    })?;
    Ok(StageOutput { stored_rows, ..output })
}

pub(super) fn encode(
    context: &Context,
    job: usize,
    tasks: Tasks,
    encoder: &Encoder,
    width: usize,
    receive: &mut (dyn FnMut(Encoded, usize) -> Result<(), Stop> + Send),
) -> Result<StageOutput> {
    let encode = |mut batch: Batch| {
        batch.columns.truncate(width);
        let encoded = encoder.encode(&batch, &[])?;
        Ok(Prepared { bytes: encoded.bytes(), value: (encoded, batch.row_count) })
    };
    run_in_order(context, job, "output", tasks, encode, |(encoded, rows)| receive(encoded, rows))
}

pub(super) fn deliver(
    context: &Context,
    job: usize,
    tasks: Tasks,
    receive: &mut (dyn FnMut(Batch) -> Result<(), Stop> + Send),
) -> Result<StageOutput> {
    run_in_order(context, job, "output", tasks, pass_batch_unchanged, receive)
}
