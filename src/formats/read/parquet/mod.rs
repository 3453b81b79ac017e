//! Parquet: a split is some row groups, and only the wanted columns are fetched.

mod fields;
mod leaf;
mod schema;

use std::fmt::Display;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use hashbrown::{HashMap, HashSet};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

pub use self::fields::add_parquet_fields;
use self::leaf::Entries;
use self::schema::{Form, Node};
use super::fields::check_missing_column;
use super::options::repeated;
use super::output::Destination;
use super::source::Source;
use super::splits::Segment;
use super::storage;
use crate::data::{BATCH_ROWS, Column, Type};
use crate::error::{Error, Result, quote};
use crate::formats::write::{AutoStyle, ColumnType};

/// In files with no [`AutoStyle::KEY`], the key of a list of the fields whose strings are `auto`.
const AUTO_KEY: &str = "mrflow.auto";

/// What the end of a Parquet file says about it.
#[derive(Debug)]
pub struct Footer {
    metadata: ParquetMetaData,
    pub names: Vec<String>,
    nodes: Vec<Node>,
    /// For each node, the number of leaves before it.
    first_leaves: Vec<usize>,
    /// Stands in for a file that is compressed as a whole, or comes through a pipe.
    copy: Option<Chunks>,
}

/// A file, as the library wants it.
#[derive(Clone, Debug)]
struct Chunks {
    file: storage::File,
    length: u64,
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<storage::RangeReader>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.file.range(start..self.length)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if length as u64 > self.length.saturating_sub(start) {
            return Err(ParquetError::EOF("a page lies past the end of the file".into()));
        }
        let mut bytes = vec![0; length];
        self.file.range(start..self.length).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

fn chunks(source: &Source, copy: &Option<Chunks>) -> Result<Chunks> {
    copy.clone().map_or_else(|| Ok(Chunks { file: source.open()?, length: source.entry.bytes }), Ok)
}

fn damaged(cause: impl Display) -> Error {
    Error::new(cause.to_string())
        .with_help("it is cut short, damaged, or not Parquet of a kind that mrflow reads")
}

/// The library panics on some damaged files.
fn guarded<T>(source: &Source, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(damaged("its data makes no sense")));
    outcome.map_err(|error| error.within(format!("cannot read {}", source.name)))
}

/// Marks the columns that `store` made of `auto`s.
fn set_styles(nodes: &mut [Node], metadata: &ParquetMetaData) -> Result<()> {
    let list = |key: &str| {
        let mut pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
        pairs.find(|pair| pair.key == key).and_then(|pair| pair.value.as_deref()).unwrap_or("[]")
    };
    let autos: Vec<String> = serde_json::from_str(list(AUTO_KEY)).map_err(damaged)?;
    let styles: Vec<(Vec<String>, AutoStyle)> =
        serde_json::from_str(list(AutoStyle::KEY)).map_err(damaged)?;
    let (autos, styles) = (HashSet::<_>::from_iter(autos), HashMap::<_, _>::from_iter(styles));
    let mut paths =
        metadata.file_metadata().schema_descr().columns().iter().map(|column| column.path().parts());
    for node in nodes {
        node.set_styles(&mut |column| {
            let path = paths.next()?;
            let is_listed = column == ColumnType::String && autos.contains(path.first()?);
            styles.get(path).cloned().or(is_listed.then(AutoStyle::default))
        });
    }
    Ok(())
}

impl Footer {
    pub fn read(source: &Source) -> Result<Self> {
        let mut copy = None;
        if source.is_pipe() || source.is_compressed() {
            let copied =
                source.decompressed().and_then(|(mut bytes, _)| storage::File::temporary(&mut bytes));
            let (file, length) = copied.map_err(|error| source.unreadable(error))?;
            copy = Some(Chunks { file, length });
        }
        let chunks = chunks(source, &copy)?;
        guarded(source, || {
            let metadata = ParquetMetaDataReader::new().parse_and_finish(&chunks).map_err(damaged)?;
            let columns = metadata.file_metadata().schema().get_fields();
            let names: Vec<String> = columns.iter().map(|column| column.name().into()).collect();
            if let Some(name) = repeated(&names) {
                return Err(Error::new(format!("it has two columns named {}", quote(name))));
            }
            let mut nodes: Vec<_> =
                columns.iter().map(|column| Node::column(column)).collect::<Result<_>>()?;
            set_styles(&mut nodes, &metadata)?;
            let first_leaves = nodes
                .iter()
                .scan(0, |next, node| Some(std::mem::replace(next, *next + node.leaves)))
                .collect();
            Ok(Self { metadata, names, nodes, first_leaves, copy })
        })
    }

    pub fn of_type(&self, column: usize) -> Type {
        self.nodes[column].of_type()
    }

    /// Whether the footer shows that a column has no value in any row.
    fn is_all_null(&self, column: usize) -> bool {
        let leaf = self.first_leaves[column];
        let is_null = |group: &RowGroupMetaData| {
            let nulls = group.columns().get(leaf).and_then(|chunk| chunk.statistics()?.null_count_opt());
            group.num_rows() == 0
                || matches!(self.nodes[column].form, Form::Leaf(..))
                    && nulls == Some(group.num_rows().unsigned_abs())
        };
        self.of_type(column) == Type::Null || self.metadata.row_groups().iter().all(is_null)
    }

