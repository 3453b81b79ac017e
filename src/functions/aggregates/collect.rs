//! The aggregate `collect`. Items stay in columns in the order they came, and are grouped at the end.

use super::state::grow_to;
use crate::data::{Column, ColumnBuilder, Faults, Lists, Slice, Value};
use crate::functions::Accumulator;

const NO_ITEM: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Collect {
    /// A copy of each batch of items, after the number of its first item.
    chunks: Vec<(usize, Column)>,
    chunk_bytes: usize,
    /// For each item, the group that it belongs to.
    owners: Vec<u32>,
    /// For each item, the previous item of its group. With this, one group can be read without the others.
    previous: Vec<u32>,
    /// For each group, its last item.
    last: Vec<u32>,
}

impl Collect {
    /// Copies the items in these rows of `source`, so that keeping them does not keep a whole buffer alive.
    fn append(
        &mut self,
        groups: &[u32],
        source: &Column,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
    ) {
        const CHUNK_OVERHEAD: usize = 128;
        let mut items = ColumnBuilder::default();
        items.extend(source, rows);
        let items = items.finish();
        let first = self.owners.len();
        self.chunk_bytes += CHUNK_OVERHEAD + items.bytes(groups.len());
        self.chunks.push((first, items));
        self.owners.extend_from_slice(groups);
        let link = |(&group, item): (&u32, u32)| std::mem::replace(&mut self.last[group as usize], item);
        self.previous.extend(groups.iter().zip(first as u32..).map(link));
    }

    fn item(&self, item: usize) -> Value {
        let (first, items) = &self.chunks[self.chunks.partition_point(|(first, _)| *first <= item) - 1];
        items.value(item - first)
    }

    /// The list of each group. The items are put in order by a counting sort on their groups.
    fn lists(&self) -> Column {
        let mut slices = vec![Slice::default(); self.last.len()];
        for &group in self.owners.iter() {
            slices[group as usize].length += 1;
        }
        let mut start = 0;
        for slice in &mut slices {
            let length = slice.length;
            *slice = if length == 0 { Slice::NULL } else { Slice { start, length: 0 } };
            start += length;
        }
        let mut order = vec![0; self.owners.len()];
        for (item, &group) in (0..).zip(&self.owners) {
            let slice = &mut slices[group as usize];
            order[slice.range().end] = item;
            slice.length += 1;
        }

        let mut items = ColumnBuilder::default();
        for (index, (first, chunk)) in self.chunks.iter().enumerate() {
            let end = self.chunks.get(index + 1).map_or(self.owners.len(), |(next, _)| *next);
            items.extend(chunk, 0..end - first);
        }
        Lists { slices, items: items.finish().gather(&order) }.into()
    }
}

impl Accumulator for Collect {
    fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.last, group_count, NO_ITEM);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.append(groups, &arguments[0], 0..groups.len());
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        let lists = saved.to_lists(groups.len());
        let mut owners = Vec::new();
        let mut items = Vec::new();
        for (&group, list) in groups.iter().zip(&lists.slices) {
            items.extend(list.range());
            owners.resize(items.len(), group);
        }
        self.append(&owners, &lists.items, items.iter().copied());
    }

    fn save(&mut self) -> Column {
        std::mem::take(self).lists()
    }

    fn finish(&self, _: &mut Faults) -> Column {
        self.lists()
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        let mut items = Vec::new();
        let mut item = self.last[group as usize];
        while item != NO_ITEM {
            items.push(self.item(item as usize));
            item = self.previous[item as usize];
        }
        if items.is_empty() { Value::Null } else { Value::list(items.into_iter().rev()) }
    }

    fn bytes(&self) -> usize {
        self.chunk_bytes
            + (self.owners.capacity() + self.previous.capacity() + self.last.capacity()) * size_of::<u32>()
    }
}
