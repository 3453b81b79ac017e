//! The same statistics over a moving frame. The totals are exact, so subtracting a pair leaves no trace of it.

use std::sync::Arc;

use super::{Covariances, Statistic};
use crate::data::{Column, Faults, Type, value_or_fault};
use crate::functions::{Accumulator, MovingAccumulator, Slide};

/// There must be two arguments, and not a list of two.
pub(in crate::functions::aggregates) fn start(
    types: &[Type],
    statistic: Statistic,
) -> Box<dyn MovingAccumulator> {
    match types {
        [Type::Float, _] => Box::new(Moving(Covariances::<2> { statistic, states: Vec::new() })),
        _ => Box::new(Moving(Covariances::<10> { statistic, states: Vec::new() })),
    }
}

struct Moving<const BASE: u32>(Covariances<BASE>);

impl<const BASE: u32> MovingAccumulator for Moving<BASE> {
    fn grow(&mut self, group_count: usize) {
        self.0.grow(group_count);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.0.add(groups, arguments);
    }

    fn slide(&mut self, slide: Slide, faults: &mut Faults) -> Column {
        let statistic_after = |(row, &group): (usize, &u32)| {
            for (arguments, sign) in [(slide.leaving, -1), (slide.entering, 1)] {
                let [x, y] = [0, 1].map(|position| Covariances::<BASE>::term(&arguments[position], row));
                self.0.change(group, x, y, sign);
            }
            let statistic = self.0.states[group as usize].statistic(self.0.statistic);
            value_or_fault(statistic, row, faults).unwrap_or(f64::NAN)
        };
        Column::Float(Arc::new(slide.groups.iter().enumerate().map(statistic_after).collect()))
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }
}
