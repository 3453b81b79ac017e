//! A tree of minima over a list of integers. It finds the nearest small integer without looking at all large ones.

/// Each node is the minimum of this many nodes below it. So few are searched faster one by one than with more levels.
const CHILDREN: usize = 16;

pub struct MinTree {
    /// The first level is the list itself.
    levels: Vec<Vec<i64>>,
}

impl MinTree {
    pub fn new(integers: Vec<i64>) -> Self {
        let mut levels = vec![integers];
        while let Some(level) = levels.last().filter(|level| level.len() > CHILDREN) {
            levels
                .push(level.chunks(CHILDREN).filter_map(|children| children.iter().copied().min()).collect());
        }
        Self { levels }
    }

    /// The last position before `end` whose integer is at most `limit`.
    #[inline]
    pub fn last_at_most(&self, mut end: usize, limit: i64) -> Option<usize> {
        let last_sibling = |level: &[i64], end: usize| {
            let start = end.checked_sub(1)? / CHILDREN * CHILDREN;
            Some(start + level[start..end].iter().rposition(|&integer| integer <= limit)?)
        };
        // Go up until an earlier node is small enough, and then down through its last such children.
        for (height, level) in self.levels.iter().enumerate() {
            if let Some(node) = last_sibling(level, end) {
                let child = |node: usize, level: &Vec<i64>| last_sibling(level, (node + 1) * CHILDREN);
                return self.levels[..height].iter().rev().try_fold(node, child);
            }
            end = end.checked_sub(1)? / CHILDREN;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_plain_search_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [0, 1, 16, 17, 256, 257, 5000] {
            let integers: Vec<_> = (0..length).map(|_| random.i64(0..2000)).collect();
            let tree = MinTree::new(integers.clone());
            for _ in 0..500 {
                let (end, limit) = (random.usize(0..=length), random.i64(0..2000) >> random.u32(..12));
                let expected = integers[..end].iter().rposition(|&integer| integer <= limit);
                assert_eq!(tree.last_at_most(end, limit), expected);
            }
        }
    }
}
