//! The states of an aggregate with `over`. Each group remembers the arguments of its last rows, so that it can tell
//! the aggregate which row leaves the frame when a new one enters.

use hashbrown::HashMap;

use super::lag::{Lag, saved_values};
use crate::data::{Column, Faults, Type};
use crate::functions::{Aggregate, MovingAccumulator, Slide, integers_of};

pub(super) struct Moving {
    frame_rows: usize,
    /// For each argument, its values in the frame of each group.
    frames: Vec<Lag>,
    /// For each group, the number of rows in its frame.
    sizes: Vec<usize>,
    accumulator: Box<dyn MovingAccumulator>,
}

impl Moving {
    pub fn new(aggregate: &'static Aggregate, types: &[Type], frame_rows: usize) -> Self {
        let frames = types.iter().map(|_| Lag::new(frame_rows)).collect();
        Self { frame_rows, frames, sizes: Vec::new(), accumulator: aggregate.start_moving(types) }
    }

    pub fn bytes(&self) -> usize {
        self.accumulator.bytes()
            + size_of_val(&self.sizes[..])
            + self.frames.iter().map(Lag::bytes).sum::<usize>()
    }

    pub fn grow(&mut self, groups: usize) {
        self.sizes.resize(groups, 0);
        self.accumulator.grow(groups);
        for frames in &mut self.frames {
            frames.grow(groups);
        }
    }

    /// How many of these rows may be added at once, if their frames together may have `max_items` rows.
    pub fn rows_within(&self, groups: &[u32], max_items: usize) -> usize {
        let mut sizes = HashMap::new();
        let mut items = 0;
        let fits = |&&group: &&u32| {
            let size = sizes.entry(group).or_insert(self.sizes[group as usize]);
            *size = self.frame_rows.min(*size + 1);
            items += *size;
            items <= max_items
        };
        groups.iter().take_while(fits).count()
    }

    pub fn add(&mut self, groups: &[u32], entering: &[Column], faults: &mut Faults) -> Column {
        let mut leaving = Vec::new();
        for (frames, column) in self.frames.iter_mut().zip(entering) {
            if self.accumulator.reads_leaving_arguments() {
                leaving.push(frames.add(groups, column));
            } else {
                frames.remember(groups, column);
            }
        }
        let is_full = |&group: &u32| {
            let size = &mut self.sizes[group as usize];
            let is_full = *size == self.frame_rows;
            *size += usize::from(!is_full);
            is_full
        };
        let has_leaving: Vec<_> = groups.iter().map(is_full).collect();
        self.accumulator
            .slide(Slide { groups, entering, leaving: &leaving, has_leaving: &has_leaving }, faults)
    }

    /// Only the rows of the frames are saved. The states are made from them again.
    pub fn save(self) -> Vec<Column> {
        let sizes = Column::integers(self.sizes.iter().map(|&size| size as i64).collect());
        std::iter::once(sizes).chain(self.frames.iter().map(Lag::save)).collect()
    }

    /// Gives empty groups the frames that [`Moving::save`] gave.
    pub fn restore(&mut self, groups: &[u32], saved: &[Column]) {
        let mut owners = Vec::new();
        for (&group, size) in groups.iter().zip(integers_of(&saved[0], groups.len())) {
            self.sizes[group as usize] = size as usize;
            owners.resize(owners.len() + size as usize, group);
        }
        let arguments: Vec<_> = saved[1..].iter().map(|saved| saved_values(groups, saved).1).collect();
        for (frames, column) in self.frames.iter_mut().zip(&arguments) {
            frames.remember(&owners, column);
        }
        self.accumulator.add(&owners, &arguments);
    }
}
