//! Moves blocks between the coordinator and the cluster.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::application::{Connection, DriverRequest};
use super::frames::{decode_block, encode_block, lost};
use crate::data::Batch;
use crate::engine::{Block, Blocks, Context, RemoteBlock, bytes_in, group_blocks};
use crate::error::Result;

/// The most bytes of rows that pass through the driver at once.
pub const MAX_TRANSFER_BYTES: usize = 32 << 20;

/// Puts the blocks that are in this process on the cluster, and says where each one is. If they are few,
/// it leaves them to be sent together with their tasks.
pub fn upload<'a>(
    spark: &Connection,
    context: &Context,
    blocks: impl Iterator<Item = &'a Arc<Block>>,
) -> Result<HashMap<*const Block, RemoteBlock>> {
    let mut local: Blocks = blocks.filter(|block| block.as_remote().is_none()).cloned().collect();
    let mut uploaded = HashMap::new();
    if bytes_in(&local) <= 32 * spark.task_memory.block_size {
        return Ok(uploaded);
    }
    let mut seen = HashSet::new();
    local.retain(|block| seen.insert(Arc::as_ptr(block)));
    for group in group_blocks(&local, MAX_TRANSFER_BYTES) {
        let encoded: Vec<_> =
            group.iter().map(|block| Ok(encode_block(0, &block.read()?))).collect::<Result<_>>()?;
        let (dataset, _) =
            spark.make_dataset(context, |dataset| DriverRequest::Put { dataset }, &encoded, &mut drop)?;
        for (index, block) in group.iter().enumerate() {
            let remote =
                RemoteBlock { dataset: dataset.clone(), task: 0, index, checksum: 0, fingerprint: 0 };
            uploaded.insert(Arc::as_ptr(block), remote);
        }
    }
    Ok(uploaded)
}

/// The rows of some blocks that one stage made, wherever the blocks are.
pub fn fetch(spark: &Connection, context: &Context, blocks: &[Arc<Block>]) -> Result<Vec<Batch>> {
    let remote: Vec<_> = blocks.iter().filter_map(|block| block.as_remote()).collect();
    let mut frames = Vec::new();
    for remote in remote.chunk_by(|first, second| first.dataset == second.dataset) {
        let wanted = remote.iter().map(|block| [block.task, block.index]).collect();
        frames.extend(spark.ask(context, &DriverRequest::Fetch { dataset: *remote[0].dataset, wanted })?);
    }
    let mut frames = frames.into_iter();
    let read = |block: &Arc<Block>| match block.as_remote() {
        Some(remote) => decode_block(remote.checksum, &frames.next().ok_or_else(lost)?.content),
        None => block.read(),
    };
    blocks.iter().map(read).collect()
}
