//! Rows that wait between jobs: in memory while the budget lasts, and after that on disk.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::elsewhere::Address;
use super::{Counter, Run, Task, Tasks, lock};
use crate::data::{Batch, codec};
use crate::error::{Error, Result};

/// What a block takes beyond its rows.
const OVERHEAD: usize = 128;

/// How `--memory` is shared out.
#[derive(Debug)]
pub(crate) struct Memory {
    pub limit: usize,
    /// The rows that one thread may work on at a time. Sorting them takes a few times as much.
    pub work: usize,
    /// The size of a block.
    pub block: usize,
    /// What blocks in memory may take in all, and what they do.
    for_blocks: usize,
    in_blocks: AtomicUsize,
}

impl Memory {
    /// A range reads the blocks at its ends whole, to use a part of each, so blocks are kept small.
    pub const BLOCK_BYTES: usize = 24 << 10;

    pub fn new(limit: usize, threads: usize, largest_block: usize) -> Self {
        let work = (limit / 6 / threads).min(256 << 20);
        Self {
            limit,
            work,
            block: (work / 256).clamp(256, largest_block),
            for_blocks: limit / 4,
            in_blocks: AtomicUsize::new(0),
        }
    }
}

pub(crate) struct Block {
    pub rows: usize,
    /// What its rows take when they have been read.
    pub bytes: usize,
    home: Home,
}

enum Home {
    /// Encoded like the others, which takes about half the room.
    Memory(Box<[u8]>, Arc<Memory>),
    Disk {
        file: Arc<Mutex<File>>,
        offset: u64,
        length: usize,
    },
    Cluster(Address),
}

/// Rows in order.
pub(crate) type Blocks = Vec<Arc<Block>>;

/// Makes the blocks of one job.
pub(crate) struct Shelf<'a> {
    run: &'a Run<'a>,
    job: usize,
    /// One for each thread, made when needed. They have no names, so nothing is left even after a crash.
    files: Vec<Mutex<Option<Arc<Mutex<File>>>>>,
}

impl Block {
    pub fn on_cluster(rows: usize, bytes: usize, address: Address) -> Arc<Self> {
        Arc::new(Self { rows, bytes, home: Home::Cluster(address) })
    }

    pub fn address(&self) -> Option<&Address> {
        if let Home::Cluster(address) = &self.home { Some(address) } else { None }
    }

    pub fn read(&self) -> Result<Batch> {
        match &self.home {
            Home::Memory(bytes, _) => decoded(bytes),
            Home::Disk { file, offset, length } => {
                let mut bytes = vec![0; *length];
                let mut file = lock(file);
                file.seek(SeekFrom::Start(*offset))
                    .and_then(|_| file.read_exact(&mut bytes))
                    .map_err(spill_error)?;
                drop(file);
                decoded(&bytes)
            }
            Home::Cluster(_) => Err(Error::new("these rows are kept on a cluster")),
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Home::Memory(bytes, memory) = &self.home {
            memory.in_blocks.fetch_sub(bytes.len() + OVERHEAD, Ordering::Relaxed);
        }
    }
}

impl Shelf<'_> {
    pub fn put(&self, batch: &Batch) -> Result<Arc<Block>> {
        let (memory, rows, bytes) = (&self.run.engine.memory, batch.rows, batch.bytes() + OVERHEAD);
        let mut encoded = Vec::with_capacity(bytes);
        codec::write_batch(&mut encoded, batch);
        let reserve =
            |taken: usize| Some(taken + encoded.len() + OVERHEAD).filter(|&taken| taken <= memory.for_blocks);
        let home = match memory.in_blocks.fetch_update(Ordering::Relaxed, Ordering::Relaxed, reserve) {
            Ok(_) => Home::Memory(encoded[..].into(), memory.clone()),
            Err(_) => self.spill(&encoded, rows).map_err(spill_error)?,
        };
        Ok(Arc::new(Block { rows, bytes, home }))
    }

    fn spill(&self, bytes: &[u8], rows: usize) -> std::io::Result<Home> {
        self.run.count(self.job, Counter::Spilled, rows);
        let mut mine = lock(&self.files[rayon::current_thread_index().unwrap_or(0) % self.files.len()]);
        let file = match &*mine {
            Some(file) => file.clone(),
            None => mine.insert(Arc::new(Mutex::new(tempfile::tempfile()?))).clone(),
        };
        let mut writer = lock(&file);
        let offset = writer.seek(SeekFrom::End(0))?;
        writer.write_all(bytes)?;
        drop(writer);
        Ok(Home::Disk { file, offset, length: bytes.len() })
    }
}

fn decoded(bytes: &[u8]) -> Result<Batch> {
    codec::read_batch(bytes).ok_or_else(|| spill_error(std::io::ErrorKind::InvalidData.into()))
}

fn spill_error(error: std::io::Error) -> Error {
    Error::new(format!("cannot keep rows in a temporary file in {}: {error}", std::env::temp_dir().display()))
        .with_help(
            "make room there, name another folder in TMPDIR (TMP on Windows), or allow more `--memory`",
        )
}

impl<'a> Run<'a> {
    pub(crate) fn shelf(&'a self, job: usize) -> Shelf<'a> {
        Shelf {
            run: self,
            job,
            files: (0..self.engine.pool.current_num_threads()).map(|_| Mutex::default()).collect(),
        }
    }

    /// Runs tasks, and keeps their rows.
    pub(crate) fn keep(&'a self, job: usize, tasks: Tasks) -> Result<Blocks> {
        let (shelf, mut blocks) = (self.shelf(job), Blocks::new());
        self.in_order(
            (job, "keep"),
            tasks,
            |batch| Ok((shelf.put(&batch)?, 0)),
            |block| {
                blocks.push(block);
                Ok(())
            },
        )?;
        Ok(blocks)
    }
}

pub(crate) fn rows_in(blocks: &Blocks) -> usize {
    blocks.iter().map(|block| block.rows).sum()
}

/// Tasks that give the rows of these blocks. `finish` also gets the number of each batch's first row.
pub(super) fn replay<'a>(
    blocks: Blocks,
    finish: impl Fn(Batch, usize) -> Batch + Copy + Send + 'a,
) -> Tasks<'a> {
    const TASK_BYTES: usize = 1 << 20;
    let (mut blocks, mut rows) = (blocks.into_iter().peekable(), 0);
    Box::new(std::iter::from_fn(move || {
        let mut bytes = 0;
        let share: Blocks = std::iter::from_fn(|| {
            blocks.next_if(|_| bytes < TASK_BYTES).inspect(|block| bytes += block.bytes)
        })
        .collect();
        let mut first = rows;
        rows += rows_in(&share);
        (!share.is_empty()).then(|| {
            Ok(Box::new(move |_, push: super::Push| {
                share.into_iter().try_for_each(|block| {
                    first += block.rows;
                    push(finish(block.read()?, first - block.rows))
                })
            }) as Task)
        })
    }))
}

pub(crate) fn tasks_of<'a>(blocks: Blocks) -> Tasks<'a> {
    replay(blocks, |batch, _| batch)
}
