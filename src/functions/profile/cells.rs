//! Takes a row apart into its cells, also those inside lists and records.

use crate::data::{Column, Lists, Records, Slice, TextBuilder, TextKind, Type, Value};
use crate::functions::adapter::{KernelCall, Printer};
use crate::functions::{Function, Help, Signature};
use crate::syntax::name_as_written;

/// In a path, this stands for "each item of the list". No key has it, because keys are escaped as in JSON.
pub(super) const EACH_ITEM: char = '\u{1}';

/// A cell's *slot* is its field's position times this, plus its [`CellKind`]. One number is a cheaper key than two.
pub const SLOTS_PER_FIELD: i64 = 8;

/// What the text of a cell does not tell about its type.
#[derive(Clone, Copy, PartialEq)]
pub enum CellKind {
    /// The text tells all.
    Auto,
    Text,
    Float,
    List,
    Record,
}

impl CellKind {
    pub fn of_slot(slot: i64) -> Self {
        let all = [Self::Auto, Self::Text, Self::Float, Self::List, Self::Record];
        all.into_iter().find(|kind| *kind as i64 == slot % SLOTS_PER_FIELD).unwrap_or(Self::Auto)
    }

    fn of_text(kind: TextKind) -> Self {
        if kind.is_auto() { Self::Auto } else { Self::Text }
    }
}

/// Takes the fields of a row. Gives a record for each cell, with its slot, its path inside the field, and its text.
pub static CELLS: Function = Help::new("", "cells", "")
    .types(|given| {
        let members = [("slot", Type::Number), ("path", Type::Text), ("cell", Type::Text)];
        let record = Type::Record(members.map(|(name, ty)| (name.into(), ty)).into());
        Ok(Signature { parameters: given.types.to_vec(), result: Type::list_of(record) })
    })
    .kernel(cells);

fn cells(KernelCall { arguments, rows, .. }: KernelCall) -> Column {
    let mut cells = Cells {
        slots: Vec::with_capacity(rows * arguments.len()),
        paths: None,
        texts: TextBuilder::with_capacity(TextKind::Plain, rows * arguments.len(), 0),
        path: String::new(),
        first_slot: 0,
    };
    let mut printer = Printer::default();
    let mut slices = Vec::with_capacity(rows);
    for row in 0..rows {
        let start = cells.slots.len();
        for (field, column) in (0..).zip(arguments) {
            cells.first_slot = field * SLOTS_PER_FIELD;
            cells.add_row(column, row, &mut printer);
        }
        slices.push(Slice::new(start, cells.slots.len()));
    }
    let count = cells.slots.len();
    let paths = cells.paths.map_or(Column::Constant(Value::text("")), TextBuilder::finish);
    let columns = vec![Column::integers(cells.slots), paths, cells.texts.finish()];
    let items = Records::new(["slot", "path", "cell"].map(Into::into).into(), columns, count).into();
    Lists { slices, items }.into()
}

struct Cells {
    slots: Vec<i64>,
    /// `None` while all paths are empty, as they are in a flat table.
    paths: Option<TextBuilder>,
    texts: TextBuilder,
    /// The path and the first slot of the value that is being taken apart.
    path: String,
    first_slot: i64,
}

impl Cells {
    #[inline]
    fn push(&mut self, kind: CellKind, text: Option<&str>) {
        if self.paths.is_some() || !self.path.is_empty() {
            let paths = self.paths.get_or_insert_with(|| {
                let mut paths = TextBuilder::new(TextKind::Plain);
                self.slots.iter().for_each(|_| paths.push(Some("")));
                paths
            });
            paths.push(Some(&self.path));
        }
        self.slots.push(self.first_slot + kind as i64);
        self.texts.push(text);
    }

    #[inline]
    fn add_row(&mut self, column: &Column, row: usize, printer: &mut Printer) {
        match column {
            Column::Text(texts) => self.push(CellKind::of_text(texts.kind), texts.get(row)),
            Column::Float(_) => self.push(CellKind::Float, printer.print(column, row)),
            Column::Number(_) | Column::Time(..) | Column::Bool(_) | Column::NullableBool(_) => {
                self.push(CellKind::Auto, printer.print(column, row))
            }
            _ => self.add_value(&column.value(row)),
        }
    }

    /// A list or a record is a cell too, with an empty text, so that it is counted as not null.
    fn add_value(&mut self, value: &Value) {
        let path_length = self.path.len();
        match value {
            Value::Null => self.push(CellKind::Auto, None),
            Value::Text(text, kind) => self.push(CellKind::of_text(*kind), Some(text)),
            Value::Float(_) => self.push(CellKind::Float, Some(&value.to_string())),
            Value::List(items) => {
                self.push(CellKind::List, Some(""));
                self.path.push(EACH_ITEM);
                items.iter().for_each(|item| self.add_value(item));
            }
            Value::Record(members) => {
                self.push(CellKind::Record, Some(""));
                for (key, member) in members.iter() {
                    self.path.truncate(path_length);
                    self.add_key_to_path(key);
                    self.add_value(member);
                }
            }
            _ => self.push(CellKind::Auto, Some(&value.to_string())),
        }
        self.path.truncate(path_length);
    }

    /// Writes the key as a script would.
    fn add_key_to_path(&mut self, key: &str) {
        let is_plain = key.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_plain || !key.is_ascii() && name_as_written(key) == key {
            self.path.extend([".", key]);
        } else {
            self.path.extend(["[", &Value::text(key).to_json(), "]"]);
        }
    }
}
