//! `collect`. Items stay in columns, in the order they came, and are sorted into groups at the end.

use super::state::lengthen;
use crate::data::{Column, ColumnBuilder, Faults, Lists, Slice, Value};
use crate::functions::Accumulator;
use crate::functions::adapter::copy;

const NO_ITEM: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Collect {
    /// A copy of each batch of items, and the number of its first item.
    chunks: Vec<(usize, Column)>,
    chunk_bytes: usize,
    /// Each item's group.
    owners: Vec<u32>,
    /// Each item's predecessor in its group, so that one group can be read without the others.
    previous: Vec<u32>,
    /// Each group's last item.
    last: Vec<u32>,
}

impl Collect {
    fn keep(&mut self, groups: &[u32], items: Column) {
        const CHUNK_OVERHEAD: usize = 128;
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

    /// A counting sort of the items by group.
    fn lists(&self) -> Column {
        let mut slices = vec![Slice::default(); self.last.len()];
        self.owners.iter().for_each(|&group| slices[group as usize].length += 1);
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
    fn grow(&mut self, groups: usize) {
        lengthen(&mut self.last, groups, NO_ITEM);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.keep(groups, copy(&arguments[0], 0..groups.len()));
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        let lists = saved.to_lists(groups.len());
        let (mut owners, mut items) = (Vec::new(), Vec::new());
        for (&group, list) in groups.iter().zip(&lists.slices) {
            items.extend(list.range());
            owners.resize(items.len(), group);
        }
        self.keep(&owners, copy(&lists.items, items.iter().copied()));
    }

    fn save(&mut self) -> Column {
        std::mem::take(self).lists()
    }

    fn finish(&self, _: &mut Faults) -> Column {
        self.lists()
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        let some = |item: u32| (item != NO_ITEM).then_some(item as usize);
        let chain = std::iter::successors(some(self.last[group as usize]), |&item| some(self.previous[item]));
        let items: Vec<_> = chain.map(|item| self.item(item)).collect();
        if items.is_empty() { Value::Null } else { Value::list(items.into_iter().rev()) }
    }

    fn bytes(&self) -> usize {
        self.chunk_bytes
            + (self.owners.capacity() + self.previous.capacity() + self.last.capacity()) * size_of::<u32>()
    }
}
