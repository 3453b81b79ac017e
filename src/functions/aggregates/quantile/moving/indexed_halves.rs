//! The codes of a moving frame, in two heaps that meet at the wanted position.
//!
//! The heaps are *indexed*: each row knows where its code is, so the oldest code can be removed without a search.

use std::hint::select_unpredictable;

use crate::functions::aggregates::moving::codes::NO_CODE;

/// A node has this many children. Then a heap has half the levels of a binary heap.
const CHILDREN: usize = 4;
const LOWER: usize = 0;
const UPPER: usize = 1;

#[derive(Default)]
pub(in crate::functions::aggregates) struct IndexedHalves {
    /// Both have their greatest key on top. So the upper half keeps the codes with their bits flipped.
    heaps: [Vec<Node>; 2],
    /// A ring whose length is a power of two. It has the place of each row, at the row's number.
    places: Vec<Place>,
    /// How many rows have entered the frame, and how many have left it.
    entered: usize,
    left: usize,
}

#[derive(Clone, Copy)]
struct Node {
    key: i64,
    /// How many rows have entered before it.
    number: usize,
}

/// Twice the index in a heap, plus the number of that heap.
#[derive(Clone, Copy, PartialEq)]
struct Place(usize);

impl Place {
    const OF_NULL: Self = Self(usize::MAX);

    fn get(self) -> Option<(usize, usize)> {
        if self == Self::OF_NULL { None } else { Some((self.0 % 2, self.0 / 2)) }
    }
}

/// The key of a code in a half. It is also the code of a key.
fn key_in(half: usize, code: i64) -> i64 {
    code ^ -(half as i64)
}

impl IndexedHalves {
    /// How many rows are not null.
    pub fn value_count(&self) -> usize {
        self.heaps[LOWER].len() + self.heaps[UPPER].len()
    }

    pub fn heap_bytes(&self) -> usize {
        (self.heaps[LOWER].capacity() + self.heaps[UPPER].capacity()) * size_of::<Node>()
            + size_of_val(&self.places[..])
    }

    /// The oldest comes first.
    pub fn codes(&self) -> impl Iterator<Item = i64> {
        let code_at = |(half, index): (usize, usize)| key_in(half, self.heaps[half][index].key);
        (self.left..self.entered).map(move |number| self.place(number).get().map_or(NO_CODE, code_at))
    }

    #[inline]
    pub fn push(&mut self, code: i64) {
        if self.entered - self.left == self.places.len() {
            // In two copies of a ring, each row is at its number again.
            self.places.extend_from_within(..);
            self.places.resize(self.places.len().max(1), Place::OF_NULL);
        }
        let number = self.entered;
        self.entered += 1;
        if code == NO_CODE {
            let slot = number & (self.places.len() - 1);
            self.places[slot] = Place::OF_NULL;
        } else {
            let half = usize::from(self.top(UPPER).is_some_and(|least| code > least));
            self.insert(half, Node { key: key_in(half, code), number });
        }
    }

    #[inline]
    pub fn remove_oldest(&mut self) {
        if let Some((half, index)) = self.place(self.left).get() {
            self.remove(half, index);
        }
        self.left += 1;
    }

    /// The codes that sorting would put at `index` and `index + 1`. At the end, the last is given twice.
    #[inline]
    pub fn neighbours(&mut self, index: usize) -> [i64; 2] {
        while self.heaps[LOWER].len() != index + 1 {
            let longer = usize::from(self.heaps[LOWER].len() <= index);
            let top = self.remove(longer, 0);
            self.insert(1 - longer, Node { key: !top.key, ..top });
        }
        let low = self.heaps[LOWER][0].key;
        [low, self.top(UPPER).unwrap_or(low)]
    }

    fn top(&self, half: usize) -> Option<i64> {
        self.heaps[half].first().map(|node| key_in(half, node.key))
    }

    fn place(&self, number: usize) -> Place {
        self.places[number & (self.places.len() - 1)]
    }

    #[inline]
    fn insert(&mut self, half: usize, node: Node) {
        self.heaps[half].push(node);
        let index = self.heaps[half].len() - 1;
        self.heap(half).sift_up(index, node);
    }

    /// The last node fills the hole.
    #[inline]
    fn remove(&mut self, half: usize, index: usize) -> Node {
        let removed = self.heaps[half].swap_remove(index);
        if let Some(&last) = self.heaps[half].get(index) {
            let mut heap = self.heap(half);
            let leaf = heap.move_hole_to_leaf(index);
            heap.sift_up(leaf, last);
        }
        removed
    }

    fn heap(&mut self, half: usize) -> Heap<'_> {
        Heap { nodes: &mut self.heaps[half], places: &mut self.places, half }
    }
}

/// One half, which tells the rows when their nodes move.
struct Heap<'a> {
    nodes: &'a mut [Node],
    places: &'a mut [Place],
    half: usize,
}

impl Heap<'_> {
    #[inline]
    fn put(&mut self, index: usize, node: Node) {
        self.nodes[index] = node;
        self.places[node.number & (self.places.len() - 1)] = Place(2 * index + self.half);
    }

    /// Puts a node into a hole, or as far above it as its key belongs.
    #[inline]
    fn sift_up(&mut self, mut hole: usize, node: Node) {
        while hole > 0 && self.nodes[(hole - 1) / CHILDREN].key < node.key {
            let parent = (hole - 1) / CHILDREN;
            self.put(hole, self.nodes[parent]);
            hole = parent;
        }
        self.put(hole, node);
    }

    /// Most nodes belong near the leaves. So it is faster to go all the way down first, and then up.
    #[inline]
    fn move_hole_to_leaf(&mut self, mut hole: usize) -> usize {
        let last = self.nodes.len() - 1;
        while CHILDREN * hole < last {
            // The last node stands in for the children that are missing.
            let children = std::array::from_fn::<_, CHILDREN, _>(|child| {
                let index = (CHILDREN * hole + 1 + child).min(last);
                (index, self.nodes[index].key)
            });
            let greater = |a: (usize, i64), b: (usize, i64)| select_unpredictable(b.1 > a.1, b, a);
            let [first, second, third, fourth] = children;
            let (child, _) = greater(greater(first, second), greater(third, fourth));
            self.put(hole, self.nodes[child]);
            hole = child;
        }
        hole
    }
}
