//! A sorted set in which an item may be more than once.

use std::collections::BTreeMap;

pub struct Multiset<T> {
    counts: BTreeMap<T, usize>,
    length: usize,
}

impl<T> Default for Multiset<T> {
    fn default() -> Self {
        Self { counts: BTreeMap::new(), length: 0 }
    }
}

impl<T: Ord + Clone> Multiset<T> {
    pub fn length(&self) -> usize {
        self.length
    }

    pub fn different_count(&self) -> usize {
        self.counts.len()
    }

    pub fn last_below(&self, limit: &T) -> Option<&T> {
        self.counts.range(..limit).next_back().map(|(item, _)| item)
    }

    /// The different items in order, each with its count.
    pub fn counts(&self) -> impl DoubleEndedIterator<Item = (&T, usize)> {
        self.counts.iter().map(|(item, &count)| (item, count))
    }

    pub fn first(&self) -> Option<&T> {
        self.counts.first_key_value().map(|(item, _)| item)
    }

    pub fn last(&self) -> Option<&T> {
        self.counts.last_key_value().map(|(item, _)| item)
    }

    /// The lowest of the items that are next to `item` in the order, and alike to it. There must be one.
    pub fn first_alike(&self, item: &T, is_alike: impl Fn(&T) -> bool) -> Option<&T> {
        let lower = self.counts.range(..item).rev().take_while(|(other, _)| is_alike(other)).last();
        lower.or_else(|| self.counts.range(item..).next()).map(|(item, _)| item)
    }

    /// Gives the item's new count.
    pub fn add(&mut self, item: T) -> usize {
        self.length += 1;
        let count = self.counts.entry(item).or_default();
        *count += 1;
        *count
    }

    /// Removes the item once, and gives its new count. Returns `None` if it is not there.
    pub fn remove(&mut self, item: &T) -> Option<usize> {
        let count = self.counts.get_mut(item)?;
        self.length -= 1;
        *count -= 1;
        let count = *count;
        if count == 0 {
            self.counts.remove(item);
        }
        Some(count)
    }

    /// About how many bytes it takes, without what the items point to.
    pub fn bytes(&self) -> usize {
        /// A node of the tree has room for this many items, and may be half empty.
        const ITEMS_PER_NODE: usize = 11;
        (2 * self.counts.len()).next_multiple_of(ITEMS_PER_NODE) * size_of::<(T, usize)>()
    }
}
