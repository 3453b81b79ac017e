//! Turns the state of one group into an accumulator for many.

use crate::data::{Column, Fault, Faults, Value};
use crate::functions::{Accumulator, StateParts};

/// What an aggregate remembers about one group.
pub(super) trait State: Clone + Send + 'static {
    fn add(&mut self, arguments: &[Column], row: usize);
    /// Takes in what `save` gave for later rows.
    fn merge(&mut self, saved: &Value);
    fn save(self) -> Value;
    /// The caller fills in a fault's row.
    fn result(&self) -> Result<Value, Fault>;
    /// Roughly the memory held outside the state itself. Asked at every row, so it must be quick.
    fn heap(&self) -> usize {
        0
    }
    /// See [`Accumulator::parts`].
    fn parts(&self) -> StateParts {
        Vec::new()
    }
}

/// An accumulator whose groups each start as `empty`.
pub(super) fn start(empty: impl State) -> Box<dyn Accumulator> {
    Box::new(States::new(empty))
}

pub(super) struct States<S> {
    empty: S,
    states: Vec<S>,
    heap: usize,
}

impl<S: State> States<S> {
    pub fn new(empty: S) -> Self {
        Self { empty, states: Vec::new(), heap: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    pub fn clear(&mut self) {
        (self.states, self.heap) = (Vec::new(), 0);
    }

    pub fn get(&self, group: usize) -> &S {
        self.states.get(group).unwrap_or(&self.empty)
    }

    #[inline]
    pub fn update(&mut self, group: u32, change: impl FnOnce(&mut S)) {
        let state = &mut self.states[group as usize];
        let before = state.heap();
        change(state);
        self.heap = (self.heap + state.heap()).saturating_sub(before);
    }
}

impl<S: State> Accumulator for States<S> {
    fn grow(&mut self, groups: usize) {
        lengthen(&mut self.states, groups, self.empty.clone());
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        for (row, &group) in groups.iter().enumerate() {
            self.update(group, |state| state.add(arguments, row));
        }
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        for (row, &group) in groups.iter().enumerate() {
            self.update(group, |state| state.merge(&saved.value(row)));
        }
    }

    fn save(&mut self) -> Column {
        self.heap = 0;
        Column::from_values(std::mem::take(&mut self.states).into_iter().map(S::save))
    }

    fn finish(&self, faults: &mut Faults) -> Column {
        each_result(self, self.states.len(), faults)
    }

    fn result(&self, group: u32, faults: &mut Faults) -> Value {
        or_note(self.get(group as usize).result(), group, faults)
    }

    fn bytes(&self) -> usize {
        self.states.capacity() * size_of::<S>() + self.heap
    }

    fn parts(&self, group: u32) -> StateParts {
        self.get(group as usize).parts()
    }
}

/// Finishes group by group.
pub(super) fn each_result(accumulator: &impl Accumulator, groups: usize, faults: &mut Faults) -> Column {
    Column::from_values((0..groups as u32).map(|group| accumulator.result(group, faults)))
}

/// A group's result, or null with its fault noted.
pub(super) fn or_note(result: Result<Value, Fault>, group: u32, faults: &mut Faults) -> Value {
    result.unwrap_or_else(|fault| {
        faults.push(Fault { row: group as usize, ..fault });
        Value::Null
    })
}

/// Lengthens an array of states, and never shortens it.
pub(super) fn lengthen<T: Clone>(states: &mut Vec<T>, groups: usize, empty: T) {
    states.resize(groups.max(states.len()), empty);
}

/// Roughly what a value holds outside itself. A list is judged by its first item, to be quick.
pub(super) fn heap_of(value: &Value) -> usize {
    match value {
        Value::Text(text, _) => 32 + text.len(),
        Value::List(items) => 32 + items.len() * (size_of::<Value>() + items.first().map_or(0, heap_of)),
        Value::Record(fields) => {
            32 + fields.iter().map(|field| size_of_val(field) + heap_of(&field.1)).sum::<usize>()
        }
        _ => 0,
    }
}
