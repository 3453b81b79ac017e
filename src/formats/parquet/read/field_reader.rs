//! Reads one field of a row group.

use super::chunk::Chunk;
use super::fields::convert_column;
use super::footer::damaged;
use super::leaf::{BadRow, LeafReader};
use super::nested::rebuild;
use super::schema::{Node, NodeKind};
use crate::data::{Column, Type};
use crate::error::Result;
use crate::formats::read::WantedParts;

pub struct FieldReader<'a> {
    node: Node,
    own_type: Type,
    /// The type that the field has in all files.
    shared_type: &'a Type,
    /// There is one chunk for each leaf.
    chunks: Vec<Chunk<'a>>,
    /// They are opened when the first row is read, which may be never.
    leaves: Option<Vec<LeafReader<'a>>>,
    /// The row of the group at which the leaves stand.
    next_row: usize,
}

impl<'a> FieldReader<'a> {
    pub fn new(node: &Node, shared_type: &'a Type, parts: &WantedParts, mut chunks: Vec<Chunk<'a>>) -> Self {
        let own_type = node.ty();
        let mut is_kept = Vec::new();
        // A conversion reads the whole value.
        let node =
            node.with_only(if own_type == *shared_type { parts } else { &WantedParts::All }, &mut is_kept);
        let mut is_kept = is_kept.into_iter();
        chunks.retain(|_| is_kept.next() == Some(true));
        Self { node, own_type, shared_type, chunks, leaves: None, next_row: 0 }
    }

    pub fn chunks(&self) -> &[Chunk<'a>] {
        &self.chunks
    }

    /// The field's only chunk, if its statistics describe the field's values.
    pub fn simple_chunk(&self) -> Option<&Chunk<'a>> {
        let is_simple = matches!(self.node.kind, NodeKind::Leaf(..)) && self.own_type == *self.shared_type;
        if is_simple { self.chunks.first() } else { None }
    }

    /// Reads `rows` rows from `first_row`, and keeps the chosen ones. It also returns the first row that cannot
    /// be used. Both count from `first_row`.
    pub fn read(
        &mut self,
        first_row: usize,
        rows: usize,
        chosen: Option<&[u32]>,
    ) -> Result<(Column, Option<BadRow>)> {
        let leaves = match &mut self.leaves {
            Some(leaves) => leaves,
            empty => empty
                .insert(self.chunks.iter().map(|chunk| chunk.reader(first_row > 0)).collect::<Result<_>>()?),
        };
        let is_nested = !matches!(self.node.kind, NodeKind::Leaf(..));
        let mut entries = Vec::with_capacity(leaves.len());
        for leaf in leaves {
            if first_row > self.next_row {
                leaf.skip(first_row - self.next_row)?;
            }
            entries.push(leaf.read(rows, if is_nested { None } else { chosen })?);
        }
        self.next_row = first_row + rows;

        let among_all_rows =
            |bad: BadRow| BadRow { row: chosen.map_or(bad.row, |chosen| chosen[bad.row] as usize), ..bad };
        let mut unreadable =
            entries.iter_mut().filter_map(|leaf| leaf.bad_row.take()).min_by_key(|bad| bad.row);
        let column = if is_nested {
            let all = rebuild(&self.node, &entries, rows)
                .ok_or_else(|| damaged("the parts of a nested column disagree"))?;
            chosen.map(|chosen| all.gather(chosen)).unwrap_or(all)
        } else {
            unreadable = unreadable.map(among_all_rows);
            entries.swap_remove(0).values
        };
        let (column, inconvertible) =
            convert_column(column, chosen.map_or(rows, <[u32]>::len), &self.own_type, self.shared_type);
        Ok((
            column,
            unreadable.into_iter().chain(inconvertible.map(among_all_rows)).min_by_key(|bad| bad.row),
        ))
    }
}
