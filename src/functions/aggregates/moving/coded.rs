//! The fast path of the moving aggregates that compare values: they compare [codes](super::codes) instead.
//!
//! A later batch may need other codes, such as numbers with more digits after the point. Then the rows of all frames
//! enter again, with the new codes. If a batch has no codes at all, they move to the method that takes any values.

use super::codes::{Codes, Form, SpelledCode};
use super::{MovingAccumulator, Slide};
use crate::data::{Column, Faults, Value};

/// Like [`Method`](super::Method), for the codes of the first argument.
pub(in crate::functions::aggregates) trait CodedMethod:
    Send + 'static
{
    type State: Default + Send;
    /// What a row's result is made from.
    type Picked;
    /// Whether the method can work with these arguments, which come after the first.
    fn accepts(&mut self, other_arguments: &[Column], rows: usize) -> bool;
    /// The other arguments of the rows that were accepted so far.
    fn other_arguments(&self) -> Vec<Column>;
    fn enter(&self, state: &mut Self::State, codes: &Codes, row: usize);
    fn leave(&self, state: &mut Self::State);
    fn pick(&mut self, state: &mut Self::State) -> Self::Picked;
    fn results(&self, picked: Vec<Self::Picked>, form: Form, faults: &mut Faults) -> Column;
    /// The rows of the frame, the oldest first. A row that can change no result may be given as null.
    fn rows(state: Self::State) -> Vec<SpelledCode>;
    fn heap_bytes(state: &Self::State) -> usize;
}

pub(super) struct Coded<M: CodedMethod> {
    method: M,
    states: Vec<M::State>,
    heap_bytes: usize,
    /// It is `None` while all rows were null.
    form: Option<Form>,
    /// It has no groups until the codes are given up.
    general: Box<dyn MovingAccumulator>,
    is_general: bool,
}

impl<M: CodedMethod> Coded<M> {
    pub fn start(method: M, general: Box<dyn MovingAccumulator>) -> Box<dyn MovingAccumulator> {
        Box::new(Self { method, states: Vec::new(), heap_bytes: 0, form: None, general, is_general: false })
    }

    /// Any form suits nulls.
    fn form(&self) -> Form {
        self.form.unwrap_or(Form::Number(0))
    }

    /// Makes the states ready for these rows. Returns `None` if the rows must go to the general method.
    fn prepare<'a>(&mut self, first: &'a Column, others: &[Column], rows: usize) -> Option<Codes<'a>> {
        if self.is_general {
            return None;
        }
        let wanted =
            Form::of(first).map(|form| self.form.map_or(form, |known| known.widest(form))).or(self.form);
        let form = wanted.unwrap_or(self.form());
        let codes = form.encode(first, rows).filter(|_| self.method.accepts(others, rows));
        if codes.is_some() && self.form.is_none_or(|known| known == form) {
            self.form = wanted;
            return codes;
        }
        let (groups, old_rows) = self.take_rows();
        if codes.is_some()
            && let Some(old_codes) = form.encode(&old_rows, groups.len())
        {
            self.form = wanted;
            self.add_codes(&groups, &old_codes);
            return codes;
        }
        self.is_general = true;
        self.general.grow(std::mem::take(&mut self.states).len());
        self.general.add(&groups, &[vec![old_rows], self.method.other_arguments()].concat());
        None
    }

    /// Empties all frames. It gives their rows, and the group of each.
    fn take_rows(&mut self) -> (Vec<u32>, Column) {
        let (mut groups, mut rows) = (Vec::new(), Vec::new());
        for (group, state) in (0..).zip(&mut self.states) {
            rows.extend(M::rows(std::mem::take(state)));
            groups.resize(rows.len(), group);
        }
        self.heap_bytes = 0;
        (groups, self.form.map_or(Column::NULL, |form| form.decode(rows.into_iter())))
    }

    fn add_codes(&mut self, groups: &[u32], codes: &Codes) {
        for (row, &group) in groups.iter().enumerate() {
            self.update(group, |method, state| method.enter(state, codes, row));
        }
    }

    #[inline]
    fn update<T>(&mut self, group: u32, change: impl FnOnce(&mut M, &mut M::State) -> T) -> T {
        let state = &mut self.states[group as usize];
        self.heap_bytes -= M::heap_bytes(state);
        let outcome = change(&mut self.method, state);
        self.heap_bytes += M::heap_bytes(state);
        outcome
    }
}

impl<M: CodedMethod> MovingAccumulator for Coded<M> {
    fn grow(&mut self, group_count: usize) {
        if self.is_general {
            self.general.grow(group_count);
        } else {
            self.states.resize_with(group_count, Default::default);
        }
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        let first = in_own_form(&arguments[0], groups.len());
        match self.prepare(&first, &arguments[1..], groups.len()) {
            Some(codes) => self.add_codes(groups, &codes),
            None => self.general.add(groups, arguments),
        }
    }

    fn slide(&mut self, slide: Slide, faults: &mut Faults) -> Column {
        let rows = slide.groups.len();
        let first = in_own_form(&slide.entering[0], rows);
        let Some(codes) = self.prepare(&first, &slide.entering[1..], rows) else {
            return self.general.slide(slide, faults);
        };
        let pick_after = |(row, &group): (usize, &u32)| {
            self.update(group, |method, state| {
                if slide.has_leaving[row] {
                    method.leave(state);
                }
                method.enter(state, &codes, row);
                method.pick(state)
            })
        };
        let picked = slide.groups.iter().enumerate().map(pick_after).collect();
        self.form.map_or(Column::NULL, |form| self.method.results(picked, form, faults))
    }

    fn reads_leaving_arguments(&self) -> bool {
        self.general.reads_leaving_arguments()
    }

    fn bytes(&self) -> usize {
        self.states.capacity() * size_of::<M::State>() + self.heap_bytes + self.general.bytes()
    }
}

/// A few rows often come as a constant or as `Value`s. They must not end the fast path for all later rows.
fn in_own_form(column: &Column, rows: usize) -> Column {
    match column {
        Column::Constant(Value::Null) => Column::NULL,
        Column::Constant(_) | Column::Values(_) => {
            Column::from_values((0..rows).map(|row| column.value(row)))
        }
        _ => column.clone(),
    }
}
