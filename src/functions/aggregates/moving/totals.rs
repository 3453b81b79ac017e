//! Moving counts, and moving totals of exact numbers. Each is a running total of what enters minus what leaves.

use super::{MovingAccumulator, Slide};
use crate::data::operand::{Scaled, each_pair};
use crate::data::{Column, Fault, Faults, Numbers, Type, Value};
use crate::functions::{Accumulator, SUM};

/// What a row adds to the total.
pub(super) enum Term {
    Number,
    OneUnlessNull,
    OneIfTrue,
}

pub(super) struct Totals {
    term: Term,
    sums: Box<dyn Accumulator>,
}

impl Totals {
    pub fn start(term: Term) -> Box<dyn MovingAccumulator> {
        Box::new(Self { term, sums: (SUM.start)(&[Type::Number]) })
    }

    /// `is_present` says which rows there are. The others add nothing.
    fn terms(&self, arguments: &[Column], is_present: &[bool]) -> Column {
        let rows = is_present.len();
        let ones = match (&self.term, arguments.first()) {
            (Term::Number, Some(Column::Constant(Value::Null))) => vec![0; rows],
            (Term::Number, Some(numbers)) => return numbers.clone(),
            (Term::OneIfTrue, Some(flags)) => {
                (0..rows).map(|row| matches!(flags.value(row), Value::Bool(true)).into()).collect()
            }
            (_, Some(values)) => values.nulls(rows).into_iter().map(|is_null| (!is_null).into()).collect(),
            (_, None) => is_present.iter().map(|&is_present| is_present.into()).collect(),
        };
        Column::integers(ones)
    }
}

impl MovingAccumulator for Totals {
    fn grow(&mut self, group_count: usize) {
        self.sums.grow(group_count);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.sums.add(groups, &[self.terms(arguments, &vec![true; groups.len()])]);
    }

    fn slide(&mut self, slide: Slide, faults: &mut Faults) -> Column {
        let rows = slide.groups.len();
        let entering = self.terms(slide.entering, &vec![true; rows]);
        let leaving = self.terms(slide.leaving, slide.has_leaving);
        if let Some(differences) = differences(&entering, &leaving, rows) {
            return self.sums.add_running(slide.groups, &[differences.into()], faults);
        }
        // Each row becomes two terms, and only the total after the second counts.
        let negated =
            |row| leaving.value(row).as_number().map_or(Value::Null, |number| Value::Number(number.negate()));
        let terms = Column::from_values((0..rows).flat_map(|row| [negated(row), entering.value(row)]));
        let groups: Vec<_> = slide.groups.iter().flat_map(|&group| [group; 2]).collect();
        let mut all_faults = Faults::new();
        let totals = self.sums.add_running(&groups, &[terms], &mut all_faults);
        let counting = all_faults.into_iter().filter(|fault| fault.row % 2 == 1);
        faults.extend(counting.map(|fault| Fault { row: fault.row / 2, ..fault }));
        totals.gather(&(0..rows as u32).map(|row| 2 * row + 1).collect::<Vec<_>>())
    }

    fn bytes(&self) -> usize {
        self.sums.bytes()
    }
}

/// Null counts as 0. Returns `None` if a number does not fit in 64 bits.
fn differences(first: &Column, second: &Column, rows: usize) -> Option<Numbers> {
    let (first, second) = Scaled::numbers(first)?.align(Scaled::numbers(second)?)?;
    let or_zero = |mantissa: i64| if mantissa == Numbers::NULL { 0 } else { mantissa };
    let subtract = |first, second| {
        let (difference, has_overflowed) = or_zero(first).overflowing_sub(or_zero(second));
        (difference, has_overflowed | (difference == Numbers::NULL))
    };
    Some(Numbers {
        mantissas: each_pair(&first.mantissas, &second.mantissas, rows, subtract)?,
        scale: first.scale,
    })
}