    /// The row groups from `first` on that make up about `size` bytes, and at least one if any is left.
    pub fn segment(&self, file: usize, source: &Source, first: usize, size: u64) -> Segment {
        let groups = self.metadata.row_groups();
        let (mut end, mut bytes) = (first, 0);
        while end < groups.len() && bytes < size {
            bytes += groups[end].compressed_size().unsigned_abs();
            end += 1;
        }
        let is_last = end == groups.len();
        let share =
            |groups_before: usize| source.entry.bytes / groups.len().max(1) as u64 * groups_before as u64;
        let stored_bytes = if is_last { source.entry.bytes } else { share(end) } - share(first);
        Segment {
            file,
            range: Some(first as u64..end as u64),
            first_line: None,
            is_last,
            stored_bytes,
            text: None,
        }
    }

    pub fn read_groups(&self, groups: Option<Range<u64>>, destination: &mut Destination) -> Result<()> {
        let source = &destination.input.sources[destination.file];
        let chunks = Arc::new(chunks(source, &self.copy)?);
        let (groups, mut done) = (groups.unwrap_or(0..u64::MAX), 0i64);
        for (group, index) in self.metadata.row_groups().iter().zip(0..groups.end) {
            if index >= groups.start {
                self.read_group(group, done, &chunks, destination)?;
            }
            done = done.saturating_add(group.num_rows());
        }
        Ok(())
    }

    /// `before` is the number of rows in earlier groups.
    fn read_group(
        &self,
        group: &RowGroupMetaData,
        before: i64,
        chunks: &Arc<Chunks>,
        destination: &mut Destination,
    ) -> Result<()> {
        let (input, wanted) = (destination.input, &destination.request.wanted);
        let source = &input.sources[destination.file];
        let rows = guarded(source, || {
            let is_short = |chunk: &ColumnChunkMetaData| chunk.num_values() < group.num_rows();
            let rows =
                usize::try_from(group.num_rows()).ok().filter(|_| !group.columns().iter().any(is_short));
            rows.ok_or_else(|| damaged("its counts of rows disagree"))
        })?;
        let mut readers = Vec::new();
        for field in (0..input.own_fields().len()).filter(|&field| wanted[field]) {
            let Some(column) = source.column(field) else {
                check_missing_column(input, source, field)?;
                continue;
            };
            readers.push((field, guarded(source, || self.reader(column, group, chunks))?));
        }
        for start in (0..rows).step_by(BATCH_ROWS) {
            let (first, mut count) = (before.saturating_add(start as i64), BATCH_ROWS.min(rows - start));
            let mut columns = vec![Column::NULL; input.own_fields().len()];
            let mut faults = Vec::new();
            for (field, reader) in &mut readers {
                let (column, fault) = guarded(source, || reader.read(count))?;
                let (column, unfit) =
                    fields::converted(column, count, &reader.node.of_type(), &input.fields[*field].1);
                columns[*field] = column;
                let fault = fault.into_iter().chain(unfit).min_by_key(|(row, _)| *row);
                faults.extend(
                    fault.map(|(row, error)| {
                        (row, error.within(format!("column `{}`", input.fields[*field].0)))
                    }),
                );
            }
            let fault = faults.into_iter().min_by_key(|(row, _)| *row);
            if let Some((row, _)) = &fault {
                count = count.min(*row);
                let kept: Vec<_> = (0..count as u32).collect();
                columns.iter_mut().for_each(|column| *column = column.gather(&kept));
            }
            let from = |first: i64| (first..first + count as i64).collect();
            if count > 0 {
                destination.deliver(
                    columns,
                    count,
                    || from(first),
                    || from(first + 1),
                    |origin| from(origin + first + 1),
                )?;
            }
            if let Some((_, error)) = fault {
                let place = source.place((first + count as i64 + 1) as u64);
                let help = error.help.clone().unwrap_or("leave the column out, with `map` or `drop`".into());
                return Err(error.in_data(place).with_help(help));
            }
        }
        Ok(())
    }

    fn reader(
        &self,
        column: usize,
        group: &RowGroupMetaData,
        chunks: &Arc<Chunks>,
    ) -> Result<FieldReader<'_>> {
        let leaf = |((column, style), chunk): ((_, _), &ColumnChunkMetaData)| {
            let pages = SerializedPageReader::new(chunks.clone(), chunk, group.num_rows() as usize, None)
                .map_err(damaged)?;
            Ok((
                get_column_reader(chunk.column_descr_ptr(), Box::new(pages)),
                column,
                style,
                chunk.column_descr().max_def_level(),
            ))
        };
        let node = &self.nodes[column];
        let leaves = node
            .leaf_types()
            .into_iter()
            .zip(&group.columns()[self.first_leaves[column]..])
            .map(leaf)
            .collect::<Result<_>>()?;
        Ok(FieldReader { node, leaves })
    }
}

/// One field of one row group.
struct FieldReader<'a> {
    node: &'a Node,
    /// Each with its deepest definition level.
    leaves: Vec<(ColumnReader, ColumnType, Option<&'a AutoStyle>, i16)>,
}

impl FieldReader<'_> {
    /// The next rows, and the first of them that cannot be used.
    fn read(&mut self, rows: usize) -> Result<(Column, Option<(usize, Error)>)> {
        let leaves = self
            .leaves
            .iter_mut()
            .map(|(reader, column, style, deepest)| Entries::read(reader, *column, *style, *deepest, rows));
        let mut leaves: Vec<_> = leaves.collect::<Result<_>>()?;
        let fault = leaves.iter_mut().filter_map(|leaf| leaf.fault.take()).min_by_key(|(row, _)| *row);
        if let (Form::Leaf(..), [leaf]) = (&self.node.form, &leaves[..]) {
            return Ok((leaf.values.clone(), fault));
        }
        let values: Option<Vec<_>> = (0..rows).map(|_| self.node.take(&mut leaves)).collect();
        Ok((
            Column::from_values(values.ok_or_else(|| damaged("the parts of a nested column disagree"))?),
            fault,
        ))
    }
}
